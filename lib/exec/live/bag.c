/* The index is a table with linear probing, whose entries are 32 bits of a row's hash above its
 * slot. Those bits also give an entry's home, so the table grows and closes gaps without looking at
 * any row. A batch is looked up in passes, so that its cache misses overlap. */
#include "exec/live/bag.h"

#include <math.h>

#include "column/cell.h"
#include "kernel/keys.h"

#define MOST_SLOTS ((size_t)1 << 31)
/* A longer journal, such as that of the first load, is freed when its transaction ends. */
#define MOST_KEPT_TOUCHES 32768
#define LEAST_GARBAGE_BYTES 16384

ice_error *ice__weight_overflow(void) {
    return ice__fail(ICE_VALUE, "overflow: a row's multiplicity does not fit int64");
}

void ice__bag_free(ice__bag *bag) {
    ice__rows_free(&bag->rows);
    ice__free(bag->slots);
    ice__free(bag->journal);
    ice__free(bag->index);
    *bag =
        (ice__bag){bag->memory, bag->schema, bag->exact, bag->plain_bytes, bag->journalled_bytes};
}

size_t ice__bag_bytes(const ice__bag *bag) {
    return ice__rows_bytes(&bag->rows) + ice__block_size(bag->slots) +
           ice__block_size(bag->journal) + ice__block_size(bag->index);
}

/* ---- The index --------------------------------------------------------------------------------
 */

static uint32_t home_of(uint32_t tag, unsigned bits) { return tag >> (32 - bits); }
static uint32_t tag_of(uint64_t entry) { return (uint32_t)(entry >> 32); }
static uint32_t mask_of(unsigned bits) { return (uint32_t)(((uint64_t)1 << bits) - 1); }

static ice_error *reserve_index(ice__bag *bag, ice__worker *worker, size_t count) {
    unsigned bits = ICE__MAX(ice__bit_width(count + count / 2), 4);
    if (bits <= bag->index_bits) return NULL;
    uint64_t *index = NULL;
    ICE__TRY(ice__bulk_zeroed(worker, (size_t)1 << bits, sizeof *index, &index));
    uint32_t mask = mask_of(bits);
    for (size_t i = 0; bag->index && i < (size_t)1 << bag->index_bits; i++) {
        ice_error *error = ice__poll_in_round(worker, i);
        if (error) {
            ice__free(index);
            return error;
        }
        if (!bag->index[i]) continue;
        uint32_t at = home_of(tag_of(bag->index[i]), bits);
        while (index[at]) at = (at + 1) & mask;
        index[at] = bag->index[i];
    }
    ice__free(bag->index);
    bag->index = index;
    bag->index_bits = bits;
    return NULL;
}

/* Later entries move back into the gap, so deleting leaves no mark that would slow a search. */
static void unindex(ice__bag *bag, uint32_t slot) {
    uint64_t *index = bag->index;
    unsigned bits = bag->index_bits;
    uint32_t mask = mask_of(bits), gap = home_of(ice__slot_at(bag, slot)->tag, bits);
    while ((uint32_t)index[gap] != slot) gap = (gap + 1) & mask;
    for (uint32_t at = (gap + 1) & mask; index[at]; at = (at + 1) & mask) {
        bool moves = ((at - home_of(tag_of(index[at]), bits)) & mask) >= ((at - gap) & mask);
        index[gap] = index[at]; /* without a branch, which could not be predicted */
        gap ^= (gap ^ at) & -(uint32_t)moves;
    }
    index[gap] = 0;
    bag->count--;
}

/* ---- Slots and the journal --------------------------------------------------------------------
 */

static ice_error *reserve_journal(ice__bag *bag, ice__worker *worker, size_t more) {
    if (bag->touch_count + more <= bag->touch_capacity) return NULL;
    return ice__bulk_grow(worker, &bag->journal, &bag->touch_capacity, bag->touch_count + more,
                          ice__touch_size(bag));
}

ICE__INLINE void note_touch(ice__bag *bag, uint32_t slot) {
    ice__slot *at = ice__slot_at(bag, slot);
    if (at->touch > bag->past_touches) return;
    ice__touch *touch = ice__touch_at(bag, bag->touch_count);
    *touch = (ice__touch){at->weight, slot};
    if (bag->journalled_bytes)
        memcpy(touch + 1, ice__journalled_at(bag, slot), bag->journalled_bytes);
    at->touch = bag->past_touches + (uint32_t)++bag->touch_count;
}

