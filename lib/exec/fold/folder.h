/* The two ways to run a fold's steps over rows that are in order and numbered by group. */
#pragma once

#include "exec/operator.h"

/* recurrence.c: for states that are plain numbers and steps of plain arithmetic. What does not
 * depend on a state is computed on whole batches, and the rest row by row. It holds no rows. */
typedef struct ice__recurrence ice__recurrence;

/* One worker's states. Start with {0}. */
typedef struct ice__fold_states {
    uint64_t *values; /* for each group, a word for each state */
    uint8_t *flags;   /* likewise; not 0 for NULL */
    size_t groups, value_capacity, flag_capacity;
    bool any_flag;
} ice__fold_states;

/* Leaves `*out` NULL if the fold is not of that kind. */
ICE__MUST_USE ice_error *ice__recurrence_compile(ice__executor *executor, const ice__node *fold,
                                                 ice__recurrence **out);
/* Steps through one batch. `group_count` includes the groups that first appear in it. */
ICE__MUST_USE ice_error *ice__recurrence_step(const ice__recurrence *recurrence,
                                              ice__worker *worker, const ice__batch *batch,
                                              const uint32_t *groups, size_t group_count,
                                              ice__fold_states *states);
/* Gives a column for each state, in the arena. */
ICE__MUST_USE ice_error *ice__recurrence_results(const ice__recurrence *recurrence,
                                                 ice__arena *arena, const ice__fold_states *states,
                                                 ice__vector *out);

/* lockstep.c: for any fold. Each round takes the next row of many groups, and is evaluated as an
 * ordinary batch. If the steps read rows through run(), it takes many rows of each group. */
typedef struct ice__lockstep ice__lockstep;

ICE__MUST_USE ice_error *ice__lockstep_compile(ice__executor *executor, const ice__node *fold,
                                               ice__lockstep **out);
bool ice__lockstep_takes_runs(const ice__lockstep *lockstep);
/* Folds all the rows of these groups, in `order` unless that is NULL, and pushes keys and states.
 */
ICE__MUST_USE ice_error *ice__lockstep_run(const ice__lockstep *lockstep, ice__worker *worker,
                                           const ice__batch *rows, const uint32_t *order,
                                           const uint32_t *groups, const ice__batch *keys,
                                           ice__consumer *out);

typedef struct ice__fold_groups {
    const ice__batch *rows, *keys;
    const ice__span *spans;    /* for each key: its rows, which may be none */
    const uint32_t *arranged;  /* what the spans point into; NULL if that is `rows` itself */
    const ice__vector *states; /* for each key; NULL for the fold's starts */
} ice__fold_groups;

/* The same, for groups that are arranged already, and that may go on from earlier states. */
ICE__MUST_USE ice_error *ice__lockstep_advance(const ice__lockstep *lockstep, ice__worker *worker,
                                               const ice__fold_groups *groups, ice__consumer *out);

/* Whether a state starts on its group's first row, so that its step begins with the second. */
static inline bool ice__starts_on_first_row(const ice__node *fold, size_t state) {
    return ice__term_has(fold->starts.items[state], ICE__TERM_COLUMN);
}
