/* Calls, with all that they may have: lambdas, DISTINCT, ORDER BY, FILTER and OVER. */
#include "lang/sql/functions.h"
#include "plan/functions/expect.h"
#include "plan/subquery/subquery.h"

static const ice__sql_token *token_of(const ice__sql_scope *scope, const cJSON *tree) {
    return ice__sql_token_of(&scope->lowering->syntax, tree);
}

/* ---- Arguments ------------------------------------------------------------------------------- */

/* The names of its parameters are the tokens up to the arrow or colon. */
static ice_error *bind_lambda(const ice__sql_scope *scope, const cJSON *body, const ice__type *list,
                              bool is_test, const ice__term **out) {
    if (list->kind != ICE__LIST)
        return ice__fail(ICE_TYPE, "a lambda needs an array, not %s",
                         ice__type_name(scope->arena, list));
    ice__sql_scope inner = *scope;
    inner.parameter_count += 2;
    ice__local locals[2];
    size_t count = 0;
    const ice__term *one = NULL;
    ICE__TRY(ice__sql_integer(scope, 1, &one));
    for (const ice__sql_token *at = token_of(scope, body); !ice__sql_is(at, "-> :"); at++) {
        if (at->kind == ICE__SQL_SYMBOL || (at->is_extension && ice__sql_is(at, "lambda")))
            continue;
        if (count == 2)
            return ice__fail(ICE_INVALID, "a lambda takes an item, or an item and its index");
        ice__term parameter = {ICE__TERM_PARAMETER, count ? ICE__TYPE(INT64) : ice__item_type(list),
                               scope->parameter_count + count};
        ICE__TRY(ice__term_make(scope->planner, &parameter, out));
        if (count) ICE__TRY(ice__term_call(scope->planner, "add", ICE__TERMS(*out, one), out));
        locals[count] = (ice__local){at->text, *out, .next = inner.parameters};
        inner.parameters = &locals[count++];
    }
    ICE__TRY(ice__sql_bind(&inner, ice__sql_get(body, "arg"), out));
    if (is_test) ICE__TRY(ice__sql_need_truth(scope, out));
    ice__term lambda = {ICE__TERM_LAMBDA, (*out)->type, scope->parameter_count,
                        .args = ICE__TERMS(*out)};
    return ice__term_make(scope->planner, &lambda, out);
}

static ice_error *bind_arguments(const ice__sql_scope *scope, const cJSON *body, const char *name,
                                 ice__term_list *out) {
    ICE__SQL_EACH(item, body, "args") {
        const cJSON *named = ice__sql_get(item, "NamedArgExpr");
        const ice__term *term = NULL;
        if (named && strcmp(name, "struct_pack") == 0) {
            const char *field = token_of(scope, named)->text;
            ICE__TRY(ice__sql_text_term(scope, field, &term));
            ICE__TRY(ice__term_list_add(scope->arena, out, term));
            ICE__TRY(ice__sql_bind(scope, ice__sql_get(named, "arg"), &term));
        } else if (named && out->count && token_of(scope, named)->is_extension) {
            ICE__TRY(bind_lambda(scope, named, out->items[0]->type, strstr(name, "filter") != NULL,
                                 &term));
        } else {
            ICE__TRY(ice__sql_bind(scope, item, &term));
        }
        ICE__TRY(ice__term_list_add(scope->arena, out, term));
    }
    return NULL;
}

/* percentile_cont(0.5) WITHIN GROUP (ORDER BY x) is percentile_cont(x, 0.5). */
static ice_error *take_within_group(ice__sql_call *call, const char **name, ice__term_list *args) {
    const ice__sql_scope *scope = call->scope;
    if (!ice__sql_among(*name, "percentile_cont percentile_disc quantile_cont quantile_disc mode"))
        return NULL;
    if (call->order.count != 1 || args->count > 1)
        return ice__fail(ICE_INVALID, "%s takes one value to order by", *name);
    const ice__term *key = call->order.items[0], *fraction = args->count ? args->items[0] : NULL;
    if (key->descending && fraction && strstr(*name, "disc")) {
        *name = "_quantile_from_top";
    } else if (key->descending && fraction) {
        const ice__term *one = NULL;
        ICE__TRY(ice__sql_integer(scope, 1, &one));
        ICE__TRY(ice__sql_call_function(scope, "-", ICE__TERMS(one, fraction), &fraction));
    }
    call->order.count = args->count = 0;
    ICE__TRY(ice__term_list_add(scope->arena, args, key->args.items[0]));
    return fraction ? ice__term_list_add(scope->arena, args, fraction) : NULL;
}

