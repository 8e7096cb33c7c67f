/* TABLESAMPLE and USING SAMPLE. */
#include "column/cell.h"
#include "lang/sql/functions.h"

/* Keeps each row with the given chance. `seed` may be NULL. */
static ice_error *keep_percent(const ice__sql_scope *scope, const ice__term *percent,
                               const ice__term *seed, const ice__node **node) {
    if (percent->kind != ICE__TERM_CONSTANT || !ice__is_numeric(percent->type) ||
        ice__term_is_null(percent) ||
        (seed && (seed->kind != ICE__TERM_CONSTANT || ice__term_is_null(seed) ||
                  !ice__is_integer(seed->type))))
        return ice__fail(ICE_INVALID,
                         "a sample takes a constant number, and its seed a constant integer");
    ice_expr *options =
        ICE_LIST(ice_f64(ice__cell_double(&percent->value, 0) / 100),
                 ice_option("seed", seed ? ice_i64((int64_t)ice__cell_integer(&seed->value, 0))
                                         : ice_null()));
    return ice__sql_verb(&scope->lowering->scope, "sample", *node, NULL, options, node);
}

static ice_error *keep_rows(const ice__sql_scope *scope, const ice__term *count,
                            const ice__node **node) {
    if (count->kind != ICE__TERM_CONSTANT || !ice__is_integer(count->type) ||
        ice__term_is_null(count) || ice__cell_integer(&count->value, 0) < 0)
        return ice__fail(ICE_INVALID, "a sample takes a constant number of rows");
    const ice__term *draw = NULL;
    size_t width = (*node)->schema.count;
    ICE__TRY(ice__sql_call_function(scope, "random", (ice__terms){0}, &draw));
    ICE__TRY(ice__node_extend(scope->planner, *node, ICE__TERMS(draw), node));
    ICE__TRY(ice__node_column(scope->planner, *node, width, &draw));
    ICE__TRY(ice__sql_sort_key(scope, NULL, draw, &draw));
    ice__node top = {ICE__SORT, .order = ICE__TERMS(draw),
                     .limit = (uint64_t)ice__cell_integer(&count->value, 0)};
    ICE__TRY(ice__node_over(scope->planner, *node, top, node));
    return ice__node_pick(scope->planner, *node, NULL, width, node);
}

static ice_error *check_allowed(const ice__sql_scope *scope) {
    return scope->lowering->repeatable ? ice__sql_unsupported("a sample in a build") : NULL;
}

ice_error *ice__sql_apply_table_sample(const ice__sql_scope *scope, const cJSON *body,
                                       const ice__node **node) {
    const cJSON *share = ice__sql_first(body, "args"),
                *repeatable = ice__sql_get(body, "repeatable");
    ICE__TRY(check_allowed(scope));
    if (!ice__sql_among(ice__sql_last_name(body, "method"), "bernoulli system") || share->next)
        return ice__sql_unsupported(
            "TABLESAMPLE other than BERNOULLI (percent) and SYSTEM (percent)");
    const ice__term *percent = NULL, *seed = NULL;
    ICE__TRY(ice__sql_bind(scope, share, &percent));
    if (repeatable) ICE__TRY(ice__sql_bind(scope, repeatable, &seed));
    return keep_percent(scope, percent, seed, node);
}

static ice_error *apply_clause(ice__sql_scope *scope, const ice__sql_token *word,
                               const cJSON *size) {
    const ice__term *term = NULL;
    ICE__TRY(check_allowed(scope));
    ICE__TRY(ice__sql_bind(scope, size, &term));
    return ice__sql_is(word + 3, "% percent") ? keep_percent(scope, term, NULL, &scope->from.node)
                                              : keep_rows(scope, term, &scope->from.node);
}

ice_error *ice__sql_apply_sample_clause(ice__sql_scope *scope) {
    ICE__SQL_EACH(item, scope->select, "windowClause") {
        const ice__sql_token *word = ice__sql_token_of(&scope->lowering->syntax, item);
        if (word->is_extension && ice__sql_is(word, "using"))
            ICE__TRY(ice__sql_locate(
                scope, item,
                apply_clause(scope, word, ice__sql_first(item->child, "partitionClause"))));
    }
    return NULL;
}
