/* Keys become one or two words, which key_index.h numbers. There are three ways to make the words:
 *
 * - Packed: each column is a field of bits. A number's field is its distance from a base, and
 *   anything else is first numbered by a grouper of its own. Few enough bits index an array.
 * - Text: one string is its own two words, or if it is long, its length, prefix and hash.
 * - Hashed: the word is a hash of the row.
 *
 * Where words may collide, each match is checked against the kept keys. The index is derived from
 * those, so when a value outgrows its field the index is laid out afresh and filled again.
 *
 * One integer key needs no index for as long as it comes sorted. */
#include "exec/group/grouper.h"

#include "base/poll.h"
#include "column/cell.h"
#include "column/column.h"
#include "exec/group/key_index.h"
#include "exec/group/pack.h"
#include "kernel/keys.h"
#include "kernel/masks.h"

/* An array may have this many slots however few the groups, and this many for each group. */
#define FREE_ARRAY_SLOTS ((size_t)1 << 18)
#define ARRAY_SLOTS_A_GROUP 16
/* With more distinct values in a column than this, numbering them costs more than it saves. */
#define MOST_NUMBERED_VALUES ((size_t)1 << 17)
#define MOST_DICTIONARY_ENTRIES ((size_t)1 << 22)

typedef enum encoding { PACKED, TEXT, HASHED } encoding;

typedef struct coder {
    ice__grouper *numberer; /* NULL for a column of numbers */
    int64_t low;
    ice__key_field value, null; /* `null` has no bits until a NULL comes */
} coder;

struct ice__grouper {
    const ice__run *run;
    ice__schema schema;
    ice__rows keys;
    ice__key_index index;
    encoding encoding;
    coder *coders;
    unsigned bits; /* of all the fields */
    bool laid_out;
    size_t expected;
    bool is_rising;
    int64_t last_key; /* while it is rising */

    /* The group of each entry of the latest dictionary, plus 1, or 0 until a row has the entry. */
    uint64_t dictionary_id;
    int64_t second_key; /* the constant that those groups have, if there are two keys */
    uint32_t *entry_groups;
    size_t entry_capacity;
};

static bool is_number(const ice__type *type) {
    return ice__stored_as_integer(type) || ice__is_float(type);
}

static bool may_rise(ice__schema keys) {
    return keys.count == 1 && ice__stored_as_integer(keys.fields->type) &&
           keys.fields->type->storage != ICE__U64;
}

static ice_error *init(ice__grouper *self) {
    ice__memory *memory = self->run->settings.memory;
    ice__schema schema = self->schema;
    ICE__TRY(ice__rows_init(&self->keys, memory, schema));
    ICE__NEED(self->coders = ice__alloc_zeroed(memory, schema.count, sizeof(coder)));
    if (schema.count == 1 && !is_number(schema.fields->type))
        self->encoding = schema.fields->type->storage == ICE__TEXT ? TEXT : HASHED;
    for (size_t i = 0; self->encoding == PACKED && i < schema.count; i++) {
        if (!is_number(schema.fields[i].type))
            ICE__TRY(ice__grouper_create(self->run, (ice__schema){&schema.fields[i], 1},
                                         &self->coders[i].numberer));
    }
    return NULL;
}

ice_error *ice__grouper_create(const ice__run *run, ice__schema keys, ice__grouper **out) {
    ice__grouper *self = ice__alloc(run->settings.memory, 1, sizeof *self);
    ICE__NEED(self);
    *self = (ice__grouper){run, keys, .index = {run->settings.memory}, .is_rising = may_rise(keys)};
    ice_error *error = init(self);
    if (error) ice__grouper_destroy(self);
    *out = error ? NULL : self;
    return error;
}

static void drop_numberers(ice__grouper *self) {
    for (size_t i = 0; self->coders && i < self->schema.count; i++) {
        ice__grouper_destroy(self->coders[i].numberer);
        self->coders[i].numberer = NULL;
    }
}

