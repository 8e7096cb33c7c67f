/* The verbs that choose, compute and order rows one by one. */
#include <time.h>

#include "column/calendar.h"
#include "plan/catalog.h"

static ice_error *bind_select(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    ice__named_terms columns = {0};
    ICE__TRY(ice__bind_columns(scope, arguments, &columns));
    if (!columns.terms.count) return ice__fail(ICE_INVALID, "needs at least one column");
    return ice__lower_projection(scope, columns, out);
}

static ice_error *bind_mutate(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    ice__arena *arena = scope->planner.arena;
    const ice__node *input = scope->inputs[0]->node;
    ice__named_terms changes = {0}, columns = {0};
    ICE__TRY(ice__bind_columns(scope, arguments, &changes));
    ICE__TRY(ice__node_columns(&scope->planner, input, &columns.terms));
    ICE__NEW(columns.names, arena, columns.terms.capacity);
    for (size_t i = 0; i < input->schema.count; i++)
        columns.names[i] = input->schema.fields[i].name;
    for (size_t i = 0; i < changes.terms.count; i++) {
        size_t replaced = ice__schema_find(input->schema, changes.names[i]);
        if (replaced == ICE__NONE)
            ICE__TRY(ice__named_add(arena, &columns, changes.names[i], changes.terms.items[i]));
        else
            columns.terms.items[replaced] = changes.terms.items[i];
    }
    return ice__lower_projection(scope, columns, out);
}

/* Adds a filter by those predicates that have a window function, or by the others. */
static ice_error *add_filter(const ice__scope *scope, ice__terms predicates, bool windowed,
                             const ice__node **node) {
    ice__term_list chosen = {0};
    for (size_t i = 0; i < predicates.count; i++) {
        if (ice__term_has(predicates.items[i], ICE__TERM_ANALYTIC) == windowed)
            ICE__TRY(ice__term_list_add(scope->planner.arena, &chosen, predicates.items[i]));
    }
    ice__terms terms = ice__terms_of(chosen);
    if (!terms.count) return NULL;
    ICE__TRY(ice__lower_rowwise(scope, node, &terms));
    return ice__node_over(&scope->planner, *node, (ice__node){ICE__FILTER, .terms = terms}, node);
}

/* As in ibis, whose SQL has WHERE and then QUALIFY, a window sees the rows that the others keep. */
static ice_error *lower_filter(const ice__scope *scope, ice__terms predicates, ice__relation *out) {
    const ice__node *node = scope->inputs[0]->node;
    ICE__TRY(add_filter(scope, predicates, false, &node));
    ICE__TRY(add_filter(scope, predicates, true, &node));
    return ice__pass_columns(scope, node, out);
}

static ice_error *bind_filter(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    ice__term_list predicates = {0};
    ICE__TRY(ice__bind_predicates(scope, arguments, &predicates));
    return lower_filter(scope, ice__terms_of(predicates), out);
}

/* The days since 1970 of a window's last day. */
static ice_error *snapshot_day(const ice__scope *scope, const ice_expr *snapshot, int64_t *day) {
    if (ice__expr_is_absent(snapshot)) {
        *day = time(NULL) / ICE__SECONDS_PER_DAY;
        scope->result->good_until =
            ICE__MIN(scope->result->good_until, (*day + 1) * ICE__SECONDS_PER_DAY);
        return NULL;
    }
    const ice__term *date = NULL;
    ICE__TRY(ice__bind(scope, snapshot, &date));
    ICE__TRY(ice__term_cast(&scope->planner, date, ICE__TYPE(DATE), true, &date));
    if (date->kind != ICE__TERM_CONSTANT || ice__term_is_null(date))
        return ice__fail(ICE_INVALID, "the snapshot must be one date, such as \"2026-12-31\"");
    *day = *(const int32_t *)date->value.values;
    return NULL;
}

