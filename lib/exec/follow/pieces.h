/* The pieces of files whose rows a view has, and finding them again after the files have changed.
 */
#pragma once

#include "column/column.h"
#include "io/stretches.h"

/* A copy of some of a piece's rows, with the columns that the view needs. */
typedef struct ice__piece_rows {
    ice__rows rows;
    uint64_t offset;   /* of the first row's position from the piece's */
    uint64_t *offsets; /* of each row's from that; NULL if they follow one another */
    struct ice__piece_rows *next;
} ice__piece_rows;

typedef struct ice__piece {
    ice__stretch at;
    ice__digest bytes;
    ice__digest reading;
    bool is_closed; /* ends with a line break, so that more may follow it */
    bool is_hashed; /* `bytes` is set */
    bool is_kept;   /* `rows` has all its rows */
    bool is_found;  /* once matched: it is in the new files too, at `found` */
    ice__stretch found;
    ice__piece_rows *rows;
    size_t kept_bytes;
} ice__piece;

/* In order of file and place. Start with {0}. */
typedef struct ice__pieces {
    ice__piece *items;
    size_t count, capacity;
} ice__pieces;

/* Looks for the pieces of `before` in `now`, whose files are read as `readings` say: in the file
 * with the same path or else in any other, where they were or as far from the end as they were. */
ICE__MUST_USE ice_error *ice__pieces_match(ice__run *run, ice__pieces pieces,
                                           const ice__source *before, const ice__source *now,
                                           const ice__reading *readings);
/* Hashes those that are not hashed yet. */
ICE__MUST_USE ice_error *ice__pieces_hash(ice__run *run, ice__pieces pieces,
                                          const ice__source *source);
/* Whether the byte before `end` is a line break. */
ICE__MUST_USE ice_error *ice__line_ends_at(ice__file *file, uint64_t end, bool *out);