void ice__grouper_destroy(ice__grouper *self) {
    if (!self) return;
    drop_numberers(self);
    ice__rows_free(&self->keys);
    ice__free(self->coders);
    ice__key_index_free(&self->index);
    ice__free(self->entry_groups);
    ice__free(self);
}

/* Numbering a column that nearly does so is all the work done twice. */
static bool tells_groups_apart(const ice__grouper *numberer, size_t groups) {
    return groups > ICE__MAX_BATCH_ROWS && numberer->keys.batch.rows > groups / 2;
}

void ice__grouper_clear(ice__grouper *self, size_t expected) {
    size_t groups = self->keys.batch.rows;
    ice__rows_clear(&self->keys);
    self->expected = expected;
    self->laid_out = false;
    self->is_rising = may_rise(self->schema);
    self->dictionary_id = 0;
    for (size_t i = 0; i < self->schema.count; i++) {
        ice__grouper *numberer = self->coders[i].numberer;
        if (!numberer) continue;
        size_t values = numberer->keys.batch.rows;
        if (tells_groups_apart(numberer, groups)) {
            self->encoding = HASHED;
            drop_numberers(self);
            return;
        }
        ice__grouper_clear(numberer, expected ? values : 0);
    }
}

const ice__batch *ice__grouper_keys(const ice__grouper *self) { return &self->keys.batch; }

bool ice__grouper_is_direct(const ice__grouper *self) {
    return self->laid_out && !self->index.words;
}

bool ice__grouper_is_rising(const ice__grouper *self) { return self->is_rising; }

size_t ice__grouper_bytes(const ice__grouper *self) {
    size_t bytes = ice__rows_bytes(&self->keys) + ice__key_index_bytes(&self->index);
    for (size_t i = 0; i < self->schema.count; i++)
        bytes += self->coders[i].numberer ? ice__grouper_bytes(self->coders[i].numberer) : 0;
    return bytes;
}

/* A column as the integers that its field holds. Numbered values have no NULLs of their own. */
static ice_error *integers_of(const ice__grouper *self, const coder *column, ice__arena *scratch,
                              const ice__vector *key, size_t rows, ice__vector *out) {
    ice__isa isa = self->run->settings.isa;
    int64_t *room = NULL;
    ICE__NEW(room, scratch, rows);
    if (column->numberer) {
        ICE__TRY(ice__vector_new(scratch, ICE__TYPE(UINT32), rows, out));
        ICE__TRY(ice__grouper_assign(column->numberer, scratch, key, rows, out->values));
    } else {
        ICE__TRY(ice__vector_flatten(scratch, key, rows, out));
    }
    if (ice__is_float(out->type))
        ICE__FOR_ISA(ice__packs, isa)->float_words(out, rows, room);
    else
        room = (int64_t *)ICE__FOR_ISA(ice__masks, isa)->widen(out, rows, room);
    *out = (ice__vector){ICE__TYPE(INT64), room, out->valid};
    return NULL;
}

static ice_error *widen_range(const ice__grouper *self, const coder *column, ice__arena *scratch,
                              const ice__vector *key, size_t rows, ice__range *range, bool *nulls) {
    ice__arena_mark mark = ice__arena_here(scratch);
    for (size_t start = 0; start < rows; start += ICE__MAX_BATCH_ROWS) {
        size_t count = ICE__MIN(rows - start, ICE__MAX_BATCH_ROWS);
        ice__vector slice, part;
        ICE__TRY(ice__vector_slice(scratch, key, start, &slice));
        ICE__TRY(integers_of(self, column, scratch, &slice, count, &part));
        ice__range seen = ICE__FOR_ISA(ice__masks, self->run->settings.isa)
                              ->range(part.values, part.valid, count);
        *range = (ice__range){ICE__MIN(range->low, seen.low), ICE__MAX(range->high, seen.high)};
        *nulls |= part.valid != NULL;
        ice__arena_rewind(scratch, mark);
    }
    return NULL;
}

/* Sizes a column's fields for the kept keys and the new ones. A field that has been outgrown gets a
 * spare bit, so that keys that keep rising cause few layouts. */
