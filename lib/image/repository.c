#include "image/repository.h"

#include <time.h>

#include "base/ascii.h"

#define TIME_ROOM 32
#define MOST_CANDIDATES_SHOWN 8

ice__record *ice__record_of(const ice__repository *self, const ice__hash *hash) {
    return ice__memo_get(&self->places, ice__name_key(hash->text));
}

ice__tag *ice__tag_of(const ice__repository *self, const char *name) {
    for (size_t i = 0; i < self->tag_count; i++)
        if (strcmp(self->tags[i].name, name) == 0) return &self->tags[i];
    return NULL;
}

ice_error *ice__repository_add(ice__store *store, ice__repository *self,
                               const ice__record *record) {
    if (ice__record_of(self, &record->hash)) return NULL;
    ice__record *added = ice__arena_copy(&store->arena, record, 1, sizeof *record);
    ICE__NEED(added);
    if (!added->created) {
        char text[TIME_ROOM] = "";
        struct tm now;
        if (gmtime_r(&(time_t){time(NULL)}, &now))
            (void)strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &now);
        ICE__TRY(ice__keep_text(&store->arena, text, &added->created));
    }
    ICE__APPEND(&store->arena, self->records, self->record_count, added);
    self->is_changed = true;
    return ice__memo_put(&self->places, ice__name_key(added->hash.text), added);
}

ice_error *ice__repository_add_history(ice__store *store, ice__repository *self,
                                       const ice__repository *other, const ice__record *record) {
    const ice__record **missing = NULL;
    size_t count = 0;
    for (; !ice__record_of(self, &record->hash); record = ice__record_of(other, &record->parent))
        ICE__APPEND(&store->arena, missing, count, record);
    while (count) ICE__TRY(ice__repository_add(store, self, missing[--count]));
    return NULL;
}

void ice__repository_move(ice__repository *self, const ice__hash *latest) {
    self->is_changed |= !ice__hash_equal(&self->latest, latest);
    self->latest = *latest;
}

ice_error *ice__repository_tag(ice__store *store, ice__repository *self, const char *name,
                               const ice__hash *image) {
    ice__tag *tag = ice__tag_of(self, name);
    self->is_changed |= !tag || !ice__hash_equal(&tag->image, image);
    if (tag)
        tag->image = *image;
    else
        ICE__APPEND(&store->arena, self->tags, self->tag_count, (ice__tag){name, *image});
    return NULL;
}

/* ---- Reading --------------------------------------------------------------------------------- */

static ice_error *expect(ice__store *store, const ice__repository *self, bool holds,
                         const char *fault) {
    return holds ? NULL : ice__manifest_fault(store, ICE__REPOSITORIES, self->name, fault);
}

static bool is_text_or_absent(const char *text) {
    return !text || ice__passes(ice__check_utf8(text, ""));
}

static ice_error *read_record(ice__store *store, ice__repository *self, const cJSON *json) {
    ice__record record = {.created = ice__text_of(json, "created"),
                          .comment = ice__text_of(json, "comment"),
                          .command = ice__text_of(json, "command"),
                          .from = ice__text_of(json, "from")};
    bool is_sound = ice__hash_of(json, "hash", &record.hash) &&
                    ice__optional_hash_of(json, "parent", &record.parent) && record.created &&
                    is_text_or_absent(record.created) && is_text_or_absent(record.comment) &&
                    is_text_or_absent(record.command) &&
                    (!record.from || ice__passes(ice__check_repository_name(record.from)));
    const cJSON *item, *sources = ice__member_of(json, "sources");
    cJSON_ArrayForEach(item, sources) {
        ice__link source = {ice__text_of(item, "repository"),
                            .is_stage = cJSON_IsTrue(ice__member_of(item, "stage"))};
        is_sound &= ice__passes(ice__check_repository_name(source.repository)) &&
                    ice__hash_of(item, "image", &source.image);
        ICE__APPEND(&store->arena, record.sources, record.source_count, source);
    }
    ICE__TRY(expect(store, self, is_sound, "an image is not properly described"));
    bool is_root = ice__hash_equal(&record.hash, &ice__root_image.hash) && !*record.parent.text &&
                   !record.command;
    ICE__TRY(expect(store, self,
                    self->record_count ? ice__record_of(self, &record.parent) != NULL : is_root,
                    "an image comes before its parent"));
    return ice__repository_add(store, self, &record);
}