ice_error *ice__bag_touch(ice__bag *bag, ice__worker *worker, uint32_t slot) {
    if (ice__touch_number(bag, slot)) return NULL;
    ICE__TRY(reserve_journal(bag, worker, 1));
    note_touch(bag, slot);
    return ice__poll_in_round(worker, bag->touch_count);
}

ICE__INLINE uint32_t take_slot(ice__bag *bag, uint32_t tag) {
    uint32_t slot = bag->first_free;
    if (slot) {
        bag->first_free = ice__slot_at(bag, slot)->tag;
        __builtin_prefetch(ice__slot_at(bag, bag->first_free));
    } else {
        slot = (uint32_t)bag->slot_count++;
    }
    ice__slot *at = ice__slot_at(bag, slot);
    *at = (ice__slot){.tag = tag};
    if (bag->plain_bytes + bag->journalled_bytes)
        memset(at + 1, 0, bag->plain_bytes + bag->journalled_bytes);
    bag->count++;
    return slot;
}

static void free_slot(ice__bag *bag, uint32_t slot) {
    unindex(bag, slot);
    ice__slot_at(bag, slot)->tag = bag->first_free;
    bag->first_free = slot;
}

static void restore_touched(const ice__bag *bag) {
    for (size_t i = 0; i < bag->touch_count; i++) {
        ice__bag_look_ahead(bag, i);
        const ice__touch *touch = ice__touch_at(bag, i);
        ice__slot_at(bag, touch->slot)->weight = touch->weight;
        memcpy(ice__journalled_at(bag, touch->slot), touch + 1, bag->journalled_bytes);
    }
}

static void free_weightless(ice__bag *bag) {
    size_t dead = 0;
    for (size_t i = 0; i < bag->touch_count; i++) {
        ice__bag_look_ahead(bag, i);
        uint32_t slot = ice__touch_at(bag, i)->slot;
        const ice__slot *at = ice__slot_at(bag, slot);
        if (at->weight) continue;
        __builtin_prefetch(&bag->index[home_of(at->tag, bag->index_bits)]);
        ice__touch_at(bag, dead++)->slot = slot;
    }
    while (dead) free_slot(bag, ice__touch_at(bag, --dead)->slot);
    bag->weightless = 0;
}

/* Numbering starts again before it could overflow, and so seldom that the pass costs nothing. */
static void clear_journal(ice__bag *bag) {
    bag->past_touches += (uint32_t)bag->touch_count;
    bag->touch_count = 0;
    if (bag->past_touches > ICE__MIN(64 * bag->slot_count, MOST_SLOTS - 1)) {
        for (uint32_t slot = 1; slot < bag->slot_count; slot++) ice__slot_at(bag, slot)->touch = 0;
        bag->past_touches = 0;
    }
    if (bag->touch_capacity <= MOST_KEPT_TOUCHES) return;
    ice__free(bag->journal);
    bag->journal = NULL;
    bag->touch_capacity = 0;
}

bool ice__bag_ends_freed(const ice__bag *bag, bool commit) {
    return bag->slot_count > MOST_KEPT_TOUCHES &&
           (commit ? bag->weightless == bag->count : !bag->kept_count);
}

void ice__bag_end(ice__bag *bag, bool commit) {
    if (ice__bag_ends_freed(bag, commit)) ice__bag_free(bag);
    if (!commit) restore_touched(bag);
    if (!commit || bag->weightless) free_weightless(bag);
    bag->kept_count = bag->count;
    clear_journal(bag);
}

/* ---- Values -----------------------------------------------------------------------------------
 */

/* Cuts a column down to `rows`, also after a failed append, and brings its vector up to date. */
static void cut_column(ice__column *column, size_t rows) {
    const ice__type *type = column->vector.type;
    column->rows = rows;
    for (size_t i = 0; i < type->children.count; i++) {
        ice__column *child = &column->children[i];
        cut_column(child, type->kind == ICE__STRUCT ? rows : child->rows);
        column->vector.children[i] = child->vector;
    }
}

static void cut_rows(ice__rows *rows, size_t count) {
    rows->batch.rows = count;
    for (size_t i = 0; i < rows->batch.column_count; i++) {
        cut_column(&rows->columns[i], count);
        rows->vectors[i] = rows->columns[i].vector;
    }
}