static ice_error *size_fields(const ice__grouper *self, size_t index, ice__arena *scratch,
                              const ice__vector *key, size_t rows) {
    coder *column = &self->coders[index];
    ice__range range = {INT64_MAX, INT64_MIN};
    bool nulls = false;
    ICE__TRY(widen_range(self, column, scratch, key, rows, &range, &nulls));
    if (column->numberer)
        range = (ice__range){0, (int64_t)column->numberer->keys.batch.rows - 1};
    else
        ICE__TRY(widen_range(self, column, scratch, &self->keys.batch.columns[index],
                             self->keys.batch.rows, &range, &nulls));
    column->null.bits = nulls;
    if (range.low > range.high) range = (ice__range){0, 0};
    uint64_t span = (uint64_t)range.high - (uint64_t)range.low;
    uint64_t reach = (uint64_t)range.high - (uint64_t)column->low;
    if (self->laid_out && reach >= span && ice__bit_width(reach) <= column->value.bits) return NULL;

    unsigned bits = ICE__MAX(ice__bit_width(span), 1) + (self->laid_out && !column->numberer);
    column->value.bits = ICE__MIN(bits, 64);
    uint64_t slack = column->numberer ? 0 : (UINT64_MAX >> (64 - column->value.bits)) - span;
    column->low = (int64_t)((uint64_t)range.low - slack / 2);
    return NULL;
}

/* Places the fields in one word or two. False if they do not fit. */
static bool place_fields(ice__grouper *self, size_t *words) {
    unsigned used[2] = {0, 0};
    for (size_t i = 0; i < 2 * self->schema.count; i++) {
        ice__key_field *field = i % 2 ? &self->coders[i / 2].null : &self->coders[i / 2].value;
        field->word = used[0] + field->bits > 64;
        field->shift = used[field->word];
        if ((used[field->word] += field->bits) > 64) return false;
    }
    self->bits = used[0] + used[1];
    *words = used[1] ? 2 : 1;
    for (size_t i = 0; i < self->schema.count; i++)
        self->coders[i].value.words = self->coders[i].null.words = *words;
    return true;
}

static bool array_would_fit(const ice__grouper *self) {
    size_t groups = ICE__MAX(self->keys.batch.rows, self->expected);
    const ice__settings *settings = &self->run->settings;
    size_t free_slots =
        ICE__MIN(FREE_ARRAY_SLOTS, ice__memory_limit(settings->memory) / 256 / settings->threads);
    size_t slots = ICE__MAX(groups * ARRAY_SLOTS_A_GROUP, self->expected ? 0 : free_slots);
    return self->encoding == PACKED && self->bits < 31 && (size_t)1 << self->bits <= slots;
}

static bool numbering_pays(const ice__grouper *self) {
    for (size_t i = 0; i < self->schema.count; i++) {
        const ice__grouper *numberer = self->coders[i].numberer;
        if (numberer && (numberer->keys.batch.rows > MOST_NUMBERED_VALUES ||
                         tells_groups_apart(numberer, self->keys.batch.rows) ||
                         self->expected > MOST_NUMBERED_VALUES / 16))
            return false;
    }
    return true;
}

/* Each row's words. */
typedef struct encoded {
    uint64_t *words;
    bool fits;  /* packed: every value fitted its field */
    bool exact; /* equal words mean equal keys */
} encoded;

static ice_error *encode_packed(ice__grouper *self, ice__arena *scratch, const ice__vector *keys,
                                size_t rows, encoded *out) {
    const ice__pack_kernels *pack = ICE__FOR_ISA(ice__packs, self->run->settings.isa);
    ICE__NEW(out->words, scratch, rows * self->coders->value.words);
    ice__arena_mark mark = ice__arena_here(scratch);
    for (size_t i = 0; out->fits && i < self->schema.count; i++) {
        const coder *column = &self->coders[i];
        ice__vector integers;
        ICE__TRY(integers_of(self, column, scratch, &keys[i], rows, &integers));
        out->fits = pack->integers(out->words, column->value, integers.values, integers.valid,
                                   column->low, rows) &&
                    (column->null.bits || !integers.valid || !memchr(integers.valid, 0, rows));
        if (column->null.bits) pack->nulls(out->words, column->null, integers.valid, rows);
        ice__arena_rewind(scratch, mark);
    }
    return NULL;
}

