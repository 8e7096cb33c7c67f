/* Resuming a fold over runs. Its states are wide and the new rows few, so those are held, sorted by
 * key, and the stored states stream past them. */
#include "column/cell.h"
#include "column/column.h"
#include "exec/fold/folder.h"
#include "exec/refresh/passing.h"
#include "exec/refresh/resumer.h"
#include "io/batch_source.h"
#include "optimize/passes.h"
#include "plan/conditions.h"
#include "plan/function.h"

/* The new rows may take this part of the memory limit. */
#define HELD_SHARE 4

typedef struct continuation {
    ice__source source; /* of the states after the new rows */
    ice__executor *executor;
    const ice__node *fold; /* with the states that keep the order */
    ice__lockstep *lockstep;
    ice__rows rows; /* the input's columns, then the keys, then the order keys */
    bool has_too_many, ties_are_early;
    ice__span *spans; /* of each key's rows */
    /* The stored states, their segment, a key of the new rows, and its number. */
    const ice__node *matched;
} continuation;

static size_t input_width(const continuation *self) { return self->fold->inputs[0]->schema.count; }

/* ---- The new rows ---------------------------------------------------------------------------- */

static ice_error *sort_by_key(const continuation *self, const ice__node **out) {
    const ice__planner *planner = &self->executor->planner;
    const ice__node *fold = self->fold;
    ice__term_list added = {0}, order = {0};
    ICE__TRY(ice__term_list_add_all(planner->arena, &added, fold->keys));
    for (size_t i = 0; i < fold->order.count; i++)
        ICE__TRY(ice__term_list_add_all(planner->arena, &added, fold->order.items[i]->args));
    ICE__TRY(ice__node_extend(planner, fold->inputs[0], ice__terms_of(added), out));
    for (size_t i = 0; i < added.count; i++) {
        const ice__term *column = NULL;
        ICE__TRY(ice__node_column(planner, *out, input_width(self) + i, &column));
        ice__term key = i < fold->keys.count ? (ice__term){ICE__TERM_SORT_KEY, column->type}
                                             : *fold->order.items[i - fold->keys.count];
        key.args = (ice__terms){&column, 1};
        ICE__TRY(ice__term_list_add(planner->arena, &order, NULL));
        ICE__TRY(ice__term_make(planner, &key, &order.items[i]));
    }
    ice__node sort = {ICE__SORT, .order = ice__terms_of(order), .limit = ICE__NO_LIMIT};
    return ice__node_over(planner, *out, sort, out);
}

typedef struct holder {
    ice__sink sink;
    continuation *continuation;
} holder;

static ice_error *hold_batch(ice__consumer *consumer, ice__worker *worker,
                             const ice__batch *batch) {
    continuation *self = ((holder *)consumer)->continuation;
    size_t room = ice__memory_limit(worker->run->settings.memory) / HELD_SHARE;
    self->has_too_many |=
        ice__rows_bytes(&self->rows) > room / 2 || self->rows.batch.rows > INT32_MAX;
    return self->has_too_many ? NULL : ice__rows_append(&self->rows, batch);
}

static void free_rows(void *rows) { ice__rows_free(rows); }

static ice_error *hold_rows(continuation *self) {
    ice__run *run = self->executor->run;
    const ice__node *sorted = NULL;
    ice__stream *stream = NULL;
    ICE__TRY(sort_by_key(self, &sorted));
    ICE__TRY(ice__arena_defer(&run->arena, free_rows, &self->rows));
    ICE__TRY(ice__rows_init(&self->rows, run->settings.memory, sorted->schema));
    ICE__TRY(ice__optimize(&self->executor->planner, sorted, &sorted));
    ICE__TRY(ice__open(self->executor, sorted, NULL, &stream));
    ice_error *error = NULL;
    for (size_t i = 0; !error && !self->has_too_many && i < stream->morsel_count; i++)
        error = ice__drain_range(run, stream, i, i + 1, &(holder){{{hold_batch}}, self}.sink);
    ice__stream_finish(stream);
    return error;
}

static bool opens_group(const ice__batch *keys, size_t row) {
    bool differs = row == 0;
    for (size_t i = 0; !differs && i < keys->column_count; i++)
        differs = ice__cell_compare(&keys->columns[i], row - 1, &keys->columns[i], row) != 0;
    return differs;
}

