/* The parts of the JSON format. */
#pragma once

#include "io/json/reader.h"

/* What is known of one file. */
typedef struct ice__json_file {
    ice__json_division division;
    ice__shape *rows;
    const ice__shape **columns;
    bool all_keys_seen; /* and the division has been proved */
    bool *settled;      /* for each column, whether every value has been seen */
} ice__json_file;

ICE__MUST_USE ice_error *ice__json_sample(ice__worker *worker, ice__part *part);
ICE__MUST_USE ice_error *ice__json_confirm(ice__run *run, const ice__part *part, const bool *wanted,
                                           ice__part *out);
ICE__MUST_USE ice_error *ice__json_scan(ice__run *run, const ice__part_scan *scan,
                                        ice__stream **out);
