/* The inner loops of writing, built for each instruction set. They may write a few bytes past their
 * output, as a buffer's padding allows. */
#pragma once

#include "base/isa.h"
#include "column/vector.h"

/* Those that take a buffer append to it, and leave a failure in it. */
typedef struct ice__pq_encode_kernels {
    /* The mix of repeated and bit-packed runs. `values` can be read, as zeros, up to a multiple of
     * eight. */
    void (*write_runs)(const uint32_t *values, size_t count, unsigned width, ice__buffer *out);
    /* One bit for each byte. */
    void (*write_flags)(const uint8_t *flags, size_t count, ice__buffer *out);
    /* DELTA_BINARY_PACKED, for at least one integer of 4 or 8 bytes. False, having written nothing,
     * if the steps between them vary too much for that to pay. */
    bool (*write_deltas)(const void *values, size_t width, size_t count, ice__buffer *out);
    /* Copies the values where `valid` is 1, and returns how many. `out` has room for all. */
    size_t (*drop_nulls)(const void *values, size_t width, const uint8_t *valid, size_t count,
                         void *out);
    /* Writes the least and then the greatest of at least one number. False if there is a NaN. */
    bool (*find_extremes)(const void *values, ice__storage storage, size_t count, void *out);
} ice__pq_encode_kernels;

ICE__DECLARE_FOR_ISAS(ice__pq_encode_kernels, ice__pq_encoders);
