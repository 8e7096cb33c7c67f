#include "column/arrow/read.h"

#include <math.h>

#include "column/arrow/loops.h"
#include "column/arrow/owned.h"
#include "column/calendar.h"
#include "column/cell.h"

/* The part of an array that is being read. `start` includes the array's own offset. */
typedef struct slice {
    const ice__arrow_reader *reader;
    const ice__layout *layout;
    const struct ArrowArray *array;
    size_t start, rows;
} slice;

static bool bit_at(const uint8_t *bits, size_t index) { return bits[index / 8] >> index % 8 & 1; }

static const ice__arrow_loop_table *loops_of(const slice *from) {
    return ICE__FOR_ISA(ice__arrow_loops, from->reader->isa);
}

static const ice__layout *layout_for(const ice__layout *layout, const struct ArrowArray *array) {
    return layout->coded && array->dictionary ? layout->coded : layout;
}

static bool may_have_nulls(const struct ArrowArray *array) {
    return array->null_count != 0 && array->buffers[0];
}

ICE__INLINE int64_t integer_at(const void *integers, size_t width, size_t index) {
    const char *place = (const char *)integers + index * width;
    return width == 4 ? (int32_t)ice__load_u32(place) : (int64_t)ice__load_u64(place);
}

float ice__float_from_half(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    float size = exponent == 31 ? (fraction ? NAN : INFINITY)
                 : exponent     ? ldexpf((float)(fraction + 1024), exponent - 25)
                                : ldexpf((float)fraction, -24);
    return bits >> 15 ? -size : size;
}

static void read_resized(const slice *from, ice__vector *out) {
    const ice__layout *layout = from->layout;
    const char *values = (const char *)from->array->buffers[1] + from->start * layout->width;
    if (out->type->width == 16) {
        /* Only a decimal of 256 bits is wider still, and its precision says that half will do. */
        for (size_t i = 0; i < from->rows; i++)
            memcpy((ice__i128 *)out->values + i, values + i * layout->width, 16);
    } else if (layout->width == 16) {
        loops_of(from)->narrow(values, from->rows, out->values);
    } else if (out->type->width == 8) {
        for (size_t i = 0; i < from->rows; i++)
            ((int64_t *)out->values)[i] = integer_at(values, layout->width, i) * layout->multiplier;
    } else {
        for (size_t i = 0; i < from->rows; i++)
            ((int32_t *)out->values)[i] =
                (int32_t)ice__floor_div(integer_at(values, layout->width, i), layout->divisor);
    }
}

/* Reads the slice's text, or with `picks` that of `count` of its rows. */
static ice_error *read_text(const slice *from, const uint32_t *picks, size_t count,
                            ice__vector *out) {
    const struct ArrowArray *array = from->array;
    size_t width = from->layout->width;
    const char *offsets = (const char *)array->buffers[1] + from->start * width;
    const char *text = array->buffers[2] ? array->buffers[2] : "";
    int64_t text_bytes =
        integer_at(array->buffers[1], width, (size_t)(array->offset + array->length));
    out->ascii = from->layout->built_here && ice__buffers_of(array)->is_ascii;
    const uint32_t *starts = (const uint32_t *)offsets;
    if (width == 8 || (uintptr_t)offsets % width) {
        int64_t low = integer_at(offsets, width, 0);
        if (integer_at(offsets, width, from->rows) - low > UINT32_MAX) {
            for (size_t i = 0; i < count; i++) {
                size_t row = picks ? picks[i] : i;
                int64_t start = integer_at(offsets, width, row);
                ((ice__string *)out->values)[i] = ice__string_from(
                    text + start, (uint32_t)(integer_at(offsets, width, row + 1) - start));
            }
            return NULL;
        }
        uint32_t *near = NULL;
        ICE__NEW(near, from->reader->scratch, from->rows + 1);
        for (size_t row = 0, rows = from->rows; row <= rows; row++)
            near[row] = (uint32_t)(integer_at(offsets, width, row) - low);
        starts = near, text += low, text_bytes -= low;
    }
    const uint32_t *ends = starts + 1;
    if (picks) {
        uint32_t *picked = NULL;
        ICE__NEW(picked, from->reader->scratch, 2 * count);
        ice__gather(picked, starts, sizeof *picked, picks, count);
        ice__gather(picked + count, ends, sizeof *picked, picks, count);
        starts = picked, ends = picked + count;
    }
    loops_of(from)->make_strings(text, (size_t)text_bytes, starts, ends, count, out->values);
    return NULL;
}

