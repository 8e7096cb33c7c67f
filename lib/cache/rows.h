/* A stored result's rows: a file of blocks, each with its own checksum. */
#pragma once

#include "cache/cursor.h"
#include "cache/folder.h"
#include "io/memory_source.h"

typedef struct ice__stored_block {
    uint64_t offset, length;
    ice__digest digest;
} ice__stored_block;

/* Writes a buffer at the end of a file that threads share, and empties it. Gives 0 or an errno
 * value. The checksum also covers `form`, which stands for the way the bytes are to be read. */
ICE__MUST_USE int ice__stored_block_write(int descriptor, atomic_uint_fast64_t *file_size,
                                          ice__digest form, ice__buffer *bytes,
                                          ice__stored_block *out);
/* Fails if the block is damaged. */
ICE__MUST_USE ice_error *ice__stored_block_read(int descriptor, const ice__stored_block *block,
                                                ice__digest form, ice__arena *arena, char **out);

typedef struct ice__stored_rows {
    ice__digest name;
    const ice__stored_block *blocks;
    size_t block_count;
    const char *bytes; /* of a few rows, which lie in their entry and have no file; or NULL */
} ice__stored_rows;

ICE__MUST_USE ice_error *ice__rows_store(const ice__cache *cache, ice__run *run,
                                         const ice__memory_source *rows, ice__stored_rows *out);
/* Fails if the file is gone or damaged. */
ICE__MUST_USE ice_error *ice__rows_load(const ice__cache *cache, ice__run *run,
                                        const ice__stored_rows *stored, ice__schema schema,
                                        ice__source **out);
/* Whether the file is there, which it may not be for long. Puts off its eviction. */
bool ice__rows_present(const ice__cache *cache, ice__arena *arena, const ice__stored_rows *stored);
