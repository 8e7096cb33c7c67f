/* A sum of floats that loses nothing, so that adding a value and taking it away leaves no trace,
 * and the total does not depend on the order.
 *
 * Two doubles hold about 106 bits, which is all that most sums need. What does not fit them, and
 * the counts of infinities and NaNs, go to a fixed-point number that spans every double. */
#pragma once

#include "base/memory.h"

typedef struct ice__long_sum ice__long_sum;

/* Starts as zeros. A copy shares `rest`, which is copied before it is first changed after
 * ice__exact_sum_keep, so an older copy of the struct still has its value. */
typedef struct ice__exact_sum {
    double high, low;
    ice__long_sum *rest;
} ice__exact_sum;

ICE__MUST_USE ice_error *ice__exact_sum_add_times(ice__exact_sum *sum, ice__memory *memory,
                                                  double value, int64_t times);
ICE__MUST_USE ice_error *ice__exact_sum_add_rest(ice__exact_sum *sum, ice__memory *memory,
                                                 double value, int64_t times);

/* Below this, no count of values can take the two doubles to infinity. */
#define ICE__LARGEST_SHORT_ADDEND 0x1p800

/* Adds, and gives what rounding lost. */
ICE__INLINE double ice__add_with_error(double *total, double value) {
    double sum = *total + value, taken = sum - *total;
    double error = (*total - (sum - taken)) + (value - taken);
    *total = sum;
    return error;
}

/* Adds a value any number of times; a negative number takes it away. */
ICE__MUST_USE ICE__INLINE ice_error *ice__exact_sum_add(ice__exact_sum *sum, ice__memory *memory,
                                                        double value, int64_t times) {
    if (ICE__UNLIKELY((times != 1 && times != -1) ||
                      !(__builtin_fabs(value) < ICE__LARGEST_SHORT_ADDEND)))
        return ice__exact_sum_add_times(sum, memory, value, times);
    double lost =
        ice__add_with_error(&sum->low, ice__add_with_error(&sum->high, value * (double)times));
    return ICE__LIKELY(lost == 0) ? NULL : ice__exact_sum_add_rest(sum, memory, lost, 1);
}

/* The nearest double. */
double ice__exact_sum_value(const ice__exact_sum *sum);
/* count * products - x * y, rounded only at the end; NaN if a sum is not finite. */
double ice__exact_comoment(const ice__exact_sum *products, const ice__exact_sum *x,
                           const ice__exact_sum *y, int64_t count);

/* Ends the life of `other`, an older or newer copy of `sum`. */
void ice__exact_sum_keep(ice__exact_sum *sum, const ice__exact_sum *other);
void ice__exact_sum_free(ice__exact_sum *sum);
size_t ice__exact_sum_bytes(const ice__exact_sum *sum);