/* Arrow's view differs from a string only where a long one has a buffer and an offset. */
static const char *view_text(const struct ArrowArray *array, const char *view) {
    if (ice__load_u32(view) <= ICE__INLINE_BYTES) return view + 4;
    return (const char *)array->buffers[2 + ice__load_u32(view + 8)] + ice__load_u32(view + 12);
}

static void read_text_views(const slice *from, ice__vector *out) {
    const char *views = (const char *)from->array->buffers[1] + from->start * sizeof(ice__string);
    ice__string *strings = memcpy(out->values, views, from->rows * sizeof *strings);
    for (size_t row = 0; row < from->rows; row++) {
        if (out->valid && !out->valid[row])
            strings[row] = (ice__string){0};
        else if (strings[row].length > ICE__INLINE_BYTES)
            strings[row].pointer = view_text(from->array, views + row * sizeof *strings);
    }
}

static ice_error *read_child(const slice *from, size_t child, size_t start, size_t rows,
                             ice__vector *out) {
    ICE__TRY(ice__arrow_read(from->reader, &from->layout->children[child],
                             from->array->children[child], start, rows, out));
    return ice__vector_flatten(from->reader->scratch, out, rows, out);
}

/* Where the items of a fixed list or a list view start and end in the child array. */
static void list_extent(const slice *from, size_t row, int64_t *start, int64_t *end) {
    const void **buffers = from->array->buffers;
    size_t width = from->layout->width, index = from->start + row;
    if (from->layout->encoding == ICE__ARROW_FIXED_LISTS) {
        *start = (int64_t)(index * width);
        *end = *start + (int64_t)width;
        return;
    }
    *start = integer_at(buffers[1], width, index);
    *end = *start + integer_at(buffers[2], width, index);
}

static ice_error *read_items(const slice *from, int64_t low, int64_t high, ice__vector *out) {
    if (high - low > INT32_MAX)
        return ice__fail(ICE_UNSUPPORTED, "a batch of lists has over %d items", INT32_MAX);
    ice__span *spans = out->values;
    for (size_t row = 0; out->valid && row < from->rows; row++)
        spans[row].length &= -(uint32_t)out->valid[row];
    out->item_count = (size_t)(high - low);
    return read_child(from, 0, (size_t)low, out->item_count, out->children);
}

/* Lists that lie one after another. */
ICE__INLINE ice_error *read_lists_in_order(const slice *from, size_t width, ice__vector *out) {
    const char *offsets = (const char *)from->array->buffers[1] + from->start * width;
    int64_t low = integer_at(offsets, width, 0);
    ice__span *restrict spans = out->values;
    for (size_t row = 0, rows = from->rows; row < rows; row++) {
        int64_t start = integer_at(offsets, width, row), end = integer_at(offsets, width, row + 1);
        spans[row] = (ice__span){(uint32_t)(start - low), (uint32_t)(end - start)};
    }
    return read_items(from, low, integer_at(offsets, width, from->rows), out);
}

