/* A data folder's files, and the rules by which processes share it.
 *
 * A file is written as a draft, synced, and renamed into place, and only after all that it refers
 * to. So whatever has its name is whole. Readers take no lock. A writer pins each thing before it
 * looks for it or makes it, which keeps a cleanup off it for as long as that writer lives. */
#pragma once

#include <sys/types.h>
#include <uv.h>

#include "base/buffer.h"
#include "base/run.h"
#include "image/hash.h"

/* The subfolders. A file refers only to those on earlier shelves. */
typedef enum ice__shelf {
    ICE__OBJECTS,
    ICE__TABLES,
    ICE__IMAGES,
    ICE__REPOSITORIES,
    ICE__HINTS,   /* these only save work, so they are not synced */
    ICE__PENDING, /* repositories that changed together, and hide their older files until moved */
    ICE__SHELF_COUNT
} ice__shelf;

/* One call's use of a data folder. */
typedef struct ice__store {
    ice__run run;
    ice__arena arena; /* holds all that is loaded; for the calling thread */
    const char *path;

    /* Once it has begun writing. */
    const char *work; /* its own folder, of drafts and pins */
    int lock, pins;
    bool is_locked;
    mode_t file_mode;
    atomic_size_t draft_count;
    uv_mutex_t pinning;
} ice__store;

/* Makes nothing. `path` is absolute. Call ice__store_close even if this fails. */
ICE__MUST_USE ice_error *ice__store_open(ice__store *store, const ice__settings *settings,
                                         const char *path);
void ice__store_close(ice__store *self);

/* Makes the folder if need be. The functions that change it come after this. */
ICE__MUST_USE ice_error *ice__store_begin_writing(ice__store *store);

/* Calls `work` while no other process changes a repository, pins anything, or cleans up. */
ICE__MUST_USE ice_error *ice__store_locked(ice__store *store, ice_error *(*work)(void *context),
                                           void *context);

/* The path of a file, by a name that was checked. NULL when memory runs out. */
const char *ice__store_path(const ice__store *self, ice__arena *arena, ice__shelf shelf,
                            const char *name);
/* The ICE_MALFORMED error that says what is wrong with a file. */
ICE__MUST_USE ice_error *ice__damaged(const char *path, const char *fault);

/* Fails unless this is a plain file. */
ICE__MUST_USE ice_error *ice__store_expect(const char *path);
/* Reads a whole file into the arena, with a NUL after it. `*bytes` is NULL if there is none. */
ICE__MUST_USE ice_error *ice__store_read(ice__arena *arena, const char *path, char **bytes,
                                         size_t *length);

typedef struct ice__listing {
    const char **items;
    size_t count;
} ice__listing;

/* The names in any folder, but hidden ones, in byte order. One that is missing has none. */
ICE__MUST_USE ice_error *ice__folder_list(ice__arena *arena, const char *folder, ice__listing *out);
/* The well-formed names on a shelf, in byte order. */
ICE__MUST_USE ice_error *ice__store_list(ice__store *store, ice__shelf shelf, ice__listing *out);

/* Any worker may call these three. A draft is known by its number, which is never 0. */
ICE__MUST_USE ice_error *ice__store_pin(ice__store *store, ice__worker *worker, ice__shelf shelf,
                                        const char *name);
ICE__MUST_USE ice_error *ice__store_draft(ice__store *store, const void *bytes, size_t length,
                                          size_t *draft);
ICE__MUST_USE ice_error *ice__store_sync_draft(const ice__store *store, size_t draft);

/* Gives a draft its name, in place of any file that had it. */
ICE__MUST_USE ice_error *ice__store_publish(const ice__store *store, size_t draft, ice__shelf shelf,
                                            const char *name);
/* Gives the synced drafts of repositories their names, all in one step. Under the lock. */
ICE__MUST_USE ice_error *ice__store_publish_together(ice__store *store, const size_t *drafts,
                                                     const char *const *names, size_t count);
/* Makes the names on a shelf survive a loss of power. */
ICE__MUST_USE ice_error *ice__store_sync(ice__store *store, ice__shelf shelf);
/* Adds the file's size to `*bytes`. */
ICE__MUST_USE ice_error *ice__store_delete(ice__store *store, ice__shelf shelf, const char *name,
                                           uint64_t *bytes);

typedef ice_error *ice__pin_visitor(void *context, ice__shelf shelf, const char *name);

/* Under the lock: visits the pins of live writers, and deletes the drafts of dead ones. */
ICE__MUST_USE ice_error *ice__store_visit_pins(ice__store *store, ice__pin_visitor *visit,
                                               void *context);
