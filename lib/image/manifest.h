/* What all manifests share: JSON whose first line has the format's version and a checksum of the
 * other lines. */
#pragma once

#include "base/lists.h"
#include "image/store.h"
#include "plan/json/document.h"

#define ICE__IMAGE_FORMAT 1

/* Gives the parsed file, which lives as long as the store, or NULL if there is none. */
ICE__MUST_USE ice_error *ice__manifest_read(ice__store *store, ice__shelf shelf, const char *name,
                                            const cJSON **out);
/* The error for a file that is whole but makes no sense. */
ICE__MUST_USE ice_error *ice__manifest_fault(ice__store *store, ice__shelf shelf, const char *name,
                                             const char *fault);

/* Frees the document, and gives it as a synced draft. All that is on the shelf before this one is
 * made durable too, so the draft is ready to be published. */
ICE__MUST_USE ice_error *ice__manifest_draft(ice__store *store, ice__shelf shelf,
                                             ice__document *document, size_t *draft);
/* Drafts and publishes it. Unless it `replaces`, another writer's file of that name stays. */
ICE__MUST_USE ice_error *ice__manifest_write(ice__store *store, ice__shelf shelf, const char *name,
                                             ice__document *document, bool replaces);

/* Hands parsed JSON, or NULL, to an arena. */
ICE__MUST_USE ice_error *ice__json_keep(ice__arena *arena, cJSON *json);

static inline bool ice__hash_of(const cJSON *object, const char *key, ice__hash *out) {
    return ice__hash_parse(ice__text_of(object, key), out);
}
/* The same, for a member that may be absent. */
static inline bool ice__optional_hash_of(const cJSON *object, const char *key, ice__hash *out) {
    return !ice__member_of(object, key) || ice__hash_of(object, key, out);
}
/* Leaves out NULL and empty text. */
static inline void ice__put_optional(ice__document *document, cJSON *parent, const char *key,
                                     const char *text) {
    if (text && *text) ice__put_text(document, parent, key, text);
}

/* Takes over the error of one of the checks of names.h, and says whether there was none. */
bool ice__passes(ice_error *error);
/* Takes over an error. Damage gives NULL and sets `*is_damaged`; any other error is passed on. */
ICE__MUST_USE ice_error *ice__note_damage(ice_error *error, bool *is_damaged);

/* Hints are private bytes that save work. One that is missing or damaged reads as empty, and one
 * that cannot be written is done without. */
ICE__MUST_USE ice_error *ice__hint_read(ice__store *store, ice__digest key, const void **bytes,
                                        size_t *length);
void ice__hint_write(ice__store *store, ice__digest key, const void *bytes, size_t length);
