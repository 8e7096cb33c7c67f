/* An aggregate that needs all of its values, such as collect, is given a copy of each frame. Rows
 * with the same frame share one result, and otherwise a result is about as large as its frame. */
#include "exec/window/function.h"

/* The rows of some frames, one frame after another. */
typedef struct frame_copies {
    uint32_t *rows, *starts;
    size_t count;
} frame_copies;

static ice_error *sort_frame(ice__worker *worker, const ice__sort_key *keys, size_t key_count,
                             uint32_t *rows, size_t count, const ice__sort_key **sorted_by,
                             const uint32_t **out) {
    ice__sort_key *taken = NULL;
    uint32_t *order = NULL;
    ICE__NEED(taken = ice__arena_copy(&worker->scratch, keys, key_count, sizeof *keys));
    ICE__NEW(order, &worker->scratch, count);
    for (size_t k = 0; k < key_count; k++)
        ICE__TRY(
            ice__vector_take(&worker->scratch, &keys[k].values, rows, count, &taken[k].values));
    *sorted_by = taken;
    *out = order;
    return ice__sort_rows(worker, taken, key_count, count, order);
}

/* Puts a frame's rows in the order of the aggregate's own order_by=. */
static ice_error *order_frame(const ice__window_function *self, ice__worker *worker,
                              const ice__operands *operands, uint32_t *rows, size_t count) {
    size_t first = ice__analytic_arg_count(self->term), key_count = self->term->args.count - first;
    if (!key_count) return NULL;
    ice__sort_key *keys = NULL;
    const ice__sort_key *sorted_by = NULL;
    const uint32_t *order = NULL, *unsorted = NULL;
    ICE__NEW(keys, &worker->scratch, key_count);
    for (size_t k = 0; k < key_count; k++) {
        const ice__term *key = self->term->args.items[first + k];
        keys[k] = (ice__sort_key){operands->args[first + k], key->descending, key->nulls_first};
    }
    ICE__TRY(sort_frame(worker, keys, key_count, rows, count, &sorted_by, &order));
    ICE__NEED(unsorted = ice__arena_copy(&worker->scratch, rows, count, sizeof *rows));
    ice__gather(rows, unsorted, sizeof *rows, order, count);
    return NULL;
}

/* Keeps the first row with each value. */
static ice_error *drop_repeats(ice__worker *worker, const ice__vector *values, uint32_t *rows,
                               size_t *count) {
    const ice__sort_key *key = NULL;
    const uint32_t *order = NULL;
    ICE__TRY(sort_frame(worker, &(ice__sort_key){*values}, 1, rows, *count, &key, &order));
    for (size_t i = 1; i < *count; i++)
        if (!ice__sort_compare(key, order[i - 1], key, order[i], 1)) rows[order[i]] = UINT32_MAX;
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++)
        if (rows[i] != UINT32_MAX) rows[kept++] = rows[i];
    *count = kept;
    return NULL;
}

static ice_error *copy_frame(const ice__window_function *self, ice__worker *worker,
                             const ice__operands *operands, ice__row_range frame,
                             frame_copies *copies) {
    uint32_t *rows = copies->rows + copies->starts[copies->count];
    size_t count = 0;
    for (uint32_t row = frame.first; row < frame.end; row++)
        if (!operands->kept || operands->kept[row]) rows[count++] = row;
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    ICE__TRY(order_frame(self, worker, operands, rows, count));
    if (self->term->distinct) ICE__TRY(drop_repeats(worker, operands->args, rows, &count));
    ice__arena_rewind(&worker->scratch, mark);
    copies->starts[copies->count + 1] = copies->starts[copies->count] + (uint32_t)count;
    copies->count++;
    return NULL;
}

/* For an aggregate with a state, which comes here if it takes distinct values. */
static ice_error *step_copies(const ice__aggregator *aggregator, ice__worker *worker,
                              const ice__batch *args, const frame_copies *copies,
                              ice__vector *out) {
    ice__arena *arena = &worker->scratch;
    ice__states states = {ice__arena_zeroed(arena, copies->count, aggregator->state_size),
                          aggregator->state_size, arena};
    uint32_t *groups = NULL;
    ICE__NEED(states.base);
    ICE__NEW(groups, arena, args->rows);
    for (size_t frame = 0; frame < copies->count; frame++)
        for (size_t i = copies->starts[frame]; i < copies->starts[frame + 1]; i++)
            groups[i] = (uint32_t)frame;
    ICE__TRY(ice__step_in_batches(aggregator, worker, states, args, groups));
    return aggregator->finish(aggregator, states, copies->count, arena, out);
}

static ice_error *aggregate_copies(const ice__window_function *self, ice__worker *worker,
                                   const ice__operands *operands, const frame_copies *copies,
                                   ice__vector *out) {
    ice__arena *arena = &worker->scratch;
    const ice__aggregator *aggregator = &self->aggregator;
    size_t rows = copies->starts[copies->count], arg_count = self->term->args.count;
    ice__vector *args = NULL;
    ICE__NEW(args, arena, arg_count + 1);
    for (size_t i = 0; i < arg_count; i++)
        ICE__TRY(ice__vector_take(arena, &operands->args[i], copies->rows, rows, &args[i]));
    if (aggregator->of_groups)
        return aggregator->of_groups(aggregator, args, copies->starts, copies->count, arena, out);
    ICE__TRY(ice__vector_new(arena, ICE__TYPE(INT64), rows, &args[arg_count]));
    for (size_t i = 0; i < rows; i++) ((int64_t *)args[arg_count].values)[i] = (int64_t)i;
    return step_copies(aggregator, worker,
                       &(ice__batch){args, arg_count + aggregator->wants_position, rows}, copies,
                       out);
}

static bool is_new_frame(const ice__slide_frames *frames, size_t i) {
    return !i || frames->lows[i] != frames->lows[i - 1] || frames->highs[i] != frames->highs[i - 1];
}

static ice_error *slide(const ice__window_function *self, ice__worker *worker,
                        const ice__operands *operands, const ice__slide_frames *frames, void *seed,
                        ice__vector *out) {
    (void)seed;
    uint64_t total = 0;
    for (size_t i = 0; i < frames->count; i++)
        total += is_new_frame(frames, i) ? frames->highs[i] - frames->lows[i] : 0;
    if (total > INT32_MAX)
        return ice__fail(ICE_UNSUPPORTED, "%s over these frames takes over %d values at once",
                         self->term->function->name, INT32_MAX);
    frame_copies copies = {0};
    uint32_t *picks = NULL;
    ICE__NEW(copies.rows, &worker->scratch, total);
    ICE__NEW_ZEROED(copies.starts, &worker->scratch, frames->count + 1);
    ICE__NEW(picks, &worker->scratch, frames->count);
    for (size_t i = 0; i < frames->count; i++) {
        ice__row_range frame = {frames->lows[i] - frames->low_base,
                                frames->highs[i] - frames->high_base};
        if (is_new_frame(frames, i)) ICE__TRY(copy_frame(self, worker, operands, frame, &copies));
        picks[i] = (uint32_t)copies.count - 1;
        if (i % ICE__MAX_BATCH_ROWS == 0) ICE__TRY(ice__poll(worker));
    }
    ICE__TRY(aggregate_copies(self, worker, operands, &copies, out));
    return ice__vector_take(&worker->scratch, out, picks, frames->count, out);
}

void ice__choose_whole_frames(ice__window_function *self) {
    static const ice__window_method method = {slide};
    self->method = &method;
}
