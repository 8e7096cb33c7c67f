/* Lists from lists: by a lambda, by leaving items out, and by sorting. */
#include <stdlib.h>

#include "base/poll.h"
#include "column/cell.h"
#include "kernel/nested/items.h"
#include "kernel/nested/kernels.h"
#include "kernel/sort.h"

/* Gives the first argument's items, and the lambda's result for each. */
static ice_error *apply_lambda(const ice__call *call, const ice__type *type, ice__items *items,
                               ice__vector *results) {
    ICE__TRY(ice__items_of(call->arena, call->args, call->rows, items));
    if (!items->count) return ice__vector_nulls(call->arena, type, 0, results);
    uint32_t *owners = NULL;
    if (call->options || !call->lambda_is_closed) ICE__TRY(ice__item_owners(call, items, &owners));
    ice__vector parameters[2] = {items->values};
    if (call->options) {
        ICE__TRY(ice__vector_new(call->arena, ICE__TYPE(INT64), items->count, &parameters[1]));
        int64_t *indexes = parameters[1].values;
        const ice__span *spans = items->spans;
        for (size_t item = 0, count = items->count; item < count; item++)
            indexes[item] = (int64_t)item - spans[owners[item]].start;
    }
    ICE__TRY(call->apply(call, parameters, owners, items->count, results));
    return ice__vector_flatten(call->arena, results, items->count, results);
}

ice_error *ice__map_list(const ice__call *call) {
    ice__items items;
    ice__vector results;
    ICE__TRY(apply_lambda(call, ice__item_type(call->out->type), &items, &results));
    items.values = results;
    ice__return_items(call, &items);
    return NULL;
}

ice_error *ice__filter_list(const ice__call *call) {
    ice__items items;
    ice__vector results;
    ICE__TRY(apply_lambda(call, ICE__TYPE(BOOL), &items, &results));
    if (!results.valid) return ice__return_flagged(call, &items, results.values);
    const uint8_t *answers = results.values;
    ICE__TRY(ice__vector_own_validity(call->arena, &results, items.count));
    for (size_t item = 0; item < items.count; item++) results.valid[item] &= answers[item];
    return ice__return_flagged(call, &items, results.valid);
}

ice_error *ice__remove_item(const ice__call *call) {
    ice__items items;
    uint32_t *owners = NULL;
    uint8_t *flags = NULL;
    ICE__TRY(ice__items_of(call->arena, call->args, call->rows, &items));
    ICE__TRY(ice__match_items(call, &items, &items.values, &owners, &flags));
    for (size_t item = 0; item < items.count; item++) flags[item] ^= 1;
    call->out->valid = call->args[0].valid;
    return ice__return_flagged(call, &items, flags);
}

static ice_error *return_unique(const ice__call *call, const ice__items *items) {
    uint32_t *firsts = NULL;
    uint8_t *flags = NULL;
    ICE__TRY(ice__first_equals(call, items, &items->values, &firsts));
    ICE__NEW(flags, call->arena, items->count);
    for (size_t item = 0, count = items->count; item < count; item++)
        flags[item] = firsts[item] == item;
    return ice__return_flagged(call, items, flags);
}

ice_error *ice__unique_items(const ice__call *call) {
    ice__items items;
    ICE__TRY(ice__items_of(call->arena, call->args, call->rows, &items));
    return return_unique(call, &items);
}

/* NULL only where both lists are. */
ice_error *ice__all_items(const ice__call *call) {
    ice__items items;
    ICE__TRY(ice__items_of_all(call, &items));
    return return_unique(call, &items);
}

ice_error *ice__common_items(const ice__call *call) {
    /* With the second list first, an item's first equal tells whether that list has it. */
    ice__call swapped = *call;
    swapped.args = (const ice__vector[]){call->args[1], call->args[0]};
    ice__items items;
    uint32_t *firsts = NULL;
    uint8_t *flags = NULL;
    ICE__TRY(ice__items_of_all(&swapped, &items));
    ICE__TRY(ice__first_equals(call, &items, &items.values, &firsts));
    ICE__NEW_ZEROED(flags, call->arena, items.count);
    for (size_t row = 0; row < call->rows; row++) {
        ice__span span = items.spans[row];
        uint32_t border = span.start + ice__span_at(&call->args[1], row).length;
        for (uint32_t item = border; item < span.start + span.length; item++)
            flags[item] = firsts[item] < border && ice__is_valid(&items.values, item);
    }
    call->out->valid = call->args[0].valid;
    return ice__return_flagged(call, &items, flags);
}

