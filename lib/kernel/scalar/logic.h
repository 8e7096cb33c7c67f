/* Logic with three values, bitwise operators, and tests for NULL. */
#pragma once

#include "kernel/call.h"

typedef enum ice__connective { ICE__AND, ICE__OR, ICE__XOR, ICE__AND_NOT } ice__connective;

/* A flat vector's `valid`, or if it has none, all ones. */
ICE__MUST_USE ice_error *ice__validity_flags(ice__arena *arena, const ice__vector *vector,
                                             size_t rows, const uint8_t **out);

/* The options of these two are an ice__connective. The first takes "and" or "or", and sees NULLs.
 */
ICE__MUST_USE ice_error *ice__connective_kernel(const ice__call *call);
ICE__MUST_USE ice_error *ice__bitwise_kernel(const ice__call *call);
/* Of a boolean, or of each bit of an integer. */
ICE__MUST_USE ice_error *ice__not_kernel(const ice__call *call);
/* These see NULLs. */
ICE__MUST_USE ice_error *ice__isnull_kernel(const ice__call *call);
ICE__MUST_USE ice_error *ice__notnull_kernel(const ice__call *call);

/* An output may be an input. */
typedef struct ice__logic_loop_table {
    void (*combine)(ice__connective connective, const uint8_t *a, const uint8_t *b, size_t bytes,
                    uint8_t *out);
    void (*flip)(const uint8_t *values, uint8_t bits, size_t bytes, uint8_t *out);
    /* Marks the rows where neither side is NULL, or one has the value that settles the answer. */
    void (*settled)(uint8_t settling, const uint8_t *a, const uint8_t *a_valid, const uint8_t *b,
                    const uint8_t *b_valid, size_t rows, uint8_t *out);
    /* Where a side is NULL, makes `equal` say whether both are. */
    void (*identical)(const uint8_t *a_valid, const uint8_t *b_valid, size_t rows, uint8_t *equal);
    /* out[i] = flags[i] ? chosen[i] : others[i], for values of up to 16 bytes. */
    void (*blend)(const uint8_t *flags, const void *chosen, const void *others, size_t width,
                  size_t rows, void *out);
    /* Writes `code` where `flags` is 1. */
    void (*mark)(const uint8_t *flags, uint32_t code, size_t rows, uint32_t *codes);
} ice__logic_loop_table;

ICE__DECLARE_FOR_ISAS(ice__logic_loop_table, ice__logic_loops);
