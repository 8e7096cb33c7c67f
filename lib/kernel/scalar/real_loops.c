/* Functions of real numbers that vectorise. */
#include <float.h>
#include <math.h>

#include "kernel/scalar/lanes.h"
#include "kernel/scalar/real.h"

static bool any_outside(const double *values, const uint8_t *valid, size_t rows, double low,
                        double high) {
    uint8_t outside = 0;
#define IS_OUTSIDE (uint8_t)(values[row] >= low && values[row] <= high ? 0 : 1)
    if (valid) {
        ICE__EACH_ROW(rows, outside |= IS_OUTSIDE & valid[row]);
    } else {
        ICE__EACH_ROW(rows, outside |= IS_OUTSIDE);
    }
    return outside;
}

/* Logarithms, the exponential, the sine and the cosine, within one unit in the last place. They use
 * only operations that are rounded alike on every instruction set. */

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

/* A positive, normal x is 2^k (1 + f), with 1 + f within a factor of sqrt(2) of 1. Then ln(1 + f)
 * is 2 atanh(s), where s = f / (2 + f), and that is f - half_square + rest. */
typedef struct log_parts {
    double k, f, half_square, rest;
} log_parts;

ICE__INLINE log_parts split_log(double x) {
    static const double terms[] = {2.0 / 3,  2.0 / 5,  2.0 / 7,  2.0 / 9,  2.0 / 11,
                                   2.0 / 13, 2.0 / 15, 2.0 / 17, 2.0 / 19, 2.0 / 21};
    const uint64_t one = ice__bits_of_double(1), least = ice__bits_of_double(M_SQRT1_2);
    uint64_t shifted = ice__bits_of_double(x) + (one - least);
    double k = ice__small_to_double((int64_t)(shifted >> 52) - 1023);
    double f = ice__double_of_bits((shifted << 12 >> 12) + least) - 1;
    double s = f / (2 + f), half_square = 0.5 * f * f;
    double series = s * s * polynomial(s * s, terms, ICE__COUNT(terms));
    return (log_parts){k, f, half_square, s * (half_square + series)};
}

ICE__INLINE double natural_log(double x) {
    log_parts p = split_log(x);
    return p.k * LN2_HEAD + (p.f - (p.half_square - (p.rest + p.k * LN2_TAIL)));
}

/* A constant whose head is short enough that products with it are exact. */
typedef struct two_parts {
    double head, tail;
} two_parts;

/* To a base in which 2 and e have these logarithms. It is exact at the powers of that base. */
ICE__INLINE double scaled_log(double x, two_parts of_two, two_parts of_e) {
    log_parts p = split_log(x);
    double head = ice__double_of_bits(ice__bits_of_double(p.f - p.half_square) >> 32 << 32);
    double tail = p.f - head - p.half_square + p.rest;
    double whole = p.k * of_two.head, part = head * of_e.head, sum = whole + part;
    double small = p.k * of_two.tail + (head + tail) * of_e.tail + tail * of_e.head;
    return sum + (small + (whole - sum + part));
}

ICE__INLINE double binary_log(double x) {
    return scaled_log(x, (two_parts){1, 0}, (two_parts){0x1.71547652p+0, 0x1.705fc2eefa2p-33});
}

ICE__INLINE double decimal_log(double x) {
    return scaled_log(x, (two_parts){0x1.34413509f6p-2, 0x1.9fef311f12b36p-42},
                      (two_parts){0x1.bcb7b152p-2, 0x1.b9438ca9aadd5p-36});
}

/* The sine of x plus some quarter turns. What is left of x after its nearest multiple of pi / 2 is
 * found in two parts, from three of pi / 2 whose products with that multiple are exact. */
#define LARGEST_QUICK_ANGLE 1e6
ICE__INLINE double turned_sine(double x, uint64_t quarters) {
    static const double odd[] = {-1.0 / 6,          1.0 / 120,         -1.0 / 5040,
                                 1.0 / 362880,      -1.0 / 39916800,   1.0 / 6227020800,
                                 -1 / 1307674368e3, 1 / 355687428096e3};
    static const double even[] = {1.0 / 24,          -1.0 / 720,          1.0 / 40320,
                                  -1.0 / 3628800,    1.0 / 479001600,     -1.0 / 87178291200,
                                  1 / 20922789888e3, -1 / 6402373705728e3};
    double rounded = x * M_2_PI + ICE__INTEGRAL_DOUBLES, k = rounded - ICE__INTEGRAL_DOUBLES;
    double first = x - k * 0x1.921fb544p+0, second = k * 0x1.0b4611a6p-34;
    double rough = first - second, third = k * 0x1.3198a2ep-69;
    double r = rough - third;
    double tail = (first - rough - second) + (rough - r - third) - k * 0x1.b839a252049c1p-104;
    double square = r * r, half = 0.5 * square, near_one = 1 - half;
    double of_odd = r + (r * square * polynomial(square, odd, ICE__COUNT(odd)) + tail * near_one);
    double of_even =
        near_one + (1 - near_one - half +
                    (square * square * polynomial(square, even, ICE__COUNT(even)) - r * tail));
    quarters += ice__bits_of_double(rounded);
    uint64_t is_odd = -(quarters & 1);
    uint64_t bits =
        (ice__bits_of_double(of_even) & is_odd) | (ice__bits_of_double(of_odd) & ~is_odd);
    return ice__double_of_bits(bits ^ (quarters & 2) << 62);
}

ICE__INLINE double sine(double x) { return x == 0 ? x : turned_sine(x, 0); }
ICE__INLINE double cosine(double x) { return turned_sine(x, 1); }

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

/* Leaves to the C library the values outside low..high, unless they are all NULLs. */
ICE__INLINE void apply_within(double (*quick)(double), double (*general)(double), double low,
                              double high, const double *values, const uint8_t *valid, size_t rows,
                              double *out) {
    bool outside = any_outside(values, valid, rows, low, high);
    ICE__EACH_ROW(rows, out[row] = quick(values[row]));
    for (size_t row = 0; outside && row < rows; row++)
        if (!(values[row] >= low && values[row] <= high)) out[row] = general(values[row]);
}

static bool apply(double (*function)(double), const double *values, const uint8_t *valid,
                  size_t rows, double *out) {
    if (function == sqrt) {
        ICE__EACH_ROW(rows, out[row] = sqrt(values[row]));
    } else if (function == log) {
        apply_within(natural_log, log, DBL_MIN, DBL_MAX, values, valid, rows, out);
    } else if (function == log2) {
        apply_within(binary_log, log2, DBL_MIN, DBL_MAX, values, valid, rows, out);
    } else if (function == log10) {
        apply_within(decimal_log, log10, DBL_MIN, DBL_MAX, values, valid, rows, out);
    } else if (function == sin) {
        apply_within(sine, sin, -LARGEST_QUICK_ANGLE, LARGEST_QUICK_ANGLE, values, valid, rows,
                     out);
    } else if (function == cos) {
        apply_within(cosine, cos, -LARGEST_QUICK_ANGLE, LARGEST_QUICK_ANGLE, values, valid, rows,
                     out);
    } else if (function == exp) {
        apply_within(exponential, exp, -707, 709, values, valid, rows, out);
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
