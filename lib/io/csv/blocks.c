#include "io/csv/blocks.h"

#include "column/utf8.h"
#include "io/text.h"

/* Positions count from this far before the text, so that the one before its first byte exists. */
#define BASE_MARGIN 16
/* A position in the margin, for empty fields that the text does not have. */
#define NOWHERE 4U
/* A batch's text and positions should stay in cache while one column after another is converted,
 * but not at the price of very few rows. */
#define CACHED_FIELDS ((size_t)1 << 16)
#define FEW_ROWS 128
#define MAX_BATCH_FIELDS ((size_t)1 << 19)
#define QUOTE_SEARCH_BYTES ((size_t)32 << 10)

typedef struct block {
    ice__csv_reader *reader;
    const ice__csv_layout *layout;
    ice__worker *worker;
    const ice__csv_index_kernels *kernels;
    uint64_t offset;

    ice__csv_text text;
    const char *start; /* of the first record */
    const char *stop;  /* records that start here or later belong to the next block */
    const char *end;   /* of the last record, or of the last before a fault */
    enum { REGULAR, IRREGULAR, CUT_OFF, BROKEN } form;
    ice__csv_index index; /* if it is regular */

    ice__csv_visitor *visit;
    void *context;
    ice__csv_spans *columns;
    size_t rows_done;
} block;

/* ---- Finding the block's records ------------------------------------------------------------- */

static ice_error *load(block *self, size_t overhang) {
    const ice__csv_reader *reader = self->reader;
    ice__arena *scratch = &self->worker->scratch;
    size_t bytes = reader->block_bytes + overhang;
    ICE__TRY(ice__csv_read_text(scratch, self->layout->file, self->offset, bytes, reader->end,
                                &self->text));
    if (self->text.is_last && self->layout->crlf) memcpy((char *)self->text.end, "\r\n", 3);
    self->stop = ICE__MIN(self->text.start + reader->block_bytes + 1, self->text.end);
    ICE__NEW(self->index.wanted, scratch, bytes / 64 + 2 + ICE__CSV_LISTED_WORDS);
    ICE__NEW(self->index.closers, scratch, reader->pattern.period);
    return NULL;
}

/* Whether the text starts inside quotes, going by the first quote that can only open or close. */
static bool seems_quoted(const block *self) {
    const ice__csv_dialect *dialect = &self->layout->dialect;
    const char syntax[] = {dialect->delimiter, dialect->quote, '\n', '\r', ' '};
    const char *at = self->text.start, *end = ICE__MIN(self->stop, at + QUOTE_SEARCH_BYTES);
    for (bool flipped = false; (at = memchr(at, dialect->quote, (size_t)(end - at))); at++) {
        bool may_open = at == self->text.start || memchr(syntax, at[-1], sizeof syntax);
        bool may_close = memchr(syntax, at[1], sizeof syntax);
        if (may_open != may_close) return may_close != flipped;
        flipped = !flipped;
    }
    return false;
}

/* Until that has proved wrong in this file, any line end is taken to end a record. */
static const char *guess_start(const block *self) {
    const char *at = self->text.start;
    if (self->reader->has_guessed_wrong) {
        for (bool quoted = seems_quoted(self); at < self->stop; at++) {
            quoted ^= *at == self->layout->dialect.quote;
            if (!quoted && ice__csv_is_line_end(*at)) break;
        }
    }
    return ice__csv_next_line(at);
}

/* In a file of one column blank lines are rows, and the index cannot count those that have spaces
 * or tell CRLF from two line ends. */
static bool suits_index(const block *self) {
    if (self->layout->field_count > 1) return !self->layout->dialect.spaced;
    size_t length = (size_t)(self->text.end - self->start);
    return !self->layout->crlf && !memchr(self->start, '\r', length) &&
           !(memchr(self->start, ' ', length) && memmem(self->start, length + 1, " \n", 2));
}

static bool try_index(block *self) {
    ice__csv_reader *reader = self->reader;
    const ice__csv_text *text = &self->text;
    self->index.has_quotes = reader->has_quotes;
    if (!suits_index(self) ||
        !self->kernels->index(&reader->pattern, self->start, (size_t)(self->stop - self->start),
                              (size_t)(text->end - self->start), &self->index))
        return false;
    if (self->index.has_quotes && !reader->has_quotes) reader->has_quotes = true;
    self->end = self->start + self->index.length;
    self->form = self->end > text->end && !text->is_last ? CUT_OFF : REGULAR;
    return true;
}

