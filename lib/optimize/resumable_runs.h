/* Resuming a fold whose steps take runs of rows, through run(). These have the contracts of
 * ice__fold_with_order and ice__fold_resumed, which call them. */
#pragma once

#include "plan/node.h"

/* Whether it is such a fold, and has keys. */
ICE__MUST_USE ice_error *ice__is_keyed_over_runs(const ice__planner *planner, const ice__node *fold,
                                                 bool *out);
ICE__MUST_USE ice_error *ice__runs_with_order(const ice__planner *planner, const ice__node *fold,
                                              const ice__node *input, const ice__node **out);
ICE__MUST_USE ice_error *ice__runs_resumed(const ice__planner *planner, const ice__node *fold,
                                           const ice__node *states, const ice__node *input,
                                           bool ties_are_early, const ice__node **out);
