/* Finding which parts of a file set are as they were when some work on them was stored. */
#pragma once

#include "cache/evidence.h"
#include "io/stretches.h"

/* Some columns of a file set. */
typedef struct ice__scanned {
    ice__source *source;
    const size_t *columns;
    size_t column_count;
} ice__scanned;

/* A stretch, and which piece of stored work its rows went into. */
typedef struct ice__tagged_stretch {
    ice__stretch at;
    uint64_t tag;
    bool holds; /* once matched: its rows are still among the files', and `at` says where now */
} ice__tagged_stretch;

typedef struct ice__tagged_stretches {
    ice__tagged_stretch *items;
    size_t count;
} ice__tagged_stretches;

/* Appends stretches, which are in order and have been read or vouched for, and the evidence for
 * them. Clears `*sound` if that could never be matched safely. */
ICE__MUST_USE ice_error *ice__stretches_write(ice__witness *witness, ice__scanned scanned,
                                              ice__tagged_stretches stretches, ice__buffer *out,
                                              bool *sound);

/* Reads them back, moving the cursor, and looks for each in the files as they are: at its old
 * place, or as far from the end as it was. That finds all but one stretch after an append or an
 * edit. */
ICE__MUST_USE ice_error *ice__stretches_match(ice__witness *witness, ice__scanned scanned,
                                              const char **cursor, ice__tagged_stretches *out);

/* Drops those that do not hold, and sorts the rest by place. */
void ice__stretches_tidy(ice__tagged_stretches *stretches);

/* What tidy stretches leave of the files, and its size. */
ICE__MUST_USE ice_error *ice__stretches_missing(ice__arena *arena, const ice__source *source,
                                                ice__tagged_stretches held, ice__stretch **out,
                                                size_t *count, uint64_t *bytes);
