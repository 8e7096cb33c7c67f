#include "column/vector.h"

#include <uv.h>

#include "base/digest.h"
#include "base/poll.h"
#include "base/run.h"
#include "column/near_gather.h"

typedef struct sixteen_bytes {
    uint64_t words[2];
} __attribute__((packed)) sixteen_bytes;

/* Values move by width alone, whatever they mean. */
#define FOR_WIDTH(width, LOOP)                                                                     \
    switch (width) {                                                                               \
    case 1: LOOP(uint8_t) break;                                                                   \
    case 2: LOOP(uint16_t) break;                                                                  \
    case 4: LOOP(uint32_t) break;                                                                  \
    case 8: LOOP(uint64_t) break;                                                                  \
    case 16: LOOP(sixteen_bytes) break;                                                            \
    default: break;                                                                                \
    }

/* Whether many picks seem to rise, by no more than three at a time on average. */
static bool lie_close(const uint32_t *picks, size_t count) {
    return count >= 128 && picks[count - 1] - picks[0] <= 3 * count && picks[15] - picks[0] < 64 &&
           picks[0] < picks[count / 2] && picks[count / 2] < picks[count - 1];
}

void ice__gather(void *restrict out, const void *restrict values, size_t width,
                 const uint32_t *restrict picks, size_t count) {
    const ice__worker *worker = lie_close(picks, count) ? ice__worker_here() : NULL;
    size_t done = worker ? ICE__FOR_ISA(ice__near_gathers, worker->run->settings.isa)
                               ->gather(out, values, width, picks, count)
                         : 0;
#define GATHER(T)                                                                                  \
    _Pragma("GCC unroll 4") for (size_t i = done; i < count; i++)((T *)out)[i] =                   \
        ((const T *)values)[picks[i]];
    FOR_WIDTH(width, GATHER)
}

void ice__scatter(void *restrict out, const void *restrict values, size_t width,
                  const uint32_t *restrict places, size_t count) {
#define SCATTER(T)                                                                                 \
    _Pragma("GCC unroll 4") for (size_t i = 0; i < count; i++)((T *)out)[places[i]] =              \
        ((const T *)values)[i];
    FOR_WIDTH(width, SCATTER)
}

static void fill(void *restrict out, const void *restrict value, size_t width, size_t count) {
#define FILL(T)                                                                                    \
    for (size_t i = 0; i < count; i++) ((T *)out)[i] = *(const T *)value;
    FOR_WIDTH(width, FILL)
}

uint64_t ice__new_dictionary_id(const void *entries) {
    /* Two dictionaries cannot be made at one address in one tick of the clock. */
    uint64_t now = uv_hrtime();
    while (uv_hrtime() == now) continue;
    uint64_t place_and_time[] = {(uintptr_t)entries, now};
    return ice__digest_of(place_and_time, sizeof place_and_time).low | 1;
}

ice_error *ice__vector_new(ice__arena *arena, const ice__type *type, size_t rows,
                           ice__vector *out) {
    *out = (ice__vector){.type = type, .values = ice__arena_alloc(arena, rows, type->width)};
    ICE__NEED(out->values);
    if (type->children.count) ICE__NEW_ZEROED(out->children, arena, type->children.count);
    return NULL;
}

ice_error *ice__vector_nulls(ice__arena *arena, const ice__type *type, size_t rows,
                             ice__vector *out) {
    ICE__TRY(ice__vector_new(arena, type, rows, out));
    memset(out->values, 0, rows * type->width);
    ICE__NEW_ZEROED(out->valid, arena, rows);
    for (size_t i = 0; i < type->children.count; i++)
        ICE__TRY(ice__vector_nulls(arena, type->children.fields[i].type,
                                   type->kind == ICE__STRUCT ? rows : 0, &out->children[i]));
    return NULL;
}

/* Starts a flat vector like `model`, which shares its items if it is a list. */
static ice_error *new_like(ice__arena *arena, const ice__vector *model, size_t rows,
                           ice__vector *out) {
    ICE__TRY(ice__vector_new(arena, model->type, rows, out));
    out->ascii = model->ascii;
    if (model->type->storage == ICE__SPAN) {
        out->children = model->children;
        out->item_count = model->item_count;
    }
    return NULL;
}

static size_t field_count(const ice__vector *vector) {
    return vector->type->kind == ICE__STRUCT ? vector->type->children.count : 0;
}

ice_error *ice__vector_repeat(ice__arena *arena, const ice__vector *vector, size_t row, size_t rows,
                              ice__vector *out) {
    ice__vector result;
    size_t entry = ice__entry(vector, row), width = vector->type->width;
    ICE__TRY(new_like(arena, vector, rows, &result));
    if (width) fill(result.values, (const char *)vector->values + entry * width, width, rows);
    if (!ice__is_valid(vector, row)) ICE__NEW_ZEROED(result.valid, arena, rows);
    for (size_t i = 0; i < field_count(vector); i++)
        ICE__TRY(ice__vector_repeat(arena, &vector->children[i], entry, rows, &result.children[i]));
    result.constant = true;
    *out = result;
    return NULL;
}

