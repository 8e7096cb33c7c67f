/* Files of parsed columns. A block is one morsel's rows, and each of its columns is read alone. */
#pragma once

#include "cache/column_coding.h"
#include "cache/rows.h"

typedef struct ice__block_writer {
    ice__cache_draft draft;
    atomic_uint_fast64_t size;
    atomic_bool failed; /* then the query goes on, and nothing is stored */
    ice__schema schema;
    ice__column_encoder *encoders; /* for each worker and column */
    size_t encoder_count;
    bool is_open;
} ice__block_writer;

/* The writer lives in the run's arena, and removes its file unless that has been published. */
ICE__MUST_USE ice_error *ice__block_writer_open(const ice__cache *cache, ice__run *run,
                                                ice__schema schema, ice__block_writer **out);
void ice__block_writer_add(ice__block_writer *self, ice__worker *worker, const ice__batch *batch);
/* Ends the worker's block, and says where each of its columns lies. */
void ice__block_writer_flush(ice__block_writer *self, ice__worker *worker,
                             ice__stored_block *columns);
ICE__MUST_USE ice_error *ice__block_writer_publish(ice__block_writer *self, const char *path);

/* Pushes the rows of these of a block's columns, whose types are those of `schema`. */
ICE__MUST_USE ice_error *ice__block_read(ice__worker *worker, int descriptor,
                                         const ice__stored_block *block, ice__schema schema,
                                         const size_t *columns, size_t count, ice__consumer *out);
