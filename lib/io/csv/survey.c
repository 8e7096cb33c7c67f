#include "io/csv/survey.h"

#include <inttypes.h>

#include "column/format.h"
#include "io/csv/convert.h"
#include "io/text.h"

/* A wrong guess costs two more passes over the file, so a larger file earns a larger sample. */
#define SAMPLE_SHARE 2048
#define LEAST_SAMPLE_BYTES ((size_t)128 << 10) /* over all files */
#define MOST_SAMPLE_BYTES ((size_t)1 << 20)
#define LEAST_SAMPLE_ROWS 16
#define PAGE_BYTES 4096

/* ---- One column ------------------------------------------------------------------------------ */

static bool is_final(ice__csv_evidence evidence) {
    return ice__csv_is_surely_text(evidence) && !(evidence & ICE__CSV_BLANK);
}

static ice__csv_evidence add_value(const ice__csv_rules *rules, ice__csv_field field,
                                   ice__csv_evidence known) {
    if (field.start == field.end) return known;
    ice__csv_value ways[2];
    ice__csv_evidence evidence = ice__csv_read_value(rules, field, known, ways);
    /* A value that does not fit a declared type is an error, and says nothing of the others. */
    bool is_misfit = rules->declared && ice__csv_is_surely_text(known & evidence);
    return known & (is_misfit ? ~(unsigned)ICE__CSV_BLANK : evidence);
}

/* Whether the values that a kernel converts would add nothing, but for the size of integers. */
static bool kernels_add_nothing(const ice__csv_rules *rules, const ice__csv_decision *decision) {
    if (decision->evidence & ICE__CSV_NO_WITNESS) return false;
    if (decision->reading & ICE__CSV_NUMBERS && decision->evidence & ICE__CSV_MOMENTS) return false;
    bool comma_matters =
        rules->marks == ICE__CSV_POINT_IF_CLEAR && decision->evidence & ICE__CSV_COMMA_WORKS;
    return decision->reading != ICE__READS_AS_FLOAT64 || !comma_matters;
}

static bool has_huge_integer(const ice__csv_draft *draft, size_t rows) {
    const uint64_t *values = draft->values, limit = (uint64_t)1 << 53;
    uint8_t any = 0;
    for (size_t row = 0; row < rows; row++)
        any |= draft->valid[row] & (values[row] + limit > 2 * limit);
    return any;
}

ice_error *ice__csv_survey_column(ice__worker *worker, const ice__csv_rules *rules,
                                  const ice__csv_spans *spans, ice__csv_evidence *evidence) {
    if (is_final(*evidence)) return NULL;
    ice__csv_spans inside;
    ICE__TRY(ice__csv_unquote_all(worker, spans, &inside));
    ice__csv_evidence known = *evidence;
    ice__csv_decision decision = ice__csv_decide(known, rules->declared);
    size_t row = 0;
    for (; row < spans->rows && !is_final(known) && !kernels_add_nothing(rules, &decision); row++) {
        known = add_value(rules, ice__csv_field_at(&inside, row), known);
        if (known != decision.evidence) decision = ice__csv_decide(known, rules->declared);
    }
    if (row < spans->rows && !is_final(known)) {
        ice__csv_draft draft;
        ICE__TRY(ice__csv_draft_column(worker, rules, &decision, &inside, &draft));
        if (decision.reading == ICE__READS_AS_INT64 && has_huge_integer(&draft, spans->rows))
            known &= ~(unsigned)ICE__CSV_BOTH_WAYS(ICE__READS_AS_FLOAT64);
        for (size_t i = 0; i < draft.left_count && !is_final(known); i++)
            known = add_value(rules, ice__csv_field_at(&inside, draft.left[i]), known);
    }
    *evidence = known;
    return NULL;
}

/* ---- A file ---------------------------------------------------------------------------------- */

typedef struct survey {
    ice__csv_reader *reader;
    ice__csv_evidence *evidence; /* for each field, for each worker */
    size_t stride;               /* from one worker's to the next */
    size_t rows;                 /* counted only in a sample */
} survey;

static ice_error *survey_batch(void *context, ice__worker *worker, const ice__csv_batch *batch) {
    survey *self = context;
    const ice__csv_reader *reader = batch->reader;
    ice__csv_evidence *evidence = self->evidence + worker->index * self->stride;
    if (!self->stride) self->rows += batch->rows;
    for (size_t i = 0; i < reader->field_count; i++) {
        size_t field = reader->fields[i];
        ice__arena_mark mark = ice__arena_here(&worker->scratch);
        ICE__TRY(ice__csv_survey_column(worker, &reader->layout->headings[field].rules,
                                        &batch->columns[i], &evidence[field]));
        ice__arena_rewind(&worker->scratch, mark);
    }
    return NULL;
}

