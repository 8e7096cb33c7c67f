/* Comparisons and logic. A column is left as it is where it can be, so that scans test it cheaply.
 */
#include "column/cell.h"
#include "kernel/scalar/compare.h"
#include "kernel/scalar/logic.h"
#include "plan/catalog.h"
#include "plan/functions/numeric.h"

static const char *const names[] = {
    [ICE__IS_BELOW] = "lt", [ICE__IS_EQUAL] = "eq",   [ICE__IS_AT_MOST] = "le",
    [ICE__IS_ABOVE] = "gt", [ICE__IS_UNEQUAL] = "ne", [ICE__IS_AT_LEAST] = "ge",
};

static bool is_constant(const ice__term *term) { return term->kind == ICE__TERM_CONSTANT; }

static bool sees_nulls(const ice__signature *call) {
    return call->function->flags & ICE__SEES_NULLS;
}

/* Gives the constant on the right the type of the left. If that moves it, the test takes in or
 * gives up the new bound: for integers, x < 2.5 is x <= 2. */
static ice_error *fit_constant(ice__signature *call, ice__comparison comparison) {
    ice__nearest nearest;
    ICE__TRY(ice__constant_nearest(call->planner, call->args[1], call->args[0]->type, &nearest));
    bool is_ordering = comparison != ICE__IS_EQUAL && comparison != ICE__IS_UNEQUAL;
    if (!nearest.found || (nearest.order && !is_ordering)) return NULL;
    ICE__TRY(ice__term_constant(call->planner, &nearest.value, &call->args[1]));
    if (!nearest.order) return NULL;
    unsigned at_bound = ice__comparison_holds(comparison, nearest.order) ? ICE__IS_EQUAL : 0;
    return ice__rewrite_as(call, names[(comparison & ICE__IS_UNEQUAL) | at_bound],
                           ICE__TERMS(call->args[0], call->args[1]));
}

/* A double cannot hold every 64-bit integer, so the kernel gets those too. */
static ice_error *keep_integers(ice__signature *call, ice__compare_options *options) {
    for (size_t side = 0; side < 2; side++) {
        const ice__term *integers = call->args[side];
        if (!ice__is_integer(integers->type) || integers->type->width < sizeof(int64_t) ||
            !ice__is_float(call->args[!side]->type))
            continue;
        ICE__TRY(ice__cast_arguments(call, ICE__TYPE(FLOAT64)));
        const ice__term *args[] = {call->args[0], call->args[1], integers};
        ICE__NEED(call->args = ice__arena_copy(call->planner->arena, args, 1, sizeof args));
        call->arg_count = ICE__COUNT(args);
        options->rounded_side = side;
        break;
    }
    return NULL;
}

static ice_error *bind_comparison(ice__signature *call) {
    ice__compare_options options = *(const ice__compare_options *)call->function->data;
    const ice__term *left = call->args[0], *right = call->args[1];
    if (is_constant(left) && !is_constant(right)) {
        const char *mirrored = names[ice__comparison_mirrored(options.comparison)];
        return ice__rewrite_as(call, sees_nulls(call) ? call->function->name : mirrored,
                               ICE__TERMS(right, left));
    }
    if (ice__term_is_null(right) && sees_nulls(call))
        return ice__rewrite_as(call, "isnull", ICE__TERMS(left));
    if (is_constant(right) && !ice__term_is_null(right) &&
        !ice__type_equal(left->type, right->type))
        ICE__TRY(fit_constant(call, options.comparison));
    if (call->rewritten) return NULL;

    ICE__TRY(keep_integers(call, &options));
    ICE__TRY(ice__terms_unify(call->planner, call->args, 2));
    if (ice__term_is_null(right))
        return ice__term_literal(call->planner, ICE__TYPE(BOOL), NULL, &call->rewritten);
    call->type = ICE__TYPE(BOOL);
    call->kernel = sees_nulls(call) ? ice__identical_kernel : ice__compare_kernel;
    ICE__NEED(call->options = ice__arena_copy(call->planner->arena, &options, 1, sizeof options));
    return NULL;
}

static ice_error *bind_between(ice__signature *call) {
    const ice__term *value = call->args[0], *above, *below;
    ICE__TRY(ice__term_call(call->planner, "ge", ICE__TERMS(value, call->args[1]), &above));
    ICE__TRY(ice__term_call(call->planner, "le", ICE__TERMS(value, call->args[2]), &below));
    return ice__rewrite_as(call, "and", ICE__TERMS(above, below));
}

/* ---- Logic ----------------------------------------------------------------------------------- */

static ice_error *bind_null_test(ice__signature *call) {
    call->type = ICE__TYPE(BOOL);
    call->kernel = *(const ice__kernel *)call->function->data;
    return NULL;
}

static bool are_booleans(const ice__signature *call) {
    return call->args[0]->type->kind <= ICE__BOOL &&
           call->args[call->arg_count - 1]->type->kind <= ICE__BOOL;
}

static ice_error *bind_bitwise(ice__signature *call) {
    ICE__TRY(ice__check_integers(call));
    ICE__TRY(ice__terms_unify(call->planner, call->args, call->arg_count));
    if (call->args[0]->type->kind == ICE__DECIMAL) /* uint64 beside a signed type */
        ICE__TRY(ice__cast_arguments(call, ICE__TYPE(INT64)));
    call->type = call->args[0]->type;
    call->kernel = call->arg_count == 1 ? ice__not_kernel : ice__bitwise_kernel;
    call->options = call->function->data;
    return NULL;
}

