/* Sorting a stream of any size, stably and on all threads. */
#pragma once

#include "column/stream.h"
#include "kernel/sort.h"
#include "plan/node.h"

typedef struct ice__sort_column {
    size_t index;
    bool descending, nulls_first;
} ice__sort_column;

/* All that it points to must outlive the sorted stream. */
typedef struct ice__ordering {
    ice__schema schema;
    const ice__sort_column *keys;
    size_t key_count;
    size_t output_count; /* the columns after these are only there to sort by */
    uint64_t limit;      /* how many of the first rows are wanted, or ICE__NO_LIMIT */
    /* The output gets one more column: each row's place in the input, as uint32. */
    bool number_rows;
} ice__ordering;

/* Drains `input`, spilling if memory is tight, and gives its rows in order. */
ICE__MUST_USE ice_error *ice__sort_stream(ice__run *run, ice__stream *input,
                                          const ice__ordering *how, ice__stream **out);

/* Adds a sort key, or any scalar term as an ascending one, to `columns` unless it is there. */
ICE__MUST_USE ice_error *ice__sort_column_of(ice__arena *arena, const ice__term *key,
                                             ice__term_list *columns, ice__sort_column *out);

/* The keys among these columns, flattened. */
ICE__MUST_USE ice_error *ice__sort_keys_of(ice__arena *arena, const ice__sort_column *keys,
                                           size_t key_count, const ice__batch *batch,
                                           ice__sort_key **out);
/* The first `limit` rows of a batch in order, as picks in the worker's scratch. */
ICE__MUST_USE ice_error *ice__sort_batch(ice__worker *worker, const ice__sort_column *keys,
                                         size_t key_count, uint64_t limit, const ice__batch *batch,
                                         const uint32_t **order, ice__batch *out);

/* The error for more rows than uint32 can number. */
ICE__MUST_USE ice_error *ice__check_row_count(uint64_t rows);