static ice_error *encode_text(const ice__grouper *self, ice__arena *scratch, const ice__vector *key,
                              size_t rows, encoded *out) {
    const ice__string *strings = key->values;
    const ice__pack_kernels *pack = ICE__FOR_ISA(ice__packs, self->run->settings.isa);
    out->words = key->values;
    out->exact = pack->all_inline(strings, rows);
    if (out->exact && !key->valid) return NULL;
    ICE__NEW(out->words, scratch, 2 * rows);
    pack->string_words(strings, key->valid, rows, out->exact, out->words);
    return NULL;
}

/* Unless the keys are packed, they are flat. */
static ice_error *encode(ice__grouper *self, ice__arena *scratch, const ice__vector *keys,
                         size_t rows, encoded *out) {
    *out = (encoded){.fits = true, .exact = self->encoding == PACKED};
    if (self->encoding == PACKED) return encode_packed(self, scratch, keys, rows, out);
    if (self->encoding == TEXT) return encode_text(self, scratch, keys, rows, out);
    ICE__NEW(out->words, scratch, rows);
    ice__hash_rows(keys, self->schema.count, rows, out->words);
    return NULL;
}

/* Numbers the words, and keeps the keys that are new unless they are being indexed again. */
static ice_error *number_words(ice__grouper *self, ice__arena *scratch, const ice__vector *keys,
                               const uint64_t *words, size_t rows, uint32_t *groups,
                               size_t *added) {
    uint32_t *new_rows = NULL;
    ICE__NEW(new_rows, scratch, rows);
    size_t before = self->index.count;
    ICE__TRY(ice__key_index_assign(&self->index, words, rows, groups, new_rows));
    *added = self->index.count - before;
    if (self->index.count <= self->keys.batch.rows) return NULL;
    ice__batch fresh = {keys, self->schema.count, rows};
    if (*added < rows) ICE__TRY(ice__batch_pick(scratch, &fresh, new_rows, *added, &fresh));
    return ice__rows_append(&self->keys, &fresh);
}

/* Checks matches against the kept keys. A row whose words are another key's tries the next words,
 * as every later row with its key will. */
static ice_error *settle_collisions(ice__grouper *self, ice__arena *scratch,
                                    const ice__vector *keys, uint64_t *words, size_t rows,
                                    size_t first_new, uint32_t *groups) {
    uint32_t *matched = NULL, *matched_groups = NULL;
    uint8_t *same = NULL;
    ICE__NEW(matched, scratch, rows);
    ICE__NEW(matched_groups, scratch, rows);
    ICE__NEW(same, scratch, rows);
    size_t count = 0, width = self->index.words, added = 0;
    for (size_t row = 0; row < rows; row++) {
        bool opens_group = groups[row] == first_new;
        matched[count] = (uint32_t)row;
        matched_groups[count] = groups[row];
        first_new += opens_group;
        count += !opens_group;
    }
    memset(same, 1, count);
    for (size_t i = 0; i < self->schema.count; i++)
        ice__match_rows(&keys[i], matched, &self->keys.batch.columns[i], matched_groups, count,
                        same);
    if (!memchr(same, 0, count)) return NULL;

    for (size_t i = 0; i < count; i++) {
        ice__batch one;
        size_t row = matched[i];
        if (!same[i])
            ICE__TRY(ice__batch_slice(scratch, &(ice__batch){keys, self->schema.count, rows}, row,
                                      1, &one));
        while (!same[i]) {
            words[row * width + width - 1]++;
            ICE__TRY(number_words(self, scratch, one.columns, &words[row * width], 1, &groups[row],
                                  &added));
            same[i] = 1;
            for (size_t k = 0; k < self->schema.count; k++)
                same[i] &= ice__cell_compare(&keys[k], row, &self->keys.batch.columns[k],
                                             groups[row]) == 0;
        }
    }
    return NULL;
}

