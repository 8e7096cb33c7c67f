#include "exec/live/keyed.h"

#include "kernel/sort.h"

/* A key with more rows gets its tree as they come, so that no search has to wait long for one. */
#define MOST_UNORDERED_ROWS 256

ice_error *ice__keyed_add_side(ice__keyed *self, ice__run *run, ice__schema schema, ice__terms keys,
                               size_t journalled_bytes) {
    ice__memory *memory = run->settings.memory;
    size_t side = self->side_count++, bounds = self->join.bound_count;
    size_t heads = self->side_count * (bounds ? 2 : 1);
    size_t links = sizeof(ice__chain_links) + (bounds ? sizeof(ice__range_links) : 0);
    self->worker = run->workers;
    self->sides[side] = (ice__bag){memory, schema, true, links, journalled_bytes};
    self->keys = (ice__bag){memory, .plain_bytes = ice__round_up(heads * sizeof(uint32_t), 8),
                            .journalled_bytes = sizeof(int64_t)};
    if (bounds) self->ranges[side] = (ice__ranges){&self->sides[side], bounds > 1};
    ICE__TRY(
        ice__terms_schema(run, (ice__terms){keys.items, keys.count - bounds}, &self->keys.schema));
    return ice__program_compile(run, keys, &self->key_programs[side]);
}

ice_error *ice__keyed_push(ice__live *live, size_t side, const ice__delta *change) {
    return ice__bag_add(&((ice__keyed_live *)live)->rows.sides[side], live->worker, change, NULL);
}

/* A tree has all the rows of its chain, or else none. */
static uint32_t *root_at(const ice__keyed *self, size_t side, uint32_t key) {
    return ice__chain_head(self, self->side_count + side, key);
}

uint32_t ice__keyed_tree(const ice__keyed *self, size_t side, uint32_t key) {
    uint32_t *root = root_at(self, side, key);
    for (uint32_t slot = *root ? 0 : *ice__chain_head(self, side, key); slot;
         slot = ice__chain_at(self, side, slot)->next)
        *root = ice__range_insert(&self->ranges[side], *root, slot);
    return *root;
}

static void link_row(const ice__keyed *self, size_t side, uint32_t slot) {
    uint32_t key = ice__chain_at(self, side, slot)->key, *head = ice__chain_head(self, side, key);
    *ice__chain_at(self, side, slot) = (ice__chain_links){key, *head, .is_linked = true};
    if (*head) ice__chain_at(self, side, *head)->previous = slot;
    *head = slot;
    if (!self->join.bound_count) return;
    uint32_t *root = root_at(self, side, key);
    if (*root)
        *root = ice__range_insert(&self->ranges[side], *root, slot);
    else if (ice__slot_at(&self->keys, key)->weight > MOST_UNORDERED_ROWS)
        (void)ice__keyed_tree(self, side, key);
}

void ice__keyed_unlink(const ice__keyed *self, size_t side, uint32_t slot) {
    ice__chain_links *links = ice__chain_at(self, side, slot);
    if (!links->is_linked) return;
    links->is_linked = false;
    if (links->previous)
        ice__chain_at(self, side, links->previous)->next = links->next;
    else
        *ice__chain_head(self, side, links->key) = links->next;
    if (links->next) ice__chain_at(self, side, links->next)->previous = links->previous;
    if (!self->join.bound_count) return;
    uint32_t *root = root_at(self, side, links->key);
    if (*root) *root = ice__range_remove(&self->ranges[side], *root, slot);
}

static ice_error *set_words(const ice__keyed *self, size_t side, size_t bound,
                            const ice__vector *values, const uint32_t *slots, size_t count) {
    bool falls = (self->join.bounds[bound].sign == ICE__LEFT_BELOW) != side;
    ice__vector flat;
    uint64_t *words = NULL;
    ICE__TRY(ice__vector_flatten(&self->worker->scratch, values, count, &flat));
    ICE__NEW(words, &self->worker->scratch, count);
    ice__range_words(self->worker->run->settings.isa, &flat, count, words);
    for (size_t i = 0; i < count; i++)
        ice__range_at(&self->ranges[side], slots[i])->words[bound] = falls ? ~words[i] : words[i];
    return NULL;
}

