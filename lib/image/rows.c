#include "image/rows.h"

#include "image/objects/reader.h"
#include "image/objects/writer.h"
#include "image/order.h"
#include "kernel/row_digests.h"

typedef struct request {
    ice__store *store;
    const ice__stored_table *earlier;
    bool extends;
    ice__written *out;
} request;

/* An object without rows is only for a table that has no other. */
static ice_error *add_objects(ice__arena *arena, ice__objects objects, const size_t *drafts,
                              bool keeps_empty, ice__written *out) {
    ice__objects *all = &out->table.objects;
    for (size_t i = 0, count = all->count; i < objects.count; i++) {
        if (!objects.items[i].rows && !keeps_empty) continue;
        ICE__APPEND(arena, all->items, all->count, objects.items[i]);
        ICE__APPEND(arena, out->drafts, count, drafts ? drafts[i] : 0);
    }
    return NULL;
}

static ice_error *take_rows(void *context, const ice__computation *computation) {
    const request *self = context;
    ice__arena *arena = &self->store->arena;
    ice__run *run = computation->run;
    ice__stored_table *table = &self->out->table, none = {0};
    const ice__stored_table *before = self->extends ? self->earlier : &none;
    *self->out = (ice__written){.is_refreshed = computation->is_refreshed};
    ICE__TRY(ice__table_set_schema(arena, computation->node->schema, table));
    ICE__TRY(ice__is_ordered(&(ice__planner){&run->arena, run->settings.isa}, computation->node,
                             &table->is_ordered));

    ice__hash columns = ice__columns_hash(table);
    ice__writing work = {self->store, table->schema, ice__name_key(columns.text),
                         .is_ordered = table->is_ordered, .first_row = before->rows};
    if (self->earlier && !self->extends) work.earlier = self->earlier->objects;
    ICE__TRY(ice__objects_write(run, computation->rows, &work));
    table->rows = before->rows + work.rows;
    table->sum = ice__digest_plus(before->sum, work.sum);
    ICE__TRY(add_objects(arena, before->objects, NULL, false, self->out));
    return add_objects(arena, work.objects, work.drafts, !table->rows, self->out);
}

ice_error *ice__rows_write(ice__store *store, const ice__engine *engine, const ice_table *table,
                           const ice__stored_table *earlier, bool extends, ice__written *out) {
    ice_table *repeatable = ice__without_ties(ice_retain(table));
    ice_error *error =
        engine->compute(repeatable, take_rows, &(request){store, earlier, extends, out});
    ice_release(repeatable);
    return error;
}

ice_table *ice__rows_read(ice__store *store, ice__context *context, const ice__stored_table *table,
                          ice__objects objects, const char *name, const ice__digest *lineage) {
    ice__object_set set = {
        table->schema, objects, table->is_ordered,
        ice__arena_format(&store->arena, "table \"%s\" (" ICE__SHORT_HASH ")", name,
                          table->hash.text),
        lineage ? *lineage : ice__digest_of(objects.items, objects.count * sizeof *objects.items)};
    ice__digest_text(&set.identity, store->path);
    ice__digest_number(&set.identity, table->is_ordered);
    ice__source *source = NULL;
    ice_error *error =
        set.description ? ice__objects_open(store, &set, &source) : ice__out_of_memory();
    return error ? ice__table_failed(error)
                 : ice__table_checked(ice__table_from_source(context, source));
}
