/* A commit writes its tables without the lock. Only then does it look at the latest image, so of
 * two commits at once the later has the other's tables too. */
#include "image/operations.h"

typedef struct commit {
    ice__store *store;
    const ice__commit_request *request;
    ice__hash *hashes; /* of the tables; none for one that is dropped */
    ice__found *out;
} commit;

static ice_error *check_request(ice__arena *arena, const ice__commit_request *request) {
    ice__memo seen = {arena};
    ICE__TRY(ice__check_repository_name(request->repository));
    if (request->comment) ICE__TRY(ice__check_utf8(request->comment, "the comment"));
    for (size_t i = 0; i < request->count; i++) {
        const char *name = request->names[i];
        ICE__TRY(ice__check_table_name(name));
        if (ice__memo_get(&seen, ice__name_key(name)))
            return ice__fail(ICE_INVALID, "table \"%s\" is given twice", name);
        ICE__TRY(ice__memo_put(&seen, ice__name_key(name), name));
        if (request->tables[i] && ice_failed(request->tables[i]))
            return ice__error_copy(ice_table_error(request->tables[i]));
    }
    return NULL;
}

static ice_error *write_table(ice__store *store, const ice__engine *engine, const ice_table *table,
                              const ice__hash *replaced, ice__hash *out) {
    const ice__stored_table *earlier = NULL, *stored = NULL;
    ice__written written;
    if (replaced) ICE__TRY(ice__table_find_sound(store, replaced, false, &earlier));
    ICE__TRY(ice__rows_write(store, engine, table, earlier, false, &written));
    *out = written.table.hash = ice__content_hash(&written.table);
    return ice__table_publish(store, &written.table, written.drafts, &stored);
}

static ice_error *load_latest(const commit *self, ice__repository **repository,
                              const ice__image **image) {
    ICE__TRY(ice__repository_find(self->store, self->request->repository, repository));
    return ice__image_load(self->store, &(*repository)->latest, image);
}

static ice_error *add_image(void *context) {
    const commit *self = context;
    const ice__commit_request *request = self->request;
    ice__store *store = self->store;
    ice__repository *repository = NULL;
    const ice__image *latest = NULL;
    ice__image image;
    bool differs = false;
    ICE__TRY(load_latest(self, &repository, &latest));
    ICE__TRY(ice__image_extend(&store->arena, latest, &image));
    for (size_t i = 0; i < request->count; i++) {
        const ice__hash *old = ice__image_table(latest, request->names[i]);
        const ice__hash *hash = request->tables[i] ? &self->hashes[i] : NULL;
        if (!old && !hash) return ice__no_such_table(repository->name, latest, request->names[i]);
        differs |= !old || !hash || !ice__hash_equal(old, hash);
        ICE__TRY(ice__image_put(&store->arena, &image, request->names[i], hash));
    }
    if (differs) {
        image.hash = ice__image_hash(&image);
        ICE__TRY(ice__image_publish(store, &image));
        ICE__TRY(ice__repository_add(
            store, repository,
            &(ice__record){image.hash, image.parent, .comment = request->comment}));
        ice__repository_move(repository, &image.hash);
    }
    *self->out = (ice__found){repository, ice__record_of(repository, &repository->latest)};
    ICE__TRY(ice__poll(store->run.workers));
    return ice__repositories_save(store, &repository, 1);
}

ice_error *ice__commit(ice__store *store, const ice__engine *engine,
                       const ice__commit_request *request, ice__found *out) {
    commit self = {store, request, .out = out};
    ice__repository *repository = NULL;
    const ice__image *latest = NULL;
    ICE__TRY(check_request(&store->arena, request));
    ICE__TRY(ice__store_begin_writing(store));
    ICE__TRY(load_latest(&self, &repository, &latest));
    ICE__NEW_ZEROED(self.hashes, &store->arena, request->count);
    for (size_t i = 0; i < request->count; i++) {
        const char *name = request->names[i];
        if (!request->tables[i]) continue;
        ICE__TRY(ice__error_in(write_table(store, engine, request->tables[i],
                                           ice__image_table(latest, name), &self.hashes[i]),
                               "table \"%s\"", name));
    }
    return ice__store_locked(store, add_image, &self);
}
