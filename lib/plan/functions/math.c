/* Rounding, powers, logarithms, angles and bins. */
#include <float.h>
#include <math.h>

#include "kernel/scalar/convert.h"
#include "kernel/scalar/real.h"
#include "plan/catalog.h"
#include "plan/functions/numeric.h"
#include "plan/functions/operands.h"

static ice_error *real_constant(const ice__signature *call, double value, const ice__term **out) {
    return ice__term_literal(call->planner, ICE__TYPE(FLOAT64), &value, out);
}

static ice_error *take_reals(ice__signature *call) {
    ICE__TRY(ice__check_numbers(call));
    call->type = ICE__TYPE(FLOAT64);
    return ice__cast_arguments(call, call->type);
}

static ice_error *bind_real(ice__signature *call) {
    const ice__real_function *function = call->function->data;
    call->kernel = ice__real_kernel;
    call->options = function;
    call->can_fail = !isinf(function->low);
    return take_reals(call);
}

static ice_error *bind_real_pair(ice__signature *call) {
    call->kernel = *(const ice__kernel *)call->function->data;
    return take_reals(call);
}

static ice_error *bind_log(ice__signature *call) {
    ICE__TRY(take_reals(call));
    const ice__term *value = call->args[0], *base = call->args[call->arg_count - 1];
    if (call->arg_count == 1 || ice__term_is_null(base))
        return ice__rewrite_as(call, "ln", ICE__TERMS(value));
    double known = 0;
    if (base->kind == ICE__TERM_CONSTANT) ICE__TRY(ice__constant_double(call, 1, &known));
    if (known == 1) return ice__fail(ICE_VALUE, "there are no logarithms to base 1");
    if (known == 2) return ice__rewrite_as(call, "log2", ICE__TERMS(value));
    ICE__TRY(ice__term_call(call->planner, "log10", ICE__TERMS(value), &value));
    ICE__TRY(ice__term_call(call->planner, "log10", ICE__TERMS(base), &base));
    return ice__rewrite_as(call, "div", ICE__TERMS(value, base));
}

/* A constant, or its product with the argument. */
static ice_error *bind_multiple(ice__signature *call) {
    ICE__TRY(take_reals(call));
    ICE__TRY(real_constant(call, *(const double *)call->function->data, &call->rewritten));
    if (!call->arg_count) return NULL;
    return ice__rewrite_as(call, "mul", ICE__TERMS(call->args[0], call->rewritten));
}

/* Whether the argument's size is NaN, or is infinite. NaN equals itself. */
static ice_error *bind_special_test(ice__signature *call) {
    const ice__term *size, *special;
    ICE__TRY(take_reals(call));
    ICE__TRY(ice__term_call(call->planner, "abs", ICE__TERMS(call->args[0]), &size));
    ICE__TRY(real_constant(call, *(const double *)call->function->data, &special));
    return ice__rewrite_as(call, "eq", ICE__TERMS(size, special));
}

/* ---- Rounding -------------------------------------------------------------------------------- */

/* To whole numbers, or a decimal to some places: a cast that rounds as the row says. */
static ice_error *bind_rounding_cast(ice__signature *call, unsigned places) {
    const ice__type *from = call->args[0]->type;
    call->arg_count = 1;
    call->type = from->kind == ICE__UINT64 ? from : ICE__TYPE(INT64);
    if (from->kind == ICE__DECIMAL) {
        unsigned scale = ICE__MIN(places, from->scale);
        unsigned digits = from->precision - from->scale + scale + (scale < from->scale);
        ICE__NEED(call->type = ice__decimal_type(call->planner->arena, digits, scale));
    }
    if (from->kind <= ICE__UINT64 || ice__type_equal(from, call->type))
        return ice__term_cast(call->planner, call->args[0], call->type, false, &call->rewritten);
    call->kernel = ice__cast_kernel;
    call->options = call->function->data;
    call->can_fail = ice__is_float(from);
    return NULL;
}

static ice_error *bind_whole(ice__signature *call) {
    ICE__TRY(ice__check_numbers(call));
    return bind_rounding_cast(call, 0);
}

/* A decimal to tens, hundreds and so on: divides exactly, rounds, and multiplies back. */
static ice_error *round_decimal_coarsely(ice__signature *call, unsigned zeros) {
    const ice__planner *planner = call->planner;
    const ice__type *small = ice__decimal_type(planner->arena, zeros, zeros);
    const ice__type *large = ice__decimal_type(planner->arena, ICE__MAX_DECIMAL_DIGITS, 0);
    ICE__NEED(small);
    ICE__NEED(large);
    const ice__term *value, *fraction, *power;
    ICE__TRY(ice__term_literal(planner, small, &(ice__i128){1}, &fraction));
    ICE__TRY(ice__term_literal(planner, large, &(ice__i128){ice__power_of_ten(zeros)}, &power));
    ICE__TRY(ice__term_call(planner, "mul", ICE__TERMS(call->args[0], fraction), &value));
    ICE__TRY(ice__term_call(planner, "round", ICE__TERMS(value), &value));
    return ice__rewrite_as(call, "mul", ICE__TERMS(value, power));
}

