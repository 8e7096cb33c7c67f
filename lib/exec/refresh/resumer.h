/* What the ways of resuming a state share. */
#pragma once

#include "exec/operator.h"
#include "exec/refresh/stored_state.h"

typedef struct ice__resumer {
    ice__executor *executor;
    const ice__planner *planner;
    ice__stored_state *state;
    const ice__node *node; /* as it was asked for, which the state's plan may have added to */
    const ice__node *const *fixed;
    size_t segments_a_feed; /* 1 if new rows are not kept apart by segment */
} ice__resumer;

/* resumer.c */

/* A scan of rows in memory, which it takes over. */
ICE__MUST_USE ice_error *ice__resumer_scan(const ice__resumer *self, ice__source *rows,
                                           const ice__node **out);
/* Runs a plan, and gives such a scan of its rows. */
ICE__MUST_USE ice_error *ice__resumer_compute(const ice__resumer *self, const ice__node *plan,
                                              const ice__node **out);
static inline const ice__memory_source *ice__rows_of(const ice__node *scan) {
    return ice__as_memory_source(scan->source);
}
static inline uint64_t ice__row_count_of(const ice__node *scan) {
    return ice__rows_of(scan)->chunks.rows;
}

/* A plan for the rows that the state lacks; and their states, computed. */
ICE__MUST_USE ice_error *ice__new_input(const ice__resumer *self, const ice__node **out);
ICE__MUST_USE ice_error *ice__new_states(const ice__resumer *self, const ice__node **out);
/* Notes what the feeds read, and numbers all segments in order, as ice__stored_state_renumber does.
 * Fails if a scan stopped early. */
ICE__MUST_USE ice_error *ice__settle_feeds(const ice__resumer *self, int64_t **numbers);

/* Takes computed states. If any are in segment 1, gives those keys in `*keys`, and otherwise NULL.
 */
ICE__MUST_USE ice_error *ice__keys_in_doubt(const ice__resumer *self, const ice__node *states,
                                            const ice__node **keys);
/* A plan for the states in segment 0, and for those of these keys over all the feeds' rows. */
ICE__MUST_USE ice_error *ice__with_keys_redone(const ice__resumer *self, const ice__node *states,
                                               const ice__node *keys, const ice__node **out);

/* sizing.c. Sets `segments_a_feed`, to 0 if a state would cost more than it could save, and decides
 * the form of a new state. */
ICE__MUST_USE ice_error *ice__choose_form(ice__resumer *self);
/* Whether these states, now that they are known, are small enough. */
bool ice__worth_storing(const ice__resumer *self, const ice__memory_source *states);

/* retract.c. Takes the rows that were edited or removed out of `*stored`, and gives the states that
 * are to be merged in. Disowns the state, and sets both to NULL, if they cannot be read again. */
ICE__MUST_USE ice_error *ice__retract_lost(const ice__resumer *self, const ice__node **stored,
                                           const ice__node **come);
