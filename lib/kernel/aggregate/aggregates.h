/* The aggregators. Each leaves `type`, `options` and `isa` for the checker to fill in. */
#pragma once

#include "kernel/aggregator.h"
#include "kernel/call.h"

#define ICE__STATE(T, states, group) ((T *)((states).base + (size_t)(group) * (states).stride))

/* totals.c, built for each instruction set. Sums and means take integers, float64 or decimals. */
typedef struct ice__total_aggregators {
    ice__aggregator count; /* of the first argument's values, or without one of rows */
    ice__aggregator count_rows;
    ice__aggregator integer_sum, wide_sum, float_sum; /* options: ice__sum_options */
    ice__aggregator min, max;                         /* of numbers of at most 64 bits */
    ice__aggregator bit_and, bit_or, bit_xor;
} ice__total_aggregators;

ICE__DECLARE_FOR_ISAS(ice__total_aggregators, ice__totals);

typedef struct ice__sum_options {
    bool mean;
    unsigned scale; /* of a decimal argument */
} ice__sum_options;

/* moments.c: statistics of float64. */
typedef enum ice__statistic {
    ICE__VARIANCE,
    ICE__DEVIATION,
    ICE__COVARIANCE,
    ICE__CORRELATION
} ice__statistic;

typedef struct ice__moment_options {
    ice__statistic statistic;
    bool of_sample;
} ice__moment_options;

extern const ice__aggregator ice__one_column_moments, ice__two_column_moments, ice__kurtosis;
extern const ice__aggregator ice__skewness, ice__product; /* no options */

/* best_row.c: one argument's value on the row that comes first, or last, by some others. */
typedef struct ice__best_row_key {
    size_t arg;
    bool descending, nulls_first;
} ice__best_row_key;

#define ICE__MOST_BEST_ROW_ARGS 64

typedef struct ice__best_row_options {
    ice__schema args; /* the value first; without the position */
    const ice__best_row_key *keys;
    size_t key_count;
    bool last;
    size_t required_arg; /* rows where it is NULL are skipped; or ICE__NONE */
} ice__best_row_options;

/* Ties go by position if `by_position` is set, and are otherwise left to chance. */
ice__aggregator ice__best_row(const ice__best_row_options *options, bool by_position);

/* quantiles.c. The options are a double, the fraction, but for the mode. */
extern const ice__aggregator ice__interpolated_quantile;        /* of float64 */
extern const ice__aggregator ice__discrete_quantile, ice__mode; /* of any values, sorted */

/* Where a quantile of `count` sorted values lies: at `*rank`, and `*weight` of the way to the next.
 */
void ice__quantile_place(const ice__aggregator *quantile, size_t count, size_t *rank,
                         double *weight);
double ice__interpolate(double low, double high, double weight);
/* Puts the word of this rank in its place, with none greater before it and none less after. */
uint64_t ice__select_word(uint64_t *words, size_t count, size_t rank);

/* collect.c */
extern const ice__aggregator ice__collect;      /* options: a bool, whether NULLs are kept */
extern const ice__aggregator ice__group_concat; /* options: the separator, an ice__string */

/* Whether an aggregator is one of best_row.c's, and the `finish` that saves its state. */
bool ice__is_best_row(const ice__aggregator *aggregator);
ICE__MUST_USE ice_error *ice__best_row_save(const ice__aggregator *self, ice__states states,
                                            size_t count, ice__arena *arena, ice__vector *out);

/* saved.c: a state as an ordinary value, a struct, so that it can outlive a run in a table. */

/* Like `original`, which has a state, but gives that. */
ICE__MUST_USE ice_error *ice__aggregator_saving(ice__arena *arena, const ice__aggregator *original,
                                                ice__aggregator *out);
/* Merges saved states, and gives what `inner`, the original or its saving twin, gives. Its
 * arguments are a state and an int64 that rises with the order of the rows behind it. */
ice__aggregator ice__aggregator_resuming(const ice__aggregator *inner);
/* The same on each row alone, as a scalar kernel that sees NULLs and takes any number of such
 * pairs. A NULL state is empty. Its options are `inner`. */
ice_error *ice__finish_saved(const ice__call *call);

/* packed.c: an order key as a few int64, which a fold can keep as cheaply as its other numbers. A
 * long text comes back as one that sorts a little above it, or below if the options say true. */
#define ICE__MOST_PACKED_WORDS 4

size_t ice__packed_words(const ice__type *type);
ice_error *ice__pack_word(const ice__call *call);    /* options: a size_t, which word */
ice_error *ice__unpack_words(const ice__call *call); /* options: a bool */
