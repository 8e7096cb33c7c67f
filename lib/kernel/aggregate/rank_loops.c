#include "kernel/aggregate/rank_loops.h"

#include "kernel/keys.h"

static void rank(const double *restrict values, const uint8_t *restrict valid, size_t count,
                 uint64_t *restrict out) {
    for (size_t i = 0; !valid && i < count; i++) out[i] = ice__float_rank(values[i]);
    if (!valid) return;
    for (size_t i = 0; i < count; i++)
        out[i] = ice__float_rank(values[i]) | ((uint64_t)valid[i] - 1);
}

static uint64_t sift(const uint64_t *restrict ranks, size_t count, uint64_t low, uint64_t high,
                     ice__rank_tally *of_low, uint8_t *restrict is_between) {
    uint64_t below = 0, up_to = 0, at_high = 0;
    for (size_t i = 0; i < count; i++) {
        below += ranks[i] < low;
        up_to += ranks[i] <= low;
        at_high += ranks[i] == high;
        is_between[i] = (ranks[i] > low) & (ranks[i] < high);
    }
    of_low->below += below;
    of_low->up_to += up_to;
    return at_high;
}

const ice__rank_loop_table ICE__FOR_THIS_ISA(ice__rank_loops) = {rank, sift};
