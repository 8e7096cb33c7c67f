/* An image's manifest: its parent, and its tables by name. Repositories share these. */
#pragma once

#include "image/manifest.h"

typedef struct ice__image_entry {
    const char *name;
    ice__hash table;
} ice__image_entry;

typedef struct ice__image {
    ice__hash hash, parent;
    ice__hash step;           /* what made it of its parent; none for a commit */
    ice__image_entry *tables; /* in byte order of their names */
    size_t table_count;
} ice__image;

/* The empty image with which every history starts. It has no file. */
extern const ice__image ice__root_image;

/* NULL if the image has no table of exactly this name. */
const ice__hash *ice__image_table(const ice__image *image, const char *name);

/* Starts a child with its parent's tables. */
ICE__MUST_USE ice_error *ice__image_extend(ice__arena *arena, const ice__image *parent,
                                           ice__image *out);
/* Adds or replaces a table, or for NULL drops it. `name` must last. */
ICE__MUST_USE ice_error *ice__image_put(ice__arena *arena, ice__image *image, const char *name,
                                        const ice__hash *table);
/* That of a step does not need the tables, so it is known before they are computed. */
ice__hash ice__image_hash(const ice__image *image);

/* Pins the image, and gives it or NULL. */
ICE__MUST_USE ice_error *ice__image_find(ice__store *store, const ice__hash *hash,
                                         const ice__image **out);
/* The same for an image that a repository names, so that its absence is damage. */
ICE__MUST_USE ice_error *ice__image_load(ice__store *store, const ice__hash *hash,
                                         const ice__image **out);
/* Writes the manifest, unless a sound one is there. */
ICE__MUST_USE ice_error *ice__image_publish(ice__store *store, const ice__image *image);
