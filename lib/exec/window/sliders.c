/* The common aggregates of numbers over moving frames, through kernel/window/slide.h. */
#include <math.h>

#include "exec/window/function.h"
#include "kernel/aggregate/aggregates.h"
#include "kernel/masks.h"

/* Deviations are summed from one value of a frame, which is exact enough for frames up to this. */
#define LONGEST_DEVIATION_FRAME 4096

typedef enum outcome { COUNT, SUM, MEAN, SMALLEST, LARGEST, VARIANCE, DEVIATION } outcome;

typedef struct recipe {
    outcome outcome;
    ice__slider_kind slider;
} recipe;

typedef struct state {
    ice__slide_state value;
    uint32_t count;
} state;

static const ice__slider *slider_of(const ice__window_function *self) {
    const recipe *how = self->detail;
    return &ICE__FOR_ISA(ice__slides, self->aggregator.isa)->sliders[how->slider];
}

static void to_doubles(const ice__vector *vector, size_t rows, double *restrict out) {
#define TO_DOUBLES(STORAGE, T)                                                                     \
    case ICE__##STORAGE:                                                                           \
        for (size_t i = 0; i < rows; i++) out[i] = (double)((const T *)vector->values)[i];         \
        break;
    switch (vector->type->storage) {
        ICE__INTEGER_STORAGES(TO_DOUBLES)
        ICE__FLOAT_STORAGES(TO_DOUBLES)
    default: break;
    }
}

/* The first argument as the slider takes it, and the rows that count. */
static ice_error *read_values(const ice__window_function *self, ice__worker *worker,
                              const ice__operands *rows, const void **values,
                              const uint8_t **counted) {
    const recipe *how = self->detail;
    ice__isa isa = self->aggregator.isa;
    ice__vector arg = rows->args[0];
    size_t count = rows->count;
    ICE__TRY(ice__counted_rows(worker, rows, counted));
    if (how->outcome == COUNT) return NULL;
    bool as_doubles = how->slider == ICE__SLIDE_FLOAT_SUM || how->slider == ICE__SLIDE_DEVIATIONS;
    bool as_it_is = how->slider != ICE__SLIDE_LARGEST &&
                    arg.type->storage == (as_doubles ? ICE__F64 : ICE__I64);
    *values = arg.values;
    if (as_it_is && !*counted) return NULL;

    uint64_t *room = NULL;
    ICE__NEW(room, &worker->scratch, count);
    arg.valid = NULL;
    if (how->slider == ICE__SLIDE_LARGEST)
        ice__sort_words(isa, &(ice__sort_key){arg, how->outcome == SMALLEST}, count, room);
    else if (as_doubles && !as_it_is)
        to_doubles(&arg, count, (double *)room);
    else if (!as_it_is)
        (void)ICE__FOR_ISA(ice__masks, isa)->widen(&arg, count, (int64_t *)room);
    const uint64_t *words = as_it_is ? arg.values : room;
    const uint8_t *valid = *counted;
    for (size_t i = 0; valid && i < count; i++) room[i] = words[i] & -(uint64_t)valid[i];
    *values = room;
    return NULL;
}

static ice_error *absorb(const ice__window_function *self, ice__worker *worker,
                         const ice__operands *rows, void *untyped_state, ice__arena *heap) {
    (void)heap;
    state *into = untyped_state;
    const void *values = NULL;
    const uint8_t *counted = NULL;
    ICE__TRY(read_values(self, worker, rows, &values, &counted));
    uint32_t count = counted ? 0 : (uint32_t)rows->count;
    for (size_t i = 0; counted && i < rows->count; i++) count += counted[i];
    into->count += count;
    if (values) slider_of(self)->absorb(&into->value, values, counted, rows->count);
    return NULL;
}

static ice_error *merge(const ice__window_function *self, void *untyped_state, void *other,
                        ice__arena *heap) {
    (void)heap;
    state *into = untyped_state;
    const state *from = other;
    into->count += from->count;
    slider_of(self)->merge(&into->value, &from->value);
    return NULL;
}

/* Counts are exact, so these can be differences. */
static ice_error *count_frames(ice__arena *arena, const uint8_t *counted, size_t rows,
                               ice__slide_frames frames, uint32_t seed, int32_t *restrict out) {
    if (!counted) {
        seed += frames.low_base - frames.high_base;
        for (size_t i = 0; i < frames.count; i++)
            out[i] = (int32_t)(frames.highs[i] - frames.lows[i] + seed);
        return NULL;
    }
    uint32_t *before = NULL;
    ICE__NEW(before, arena, rows + 1);
    uint32_t count = before[0] = 0;
    for (size_t i = 0; i < rows; i++) before[i + 1] = count += counted[i];
    for (size_t i = 0; i < frames.count; i++)
        out[i] = (int32_t)(before[frames.highs[i] - frames.high_base] -
                           before[frames.lows[i] - frames.low_base] + seed);
    return NULL;
}

