/* The rows of the functions that give NULL where others would fail, and of Icicle's text. */
#include "kernel/scalar/partial.h"

#include "kernel/text/icicle.h"
#include "plan/catalog.h"
#include "plan/functions/expect.h"

static ice_error *need_floats(ice__signature *call, size_t first) {
    for (size_t arg = first; arg < call->arg_count; arg++) {
        if (call->args[arg]->type->kind > ICE__DECIMAL)
            return ice__wrong_type(call, arg, "a number");
        ICE__TRY(ice__cast_argument(call, arg, ICE__TYPE(FLOAT64)));
    }
    call->type = ICE__TYPE(FLOAT64);
    return NULL;
}

static ice_error *bind_finite(ice__signature *call) {
    call->kernel = ice__keep_finite;
    return need_floats(call, 0);
}

static ice_error *bind_math(ice__signature *call) {
    const char *name = "";
    ICE__TRY(ice__constant_text(call, 0, &name));
    const ice__math_function *function = ice__math_function_find(name);
    if (!function || call->arg_count != (function->of_one ? 2 : 3))
        return ice__fail(ICE_INVALID, "has no function \"%s\" of %zu numbers", name,
                         call->arg_count - 1);
    call->kernel = ice__call_math;
    call->options = function;
    return need_floats(call, 1);
}

static ice_error *bind_unless_null(ice__signature *call) {
    size_t kept = 1;
    for (size_t i = 1; i < call->arg_count; i++) {
        const ice__term *arg = call->args[i];
        if (ice__term_is_null(arg) ||
            (arg->kind != ICE__TERM_CONSTANT && !ice__term_equal(arg, call->args[0])))
            call->args[kept++] = arg;
    }
    call->arg_count = kept;
    if (kept == 1) call->rewritten = call->args[0];
    return ice__bind_as(call, (ice__plain_function){".", NULL, ice__unless_null});
}

/* Floats pass if they are whole, and too small to have been rounded. */
static ice_error *bind_whole_floats(ice__signature *call) {
    const ice__planner *planner = call->planner;
    const ice__term *x = call->args[0], *limit = NULL, *whole = NULL, *small = NULL, *test = NULL;
    ICE__TRY(ice__term_literal(planner, ICE__TYPE(FLOAT64), &(double){0x1p53}, &limit));
    ICE__TRY(ice__term_cast(planner, x, ICE__TYPE(INT64), true, &whole));
    ICE__TRY(ice__term_call(planner, "abs", ICE__TERMS(x), &small));
    ICE__TRY(ice__term_call(planner, "lt", ICE__TERMS(small, limit), &small));
    ICE__TRY(ice__term_call(planner, "eq", ICE__TERMS(whole, x), &test));
    ICE__TRY(ice__term_call(planner, "and", ICE__TERMS(small, test), &test));
    ICE__TRY(ice__term_call(planner, "cases", ICE__TERMS(test, whole), &whole));
    ICE__TRY(ice__term_call(planner, "require", ICE__TERMS(whole, call->args[1]), &whole));
    ICE__TRY(ice__term_call(planner, "notnull", ICE__TERMS(x), &test));
    return ice__term_call(planner, "cases", ICE__TERMS(test, whole), &call->rewritten);
}

/* Guards a plan that was built for one type against a file whose column later widens. */
static ice_error *bind_require_integer(ice__signature *call) {
    const char *message = "";
    ICE__TRY(ice__constant_text(call, 1, &message));
    const ice__type *type = call->args[0]->type;
    if (type->kind == ICE__FLOAT64) return bind_whole_floats(call);
    if (type->kind != ICE__NULL && type->kind != ICE__STRING && !ice__is_integer(type) &&
        (type->kind != ICE__DECIMAL || type->scale))
        return ice__fail(ICE_TYPE, "%s, not %s", message,
                         ice__type_name(call->planner->arena, type));
    return ice__term_cast(call->planner, call->args[0], ICE__TYPE(INT64), false, &call->rewritten);
}

#define ON_INTEGERS(name, label, OPERATION)                                                        \
    ICE__PLAIN_ROW(name, label, 2, 2, 0, NULL, "i", NULL, ice__partial_integers,                   \
                   &(const ice__partial_operation){OPERATION})

ice__function_family ice__partial_functions = {
    ON_INTEGERS("try_add", "TryAdd", ICE__TRY_ADD),
    ON_INTEGERS("try_sub", "TrySubtract", ICE__TRY_SUBTRACT),
    ON_INTEGERS("try_mul", "TryMultiply", ICE__TRY_MULTIPLY),
    ON_INTEGERS("try_quotient", "TryQuotient", ICE__TRY_DIVIDE),
    {"try_math", "TryMath", ICE__SCALAR, 2, 3, 0, bind_math},
    {"finite", "Finite", ICE__SCALAR, 1, 1, 0, bind_finite},
    {"unless_null", "UnlessNull", ICE__SCALAR, 1, ICE__ANY_COUNT, 0, bind_unless_null},
    ICE__PLAIN_ROW("require", "Require", 2, 2, ICE__SEES_NULLS | ICE__CAN_FAIL, NULL, ".s", NULL,
                   ice__require_value),
    {"require_integer", "RequireInteger", ICE__SCALAR, 2, 2, 0, bind_require_integer},
    ICE__PLAIN_ROW("icicle_text", "IcicleText", 1, 1, ICE__CAN_FAIL, NULL, ".", ICE__TYPE(STRING),
                   ice__icicle_text),
    {0},
};
