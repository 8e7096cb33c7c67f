/* Checking a verb's expressions against its inputs. */
#pragma once

#include "plan/coerce.h"
#include "plan/table.h"

/* A lambda's parameter, a fold's state or the column of an `across`, as a linked list. */
typedef struct ice__local {
    const char *name;
    const ice__term *term;
    const char *label; /* how a default column name spells it */
    const struct ice__local *next;
} ice__local;

/* NULL if there is none. */
const ice__local *ice__local_find(const ice__local *locals, const char *name);

/* A scope is cheap to copy, and a form that changes it for its arguments does so on a copy. */
struct ice__scope {
    ice__planner planner; /* over the arena of `result` */
    ice__relation *result;
    ice__context *context;
    const ice__relation *inputs[2]; /* a bare name is looked up in the left, then the right */
    size_t input_count;

    const ice__local *parameters; /* for ice_call("parameter", name); "_" is across's column */
    const ice__local *states;     /* for ice_state */
    const char *no_aggregates;    /* where they are not allowed, such as "a fold's step" */

    ice__memo *checked; /* expressions seen in this scope; a copy that changes meanings sets NULL */
};

/* Terms with names: the columns of a result in the making. Start with {0}. */
typedef struct ice__named_terms {
    ice__term_list terms;
    const char **names;
} ice__named_terms;

ICE__MUST_USE ice_error *ice__named_add(ice__arena *arena, ice__named_terms *list, const char *name,
                                        const ice__term *term);

/* Checks one expression. The term may hold aggregates, analytics, subqueries and unnests. */
ICE__MUST_USE ice_error *ice__bind(const ice__scope *scope, const ice_expr *expr,
                                   const ice__term **out);
/* Checks the columns that `exprs` stands for, and appends them. Lists are flattened, selectors
 * expanded, options skipped, and a column without an alias gets ibis's name. NULL is no columns. */
ICE__MUST_USE ice_error *ice__bind_columns(const ice__scope *scope, const ice_expr *exprs,
                                           ice__named_terms *out);
/* The same, as sort keys. */
ICE__MUST_USE ice_error *ice__bind_order(const ice__scope *scope, const ice_expr *exprs,
                                         ice__term_list *out);
/* The same, for booleans, with each "and" split into its parts. */
ICE__MUST_USE ice_error *ice__bind_predicates(const ice__scope *scope, const ice_expr *exprs,
                                              ice__term_list *out);
/* Restricts every aggregate in a term to the rows where a list of predicates holds. */
ICE__MUST_USE ice_error *ice__restrict_aggregates(const ice__scope *scope,
                                                  const ice_expr *predicates,
                                                  const ice__term **term);
/* ibis's name for the column that an expression gives, such as "Sum(amount)". */
ICE__MUST_USE ice_error *ice__default_name(const ice__scope *scope, const ice_expr *expr,
                                           const char **out);

/* Puts the call, as in "mean(name)", before an error that is the call's own. NULL stays NULL. */
ICE__MUST_USE ice_error *ice__blame(const ice__scope *scope, const ice_expr *call,
                                    ice_error *error);
/* Keeps an expression alive as long as the scope's result. NULL when memory runs out. */
const ice_expr *ice__scope_keep(const ice__scope *scope, const ice_expr *expr);
/* One list after another; either may be NULL. */
ICE__MUST_USE ice_error *ice__scope_join_lists(const ice__scope *scope, const ice_expr *first,
                                               const ice_expr *second, const ice_expr **out);

/* The position among the scope's columns of a column expression, or ICE__NONE. */
size_t ice__scope_find(const ice__scope *scope, const ice_expr *column);
/* Whether the scope's inputs are `table` or derive from it. */
bool ice__scope_derives_from(const ice__scope *scope, const ice_table *table);
/* The error for a name that `schema` lacks, with the nearest names. */
ICE__MUST_USE ice_error *ice__unknown_column(ice__schema schema, const char *name);

/* Sets out->node to a node that has the columns of the scope's one input, and perhaps more after
 * them, which are dropped. */
ICE__MUST_USE ice_error *ice__pass_columns(const ice__scope *scope, const ice__node *node,
                                           ice__relation *out);

/* The same for the input itself, with its grouping. */
ICE__MUST_USE ice_error *ice__keep_grouping(const ice__scope *scope, ice__relation *out);
/* Sets out->origins for `count` columns, of which the first are these terms. */
ICE__MUST_USE ice_error *ice__note_origins(const ice__scope *scope, ice__terms columns,
                                           size_t count, ice__relation *out);

/* Checks another table, for a subquery or a verb that is short for other verbs, and keeps its
 * relation alive as long as the scope's result. */
ICE__MUST_USE ice_error *ice__scope_use(const ice__scope *scope, const ice_table *table,
                                        const ice__relation **out);

/* Makes terms computable row by row. Each subquery, analytic, aggregate (taken over the input's
 * groups) and unnest in them becomes a column that new nodes append to those of `*node`. */
ICE__MUST_USE ice_error *ice__lower_rowwise(const ice__scope *scope, const ice__node **node,
                                            ice__terms *terms);
/* Sets out->node to these columns of the scope's one input, with out->origins. */
ICE__MUST_USE ice_error *ice__lower_projection(const ice__scope *scope, ice__named_terms columns,
                                               ice__relation *out);

/* A special form: a call that is not checked by checking its arguments first. */
typedef struct ice__form {
    const char *name;
    /* One or the other: a form gives one term, or like a selector any number of columns. A `bind`
     * that leaves `*out` NULL declines, and the function of that name is called instead. */
    ice_error *(*bind)(const ice__scope *scope, const ice_expr *call, const ice__term **out);
    ice_error *(*expand)(const ice__scope *scope, const ice_expr *call, ice__named_terms *out);
} ice__form;

/* A family of rows, which ends with a row without a name. */
typedef const ice__form ice__form_family[];
