/* The functions of lists that lie side by side (kernel/nested/aligned.h), and the forms that give
 * them their lambdas. Such a lambda is closed: it sees nothing but its parameters. */
#include "kernel/nested/aligned.h"

#include "plan/catalog.h"
#include "plan/functions/expect.h"

static const ice__type *items_of(const ice__signature *call, size_t arg) {
    return ice__item_type(call->args[arg]->type);
}

static ice_error *give_list_of(ice__signature *call, const ice__type *item) {
    ICE__NEED(call->type = ice__list_type(call->planner->arena, item));
    return NULL;
}

static ice_error *cast_items(ice__signature *call, size_t arg, const ice__type *item) {
    return ice__cast_argument(call, arg, ice__list_type(call->planner->arena, item));
}

/* Outside a fold, and in one that takes a row at a time, a run has one row. */
static ice_error *bind_run(ice__signature *call) {
    const ice__term *value = call->args[0];
    if (!ice__term_has(value, ICE__TERM_COLUMN) || ice__term_has(value, ICE__TERM_STATE) ||
        ice__term_has(value, ICE__TERM_PARAMETER))
        return ice__fail(ICE_INVALID, "needs a value that depends on the row alone");
    call->kernel = ice__make_list;
    return give_list_of(call, value->type);
}

/* The forms of these names check the lists, and pass the lambda last. */
static ice_error *bind_with_lambda(ice__signature *call) {
    const ice__term *lambda = call->args[call->arg_count - 1];
    if (lambda->kind != ICE__TERM_LAMBDA)
        return ice__wrong_type(call, call->arg_count - 1, "a lambda");
    ICE__TRY(ice__bind_plain(call));
    return call->kernel == ice__reduce_lists ? NULL : give_list_of(call, lambda->type);
}

static ice_error *bind_spread(ice__signature *call) {
    ICE__TRY(ice__bind_plain(call));
    return give_list_of(call, call->args[0]->type);
}

static ice_error *bind_take(ice__signature *call) {
    ICE__TRY(ice__bind_plain(call));
    const ice__type *places = items_of(call, 1), *plain = ICE__TYPE(INT32);
    ICE__NEED(plain = ice__list_type(call->planner->arena, plain));
    for (; places->kind == ICE__LIST; places = ice__item_type(places)) {
        ICE__TRY(give_list_of(call, call->type));
        ICE__NEED(plain = ice__list_type(call->planner->arena, plain));
    }
    if (!ice__is_integer(places)) return ice__wrong_type(call, 1, "an array of integers");
    return ice__cast_argument(call, 1, plain);
}

static ice_error *bind_places(ice__signature *call) {
    ICE__TRY(ice__bind_plain(call));
    if (items_of(call, 0)->kind != ICE__BOOL)
        return ice__wrong_type(call, 0, "an array of booleans");
    return give_list_of(call, ICE__TYPE(INT32));
}

static ice_error *bind_regroup(ice__signature *call) {
    ice__arena *arena = call->planner->arena;
    ICE__TRY(ice__bind_plain(call));
    ICE__TRY(ice__terms_unify(call->planner, call->args, 2));
    ICE__TRY(give_list_of(call, ICE__TYPE(INT32)));
    const ice__type *places = call->type;
    ICE__TRY(give_list_of(call, places));
    ice__field fields[] = {[ICE__REGROUPED_KEYS] = {"keys", call->args[0]->type},
                           [ICE__REGROUPED_BEFORE] = {"before", places},
                           [ICE__REGROUPED_PLACES] = {"places", call->type},
                           [ICE__REGROUPED_FIRSTS] = {"firsts", places}};
    ICE__NEED(call->type = ice__struct_type(arena, (ice__schema){fields, ICE__COUNT(fields)}));
    return NULL;
}

static ice_error *bind_add_items(ice__signature *call) {
    ICE__TRY(ice__bind_plain(call));
    if (call->type->kind != ICE__INT64 && call->type->kind != ICE__FLOAT64)
        return ice__wrong_type(call, 0, "int64 or float64");
    return cast_items(call, 1, call->type);
}

static ice_error *bind_moments(ice__signature *call) {
    ICE__TRY(ice__bind_as(call, (ice__plain_function){".l", NULL, ice__update_moments}));
    ice__schema fields = call->type->children;
    bool fits = call->type->kind == ICE__STRUCT && fields.count == 2 * (call->arg_count - 1);
    for (size_t i = 0; fits && i < fields.count; i++)
        fits = fields.fields[i].type->kind == ICE__FLOAT64;
    if (!fits) return ice__wrong_type(call, 0, "a struct of two floats for each array");
    for (size_t arg = 1; arg < call->arg_count; arg++)
        ICE__TRY(cast_items(call, arg, ICE__TYPE(FLOAT64)));
    return NULL;
}

#define ROW(name, label, count, flags, bind, ...)                                                  \
    ICE__ROW(name, label, count, count, flags, NULL, bind, __VA_ARGS__)
#define LAMBDA_ROW(name, label, least, flags, kernel)                                              \
    ICE__ROW(name, label, least, ICE__ANY_COUNT, (flags) | ICE__CAN_FAIL, NULL, bind_with_lambda,  \
             ".", NULL, kernel)
