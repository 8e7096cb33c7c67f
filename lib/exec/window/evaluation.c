#include "exec/window/evaluation.h"

static bool has_frame(const ice__window_function *function) {
    return function->analytic >= ICE__NTH_VALUE;
}

/* Planning */

static void choose_method(ice__window_function *function, ice__isa isa) {
    function->aggregator = *function->term->aggregator;
    function->aggregator.isa = isa;
    ice__choose_slider(function);
    if (!function->method) ice__choose_moving_set(function);
    if (!function->method) ice__choose_states(function);
    if (!function->method) ice__choose_whole_frames(function);
}

/* An argument must not fail on the rows that `where=` rejects. */
static ice_error *guard(const ice__planner *planner, const ice__term *where,
                        const ice__term **arg) {
    if (!where || !(*arg)->can_fail || (*arg)->kind == ICE__TERM_SORT_KEY) return NULL;
    const ice__term *null = NULL;
    ICE__TRY(ice__term_literal(planner, (*arg)->type, NULL, &null));
    return ice__term_call(planner, "cases", ICE__TERMS(where, *arg, null), arg);
}

static ice_error *plan_function(ice__executor *executor, const ice__term *term,
                                ice__term_list *columns, ice__window_function *out) {
    ice__arena *arena = &executor->run->arena;
    *out = (ice__window_function){term, ice__analytic_of(term), .where = ICE__NONE};
    ICE__NEW(out->args, arena, term->args.count);
    for (size_t i = 0; i < term->args.count; i++) {
        const ice__term *arg = term->args.items[i];
        ice__sort_column column = {ICE__NONE};
        ICE__TRY(guard(&executor->planner, term->where, &arg));
        if (arg->kind != ICE__TERM_CONSTANT || (i == 0 && out->analytic != ICE__NTILE))
            ICE__TRY(ice__sort_column_of(arena, arg, columns, &column));
        out->args[i] = column.index;
    }
    if (term->where) ICE__TRY(ice__term_list_intern(arena, columns, term->where, &out->where));
    if (has_frame(out)) ICE__TRY(ice__framing_plan(executor, term, columns, &out->framing));
    if (out->analytic == ICE__AGGREGATE_OF_FRAME) choose_method(out, executor->run->settings.isa);
    return NULL;
}

static bool needs_peers(const ice__window_function *function) {
    const ice__frame_bound *bounds = function->framing.bounds;
    return (function->analytic >= ICE__RANK && function->analytic <= ICE__CUME_DIST) ||
           bounds[0].kind >= ICE__AT_PEERS || bounds[1].kind >= ICE__AT_PEERS;
}

static ice_error *read_block(ice__stream *stream, ice__worker *worker, size_t block,
                             ice__consumer *out);

ice_error *ice__evaluation_plan(ice__executor *executor, ice__terms terms, bool is_in_order,
                                ice__evaluation *out, ice__terms *needed) {
    ice__arena *arena = &executor->run->arena;
    *out = (ice__evaluation){.stream = {.read = read_block}, .function_count = terms.count};
    ice__arrangement *arrangement = &out->arrangement;
    ice__term_list columns = {0};
    ICE__NEW(out->functions, arena, terms.count);
    for (size_t i = 0; i < terms.count; i++) {
        ICE__TRY(plan_function(executor, terms.items[i], &columns, &out->functions[i]));
        arrangement->needs_peers |= needs_peers(&out->functions[i]);
    }
    arrangement->kept_count = columns.count;

    ice__terms partition = terms.items[0]->partition, order = terms.items[0]->order;
    if (is_in_order && !arrangement->needs_peers) order.count = 0;
    ice__sort_column *keys = NULL;
    ICE__NEW(keys, arena, partition.count + order.count);
    for (size_t k = 0; k < partition.count; k++)
        ICE__TRY(ice__sort_column_of(arena, partition.items[k], &columns, &keys[k]));
    for (size_t k = 0; k < order.count; k++)
        ICE__TRY(ice__sort_column_of(arena, order.items[k], &columns, &keys[partition.count + k]));
    arrangement->partition_key_count = partition.count;
    arrangement->keys = keys;
    arrangement->key_count = partition.count + order.count;
    arrangement->sort_key_count = is_in_order ? partition.count : arrangement->key_count;
    *needed = ice__terms_of(columns);
    return ice__terms_schema(executor->run, *needed, &arrangement->schema);
}

/* Preparing */

typedef struct survey {
    const ice__evaluation *evaluation;
    uint32_t *longest_frames; /* in each chunk, of the functions that need long stretches */
} survey;

static ice_error *measure_frames(const ice__window_function *function,
                                 const ice__arrangement *arrangement, ice__worker *worker,
                                 size_t chunk, uint32_t *longest) {
    ice__window_stretch stretches[3];
    size_t count = 0;
    ICE__TRY(ice__stretches_of(arrangement, worker, chunk, chunk + 1, stretches, &count));
    for (size_t s = 0; s < count; s++) {
        ice__frames frames;
        ICE__TRY(ice__frames_of(&function->framing, &stretches[s], &frames));
        for (size_t i = 0; i < stretches[s].count; i++)
            *longest = ICE__MAX(*longest, frames.highs[i] - frames.lows[i]);
    }
    return NULL;
}

