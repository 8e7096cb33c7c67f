#include "image/manifest.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define FIRST_LINE_ROOM 80

static void delete_json(void *json) { cJSON_Delete(json); }

ice_error *ice__json_keep(ice__arena *arena, cJSON *json) {
    return ice__arena_defer(arena, delete_json, json);
}

static size_t first_line(const char *rest, size_t length, char out[FIRST_LINE_ROOM]) {
    ice__hash checksum = ice__digest_digits(ice__digest_of(rest, length));
    return (size_t)snprintf(out, FIRST_LINE_ROOM, "{\"format\": %d, \"checksum\": \"%.32s\",\n",
                            ICE__IMAGE_FORMAT, checksum.text);
}

ice_error *ice__manifest_read(ice__store *store, ice__shelf shelf, const char *name,
                              const cJSON **out) {
    const char *path = ice__store_path(store, &store->arena, shelf, name);
    char *text = NULL, expected[FIRST_LINE_ROOM];
    size_t length = 0;
    *out = NULL;
    ICE__TRY(ice__store_read(&store->arena, path, &text, &length));
    if (!text) return NULL;
    errno = 0;
    cJSON *json = cJSON_ParseWithLength(text, length);
    if (!json && errno == ENOMEM) return ice__out_of_memory();
    ICE__TRY(ice__json_keep(&store->arena, json));
    double format = cJSON_GetNumberValue(ice__member_of(json, "format"));
    if (format > ICE__IMAGE_FORMAT)
        return ice__fail(ICE_UNSUPPORTED,
                         "%s is in format %.0f, which needs a newer Icefold than " ICE__VERSION,
                         path, format);
    size_t start = ICE__MIN(strcspn(text, "\n") + 1, length);
    if (first_line(text + start, length - start, expected) != start ||
        memcmp(text, expected, start) != 0)
        return ice__damaged(path, "its checksum does not match");
    *out = json;
    return json ? NULL : ice__damaged(path, "it is not JSON");
}

ice_error *ice__manifest_fault(ice__store *store, ice__shelf shelf, const char *name,
                               const char *fault) {
    const char *path = ice__store_path(store, &store->arena, shelf, name);
    ICE__NEED(path);
    return ice__damaged(path, fault);
}

ice_error *ice__manifest_draft(ice__store *store, ice__shelf shelf, ice__document *document,
                               size_t *draft) {
    char *printed = document->failed ? NULL : cJSON_Print(document->root), line[FIRST_LINE_ROOM];
    cJSON_Delete(document->root);
    ICE__NEED(printed);
    ice__buffer rest = {0}, whole = {0};
    ice__buffer_format(&rest, "%s\n", strchr(printed, '\n') + 1);
    cJSON_free(printed);
    ice_error *error = ice__buffer_check(&rest);
    if (!error) ice__buffer_append(&whole, line, first_line(rest.bytes, rest.length, line));
    ice__buffer_append(&whole, rest.bytes, rest.length);
    if (!error) error = ice__buffer_check(&whole);
    if (!error) error = ice__store_draft(store, whole.bytes, whole.length, draft);
    ice__buffer_free(&rest);
    ice__buffer_free(&whole);
    if (!error) error = ice__store_sync_draft(store, *draft);
    return error ? error : ice__store_sync(store, shelf - 1);
}

typedef struct publication {
    ice__store *store;
    ice__shelf shelf;
    const char *name;
    size_t draft;
    bool replaces;
} publication;

static ice_error *publish(void *context) {
    const publication *self = context;
    const char *path = ice__store_path(self->store, &self->store->arena, self->shelf, self->name);
    ICE__NEED(path);
    if (!self->replaces && access(path, F_OK) == 0) return NULL;
    return ice__store_publish(self->store, self->draft, self->shelf, self->name);
}

ice_error *ice__manifest_write(ice__store *store, ice__shelf shelf, const char *name,
                               ice__document *document, bool replaces) {
    publication self = {store, shelf, name, .replaces = replaces};
    ICE__TRY(ice__manifest_draft(store, shelf, document, &self.draft));
    return ice__store_locked(store, publish, &self);
}

bool ice__passes(ice_error *error) {
    bool passed = !error;
    ice_error_free(error);
    return passed;
}

ice_error *ice__note_damage(ice_error *error, bool *is_damaged) {
    if (ice_error_status(error) != ICE_MALFORMED) return error;
    ice_error_free(error);
    *is_damaged = true;
    return NULL;
}

/* A hint is followed by its digest. */
ice_error *ice__hint_read(ice__store *store, ice__digest key, const void **bytes, size_t *length) {
    ice__hash name = ice__digest_digits(key);
    const char *path = ice__store_path(store, &store->arena, ICE__HINTS, name.text);
    char *file = NULL;
    size_t size = 0;
    *length = 0;
    ICE__NEED(path);
    if (!ice__passes(ice__store_read(&store->arena, path, &file, &size)) || size < sizeof key)
        return NULL;
    ice__digest checksum = ice__digest_of(file, size - sizeof key);
    if (memcmp(file + size - sizeof key, &checksum, sizeof checksum) == 0)
        *length = size - sizeof key;
    *bytes = file;
    return NULL;
}

void ice__hint_write(ice__store *store, ice__digest key, const void *bytes, size_t length) {
    ice__hash name = ice__digest_digits(key);
    ice__digest checksum = ice__digest_of(bytes, length);
    ice__buffer file = {0};
    size_t draft = 0;
    ice__buffer_append(&file, bytes, length);
    ice__buffer_append(&file, &checksum, sizeof checksum);
    if (!file.failed && ice__passes(ice__store_draft(store, file.bytes, file.length, &draft)))
        ice_error_free(ice__store_publish(store, draft, ICE__HINTS, name.text));
    ice__buffer_free(&file);
}
