#include "kernel/keys.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "column/cell.h"

#define NULL_WORD 0x6A09E667F3BCC909

uint64_t ice__hash_long_string(const ice__string *string) {
    return XXH3_64bits(string->pointer, string->length);
}

ICE__INLINE uint64_t wide_word(ice__i128 value) {
    return ice__hash_word((uint64_t)(value >> 64) * 0xA0761D6478BD642F, (uint64_t)value);
}

static uint64_t cell_word(const ice__vector *vector, size_t row) {
    if (!ice__is_valid(vector, row)) return NULL_WORD;
    uint64_t hash = 0;
    switch (vector->type->storage) {
    case ICE__F32:
    case ICE__F64: return ice__float_word(ice__cell_double(vector, row));
    case ICE__TEXT: return ice__hash_string((const ice__string *)vector->values + row);
    case ICE__CALENDAR:
        return wide_word(ice__interval_length(((const ice__interval *)vector->values)[row]));
    case ICE__SPAN: {
        ice__span span = ((const ice__span *)vector->values)[row];
        for (size_t i = 0; i < span.length; i++)
            hash = ice__hash_word(hash, cell_word(vector->children, span.start + i));
        return hash;
    }
    case ICE__FIELDS:
        for (size_t i = 0; i < vector->type->children.count; i++)
            hash = ice__hash_word(hash, cell_word(&vector->children[i], row));
        return hash;
    default: return wide_word(ice__cell_integer(vector, row));
    }
}

/* Between columns a multiply and a shift are mixing enough; the last step finishes the job. */
ICE__INLINE uint64_t mix(uint64_t hash, uint64_t word, bool first, bool last) {
    if (first) hash = 0;
    if (last) return ice__hash_word(hash, word);
    ice__u128 product = (ice__u128)(hash ^ word ^ 0x8BB84B93962EACC9) * 0xE7037ED1A0B428DB;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

ICE__INLINE uint64_t string_word(const ice__string *string) {
    if (string->length > ICE__INLINE_BYTES) return ice__hash_long_string(string);
    return mix(0, string->words[0], true, false) ^ string->words[1];
}

ICE__INLINE void hash_column(const ice__vector *key, size_t rows, uint64_t *restrict hashes,
                             bool first, bool last) {
    const uint8_t *valid = key->valid;
#define HASH_CASE(STORAGE, T, WORD)                                                                \
    case STORAGE: {                                                                                \
        const T *values = key->values;                                                             \
        if (valid) {                                                                               \
            for (size_t i = 0; i < rows; i++) {                                                    \
                uint64_t word = (WORD);                                                            \
                hashes[i] = mix(hashes[i], valid[i] ? word : NULL_WORD, first, last);              \
            }                                                                                      \
        } else {                                                                                   \
            for (size_t i = 0; i < rows; i++) hashes[i] = mix(hashes[i], (WORD), first, last);     \
        }                                                                                          \
        break;                                                                                     \
    }
#define HASH_INTEGERS(STORAGE, T) HASH_CASE(ICE__##STORAGE, T, (uint64_t)values[i])
#define HASH_FLOATS(STORAGE, T) HASH_CASE(ICE__##STORAGE, T, ice__float_word(values[i]))
    switch (key->type->storage) {
        ICE__INTEGER_STORAGES(HASH_INTEGERS)
        ICE__FLOAT_STORAGES(HASH_FLOATS)
        HASH_CASE(ICE__I128, ice__i128, wide_word(values[i]))
        HASH_CASE(ICE__TEXT, ice__string, string_word(&values[i]))
    default:
        for (size_t i = 0; i < rows; i++)
            hashes[i] = mix(hashes[i], cell_word(key, i), first, last);
    }
}

void ice__hash_rows(const ice__vector *keys, size_t key_count, size_t rows, uint64_t *hashes) {
    if (key_count == 1) {
        hash_column(keys, rows, hashes, true, true);
        return;
    }
    memset(hashes, 0, rows * sizeof *hashes);
    if (!key_count) return;
    for (size_t i = 0; i + 1 < key_count; i++) hash_column(&keys[i], rows, hashes, false, false);
    hash_column(&keys[key_count - 1], rows, hashes, false, true);
}

ICE__INLINE uint64_t difference_of_16(const char *a, const char *b, size_t at) {
    return (ice__load_u64(a + at) ^ ice__load_u64(b + at)) |
           (ice__load_u64(a + at + 8) ^ ice__load_u64(b + at + 8));
}

/* For keys that probably match: the usual lengths take no call, and no branch on their bytes. */
ICE__INLINE bool same_text(const ice__string *a, const ice__string *b) {
    size_t length = a->length;
    if (length < 16 || length > 64 || a->words[0] != b->words[0]) return ice__string_equal(a, b);
    size_t last = length - 16;
    return !(difference_of_16(a->pointer, b->pointer, 0) |
             difference_of_16(a->pointer, b->pointer, ICE__MIN(last, 16)) |
             difference_of_16(a->pointer, b->pointer, ICE__MIN(last, 32)) |
             difference_of_16(a->pointer, b->pointer, last));
}

/* Kept keys are seldom in cache, and their bytes are a second miss behind the first. Passes of
 * their own have many of each under way. */
static void prefetch_text(const ice__string *strings, const uint32_t *rows, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const ice__string *string = &strings[rows[i]];
        const char *bytes = ice__string_bytes(string);
        __builtin_prefetch(bytes, 0, 2);
        __builtin_prefetch(bytes + string->length - 1, 0, 2);
    }
}

void ice__match_rows(const ice__vector *a, const uint32_t *a_rows, const ice__vector *b,
                     const uint32_t *b_rows, size_t count, uint8_t *restrict same) {
    const uint8_t *a_valid = a->valid, *b_valid = b->valid;
#define MATCH_LOOP(T, EQUAL)                                                                       \
    {                                                                                              \
        const T *a_values = a->values, *b_values = b->values;                                      \
        for (size_t i = 0; i < count; i++) {                                                       \
            const T *x = &a_values[a_rows[i]], *y = &b_values[b_rows[i]];                          \
            bool x_valid = !a_valid || a_valid[a_rows[i]];                                         \
            bool y_valid = !b_valid || b_valid[b_rows[i]];                                         \
            same[i] &= (x_valid == y_valid) & (!x_valid | (EQUAL));                                \
        }                                                                                          \
        break;                                                                                     \
    }
    switch (a->type->storage) {
    case ICE__I8:
    case ICE__U8: MATCH_LOOP(uint8_t, *x == *y)
    case ICE__I16:
    case ICE__U16: MATCH_LOOP(uint16_t, *x == *y)
    case ICE__I32:
    case ICE__U32: MATCH_LOOP(uint32_t, *x == *y)
    case ICE__I64:
    case ICE__U64: MATCH_LOOP(uint64_t, *x == *y)
    case ICE__I128: MATCH_LOOP(ice__i128, *x == *y)
    case ICE__F64: MATCH_LOOP(double, ice__float_word(*x) == ice__float_word(*y))
    case ICE__TEXT:
        prefetch_text(b->values, b_rows, count);
        MATCH_LOOP(ice__string, same_text(x, y))
    default:
        for (size_t i = 0; i < count; i++)
            same[i] &= ice__cell_compare(a, a_rows[i], b, b_rows[i]) == 0;
    }
}