static bool has_long_frames(const ice__window_function *function, const ice__run *run) {
    return function->method &&
           ice__framing_most_rows(&function->framing) > run->settings.batch_rows;
}

static ice_error *survey_chunk(void *context, ice__worker *worker, size_t chunk) {
    const survey *self = context;
    const ice__arrangement *arrangement = &self->evaluation->arrangement;
    for (size_t i = 0; i < self->evaluation->function_count; i++) {
        const ice__window_function *function = &self->evaluation->functions[i];
        ice__arena_mark mark = ice__arena_here(&worker->scratch);
        if (function->summaries)
            ICE__TRY(ice__summarize_chunk(function, arrangement, worker, chunk));
        else if (has_long_frames(function, worker->run))
            ICE__TRY(
                measure_frames(function, arrangement, worker, chunk, &self->longest_frames[chunk]));
        ice__arena_rewind(&worker->scratch, mark);
    }
    return NULL;
}

/* A block is one chunk, or enough to be half as long as the longest frame of its last. */
static void cut_blocks(ice__evaluation *self, const uint32_t *longest_frames) {
    const ice__kept *rows = self->arrangement.rows;
    size_t count = 0;
    for (size_t c = 0; c < rows->chunk_count; c++) {
        uint32_t length = rows->chunks[c].end - rows->chunks[self->blocks[count]].first;
        if (length >= longest_frames[c] / 2 || c + 1 == rows->chunk_count)
            self->blocks[++count] = c + 1;
    }
    self->stream.morsel_count = count;
}

ice_error *ice__evaluation_prepare(ice__evaluation *self, ice__run *run, ice__stream *input) {
    ICE__TRY(ice__arrange(run, input, &self->arrangement));
    ice__kept *rows = self->arrangement.rows;
    ice__arena *arena = ice__kept_arena(rows, run->workers);
    bool any_long_frames = false;
    for (size_t i = 0; i < self->function_count; i++) {
        ice__window_function *function = &self->functions[i];
        ICE__TRY(ice__framing_prepare(&function->framing, &self->arrangement));
        if (rows->chunk_count < 2 || !has_long_frames(function, run)) continue;
        any_long_frames = true;
        if (function->method->absorb)
            ICE__NEED(function->summaries =
                          ice__arena_zeroed(arena, 2 * rows->chunk_count, function->state_size));
    }
    survey chunks = {self};
    ICE__NEW_ZEROED(chunks.longest_frames, arena, rows->chunk_count);
    ICE__NEW_ZEROED(self->blocks, arena, rows->chunk_count + 1);
    if (any_long_frames) ICE__TRY(ice__parallel(run, 0, rows->chunk_count, survey_chunk, &chunks));
    cut_blocks(self, chunks.longest_frames);
    return NULL;
}

/* Evaluating */

static bool same_offset(const ice__term *a, const ice__term *b) {
    return a && b ? ice__term_equal(a, b) : a == b;
}

static bool same_frame(const ice__frame *a, const ice__frame *b) {
    return a->by_range == b->by_range && same_offset(a->start, b->start) &&
           same_offset(a->end, b->end);
}

ice_error *ice__evaluate_stretch(const ice__evaluation *self, ice__window_stretch *stretch,
                                 ice__batch *out) {
    const ice__arrangement *arrangement = &self->arrangement;
    ice__vector *columns = NULL;
    const ice__frame *framed = NULL;
    ice__frames frames;
    ICE__NEW(columns, &stretch->worker->scratch, self->function_count + 1);
    for (size_t i = 0; i < self->function_count; i++) {
        const ice__window_function *function = &self->functions[i];
        if (has_frame(function) && !(framed && same_frame(framed, &function->term->frame))) {
            ICE__TRY(ice__frames_of(&function->framing, stretch, &frames));
            framed = &function->term->frame;
        }
        if (function->method)
            ICE__TRY(ice__aggregate_frames(function, stretch, &frames, &columns[i]));
        else if (has_frame(function))
            ICE__TRY(ice__pick_in_frames(function, stretch, &frames, &columns[i]));
        else if (function->analytic >= ICE__LAG)
            ICE__TRY(ice__shift_rows(function, stretch, &columns[i]));
        else
            ICE__TRY(ice__rank_rows(function, stretch, &columns[i]));
    }
    *out = (ice__batch){columns, self->function_count, stretch->count};
    if (!arrangement->sort_key_count) return NULL;
    return ice__stretch_load(stretch, arrangement->rows->schema.count - 1, stretch->rows,
                             &columns[out->column_count++]);
}

static ice_error *read_block(ice__stream *stream, ice__worker *worker, size_t block,
                             ice__consumer *out) {
    const ice__evaluation *self = (const ice__evaluation *)stream;
    ice__window_stretch stretches[3];
    size_t count = 0;
    ICE__TRY(ice__stretches_of(&self->arrangement, worker, self->blocks[block],
                               self->blocks[block + 1], stretches, &count));
    for (size_t s = 0; s < count; s++) {
        ice__arena_mark mark = ice__arena_here(&worker->scratch);
        ice__batch results;
        ICE__TRY(ice__evaluate_stretch(self, &stretches[s], &results));
        ICE__TRY(ice__push_all(out, worker, &results));
        ice__arena_rewind(&worker->scratch, mark);
    }
    return NULL;
}