static ice_error *read_lists(const slice *from, ice__vector *out) {
    if (from->layout->encoding == ICE__ARROW_LISTS)
        return from->layout->width == 4 ? read_lists_in_order(from, 4, out)
                                        : read_lists_in_order(from, 8, out);
    int64_t low = INT64_MAX, high = 0, start = 0, end = 0;
    for (size_t row = 0; row < from->rows; row++) {
        list_extent(from, row, &start, &end);
        if (start == end) continue;
        low = ICE__MIN(low, start);
        high = ICE__MAX(high, end);
    }
    low = ICE__MIN(low, high);
    for (size_t row = 0; row < from->rows; row++) {
        list_extent(from, row, &start, &end);
        ((ice__span *)out->values)[row] =
            (ice__span){start == end ? 0 : (uint32_t)(start - low), (uint32_t)(end - start)};
    }
    return read_items(from, low, high, out);
}

/* Converts a dictionary's entries and, if any code may be NULL, adds a NULL entry for those. */
static ice_error *convert_entries(const slice *from, bool null_entry, ice__vector *out) {
    const struct ArrowArray *dictionary = from->array->dictionary;
    ice__arena *arena = from->reader->dictionaries->arena;
    size_t count = (size_t)dictionary->length;
    if (count >= UINT32_MAX)
        return ice__fail(ICE_UNSUPPORTED, "a dictionary has over %u entries", UINT32_MAX - 1);
    const ice__layout *layout = &from->layout->children[1];
    ICE__TRY(
        ice__arrow_read(&(ice__arrow_reader){arena, from->reader->dictionaries, from->reader->isa},
                        layout, dictionary, 0, count, out));
    if (null_entry && count) {
        uint32_t *picks = NULL;
        ICE__NEW(picks, arena, count + 1);
        for (size_t i = 0; i <= count; i++) picks[i] = (uint32_t)(i % count);
        ICE__TRY(ice__vector_take(arena, out, picks, count + 1, out));
        ICE__TRY(ice__vector_own_validity(arena, out, count + 1));
        out->valid[count] = 0;
    } else if (null_entry) {
        ICE__TRY(ice__vector_nulls(arena, layout->type, 1, out));
    } else {
        ICE__TRY(ice__vector_flatten(arena, out, count, out));
    }
    out->entry_count = count + null_entry;
    out->dictionary_id = ice__new_dictionary_id(out);
    return NULL;
}

static ice_error *find_entries(const slice *from, ice__vector *out) {
    const struct ArrowArray *dictionary = from->array->dictionary;
    bool null_entry = may_have_nulls(from->array);
    /* Chunks often share a dictionary, each through an ArrowArray of its own. */
    ice__digest key = {(uintptr_t)from->layout, null_entry};
    ice__digest_bytes(&key, dictionary->buffers, (size_t)dictionary->n_buffers * sizeof(void *));
    ice__digest_add(&key,
                    (ice__digest){(uint64_t)dictionary->offset, (uint64_t)dictionary->length});
    if (dictionary->n_children || dictionary->dictionary)
        ice__digest_add(&key, ice__memo_key(dictionary));

    ice__memo *known = from->reader->dictionaries;
    ice__vector *entries = ice__memo_get(known, key);
    if (!entries) {
        ICE__NEW(entries, known->arena, 1);
        ICE__TRY(convert_entries(from, null_entry, entries));
        ICE__TRY(ice__memo_put(known, key, entries));
    }
    *out = *entries;
    return NULL;
}

static ice_error *read_dictionary(const slice *from, ice__vector *out) {
    ice__vector codes;
    ICE__TRY(ice__arrow_read(from->reader, from->layout->children, from->array,
                             from->start - (size_t)from->array->offset, from->rows, &codes));
    ICE__TRY(find_entries(from, out));
    out->picks = codes.values;
    if (codes.type->width == sizeof *out->picks && !codes.valid) return NULL;

    uint32_t *picks = NULL, null_code = (uint32_t)out->entry_count - 1;
    ICE__NEW(picks, from->reader->scratch, from->rows);
    size_t rows = from->rows;
    switch (codes.type->storage) {
#define READ_CODES(STORAGE, T)                                                                     \
    case ICE__##STORAGE:                                                                           \
        for (size_t i = 0; i < rows; i++) picks[i] = (uint32_t)((const T *)codes.values)[i];       \
        break;
        ICE__INTEGER_STORAGES(READ_CODES)
    default: break;
    }
    for (size_t i = 0; codes.valid && i < rows; i++)
        picks[i] = codes.valid[i] ? picks[i] : null_code;
    out->picks = picks;
    return NULL;
}