/* Finds the spans, and gives a scan of their keys and numbers. */
static ice_error *number_groups(continuation *self, const ice__node **out) {
    ice__arena *arena = &self->executor->run->arena;
    size_t width = self->fold->keys.count, count = 0;
    ice__batch keys = {self->rows.vectors + input_width(self), width, self->rows.batch.rows};
    uint32_t *firsts = NULL;
    ICE__NEW(firsts, arena, keys.rows + 1);
    for (size_t row = 0; row < keys.rows; row++)
        if (opens_group(&keys, row)) firsts[count++] = (uint32_t)row;
    firsts[count] = (uint32_t)keys.rows;

    ice__vector *columns = NULL;
    ice__field *fields = NULL;
    ICE__NEW(columns, arena, width + 1);
    ICE__NEW(fields, arena, width + 1);
    ICE__NEW(self->spans, arena, count);
    ICE__TRY(ice__vector_new(arena, ICE__TYPE(UINT32), count, &columns[width]));
    for (uint32_t group = 0; group < count; group++) {
        self->spans[group] = (ice__span){firsts[group], firsts[group + 1] - firsts[group]};
        ((uint32_t *)columns[width].values)[group] = group;
    }
    for (size_t i = 0; i < width; i++)
        ICE__TRY(ice__vector_take(arena, &keys.columns[i], firsts, count, &columns[i]));
    for (size_t i = 0; i <= width; i++) fields[i] = (ice__field){"", columns[i].type};
    ice__source *source = NULL;
    ICE__TRY(ice__batch_source_create(arena, (ice__schema){fields, width + 1}, &source));
    ice__batch_source_show(source, (ice__batch){columns, width + 1, count});
    return ice__node_make(&self->executor->planner, &(ice__node){ICE__SCAN, .source = source}, out);
}

/* ---- Rows that come too early ---------------------------------------------------------------- */

static int compare_by(const ice__term *key, const ice__vector *a, size_t a_row,
                      const ice__vector *b, size_t b_row) {
    int order = ice__cell_compare(a, a_row, b, b_row);
    bool has_null = !ice__is_valid(a, a_row) || !ice__is_valid(b, b_row);
    return (has_null ? key->nulls_first : key->descending) ? -order : order;
}

/* The arguments are a stored row's latest order keys and its segment, and a group's number. */
static ice_error *test_in_time(const ice__call *call) {
    const continuation *self = call->options;
    ice__terms keys = self->fold->order;
    const ice__vector *segments = &call->args[keys.count], *groups = segments + 1;
    const ice__vector *values = self->rows.vectors + input_width(self) + self->fold->keys.count;
    for (size_t row = 0; row < call->rows; row++) {
        int order = !ice__is_valid(segments, row) || !ice__is_valid(groups, row);
        for (size_t i = 0; !order && i < keys.count; i++)
            order = compare_by(keys.items[i], &values[i],
                               self->spans[((const uint32_t *)groups->values)[row]].start,
                               &call->args[i], row);
        ((uint8_t *)call->out->values)[row] = order ? order > 0 : !self->ties_are_early;
    }
    return NULL;
}

/* Keeps the rows of a join like `matched` whose new rows are in time, or else those that are not.
 */
static ice_error *filter_by_time(const continuation *self, bool in_time, const ice__node **join) {
    static const ice__function function = {"in_time", .flags = ICE__SEES_NULLS};
    const ice__planner *planner = &self->executor->planner;
    size_t segment = self->fold->schema.count, count = self->fold->order.count;
    ice__term_list columns = {0};
    const ice__term *test = NULL;
    ICE__TRY(ice__node_columns(planner, *join, &columns));
    columns.items[segment + 1] = columns.items[columns.count - 1];
    ice__term draft = {ICE__TERM_CALL,
                       ICE__TYPE(BOOL),
                       (uintptr_t)self,
                       .function = &function,
                       .args = {columns.items + segment - count, count + 2},
                       .kernel = test_in_time,
                       .detail = self};
    ICE__TRY(ice__term_make(planner, &draft, &test));
    if (!in_time) ICE__TRY(ice__term_call(planner, "not", ICE__TERMS(test), &test));
    return ice__node_over(planner, *join, (ice__node){ICE__FILTER, .terms = ICE__TERMS(test)},
                          join);
}

/* ---- The states ------------------------------------------------------------------------------ */

typedef struct state_reader {
    ice__consumer consumer;
    const continuation *continuation;
    const ice__scan *scan;
    ice__consumer *out;
} state_reader;

