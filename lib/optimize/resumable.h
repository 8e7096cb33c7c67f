/* Splits an aggregate, a top-k, a fold or a filter into a state that can be stored and work that
 * resumes it.
 *
 * Below such a node, filters, projections, unions and joins treat each row of some scans, the
 * feeds, on its own. So the node's state over all the feeds' rows can be merged from its states
 * over segments of them. A table of states has the number of its segment in a last column. */
#pragma once

#include "plan/node.h"

#define ICE__MOST_FEEDS 64

typedef enum ice__state_kind {
    ICE__STATE_OF_GROUPS, /* the keys, and each aggregate's saved state */
    ICE__STATE_OF_FOLD,
    ICE__STATE_OF_TOP, /* the first rows */
    ICE__STATE_OF_ROWS /* the node's own rows */
} ice__state_kind;

/* A filter's `value < bound` below a fold, such as that of a snapshot. The fold can go on when the
 * bound has risen. */
typedef struct ice__cutoff {
    const ice__node *filter; /* NULL if there is none */
    size_t conjunct;
    int64_t bound;
} ice__cutoff;

typedef struct ice__resumable {
    const ice__node *node;
    ice__state_kind kind;
    const ice__node *feeds[ICE__MOST_FEEDS]; /* scans of file sets, in the order of their rows */
    bool is_shared[ICE__MOST_FEEDS];         /* other nodes read a feed's rows too */
    size_t feed_count;
    const ice__node *fixed[ICE__MOST_FEEDS]; /* the other sides of joins */
    size_t fixed_count;
    bool depends_on_order;
    ice__cutoff cutoff;
    uint64_t depth; /* of a top-k: how many rows its state keeps */
} ice__resumable;

/* Gives NULL, or what stands in the way of resuming the node. */
const char *ice__find_resumable(const ice__node *node, ice__resumable *out);
/* Names the state: as the node's shape does, but for the bound of a cutoff. */
ICE__MUST_USE ice_error *ice__resumable_key(const ice__planner *planner, const ice__resumable *self,
                                            ice__digest *out);

typedef struct ice__substitutes {
    const ice__node *const *feeds, *const *fixed;
    bool
        segmented; /* the feeds have a last column with each row's segment, and so has the result */
    /* Optional: a draft of a call to take the cutoff's place, given its value and any segment. */
    const ice__term *cutoff;
} ice__substitutes;

/* The rows that go into the state. */
ICE__MUST_USE ice_error *ice__resumable_input(const ice__planner *planner,
                                              const ice__resumable *self, ice__substitutes with,
                                              const ice__node **out);

/* The states of that input; without `segmented`, as segment 0. */
ICE__MUST_USE ice_error *ice__resumable_states(const ice__planner *planner,
                                               const ice__resumable *self, const ice__node *input,
                                               bool segmented, const ice__node **out);
/* Makes one table of the states of segments that are numbered in order. Without `segmented`, they
 * all become segment 0. Not for a fold. */
ICE__MUST_USE ice_error *ice__resumable_merge(const ice__planner *planner,
                                              const ice__resumable *self, const ice__node *states,
                                              bool segmented, const ice__node **out);
/* The same, for an aggregate with keys that has one segment and gains a later one. The stored
 * states only stream past the others. */
ICE__MUST_USE ice_error *ice__states_extended(const ice__planner *planner,
                                              const ice__resumable *self, const ice__node *stored,
                                              const ice__node *come, const ice__node **out);
/* The node's own rows. With `merged`, the states are known to be those of one segment. */
ICE__MUST_USE ice_error *ice__resumable_result(const ice__planner *planner,
                                               const ice__resumable *self, const ice__node *states,
                                               bool merged, const ice__node **out);

/* The terms of the input that a table of states begins with. */
ICE__MUST_USE ice_error *ice__state_keys(const ice__planner *planner, const ice__node *node,
                                         ice__term_list *out);
/* Joins on the `keys` of the left, or for none its first `count` columns, being identical to the
 * first `count` columns of the right. */
ICE__MUST_USE ice_error *ice__join_on_keys(const ice__planner *planner, ice__join_kind kind,
                                           const ice__node *left, ice__terms keys,
                                           const ice__node *right, size_t count,
                                           const ice__node **out);
/* Appends a segment of 0 to the node's rows. */
ICE__MUST_USE ice_error *ice__as_segment_zero(const ice__planner *planner, const ice__node *node,
                                              const ice__node **out);
/* The rows of a table of states that are in one segment. */
ICE__MUST_USE ice_error *ice__in_segment(const ice__planner *planner, const ice__node *states,
                                         int64_t segment, const ice__node **out);
ICE__MUST_USE ice_error *ice__move_column_to_end(const ice__planner *planner, size_t column,
                                                 const ice__node **node);
/* An aggregate like `term` that gives its state; and one that merges such states, which are
 * args[0], in the order of args[1], and gives what `term` does. */
ICE__MUST_USE ice_error *ice__term_saving(const ice__planner *planner, const ice__term *term,
                                          const ice__term **out);
ICE__MUST_USE ice_error *ice__term_resuming(const ice__planner *planner, const ice__term *term,
                                            ice__terms args, const ice__term **out);

/* ---- resumable_fold.c ------------------------------------------------------------------------ */

/* A fold has no merge: it goes on from its states over `input`. In the result the segment is 1 for
 * a key with a new row that sorts before its old ones, whose states are then of no use. With
 * `ties_are_early`, so does one that sorts with the last of them. */
ICE__MUST_USE ice_error *ice__fold_resumed(const ice__planner *planner, const ice__node *fold,
                                           const ice__node *states, const ice__node *input,
                                           bool ties_are_early, const ice__node **out);
/* The fold with more states, last: each order key's latest value. */
ICE__MUST_USE ice_error *ice__fold_with_order(const ice__planner *planner, const ice__node *fold,
                                              const ice__node *input, const ice__node **out);
/* Whether that can be done for an order key of this type. */
bool ice__fold_can_keep(const ice__type *type);
/* Whether the fold has keys, and its steps take runs of rows through run(). */
ICE__MUST_USE ice_error *ice__is_keyed_over_runs(const ice__planner *planner, const ice__node *fold,
                                                 bool *out);

/* ---- resumable_retract.c --------------------------------------------------------------------- */

/* Whether rows can be taken out of the states, once those count their rows. */
bool ice__can_retract(const ice__resumable *self);
/* Adds a count of rows to the node's aggregates, unless it has one. */
ICE__MUST_USE ice_error *ice__resumable_count_rows(const ice__planner *planner,
                                                   ice__resumable *self);

/* The states of an input, with more columns in place of the segment, for ice__states_retracted; and
 * the plain states again. */
ICE__MUST_USE ice_error *ice__weighed_states(const ice__planner *planner,
                                             const ice__resumable *self, const ice__node *input,
                                             const ice__node **out);
ICE__MUST_USE ice_error *ice__unweighed_states(const ice__planner *planner,
                                               const ice__node *weighed, size_t width,
                                               const ice__node **out);

/* By what factor retractions may make the rounding errors of a state grow, and the most that any
 * has. */
typedef struct ice__wear {
    double allowed;
    _Atomic double worst;
} ice__wear;

/* The states of the keys in `gone`, less those rows, and ready for `come` to be merged in. The
 * segment is 1 where a state is of no use, and -1 where the group has no rows left. */
ICE__MUST_USE ice_error *ice__states_retracted(const ice__planner *planner,
                                               const ice__resumable *self, const ice__node *states,
                                               const ice__node *gone, const ice__node *come,
                                               ice__wear *wear, const ice__node **out);