ice_error *ice__vector_slice(ice__arena *arena, const ice__vector *vector, size_t start,
                             ice__vector *out) {
    *out = *vector;
    if (!start) return NULL;
    if (out->picks) {
        out->picks += start;
        return NULL;
    }
    if (out->values) out->values = (char *)out->values + start * out->type->width;
    if (out->valid) out->valid += start;
    size_t fields = field_count(out);
    if (!fields) return NULL;
    const ice__vector *children = out->children;
    ICE__NEW(out->children, arena, fields);
    for (size_t i = 0; i < fields; i++)
        ICE__TRY(ice__vector_slice(arena, &children[i], start, &out->children[i]));
    return NULL;
}

/* Gathers entries, whatever picks the vector has itself. */
static ice_error *gather_entries(ice__arena *arena, const ice__vector *vector,
                                 const uint32_t *entries, size_t count, ice__vector *out) {
    ice__vector result;
    ICE__TRY(new_like(arena, vector, count, &result));
    size_t width = vector->type->width;
    for (size_t done = 0; done < count; done += ICE__STEPS_A_POLL) {
        if (done) ICE__TRY(ice__poll_here());
        ice__gather((char *)result.values + done * width, vector->values, width, entries + done,
                    ICE__MIN(count - done, ICE__STEPS_A_POLL));
    }
    if (vector->valid) {
        ICE__NEW(result.valid, arena, count);
        ice__gather(result.valid, vector->valid, 1, entries, count);
        if (!memchr(result.valid, 0, count)) result.valid = NULL;
    }
    for (size_t i = 0; i < field_count(vector); i++)
        ICE__TRY(gather_entries(arena, &vector->children[i], entries, count, &result.children[i]));
    result.constant = vector->constant;
    *out = result;
    return NULL;
}

ice_error *ice__vector_flatten(ice__arena *arena, const ice__vector *vector, size_t rows,
                               ice__vector *out) {
    if (vector->picks) return gather_entries(arena, vector, vector->picks, rows, out);
    *out = *vector;
    return NULL;
}

static const uint32_t *compose(ice__arena *arena, const uint32_t *inner, const uint32_t *outer,
                               size_t count) {
    uint32_t *both = ice__arena_alloc(arena, count, sizeof *both);
    if (both) ice__gather(both, inner, sizeof *both, outer, count);
    return both;
}

ice_error *ice__vector_take(ice__arena *arena, const ice__vector *vector, const uint32_t *picks,
                            size_t count, ice__vector *out) {
    if (vector->picks) ICE__NEED(picks = compose(arena, vector->picks, picks, count));
    return gather_entries(arena, vector, picks, count, out);
}

ice_error *ice__vector_own_validity(ice__arena *arena, ice__vector *vector, size_t rows) {
    uint8_t *valid = NULL;
    ICE__NEW(valid, arena, rows);
    vector->valid = vector->valid ? memcpy(valid, vector->valid, rows) : memset(valid, 1, rows);
    return NULL;
}

size_t ice__long_text_bytes(const ice__string *strings, const uint32_t *picks, size_t count) {
    size_t bytes = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        size_t length = strings[picks ? picks[i] : i].length;
        bytes += length & ice__mask_if_long(length);
    }
    return bytes;
}

size_t ice__find_long_text(const ice__string *strings, size_t count, uint32_t *found) {
    size_t long_count = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        found[long_count] = (uint32_t)i;
        long_count += strings[i].length > ICE__INLINE_BYTES;
    }
    return long_count;
}

ice_error *ice__strings_keep(ice__arena *arena, ice__string *strings, size_t count) {
    enum { BLOCK = 512, AHEAD = 16 };
    size_t bytes = ice__long_text_bytes(strings, NULL, count);
    if (!bytes) return NULL;
    char *text = ice__arena_bytes(arena, bytes);
    ICE__NEED(text);
    for (size_t done = 0; done < count; done += BLOCK) {
        ice__string *block = strings + done;
        uint32_t found[BLOCK];
        size_t long_count = ice__find_long_text(block, ICE__MIN(count - done, BLOCK), found);
        for (size_t i = 0; i < long_count; i++) {
            if (i + AHEAD < long_count) __builtin_prefetch(block[found[i + AHEAD]].pointer);
            ice__string *string = &block[found[i]];
            size_t length = string->length;
            ice__copy_long_text(text, string->pointer, length);
            string->pointer = text;
            text += length;
        }
    }
    return NULL;
}

/* Empty for a NULL. */
ICE__INLINE ice__span span_of(const ice__vector *list, size_t row) {
    size_t entry = ice__entry(list, row);
    ice__span span = ((const ice__span *)list->values)[entry];
    if (list->valid) span.length &= -(uint32_t)list->valid[entry];
    return span;
}

