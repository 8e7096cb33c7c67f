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
    double many_rows;       /* 0, or how many states there may be if they are too many to hold */
} ice__resumer;

/* resumer.c */

/* Runs a plan, and gives a scan of its rows. */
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

/* keep.c. Stores the states, and gives a plan for the node's rows. With `settles`, running them is
 * what reads the feeds, as one segment. */
ICE__MUST_USE ice_error *ice__keep_states(const ice__resumer *self, const ice__node *states,
                                          bool settles, const ice__node **out);
/* That plan, for states that are stored already. */
ICE__MUST_USE ice_error *ice__result_of(const ice__resumer *self, const ice__node *states,
                                        const ice__node **out);

/* sizing.c. Sets `many_rows` and `segments_a_feed`, which is 0 if a state would not pay, and
 * decides the form of a new state. */
ICE__MUST_USE ice_error *ice__choose_form(ice__resumer *self);
/* Past this size, states are not stored after all. */
ice__rows_bound ice__most_states(const ice__resumer *self);

/* continuation.c, for a fold that ice__is_keyed_over_runs. Reads the new rows, and gives a plan for
 * the states after them; or NULL if the rows are too many to hold. The plan leaves out the keys
 * with a new row that sorts before their old ones, which are in `*early` unless there are none. */
ICE__MUST_USE ice_error *ice__continue_fold(const ice__resumer *self, const ice__node *stored,
                                            const ice__node **early, const ice__node **out);

/* retract.c. Takes the rows that were edited or removed out of `*stored`, and gives the states that
 * are to be merged in. Disowns the state, and sets both to NULL, if they cannot be read again. */
ICE__MUST_USE ice_error *ice__retract_lost(const ice__resumer *self, const ice__node **stored,
                                           const ice__node **come);
