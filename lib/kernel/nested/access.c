/* Looking into lists, structs and maps. */
#include "column/concat.h"
#include "kernel/masks.h"
#include "kernel/nested/items.h"
#include "kernel/nested/kernels.h"
#include "kernel/text/kernels.h"

ice_error *ice__list_length(const ice__call *call) {
    const ice__span *spans = call->args[0].values;
    int64_t *restrict out = call->out->values;
    for (size_t row = 0, rows = call->rows; row < rows; row++) out[row] = spans[row].length;
    return NULL;
}

ice_error *ice__list_item(const ice__call *call) {
    const int64_t *indexes = call->args[1].values;
    ice__vector lists = call->args[0];
    lists.valid = call->out->valid;
    uint32_t *picks = NULL;
    ICE__NEW(picks, call->arena, call->rows);
    for (size_t row = 0, rows = call->rows; row < rows; row++) {
        ice__span span = ice__span_at(&lists, row);
        uint64_t index = (uint64_t)indexes[row] + (indexes[row] < 0 ? span.length : 0);
        picks[row] = (span.start + (uint32_t)index) | -(uint32_t)(index >= span.length);
    }
    return ice__take_or_null(call->arena, lists.children, picks, call->rows, call->out);
}

ice_error *ice__slice_list(const ice__call *call) {
    const ice__span *spans = call->args[0].values;
    const int64_t *starts = call->args[1].values;
    const int64_t *stops = call->arg_count > 2 ? call->args[2].values : NULL;
    ice__items items = {call->args[0].children[0], call->args[0].item_count, call->out->values};
    for (size_t row = 0; row < call->rows; row++) {
        size_t length = spans[row].length, start = ice__slice_bound(starts[row], length);
        size_t stop = stops ? ICE__MAX(ice__slice_bound(stops[row], length), start) : length;
        items.spans[row] =
            (ice__span){(uint32_t)(spans[row].start + start), (uint32_t)(stop - start)};
    }
    ice__return_items(call, &items);
    return NULL;
}

static const ice__vector *keys_of(const ice__call *call, const ice__items *items) {
    return call->args[0].type->kind == ICE__MAP ? items->values.children : &items->values;
}

/* For one list that all rows look into. With the rows' values put after its keys, each value's
 * first equal is its answer. */
static ice_error *find_in_constant(const ice__call *call, ice__items *items, uint32_t **out) {
    ICE__TRY(ice__items_of(call->arena, call->args, 1, items));
    ice__piece pieces[] = {{keys_of(call, items), 0, items->count},
                           {&call->args[1], 0, call->rows}};
    ice__span whole;
    ice__items all = {.spans = &whole};
    ICE__TRY(ice__span_next(&all.count, items->count + call->rows, &whole));
    ICE__TRY(ice__vector_concat(call->arena, pieces, 2, &all.values));
    uint32_t *firsts = NULL;
    ICE__TRY(ice__first_equals(&(ice__call){.rows = 1, .arena = call->arena}, &all, &all.values,
                               &firsts));
    *out = firsts += items->count;
    for (size_t row = 0; row < call->rows; row++)
        if (firsts[row] >= items->count || !ice__is_valid(call->out, row))
            firsts[row] = ICE__NO_ITEM;
    ICE__NEW_ZEROED(items->spans, call->arena, call->rows);
    return NULL;
}

/* For each row, the first of its items whose key is the second argument, or ICE__NO_ITEM. */
static ice_error *find_items(const ice__call *call, ice__items *items, uint32_t **out) {
    if (call->args[0].constant) return find_in_constant(call, items, out);
    ICE__TRY(ice__items_of(call->arena, call->args, call->rows, items));
    const ice__vector *keys = keys_of(call, items);
    uint32_t *owners = NULL, *found = NULL, *hits = NULL;
    uint8_t *same = NULL;
    ICE__TRY(ice__match_items(call, items, keys, &owners, &same));
    ICE__NEW(hits, call->arena, items->count + 64);
    ICE__NEW(found, call->arena, call->rows);
    memset(found, 0xFF, call->rows * sizeof *found);
    size_t count =
        ICE__FOR_ISA(ice__masks, call->isa)->select(same, keys->valid, items->count, hits);
    while (count--) found[owners[hits[count]]] = hits[count];
    *out = found;
    return NULL;
}

ice_error *ice__list_position(const ice__call *call) {
    ice__items items;
    uint32_t *found = NULL;
    ICE__TRY(find_items(call, &items, &found));
    int64_t *out = call->out->values;
    for (size_t row = 0, rows = call->rows; row < rows; row++)
        out[row] = (int64_t)(found[row] - items.spans[row].start) | -(found[row] == ICE__NO_ITEM);
    return NULL;
}

ice_error *ice__list_contains(const ice__call *call) {
    ice__items items;
    uint32_t *found = NULL;
    ICE__TRY(find_items(call, &items, &found));
    uint8_t *restrict out = call->out->values;
    for (size_t row = 0, rows = call->rows; row < rows; row++)
        out[row] = found[row] != ICE__NO_ITEM;
    return NULL;
}

ice_error *ice__map_value(const ice__call *call) {
    ice__items entries;
    uint32_t *found = NULL;
    ICE__TRY(find_items(call, &entries, &found));
    return ice__take_or_null(call->arena, &entries.values.children[1], found, call->rows,
                             call->out);
}

ice_error *ice__struct_field(const ice__call *call) {
    uint8_t *valid = call->out->valid;
    *call->out = call->args[0].children[*(const size_t *)call->options];
    if (!valid) return NULL;
    call->out->constant = false;
    ICE__TRY(ice__vector_own_validity(call->arena, call->out, call->rows));
    ICE__FOR_ISA(ice__masks, call->isa)
        ->both(call->out->valid, call->out->valid, valid, call->rows);
    return NULL;
}

ice_error *ice__entry_fields(const ice__call *call) {
    const ice__vector *maps = call->args;
    size_t field = *(const size_t *)call->options;
    ice__return_items(
        call, &(ice__items){maps->children->children[field], maps->item_count, maps->values});
    return NULL;
}
