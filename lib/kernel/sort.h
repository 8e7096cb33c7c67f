/* Sorting rows that are in memory, on one thread. */
#pragma once

#include "base/run.h"
#include "column/vector.h"

typedef struct ice__sort_key {
    ice__vector values; /* flat */
    bool descending, nulls_first;
} ice__sort_key;

/* Fills `order` with the rows 0..rows-1, sorted stably in the order of ice__cell_compare. Input
 * that is in order already costs one pass. Temporaries come from the worker's scratch. */
ICE__MUST_USE ice_error *ice__sort_rows(ice__worker *worker, const ice__sort_key *keys,
                                        size_t key_count, size_t rows, uint32_t *order);
