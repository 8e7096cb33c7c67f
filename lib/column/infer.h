/* The rules by which values decide a column's type, as far as CSV and JSON share them.
 *
 * A value has a set of readings: the types that hold it without changing it. A column has those
 * that all its values have, and takes the first. With none it is text. */
#pragma once

#include "column/parse.h"
#include "column/type.h"

enum {
    ICE__READS_AS_BOOL = 1,
    ICE__READS_AS_INT64 = 2,
    ICE__READS_AS_FLOAT64 = 4,
    ICE__READS_AS_DATE = 8,
    ICE__READS_AS_TIMESTAMP = 16, /* without a zone */
    ICE__READS_AS_INSTANT = 32,   /* a timestamp with an offset */
    ICE__READS_AS_ANYTHING = 63
};

/* Sets `integer` and `real` for the readings that it returns. An integer outside int64 has none,
 * and one beyond 2^53 is not a float. */
unsigned ice__numeral_readings(const ice__numeral *numeral, int64_t *integer, double *real);

/* Sets microseconds since 1970. A finer time has no reading, nor has an irregular one. */
unsigned ice__moment_readings(const ice__moment *moment, int64_t *microseconds);

/* The static type of the first reading; a string for none. */
const ice__type *ice__type_of_readings(unsigned readings);
