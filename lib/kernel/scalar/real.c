/* Kernels of functions of real numbers. */
#include "kernel/scalar/real.h"

#include <math.h>

#include "column/format.h"
#include "kernel/scalar/arithmetic.h"

static ice_error *check_domain(const ice__call *call, const ice__real_function *function) {
    const double *values = call->args[0].values;
    for (size_t row = 0; row < call->rows; row++) {
        double x = values[row];
        bool defined =
            !(x < function->low || x > function->high || (function->not_at_zero && x == 0));
        if (!defined && ice__is_valid(call->out, row))
            return ice__fail(ICE_VALUE, "%s(%s) is undefined", function->name,
                             ice__cell_describe(call->arena, &call->args[0], row));
    }
    return NULL;
}

ice_error *ice__real_kernel(const ice__call *call) {
    const ice__real_loop_table *loops = ICE__FOR_ISA(ice__real_loops, call->isa);
    const ice__real_function *function = call->options;
    const double *values = call->args[0].values;
    double *out = call->out->values;
    size_t rows = call->rows;
    if (function->not_at_zero ||
        loops->any_outside(values, call->out->valid, rows, function->low, function->high))
        ICE__TRY(check_domain(call, function));
    if (loops->apply(function->of, values, call->out->valid, rows, out)) return NULL;
    for (size_t row = 0; row < rows; row++) out[row] = function->of(values[row]);
    return NULL;
}

static ice_error *apply_to_pairs(const ice__call *call, double (*function)(double, double)) {
    const double *lefts = call->args[0].values, *rights = call->args[1].values;
    double *out = call->out->values;
    for (size_t row = 0; row < call->rows; row++) out[row] = function(lefts[row], rights[row]);
    return NULL;
}

ice_error *ice__power_kernel(const ice__call *call) {
    const ice__vector *bases = &call->args[0], *exponents = &call->args[1];
    if (!exponents->constant || *(const double *)exponents->values != 2)
        return apply_to_pairs(call, pow);
    ICE__FOR_ISA(ice__arithmetic_loops, call->isa)
        ->f64(ICE__MULTIPLY, bases, bases, call->rows, call->out->values);
    return NULL;
}

ice_error *ice__atan2_kernel(const ice__call *call) { return apply_to_pairs(call, atan2); }

ice_error *ice__round_kernel(const ice__call *call) {
    const double *values = call->args[0].values;
    const int64_t *places = call->args[1].values;
    double *out = call->out->values;
    for (size_t row = 0, end; row < call->rows; row = end) {
        end = call->args[1].constant ? call->rows : row + 1;
        while (end < call->rows && places[end] == places[row]) end++;
        double power = pow(10, fabs((double)places[row]));
        bool coarse = places[row] < 0;
        ICE__FOR_ISA(ice__real_loops, call->isa)
            ->round(values + row, end - row, coarse ? fmin(power, 1e308) : power, coarse,
                    out + row);
    }
    return NULL;
}
