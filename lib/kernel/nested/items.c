#include "kernel/nested/items.h"

#include "base/poll.h"
#include "column/cell.h"
#include "column/concat.h"
#include "kernel/keys.h"
#include "kernel/scalar/compare.h"

ice_error *ice__too_many_items(void) {
    return ice__fail(ICE_UNSUPPORTED, "a batch of lists has over %zu items", ICE__MAX_ITEMS);
}

bool ice__items_are_one_run(const ice__vector *lists, size_t rows, size_t *first) {
    size_t row = 0;
    while (row < rows && !ice__span_at(lists, row).length) row++;
    size_t next = *first = row < rows ? ice__span_at(lists, row).start : 0;
    bool is_one_run = true;
    for (; row < rows; row++) {
        ice__span span = ice__span_at(lists, row);
        is_one_run &= (span.start == next) | !span.length;
        next += span.length;
    }
    return is_one_run;
}

ice_error *ice__items_of(ice__arena *arena, const ice__vector *lists, size_t rows,
                         ice__items *out) {
    ice__span *spans = NULL;
    size_t count = 0, first = 0;
    ICE__NEW(spans, arena, rows);
    const ice__vector own = *lists; /* a copy cannot alias the spans */
    for (size_t row = 0; row < rows; row++) {
        uint32_t length = ice__span_at(&own, row).length;
        spans[row] = (ice__span){(uint32_t)count, length};
        count += length;
    }
    if (count > ICE__MAX_ITEMS) return ice__too_many_items();
    *out = (ice__items){.count = count, .spans = spans};
    if (ice__items_are_one_run(lists, rows, &first)) {
        ICE__TRY(ice__vector_slice(arena, lists->children, first, &out->values));
        out->values.constant = false;
        return NULL;
    }
    ICE__TRY(ice__list_items(arena, lists, rows, &out->values, &out->count));
    return ice__vector_flatten(arena, &out->values, count, &out->values);
}

ice_error *ice__items_of_all(const ice__call *call, ice__items *out) {
    size_t next = 0, count = call->arg_count;
    ice__items *each = NULL;
    ice__piece *pieces = NULL;
    ICE__NEW(each, call->arena, count);
    ICE__NEW(pieces, call->arena, count);
    out->count = 0;
    for (size_t i = 0; i < count; i++) {
        ice__span place;
        ICE__TRY(ice__items_of(call->arena, &call->args[i], call->rows, &each[i]));
        ICE__TRY(ice__span_next(&out->count, each[i].count, &place));
        for (size_t row = 0; row < call->rows; row++) each[i].spans[row].start += place.start;
        pieces[i] = (ice__piece){.vector = &each[i].values, .rows = each[i].count};
    }
    ice__vector all;
    ICE__TRY(ice__vector_concat(call->arena, pieces, count, &all));
    uint32_t *picks = NULL;
    ICE__NEW(picks, call->arena, out->count);
    ICE__NEW(out->spans, call->arena, call->rows);
    for (size_t row = 0; row < call->rows; row++) {
        size_t first = next;
        for (size_t i = 0; i < count; i++)
            for (uint32_t at = 0; at < each[i].spans[row].length; at++)
                picks[next++] = each[i].spans[row].start + at;
        out->spans[row] = (ice__span){(uint32_t)first, (uint32_t)(next - first)};
    }
    return ice__vector_take(call->arena, &all, picks, out->count, &out->values);
}

ice_error *ice__item_owners(const ice__call *call, const ice__items *items, uint32_t **out) {
    enum { STRIDE = 16 }; /* written whether needed or not, so short lists take no branch */
    uint32_t *owners = NULL;
    ICE__NEW(owners, call->arena, items->count + STRIDE);
    for (uint32_t row = 0, rows = (uint32_t)call->rows; row < rows; row++) {
        ice__span span = items->spans[row];
        size_t at = 0;
        do {
            for (size_t i = 0; i < STRIDE; i++) owners[span.start + at + i] = row;
        } while ((at += STRIDE) < span.length);
    }
    *out = owners;
    return NULL;
}

ice_error *ice__match_items(const ice__call *call, const ice__items *items, const ice__vector *keys,
                            uint32_t **owners, uint8_t **same) {
    ICE__TRY(ice__item_owners(call, items, owners));
    ICE__NEW(*same, call->arena, items->count);
    if (!items->count) return NULL;
    ice__vector wanted = call->args[1];
    if (!wanted.constant || wanted.valid || ice__is_nested(wanted.type))
        ICE__TRY(ice__vector_take(call->arena, &wanted, *owners, items->count, &wanted));
    ice__compare(call->isa, ICE__IS_EQUAL, keys, &wanted, items->count, *same);
    for (size_t i = 0; (keys->valid || wanted.valid) && i < items->count; i++) {
        bool has_key = ice__is_valid(keys, i), is_wanted = ice__is_valid(&wanted, i);
        (*same)[i] = has_key && is_wanted ? (*same)[i] : has_key == is_wanted;
    }
    return NULL;
}