/* ---- Sorting --------------------------------------------------------------------------------- */

/* Up to this length, counting each item's predecessors beats sorting, since it never branches. */
#define SHORT_LIST 32
/* From this length on, the sorter of rows is worth setting up. */
#define LONG_LIST 128

typedef struct list_order {
    const ice__vector *values;
    const uint64_t *words; /* of ice__sort_words */
} list_order;

static int compare_items(const void *left, const void *right, void *context) {
    const list_order *by = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    if (by->words[a] != by->words[b]) return by->words[a] < by->words[b] ? -1 : 1;
    int order = ice__cell_compare(by->values, a, by->values, b);
    return order ? order : (a > b) - (a < b);
}

/* Places the items by their words, and then mends the order among equal words. */
static void sort_short_list(list_order *by, ice__span span, uint32_t *order) {
    const uint64_t *words = by->words + span.start;
    uint32_t taken = 0;
    bool has_ties = false;
    for (uint32_t i = 0; i < span.length; i++) {
        uint32_t place = 0;
        for (uint32_t other = 0; other < span.length; other++) place += words[other] < words[i];
        has_ties |= taken >> place & 1;
        place += (uint32_t)__builtin_ctz(~(taken >> place));
        taken |= 1U << place;
        order[place] = span.start + i;
    }
    for (uint32_t i = 1; has_ties && i < span.length; i++) {
        uint32_t item = order[i], at = i;
        for (; at && compare_items(&order[at - 1], &item, by) > 0; at--) order[at] = order[at - 1];
        order[at] = item;
    }
}

static ice_error *sort_long_list(const ice__call *call, list_order *by, ice__span span,
                                 uint32_t *order) {
    ice__worker *worker = ice__worker_here(); /* there is none while constants are folded */
    if (span.length < LONG_LIST || !worker) {
        for (uint32_t i = 0; i < span.length; i++) order[i] = span.start + i;
        qsort_r(order, span.length, sizeof *order, compare_items, by);
        return NULL;
    }
    ice__sort_key key = {0};
    ICE__TRY(ice__vector_slice(call->arena, by->values, span.start, &key.values));
    ICE__TRY(ice__sort_rows(worker, &key, 1, span.length, order));
    for (uint32_t i = 0; i < span.length; i++) order[i] += span.start;
    return ice__poll(worker);
}

ice_error *ice__sort_items(const ice__call *call, ice__items *items, uint32_t **out) {
    uint32_t *order = NULL;
    uint64_t *words = NULL;
    ICE__NEW(order, call->arena, items->count);
    ICE__NEW(words, call->arena, items->count);
    ice__sort_words(call->isa, &(ice__sort_key){items->values}, items->count, words);
    list_order by = {&items->values, words};
    for (size_t row = 0; row < call->rows; row++) {
        ice__span span = items->spans[row];
        if (span.length <= SHORT_LIST)
            sort_short_list(&by, span, order + span.start);
        else
            ICE__TRY(sort_long_list(call, &by, span, order + span.start));
    }
    *out = order;
    return ice__vector_take(call->arena, &items->values, order, items->count, &items->values);
}

ice_error *ice__sort_list(const ice__call *call) {
    ice__items items;
    ICE__TRY(ice__items_of(call->arena, call->args, call->rows, &items));
    ICE__TRY(ice__sort_items(call, &items, &(uint32_t *){0}));
    ice__return_items(call, &items);
    return NULL;
}

ice_error *ice__reverse_list(const ice__call *call) {
    ice__items items;
    uint32_t *picks = NULL;
    ICE__TRY(ice__items_of(call->arena, call->args, call->rows, &items));
    ICE__NEW(picks, call->arena, items.count);
    for (const ice__span *span = items.spans; span < items.spans + call->rows; span++)
        for (uint32_t i = 0; i < span->length; i++)
            picks[span->start + i] = span->start + span->length - 1 - i;
    ICE__TRY(ice__vector_take(call->arena, &items.values, picks, items.count, &items.values));
    ice__return_items(call, &items);
    return NULL;
}