#define PLACE_ROW(name, label, ...)                                                                \
    ROW(name, label, 1, 0, ice__bind_plain, "l", ICE__TYPE(INT64), __VA_ARGS__)

ice__function_family ice__aligned_functions = {
    {"run", "Run", ICE__SCALAR, 1, 1, ICE__SEES_NULLS, bind_run},
    LAMBDA_ROW("each", "Each", 2, 0, ice__each_item),
    LAMBDA_ROW("reduce", "Reduce", 3, ICE__SEES_NULLS, ice__reduce_lists),
    LAMBDA_ROW("accumulate", "Accumulate", 3, ICE__SEES_NULLS, ice__accumulate_lists),
    ROW("spread", "Spread", 2, ICE__SEES_NULLS, bind_spread, ".l", NULL, ice__spread_value),
    ROW("take", "Take", 2, 0, bind_take, "l", NULL, ice__take_places),
    ROW("places", "Places", 1, 0, bind_places, "l", NULL, ice__places_not_false),
    ROW("regroup", "Regroup", 2, 0, bind_regroup, "l", NULL, ice__regroup),
    ROW("complete", "Complete", 1, 0, ice__bind_plain, "l", NULL, ice__complete_list),
    ROW("add_items", "AddItems", 2, 0, bind_add_items, ".l", NULL, ice__add_items),
    {"update_moments", "UpdateMoments", ICE__SCALAR, 2, 3, ICE__CAN_FAIL, bind_moments},
    PLACE_ROW("place_of_min", "PlaceOfMin", ice__place_of_extreme, &(const bool){false}),
    PLACE_ROW("place_of_max", "PlaceOfMax", ice__place_of_extreme, &(const bool){true}),
    PLACE_ROW("place_of_null", "PlaceOfNull", ice__place_of_null),
    {0},
};

/* The lambda has a parameter for each value: the first `whole` as they are, then their items. */
static ice_error *bind_closed_body(const ice__scope *scope, const ice_expr *lambda,
                                   ice__term_list values, size_t whole, const ice__term **out) {
    ice__scope inner = *scope;
    ice__local *locals = NULL;
    inner.checked = &(ice__memo){.arena = scope->planner.arena};
    inner.parameters = NULL;
    ICE__NEW(locals, scope->planner.arena, values.count);
    for (size_t i = 0; i < values.count; i++) {
        const ice__type *type = values.items[i]->type;
        if (i >= whole && type->kind != ICE__LIST)
            return ice__fail(ICE_TYPE, "needs an array, not %s",
                             ice__type_name(scope->planner.arena, type));
        ice__term parameter = {ICE__TERM_PARAMETER, i < whole ? type : ice__item_type(type), i};
        locals[i] = (ice__local){.name = "", .next = inner.parameters};
        ICE__TRY(ice__expr_text(lambda->items[i + 1], "a parameter's name", &locals[i].name));
        ICE__TRY(ice__term_make(&scope->planner, &parameter, &locals[i].term));
        inner.parameters = &locals[i];
    }
    ICE__TRY(ice__bind(&inner, lambda->items[0], out));
    if ((*out)->is_volatile ||
        (*out)->kinds & ~(1U << ICE__TERM_CONSTANT | 1U << ICE__TERM_CALL | 1U << ICE__TERM_LAMBDA |
                          1U << ICE__TERM_PARAMETER))
        return ice__fail(ICE_INVALID, "the lambda may use only its parameters and constants");
    return whole ? ice__term_cast(&scope->planner, *out, values.items[0]->type, false, out) : NULL;
}

static ice_error *bind_closed_lambda(const ice__scope *scope, const ice_expr *call,
                                     const ice__term **out) {
    const ice__planner *planner = &scope->planner;
    const ice_expr *lambda = call->count ? call->items[call->count - 1] : NULL;
    if (!lambda || !ice__expr_calls(lambda, "lambda") || lambda->count != call->count)
        return ice__fail(ICE_INVALID, "%s ends with a lambda that has a parameter for each value",
                         call->name);
    ice__term_list args = {0};
    const ice__term *term = NULL;
    for (size_t i = 0; i + 1 < call->count; i++) {
        ICE__TRY(ice__bind(scope, call->items[i], &term));
        ICE__TRY(ice__term_list_add(planner->arena, &args, term));
    }
    size_t whole = args.count && !ice__expr_calls(call, "each");
    ICE__TRY(ice__error_in(bind_closed_body(scope, lambda, args, whole, &term), "%s", call->name));
    ICE__TRY(ice__term_make(
        planner, &(ice__term){ICE__TERM_LAMBDA, term->type, .args = ICE__TERMS(term)}, &term));
    ICE__TRY(ice__term_list_add(planner->arena, &args, term));
    return ice__blame(scope, call, ice__term_call(planner, call->name, ice__terms_of(args), out));
}

ice__form_family ice__aligned_forms = {
    {"each", bind_closed_lambda},
    {"reduce", bind_closed_lambda},
    {"accumulate", bind_closed_lambda},
    {0},
};