static ice_error *index_rows(ice__grouper *self, ice__arena *scratch, const ice__vector *keys,
                             size_t rows, uint32_t *groups, bool *fits) {
    ice__batch batch = {keys, self->schema.count, rows};
    if (self->encoding != PACKED) ICE__TRY(ice__batch_flatten(scratch, &batch, &batch));
    encoded words;
    ICE__TRY(encode(self, scratch, batch.columns, rows, &words));
    if (!(*fits = words.fits)) return NULL;
    size_t before = self->index.count, added = 0;
    ICE__TRY(number_words(self, scratch, batch.columns, words.words, rows, groups, &added));
    if (words.exact || added == rows) return NULL;
    return settle_collisions(self, scratch, batch.columns, words.words, rows, before, groups);
}

/* Chooses the encoding and the index for the kept keys and these, and indexes the kept ones. */
static ice_error *lay_out(ice__grouper *self, ice__arena *scratch, const ice__vector *keys,
                          size_t rows) {
    size_t words = self->encoding == TEXT ? 2 : 1, kept = self->keys.batch.rows;
    for (size_t i = 0; self->encoding == PACKED && i < self->schema.count; i++)
        ICE__TRY(size_fields(self, i, scratch, &keys[i], rows));
    if (self->encoding == PACKED && !(numbering_pays(self) && place_fields(self, &words))) {
        self->encoding = HASHED;
        drop_numberers(self);
    }
    self->laid_out = true;
    if (array_would_fit(self))
        ICE__TRY(ice__key_index_reset(&self->index, 0, (size_t)1 << self->bits));
    else
        ICE__TRY(ice__key_index_reset(&self->index, words, ICE__MAX(kept, self->expected)));

    uint32_t *groups = NULL;
    ICE__NEW(groups, scratch, ICE__MAX_BATCH_ROWS);
    ice__arena_mark mark = ice__arena_here(scratch);
    /* A key that collides is numbered after the rest of its batch, so hashed keys go singly. */
    size_t step = self->encoding == PACKED ? ICE__MAX_BATCH_ROWS : 1;
    for (size_t start = 0; start < kept; start += step) {
        ice__batch part;
        bool fits = true;
        ICE__TRY(ice__batch_slice(scratch, &self->keys.batch, start, ICE__MIN(kept - start, step),
                                  &part));
        ICE__TRY(index_rows(self, scratch, part.columns, part.rows, groups, &fits));
        ice__arena_rewind(scratch, mark);
    }
    return NULL;
}

static ice_error *assign_batch(ice__grouper *self, ice__arena *scratch, const ice__vector *keys,
                               size_t rows, uint32_t *groups) {
    bool fits = self->laid_out && !(self->index.words && array_would_fit(self));
    if (fits) ICE__TRY(index_rows(self, scratch, keys, rows, groups, &fits));
    if (fits) return NULL;
    ICE__TRY(lay_out(self, scratch, keys, rows));
    return index_rows(self, scratch, keys, rows, groups, &fits);
}

/* Gives up, for good, if a key is NULL or less than the one before. */
static ice_error *assign_rising(ice__grouper *self, ice__arena *scratch, const ice__vector *key,
                                size_t rows, uint32_t *groups) {
    ice__vector integers;
    uint32_t *new_rows = NULL;
    ICE__NEW(new_rows, scratch, rows + 1);
    ICE__TRY(integers_of(self, self->coders, scratch, key, rows, &integers));
    const int64_t *values = integers.values;
    size_t known = self->keys.batch.rows, added = !known || values[0] != self->last_key;
    uint64_t falls = (known && values[0] < self->last_key) || known + rows > INT32_MAX ||
                     (integers.valid && memchr(integers.valid, 0, rows));
    groups[0] = (uint32_t)(known + added - 1);
    new_rows[0] = 0;
    for (size_t row = 1; row < rows; row++) {
        falls |= values[row] < values[row - 1];
        new_rows[added] = (uint32_t)row;
        added += values[row] != values[row - 1];
        groups[row] = (uint32_t)(known + added - 1);
    }
    if (!(self->is_rising = !falls) || !added) return NULL;
    self->last_key = values[rows - 1];
    ice__batch fresh = {key, 1, rows};
    if (added < rows) ICE__TRY(ice__batch_pick(scratch, &fresh, new_rows, added, &fresh));
    return ice__rows_append(&self->keys, &fresh);
}

