/* Calls, with all that they may have: lambdas, DISTINCT, ORDER BY, FILTER and OVER. */
#include "lang/sql/functions.h"
#include "plan/functions/expect.h"
#include "plan/subquery/subquery.h"

/* The bits of a WindowDef's frameOptions. Each of a frame's start is followed by that of its end.
 */
enum {
    FRAME_IS_GIVEN = 0x1,
    FRAME_OF_ROWS = 0x4,
    FRAME_OF_GROUPS = 0x8,
    STARTS_AT_ROW = 0x200,
    STARTS_BEFORE = 0x800,
    STARTS_AFTER = 0x2000,
    FRAME_EXCLUDES = 0x38000
};

#define DATE_PARTS                                                                                 \
    "millennium century decade year years yr y isoyear quarter quarters month months mon week "    \
    "weeks w weekofyear yearweek "                                                                 \
    "day days d dayofmonth dayofyear doy dayofweek dow weekday isodow hour hours hr h minute "     \
    "minutes min m "                                                                               \
    "second seconds sec s millisecond milliseconds ms microsecond microseconds us epoch"

static const ice__sql_token *token_of(const ice__sql_scope *scope, const cJSON *tree) {
    return ice__sql_token_of(&scope->lowering->syntax, tree);
}

static ice_error *bind_order(const ice__sql_scope *scope, const cJSON *body, const char *key,
                             ice__term_list *out) {
    ICE__SQL_EACH(item, body, key) {
        const ice__term *term = NULL;
        ICE__TRY(ice__sql_bind(scope, ice__sql_get(item->child, "node"), &term));
        ICE__TRY(ice__sql_sort_key(scope, item->child, term, &term));
        ICE__TRY(ice__term_list_add(scope->arena, out, term));
    }
    return NULL;
}

/* ---- Windows --------------------------------------------------------------------------------- */

typedef struct window {
    ice__term_list partition, order;
    const cJSON *framed; /* the WindowDef that gives a frame, or NULL */
    int64_t neighbour;   /* -1 or 1 if the frame is instead all the rows before or after */
} window;

/* A window may build on one that the WINDOW clause defines before `end`. */
static ice_error *bind_window(const ice__sql_scope *scope, const cJSON *definition,
                              const char *base, const cJSON *end, window *out) {
    const cJSON *named = ice__sql_first(scope->select, "windowClause");
    while (base && named != end && !ice__sql_same_name(ice__sql_text(named->child, "name"), base))
        named = named->next;
    if (base && named == end) return ice__fail(ICE_INVALID, "there is no window \"%s\"", base);
    if (base)
        ICE__TRY(
            bind_window(scope, named->child, ice__sql_text(named->child, "refname"), named, out));
    if (ice__sql_number(definition, "frameOptions") & FRAME_IS_GIVEN) out->framed = definition;
    ICE__TRY(ice__sql_bind_all(scope, definition, "partitionClause", &out->partition));
    return bind_order(scope, definition, "orderClause", &out->order);
}

static ice_error *bind_bound(const ice__sql_scope *scope, const cJSON *framed, bool is_end,
                             const ice__term **out) {
    int options = framed   ? ice__sql_number(framed, "frameOptions") >> is_end
                  : is_end ? STARTS_AT_ROW
                           : 0;
    if (options & STARTS_AT_ROW) return ice__sql_integer(scope, 0, out);
    if (!(options & (STARTS_BEFORE | STARTS_AFTER)))
        return ice__sql_null(scope, ICE__TYPE(NULL), out);
    ICE__TRY(ice__sql_bind(scope, ice__sql_get(framed, is_end ? "endOffset" : "startOffset"), out));
    if (ice__term_is_null(*out)) return ice__fail(ICE_INVALID, "a frame's bound is NULL");
    if (ice__constant_string(*out))
        ICE__TRY(ice__term_cast(scope->planner, *out, ICE__TYPE(INTERVAL), false, out));
    return options & STARTS_BEFORE ? ice__term_call(scope->planner, "negate", ICE__TERMS(*out), out)
                                   : NULL;
}

static ice_error *apply_window(const ice__sql_scope *scope, const window *over, const char *unit,
                               ice__terms bounds, const ice__term **term) {
    ice__scope slots = scope->lowering->scope;
    ice_expr *value = ice__sql_slot(&slots, *term);
    ice_expr *partition = ice__sql_slots(&slots, ice__terms_of(over->partition));
    ice_expr *order = ice__sql_slots(&slots, ice__terms_of(over->order));
    ice_expr *frame = ice__sql_slots(&slots, bounds);
    return ice__sql_check(&slots,
                          ICE__CALL("over", value, ice_option("group_by", partition),
                                    ice_option("order_by", order), ice_option(unit, frame)),
                          term);
}

/* A frame of GROUPS is a range of the rows' dense ranks. */
static ice_error *order_by_groups(const ice__sql_scope *scope, window *over) {
    const ice__term *rank = NULL;
    ICE__TRY(ice__term_call(scope->planner, "dense_rank", (ice__terms){0}, &rank));
    ICE__TRY(apply_window(scope, over, "rows", (ice__terms){0}, &rank));
    over->order = (ice__term_list){0};
    return ice__sql_add_keys(scope, ICE__TERMS(rank), &over->order);
}

