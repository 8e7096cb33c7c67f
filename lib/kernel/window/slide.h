/* Tight loops for the common aggregates over moving frames. Nothing is ever subtracted, so rounding
 * errors and infinities leave with the rows that brought them. */
#pragma once

#include "base/isa.h"
#include "column/vector.h"

/* Row i's frame is the values lows[i] - low_base to highs[i] - high_base - 1. */
typedef struct ice__slide_frames {
    const uint32_t *lows, *highs;
    uint32_t low_base, high_base;
    size_t count;
    bool creeps; /* from one frame to the next, each end stays or moves on by one */
} ice__slide_frames;

/* Sums of deviations from one of the values, which keeps them from cancelling. */
typedef struct ice__moments {
    double count, origin, sum, squares;
} ice__moments;

/* Room for any slider's state. All zeros is the empty one. */
typedef union ice__slide_state {
    double sum;
    uint64_t largest;
    ice__i128 total;
    ice__moments moments;
} ice__slide_state;

/* Values have 8 bytes, and are 0 where `valid` is; that may be NULL. */
typedef struct ice__slider {
    size_t state_size;
    void (*absorb)(ice__slide_state *state, const void *values, const uint8_t *valid, size_t rows);
    void (*merge)(ice__slide_state *state, const ice__slide_state *other);
    /* Gives the result for `seed` and each frame. `room` takes a state for each value and one more.
     * Returns false if a result did not fit. */
    bool (*slide)(const void *values, const uint8_t *valid, const ice__slide_frames *frames,
                  const ice__slide_state *seed, void *room, void *out);
} ice__slider;

typedef enum ice__slider_kind {
    ICE__SLIDE_FLOAT_SUM,   /* double to double */
    ICE__SLIDE_INTEGER_SUM, /* int64 to int64 */
    ICE__SLIDE_WIDE_SUM,    /* int64 to 128 bits */
    ICE__SLIDE_LARGEST,     /* uint64 to uint64 */
    ICE__SLIDE_DEVIATIONS,  /* double to the sum of squared deviations from the mean */
    ICE__SLIDER_COUNT
} ice__slider_kind;

typedef struct ice__slide_kernels {
    ice__slider sliders[ICE__SLIDER_COUNT];
    /* Gives i + first + offset for each row i, kept within starts[i]..ends[i]. */
    void (*offset_rows)(uint32_t first, int32_t offset, const uint32_t *starts,
                        const uint32_t *ends, size_t count, uint32_t *out);
    /* The smallest and the largest of at least one row number. */
    void (*extremes)(const uint32_t *rows, size_t count, uint32_t *smallest, uint32_t *largest);
} ice__slide_kernels;

ICE__DECLARE_FOR_ISAS(ice__slide_kernels, ice__slides);

/* Every sliding aggregate works in epochs. An epoch has a pivot, which its frames all reach: it
 * keeps a state for each suffix of the values before the pivot, and one for a growing prefix of
 * those after. A frame is a suffix and that prefix. While frames move forward, each value joins one
 * suffix and one prefix. */
typedef struct ice__epoch {
    uint32_t first, pivot, end;
} ice__epoch;

#define ICE__NO_EPOCH ((ice__epoch){.first = UINT32_MAX})

ICE__INLINE bool ice__epoch_serves(ice__epoch epoch, uint32_t low, uint32_t high) {
    return low <= epoch.pivot && low >= epoch.first && high >= epoch.end;
}