static ice_error *read_repository(ice__store *store, ice__repository *self, const cJSON *json) {
    const cJSON *item, *images = ice__member_of(json, "images"),
                       *tags = ice__member_of(json, "tags");
    const char *name = ice__text_of(json, "name");
    ICE__TRY(expect(store, self, name && strcmp(name, self->name) == 0,
                    "it describes another repository"));
    const cJSON *upstream = ice__member_of(json, "upstream");
    self->upstream = ice__text_of(upstream, "folder");
    self->upstream_name = ice__text_of(upstream, "repository");
    ICE__TRY(expect(store, self,
                    !upstream || (self->upstream && is_text_or_absent(self->upstream) &&
                                  ice__passes(ice__check_repository_name(self->upstream_name))),
                    "its upstream is not properly described"));
    cJSON_ArrayForEach(item, images) ICE__TRY(read_record(store, self, item));
    cJSON_ArrayForEach(item, tags) {
        ice__hash image = {0};
        ICE__TRY(expect(store, self,
                        ice__passes(ice__check_tag_name(item->string)) &&
                            ice__hash_parse(cJSON_GetStringValue(item), &image) &&
                            ice__record_of(self, &image),
                        "a tag names none of its images"));
        ICE__APPEND(&store->arena, self->tags, self->tag_count, (ice__tag){item->string, image});
    }
    self->is_changed = false;
    return expect(store, self,
                  ice__hash_of(json, "latest", &self->latest) &&
                      ice__record_of(self, &self->latest),
                  "its latest is none of its images");
}

ice_error *ice__repository_find(ice__store *store, const char *name, ice__repository **out) {
    const cJSON *json = NULL;
    ICE__TRY(ice__check_repository_name(name));
    /* In the order in which a file moves, so that it cannot be missed. */
    ICE__TRY(ice__manifest_read(store, ICE__PENDING, name, &json));
    if (!json) ICE__TRY(ice__manifest_read(store, ICE__REPOSITORIES, name, &json));
    ICE__NEW(*out, &store->arena, 1);
    **out = (ice__repository){name, .latest = ice__root_image.hash, .places = {&store->arena},
                              .is_new = !json};
    return json ? read_repository(store, *out, json)
                : ice__repository_add(store, *out, &(ice__record){ice__root_image.hash});
}

ice_error *ice__repository_load(ice__store *store, const char *name, ice__repository **out) {
    ICE__TRY(ice__repository_find(store, name, out));
    if (!(*out)->is_new) return NULL;
    return ice__fail(ICE_INVALID, "there is no repository \"%s\" in %s", name, store->path);
}

ice_error *ice__repositories_load(ice__store *store, ice__repository ***out, size_t *count) {
    ice__listing pending, placed;
    ICE__TRY(ice__store_list(store, ICE__PENDING, &pending));
    ICE__TRY(ice__store_list(store, ICE__REPOSITORIES, &placed));
    ICE__NEW(*out, &store->arena, pending.count + placed.count);
    *count = 0;
    for (size_t i = 0, j = 0; i < pending.count || j < placed.count;) {
        int order = i == pending.count  ? 1
                    : j == placed.count ? -1
                                        : strcmp(pending.items[i], placed.items[j]);
        ICE__TRY(ice__repository_find(store, order < 0 ? pending.items[i] : placed.items[j],
                                      &(*out)[*count]));
        *count += !(*out)[*count]->is_new; /* it may have been removed meanwhile */
        i += order <= 0;
        j += order >= 0;
    }
    return NULL;
}

/* ---- Writing --------------------------------------------------------------------------------- */

