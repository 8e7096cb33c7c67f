/* A resumable node's table of states in the cache, and which of its segments still hold. */
#pragma once

#include "exec/refresh/feed.h"
#include "optimize/resumable.h"

/* What an entry says of its states. */
typedef struct ice__state_form {
    uint64_t segment_count;
    uint64_t counts_rows; /* they are those of ice__resumable_count_rows, in one segment */
    uint64_t depth;       /* of a top-k: no row that is not among them ranks this high */
    int64_t bound;        /* of a cutoff */
    double wear;          /* by what factor retractions may have made rounding errors grow */
} ice__state_form;

/* No rounding error may grow by more than this. */
#define ICE__MOST_WEAR 4096.0

typedef struct ice__stored_state {
    ice__reuse *reuse;
    ice__resumable plan;
    ice__digest key;
    ice__feed *feeds;
    ice__entry_record *entry; /* NULL if there is none */
    ice__state_form form;
    size_t held_count;          /* of its segments */
    bool has_lost_rows;         /* its one segment is of use once some rows are taken out */
    bool is_interleaved;        /* a fold's new rows do not all come after its old ones */
    const char *obstacle;       /* why no segment is held */
    ice__parity **old_parities; /* for each feed, as it was read */
} ice__stored_state;

/* Looks for the entry, without a look at the files. `plan` has been set. */
ICE__MUST_USE ice_error *ice__stored_state_find(ice__stored_state *state, ice__reuse *reuse,
                                                const ice__planner *planner);
/* Sets each feed's `held` and `missing`. */
ICE__MUST_USE ice_error *ice__stored_state_match(ice__stored_state *state);
/* The same, as if nothing were stored. */
ICE__MUST_USE ice_error *ice__stored_state_disown(ice__stored_state *state, const char *obstacle);

uint64_t ice__stored_state_missing(const ice__stored_state *self);
/* Whether it holds as it is. */
bool ice__stored_state_is_current(const ice__stored_state *state);

/* Numbers the segments that the feeds hold from 0, in the order of their rows, and retags them.
 * Gives each of the `count` old numbers' new one, or -1, and sets form.segment_count. */
ICE__MUST_USE ice_error *ice__stored_state_renumber(ice__stored_state *state, size_t count,
                                                    int64_t **numbers);
/* Stores states of this `form`, for what the feeds hold. */
ICE__MUST_USE ice_error *ice__stored_state_write(ice__stored_state *state, ice__schema schema,
                                                 ice__rows_writer *states);