ice_error *ice__list_items(ice__arena *arena, const ice__vector *list, size_t rows,
                           ice__vector *items, size_t *item_count) {
    size_t count = 0, leading = 0;
    while (leading < rows && !span_of(list, leading).length) leading++;
    size_t first = leading < rows ? span_of(list, leading).start : 0;
    bool one_run = true;
    for (size_t row = leading; row < rows; row++) {
        ice__span span = span_of(list, row);
        one_run &= !span.length | (span.start == first + count);
        count += span.length;
    }
    *item_count = count;
    if (count > INT32_MAX)
        return ice__fail(ICE_UNSUPPORTED, "a batch of lists has over %d items", INT32_MAX);
    if (one_run) {
        ICE__TRY(ice__vector_slice(arena, list->children, first, items));
        items->constant = false;
        return NULL;
    }
    uint32_t *picks = NULL;
    enum { STRIDE = 8 }; /* written whether needed or not, so short lists take no branch */
    ICE__NEW(picks, arena, count + STRIDE);
    for (size_t row = 0, next = 0; row < rows; row++) {
        ice__span span = span_of(list, row);
        uint32_t done = 0;
        do {
            uint32_t *place = picks + next + done;
            for (uint32_t i = 0; i < STRIDE; i++) place[i] = span.start + done + i;
        } while ((done += STRIDE) < span.length);
        next += span.length;
    }
    *items = list->children[0];
    items->picks = picks;
    items->entry_count = list->item_count;
    items->constant = false;
    items->dictionary_id = 0;
    return NULL;
}

void ice__spans_pack(ice__span *spans, const uint8_t *valid, size_t rows, size_t first_item) {
    for (size_t row = 0; row < rows; row++) {
        spans[row] =
            (ice__span){(uint32_t)first_item, !valid || valid[row] ? spans[row].length : 0};
        first_item += spans[row].length;
    }
}

void ice__vector_read(const ice__vector *vector, size_t rows, void *values, uint8_t *valid) {
    size_t width = vector->type->width;
    if (!rows) return;
    if (vector->picks)
        ice__gather(values, vector->values, width, vector->picks, rows);
    else if (width)
        memcpy(values, vector->values, rows * width);
    if (!valid) return;
    if (!vector->valid)
        memset(valid, 1, rows);
    else if (vector->picks)
        ice__gather(valid, vector->valid, 1, vector->picks, rows);
    else
        memcpy(valid, vector->valid, rows);
}

ice_error *ice__vector_copy(ice__arena *arena, const ice__vector *vector, size_t rows,
                            ice__vector *out) {
    ice__vector copy;
    ICE__TRY(ice__vector_new(arena, vector->type, rows, &copy));
    if (vector->valid) ICE__NEW(copy.valid, arena, rows);
    ice__vector_read(vector, rows, copy.values, copy.valid);
    if (copy.type->storage == ICE__TEXT) ICE__TRY(ice__strings_keep(arena, copy.values, rows));
    if (copy.type->storage == ICE__SPAN) {
        ICE__TRY(ice__list_items(arena, vector, rows, copy.children, &copy.item_count));
        ICE__TRY(ice__vector_copy(arena, copy.children, copy.item_count, copy.children));
        ice__spans_pack(copy.values, copy.valid, rows, 0);
    }
    for (size_t i = 0; i < field_count(vector); i++) {
        ice__vector field = ice__vector_field(vector, i);
        ICE__TRY(ice__vector_copy(arena, &field, rows, &copy.children[i]));
    }
    *out = copy;
    return NULL;
}

ice_error *ice__batch_pick(ice__arena *arena, const ice__batch *batch, const uint32_t *picks,
                           size_t count, ice__batch *out) {
    ice__vector *columns = NULL;
    ICE__NEW(columns, arena, batch->column_count);
    const uint32_t *inner = NULL, *composed = NULL; /* neighbours often share their picks */
    for (size_t i = 0; i < batch->column_count; i++) {
        ice__vector *column = &columns[i];
        *column = batch->columns[i];
        if (column->picks) {
            if (column->picks != inner)
                ICE__NEED(composed = compose(arena, inner = column->picks, picks, count));
            column->picks = composed;
        } else if (!column->constant || count > batch->rows) {
            column->picks = picks;
            column->entry_count = batch->rows;
            column->dictionary_id = 0;
            column->constant = false;
        }
    }
    *out = (ice__batch){columns, batch->column_count, count};
    return NULL;
}

ice_error *ice__batch_slice(ice__arena *arena, const ice__batch *batch, size_t start, size_t rows,
                            ice__batch *out) {
    ice__vector *columns = NULL;
    ICE__NEW(columns, arena, batch->column_count);
    for (size_t i = 0; i < batch->column_count; i++)
        ICE__TRY(ice__vector_slice(arena, &batch->columns[i], start, &columns[i]));
    *out = (ice__batch){columns, batch->column_count, rows};
    return NULL;
}

ice_error *ice__batch_flatten(ice__arena *arena, const ice__batch *batch, ice__batch *out) {
    ice__vector *columns = NULL;
    ICE__NEW(columns, arena, batch->column_count);
    for (size_t i = 0; i < batch->column_count; i++)
        ICE__TRY(ice__vector_flatten(arena, &batch->columns[i], batch->rows, &columns[i]));
    *out = (ice__batch){columns, batch->column_count, batch->rows};
    return NULL;
}
