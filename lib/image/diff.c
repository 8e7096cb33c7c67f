/* The tables of images, and the differences between them, as lazy tables. */
#include "image/operations.h"

#define MOST_TABLES_SHOWN 20

ice_error *ice__no_such_table(const char *repository, const ice__image *image, const char *table) {
    ice__buffer names = {0};
    for (size_t i = 0; i < ICE__MIN(image->table_count, MOST_TABLES_SHOWN); i++)
        ice__buffer_format(&names, "%s%s", i ? ", " : "", image->tables[i].name);
    if (image->table_count > MOST_TABLES_SHOWN) ice__buffer_put(&names, " and more");
    ice_error *error =
        ice__fail(ICE_INVALID, "%s:" ICE__SHORT_HASH " has no table \"%s\"; it has %s", repository,
                  image->hash.text, table, image->table_count ? ice__buffer_text(&names) : "none");
    ice__buffer_free(&names);
    return error;
}

/* Gives NULL for a table that the image lacks, unless it `is_needed`. */
static ice_error *find_table(ice__store *store, const char *spec, const char *name, bool is_needed,
                             const ice__stored_table **out) {
    ice__found found;
    const ice__image *image = NULL;
    *out = NULL;
    ICE__TRY(ice__check_table_name(name));
    ICE__TRY(ice__spec_resolve(store, spec, &found));
    ICE__TRY(ice__image_load(store, &found.record->hash, &image));
    const ice__hash *hash = ice__image_table(image, name);
    if (hash) return ice__table_load(store, hash, out);
    return is_needed ? ice__no_such_table(found.repository->name, image, name) : NULL;
}

ice_error *ice__image_read(ice__store *store, ice__context *context, const char *spec,
                           const char *name, ice_table **out) {
    const ice__stored_table *table = NULL;
    ICE__TRY(find_table(store, spec, name, true, &table));
    *out = ice__rows_read(store, context, table, table->objects, name, NULL);
    return NULL;
}

/* The objects of `table` that are left when each of `other`'s cancels one that is equal. */
static ice_error *objects_apart(ice__arena *arena, const ice__stored_table *table,
                                const ice__stored_table *other, ice__objects *out) {
    ice__memo counts = {arena};
    for (size_t i = 0; other && i < other->objects.count; i++) {
        size_t *count = ice__memo_get(&counts, other->objects.items[i].name);
        if (!count) ICE__NEW_ZEROED(count, arena, 1);
        ++*count;
        ICE__TRY(ice__memo_put(&counts, other->objects.items[i].name, count));
    }
    for (size_t i = 0; table && i < table->objects.count; i++) {
        size_t *count = ice__memo_get(&counts, table->objects.items[i].name);
        if (count && *count)
            --*count;
        else
            ICE__APPEND(arena, out->items, out->count, table->objects.items[i]);
    }
    return NULL;
}

static ice_expr *all_columns(ice__arena *arena, ice__schema schema) {
    ice_expr **columns = ice__arena_alloc(arena, schema.count, sizeof(void *));
    if (!columns) return ice__expr_failed(ice__out_of_memory());
    for (size_t i = 0; i < schema.count; i++) columns[i] = ice_col(schema.fields[i].name);
    return ice_list_of(columns, schema.count);
}

ice_error *ice__image_diff(ice__store *store, ice__context *context, const char *from,
                           const char *to, const char *name, ice_table **out) {
    const ice__stored_table *tables[2];
    ICE__TRY(find_table(store, from, name, false, &tables[0]));
    ICE__TRY(find_table(store, to, name, !tables[0], &tables[1]));
    const ice__stored_table *either = tables[tables[1] != NULL];
    if (tables[0] && !ice__schema_equal(tables[0]->schema, either->schema))
        return ice__fail(ICE_TYPE, "table \"%s\" has other columns in %s than in %s", name, to,
                         from);
    const char *count = "multiplicity";
    while (ice__schema_find(either->schema, count) != ICE__NONE)
        ICE__NEED(count = ice__arena_format(&store->arena, "%s_", count));

    /* Objects that both have are never read. */
    ice__objects apart[2] = {{0}};
    ice_table *sides[2];
    for (size_t i = 0; i < 2; i++)
        ICE__TRY(objects_apart(&store->arena, tables[i], tables[!i], &apart[i]));
    for (size_t i = 0; i < 2; i++) {
        ice__objects any = {apart[!i].count ? apart[!i].items : either->objects.items, 1};
        sides[i] = apart[i].count
                       ? ice__rows_read(store, context, tables[i], apart[i], name, NULL)
                       : ice_head(ice__rows_read(store, context, either, any, name, NULL), 0);
        sides[i] = ice_mutate(sides[i], ice_as(count, ice_cast(ice_i64(i ? 1 : -1), "int64")));
    }
    ice_table *both = ice_union(sides[0], sides[1], false);
    both = ice_group_by(both, all_columns(&store->arena, either->schema));
    both = ice_agg(both, ice_as(count, ice_sum(ice_col(count))));
    *out = ice_filter(both, ice_ne(ice_col(count), ice_i64(0)));
    return NULL;
}