/* On integers an operator is another function, of which none of the laws of logic are assumed. */
static ice_error *rewrite_as_bitwise(ice__signature *call) {
    ICE__TRY(ice__check_kinds(call, ICE__UINT64, "a boolean or an integer"));
    const char *name = ice__arena_format(call->planner->arena, "bitwise_%s", call->function->name);
    ICE__NEED(name);
    return ice__rewrite_as(call, name, (ice__terms){call->args, call->arg_count});
}

static ice_error *bind_connective(ice__signature *call) {
    if (!are_booleans(call)) return rewrite_as_bitwise(call);
    ICE__TRY(ice__cast_arguments(call, ICE__TYPE(BOOL)));
    ice__connective connective = *(const ice__connective *)call->function->data;
    if (connective == ICE__XOR)
        return ice__rewrite_as(call, "ne", ICE__TERMS(call->args[0], call->args[1]));
    for (size_t i = 0; i < 2; i++) {
        const ice__term *side = call->args[i];
        if (!is_constant(side) || ice__term_is_null(side)) continue;
        bool settles = ice__cell_integer(&side->value, 0) == (connective == ICE__OR);
        call->rewritten = settles ? side : call->args[!i];
        return NULL;
    }
    call->type = ICE__TYPE(BOOL);
    call->kernel = ice__connective_kernel;
    call->options = call->function->data;
    return NULL;
}

/* The order of values is total, so every comparison has an opposite. */
static ice_error *bind_not(ice__signature *call) {
    if (!are_booleans(call)) return rewrite_as_bitwise(call);
    ICE__TRY(ice__cast_arguments(call, ICE__TYPE(BOOL)));
    const ice__term *inner = call->args[0];
    if (inner->kernel == ice__compare_kernel && inner->args.count == 2) {
        ice__comparison comparison = ((const ice__compare_options *)inner->detail)->comparison;
        return ice__rewrite_as(call, names[ice__comparison_negated(comparison)], inner->args);
    }
    if (ice__term_calls(inner, "isnull")) return ice__rewrite_as(call, "notnull", inner->args);
    if (ice__term_calls(inner, "notnull")) return ice__rewrite_as(call, "isnull", inner->args);
    if (ice__term_calls(inner, "not")) call->rewritten = inner->args.items[0];
    call->type = ICE__TYPE(BOOL);
    call->kernel = ice__not_kernel;
    return NULL;
}

#define COMPARISON(name, label, flags, TEST)                                                       \
    {                                                                                              \
        name, label, ICE__SCALAR, 2, 2, flags, bind_comparison, &(const ice__compare_options) {    \
            TEST                                                                                   \
        }                                                                                          \
    }
#define NULL_TEST(name, label, kernel)                                                             \
    {                                                                                              \
        name, label, ICE__SCALAR, 1, 1, ICE__SEES_NULLS, bind_null_test, &(const ice__kernel) {    \
            kernel                                                                                 \
        }                                                                                          \
    }
#define CONNECTIVE(name, label, flags, bind, WHICH)                                                \
    {                                                                                              \
        name, label, ICE__SCALAR, 2, 2, flags, bind, &(const ice__connective) { WHICH }            \
    }

ice__function_family ice__comparison_functions = {
    COMPARISON("eq", "Equals", 0, ICE__IS_EQUAL),
    COMPARISON("ne", "NotEquals", 0, ICE__IS_UNEQUAL),
    COMPARISON("lt", "Less", 0, ICE__IS_BELOW),
    COMPARISON("le", "LessEqual", 0, ICE__IS_AT_MOST),
    COMPARISON("gt", "Greater", 0, ICE__IS_ABOVE),
    COMPARISON("ge", "GreaterEqual", 0, ICE__IS_AT_LEAST),
    COMPARISON("identical_to", "IdenticalTo", ICE__SEES_NULLS, ICE__IS_EQUAL),
    {"between", "Between", ICE__SCALAR, 3, 3, 0, bind_between, NULL, "value,lower,upper"},
    NULL_TEST("isnull", "IsNull", ice__isnull_kernel),
    NULL_TEST("notnull", "NotNull", ice__notnull_kernel),
    CONNECTIVE("and", "And", ICE__SEES_NULLS | ICE__GUARDS_AND, bind_connective, ICE__AND),
    CONNECTIVE("or", "Or", ICE__SEES_NULLS | ICE__GUARDS_OR, bind_connective, ICE__OR),
    CONNECTIVE("xor", "Xor", 0, bind_connective, ICE__XOR),
    {"not", "Not", ICE__SCALAR, 1, 1, 0, bind_not},
    CONNECTIVE("bitwise_and", "BitwiseAnd", 0, bind_bitwise, ICE__AND),
    CONNECTIVE("bitwise_or", "BitwiseOr", 0, bind_bitwise, ICE__OR),
    CONNECTIVE("bitwise_xor", "BitwiseXor", 0, bind_bitwise, ICE__XOR),
    {"bitwise_not", "BitwiseNot", ICE__SCALAR, 1, 1, 0, bind_bitwise},
    {0},
};
