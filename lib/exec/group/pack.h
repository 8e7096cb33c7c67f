/* Loops that turn a column into part of each row's key. */
#pragma once

#include "base/isa.h"
#include "column/vector.h"

/* Where a field lies in keys of `words` words. */
typedef struct ice__key_field {
    size_t word, words;
    unsigned shift, bits;
} ice__key_field;

typedef struct ice__pack_kernels {
    /* Puts value - low, or 0 under a NULL, in the field. The field at bit 0 of a word comes first,
     * and clears the word. Returns whether all fitted. */
    bool (*integers)(uint64_t *keys, ice__key_field field, const int64_t *values,
                     const uint8_t *valid, int64_t low, size_t rows);
    /* A field of one bit, which is set for a NULL. `valid` may be NULL. */
    void (*nulls)(uint64_t *keys, ice__key_field field, const uint8_t *valid, size_t rows);
    /* Words that are equal exactly where the floats are equal as keys. */
    void (*float_words)(const ice__vector *floats, size_t rows, int64_t *out);
    bool (*all_inline)(const ice__string *strings, size_t rows);
    /* Two words for each string: its own, with a hash in place of a pointer, or all ones for a
     * NULL. `valid` may be NULL. */
    void (*string_words)(const ice__string *strings, const uint8_t *valid, size_t rows,
                         bool all_inline, uint64_t *out);
} ice__pack_kernels;

ICE__DECLARE_FOR_ISAS(ice__pack_kernels, ice__packs);
