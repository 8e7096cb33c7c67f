/* A repository's manifest: which images it has, what is known of each, its tags and its latest. It
 * is the only kind of file that changes, so a commit or a build takes effect in one rename. */
#pragma once

#include "image/image.h"
#include "image/names.h"

/* An image of some repository. */
typedef struct ice__link {
    const char *repository;
    ice__hash image;
    bool is_stage; /* of a source: an earlier stage of the same Splitfile made it */
} ice__link;

static inline bool ice__link_equal(const ice__link *a, const ice__link *b) {
    return ice__hash_equal(&a->image, &b->image) && strcmp(a->repository, b->repository) == 0;
}

typedef struct ice__record {
    ice__hash hash, parent;
    const char *created, *comment;

    /* The provenance of an image that a step made. */
    const char *command; /* as a Splitfile would say it, with whole hashes; NULL for a commit */
    const char *from;    /* the repository of the parent, if a FROM brought that in; else NULL */
    ice__link *sources;  /* all that the step read, each once */
    size_t source_count;
} ice__record;

typedef struct ice__tag {
    const char *name;
    ice__hash image;
} ice__tag;

typedef struct ice__repository {
    const char *name;
    const char *upstream, *upstream_name; /* the folder and repository that it was cloned from */
    ice__hash latest;
    ice__record **records; /* the root first, and every parent before its children */
    size_t record_count;
    ice__tag *tags;
    size_t tag_count;
    ice__memo places; /* of the records, by hash */
    bool is_new, is_changed;
} ice__repository;

/* Gives a new one, with just the root image, if there is none of that name. */
ICE__MUST_USE ice_error *ice__repository_find(ice__store *store, const char *name,
                                              ice__repository **out);
/* The same, but then fails. */
ICE__MUST_USE ice_error *ice__repository_load(ice__store *store, const char *name,
                                              ice__repository **out);
/* Loads every one, by name. */
ICE__MUST_USE ice_error *ice__repositories_load(ice__store *store, ice__repository ***out,
                                                size_t *count);
/* Writes those that have changed, which were loaded under the lock that is still held. All take
 * effect at once. */
ICE__MUST_USE ice_error *ice__repositories_save(ice__store *store, ice__repository *const *all,
                                                size_t count);

/* NULL if there is none. */
ice__record *ice__record_of(const ice__repository *self, const ice__hash *hash);
ice__tag *ice__tag_of(const ice__repository *self, const char *name);

/* Adds a copy of a record whose parent is there, unless that image is. One without a time gets the
 * present. */
ICE__MUST_USE ice_error *ice__repository_add(ice__store *store, ice__repository *repository,
                                             const ice__record *record);
/* Adds an image of another repository, and its ancestors. */
ICE__MUST_USE ice_error *ice__repository_add_history(ice__store *store, ice__repository *repository,
                                                     const ice__repository *other,
                                                     const ice__record *record);
void ice__repository_move(ice__repository *self, const ice__hash *latest);
ICE__MUST_USE ice_error *ice__repository_tag(ice__store *store, ice__repository *repository,
                                             const char *name, const ice__hash *image);

/* Finds "latest" (also for NULL), a tag, or the one image whose hash starts so. */
ICE__MUST_USE ice_error *ice__repository_resolve(const ice__repository *repository, const char *ref,
                                                 const ice__record **out);

/* An image, and where it was found. */
typedef struct ice__found {
    ice__repository *repository;
    const ice__record *record;
} ice__found;

ICE__MUST_USE ice_error *ice__spec_resolve(ice__store *store, const char *spec, ice__found *out);