static ice_error *take_over(const ice__sql_scope *scope, window *over, const ice__term **term) {
    const ice__term *bounds[2];
    if (over->neighbour) {
        ICE__TRY(ice__sql_null(scope, ICE__TYPE(NULL), &bounds[over->neighbour > 0]));
        ICE__TRY(ice__sql_integer(scope, over->neighbour, &bounds[over->neighbour < 0]));
        return apply_window(scope, over, "rows", (ice__terms){bounds, 2}, term);
    }
    int options = ice__sql_number(over->framed, "frameOptions");
    if (options & FRAME_EXCLUDES) return ice__sql_unsupported("a frame with EXCLUDE");
    if (options & FRAME_OF_GROUPS) ICE__TRY(order_by_groups(scope, over));
    for (size_t i = 0; i < 2; i++) ICE__TRY(bind_bound(scope, over->framed, i, &bounds[i]));
    return apply_window(scope, over, options & FRAME_OF_ROWS ? "rows" : "range",
                        (ice__terms){bounds, over->framed || over->order.count ? 2 : 0}, term);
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
            ICE__TRY(ice__text_term(scope->planner, ice__string_from(field, strlen(field)), &term));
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
static ice_error *take_within_group(ice__sql_call *call, const char *name, ice__term_list *args) {
    const ice__sql_scope *scope = call->scope;
    if (!ice__sql_among(name, "percentile_cont percentile_disc quantile_cont quantile_disc mode"))
        return NULL;
    if (call->order.count != 1 || args->count > 1)
        return ice__fail(ICE_INVALID, "%s takes one value to order by", name);
    const ice__term *key = call->order.items[0], *fraction = args->count ? args->items[0] : NULL;
    if (key->descending && fraction && strstr(name, "disc"))
        return ice__sql_unsupported("a discrete percentile in descending order");
    if (key->descending && fraction) {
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
static ice_error *skip_nulls(ice__sql_call *call, const char **name, ice__terms args,
                             window *over) {
    if (call->where || args.count != 1 ||
        !ice__sql_among(*name, "first first_value last last_value lag lead"))
        return ice__sql_unsupported(
            "IGNORE NULLS, other than for one argument of first_value, last_value, lag or lead,");
    over->neighbour = ice__sql_among(*name, "lead") - ice__sql_among(*name, "lag");
    if (over->neighbour) *name = over->neighbour > 0 ? "first" : "last";
    return ice__term_call(call->scope->planner, "notnull", args, &call->where);
}

/* ---- Calls ----------------------------------------------------------------------------------- */

static ice_error *apply_call(ice__sql_call *call, const char *name, ice__term_list args,
                             const ice__term **out) {
    const ice__sql_scope *scope = call->scope;
    if (ice__sql_among(name, "extract date_part datepart") && args.count == 2 &&
        ice__constant_string(args.items[0])) {
        ICE__TRY(ice__first_text(scope->arena, &args.items[0]->value, &name));
        if (!ice__sql_among(name, DATE_PARTS))
            return ice__fail(ICE_INVALID, "a date has no part \"%s\"", name);
        return ice__sql_call_function(scope, ice__sql_among(name, "min") ? "minute" : name,
                                      ICE__TERMS(args.items[1]), out);
    }
    if (ice__sql_among(name, "unnest") && args.count == 1) {
        ice__scope slots = scope->lowering->scope;
        ice_expr *list = ice__sql_slot(&slots, args.items[0]);
        return ice__sql_check(&slots, ice_call("unnest", list), out);
    }
    if (ice__sql_among(name, "count") && call->distinct && args.count) name = "nunique";
    if (ice__sql_among(name, "min max")) call->distinct = false;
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
    /* That would aggregate the outer query's rows, and not the subquery's. */
    unsigned subqueries = 0;
    if (!has_window && !(below & 1U << ICE__TERM_COLUMN))
        ICE__TRY(ice__sql_subquery_kinds(call->scope, args, &subqueries));
    return subqueries & 1U << ICE__OUTER_VALUE
               ? ice__sql_unsupported("an aggregate of nothing but an outer query's columns")
               : NULL;
}

ice_error *ice__sql_bind_call(const ice__sql_scope *scope, const cJSON *body,
                              const ice__term **out) {
    const char *name = ice__sql_last_name(body, "funcname");
    const cJSON *definition = ice__sql_get(body, "over"),
                *qualifier = ice__sql_first(body, "funcname");
    if (qualifier->next && !ice__sql_among(ice__sql_string(qualifier), "pg_catalog main"))
        return ice__sql_unsupported("a call after a dot");
    ice__sql_scope inner = *scope;
    inner.prefers_outputs = scope->prefers_outputs && !ice__sql_is_aggregate(name);
    ice__sql_call call = {&inner, .distinct = ice__sql_get(body, "agg_distinct") != NULL};
    ice__term_list args = {0}, order = {0};
    window over = {0};
    ICE__TRY(bind_arguments(&inner, body, name, &args));
    ICE__TRY(bind_order(&inner, body, "agg_order", &order));
    call.order = ice__terms_of(order);
    if (ice__sql_get(body, "agg_within_group")) ICE__TRY(take_within_group(&call, name, &args));
    const cJSON *filter = ice__sql_get(body, "agg_filter");
    if (filter) ICE__TRY(ice__sql_bind(&inner, filter, &call.where));
    if (filter) ICE__TRY(ice__sql_need_truth(scope, &call.where));
    if (definition && ignores_nulls(token_of(scope, body)))
        ICE__TRY(skip_nulls(&call, &name, ice__terms_of(args), &over));
    const char *base =
        ice__sql_text(definition, ice__sql_get(definition, "name") ? "name" : "refname");
    if (definition) ICE__TRY(bind_window(&inner, definition, base, NULL, &over));
    call.window_order = ice__terms_of(over.order);
    ICE__TRY(apply_call(&call, name, args, out));
    ICE__TRY(check_stage(&call, name, ice__terms_of(args), definition != NULL));
    return definition ? take_over(scope, &over, out) : NULL;
}