/* Moves the cells from `first` on to these slots. Text and list items stay where they are. */
static void move_cells(const ice__vector *column, size_t first, const uint32_t *slots,
                       size_t count) {
    size_t width = column->type->width;
    ice__scatter(column->values, (char *)column->values + first * width, width, slots, count);
    if (column->valid) ice__scatter(column->valid, column->valid + first, 1, slots, count);
    for (size_t i = 0; column->type->kind == ICE__STRUCT && i < column->type->children.count; i++)
        move_cells(&column->children[i], first, slots, count);
}

static bool has_loose_parts(const ice__column *column) {
    return column->text.bytes || column->children;
}

static size_t loose_bytes(const ice__rows *rows) {
    size_t bytes = 0;
    for (size_t i = 0; i < rows->batch.column_count; i++)
        bytes += has_loose_parts(&rows->columns[i]) ? ice__column_bytes(&rows->columns[i]) : 0;
    return bytes;
}

static ice_error *append_picked(ice__bag *bag, ice__arena *scratch, const ice__batch *batch,
                                const uint32_t *rows, size_t count) {
    ice__batch picked = *batch;
    if (count < batch->rows) ICE__TRY(ice__batch_pick(scratch, batch, rows, count, &picked));
    return count ? ice__rows_append(&bag->rows, &picked) : NULL;
}

/* Puts rows in their new slots, of which those that are used again come first. */
static ice_error *store_values(ice__bag *bag, ice__arena *scratch, const ice__batch *batch,
                               const uint32_t *rows, const uint32_t *slots, size_t count) {
    if (!bag->rows.batch.rows) ICE__TRY(append_picked(bag, scratch, batch, rows, 1)); /* slot 0 */
    size_t end = bag->rows.batch.rows, reused = 0;
    while (reused < count && slots[reused] < end) reused++;
    if (reused) {
        ICE__TRY(append_picked(bag, scratch, batch, rows, reused));
        for (size_t i = 0; i < batch->column_count; i++)
            move_cells(&bag->rows.vectors[i], end, slots, reused);
        cut_rows(&bag->rows, end);
        if (!bag->has_garbage) bag->tidy_bytes = loose_bytes(&bag->rows);
        bag->has_garbage = true;
    }
    return append_picked(bag, scratch, batch, rows + reused, count - reused);
}

static ice_error *store_new(ice__bag *bag, ice__arena *scratch, const ice__batch *batch,
                            const uint32_t *rows, const uint32_t *slots, size_t count) {
    size_t end = bag->rows.batch.rows;
    ice_error *error = store_values(bag, scratch, batch, rows, slots, count);
    if (!error) {
        for (size_t i = 0; i < count; i++) note_touch(bag, slots[i]);
        bag->weightless += count;
        return NULL;
    }
    cut_rows(&bag->rows, end);
    for (size_t i = 0; i < count; i++) (slots[i] < end ? free_slot : unindex)(bag, slots[i]);
    bag->slot_count = ICE__MAX(end, 1);
    return error;
}

/* The text and items of overwritten rows stay behind, until their columns have doubled. */
static ice_error *drop_garbage(ice__bag *bag) {
    ice__rows *rows = &bag->rows;
    if (!bag->has_garbage || loose_bytes(rows) < 2 * bag->tidy_bytes + LEAST_GARBAGE_BYTES)
        return NULL;
    for (size_t i = 0; i < rows->batch.column_count; i++) {
        ice__column *column = &rows->columns[i], copy;
        if (!has_loose_parts(column)) continue;
        ice_error *error = ice__column_init(&copy, bag->memory, column->vector.type);
        if (!error) error = ice__column_reserve(&copy, column->capacity);
        if (!error) error = ice__column_append(&copy, &column->vector, column->rows);
        ice__column_free(error ? &copy : column);
        ICE__TRY(error);
        *column = copy;
        rows->vectors[i] = copy.vector;
    }
    bag->has_garbage = false;
    return NULL;
}

/* Long columns grow one at a time here, and not all in one append. */
static ice_error *reserve_columns(ice__bag *bag, ice__worker *worker, size_t more) {
    ice__rows *rows = &bag->rows;
    size_t needed = rows->batch.rows + more;
    for (size_t i = 0; needed > MOST_KEPT_TOUCHES && i < rows->batch.column_count; i++) {
        ice__column *column = &rows->columns[i];
        if (needed <= column->capacity || !column->vector.type->width) continue;
        ICE__TRY(ice__poll(worker));
        ice_error *error = ice__column_reserve(column, ICE__MAX(needed, 2 * column->capacity));
        rows->vectors[i] = column->vector;
        ICE__TRY(error);
    }
    return NULL;
}

