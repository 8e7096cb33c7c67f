/* Histories and provenance. An image's provenance is that of the steps that lead to it, back to the
 * start of its stage, and that of the earlier stages which those read. */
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

static ice__digest key_of(const char *repository, const ice__hash *image) {
    ice__digest key = ice__name_key(repository);
    ice__digest_text(&key, image->text);
    return key;
}

/* The record is NULL if the image is not here. `loaded` has the repositories so far, by name. */
static ice_error *follow(ice__store *store, const ice__link *link, ice__memo *loaded,
                         ice__found *out) {
    out->repository = ice__memo_get(loaded, ice__name_key(link->repository));
    if (!out->repository) ICE__TRY(ice__repository_find(store, link->repository, &out->repository));
    out->record = ice__record_of(out->repository, &link->image);
    return ice__memo_put(loaded, ice__name_key(link->repository), out->repository);
}

/* What a stage read, in order, and perhaps several times. */
static ice_error *links_of(ice__store *store, ice__found stage, ice__link **links, size_t *count) {
    ice__findings steps = {0};
    ICE__TRY(steps_of(store, stage, &steps));
    while (steps.count) {
        const ice__record *step = steps.items[--steps.count].record;
        for (size_t i = 0; i < step->source_count; i++)
            ICE__APPEND(&store->arena, *links, *count, step->sources[i]);
    }
    return NULL;
}

/* The image, after the stages that lead to it. Each comes after those that it read. One that has
 * been removed, or was not cloned, counts as a plain source. */
static ice_error *stages_of(ice__store *store, ice__found image, ice__findings *out) {
    struct visit {
        ice__found stage;
        bool is_ready;
    } *stack = NULL;
    size_t depth = 0;
    ice__memo loaded = {&store->arena}, seen = {&store->arena};
    ICE__APPEND(&store->arena, stack, depth, (struct visit){image});
    while (depth) {
        struct visit next = stack[--depth];
        ice__digest key = key_of(next.stage.repository->name, &next.stage.record->hash);
        if (next.is_ready) ICE__TRY(add(store, out, next.stage.repository, next.stage.record));
        if (ice__memo_get(&seen, key)) continue;
        ICE__TRY(ice__memo_put(&seen, key, next.stage.record));
        ICE__APPEND(&store->arena, stack, depth, (struct visit){next.stage, true});
        ice__link *links = NULL;
        size_t count = 0;
        ICE__TRY(links_of(store, next.stage, &links, &count));
        while (count--) {
            ice__found source = {0};
            if (links[count].is_stage) ICE__TRY(follow(store, &links[count], &loaded, &source));
            if (source.record && source.record->command)
                ICE__APPEND(&store->arena, stack, depth, (struct visit){source});
        }
    }
    return NULL;
}

static ice_error *add_sources(ice__store *store, ice__found image, ice__findings *out) {
    ice__findings stages = {0};
    ice__memo loaded = {&store->arena}, seen = {&store->arena};
    ice__link *links = NULL;
    size_t count = 0;
    ICE__TRY(stages_of(store, image, &stages));
    for (size_t i = 0; i < stages.count; i++)
        ICE__TRY(links_of(store, stages.items[i], &links, &count));
    for (size_t i = 0; i < count; i++) {
        ice__digest key = key_of(links[i].repository, &links[i].image);
        ice__found source;
        if (ice__memo_get(&seen, key)) continue;
        ICE__TRY(ice__memo_put(&seen, key, &links[i]));
        ICE__TRY(follow(store, &links[i], &loaded, &source));
        if (!source.record)
            ICE__NEED(source.record = ice__arena_copy(&store->arena, &(ice__record){links[i].image},
                                                      1, sizeof(ice__record)));
        ICE__TRY(add(store, out, source.repository, source.record));
    }
    return NULL;
}

static bool is_among(const ice__memo *images, const char *repository, const ice__hash *image) {
    return ice__memo_get(images, key_of(repository, image)) != NULL;
}

