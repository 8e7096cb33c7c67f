/* Expressions as users write them: names without types, immutable and shared. Checking one against
 * a table gives a term. They are kept so that a plan can be checked again when a type changes. */
#pragma once

#include <stdatomic.h>

#include "column/vector.h"

typedef enum ice__expr_kind {
    ICE__EXPR_COLUMN,  /* `name`, of `table` or else of the verb's input */
    ICE__EXPR_ROWS,    /* the whole of `table` */
    ICE__EXPR_LITERAL, /* `value`; `name` has the bytes of a string */
    ICE__EXPR_CALL,    /* the function or special form `name`, on `items` */
    ICE__EXPR_LIST,    /* `items` */
    ICE__EXPR_ALIAS,   /* items[0], called `name` */
    ICE__EXPR_OPTION,  /* items[0], for the keyword `name` */
    ICE__EXPR_FAILED
} ice__expr_kind;

#define ICE__MAX_EXPR_DEPTH 2000

struct ice_expr {
    atomic_size_t references; /* 0 for a static one */
    ice__expr_kind kind;
    unsigned depth;
    ice__digest recipe; /* equal for expressions that were written alike, in any process */
    const char *name;
    ice_expr **items;
    size_t count;
    ice_table *table;
    ice__vector value; /* one row: null, boolean, int64, float64, string or binary */
    ice_error *error;
    struct ice_function *function; /* of a call: the user's function that it keeps alive, or NULL */
};

/* The constructors are the public ones (ice_col, ice_call, ...), defined in expr.c. */

/* Takes over `error`. */
ice_expr *ice__expr_failed(ice_error *error);

/* A call or list with one more item. Takes over both. */
ice_expr *ice__expr_extend(ice_expr *expr, ice_expr *item);

/* Whether an optional argument was left out: NULL, the NULL literal, or an empty list. */
bool ice__expr_is_absent(const ice_expr *expr);

/* The position of a keyword in a list such as "how,lname,rname", or ICE__NONE. */
size_t ice__keyword_position(const char *keywords, const char *keyword);

/* Of a call or a list of arguments: the value given for a keyword, and the nth argument that is not
 * an option. NULL if there is none. */
const ice_expr *ice__expr_option(const ice_expr *call, const char *keyword);
const ice_expr *ice__expr_argument(const ice_expr *call, size_t nth);
/* Fails if a keyword is not among `known`, such as "how,lname,rname". */
ICE__MUST_USE ice_error *ice__expr_check_options(const ice_expr *call, const char *known);

/* Whether this is a call of the function or form with this name. */
bool ice__expr_calls(const ice_expr *expr, const char *name);

/* Read a literal. If `expr` is NULL or the NULL literal, `*out` stays as it is. `what` names it in
 * the error for anything else. */
ICE__MUST_USE ice_error *ice__expr_text(const ice_expr *expr, const char *what, const char **out);
ICE__MUST_USE ice_error *ice__expr_integer(const ice_expr *expr, const char *what, int64_t *out);
ICE__MUST_USE ice_error *ice__expr_bool(const ice_expr *expr, const char *what, bool *out);
