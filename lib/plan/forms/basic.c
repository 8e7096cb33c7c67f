/* The forms that take a type, a direction or a local name. */
#include "plan/catalog.h"

static ice_error *bind_cast(const ice__scope *scope, const ice_expr *call, const ice__term **out) {
    const ice__term *value = NULL;
    const ice__type *type = NULL;
    const char *type_name = "";
    ICE__TRY(ice__bind(scope, ice__expr_argument(call, 0), &value));
    ICE__TRY(ice__expr_text(ice__expr_argument(call, 1), "a cast's type", &type_name));
    ICE__TRY(ice__type_parse(scope->planner.arena, type_name, &type));
    bool or_null = ice__expr_calls(call, "try_cast");
    return ice__blame(scope, call, ice__term_cast(&scope->planner, value, type, or_null, out));
}

static ice_error *expand_sort_keys(const ice__scope *scope, const ice_expr *call,
                                   ice__named_terms *out) {
    ice__term key = {ICE__TERM_SORT_KEY, .descending = ice__expr_calls(call, "desc")};
    const ice_expr *nulls_first = ice__expr_option(call, "nulls_first");
    ICE__TRY(ice__expr_check_options(call, "nulls_first"));
    ICE__TRY(ice__expr_bool(nulls_first ? nulls_first : ice__expr_argument(call, 1),
                            "nulls_first=", &key.nulls_first));
    size_t first = out->terms.count;
    ICE__TRY(ice__bind_columns(scope, ice__expr_argument(call, 0), out));
    for (size_t i = first; i < out->terms.count; i++) {
        const ice__term *value = out->terms.items[i];
        key.type = value->type;
        key.args = value->kind == ICE__TERM_SORT_KEY ? value->args : (ice__terms){&value, 1};
        ICE__TRY(ice__term_make(&scope->planner, &key, &out->terms.items[i]));
    }
    return NULL;
}

static ice_error *bind_where(const ice__scope *scope, const ice_expr *call, const ice__term **out) {
    ICE__TRY(ice__bind(scope, ice__expr_argument(call, 0), out));
    return ice__restrict_aggregates(scope, ice__expr_argument(call, 1), out);
}

static ice_error *bind_local(const ice__scope *scope, const ice_expr *call, const ice__term **out) {
    bool is_state = ice__expr_calls(call, "state");
    const char *name = "";
    ICE__TRY(ice__expr_text(ice__expr_argument(call, 0), "a name", &name));
    const ice__local *local = ice__local_find(is_state ? scope->states : scope->parameters, name);
    if (local) {
        *out = local->term;
        return NULL;
    }
    if (is_state && !scope->states)
        return ice__fail(ICE_INVALID, "the state \"%s\" is used outside a fold's step", name);
    return ice__fail(ICE_INVALID, "unknown %s \"%s\"", call->name, name);
}

ice__form_family ice__basic_forms = {
    {"cast", bind_cast},
    {"try_cast", bind_cast},
    {"asc", .expand = expand_sort_keys},
    {"desc", .expand = expand_sort_keys},
    {"where", bind_where},
    {"parameter", bind_local},
    {"state", bind_local},
    {0},
};