static bool depends(ice__found step, const ice__link *source, const ice__memo *dependents) {
    const ice__record *record = step.record;
    if (!record->command) return false;
    for (size_t i = 0; i < record->source_count; i++) {
        const ice__link *link = &record->sources[i];
        if (ice__link_equal(link, source) ||
            (link->is_stage && is_among(dependents, link->repository, &link->image)))
            return true;
    }
    return step_before(step) && is_among(dependents, step.repository->name, &record->parent);
}

static ice_error *add_all(ice__store *store, ice__repository *repository, ice__findings *out) {
    for (size_t i = 0; i < repository->record_count; i++)
        ICE__TRY(add(store, out, repository, repository->records[i]));
    return NULL;
}

static ice_error *add_every_image(ice__store *store, ice__findings *out) {
    ice__repository **all;
    size_t count = 0;
    ICE__TRY(ice__repositories_load(store, &all, &count));
    for (size_t i = 0; i < count; i++) ICE__TRY(add_all(store, all[i], out));
    return NULL;
}

/* A stage may be listed after the image that read it, so this goes round until it finds no more. */
static ice_error *add_dependents(ice__store *store, ice__found image, ice__findings *out) {
    ice__link source = {image.repository->name, image.record->hash};
    ice__memo found = {&store->arena};
    ice__findings all = {0};
    ICE__TRY(add_every_image(store, &all));
    for (size_t known = SIZE_MAX; known != out->count;) {
        known = out->count;
        ICE__TRY(ice__poll(store->run.workers));
        for (size_t i = 0; i < all.count; i++) {
            ice__found next = all.items[i];
            ice__digest key = key_of(next.repository->name, &next.record->hash);
            if (ice__memo_get(&found, key) || !depends(next, &source, &found)) continue;
            ICE__TRY(ice__memo_put(&found, key, next.record));
            ICE__TRY(add(store, out, next.repository, next.record));
        }
    }
    return NULL;
}

ice_error *ice__images_of(ice__store *store, const char *spec, ice_image_set which,
                          ice__findings *out) {
    if (!spec && which == ICE_IMAGE_ALL) return add_every_image(store, out);
    ice__found image;
    ICE__TRY(ice__spec_resolve(store, spec, &image));
    switch (which) {
    case ICE_IMAGE_ITSELF: return add(store, out, image.repository, image.record);
    case ICE_IMAGE_SOURCES: return add_sources(store, image, out);
    case ICE_IMAGE_DEPENDENTS: return add_dependents(store, image, out);
    case ICE_IMAGE_ALL: return add_all(store, image.repository, out);
    case ICE_IMAGE_LOG:
        for (; image.record; image.record = ice__record_of(image.repository, &image.record->parent))
            ICE__TRY(add(store, out, image.repository, image.record));
        return NULL;
    }
    return ice__fail(ICE_INVALID, "%d is not an ice_image_set", which);
}

/* Without an `output`, the stage goes to that of the build. */
static ice_error *put_stage(ice__store *store, ice__found stage, const char *output,
                            ice__buffer *out) {
    ice__findings steps = {0};
    ICE__TRY(steps_of(store, stage, &steps));
    const ice__record *first = steps.items[steps.count - 1].record;
    bool has_base = first->from || !ice__hash_equal(&first->parent, &ice__root_image.hash);
    if (has_base)
        ice__buffer_format(out, "FROM %s:%s%s", first->from ? first->from : stage.repository->name,
                           first->parent.text, output ? "" : "\n");
    if (output) ice__buffer_format(out, "%s AS %s\n", has_base ? "" : "FROM EMPTY", output);
    while (steps.count) ice__buffer_format(out, "%s\n", steps.items[--steps.count].record->command);
    return ice__buffer_check(out);
}

ice_error *ice__splitfile_of(ice__store *store, ice__found image, const char *output,
                             ice__findings *stages, ice__buffer *out) {
    if (!image.record->command)
        return ice__fail(ICE_INVALID, "%s:" ICE__SHORT_HASH " was not made by a Splitfile",
                         image.repository->name, image.record->hash.text);
    ICE__TRY(ice__check_repository_name(output));
    ICE__TRY(stages_of(store, image, stages));
    for (size_t i = 0; i + 1 < stages->count; i++)
        ICE__TRY(put_stage(store, stages->items[i], stages->items[i].repository->name, out));
    return put_stage(store, image, stages->count > 1 ? output : NULL, out);
}