static void put_record(ice__document *json, cJSON *images, const ice__record *record) {
    cJSON *image = ice__put_object(json, images, NULL);
    ice__put_text(json, image, "hash", record->hash.text);
    ice__put_optional(json, image, "parent", record->parent.text);
    ice__put_text(json, image, "created", record->created);
    ice__put_optional(json, image, "comment", record->comment);
    ice__put_optional(json, image, "command", record->command);
    ice__put_optional(json, image, "from", record->from);
    cJSON *sources = record->source_count ? ice__put_array(json, image, "sources") : NULL;
    for (size_t i = 0; i < record->source_count; i++) {
        cJSON *source = ice__put_object(json, sources, NULL);
        ice__put_text(json, source, "repository", record->sources[i].repository);
        ice__put_text(json, source, "image", record->sources[i].image.text);
        if (record->sources[i].is_stage) ice__put(json, source, "stage", cJSON_CreateTrue());
    }
}

static ice__document describe(const ice__repository *self) {
    ice__document json = ice__document_start();
    ice__put_text(&json, json.root, "name", self->name);
    ice__put_text(&json, json.root, "latest", self->latest.text);
    if (self->upstream) {
        cJSON *upstream = ice__put_object(&json, json.root, "upstream");
        ice__put_text(&json, upstream, "folder", self->upstream);
        ice__put_text(&json, upstream, "repository", self->upstream_name);
    }
    cJSON *tags = ice__put_object(&json, json.root, "tags");
    for (size_t i = 0; i < self->tag_count; i++)
        ice__put_text(&json, tags, self->tags[i].name, self->tags[i].image.text);
    cJSON *images = ice__put_array(&json, json.root, "images");
    for (size_t i = 0; i < self->record_count; i++) put_record(&json, images, self->records[i]);
    return json;
}

ice_error *ice__repositories_save(ice__store *store, ice__repository *const *all, size_t count) {
    size_t *drafts, changed = 0;
    const char **names;
    ICE__NEW(drafts, &store->arena, count);
    ICE__NEW(names, &store->arena, count);
    for (size_t i = 0; i < count; i++) {
        if (!all[i]->is_changed) continue;
        ice__document json = describe(all[i]);
        ICE__TRY(ice__manifest_draft(store, ICE__REPOSITORIES, &json, &drafts[changed]));
        names[changed++] = all[i]->name;
    }
    return changed ? ice__store_publish_together(store, drafts, names, changed) : NULL;
}

/* ---- Refs ------------------------------------------------------------------------------------ */

ice_error *ice__repository_resolve(const ice__repository *self, const char *ref,
                                   const ice__record **out) {
    const ice__tag *tag = ref ? ice__tag_of(self, ref) : NULL;
    if (!ref || tag || ice__means_latest(ref)) {
        *out = ice__record_of(self, tag ? &tag->image : &self->latest);
        return NULL;
    }
    ice__buffer candidates = {0};
    size_t count = 0;
    for (size_t i = 0; i < self->record_count; i++) {
        if (ice__ncasecmp(self->records[i]->hash.text, ref, strlen(ref)) != 0) continue;
        *out = self->records[i];
        if (count++ < MOST_CANDIDATES_SHOWN)
            ice__buffer_format(&candidates, " " ICE__SHORT_HASH, (*out)->hash.text);
    }
    ice_error *error = NULL;
    if (!count)
        error = ice__fail(ICE_INVALID, "%s has no tag or image \"%s\"", self->name, ref);
    else if (count > 1)
        error = ice__fail(ICE_INVALID, "%s:%s is ambiguous: %zu images start so:%s", self->name,
                          ref, count, ice__buffer_text(&candidates));
    ice__buffer_free(&candidates);
    return error;
}

ice_error *ice__spec_resolve(ice__store *store, const char *spec, ice__found *out) {
    ice__spec parts;
    ICE__TRY(ice__spec_parse(&store->arena, spec, &parts));
    ICE__TRY(ice__repository_load(store, parts.repository, &out->repository));
    return ice__repository_resolve(out->repository, parts.ref, &out->record);
}
