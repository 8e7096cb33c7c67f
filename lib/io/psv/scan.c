/* A PSV file as a stream. Blocks are equal ranges of bytes, and each has the lines that follow a
 * line end within it. No field holds a line end, so no block waits for another. */
#include "column/utf8.h"
#include "io/psv/reading.h"
#include "io/text.h"

enum {
    BLOCK_BYTES_A_ROW = 128, /* of a batch */
    BLOCKS_IN_MEMORY = 32,   /* at least, in a thread's share of the limit */
    OVERHANG_BYTES = 2048,   /* read past a block, for its last line */
    BASE_MARGIN = 16,        /* positions count from this far before the text */
    NOWHERE = 4              /* a position in that margin */
};

typedef struct scan {
    ice__stream stream;
    const ice__part_scan *request;
    uint64_t start, end;
    size_t block_bytes;
    size_t fixed_count; /* of the scan's columns that come before those of the value */
} scan;

/* A parser for each thread, which serves all the files of a scan. */
typedef struct parsers {
    size_t count;
    ice__psv_compounds all[];
} parsers;

static const ice__psv_settings *settings_of(const scan *self) {
    return self->request->part->options;
}

/* NULL unless the scan reads JSON. */
static ice__psv_compounds *parser_of(const scan *self, const ice__worker *worker) {
    parsers *shared = *self->request->shared;
    return shared ? &shared->all[worker->index] : NULL;
}

/* ---- Choosing lines -------------------------------------------------------------------------- */

static bool is_blank(const ice__psv_lines *lines, size_t row) {
    const char *at = lines->base + lines->starts[row] + 1;
    return at + strspn(at, " \t|") >= lines->base + lines->ends[row];
}

static ice_error *fail_layout(const ice__psv_batch *batch, size_t row) {
    const ice__psv_lines *lines = &batch->lines;
    return ice__fail_in_text(
        batch->text->file, ice__psv_offset(batch, row), "expected %s, not %s",
        batch->settings->input ? "entity|input|value|YYYY-MM-DD" : "entity|YYYY-MM-DD",
        ice__psv_describe(batch->worker,
                          ice__psv_between(lines, lines->starts[row], lines->ends[row])));
}

static ice_error *judge_fact(const ice__psv_batch *batch, size_t row, bool *is_wanted) {
    const ice__psv_lines *lines = &batch->lines;
    *is_wanted = false;
    if (lines->second_pipes[row] >= lines->last_pipes[row])
        return is_blank(lines, row) ? NULL : fail_layout(batch, row);
    ice__csv_field field =
        ice__csv_trim(ice__psv_between(lines, lines->first_pipes[row], lines->second_pipes[row]));
    ice__string name = ice__string_from_padded(field.start, ice__csv_length(field));
    const bool *verdict = ice__memo_get(&batch->settings->inputs, ice__psv_name_key(&name));
    if (verdict) *is_wanted = *verdict;
    if (verdict || !batch->settings->refuses_others || is_blank(lines, row)) return NULL;
    return ice__fail_in_text(batch->text->file, ice__psv_offset(batch, row),
                             "no input called %s is declared",
                             ice__psv_describe(batch->worker, field));
}

static ice_error *judge_facts(const ice__psv_batch *batch, bool *kept) {
    const char *input = batch->settings->input;
    ice__string name = ice__string_from(input, strlen(input));
    uint32_t *others;
    ICE__NEW(others, &batch->worker->scratch, batch->lines.count + 1);
    size_t count = ICE__FOR_ISA(ice__psv, batch->worker->run->settings.isa)
                       ->list_others(&batch->lines, &name, others);
    for (size_t i = 0; i < count; i++) ICE__TRY(judge_fact(batch, others[i], &kept[others[i]]));
    return NULL;
}

static ice_error *judge_chord(const ice__psv_batch *batch, bool *kept) {
    const ice__psv_lines *lines = &batch->lines;
    for (size_t row = 0; row < lines->count; row++) {
        bool has_date = lines->first_pipes[row] + 1 < lines->second_pipes[row];
        if (!has_date && !is_blank(lines, row)) return fail_layout(batch, row);
        kept[row] = !is_blank(lines, row);
        lines->last_pipes[row] = lines->first_pipes[row];
        lines->ends[row] = lines->second_pipes[row];
    }
    return NULL;
}

/* Drops the lines of other inputs, and fills up the kernels' last group with empty fields. */
static ice_error *choose_lines(ice__psv_batch *batch) {
    ice__psv_lines *lines = &batch->lines;
    const size_t total = lines->count;
    bool *kept;
    ICE__NEW(kept, &batch->worker->scratch, total);
    memset(kept, true, total);
    ICE__TRY((batch->settings->input ? judge_facts : judge_chord)(batch, kept));
    bool drops = memchr(kept, false, total) != NULL;
    uint32_t *runs[] = {lines->starts, lines->first_pipes, lines->second_pipes, lines->last_pipes,
                        lines->ends};
    for (size_t run = 0; run < ICE__COUNT(runs); run++) {
        size_t count = drops ? 0 : total;
        for (size_t row = count; row < total; row++) {
            runs[run][count] = runs[run][row];
            count += kept[row];
        }
        lines->count = count;
        for (; count % ICE__CSV_GROUP; count++) runs[run][count] = NOWHERE + (uint32_t)run;
    }
    return NULL;
}

/* ---- Batches --------------------------------------------------------------------------------- */

