/* Any aggregate with a state, over moving frames, through its own step, merge and finish. */
#include "exec/window/function.h"
#include "kernel/masks.h"

static const uint32_t first_group = 0;

/* Steps each accepted row into the state of its own number if `apart`, and else into the first. */
static ice_error *step(const ice__window_function *self, ice__worker *worker,
                       const ice__operands *rows, ice__states states, bool apart) {
    ice__arena *arena = &worker->scratch;
    size_t count = rows->count, arg_count = self->term->args.count;
    uint32_t *picks = NULL;
    ice__vector *args = NULL;
    ICE__NEW(picks, arena, count + 64);
    ICE__NEED(args = ice__arena_copy(arena, rows->args, arg_count + 1, sizeof *args));
    if (rows->kept)
        count =
            ICE__FOR_ISA(ice__masks, self->aggregator.isa)->select(rows->kept, NULL, count, picks);
    else
        for (size_t i = 0; i < count; i++) picks[i] = (uint32_t)i;
    for (size_t i = 0; rows->kept && i < arg_count; i++)
        ICE__TRY(ice__vector_take(arena, &args[i], picks, count, &args[i]));
    if (self->aggregator.wants_position) {
        ICE__TRY(ice__vector_new(arena, ICE__TYPE(INT64), count, &args[arg_count]));
        int64_t *positions = args[arg_count].values;
        uint32_t first_count = rows->first.end - rows->first.first;
        for (size_t i = 0; i < count; i++)
            positions[i] = picks[i] < first_count ? rows->first.first + picks[i]
                                                  : rows->second.first + (picks[i] - first_count);
    }
    ice__batch all = {args, arg_count + self->aggregator.wants_position, count};
    return ice__step_in_batches(&self->aggregator, worker, states, &all, apart ? picks : NULL);
}

ice_error *ice__step_in_batches(const ice__aggregator *aggregator, ice__worker *worker,
                                ice__states states, const ice__batch *args,
                                const uint32_t *groups) {
    for (size_t done = 0; done < args->rows; done += ICE__MAX_BATCH_ROWS) {
        ice__batch some;
        ICE__TRY(ice__batch_slice(&worker->scratch, args, done,
                                  ICE__MIN(args->rows - done, ICE__MAX_BATCH_ROWS), &some));
        ice__aggregate_input input = {some.columns, some.rows, groups ? groups + done : NULL,
                                      &worker->scratch};
        ICE__TRY(aggregator->step(aggregator, states, &input));
    }
    return NULL;
}

static ice_error *absorb(const ice__window_function *self, ice__worker *worker,
                         const ice__operands *rows, void *state, ice__arena *heap) {
    return step(self, worker, rows, (ice__states){state, self->state_size, heap}, false);
}

static ice_error *merge(const ice__window_function *self, void *state, void *other,
                        ice__arena *heap) {
    return self->aggregator.merge(&self->aggregator, (ice__states){state, self->state_size, heap},
                                  &first_group, (ice__states){other, self->state_size, heap}, 1);
}

/* Makes the states of the suffixes of `values[low..high-1]`, by their lengths. */
static ice_error *make_suffixes(const ice__window_function *self, char *values, size_t low,
                                size_t high, char *suffixes, ice__arena *heap) {
    size_t size = self->state_size;
    memset(suffixes, 0, (high - low + 1) * size);
    for (size_t length = 1; length <= high - low; length++) {
        ICE__TRY(merge(self, suffixes + length * size, values + (high - length) * size, heap));
        ICE__TRY(merge(self, suffixes + length * size, suffixes + (length - 1) * size, heap));
    }
    return NULL;
}

static ice_error *slide(const ice__window_function *self, ice__worker *worker,
                        const ice__operands *rows, const ice__slide_frames *frames, void *seed,
                        ice__vector *out) {
    ice__arena *heap = &worker->scratch;
    size_t size = self->state_size;
    char *values = NULL, *suffixes = NULL, *prefix = NULL, *results = NULL;
    ICE__NEED(values = ice__arena_zeroed(heap, rows->count, size));
    ICE__NEED(suffixes = ice__arena_alloc(heap, rows->count + 1, size));
    ICE__NEED(prefix = ice__arena_alloc(heap, 1, size));
    ICE__NEED(results = ice__arena_zeroed(heap, frames->count, size));
    ICE__TRY(step(self, worker, rows, (ice__states){values, size, heap}, true));
    ice__epoch epoch = ICE__NO_EPOCH;
    for (size_t i = 0; i < frames->count; i++) {
        uint32_t low = frames->lows[i] - frames->low_base,
                 high = frames->highs[i] - frames->high_base;
        if (!ice__epoch_serves(epoch, low, high)) {
            epoch = (ice__epoch){low, high, high};
            ICE__TRY(make_suffixes(self, values, low, high, suffixes, heap));
            ICE__TRY(merge(self, memset(prefix, 0, size), seed, heap));
        }
        for (; epoch.end < high; epoch.end++)
            ICE__TRY(merge(self, prefix, values + epoch.end * size, heap));
        ICE__TRY(merge(self, results + i * size, suffixes + (epoch.pivot - low) * size, heap));
        ICE__TRY(merge(self, results + i * size, prefix, heap));
    }
    return self->aggregator.finish(&self->aggregator, (ice__states){results, size, heap},
                                   frames->count, heap, out);
}

void ice__choose_states(ice__window_function *self) {
    static const ice__window_method method = {slide, absorb, merge};
    if (!self->aggregator.step || self->term->distinct) return;
    self->method = &method;
    self->state_size = self->aggregator.state_size;
}
