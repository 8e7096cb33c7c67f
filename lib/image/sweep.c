/* Walks over all that repositories use: to delete the rest, or to check it. */
#include "image/operations.h"

typedef struct sweep {
    ice__store *store;
    ice_store_stats *stats;
    ice__memo used[ICE__REPOSITORIES]; /* names, for each shelf */
    ice__objects objects;
    bool is_strict; /* what is missing is damage, and not just a thing yet to be made */
} sweep;

static sweep new_sweep(ice__store *store, ice_store_stats *stats) {
    return (sweep){
        store, stats, {{&store->arena}, {&store->arena}, {&store->arena}}, .is_strict = true};
}

static bool is_used(const sweep *self, ice__shelf shelf, const char *name) {
    return ice__memo_get(&self->used[shelf], ice__name_key(name)) != NULL;
}

static ice_error *mark(sweep *self, ice__shelf shelf, const char *name) {
    return ice__memo_put(&self->used[shelf], ice__name_key(name), self);
}

static ice_error *mark_table(sweep *self, const ice__hash *hash) {
    const ice__stored_table *table = NULL;
    if (is_used(self, ICE__TABLES, hash->text)) return NULL;
    ICE__TRY(mark(self, ICE__TABLES, hash->text));
    ICE__TRY(self->is_strict ? ice__table_load(self->store, hash, &table)
                             : ice__table_find_sound(self->store, hash, false, &table));
    for (size_t i = 0; table && i < table->objects.count; i++) {
        ice__hash name = ice__digest_digits(table->objects.items[i].name);
        if (is_used(self, ICE__OBJECTS, name.text)) continue;
        ICE__TRY(mark(self, ICE__OBJECTS, name.text));
        ICE__APPEND(&self->store->arena, self->objects.items, self->objects.count,
                    table->objects.items[i]);
    }
    return ice__poll(self->store->run.workers);
}

static ice_error *mark_image(sweep *self, const ice__hash *hash) {
    const ice__image *image = NULL;
    if (is_used(self, ICE__IMAGES, hash->text)) return NULL;
    ICE__TRY(mark(self, ICE__IMAGES, hash->text));
    ICE__TRY(self->is_strict
                 ? ice__image_load(self->store, hash, &image)
                 : ice__note_damage(ice__image_find(self->store, hash, &image), &(bool){false}));
    for (size_t i = 0; image && i < image->table_count; i++)
        ICE__TRY(mark_table(self, &image->tables[i].table));
    return NULL;
}

/* Of one repository, or for NULL of all. */
static ice_error *mark_repositories(sweep *self, const char *name) {
    ice__repository *one = NULL, **all = &one;
    size_t count = 1;
    ICE__TRY(name ? ice__repository_load(self->store, name, &one)
                  : ice__repositories_load(self->store, &all, &count));
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 1; j < all[i]->record_count; j++) {
            const ice__hash *hash = &all[i]->records[j]->hash;
            ICE__TRY(ice__error_in(mark_image(self, hash), "%s:" ICE__SHORT_HASH, all[i]->name,
                                   hash->text));
        }
    }
    return NULL;
}

ice_error *ice__verify(ice__store *store, const char *repository, ice_store_stats *stats) {
    sweep self = new_sweep(store, stats);
    ICE__TRY(mark_repositories(&self, repository));
    stats->images = self.used[ICE__IMAGES].count;
    stats->tables = self.used[ICE__TABLES].count;
    stats->objects = self.objects.count;
    return ice__objects_check(store, self.objects, &stats->bytes);
}

static ice_error *mark_pinned(void *context, ice__shelf shelf, const char *name) {
    ice__hash hash;
    if (!ice__hash_parse(name, &hash)) return mark(context, shelf, name);
    return (shelf == ICE__IMAGES ? mark_image : mark_table)(context, &hash);
}

static ice_error *delete_unused(sweep *self, ice__shelf shelf, uint64_t *count) {
    ice__listing names;
    ICE__TRY(ice__store_list(self->store, shelf, &names));
    for (size_t i = 0; i < names.count; i++) {
        if (is_used(self, shelf, names.items[i])) continue;
        ICE__TRY(ice__poll(self->store->run.workers));
        ICE__TRY(ice__store_delete(self->store, shelf, names.items[i], &self->stats->bytes));
        ++*count;
    }
    return *count ? ice__store_sync(self->store, shelf) : NULL;
}

/* Hints are of no use once no table is left. */
static ice_error *delete_hints(ice__store *store) {
    ice__listing names;
    ICE__TRY(ice__store_list(store, ICE__HINTS, &names));
    for (size_t i = 0; i < names.count; i++)
        ICE__TRY(ice__store_delete(store, ICE__HINTS, names.items[i], &(uint64_t){0}));
    return NULL;
}

/* A damaged manifest stops it, since what that one names cannot be known. Files go before those
 * that they name, so a cleanup that is cut short leaves none dangling. */
static ice_error *clean(void *context) {
    sweep *self = context;
    ICE__TRY(ice__error_in(mark_repositories(self, NULL), "nothing was deleted"));
    self->is_strict = false;
    ICE__TRY(ice__store_visit_pins(self->store, mark_pinned, self));
    ICE__TRY(ice__store_sync(self->store, ICE__REPOSITORIES));
    ICE__TRY(delete_unused(self, ICE__IMAGES, &self->stats->images));
    ICE__TRY(delete_unused(self, ICE__TABLES, &self->stats->tables));
    ICE__TRY(delete_unused(self, ICE__OBJECTS, &self->stats->objects));
    return self->used[ICE__TABLES].count ? NULL : delete_hints(self->store);
}

ice_error *ice__cleanup(ice__store *store, ice_store_stats *stats) {
    sweep self = new_sweep(store, stats);
    ICE__TRY(ice__store_begin_writing(store));
    return ice__store_locked(store, clean, &self);
}
