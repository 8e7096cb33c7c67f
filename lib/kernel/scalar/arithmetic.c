/* Arithmetic that is right or is an error. A batch tries the vector loops first, and if they have
 * doubts it goes row by row, in 128 bits. */
#include "kernel/scalar/arithmetic.h"

#include "column/format.h"
#include "kernel/scalar/convert.h"

/* False if there is no result. */
ICE__INLINE bool compute(ice__operator operation, ice__i128 a, ice__i128 b, ice__i128 *out) {
    switch (operation) {
    case ICE__ADD: return !__builtin_add_overflow(a, b, out);
    case ICE__SUBTRACT: return !__builtin_sub_overflow(a, b, out);
    case ICE__MULTIPLY: return !__builtin_mul_overflow(a, b, out);
    case ICE__DIVIDE:
        if (b) *out = ice__divide_exact(b < 0 ? -a : a, b < 0 ? -b : b, ICE__DOWNWARDS);
        return b;
    case ICE__REMAINDER:
        if (b < 0) b = -b;
        if (b) *out = a - ice__divide_exact(a, b, ICE__TOWARDS_ZERO) * b;
        return b;
    case ICE__SHIFT_LEFT:
        return b >= 0 && !__builtin_mul_overflow(a, (ice__i128)1 << ICE__MIN(b, 64), out);
    case ICE__SHIFT_RIGHT:
        if (b >= 0) *out = a >> ICE__MIN(b, 64);
        return b >= 0;
    case ICE__NEGATE: *out = -a; return true;
    case ICE__ABSOLUTE: *out = a < 0 ? -a : a; return true;
    default: *out = (a > 0) - (a < 0); return true;
    }
}

static ice_error *no_result(const ice__call *call, ice__operator operation, size_t row) {
    static const char *const signs[] = {"+", "-", "*", "//", "%", "<<", ">>", "-", "abs", "sign"};
    const char *type = ice__type_name(call->arena, call->out->type), *sign = signs[operation];
    const char *a = ice__cell_describe(call->arena, &call->args[0], row);
    if (call->arg_count == 1) return ice__fail(ICE_VALUE, "%s(%s) overflows %s", sign, a, type);

    const char *b = ice__cell_describe(call->arena, &call->args[1], row);
    ice__i128 right = ice__cell_integer(&call->args[1], row);
    if (operation == ICE__DIVIDE && right == 0)
        return ice__fail(ICE_VALUE, "%s %s %s is a division by zero", a, sign, b);
    if (operation >= ICE__SHIFT_LEFT && right < 0)
        return ice__fail(ICE_VALUE, "%s %s %s is a shift by a negative count", a, sign, b);
    return ice__fail(ICE_VALUE, "%s %s %s overflows %s", a, sign, b, type);
}

ICE__INLINE ice__i128 load(const void *values, ice__storage storage, size_t row) {
    if (storage == ICE__I128) return ((const ice__i128 *)values)[row];
    if (storage == ICE__I64) return ((const int64_t *)values)[row];
    return ((const uint64_t *)values)[row];
}

/* Computes the rows from `row` on, and gives the first that has no result, or else their count. */
ICE__INLINE size_t compute_rows(const ice__call *call, ice__operator operation,
                                ice__storage storage, size_t row) {
    const void *lefts = call->args[0].values, *rights = call->args[call->arg_count - 1].values;
    const uint8_t *valid = call->out->valid;
    void *out = call->out->values;
    ice__limits limits = ice__limits_of(call->out->type);
    for (size_t rows = call->rows; row < rows; row++) {
        ice__i128 result = 0;
        if ((!valid || valid[row]) &&
            !(compute(operation, load(lefts, storage, row), load(rights, storage, row), &result) &&
              ice__within(limits, result)))
            break;
        ice__store_exact(out, storage == ICE__I128 ? 16 : 8, row, result);
    }
    return row;
}

/* Wide decimals have no vector loops, so their common operators get loops of their own. */
static size_t compute_from(const ice__call *call, ice__operator operation, size_t row) {
    ice__storage storage = call->out->type->storage;
    if (storage != ICE__I128) return compute_rows(call, operation, storage, row);
    switch (operation) {
    case ICE__ADD: return compute_rows(call, ICE__ADD, ICE__I128, row);
    case ICE__SUBTRACT: return compute_rows(call, ICE__SUBTRACT, ICE__I128, row);
    case ICE__MULTIPLY: return compute_rows(call, ICE__MULTIPLY, ICE__I128, row);
    default: return compute_rows(call, operation, ICE__I128, row);
    }
}

static bool compute_quickly(const ice__call *call, const ice__arithmetic *options) {
    const ice__type *type = call->out->type;
    if (type->storage != ICE__I64) return false;
    bool sure = ICE__FOR_ISA(ice__arithmetic_loops, call->isa)
                    ->i64(options->operation, &call->args[0], &call->args[call->arg_count - 1],
                          call->rows, call->out->values);
    if (!sure || options->always_fits || type->kind != ICE__DECIMAL) return sure;
    ice__limits limits = ice__limits_of(type);
    return ICE__FOR_ISA(ice__convert_loops, call->isa)
        ->within(call->out->values, call->rows, (int64_t)limits.low, (int64_t)limits.high);
}

ice_error *ice__exact_arithmetic_kernel(const ice__call *call) {
    const ice__arithmetic *options = call->options;
    if (compute_quickly(call, options)) return NULL;

    size_t row = compute_from(call, options->operation, 0);
    if (row == call->rows) return NULL;
    if (options->operation != ICE__REMAINDER) return no_result(call, options->operation, row);

    /* The remainder of a division by zero is NULL. */
    ICE__TRY(ice__vector_own_validity(call->arena, call->out, call->rows));
    for (; row < call->rows; row = compute_from(call, ICE__REMAINDER, row))
        call->out->valid[row] = 0;
    return NULL;
}

ice_error *ice__float_arithmetic_kernel(const ice__call *call) {
    const ice__arithmetic_loop_table *loops = ICE__FOR_ISA(ice__arithmetic_loops, call->isa);
    ice__operator operation = ((const ice__arithmetic *)call->options)->operation;
    const ice__vector *left = &call->args[0], *right = &call->args[call->arg_count - 1];
    if (left->type->storage == ICE__F32)
        loops->f32(operation, left, right, call->rows, call->out->values);
    else
        loops->f64(operation, left, right, call->rows, call->out->values);
    return NULL;
}
