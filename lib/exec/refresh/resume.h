/* Computes a resumable node from its stored state and the rows that the state lacks. */
#pragma once

#include "exec/operator.h"
#include "exec/refresh/stored_state.h"

/* The state has been matched, and `fixed` stand for its fixed nodes. Stores the new state, and
 * gives a plan for the node's rows over it. Leaves `*out` NULL if a state would be too large to
 * pay. */
ICE__MUST_USE ice_error *ice__resume(ice__executor *executor, ice__stored_state *state,
                                     const ice__node *const *fixed, const ice__node **out);
