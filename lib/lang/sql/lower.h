/* Lowering a statement to nodes and terms, each time that its table is checked. */
#pragma once

#include "lang/sql/syntax.h"
#include "plan/conditions.h"
#include "plan/shorthand.h"

/* What the whole statement shares. */
typedef struct ice__sql_lowering {
    ice__scope scope; /* of the verb; for a statement, without inputs */
    ice__sql_syntax syntax;
    const ice_expr *parameters;
    const ice_expr *tables; /* a list; each is named by the number of the token that reads it */
    bool repeatable, is_expression;
    bool located;     /* the error on its way up has a position */
    size_t stand_ins; /* outer values and last rounds so far, to tell them apart */
} ice__sql_lowering;

/* A column that a name can mean. */
typedef struct ice__sql_column {
    const char *table, *name; /* `table` may be NULL */
    const ice__term *term;
    bool is_merged;         /* USING has made another of it, so it needs its table's name */
    const char *other_name; /* one more that it answers to, or NULL */
} ice__sql_column;

/* The rows of a FROM clause, or of a part of one. */
typedef struct ice__sql_rows {
    const ice__node *node;
    ice__sql_column *columns;
    size_t count;
} ice__sql_rows;

typedef struct ice__sql_cte {
    const char *name;
    const ice__node *node;
    const struct ice__sql_cte *next;
} ice__sql_cte;

typedef struct ice__sql_scope ice__sql_scope;

/* From a subquery to the query around it, and the values that it has taken from there. */
typedef struct ice__sql_link {
    const ice__sql_scope *outer;
    bool is_lateral; /* `outer` is just the FROM items before this one */
    ice__term_list values, placeholders;
} ice__sql_link;

/* What names mean at one place. It is cheap to copy. */
struct ice__sql_scope {
    ice__sql_lowering *lowering;
    const ice__planner *planner;
    ice__arena *arena;
    ice__sql_link *link;
    const ice__sql_cte *ctes;

    const cJSON *select; /* for its named windows */
    ice__sql_rows from;
    ice__named_terms outputs;     /* those so far, which stand in for columns that `from` lacks */
    bool prefers_outputs;         /* as in HAVING */
    const ice__local *parameters; /* of lambdas */
    size_t parameter_count;
    const ice__term *each_column; /* what COLUMNS(...) stands for this time */
};

/* ---- lower.c: helpers ------------------------------------------------------------------------ */

/* Gives an error, unless it has one, the position of a node or a body. NULL stays NULL. */
ICE__MUST_USE ice_error *ice__sql_locate(const ice__sql_scope *scope, const cJSON *tree,
                                         ice_error *error);
/* Fails if the body has a field in `fields`, which lists "field", "WHAT" and so on, up to NULL. */
ICE__MUST_USE ice_error *ice__sql_refuse(const ice__sql_scope *scope, const cJSON *body,
                                         const char *const *fields);

/* A scope for a subquery or a FROM item: it has the link and the CTEs, and no columns. */
ice__sql_scope ice__sql_inner_scope(const ice__sql_scope *scope, ice__sql_link *link);

/* An ordinary expression for a term, so that forms and verbs can take it. `slots` starts as a copy
 * of the lowering's scope, and is then what the expression is checked in. */
ice_expr *ice__sql_slot(ice__scope *slots, const ice__term *term);
ice_expr *ice__sql_slots(ice__scope *slots, ice__terms terms);
/* These take over the expression. `right` is NULL for a verb with one input. */
ICE__MUST_USE ice_error *ice__sql_check(const ice__scope *slots, ice_expr *expr,
                                        const ice__term **out);
ICE__MUST_USE ice_error *ice__sql_verb(const ice__scope *slots, const char *verb,
                                       const ice__node *left, const ice__node *right,
                                       ice_expr *arguments, const ice__node **out);

