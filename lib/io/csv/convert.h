/* From a column's fields to a vector. */
#pragma once

#include "io/csv/blocks.h"
#include "io/csv/typing.h"

/* The fields less their quotes. */
ICE__MUST_USE ice_error *ice__csv_unquote_all(ice__worker *worker, const ice__csv_spans *spans,
                                              ice__csv_spans *out);

ICE__MUST_USE ice_error *ice__csv_convert_text(ice__worker *worker,
                                               const ice__csv_settings *settings,
                                               const ice__csv_spans *spans, ice__vector *out);

/* A column after the kernels have taken what they can. */
typedef struct ice__csv_draft {
    void *values;
    uint8_t *valid; /* 1 for the rows that were converted */
    bool has_gaps;  /* some were not */
    /* Those of the others that are not plainly NULL, and so need ice__csv_read_value. */
    const uint32_t *left;
    size_t left_count;
} ice__csv_draft;

/* The rows that this converts meet the decision's requirements. `spans` has no quotes. */
ICE__MUST_USE ice_error *ice__csv_draft_column(ice__worker *worker, const ice__csv_rules *rules,
                                               const ice__csv_decision *decision,
                                               const ice__csv_spans *spans, ice__csv_draft *out);

/* Sets `misfit` to the first row that goes against the decision, or to ICE__NONE. */
ICE__MUST_USE ice_error *ice__csv_convert_values(ice__worker *worker, const ice__csv_rules *rules,
                                                 const ice__typing *typing,
                                                 const ice__csv_spans *spans, ice__vector *out,
                                                 size_t *misfit);
