/* From a column's evidence to its type. */
#pragma once

#include "io/csv/layout.h"

/* The state of an ice__part. */
typedef struct ice__csv_file {
    const ice__csv_layout *layout;
    /* For each field. The part's columns are the fields less any last ones that seem unused. */
    const ice__csv_evidence *evidence;
    const bool *is_settled; /* the evidence is that of every row */
} ice__csv_file;

typedef struct ice__csv_decision {
    ice__csv_evidence evidence;
    unsigned reading; /* one of column/infer.h, or 0 for text */
    unsigned way;
    ice__csv_evidence required; /* what must be true of a value for this to stand */
    enum { ICE__CSV_NO_DOUBT, ICE__CSV_WHICH_MARK, ICE__CSV_WHICH_ORDER } doubt;
    bool is_settled; /* no file has a row that could change this */
} ice__csv_decision;

/* Goes by this evidence alone. */
ice__csv_decision ice__csv_decide(ice__csv_evidence evidence, const ice__type *declared);

/* As in ice__format. The detail is an ice__csv_decision. */
ICE__MUST_USE ice_error *ice__csv_type_column(ice__arena *arena, const ice__sighting *sightings,
                                              size_t count, ice__typing *out);

/* The error for a column that has two readings. */
ICE__MUST_USE __attribute__((returns_nonnull)) ice_error *
ice__csv_fail_in_doubt(const ice__csv_layout *layout, size_t field,
                       const ice__csv_decision *decision);
