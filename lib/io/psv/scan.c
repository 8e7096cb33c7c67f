/* A PSV file as a stream. */
#include "io/psv/reading.h"

typedef struct scan {
    ice__stream stream;
    const ice__part_scan *request;
    ice__csv_reader *reader;
    size_t fixed_count; /* of the scan's columns that come before those of the value */
} scan;

typedef struct delivery {
    const scan *scan;
    ice__consumer *out;
} delivery;

/* A parser for each thread, which serves all the files of a scan. */
typedef struct parsers {
    size_t count;
    ice__psv_compounds all[];
} parsers;

static const ice__psv_settings *settings_of(const scan *self) {
    return self->request->part->options;
}

static ice_error *read_values(const scan *self, ice__psv_batch *batch, ice__vector *out) {
    const ice__scan *wanted = &self->request->scan;
    parsers *shared = *self->request->shared;
    if (!shared) return ice__psv_read_scalars(batch, out);
    return ice__psv_read_compounds(&shared->all[batch->worker->index], batch,
                                   wanted->columns + self->fixed_count,
                                   wanted->column_count - self->fixed_count, out);
}

static ice_error *push_batch(const scan *self, ice__psv_batch *batch, ice__consumer *out) {
    const ice__scan *wanted = &self->request->scan;
    ICE__TRY(ice__psv_choose(batch));
    if (!batch->lines.count) return NULL;
    ice__vector fixed[ICE__PSV_FIRST_VALUE], *vectors;
    ICE__NEW(vectors, &batch->worker->scratch, wanted->column_count);
    ICE__TRY(ice__psv_read_times(batch, &fixed[ICE__PSV_TIME]));
    ICE__TRY(ice__psv_read_entities(batch, &fixed[ICE__PSV_ENTITY]));
    if (batch->settings->input)
        ICE__TRY(ice__psv_read_tombstones(batch, &fixed[ICE__PSV_TOMBSTONE]));
    for (size_t i = 0; i < self->fixed_count; i++) vectors[i] = fixed[wanted->columns[i]];
    if (self->fixed_count < wanted->column_count)
        ICE__TRY(read_values(self, batch, vectors + self->fixed_count));
    return out->push(out, batch->worker,
                     &(ice__batch){vectors, wanted->column_count, batch->lines.count});
}

static ice_error *visit_regular(void *context, ice__worker *worker, const ice__csv_batch *found) {
    const delivery *to = context;
    const ice__csv_spans *first = found->columns, *last = first + found->reader->field_count - 1;
    const uint32_t *second_pipes = last > first + 1 ? first[1].after : first->after;
    ice__psv_batch batch = {settings_of(to->scan),
                            worker,
                            found->text,
                            {first->base, (uint32_t *)first->before, (uint32_t *)first->after,
                             (uint32_t *)second_pipes, (uint32_t *)last->before,
                             (uint32_t *)last->after, found->rows, first->is_ascii}};
    return push_batch(to->scan, &batch, to->out);
}

static ice_error *visit_irregular(void *context, ice__worker *worker, const ice__csv_text *text,
                                  const char *start, const char *stop) {
    const delivery *to = context;
    ice__psv_batch batch = {settings_of(to->scan), worker, text};
    for (ice__arena_mark mark = ice__arena_here(&worker->scratch); start < stop;) {
        ICE__TRY(ice__psv_split(&batch, &start, stop));
        ICE__TRY(push_batch(to->scan, &batch, to->out));
        ice__arena_rewind(&worker->scratch, mark);
    }
    return NULL;
}

static ice_error *read_morsel(ice__stream *stream, ice__worker *worker, size_t morsel,
                              ice__consumer *out) {
    const scan *self = (scan *)stream;
    worker->run->bytes_parsed += ice__csv_block_share(self->reader, morsel);
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    ice_error *error =
        ice__csv_read_block(self->reader, worker, morsel, visit_regular, &(delivery){self, out});
    ice__arena_rewind(&worker->scratch, mark);
    return error;
}

static void free_parsers(void *object) {
    parsers *self = object;
    for (size_t i = 0; i < self->count; i++) ice__arena_free(&self->all[i].parser.arena);
}

static ice_error *make_parsers(ice__run *run, void **out) {
    size_t count = run->settings.threads;
    parsers *self = ice__arena_zeroed(&run->arena, 1, sizeof *self + count * sizeof *self->all);
    ICE__NEED(*out = self);
    self->count = count;
    for (size_t i = 0; i < count; i++) self->all[i].parser.arena.memory = run->settings.memory;
    return ice__arena_defer(&run->arena, free_parsers, self);
}

ice_error *ice__psv_scan(ice__run *run, const ice__part_scan *request, ice__stream **out) {
    static const size_t fields[ICE__PSV_FACT_FIELDS] = {0, 1, 2, 3};
    const ice__csv_layout *layout = request->part->state;
    const ice__scan *wanted = &request->scan;
    scan *self;
    ICE__NEW(self, &run->arena, 1);
    *self = (scan){.request = request};
    ICE__TRY(ice__csv_reader_new(&run->arena, &run->settings, layout, fields, layout->field_count,
                                 0, &self->reader));
    ice__csv_reader_aim(self->reader, request);
    self->reader->visit_irregular = visit_irregular;
    while (self->fixed_count < wanted->column_count &&
           wanted->columns[self->fixed_count] < ICE__PSV_FIRST_VALUE)
        self->fixed_count++;
    bool reads_json =
        self->fixed_count < wanted->column_count && ice__is_nested(settings_of(self)->type);
    if (reads_json && !*request->shared) ICE__TRY(make_parsers(run, request->shared));
    self->stream = (ice__stream){.morsel_count = self->reader->block_count, .read = read_morsel};
    *out = &self->stream;
    return NULL;
}
