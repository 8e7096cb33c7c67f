#include "kernel/window/slide.h"

#define LIFT_AS_IT_IS(name, T)                                                                     \
    ICE__INLINE T name##_lift(T value, bool valid) { return (void)valid, value; }
#define FINISH_AS_IT_IS(name, T)                                                                   \
    ICE__INLINE bool name##_finish(T state, T *out) { return *out = state, true; }
#define JOIN_BY_ADDING(name, T)                                                                    \
    ICE__INLINE T name##_join(T a, T b) { return a + b; }

LIFT_AS_IT_IS(float_sum, double)
JOIN_BY_ADDING(float_sum, double)
FINISH_AS_IT_IS(float_sum, double)
#define SLIDER float_sum
#define VALUE double
#define STATE double
#define RESULT double
#include "kernel/window/slide_loops.h"

LIFT_AS_IT_IS(integer_sum, ice__i128)
JOIN_BY_ADDING(integer_sum, ice__i128)
ICE__INLINE bool integer_sum_finish(ice__i128 total, int64_t *out) {
    *out = (int64_t)total;
    return total == (int64_t)total;
}
#define SLIDER integer_sum
#define VALUE int64_t
#define STATE ice__i128
#define RESULT int64_t
#include "kernel/window/slide_loops.h"

LIFT_AS_IT_IS(wide_sum, ice__i128)
JOIN_BY_ADDING(wide_sum, ice__i128)
FINISH_AS_IT_IS(wide_sum, ice__i128)
#define SLIDER wide_sum
#define VALUE int64_t
#define STATE ice__i128
#define RESULT ice__i128
#include "kernel/window/slide_loops.h"

LIFT_AS_IT_IS(largest, uint64_t)
ICE__INLINE uint64_t largest_join(uint64_t a, uint64_t b) { return ICE__MAX(a, b); }
FINISH_AS_IT_IS(largest, uint64_t)
#define SLIDER largest
#define VALUE uint64_t
#define STATE uint64_t
#define RESULT uint64_t
#include "kernel/window/slide_loops.h"

ICE__INLINE ice__moments deviations_lift(double value, bool valid) {
    return (ice__moments){valid, value, value - value, 0}; /* NaN for an infinity */
}

ICE__INLINE ice__moments deviations_join(ice__moments a, ice__moments b) {
    if (a.count == 0) return b;
    if (b.count == 0) return a;
    double gap = b.origin - a.origin, sum = b.sum + b.count * gap;
    return (ice__moments){a.count + b.count, a.origin, a.sum + sum,
                          a.squares + (b.squares + gap * (b.sum + sum))};
}

ICE__INLINE bool deviations_finish(ice__moments state, double *out) {
    double deviations = state.squares - state.sum * (state.sum / state.count);
    *out = deviations < 0 ? 0 : deviations;
    return true;
}
#define SLIDER deviations
#define VALUE double
#define STATE ice__moments
#define RESULT double
#include "kernel/window/slide_loops.h"

static void offset_rows(uint32_t first, int32_t offset, const uint32_t *starts,
                        const uint32_t *ends, size_t count, uint32_t *restrict out) {
    for (size_t i = 0; i < count; i++) {
        int32_t row = (int32_t)(first + i);
        int32_t back = (int32_t)starts[i] - row, ahead = (int32_t)ends[i] - row;
        int32_t step = ICE__MAX(offset, back);
        out[i] = (uint32_t)(row + ICE__MIN(step, ahead));
    }
}

static void extremes(const uint32_t *rows, size_t count, uint32_t *smallest, uint32_t *largest) {
    uint32_t low = UINT32_MAX, high = 0;
    for (size_t i = 0; i < count; i++) {
        low = ICE__MIN(low, rows[i]);
        high = ICE__MAX(high, rows[i]);
    }
    *smallest = low;
    *largest = high;
}

#define SLIDER_OF(name, T)                                                                         \
    { sizeof(T), name##_absorb, name##_merge, name##_slide }

const ice__slide_kernels ICE__FOR_THIS_ISA(ice__slides) = {
    {
        [ICE__SLIDE_FLOAT_SUM] = SLIDER_OF(float_sum, double),
        [ICE__SLIDE_INTEGER_SUM] = SLIDER_OF(integer_sum, ice__i128),
        [ICE__SLIDE_WIDE_SUM] = SLIDER_OF(wide_sum, ice__i128),
        [ICE__SLIDE_LARGEST] = SLIDER_OF(largest, uint64_t),
        [ICE__SLIDE_DEVIATIONS] = SLIDER_OF(deviations, ice__moments),
    },
    offset_rows,
    extremes,
};