static void find_end(block *self, const char *start) {
    self->start = self->end = start;
    self->form = IRREGULAR;
    if (start >= self->stop || try_index(self)) return;
    while (self->end < self->stop) {
        ice__csv_record record =
            ice__csv_split(&self->layout->dialect, &self->text, self->end, NULL, 0);
        if (record.ending != ICE__CSV_WHOLE) {
            self->form = record.ending == ICE__CSV_CUT_OFF ? CUT_OFF : BROKEN;
            return;
        }
        self->end = record.next;
    }
}

/* Loads the block, and passes the end of its records on to the next. */
static ice_error *settle(block *self, size_t number) {
    ice__csv_reader *reader = self->reader;
    ice__arena_mark mark = ice__arena_here(&self->worker->scratch);
    size_t overhang = ice__round_up(
        ICE__MIN(ICE__MAX(8 * self->layout->row_bytes, 2048), reader->block_bytes), 64);
    ICE__TRY(load(self, overhang));
    if (reader->settled_blocks < number) find_end(self, guess_start(self));
    ICE__TRY(ice__await(self->worker, &reader->settled_blocks, number));

    const uint64_t skipped = reader->next_start - ICE__MIN(self->offset, reader->next_start);
    if (skipped >= (uint64_t)(self->stop - self->text.start)) {
        find_end(self, self->stop);
        reader->settled_blocks = number + 1;
        return NULL;
    }
    if (self->start != self->text.start + skipped) {
        if (self->start) reader->has_guessed_wrong = true;
        find_end(self, self->text.start + skipped);
    }
    while (self->form == CUT_OFF && overhang < ICE__CSV_MAX_RECORD_BYTES) {
        overhang = ICE__MIN(ICE__MAX(4 * overhang, reader->block_bytes), ICE__CSV_MAX_RECORD_BYTES);
        ice__arena_rewind(&self->worker->scratch, mark);
        ICE__TRY(ice__poll(self->worker));
        ICE__TRY(load(self, overhang));
        find_end(self, self->text.start + skipped);
    }
    /* The blocks after a fault, or after the last record, have nothing to read. */
    bool is_final = self->form >= CUT_OFF || self->end > self->text.end;
    reader->next_start = is_final ? UINT64_MAX : ice__csv_offset(&self->text, self->end);
    if (reader->request && reader->request->places)
        reader->request->places[number].end = ICE__MIN(reader->next_start, reader->end);
    reader->settled_blocks = number + 1;
    return NULL;
}

static ice_error *check_encoding(const block *self) {
    if (self->form == REGULAR && self->index.is_ascii) return NULL;
    const char *end = ICE__MIN(self->end, self->text.end);
    const char *fault =
        self->start + ice__utf8_valid_length(self->worker->run->settings.isa, self->start,
                                             (size_t)(end - self->start));
    if (fault == end) return NULL;
    ice__csv_record record = {.next = self->start};
    do record = ice__csv_split(&self->layout->dialect, &self->text, record.next, NULL, 0);
    while (record.ending == ICE__CSV_WHOLE && record.next <= fault);
    return ice__fail_not_utf8(self->text.file, ice__csv_offset(&self->text, record.start));
}

/* ---- Batches --------------------------------------------------------------------------------- */

static size_t batch_limit(const block *self) {
    const size_t fields = self->reader->field_count + 1;
    size_t rows = ICE__MIN(ICE__MAX(CACHED_FIELDS / fields, FEW_ROWS), MAX_BATCH_FIELDS / fields);
    return ICE__MIN(self->worker->run->settings.batch_rows, ICE__MAX(rows, ICE__CSV_GROUP));
}

static uint32_t position(const block *self, const char *at) {
    return (uint32_t)(at - self->text.start + BASE_MARGIN);
}

static void fill(uint32_t *positions, size_t count, uint32_t value) {
    for (size_t i = 0; i < count; i++) positions[i] = value;
}

static ice_error *deliver(block *self, size_t rows) {
    for (size_t i = 0; i < self->reader->field_count; i++) self->columns[i].rows = rows;
    const ice__csv_batch batch = {self->reader, self->columns, rows,
                                  &self->text,  self->start,   self->rows_done};
    self->rows_done += rows;
    ice__arena_mark mark = ice__arena_here(&self->worker->scratch);
    ice_error *error = self->visit(self->context, self->worker, &batch);
    ice__arena_rewind(&self->worker->scratch, mark);
    return error;
}

