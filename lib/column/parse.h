/* Text to values, whatever the locale. An ice__parse function takes exactly a value's text, without
 * spaces around it, says whether it is one, and reads nothing past it. */
#pragma once

#include "column/calendar.h"

static inline bool ice__is_digit(char c) { return (unsigned char)(c - '0') < 10; }

/* "true" or "false", in any case. */
bool ice__parse_bool(const char *text, size_t length, bool *out);

/* ---- Numbers --------------------------------------------------------------------------------- */

/* An optional sign and digits, within the type's range. */
bool ice__parse_int64(const char *text, size_t length, int64_t *out);

/* A numeral, correctly rounded, or "nan", "inf" or "infinity" in any case, signed or not. A numeral
 * too large for the type is refused. */
bool ice__parse_double(const char *text, size_t length, double *out);
bool ice__parse_float(const char *text, size_t length, float *out);

/* A numeral times 10^scale, with at most `precision` digits. Further places are rounded half away
 * from zero, and `rounded` says whether that changed the value. */
bool ice__parse_decimal(const char *text, size_t length, unsigned precision, unsigned scale,
                        ice__i128 *out, bool *rounded);

/* An optional sign, digits with an optional point among or beside them, an optional exponent. */
typedef struct ice__numeral {
    const char *start, *end; /* of the digits and the point */
    uint64_t digits;         /* the first 19 that are significant */
    int64_t exponent;        /* of the last of those */
    bool truncated;          /* more digits follow them */
    bool negative;
    bool is_integer; /* it has neither point nor exponent */
} ice__numeral;

/* Reads the numeral that the text starts with. Gives its end, or NULL if there is none. */
const char *ice__scan_numeral(const char *text, const char *end, ice__numeral *out);
bool ice__numeral_to_int64(const ice__numeral *numeral, int64_t *out);
/* Infinite if it is too large. */
double ice__numeral_to_double(const ice__numeral *numeral);
/* digits * 10^exponent, correctly rounded. */
double ice__scale_by_ten(uint64_t digits, int64_t exponent);

/* The leading 128 bits of each power of ten, rounded down, as {high, low}. */
#define ICE__LEAST_POWER_OF_TEN (-342)
#define ICE__GREATEST_POWER_OF_TEN 326
extern const uint64_t
    ice__power_of_ten_bits[ICE__GREATEST_POWER_OF_TEN - ICE__LEAST_POWER_OF_TEN + 1][2];

/* ---- Dates and times ------------------------------------------------------------------------- */

typedef struct ice__moment {
    int32_t days;           /* since 1970 */
    int32_t offset_seconds; /* east of UTC */
    int64_t nanoseconds;    /* since midnight, before the offset is applied */
    bool has_time, has_offset;
    bool truncated; /* the fraction is finer than nanoseconds */
    bool irregular; /* a part lacks its leading zero, the year is 0, or the offset stands apart */
} ice__moment;

/* HH:MM[:SS[.fraction]], then perhaps Z, +HH, +HHMM or +HH:MM. Leaves `days` as it is. */
bool ice__parse_time(const char *start, size_t length, ice__moment *out);
/* YYYY-MM-DD, then perhaps T or a space and a time. */
bool ice__parse_moment(const char *start, size_t length, ice__moment *out);
/* Ticks since 1970 in UTC, rounded down. False if they do not fit. */
static inline bool ice__moment_ticks(const ice__moment *moment, int64_t ticks_per_second,
                                     int64_t *out) {
    int64_t seconds = (int64_t)moment->days * ICE__SECONDS_PER_DAY - moment->offset_seconds;
    ice__i128 ticks = (ice__i128)seconds * ticks_per_second +
                      moment->nanoseconds / (ICE__NANOSECONDS_PER_SECOND / ticks_per_second);
    *out = (int64_t)ticks;
    return ticks == *out;
}
