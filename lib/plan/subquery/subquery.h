/* Subqueries, between being checked and becoming joins.
 *
 * A table may be *correlated*: `lines.filter(lines.order == orders.id)` reads a column of a table
 * that it will only meet as a subquery. Its plan has a placeholder for that *outer value*: a join
 * with a scan that cannot be run. Decorrelating takes the placeholders out again. */
#pragma once

#include "plan/hoist.h"

typedef enum ice__subquery_kind {
    ICE__OUTER_VALUE, /* `node` is the placeholder's scan */
    ICE__SCALAR_SUBQUERY,
    ICE__EXISTS_SUBQUERY,
    ICE__ISIN_SUBQUERY /* the term's last argument is the value that is sought */
} ice__subquery_kind;

/* The `detail` of a term of kind ICE__TERM_SUBQUERY. Its first arguments give the outer values. */
typedef struct ice__subquery {
    ice__subquery_kind kind;
    const ice__node *node;
    const ice__node *const *placeholders; /* a scan for each outer value */
    size_t outer_count;
} ice__subquery;

/* A term for a column that stands for an outer value. */
ICE__MUST_USE ice_error *ice__outer_value(const ice__scope *scope, const ice_expr *column,
                                          const ice__type *type, const ice__term **out);
/* The column that a node is the placeholder's scan of, or NULL. */
const ice_expr *ice__placeholder_column(const ice__node *node);

/* Makes the term for a subquery, and checks its outer values in `scope`. */
ICE__MUST_USE ice_error *ice__subquery_term(const ice__scope *scope, ice__subquery_kind kind,
                                            const ice__node *node, const ice__term *sought,
                                            const ice__term **out);

/* The same, given its placeholders, and as `args` their values and then any that is sought. */
ICE__MUST_USE ice_error *ice__subquery_with(const ice__planner *planner, ice__subquery subquery,
                                            ice__terms args, const ice__term **out);

/* A subquery as a plan without placeholders. For given outer values its rows are those of `node`
 * where the conditions hold. Terms read the outer values, and then the node's columns. */
typedef struct ice__decorrelated {
    const ice__node *node;
    ice__term_list columns, conditions;
    bool allows_no_row; /* `columns` are also right for a row of NULLs that stands for no row */
} ice__decorrelated;

/* `values` are the outer values as terms over `outer`. */
ICE__MUST_USE ice_error *ice__decorrelate(const ice__planner *planner,
                                          const ice__subquery *subquery, const ice__node *outer,
                                          ice__terms values, ice__decorrelated *out);