static ice_error *make_room(ice__bag *bag, ice__worker *worker, size_t more) {
    if (bag->count + more >= MOST_SLOTS)
        return ice__fail(ICE_UNSUPPORTED, "a step of a live view would keep over %zu distinct rows",
                         MOST_SLOTS);
    if (!bag->slot_count) {
        ice__rows_free(&bag->rows);
        ICE__TRY(ice__rows_init(&bag->rows, bag->memory, bag->schema));
        bag->slot_count = 1;
    }
    size_t slots = bag->count + more + 1;
    if (slots > bag->slot_capacity)
        ICE__TRY(
            ice__bulk_grow(worker, &bag->slots, &bag->slot_capacity, slots, ice__slot_size(bag)));
    ICE__TRY(reserve_journal(bag, worker, more));
    ICE__TRY(reserve_index(bag, worker, slots));
    ICE__TRY(reserve_columns(bag, worker, more));
    return drop_garbage(bag);
}

/* ---- Looking rows up --------------------------------------------------------------------------
 */

/* Rows of a batch, each with a slot. */
typedef struct pairing {
    uint32_t *rows, *slots;
    size_t count;
} pairing;

typedef struct search {
    uint64_t *hashes;
    uint32_t *places; /* in the index, where each row's search goes on */
    uint32_t *slots;
    uint8_t *same;
    pairing added, candidates;
} search;

/* Takes each candidate to the next entry with its tag, or adds it if there is none. */
static void probe(ice__bag *bag, search *self) {
    uint64_t *index = bag->index;
    uint32_t mask = mask_of(bag->index_bits), *rows = self->candidates.rows;
    size_t count = self->candidates.count, added = 0, found = 0;
    for (size_t i = 0; i < ICE__MIN(count, ICE__LOOK_AHEAD); i++)
        __builtin_prefetch(&index[self->places[rows[i]]]);
    for (size_t i = 0; i < count; i++) {
        if (i + ICE__LOOK_AHEAD < count)
            __builtin_prefetch(&index[self->places[rows[i + ICE__LOOK_AHEAD]]]);
        uint32_t row = rows[i], tag = tag_of(self->hashes[row]), at = self->places[row];
        while (index[at] && tag_of(index[at]) != tag) at = (at + 1) & mask;
        uint32_t slot = (uint32_t)index[at];
        if (slot) {
            __builtin_prefetch(ice__slot_at(bag, slot));
            self->places[row] = (at + 1) & mask;
            rows[found] = row;
            self->candidates.slots[found++] = slot;
        } else {
            slot = take_slot(bag, tag);
            index[at] = (uint64_t)tag << 32 | slot;
            self->added.rows[added] = row;
            self->added.slots[added++] = slot;
        }
        self->slots[row] = slot;
    }
    self->added.count = added;
    self->candidates.count = found;
}

/* Of values that are equal as keys, clears those that an expression could tell apart. */
static void match_exactly(const ice__vector *given, const ice__vector *kept, pairing pairs,
                          uint8_t *same) {
    bool is_float = ice__is_float(given->type);
    if (!is_float && given->type->storage != ICE__CALENDAR) return;
    size_t width = given->type->width;
    for (size_t i = 0; i < pairs.count; i++) {
        const char *a = (const char *)given->values + pairs.rows[i] * width;
        const char *b = (const char *)kept->values + pairs.slots[i] * width;
        if (!same[i] || (width == 8 ? ice__load_u64(a) == ice__load_u64(b) : !memcmp(a, b, width)))
            continue;
        same[i] = !ice__is_valid(given, pairs.rows[i]) ||
                  (is_float && isnan(ice__cell_double(given, pairs.rows[i])));
    }
}

/* Leaves the candidates that only shared a tag. */
static void verify(ice__bag *bag, const ice__batch *batch, search *self) {
    pairing pairs = self->candidates;
    memset(self->same, 1, pairs.count);
    for (size_t i = 0; i < batch->column_count; i++) {
        const ice__vector *given = &batch->columns[i], *kept = &bag->rows.vectors[i];
        ice__match_rows(given, pairs.rows, kept, pairs.slots, pairs.count, self->same);
        if (bag->exact) match_exactly(given, kept, pairs, self->same);
    }
    self->candidates.count = 0;
    for (size_t i = 0; i < pairs.count; i++) {
        if (self->same[i])
            note_touch(bag, pairs.slots[i]);
        else
            pairs.rows[self->candidates.count++] = pairs.rows[i];
    }
}

