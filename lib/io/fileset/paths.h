/* From the paths that a user gives to the files that they stand for. */
#pragma once

#include "io/fileset.h"

typedef struct ice__location {
    const char *path; /* absolute; or a URL with its credentials */
    const char *name; /* for messages */
} ice__location;

/* A path as given. */
typedef struct ice__root {
    ice__location location;
    bool is_single; /* a URL or a pipe, which is never expanded */
} ice__root;

ICE__MUST_USE ice_error *ice__root_make(ice__arena *arena, const char *path, ice__root *out);

/* Gives each root's files in byte order of their paths. A root without any is an error. */
ICE__MUST_USE ice_error *ice__roots_expand(ice__worker *worker, ice__arena *arena,
                                           const ice__format *format, const ice__root *roots,
                                           size_t root_count, ice__location **out, size_t *count);