/* IGNORE NULLS stands last in the parentheses, or after them. */
static bool ignores_nulls(const ice__sql_token *name) {
    const ice__sql_token *close = name[1].partner;
    return close && ((ice__sql_is(close - 2, "ignore") && close[-2].is_extension) ||
                     (ice__sql_is(close + 1, "ignore") && close[1].is_extension));
}

/* Without NULLs, lag is the last value of the rows before, and lead the first of those after. */
static ice_error *skip_nulls(ice__sql_call *call, const char **name, ice__term_list *args,
                             ice__sql_window *over) {
    const ice__term *one = NULL;
    ICE__TRY(ice__sql_integer(call->scope, 1, &one));
    over->neighbour = ice__sql_among(*name, "lead") - ice__sql_among(*name, "lag");
    args->count -= over->neighbour && args->count == 2 && ice__term_equal(args->items[1], one);
    if (call->where || args->count != 1 ||
        !ice__sql_among(*name, "first first_value last last_value lag lead"))
        return ice__sql_unsupported(
            "IGNORE NULLS, other than for first_value, last_value, or lag or lead by one row,");
    if (over->neighbour) *name = over->neighbour > 0 ? "first" : "last";
    return ice__term_call(call->scope->planner, "notnull", ice__terms_of(*args), &call->where);
}

/* ---- Calls ----------------------------------------------------------------------------------- */

/* A list of fractions gives a list of quantiles, and of a list of formats the first that fits
 * counts. */
static ice_error *apply_to_each(ice__sql_call *call, const char *name, const ice__term *value,
                                const ice__term *list, const ice__term **out) {
    const ice__sql_scope *scope = call->scope;
    bool reads_time = strstr(name, "strptime") != NULL;
    ice__term_list results = {0};
    for (int64_t i = 0, count = ((const ice__span *)list->value.values)->length; i < count; i++) {
        ICE__TRY(ice__sql_integer(scope, i, out));
        ICE__TRY(ice__term_call(scope->planner, "getitem", ICE__TERMS(list, *out), out));
        ICE__TRY(ice__sql_apply_function(call, reads_time && i + 1 < count ? "try_strptime" : name,
                                         ICE__TERMS(value, *out), out));
        ICE__TRY(ice__term_list_add(scope->arena, &results, *out));
    }
    if (!results.count) return ice__fail(ICE_INVALID, "%s: the list is empty", name);
    return ice__term_call(scope->planner, reads_time ? "coalesce" : "array", ice__terms_of(results),
                          out);
}

static ice_error *apply_call(ice__sql_call *call, const char *name, ice__term_list args,
                             const ice__term **out) {
    const ice__sql_scope *scope = call->scope;
    ICE__TRY(ice__sql_adapt_date_call(scope, &name, &args));
    if (ice__sql_among(name, "list_aggregate list_aggr array_aggregate") && args.count == 2 &&
        ice__constant_string(args.items[1])) {
        ICE__TRY(ice__first_text(scope->arena, &args.items[--args.count]->value, &name));
        ICE__NEED(name = ice__arena_format(scope->arena, "list_%s", name));
    }
    if (ice__sql_among(name, "typeof") && args.count == 1) {
        ICE__NEED(name = ice__sql_type_name(scope->arena, args.items[0]->type));
        return ice__sql_text_term(scope, name, out);
    }
    if (ice__sql_among(name, "quantile_disc percentile_disc quantile strptime try_strptime") &&
        args.count == 2 && args.items[1]->kind == ICE__TERM_CONSTANT &&
        args.items[1]->type->kind == ICE__LIST && !ice__term_is_null(args.items[1]))
        return apply_to_each(call, name, args.items[0], args.items[1], out);
    if (ice__sql_among(name, "count") && call->distinct && args.count) name = "nunique";
    if (ice__sql_among(name, "min max") && args.count == 1) call->distinct = false;
    if (ice__sql_among(name, "ifnull nvl"))
        ICE__TRY(ice__sql_adapt_texts(scope, args.items, args.count));
    return ice__sql_apply_function(call, ice__sql_among(name, "struct_pack") ? "struct" : name,
                                   ice__terms_of(args), out);
}

static ice_error *check_stage(const ice__sql_call *call, const char *name, ice__terms args,
                              bool has_window) {
    unsigned below =
        ice__sql_kinds(args) | ice__sql_kinds(call->order) | (call->where ? call->where->kinds : 0);
    if (call->stage != ICE__AGGREGATE && (call->distinct || call->order.count || call->where))
        return ice__fail(ICE_INVALID,
                         "%s is not an aggregate, so it takes no DISTINCT, ORDER BY or FILTER",
                         name);
    if (call->stage == ICE__SCALAR)
        return has_window ? ice__fail(ICE_INVALID, "%s is not a window function", name) : NULL;
    if (call->stage == ICE__ANALYTIC && !has_window)
        return ice__fail(ICE_INVALID, "%s needs OVER", name);
    if (below & 1U << ICE__TERM_ANALYTIC)
        return ice__fail(ICE_INVALID, "%s cannot take a window function", name);
    if (below & 1U << ICE__TERM_AGGREGATE && !has_window)
        return ice__fail(ICE_INVALID, "%s cannot take an aggregate", name);
    if (below & 1U << ICE__TERM_PARAMETER && !(below & 1U << ICE__TERM_LAMBDA))
        return ice__fail(ICE_INVALID, "%s cannot take a lambda's parameter", name);
    return NULL;
}

