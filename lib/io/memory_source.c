#include "io/memory_source.h"

#include "column/arrow/build.h"
#include "io/sample.h"

/* Chunks with fewer rows than this, on average, cost their readers more than merging them does. */
#define SMALL_CHUNK_ROWS 512

typedef struct reader_state {
    ice__arena arena;
    ice__memo dictionaries;
} reader_state;

typedef struct chunk_stream {
    ice__stream stream;
    const ice__chunks *chunks;
    const ice__layout *layout;
    const size_t *columns;
    size_t column_count;
    size_t morsel_rows;
    reader_state *readers; /* for each worker */
    size_t reader_count;
    const ice__row_test *tests;
    size_t test_count;
} chunk_stream;

/* A batch in the making. A column is converted when a test first needs it, or at the end, and then
 * only for the rows that are left. */
typedef struct sieve {
    const chunk_stream *stream;
    ice__worker *worker;
    const struct ArrowArray *array;
    size_t start, rows;
    const uint32_t *picks; /* NULL while all rows are left */
    size_t count;
    ice__vector *vectors; /* one without a type has not been read */
} sieve;

static ice_error *read_column(sieve *self, size_t index) {
    const chunk_stream *stream = self->stream;
    ice__arrow_reader reader = {&self->worker->scratch,
                                &stream->readers[self->worker->index].dictionaries,
                                self->worker->run->settings.isa};
    size_t column = stream->columns ? stream->columns[index] : index;
    const ice__layout *layout = &stream->layout->children[column];
    const struct ArrowArray *array = self->array->children[column];
    ice__vector *out = &self->vectors[index];
    if (out->type) return NULL;
    return self->picks ? ice__arrow_read_picked(&reader, layout, array, self->start, self->rows,
                                                self->picks, self->count, out)
                       : ice__arrow_read(&reader, layout, array, self->start, self->rows, out);
}

static ice_error *apply_test(sieve *self, const ice__row_test *test) {
    ice__arena *scratch = &self->worker->scratch;
    ice__vector *tested = NULL;
    uint32_t *passed = NULL, *picks = NULL;
    size_t count = 0;
    ICE__NEW(tested, scratch, test->column_count);
    ICE__NEW(passed, scratch, self->count + 64);
    for (size_t i = 0; i < test->column_count; i++) {
        ICE__TRY(read_column(self, test->columns[i]));
        tested[i] = self->vectors[test->columns[i]];
    }
    ICE__TRY(test->select(test, self->worker,
                          &(ice__batch){tested, test->column_count, self->count}, passed, &count));
    if (count == self->count) return NULL;
    ice__batch left = {self->vectors, self->stream->column_count, self->count};
    ICE__TRY(ice__batch_pick(scratch, &left, passed, count, &left));
    self->vectors = (ice__vector *)left.columns;
    if (self->picks) {
        ICE__NEW(picks, scratch, count);
        ice__gather(picks, self->picks, sizeof *picks, passed, count);
    }
    self->picks = picks ? picks : passed;
    self->count = count;
    return NULL;
}

static ice_error *push_rows(const chunk_stream *self, ice__worker *worker,
                            const struct ArrowArray *array, size_t start, size_t rows,
                            ice__consumer *out) {
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    sieve left = {self, worker, array, (size_t)array->offset + start, rows, .count = rows};
    ICE__NEW(left.vectors, &worker->scratch, self->column_count);
    /* A constant is left alone when rows are picked. */
    for (size_t i = 0; i < self->column_count; i++)
        left.vectors[i] = (ice__vector){.constant = true};
    for (size_t i = 0; left.count && i < self->test_count; i++)
        ICE__TRY(apply_test(&left, &self->tests[i]));
    for (size_t i = 0; left.count && i < self->column_count; i++) ICE__TRY(read_column(&left, i));
    if (left.count)
        ICE__TRY(
            out->push(out, worker, &(ice__batch){left.vectors, self->column_count, left.count}));
    ice__arena_rewind(&worker->scratch, mark);
    return ice__poll(worker);
}

