/* A map from digests or pointers to pointers, so that a pass visits each part of a DAG once. */
#pragma once

#include "base/arena.h"
#include "base/digest.h"

/* Start with {.arena = arena}. */
typedef struct ice__memo {
    ice__arena *arena;
    struct ice__memo_slot *slots;
    size_t count, capacity;
} ice__memo;

static inline ice__digest ice__memo_key(const void *pointer) {
    return (ice__digest){(uintptr_t)pointer, 0};
}

/* NULL if the key is absent. */
void *ice__memo_get(const ice__memo *memo, ice__digest key);
/* Adds or replaces. `value` is not NULL. */
ICE__MUST_USE ice_error *ice__memo_put(ice__memo *memo, ice__digest key, const void *value);
