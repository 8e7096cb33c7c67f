/* The rows of a join's build side, by number. Row 0 is all NULLs, and stands for "no match".
 *
 * Workers append to pages of their own, in which a row's values lie together, so that a match in a
 * large table costs one or two cache misses however many columns it has. A table that proves small
 * is turned into columns, and its matches are given out as picks into a dictionary. */
#pragma once

#include "column/column.h"
#include "exec/join/crew.h"

typedef struct ice__store ice__store;

typedef struct ice__store_layout {
    ice__schema schema;
    size_t lane_count; /* this many leading columns are kept apart, to be scanned on their own */
    bool pads;         /* whether row 0 will be gathered */
} ice__store_layout;

ICE__MUST_USE ice_error *ice__store_create(ice__run *run, ice__store_layout layout,
                                           ice__store **out);
void ice__store_destroy(ice__store *store); /* NULL is fine */

/* Workers append at once. */
ICE__MUST_USE ice_error *ice__store_append(ice__store *store, ice__worker *worker, size_t morsel,
                                           const ice__batch *batch);
/* Roughly, while appends go on. */
size_t ice__store_rows(const ice__store *store);
size_t ice__store_bytes(const ice__store *store);

/* Consecutive rows, as at most a batch of flat columns. */
typedef struct ice__store_piece {
    ice__batch batch;
    uint32_t first_row;
    size_t morsel;
} ice__store_piece;

typedef ice_error *(*ice__store_visitor)(void *context, ice__worker *worker,
                                         const ice__store_piece *piece);

/* Hands over, and frees, the rows that worker number `owner` appended. */
ICE__MUST_USE ice_error *ice__store_evict(ice__store *store, ice__worker *worker, size_t owner,
                                          ice__store_visitor visit, void *context);

/* Ends the appends. What follows is for a sealed store. */
ICE__MUST_USE ice_error *ice__store_seal(ice__store *store, ice__worker *worker);

/* Row numbers are below this, but not all of them are used. */
size_t ice__store_row_limit(const ice__store *store);
bool ice__store_is_small(const ice__store *store);

/* The rows are cut into stretches, which follow one another in the order of the input. */
size_t ice__store_stretch_count(const ice__store *store);
size_t ice__store_rows_before(const ice__store *store, size_t stretch);
/* Pieces have only the columns marked in `wanted`; NULL means all. */
ICE__MUST_USE ice_error *ice__store_scan(const ice__store *store, ice__worker *worker,
                                         size_t stretch, const bool *wanted,
                                         ice__store_visitor visit, void *context);

/* Sets the wanted `columns` to these rows, which must outlive them. */
ICE__MUST_USE ice_error *ice__store_gather(const ice__store *store, ice__arena *arena,
                                           const uint32_t *rows, size_t count, const bool *wanted,
                                           ice__vector *columns);
