/* A resumable node's table of states in the cache, and which of its segments still hold. */
#pragma once

#include "exec/refresh/feed.h"
#include "optimize/resumable.h"

typedef struct ice__stored_state {
    ice__reuse *reuse;
    ice__resumable plan;
    ice__digest key;
    ice__feed *feeds;
    ice__entry_record *entry; /* NULL if there is none */
    size_t segment_count;     /* in the entry */
    size_t held_count;        /* of those */

} ice__stored_state;

/* Looks for the entry, without a look at the files. */
ICE__MUST_USE ice_error *ice__stored_state_find(ice__stored_state *state, ice__reuse *reuse,
                                                const ice__resumable *plan);
/* Sets each feed's `held` and `missing`. */
ICE__MUST_USE ice_error *ice__stored_state_match(ice__stored_state *state);
/* The same, as if nothing were stored. */
ICE__MUST_USE ice_error *ice__stored_state_disown(ice__stored_state *state);

/* Numbers the segments that the feeds hold from 0, in the order of their rows, and retags them.
 * Gives each of the `count` old numbers' new one, or -1. */
ICE__MUST_USE ice_error *ice__stored_state_renumber(ice__stored_state *state, size_t count,
                                                    int64_t **numbers, size_t *used);
/* Stores states for what the feeds hold. */
ICE__MUST_USE ice_error *ice__stored_state_write(ice__stored_state *state,
                                                 const ice__memory_source *states,
                                                 size_t segment_count);
