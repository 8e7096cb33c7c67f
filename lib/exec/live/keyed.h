/* Bags whose rows can be found by a key that they share: the sides of a join, or the inputs and the
 * output of an operator that works on whole groups. Each key heads a chain of rows for each side,
 * and for a join with inequalities a tree of them too. */
#pragma once

#include "exec/live/operator.h"
#include "exec/live/ranges.h"
#include "optimize/live/join_keys.h"

#define ICE__MOST_SIDES 3

/* The first plain bytes of a side's rows. */
typedef struct ice__chain_links {
    uint32_t key; /* 0 if the row has a NULL that matches nothing */
    uint32_t next, previous;
    uint32_t is_linked;
} ice__chain_links;

typedef struct ice__keyed {
    ice__worker *worker;
    /* A key's weight is the sum of its rows'. Its plain bytes are the heads of its chains and the
     * roots of its trees, and its journalled ones the part of its weight that is the first side's.
     */
    ice__bag keys;
    ice__bag sides[ICE__MOST_SIDES];
    ice__program *key_programs[ICE__MOST_SIDES];
    size_t side_count;
    ice__join_keys join; /* zeros, if these are not a join's sides */
    ice__ranges ranges[2];
} ice__keyed;

/* An operator that starts with this can have the methods below. */
typedef struct ice__keyed_live {
    ice__live live;
    ice__keyed rows;
} ice__keyed_live;

ICE__MUST_USE ice_error *ice__keyed_push(ice__live *live, size_t side, const ice__delta *change);
void ice__keyed_end(ice__live *live, bool commit);
void ice__keyed_destroy(ice__live *live);
void ice__keyed_measure(const ice__live *live, ice__live_size *size);

/* Adds a side to a zeroed struct. The keys of all sides have the same types, and are followed by
 * the bounds of `join`. */
ICE__MUST_USE ice_error *ice__keyed_add_side(ice__keyed *self, ice__run *run, ice__schema schema,
                                             ice__terms keys, size_t journalled_bytes);
/* Once in a transaction, when a side has all its changes: links the new rows, and touches and
 * weighs the key of each row that has changed. Rows that have gone stay linked until the end. */
ICE__MUST_USE ice_error *ice__keyed_settle(ice__keyed *self, size_t side);
/* Takes a touched row that has gone out of its chain and tree before then. */
void ice__keyed_unlink(const ice__keyed *self, size_t side, uint32_t slot);
/* The root of a key's tree. A key with few rows has none until this is called, so that rows which
 * nothing ever matches cost no ordering. */
uint32_t ice__keyed_tree(const ice__keyed *self, size_t side, uint32_t key);

static inline ice__chain_links *ice__chain_at(const ice__keyed *self, size_t side, uint32_t slot) {
    return ice__plain_at(&self->sides[side], slot);
}
static inline uint32_t *ice__chain_head(const ice__keyed *self, size_t side, uint32_t key) {
    return (uint32_t *)ice__plain_at(&self->keys, key) + side;
}

/* For loops over a side's journal: starts to fetch the key that a later round will want. */
static inline void ice__keyed_look_ahead(const ice__keyed *self, size_t side, size_t index) {
    const ice__bag *rows = &self->sides[side];
    if (index + ICE__LOOK_AHEAD >= rows->touch_count) return;
    uint32_t key =
        ice__chain_at(self, side, ice__touch_at(rows, index + ICE__LOOK_AHEAD)->slot)->key;
    if (key) __builtin_prefetch(ice__slot_at(&self->keys, key));
}
