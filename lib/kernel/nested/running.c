/* Carrying a total, a mean or an extreme on through a list, item by item and in order. */
#include <math.h>

#include "column/cell.h"
#include "kernel/nested/aligned.h"

/* A division takes long to finish but little time to start, so several lists go in step. */
#define LANES 4

static const uint8_t *first_null(const ice__vector *lists, size_t row) {
    ice__span span = ice__span_at(lists, row);
    const uint8_t *valid = lists->children->valid;
    return valid && span.length ? memchr(valid + span.start, 0, span.length) : NULL;
}

/* Makes the result NULL where one of these lists has a NULL item. */
static ice_error *need_items(const ice__call *call, const ice__vector *lists) {
    if (!lists->children->valid) return NULL;
    ICE__TRY(ice__vector_own_validity(call->arena, call->out, call->rows));
    for (size_t row = 0; row < call->rows; row++) call->out->valid[row] &= !first_null(lists, row);
    return NULL;
}

static ice_error *set_null(const ice__call *call, size_t row, bool *owns_validity) {
    if (!*owns_validity) ICE__TRY(ice__vector_own_validity(call->arena, call->out, call->rows));
    *owns_validity = true;
    call->out->valid[row] = 0;
    return NULL;
}

ice_error *ice__complete_list(const ice__call *call) {
    *call->out = *call->args;
    return need_items(call, call->args);
}

ice_error *ice__add_items(const ice__call *call) {
    const ice__vector *lists = &call->args[1];
    bool owns_validity = false;
    ICE__TRY(need_items(call, lists));
    for (size_t row = 0; row < call->rows; row++) {
        ice__span span = ice__span_at(lists, row);
        bool overflowed = false;
        if (call->out->type->storage == ICE__F64) {
            const double *items = (const double *)lists->children->values + span.start;
            double sum = ((const double *)call->args->values)[row];
            for (size_t i = 0; i < span.length; i++) sum += items[i];
            ((double *)call->out->values)[row] = sum;
            overflowed = !isfinite(sum);
        } else {
            const int64_t *items = (const int64_t *)lists->children->values + span.start;
            int64_t sum = ((const int64_t *)call->args->values)[row];
            for (size_t i = 0; i < span.length; i++)
                overflowed |= __builtin_add_overflow(sum, items[i], &sum);
            ((int64_t *)call->out->values)[row] = sum;
        }
        if (ICE__UNLIKELY(overflowed)) ICE__TRY(set_null(call, row, &owns_validity));
    }
    return NULL;
}

typedef struct moments {
    double count, mean_x, mean_y, moment;
} moments;

typedef enum statistic { MEAN, VARIANCE, COVARIANCE } statistic;

ICE__INLINE void advance(moments *state, double x, double y, statistic wanted) {
    double distance = x - state->mean_x;
    state->count++;
    state->mean_x += distance / state->count;
    if (wanted == MEAN) return;
    state->mean_y =
        wanted == VARIANCE ? state->mean_x : state->mean_y + (y - state->mean_y) / state->count;
    state->moment += distance * (y - state->mean_y);
}

ICE__INLINE void advance_lists(const ice__call *call, const ice__items *items, const double *xs,
                               const double *ys, moments *states, statistic wanted) {
    for (size_t first = 0; first < call->rows; first += LANES) {
        size_t lanes = ICE__MIN(LANES, call->rows - first),
               together = lanes == LANES ? SIZE_MAX : 0;
        const ice__span *spans = items->spans + first;
        moments held[LANES];
        memcpy(held, states + first, sizeof held);
        for (size_t lane = 0; lane < lanes; lane++)
            together = ICE__MIN(together, spans[lane].length);
        for (size_t i = 0; i < together; i++)
#pragma GCC unroll 4
            for (size_t lane = 0; lane < LANES; lane++)
                advance(&held[lane], xs[spans[lane].start + i], ys[spans[lane].start + i], wanted);
        memcpy(states + first, held, sizeof held);
        for (size_t lane = 0; lane < lanes; lane++) {
            moments state = states[first + lane];
            for (size_t i = together; i < spans[lane].length; i++)
                advance(&state, xs[spans[lane].start + i], ys[spans[lane].start + i], wanted);
            states[first + lane] = state;
        }
    }
}

