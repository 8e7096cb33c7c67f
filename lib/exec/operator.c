/* Opening nodes, and the plumbing that operators share. */
#include "exec/operator.h"

#include "exec/kept.h"
#include "exec/progress.h"

static ice_error *open_alone(ice__executor *executor, const ice__node *node, const ice__hint *hints,
                             ice__stream **out) {
    static ice__operator *const operators[] = {
        [ICE__SCAN] = ice__open_scan,       [ICE__FILTER] = ice__open_filter,
        [ICE__PROJECT] = ice__open_project, [ICE__GROUP] = ice__open_group,
        [ICE__FOLD] = ice__open_fold,       [ICE__SORT] = ice__open_sort,
        [ICE__LIMIT] = ice__open_limit,     [ICE__JOIN] = ice__open_join,
        [ICE__UNION] = ice__open_union,     [ICE__ANALYZE] = ice__open_analyze,
        [ICE__UNNEST] = ice__open_unnest,
    };
    return operators[node->kind](executor, node, hints, out);
}

/* Parsing a file again is no slower than writing its rows to disk and reading them back. */
static bool too_large_to_keep(const ice__run *run, const ice__node *node) {
    if (node->kind != ICE__SCAN) return false;
    double bytes = node->source->estimated_rows * (double)node->schema.count * sizeof(ice__string);
    return ice__memory_tight(run->settings.memory, (size_t)ICE__MIN(2 * bytes, 1e18));
}

ice_error *ice__open(ice__executor *executor, const ice__node *node, const ice__hint *hints,
                     ice__stream **out) {
    ICE__TRY(ice__expect_rows(executor, node));
    if (!node->shared) return open_alone(executor, node, hints, out);
    ice__digest key = node->is_volatile ? ice__memo_key(node) : node->shape;
    ice__kept *rows = ice__memo_get(&executor->shared, key);
    if (!rows && too_large_to_keep(executor->run, node))
        return open_alone(executor, node, hints, out);
    if (!rows) {
        ICE__TRY(open_alone(executor, node, NULL, out));
        ICE__TRY(ice__keep_rows(executor->run, node->schema, *out, UINT64_MAX, &rows));
        ICE__TRY(ice__memo_put(&executor->shared, key, rows));
    }
    ICE__TRY(ice__kept_stream(rows, 0, UINT64_MAX, out));
    return ice__apply_hints(executor->run, hints, out);
}

static ice_error *move_hints(ice__run *run, const ice__hint *hints, const size_t *positions,
                             ice__terms terms, const ice__hint **out) {
    for (; hints; hints = hints->next) {
        const ice__term *term = hints->column < terms.count ? terms.items[hints->column] : NULL;
        size_t column = positions                                ? positions[hints->column]
                        : term && term->kind == ICE__TERM_COLUMN ? term->index
                                                                 : ICE__NONE;
        if (column == ICE__NONE) continue;
        ice__hint *moved = ice__arena_copy(&run->arena, hints, 1, sizeof *moved);
        ICE__NEED(moved);
        moved->column = column;
        *out = moved;
        out = &moved->next;
    }
    *out = NULL;
    return NULL;
}

ice_error *ice__hints_renumber(ice__run *run, const ice__hint *hints, const size_t *positions,
                               const ice__hint **out) {
    return move_hints(run, hints, positions, (ice__terms){0}, out);
}

ice_error *ice__hints_through(ice__run *run, const ice__hint *hints, ice__terms terms,
                              const ice__hint **out) {
    return move_hints(run, hints, NULL, terms, out);
}

typedef struct stepped_stream {
    ice__stream stream;
    ice__stream *input;
    ice__step step;
    void *context;
} stepped_stream;

typedef struct stepper {
    ice__consumer consumer;
    const stepped_stream *stream;
    ice__consumer *out;
} stepper;

static ice_error *push_step(ice__consumer *consumer, ice__worker *worker, const ice__batch *batch) {
    const stepper *self = (stepper *)consumer;
    return self->stream->step(self->stream->context, worker, batch, self->out);
}

static ice_error *read_stepped(ice__stream *stream, ice__worker *worker, size_t morsel,
                               ice__consumer *out) {
    const stepped_stream *self = (stepped_stream *)stream;
    stepper through = {{push_step}, self, out};
    return self->input->read(self->input, worker, morsel, &through.consumer);
}

static void finish_stepped(ice__stream *stream) {
    ice__stream_finish(((stepped_stream *)stream)->input);
}

ice_error *ice__stream_through(ice__run *run, ice__stream *input, ice__step step, void *context,
                               ice__stream **out) {
    stepped_stream *self = NULL;
    ICE__NEW(self, &run->arena, 1);
    *self =
        (stepped_stream){{input->morsel_count, read_stepped, finish_stepped}, input, step, context};
    *out = &self->stream;
    return NULL;
}

typedef struct concatenation {
    ice__stream stream;
    ice__stream **inputs;
    size_t count;
} concatenation;

static ice_error *read_concatenated(ice__stream *stream, ice__worker *worker, size_t morsel,
                                    ice__consumer *out) {
    ice__stream **input = ((concatenation *)stream)->inputs;
    for (; morsel >= (*input)->morsel_count; input++) morsel -= (*input)->morsel_count;
    return (*input)->read(*input, worker, morsel, out);
}

static void finish_concatenated(ice__stream *stream) {
    const concatenation *self = (concatenation *)stream;
    for (size_t i = 0; i < self->count; i++) ice__stream_finish(self->inputs[i]);
}

ice_error *ice__stream_concat(ice__run *run, ice__stream *const *streams, size_t count,
                              ice__stream **out) {
    concatenation *self = NULL;
    ICE__NEW(self, &run->arena, 1);
    *self = (concatenation){{0, read_concatenated, finish_concatenated},
                            ice__arena_copy(&run->arena, streams, count, sizeof(void *)),
                            count};
    ICE__NEED(self->inputs);
    for (size_t i = 0; i < count; i++) self->stream.morsel_count += streams[i]->morsel_count;
    *out = &self->stream;
    return NULL;
}
