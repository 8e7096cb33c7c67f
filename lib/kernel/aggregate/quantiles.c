/* Medians, quantiles and modes. */
#include <math.h>

#include "base/poll.h"
#include "column/cell.h"
#include "kernel/aggregate/aggregates.h"
#include "kernel/keys.h"

void ice__quantile_place(const ice__aggregator *quantile, size_t count, size_t *rank,
                         double *weight) {
    double fraction = *(const double *)quantile->options;
    if (quantile->of_groups == ice__interpolated_quantile.of_groups) {
        double place = fraction * (double)(count - 1);
        *rank = (size_t)place;
        *weight = place - (double)*rank;
    } else {
        size_t above = (size_t)((double)count - fraction * (double)count);
        *rank = ICE__MAX(count - above, 1) - 1;
        *weight = 0;
    }
}

double ice__interpolate(double low, double high, double weight) {
    return weight == 0 || low == high ? low : low * (1 - weight) + high * weight;
}

/* Moves the words below `bound` to the front, without a branch, and counts them. */
static size_t partition(uint64_t *words, size_t count, uint64_t bound) {
    size_t below = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t word = words[i];
        words[i] = words[below];
        words[below] = word;
        below += word < bound;
    }
    return below;
}

#define SAMPLED_FROM 600
#define LARGEST_SAMPLE 2048

/* For many words, a pivot from a sample that falls just short of the rank on its longer side, so
 * that two passes leave few. The places are scrambled, so that no pattern makes every pivot bad. */
static uint64_t choose_pivot(const uint64_t *words, size_t count, size_t rank, uint64_t salt) {
    uint64_t sample[LARGEST_SAMPLE];
    size_t size = count < SAMPLED_FROM ? 3 : ICE__MIN((size_t)sqrt((double)count), LARGEST_SAMPLE);
    for (size_t i = 0; i < size; i++)
        sample[i] = words[(ice__hash_word(salt, i) >> 32) * count >> 32];
    if (size == 3)
        return ICE__MAX(ICE__MIN(sample[0], sample[1]),
                        ICE__MIN(ICE__MAX(sample[0], sample[1]), sample[2]));
    size_t place = rank * size / count, margin = (size_t)sqrt((double)size) / 2;
    return ice__select_word(sample, size, rank < count / 2 ? place + margin : place - margin);
}

uint64_t ice__select_word(uint64_t *words, size_t count, size_t rank) {
    for (uint64_t round = 0; count > 1; round++) {
        uint64_t pivot = choose_pivot(words, count, rank, round << 32 | count);
        size_t below = partition(words, count, pivot);
        if (rank < below) {
            count = below;
            continue;
        }
        if (!below) {
            /* The pivot is the least, and may be repeated. */
            below = pivot == UINT64_MAX ? count : partition(words, count, pivot + 1);
            if (rank < below) return pivot;
        }
        words += below;
        count -= below;
        rank -= below;
    }
    return *words;
}

static ice_error *interpolated(const ice__aggregator *self, ice__vector *args,
                               const uint32_t *starts, size_t count, ice__arena *arena,
                               ice__vector *out) {
    (void)arena;
    const double *values = args->values;
    const uint8_t *valid = args->valid;
    for (size_t group = 0; group < count; group++) {
        uint64_t *ranks = (uint64_t *)args->values + starts[group];
        size_t present = 0, rank = 0;
        for (size_t row = starts[group], end = starts[group + 1]; row < end; row++) {
            ranks[present] = ice__float_rank(values[row]);
            present += !valid || valid[row];
        }
        if (!(out->valid[group] = present != 0)) continue;
        if (present > ICE__STEPS_A_POLL) ICE__TRY(ice__poll_here());
        double weight = 0;
        ice__quantile_place(self, present, &rank, &weight);
        uint64_t low = ice__select_word(ranks, present, rank), high = UINT64_MAX;
        for (size_t i = rank + 1; weight != 0 && i < present; i++) high = ICE__MIN(high, ranks[i]);
        ((double *)out->values)[group] =
            ice__interpolate(ice__float_of_rank(low), ice__float_of_rank(high), weight);
    }
    return NULL;
}

const ice__aggregator ice__interpolated_quantile = {.of_groups = interpolated};

/* The first of the longest run of equal values. */
static ice_error *commonest(const ice__vector *values, size_t start, size_t end, size_t *best) {
    size_t best_length = 0;
    for (size_t run = start, row = start + 1; row <= end; row++) {
        if (row % ICE__STEPS_A_POLL == 0) ICE__TRY(ice__poll_here());
        if (row < end && ice__cell_compare(values, run, values, row) == 0) continue;
        if (row - run > best_length) *best = run, best_length = row - run;
        run = row;
    }
    return NULL;
}

/* Picks one of each group's values, which are sorted with the NULLs last. */
static ice_error *pick_sorted(const ice__aggregator *self, ice__vector *args,
                              const uint32_t *starts, size_t count, ice__arena *arena,
                              ice__vector *out) {
    if (!starts[count]) return ice__vector_nulls(arena, self->type, count, out);
    uint32_t *picks = NULL;
    uint8_t *valid = out->valid;
    ICE__NEW_ZEROED(picks, arena, count);
    for (size_t group = 0; group < count; group++) {
        size_t start = starts[group], end = starts[group + 1], rank = 0;
        while (end > start && !ice__is_valid(args, end - 1)) end--;
        if (!(valid[group] = end > start)) continue;
        if (self->options) ice__quantile_place(self, end - start, &rank, &(double){0});
        size_t picked = start + rank;
        if (!self->options) ICE__TRY(commonest(args, start, end, &picked));
        picks[group] = (uint32_t)picked;
    }
    ICE__TRY(ice__vector_take(arena, args, picks, count, out));
    out->valid = valid;
    out->constant = false;
    return NULL;
}

const ice__aggregator ice__discrete_quantile = {.of_groups = pick_sorted};
const ice__aggregator ice__mode = {.of_groups = pick_sorted};
