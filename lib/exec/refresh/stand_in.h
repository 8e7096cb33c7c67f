/* Sources that stand for a file set in a plan: they read some of its stretches, or its stored
 * columns, and parse what several steps read only once. */
#pragma once

#include "cache/columns.h"

/* It lives in the run's arena, and may have one more column than the original. */
typedef struct ice__stand_in {
    ice__source source;
    ice__source_class methods;
    ice__reuse *reuse;
    ice__source *original;
    const ice__gaps *gaps; /* what it reads; NULL for all */
    bool recurs;           /* as in ice__columns_scan */
} ice__stand_in;

typedef ice_error *ice__scanner(ice__source *source, ice__run *run, const ice__scan *scan,
                                ice__stream **out);

void ice__stand_in_init(ice__stand_in *self, ice__reuse *reuse, ice__source *original,
                        ice__scanner *scan);

/* Scans the gaps in `view`, which is the original or a view of it. Unless `shared` is NULL, those
 * columns are kept for the query's other scans. `stored` is as in ice__columns_scan. */
ICE__MUST_USE ice_error *ice__stand_in_scan(const ice__stand_in *self, ice__source *view,
                                            const ice__scan *scan, const ice__scanned *shared,
                                            ice__stretch_stream **out, uint64_t *stored);

/* A scan node like `scan`, of stored columns where there are some. */
ICE__MUST_USE ice_error *ice__scan_of_columns(ice__reuse *reuse, const ice__planner *planner,
                                              const ice__node *scan, bool recurs,
                                              const ice__node **out);
/* One of just these stretches of `source`. */
ICE__MUST_USE ice_error *ice__scan_of_gaps(ice__reuse *reuse, const ice__planner *planner,
                                           const ice__node *scan, ice__source *source,
                                           const ice__gaps *gaps, const ice__node **out);
