/* The parsed columns of text files that keep being read, so that any query on them can skip the
 * parsing of all that has not changed. */
#pragma once

#include "cache/results.h"
#include "cache/stretches.h"

/* Scans all of a file set: from stored columns where it can, and storing what it parses if that
 * is worth while. */
ICE__MUST_USE ice_error *ice__columns_scan(ice__reuse *reuse, ice__source *source,
                                           const ice__scan *scan, ice__stretch_stream **out);
/* Publishes what the scans that ran to their end have parsed. Call it once the query has succeeded.
 */
ICE__MUST_USE ice_error *ice__columns_commit(ice__reuse *reuse);
/* How many bytes such a scan would take from stored columns, and how many it would parse. */
ICE__MUST_USE ice_error *ice__columns_preview(ice__reuse *reuse, ice__scanned scanned,
                                              uint64_t *stored, uint64_t *parsed);

/* A source that stands for `source`, in the run's arena, and is scanned by `scan`. It may have one
 * more column than that. */
typedef struct ice__stand_in {
    ice__source source;
    ice__source_class methods;
    ice__source *original;
    ice__reuse *reuse;
} ice__stand_in;

void ice__stand_in_init(ice__stand_in *self, ice__reuse *reuse, ice__source *original,
                        ice_error *(*scan)(ice__source *, ice__run *, const ice__scan *,
                                           ice__stream **));
/* One that scans by ice__columns_scan. */
ICE__MUST_USE ice_error *ice__columns_source(ice__reuse *reuse, ice__source *source,
                                             ice__source **out);
