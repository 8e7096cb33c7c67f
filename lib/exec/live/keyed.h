/* Bags whose rows can be found by a key that they share: the sides of a join, or the inputs and the
 * output of an operator that works on whole groups. Each key heads a chain of rows for each side.
 */
#pragma once

#include "exec/live/operator.h"

#define ICE__MOST_SIDES 3

/* The plain bytes of a side's rows. */
typedef struct ice__chain_links {
    uint32_t key; /* 0 if the row has a NULL key that matches nothing */
    uint32_t next, previous, unused;
} ice__chain_links;

typedef struct ice__keyed {
    ice__worker *worker;
    /* A key's weight is the sum of its rows'. Its plain bytes are the heads of its chains, and its
     * journalled ones the part of its weight that is the first side's. */
    ice__bag keys;
    ice__bag sides[ICE__MOST_SIDES];
    ice__program *key_programs[ICE__MOST_SIDES];
    size_t side_count;
    const bool *rejects_null; /* for each key; NULL if none does */
} ice__keyed;

/* Adds a side to a zeroed struct. The keys of all sides have the same types. */
ICE__MUST_USE ice_error *ice__keyed_add_side(ice__keyed *self, ice__run *run, ice__schema schema,
                                             ice__terms keys, size_t journalled_bytes);
/* Once in a transaction, when a side has all its changes: chains the new rows, and touches and
 * weighs the key of each row that has changed. Rows that have gone stay chained until the end. */
ICE__MUST_USE ice_error *ice__keyed_settle(ice__keyed *self, size_t side);
void ice__keyed_end(ice__keyed *self, bool commit);
void ice__keyed_free(ice__keyed *self);
void ice__keyed_measure(const ice__keyed *self, ice__live_size *size);

/* A join's conditions: the equalities between its sides, each over its own columns, and the rest.
 */
typedef struct ice__join_keys {
    ice__term_list sides[2], rest;
    bool *rejects_null;
} ice__join_keys;

ICE__MUST_USE ice_error *ice__join_keys_of(ice__run *run, const ice__node *join,
                                           ice__join_keys *out);

static inline ice__chain_links *ice__chain_at(const ice__keyed *self, size_t side, uint32_t slot) {
    return ice__plain_at(&self->sides[side], slot);
}
static inline uint32_t *ice__chain_head(const ice__keyed *self, size_t side, uint32_t key) {
    return (uint32_t *)ice__plain_at(&self->keys, key) + side;
}
