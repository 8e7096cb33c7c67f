#include "exec/live/keyed.h"

#include "plan/conditions.h"

ice_error *ice__join_keys_of(ice__run *run, const ice__node *join, ice__join_keys *out) {
    const ice__planner planner = {&run->arena, run->settings.isa};
    size_t left_count = join->inputs[0]->schema.count;
    *out = (ice__join_keys){0};
    ICE__NEW(out->rejects_null, &run->arena, join->terms.count);
    for (size_t i = 0; i < join->terms.count; i++) {
        ice__condition key;
        ICE__TRY(ice__condition_of(&planner, join->terms.items[i], left_count, &key));
        if (!ice__is_key(key) || key.is_loose)
            ICE__TRY(ice__term_list_add(&run->arena, &out->rest, join->terms.items[i]));
        if (!ice__is_key(key)) continue;
        out->rejects_null[out->sides[0].count] = key.sign == ICE__SIDES_EQUAL;
        ICE__TRY(ice__term_shift(&planner, key.right, 0, -(ptrdiff_t)left_count, &key.right));
        ICE__TRY(ice__term_list_add(&run->arena, &out->sides[0], key.left));
        ICE__TRY(ice__term_list_add(&run->arena, &out->sides[1], key.right));
    }
    return NULL;
}

ice_error *ice__keyed_add_side(ice__keyed *self, ice__run *run, ice__schema schema, ice__terms keys,
                               size_t journalled_bytes) {
    ice__memory *memory = run->settings.memory;
    size_t side = self->side_count++;
    self->worker = run->workers;
    self->sides[side] =
        (ice__bag){memory, schema, true, sizeof(ice__chain_links), journalled_bytes};
    self->keys =
        (ice__bag){memory, .plain_bytes = ice__round_up(self->side_count * sizeof(uint32_t), 8),
                   .journalled_bytes = sizeof(int64_t)};
    ICE__TRY(ice__terms_schema(run, keys, &self->keys.schema));
    return ice__program_compile(run, keys, &self->key_programs[side]);
}

/* Leaves out the rows with a key that is NULL and so matches nothing. */
static ice_error *drop_null_keys(const ice__keyed *self, ice__batch *keys, uint32_t *slots) {
    ice__arena *scratch = &self->worker->scratch;
    for (size_t k = 0; self->rejects_null && k < keys->column_count; k++) {
        const ice__vector *key = &keys->columns[k];
        if (!self->rejects_null[k] || !key->valid) continue;
        uint32_t *picks = NULL;
        size_t count = 0;
        ICE__NEW(picks, scratch, keys->rows);
        for (uint32_t row = 0; row < keys->rows; row++) {
            picks[count] = row;
            slots[count] = slots[row];
            count += ice__is_valid(key, row);
        }
        if (count < keys->rows) ICE__TRY(ice__batch_pick(scratch, keys, picks, count, keys));
    }
    return NULL;
}

static ice_error *chain_rows(ice__keyed *self, size_t side, uint32_t *slots, size_t count) {
    ice__arena *scratch = &self->worker->scratch;
    ice__batch rows, keys;
    uint32_t *key_slots = NULL;
    ICE__TRY(ice__bag_pick(&self->sides[side], scratch, slots, count, &rows));
    ICE__TRY(ice__program_run_flat(self->key_programs[side], self->worker, &rows, &keys));
    ICE__TRY(drop_null_keys(self, &keys, slots));
    if (!keys.rows) return NULL;
    ICE__TRY(ice__bag_place(&self->keys, scratch, &keys, &key_slots));
    for (size_t i = 0; i < keys.rows; i++) {
        uint32_t *head = ice__chain_head(self, side, key_slots[i]);
        *ice__chain_at(self, side, slots[i]) = (ice__chain_links){key_slots[i], *head};
        if (*head) ice__chain_at(self, side, *head)->previous = slots[i];
        *head = slots[i];
    }
    return NULL;
}

static ice_error *weigh_keys(ice__keyed *self, size_t side, size_t first, size_t end) {
    const ice__bag *rows = &self->sides[side];
    for (size_t i = first; i < end; i++) {
        const ice__touch *touch = ice__touch_at(rows, i);
        uint32_t key = ice__chain_at(self, side, touch->slot)->key;
        int64_t gained = ice__weight_gained(rows, touch, NULL);
        if (!key || !gained) continue;
        ice__slot *at = ice__slot_at(&self->keys, key);
        if (!at->touch) ICE__TRY(ice__bag_touch(&self->keys, key));
        if (__builtin_add_overflow(at->weight, gained, &at->weight)) return ice__weight_overflow();
        if (!side) *(int64_t *)ice__journalled_at(&self->keys, key) += gained;
    }
    return NULL;
}

typedef struct settling {
    ice__keyed *keyed;
    size_t side;
} settling;

static ice_error *settle_batch(void *context, size_t first, size_t count) {
    ice__keyed *self = ((settling *)context)->keyed;
    size_t side = ((settling *)context)->side, new_count = 0;
    const ice__bag *rows = &self->sides[side];
    uint32_t *slots = NULL;
    ICE__NEW(slots, &self->worker->scratch, count);
    for (size_t i = first; i < first + count; i++) {
        const ice__touch *touch = ice__touch_at(rows, i);
        uint32_t key = ice__chain_at(self, side, touch->slot)->key;
        if (key) __builtin_prefetch(ice__slot_at(&self->keys, key));
        slots[new_count] = touch->slot;
        new_count += !touch->weight && ice__slot_at(rows, touch->slot)->weight;
    }
    if (new_count) ICE__TRY(chain_rows(self, side, slots, new_count));
    return weigh_keys(self, side, first, first + count);
}

ice_error *ice__keyed_settle(ice__keyed *self, size_t side) {
    return ice__in_batches(self->worker, 0, self->sides[side].touch_count, settle_batch,
                           &(settling){self, side});
}

static void unchain(const ice__keyed *self, size_t side, uint32_t slot) {
    ice__chain_links links = *ice__chain_at(self, side, slot);
    if (!links.key) return;
    if (links.previous)
        ice__chain_at(self, side, links.previous)->next = links.next;
    else
        *ice__chain_head(self, side, links.key) = links.next;
    if (links.next) ice__chain_at(self, side, links.next)->previous = links.previous;
}

void ice__keyed_end(ice__keyed *self, bool commit) {
    for (size_t side = 0; side < self->side_count; side++) {
        ice__bag *rows = &self->sides[side];
        for (size_t i = 0; i < rows->touch_count; i++) {
            const ice__touch *touch = ice__touch_at(rows, i);
            if (!(commit ? ice__slot_at(rows, touch->slot)->weight : touch->weight))
                unchain(self, side, touch->slot);
        }
        ice__bag_end(rows, commit);
    }
    ice__bag_end(&self->keys, commit);
}

void ice__keyed_free(ice__keyed *self) {
    for (size_t side = 0; side < self->side_count; side++) ice__bag_free(&self->sides[side]);
    ice__bag_free(&self->keys);
}

void ice__keyed_measure(const ice__keyed *self, ice__live_size *size) {
    for (size_t side = 0; side < self->side_count; side++)
        ice__measure_bag(&self->sides[side], size);
    size->bytes += ice__bag_bytes(&self->keys);
}