static ice_error *survey_block(void *context, ice__worker *worker, size_t block) {
    survey *self = context;
    worker->run->bytes_parsed += ice__csv_block_share(self->reader, block);
    return ice__csv_read_block(self->reader, worker, block, survey_batch, self);
}

/* Fills in a part. Its last fields are left out for as long as they have no name and no value. */
static ice_error *describe_part(ice__part *part, const ice__csv_layout *layout,
                                const ice__csv_evidence *evidence, bool *is_settled) {
    ice__csv_file *file;
    const char **names;
    ICE__NEW(file, &part->arena, 1);
    ICE__NEW(names, &part->arena, layout->field_count);
    *file = (ice__csv_file){layout, evidence, is_settled};
    part->column_count = 1;
    for (size_t i = 0; i < layout->field_count; i++) {
        const ice__csv_heading *heading = &layout->headings[i];
        names[i] = heading->name;
        is_settled[i] |= is_final(evidence[i]);
        if (!heading->is_nameless || !(evidence[i] & ICE__CSV_BLANK)) part->column_count = i + 1;
    }
    part->names = names;
    part->state = file;
    part->estimated_rows = (double)ice__file_size(layout->file) / (double)layout->row_bytes;
    return NULL;
}

static size_t sample_bytes(const ice__part *part, const ice__csv_layout *layout) {
    /* The choice of a header rests on the sample, so then it must not depend on other files. */
    bool is_doubtful = layout->title_offset < layout->header_offset;
    for (size_t i = 0; i < layout->field_count; i++)
        is_doubtful |= layout->headings[i].look == ICE__CSV_HEADED_BY_VALUE;
    size_t bytes = LEAST_SAMPLE_BYTES / (is_doubtful ? 1 : ICE__MAX(part->file_count, 1));
    bytes = ICE__MAX(bytes, ice__file_size(part->file) / SAMPLE_SHARE);
    bytes =
        ICE__MAX(bytes, layout->data_offset % PAGE_BYTES + LEAST_SAMPLE_ROWS * layout->row_bytes);
    return ice__round_up(ICE__MIN(bytes, MOST_SAMPLE_BYTES), PAGE_BYTES);
}

ice_error *ice__csv_open_part(ice__worker *worker, ice__part *part) {
    ice__csv_layout *layout;
    ICE__NEW(layout, &part->arena, 1);
    ICE__TRY(ice__csv_find_layout(worker, part, layout));
    const size_t count = layout->field_count;
    part->is_empty = count == 0;
    if (part->is_empty) return NULL;

    survey sample = {0};
    size_t *fields;
    bool *is_settled;
    ICE__NEW(sample.evidence, &part->arena, count);
    ICE__NEW(is_settled, &part->arena, count);
    ICE__NEW(fields, &worker->scratch, count);
    for (size_t i = 0; i < count; i++) {
        unsigned allowed = ice__csv_allowed_readings(layout->headings[i].rules.declared);
        sample.evidence[i] =
            (ICE__CSV_NO_EVIDENCE ^ ICE__CSV_ANY_READING) | ICE__CSV_BOTH_WAYS(allowed);
        fields[i] = i;
    }
    size_t bytes = sample_bytes(part, layout);
    ICE__TRY(ice__csv_reader_new(&worker->scratch, &worker->run->settings, layout, fields, count,
                                 bytes, &sample.reader));
    ICE__TRY(ice__csv_read_block(sample.reader, worker, 0, survey_batch, &sample));
    ICE__TRY(ice__csv_check_header(layout, sample.evidence));

    uint64_t end = ICE__MIN(sample.reader->next_start, sample.reader->end);
    if (sample.rows) layout->row_bytes = ice__ceil_div(end + 1 - layout->data_offset, sample.rows);
    memset(is_settled, end == sample.reader->end, count);
    return describe_part(part, layout, sample.evidence, is_settled);
}

static ice_error *survey_file(ice__run *run, const ice__csv_layout *layout, const size_t *fields,
                              size_t field_count, ice__csv_evidence *evidence) {
    const size_t threads = run->settings.threads, count = layout->field_count;
    ice__arena arena = {.memory = run->settings.memory};
    survey whole = {.stride = count + 16}; /* keeps workers off each other's cache lines */
    whole.evidence = ice__arena_alloc(&arena, threads * whole.stride, sizeof *evidence);
    ice_error *error = whole.evidence ? ice__csv_reader_new(&arena, &run->settings, layout, fields,
                                                            field_count, 0, &whole.reader)
                                      : ice__out_of_memory();
    if (!error) {
        for (size_t i = 0; i < threads; i++)
            memcpy(whole.evidence + i * whole.stride, evidence, count * sizeof *evidence);
        error = ice__parallel(run, 0, whole.reader->block_count, survey_block, &whole);
        for (size_t i = 0; i < threads * count; i++)
            evidence[i % count] &= whole.evidence[i / count * whole.stride + i % count];
    }
    ice__arena_free(&arena);
    return error;
}

