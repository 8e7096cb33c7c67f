/* Scanning a mutable table. A snapshot shares the table's pages, and copies their marks. */
#include "io/mutable/store.h"
#include "io/sample.h"

typedef struct page_view {
    ice__row_page *page;
    const uint64_t *dead;
} page_view;

typedef struct snapshot {
    ice__source source;
    page_view *pages;
    size_t page_count;
} snapshot;

typedef struct page_stream {
    ice__stream stream;
    const snapshot *source;
    const ice__scan *scan;
} page_stream;

static ice_error *read_page(ice__stream *stream, ice__worker *worker, size_t morsel,
                            ice__consumer *out) {
    const page_stream *self = (page_stream *)stream;
    const page_view *view = &self->source->pages[morsel];
    ice__vector *columns = NULL;
    ICE__NEW(columns, &worker->scratch, self->scan->column_count);
    for (size_t i = 0; i < self->scan->column_count; i++)
        columns[i] = view->page->rows.vectors[self->scan->columns[i]];
    ice__batch all = {columns, self->scan->column_count, view->page->rows.batch.rows}, rows;

    size_t step = worker->run->settings.batch_rows;
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    for (size_t start = 0; start < all.rows; start += step) {
        ICE__TRY(ice__living_rows(&worker->scratch, &all, view->dead, start,
                                  ICE__MIN(step, all.rows - start), &rows,
                                  &(const uint32_t *){NULL}));
        if (rows.rows) ICE__TRY(out->push(out, worker, &rows));
        ice__arena_rewind(&worker->scratch, mark);
        ICE__TRY(ice__poll(worker));
    }
    return NULL;
}

static ice_error *scan_snapshot(ice__source *source, ice__run *run, const ice__scan *scan,
                                ice__stream **out) {
    const snapshot *self = (snapshot *)source;
    page_stream *stream = NULL;
    ICE__NEW(stream, &run->arena, 1);
    *stream = (page_stream){{self->page_count, read_page}, self, scan};
    *out = &stream->stream;
    return NULL;
}

/* The range of a spread sample, in which dead rows do no harm. */
static void snapshot_statistics(ice__source *source, size_t column, ice__column_statistics *out) {
    const snapshot *self = (snapshot *)source;
    if (!self->page_count || source->schema.fields[column].type->storage > ICE__F64) return;
    for (size_t i = 0; i <= ICE__SAMPLE_RUNS; i++) {
        const ice__batch *rows =
            &self->pages[(self->page_count - 1) * i / ICE__SAMPLE_RUNS].page->rows.batch;
        size_t count = ICE__MIN(rows->rows, ICE__SAMPLE_RUN_ROWS);
        ice__statistics_sample(out, source, &rows->columns[column],
                               (rows->rows - count) * i / ICE__SAMPLE_RUNS, count);
    }
}

static const ice__source_class snapshot_class = {
    .cheap_to_rescan = true, .scan = scan_snapshot, .statistics = snapshot_statistics};

static void release_pages(void *object) {
    const snapshot *self = object;
    for (size_t i = 0; i < self->page_count; i++) ice__page_release(self->pages[i].page);
}

static ice_error *share_pages(snapshot *self, ice__mutable *table) {
    ice__arena *arena = &self->source.arena;
    ICE__TRY(ice__source_release_with(arena, ice__source_retain(&table->source)));
    ICE__TRY(ice__arena_defer(arena, release_pages, self));
    ICE__NEW(self->pages, arena, table->page_count);
    for (size_t i = 0; i < table->page_count; i++) {
        page_view view = {table->pages[i]};
        size_t words = ice__ceil_div(view.page->rows.batch.rows, 64);
        if (view.page->dead_count)
            ICE__NEED(view.dead = ice__arena_copy(arena, view.page->dead, words, sizeof(uint64_t)));
        view.page->references++;
        self->pages[self->page_count++] = view;
    }
    return NULL;
}

ice_error *ice__mutable_snapshot(ice__mutable *table, ice__source **out) {
    ice__source *source = ice__source_new(&snapshot_class, sizeof(snapshot));
    ICE__NEED(source);
    source->schema = table->source.schema;
    source->description = table->source.description;
    source->identity = table->source.identity;
    source->estimated_rows = (double)table->rows;
    ice_error *error = share_pages((snapshot *)source, table);
    if (error) ice__source_release(source);
    *out = error ? NULL : source;
    return error;
}

/* A query pins all its tables at one instant. Whoever uses one without that gets it as it is. */
static ice_error *snapshot_now(ice__source *source, ice__source **out) {
    ice__mutable *table = (ice__mutable *)source;
    uv_mutex_lock(table->lock);
    ice_error *error = ice__mutable_snapshot(table, out);
    uv_mutex_unlock(table->lock);
    return error;
}

static ice_error *scan_table(ice__source *source, ice__run *run, const ice__scan *scan,
                             ice__stream **out) {
    ice__source *now = NULL;
    ICE__TRY(snapshot_now(source, &now));
    ICE__TRY(ice__source_release_with(&run->arena, now));
    return scan_snapshot(now, run, scan, out);
}

static void table_statistics(ice__source *source, size_t column, ice__column_statistics *out) {
    ice__source *now = NULL;
    ice_error_free(snapshot_now(source, &now));
    if (now) snapshot_statistics(now, column, out);
    ice__source_release(now);
}

const ice__source_class ice__mutable_class = {
    .cheap_to_rescan = true, .scan = scan_table, .statistics = table_statistics};
