/* Stored rows: a file of blocks, each with its own checksum. */
#pragma once

#include "cache/cursor.h"
#include "cache/folder.h"
#include "io/memory_source.h"

typedef struct ice__stored_block {
    uint64_t offset, length;
    ice__digest digest;
} ice__stored_block;

/* Takes room for a buffer at the end of a file that threads share. The checksum also covers the
 * type that the bytes are to be read as. */
ice__stored_block ice__stored_block_place(atomic_uint_fast64_t *file_size, const ice__type *type,
                                          const ice__buffer *bytes);
/* Fails if the block is damaged. */
ICE__MUST_USE ice_error *ice__stored_block_read(int descriptor, const ice__stored_block *block,
                                                const ice__type *type, ice__arena *arena,
                                                char **out);

typedef struct ice__stored_rows {
    ice__digest name;
    const ice__stored_block *blocks;
    size_t block_count;
    uint64_t count, length; /* of the rows, and of the blocks in all */
    const char *bytes;      /* of a few rows, which lie in their entry and have no file; or NULL */
} ice__stored_rows;

/* Stores a stream's rows as they pass. It lives in the run's arena. */
typedef struct ice__rows_writer ice__rows_writer;

typedef struct ice__rows_bound {
    uint64_t rows, bytes;
} ice__rows_bound;

/* Replaces the stream by one with the same rows. If they cannot be stored, or are on their way past
 * `most`, they still pass. */
ICE__MUST_USE ice_error *ice__rows_tap(const ice__cache *cache, ice__run *run, ice__schema schema,
                                       ice__rows_bound most, ice__stream **stream,
                                       ice__rows_writer **out);
/* The same for rows in memory, which it reads at once. */
ICE__MUST_USE ice_error *ice__rows_store(const ice__cache *cache, ice__run *run,
                                         const ice__memory_source *rows, ice__rows_bound most,
                                         ice__rows_writer **out);
/* Fails unless all the rows were read and stored. `owner` keeps their file apart from those of
 * other entries with the same rows, so that it can go when its entry is replaced. */
ICE__MUST_USE ice_error *ice__rows_publish(ice__rows_writer *self, ice__digest owner,
                                           ice__stored_rows *out);

/* A source, in the run's arena, that reads the rows each time it is scanned. A scan fails, and
 * removes the file, if that is damaged. */
ICE__MUST_USE ice_error *ice__rows_open(const ice__cache *cache, ice__run *run,
                                        const ice__stored_rows *stored, ice__schema schema,
                                        ice__source **out);
/* A source of its own that has them in memory. */
ICE__MUST_USE ice_error *ice__rows_load(const ice__cache *cache, ice__run *run,
                                        const ice__stored_rows *stored, ice__schema schema,
                                        ice__source **out);
/* Whether the file is there, which it may not be for long. Puts off its eviction. */
bool ice__rows_present(const ice__cache *cache, ice__arena *arena, const ice__stored_rows *stored);
