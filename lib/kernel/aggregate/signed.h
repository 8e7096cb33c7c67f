/* Aggregates whose rows carry signed multiplicities, so that a row can be retracted. Counts and
 * exact numbers keep their ordinary states. Floats have exact sums instead, which do not drift. */
#pragma once

#include "kernel/aggregate/aggregates.h"
#include "kernel/aggregate/exact_sum.h"

typedef struct ice__signed_aggregator {
    size_t state_size;
    size_t exact_sums; /* a state starts with this many ice__exact_sum, which its owner must end */
    /* As in ice__aggregator, but input->groups is never NULL. `weights` is, if all are 1. Long sums
     * come from the account of states.heap. */
    ice_error *(*step)(const ice__aggregator *self, ice__states states,
                       const ice__aggregate_input *input, const int64_t *weights);
    ice_error *(*finish)(const ice__aggregator *self, ice__states states, size_t count,
                         ice__arena *arena, ice__vector *out);
} ice__signed_aggregator;

/* The twin of a count, sum, mean, variance, deviation, covariance or correlation, whose functions
 * take the original as `self`. For any other aggregate, `step` is NULL. */
ice__signed_aggregator ice__signed_aggregator_of(const ice__aggregator *original);
