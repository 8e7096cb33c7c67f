/* Subqueries in expressions, as terms that the plan layer turns into joins. */
#include "plan/subquery/subquery.h"

#include "lang/sql/functions.h"

static ice_error *subquery_of(const ice__sql_link *link, const ice__node *node,
                              ice__subquery *out) {
    const ice__node **placeholders =
        ice__arena_alloc(link->outer->arena, link->values.count, sizeof(void *));
    ICE__NEED(placeholders);
    for (size_t i = 0; i < link->values.count; i++)
        placeholders[i] = ((const ice__subquery *)link->placeholders.items[i]->detail)->node;
    *out = (ice__subquery){ICE__EXISTS_SUBQUERY, node, placeholders, link->values.count};
    return NULL;
}

static ice_error *make_term(const ice__sql_link *link, ice__subquery_kind kind,
                            const ice__node *node, const ice__term **out) {
    ice__subquery subquery;
    ICE__TRY(subquery_of(link, node, &subquery));
    subquery.kind = kind;
    return ice__subquery_with(link->outer->planner, subquery, ice__terms_of(link->values), out);
}

static ice_error *exists_where(const ice__sql_link *link, const ice__node *node,
                               const ice__term *condition, const ice__term **out) {
    ICE__TRY(ice__sql_filter(link->outer, condition, &node));
    return make_term(link, ICE__EXISTS_SUBQUERY, node, out);
}

/* Whether a comparison with some row is NULL. For single values that needs no pair of rows. */
static ice_error *has_unknown(const ice__sql_link *link, const ice__node *node,
                              const ice__term *test, ice__terms left, const ice__term **out) {
    const ice__planner *planner = link->outer->planner;
    const ice__term *has_null = NULL, *is_null = NULL;
    if (left.count == 1) ICE__TRY(ice__node_column(planner, node, 0, &test));
    ICE__TRY(ice__term_call(planner, "isnull", ICE__TERMS(test), &test));
    if (left.count > 1) return exists_where(link, node, test, out);
    ICE__TRY(exists_where(link, node, test, &has_null));
    ICE__TRY(ice__term_call(planner, "isnull", left, &is_null));
    ICE__TRY(make_term(link, ICE__EXISTS_SUBQUERY, node, out));
    ICE__TRY(ice__term_call(planner, "and", ICE__TERMS(is_null, *out), out));
    return ice__term_call(planner, "or", ICE__TERMS(has_null, *out), out);
}

static ice_error *bind_plain_in(const ice__sql_scope *scope, const ice__term *sought,
                                const ice__node *node, const ice__term **out) {
    const ice__term *pair[] = {sought, NULL};
    ICE__TRY(ice__node_column(scope->planner, node, 0, &pair[1]));
    ICE__TRY(ice__sql_adapt_texts(scope, pair, 2));
    ICE__TRY(ice__terms_unify(scope->planner, pair, 2));
    if (pair[1]->kind != ICE__TERM_COLUMN)
        ICE__TRY(ice__sql_project(scope, ICE__TERMS(pair[1]), NULL, &node));
    return ice__subquery_with(scope->planner, (ice__subquery){ICE__ISIN_SUBQUERY, node},
                              ICE__TERMS(pair[0]), out);
}

static const char *opposite_of(const char *symbol) {
    static const char *const pairs[] = {
        "=", "<>", "<", ">=", ">", "<=", "~~", "!~~", "~~*", "!~~*", "~", "!~"};
    for (size_t i = 0; i < ICE__COUNT(pairs); i++)
        if (strcmp(pairs[i], symbol) == 0) return pairs[i ^ 1];
    return NULL;
}

/* True if the comparison is for some row, and otherwise NULL if it is NULL for one. */
static ice_error *bind_any(ice__sql_link *link, const char *symbol, ice__terms left,
                           const ice__node *node, const ice__term **out) {
    const ice__sql_scope *scope = link->outer;
    if (strcmp(symbol, "=") == 0 && left.count == 1 && node->schema.count == 1 &&
        !link->values.count)
        return bind_plain_in(scope, left.items[0], node, out);
    ice__term_list passed = {0}, columns = {0};
    ICE__TRY(ice__term_list_add_all(scope->arena, &passed, left));
    for (size_t i = 0; i < passed.count; i++) ICE__TRY(ice__sql_pass_in(link, &passed.items[i]));
    const ice__term *test = NULL, *unknown = NULL, *null = NULL;
    ICE__TRY(ice__node_columns(scope->planner, node, &columns));
    ICE__TRY(ice__sql_compare(scope, symbol, ice__terms_of(passed), ice__terms_of(columns), &test));
    ICE__TRY(exists_where(link, node, test, out));
    ICE__TRY(has_unknown(link, node, test, left, &unknown));
    ICE__TRY(ice__sql_null(scope, ICE__TYPE(BOOL), &null));
    ICE__TRY(ice__term_call(scope->planner, "and", ICE__TERMS(unknown, null), &unknown));
    return ice__term_call(scope->planner, "or", ICE__TERMS(*out, unknown), out);
}

