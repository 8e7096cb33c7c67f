/* CSV as a format of file sets, and its scan, which checks every guess as it converts. */
#include "io/csv/convert.h"
#include "io/csv/survey.h"
#include "io/formats.h"
#include "io/text.h"

typedef struct scan {
    ice__stream stream;
    const ice__csv_file *file;
    ice__csv_reader *reader; /* of the scan's columns, and then the fields that seem unused */
    const ice__typing *typings;
    size_t column_count;
    atomic_bool *is_surely_text; /* by column */
} scan;

typedef struct delivery {
    scan *scan;
    ice__consumer *out;
} delivery;

static ice_error *fail_misfit(const scan *self, ice__worker *worker, const ice__csv_batch *batch,
                              size_t column, size_t row) {
    const ice__csv_layout *layout = self->file->layout;
    const size_t field = self->reader->fields[column];
    const ice__csv_heading *heading = &layout->headings[field];
    ice__csv_value ways[2];
    ice__csv_evidence known = self->file->evidence[field];
    ice__csv_field text =
        ice__csv_unquote(&layout->dialect, ice__csv_field_at(&batch->columns[column], row));
    bool may_fit =
        !heading->rules.declared ||
        !ice__csv_is_surely_text(known & ice__csv_read_value(&heading->rules, text, known, ways));
    if (may_fit && !self->file->is_settled[field]) return ice__wrong_guess();

    return ice__fail_in_text(layout->file, ice__csv_row_offset(batch, row),
                             "%s in column \"%s\" does not fit the type %s%s",
                             ice__csv_describe(&worker->scratch, batch, column, row), heading->name,
                             ice__type_name(&worker->scratch, self->typings[column].type),
                             heading->rules.declared
                                 ? ", which types= gave it"
                                 : ", so the file has changed since it was opened");
}

/* A column that is text only for want of values stays so unless its values have a type. */
static ice_error *check_still_text(scan *self, ice__worker *worker, const ice__csv_spans *spans,
                                   size_t column) {
    const size_t field = self->reader->fields[column];
    const ice__csv_decision *decision = self->typings[column].detail;
    ice__csv_evidence evidence = decision->evidence;
    if (ice__csv_is_surely_text(evidence) || self->file->is_settled[field] ||
        self->is_surely_text[column])
        return NULL;
    ICE__TRY(ice__csv_survey_column(worker, &self->file->layout->headings[field].rules, spans,
                                    &evidence));
    if (ice__csv_is_surely_text(evidence)) self->is_surely_text[column] = true;
    return ice__csv_decide(evidence, NULL).reading ? ice__wrong_guess() : NULL;
}

static ice_error *check_still_unused(const scan *self, ice__worker *worker,
                                     const ice__csv_spans *spans, size_t field) {
    ice__csv_evidence evidence = self->file->evidence[field];
    ICE__TRY(ice__csv_survey_column(worker, &self->file->layout->headings[field].rules, spans,
                                    &evidence));
    return evidence & ICE__CSV_BLANK ? NULL : ice__wrong_guess();
}

static ice_error *convert_column(scan *self, ice__worker *worker, const ice__csv_batch *batch,
                                 size_t column, ice__vector *out) {
    const ice__csv_layout *layout = self->file->layout;
    const size_t field = self->reader->fields[column];
    const ice__csv_spans *spans = &batch->columns[column];
    const ice__csv_decision *decision = self->typings[column].detail;
    if (decision->doubt && !decision->is_settled) return ice__wrong_guess();
    if (decision->doubt) return ice__csv_fail_in_doubt(layout, field, decision);
    if (!decision->reading) {
        ICE__TRY(check_still_text(self, worker, spans, column));
        return ice__csv_convert_text(worker, layout->settings, spans, out);
    }
    size_t misfit;
    ICE__TRY(ice__csv_convert_values(worker, &layout->headings[field].rules, &self->typings[column],
                                     spans, out, &misfit));
    return misfit == ICE__NONE ? NULL : fail_misfit(self, worker, batch, column, misfit);
}

