/* The inner loops of reading and building Arrow arrays, built for each instruction set. */
#pragma once

#include "base/isa.h"
#include "column/vector.h"

typedef struct ice__arrow_loop_table {
    /* Makes a byte of each bit from `start` on, and says whether all are 1. */
    bool (*unpack_bits)(const uint8_t *bits, size_t start, size_t count, uint8_t *out);
    /* The way back, for flags that zeros follow up to a multiple of 64. Counts the ones. */
    size_t (*pack_bits)(const uint8_t *flags, size_t count, uint8_t *bits);

    /* Decimals of up to 18 digits, from 128 bits to 64 and back. */
    void (*narrow)(const void *wide, size_t count, int64_t *out);
    void (*widen)(const int64_t *narrow, size_t count, void *out);

    /* String i is the bytes starts[i]..ends[i]-1 of `text`, which has `text_bytes`. */
    void (*make_strings)(const char *text, size_t text_bytes, const uint32_t *starts,
                         const uint32_t *ends, size_t count, ice__string *out);
    size_t (*count_bytes)(const ice__vector *strings, size_t rows);
    /* Lays the strings end to end from text[start] on, and may overwrite ICE__PADDING more. */
    void (*pack_text)(const ice__vector *strings, size_t rows, size_t start, char *text,
                      int32_t *ends);
    bool (*is_ascii)(const char *text, size_t bytes);
} ice__arrow_loop_table;

ICE__DECLARE_FOR_ISAS(ice__arrow_loop_table, ice__arrow_loops);
