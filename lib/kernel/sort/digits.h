/* Sort keys as digits: unsigned 64-bit words that compare as the values do. A number is one digit,
 * a 128-bit value two, and text one for every eight bytes and then one for its length. */
#pragma once

#include "kernel/sort.h"

#define ICE__SIGN_BIT ((uint64_t)1 << 63)

/* The `part` that stands for a string's length, which orders strings that end in zero bytes. */
#define ICE__LENGTH_PART (SIZE_MAX - 1)

typedef struct ice__digit_range {
    uint64_t low, high;
    uint64_t varying; /* the bits that are not the same in all digits */
} ice__digit_range;

/* Of the strings whose bytes were loaded. */
typedef struct ice__text_lengths {
    uint32_t shortest, longest;
} ice__text_lengths;

/* How digits become a bit field: those of `mask` drawn together, or else digit - low. */
typedef struct ice__digit_packing {
    uint64_t low, mask;
    unsigned dropped_bits, position;
} ice__digit_packing;

/* `rows` lists the rows to read, or is NULL for the first `count`. */
typedef struct ice__digit_kernels {
    /* `part` is 0 or 1 for a 128-bit value, and a byte offset for text. NULLs give any digit. */
    ice__text_lengths (*load)(const ice__sort_key *key, size_t part, const uint32_t *rows,
                              size_t count, uint64_t *digits);
    void (*replace_nulls)(uint64_t *digits, const uint8_t *valid, const uint32_t *rows,
                          size_t count, uint64_t digit);
    ice__digit_range (*survey)(const uint64_t *digits, size_t count);
    /* Adds each digit's bit field to its word. */
    void (*pack)(const uint64_t *digits, size_t count, ice__digit_packing how, uint64_t *words);
    /* Sorts distinct words, which are in order wherever their bits from `low_bit` up are equal. */
    void (*sort)(uint64_t *words, uint64_t *spare, size_t count, unsigned low_bit,
                 uint32_t *counters);
    bool (*never_fall)(const uint64_t *words, size_t count);
    /* Sets `before` and `tied` by comparing a key's first digits with `bound`, ignoring NULLs.
     * Returns whether it set any. */
    bool (*compare)(const ice__sort_key *key, size_t count, uint64_t bound, uint8_t *before,
                    uint8_t *tied);
    void (*mark_changes)(const ice__vector *vector, size_t rows, uint8_t mark, uint8_t *marks);
} ice__digit_kernels;

/* `sort` needs this many counters. */
#define ICE__RADIX_BITS 11
#define ICE__RADIX_COUNTERS (3 << ICE__RADIX_BITS)

ICE__DECLARE_FOR_ISAS(ice__digit_kernels, ice__digits);

/* Whether equal first digits mean equal values. */
static inline bool ice__is_one_digit(const ice__type *type) {
    return ice__stored_as_integer(type) || ice__is_float(type);
}