static ice_error *bind_round(ice__signature *call) {
    ICE__TRY(ice__check_numbers(call));
    const ice__term *digits = call->args[call->arg_count - 1];
    if (call->arg_count > 1 && digits->type->kind > ICE__UINT64)
        return ice__wrong_type(call, 1, "an integer");
    if (call->arg_count == 1 || digits->kind == ICE__TERM_CONSTANT) {
        int64_t places = 0;
        ICE__TRY(ice__constant_integer(call, 1, &places));
        if (!places) return bind_rounding_cast(call, 0);
        if (call->args[0]->type->kind == ICE__DECIMAL && places > -ICE__MAX_DECIMAL_DIGITS)
            return places < 0 ? round_decimal_coarsely(call, (unsigned)-places)
                              : bind_rounding_cast(
                                    call, (unsigned)ICE__MIN(places, ICE__MAX_DECIMAL_DIGITS));
    }
    call->type = ICE__TYPE(FLOAT64);
    call->kernel = ice__round_kernel;
    ICE__TRY(ice__cast_argument(call, 0, call->type));
    return ice__cast_argument(call, 1, ICE__TYPE(INT64));
}

/* ---- Bins ------------------------------------------------------------------------------------ */

typedef struct buckets {
    ice__vector edges;
    size_t edge_count;
    bool closed_left, close_extreme, include_under, include_over;
} buckets;

static ice_error *read_buckets(const ice__signature *call, buckets *out) {
    const ice__term *list = call->args[1];
    if (list->kind != ICE__TERM_CONSTANT || list->type->kind != ICE__LIST)
        return ice__wrong_type(call, 1, "a constant array of edges");
    const char *closed = "left";
    *out = (buckets){.close_extreme = true};
    ICE__TRY(ice__constant_items(call->planner, list, &out->edges, &out->edge_count));
    ICE__TRY(ice__constant_text(call, 2, &closed));
    ICE__TRY(ice__constant_bool(call, 3, &out->close_extreme));
    ICE__TRY(ice__constant_bool(call, 4, &out->include_under));
    ICE__TRY(ice__constant_bool(call, 5, &out->include_over));
    out->closed_left = strcmp(closed, "left") == 0;
    if (!out->closed_left && strcmp(closed, "right") != 0)
        return ice__fail(ICE_INVALID, "closed= must be \"left\" or \"right\", not \"%s\"", closed);
    if (out->edge_count < (out->include_under && out->include_over ? 1U : 2U))
        return ice__fail(ICE_INVALID,
                         "needs two edges, or one with include_under= and include_over=");
    return NULL;
}

/* Whether a value that is on an edge belongs above it. */
static bool edge_goes_up(const buckets *plan, size_t edge) {
    bool is_extreme = edge == (plan->closed_left ? plan->edge_count - 1 : 0);
    return plan->closed_left != (is_extreme && plan->close_extreme && plan->edge_count > 1);
}

/* A case for each edge, from the last down, and one for what is under them all. */
static ice_error *bind_bucket(ice__signature *call) {
    if (call->args[0]->type->kind > ICE__DECIMAL) return ice__bind_time_bucket(call);
    const ice__planner *planner = call->planner;
    const ice__term *value = call->args[0], **args, **next;
    buckets plan;
    ICE__TRY(read_buckets(call, &plan));
    ICE__NEW(args, planner->arena, 2 * plan.edge_count + 2);
    next = args;
    for (size_t i = plan.edge_count; i-- > 0; next += 2) {
        ice__vector edge;
        int64_t number = (int64_t)i + plan.include_under;
        bool is_kept = i + 1 < plan.edge_count || plan.include_over;
        ICE__TRY(ice__vector_slice(planner->arena, &plan.edges, i, &edge));
        ICE__TRY(ice__term_constant(planner, &edge, next));
        ICE__TRY(ice__term_call(planner, edge_goes_up(&plan, i) ? "ge" : "gt",
                                ICE__TERMS(value, *next), next));
        ICE__TRY(ice__term_literal(planner, ICE__TYPE(INT64), is_kept ? &number : NULL, next + 1));
    }
    if (plan.include_under) {
        ICE__TRY(ice__term_call(planner, "notnull", ICE__TERMS(value), next++));
        ICE__TRY(ice__term_literal(planner, ICE__TYPE(INT64), &(int64_t){0}, next++));
    }
    return ice__rewrite_as(call, "cases", (ice__terms){args, (size_t)(next - args)});
}

static const ice__term *given(const ice__signature *call, size_t arg) {
    return arg < call->arg_count && !ice__term_is_null(call->args[arg]) ? call->args[arg] : NULL;
}

