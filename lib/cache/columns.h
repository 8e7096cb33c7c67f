/* The parsed columns of text files that keep being read, so that any query on them can skip the
 * parsing of all that has not changed. */
#pragma once

#include "cache/results.h"
#include "cache/stretches.h"

/* Whether a source is of the kind whose columns are stored. */
bool ice__has_stored_columns(const ice__source *source);

/* Scans all of a file set: from stored columns where it can, and storing what it parses if that
 * is worth while, as it is if the scan surely `recurs`. `stored` is how many of the files' bytes
 * the stored columns stand for. */
ICE__MUST_USE ice_error *ice__columns_scan(ice__reuse *reuse, ice__source *source,
                                           const ice__scan *scan, bool recurs,
                                           ice__stretch_stream **out, uint64_t *stored);
/* The `stored` that such a scan would give. */
ICE__MUST_USE ice_error *ice__columns_preview(ice__reuse *reuse, ice__scanned scanned,
                                              uint64_t *stored);
