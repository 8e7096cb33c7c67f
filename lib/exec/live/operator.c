/* The plumbing that live operators share. */
#include "exec/live/operator.h"

static void destroy(void *object) {
    ice__live *self = object;
    self->methods->destroy(self);
}

void *ice__live_new(ice__run *run, const ice__live_class *methods, const ice__node *node,
                    size_t size) {
    ice__live *self = ice__arena_zeroed(&run->arena, 1, size);
    if (!self) return NULL;
    *self = (ice__live){methods, node, run->workers, .dirty = true};
    ice_error *error = methods->destroy ? ice__arena_defer(&run->arena, destroy, self) : NULL;
    if (!error) return self;
    ice_error_free(error);
    return NULL;
}

ice_error *ice__live_connect(ice__live *from, ice__live *to, size_t side) {
    ice__live_reader *reader = NULL;
    ICE__NEW(reader, &from->worker->run->arena, 1);
    *reader = (ice__live_reader){to, side, from->readers};
    from->readers = reader;
    return NULL;
}

ice_error *ice__live_emit(void *live, const ice__delta *change) {
    ice__live *self = live;
    if (!change->batch.rows) return NULL;
    ice__arena_mark mark = ice__arena_here(&self->worker->scratch);
    self->rows_given += change->batch.rows;
    for (const ice__live_reader *reader = self->readers; reader; reader = reader->next) {
        reader->to->dirty = true;
        ICE__TRY(reader->to->methods->push(reader->to, reader->side, change));
        ice__arena_rewind(&self->worker->scratch, mark);
    }
    return NULL;
}

ice_error *ice__live_emit_own(void *live, const ice__delta *change) {
    ice__delta own = *change;
    own.batch.column_count = ((ice__live *)live)->node->schema.count;
    return ice__live_emit(live, &own);
}

ice_error *ice__delta_pick(ice__arena *arena, const ice__delta *change, const uint32_t *picks,
                           size_t count, ice__delta *out) {
    *out = *change;
    if (count == change->batch.rows) return NULL;
    if (change->weights) {
        int64_t *weights = NULL;
        ICE__NEW(weights, arena, count);
        ice__gather(weights, change->weights, sizeof *weights, picks, count);
        out->weights = weights;
    }
    return ice__batch_pick(arena, &change->batch, picks, count, &out->batch);
}

ice_error *ice__batch_beside(ice__arena *arena, const ice__batch *left, const ice__batch *right,
                             ice__batch *out) {
    size_t first = left->column_count, count = first + right->column_count;
    ice__vector *columns = NULL;
    ICE__NEW(columns, arena, count);
    for (size_t i = 0; i < count; i++)
        columns[i] = i < first ? left->columns[i] : right->columns[i - first];
    *out = (ice__batch){columns, count, left->rows};
    return NULL;
}

ice_error *ice__delta_as_batch(ice__arena *arena, const ice__delta *change, ice__batch *out) {
    ice__vector weights = {ICE__TYPE(INT64), (void *)change->weights};
    return ice__batch_beside(arena, &change->batch, &(ice__batch){&weights, 1}, out);
}

ice_error *ice__in_batches(ice__worker *worker, size_t first, size_t end,
                           ice__stretch_visitor visit, void *context) {
    size_t most = worker->run->settings.batch_rows;
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    for (size_t start = first; start < end; start += most) {
        if (start > first) ICE__TRY(ice__poll(worker));
        ICE__TRY(visit(context, start, ICE__MIN(most, end - start)));
        ice__arena_rewind(&worker->scratch, mark);
    }
    return NULL;
}

typedef struct slicer {
    ice__arena *scratch;
    const ice__delta *change;
    ice__delta_taker take;
    void *context;
} slicer;

static ice_error *take_slice(void *context, size_t first, size_t count) {
    const slicer *self = context;
    ice__delta slice = {.weights = self->change->weights ? self->change->weights + first : NULL};
    ICE__TRY(ice__batch_slice(self->scratch, &self->change->batch, first, count, &slice.batch));
    return self->take(self->context, &slice);
}

ice_error *ice__delta_in_batches(ice__worker *worker, const ice__delta *change,
                                 ice__delta_taker take, void *context) {
    return ice__in_batches(worker, 0, change->batch.rows, take_slice,
                           &(slicer){&worker->scratch, change, take, context});
}

typedef struct stream_reader {
    ice__stream *stream;
    ice__consumer *out;
} stream_reader;

static ice_error *read_morsel(void *context, ice__worker *worker, size_t morsel) {
    const stream_reader *self = context;
    return self->stream->read(self->stream, worker, morsel, self->out);
}

ice_error *ice__read_in_order(ice__run *run, ice__stream *stream, ice__consumer *out) {
    for (size_t morsel = 0; morsel < stream->morsel_count; morsel++)
        ICE__TRY(
            ice__parallel(run, morsel, morsel + 1, read_morsel, &(stream_reader){stream, out}));
    ice__stream_finish(stream);
    return NULL;
}

int64_t ice__presence_gained(const ice__bag *bag, const ice__touch *touch, void *context) {
    (void)context;
    return (ice__slot_at(bag, touch->slot)->weight != 0) - (touch->weight != 0);
}

int64_t ice__weight_gained(const ice__bag *bag, const ice__touch *touch, void *context) {
    (void)context;
    return ice__slot_at(bag, touch->slot)->weight - touch->weight;
}

typedef struct change_reader {
    const ice__bag *bag;
    ice__arena *scratch;
    ice__touch_weigher weigh;
    ice__delta_taker take;
    void *context;
} change_reader;

static ice_error *read_changes(void *context, size_t first, size_t count) {
    const change_reader *self = context;
    uint32_t *slots = NULL;
    int64_t *weights = NULL;
    size_t changed = 0;
    ICE__NEW(slots, self->scratch, count);
    ICE__NEW(weights, self->scratch, count);
    for (size_t i = first; i < first + count; i++) {
        ice__bag_look_ahead(self->bag, i);
        const ice__touch *touch = ice__touch_at(self->bag, i);
        slots[changed] = touch->slot;
        weights[changed] = self->weigh(self->bag, touch, self->context);
        changed += weights[changed] != 0;
    }
    if (!changed) return NULL;
    ice__delta change = {.weights = weights};
    ICE__TRY(ice__bag_pick(self->bag, self->scratch, slots, changed, &change.batch));
    return self->take(self->context, &change);
}

ice_error *ice__bag_changes(const ice__bag *bag, ice__worker *worker, ice__touch_weigher weigh,
                            ice__delta_taker take, void *context) {
    return ice__in_batches(worker, 0, bag->touch_count, read_changes,
                           &(change_reader){bag, &worker->scratch, weigh, take, context});
}
