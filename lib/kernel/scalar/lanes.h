/* Pieces of loops that vectorise, for the files here that are built per instruction set. */
#pragma once

#include "column/vector.h"

/* Runs a statement for each `row`, with `a` and `b` from two flat vectors of T. A constant side is
 * read once, and needs only one row; with two, the left is read in full. */
#define ICE__EACH_PAIR(T, left, right, rows, ...)                                                  \
    do {                                                                                           \
        const T *lefts = (left)->values, *rights = (right)->values;                                \
        if ((right)->constant) {                                                                   \
            const T b = *rights;                                                                   \
            ICE__EACH_ROW(rows, const T a = lefts[row]; __VA_ARGS__);                              \
        } else if ((left)->constant) {                                                             \
            const T a = *lefts;                                                                    \
            ICE__EACH_ROW(rows, const T b = rights[row]; __VA_ARGS__);                             \
        } else {                                                                                   \
            ICE__EACH_ROW(rows, const T a = lefts[row]; const T b = rights[row]; __VA_ARGS__);     \
        }                                                                                          \
    } while (0)

/* Runs a statement for each `row`. It may write only that row, so outputs may be inputs. */
#define ICE__EACH_ROW(rows, ...)                                                                   \
    _Pragma("GCC ivdep") for (size_t row = 0; row < (rows); row++) { __VA_ARGS__; }

ICE__INLINE uint64_t ice__bits_of_double(double value) { return ice__load_u64(&value); }

ICE__INLINE double ice__double_of_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Only AVX-512 converts vectors between int64 and double. But within 2^51 of this number, doubles
 * are the integers, and count up as their bits do. */
#define ICE__INTEGRAL_DOUBLES 0x1.8p52

ICE__INLINE double ice__small_to_double(int64_t value) {
    return ice__double_of_bits((uint64_t)value + ice__bits_of_double(ICE__INTEGRAL_DOUBLES)) -
           ICE__INTEGRAL_DOUBLES;
}

/* Rounds halves to even. If the value is not within 2^51 of zero, neither is the result. */
ICE__INLINE int64_t ice__small_from_double(double value) {
    return (int64_t)(ice__bits_of_double(value + ICE__INTEGRAL_DOUBLES) -
                     ice__bits_of_double(ICE__INTEGRAL_DOUBLES));
}

/* Not 0 unless the value fits a signed integer of `bits` bits. Loops gather these with |. */
ICE__INLINE uint64_t ice__excess(int64_t value, unsigned bits) {
    return ((uint64_t)value + ((uint64_t)1 << (bits - 1))) >> bits;
}

/* Rounds halves away from zero. The addend is just under a half, or 0.49999999999999994 would round
 * to 1. */
ICE__INLINE double ice__round_half_away(double value) {
    return __builtin_trunc(value + __builtin_copysign(0x1.fffffffffffffp-2, value));
}
