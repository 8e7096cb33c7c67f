/* Turns a checked plan into one that live operators can keep current. */
#pragma once

#include "optimize/passes.h"

/* Where rows enter: a source that changes, or a part of the plan that reads none. */
typedef struct ice__live_leaf {
    ice__source *stand_in;     /* what the plan scans: the leaf's columns, then a row's position */
    const ice__node *constant; /* the part, for the ordinary operators to run; or NULL */
} ice__live_leaf;

/* Changes come in no order, so here no node has one, and these differ from ordinary nodes:
 *
 * - A sort always has a limit. With `keys`, it keeps the first rows of each group.
 * - A group, window, limit or as-of join has in `order` the sort keys that give its last input's
 *   order, if it depends on that. A limit only skips rows.
 * - No join is a mark join.
 * - A group may keep its row count, as below. */
typedef struct ice__live_plan {
    const ice__node *root;  /* the result's columns, then any others that `order` reads */
    ice__terms order;       /* none if the result has no promised order */
    ice__live_leaf *leaves; /* those of the inputs come first */
    size_t leaf_count;
} ice__live_plan;

/* A group of n rows that keeps their count gives its row once, and n - 1 times its keys beside
 * NULLs. So it can stand in for those rows under a sum of its aggregates and under any other count
 * or sum too. */
static inline bool ice__keeps_row_count(const ice__node *group) { return group->keep_empty; }

/* Such a node's `order`, over the columns of its last input alone. */
ICE__MUST_USE ice_error *ice__order_of_last_input(const ice__planner *planner,
                                                  const ice__node *node, ice__terms *out);

ICE__MUST_USE ice_error *ice__plan_live(const ice__planner *planner, const ice__node *plan,
                                        ice__source *const *inputs, size_t input_count,
                                        bool optimize, ice__live_plan *out);

/* Its steps, in order. */
ice__pass ice__join_group_windows; /* makes an aggregate over whole partitions a group and a join */
ice__pass ice__push_sums;          /* below inner joins; means and counts too */
/* Puts the order of rows into columns, and sets plan->order. */
ICE__MUST_USE ice_error *ice__spell_out_order(const ice__planner *planner, ice__live_plan *plan);
ice__pass ice__join_on_comparisons; /* moves a comparison with a subquery into its join */
ice__pass ice__find_thresholds;     /* makes a join that only compares a semi join to one value */

/* A projection whose first columns have the names of `named`. */
ICE__MUST_USE ice_error *ice__project_as(const ice__planner *planner, const ice__node *input,
                                         ice__terms terms, ice__schema named,
                                         const ice__node **out);
/* A join in which the right's first columns are identical to `keys`, which read the left's. */
ICE__MUST_USE ice_error *ice__join_identical(const ice__planner *planner, ice__join_kind kind,
                                             const ice__node *left, ice__terms keys,
                                             const ice__node *right, const ice__node **out);
