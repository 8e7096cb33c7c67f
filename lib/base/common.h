/* Small things that every layer uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

__extension__ typedef __int128 ice__i128;
__extension__ typedef unsigned __int128 ice__u128;

#define ICE__COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define ICE__MIN(a, b) ((a) < (b) ? (a) : (b))
#define ICE__MAX(a, b) ((a) > (b) ? (a) : (b))
#define ICE__LIKELY(condition) __builtin_expect(!!(condition), 1)
#define ICE__UNLIKELY(condition) __builtin_expect(!!(condition), 0)
/* For a loop body that callers specialise by passing constants. */
#define ICE__INLINE static inline __attribute__((always_inline))

/* An index that stands for "not found". */
#define ICE__NONE SIZE_MAX

static inline size_t ice__ceil_div(size_t value, size_t divisor) {
    return value / divisor + (value % divisor != 0);
}

static inline size_t ice__round_up(size_t value, size_t multiple) {
    return ice__ceil_div(value, multiple) * multiple;
}

/* The number of bits that `value` needs: 0 for 0, 1 for 1, 2 for 2 and 3. */
static inline unsigned ice__bit_width(uint64_t value) {
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

static inline size_t ice__next_power_of_two(size_t value) {
    return value > 1 ? (size_t)1 << ice__bit_width(value - 1) : 1;
}

static inline uint64_t ice__load_u64(const void *unaligned) {
    uint64_t value;
    memcpy(&value, unaligned, sizeof value);
    return value;
}

static inline uint32_t ice__load_u32(const void *unaligned) {
    uint32_t value;
    memcpy(&value, unaligned, sizeof value);
    return value;
}