static ice_error *read_morsel(ice__stream *stream, ice__worker *worker, size_t morsel,
                              ice__consumer *out) {
    const chunk_stream *self = (chunk_stream *)stream;
    uint64_t row = morsel * self->morsel_rows;
    uint64_t end = ICE__MIN(row + self->morsel_rows, self->chunks->rows);
    const struct ice__placed_chunk *placed =
        &self->chunks->items[ice__chunks_find(self->chunks, row)];
    while (row < end) {
        const struct ArrowArray *array = &placed->chunk->array;
        size_t start = row - placed->first_row, left = (size_t)array->length - start;
        size_t rows = ICE__MIN(ICE__MIN(left, end - row), worker->run->settings.batch_rows);
        ICE__TRY(push_rows(self, worker, array, start, rows, out));
        row += rows;
        placed += rows == left;
    }
    return NULL;
}

static void free_readers(void *stream) {
    chunk_stream *self = stream;
    for (size_t i = 0; i < self->reader_count; i++) ice__arena_free(&self->readers[i].arena);
}

ice_error *ice__chunks_stream(ice__run *run, const ice__chunks *chunks, const ice__layout *layout,
                              const size_t *columns, size_t column_count, ice__stream **out) {
    chunk_stream *self = NULL;
    ICE__NEW(self, &run->arena, 1);
    *self = (chunk_stream){{ice__ceil_div(chunks->rows, ice__morsel_rows(run)), read_morsel},
                           chunks,
                           layout,
                           columns,
                           column_count,
                           ice__morsel_rows(run),
                           .reader_count = run->settings.threads};
    ICE__NEW(self->readers, &run->arena, self->reader_count);
    for (size_t i = 0; i < self->reader_count; i++)
        self->readers[i] =
            (reader_state){{.memory = run->settings.memory}, {.arena = &self->readers[i].arena}};
    *out = &self->stream;
    return ice__arena_defer(&run->arena, free_readers, self);
}

static ice_error *scan(ice__source *source, ice__run *run, const ice__scan *request,
                       ice__stream **out) {
    const ice__memory_source *self = (ice__memory_source *)source;
    ICE__TRY(ice__chunks_stream(run, &self->chunks, &self->layout, request->columns,
                                request->column_count, out));
    ((chunk_stream *)*out)->tests = request->tests;
    ((chunk_stream *)*out)->test_count = request->test_count;
    return NULL;
}

/* The range of a spread sample. */
static void statistics(ice__source *source, size_t column, ice__column_statistics *out) {
    const ice__memory_source *self = (ice__memory_source *)source;
    const ice__layout *layout = &self->layout.children[column];
    if (!self->chunks.rows) return;
    if (layout->encoding == ICE__ARROW_DICTIONARY)
        out->distinct =
            (double)self->chunks.items->chunk->array.children[column]->dictionary->length;
    if (layout->encoding == ICE__ARROW_DICTIONARY || layout->type->storage > ICE__F64) return;

    ice__arena arena = {0};
    for (uint64_t i = 0; i <= ICE__SAMPLE_RUNS; i++) {
        uint64_t row = (self->chunks.rows - 1) * i / ICE__SAMPLE_RUNS;
        const struct ice__placed_chunk *placed =
            &self->chunks.items[ice__chunks_find(&self->chunks, row)];
        const struct ArrowArray *array = &placed->chunk->array;
        size_t start = row - placed->first_row;
        size_t rows = ICE__MIN(ICE__SAMPLE_RUN_ROWS, (size_t)array->length - start);
        ice__vector sample;
        ice_error *error =
            ice__arrow_read(&(ice__arrow_reader){&arena}, layout, array->children[column],
                            (size_t)array->offset + start, rows, &sample);
        if (!error) ice__statistics_sample(out, source, &sample, 0, rows);
        ice_error_free(error);
    }
    ice__arena_free(&arena);
}

static const ice__source_class methods = {
    .applies_tests = true, .cheap_to_rescan = true, .scan = scan, .statistics = statistics};

ice__memory_source *ice__as_memory_source(ice__source *source) {
    return source && source->methods == &methods ? (ice__memory_source *)source : NULL;
}

static void free_chunks(void *chunks) { ice__chunks_free(chunks); }

static ice_error *create(ice__source **out) {
    ICE__NEED(*out = ice__source_new(&methods, sizeof(ice__memory_source)));
    (*out)->description = "memory";
    /* Its contents are not hashed, so it equals no other source. */
    (*out)->identity = (ice__digest){ice__new_dictionary_id(*out), (uintptr_t)*out};
    return ice__arena_defer(&(*out)->arena, free_chunks, &((ice__memory_source *)*out)->chunks);
}

static ice_error *released_on_failure(ice_error *error, ice__source **source) {
    if (error) {
        ice__source_release(*source);
        *source = NULL;
    }
    return error;
}

