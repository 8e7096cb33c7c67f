/* Single values of any type. Slow: for constants, nested values and rare paths, not for loops. */
#pragma once

#include "column/vector.h"

/* The one order of values, which sorts, comparisons, min and max agree on: NaN equals itself and
 * is above infinity, -0.0 equals 0.0, lists and structs go item by item, and NULL equals itself
 * and comes last. The vectors have the same type. */
int ice__cell_compare(const ice__vector *a, size_t a_row, const ice__vector *b, size_t b_row);

/* A value that is stored as an integer of any width. */
ice__i128 ice__cell_integer(const ice__vector *vector, size_t row);
/* A boolean or a number of any type, decimals too. */
double ice__cell_double(const ice__vector *vector, size_t row);

/* Covers the exact bits, so 0.0 and -0.0 differ. */
void ice__cell_digest(ice__digest *digest, const ice__vector *vector, size_t row);

/* An interval's length for ordering, with months of 30 days. */
static inline ice__i128 ice__interval_length(ice__interval interval) {
    return ((ice__i128)interval.months * 30 + interval.days) * 86400000000000 +
           interval.nanoseconds;
}

/* 10 to the power 0 to 38. */
ice__i128 ice__power_of_ten(unsigned exponent);
