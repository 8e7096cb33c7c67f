/* `over`, and the forms that are short for it. */
#include "column/cell.h"
#include "plan/analytic.h"
#include "plan/catalog.h"

static bool is_interval(const ice__type *type) {
    return type->kind == ICE__DURATION || type->kind == ICE__INTERVAL;
}

static ice_error *bind_bound(const ice__scope *scope, const ice_expr *expr, bool by_range,
                             const ice__term **out) {
    ICE__TRY(ice__bind(scope, expr, out));
    const ice__type *type = (*out)->type;
    if ((*out)->kind != ICE__TERM_CONSTANT)
        return ice__fail(ICE_UNSUPPORTED, "a frame's bounds must be constants");
    if (ice__term_is_null(*out)) {
        *out = NULL;
        return NULL;
    }
    if (ice__is_integer(type))
        return ice__term_cast(&scope->planner, *out, ICE__TYPE(INT64), false, out);
    if (!by_range || !(ice__is_numeric(type) || is_interval(type)))
        return ice__fail(ICE_TYPE, "the bounds of %s, not %s",
                         by_range ? "range= are numbers or intervals" : "rows= are integers",
                         ice__type_name(scope->planner.arena, type));
    double value = ice__is_float(type) ? ice__cell_double(&(*out)->value, 0) : 0;
    return value - value == 0 ? NULL : ice__fail(ICE_INVALID, "a frame's bounds must be finite");
}

static bool starts_after_end(const ice__frame *frame) {
    const ice__term *start = frame->start, *end = frame->end;
    if (!start || !end) return false;
    if (ice__type_equal(start->type, end->type))
        return ice__cell_compare(&start->value, 0, &end->value, 0) > 0;
    if (ice__is_numeric(start->type) && ice__is_numeric(end->type))
        return ice__cell_double(&start->value, 0) > ice__cell_double(&end->value, 0);
    return ice__offset_sign(start) > ice__offset_sign(end);
}

static ice_error *bind_frame(const ice__scope *scope, const ice_expr *call, ice__frame *out) {
    const ice_expr *rows = ice__expr_option(call, "rows"), *range = ice__expr_option(call, "range");
    out->by_range = !ice__expr_is_absent(range);
    if (out->by_range && !ice__expr_is_absent(rows))
        return ice__fail(ICE_INVALID, "a window has rows= or range=, not both");
    const ice_expr *bounds = out->by_range ? range : rows;
    if (ice__expr_is_absent(bounds)) return NULL;
    if (bounds->kind != ICE__EXPR_LIST || bounds->count != 2)
        return ice__fail(ICE_INVALID, "a frame is a list of two bounds");
    ICE__TRY(bind_bound(scope, bounds->items[0], out->by_range, &out->start));
    ICE__TRY(bind_bound(scope, bounds->items[1], out->by_range, &out->end));
    return starts_after_end(out) ? ice__fail(ICE_INVALID, "a frame starts after its end") : NULL;
}

static ice_error *bind_keys(const ice__scope *scope, const ice_expr *group_by,
                            const ice_expr *order_by, ice__window_spec *out) {
    ice__named_terms partition = {0};
    ice__term_list order = {0};
    if (!ice__expr_is_absent(group_by)) ICE__TRY(ice__bind_columns(scope, group_by, &partition));
    if (!ice__expr_is_absent(order_by)) ICE__TRY(ice__bind_order(scope, order_by, &order));
    for (size_t i = 0; i < partition.terms.count; i++) {
        if (partition.terms.items[i]->kind == ICE__TERM_SORT_KEY)
            return ice__fail(ICE_INVALID, "group_by= has the sort key \"%s\"", partition.names[i]);
    }
    out->partition = ice__terms_of(partition.terms);
    out->order = ice__terms_of(order);
    return NULL;
}

static ice_error *bind_over_window(const ice__scope *scope, const ice_expr *value,
                                   ice__window_spec window, const ice__term **out) {
    ICE__TRY(ice__bind(scope, value, out));
    if (!ice__term_has(*out, ICE__TERM_AGGREGATE) && !ice__term_has(*out, ICE__TERM_ANALYTIC))
        return ice__fail(ICE_TYPE, "over() needs an aggregate or a window function");
    ice__terms terms = {out, 1};
    ICE__TRY(ice__terms_over(&scope->planner, terms, window, false, &terms));
    *out = terms.items[0];
    return NULL;
}

/* The same for an expression that is made for the purpose, which it takes over. */
static ice_error *bind_made(const ice__scope *scope, ice_expr *value, ice__window_spec window,
                            const ice__term **out) {
    ice_error *error = bind_over_window(scope, value, window, out);
    ice_expr_release(value);
    return error;
}

static ice_error *bind_over(const ice__scope *scope, const ice_expr *call, const ice__term **out) {
    ice__window_spec window = {0};
    ICE__TRY(ice__expr_check_options(call, "group_by,order_by,rows,range"));
    ICE__TRY(bind_keys(scope, ice__expr_option(call, "group_by"),
                       ice__expr_option(call, "order_by"), &window));
    ICE__TRY(ice__blame(scope, call, bind_frame(scope, call, &window.frame)));
    return bind_over_window(scope, ice__expr_argument(call, 0), window, out);
}

/* cumsum(x) is sum(x) over the rows so far. */
static ice_error *bind_cumulative(const ice__scope *scope, const ice_expr *call,
                                  const ice__term **out) {
    const ice_expr *value = ice__expr_argument(call, 0), *where = ice__expr_option(call, "where");
    ice__window_spec window = {0};
    if (!value || ice__expr_argument(call, 1))
        return ice__fail(ICE_INVALID, "%s takes 1 argument", call->name);
    ICE__TRY(ice__expr_check_options(call, "where,group_by,order_by"));
    ICE__TRY(bind_keys(scope, ice__expr_option(call, "group_by"),
                       ice__expr_option(call, "order_by"), &window));
    ICE__TRY(
        ice__term_literal(&scope->planner, ICE__TYPE(INT64), &(int64_t){0}, &window.frame.end));
    ice_expr *args = ICE_LIST(ice_expr_retain(value),
                              ice_option("where", where ? ice_expr_retain(where) : ice_null()));
    return bind_made(scope, ice_call(call->name + strlen("cum"), args), window, out);
}

/* As a method of a column, a ranking is by that column. */
static ice_error *bind_ranking_by_column(const ice__scope *scope, const ice_expr *call,
                                         const ice__term **out) {
    const ice_expr *buckets = ice__expr_argument(call, 1), *column = ice__expr_argument(call, 0);
    bool takes_buckets = ice__expr_calls(call, "ntile");
    if (call->count != 1 + (size_t)takes_buckets || !ice__expr_argument(call, takes_buckets))
        return NULL;
    ice__window_spec window = {0};
    ICE__TRY(bind_keys(scope, NULL, column, &window));
    ice_expr *args = takes_buckets ? ICE_LIST(ice_expr_retain(buckets)) : ice_list(NULL, 0);
    return bind_made(scope, ice_call(call->name, args), window, out);
}

ice__form_family ice__window_forms = {
    {"over", bind_over},
    {"cumsum", bind_cumulative},
    {"cummean", bind_cumulative},
    {"cummin", bind_cumulative},
    {"cummax", bind_cumulative},
    {"cumany", bind_cumulative},
    {"cumall", bind_cumulative},
    {"rank", bind_ranking_by_column},
    {"dense_rank", bind_ranking_by_column},
    {"percent_rank", bind_ranking_by_column},
    {"cume_dist", bind_ranking_by_column},
    {"ntile", bind_ranking_by_column},
    {0},
};