/* Says, for each separator of a record, whether the field before it was ever quoted. */
static ice_error *find_quoted(const block *self, bool **out) {
    const ice__csv_pattern *pattern = &self->reader->pattern;
    ICE__NEW_ZEROED(*out, &self->worker->scratch, pattern->period);
    for (size_t phase = 0; self->index.has_quotes && phase < pattern->period; phase++)
        for (uint64_t bits = self->index.closers[phase]; bits; bits &= bits - 1)
            (*out)[pattern->wrap[phase + (size_t)__builtin_ctzll(bits)]] = true;
    return NULL;
}

/* Points the columns at `table`, which has a run of `stride` positions for each wanted separator,
 * and then two for the fields that regular records lack. */
static ice_error *aim_columns(block *self, uint32_t *table, size_t stride) {
    const ice__csv_reader *reader = self->reader;
    uint32_t *absent = table + reader->wanted_count * stride;
    bool *quoted;
    ICE__TRY(find_quoted(self, &quoted));
    for (size_t i = 0; i < reader->field_count; i++) {
        size_t field = reader->fields[i];
        ice__csv_spans *column = &self->columns[i];
        *column = (ice__csv_spans){self->text.start - BASE_MARGIN, absent, absent + stride};
        if (field >= self->layout->usual_fields) {
            fill(absent, stride, NOWHERE);
            fill(absent + stride, stride, NOWHERE + 1);
            continue;
        }
        column->after = table + reader->ranks[field] * stride;
        /* The first field comes after the last separator of the row before. */
        column->before = field ? column->after - stride : absent - stride - 1;
        column->quote = (char)(quoted[field] ? reader->pattern.quote : 0);
        column->is_ascii = self->index.is_ascii;
        column->has_escapes = quoted[field] && self->index.has_escapes;
    }
    return NULL;
}

static ice_error *visit_regular(block *self) {
    ice__arena *scratch = &self->worker->scratch;
    const size_t width = self->reader->wanted_count, total = self->index.rows;
    const size_t even_share = ice__ceil_div(total, ice__ceil_div(total, batch_limit(self)));
    const size_t most = ICE__MIN(ice__round_up(even_share, ICE__CSV_GROUP), batch_limit(self));
    /* An odd number of cache lines, so that the runs do not fall in the same cache sets. */
    const size_t stride = (ice__ceil_div(most + 1, 16) | 1) * 16;

    uint32_t *listed, *table;
    ICE__NEW(listed, scratch, (most + ICE__CSV_GROUP) * width + 2 * ICE__CSV_LISTED_BITS);
    ICE__NEW(table, scratch, (width + 2) * stride + 16);
    table += 16;
    ICE__TRY(aim_columns(self, table, stride));

    uint32_t line_end = position(self, self->start) - 1, spare[ICE__CSV_LISTED_BITS];
    size_t word = 0, spare_count = 0;
    while (self->rows_done < total) {
        const size_t rows = ICE__MIN(most, total - self->rows_done), needed = rows * width;
        size_t count = spare_count;
        memcpy(listed, spare, count * sizeof *spare);
        if (count < needed)
            count += self->kernels->list(self->index.wanted, &word, position(self, self->start),
                                         needed - count, listed + count);
        spare_count = count - needed;
        memcpy(spare, listed + needed, spare_count * sizeof *spare);
        if (width) {
            /* The last group is filled up with empty fields. */
            for (size_t i = 0; i < -rows % ICE__CSV_GROUP * width; i += width)
                for (size_t rank = 0; rank < width; rank++) listed[needed + i + rank] = NOWHERE;
            self->kernels->transpose(listed, rows, width, table, stride);
            (table - 1)[(width - 1) * stride] = line_end;
            line_end = listed[needed - 1];
        }
        ICE__TRY(deliver(self, rows));
    }
    return NULL;
}

static bool is_row(const ice__csv_layout *layout, const ice__csv_record *record) {
    if (record->is_blank) return layout->field_count == 1;
    return !record->is_bare || layout->settings->keep_empty_rows;
}

