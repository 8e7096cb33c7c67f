#include "image/image.h"

#include "image/names.h"

const ice__image ice__root_image = {
    {"0000000000000000000000000000000000000000000000000000000000000000"}};

/* The place of the first table whose name is not before `name`. */
static size_t place_of(const ice__image *image, const char *name) {
    size_t low = 0, high = image->table_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(image->tables[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const ice__hash *ice__image_table(const ice__image *image, const char *name) {
    size_t place = place_of(image, name);
    bool is_there = place < image->table_count && strcmp(image->tables[place].name, name) == 0;
    return is_there ? &image->tables[place].table : NULL;
}

ice_error *ice__image_extend(ice__arena *arena, const ice__image *parent, ice__image *out) {
    *out = (ice__image){.parent = parent->hash};
    for (size_t i = 0; i < parent->table_count; i++)
        ICE__APPEND(arena, out->tables, out->table_count, parent->tables[i]);
    return NULL;
}

ice_error *ice__image_put(ice__arena *arena, ice__image *image, const char *name,
                          const ice__hash *table) {
    ice__image_entry entry = {name};
    if (table) entry.table = *table; /* it may point into the array */
    size_t place = place_of(image, name);
    if (ice__image_table(image, name))
        memmove(image->tables + place, image->tables + place + 1,
                (--image->table_count - place) * sizeof entry);
    if (!table) return NULL;
    ICE__TRY(ice__room_for_one(arena, &image->tables, image->table_count, sizeof entry));
    memmove(image->tables + place + 1, image->tables + place,
            (image->table_count++ - place) * sizeof entry);
    image->tables[place] = entry;
    return NULL;
}

ice__hash ice__image_hash(const ice__image *image) {
    ice__hasher hasher = ice__hash_begin(*image->step.text ? "step" : "commit");
    ice__hash_text(&hasher, image->parent.text);
    if (*image->step.text) ice__hash_text(&hasher, image->step.text);
    for (size_t i = 0; !*image->step.text && i < image->table_count; i++) {
        ice__hash_text(&hasher, image->tables[i].name);
        ice__hash_text(&hasher, image->tables[i].table.text);
    }
    return ice__hash_end(&hasher);
}

static ice_error *read_image(ice__store *store, const cJSON *json, const ice__hash *hash,
                             ice__image *out) {
    const cJSON *table, *tables = ice__member_of(json, "tables");
    bool is_sound = ice__hash_of(json, "parent", &out->parent) &&
                    ice__optional_hash_of(json, "step", &out->step) && cJSON_IsObject(tables);
    cJSON_ArrayForEach(table, tables) {
        ice__hash named;
        is_sound = is_sound && ice__passes(ice__check_table_name(table->string)) &&
                   ice__hash_parse(cJSON_GetStringValue(table), &named);
        if (is_sound) ICE__TRY(ice__image_put(&store->arena, out, table->string, &named));
    }
    out->hash = ice__image_hash(out);
    if (is_sound && ice__hash_equal(&out->hash, hash)) return NULL;
    return ice__manifest_fault(store, ICE__IMAGES, hash->text, "it describes another image");
}

ice_error *ice__image_find(ice__store *store, const ice__hash *hash, const ice__image **out) {
    const cJSON *json = NULL;
    ice__image *image;
    *out = ice__hash_equal(hash, &ice__root_image.hash) ? &ice__root_image : NULL;
    if (*out) return NULL;
    ICE__TRY(ice__store_pin(store, store->run.workers, ICE__IMAGES, hash->text));
    ICE__TRY(ice__manifest_read(store, ICE__IMAGES, hash->text, &json));
    if (!json) return NULL;
    ICE__NEW_ZEROED(image, &store->arena, 1);
    ICE__TRY(read_image(store, json, hash, image));
    *out = image;
    return NULL;
}

ice_error *ice__image_load(ice__store *store, const ice__hash *hash, const ice__image **out) {
    ICE__TRY(ice__image_find(store, hash, out));
    return *out ? NULL : ice__manifest_fault(store, ICE__IMAGES, hash->text, "it is missing");
}

ice_error *ice__image_publish(ice__store *store, const ice__image *image) {
    const ice__image *known = NULL;
    bool is_damaged = false;
    ICE__TRY(ice__note_damage(ice__image_find(store, &image->hash, &known), &is_damaged));
    if (known) return NULL;
    ice__document json = ice__document_start();
    ice__put_text(&json, json.root, "parent", image->parent.text);
    ice__put_optional(&json, json.root, "step", image->step.text);
    cJSON *tables = ice__put_object(&json, json.root, "tables");
    for (size_t i = 0; i < image->table_count; i++)
        ice__put_text(&json, tables, image->tables[i].name, image->tables[i].table.text);
    return ice__manifest_write(store, ICE__IMAGES, image->hash.text, &json, is_damaged);
}
