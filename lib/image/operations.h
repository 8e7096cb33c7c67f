/* What the public functions of images do, on an open store. Each is described in icefold.h. */
#pragma once

#include "image/repository.h"
#include "image/rows.h"

/* Images, in the store's arena. Start with {0}. */
typedef struct ice__findings {
    ice__found *items; /* a source that is missing has a repository that is new, or lacks it */
    size_t count;
} ice__findings;

/* ---- commit.c -------------------------------------------------------------------------------- */

typedef struct ice__commit_request {
    const char *repository, *comment;
    const char *const *names;
    ice_table *const *tables; /* borrowed */
    size_t count;
} ice__commit_request;

ICE__MUST_USE ice_error *ice__commit(ice__store *store, const ice__engine *engine,
                                     const ice__commit_request *request, ice__found *out);

/* ---- refs.c ---------------------------------------------------------------------------------- */

ICE__MUST_USE ice_error *ice__set_tag(ice__store *store, const char *spec, const char *tag);
ICE__MUST_USE ice_error *ice__delete_tag(ice__store *store, const char *repository,
                                         const char *tag);
ICE__MUST_USE ice_error *ice__checkout(ice__store *store, const char *spec, ice__found *out);

/* `describe` is given the images before they go, and if it fails they stay. */
typedef ice_error *ice__describer(void *context, ice__findings images);
ICE__MUST_USE ice_error *ice__remove(ice__store *store, const char *spec, unsigned flags,
                                     ice__describer *describe, void *context);

/* ---- lineage.c ------------------------------------------------------------------------------- */

ICE__MUST_USE ice_error *ice__images_of(ice__store *store, const char *spec, ice_image_set which,
                                        ice__findings *out);
/* Appends the Splitfile that builds an image into `output`. Each of its stages ends in one of the
 * images of `stages`, of which the last is this one. */
ICE__MUST_USE ice_error *ice__splitfile_of(ice__store *store, ice__found image, const char *output,
                                           ice__findings *stages, ice__buffer *out);

/* ---- diff.c ---------------------------------------------------------------------------------- */

ICE__MUST_USE ice_error *ice__image_read(ice__store *store, ice__context *context, const char *spec,
                                         const char *table, ice_table **out);
ICE__MUST_USE ice_error *ice__image_diff(ice__store *store, ice__context *context, const char *from,
                                         const char *to, const char *table, ice_table **out);
/* The error for a table that an image lacks. It lists those that the image has. */
ICE__MUST_USE ice_error *ice__no_such_table(const char *repository, const ice__image *image,
                                            const char *table);

/* ---- sweep.c --------------------------------------------------------------------------------- */

ICE__MUST_USE ice_error *ice__cleanup(ice__store *store, ice_store_stats *stats);
ICE__MUST_USE ice_error *ice__verify(ice__store *store, const char *repository,
                                     ice_store_stats *stats);

/* ---- copy.c ---------------------------------------------------------------------------------- */

ICE__MUST_USE ice_error *ice__copy(ice__store *local, const char *spec,
                                   const ice_copy_options *options, bool pushes,
                                   ice_store_stats *stats);