ice_error *ice__update_moments(const ice__call *call) {
    size_t field_count = call->out->type->children.count, width = sizeof(moments) / sizeof(double);
    ice__vector values[2];
    ice__items items;
    double *states = NULL;
    ICE__TRY(ice__aligned_items(call, 1, call->out->valid, values, &items));
    ICE__NEW_ZEROED(states, call->arena, (call->rows + LANES) * width);
    for (size_t field = 0; field < field_count; field++) {
        const ice__vector *from = &call->args->children[field];
        for (size_t row = 0; row < call->rows; row++)
            states[row * width + field] =
                ice__is_valid(from, row) ? ((const double *)from->values)[row] : NAN;
    }
    const double *xs = values[0].values, *ys = values[call->arg_count - 2].values;
    if (call->arg_count == 2)
        advance_lists(call, &items, xs, xs, (moments *)states, MEAN);
    else if (xs == ys && memcmp(call->args->children[1].values, call->args->children[2].values,
                                call->rows * sizeof(double)) == 0)
        advance_lists(call, &items, xs, xs, (moments *)states, VARIANCE);
    else
        advance_lists(call, &items, xs, ys, (moments *)states, COVARIANCE);
    for (size_t field = 0; field < field_count; field++) {
        ice__vector *to = &call->out->children[field];
        ICE__TRY(ice__vector_new(call->arena, ICE__TYPE(FLOAT64), call->rows, to));
        for (size_t row = 0; row < call->rows; row++)
            ((double *)to->values)[row] = states[row * width + field];
    }
    for (size_t arg = 1; arg < call->arg_count; arg++) ICE__TRY(need_items(call, &call->args[arg]));
    return NULL;
}

/* Finding the value first keeps the loop that runs to the end free of branches. */
#define PLACE_OF_EXTREME(T, BEATS)                                                                 \
    {                                                                                              \
        const T *values = (const T *)items->values + span.start;                                   \
        T best = values[0];                                                                        \
        for (size_t i = 1; i < span.length; i++) best = values[i] BEATS best ? values[i] : best;   \
        uint32_t place = 0;                                                                        \
        while (values[place] != best) place++;                                                     \
        return place;                                                                              \
    }

static bool has_nan(const double *values, size_t count) {
    int64_t found = 0;
    for (size_t i = 0; i < count; i++) found |= values[i] != values[i] ? 1 : 0;
    return found;
}

static uint32_t place_of_extreme(const ice__vector *items, ice__span span, bool greatest,
                                 ice__storage storage) {
    if (storage == ICE__I64 && greatest) PLACE_OF_EXTREME(int64_t, >)
    if (storage == ICE__I64) PLACE_OF_EXTREME(int64_t, <)
    if (storage == ICE__F64 && greatest) PLACE_OF_EXTREME(double, >)
    if (storage == ICE__F64) PLACE_OF_EXTREME(double, <)
    if (storage == ICE__U8 && greatest) PLACE_OF_EXTREME(uint8_t, >)
    if (storage == ICE__U8) PLACE_OF_EXTREME(uint8_t, <)
    uint32_t best = 0;
    for (uint32_t i = 1; i < span.length; i++) {
        int order = ice__cell_compare(items, span.start + i, items, span.start + best);
        if (greatest ? order > 0 : order < 0) best = i;
    }
    return best;
}

ice_error *ice__place_of_extreme(const ice__call *call) {
    ice__items items;
    ICE__TRY(ice__items_of(call->arena, call->args, call->rows, &items));
    ice__storage storage = items.values.type->storage;
    if (storage == ICE__F64 && has_nan(items.values.values, items.count))
        storage = ICE__STORAGE_COUNT;
    ICE__NEW(call->out->valid, call->arena, call->rows);
    for (size_t row = 0; row < call->rows; row++) {
        bool found = items.spans[row].length && !first_null(call->args, row);
        call->out->valid[row] = found;
        ((int64_t *)call->out->values)[row] =
            found ? place_of_extreme(&items.values, items.spans[row], *(const bool *)call->options,
                                     storage)
                  : 0;
    }
    return NULL;
}

ice_error *ice__place_of_null(const ice__call *call) {
    ICE__NEW(call->out->valid, call->arena, call->rows);
    for (size_t row = 0; row < call->rows; row++) {
        const uint8_t *found = first_null(call->args, row);
        call->out->valid[row] = found != NULL;
        ((int64_t *)call->out->values)[row] =
            found ? found - call->args->children->valid - ice__span_at(call->args, row).start : 0;
    }
    return NULL;
}
