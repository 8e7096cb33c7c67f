#include "exec/refresh/stand_in.h"

#include "exec/kept.h"

/* Rows that were parsed for one step, and are kept for others. */
typedef struct shared_parse {
    ice__scanned scanned;
    ice__kept *rows;
    const ice__stretch_stream *parser;
    size_t *first_chunks; /* of each morsel, and then their count */
    uint64_t stored;
} shared_parse;

typedef struct replay {
    ice__stretch_stream stream;
    const shared_parse *parse;
    size_t *columns; /* among the kept ones */
    size_t column_count;
} replay;

static ice_error *replay_morsel(ice__stream *stream, ice__worker *worker, size_t morsel,
                                ice__consumer *out) {
    const replay *self = (replay *)stream;
    const size_t *first_chunks = self->parse->first_chunks;
    ice__vector *columns = NULL;
    ICE__NEW(columns, &worker->scratch, self->column_count);
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    for (size_t chunk = first_chunks[morsel]; chunk < first_chunks[morsel + 1]; chunk++) {
        ice__batch all;
        ICE__TRY(ice__kept_load_chunk(self->parse->rows, &worker->scratch, chunk, &all));
        for (size_t i = 0; i < self->column_count; i++) columns[i] = all.columns[self->columns[i]];
        ICE__TRY(ice__push_all(out, worker, &(ice__batch){columns, self->column_count, all.rows}));
        ice__arena_rewind(&worker->scratch, mark);
    }
    return NULL;
}

/* Leaves `*out` NULL unless all the scan's columns were kept. */
static ice_error *open_replay(ice__arena *arena, const shared_parse *parse, const ice__scan *scan,
                              ice__stretch_stream **out) {
    replay *self = NULL;
    ICE__NEW(self, arena, 1);
    *self = (replay){{{parse->parser->stream.morsel_count, replay_morsel}, parse->parser->places},
                     parse};
    ICE__NEW(self->columns, arena, scan->column_count);
    for (size_t i = 0; i < parse->scanned.column_count; i++) {
        if (self->column_count < scan->column_count &&
            scan->columns[self->column_count] == parse->scanned.columns[i])
            self->columns[self->column_count++] = i;
    }
    *out = self->column_count == scan->column_count ? &self->stream : NULL;
    return NULL;
}

static ice_error *scan_alone(const ice__stand_in *self, ice__source *view, const ice__scan *scan,
                             ice__stretch_stream **out, uint64_t *stored) {
    *stored = 0;
    if (!self->gaps) return ice__columns_scan(self->reuse, view, scan, self->recurs, out, stored);
    return ice__scan_stretches(view, self->reuse->witness.run, scan, self->gaps->items,
                               self->gaps->count, out);
}

static ice_error *parse_for_all(const ice__stand_in *self, ice__source *view, ice__scanned scanned,
                                shared_parse **out) {
    ice__run *run = self->reuse->witness.run;
    ice__scan *scan = ice__arena_copy(
        &run->arena, &(ice__scan){scanned.columns, scanned.column_count}, 1, sizeof *scan);
    ice__stretch_stream *parser = NULL;
    ice__field *fields = NULL;
    shared_parse *parse = NULL;
    ICE__NEED(scan);
    ICE__NEW(parse, &run->arena, 1);
    ICE__NEW(fields, &run->arena, scanned.column_count);
    for (size_t i = 0; i < scanned.column_count; i++)
        fields[i] = view->schema.fields[scanned.columns[i]];
    *parse = (shared_parse){scanned};
    ICE__TRY(scan_alone(self, view, scan, &parser, &parse->stored));
    parse->parser = parser;
    ICE__TRY(ice__keep_rows(run, (ice__schema){fields, scanned.column_count}, &parser->stream,
                            ICE__ALL_ROWS, &parse->rows));
    ICE__NEW(parse->first_chunks, &run->arena, parser->stream.morsel_count + 1);
    for (size_t morsel = 0, chunk = 0; morsel <= parser->stream.morsel_count; morsel++) {
        while (chunk < parse->rows->chunk_count && parse->rows->chunks[chunk].place.morsel < morsel)
            chunk++;
        parse->first_chunks[morsel] = chunk;
    }
    *out = parse;
    return NULL;
}

/* Parsing a file again is no slower than writing its rows to disk and reading them back. */
static bool has_room_for(const ice__stand_in *self, const ice__scanned *scanned) {
    const ice__source *source = self->original;
    double share =
        self->gaps ? (double)self->gaps->bytes / (double)(ice__source_bytes(source) + 1) : 1;
    double bytes =
        share * source->estimated_rows * (double)scanned->column_count * sizeof(ice__string);
    return !ice__memory_tight(self->reuse->witness.run->settings.memory,
                              (size_t)ICE__MIN(2 * bytes, 1e18));
}

