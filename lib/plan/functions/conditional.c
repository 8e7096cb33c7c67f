/* Functions that choose among values. Most are short for `cases`. */
#include "column/cell.h"
#include "kernel/scalar/choose.h"
#include "kernel/scalar/compare.h"
#include "plan/catalog.h"

/* A chain of ifelse becomes one `cases`, up to this many arguments: each link copies them all. */
enum { MAX_MERGED_ARGS = 64 };

/* Checks the conditions, gives the values one type, and supplies a missing `otherwise`. */
static ice_error *check_cases(ice__signature *call, const ice__term ***values, size_t *count) {
    const ice__planner *planner = call->planner;
    *count = call->arg_count / 2;
    ICE__NEW(*values, planner->arena, *count + 1);
    for (size_t i = 0; i < *count; i++) {
        if (call->args[2 * i]->type->kind > ICE__BOOL)
            return ice__wrong_type(call, 2 * i, "a boolean");
        ICE__TRY(ice__cast_argument(call, 2 * i, ICE__TYPE(BOOL)));
        (*values)[i] = call->args[2 * i + 1];
    }
    (*values)[*count] = call->args[call->arg_count - 1];
    if (call->arg_count % 2 == 0)
        ICE__TRY(ice__term_literal(planner, ICE__TYPE(NULL), NULL, &(*values)[*count]));
    return ice__terms_unify(planner, *values, *count + 1);
}

/* If every value is a constant string, they become the dictionary of the result. */
static ice_error *prepare_labels(ice__signature *call) {
    if (call->type->storage != ICE__TEXT) return NULL;
    size_t count = call->arg_count / 2 + 1;
    ice__vector *values, *labels;
    ICE__NEW(values, call->planner->arena, count);
    for (size_t i = 0; i < count; i++) {
        const ice__term *value = call->args[ICE__MIN(2 * i + 1, call->arg_count - 1)];
        if (value->kind != ICE__TERM_CONSTANT) return NULL;
        values[i] = value->value;
    }
    const ice__term *list;
    ICE__NEW(labels, call->planner->arena, 1);
    ICE__TRY(ice__constant_list(call->planner, call->type, values, count, &list));
    ICE__TRY(ice__constant_items(call->planner, list, labels, &count));
    labels->entry_count = count;
    labels->dictionary_id = ice__new_dictionary_id(labels);
    call->options = labels;
    return NULL;
}

static ice_error *bind_cases(ice__signature *call) {
    ice__arena *arena = call->planner->arena;
    const ice__term **values;
    size_t count, kept = 0;
    ICE__TRY(check_cases(call, &values, &count));

    ice__term_list args = {0};
    for (; kept < count; kept++) {
        const ice__term *condition = call->args[2 * kept];
        if (condition->kind != ICE__TERM_CONSTANT) {
            ICE__TRY(ice__term_list_add(arena, &args, condition));
            ICE__TRY(ice__term_list_add(arena, &args, values[kept]));
        } else if (!ice__term_is_null(condition) && ice__cell_integer(&condition->value, 0)) {
            break;
        }
    }
    const ice__term *otherwise = values[kept];
    if (!args.count) {
        call->rewritten = otherwise;
        return NULL;
    }
    bool merges = ice__term_calls(otherwise, "cases") && otherwise->args.count < MAX_MERGED_ARGS;
    ice__terms rest = merges ? otherwise->args : (ice__terms){&otherwise, 1};
    for (size_t i = 0; i < rest.count; i++)
        ICE__TRY(ice__term_list_add(arena, &args, rest.items[i]));

    call->args = args.items;
    call->arg_count = args.count;
    call->type = otherwise->type;
    call->kernel = ice__cases_kernel;
    return prepare_labels(call);
}

