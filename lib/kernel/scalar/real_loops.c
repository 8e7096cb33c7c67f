/* Functions of real numbers that vectorise. */
#include <float.h>
#include <math.h>

#include "kernel/scalar/lanes.h"
#include "kernel/scalar/real.h"

static bool any_outside(const double *values, size_t rows, double low, double high) {
    uint64_t outside = 0;
    ICE__EACH_ROW(rows, outside |= values[row] < low || values[row] > high ? UINT64_MAX : 0);
    return outside;
}

/* The natural logarithm and the exponential, within one unit in the last place. They use only
 * operations that are rounded alike on every instruction set. */

/* ln 2 in two parts. The first is short enough that its product with any exponent is exact. */
#define LN2_HEAD 0x1.62e42feep-1
#define LN2_TAIL 0x1.a39ef35793c76p-33

/* terms[0] + terms[1] * x + ..., as two chains that run side by side. `count` is even. */
ICE__INLINE double polynomial(double x, const double *terms, size_t count) {
    double square = x * x, even = terms[count - 2], odd = terms[count - 1];
#pragma GCC unroll 8
    for (size_t i = count - 2; i > 0; i -= 2) {
        even = even * square + terms[i - 2];
        odd = odd * square + terms[i - 1];
    }
    return even + odd * x;
}

/* For a positive, normal x, which is 2^k (1 + f) with 1 + f within a factor of sqrt(2) of 1. Then
 * ln(1 + f) is 2 atanh(s), where s = f / (2 + f), rearranged so that the exact f leads. */
ICE__INLINE double natural_log(double x) {
    static const double terms[] = {2.0 / 3,  2.0 / 5,  2.0 / 7,  2.0 / 9,  2.0 / 11,
                                   2.0 / 13, 2.0 / 15, 2.0 / 17, 2.0 / 19, 2.0 / 21};
    const uint64_t one = ice__bits_of_double(1), least = ice__bits_of_double(M_SQRT1_2);
    uint64_t shifted = ice__bits_of_double(x) + (one - least);
    double k = ice__small_to_double((int64_t)(shifted >> 52) - 1023);
    double f = ice__double_of_bits((shifted << 12 >> 12) + least) - 1;
    double s = f / (2 + f), half_square = 0.5 * f * f;
    double rest = s * s * polynomial(s * s, terms, ICE__COUNT(terms));
    return k * LN2_HEAD + (f - (half_square - (s * (half_square + rest) + k * LN2_TAIL)));
}

/* For an x whose result is normal. That is 2^k e^r, with r within half of ln 2 of zero. */
ICE__INLINE double exponential(double x) {
    static const double terms[] = {1.0 / 2,        1.0 / 6,         1.0 / 24,
                                   1.0 / 120,      1.0 / 720,       1.0 / 5040,
                                   1.0 / 40320,    1.0 / 362880,    1.0 / 3628800,
                                   1.0 / 39916800, 1.0 / 479001600, 1.0 / 6227020800};
    double rounded = x * M_LOG2E + ICE__INTEGRAL_DOUBLES, k = rounded - ICE__INTEGRAL_DOUBLES;
    double head = x - k * LN2_HEAD, tail = k * LN2_TAIL, r = head - tail;
    double sum = 1 + head, dropped = head - (sum - 1);
    double power = sum + (r * r * polynomial(r, terms, ICE__COUNT(terms)) + (dropped - tail));
    return ice__double_of_bits(ice__bits_of_double(power) + (ice__bits_of_double(rounded) << 52));
}

/* Leaves to the C library the values outside low..high. */
ICE__INLINE void apply_within(double (*quick)(double), double (*general)(double), double low,
                              double high, const double *values, size_t rows, double *out) {
    uint64_t outside = 0;
    ICE__EACH_ROW(rows, double x = values[row]; out[row] = quick(x);
                  outside |= (x >= low) & (x <= high) ? 0 : UINT64_MAX);
    for (size_t row = 0; outside && row < rows; row++)
        if (!(values[row] >= low && values[row] <= high)) out[row] = general(values[row]);
}

static bool apply(double (*function)(double), const double *values, size_t rows, double *out) {
    if (function == sqrt) {
        ICE__EACH_ROW(rows, out[row] = sqrt(values[row]));
    } else if (function == log) {
        apply_within(natural_log, log, DBL_MIN, DBL_MAX, values, rows, out);
    } else if (function == exp) {
        apply_within(exponential, exp, -707, 709, values, rows, out);
    } else {
        return false;
    }
    return true;
}

static void round_to(const double *values, size_t rows, double power, bool coarse, double *out) {
    if (coarse) {
        ICE__EACH_ROW(rows, double count = ice__round_half_away(values[row] / power);
                      out[row] = count == 0 ? count : count * power);
    } else {
        /* A value too large to scale has no such places to lose. */
        ICE__EACH_ROW(rows, double count = ice__round_half_away(values[row] * power);
                      out[row] = fabs(count) <= DBL_MAX ? count / power : values[row]);
    }
}

const ice__real_loop_table ICE__FOR_THIS_ISA(ice__real_loops) = {any_outside, apply, round_to};
