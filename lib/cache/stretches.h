/* Finding which parts of a file set are as they were when some work on them was stored. */
#pragma once

#include "cache/evidence.h"
#include "cache/relocate.h"
#include "io/stretches.h"

/* Some columns of a file set. */
typedef struct ice__scanned {
    ice__source *source;
    const size_t *columns;
    size_t column_count;
} ice__scanned;

/* What has become of a stretch. */
typedef enum ice__fate {
    ICE__HOLDS,     /* its rows are still among the files' */
    ICE__EDITED,    /* its bytes are not all there */
    ICE__CONTINUED, /* they are, but its last line had no end and now goes on */
    ICE__RETYPED,   /* its file is read in another way */
    ICE__GONE       /* its file is not among the source's */
} ice__fate;

/* A stretch, and which piece of stored work its rows went into. */
typedef struct ice__tagged_stretch {
    ice__stretch at; /* once matched, where it is now; unless it is gone, `file` is always so */
    uint64_t tag;
    uint64_t mark; /* whatever else its owner keeps with it */
    ice__fate fate;
    uint64_t old_start;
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

typedef struct ice__matched_stretches {
    ice__tagged_stretches all; /* in their old order */
    /* For each of the source's files, the records that were looked for in it, or NULL. */
    const ice__relocation **files;
} ice__matched_stretches;

/* Reads them back, moving the cursor, and looks for each in the files as they are. Their tags are
 * below `tag_count`. */
ICE__MUST_USE ice_error *ice__stretches_match(ice__witness *witness, ice__scanned scanned,
                                              ice__cursor *cursor, uint64_t tag_count,
                                              ice__matched_stretches *out);

/* Drops those that do not hold or are empty, and sorts the rest by place. */
void ice__stretches_tidy(ice__tagged_stretches *stretches);

typedef struct ice__gaps {
    ice__stretch *items;
    size_t count;
    uint64_t bytes;
} ice__gaps;

/* What tidy stretches leave of the files. */
ICE__MUST_USE ice_error *ice__stretches_missing(ice__arena *arena, const ice__source *source,
                                                ice__tagged_stretches held, ice__gaps *out);

uint64_t ice__source_bytes(const ice__source *source);
