/* The loops that are built for each instruction set. They take what is common and decline the
 * rest, which records.h and value.h then deal with.
 *
 * Positions count from a base that lies before the text, which has a margin on both sides. */
#pragma once

#include "base/isa.h"
#include "column/vector.h"

/* Kernels work on whole groups of rows, so arrays have room for a last group. */
#define ICE__CSV_GROUP ((size_t)8)

/* ---- Finding fields -------------------------------------------------------------------------- */

/* In regular text the separators (delimiters and the bytes of line ends) repeat with the period of
 * a record. For each phase of that cycle, a mask here has a bit for each of the next 64. */
typedef struct ice__csv_pattern {
    const uint64_t *wanted;    /* it bounds a field that is used */
    const uint64_t *line_ends; /* it follows the last field */
    const uint32_t *wrap;      /* i % period, for i below period + 64 */
    size_t period;
    char delimiter, quote;
    bool crlf;        /* line ends have two bytes; either may be CR or LF */
    bool allows_bare; /* a record with nothing in it is an ordinary row */
} ice__csv_pattern;

/* Words are turned into positions in groups. */
#define ICE__CSV_LISTED_WORDS ((size_t)4)
#define ICE__CSV_LISTED_BITS (ICE__CSV_LISTED_WORDS * 64)

typedef struct ice__csv_index {
    /* Given, with room for each 64 bytes of the text and a group more, and for each phase. */
    uint64_t *wanted;  /* a bit for each byte that is a wanted separator */
    uint64_t *closers; /* by phase, as in the pattern: the separator has followed a quote */

    size_t rows;
    size_t length;   /* of those rows; past the text if its added line end was used */
    bool has_quotes; /* comes in as a hint */
    bool has_escapes, is_ascii;
} ice__csv_index;

typedef struct ice__csv_index_kernels {
    /* Indexes the records that start in the first `stop` bytes. False unless they are regular: one
     * kind of line end, the usual number of fields, and quotes only around whole fields. */
    bool (*index)(const ice__csv_pattern *pattern, const char *text, size_t stop, size_t length,
                  ice__csv_index *out);
    /* Lists the positions of set bits from `*word` on, until there are `needed`, and returns how
     * many there are, which may be up to ICE__CSV_LISTED_BITS more. `out` has room for twice that.
     */
    size_t (*list)(const uint64_t *words, size_t *word, uint32_t base, size_t needed,
                   uint32_t *out);
    /* out[column * stride + row] = in[row * columns + column] */
    void (*transpose)(const uint32_t *in, size_t rows, size_t columns, uint32_t *out,
                      size_t stride);
    /* Lists the rows whose flag is 0. Both arrays have room for 64 more. */
    size_t (*list_zeros)(const uint8_t *flags, size_t rows, uint32_t *out);
} ice__csv_index_kernels;
ICE__DECLARE_FOR_ISAS(ice__csv_index_kernels, ice__csv_indexer);

/* ---- Converting them ------------------------------------------------------------------------- */

/* One column of a batch. A field lies between two positions, and includes neither. The rows that
 * fill up the last group have positions that are safe to read at. */
typedef struct ice__csv_spans {
    const char *base;
    const uint32_t *before, *after;
    size_t rows;
    char quote;       /* 0 unless some of the fields may be in quotes */
    bool has_escapes; /* some may hold doubled quotes */
    bool is_ascii;    /* all are known to be */
} ice__csv_spans;

/* Converts the fields that are plainly spelled, and sets `done` to 1 for those and 0 for others. */
typedef void ice__csv_converter(const ice__csv_spans *spans, void *values, uint8_t *done);

typedef struct ice__csv_number_kernels {
    ice__csv_converter *integers;
    ice__csv_converter *floats[2]; /* with a decimal point, and with a comma */
} ice__csv_number_kernels;
ICE__DECLARE_FOR_ISAS(ice__csv_number_kernels, ice__csv_numbers);

typedef struct ice__csv_field_kernels {
    ice__csv_converter *booleans, *dates, *timestamps, *instants;
    /* Declines empty fields, whose strings are empty. */
    ice__csv_converter *strings;
    /* Clears `valid` for the strings that equal `null`. */
    void (*drop_equal)(const ice__string *null, const ice__string *strings, size_t rows,
                       uint8_t *valid);
    /* Writes the positions of the fields less their quotes. */
    void (*unquote)(const ice__csv_spans *spans, uint32_t *before, uint32_t *after);
    /* Replaces the strings that hold doubled quotes by copies in `room`, which is as long as all
     * the fields, and 64 bytes more. `inside` is `spans` less the quotes. */
    void (*unescape)(const ice__csv_spans *spans, const ice__csv_spans *inside,
                     ice__string *strings, char *room);
} ice__csv_field_kernels;
ICE__DECLARE_FOR_ISAS(ice__csv_field_kernels, ice__csv_fields);
