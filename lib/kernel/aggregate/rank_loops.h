/* Loops over the ranks of floats (ice__float_rank), for finding a quantile of very many. */
#pragma once

#include "base/isa.h"

/* No float has this rank, so it stands for NULL and sorts last. */
#define ICE__RANK_OF_NULL UINT64_MAX

/* How many ranks are less than a bound, and how many at most that. */
typedef struct ice__rank_tally {
    uint64_t below, up_to;
} ice__rank_tally;

typedef struct ice__rank_loop_table {
    /* `valid` may be NULL. */
    void (*rank)(const double *values, const uint8_t *valid, size_t count, uint64_t *out);
    /* Adds to the tally of `low`, counts the ranks that equal `high`, and flags those between. */
    uint64_t (*sift)(const uint64_t *ranks, size_t count, uint64_t low, uint64_t high,
                     ice__rank_tally *of_low, uint8_t *is_between);
} ice__rank_loop_table;

ICE__DECLARE_FOR_ISAS(ice__rank_loop_table, ice__rank_loops);