ice_error *ice__stand_in_scan(const ice__stand_in *self, ice__source *view, const ice__scan *scan,
                              const ice__scanned *shared, ice__stretch_stream **out,
                              uint64_t *stored) {
    ice__digest key = ice__memo_key(self->original->files);
    if (self->gaps)
        ice__digest_bytes(&key, self->gaps->items, self->gaps->count * sizeof(ice__stretch));
    shared_parse *parse = scan->test_count ? NULL : ice__memo_get(&self->reuse->parses, key);
    *out = NULL;
    if (!parse && shared && !scan->test_count && has_room_for(self, shared)) {
        ICE__TRY(parse_for_all(self, view, *shared, &parse));
        ICE__TRY(ice__memo_put(&self->reuse->parses, key, parse));
    }
    if (parse) ICE__TRY(open_replay(self->reuse->parses.arena, parse, scan, out));
    if (!*out) return scan_alone(self, view, scan, out, stored);
    *stored = parse->stored;
    return NULL;
}

static void statistics(ice__source *source, size_t column, ice__column_statistics *out) {
    ice__source *original = ((ice__stand_in *)source)->original;
    if (column < original->schema.count) original->methods->statistics(original, column, out);
}

void ice__stand_in_init(ice__stand_in *self, ice__reuse *reuse, ice__source *original,
                        ice__scanner *scan) {
    *self = (ice__stand_in){
        {&self->methods, .schema = original->schema, .description = original->description,
         .identity = original->identity, .estimated_rows = original->estimated_rows},
        {.applies_tests = original->methods->applies_tests, .scan = scan, .statistics = statistics},
        reuse,
        original};
}

static ice_error *scan_all(ice__source *source, ice__run *run, const ice__scan *scan,
                           ice__stream **out) {
    const ice__stand_in *self = (ice__stand_in *)source;
    ice__stretch_stream *stream = NULL;
    uint64_t stored = 0;
    (void)run;
    ICE__TRY(ice__stand_in_scan(self, self->original, scan, NULL, &stream, &stored));
    *out = &stream->stream;
    if (!stored) return NULL;
    self->reuse->nodes_added++;
    ++*(stored < ice__source_bytes(self->original) ? &self->reuse->nodes_refreshed
                                                   : &self->reuse->nodes_reused);
    return NULL;
}

static ice_error *scan_gaps(ice__source *source, ice__run *run, const ice__scan *scan,
                            ice__stream **out) {
    const ice__stand_in *self = (ice__stand_in *)source;
    ice__stretch_stream *stream = NULL;
    (void)run;
    ICE__TRY(scan_alone(self, self->original, scan, &stream, &(uint64_t){0}));
    *out = &stream->stream;
    return NULL;
}

static ice_error *note_columns(ice__reuse *reuse, const ice__node *scan, ice__source *stand_in) {
    uint64_t stored = 0, size = ice__source_bytes(scan->source);
    ICE__TRY(ice__columns_preview(
        reuse, (ice__scanned){scan->source, scan->columns, scan->column_count}, &stored));
    ice__note note = {ICE_COMPUTED, "no stored copy of these columns holds"};
    if (stored == size)
        note = (ice__note){ICE_REUSED, "its columns are stored, and its files are unchanged"};
    else if (stored)
        note =
            (ice__note){ICE_REFRESHED, "the columns of its other bytes are stored", size - stored};
    stand_in->cacheable = true;
    return ice__note_down(reuse, ice__memo_key(stand_in), note);
}

static ice_error *scan_through(ice__reuse *reuse, const ice__planner *planner,
                               const ice__node *scan, ice__source *source, const ice__gaps *gaps,
                               bool recurs, const ice__node **out) {
    ice__stand_in *self = NULL;
    ICE__NEW(self, planner->arena, 1);
    ice__stand_in_init(self, reuse, source, gaps ? scan_gaps : scan_all);
    self->gaps = gaps;
    self->recurs = recurs;
    if (gaps) ice__digest_add(&self->source.identity, ice__memo_key(gaps));
    if (reuse->only_looks) ICE__TRY(note_columns(reuse, scan, &self->source));
    ice__node draft = *scan;
    draft.source = &self->source;
    return ice__node_make(planner, &draft, out);
}

ice_error *ice__scan_of_columns(ice__reuse *reuse, const ice__planner *planner,
                                const ice__node *scan, bool recurs, const ice__node **out) {
    *out = scan;
    return ice__has_stored_columns(scan->source)
               ? scan_through(reuse, planner, scan, scan->source, NULL, recurs, out)
               : NULL;
}

ice_error *ice__scan_of_gaps(ice__reuse *reuse, const ice__planner *planner, const ice__node *scan,
                             ice__source *source, const ice__gaps *gaps, const ice__node **out) {
    return scan_through(reuse, planner, scan, source, gaps, false, out);
}
