/* Powers of ten as 128-bit mantissas, for reading and for writing floats. */
#pragma once

#include "base/common.h"

#define ICE__MIN_POWER_OF_TEN (-342)
#define ICE__MAX_POWER_OF_TEN 324

/* The high word, then the low one. */
extern const uint64_t ice__powers_of_ten[ICE__MAX_POWER_OF_TEN - ICE__MIN_POWER_OF_TEN + 1][2];

/* The first 128 bits of 10^exponent, rounded down. They are exact for exponents of 0 to 55. */
static inline ice__u128 ice__power_of_ten_bits(int exponent) {
    const uint64_t *words = ice__powers_of_ten[exponent - ICE__MIN_POWER_OF_TEN];
    return (ice__u128)words[0] << 64 | words[1];
}

/* The power of two that the first of those bits stands for: floor(log2(10^exponent)). */
static inline int ice__power_of_ten_magnitude(int exponent) { return (exponent * 1741647) >> 19; }
