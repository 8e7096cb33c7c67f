/* A parsed statement: libpg_query's tree, in its JSON form, beside the tokens.
 *
 * A *node* is an object such as {"ColumnRef": {...}}, and its *body* the inner object. Where a
 * field can only hold one kind, the tree has the body alone. It omits false, 0 and empty lists. */
#pragma once

#include <cjson/cJSON.h>

#include "lang/sql/sql.h"
#include "lang/sql/tokens.h"

typedef struct ice__sql_syntax {
    ice__sql_tokens tokens;
    const cJSON *root; /* a node */
} ice__sql_syntax;

/* The start of a text, which is checked for its size and encoding. */
ICE__MUST_USE ice_error *ice__sql_start(const char *text, ice__sql_place *out);
/* Parses the next statement. At the text's end `root` is NULL. */
ICE__MUST_USE ice_error *ice__sql_parse_next(ice__arena *arena, ice__sql_place *place,
                                             ice__sql_syntax *out);

/* A body's field, or the body of a node of this kind. NULL if there is none, or for NULL. */
static inline const cJSON *ice__sql_get(const cJSON *body, const char *key) {
    return cJSON_GetObjectItemCaseSensitive(body, key);
}
/* The first item of a list, which leads to the others by `next`. NULL if it is empty. */
static inline const cJSON *ice__sql_first(const cJSON *body, const char *key) {
    const cJSON *list = ice__sql_get(body, key);
    return list ? list->child : NULL;
}
#define ICE__SQL_EACH(item, body, key)                                                             \
    for (const cJSON *item = ice__sql_first(body, key); item; (item) = (item)->next)

static inline const char *ice__sql_text(const cJSON *body, const char *key) {
    return cJSON_GetStringValue(ice__sql_get(body, key));
}
static inline bool ice__sql_says(const cJSON *body, const char *key, const char *value) {
    const char *text = ice__sql_text(body, key);
    return text && strcmp(text, value) == 0;
}
static inline int ice__sql_number(const cJSON *body, const char *key) {
    const cJSON *number = ice__sql_get(body, key);
    return number ? number->valueint : 0;
}
/* The text of a String node, or NULL. */
static inline const char *ice__sql_string(const cJSON *node) {
    return ice__sql_text(ice__sql_get(node, "String"), "sval");
}
/* The last part of a name such as pg_catalog.btrim. */
const char *ice__sql_last_name(const cJSON *body, const char *key);
/* The call in a RangeFunction. NULL if it is no plain call. */
const cJSON *ice__sql_table_call(const cJSON *range_function);

/* The token that a node or a body is at, or else the first that something in it is at. */
const ice__sql_token *ice__sql_token_of(const ice__sql_syntax *syntax, const cJSON *tree);
/* The end of the item of a list that starts at a token. */
const ice__sql_token *ice__sql_item_end(const ice__sql_token *start);
/* A RangeVar's name, as it is spelled. */
ice__sql_name ice__sql_name_of(const ice__sql_syntax *syntax, const cJSON *range);

/* Appends tokens in the canonical form. */
void ice__sql_print(ice__buffer *out, const ice__sql_token *first, const ice__sql_token *end);

/* The value of an A_Const or a ParamRef, as an ordinary expression. NULL for any other node. */
ice_expr *ice__sql_literal(const ice__sql_syntax *syntax, const cJSON *node,
                           const ice_expr *parameters);
/* Fails if there is a value for a parameter that the statement lacks. */
ICE__MUST_USE ice_error *ice__sql_check_parameters(const ice__sql_syntax *syntax,
                                                   const ice_expr *parameters);

/* The error "WHAT is not supported", without a position. */
ICE__MUST_USE ice_error *ice__sql_unsupported(const char *what);

/* Calls `visit` on each RangeVar that is not a CTE's name, and on each call that reads files, with
 * the token that it is at. For a call, `name.table` is NULL. */
typedef ice_error *ice__sql_table_visitor(void *context, const cJSON *body,
                                          const ice__sql_token *at, ice__sql_name name);
ICE__MUST_USE ice_error *ice__sql_visit_tables(const ice__sql_syntax *syntax,
                                               ice__sql_table_visitor *visit, void *context);

/* The checked table that a statement gives, or that it leaves under its target's name. */
ice_table *ice__sql_table(const ice__sql_catalog *catalog, const ice__sql_syntax *syntax,
                          ice_expr *parameters);
