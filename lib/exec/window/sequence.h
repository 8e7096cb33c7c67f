/* Rows that are kept in order, in memory or on disk, and read back by row number and column. */
#pragma once

#include "exec/sort/chunks.h"
#include "io/spill.h"

typedef struct ice__kept_chunk {
    ice__place place;
    uint32_t first, end; /* row numbers, once the sequence is sealed */
    ice__arena arena;
    const ice__vector *columns; /* NULL if they are on disk */
    ice__extent *extents;       /* of each column on disk */
    void *note;                 /* the owner's */
} ice__kept_chunk;

/* It lives in the run's arena. */
typedef struct ice__sequence {
    ice__run *run;
    ice__schema schema;
    ice__kept_chunk *chunks;
    size_t chunk_count;
    uint32_t rows;
    atomic_size_t bytes;
    struct ice__sequence_thread *threads;
    ice__spill *spill;
} ice__sequence;

ICE__MUST_USE ice_error *ice__sequence_create(ice__run *run, ice__schema schema,
                                              ice__sequence **out);
/* Frees the rows and notes before the run ends. */
void ice__sequence_release(ice__sequence *sequence);

/* Where a worker may put the notes of its chunks. */
ice__arena *ice__sequence_arena(ice__sequence *sequence, const ice__worker *worker);
/* Copies a chunk. Workers add at once. */
ICE__MUST_USE ice_error *ice__sequence_add(ice__sequence *sequence, ice__worker *worker,
                                           const ice__chunk *chunk, void *note);
/* Puts the chunks in order, after the last has been added. */
ICE__MUST_USE ice_error *ice__sequence_seal(ice__sequence *sequence);
/* All three, for the rows of a stream. */
ICE__MUST_USE ice_error *ice__sequence_collect(ice__run *run, ice__stream *input,
                                               ice__schema schema, ice__sequence **out);

/* The chunk that holds a row. */
size_t ice__sequence_find(const ice__sequence *sequence, uint32_t row);

/* The rows first..end-1. */
typedef struct ice__row_range {
    uint32_t first, end;
} ice__row_range;

/* Give flat vectors, which may not be written to: a column's rows in one range or in two. */
ICE__MUST_USE ice_error *ice__sequence_load(const ice__sequence *sequence, ice__arena *arena,
                                            size_t column, ice__row_range rows, ice__vector *out);
ICE__MUST_USE ice_error *ice__sequence_load_both(const ice__sequence *sequence, ice__arena *arena,
                                                 size_t column, ice__row_range first,
                                                 ice__row_range second, ice__vector *out);
ICE__MUST_USE ice_error *ice__sequence_load_chunk(const ice__sequence *sequence, ice__arena *arena,
                                                  size_t chunk, ice__batch *out);

/* A stream with a morsel for each chunk. A sequence may be streamed any number of times. */
ICE__MUST_USE ice_error *ice__sequence_stream(const ice__sequence *sequence, ice__stream **out);
