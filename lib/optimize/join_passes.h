/* The steps of ice__order_joins. */
#pragma once

#include "optimize/passes.h"

/* Weakens a join by the filter above it: a mark becomes a semi or anti join, and an outer join
 * whose padded rows are all rejected an inner one. */
ice__pass ice__simplify_joins;
/* Adds to a join the conditions that an "or" across its sides implies for one of them. */
ice__pass ice__factor_join_conditions;
/* Reorders each tree of inner, semi and anti joins. */
ice__pass ice__reorder_joins;
/* Makes one scan of two that matter only for the same few keys. */
ice__pass ice__group_early; /* aggregates below a join where that leaves it few rows */
ice__pass ice__share_scans;
/* Replaces a join whose only keys are in the branches of an "or" by a join for each branch. */
ice__pass ice__split_joins;

/* Whether one of a join's conditions is an equality between its sides. */
ICE__MUST_USE ice_error *ice__join_has_key(const ice__planner *planner, ice__terms conditions,
                                           size_t left_count, bool *out);

/* Whether a join may give its rows in any order. Needs the marks of ice__relax_order. */
bool ice__join_order_is_free(const ice__node *join);

/* `replacement` with the flags that the optimiser has given `node`. */
ICE__MUST_USE ice_error *ice__stand_in_for(const ice__planner *planner, const ice__node *node,
                                           const ice__node *replacement, const ice__node **out);
