#include "api/image_list.h"

#include <sys/stat.h>

typedef struct image_list {
    ice_images images;
    ice__arena arena;
} image_list;

void ice_images_free(ice_images *images) {
    if (images) ice__arena_free(&((image_list *)images)->arena);
    ice__free(images);
}

static ice_error *describe_objects(ice__store *store, ice__arena *arena, const ice__hash *hash,
                                   ice_image_table *out) {
    const ice__stored_table *table = NULL;
    const char **paths;
    ICE__TRY(ice__table_load(store, hash, &table));
    ICE__NEW_ZEROED(paths, arena, table->objects.count + 1);
    for (size_t i = 0; i < table->objects.count; i++) {
        ice__hash name = ice__digest_digits(table->objects.items[i].name);
        struct stat status;
        ICE__NEED(paths[i] = ice__store_path(store, arena, ICE__OBJECTS, name.text));
        if (stat(paths[i], &status) == 0) out->bytes += (uint64_t)status.st_size;
    }
    out->rows = table->rows;
    out->objects = paths;
    return NULL;
}

/* A list of many images still shows one whose manifest is damaged, so that it can be removed. */
static ice_error *describe_tables(ice__store *store, ice__arena *arena, const ice__hash *hash,
                                  bool in_full, ice_image *out) {
    const ice__image *image = &ice__root_image;
    bool is_damaged = false;
    ice_error *error = out->is_missing ? NULL : ice__image_load(store, hash, &image);
    ICE__TRY(in_full ? error : ice__note_damage(error, &is_damaged));
    size_t count = is_damaged ? 0 : image->table_count;
    const ice_image_table **tables = ice__arena_zeroed(arena, count + 1, sizeof(void *));
    ICE__NEED(out->tables = tables);
    for (size_t i = 0; i < count; i++) {
        ice_image_table *table;
        ICE__NEW_ZEROED(table, arena, 1);
        ICE__TRY(ice__keep_text(arena, image->tables[i].name, &table->name));
        ICE__TRY(ice__keep_text(arena, image->tables[i].table.text, &table->hash));
        if (in_full) ICE__TRY(describe_objects(store, arena, &image->tables[i].table, table));
        tables[i] = table;
    }
    return NULL;
}

static ice_error *describe_tags(ice__arena *arena, ice__found image, ice_image *out) {
    const ice__repository *repository = image.repository;
    const char **tags = NULL, *name = NULL;
    size_t count = 0;
    for (size_t i = 0; i < repository->tag_count; i++) {
        if (!ice__hash_equal(&repository->tags[i].image, &image.record->hash)) continue;
        ICE__TRY(ice__keep_text(arena, repository->tags[i].name, &name));
        ICE__APPEND(arena, tags, count, name);
    }
    ICE__APPEND(arena, tags, count, NULL);
    out->tags = tags;
    return NULL;
}

static ice_error *describe(ice__store *store, ice__arena *arena, ice__found image, bool in_full,
                           ice_image *out) {
    const ice__record *record = image.record;
    *out = (ice_image){.is_latest = ice__hash_equal(&record->hash, &image.repository->latest),
                       .is_missing = !record->created};
    ICE__TRY(ice__keep_text(arena, image.repository->name, &out->repository));
    ICE__TRY(ice__keep_text(arena, image.repository->upstream, &out->upstream));
    ICE__TRY(ice__keep_text(arena, record->hash.text, &out->hash));
    ICE__TRY(
        ice__keep_text(arena, *record->parent.text ? record->parent.text : NULL, &out->parent));
    ICE__TRY(ice__keep_text(arena, record->created ? record->created : "", &out->created));
    ICE__TRY(ice__keep_text(arena, record->comment ? record->comment : "", &out->comment));
    ICE__TRY(describe_tags(arena, image, out));
    return describe_tables(store, arena, &record->hash, in_full, out);
}

static ice_error *describe_all(ice__store *store, ice__findings images, bool in_full,
                               image_list *out) {
    const ice_image **items = ice__arena_alloc(&out->arena, images.count, sizeof(void *));
    ICE__NEED(items);
    for (size_t i = 0; i < images.count; i++) {
        ice_image *image;
        ICE__NEW(image, &out->arena, 1);
        ICE__TRY(describe(store, &out->arena, images.items[i], in_full, image));
        items[i] = image;
    }
    out->images = (ice_images){images.count, items};
    return NULL;
}

ice_error *ice__images_describe(ice__store *store, ice__findings images, bool in_full,
                                ice_images **out) {
    if (!out) return NULL;
    image_list *list = ice__alloc_zeroed(NULL, 1, sizeof *list);
    ICE__NEED(list);
    *out = &list->images;
    return describe_all(store, images, in_full, list);
}