/* (value, nbins, binwidth, base, eps): the bin of each value, in its column's range. */
static ice_error *bind_histogram(ice__signature *call) {
    const ice__planner *planner = call->planner;
    const ice__term *bins = given(call, 1), *width = given(call, 2), *base = given(call, 3);
    const ice__term *value = call->args[0], *margin = given(call, 4), *range, *before_first;
    ICE__TRY(ice__check_numbers(call));
    if (!bins == !width) return ice__fail(ICE_INVALID, "needs either nbins= or binwidth=");
#define SET(term, function, ...)                                                                   \
    ICE__TRY(ice__term_call(planner, function, ICE__TERMS(__VA_ARGS__), &(term)))
    if (!margin) ICE__TRY(real_constant(call, 1e-13, &margin));
    if (!base) {
        SET(base, "min", value);
        SET(base, "sub", base, margin);
    }
    SET(range, "max", value);
    SET(range, "sub", range, base);
    if (bins) {
        SET(width, "div", range, bins);
    } else {
        SET(bins, "div", range, width);
        SET(bins, "ceil", bins);
    }
    ICE__TRY(ice__term_literal(planner, ICE__TYPE(INT64), &(int64_t){-1}, &before_first));
    SET(bins, "add", bins, before_first);
    SET(value, "sub", value, base);
    SET(value, "floordiv", value, width);
    return ice__rewrite_as(call, "clip", ICE__TERMS(value, before_first, bins));
#undef SET
}

static double cotangent(double angle) { return 1 / tan(angle); }

#define REAL(name, label, ...)                                                                     \
    {                                                                                              \
        name, label, ICE__SCALAR, 1, 1, 0, bind_real, &(const ice__real_function) {                \
            name, __VA_ARGS__                                                                      \
        }                                                                                          \
    }
#define WITH(name, label, arity, bind, T, data)                                                    \
    {                                                                                              \
        name, label, ICE__SCALAR, arity, arity, 0, bind, &(const T) { data }                       \
    }

ice__function_family ice__math_functions = {
    REAL("sqrt", "Sqrt", sqrt, 0, INFINITY),
    REAL("exp", "Exp", exp, -INFINITY, INFINITY),
    REAL("ln", "Ln", log, DBL_TRUE_MIN, INFINITY),
    REAL("log2", "Log2", log2, DBL_TRUE_MIN, INFINITY),
    REAL("log10", "Log10", log10, DBL_TRUE_MIN, INFINITY),
    {"log", "Log", ICE__SCALAR, 1, 2, 0, bind_log, NULL, "value,base"},
    WITH("pow", "Power", 2, bind_real_pair, ice__kernel, ice__power_kernel),
    REAL("sin", "Sin", sin, -DBL_MAX, DBL_MAX),
    REAL("cos", "Cos", cos, -DBL_MAX, DBL_MAX),
    REAL("tan", "Tan", tan, -DBL_MAX, DBL_MAX),
    REAL("cot", "Cot", cotangent, -DBL_MAX, DBL_MAX, true),
    REAL("asin", "Asin", asin, -1, 1),
    REAL("acos", "Acos", acos, -1, 1),
    REAL("atan", "Atan", atan, -INFINITY, INFINITY),
    REAL("sinh", "Sinh", sinh, -INFINITY, INFINITY),
    REAL("cosh", "Cosh", cosh, -INFINITY, INFINITY),
    REAL("tanh", "Tanh", tanh, -INFINITY, INFINITY),
    REAL("asinh", "Asinh", asinh, -INFINITY, INFINITY),
    REAL("acosh", "Acosh", acosh, 1, INFINITY),
    REAL("atanh", "Atanh", atanh, -1, 1),
    REAL("gamma", "Gamma", tgamma, -INFINITY, INFINITY, true),
    WITH("atan2", "Atan2", 2, bind_real_pair, ice__kernel, ice__atan2_kernel),
    WITH("degrees", "Degrees", 1, bind_multiple, double, 180 / M_PI),
    WITH("radians", "Radians", 1, bind_multiple, double, M_PI / 180),
    WITH("pi", "Pi", 0, bind_multiple, double, M_PI),
    WITH("e", "E", 0, bind_multiple, double, M_E),
    WITH("isnan", "IsNan", 1, bind_special_test, double, NAN),
    WITH("isinf", "IsInf", 1, bind_special_test, double, INFINITY),
    WITH("floor", "Floor", 1, bind_whole, ice__rounding, ICE__DOWNWARDS),
    WITH("ceil", "Ceil", 1, bind_whole, ice__rounding, ICE__UPWARDS),
    {"round", "Round", ICE__SCALAR, 1, 2, 0, bind_round, &(const ice__rounding){ICE__HALF_AWAY},
     "value,digits"},
    {"bucket", "Bucket", ICE__SCALAR, 2, 6, 0, bind_bucket, NULL,
     "value,buckets,closed,close_extreme,include_under,include_over"},
    {"histogram", "Clip", ICE__SCALAR, 2, 5, 0, bind_histogram, NULL,
     "value,nbins,binwidth,base,eps"},
    {0},
};
