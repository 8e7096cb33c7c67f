/* Changes to a repository that write no rows: tags, its latest, and removals. */
#include "image/operations.h"

typedef struct change {
    ice__store *store;
    const char *spec, *tag;
    ice__found found;
    ice_error *(*apply)(struct change *self);

    unsigned flags;
    ice__describer *describe;
    void *context;
} change;

static ice_error *apply_and_save(void *context) {
    change *self = context;
    ICE__TRY(ice__spec_resolve(self->store, self->spec, &self->found));
    ICE__TRY(self->apply(self));
    return ice__repositories_save(self->store, &self->found.repository, 1);
}

/* The first look keeps a mistyped name from making a data folder. */
static ice_error *make(change *self) {
    ICE__TRY(ice__spec_resolve(self->store, self->spec, &self->found));
    if (self->flags & ICE_REMOVE_DRY_RUN) return self->apply(self);
    ICE__TRY(ice__store_begin_writing(self->store));
    return ice__store_locked(self->store, apply_and_save, self);
}

static ice_error *set_tag(change *self) {
    return ice__repository_tag(self->store, self->found.repository, self->tag,
                               &self->found.record->hash);
}

ice_error *ice__set_tag(ice__store *store, const char *spec, const char *tag) {
    ICE__TRY(ice__check_tag_name(tag));
    return make(&(change){store, spec, tag, .apply = set_tag});
}

static void drop_tag(ice__repository *repository, ice__tag *tag) {
    const ice__tag *end = repository->tags + --repository->tag_count;
    memmove(tag, tag + 1, (size_t)(end - tag) * sizeof *tag);
    repository->is_changed = true;
}

static ice_error *delete_tag(change *self) {
    ice__tag *tag = ice__tag_of(self->found.repository, self->tag);
    if (!tag) return ice__fail(ICE_INVALID, "%s has no tag \"%s\"", self->spec, self->tag);
    drop_tag(self->found.repository, tag);
    return NULL;
}

ice_error *ice__delete_tag(ice__store *store, const char *repository, const char *tag) {
    ICE__TRY(ice__check_repository_name(repository));
    ICE__TRY(ice__check_tag_name(tag));
    return make(&(change){store, repository, tag, .apply = delete_tag});
}

static ice_error *move_latest(change *self) {
    ice__repository_move(self->found.repository, &self->found.record->hash);
    return NULL;
}

ice_error *ice__checkout(ice__store *store, const char *spec, ice__found *out) {
    change self = {store, spec, .apply = move_latest};
    ICE__TRY(make(&self));
    *out = self.found;
    return NULL;
}

/* ---- Removal --------------------------------------------------------------------------------- */

static bool is_among(const ice__memo *images, const ice__hash *hash) {
    return ice__memo_get(images, ice__name_key(hash->text)) != NULL;
}

static ice_error *refuse_orphans_in(const ice__repository *other, const char *name,
                                    const ice__memo *doomed) {
    for (size_t i = other->record_count; i--;) {
        const ice__record *record = other->records[i];
        if (strcmp(other->name, name) == 0 && is_among(doomed, &record->hash)) continue;
        for (size_t j = 0; j < record->source_count; j++) {
            const ice__link *source = &record->sources[j];
            if (strcmp(source->repository, name) != 0 || !is_among(doomed, &source->image))
                continue;
            return ice__fail(ICE_INVALID,
                             "%s:" ICE__SHORT_HASH " depends on %s:" ICE__SHORT_HASH
                             "; remove that dependent first, or force the removal",
                             other->name, record->hash.text, name, source->image.text);
        }
    }
    return NULL;
}

static ice_error *refuse_orphans(ice__store *store, const char *name, const ice__memo *doomed) {
    ice__repository **all;
    size_t count = 0;
    ICE__TRY(ice__repositories_load(store, &all, &count));
    for (size_t i = 0; i < count; i++) ICE__TRY(refuse_orphans_in(all[i], name, doomed));
    return NULL;
}

static void drop_images(ice__repository *repository, const ice__memo *doomed,
                        const ice__hash *parent) {
    size_t kept = 0;
    for (size_t i = 0; i < repository->record_count; i++)
        if (!is_among(doomed, &repository->records[i]->hash))
            repository->records[kept++] = repository->records[i];
    repository->record_count = kept;
    for (size_t i = repository->tag_count; i--;)
        if (is_among(doomed, &repository->tags[i].image))
            drop_tag(repository, &repository->tags[i]);
    if (is_among(doomed, &repository->latest)) repository->latest = *parent;
    repository->is_changed = true;
}

static ice_error *delete_repository(void *context) {
    const change *self = context;
    ICE__TRY(ice__store_delete(self->store, ICE__REPOSITORIES, self->spec, &(uint64_t){0}));
    return ice__store_sync(self->store, ICE__REPOSITORIES);
}

