/* The binder's step for a column. The other look-ups of resolve.c are declared in scope.h. */
#pragma once

#include "plan/hoist.h"

ICE__MUST_USE ice_error *ice__bind_column(const ice__scope *scope, const ice_expr *column,
                                          const ice__term **out);

/* The edit distance of two names, without regard to case. */
size_t ice__name_distance(const char *a, const char *b);