/* How many values a variance loses from its divisor. */
static int32_t lost_values(const ice__window_function *self) {
    const recipe *how = self->detail;
    return how->outcome >= VARIANCE &&
           ((const ice__moment_options *)self->aggregator.options)->of_sample;
}

static void finish(const ice__window_function *self, const int32_t *counts, size_t rows,
                   void *results, ice__vector *out) {
    const recipe *how = self->detail;
    int32_t lost = lost_values(self);
    uint8_t *restrict valid = out->valid;
    double *restrict reals = out->values;
    for (size_t i = 0; i < rows; i++) valid[i] = counts[i] > lost;
    if (how->slider == ICE__SLIDE_LARGEST)
        ice__values_of_words(results, rows, how->outcome == SMALLEST, out);
    else if (how->outcome != SUM)
        for (size_t i = 0; i < rows; i++) reals[i] /= counts[i] - lost;
    if (how->outcome == DEVIATION)
        for (size_t i = 0; i < rows; i++) reals[i] = sqrt(reals[i]);
}

static ice_error *slide(const ice__window_function *self, ice__worker *worker,
                        const ice__operands *rows, const ice__slide_frames *frames,
                        void *untyped_seed, ice__vector *out) {
    const recipe *how = self->detail;
    const state *seed = untyped_seed;
    const ice__slider *slider = slider_of(self);
    ice__arena *arena = &worker->scratch;
    ice__arena_mark mark = ice__arena_here(arena);
    const void *values = NULL;
    const uint8_t *counted = NULL;
    int32_t *counts = NULL;
    ICE__TRY(read_values(self, worker, rows, &values, &counted));
    ICE__NEW(counts, arena, frames->count);
    ICE__TRY(count_frames(arena, counted, rows->count, *frames, seed->count, counts));
    if (how->outcome == COUNT) {
        for (size_t i = 0; i < frames->count; i++) ((int64_t *)out->values)[i] = counts[i];
    } else {
        size_t longest = ICE__MIN(rows->count, ice__framing_most_rows(&self->framing));
        void *room = NULL, *results = out->values;
        ICE__NEED(room = ice__arena_alloc(arena, longest + 1, slider->state_size));
        if (out->type->width < sizeof(uint64_t))
            ICE__NEED(results = ice__arena_alloc(arena, frames->count, sizeof(uint64_t)));
        if (!slider->slide(values, counted, frames, &seed->value, room, results))
            return ice__fail(ICE_VALUE,
                             "integer overflow: a sum over a window does not fit in int64");
        finish(self, counts, frames->count, results, out);
    }
    ice__arena_rewind(arena, mark);
    return NULL;
}

static const recipe *choose_sum(const ice__type *arg, const ice__type *result) {
    static const recipe floats = {SUM, ICE__SLIDE_FLOAT_SUM},
                        integers = {SUM, ICE__SLIDE_INTEGER_SUM},
                        decimals = {SUM, ICE__SLIDE_WIDE_SUM};
    if (ice__is_float(arg)) return &floats;
    return result->storage == ICE__I128  ? &decimals
           : result->storage == ICE__I64 ? &integers
                                         : NULL;
}

static const recipe *choose_recipe(const ice__window_function *self) {
    static const recipe count = {COUNT}, mean = {MEAN, ICE__SLIDE_FLOAT_SUM},
                        smallest = {SMALLEST, ICE__SLIDE_LARGEST},
                        largest = {LARGEST, ICE__SLIDE_LARGEST},
                        variance = {VARIANCE, ICE__SLIDE_DEVIATIONS},
                        deviation = {DEVIATION, ICE__SLIDE_DEVIATIONS};
    const ice__term *term = self->term;
    if (term->distinct) return NULL;
    if (ice__analytic_calls(term, "count")) return &count;
    const ice__type *arg = term->args.count ? term->args.items[0]->type : ICE__TYPE(NULL);
    if (arg->kind == ICE__NULL || !(ice__stored_as_integer(arg) || ice__is_float(arg))) return NULL;
    if (ice__analytic_calls(term, "sum")) return choose_sum(arg, term->type);
    if (ice__analytic_calls(term, "min") || ice__analytic_calls(term, "all")) return &smallest;
    if (ice__analytic_calls(term, "max") || ice__analytic_calls(term, "any")) return &largest;
    if (arg->kind > ICE__FLOAT64 || term->type->kind != ICE__FLOAT64) return NULL;
    if (ice__analytic_calls(term, "mean")) return &mean;
    if (ice__framing_most_rows(&self->framing) > LONGEST_DEVIATION_FRAME) return NULL;
    return ice__analytic_calls(term, "var")   ? &variance
           : ice__analytic_calls(term, "std") ? &deviation
                                              : NULL;
}

void ice__choose_slider(ice__window_function *self) {
    static const ice__window_method method = {slide, absorb, merge};
    self->detail = choose_recipe(self);
    if (!self->detail) return;
    self->method = &method;
    self->state_size = sizeof(state);
}
