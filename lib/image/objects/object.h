/* An object is a Parquet file of one row group, named after the rows that it holds.
 *
 * Two writers may encode those rows differently, so the checksums of its bytes lie in the file
 * itself, as a seal just before the footer: a digest of each column chunk, the object's name, and a
 * digest of all that follows the chunks. A query checks only the chunks that it reads. */
#pragma once

#include "image/store.h"
#include "io/parquet/footer.h"

typedef struct ice__object {
    ice__digest name;
    uint64_t rows;
} ice__object;

typedef struct ice__objects {
    ice__object *items;
    size_t count;
} ice__objects;

/* Puts the seal into a whole file. */
ICE__MUST_USE ice_error *ice__object_seal(ice__buffer *file, const ice__pq_footer *footer,
                                          ice__digest name);

typedef struct ice__sealed_file {
    ice__pq_file parquet;
    const char *seal;
    atomic_bool *is_checked; /* for each chunk */
} ice__sealed_file;

/* Reads the footer and the seal, and checks all that is not in a chunk. */
ICE__MUST_USE ice_error *ice__object_open(ice__arena *arena, ice__file *file, ice__digest name,
                                          ice__sealed_file *out);
/* Checks these chunks, unless that has been done. */
ICE__MUST_USE ice_error *ice__object_check_chunks(const ice__sealed_file *file, ice__arena *scratch,
                                                  size_t first, size_t count);

/* Reads a whole object into the worker's scratch, and checks it. One that is missing is damaged. */
ICE__MUST_USE ice_error *ice__object_read(const ice__store *store, ice__worker *worker,
                                          ice__object object, char **bytes, size_t *length);
/* Whether the store lacks a sound copy. */
ICE__MUST_USE ice_error *ice__object_is_wanted(const ice__store *store, ice__worker *worker,
                                               ice__object object, bool *out);
/* Checks these on all threads, and adds their sizes to `*bytes`. */
ICE__MUST_USE ice_error *ice__objects_check(ice__store *store, ice__objects objects,
                                            uint64_t *bytes);

/* Syncs drafts, of which some may be 0, and publishes them as these objects. */
ICE__MUST_USE ice_error *ice__objects_publish(ice__store *store, ice__objects objects,
                                              const size_t *drafts);