static ice_error *read_plain(const slice *from, ice__vector *out) {
    size_t width = out->type->width;
    out->values = (char *)from->array->buffers[1] + from->start * width;
    /* Arrow only recommends alignment, and kernels rely on it. */
    if ((uintptr_t)out->values % width)
        ICE__NEED(out->values =
                      ice__arena_copy(from->reader->scratch, out->values, from->rows, width));
    return NULL;
}

static ice_error *convert_values(const slice *from, ice__vector *out) {
    const void **buffers = from->array->buffers;
    size_t start = from->start, rows = from->rows, width = from->layout->width;
    switch (from->layout->encoding) {
    case ICE__ARROW_BITS: loops_of(from)->unpack_bits(buffers[1], start, rows, out->values); break;
    case ICE__ARROW_RESIZED: read_resized(from, out); break;
    case ICE__ARROW_HALF_FLOATS:
        for (size_t i = 0; i < rows; i++)
            ((float *)out->values)[i] =
                ice__float_from_half(((const uint16_t *)buffers[1])[start + i]);
        break;
    case ICE__ARROW_MONTHS:
        for (size_t i = 0; i < rows; i++)
            ((ice__interval *)out->values)[i] =
                (ice__interval){.months = (int32_t)integer_at(buffers[1], 4, start + i)};
        break;
    case ICE__ARROW_DAY_TIMES:
        for (size_t i = 0, at = 2 * start; i < rows; i++, at += 2)
            ((ice__interval *)out->values)[i] =
                (ice__interval){0, (int32_t)integer_at(buffers[1], 4, at),
                                integer_at(buffers[1], 4, at + 1) * 1000000};
        break;
    case ICE__ARROW_TEXT: return read_text(from, NULL, rows, out);
    case ICE__ARROW_TEXT_VIEWS: read_text_views(from, out); break;
    case ICE__ARROW_FIXED_TEXT:
        for (size_t i = 0; i < rows; i++)
            ((ice__string *)out->values)[i] =
                ice__string_from((const char *)buffers[1] + (start + i) * width, width);
        break;
    case ICE__ARROW_STRUCTS:
        for (size_t i = 0; i < out->type->children.count; i++)
            ICE__TRY(read_child(from, i, start, rows, &out->children[i]));
        break;
    default: return read_lists(from, out);
    }
    return NULL;
}

static ice_error *read_validity(const slice *from, uint8_t **out) {
    if (!may_have_nulls(from->array)) return NULL;
    ICE__NEW(*out, from->reader->scratch, from->rows);
    if (loops_of(from)->unpack_bits(from->array->buffers[0], from->start, from->rows, *out))
        *out = NULL;
    return NULL;
}

ice_error *ice__arrow_read(const ice__arrow_reader *reader, const ice__layout *layout,
                           const struct ArrowArray *array, size_t start, size_t rows,
                           ice__vector *out) {
    layout = layout_for(layout, array);
    slice from = {reader, layout, array, start + (size_t)array->offset, rows};
    if (layout->encoding == ICE__ARROW_NULLS || !rows)
        return ice__vector_nulls(reader->scratch, layout->type, rows, out);
    if (layout->encoding == ICE__ARROW_DICTIONARY) return read_dictionary(&from, out);

    bool plain = layout->encoding == ICE__ARROW_PLAIN;
    ICE__TRY(ice__vector_new(reader->scratch, layout->type, plain ? 0 : rows, out));
    ICE__TRY(read_validity(&from, &out->valid));
    return plain ? read_plain(&from, out) : convert_values(&from, out);
}