/* Terms, which may hold subqueries, windows and unnests, as columns. `names` may be NULL. */
ICE__MUST_USE ice_error *ice__sql_project(const ice__sql_scope *scope, ice__terms terms,
                                          const char *const *names, const ice__node **node);
/* Adds each of a node's columns, under its name. */
ICE__MUST_USE ice_error *ice__sql_all_columns(const ice__sql_scope *scope, const ice__node *node,
                                              ice__named_terms *out);
ICE__MUST_USE ice_error *ice__sql_integer(const ice__sql_scope *scope, int64_t value,
                                          const ice__term **out);
ICE__MUST_USE ice_error *ice__sql_null(const ice__sql_scope *scope, const ice__type *type,
                                       const ice__term **out);
/* Joins terms by "and" or "or", as a balanced tree. There is at least one. */
ICE__MUST_USE ice_error *ice__sql_connect(const ice__sql_scope *scope, const char *connective,
                                          ice__terms terms, const ice__term **out);
ICE__MUST_USE ice_error *ice__sql_text_term(const ice__sql_scope *scope, const char *text,
                                            const ice__term **out);
/* A table's columns have distinct names, so a repeated `a` becomes a_1. */
ICE__MUST_USE ice_error *ice__sql_name_apart(const ice__sql_scope *scope, const ice__node **node);
/* Makes a list's term one of its items, with a row for each. */
ICE__MUST_USE ice_error *ice__sql_unnest(const ice__sql_scope *scope, const ice__term **term);
/* Makes a term's aggregates see only the rows where a condition holds. */
ICE__MUST_USE ice_error *ice__sql_restrict(const ice__sql_scope *scope, const ice__term *condition,
                                           const ice__term **term);
/* A row for each group: the keys, and then `values`, which have aggregates. */
ICE__MUST_USE ice_error *ice__sql_aggregate(const ice__sql_scope *scope, ice__terms keys,
                                            ice__terms values, const ice__node **node);
/* A bit for each kind of term in them, and for each kind of subquery. */
unsigned ice__sql_kinds(ice__terms terms);
ICE__MUST_USE ice_error *ice__sql_subquery_kinds(const ice__sql_scope *scope, ice__terms terms,
                                                 unsigned *out);

/* ---- series.c -------------------------------------------------------------------------------- */

typedef struct ice__sql_series {
    int64_t start, step;
    uint64_t count;
    const char *column; /* static text; NULL for rows without columns */
} ice__sql_series;

/* NULL when memory runs out. */
ice__source *ice__sql_series_source(ice__sql_series series);
ICE__MUST_USE ice_error *ice__sql_scan_series(const ice__planner *planner, ice__sql_series series,
                                              const ice__node **out);
#define ICE__SQL_ONE_ROW ((ice__sql_series){.count = 1})

/* ---- names.c --------------------------------------------------------------------------------- */

/* A node's columns under a table's name. */
ICE__MUST_USE ice_error *ice__sql_rows_of(const ice__sql_scope *scope, const ice__node *node,
                                          const char *table, ice__sql_rows *out);
/* Whether a name after this table's, or a bare one for NULL, can mean the column. */
bool ice__sql_is_reached(const ice__sql_column *column, const char *table);
/* The column of `rows` with this name, or NULL. `table` may be NULL. */
ICE__MUST_USE ice_error *ice__sql_find_column(ice__sql_rows rows, const char *table,
                                              const char *name, ice__sql_column **out);
/* The same, but a missing one is an error. */
ICE__MUST_USE ice_error *ice__sql_need_column(const ice__sql_scope *scope, ice__sql_rows rows,
                                              const char *table, const char *name,
                                              ice__sql_column **out);
/* The position of a name, or ICE__NONE. One that is spelled alike comes before other cases. */
size_t ice__sql_find_name(const ice__named_terms *names, const char *name);
ICE__MUST_USE ice_error *ice__sql_bind_column(const ice__sql_scope *scope, const cJSON *reference,
                                              const ice__term **out);