static ice_error *bind_quantified(ice__sql_link *link, const cJSON *body, const ice__node *node,
                                  const ice__term **out) {
    const char *symbol =
        ice__sql_get(body, "operName") ? ice__sql_last_name(body, "operName") : "=";
    ice__term_list left = {0};
    ICE__TRY(ice__sql_bind_row(link->outer, ice__sql_get(body, "testexpr"), &left));
    if (!opposite_of(symbol)) return ice__fail(ICE_INVALID, "%s is not a comparison", symbol);
    if (ice__sql_says(body, "subLinkType", "ANY_SUBLINK"))
        return bind_any(link, symbol, ice__terms_of(left), node, out);
    ICE__TRY(bind_any(link, opposite_of(symbol), ice__terms_of(left), node, out));
    return ice__term_call(link->outer->planner, "not", ICE__TERMS(*out), out);
}

static ice_error *collect_rows(const ice__sql_scope *scope, const ice__node **node) {
    const ice__term *list = NULL, *empty = NULL;
    ICE__TRY(ice__node_column(scope->planner, *node, 0, &list));
    ICE__TRY(ice__sql_call_function(scope, "list", ICE__TERMS(list), &list));
    ICE__TRY(ice__node_over(scope->planner, *node,
                            (ice__node){ICE__GROUP, .terms = ICE__TERMS(list)}, node));
    ICE__TRY(ice__node_column(scope->planner, *node, 0, &list));
    ICE__TRY(ice__constant_list(scope->planner, ice__item_type(list->type), NULL, 0, &empty));
    ICE__TRY(ice__term_call(scope->planner, "coalesce", ICE__TERMS(list, empty), &list));
    return ice__sql_project(scope, ICE__TERMS(list), NULL, node);
}

ice_error *ice__sql_bind_subquery(const ice__sql_scope *scope, const cJSON *body,
                                  const ice__term **out) {
    if (scope->lowering->is_expression)
        return ice__sql_unsupported("a subquery in an expression's text");
    ice__sql_link link = {scope};
    ice__sql_scope inner = ice__sql_inner_scope(scope, &link);
    const ice__node *node = NULL;
    ICE__TRY(ice__sql_lower_select(&inner, ice__sql_get(body, "subselect")->child, &node));
    if (ice__sql_get(body, "testexpr")) return bind_quantified(&link, body, node, out);
    if (ice__sql_says(body, "subLinkType", "EXISTS_SUBLINK"))
        return make_term(&link, ICE__EXISTS_SUBQUERY, node, out);
    if (node->schema.count != 1)
        return ice__fail(ICE_INVALID, "a subquery must have one column here, not %zu",
                         node->schema.count);
    if (ice__sql_says(body, "subLinkType", "ARRAY_SUBLINK")) ICE__TRY(collect_rows(scope, &node));
    return make_term(&link, ICE__SCALAR_SUBQUERY, node, out);
}

/* ---- LATERAL --------------------------------------------------------------------------------- */

ice_error *ice__sql_join_lateral(const ice__sql_link *link, ice__join_kind kind,
                                 const ice__node *right, ice__terms on, const ice__node **out) {
    const ice__sql_scope *scope = link->outer;
    const ice__planner *planner = scope->planner;
    const ice__node *left = scope->from.node;
    ice__subquery subquery;
    ice__decorrelated inner;
    ICE__TRY(subquery_of(link, right, &subquery));
    ICE__TRY(ice__decorrelate(planner, &subquery, left, ice__terms_of(link->values), &inner));
    const ice__term *has_row = NULL;
    ICE__TRY(ice__term_literal(planner, ICE__TYPE(BOOL), &(uint8_t){1}, &has_row));
    ICE__TRY(ice__node_extend(planner, inner.node, ICE__TERMS(has_row), &inner.node));

    ice__term_list meanings = {0}, all = {0};
    ICE__TRY(ice__term_list_add_all(scope->arena, &meanings, ice__terms_of(link->values)));
    for (size_t i = 0; i < inner.node->schema.count; i++) {
        ICE__TRY(ice__term_column(planner, left->schema.count + i,
                                  inner.node->schema.fields[i].type, &has_row));
        ICE__TRY(ice__term_list_add(scope->arena, &meanings, has_row));
    }
    ice__terms correlation, columns;
    ICE__TRY(ice__terms_substitute(planner, ice__terms_of(inner.conditions),
                                   ice__terms_of(meanings), &correlation));
    ICE__TRY(ice__terms_substitute(planner, ice__terms_of(inner.columns), ice__terms_of(meanings),
                                   &columns));
    ICE__TRY(ice__node_columns(planner, left, &all));
    ICE__TRY(ice__term_list_add_all(scope->arena, &all, columns));
    ICE__TRY(ice__terms_substitute(planner, on, ice__terms_of(all), &on));
    ice__term_list conditions = {0};
    ICE__TRY(ice__term_list_add_all(scope->arena, &conditions, correlation));
    ICE__TRY(ice__term_list_add_all(scope->arena, &conditions, on));
    ICE__TRY(ice__node_join(planner, kind, left, inner.node, ice__terms_of(conditions), out));
    if (!ice__join_gives_pairs(kind)) return NULL;
    /* A padded row must have NULL in a computed column too. */
    for (size_t i = left->schema.count; kind == ICE__JOIN_LEFT && i < all.count; i++)
        ICE__TRY(
            ice__term_call(planner, "cases", ICE__TERMS(has_row, all.items[i]), &all.items[i]));
    return ice__sql_project(scope, ice__terms_of(all), NULL, out);
}
