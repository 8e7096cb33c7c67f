/* Exact values one at a time: integers, decimals and ticks, all as 128-bit integers. */
#pragma once

#include "column/cell.h"

typedef enum ice__rounding {
    ICE__HALF_EVEN,
    ICE__HALF_AWAY,
    ICE__DOWNWARDS,
    ICE__UPWARDS,
    ICE__TOWARDS_ZERO
} ice__rounding;

/* The least and greatest stored value. */
typedef struct ice__limits {
    ice__i128 low, high;
} ice__limits;

static inline ice__limits ice__limits_of(const ice__type *type) {
    if (type->kind == ICE__BOOL) return (ice__limits){0, 1};
    if (type->kind == ICE__DECIMAL) {
        ice__i128 high = ice__power_of_ten(type->precision) - 1;
        return (ice__limits){-high, high};
    }
    if (type->kind == ICE__TIME) return (ice__limits){0, 86400 * ice__ticks_per_second(type->unit)};
    ice__i128 count = (ice__i128)1 << 8 * type->width;
    if (type->storage >= ICE__U8) return (ice__limits){0, count - 1};
    return (ice__limits){-count / 2, count / 2 - 1};
}

static inline bool ice__within(ice__limits limits, ice__i128 value) {
    return value >= limits.low && value <= limits.high;
}

ICE__INLINE void ice__store_exact(void *values, size_t width, size_t row, ice__i128 value) {
    switch (width) {
    case 1: ((uint8_t *)values)[row] = (uint8_t)value; break;
    case 2: ((uint16_t *)values)[row] = (uint16_t)value; break;
    case 4: ((uint32_t *)values)[row] = (uint32_t)value; break;
    case 8: ((uint64_t *)values)[row] = (uint64_t)value; break;
    default: ((ice__i128 *)values)[row] = value;
    }
}

/* The divisor is positive. */
ICE__INLINE ice__i128 ice__divide_exact(ice__i128 value, ice__i128 divisor,
                                        ice__rounding rounding) {
    bool is_narrow = value == (int64_t)value && divisor == (int64_t)divisor;
    ice__i128 quotient = is_narrow ? (int64_t)value / (int64_t)divisor : value / divisor;
    ice__i128 rest = value - quotient * divisor, size = rest < 0 ? -rest : rest;
    int outwards = rest < 0 ? -1 : 1;
    switch (rounding) {
    case ICE__HALF_EVEN: return quotient + outwards * (size + (quotient & 1) > divisor - size);
    case ICE__HALF_AWAY: return quotient + outwards * (size >= divisor - size);
    case ICE__DOWNWARDS: return quotient - (rest < 0);
    case ICE__UPWARDS: return quotient + (rest > 0);
    default: return quotient;
    }
}
