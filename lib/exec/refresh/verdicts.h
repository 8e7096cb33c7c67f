/* What explain says of each node: whether it would be reused, refreshed or computed, and why. */
#pragma once

#include "exec/refresh/stored_state.h"
#include "plan/explain.h"

/* Gives an empty scan that stands for a node whose state would be resumed. */
ICE__MUST_USE ice_error *ice__note_resumed(const ice__planner *planner,
                                           const ice__stored_state *state,
                                           const ice__node *const *fixed, const ice__node **out);
/* Notes why another's would not. */
ICE__MUST_USE ice_error *ice__note_obstacle(ice__reuse *reuse, const ice__node *node,
                                            const char *obstacle);

/* Lists a plan that was made while `reuse` only looked. `result` is the key of its whole result. */
ICE__MUST_USE ice_error *ice__judge_plan(ice__reuse *reuse, const ice__node *plan,
                                         ice__digest result, ice__plan_steps *out);
