/* Arithmetic operators. Integers are computed as int64, so that narrow ones do not overflow. */
#include "kernel/scalar/arithmetic.h"

#include "kernel/scalar/exact.h"
#include "plan/catalog.h"
#include "plan/functions/numeric.h"
#include "plan/functions/operands.h"

/* A decimal result that could need more than 64 bits stays within them, and is checked, if its
 * operands do and that leaves it this many digits before the point. Sums and products of money are
 * then several times as fast. */
enum { ENOUGH_WHOLE_DIGITS = 12 };

static ice__operator operator_of(const ice__signature *call) {
    return *(const ice__operator *)call->function->data;
}

static const ice__term *last_argument(const ice__signature *call) {
    return call->args[call->arg_count - 1];
}

static bool any_argument(const ice__signature *call, ice__kind kind) {
    return call->args[0]->type->kind == kind || last_argument(call)->type->kind == kind;
}

static bool any_float(const ice__signature *call) {
    return any_argument(call, ICE__FLOAT32) || any_argument(call, ICE__FLOAT64);
}

static ice_error *choose_kernel(ice__signature *call, const ice__type *type,
                                ice__arithmetic options) {
    options.operation = operator_of(call);
    ICE__NEED(call->type = type);
    ICE__NEED(call->options = ice__arena_copy(call->planner->arena, &options, 1, sizeof options));
    call->kernel =
        ice__is_float(type) ? ice__float_arithmetic_kernel : ice__exact_arithmetic_kernel;
    call->can_fail = !options.always_fits;
    return NULL;
}

static ice_error *bind_floats(ice__signature *call) {
    ICE__TRY(ice__terms_unify(call->planner, call->args, call->arg_count));
    const ice__type *type = call->args[0]->type;
    if (type->kind != ICE__FLOAT32) type = ICE__TYPE(FLOAT64);
    ICE__TRY(ice__cast_arguments(call, type));
    return choose_kernel(call, type, (ice__arithmetic){.always_fits = true});
}

/* ---- Integers -------------------------------------------------------------------------------- */

static bool known_value(const ice__term *term, ice__i128 *value) {
    if (term->kind != ICE__TERM_CONSTANT) return false;
    *value = ice__term_is_null(term) ? 0 : ice__cell_integer(&term->value, 0);
    return true;
}

/* An integer term is within 2^bits of zero. */
static unsigned bits_of(const ice__term *term) {
    ice__i128 value;
    if (known_value(term, &value)) return ice__bit_width((uint64_t)(value < 0 ? -value : value));
    if (term->kernel == ice__exact_arithmetic_kernel)
        return ((const ice__arithmetic *)term->detail)->bits;
    if (ice__term_calls(term, "cast") && term->args.items[0]->type->kind <= ICE__UINT64)
        return bits_of(term->args.items[0]);
    return term->type->kind == ICE__NULL
               ? 0
               : ice__bit_width((uint64_t)ice__limits_of(term->type).high);
}

static ice__arithmetic bound_integers(const ice__signature *call, bool is_signed) {
    unsigned left = bits_of(call->args[0]), right = bits_of(last_argument(call)), bits = left;
    ice__i128 constant = -1;
    known_value(last_argument(call), &constant);
    switch (operator_of(call)) {
    case ICE__ADD: bits = ICE__MAX(left, right) + 1; break;
    case ICE__SUBTRACT: bits = is_signed ? ICE__MAX(left, right) + 1 : 64; break;
    case ICE__MULTIPLY: bits = left + right; break;
    case ICE__DIVIDE: return (ice__arithmetic){.always_fits = constant > 0, .bits = left};
    case ICE__REMAINDER: return (ice__arithmetic){.always_fits = true, .bits = right};
    case ICE__SHIFT_LEFT:
        bits = constant >= 0 && constant < 64 ? left + (unsigned)constant : 64;
        break;
    case ICE__SHIFT_RIGHT: return (ice__arithmetic){.always_fits = constant >= 0, .bits = left};
    case ICE__SIGN: bits = 0; break;
    default: break;
    }
    return (ice__arithmetic){.always_fits = bits < 63, .bits = ICE__MIN(bits, 64)};
}