/* A struct's field, in any case. */
ICE__MUST_USE ice_error *ice__sql_field(const ice__sql_scope *scope, const char *name,
                                        const ice__term **term);
/* Replaces a term of the query around a subquery by one that stands for it inside. */
ICE__MUST_USE ice_error *ice__sql_pass_in(ice__sql_link *link, const ice__term **term);

/* ---- Expressions ----------------------------------------------------------------------------- */

ICE__MUST_USE ice_error *ice__sql_bind(const ice__sql_scope *scope, const cJSON *node,
                                       const ice__term **out);
/* Appends the terms of a body's list. */
ICE__MUST_USE ice_error *ice__sql_bind_all(const ice__sql_scope *scope, const cJSON *body,
                                           const char *key, ice__term_list *out);
/* The same for the items of a row such as (a, b), or else for the one value. */
ICE__MUST_USE ice_error *ice__sql_bind_row(const ice__sql_scope *scope, const cJSON *node,
                                           ice__term_list *out);
/* Makes a term a boolean. */
ICE__MUST_USE ice_error *ice__sql_need_truth(const ice__sql_scope *scope, const ice__term **term);
/* Applies an operator to two values, or to two rows item by item. */
ICE__MUST_USE ice_error *ice__sql_compare(const ice__sql_scope *scope, const char *symbol,
                                          ice__terms left, ice__terms right, const ice__term **out);
/* Reads quoted constants among numbers or booleans as values of their type, in place. */
ICE__MUST_USE ice_error *ice__sql_adapt_texts(const ice__sql_scope *scope, const ice__term **terms,
                                              size_t count);
/* The sort key that a SortBy makes of a value. */
ICE__MUST_USE ice_error *ice__sql_sort_key(const ice__sql_scope *scope, const cJSON *sort_by,
                                           const ice__term *value, const ice__term **out);

/* Appends the sort keys of a body's list. */
ICE__MUST_USE ice_error *ice__sql_bind_order(const ice__sql_scope *scope, const cJSON *body,
                                             const char *key, ice__term_list *out);

/* SQL's name for a type, such as BIGINT[]. NULL when memory runs out. */
const char *ice__sql_type_name(ice__arena *arena, const ice__type *type);
/* A cast as SQL means it. */
ICE__MUST_USE ice_error *ice__sql_cast(const ice__sql_scope *scope, const ice__type *type,
                                       bool or_null, const ice__term **term);
ICE__MUST_USE ice_error *ice__sql_type(const ice__sql_scope *scope, const cJSON *type_name,
                                       const ice__type **out);
ICE__MUST_USE ice_error *ice__sql_bind_cast(const ice__sql_scope *scope, const cJSON *body,
                                            const ice__term **out);
ICE__MUST_USE ice_error *ice__sql_bind_call(const ice__sql_scope *scope, const cJSON *body,
                                            const ice__term **out);
ICE__MUST_USE ice_error *ice__sql_bind_subquery(const ice__sql_scope *scope, const cJSON *body,
                                                const ice__term **out);
/* GROUPING(...), as an aggregate that ice__sql_group replaces. */
ICE__MUST_USE ice_error *ice__sql_bind_grouping(const ice__sql_scope *scope, const cJSON *body,
                                                const ice__term **out);

/* ---- Clauses --------------------------------------------------------------------------------- */

/* The plan of a SelectStmt's body. Its columns' names may repeat. */
ICE__MUST_USE ice_error *ice__sql_lower_select(const ice__sql_scope *scope, const cJSON *select,
                                               const ice__node **out);
/* The same for any statement: the rows of its result, or of its target afterwards. */
ICE__MUST_USE ice_error *ice__sql_lower_statement(const ice__sql_scope *scope,
                                                  const ice__node **out);

/* Adds the CTEs of a body's WITH to the scope. */
ICE__MUST_USE ice_error *ice__sql_add_ctes(ice__sql_scope *scope, const cJSON *body);
/* Joins a body's list of FROM items to scope->from, which may have no node yet. */
ICE__MUST_USE ice_error *ice__sql_add_from(ice__sql_scope *scope, const cJSON *body,
                                           const char *key);