static ice_error *read_values(const scan *self, ice__psv_batch *batch, ice__vector *out) {
    const ice__scan *wanted = &self->request->scan;
    ice__psv_compounds *parser = parser_of(self, batch->worker);
    if (!parser) return ice__psv_read_scalars(batch, out);
    return ice__psv_read_compounds(parser, batch, wanted->columns + self->fixed_count,
                                   wanted->column_count - self->fixed_count, out);
}

static ice_error *push_batch(const scan *self, ice__psv_batch *batch, ice__consumer *out) {
    const ice__scan *wanted = &self->request->scan;
    ICE__TRY(choose_lines(batch));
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

static ice_error *check_encoding(const ice__psv_batch *batch, uint32_t from, uint32_t to) {
    if (batch->lines.is_ascii) return NULL;
    const char *start = batch->lines.base + from;
    size_t valid = ice__utf8_valid_length(batch->worker->run->settings.isa, start, to - from);
    if (valid == to - from) return NULL;
    return ice__fail_not_utf8(batch->text->file, ice__csv_offset(batch->text, start + valid));
}

/* Reads the lines that start from `first` up to `stop`. */
static ice_error *push_lines(const scan *self, ice__worker *worker, const ice__csv_text *text,
                             const char *first, const char *stop, ice__consumer *out) {
    const ice__settings *settings = &worker->run->settings;
    const size_t stride = settings->batch_rows + 2 * ICE__CSV_GROUP;
    const char *base = text->start - BASE_MARGIN;
    uint32_t *table;
    ICE__NEW(table, &worker->scratch, 5 * stride);
    if (parser_of(self, worker))
        ICE__TRY(ice__psv_mark_text(parser_of(self, worker), worker, text));
    ice__psv_batch batch = {
        settings_of(self),
        worker,
        text,
        {base, table, table + stride, table + 2 * stride, table + 3 * stride, table + 4 * stride}};
    for (uint32_t at = (uint32_t)(first - base), end = (uint32_t)(stop - base); at < end;) {
        uint32_t from = at;
        at = ICE__FOR_ISA(ice__psv, settings->isa)
                 ->split(at, end, settings->batch_rows, &batch.lines);
        ICE__TRY(check_encoding(&batch, from, at));
        ice__arena_mark mark = ice__arena_here(&worker->scratch);
        ice_error *error = push_batch(self, &batch, out);
        ice__arena_rewind(&worker->scratch, mark);
        ICE__TRY(error);
    }
    return NULL;
}

/* ---- Blocks ---------------------------------------------------------------------------------- */

/* The first line end from `at` on. The text is followed by one. */
static const char *line_end(const char *at) {
    while (!ice__csv_is_line_end(*at)) at++;
    return at;
}

static ice_error *read_block(const scan *self, ice__worker *worker, size_t number,
                             ice__consumer *out) {
    ice__file *file = self->request->part->file;
    const uint64_t offset = self->start + (uint64_t)number * self->block_bytes;
    worker->run->bytes_parsed += ICE__MIN(self->block_bytes, self->end - offset);
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    ice__csv_text text;
    const char *first, *stop, *end;
    for (size_t overhang = OVERHANG_BYTES;; overhang *= 8) {
        ice__arena_rewind(&worker->scratch, mark);
        ICE__TRY(ice__csv_read_text(&worker->scratch, file, offset, self->block_bytes + overhang,
                                    self->end, &text));
        first = number ? line_end(text.start) + 1 : text.start;
        stop = ICE__MIN(text.start + self->block_bytes + 1, text.end);
        end = first < stop ? line_end(stop - 1) : NULL;
        if (!end || end < text.end || text.is_last) break;
        if (overhang >= ICE__CSV_MAX_RECORD_BYTES)
            return ice__fail_in_text(file, offset + self->block_bytes, "the line is too long");
        ICE__TRY(ice__poll(worker));
    }
    ice__morsel_place *places = self->request->places;
    if (places && end && end < text.end) places[number].end = ice__csv_offset(&text, end + 1);
    if (places && ((end && end == text.end) || number + 1 == self->stream.morsel_count))
        places[number].end = self->end;
    return end ? push_lines(self, worker, &text, first, stop, out) : NULL;
}

static ice_error *read_morsel(ice__stream *stream, ice__worker *worker, size_t morsel,
                              ice__consumer *out) {
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    ice_error *error = read_block((scan *)stream, worker, morsel, out);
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
    const ice__settings *settings = &run->settings;
    const ice__scan *wanted = &request->scan;
    size_t share = ice__memory_limit(settings->memory) / BLOCKS_IN_MEMORY / settings->threads;
    scan *self;
    ICE__NEW(self, &run->arena, 1);
    *self = (scan){
        .request = request,
        .start = ICE__MAX(request->start, request->part->start),
        .end = request->end ? request->end : ice__file_size(request->part->file),
        .block_bytes = ICE__MIN(settings->batch_rows * BLOCK_BYTES_A_ROW, ICE__MAX(share, 1024)),
    };
    while (self->fixed_count < wanted->column_count &&
           wanted->columns[self->fixed_count] < ICE__PSV_FIRST_VALUE)
        self->fixed_count++;
    bool reads_json =
        self->fixed_count < wanted->column_count && ice__is_nested(settings_of(self)->type);
    if (reads_json && !*request->shared) ICE__TRY(make_parsers(run, request->shared));
    size_t block_count = ICE__MAX(ice__ceil_div(self->end - self->start, self->block_bytes), 1);
    self->stream = (ice__stream){.morsel_count = block_count, .read = read_morsel};
    *out = &self->stream;
    return NULL;
}
