/* Growing arrays in an arena. */
#pragma once

#include "io/parquet/decode.h"

/* Moves `count` items, unless they are NULL, to a block with room for `capacity` and the slack. */
ICE__MUST_USE static inline ice_error *ice__pq_regrow(ice__arena *arena, void *items_pointer,
                                                      size_t count, size_t capacity, size_t size) {
    void **items = items_pointer, *moved = ice__arena_alloc(arena, capacity + ICE__PQ_SLACK, size);
    ICE__NEED(moved);
    if (*items) memcpy(moved, *items, count * size);
    *items = moved;
    return NULL;
}
