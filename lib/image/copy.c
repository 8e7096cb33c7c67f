/* Copying a repository between data folders. Nothing of the other folder is trusted: its names are
 * checked when its manifests are read, and its objects before they are written. */
#include "image/operations.h"
#include "io/bytes/kinds.h"

typedef struct copy {
    ice__store *from, *to;
    ice__found source;
    bool is_whole; /* the repository, and not just one image's history */
    bool overwrites, verifies;
    const char *name, *upstream; /* that it is to have there */
    ice_store_stats *stats;
    ice__memo copied; /* tables and objects */
} copy;

typedef struct shipment {
    const copy *copy;
    ice__objects objects;
    size_t *drafts;
    atomic_uint_fast64_t bytes, count;
} shipment;

static ice_error *copy_object(void *context, ice__worker *worker, size_t index) {
    shipment *self = context;
    ice__object object = self->objects.items[index];
    ice__hash name = ice__digest_digits(object.name);
    char *bytes = NULL;
    size_t length = 0;
    bool is_wanted = false;
    ICE__TRY(ice__store_pin(self->copy->to, worker, ICE__OBJECTS, name.text));
    ICE__TRY(ice__object_is_wanted(self->copy->to, worker, object, &is_wanted));
    if (!is_wanted) return NULL;
    ICE__TRY(ice__object_read(self->copy->from, worker, object, &bytes, &length));
    self->bytes += length;
    self->count++;
    return ice__store_draft(self->copy->to, bytes, length, &self->drafts[index]);
}

/* Versions of a table share most objects, which are looked at once. */
static ice_error *copy_objects(copy *self, ice__objects all) {
    shipment load = {self};
    for (size_t i = 0; i < all.count; i++) {
        if (ice__memo_get(&self->copied, all.items[i].name)) continue;
        ICE__TRY(ice__memo_put(&self->copied, all.items[i].name, self));
        ICE__APPEND(&self->to->arena, load.objects.items, load.objects.count, all.items[i]);
    }
    ICE__NEW_ZEROED(load.drafts, &self->to->arena, load.objects.count);
    ICE__TRY(ice__parallel(&self->to->run, 0, load.objects.count, copy_object, &load));
    self->stats->objects += load.count;
    self->stats->bytes += load.bytes;
    return ice__objects_publish(self->to, load.objects, load.drafts);
}

static ice_error *copy_table(copy *self, const ice__hash *hash) {
    const ice__stored_table *table = NULL;
    if (ice__memo_get(&self->copied, ice__name_key(hash->text))) return NULL;
    ICE__TRY(ice__memo_put(&self->copied, ice__name_key(hash->text), self));
    ICE__TRY(ice__table_find_sound(self->to, hash, self->verifies, &table));
    if (table) return NULL;
    ICE__TRY(ice__table_load(self->from, hash, &table));
    ICE__TRY(copy_objects(self, table->objects));
    self->stats->tables++;
    return ice__table_publish(self->to, table, NULL, &table);
}

static ice_error *copy_image(copy *self, const ice__hash *hash) {
    const ice__image *image = NULL;
    ICE__TRY(ice__image_load(self->from, hash, &image));
    for (size_t i = 0; i < image->table_count; i++)
        ICE__TRY(copy_table(self, &image->tables[i].table));
    return ice__image_publish(self->to, image);
}

static bool descends_from(const ice__repository *repository, const ice__record *record,
                          const ice__hash *ancestor) {
    while (record && !ice__hash_equal(&record->hash, ancestor))
        record = ice__record_of(repository, &record->parent);
    return record != NULL;
}

/* `latest` follows, unless that would hide an image which the other side has not seen, or undo a
 * move that was made since the two last agreed. */
static void follow_latest(copy *self, ice__repository *target, bool was_known) {
    const ice__repository *source = self->source.repository;
    const ice__record *latest = self->source.record;
    bool is_empty = ice__hash_equal(&target->latest, &ice__root_image.hash);
    if (!self->is_whole && !is_empty) return;
    if (self->overwrites || descends_from(source, latest, &target->latest) ||
        (!was_known && ice__record_of(source, &target->latest)))
        ice__repository_move(target, &latest->hash);
    else if (!descends_from(target, ice__record_of(target, &target->latest), &latest->hash))
        self->stats->refs_kept++;
}