static ice_error *doom(ice__arena *arena, ice__found image, ice__memo *doomed,
                       ice__findings *images) {
    ICE__APPEND(arena, images->items, images->count, image);
    return ice__memo_put(doomed, ice__name_key(image.record->hash.text), image.record);
}

static ice_error *remove_images(change *self) {
    ice__store *store = self->store;
    ice__repository *repository = self->found.repository;
    bool is_whole = !strchr(self->spec, ':'), is_forced = self->flags & ICE_REMOVE_FORCE;
    const ice__record *first = is_whole ? repository->records[0] : self->found.record;
    if (!is_whole && !*first->parent.text)
        return ice__fail(ICE_INVALID, "the root image goes only with its repository");
    ice__memo doomed = {&store->arena};
    ice__findings images = {0};
    for (size_t i = 0; i < repository->record_count; i++) {
        const ice__record *record = repository->records[i];
        if (record == first || is_among(&doomed, &record->parent))
            ICE__TRY(doom(&store->arena, (ice__found){repository, record}, &doomed, &images));
    }
    if (!is_forced) ICE__TRY(refuse_orphans(store, repository->name, &doomed));
    if (!is_forced && !is_whole && is_among(&doomed, &repository->latest))
        return ice__fail(ICE_INVALID,
                         "that would remove %s:latest; check out another image first, or force "
                         "the removal",
                         repository->name);
    ICE__TRY(self->describe(self->context, images));
    if (self->flags & ICE_REMOVE_DRY_RUN) return NULL;
    if (!is_whole) drop_images(repository, &doomed, &first->parent);
    return is_whole ? delete_repository(self) : NULL;
}

static ice_error *keep_history(const ice__repository *repository, const ice__hash *image,
                               ice__memo *kept) {
    for (const ice__record *record = ice__record_of(repository, image);
         record && !is_among(kept, &record->hash);
         record = ice__record_of(repository, &record->parent))
        ICE__TRY(ice__memo_put(kept, ice__name_key(record->hash.text), record));
    return NULL;
}

/* Keeps what `user` read of the repository. Of its own images, only those that stay count. */
static ice_error *keep_sources(const ice__repository *repository, const ice__repository *user,
                               ice__memo *kept) {
    bool is_own = strcmp(user->name, repository->name) == 0;
    for (size_t i = 0; i < user->record_count; i++) {
        const ice__record *record = user->records[i];
        if (is_own && !is_among(kept, &record->hash)) continue;
        for (size_t j = 0; j < record->source_count; j++)
            if (strcmp(record->sources[j].repository, repository->name) == 0)
                ICE__TRY(keep_history(repository, &record->sources[j].image, kept));
    }
    return NULL;
}

static ice_error *find_needed(ice__store *store, const ice__repository *repository,
                              ice__memo *kept) {
    ice__repository **all;
    size_t count = 0;
    ICE__TRY(keep_history(repository, &repository->latest, kept));
    for (size_t i = 0; i < repository->tag_count; i++)
        ICE__TRY(keep_history(repository, &repository->tags[i].image, kept));
    ICE__TRY(ice__repositories_load(store, &all, &count));
    for (size_t known = 0; known != kept->count;) {
        known = kept->count;
        for (size_t i = 0; i < count; i++) ICE__TRY(keep_sources(repository, all[i], kept));
    }
    return NULL;
}

static ice_error *remove_unused(change *self) {
    ice__arena *arena = &self->store->arena;
    ice__repository *repository = self->found.repository;
    ice__memo kept = {arena}, doomed = {arena};
    ice__findings images = {0};
    ICE__TRY(ice__check_repository_name(self->spec));
    ICE__TRY(find_needed(self->store, repository, &kept));
    for (size_t i = 0; i < repository->record_count; i++)
        if (!is_among(&kept, &repository->records[i]->hash))
            ICE__TRY(
                doom(arena, (ice__found){repository, repository->records[i]}, &doomed, &images));
    ICE__TRY(self->describe(self->context, images));
    if (images.count && !(self->flags & ICE_REMOVE_DRY_RUN))
        drop_images(repository, &doomed, &repository->latest);
    return NULL;
}

ice_error *ice__remove(ice__store *store, const char *spec, unsigned flags,
                       ice__describer *describe, void *context) {
    change self = {
        store, spec,     .apply = flags & ICE_REMOVE_UNUSED ? remove_unused : remove_images,
        flags, describe, context};
    bool is_damaged = false;
    if (flags == ICE_REMOVE_FORCE && spec && !strchr(spec, ':'))
        ICE__TRY(ice__note_damage(ice__spec_resolve(store, spec, &self.found), &is_damaged));
    if (!is_damaged) return make(&self);
    /* A repository that cannot be read would stop every cleanup, so there must be a way out. */
    ICE__TRY(describe(context, (ice__findings){0}));
    ICE__TRY(ice__store_begin_writing(store));
    return ice__store_locked(store, delete_repository, &self);
}