static ice_error *push_wanted(ice__consumer *consumer, ice__worker *worker,
                              const ice__batch *batch) {
    const state_reader *self = (state_reader *)consumer;
    return ice__push_scanned((void *)self->scan, worker, batch, self->out);
}

/* Advances the rows of `matched` that were stored, or else those whose keys are new. */
static ice_error *advance(state_reader *reader, ice__worker *worker, const ice__batch *matched,
                          bool were_stored) {
    const continuation *self = reader->continuation;
    const ice__vector *segments = &matched->columns[self->fold->schema.count];
    const ice__vector *groups = &matched->columns[matched->column_count - 1];
    uint32_t *picks = NULL, count = 0;
    ice__span *spans = NULL;
    ICE__NEW(picks, &worker->scratch, matched->rows);
    ICE__NEW(spans, &worker->scratch, matched->rows);
    for (uint32_t row = 0; row < matched->rows; row++) {
        if (ice__is_valid(segments, row) != were_stored) continue;
        spans[count] =
            ice__is_valid(groups, row)
                ? self->spans[((const uint32_t *)groups->values)[ice__entry(groups, row)]]
                : (ice__span){0};
        picks[count++] = row;
    }
    if (!count) return NULL;
    ice__batch some, rows = {self->rows.vectors, input_width(self), self->rows.batch.rows};
    ICE__TRY(ice__batch_pick(&worker->scratch, matched, picks, count, &some));
    size_t width = self->fold->keys.count;
    ice__batch keys = {some.columns + (were_stored ? 0 : self->fold->schema.count + 1), width,
                       count};
    ice__fold_groups work = {&rows, &keys, spans,
                             .states = were_stored ? some.columns + width : NULL};
    return ice__lockstep_advance(self->lockstep, worker, &work, &reader->consumer);
}

static ice_error *advance_batch(void *model, ice__worker *worker, const ice__batch *matched,
                                ice__consumer *out) {
    state_reader reader = *(state_reader *)model;
    reader.out = out;
    ICE__TRY(advance(&reader, worker, matched, true));
    return advance(&reader, worker, matched, false);
}

static ice_error *scan_states(ice__source *source, ice__run *run, const ice__scan *scan,
                              ice__stream **out) {
    const continuation *self = (continuation *)source;
    state_reader *model = NULL;
    ICE__NEW(model, &run->arena, 1);
    *model = (state_reader){{push_wanted}, self, scan};
    ICE__TRY(ice__open(self->executor, self->matched, NULL, out));
    return ice__stream_through(run, *out, advance_batch, model, out);
}

ice_error *ice__continue_fold(const ice__resumer *resumer, const ice__node *stored,
                              const ice__node **early, const ice__node **out) {
    static const ice__source_class methods = {.scan = scan_states};
    const ice__planner *planner = resumer->planner;
    const ice__node *fold = NULL, *groups = NULL;
    continuation *self = NULL;
    ICE__TRY(ice__new_input(resumer, &fold));
    ICE__TRY(ice__fold_with_order(planner, resumer->node, fold, &fold));
    ICE__NEW(self, planner->arena, 1);
    *self = (continuation){{&methods, .schema = fold->schema, .description = "resumed states",
                            .identity = ice__memo_key(self),
                            .estimated_rows = stored->source->estimated_rows},
                           resumer->executor,
                           fold,
                           .ties_are_early = resumer->state->is_interleaved};
    ICE__TRY(hold_rows(self));
    if (self->has_too_many) {
        ice__rows_free(&self->rows);
        return NULL;
    }
    ICE__TRY(number_groups(self, &groups));
    ICE__TRY(ice__lockstep_compile(self->executor, fold, &self->lockstep));

    size_t width = fold->keys.count;
    ICE__TRY(
        ice__join_on_keys(planner, ICE__JOIN_INNER, stored, (ice__terms){0}, groups, width, early));
    ICE__TRY(filter_by_time(self, false, early));
    ICE__TRY(ice__node_pick(planner, *early, NULL, width, early));
    ICE__TRY(ice__resumer_compute(resumer, *early, early));
    if (!ice__row_count_of(*early)) *early = NULL;

    ICE__TRY(ice__join_on_keys(planner, ICE__JOIN_OUTER, stored, (ice__terms){0}, groups, width,
                               &self->matched));
    if (*early) ICE__TRY(filter_by_time(self, true, &self->matched));
    ICE__TRY(ice__node_make(planner, &(ice__node){ICE__SCAN, .source = &self->source}, out));
    return ice__as_segment_zero(planner, *out, out);
}