/* Leaves out the rows with a NULL that matches nothing. */
static ice_error *drop_null_keys(const ice__keyed *self, ice__batch *keys, uint32_t *slots) {
    ice__arena *scratch = &self->worker->scratch;
    for (size_t k = 0; self->join.rejects_null && k < keys->column_count; k++) {
        const ice__vector *key = &keys->columns[k];
        if (!self->join.rejects_null[k] || !key->valid) continue;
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

static ice_error *find_keys(ice__keyed *self, size_t side, uint32_t *slots, size_t count) {
    ice__arena *scratch = &self->worker->scratch;
    ice__batch rows, keys;
    uint32_t *key_slots = NULL;
    ICE__TRY(ice__bag_pick(&self->sides[side], scratch, slots, count, &rows));
    ICE__TRY(ice__program_run_flat(self->key_programs[side], self->worker, &rows, &keys));
    ICE__TRY(drop_null_keys(self, &keys, slots));
    if (!keys.rows) return NULL;
    keys.column_count -= self->join.bound_count;
    for (size_t i = 0; i < self->join.bound_count; i++)
        ICE__TRY(set_words(self, side, i, &keys.columns[keys.column_count + i], slots, keys.rows));
    ICE__TRY(ice__bag_place(&self->keys, self->worker, &keys, &key_slots));
    for (size_t i = 0; i < keys.rows; i++) {
        ice__chain_at(self, side, slots[i])->key = key_slots[i];
        if (!self->join.bound_count) link_row(self, side, slots[i]);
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
        if (!ice__touch_number(&self->keys, key))
            ICE__TRY(ice__bag_touch(&self->keys, self->worker, key));
        if (ice__bag_gain(&self->keys, key, gained)) return ice__weight_overflow();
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
    if (new_count) ICE__TRY(find_keys(self, side, slots, new_count));
    return weigh_keys(self, side, first, first + count);
}

/* In order, each row finds the way down its tree in cache, left there by the one before. */
static ice_error *link_in_order(const ice__keyed *self, size_t side) {
    const ice__bag *rows = &self->sides[side];
    ice__worker *worker = self->worker;
    uint32_t *slots = NULL, *order = NULL;
    uint64_t *words = NULL;
    size_t count = 0;
    ICE__NEW(slots, &worker->scratch, rows->touch_count);
    ICE__NEW(order, &worker->scratch, rows->touch_count);
    ICE__NEW(words, &worker->scratch, rows->touch_count);
    for (size_t i = 0; i < rows->touch_count; i++) {
        ICE__TRY(ice__poll_in_round(worker, i));
        const ice__touch *touch = ice__touch_at(rows, i);
        slots[count] = touch->slot;
        words[count] = ice__range_at(&self->ranges[side], touch->slot)->words[0];
        count += !touch->weight && ice__chain_at(self, side, touch->slot)->key;
    }
    if (!count) return NULL;
    ICE__TRY(ice__sort_rows(worker, &(ice__sort_key){{ICE__TYPE(UINT64), words}}, 1, count, order));
    for (size_t i = 0; i < count; i++) {
        if (i + ICE__LOOK_AHEAD < count)
            __builtin_prefetch(ice__chain_at(self, side, slots[order[i + ICE__LOOK_AHEAD]]));
        ICE__TRY(ice__poll_in_round(worker, i));
        link_row(self, side, slots[order[i]]);
    }
    return NULL;
}

ice_error *ice__keyed_settle(ice__keyed *self, size_t side) {
    ice__arena_mark mark = ice__arena_here(&self->worker->scratch);
    ICE__TRY(ice__in_batches(self->worker, 0, self->sides[side].touch_count, settle_batch,
                             &(settling){self, side}));
    if (self->join.bound_count) ICE__TRY(link_in_order(self, side));
    ice__arena_rewind(&self->worker->scratch, mark);
    return NULL;
}

void ice__keyed_end(ice__live *live, bool commit) {
    ice__keyed *self = &((ice__keyed_live *)live)->rows;
    for (size_t side = 0; side < self->side_count; side++) {
        ice__bag *rows = &self->sides[side];
        bool relinks = (!commit || rows->weightless) && !ice__bag_ends_freed(&self->keys, commit);
        for (size_t i = 0; relinks && i < rows->touch_count; i++) {
            ice__bag_look_ahead(rows, i);
            const ice__touch *touch = ice__touch_at(rows, i);
            const ice__chain_links *links = ice__chain_at(self, side, touch->slot);
            if (!(commit ? ice__slot_at(rows, touch->slot)->weight : touch->weight))
                ice__keyed_unlink(self, side, touch->slot);
            else if (links->key && !links->is_linked)
                link_row(self, side, touch->slot);
        }
        ice__bag_end(rows, commit);
    }
    ice__bag_end(&self->keys, commit);
}

void ice__keyed_destroy(ice__live *live) {
    ice__keyed *self = &((ice__keyed_live *)live)->rows;
    for (size_t side = 0; side < self->side_count; side++) ice__bag_free(&self->sides[side]);
    ice__bag_free(&self->keys);
}

void ice__keyed_measure(const ice__live *live, ice__live_size *size) {
    const ice__keyed *self = &((const ice__keyed_live *)live)->rows;
    for (size_t side = 0; side < self->side_count; side++)
        ice__measure_bag(&self->sides[side], size);
    size->bytes += ice__bag_bytes(&self->keys);
}
