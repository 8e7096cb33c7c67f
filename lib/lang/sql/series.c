/* A source of evenly spaced integers: range(), and the one row of a SELECT without FROM. */
#include "lang/sql/lower.h"

/* A longer series has longer morsels. */
#define MOST_MORSELS 65536

typedef struct series_source {
    ice__source source;
    ice__sql_series series;
    ice__field field;
} series_source;

typedef struct series_stream {
    ice__stream stream;
    ice__sql_series series;
    size_t column_count, morsel_rows;
} series_stream;

static ice_error *read_morsel(ice__stream *stream, ice__worker *worker, size_t morsel,
                              ice__consumer *out) {
    const series_stream *self = (const series_stream *)stream;
    size_t batch_rows = worker->run->settings.batch_rows;
    uint64_t row = morsel * self->morsel_rows,
             end = row + ICE__MIN(self->morsel_rows, self->series.count - row);
    uint64_t start = (uint64_t)self->series.start, step = (uint64_t)self->series.step;
    ice__vector column;
    ICE__TRY(ice__vector_new(&worker->scratch, ICE__TYPE(INT64), batch_rows, &column));
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    while (row < end) {
        ice__batch batch = {&column, self->column_count, ICE__MIN(batch_rows, end - row)};
        for (size_t i = 0; i < batch.rows; i++)
            ((uint64_t *)column.values)[i] = start + (row + i) * step;
        ICE__TRY(out->push(out, worker, &batch));
        ice__arena_rewind(&worker->scratch, mark);
        row += batch.rows;
    }
    return NULL;
}

static ice_error *scan_series(ice__source *source, ice__run *run, const ice__scan *scan,
                              ice__stream **out) {
    ice__sql_series series = ((const series_source *)source)->series;
    size_t rows = ICE__MAX(ice__morsel_rows(run), series.count / MOST_MORSELS);
    series_stream *self = NULL;
    ICE__NEW(self, &run->arena, 1);
    *self = (series_stream){
        {ice__ceil_div(series.count, rows), read_morsel}, series, scan->column_count, rows};
    *out = &self->stream;
    return NULL;
}

static const ice__source_class series_class = {.cheap_to_rescan = true, .scan = scan_series};

ice__source *ice__sql_series_source(ice__sql_series series) {
    series_source *self = (series_source *)ice__source_new(&series_class, sizeof *self);
    if (!self) return NULL;
    self->series = series;
    self->field = (ice__field){series.column, ICE__TYPE(INT64)};
    self->source.schema = (ice__schema){&self->field, series.column != NULL};
    self->source.description = series.column ? "a series" : "one row";
    self->source.identity = (ice__digest){(uint64_t)series.start, (uint64_t)series.step};
    ice__digest_number(&self->source.identity, series.count);
    ice__digest_text(&self->source.identity, self->source.description);
    self->source.estimated_rows = (double)series.count;
    self->source.cacheable = true;
    return &self->source;
}

ice_error *ice__sql_scan_series(const ice__planner *planner, ice__sql_series series,
                                const ice__node **out) {
    ice__source *source = ice__sql_series_source(series);
    ICE__NEED(source);
    ICE__TRY(ice__source_release_with(planner->arena, source));
    return ice__node_make(planner, &(ice__node){ICE__SCAN, .source = source}, out);
}