/* Without `keys`, equal hashes are taken for equal keys. */
ICE__INLINE ice_error *find_firsts(const ice__call *call, const ice__items *items,
                                   const uint64_t *hashes, const ice__vector *keys,
                                   uint32_t *firsts) {
    size_t longest = 0;
    for (size_t row = 0; row < call->rows; row++)
        longest = ICE__MAX(longest, items->spans[row].length);
    /* A slot holds an item's number plus one. Those of earlier lists count as free, so the table
     * is never cleared. */
    size_t mask = ice__next_power_of_two(ICE__MAX(2 * longest, 1024)) - 1;
    uint32_t *slots = NULL;
    ICE__NEW_ZEROED(slots, call->arena, mask + 1);
    for (size_t row = 0; row < call->rows; row++) {
        ice__span span = items->spans[row];
        for (uint32_t item = span.start; item < span.start + span.length; item++) {
            if (ICE__UNLIKELY((item + 1) % ICE__STEPS_A_POLL == 0)) ICE__TRY(ice__poll_here());
            size_t at = hashes[item] & mask;
            while (slots[at] > span.start &&
                   (hashes[slots[at] - 1] != hashes[item] ||
                    (keys && ice__cell_compare(keys, slots[at] - 1, keys, item))))
                at = (at + 1) & mask;
            if (slots[at] <= span.start) slots[at] = item + 1;
            firsts[item] = slots[at] - 1;
        }
    }
    return NULL;
}

ice_error *ice__first_equals(const ice__call *call, const ice__items *items,
                             const ice__vector *keys, uint32_t **out) {
    uint32_t *own = NULL;
    uint64_t *hashes = NULL;
    uint8_t *same = NULL;
    ICE__NEW(*out, call->arena, items->count);
    ICE__NEW(hashes, call->arena, items->count);
    ICE__NEW(own, call->arena, items->count);
    ICE__NEW(same, call->arena, items->count);
    ice__hash_rows(keys, 1, items->count, hashes);
    ICE__TRY(find_firsts(call, items, hashes, NULL, *out));
    for (uint32_t item = 0, count = (uint32_t)items->count; item < count; item++) own[item] = item;
    memset(same, 1, items->count);
    ice__match_rows(keys, *out, keys, own, items->count, same);
    return memchr(same, 0, items->count) ? find_firsts(call, items, hashes, keys, *out) : NULL;
}

void ice__return_items(const ice__call *call, const ice__items *items) {
    call->out->values = items->spans;
    call->out->children[0] = items->values;
    call->out->children[0].constant = false;
    call->out->item_count = items->count;
}

ice_error *ice__return_flagged(const ice__call *call, const ice__items *items,
                               const uint8_t *flags) {
    uint32_t *picks = NULL, *before = NULL, count = 0;
    ICE__NEW(picks, call->arena, items->count + 1);
    ICE__NEW(before, call->arena, items->count + 1);
    for (uint32_t item = 0, end = (uint32_t)items->count; item < end; item++) {
        before[item] = count;
        picks[count] = item;
        count += flags[item];
    }
    before[items->count] = count;
    ice__items kept = {.count = count, .spans = call->out->values};
    for (size_t row = 0; row < call->rows; row++) {
        ice__span span = items->spans[row];
        kept.spans[row] =
            (ice__span){before[span.start], before[span.start + span.length] - before[span.start]};
    }
    ICE__TRY(ice__vector_take(call->arena, &items->values, picks, count, &kept.values));
    ice__return_items(call, &kept);
    return NULL;
}

ice_error *ice__take_or_null(ice__arena *arena, const ice__vector *vector, uint32_t *picks,
                             size_t count, ice__vector *out) {
    uint8_t *valid = NULL;
    ICE__NEW(valid, arena, count);
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_item = picks[i] != ICE__NO_ITEM;
        picks[i] &= -(uint32_t)is_item;
        found += valid[i] = is_item;
    }
    if (!found) return ice__vector_nulls(arena, vector->type, count, out);
    ICE__TRY(ice__vector_take(arena, vector, picks, count, out));
    out->constant = false;
    if (found == count) return NULL;
    for (size_t i = 0; out->valid && i < count; i++) valid[i] &= out->valid[i];
    out->valid = valid;
    return NULL;
}
