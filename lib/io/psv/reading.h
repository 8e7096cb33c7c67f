/* The parts of the PSV reader. It is the CSV reader without quotes, except that a value may hold
 * pipes, and may be JSON. */
#pragma once

#include "base/memo.h"
#include "io/csv/blocks.h"
#include "io/json/parser.h"

enum { ICE__PSV_CHORD_FIELDS = 2, ICE__PSV_FACT_FIELDS = 4 };                      /* of a line */
enum { ICE__PSV_ENTITY, ICE__PSV_TIME, ICE__PSV_TOMBSTONE, ICE__PSV_FIRST_VALUE }; /* columns */

/* The options, checked and copied. */
typedef struct ice__psv_settings {
    const char *input; /* without its namespace; NULL for a chord */
    ice__memo inputs;  /* from the digest of a name to whether that input is the wanted one */
    bool refuses_others;
    bool is_bare;          /* the input was named without a namespace */
    const ice__type *type; /* of a value */
    ice__shape shape;      /* the same, for the JSON parser */
    bool is_record;        /* whose fields are columns */
    ice__schema schema;
} ice__psv_settings;

/* Positions of the separators around the fields of some lines, as in ice__csv_spans. A chord's
 * lines have no input or value, so their three pipes are one. */
typedef struct ice__psv_lines {
    const char *base;
    uint32_t *starts, *first_pipes, *second_pipes, *last_pipes, *ends;
    size_t count;
    bool is_ascii;
} ice__psv_lines;

/* Some lines, and what their conversion needs. */
typedef struct ice__psv_batch {
    const ice__psv_settings *settings;
    ice__worker *worker;
    const ice__csv_text *text;
    ice__psv_lines lines;
    const uint8_t *tombstones;
} ice__psv_batch;

static inline ice__csv_field ice__psv_between(const ice__psv_lines *lines, uint32_t before,
                                              uint32_t after) {
    return (ice__csv_field){lines->base + before + 1, lines->base + after};
}

/* Where a row is in its file. */
static inline uint64_t ice__psv_offset(const ice__psv_batch *batch, size_t row) {
    return ice__csv_offset(batch->text, batch->lines.base + batch->lines.starts[row] + 1);
}

/* A field in quotes for a message, cut if it is long. */
const char *ice__psv_describe(ice__worker *worker, ice__csv_field field);

ICE__MUST_USE ice_error *ice__psv_scan(ice__run *run, const ice__part_scan *scan,
                                       ice__stream **out);

/* lines.c. Splitting is for text that the CSV indexer declines: it takes lines from `*at` up to
 * `stop` until there is a batch of them. Choosing drops the lines of other inputs. */
ICE__MUST_USE ice_error *ice__psv_split(ice__psv_batch *batch, const char **at, const char *stop);
ICE__MUST_USE ice_error *ice__psv_choose(ice__psv_batch *batch);

/* fields.c. Reading the times comes first: it may find that a line's last field is not its time. */
ICE__MUST_USE ice_error *ice__psv_read_times(ice__psv_batch *batch, ice__vector *out);
ICE__MUST_USE ice_error *ice__psv_read_entities(const ice__psv_batch *batch, ice__vector *out);
ICE__MUST_USE ice_error *ice__psv_read_tombstones(ice__psv_batch *batch, ice__vector *out);
ICE__MUST_USE ice_error *ice__psv_read_scalars(const ice__psv_batch *batch, ice__vector *out);

/* compounds.c: one thread's parser for the value columns of a scan, which come last in it. */
typedef struct ice__psv_compounds {
    ice__json_parser parser;
    bool is_planted;
} ice__psv_compounds;

ICE__MUST_USE ice_error *ice__psv_read_compounds(ice__psv_compounds *self,
                                                 const ice__psv_batch *batch, const size_t *columns,
                                                 size_t count, ice__vector *out);