static bool is_never_negative(const ice__term *term) {
    ice__i128 value;
    return known_value(term, &value) ? value >= 0 : ice__limits_of(term->type).low == 0;
}

static ice_error *bind_integers(ice__signature *call) {
    bool is_signed = !any_argument(call, ICE__UINT64) || operator_of(call) == ICE__NEGATE ||
                     !is_never_negative(call->args[0]) || !is_never_negative(last_argument(call));
    const ice__type *type = is_signed ? ICE__TYPE(INT64) : ICE__TYPE(UINT64);
    ICE__TRY(ice__cast_arguments(call, type));
    return choose_kernel(call, type, bound_integers(call, is_signed));
}

/* ---- Decimals -------------------------------------------------------------------------------- */

/* The result's type, given the digits that it could need. */
static const ice__type *decimal_result(const ice__signature *call, unsigned digits,
                                       unsigned scale) {
    bool are_narrow =
        call->args[0]->type->storage == ICE__I64 && call->args[1]->type->storage == ICE__I64;
    unsigned most = ICE__MAX_DECIMAL_DIGITS;
    if (are_narrow && scale + ENOUGH_WHOLE_DIGITS <= ICE__MAX_NARROW_DECIMAL_DIGITS)
        most = ICE__MAX_NARROW_DECIMAL_DIGITS;
    return ice__decimal_type(call->planner->arena, ICE__MIN(digits, most), scale);
}

static ice_error *bind_decimal_product(ice__signature *call) {
    const ice__type *a = call->args[0]->type, *b = call->args[1]->type;
    unsigned digits = a->precision + b->precision, scale = a->scale + b->scale;
    if (scale > ICE__MAX_DECIMAL_DIGITS)
        return ice__fail(
            ICE_UNSUPPORTED,
            "the product would have %u decimal places, and the limit is %d: round a factor first",
            scale, ICE__MAX_DECIMAL_DIGITS);
    const ice__type *type = decimal_result(call, digits, scale);
    ICE__NEED(type);
    for (size_t i = 0; i < 2; i++) {
        const ice__type *factor = call->args[i]->type;
        if (factor->storage != type->storage)
            ICE__TRY(ice__cast_argument(
                call, i, ice__decimal_type(call->planner->arena, type->precision, factor->scale)));
    }
    return choose_kernel(call, type, (ice__arithmetic){.always_fits = digits == type->precision});
}

/* Brings both operands to the scale and storage of a type that holds each, and `carry` digits more.
 * Says whether it has all those digits. */
static ice_error *align_decimals(ice__signature *call, unsigned carry, const ice__type **type,
                                 bool *is_whole) {
    const ice__type *a = call->args[0]->type, *b = call->args[1]->type;
    unsigned scale = ICE__MAX(a->scale, b->scale);
    unsigned digits =
        (unsigned)ICE__MAX(a->precision - a->scale, b->precision - b->scale) + scale + carry;
    ICE__NEED(*type = decimal_result(call, digits, scale));
    *is_whole = digits == (*type)->precision;
    for (size_t i = 0; i < 2; i++)
        if (call->args[i]->type->scale != scale || call->args[i]->type->storage != (*type)->storage)
            ICE__TRY(ice__cast_argument(call, i, *type));
    return NULL;
}

/* Aligned decimals divide as their stored integers do, which gives a whole decimal to cast. */
static ice_error *bind_decimal_quotient(ice__signature *call, const ice__type *aligned) {
    const ice__term *whole;
    ICE__TRY(choose_kernel(call, ice__decimal_type(call->planner->arena, aligned->precision, 0),
                           (ice__arithmetic){0}));
    ICE__TRY(ice__term_from_signature(call, &whole));
    return ice__term_cast(call->planner, whole, ICE__TYPE(INT64), false, &call->rewritten);
}