/* Joins link->outer->from with `right`, which reads it. `on` reads the columns of both. */
ICE__MUST_USE ice_error *ice__sql_join_lateral(const ice__sql_link *link, ice__join_kind kind,
                                               const ice__node *right, ice__terms on,
                                               const ice__node **out);
/* The rows of a RangeVar. */
ICE__MUST_USE ice_error *ice__sql_lower_named(const ice__sql_scope *scope, const cJSON *range,
                                              ice__sql_rows *out);
/* The rows of a RangeFunction. One that reads scope->from is joined to it, and `*is_joined` set:
 * the node then has those columns first. */
ICE__MUST_USE ice_error *ice__sql_lower_function(const ice__sql_scope *scope, const cJSON *range,
                                                 bool keeps_left, ice__sql_rows *out,
                                                 bool *is_joined);
/* Applies the PIVOT, UNPIVOT, DESCRIBE or SUMMARIZE that a marker belongs to. `clauses` is the body
 * of a pivot's RangeSubselect. */
ICE__MUST_USE ice_error *ice__sql_reshape(const ice__sql_scope *scope, const ice__sql_token *marker,
                                          const cJSON *clauses, ice__sql_rows *rows);
/* Applies the SELECT's USING SAMPLE, if it has one, to scope->from. */
ICE__MUST_USE ice_error *ice__sql_apply_sample_clause(ice__sql_scope *scope);
/* Keeps some rows, as a RangeTableSample's body says. */
ICE__MUST_USE ice_error *ice__sql_apply_table_sample(const ice__sql_scope *scope, const cJSON *body,
                                                     const ice__node **node);
/* Gives rows the names in a body's alias. */
ICE__MUST_USE ice_error *ice__sql_apply_alias(const cJSON *body, ice__sql_rows *rows);
/* Gives the first columns the names in a body's list. */
ICE__MUST_USE ice_error *ice__sql_rename(const ice__sql_scope *scope, const cJSON *body,
                                         const char *key, const ice__node **node);
/* Adds the columns of a select list's items, up to `end`, to scope->outputs. */
ICE__MUST_USE ice_error *ice__sql_add_outputs(ice__sql_scope *scope, const cJSON *first,
                                              const cJSON *end);
/* The name of a ResTarget's column, where it is not that of a column that it passes on. */
ICE__MUST_USE ice_error *ice__sql_output_name(const ice__sql_scope *scope, const cJSON *target,
                                              const char **out);

/* A condition on single rows, as WHERE and ON have. */
ICE__MUST_USE ice_error *ice__sql_bind_condition(const ice__sql_scope *scope, const cJSON *node,
                                                 const ice__term **out);
/* Keeps the rows where a condition holds. */
ICE__MUST_USE ice_error *ice__sql_filter(const ice__sql_scope *scope, const ice__term *condition,
                                         const ice__node **node);

/* Groups scope->from if the SELECT does, and makes `terms` ones over the groups. */
ICE__MUST_USE ice_error *ice__sql_group(const ice__sql_scope *scope, ice__terms *terms,
                                        const ice__node **node);
/* The output that an item of GROUP BY or ORDER BY gives the number of, or ICE__NONE. */
ICE__MUST_USE ice_error *ice__sql_ordinal(const ice__sql_scope *scope, const cJSON *node,
                                          size_t *out);

ICE__MUST_USE ice_error *ice__sql_check_widths(size_t left, size_t right);
/* The plans of a set operation, and of VALUES. With `types`, the values are cast to those. */
ICE__MUST_USE ice_error *ice__sql_lower_set(const ice__sql_scope *scope, const cJSON *select,
                                            const ice__node **out);
ICE__MUST_USE ice_error *ice__sql_lower_values(const ice__sql_scope *scope, const cJSON *select,
                                               const ice__schema *types, const ice__node **out);
