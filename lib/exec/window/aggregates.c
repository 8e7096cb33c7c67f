/* What all methods of aggregating over frames share: loading the rows that a stretch's frames
 * reach, and folding those that all of them have into one seed, from the chunks' summaries. */
#include "exec/window/function.h"
#include "kernel/masks.h"

/* Both flags at once, either of which may be NULL for all ones. */
static ice_error *both_flags(ice__worker *worker, const uint8_t *a, const uint8_t *b, size_t rows,
                             const uint8_t **out) {
    *out = a ? a : b;
    if (!a || !b) return NULL;
    uint8_t *flags = NULL;
    ICE__NEW(flags, &worker->scratch, rows);
    ICE__FOR_ISA(ice__masks, worker->run->settings.isa)->both(flags, a, b, rows);
    *out = flags;
    return NULL;
}

ice_error *ice__counted_rows(ice__worker *worker, const ice__operands *rows, const uint8_t **out) {
    return both_flags(worker, rows->args[0].valid, rows->kept, rows->count, out);
}

static ice_error *load_operands(const ice__window_function *self, const ice__kept *arranged,
                                ice__worker *worker, ice__row_range first, ice__row_range second,
                                ice__operands *out) {
    ice__arena *arena = &worker->scratch;
    ice__terms args = self->term->args;
    *out = (ice__operands){first, second, first.end - first.first + (second.end - second.first)};
    ICE__NEW_ZEROED(out->args, arena, args.count + 1);
    for (size_t i = 0; i < args.count; i++) {
        if (self->args[i] == ICE__NONE)
            ICE__TRY(
                ice__vector_repeat(arena, &args.items[i]->value, 0, out->count, &out->args[i]));
        else
            ICE__TRY(
                ice__kept_load_both(arranged, arena, self->args[i], first, second, &out->args[i]));
    }
    if (self->where == ICE__NONE) return NULL;
    ice__vector where;
    ICE__TRY(ice__kept_load_both(arranged, arena, self->where, first, second, &where));
    return both_flags(worker, where.values, where.valid, out->count, &out->kept);
}

static ice_error *absorb_rows(const ice__window_function *self, const ice__kept *arranged,
                              ice__worker *worker, ice__row_range rows, void *state,
                              ice__arena *heap) {
    if (rows.first == rows.end) return NULL;
    ice__operands operands;
    ICE__TRY(load_operands(self, arranged, worker, rows, (ice__row_range){0}, &operands));
    return self->method->absorb(self, worker, &operands, state, heap);
}

/* The rows of a chunk that its two summaries cover. If they are the same, only the first is used.
 */
static void summarized_rows(const ice__arrangement *arrangement, size_t chunk,
                            ice__row_range out[2]) {
    const ice__kept_chunk *rows = &arrangement->rows->chunks[chunk];
    struct ice__run_edges edges = ice__edges_of(arrangement, chunk)->runs[ICE__PARTITIONS];
    out[0] = (ice__row_range){rows->first, edges.head_end};
    out[1] = (ice__row_range){ICE__MAX(edges.tail_first, edges.head_end), rows->end};
}

static void *summary(const ice__window_function *self, size_t chunk, size_t which) {
    return self->summaries + (2 * chunk + which) * self->state_size;
}

ice_error *ice__summarize_chunk(const ice__window_function *self,
                                const ice__arrangement *arrangement, ice__worker *worker,
                                size_t chunk) {
    ice__row_range pieces[2];
    summarized_rows(arrangement, chunk, pieces);
    for (size_t i = 0; i < 2; i++)
        ICE__TRY(absorb_rows(self, arrangement->rows, worker, pieces[i], summary(self, chunk, i),
                             ice__kept_arena(arrangement->rows, worker)));
    return NULL;
}

/* Folds some rows of one partition into a state. */
static ice_error *make_seed(const ice__window_function *self, const ice__window_stretch *stretch,
                            ice__row_range core, void *seed) {
    const ice__kept *arranged = stretch->arrangement->rows;
    ice__arena *heap = &stretch->worker->scratch;
    for (size_t chunk = ice__kept_find(arranged, core.first); core.first < core.end; chunk++) {
        ice__row_range rows = {core.first, ICE__MIN(core.end, arranged->chunks[chunk].end)};
        ice__row_range pieces[2];
        summarized_rows(stretch->arrangement, chunk, pieces);
        size_t which = rows.first >= pieces[0].end;
        if (self->summaries && pieces[which].first == rows.first && pieces[which].end == rows.end)
            ICE__TRY(self->method->merge(self, seed, summary(self, chunk, which), heap));
        else
            ICE__TRY(absorb_rows(self, arranged, stretch->worker, rows, seed, heap));
        core.first = rows.end;
    }
    return NULL;
}

ice_error *ice__aggregate_frames(const ice__window_function *self, ice__window_stretch *stretch,
                                 const ice__frames *frames, ice__vector *out) {
    ice__worker *worker = stretch->worker;
    ice__row_range first = frames->reach, second = {0}, core = frames->core;
    ice__slide_frames relative = {
        frames->lows, frames->highs,  first.first,
        first.first,  stretch->count, stretch->is_one_partition && !self->term->frame.by_range};
    void *seed = ice__arena_zeroed(&worker->scratch, 1, self->state_size);
    ICE__NEED(seed);
    if (self->method->absorb && core.first < core.end) {
        ICE__TRY(make_seed(self, stretch, core, seed));
        second = (ice__row_range){core.end, first.end};
        first.end = core.first;
        relative.high_base += core.end - core.first;
    }
    ice__operands operands;
    ICE__TRY(load_operands(self, stretch->arrangement->rows, worker, first, second, &operands));
    ICE__TRY(ice__vector_new(&worker->scratch, self->term->type, stretch->count, out));
    ICE__TRY(ice__vector_own_validity(&worker->scratch, out, stretch->count));
    ICE__TRY(self->method->slide(self, worker, &operands, &relative, seed, out));
    if (out->valid && !out->picks && !memchr(out->valid, 0, stretch->count)) out->valid = NULL;
    return NULL;
}
