/* Gathering evidence about columns, from a sample or from every row. */
#pragma once

#include "io/csv/blocks.h"
#include "io/csv/typing.h"

/* Adds the evidence of one batch of one column. */
ICE__MUST_USE ice_error *ice__csv_survey_column(ice__worker *worker, const ice__csv_rules *rules,
                                                const ice__csv_spans *spans,
                                                ice__csv_evidence *evidence);

/* As in ice__format. */
ICE__MUST_USE ice_error *ice__csv_open_part(ice__worker *worker, ice__part *part);
ICE__MUST_USE ice_error *ice__csv_confirm(ice__run *run, const ice__part *part, const bool *wanted,
                                          ice__part *out);
void ice__csv_explain_type(ice__run *run, const ice__sighting *sightings, size_t count,
                           ice__buffer *out);

/* A field for a message: in quotes, and cut if it is long. */
const char *ice__csv_describe(ice__arena *arena, const ice__csv_batch *batch, size_t column,
                              size_t row);
