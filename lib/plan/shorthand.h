/* Helpers for the verbs and forms that are short for other ones. */
#pragma once

#include "plan/scope.h"

/* A growing list of expressions, which it owns. Start with {0}. A failure sticks, like any other
 * in an expression, so nothing may return between the first add and the finish. */
typedef struct ice__expr_list {
    ice__buffer items;
} ice__expr_list;

void ice__expr_list_add(ice__expr_list *list, ice_expr *item);
/* Gives the list as one expression, and leaves it empty. */
ice_expr *ice__expr_list_finish(ice__expr_list *list);

/* ICE__CALL("add", a, b) is ice_call on arguments in place. */
#define ICE__CALL(function, ...) ice_call(function, ICE_LIST(__VA_ARGS__))

/* The selector of every column, and the column that a select_across is at. */
static inline ice_expr *ice__all_columns(void) { return ice_call("select_all_of", NULL); }
static inline ice_expr *ice__each_column(void) { return ice_call("parameter", ice_str("_")); }

/* The next link of a chain, which is not checked yet. */
static inline ice_table *ice__then(ice_table *chain, const char *verb, ice_expr *arguments) {
    return ice__table_apply(verb, chain, NULL, arguments);
}

/* The one input of the verb that is being checked, retained. */
ice_table *ice__scope_input(const ice__scope *scope);
/* Makes the verb's result that of `chain`, verbs over ice__scope_input, which it takes over. */
ICE__MUST_USE ice_error *ice__lower_chain(const ice__scope *scope, ice_table *chain,
                                          ice__relation *out);

/* Checks expressions that must be plain columns of the scope's first input, with or without
 * aliases. Marks them in `*chosen`, which has a flag for each column. `columns` may be NULL. */
ICE__MUST_USE ice_error *ice__bind_choice(const ice__scope *scope, const ice_expr *exprs,
                                          bool **chosen, ice__named_terms *columns);
/* The same, but `columns` gets each chosen column once, in table order, under its own name. */
ICE__MUST_USE ice_error *ice__bind_in_table_order(const ice__scope *scope, const ice_expr *exprs,
                                                  bool **chosen, ice__named_terms *columns);
/* Adds the first input's columns from `start` up to `end` (ICE__NONE for the last) whose flag
 * equals `wanted`. Without flags, all are wanted. */
ICE__MUST_USE ice_error *ice__add_columns(const ice__scope *scope, const bool *flags, bool wanted,
                                          size_t start, size_t end, ice__named_terms *out);
/* The first input's columns whose flag equals `wanted`, as a list of expressions. */
ice_expr *ice__columns_where(const ice__scope *scope, const bool *flags, bool wanted);

/* Computes an expression of literals, which it takes over. */
ICE__MUST_USE ice_error *ice__precompute(const ice__scope *scope, ice_expr *expr,
                                         const ice__vector **out);
/* The same, as text; NULL for NULL. */
ICE__MUST_USE ice_error *ice__precompute_text(const ice__scope *scope, ice_expr *expr,
                                              const char **out);

/* A copy of the first row of a vector of text; NULL for NULL. */
ICE__MUST_USE ice_error *ice__first_text(ice__arena *arena, const ice__vector *texts,
                                         const char **out);

/* Fills a format such as "{col}_{fn}", given its fields ("col,fn") and their texts in that order.
 * "{{" and "}}" are braces. */
ICE__MUST_USE ice_error *ice__format_name(ice__arena *arena, const char *format, const char *fields,
                                          const char *const *texts, const char **out);
