/* The forms of nested values: structs from named fields, lambdas over lists, and unnest. */
#include "plan/functions/expect.h"
#include "plan/scope.h"

#define MAX_PARAMETERS 2 /* an item and its index */

static ice_error *bind_struct(const ice__scope *scope, const ice_expr *call,
                              const ice__term **out) {
    ice__named_terms fields = {0};
    for (size_t i = 0; i < call->count; i++)
        ICE__TRY(ice__bind_columns(scope, call->items[i], &fields));
    if (!fields.terms.count) return ice__fail(ICE_INVALID, "a struct needs a field");
    ice__term_list args = {0};
    for (size_t i = 0; i < fields.terms.count; i++) {
        const ice__term *name = NULL;
        ICE__TRY(ice__text_term(&scope->planner,
                                ice__string_from(fields.names[i], strlen(fields.names[i])), &name));
        ICE__TRY(ice__term_list_add_all(scope->planner.arena, &args,
                                        ICE__TERMS(name, fields.terms.items[i])));
    }
    return ice__blame(scope, call,
                      ice__term_call(&scope->planner, "struct", ice__terms_of(args), out));
}

static ice_error *bind_list_argument(const ice__scope *scope, const ice_expr *call,
                                     const ice__term **out) {
    ICE__TRY(ice__bind(scope, ice__expr_argument(call, 0), out));
    if ((*out)->type->kind == ICE__LIST) return NULL;
    return ice__blame(scope, call,
                      ice__fail(ICE_TYPE, "needs an array, not %s",
                                ice__type_name(scope->planner.arena, (*out)->type)));
}

/* An inner lambda numbers its parameters on from those of the lambdas around it. */
static size_t next_parameter(const ice__local *locals) {
    size_t next = 0;
    for (; locals; locals = locals->next)
        if (locals->term->kind == ICE__TERM_PARAMETER)
            next = ICE__MAX(next, locals->term->index + 1);
    return next;
}

static ice_error *bind_body(const ice__scope *scope, const ice_expr *lambda, const ice__type *item,
                            size_t first, const ice__term **out) {
    if (!lambda || !ice__expr_calls(lambda, "lambda") || lambda->count < 2 ||
        lambda->count > 1 + MAX_PARAMETERS)
        return ice__fail(ICE_INVALID,
                         "map and filter need a lambda of an item, or of an item and its index");
    ice__scope inner = *scope;
    inner.checked = &(ice__memo){.arena = scope->planner.arena};
    ice__local locals[MAX_PARAMETERS];
    for (size_t i = 0; i < MAX_PARAMETERS; i++) {
        locals[i] = (ice__local){.name = "", .next = inner.parameters};
        ICE__TRY(ice__expr_text(ice__expr_argument(lambda, i + 1), "a parameter's name",
                                &locals[i].name));
        ice__term parameter = {ICE__TERM_PARAMETER, i ? ICE__TYPE(INT64) : item, first + i};
        ICE__TRY(ice__term_make(&scope->planner, &parameter, &locals[i].term));
        inner.parameters = &locals[i];
    }
    return ice__bind(&inner, lambda->items[0], out);
}

/* What is computed apart from the rows of a list cannot see its items. */
static ice_error *check_body(void *context, const ice__term *term, const ice__term **out) {
    (void)context;
    if (!ice__term_has(term, ICE__TERM_PARAMETER)) *out = term;
    bool is_apart = term->kind == ICE__TERM_AGGREGATE || term->kind == ICE__TERM_ANALYTIC ||
                    term->kind == ICE__TERM_SUBQUERY || term->kind == ICE__TERM_UNNEST;
    if (*out || !is_apart) return NULL;
    return ice__fail(
        ICE_INVALID,
        "a lambda's parameter cannot be used in an aggregate, a window, a subquery or unnest");
}

static ice_error *bind_with_lambda(const ice__scope *scope, const ice_expr *call,
                                   const ice__term **out) {
    const ice__planner *planner = &scope->planner;
    const ice__term *list = NULL, *body = NULL, *lambda = NULL;
    size_t first = next_parameter(scope->parameters);
    ICE__TRY(bind_list_argument(scope, call, &list));
    ICE__TRY(
        bind_body(scope, ice__expr_argument(call, 1), ice__item_type(list->type), first, &body));
    ICE__TRY(ice__term_rewrite(planner, body, check_body, NULL, &body));
    if (ice__expr_calls(call, "filter")) {
        if (body->type->kind > ICE__BOOL)
            return ice__fail(ICE_TYPE, "an array's filter needs a boolean, not %s",
                             ice__type_name(planner->arena, body->type));
        ICE__TRY(ice__term_cast(planner, body, ICE__TYPE(BOOL), false, &body));
    }
    ice__term draft = {ICE__TERM_LAMBDA, body->type, first, .args = ICE__TERMS(body)};
    ICE__TRY(ice__term_make(planner, &draft, &lambda));
    return ice__term_call(planner, call->name, ICE__TERMS(list, lambda), out);
}

static ice_error *bind_unnest(const ice__scope *scope, const ice_expr *call,
                              const ice__term **out) {
    const ice__term *list = NULL;
    ICE__TRY(bind_list_argument(scope, call, &list));
    ice__term draft = {ICE__TERM_UNNEST, ice__item_type(list->type), .args = ICE__TERMS(list)};
    return ice__term_make(&scope->planner, &draft, out);
}

ice__form_family ice__nested_forms = {
    {"struct", bind_struct},
    {"map", bind_with_lambda},
    {"filter", bind_with_lambda},
    {"unnest", bind_unnest},
    {0},
};
