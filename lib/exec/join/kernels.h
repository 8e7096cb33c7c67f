/* The inner loops of joins, built for each instruction set. */
#pragma once

#include "exec/join/index.h"
#include "kernel/masks.h"

ICE__INLINE uint64_t ice__hash_code(uint64_t code) {
    ice__u128 product = (ice__u128)(code ^ 0x589965CC75374CC3) * 0xA0761D6478BD642F;
    return ((uint64_t)product ^ (uint64_t)(product >> 64)) * 0x9E3779B97F4A7C15;
}

/* The top `bits` bits, of which there may be none. */
ICE__INLINE size_t ice__top_bits(uint64_t hash, unsigned bits) { return hash >> 1 >> (63 - bits); }

/* A Bloom filter sets these bits of one word, which the hash's top bits choose. */
ICE__INLINE uint64_t ice__bloom_bits(uint64_t hash) {
    return (uint64_t)1 << (hash >> 12 & 63) | (uint64_t)1 << (hash >> 18 & 63) |
           (uint64_t)1 << (hash >> 24 & 63);
}

typedef struct ice__join_kernels {
    void (*find_dense)(const ice__index *index, const uint64_t *codes, size_t count,
                       uint32_t *heads);
    void (*find_hashed)(const ice__index *index, const uint64_t *codes, size_t count,
                        uint32_t *heads);
    /* Gives the head of each row's code, and sets it to the last row with that code. Returns how
     * many codes there are, or ICE__NONE if the buckets are too few. */
    size_t (*place)(ice__index_part part, unsigned part_bits, const ice__coded_row *rows,
                    size_t count, uint32_t **heads);

    /* As ice__widen_keys says. */
    void (*number_text)(const ice__string *strings, size_t count, int64_t *numbers);
    /* Appends a key, less `range.low`, to each code as its last digit in base `radix`. Clears
     * usable[i] where the key is outside the range. */
    void (*pack)(const int64_t *keys, ice__range range, uint64_t radix, size_t count,
                 uint64_t *codes, uint8_t *usable);
    /* Zeroes the heads whose flag is 0. */
    void (*keep_flagged)(uint32_t *heads, const uint8_t *flags, size_t count);
    /* Lists the positions and values of the heads that are not 0; each needs room for 8 more. */
    size_t (*select_found)(const uint32_t *heads, size_t count, uint32_t *positions,
                           uint32_t *found);

    /* These list the keys that may be in a set; `picks` needs room for 64 more. */
    size_t (*select_in_bitmap)(const uint64_t *bitmap, ice__range range, const int64_t *keys,
                               size_t count, uint32_t *picks);
    size_t (*select_in_bloom)(const uint64_t *words, unsigned word_bits, const uint64_t *codes,
                              size_t count, uint32_t *picks);
} ice__join_kernels;

ICE__DECLARE_FOR_ISAS(ice__join_kernels, ice__join_loops);
