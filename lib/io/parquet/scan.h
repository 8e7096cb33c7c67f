/* Scans one Parquet file. */
#pragma once

#include "io/fileset.h"

/* The `scan` of ice__format, for a part whose state is an ice__pq_file. */
ICE__MUST_USE ice_error *ice__pq_scan(ice__run *run, const ice__part_scan *request,
                                      ice__stream **out);
/* Its `place_morsels`. */
void ice__pq_place_morsels(const ice__stream *stream, ice__morsel_place *places);