static ice_error *convert_batch(void *context, ice__worker *worker, const ice__csv_batch *batch) {
    const delivery *to = context;
    scan *self = to->scan;
    ice__vector *vectors;
    ICE__NEW(vectors, &worker->scratch, self->column_count);
    for (size_t i = self->column_count; i < self->reader->field_count; i++)
        ICE__TRY(check_still_unused(self, worker, &batch->columns[i], self->reader->fields[i]));
    for (size_t i = 0; i < self->column_count; i++)
        ICE__TRY(convert_column(self, worker, batch, i, &vectors[i]));
    return to->out->push(to->out, worker, &(ice__batch){vectors, self->column_count, batch->rows});
}

static ice_error *read_morsel(ice__stream *stream, ice__worker *worker, size_t morsel,
                              ice__consumer *out) {
    scan *self = (scan *)stream;
    worker->run->bytes_parsed += ice__csv_block_share(self->reader, morsel);
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    ice_error *error =
        ice__csv_read_block(self->reader, worker, morsel, convert_batch, &(delivery){self, out});
    ice__arena_rewind(&worker->scratch, mark);
    return error;
}

static ice_error *scan_part(ice__run *run, const ice__part_scan *request, ice__stream **out) {
    const ice__csv_file *file = request->part->state;
    const size_t used = request->scan.column_count, all = file->layout->field_count;
    size_t *fields, count = 0;
    ICE__NEW(fields, &run->arena, used + all - request->part->column_count);
    for (; count < used; count++) fields[count] = request->scan.columns[count];
    for (size_t field = request->part->column_count; field < all; field++)
        if (!file->is_settled[field]) fields[count++] = field;

    scan *self;
    ICE__NEW(self, &run->arena, 1);
    *self = (scan){.file = file, .typings = request->typings, .column_count = used};
    ICE__NEW_ZEROED(self->is_surely_text, &run->arena, used);
    /* The part may have a view of the file that was opened. */
    ice__csv_layout *layout = ice__arena_copy(&run->arena, file->layout, 1, sizeof *layout);
    ICE__NEED(layout);
    layout->file = request->part->file;
    ICE__TRY(
        ice__csv_reader_new(&run->arena, &run->settings, layout, fields, count, 0, &self->reader));
    ice__csv_reader_aim(self->reader, request);
    self->stream = (ice__stream){.morsel_count = self->reader->block_count, .read = read_morsel};
    *out = &self->stream;
    return NULL;
}

static ice__reading reading_of(const ice__part_scan *request) {
    const ice__csv_layout *layout = ((const ice__csv_file *)request->part->state)->layout;
    const uint64_t form[] = {(uint8_t)layout->dialect.delimiter,
                             (uint8_t)layout->dialect.quote,
                             layout->dialect.spaced,
                             layout->field_count,
                             layout->fewest_fields,
                             layout->usual_fields,
                             request->part->column_count,
                             layout->data_offset};
    /* In a file of one column, an append turns the blank lines at the end into rows. */
    ice__reading reading = {ice__digest_of(form, sizeof form), true, layout->field_count > 1};
    for (size_t i = 0; i < request->scan.column_count; i++) {
        const ice__csv_decision *decision = request->typings[i].detail;
        const uint64_t how[] = {request->scan.columns[i], decision->reading, decision->way,
                                decision->required};
        ice__digest_bytes(&reading.digest, how, sizeof how);
        reading.is_firm &= !decision->doubt && (decision->reading || decision->is_settled ||
                                                ice__csv_is_surely_text(decision->evidence));
    }
    return reading;
}

static const char *const endings[] = {".csv", ".tsv", NULL};
static const ice__format format = {
    .name = "csv",
    .endings = endings,
    .is_text = true,
    .keep_options = ice__csv_keep_options,
    .open = ice__csv_open_part,
    .type_column = ice__csv_type_column,
    .check_schema = ice__csv_check_declared,
    .scan = scan_part,
    .confirm = ice__csv_confirm,
    .reading = reading_of,
    .explain_type = ice__csv_explain_type,
};

ice_error *ice__csv_open(ice__run *run, const char *path, const ice_csv_options *options,
                         ice__source **out) {
    const ice__fileset_request request = {&format, options, path, options->files,
                                          options->encoding};
    return ice__fileset_open(run, &request, out);
}

ice_error *ice__csv_with_texts(ice__run *run, const ice__source *source, const bool *wanted,
                               ice__source **out) {
    *out = NULL;
    return source->cacheable && ice__fileset_options(source, &format)
               ? ice__fileset_revise(run, source, ice__csv_declare_texts, wanted, out)
               : NULL;
}
