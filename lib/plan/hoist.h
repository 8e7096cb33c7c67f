/* The steps of ice__lower_rowwise. Each replaces one kind of term by columns that it appends to
 * those of `*node`, and does nothing if the terms have none of that kind. */
#pragma once

#include "plan/scope.h"

ICE__MUST_USE ice_error *ice__hoist_subqueries(const ice__scope *scope, const ice__node **node,
                                               ice__terms *terms);
/* Analytics, and bare aggregates, which are taken over the group_keys and group_order of the
 * scope's input, or else over all of it. */
ICE__MUST_USE ice_error *ice__hoist_analytics(const ice__scope *scope, const ice__node **node,
                                              ice__terms *terms);
ICE__MUST_USE ice_error *ice__hoist_unnests(const ice__scope *scope, const ice__node **node,
                                            ice__terms *terms);

/* Checks a call of an aggregate that reads a table which the scope's inputs do not come from: a
 * scalar subquery, correlated if it reads their columns too. Leaves `*out` NULL for any other. */
ICE__MUST_USE ice_error *ice__bind_foreign_aggregate(const ice__scope *scope, const ice_expr *call,
                                                     const ice__term **out);

/* The same for one column of such a table. Leaves `*out` NULL if it cannot stand there. */
ICE__MUST_USE ice_error *ice__bind_foreign_column(const ice__scope *scope, const ice_expr *column,
                                                  const ice__term **out);