ice_error *ice__arrow_read_picked(const ice__arrow_reader *reader, const ice__layout *layout,
                                  const struct ArrowArray *array, size_t start, size_t rows,
                                  const uint32_t *picks, size_t count, ice__vector *out) {
    if (layout_for(layout, array)->encoding != ICE__ARROW_TEXT || count * 4 > rows * 3) {
        ice__batch picked = {out, 1, rows};
        ICE__TRY(ice__arrow_read(reader, layout, array, start, rows, out));
        ICE__TRY(ice__batch_pick(reader->scratch, &picked, picks, count, &picked));
        *out = picked.columns[0];
        return NULL;
    }
    slice from = {reader, layout, array, start + (size_t)array->offset, rows};
    uint8_t *valid = NULL;
    ICE__TRY(ice__vector_new(reader->scratch, layout->type, count, out));
    ICE__TRY(read_validity(&from, &valid));
    if (valid) {
        ICE__NEW(out->valid, reader->scratch, count);
        ice__gather(out->valid, valid, 1, picks, count);
    }
    return read_text(&from, picks, count, out);
}

static int64_t buffers_needed(ice__encoding encoding) {
    switch (encoding) {
    case ICE__ARROW_NULLS: return 0;
    case ICE__ARROW_FIXED_LISTS:
    case ICE__ARROW_STRUCTS: return 1;
    case ICE__ARROW_TEXT:
    case ICE__ARROW_TEXT_VIEWS:
    case ICE__ARROW_LIST_VIEWS: return 3;
    default: return 2;
    }
}

ice_error *ice__arrow_check(const ice__layout *layout, const struct ArrowArray *array) {
    bool coded = layout->encoding == ICE__ARROW_DICTIONARY;
    size_t children = coded ? 0 : layout->type->children.count;
    bool fits = array && array->length >= 0 && array->offset >= 0 &&
                array->n_buffers >= buffers_needed(layout->encoding) &&
                (size_t)array->n_children == children;
    for (size_t i = 0; fits && i < children; i++) {
        ICE__TRY(ice__arrow_check(&layout->children[i], array->children[i]));
        fits = layout->encoding != ICE__ARROW_STRUCTS ||
               array->children[i]->length >= array->offset + array->length;
    }
    if (!fits) return ice__fail(ICE_INVALID, "an Arrow array does not match its schema");
    return coded ? ice__arrow_check(&layout->children[1], array->dictionary) : NULL;
}

bool ice__arrow_text(const ice__layout *layout, const struct ArrowArray *array, size_t row,
                     const char **bytes, size_t *length) {
    layout = layout_for(layout, array);
    size_t index = row + (size_t)array->offset;
    if (may_have_nulls(array) && !bit_at(array->buffers[0], index)) return false;
    const char *values = array->buffers[1];
    if (layout->encoding == ICE__ARROW_DICTIONARY) {
        ice__vector codes = {.type = layout->children->type, .values = (void *)values};
        return ice__arrow_text(&layout->children[1], array->dictionary,
                               (size_t)ice__cell_integer(&codes, index), bytes, length);
    }
    if (layout->encoding == ICE__ARROW_TEXT) {
        int64_t start = integer_at(values, layout->width, index);
        *length = (size_t)(integer_at(values, layout->width, index + 1) - start);
        *bytes = *length ? (const char *)array->buffers[2] + start : "";
    } else if (layout->encoding == ICE__ARROW_TEXT_VIEWS) {
        *length = ice__load_u32(values + index * sizeof(ice__string));
        *bytes = view_text(array, values + index * sizeof(ice__string));
    } else {
        *length = layout->width;
        *bytes = values + index * layout->width;
    }
    return true;
}
