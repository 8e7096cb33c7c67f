/* Splits an aggregate, a top-k or a fold into a state that can be stored and work that resumes it.
 *
 * Below such a node, filters, projections, unions and joins treat each row of some scans, the
 * feeds, on its own. So the node's state over all the feeds' rows can be merged from its states
 * over segments of them. A table of states has the number of its segment in a last column. */
#pragma once

#include "plan/node.h"

#define ICE__MOST_FEEDS 64

typedef struct ice__resumable {
    const ice__node *node;
    const ice__node *feeds[ICE__MOST_FEEDS]; /* scans of file sets, in the order of their rows */
    size_t feed_count;
    const ice__node *fixed[ICE__MOST_FEEDS]; /* the other sides of joins */
    size_t fixed_count;
    bool depends_on_order;
    bool keeps_segments; /* whether its states can be kept apart by segment; otherwise there is one
                          */
} ice__resumable;

/* False if the node is not of that kind. */
bool ice__find_resumable(const ice__node *node, ice__resumable *out);

/* The node's input, over these stand-ins for the feeds and the fixed nodes. With `segmented`, the
 * feeds have a last column with each row's segment, and so has the result. */
ICE__MUST_USE ice_error *ice__resumable_input(const ice__planner *planner,
                                              const ice__resumable *self,
                                              const ice__node *const *feeds,
                                              const ice__node *const *fixed, bool segmented,
                                              const ice__node **out);

/* The states of that input; without `segmented`, as segment 0. */
ICE__MUST_USE ice_error *ice__resumable_states(const ice__planner *planner,
                                               const ice__resumable *self, const ice__node *input,
                                               bool segmented, const ice__node **out);
/* Merges the states of all segments, in order, into segment 0. Not for a fold. */
ICE__MUST_USE ice_error *ice__resumable_merge(const ice__planner *planner,
                                              const ice__resumable *self, const ice__node *states,
                                              const ice__node **out);
/* The node's own rows. With `merged`, the states are known to be those of one segment. */
ICE__MUST_USE ice_error *ice__resumable_result(const ice__planner *planner,
                                               const ice__resumable *self, const ice__node *states,
                                               bool merged, const ice__node **out);

/* resumable_fold.c. A fold has no merge: it goes on from its states over `input`, which came later.
 * In the result the segment is 1 for a key with a new row that sorts before its old ones, whose
 * states are then of no use. */
ICE__MUST_USE ice_error *ice__fold_resumed(const ice__planner *planner, const ice__node *fold,
                                           const ice__node *states, const ice__node *input,
                                           const ice__node **out);
/* The fold with more states, last: each order key's latest value. */
ICE__MUST_USE ice_error *ice__fold_with_order(const ice__planner *planner, const ice__node *fold,
                                              const ice__node *input, const ice__node **out);

ICE__MUST_USE ice_error *ice__move_column_to_end(const ice__planner *planner, size_t column,
                                                 const ice__node **node);