/* Unifies the arguments and drops NULL constants. A lone argument is the result. */
static ice_error *bind_among_values(ice__signature *call, ice__kernel kernel) {
    ICE__TRY(ice__terms_unify(call->planner, call->args, call->arg_count));
    size_t kept = 0;
    for (size_t i = 0; i < call->arg_count; i++)
        if (!ice__term_is_null(call->args[i])) call->args[kept++] = call->args[i];
    if (kept <= 1) call->rewritten = call->args[0];
    call->arg_count = kept;
    call->type = call->args[0]->type;
    call->kernel = kernel;
    call->options = call->function->data;
    return NULL;
}

static ice_error *bind_coalesce(ice__signature *call) {
    return bind_among_values(call, ice__coalesce_kernel);
}

static ice_error *bind_extreme(ice__signature *call) {
    return bind_among_values(call, ice__extreme_kernel);
}

static ice_error *bind_alias(ice__signature *call) {
    return ice__rewrite_as(call, call->function->data, (ice__terms){call->args, call->arg_count});
}

static ice_error *null_where(ice__signature *call, const ice__term *condition,
                             const ice__term *value) {
    const ice__term *null;
    ICE__TRY(ice__term_literal(call->planner, value->type, NULL, &null));
    return ice__rewrite_as(call, "cases", ICE__TERMS(condition, null, value));
}

static ice_error *bind_nullif(ice__signature *call) {
    const ice__term *equal;
    ICE__TRY(ice__term_call(call->planner, "eq", ICE__TERMS(call->args[0], call->args[1]), &equal));
    ICE__TRY(ice__terms_unify(call->planner, call->args, 2));
    return null_where(call, equal, call->args[0]);
}

/* The result keeps the value's type if the bounds fit it, so integers clip to 0.0 as integers. */
static ice_error *bind_clip(ice__signature *call) {
    const ice__planner *planner = call->planner;
    const ice__term *value = call->args[0], *clipped = value, *missing;
    for (size_t i = call->arg_count - 1; i > 0; i--) {
        const ice__term *bound = call->args[i];
        ice__nearest nearest = {0};
        if (bound->kind == ICE__TERM_CONSTANT && !ice__term_is_null(bound))
            ICE__TRY(ice__constant_nearest(planner, bound, value->type, &nearest));
        if (nearest.found && !nearest.order)
            ICE__TRY(ice__term_constant(planner, &nearest.value, &bound));
        ICE__TRY(ice__term_call(planner, i == 1 ? "greatest" : "least", ICE__TERMS(clipped, bound),
                                &clipped));
    }
    ICE__TRY(ice__term_call(planner, "isnull", ICE__TERMS(value), &missing));
    return null_where(call, missing, clipped);
}

#define EXTREME(name, label, DISPLACES)                                                            \
    {                                                                                              \
        name, label, ICE__SCALAR, 1, ICE__ANY_COUNT, ICE__SEES_NULLS, bind_extreme,                \
            &(const ice__comparison) {                                                             \
            DISPLACES                                                                              \
        }                                                                                          \
    }

ice__function_family ice__conditional_functions = {
    {"cases", "SearchedCase", ICE__SCALAR, 2, ICE__ANY_COUNT, ICE__SEES_NULLS | ICE__GUARDS_IF,
     bind_cases},
    {"ifelse", "IfElse", ICE__SCALAR, 3, 3, 0, bind_alias, "cases",
     "condition,true_expr,false_expr"},
    {"coalesce", "Coalesce", ICE__SCALAR, 1, ICE__ANY_COUNT, ICE__SEES_NULLS | ICE__GUARDS_ON_NULL,
     bind_coalesce},
    {"fill_null", "Coalesce", ICE__SCALAR, 2, 2, 0, bind_alias, "coalesce", "value,fill_value"},
    {"nullif", "NullIf", ICE__SCALAR, 2, 2, 0, bind_nullif, NULL, "value,null_if_expr"},
    EXTREME("least", "Least", ICE__IS_BELOW),
    EXTREME("greatest", "Greatest", ICE__IS_ABOVE),
    {"clip", "Clip", ICE__SCALAR, 2, 3, 0, bind_clip, NULL, "value,lower,upper"},
    {0},
};
