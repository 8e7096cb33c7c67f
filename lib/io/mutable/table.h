/* Mutable tables: rows in arrival order, changed in transactions.
 *
 * A mutable table is one source for life, so plans over it stay checked. A query scans a snapshot
 * of it, which later changes leave alone. */
#pragma once

#include <uv.h>

#include "io/source.h"

typedef struct ice__mutable ice__mutable;

/* Copies the rows of a memory source. `lock` outlives the table, and is held for every call below
 * that takes an ice__mutable. Tables that share a lock can change together. */
ICE__MUST_USE ice_error *ice__mutable_create(ice__run *run, const char *name, ice__source *rows,
                                             uv_mutex_t *lock, ice__source **out);
/* NULL for any other kind of source, a snapshot too. */
ice__mutable *ice__as_mutable(ice__source *source);
uv_mutex_t *ice__mutable_lock(const ice__mutable *table);

/* The rows as they are now, as a source of their own. */
ICE__MUST_USE ice_error *ice__mutable_snapshot(ice__mutable *table, ice__source **out);

/* Is told of rows, at most a batch at a time, and of the number that each got when it arrived. */
typedef struct ice__row_listener {
    ice_error *(*hear)(struct ice__row_listener *self, const ice__batch *rows,
                       const int64_t *arrivals);
} ice__row_listener;

/* Tells of all the rows, in order. */
ICE__MUST_USE ice_error *ice__mutable_replay(ice__mutable *table, ice__worker *worker,
                                             ice__row_listener *listener);

/* These three make up a transaction. Each tells the listener of the rows that came or went, with
 * the very values that are stored. After an error, only a rollback may follow. */
ICE__MUST_USE ice_error *ice__mutable_insert(ice__mutable *table, ice__worker *worker,
                                             const ice__batch *rows, ice__row_listener *listener);
/* Removes the earliest row that equals each of these, and fails if there is none. */
ICE__MUST_USE ice_error *ice__mutable_delete(ice__mutable *table, ice__worker *worker,
                                             const ice__batch *rows, ice__row_listener *listener);
ICE__MUST_USE ice_error *ice__mutable_clear(ice__mutable *table, ice__worker *worker,
                                            ice__row_listener *listener);

/* Either ends the transaction, if there is one. */
void ice__mutable_commit(ice__mutable *table, ice__worker *worker);
void ice__mutable_rollback(ice__mutable *table, ice__worker *worker);

/* A delete first indexes the rows that have come since the last one. This does that now. */
ICE__MUST_USE ice_error *ice__mutable_index(ice__mutable *table, ice__worker *worker);
