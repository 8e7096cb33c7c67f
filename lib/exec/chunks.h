/* Reading a stream in chunks: flat batches of about a morsel, which one thread can work on in
 * cache. */
#pragma once

#include "column/stream.h"

/* Working on a chunk takes about this much for each row, beside the row. */
#define ICE__WORK_BYTES_A_ROW 24

/* Where some rows were in a stream. */
typedef struct ice__place {
    size_t morsel, piece;
} ice__place;

typedef struct ice__row_chunk {
    ice__place place;
    ice__batch rows; /* at least one */
    size_t bytes;
} ice__row_chunk;

/* For qsort, on structs that start with a place. */
int ice__compare_places(const void *left, const void *right);

/* The bytes at which a chunk ends, so that all threads' chunks take little of the memory limit. */
size_t ice__chunk_bytes(const ice__run *run);

/* Copies a batch of about `bytes` into an empty arena, which it leaves with little room to spare.
 */
ICE__MUST_USE ice_error *ice__batch_keep(ice__arena *arena, const ice__batch *batch, size_t bytes,
                                         ice__batch *out);

/* Several workers call this at once. The chunk and the worker's scratch last until it returns. */
typedef ice_error *(*ice__chunk_taker)(void *context, ice__worker *worker,
                                       const ice__row_chunk *chunk);

#define ICE__ALL_ROWS UINT64_MAX

/* Stops once the stream's first `enough` rows are taken. Any chunks after those may have gaps. */
ICE__MUST_USE ice_error *ice__drain_in_chunks(ice__run *run, ice__stream *input, ice__schema schema,
                                              uint64_t enough, ice__chunk_taker take,
                                              void *context);
