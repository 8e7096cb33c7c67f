/* Histories and provenance. An image's provenance is that of the steps that lead to it, back to the
 * start of its stage. */
#include "image/operations.h"

/* NULL at the start of the stage. */
static const ice__record *step_before(ice__found step) {
    const ice__record *parent = ice__record_of(step.repository, &step.record->parent);
    return !step.record->from && parent->command ? parent : NULL;
}

static ice_error *add(ice__store *store, ice__findings *images, ice__repository *repository,
                      const ice__record *record) {
    ICE__APPEND(&store->arena, images->items, images->count, (ice__found){repository, record});
    return NULL;
}

/* The last step comes first. */
static ice_error *steps_of(ice__store *store, ice__found image, ice__findings *out) {
    for (; image.record && image.record->command; image.record = step_before(image))
        ICE__TRY(add(store, out, image.repository, image.record));
    return NULL;
}

static ice_error *add_source(ice__store *store, const ice__link *link, ice__memo *seen,
                             ice__findings *out) {
    ice__digest key = ice__name_key(link->repository);
    ice__repository *repository = ice__memo_get(seen, key);
    if (!repository) ICE__TRY(ice__repository_find(store, link->repository, &repository));
    ICE__TRY(ice__memo_put(seen, key, repository));
    ice__digest_text(&key, link->image.text);
    if (ice__memo_get(seen, key)) return NULL;
    ICE__TRY(ice__memo_put(seen, key, link));
    const ice__record *record = ice__record_of(repository, &link->image);
    if (!record)
        ICE__NEED(record = ice__arena_copy(&store->arena, &(ice__record){link->image}, 1,
                                           sizeof *record));
    return add(store, out, repository, record);
}

static ice_error *add_sources(ice__store *store, ice__found image, ice__findings *out) {
    ice__findings steps = {0};
    ice__memo seen = {&store->arena};
    ICE__TRY(steps_of(store, image, &steps));
    while (steps.count) {
        const ice__record *step = steps.items[--steps.count].record;
        for (size_t i = 0; i < step->source_count; i++)
            ICE__TRY(add_source(store, &step->sources[i], &seen, out));
    }
    return NULL;
}

static bool reads(const ice__record *step, ice__found source) {
    ice__link link = {source.repository->name, source.record->hash};
    for (size_t i = 0; i < step->source_count; i++)
        if (ice__link_equal(&step->sources[i], &link)) return true;
    return false;
}

static ice_error *add_dependents(ice__store *store, ice__repository *repository, ice__found source,
                                 ice__findings *out) {
    ice__memo depends = {&store->arena};
    for (size_t i = 0; i < repository->record_count; i++) {
        const ice__record *step = repository->records[i];
        if (!step->command) continue;
        const ice__record *before = step_before((ice__found){repository, step});
        if (!reads(step, source) && !ice__memo_get(&depends, ice__memo_key(before))) continue;
        ICE__TRY(ice__memo_put(&depends, ice__memo_key(step), step));
        ICE__TRY(add(store, out, repository, step));
    }
    return NULL;
}

static ice_error *add_all(ice__store *store, ice__repository *repository, ice__findings *out) {
    for (size_t i = 0; i < repository->record_count; i++)
        ICE__TRY(add(store, out, repository, repository->records[i]));
    return NULL;
}

/* Of every repository: the dependents of `source`, or for NULL all images. */
static ice_error *add_from_each(ice__store *store, const ice__found *source, ice__findings *out) {
    ice__repository **all;
    size_t count = 0;
    ICE__TRY(ice__repositories_load(store, &all, &count));
    for (size_t i = 0; i < count; i++)
        ICE__TRY(source ? add_dependents(store, all[i], *source, out)
                        : add_all(store, all[i], out));
    return NULL;
}

ice_error *ice__images_of(ice__store *store, const char *spec, ice_image_set which,
                          ice__findings *out) {
    if (!spec && which == ICE_IMAGE_ALL) return add_from_each(store, NULL, out);
    ice__found image;
    ICE__TRY(ice__spec_resolve(store, spec, &image));
    switch (which) {
    case ICE_IMAGE_ITSELF: return add(store, out, image.repository, image.record);
    case ICE_IMAGE_SOURCES: return add_sources(store, image, out);
    case ICE_IMAGE_DEPENDENTS: return add_from_each(store, &image, out);
    case ICE_IMAGE_ALL: return add_all(store, image.repository, out);
    case ICE_IMAGE_LOG:
        for (; image.record; image.record = ice__record_of(image.repository, &image.record->parent))
            ICE__TRY(add(store, out, image.repository, image.record));
        return NULL;
    }
    return ice__fail(ICE_INVALID, "%d is not an ice_image_set", which);
}

ice_error *ice__splitfile_of(ice__store *store, ice__found image, ice__buffer *out) {
    ice__findings steps = {0};
    ICE__TRY(steps_of(store, image, &steps));
    if (!steps.count)
        return ice__fail(ICE_INVALID, "%s:" ICE__SHORT_HASH " was not made by a Splitfile",
                         image.repository->name, image.record->hash.text);
    const ice__record *first = steps.items[steps.count - 1].record;
    if (first->from || !ice__hash_equal(&first->parent, &ice__root_image.hash))
        ice__buffer_format(out, "FROM %s:%s\n", first->from ? first->from : image.repository->name,
                           first->parent.text);
    while (steps.count) ice__buffer_format(out, "%s\n", steps.items[--steps.count].record->command);
    return ice__buffer_check(out);
}
