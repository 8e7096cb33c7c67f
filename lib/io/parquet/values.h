/* Decodes the values of one page, in any encoding. */
#pragma once

#include "io/parquet/decode.h"
#include "io/parquet/schema.h"

typedef struct ice__pq_values {
    const ice__pq_decode_kernels *kernels;
    const ice__pq_leaf *leaf;
    ice__pq_encoding encoding; /* never PLAIN_DICTIONARY */
    const uint8_t *next, *end;
    size_t position; /* of split streams, in values */
    ice__pq_runs runs;
    ice__pq_deltas deltas, prefixes;
    uint8_t *previous; /* the last string, of which the next may share a prefix */
    size_t previous_length;
    bool is_ascii; /* if so, strings need no other check */
} ice__pq_values;

/* `bytes` has ICE__PADDING after it. It and `arena` last as long as the page is read. */
ICE__MUST_USE ice_error *ice__pq_values_start(ice__pq_values *self, ice__isa isa,
                                              const ice__pq_leaf *leaf, int64_t encoding,
                                              ice__thrift_bytes bytes, ice__arena *arena);

/* Decodes the wanted values, of a span of at most ICE__PQ_PIECE: as codes if the encoding is
 * RLE_DICTIONARY, and otherwise as the leaf says. Strings point into the page or `scratch`. */
ICE__MUST_USE ice_error *ice__pq_values_read(ice__pq_values *self, ice__arena *scratch,
                                             const ice__pq_selection *wanted, void *out);

ICE__MUST_USE ice_error *ice__pq_values_skip(ice__pq_values *self, ice__arena *scratch,
                                             size_t count);
