/* The cache's folder: private to its owner, shared by processes, and bounded. Files appear in it by
 * rename, so a reader sees a whole one or none. */
#pragma once

#include "base/arena.h"
#include "base/digest.h"

typedef struct ice__cache {
    char *path;
    uint64_t limit; /* bytes */
} ice__cache;

/* The path of the file with this name and ending. NULL when memory runs out. */
const char *ice__cache_path(const ice__cache *cache, ice__arena *arena, ice__digest name,
                            const char *ending);

/* A file in the making. */
typedef struct ice__cache_draft {
    char *path;
    int descriptor;
    uint64_t most_bytes;
} ice__cache_draft;

/* Makes the folder if need be. */
ICE__MUST_USE ice_error *ice__cache_draft_begin(const ice__cache *cache, ice__arena *arena,
                                                ice__cache_draft *out);
/* Threads may write at once. */
ICE__MUST_USE ice_error *ice__cache_draft_write(const ice__cache_draft *draft, const void *bytes,
                                                size_t length, uint64_t offset);
/* Publishes the file at `path`, or removes it if `error`, which is passed on, is not NULL. */
ICE__MUST_USE ice_error *ice__cache_draft_end(ice__cache_draft *draft, const char *path,
                                              ice_error *error);

/* Both at once, for a file that is in memory. */
ICE__MUST_USE ice_error *ice__cache_put(const ice__cache *cache, ice__arena *arena,
                                        ice__digest name, const char *ending, const void *bytes,
                                        size_t length);

/* Marks an open file as just used, which puts off its eviction. */
void ice__cache_touch(int descriptor);

/* Removes the least recently used files until the rest take at most `limit` bytes, and reports on
 * those. It also removes the drafts of dead processes, but touches no file that the cache did not
 * make. */
ICE__MUST_USE ice_error *ice__cache_trim(const ice__cache *cache, uint64_t limit, uint64_t *results,
                                         uint64_t *bytes);

/* Call this after writing about so many bytes. Now and then it trims the folder to its limit. */
ICE__MUST_USE ice_error *ice__cache_grew(const ice__cache *cache, uint64_t written);
/* Puts off the eviction of a file that may be needed later. False if it is gone. */
bool ice__cache_retain(const ice__cache *cache, ice__arena *arena, ice__digest name,
                       const char *ending);
/* Removes a file that has been superseded. */
void ice__cache_remove(const ice__cache *cache, ice__arena *arena, ice__digest name,
                       const char *ending);

/* Whatever goes wrong with the cache costs only time, so this drops any error but a cancellation.
 */
ICE__MUST_USE ice_error *ice__unless_harmless(ice_error *error);
