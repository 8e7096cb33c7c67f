/* In order of cost, a table is: in the store under its hash; there under another, because its
 * inputs have other hashes but the same rows; an earlier table and what the rows appended to one
 * input give; or computed. Then the cache may still hold the state of an aggregate to go on from.
 */
#include "image/builds/formula.h"

#include "image/objects/cutter.h"
#include "image/order.h"

/* A hint lists the tables that a recipe has lately given, the newest first. */
#define MOST_REMEMBERED 8

ice__hash ice__formula_hash(const ice__formula *self) {
    ice__hasher hasher = ice__derivation_begin(&self->recipe);
    for (size_t i = 0; i < self->operand_count; i++)
        ice__hash_text(&hasher, self->operands[i].hash.text);
    return ice__hash_end(&hasher);
}

static ice__digest history_key(const ice__formula *self) {
    ice__digest key = ice__name_key(self->recipe.text);
    ice__digest_text(&key, self->origin);
    return key;
}

/* An operand has the same name in the cache from one build to the next, whatever its rows. */
static ice_error *open_operand(ice__builder *builder, const ice__formula *self, size_t index,
                               ice_table **out) {
    const ice__operand *operand = &self->operands[index];
    const ice__stored_table *table = NULL;
    ice__digest lineage = history_key(self);
    ice__digest_add(&lineage, (ice__digest){self->number, index});
    ICE__TRY(ice__table_load(builder->store, &operand->hash, &table));
    return ice__builder_keep(builder,
                             ice__rows_read(builder->store, builder->engine->context, table,
                                            table->objects, operand->name, &lineage),
                             out);
}

static ice_error *apply(ice__builder *builder, const ice__formula *self, ice_table *const *operands,
                        ice_table **out) {
    ICE__TRY(self->apply(self, operands, out));
    return *out ? ice__builder_keep(builder, *out, out) : NULL;
}

ice_error *ice__formula_lower(ice__builder *builder, ice__formula *self) {
    if (self->tables) return NULL;
    self->number = builder->formula_count++;
    ICE__NEW(self->tables, builder->arena, self->operand_count);
    for (size_t i = 0; i < self->operand_count; i++) {
        self->tables[i] = self->operands[i].lazy;
        if (!self->tables[i]) ICE__TRY(open_operand(builder, self, i, &self->tables[i]));
    }
    return apply(builder, self, self->tables, &self->result);
}

/* ---- Earlier tables -------------------------------------------------------------------------- */

/* How the operands stand to the inputs of a table that the recipe gave earlier. */
typedef struct likeness {
    const ice__stored_table *table;
    size_t differences;
    const ice__stored_table *grown; /* an operand that has just gained objects, or NULL */
    size_t grown_index, old_object_count;
} likeness;

static bool has_grown(const ice__stored_table *old, const ice__stored_table *table) {
    size_t count = old->objects.count;
    if (old->is_ordered != table->is_ordered || table->objects.count <= count) return false;
    return memcmp(old->objects.items, table->objects.items, count * sizeof(ice__object)) == 0;
}

static ice_error *compare_operand(ice__store *store, const ice__formula *self, size_t index,
                                  likeness *out) {
    const ice__operand *operand = &self->operands[index];
    const ice__hash *input = &out->table->derivation.inputs[index];
    const ice__stored_table *old = NULL, *new = NULL;
    if (ice__hash_equal(&operand->hash, input)) return NULL;
    if (!operand->lazy) ICE__TRY(ice__table_find_sound(store, input, false, &old));
    if (old) {
        ICE__TRY(ice__table_load(store, &operand->hash, &new));
        ice__hash old_content = ice__content_hash(old), new_content = ice__content_hash(new);
        if (ice__hash_equal(&old_content, &new_content)) return NULL;
    }
    out->differences++;
    if (old && has_grown(old, new))
        *out = (likeness){out->table, out->differences, new, index, old->objects.count};
    return NULL;
}

static ice_error *compare(ice__builder *builder, const ice__formula *self, const char *digits,
                          likeness *out) {
    ice__hash hash = {0};
    const ice__stored_table *table = NULL;
    *out = (likeness){0};
    memcpy(hash.text, digits, ICE__HASH_DIGITS);
    if (ice__is_hex(hash.text, ICE__HASH_DIGITS))
        ICE__TRY(ice__table_find_sound(builder->store, &hash, builder->options->verify, &table));
    if (!table || !ice__hash_equal(&table->derivation.recipe, &self->recipe) ||
        table->derivation.input_count != self->operand_count)
        return NULL;
    out->table = table;
    for (size_t i = 0; i < self->operand_count; i++)
        ICE__TRY(compare_operand(builder->store, self, i, out));
    return NULL;
}

static bool can_extend(const likeness *earlier) {
    return earlier->differences == 1 && earlier->grown &&
           !ice__ends_in_crumbs(earlier->table->objects);
}

