/* The states of sums of integers and decimals, which rows can leave as well as join. */
#pragma once

#include "base/common.h"

/* Only the final total must fit, so a sum counts how often it has wrapped around. */
typedef struct ice__integer_sum {
    int64_t low;
    uint64_t count;
    int64_t wraps;
} ice__integer_sum;

ICE__INLINE void ice__add_integer(ice__integer_sum *state, int64_t value) {
    int64_t sum = 0;
    if (ICE__UNLIKELY(__builtin_add_overflow(state->low, value, &sum)))
        state->wraps += value < 0 ? -1 : 1;
    state->low = sum;
}

typedef struct __attribute__((packed, aligned(8))) ice__wide_sum {
    ice__i128 low;
    uint64_t count;
    int64_t wraps;
} ice__wide_sum;

ICE__INLINE void ice__add_wide(ice__wide_sum *state, ice__i128 value) {
    ice__i128 sum = 0;
    if (ICE__UNLIKELY(__builtin_add_overflow(state->low, value, &sum)))
        state->wraps += value < 0 ? -1 : 1;
    state->low = sum;
}
