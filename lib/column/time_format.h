/* The formats of strftime and strptime, in English in any locale. A format is compiled once, and
 * may then be used by many threads. docs/time.md lists the directives. */
#pragma once

#include "base/arena.h"
#include "column/calendar.h"

/* A reading of a wall clock. */
typedef struct ice__wall_time {
    int64_t days;
    int64_t nanoseconds; /* since midnight */
    int32_t offset;      /* seconds east of UTC, if the text gave that */
} ice__wall_time;

/* What a directive stands for. */
typedef enum ice__time_field {
    ICE__FIELD_YEAR,
    ICE__FIELD_MONTH,
    ICE__FIELD_DAY,
    ICE__FIELD_SHORT_YEAR,
    ICE__FIELD_WEEKDAY,        /* Monday is 1 and Sunday 7 */
    ICE__FIELD_SUNDAY_WEEKDAY, /* Sunday is 0 */
    ICE__FIELD_DAY_OF_YEAR,
    ICE__FIELD_ISO_YEAR,
    ICE__FIELD_ISO_WEEK,
    ICE__FIELD_SUNDAY_WEEK, /* week 1 starts with the year's first Sunday */
    ICE__FIELD_MONDAY_WEEK,
    ICE__FIELD_HOUR, /* the first that is not of the date */
    ICE__FIELD_HOUR_OF_12,
    ICE__FIELD_IS_PM,
    ICE__FIELD_MINUTE,
    ICE__FIELD_SECOND,
    ICE__FIELD_NANOSECOND,
    ICE__FIELD_OFFSET,
    ICE__FIELD_COUNT
} ice__time_field;

#define ICE__DATE_FIELDS ((1U << ICE__FIELD_HOUR) - 1)

typedef enum ice__piece_style {
    ICE__PIECE_LITERAL,
    ICE__PIECE_PADDED, /* a number of `width` digits */
    ICE__PIECE_UNPADDED,
    ICE__PIECE_FRACTION,
    ICE__PIECE_NAME, /* cut to `width` letters, unless that is 0 */
    ICE__PIECE_OFFSET,
    ICE__PIECE_ZONE
} ice__piece_style;

typedef struct ice__format_piece {
    ice__piece_style style;
    ice__time_field field;
    uint32_t width;
    uint32_t at; /* its place in `outline` */
} ice__format_piece;

typedef struct ice__time_format {
    const ice__format_piece *pieces;
    size_t piece_count;
    uint32_t fields;                                      /* a bit for each that is mentioned */
    bool has_date, has_time, has_offset, has_nanoseconds; /* what the directives mention */
    size_t max_length;                                    /* of what it prints */
    /* The literal text, with `width` zeros for each directive. */
    const char *outline;
    size_t outline_length;
    /* Whether all directives are padded numbers, so that text has the shape of the outline. */
    bool is_fixed;
    const char *headroom; /* for each byte of the outline, 127 less how far text may exceed it */
} ice__time_format;

/* An unknown directive is an ICE_INVALID error. The format's text is copied. */
ICE__MUST_USE ice_error *ice__time_format_compile(ice__arena *arena, const char *text,
                                                  size_t length, ice__time_format *out);

/* Whether all of `text`, but for blanks around it, fits the format and is a real date and time.
 * What the format leaves out is taken from 1900-01-01 00:00:00. Reads only `length` bytes. */
bool ice__time_parse(const ice__time_format *format, const char *text, size_t length,
                     ice__wall_time *out);
