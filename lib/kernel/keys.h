/* Hashing and matching of keys, apart from any table. Equality is that of ice__cell_compare. */
#pragma once

#include "base/isa.h"
#include "column/vector.h"

/* Mixes a word into a hash. All bits of the result are good: partitions take the top ones, and
 * tables the others. */
ICE__INLINE uint64_t ice__hash_word(uint64_t hash, uint64_t word) {
    ice__u128 product = (ice__u128)(hash ^ word ^ 0x2D358DCCAA6C78A5) * 0x9E3779B97F4A7C15;
    uint64_t folded = (uint64_t)product ^ (uint64_t)(product >> 64);
    return (folded ^ folded >> 29) * 0xD6E8FEB86659FD93 ^ folded >> 32;
}

/* A word that is the same for equal values: one for all NaNs, and one for both zeros. */
ICE__INLINE uint64_t ice__float_word(double value) {
    value = __builtin_isnan(value) ? __builtin_nan("") : value + 0.0;
    return ice__load_u64(&value);
}

/* A word whose order as an unsigned number is the floats' order, and the way back. */
ICE__INLINE uint64_t ice__float_rank(double value) {
    uint64_t word = ice__float_word(value);
    return word ^ ((uint64_t)((int64_t)word >> 63) | (uint64_t)1 << 63);
}

ICE__INLINE double ice__float_of_rank(uint64_t rank) {
    double value = 0;
    rank ^= (uint64_t)((int64_t)~rank >> 63) | (uint64_t)1 << 63;
    memcpy(&value, &rank, sizeof value);
    return value;
}

uint64_t ice__hash_long_string(const ice__string *string);

ICE__INLINE uint64_t ice__hash_string(const ice__string *string) {
    if (string->length > ICE__INLINE_BYTES) return ice__hash_long_string(string);
    return ice__hash_word(string->words[0] * 0xA0761D6478BD642F, string->words[1]);
}

/* Hashes each row of some flat columns. With no columns, every hash is the same. */
void ice__hash_rows(const ice__vector *keys, size_t key_count, size_t rows, uint64_t *hashes);

/* Clears same[i] unless row a_rows[i] of `a` equals row b_rows[i] of `b`. Both are flat and of one
 * type. NULL equals NULL. */
void ice__match_rows(const ice__vector *a, const uint32_t *a_rows, const ice__vector *b,
                     const uint32_t *b_rows, size_t count, uint8_t *same);
