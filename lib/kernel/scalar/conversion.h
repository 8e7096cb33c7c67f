/* What the files that cast vectors share. */
#pragma once

#include "kernel/scalar/convert.h"

/* One vector's cast. A converter fills `out`, which comes with its type, room for its values and
 * the validity of `in`, and calls ice__lose for each row that does not convert. */
typedef struct ice__conversion {
    ice__arena *arena;
    ice__isa isa;
    const ice__vector *in;
    ice__vector *out;
    size_t rows;
    const ice__rounding *rounding; /* or NULL for the cast's own */
    uint8_t *lost;                 /* 1 for such a row; unset until `has_lost` */
    bool has_lost;
} ice__conversion;

typedef ice_error *ice__converter(ice__conversion *conversion);

static inline void ice__lose(ice__conversion *conversion, size_t row) {
    size_t width = conversion->out->type->width;
    if (!ice__is_nested(conversion->out->type))
        memset((char *)conversion->out->values + row * width, 0, width);
    if (!ice__is_valid(conversion->in, row)) return;
    if (!conversion->has_lost) memset(conversion->lost, 0, conversion->rows);
    conversion->lost[row] = conversion->has_lost = true;
}

/* convert_number.c. "Exact" is anything stored as an integer: booleans, decimals and ticks too. */
ice__converter ice__exact_to_exact, ice__exact_to_float, ice__float_to_exact, ice__float_to_float;
ice__converter ice__number_to_bool, ice__timestamp_to_time;
ice__converter ice__to_interval, ice__from_interval;
bool ice__exact_always_fits(const ice__type *from, const ice__type *to);

/* convert_text.c */
ice__converter ice__from_text, ice__to_text, ice__binary_to_string;

/* split_nested.c. Takes the text of nested values apart by one level: gives values of the result's
 * kind whose parts are still text, and loses the rows that are not of that form. */
ICE__MUST_USE ice_error *ice__split_nested(ice__conversion *conversion, ice__vector *out);
