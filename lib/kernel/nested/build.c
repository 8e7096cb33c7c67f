/* Making lists, structs and maps from values and from other lists. */
#include "column/concat.h"
#include "column/format.h"
#include "kernel/nested/items.h"
#include "kernel/nested/kernels.h"

ice_error *ice__make_list(const ice__call *call) {
    size_t rows = call->rows, width = call->arg_count;
    ice__items items = {.count = rows * width, .spans = call->out->values};
    for (size_t row = 0; row < rows; row++)
        items.spans[row] = (ice__span){(uint32_t)(row * width), (uint32_t)width};
    if (!width) return ice__vector_nulls(call->arena, ICE__TYPE(NULL), 0, call->out->children);

    if (items.count > ICE__MAX_ITEMS) return ice__too_many_items();
    ice__piece *pieces = NULL;
    ICE__NEW(pieces, call->arena, width);
    for (size_t i = 0; i < width; i++)
        pieces[i] = (ice__piece){.vector = &call->args[i], .rows = rows};
    ICE__TRY(ice__vector_concat(call->arena, pieces, width, &items.values));
    uint32_t *picks = NULL;
    ICE__NEW(picks, call->arena, items.count);
    for (size_t i = 0; i < width; i++)
        for (size_t row = 0; row < rows; row++) picks[row * width + i] = (uint32_t)(i * rows + row);
    ICE__TRY(ice__vector_take(call->arena, &items.values, picks, items.count, &items.values));
    ice__return_items(call, &items);
    return NULL;
}

ice_error *ice__make_struct(const ice__call *call) {
    for (size_t i = 0; i < call->arg_count / 2; i++) call->out->children[i] = call->args[2 * i + 1];
    return NULL;
}

static ice_error *check_keys(const ice__call *call, const ice__items *keys) {
    uint32_t *firsts = NULL;
    ICE__TRY(ice__first_equals(call, keys, &keys->values, &firsts));
    for (size_t item = 0; item < keys->count; item++) {
        if (!ice__is_valid(&keys->values, item))
            return ice__fail(ICE_VALUE, "a map's key cannot be NULL");
        if (firsts[item] != item)
            return ice__fail(ICE_VALUE, "a map has the key %s twice",
                             ice__cell_describe(call->arena, &keys->values, item));
    }
    return NULL;
}

/* Leaves out the rows where the result is NULL. */
static ice_error *wanted_items(const ice__call *call, size_t arg, ice__items *out) {
    ice__vector lists = call->args[arg];
    lists.valid = call->out->valid;
    return ice__items_of(call->arena, &lists, call->rows, out);
}

ice_error *ice__make_map(const ice__call *call) {
    ice__items keys, values;
    ICE__TRY(wanted_items(call, 0, &keys));
    ICE__TRY(wanted_items(call, 1, &values));
    for (size_t row = 0; row < call->rows; row++)
        if (keys.spans[row].length != values.spans[row].length)
            return ice__fail(ICE_VALUE, "a map has %u keys but %u values", keys.spans[row].length,
                             values.spans[row].length);
    ICE__TRY(check_keys(call, &keys));
    ice__items entries = keys;
    ICE__TRY(ice__vector_new(call->arena, ice__item_type(call->out->type), 0, &entries.values));
    entries.values.children[0] = keys.values;
    entries.values.children[1] = values.values;
    ice__return_items(call, &entries);
    return NULL;
}

/* A key keeps its first place and takes its last value. */
ice_error *ice__merge_maps(const ice__call *call) {
    ice__items entries;
    uint32_t *firsts = NULL, *lasts = NULL;
    uint8_t *is_first = NULL;
    ICE__TRY(ice__items_of_all(call, &entries));
    ICE__TRY(ice__first_equals(call, &entries, &entries.values.children[0], &firsts));
    ICE__NEW(lasts, call->arena, entries.count);
    ICE__NEW(is_first, call->arena, entries.count);
    for (uint32_t item = 0; item < entries.count; item++) {
        is_first[item] = firsts[item] == item;
        lasts[item] = item;
        lasts[firsts[item]] = item;
    }
    ICE__TRY(ice__vector_take(call->arena, &entries.values, lasts, entries.count, &entries.values));
    return ice__return_flagged(call, &entries, is_first);
}

