/* The items of a batch of lists as one vector, which list functions work on all at once. */
#pragma once

#include "kernel/call.h"

#define ICE__MAX_ITEMS ((size_t)INT32_MAX)
/* A pick that stands for NULL. */
#define ICE__NO_ITEM UINT32_MAX

typedef struct ice__items {
    ice__vector values; /* flat */
    size_t count;
    ice__span *spans; /* one after another; those of NULL lists are empty */
} ice__items;

/* Whether the items of flat lists lie one list after another, and from where. */
bool ice__items_are_one_run(const ice__vector *lists, size_t rows, size_t *first);
/* `lists` is flat. */
ICE__MUST_USE ice_error *ice__items_of(ice__arena *arena, const ice__vector *lists, size_t rows,
                                       ice__items *out);
/* The items of all the arguments, with those of each row together. */
ICE__MUST_USE ice_error *ice__items_of_all(const ice__call *call, ice__items *out);
/* For each item, its list's row. */
ICE__MUST_USE ice_error *ice__item_owners(const ice__call *call, const ice__items *items,
                                          uint32_t **out);
/* Gives the owners too, and flags the items whose key equals their row's second argument. NULL
 * equals NULL. */
ICE__MUST_USE ice_error *ice__match_items(const ice__call *call, const ice__items *items,
                                          const ice__vector *keys, uint32_t **owners,
                                          uint8_t **same);
/* For each item, the first in its list with an equal key. NULL equals NULL. */
ICE__MUST_USE ice_error *ice__first_equals(const ice__call *call, const ice__items *items,
                                           const ice__vector *keys, uint32_t **out);
/* Sorts each list's items, stably, and gives where each one was. */
ICE__MUST_USE ice_error *ice__sort_items(const ice__call *call, ice__items *items, uint32_t **out);

/* Make the call's result the lists of these items, or of those with a flag of 1. */
void ice__return_items(const ice__call *call, const ice__items *items);
ICE__MUST_USE ice_error *ice__return_flagged(const ice__call *call, const ice__items *items,
                                             const uint8_t *flags);

/* Gathers from a flat vector, giving NULL for ICE__NO_ITEM. Changes `picks`. */
ICE__MUST_USE ice_error *ice__take_or_null(ice__arena *arena, const ice__vector *vector,
                                           uint32_t *picks, size_t count, ice__vector *out);

ICE__MUST_USE __attribute__((returns_nonnull)) ice_error *ice__too_many_items(void);

/* Lays out a list of `length` items after the `*total` so far. */
ICE__MUST_USE static inline ice_error *ice__span_next(size_t *total, uint64_t length,
                                                      ice__span *out) {
    if (length > ICE__MAX_ITEMS - *total) return ice__too_many_items();
    *out = (ice__span){(uint32_t)*total, (uint32_t)length};
    *total += length;
    return NULL;
}

/* A row's span in a flat vector of lists, which is empty for NULL. */
static inline ice__span ice__span_at(const ice__vector *lists, size_t row) {
    ice__span span = ((const ice__span *)lists->values)[row];
    if (lists->valid) span.length *= lists->valid[row];
    return span;
}