static ice_error *find_nearest(ice__builder *builder, const ice__formula *self, const char *history,
                               size_t count, likeness *best) {
    for (size_t i = 0; i < count && !(best->table && !best->differences); i++) {
        likeness next;
        ICE__TRY(compare(builder, self, history + i * ICE__HASH_DIGITS, &next));
        if (next.table &&
            (!best->table || !next.differences || (can_extend(&next) && !can_extend(best))))
            *best = next;
    }
    return NULL;
}

/* Gives the formula over just the appended rows, or NULL if it does not work row by row. */
static ice_error *lower_appended(ice__builder *builder, const ice__formula *self,
                                 const likeness *earlier, ice_table **out) {
    size_t index = earlier->grown_index, skipped = earlier->old_object_count;
    ice__objects added = {earlier->grown->objects.items + skipped,
                          earlier->grown->objects.count - skipped};
    ice_table **operands =
        ice__arena_copy(builder->arena, self->tables, self->operand_count, sizeof(void *));
    ICE__NEED(operands);
    ICE__TRY(
        ice__builder_keep(builder,
                          ice__rows_read(builder->store, builder->engine->context, earlier->grown,
                                         added, self->operands[index].name, NULL),
                          &operands[index]));
    ICE__TRY(apply(builder, self, operands, out));

    ice__relation *relation = NULL;
    ICE__TRY(ice__table_check(*out, &relation));
    ice__planner planner = {builder->arena, builder->store->run.settings.isa};
    ice__source *source = ice__leaf_source(operands[index]);
    bool only_grows = false, is_ordered = false;
    ice_error *error = ice__only_grows_with(&planner, relation->node, source, &only_grows);
    if (!error) error = ice__is_ordered(&planner, relation->node, &is_ordered);
    if (!only_grows || is_ordered != earlier->table->is_ordered ||
        !ice__schema_equal(relation->node->schema, earlier->table->schema))
        *out = NULL;
    ice__source_release(source);
    ice__relation_release(relation);
    return error;
}

/* ---- Storing --------------------------------------------------------------------------------- */

static ice_error *come_by(ice__builder *builder, ice__formula *self, const likeness *earlier,
                          ice__written *out, ice_build_event_kind *how) {
    if (earlier->table && !earlier->differences) {
        *out = (ice__written){*earlier->table};
        *how = ICE_TABLE_REUSED;
        return NULL;
    }
    ice_table *appended = NULL;
    ICE__TRY(ice__formula_lower(builder, self));
    if (can_extend(earlier)) ICE__TRY(lower_appended(builder, self, earlier, &appended));
    ICE__TRY(ice__rows_write(builder->store, builder->engine, appended ? appended : self->result,
                             earlier->table, appended != NULL, out));
    *how = appended || out->is_refreshed ? ICE_TABLE_EXTENDED : ICE_TABLE_COMPUTED;
    return NULL;
}

static void remember(ice__store *store, const ice__formula *self, const ice__hash *hash,
                     const char *history, size_t count) {
    char hint[MOST_REMEMBERED * ICE__HASH_DIGITS];
    size_t kept = ICE__MIN(count, MOST_REMEMBERED - 1) * ICE__HASH_DIGITS;
    memcpy(hint, hash->text, ICE__HASH_DIGITS);
    if (kept) memcpy(hint + ICE__HASH_DIGITS, history, kept);
    ice__hint_write(store, history_key(self), hint, ICE__HASH_DIGITS + kept);
}

static ice_error *make(ice__builder *builder, ice__formula *self, const ice__hash *hash,
                       ice_build_event_kind *how) {
    const void *history = NULL;
    size_t length = 0;
    likeness earlier = {0};
    ice__written written;
    ICE__TRY(ice__hint_read(builder->store, history_key(self), &history, &length));
    size_t count = ICE__MIN(length / ICE__HASH_DIGITS, MOST_REMEMBERED);
    ICE__TRY(find_nearest(builder, self, history, count, &earlier));
    ICE__TRY(come_by(builder, self, &earlier, &written, how));

    ice__derivation *derivation = &written.table.derivation;
    written.table.hash = *hash;
    *derivation = (ice__derivation){self->recipe, .input_count = self->operand_count};
    ICE__NEW(derivation->inputs, builder->arena, self->operand_count);
    for (size_t i = 0; i < self->operand_count; i++) derivation->inputs[i] = self->operands[i].hash;
    ICE__TRY(ice__table_publish(builder->store, &written.table, written.drafts,
                                &(const ice__stored_table *){0}));
    remember(builder->store, self, hash, history, count);
    return NULL;
}

ice_error *ice__formula_store(ice__builder *builder, ice__formula *self, const char *name) {
    ice__hash hash = ice__formula_hash(self);
    const ice__stored_table *stored = NULL;
    ice_build_event_kind how = ICE_TABLE_REUSED;
    ICE__TRY(ice__table_find_sound(builder->store, &hash, builder->options->verify, &stored));
    if (!stored) ICE__TRY(ice__error_in(make(builder, self, &hash, &how), "table \"%s\"", name));
    ice__builder_report(builder, how, name);
    return NULL;
}
