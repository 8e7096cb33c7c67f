/* strftime and strptime, in English whatever the locale. A format is compiled once, and may then be
 * used by many threads. docs/time.md lists the directives. */
#pragma once

#include "base/arena.h"
#include "column/calendar.h"

/* A reading of a wall clock. */
typedef struct ice__moment {
    int64_t days;
    int64_t nanoseconds; /* since midnight */
    int32_t offset;      /* seconds east of UTC; 0 unless the text or the type gave one */
    const char *zone;    /* for printing %Z; may be NULL */
} ice__moment;

typedef struct ice__time_format {
    const struct ice__format_piece *pieces;
    size_t piece_count;
    bool has_date, has_time, has_offset, has_nanoseconds; /* what the directives mention */
    size_t max_length; /* the room that printing needs, with some to spare */
    /* Not 0 if all text of this format, with a four-digit year, has its digits in fixed places. */
    size_t fixed_length;
    const char *fixed_text; /* with a '0' in each of those places */
} ice__time_format;

/* An unknown directive is an ICE_INVALID error. The format's text is copied. */
ICE__MUST_USE ice_error *ice__time_format_compile(ice__arena *arena, const char *text,
                                                  size_t length, ice__time_format *out);

/* Whether all of `text`, but for blanks around it, fits the format and is a real date and time.
 * What the format leaves out is taken from 1900-01-01 00:00:00. Reads only `length` bytes. */
bool ice__time_parse(const ice__time_format *format, const char *text, size_t length,
                     ice__moment *out);

/* `out` has room for format->max_length bytes. Returns the length, and writes no NUL. */
size_t ice__time_print(const ice__time_format *format, const ice__moment *moment, char *out);