/* A mean has no parts that add up, so under EXCLUDE it is a sum over a count. */
static ice_error *apply_mean_without(ice__sql_call *call, ice__term_list args, ice__sql_window over,
                                     const ice__term **out) {
    const ice__term *parts[2];
    for (size_t i = 0; i < 2; i++) {
        ICE__TRY(apply_call(call, i ? "count" : "sum", args, &parts[i]));
        ICE__TRY(ice__sql_apply_window(call->scope, over, &parts[i]));
    }
    return ice__sql_call_function(call->scope, "/", (ice__terms){parts, 2}, out);
}

static ice_error *bind_own_call(const ice__sql_scope *scope, const cJSON *body,
                                const ice__term **out) {
    const char *name = ice__sql_lowered(scope->arena, ice__sql_last_name(body, "funcname"));
    ICE__NEED(name);
    const cJSON *definition = ice__sql_get(body, "over"),
                *qualifier = ice__sql_first(body, "funcname");
    if (qualifier->next && !ice__sql_among(ice__sql_string(qualifier), "pg_catalog main"))
        return ice__sql_unsupported("a call after a dot");
    if (ice__sql_among(name, "columns")) {
        *out = scope->each_column;
        return *out ? NULL : ice__sql_unsupported("COLUMNS, outside a select list,");
    }
    if (!ice__sql_among(
            name,
            "struct_pack extract date_part datepart list_aggregate list_aggr array_aggregate"))
        ICE__TRY(ice__sql_check_function(name));
    ice__sql_scope inner = *scope;
    inner.prefers_outputs = scope->prefers_outputs && !ice__sql_is_aggregate(name);
    ice__sql_call call = {&inner, .distinct = ice__sql_get(body, "agg_distinct") != NULL};
    ice__term_list args = {0}, order = {0};
    ice__sql_window over = {0};
    ICE__TRY(bind_arguments(&inner, body, name, &args));
    ICE__TRY(ice__sql_bind_order(&inner, body, "agg_order", &order));
    call.order = ice__terms_of(order);
    if (ice__sql_get(body, "agg_within_group")) ICE__TRY(take_within_group(&call, &name, &args));
    const cJSON *filter = ice__sql_get(body, "agg_filter");
    if (filter) ICE__TRY(ice__sql_bind(&inner, filter, &call.where));
    if (filter) ICE__TRY(ice__sql_need_truth(scope, &call.where));
    if (definition && ignores_nulls(token_of(scope, body)))
        ICE__TRY(skip_nulls(&call, &name, &args, &over));
    if (definition) ICE__TRY(ice__sql_bind_window(&inner, definition, &over));
    ICE__TRY(apply_call(&call, name, args, out));
    ICE__TRY(check_stage(&call, name, ice__terms_of(args), definition != NULL));
    if (ice__sql_window_excludes(&over) && ice__sql_among(name, "avg mean"))
        return apply_mean_without(&call, args, over, out);
    return definition ? ice__sql_apply_window(scope, over, out) : NULL;
}

/* An aggregate of nothing but an outer query's columns is one of that query's. */
ice_error *ice__sql_bind_call(const ice__sql_scope *scope, const cJSON *body,
                              const ice__term **out) {
    ice__sql_link *link = scope->link;
    size_t known_values = link ? link->values.count : 0;
    ICE__TRY(bind_own_call(scope, body, out));
    unsigned subqueries = 0;
    if (link && !ice__sql_get(body, "over") && !ice__term_has(*out, ICE__TERM_COLUMN) &&
        ice__sql_is_aggregate(ice__sql_last_name(body, "funcname")))
        ICE__TRY(ice__sql_subquery_kinds(scope, ICE__TERMS(*out), &subqueries));
    if (!(subqueries & 1U << ICE__OUTER_VALUE)) return NULL;
    if (link->is_lateral || subqueries != 1U << ICE__OUTER_VALUE)
        return ice__sql_unsupported("here an aggregate of nothing but an outer query's columns");
    link->values.count = link->placeholders.count = known_values;
    ICE__TRY(ice__sql_bind_call(link->outer, body, out));
    return ice__sql_pass_in(link, out);
}
