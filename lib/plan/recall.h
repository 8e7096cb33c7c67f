/* The binder's step for a call that an earlier verb has made a column of. */
#pragma once

#include "plan/scope.h"

/* Sets `*out` to that column. Leaves it as it is if there is none, or the call can be computed
 * anew. */
ICE__MUST_USE ice_error *ice__recall(const ice__scope *scope, const ice_expr *call,
                                     const ice__term **out);