ice_error *ice__bag_place(ice__bag *bag, ice__worker *worker, const ice__batch *rows,
                          uint32_t **slots) {
    ice__arena *scratch = &worker->scratch;
    size_t count = rows->rows;
    ice__batch flat;
    uint32_t *lists = NULL;
    ICE__TRY(make_room(bag, worker, count));
    ICE__TRY(ice__batch_flatten(scratch, rows, &flat));
    ICE__NEW(lists, scratch, 6 * count);
    search self = {.places = lists,
                   .slots = *slots = lists + count,
                   .added = {lists + 2 * count, lists + 3 * count},
                   .candidates = {lists + 4 * count, lists + 5 * count, count}};
    ICE__NEW(self.hashes, scratch, count);
    ICE__NEW(self.same, scratch, count);
    ice__hash_rows(flat.columns, flat.column_count, count, self.hashes);
    for (size_t i = 0; i < count; i++) {
        self.places[i] = home_of(tag_of(self.hashes[i]), bag->index_bits);
        self.candidates.rows[i] = (uint32_t)i;
    }
    while (self.candidates.count) {
        probe(bag, &self);
        if (self.added.count)
            ICE__TRY(store_new(bag, scratch, &flat, self.added.rows, self.added.slots,
                               self.added.count));
        if (self.candidates.count) verify(bag, &flat, &self);
    }
    return NULL;
}

ice_error *ice__bag_add(ice__bag *bag, ice__worker *worker, const ice__delta *change,
                        uint32_t **slots) {
    uint32_t *placed = NULL;
    bool overflows = false;
    ICE__TRY(ice__bag_place(bag, worker, &change->batch, &placed));
    ice__bag held = *bag; /* a copy stays in registers while weights are written */
    for (size_t i = 0, count = change->batch.rows; i < count; i++)
        overflows |= ice__bag_gain(&held, placed[i], ice__weight_of(change->weights, i));
    bag->weightless = held.weightless;
    if (slots) *slots = placed;
    return overflows ? ice__weight_overflow() : NULL;
}

/* ---- Reading ----------------------------------------------------------------------------------
 */

ice_error *ice__bag_pick(const ice__bag *bag, ice__arena *arena, const uint32_t *slots,
                         size_t count, ice__batch *out) {
    return ice__batch_pick(arena, &bag->rows.batch, slots, count, out);
}

ice_error *ice__bag_values(const ice__bag *bag, ice__arena *arena, size_t column,
                           const uint32_t *slots, size_t count, ice__vector *out) {
    if (!bag->rows.batch.rows)
        return ice__vector_nulls(arena, bag->schema.fields[column].type, count, out);
    ICE__TRY(ice__vector_take(arena, &bag->rows.vectors[column], slots, count, out));
    ICE__TRY(ice__vector_own_validity(arena, out, count));
    for (size_t i = 0; i < count; i++) out->valid[i] &= slots[i] != 0;
    return NULL;
}

ice_error *ice__bag_list(const ice__bag *bag, ice__run *run, uint32_t **slots, size_t *count) {
    ICE__NEW(*slots, &run->arena, bag->count);
    *count = 0;
    for (uint32_t slot = 1; slot < bag->slot_count; slot++) {
        ICE__TRY(ice__poll_in_round(run->workers, slot));
        if (ice__slot_at(bag, slot)->weight) (*slots)[(*count)++] = slot;
    }
    return NULL;
}

ice_error *ice__bag_repeat(const ice__bag *bag, ice__arena *arena, uint32_t **slots,
                           size_t *count) {
    size_t total = 0;
    for (size_t i = 0; i < *count; i++) {
        if (__builtin_add_overflow(total, ice__slot_at(bag, (*slots)[i])->weight, &total))
            return ice__out_of_memory();
    }
    if (total == *count) return NULL;
    uint32_t *repeated = NULL;
    ICE__NEW(repeated, arena, total);
    for (size_t i = 0, next = 0; i < *count; i++) {
        for (int64_t copies = ice__slot_at(bag, (*slots)[i])->weight; copies > 0; copies--)
            repeated[next++] = (*slots)[i];
    }
    *slots = repeated;
    *count = total;
    return NULL;
}
