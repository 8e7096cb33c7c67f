/* Values as text, spelled as DuckDB casts them, in any locale.
 *
 * A writer puts text at `out`, without a NUL, and returns its end. It may scribble beyond that, so
 * `out` needs room for ICE__FORMAT_ROOM bytes. */
#pragma once

#include "column/vector.h"

#define ICE__FORMAT_ROOM 96

/* The eight digits of a value below 10^8, as the numbers 0 to 9, the first in the lowest byte. */
ICE__INLINE uint64_t ice__eight_digits(uint64_t value) {
    uint64_t high = (value * 109951163) >> 40;
    uint64_t fours = high | (value - high * 10000) << 32;
    uint64_t hundreds = (fours * 10486) >> 20 & 0x7F0000007F;
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (twos * 103) >> 10 & 0x000F000F000F000F;
    return tens | (twos - tens * 10) << 8;
}

/* Writes the last `count` (1 to 8) of those digits. */
ICE__INLINE char *ice__put_digits(char *out, uint64_t digits, unsigned count) {
    uint64_t text = (digits | 0x3030303030303030) >> (64 - 8 * count);
    memcpy(out, &text, sizeof text);
    return out + count;
}

/* Writes them without their leading zeros. */
ICE__INLINE char *ice__put_significant(char *out, uint64_t digits) {
    unsigned zeros = (unsigned)__builtin_ctzll(digits | (uint64_t)1 << 56) / 8;
    return ice__put_digits(out, digits, 8 - zeros);
}

ICE__INLINE char *ice__format_u64(char *out, uint64_t value) {
    if (value < 100000000) return ice__put_significant(out, ice__eight_digits(value));
    uint64_t high = value / 100000000;
    if (high < 100000000) {
        out = ice__put_significant(out, ice__eight_digits(high));
    } else {
        out = ice__put_significant(out, ice__eight_digits(high / 100000000));
        out = ice__put_digits(out, ice__eight_digits(high % 100000000), 8);
    }
    return ice__put_digits(out, ice__eight_digits(value % 100000000), 8);
}

ICE__INLINE char *ice__format_i64(char *out, int64_t value) {
    *out = '-';
    return ice__format_u64(out + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

/* The fewest digits that read back the same: 2.0, 0.0001, 2e-07, 1e+16, nan, -inf. */
char *ice__format_f64(char *out, double value);
char *ice__format_f32(char *out, float value);
/* With exactly `scale` digits after the point: -0.50. */
char *ice__format_decimal(char *out, ice__i128 value, unsigned scale);

/* 2026-01-31. Years before 1 are followed by " (BC)". */
char *ice__format_date(char *out, int64_t days);
/* 08:30:00, or 08:30:00.25 without trailing zeros. Also for durations: -36:00:00. */
char *ice__format_time(char *out, int64_t ticks, ice__unit unit);
/* 2026-01-31 08:30:00. An instant, whatever its zone, is given in UTC and followed by "+00". */
char *ice__format_timestamp(char *out, int64_t ticks, ice__unit unit, bool is_instant);
/* 1 year 2 months 3 days 04:05:06. */
char *ice__format_interval(char *out, ice__interval interval);

/* Entry `entry` of a vector that is not text, binary or nested. Picks and NULLs are not heeded. */
char *ice__format_entry(char *out, const ice__vector *vector, size_t entry);

/* Appends any cell: text as it is, binary with \xFF escapes, NULL, [1, 2], {'a': 1}, {a=1}. */
void ice__cell_format(ice__buffer *out, const ice__vector *vector, size_t row);
/* A cell for a message: text is in quotes, and anything long is cut. "?" when memory runs out. */
const char *ice__cell_describe(ice__arena *arena, const ice__vector *vector, size_t row);
