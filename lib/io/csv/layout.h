/* What the top of a file says about the rest: its dialect, its header, and where the data starts.
 */
#pragma once

#include "io/csv/value.h"
#include "io/fileset.h"

/* A field of the header, and the column below it. */
typedef struct ice__csv_heading {
    const char *name; /* distinct and not empty */
    bool is_nameless; /* so the name was made up */
    enum {
        ICE__CSV_HEADED_BY_NULL,
        ICE__CSV_HEADED_BY_TEXT,
        ICE__CSV_HEADED_BY_VALUE /* a number that is not a year, a boolean or a date */
    } look;
    ice__csv_rules rules;
} ice__csv_heading;

typedef struct ice__csv_layout {
    ice__file *file;
    const ice__csv_settings *settings;
    ice__csv_dialect dialect;
    bool crlf;

    const ice__csv_heading *headings;
    size_t field_count;   /* the most that a record may have; 0 if the file has no records */
    size_t fewest_fields; /* the fewest: the header and the rows may differ by empty fields */
    size_t usual_fields;  /* those of the first row */

    uint64_t header_offset, data_offset;
    uint64_t title_offset; /* equal to `header_offset` if no titles were dropped */
    size_t row_bytes;      /* an estimate */
} ice__csv_layout;

ICE__MUST_USE ice_error *ice__csv_find_layout(ice__worker *worker, ice__part *part,
                                              ice__csv_layout *out);

/* Fails if the columns, with this evidence from their first rows, leave the header in doubt. */
ICE__MUST_USE ice_error *ice__csv_check_header(const ice__csv_layout *layout,
                                               const ice__csv_evidence *columns);