typedef struct merger {
    ice__consumer consumer;
    ice__chunk_builder *builder;
    ice__chunks merged;
} merger;

static ice_error *merge_batch(ice__consumer *consumer, ice__worker *worker,
                              const ice__batch *batch) {
    merger *self = (merger *)consumer;
    return ice__chunk_builder_append(self->builder, &worker->scratch, batch, &self->merged);
}

static ice_error *merge_chunks(ice__run *run, ice__memory_source *self) {
    ice__schema schema = self->source.schema;
    ice__stream *rows = NULL;
    ICE__TRY(ice__chunks_stream(run, &self->chunks, &self->layout, NULL, schema.count, &rows));
    merger into = {{merge_batch}};
    ice_error *error =
        ice__chunk_builder_create(run->settings.memory, run->settings.isa, schema, &into.builder);
    for (size_t morsel = 0; !error && morsel < rows->morsel_count; morsel++)
        error = rows->read(rows, run->workers, morsel, &into.consumer);
    if (!error) error = ice__chunk_builder_seal(into.builder, &into.merged);
    ice__chunk_builder_destroy(into.builder);
    ice__chunks_free(&self->chunks);
    self->chunks = into.merged;
    return error;
}

static ice_error *adopt_chunks(ice__run *run, ice__schema schema, ice__chunks *chunks,
                               ice__memory_source *self) {
    ice__source *source = &self->source;
    self->chunks = *chunks;
    *chunks = (ice__chunks){0};
    source->estimated_rows = (double)self->chunks.rows;
    ICE__TRY(ice__schema_copy(&source->arena, schema, &source->schema));
    const ice__type *columns = ice__struct_type(&source->arena, source->schema);
    ICE__NEED(columns);
    ICE__TRY(ice__layout_of_type(&source->arena, columns, &self->layout));
    bool small =
        self->chunks.count > 1 && self->chunks.rows / self->chunks.count < SMALL_CHUNK_ROWS;
    return small ? merge_chunks(run, self) : NULL;
}

ice_error *ice__memory_source_from_chunks(ice__run *run, ice__schema schema, ice__chunks *chunks,
                                          ice__source **out) {
    ice_error *error = create(out);
    if (!error) error = adopt_chunks(run, schema, chunks, (ice__memory_source *)*out);
    ice__chunks_free(chunks);
    return released_on_failure(error, out);
}

static ice_error *adopt_schema(const struct ArrowSchema *schema, ice__memory_source *self) {
    ice__source *source = &self->source;

    ICE__TRY(ice__layout_from_arrow(&source->arena, schema, &self->layout));
    if (self->layout.encoding != ICE__ARROW_STRUCTS)
        return ice__fail(ICE_INVALID, "a table needs Arrow struct arrays, not \"%s\"",
                         schema->format);
    source->schema = self->layout.type->children;
    const char *repeated = NULL;
    ICE__TRY(ice__schema_repeated_name(source->schema, &repeated));
    return repeated ? ice__fail(ICE_INVALID, "two columns are named \"%s\"", repeated) : NULL;
}

ice_error *ice__memory_source_for_arrow(const struct ArrowSchema *schema, ice__source **out) {
    ice_error *error = create(out);
    if (!error) error = adopt_schema(schema, (ice__memory_source *)*out);
    return released_on_failure(error, out);
}

ice_error *ice__memory_source_add(ice__source *source, struct ArrowArray *array) {
    ice__memory_source *self = (ice__memory_source *)source;
    ice_error *error = ice__arrow_check(&self->layout, array);
    if (!error && array->null_count > 0)
        error = ice__fail(ICE_INVALID, "a row of a table cannot itself be NULL");
    if (error) {
        array->release(array);
        return error;
    }
    source->estimated_rows += (double)array->length;
    return ice__chunks_add(&self->chunks, array);
}

ice_error *ice__memory_source_cell(const ice__memory_source *source, ice__arena *arena,
                                   uint64_t row, size_t column, ice__vector *out) {
    const struct ice__placed_chunk *placed =
        &source->chunks.items[ice__chunks_find(&source->chunks, row)];
    const struct ArrowArray *array = &placed->chunk->array;
    ice__arrow_reader reader = {arena, &(ice__memo){.arena = arena}};
    return ice__arrow_read(&reader, &source->layout.children[column], array->children[column],
                           (size_t)array->offset + row - placed->first_row, 1, out);
}
