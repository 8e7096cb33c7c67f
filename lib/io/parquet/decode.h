/* The inner loops of reading, built for each instruction set. They may read ICE__PADDING bytes past
 * their input, and write ICE__PQ_SLACK items past their output. */
#pragma once

#include "base/isa.h"
#include "io/parquet/thrift.h"

#define ICE__PQ_SLACK 64
/* No call produces more values than this. */
#define ICE__PQ_PIECE 2048

/* The next `span` values of a sequence, numbered from `first`, and which of them are wanted. */
typedef struct ice__pq_selection {
    size_t span;
    size_t count;
    const uint32_t *picks; /* rising; unused if `count` is 0 or `span` */
    uint32_t first;
} ice__pq_selection;

static inline ice__pq_selection ice__pq_all(size_t span) { return (ice__pq_selection){span, span}; }
static inline ice__pq_selection ice__pq_none(size_t span) { return (ice__pq_selection){span}; }

/* Reads the mix of repeated and bit-packed runs that holds levels and dictionary codes. Start with
 * the first three fields. */
typedef struct ice__pq_runs {
    const uint8_t *next, *end;
    unsigned width; /* at most 32 */

    size_t left;           /* values of the current run */
    const uint8_t *packed; /* NULL if the run repeats `value` */
    size_t position;
    uint32_t value;
} ice__pq_runs;

/* Reads DELTA_BINARY_PACKED integers. */
typedef struct ice__pq_deltas {
    const uint8_t *next, *end;
    size_t miniblock_values, block_miniblocks;
    size_t left; /* values */
    uint64_t last, least_delta;
    bool started;
    const uint8_t *widths, *widths_end; /* of the block's remaining miniblocks */
    const uint8_t *packed;
    unsigned width;
    size_t position; /* in the miniblock */
} ice__pq_deltas;

/* Those that return a bool return false if the input is damaged or runs out. */
typedef struct ice__pq_decode_kernels {
    bool (*read_codes)(ice__pq_runs *runs, const ice__pq_selection *wanted, uint32_t *out);
    bool (*read_levels)(ice__pq_runs *runs, size_t count, uint8_t *out);

    bool (*start_deltas)(ice__pq_deltas *deltas, const uint8_t *bytes, const uint8_t *end);
    /* Where the integers end, or NULL. */
    const uint8_t *(*end_of_deltas)(const ice__pq_deltas *deltas);
    /* `width` is 4 or 8 bytes. */
    bool (*read_deltas)(ice__pq_deltas *deltas, size_t count, size_t width, void *out);

    /* Byte j of value i is streams[j * stride + i]. */
    void (*join_streams)(const uint8_t *streams, size_t stride, size_t width, size_t count,
                         uint8_t *out);
    /* Moves the dense values to the places where `valid` is 1. The others get `fill`, which is 0
     * unless `width` is 4. */
    void (*spread)(const void *dense, size_t width, const uint8_t *valid, size_t count,
                   uint32_t fill, void *out);
    uint32_t (*largest)(const uint32_t *values, size_t count);
    /* Marks the levels that equal `wanted`, and returns how many do. `out` may be `levels`. */
    size_t (*mark)(const uint8_t *levels, uint8_t wanted, size_t count, uint8_t *out);
    bool (*is_ascii)(const uint8_t *bytes, size_t length);
} ice__pq_decode_kernels;

ICE__DECLARE_FOR_ISAS(ice__pq_decode_kernels, ice__pq_decoders);
