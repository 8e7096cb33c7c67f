/* Distinct rows with signed multiplicities, which change in transactions.
 *
 * Each row has a slot, which is its place in the columns and stays until the transaction that takes
 * its weight to 0 has ended. Slot 0 is never used, so it can stand for "none". A journal lists the
 * slots that the open transaction has touched, as they were before: that is both the difference
 * that an operator passes on and the way back. */
#pragma once

#include "base/bulk.h"
#include "column/column.h"
#include "exec/live/delta.h"

/* How many rounds ahead a loop starts to fetch what it will want. */
#define ICE__LOOK_AHEAD 16

/* The owner's bytes follow, and start as zeros. */
typedef struct ice__slot {
    int64_t weight;
    uint32_t touch; /* see ice__touch_number */
    uint32_t tag;   /* of its hash; in a free slot, the next free one */
} ice__slot;

/* The owner's journalled bytes follow, as they were. */
typedef struct ice__touch {
    int64_t weight; /* 0 for a row that is new */
    uint32_t slot;
} ice__touch;

/* Start with the first five fields. Both sizes are multiples of 8. */
typedef struct ice__bag {
    ice__memory *memory;
    ice__schema schema;
    bool exact; /* tells apart values that are equal as keys but not the same, such as the zeros */
    size_t plain_bytes;      /* of the owner's, in each slot */
    size_t journalled_bytes; /* after those; abandoning a transaction restores them */

    ice__rows rows; /* has no columns until there is a row */
    char *slots, *journal;
    size_t slot_count, slot_capacity, touch_count, touch_capacity;
    size_t count, kept_count; /* of slots in use: now, and when the transaction began */
    size_t weightless;        /* of those in use, how many have weight 0 */
    uint32_t first_free;
    uint32_t past_touches; /* in transactions that have ended */
    uint64_t *index;
    unsigned index_bits;
    bool has_garbage;
    size_t tidy_bytes; /* what the columns held when they last had no garbage */
} ice__bag;

/* Leaves the bag empty and ready for use. */
void ice__bag_free(ice__bag *bag);
size_t ice__bag_bytes(const ice__bag *bag);

/* Gives the slot of each row, in the worker's scratch, and touches it. A new row has weight 0. */
ICE__MUST_USE ice_error *ice__bag_place(ice__bag *bag, ice__worker *worker, const ice__batch *rows,
                                        uint32_t **slots);
/* The same, adding the weights. `slots` may be NULL. */
ICE__MUST_USE ice_error *ice__bag_add(ice__bag *bag, ice__worker *worker, const ice__delta *change,
                                      uint32_t **slots);
/* Comes before any change to a slot's weight or journalled bytes. It may move the journal. */
ICE__MUST_USE ice_error *ice__bag_touch(ice__bag *bag, ice__worker *worker, uint32_t slot);
/* Ends the transaction, keeping its changes or not, and frees the slots that are left with 0. */
void ice__bag_end(ice__bag *bag, bool commit);
/* Whether that would leave a large bag empty, which then gives all its memory back at once. */
bool ice__bag_ends_freed(const ice__bag *bag, bool commit);

/* The rows in these slots, which must outlive `out`. It lasts until the next row is placed. */
ICE__MUST_USE ice_error *ice__bag_pick(const ice__bag *bag, ice__arena *arena,
                                       const uint32_t *slots, size_t count, ice__batch *out);
/* Gathers one column, with a NULL for slot 0. */
ICE__MUST_USE ice_error *ice__bag_values(const ice__bag *bag, ice__arena *arena, size_t column,
                                         const uint32_t *slots, size_t count, ice__vector *out);
/* Lists the slots whose weight is not 0, in the run's arena. */
ICE__MUST_USE ice_error *ice__bag_list(const ice__bag *bag, ice__run *run, uint32_t **slots,
                                       size_t *count);
/* Repeats each listed slot by its weight, which is positive. */
ICE__MUST_USE ice_error *ice__bag_repeat(const ice__bag *bag, ice__arena *arena, uint32_t **slots,
                                         size_t *count);

ICE__MUST_USE ice_error *ice__weight_overflow(void);

static inline size_t ice__slot_size(const ice__bag *bag) {
    return sizeof(ice__slot) + bag->plain_bytes + bag->journalled_bytes;
}
static inline size_t ice__touch_size(const ice__bag *bag) {
    return sizeof(ice__touch) + bag->journalled_bytes;
}
static inline ice__slot *ice__slot_at(const ice__bag *bag, uint32_t slot) {
    return (ice__slot *)(bag->slots + slot * ice__slot_size(bag));
}
static inline ice__touch *ice__touch_at(const ice__bag *bag, size_t index) {
    return (ice__touch *)(bag->journal + index * ice__touch_size(bag));
}
static inline void *ice__plain_at(const ice__bag *bag, uint32_t slot) {
    return ice__slot_at(bag, slot) + 1;
}
static inline void *ice__journalled_at(const ice__bag *bag, uint32_t slot) {
    return (char *)ice__plain_at(bag, slot) + bag->plain_bytes;
}

/* A slot's place in the journal plus 1, or 0. Touches are numbered on from one transaction to the
 * next, so that ending one need not visit their slots. */
static inline uint32_t ice__touch_number(const ice__bag *bag, uint32_t slot) {
    return ICE__MAX(ice__slot_at(bag, slot)->touch, bag->past_touches) - bag->past_touches;
}

/* Adds to the weight of a touched slot. Says whether that overflowed. */
static inline bool ice__bag_gain(ice__bag *bag, uint32_t slot, int64_t gained) {
    int64_t *weight = &ice__slot_at(bag, slot)->weight, old = *weight;
    bool overflows = __builtin_add_overflow(old, gained, weight);
    bag->weightless = bag->weightless + !*weight - !old;
    return overflows;
}

/* A slot as it was when the transaction began. */
static inline int64_t ice__weight_before(const ice__bag *bag, uint32_t slot) {
    uint32_t touch = ice__touch_number(bag, slot);
    return touch ? ice__touch_at(bag, touch - 1)->weight : ice__slot_at(bag, slot)->weight;
}
static inline const void *ice__journalled_before(const ice__bag *bag, uint32_t slot) {
    uint32_t touch = ice__touch_number(bag, slot);
    return touch ? ice__touch_at(bag, touch - 1) + 1 : ice__journalled_at(bag, slot);
}

/* For loops over the journal: starts to fetch the slot that a later round will want. */
static inline void ice__bag_look_ahead(const ice__bag *bag, size_t index) {
    if (index + ICE__LOOK_AHEAD < bag->touch_count)
        __builtin_prefetch(ice__slot_at(bag, ice__touch_at(bag, index + ICE__LOOK_AHEAD)->slot));
}