/* As the segment of a stored state, or a partition's value, is for a whole batch. */
static bool is_constant_integer(const ice__vector *key) {
    return key->constant && !key->valid && key->type->storage == ICE__I64;
}

/* Looks each entry of a dictionary up once, when a row first has it. */
static ice_error *assign_by_entry(ice__grouper *self, ice__arena *scratch, const ice__vector *key,
                                  size_t rows, uint32_t *groups) {
    int64_t second_key = self->schema.count > 1 ? *(const int64_t *)key[1].values : 0;
    if (key->dictionary_id != self->dictionary_id || second_key != self->second_key) {
        self->second_key = second_key;
        ICE__TRY(ICE__RESERVE(self->run->settings.memory, self->entry_groups, self->entry_capacity,
                              key->entry_count));
        memset(self->entry_groups, 0, key->entry_count * sizeof *self->entry_groups);
        self->dictionary_id = key->dictionary_id;
    }
    uint32_t *known = self->entry_groups, unseen = 0;
    const uint32_t *picks = key->picks;
#pragma GCC unroll 4
    for (size_t row = 0; row < rows; row++) unseen |= groups[row] = known[picks[row]] - 1;
    if (!(unseen >> 31)) return NULL;

    uint32_t *entries = NULL, *found = NULL;
    ICE__NEW(entries, scratch, rows);
    ICE__NEW(found, scratch, rows);
    size_t count = 0;
    for (size_t row = 0; row < rows; row++) {
        entries[count] = picks[row];
        count += groups[row] == UINT32_MAX;
    }
    ice__vector fresh[] = {*key, key[self->schema.count - 1]};
    fresh->picks = entries;
    ICE__TRY(assign_batch(self, scratch, fresh, count, found));
    for (size_t i = 0; i < count; i++) known[entries[i]] = found[i] + 1;
    for (size_t row = 0; row < rows; row++) groups[row] = known[picks[row]] - 1;
    return NULL;
}

ice_error *ice__grouper_assign(ice__grouper *self, ice__arena *scratch, const ice__vector *keys,
                               size_t rows, uint32_t *groups) {
    if (!self->schema.count) {
        self->keys.batch.rows |= rows != 0;
        memset(groups, 0, rows * sizeof *groups);
        return NULL;
    }
    bool is_single =
        self->schema.count == 1 || (self->schema.count == 2 && is_constant_integer(&keys[1]));
    bool coded = is_single && keys->picks && keys->dictionary_id &&
                 keys->entry_count <= MOST_DICTIONARY_ENTRIES;
    ice__arena_mark mark = ice__arena_here(scratch);
    for (size_t start = 0; start < rows; start += ICE__MAX_BATCH_ROWS) {
        ice__batch part;
        if (start && start % (ICE__STEPS_A_POLL / 16) == 0) ICE__TRY(ice__poll_here());
        ICE__TRY(ice__batch_slice(scratch, &(ice__batch){keys, self->schema.count, rows}, start,
                                  ICE__MIN(rows - start, ICE__MAX_BATCH_ROWS), &part));
        if (self->is_rising)
            ICE__TRY(assign_rising(self, scratch, part.columns, part.rows, groups + start));
        if (!self->is_rising)
            ICE__TRY((coded ? assign_by_entry : assign_batch)(self, scratch, part.columns,
                                                              part.rows, groups + start));
        ice__arena_rewind(scratch, mark);
    }
    return NULL;
}
