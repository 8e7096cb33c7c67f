/* Estimating a column's statistics from some of its values. */
#pragma once

#include "io/source.h"

/* A source in memory samples this many runs, spread evenly, and one more. */
#define ICE__SAMPLE_RUNS 32
#define ICE__SAMPLE_RUN_ROWS 16

/* Widens the range by `count` numbers from `start`. For integers its width also bounds the distinct
 * values. */
void ice__statistics_sample(ice__column_statistics *out, const ice__source *source,
                            const ice__vector *values, size_t start, size_t count);