ice_error *ice__csv_confirm(ice__run *run, const ice__part *part, const bool *wanted,
                            ice__part *out) {
    const ice__csv_file *file = part->state;
    const size_t count = file->layout->field_count;
    /* Where either mark may be meant, one column's type can hang on any other's. */
    bool wants_all = !wanted || file->layout->headings[0].rules.marks == ICE__CSV_EITHER_MARK;
    size_t *fields, field_count = 0;
    bool *is_settled;
    ICE__NEW(fields, &out->arena, count);
    ICE__NEW(is_settled, &out->arena, count);
    for (size_t i = 0; i < count; i++) {
        bool is_wanted = wants_all || i >= part->column_count || wanted[i];
        if (is_wanted && !file->is_settled[i]) fields[field_count++] = i;
        is_settled[i] = is_wanted || file->is_settled[i];
    }
    if (!field_count) return NULL;

    ice__csv_evidence *evidence =
        ice__arena_copy(&out->arena, file->evidence, count, sizeof *evidence);
    ICE__NEED(evidence);
    ICE__TRY(survey_file(run, file->layout, fields, field_count, evidence));
    return describe_part(out, file->layout, evidence, is_settled);
}

/* ---- Why a column is text -------------------------------------------------------------------- */

const char *ice__csv_describe(ice__arena *arena, const ice__csv_batch *batch, size_t column,
                              size_t row) {
    ice__csv_field field = ice__csv_unquote(&batch->reader->layout->dialect,
                                            ice__csv_field_at(&batch->columns[column], row));
    ice__string text = ice__string_from(field.start, ice__csv_length(field));
    return ice__cell_describe(arena, &(ice__vector){ICE__TYPE(STRING), &text}, 0);
}

typedef struct inquiry {
    ice__csv_evidence evidence;
    ice__buffer *out;
} inquiry;

static ice_error *find_culprit(void *context, ice__worker *worker, const ice__csv_batch *batch) {
    inquiry *self = context;
    const ice__csv_layout *layout = batch->reader->layout;
    const ice__csv_heading *heading = &layout->headings[batch->reader->fields[0]];
    for (size_t row = 0; row < batch->rows && !ice__csv_is_surely_text(self->evidence); row++) {
        ice__csv_field field = ice__csv_field_at(batch->columns, row);
        self->evidence =
            add_value(&heading->rules, ice__csv_unquote(&layout->dialect, field), self->evidence);
        if (!ice__csv_is_surely_text(self->evidence)) continue;
        uint64_t line;
        ICE__TRY(ice__text_line(layout->file, ice__csv_row_offset(batch, row), &line));
        ice__buffer_format(self->out, "column \"%s\" is text because of %s in %s, line %" PRIu64,
                           heading->name, ice__csv_describe(&worker->scratch, batch, 0, row),
                           ice__file_name(layout->file), line);
    }
    return NULL;
}

static ice_error *search_file(ice__worker *worker, const ice__sighting *sighting, inquiry *self) {
    const ice__csv_file *file = sighting->part->state;
    ice__csv_reader *reader;
    ICE__TRY(ice__csv_reader_new(&worker->scratch, &worker->run->settings, file->layout,
                                 &sighting->column, 1, 0, &reader));
    for (size_t i = 0; i < reader->block_count && !ice__csv_is_surely_text(self->evidence); i++) {
        ice__arena_mark mark = ice__arena_here(&worker->scratch);
        ICE__TRY(ice__poll(worker));
        ICE__TRY(ice__csv_read_block(reader, worker, i, find_culprit, self));
        ice__arena_rewind(&worker->scratch, mark);
    }
    return NULL;
}

void ice__csv_explain_type(ice__run *run, const ice__sighting *sightings, size_t count,
                           ice__buffer *out) {
    const ice__csv_file *first = sightings->part->state;
    const ice__csv_heading *heading = &first->layout->headings[sightings->column];
    if (heading->rules.declared) {
        ice__buffer_format(out, "column \"%s\" is text because types= says so", heading->name);
        return;
    }
    ice__worker *worker = run->workers;
    inquiry self = {ICE__CSV_NO_EVIDENCE, out};
    for (size_t i = 0; i < count && !ice__csv_is_surely_text(self.evidence); i++) {
        ice__arena_mark mark = ice__arena_here(&worker->scratch);
        ice_error *error = search_file(worker, &sightings[i], &self);
        ice__arena_rewind(&worker->scratch, mark);
        ice_error_free(error);
        if (error) return;
    }
    if (!ice__csv_is_surely_text(self.evidence))
        ice__buffer_format(out,
                           "column \"%s\" is text for want of values; declare its type with types=",
                           heading->name);
}
