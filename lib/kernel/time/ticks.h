/* What the temporal kernels share. */
#pragma once

#include "kernel/time/kernels.h"

/* Division by a positive number that is only known at run time, as a multiplication. */
typedef struct ice__floor_divisor {
    uint64_t value, reciprocal;
    unsigned shift;
} ice__floor_divisor;

static inline ice__floor_divisor ice__floor_divisor_of(int64_t value) {
    unsigned shift = ice__bit_width((uint64_t)value - 1);
    ice__u128 reciprocal = ((ice__u128)1 << (63 + shift)) / (uint64_t)value + 1;
    return (ice__floor_divisor){(uint64_t)value, (uint64_t)reciprocal, shift};
}

ICE__INLINE int64_t ice__floor_by(int64_t value, ice__floor_divisor divisor) {
    uint64_t sign = (uint64_t)(value >> 63), magnitude = sign ^ (uint64_t)value;
    uint64_t high = (uint64_t)((ice__u128)(magnitude << 1) * divisor.reciprocal >> 64);
    return (int64_t)(sign ^ high >> divisor.shift);
}

ICE__INLINE int64_t ice__remainder_by(int64_t value, ice__floor_divisor divisor) {
    return (int64_t)((uint64_t)value - (uint64_t)ice__floor_by(value, divisor) * divisor.value);
}

/* The error that names a row's arguments. NULL if the row is NULL, and so cannot fail. */
ICE__MUST_USE ice_error *ice__time_out_of_range(const ice__call *call, size_t row);

/* An argument's ticks, and the days of a date or timestamp. */
ICE__MUST_USE ice_error *ice__argument_ticks(const ice__call *call, size_t arg,
                                             const int64_t **out);
ICE__MUST_USE ice_error *ice__argument_days(const ice__call *call, size_t arg, const int32_t **out);

/* Adds or subtracts two vectors of int64. Overflow is an error. */
ICE__MUST_USE ice_error *ice__add_ticks(const ice__call *call, const ice__vector *left,
                                        const ice__vector *right, int64_t sign, int64_t *out);

/* Where a kernel puts the ticks of its result, and the step that then narrows those of dates. */
ICE__MUST_USE ice_error *ice__result_ticks(const ice__call *call, int64_t **out);
ICE__MUST_USE ice_error *ice__store_ticks(const ice__call *call, const int64_t *ticks);

/* A part of the first argument. One of the clock needs ticks that are at least as fine. */
ICE__MUST_USE ice_error *ice__argument_part(const ice__call *call, ice__time_part part,
                                            int32_t *out);
