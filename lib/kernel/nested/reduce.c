/* One value from each list. NULL items are skipped, and a list without others gives NULL. */
#include "column/cell.h"
#include "column/format.h"
#include "kernel/nested/items.h"
#include "kernel/nested/kernels.h"
#include "kernel/sort.h"

static ice_error *sum_floats(const ice__call *call, bool as_mean) {
    const ice__vector *items = call->args[0].children;
    const double *values = items->values;
    double *out = call->out->values;
    ICE__NEW(call->out->valid, call->arena, call->rows);
    for (size_t row = 0; row < call->rows; row++) {
        ice__span span = ice__span_at(call->args, row);
        double sum = 0;
        uint32_t count = 0;
        for (size_t item = span.start; item < span.start + span.length; item++) {
            if (!ice__is_valid(items, item)) continue;
            sum += values[item];
            count++;
        }
        out[row] = as_mean ? sum / count : sum;
        call->out->valid[row] = count > 0;
    }
    return NULL;
}

ICE__INLINE ice_error *sum_exactly(const ice__call *call, bool is_wide) {
    const ice__vector *items = call->args[0].children;
    ice__i128 most = is_wide ? ice__power_of_ten(ICE__MAX_DECIMAL_DIGITS) - 1 : INT64_MAX;
    ICE__NEW(call->out->valid, call->arena, call->rows);
    for (size_t row = 0; row < call->rows; row++) {
        ice__span span = ice__span_at(call->args, row);
        ice__i128 sum = 0;
        bool any = false, overflowed = false;
        for (size_t item = span.start; item < span.start + span.length; item++) {
            if (items->valid && !items->valid[item]) continue;
            if (is_wide)
                overflowed |= __builtin_add_overflow(sum, ice__cell_integer(items, item), &sum);
            else
                sum += ((const int64_t *)items->values)[item];
            any = true;
        }
        if (overflowed || sum > most || sum < -most - !is_wide)
            return ice__fail(ICE_VALUE, "the sum of %s overflows %s",
                             ice__cell_describe(call->arena, call->args, row),
                             ice__type_name(call->arena, call->out->type));
        if (is_wide)
            ((ice__i128 *)call->out->values)[row] = sum;
        else
            ((int64_t *)call->out->values)[row] = (int64_t)sum;
        call->out->valid[row] = any;
    }
    return NULL;
}

/* Each sum is a difference of running totals, which needs no loop over its list. Not `*done` if an
 * item is NULL or has over 32 bits, so that a sum might overflow. */
static ice_error *sum_small_integers(const ice__call *call, bool *done) {
    ice__items items;
    ICE__TRY(ice__items_of(call->arena, call->args, call->rows, &items));
    if (items.values.valid) return NULL;
    const uint64_t *values = items.values.values;
    uint64_t *totals = NULL, *out = call->out->values, total = 0, excess = 0;
    ICE__NEW(totals, call->arena, items.count + 1);
    totals[0] = 0;
    for (size_t item = 0, count = items.count; item < count; item++) {
        excess |= values[item] - (uint64_t)INT32_MIN;
        totals[item + 1] = total += values[item];
    }
    *done = !(excess >> 32);
    uint8_t *valid = NULL;
    ICE__NEW(valid, call->arena, call->rows);
    for (size_t row = 0, rows = call->rows; row < rows; row++) {
        ice__span span = items.spans[row];
        out[row] = totals[span.start + span.length] - totals[span.start];
        valid[row] = span.length > 0;
    }
    call->out->valid = valid;
    return NULL;
}

ice_error *ice__list_sum(const ice__call *call) {
    if (call->out->type->storage == ICE__F64) return sum_floats(call, false);
    if (call->out->type->storage == ICE__I128) return sum_exactly(call, true);
    bool done = false;
    ICE__TRY(sum_small_integers(call, &done));
    return done ? NULL : sum_exactly(call, false);
}

ice_error *ice__list_mean(const ice__call *call) { return sum_floats(call, true); }

/* Gives each list's item with the least word, of those that are not NULL. Equal words are settled
 * by the items' order, times `direction`, and then by place. */
static ice_error *return_least(const ice__call *call, const ice__items *items,
                               const uint64_t *words, int direction) {
    const ice__vector *values = &items->values;
    uint32_t *picks = NULL;
    ICE__NEW(picks, call->arena, call->rows);
    for (size_t row = 0; row < call->rows; row++) {
        uint32_t best = ICE__NO_ITEM;
        uint64_t least = UINT64_MAX;
        ice__span span = items->spans[row];
        for (uint32_t item = span.start; item < span.start + span.length; item++) {
            if (values->valid && !values->valid[item]) continue;
            bool wins = words[item] < least;
            if (ICE__UNLIKELY(words[item] == least))
                wins = best == ICE__NO_ITEM ||
                       (direction && direction * ice__cell_compare(values, item, values, best) < 0);
            best ^= (best ^ item) & -(uint32_t)wins;
            least = ICE__MIN(least, words[item]);
        }
        picks[row] = best;
    }
    return ice__take_or_null(call->arena, values, picks, call->rows, call->out);
}

/* For int64 without NULLs. Flipping all bits turns the greatest into the least. */
static ice_error *integer_extremes(const ice__call *call, const ice__items *items, int64_t flip) {
    enum { STRIDE = 8 };
    const int64_t *values = items->values.values;
    int64_t *out = call->out->values;
    uint8_t *valid = NULL;
    ICE__NEW(valid, call->arena, call->rows);
    for (size_t row = 0, rows = call->rows; row < rows; row++) {
        ice__span span = items->spans[row];
        int64_t least = INT64_MAX;
        /* In whole strides, which repeat the last item, so that short lists take no branch. */
        size_t end = span.start + span.length, last = end - (end > 0), item = span.start;
        do {
            for (size_t i = 0; i < STRIDE; i++)
                least = ICE__MIN(least, values[ICE__MIN(item + i, last)] ^ flip);
        } while ((item += STRIDE) < end);
        out[row] = least ^ flip;
        valid[row] = span.length > 0;
    }
    call->out->valid = valid;
    return NULL;
}

static ice_error *list_extreme(const ice__call *call, bool is_max) {
    ice__items items;
    uint64_t *words = NULL;
    ICE__TRY(ice__items_of(call->arena, call->args, call->rows, &items));
    if (items.values.type->storage == ICE__I64 && !items.values.valid && items.count)
        return integer_extremes(call, &items, -(int64_t)is_max);
    ICE__NEW(words, call->arena, items.count);
    ice__sort_words(call->isa, &(ice__sort_key){items.values, is_max}, items.count, words);
    return return_least(call, &items, words, is_max ? -1 : 1);
}

ice_error *ice__list_min(const ice__call *call) { return list_extreme(call, false); }
ice_error *ice__list_max(const ice__call *call) { return list_extreme(call, true); }

/* Of equally common items, the first. */
ice_error *ice__list_mode(const ice__call *call) {
    ice__items items;
    uint32_t *firsts = NULL;
    uint64_t *words = NULL;
    ICE__TRY(ice__items_of(call->arena, call->args, call->rows, &items));
    ICE__TRY(ice__first_equals(call, &items, &items.values, &firsts));
    ICE__NEW(words, call->arena, items.count);
    for (size_t item = 0; item < items.count; item++) {
        words[item] = ICE__MAX_ITEMS;
        words[firsts[item]]--;
    }
    return return_least(call, &items, words, 0);
}