static uint64_t range_length(int64_t start, int64_t stop, int64_t step) {
    if (step > 0 && start < stop)
        return ((uint64_t)stop - (uint64_t)start - 1) / (uint64_t)step + 1;
    if (step < 0 && start > stop)
        return ((uint64_t)start - (uint64_t)stop - 1) / -(uint64_t)step + 1;
    return 0;
}

ice_error *ice__integer_range(const ice__call *call) {
    const int64_t *starts = call->args[0].values, *stops = call->args[1].values;
    const int64_t *steps = call->args[2].values;
    ice__items items = {.spans = call->out->values};
    for (size_t row = 0; row < call->rows; row++) {
        uint64_t length =
            ice__is_valid(call->out, row) ? range_length(starts[row], stops[row], steps[row]) : 0;
        ICE__TRY(ice__span_next(&items.count, length, &items.spans[row]));
    }
    ICE__TRY(ice__vector_new(call->arena, ICE__TYPE(INT64), items.count, &items.values));
    uint64_t *next = items.values.values;
    for (size_t row = 0; row < call->rows; row++)
        for (uint64_t i = 0; i < items.spans[row].length; i++)
            *next++ = (uint64_t)starts[row] + i * (uint64_t)steps[row];
    ice__return_items(call, &items);
    return NULL;
}

ice_error *ice__concat_lists(const ice__call *call) {
    ice__items items;
    ICE__TRY(ice__items_of_all(call, &items));
    ice__return_items(call, &items);
    return NULL;
}

/* As in DuckDB, a NULL list repeats to an empty one. */
ice_error *ice__repeat_list(const ice__call *call) {
    const ice__span *lists = call->args[0].values;
    const int64_t *counts = call->args[1].values;
    ice__items items = {.spans = call->out->values};
    for (size_t row = 0; row < call->rows; row++) {
        uint64_t times = ice__is_valid(call->out, row) && counts[row] > 0
                             ? ICE__MIN((uint64_t)counts[row], ICE__MAX_ITEMS + 1)
                             : 0;
        ICE__TRY(ice__span_next(&items.count, times * lists[row].length, &items.spans[row]));
    }
    call->out->valid = call->args[1].valid;
    uint32_t *picks = NULL;
    ICE__NEW(picks, call->arena, items.count);
    for (size_t row = 0, next = 0; row < call->rows; row++)
        for (size_t end = next + items.spans[row].length; next < end;)
            for (uint32_t i = 0; i < lists[row].length; i++) picks[next++] = lists[row].start + i;
    ICE__TRY(
        ice__vector_take(call->arena, call->args[0].children, picks, items.count, &items.values));
    ice__return_items(call, &items);
    return NULL;
}

ice_error *ice__flatten_lists(const ice__call *call) {
    ice__items lists, items;
    ICE__TRY(ice__items_of(call->arena, call->args, call->rows, &lists));
    ICE__TRY(ice__items_of(call->arena, &lists.values, lists.count, &items));
    uint32_t start = 0;
    for (size_t row = 0; row < call->rows; row++) {
        size_t end = lists.spans[row].start + lists.spans[row].length;
        uint32_t stop = end < lists.count ? items.spans[end].start : (uint32_t)items.count;
        lists.spans[row] = (ice__span){start, stop - start};
        start = stop;
    }
    items.spans = lists.spans;
    ice__return_items(call, &items);
    return NULL;
}

/* Shorter lists are filled up with NULLs. */
ice_error *ice__zip_lists(const ice__call *call) {
    ice__items items = {.spans = call->out->values};
    for (size_t row = 0; row < call->rows; row++) {
        uint32_t longest = 0;
        for (size_t i = 0; i < call->arg_count; i++)
            longest = ICE__MAX(longest, ice__span_at(&call->args[i], row).length);
        ICE__TRY(ice__span_next(&items.count, longest, &items.spans[row]));
    }
    uint32_t *picks = NULL;
    ICE__NEW(picks, call->arena, items.count);
    ICE__TRY(ice__vector_new(call->arena, ice__item_type(call->out->type), 0, &items.values));
    for (size_t i = 0; i < call->arg_count; i++) {
        for (size_t row = 0, next = 0; row < call->rows; row++) {
            ice__span span = ice__span_at(&call->args[i], row);
            for (uint32_t at = 0; at < items.spans[row].length; at++)
                picks[next++] = at < span.length ? span.start + at : ICE__NO_ITEM;
        }
        ICE__TRY(ice__take_or_null(call->arena, call->args[i].children, picks, items.count,
                                   &items.values.children[i]));
    }
    ice__return_items(call, &items);
    return NULL;
}
