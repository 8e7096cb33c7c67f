/* Rows that are kept in order to be read again, as a stream or by row number and column. They go to
 * disk when memory is tight. */
#pragma once

#include "exec/chunks.h"
#include "io/spill.h"

typedef struct ice__kept_chunk {
    ice__place place;
    uint64_t first, end; /* row numbers, once the rows are sealed */
    ice__arena arena;
    const ice__vector *columns; /* NULL if they are on disk */
    ice__extent *extents;       /* of each column on disk */
    void *note;                 /* the owner's */
} ice__kept_chunk;

/* It lives in the run's arena. */
typedef struct ice__kept {
    ice__run *run;
    ice__schema schema;
    ice__kept_chunk *chunks;
    size_t chunk_count;
    uint64_t rows;
    atomic_size_t bytes;
    struct ice__kept_thread *threads;
    ice__spill *spill;
} ice__kept;

ICE__MUST_USE ice_error *ice__kept_create(ice__run *run, ice__schema schema, ice__kept **out);
/* Frees the rows and notes before the run ends. */
void ice__kept_release(ice__kept *kept);

/* Where a worker may put the notes of its chunks. */
ice__arena *ice__kept_arena(ice__kept *kept, const ice__worker *worker);
/* Copies a chunk. Workers add at once. */
ICE__MUST_USE ice_error *ice__kept_add(ice__kept *kept, ice__worker *worker,
                                       const ice__row_chunk *chunk, void *note);
/* Puts the chunks in order, after the last has been added. */
ICE__MUST_USE ice_error *ice__kept_seal(ice__kept *kept);
/* All three, for a stream, which is read until there are `enough` rows or to its end. */
ICE__MUST_USE ice_error *ice__keep_rows(ice__run *run, ice__schema schema, ice__stream *input,
                                        uint64_t enough, ice__kept **out);

/* The chunk that holds a row. */
size_t ice__kept_find(const ice__kept *kept, uint64_t row);

/* The rows first..end-1. */
typedef struct ice__row_range {
    uint32_t first, end;
} ice__row_range;

/* Give flat vectors, which may not be written to: a column's rows in one range or in two. */
ICE__MUST_USE ice_error *ice__kept_load(const ice__kept *kept, ice__arena *arena, size_t column,
                                        ice__row_range rows, ice__vector *out);
ICE__MUST_USE ice_error *ice__kept_load_both(const ice__kept *kept, ice__arena *arena,
                                             size_t column, ice__row_range first,
                                             ice__row_range second, ice__vector *out);
ICE__MUST_USE ice_error *ice__kept_load_chunk(const ice__kept *kept, ice__arena *arena,
                                              size_t chunk, ice__batch *out);

/* A stream of the rows first..end-1, or of as many of them as there are. Its morsels are their
 * chunks. Rows may be streamed any number of times. */
ICE__MUST_USE ice_error *ice__kept_stream(const ice__kept *kept, uint64_t first, uint64_t end,
                                          ice__stream **out);