static ice_error *bind_decimals(ice__signature *call) {
    ice__operator operation = operator_of(call);
    const ice__type *type = call->args[0]->type;
    if (operation == ICE__SIGN) type = ice__decimal_type(call->planner->arena, type->precision, 0);
    if (call->arg_count == 1)
        return choose_kernel(call, type, (ice__arithmetic){.always_fits = true});
    if (operation == ICE__MULTIPLY) return bind_decimal_product(call);

    bool is_whole;
    ICE__TRY(align_decimals(call, operation <= ICE__SUBTRACT, &type, &is_whole));
    if (operation == ICE__DIVIDE) return bind_decimal_quotient(call, type);
    return choose_kernel(call, type,
                         (ice__arithmetic){.always_fits = is_whole || operation == ICE__REMAINDER});
}

/* ---- Rows ------------------------------------------------------------------------------------ */

static ice_error *bind_float_quotient(ice__signature *call) {
    const ice__term *quotient;
    ICE__TRY(
        ice__term_call(call->planner, "div", ICE__TERMS(call->args[0], call->args[1]), &quotient));
    return ice__rewrite_as(call, "floor", ICE__TERMS(quotient));
}

static ice_error *bind_numbers(ice__signature *call) {
    ICE__TRY(ice__check_numbers(call));
    if (any_argument(call, ICE__DECIMAL)) {
        for (size_t i = 0; i < call->arg_count; i++)
            ICE__TRY(ice__term_as_decimal(call->planner, call->args[i], &call->args[i]));
        if (!any_float(call)) return bind_decimals(call);
    }
    if (!any_float(call)) return bind_integers(call);
    return operator_of(call) == ICE__DIVIDE ? bind_float_quotient(call) : bind_floats(call);
}

static ice_error *bind_operator(ice__signature *call) {
    return ice__has_other_operand(call) ? ice__bind_other_operands(call) : bind_numbers(call);
}

static ice_error *bind_negate(ice__signature *call) {
    if (call->args[0]->type->kind != ICE__BOOL) return bind_operator(call);
    return ice__rewrite_as(call, "not", ICE__TERMS(call->args[0]));
}

static ice_error *bind_div(ice__signature *call) {
    if (ice__has_other_operand(call)) return ice__bind_other_operands(call);
    ICE__TRY(ice__check_numbers(call));
    if (!any_argument(call, ICE__FLOAT32)) ICE__TRY(ice__cast_arguments(call, ICE__TYPE(FLOAT64)));
    return bind_floats(call);
}

static ice_error *bind_shift(ice__signature *call) {
    ICE__TRY(ice__check_integers(call));
    return bind_integers(call);
}

#define ROW(name, label, arity, bind, OPERATOR)                                                    \
    {                                                                                              \
        name, label, ICE__SCALAR, arity, arity, ICE__CAN_FAIL, bind, &(const ice__operator) {      \
            OPERATOR                                                                               \
        }                                                                                          \
    }

ice__function_family ice__arithmetic_functions = {
    ROW("add", "Add", 2, bind_operator, ICE__ADD),
    ROW("sub", "Subtract", 2, bind_operator, ICE__SUBTRACT),
    ROW("mul", "Multiply", 2, bind_operator, ICE__MULTIPLY),
    ROW("div", "Divide", 2, bind_div, ICE__DIVIDE),
    ROW("floordiv", "FloorDivide", 2, bind_operator, ICE__DIVIDE),
    ROW("mod", "Modulus", 2, bind_numbers, ICE__REMAINDER),
    ROW("lshift", "BitwiseLeftShift", 2, bind_shift, ICE__SHIFT_LEFT),
    ROW("rshift", "BitwiseRightShift", 2, bind_shift, ICE__SHIFT_RIGHT),
    ROW("negate", "Negate", 1, bind_negate, ICE__NEGATE),
    ROW("abs", "Abs", 1, bind_numbers, ICE__ABSOLUTE),
    ROW("sign", "Sign", 1, bind_numbers, ICE__SIGN),
    {0},
};
