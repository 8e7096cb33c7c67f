/* The parts of the PSV reader. It finds lines itself, since fields are never quoted and a value may
 * hold pipes, and leaves the fields to the kernels of CSV and the parser of JSON. */
#pragma once

#include "base/memo.h"
#include "io/csv/blocks.h"
#include "io/json/parser.h"

enum { ICE__PSV_ENTITY, ICE__PSV_TIME, ICE__PSV_TOMBSTONE, ICE__PSV_FIRST_VALUE };

/* The options, checked and copied. */
typedef struct ice__psv_settings {
    const char *input; /* without its namespace; NULL for a chord */
    ice__memo inputs;  /* from ice__psv_name_key to whether that input is the wanted one */
    bool refuses_others;
    const ice__type *type; /* of a value */
    ice__shape shape;      /* the same, for the JSON parser */
    bool is_record;        /* whose fields are columns */
    ice__schema schema;
} ice__psv_settings;

static inline ice__digest ice__psv_name_key(const ice__string *name) {
    return name->length <= ICE__INLINE_BYTES ? (ice__digest){name->words[0], name->words[1]}
                                             : ice__digest_of(name->pointer, name->length);
}

/* Positions of the separators around the fields of some lines, as in ice__csv_spans. A pipe that a
 * line lacks is at its end. */
typedef struct ice__psv_lines {
    const char *base;
    uint32_t *starts, *first_pipes, *second_pipes, *last_pipes, *ends;
    size_t count;
    bool is_ascii;
} ice__psv_lines;

typedef struct ice__psv_kernels {
    /* Finds up to `room` lines that are not empty and start from `at` up to `stop`. Gives where
     * the next one starts. */
    uint32_t (*split)(uint32_t at, uint32_t stop, size_t room, ice__psv_lines *out);
    /* Lists the lines whose second field is not `name`. */
    size_t (*list_others)(const ice__psv_lines *lines, const ice__string *name, uint32_t *out);
} ice__psv_kernels;
ICE__DECLARE_FOR_ISAS(ice__psv_kernels, ice__psv);

/* The wanted lines of a batch, and what their conversion needs. */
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

/* Comes before the batches of a text, and takes scratch memory for as long. */
ICE__MUST_USE ice_error *ice__psv_mark_text(ice__psv_compounds *self, ice__worker *worker,
                                            const ice__csv_text *text);
ICE__MUST_USE ice_error *ice__psv_read_compounds(ice__psv_compounds *self,
                                                 const ice__psv_batch *batch, const size_t *columns,
                                                 size_t count, ice__vector *out);