static ice_error *check_record(const block *self, const ice__csv_record *record) {
    const ice__csv_layout *layout = self->layout;
    size_t count = record->count;
    if (record->ending != ICE__CSV_WHOLE)
        return ice__csv_fail_record(
            &self->text, record, count < layout->field_count ? layout->headings[count].name : NULL);
    bool is_short = count < layout->fewest_fields && !layout->settings->null_padding;
    if (record->is_blank || record->is_bare || (!is_short && count <= layout->field_count))
        return NULL;

    uint64_t offset = ice__csv_offset(&self->text, record->start);
    if (is_short)
        return ice__fail_in_text(
            layout->file, offset,
            "the record has %zu of %zu fields, so it lacks column \"%s\". Pass "
            "null_padding=True to fill short records with NULLs",
            count, layout->usual_fields, layout->headings[count].name);
    return ice__fail_in_text(layout->file, offset,
                             "the record has %zu fields, not %zu. If other lines "
                             "come before the header, drop them with skip=; if the delimiter is "
                             "wrong, name it with delim=",
                             count, layout->usual_fields);
}

/* `table` has two runs of positions for each column. */
static void put_row(const block *self, const ice__csv_field *fields, size_t count, uint32_t *table,
                    size_t stride) {
    for (size_t i = 0; i < self->reader->field_count; i++, table += 2 * stride) {
        size_t field = self->reader->fields[i];
        table[0] = field < count ? position(self, fields[field].start) - 1 : NOWHERE;
        table[stride] = field < count ? position(self, fields[field].end) : NOWHERE + 1;
    }
}

static ice_error *visit_irregular(block *self) {
    const ice__csv_layout *layout = self->layout;
    const size_t most = batch_limit(self), stride = most + 2 * ICE__CSV_GROUP;
    ice__csv_field *fields;
    uint32_t *table;
    ICE__NEW(fields, &self->worker->scratch, layout->field_count);
    ICE__NEW(table, &self->worker->scratch, 2 * stride * self->reader->field_count);
    for (size_t i = 0; i < self->reader->field_count; i++)
        self->columns[i] = (ice__csv_spans){.base = self->text.start - BASE_MARGIN,
                                            .before = table + 2 * i * stride,
                                            .after = table + (2 * i + 1) * stride,
                                            .quote = layout->dialect.quote,
                                            .has_escapes = true};
    for (const char *at = self->start; at < self->stop;) {
        size_t rows = 0;
        while (rows < most && at < self->stop) {
            ice__csv_record record =
                ice__csv_split(&layout->dialect, &self->text, at, fields, layout->field_count);
            ICE__TRY(check_record(self, &record));
            at = record.next;
            if (is_row(layout, &record))
                put_row(self, fields, record.is_blank ? 0 : record.count, table + rows++, stride);
        }
        for (size_t row = rows; row % ICE__CSV_GROUP; row++)
            put_row(self, NULL, 0, table + row, stride);
        if (rows) ICE__TRY(deliver(self, rows));
    }
    return NULL;
}

ice_error *ice__csv_read_block(ice__csv_reader *reader, ice__worker *worker, size_t number,
                               ice__csv_visitor *visit, void *context) {
    block self = {.reader = reader,
                  .layout = reader->layout,
                  .worker = worker,
                  .kernels = ICE__FOR_ISA(ice__csv_indexer, worker->run->settings.isa),
                  .offset = reader->origin + (uint64_t)number * reader->block_bytes,
                  .visit = visit,
                  .context = context};
    ICE__TRY(settle(&self, number));
    if (self.start >= self.stop) return NULL;
    if (self.form != CUT_OFF) ICE__TRY(check_encoding(&self));
    ICE__NEW(self.columns, &worker->scratch, reader->field_count);
    if (self.form == CUT_OFF && reader->visit_irregular)
        return ice__fail_in_text(self.text.file, ice__csv_offset(&self.text, self.end),
                                 "the line is longer than the limit of %zu MiB",
                                 ICE__CSV_MAX_RECORD_BYTES >> 20);
    if (self.form == IRREGULAR && reader->visit_irregular)
        return reader->visit_irregular(context, worker, &self.text, self.start, self.stop);
    return self.form == REGULAR ? visit_regular(&self) : visit_irregular(&self);
}

uint64_t ice__csv_row_offset(const ice__csv_batch *batch, size_t row) {
    const ice__csv_layout *layout = batch->reader->layout;
    ice__csv_record record = {.next = batch->block_start};
    for (size_t left = batch->first_row + row + 1; left > 0; left -= is_row(layout, &record))
        record = ice__csv_split(&layout->dialect, batch->text, record.next, NULL, 0);
    return ice__csv_offset(batch->text, record.start);
}
