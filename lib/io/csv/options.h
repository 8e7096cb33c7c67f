/* A CSV source's options: checked, copied, and made ready for use. */
#pragma once

#include "column/time_format.h"
#include "column/vector.h"

/* A `nullstr` that is a number, which also matches other spellings of its value. */
typedef struct ice__csv_sentinel {
    double real;
    int64_t integer;
    bool is_integer;
} ice__csv_sentinel;

typedef struct ice__csv_settings {
    char delimiter;    /* 0 to detect it */
    char quote;        /* 0 for none */
    char decimal_mark; /* 0 to go by the delimiter */
    ice_choice header;
    bool has_skip, null_padding, keep_empty_rows;
    size_t skip;

    const ice__string *nulls;
    size_t null_count;
    const ice__csv_sentinel *sentinels;
    size_t sentinel_count;
    bool has_typed_null; /* one of `nulls` looks like a boolean or a date */

    bool has_padded_null; /* one has a space in it */

    ice__schema declared;
    const ice__time_format *dateformat; /* may be NULL */
} ice__csv_settings;

/* As in ice__format: from ice_csv_options to ice__csv_settings. */
ICE__MUST_USE ice_error *ice__csv_keep_options(ice__arena *arena, const void *options,
                                               ice__digest *identity, const void **out);
/* As in ice__format: fails if a type was declared for a column that no file has. */
ICE__MUST_USE ice_error *ice__csv_check_declared(const void *options, ice__schema schema);

/* An ice__reviser that declares as text the other columns that are marked in `wanted`. */
ICE__MUST_USE ice_error *ice__csv_declare_texts(ice__arena *arena, const void *wanted,
                                                ice__schema stored, ice__digest *identity,
                                                const void **options);

/* Whether a character can be the delimiter or the quote. */
bool ice__csv_can_be_syntax(char c);

/* NULL if the column's type is to be inferred. */
const ice__type *ice__csv_declared_type(const ice__csv_settings *settings, const char *name);