static ice_error *bind_window(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    const ice__planner *planner = &scope->planner;
    const ice_expr *column = ice__expr_argument(arguments, 0);
    const ice_expr *snapshot = ice__expr_option(arguments, "snapshot");
    const ice__term *time = NULL, *span = NULL, *start = NULL, *end = NULL;
    ICE__TRY(ice__bind(scope, column, &time));
    ICE__TRY(ice__bind(scope, ice__expr_argument(arguments, 1), &span));
    if (time->type->kind != ICE__DATE && time->type->kind != ICE__TIMESTAMP) {
        const char *name = NULL;
        ICE__TRY(ice__default_name(scope, column, &name));
        out->blamed = column;
        return ice__fail(ICE_TYPE, "%s is %s, where a date or timestamp is needed", name,
                         ice__type_name(planner->arena, time->type));
    }
    if (span->type->kind != ICE__INTERVAL && span->type->kind != ICE__DURATION)
        return ice__fail(ICE_INVALID, "the span must be an interval");

    int64_t day = 0, midnight = 0;
    ICE__TRY(snapshot_day(scope, snapshot ? snapshot : ice__expr_argument(arguments, 2), &day));
    if (__builtin_mul_overflow(day + 1, ICE__NANOSECONDS_PER_DAY / 1000, &midnight))
        return ice__fail(ICE_VALUE, "the snapshot is out of range");
    const ice__type *instant = ice__temporal_type(planner->arena, ICE__TIMESTAMP, ICE__MICROSECONDS,
                                                  time->type->zone ? "UTC" : NULL);
    ICE__NEED(instant);
    ICE__TRY(ice__term_literal(planner, instant, &midnight, &end));
    ICE__TRY(ice__term_call(planner, "sub", ICE__TERMS(end, span), &start));
    ICE__TRY(ice__term_call(planner, "ge", ICE__TERMS(time, start), &start));
    ICE__TRY(ice__term_call(planner, "lt", ICE__TERMS(time, end), &end));
    ICE__TRY(ice__keep_grouping(scope, out));
    return lower_filter(scope, ICE__TERMS(start, end), out);
}

static ice_error *bind_order_by(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    const ice__relation *input = scope->inputs[0];
    const ice__node *node = input->node;
    ice__term_list keys = {0};
    ICE__TRY(ice__bind_order(scope, arguments, &keys));
    if (input->group_keys) {
        ICE__TRY(ice__keep_grouping(scope, out));
        return ice__scope_join_lists(scope, input->group_order, arguments, &out->group_order);
    }
    ice__node sort = {ICE__SORT, .order = ice__terms_of(keys), .limit = ICE__NO_LIMIT};
    ICE__TRY(ice__lower_rowwise(scope, &node, &sort.order));
    if (keys.count) ICE__TRY(ice__node_over(&scope->planner, node, sort, &node));
    return ice__pass_columns(scope, node, out);
}

static ice_error *bind_limit(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    int64_t rows = INT64_MAX, offset = 0;
    ICE__TRY(ice__expr_integer(ice__expr_argument(arguments, 0), "the number of rows", &rows));
    ICE__TRY(ice__expr_integer(ice__expr_argument(arguments, 1), "the offset", &offset));
    ICE__TRY(ice__expr_integer(ice__expr_option(arguments, "offset"), "the offset", &offset));
    if (rows < 0 || offset < 0)
        return ice__fail(ICE_INVALID, "the rows and the offset cannot be negative");
    const ice__node *node = NULL;
    ice__node limit = {ICE__LIMIT, .limit = rows == INT64_MAX ? ICE__NO_LIMIT : (uint64_t)rows,
                       .offset = (uint64_t)offset};
    ICE__TRY(ice__node_over(&scope->planner, scope->inputs[0]->node, limit, &node));
    return ice__pass_columns(scope, node, out);
}

static ice_error *bind_view(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    (void)arguments;
    return ice__pass_columns(scope, scope->inputs[0]->node, out);
}

ice__verb_family ice__rowwise_verbs = {
    {"select", 1, NULL, true, bind_select},     {"mutate", 1, NULL, true, bind_mutate},
    {"filter", 1, NULL, false, bind_filter},    {"window", 1, "snapshot", true, bind_window},
    {"order_by", 1, NULL, true, bind_order_by}, {"limit", 1, "offset", false, bind_limit},
    {"view", 1, NULL, false, bind_view},        {0},
};