static ice_error *follow_tags(copy *self, ice__repository *target) {
    const ice__repository *source = self->source.repository;
    for (const ice__tag *tag = source->tags; tag < source->tags + source->tag_count; tag++) {
        const ice__tag *known = ice__tag_of(target, tag->name);
        if (!ice__record_of(target, &tag->image) ||
            (known && ice__hash_equal(&known->image, &tag->image)))
            continue;
        bool is_kept = known && !self->overwrites;
        ++*(is_kept ? &self->stats->refs_kept : &self->stats->tags);
        if (!is_kept) ICE__TRY(ice__repository_tag(self->to, target, tag->name, &tag->image));
    }
    return NULL;
}

static bool is_wanted(const copy *self, const ice__memo *history, const ice__record *record) {
    return self->is_whole || ice__memo_get(history, ice__memo_key(record));
}

typedef struct merger {
    copy *copy;
    ice__memo history;
} merger;

static ice_error *merge(void *context) {
    const merger *work = context;
    copy *self = work->copy;
    const ice__repository *source = self->source.repository;
    ice__repository *target = NULL;
    ICE__TRY(ice__repository_find(self->to, self->name, &target));
    size_t known = target->record_count;
    bool was_known = ice__record_of(target, &self->source.record->hash) != NULL;
    if (target->is_new) target->records[0]->created = source->records[0]->created;
    for (size_t i = 1; i < source->record_count; i++)
        if (is_wanted(self, &work->history, source->records[i]))
            ICE__TRY(ice__repository_add(self->to, target, source->records[i]));
    self->stats->images = target->record_count - known;
    follow_latest(self, target, was_known);
    ICE__TRY(follow_tags(self, target));
    if (self->upstream && !target->upstream) {
        target->upstream = self->upstream;
        target->upstream_name = source->name;
        target->is_changed = true;
    }
    return ice__repositories_save(self->to, &target, 1);
}

static ice_error *copy_repository(copy *self, ice__spec spec) {
    ICE__TRY(ice__repository_load(self->from, spec.repository, &self->source.repository));
    const ice__repository *source = self->source.repository;
    ICE__TRY(ice__repository_resolve(source, spec.ref, &self->source.record));
    ICE__TRY(ice__check_repository_name(self->name));
    ICE__TRY(ice__store_begin_writing(self->to));
    merger work = {self, {&self->to->arena}};
    self->copied.arena = &self->to->arena;
    for (const ice__record *record = self->source.record; record;
         record = ice__record_of(source, &record->parent))
        ICE__TRY(ice__memo_put(&work.history, ice__memo_key(record), record));
    for (size_t i = 1; i < source->record_count; i++)
        if (is_wanted(self, &work.history, source->records[i]))
            ICE__TRY(copy_image(self, &source->records[i]->hash));
    return ice__store_locked(self->to, merge, &work);
}

static ice_error *check_remote(ice__arena *arena, const char *given, const char **out) {
    if (!*given || strstr(given, "://"))
        return ice__fail(ICE_UNSUPPORTED, "a remote is the path of another data folder");
    ICE__TRY(ice__absolute_path(arena, given, out));
    return ice__check_utf8(*out, "the remote's path");
}

ice_error *ice__copy(ice__store *local, const char *text, const ice_copy_options *options,
                     bool pushes, ice_store_stats *stats) {
    ice__spec spec;
    const char *path = options->remote;
    ICE__TRY(ice__spec_parse(&local->arena, text, &spec));
    const char *arriving = spec.repository;
    if (!path) {
        ice__repository *clone = NULL;
        ICE__TRY(ice__repository_load(local, spec.repository, &clone));
        if (!clone->upstream)
            return ice__fail(ICE_INVALID, "%s was not cloned, so name a remote folder",
                             clone->name);
        path = clone->upstream;
        *(pushes ? &arriving : &spec.repository) = clone->upstream_name;
    }
    ICE__TRY(check_remote(&local->arena, path, &path));
    ice__store remote;
    copy self = {pushes ? local : &remote,
                 pushes ? &remote : local,
                 .is_whole = !spec.ref,
                 .overwrites = options->overwrite_tags,
                 .verifies = options->verify,
                 .name = options->repository ? options->repository : arriving,
                 .upstream = pushes ? NULL : path,
                 .stats = stats};
    ice_error *error = ice__store_open(&remote, &local->run.settings, path);
    if (!error) error = copy_repository(&self, spec);
    ice__store_close(&remote);
    return error;
}
