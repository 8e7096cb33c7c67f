/* The fields that are bare text. CSV's kernels convert the usual spellings, and this the rest. */
#include <math.h>

#include "column/format.h"
#include "io/psv/reading.h"
#include "io/text.h"

enum { DATE_LENGTH = 10, ROW_SLACK = 64 };

#define MICROSECONDS_PER_DAY ((int64_t)ICE__SECONDS_PER_DAY * 1000000)

const char *ice__psv_describe(ice__worker *worker, ice__csv_field field) {
    ice__string text = ice__string_from(field.start, ice__csv_length(field));
    return ice__cell_describe(&worker->scratch, &(ice__vector){ICE__TYPE(STRING), &text}, 0);
}

static ice__isa isa_of(const ice__psv_batch *batch) { return batch->worker->run->settings.isa; }

static ice__csv_spans spans_of(const ice__psv_lines *lines, const uint32_t *before,
                               const uint32_t *after) {
    return (ice__csv_spans){lines->base, before, after, lines->count, .is_ascii = lines->is_ascii};
}

static ice__csv_field value_at(const ice__psv_lines *lines, size_t row) {
    return ice__psv_between(lines, lines->second_pipes[row], lines->last_pipes[row]);
}

/* Gives a vector whose `valid` says which rows the kernel took. */
static ice_error *convert(const ice__psv_batch *batch, ice__csv_converter *kernel,
                          const ice__csv_spans *spans, const ice__type *type, ice__vector *out) {
    ice__arena *scratch = &batch->worker->scratch;
    *out =
        (ice__vector){type, ice__arena_alloc(scratch, spans->rows + ICE__CSV_GROUP, type->width)};
    ICE__NEED(out->values);
    ICE__NEW_ZEROED(out->valid, scratch, spans->rows + ROW_SLACK);
    if (kernel) kernel(spans, out->values, out->valid);
    return NULL;
}

/* The next row from `row` on that the kernel left, or else `rows`. */
static size_t next_left(const ice__vector *vector, size_t row, size_t rows) {
    const uint8_t *found = memchr(vector->valid + row, 0, rows - row);
    return found ? (size_t)(found - vector->valid) : rows;
}

/* ---- Times ----------------------------------------------------------------------------------- */

/* A date, perhaps with a time of day. Other text after a date is ignored, unless it could be a
 * mistaken time. */
static bool parse_time(ice__csv_field field, int64_t *microseconds) {
    field = ice__csv_trim(field);
    size_t length = ice__csv_length(field);
    ice__moment moment;
    if (!ice__parse_moment(field.start, length, &moment)) {
        if (length <= DATE_LENGTH) return false;
        const char *rest = field.start + DATE_LENGTH;
        rest += *rest == 'T' ? 1 : strspn(rest, " ");
        if (ice__is_digit(*rest) || !ice__parse_moment(field.start, DATE_LENGTH, &moment))
            return false;
    }
    return ice__moment_ticks(&moment, 1000000, microseconds);
}

static void store_time(ice__vector *vector, size_t row, int64_t microseconds) {
    if (vector->type->kind == ICE__DATE)
        ((int32_t *)vector->values)[row] =
            (int32_t)ice__floor_div(microseconds, MICROSECONDS_PER_DAY);
    else
        ((int64_t *)vector->values)[row] = microseconds;
}

/* Takes the kernel that suits the first field. */
static ice_error *convert_times(const ice__psv_batch *batch, const ice__csv_spans *spans,
                                const ice__type *type, ice__vector *out) {
    const ice__csv_field_kernels *kernels = ICE__FOR_ISA(ice__csv_fields, isa_of(batch));
    ice__csv_field first = ice__csv_field_at(spans, 0);
    if (type->kind == ICE__DATE) return convert(batch, kernels->dates, spans, type, out);
    if (ice__csv_length(first) > DATE_LENGTH)
        return convert(batch, first.end[-1] == 'Z' ? kernels->instants : kernels->timestamps, spans,
                       type, out);
    ICE__TRY(convert(batch, kernels->dates, spans, type, out));
    for (size_t row = spans->rows; row-- > 0;)
        ((int64_t *)out->values)[row] =
            (int64_t)((uint64_t)((int32_t *)out->values)[row] * MICROSECONDS_PER_DAY);
    return NULL;
}

/* The time is the last field that is one. Those after it are ignored. */
static ice_error *find_time(ice__psv_batch *batch, size_t row, int64_t *out) {
    const ice__psv_lines *lines = &batch->lines;
    const ice__csv_field last = ice__psv_between(lines, lines->last_pipes[row], lines->ends[row]);
    const char *earliest = lines->base + lines->second_pipes[row] + 1;
    for (ice__csv_field field = last; !parse_time(field, out);) {
        const char *end = field.start - 1;
        const char *pipe = end > earliest ? memrchr(earliest, '|', (size_t)(end - earliest)) : NULL;
        if (!pipe)
            return ice__fail_in_text(batch->text->file, ice__psv_offset(batch, row),
                                     "%s is not a date (YYYY-MM-DD, then perhaps HH:MM:SS)",
                                     ice__psv_describe(batch->worker, last));
        field = (ice__csv_field){pipe + 1, end};
        lines->last_pipes[row] = (uint32_t)(pipe - lines->base);
    }
    return NULL;
}

ice_error *ice__psv_read_times(ice__psv_batch *batch, ice__vector *out) {
    const ice__psv_lines *lines = &batch->lines;
    const ice__csv_spans spans = spans_of(lines, lines->last_pipes, lines->ends);
    ICE__TRY(convert_times(batch, &spans, batch->settings->schema.fields[ICE__PSV_TIME].type, out));
    for (size_t row = 0; (row = next_left(out, row, spans.rows)) < spans.rows; row++) {
        int64_t microseconds = 0;
        ICE__TRY(find_time(batch, row, &microseconds));
        store_time(out, row, microseconds);
    }
    out->valid = NULL;
    return NULL;
}

/* ---- Text ------------------------------------------------------------------------------------ */

/* Spaces are part of a text, unless the line is written as in `homer | salary | 5 | 2016-01-01`. */
static ice_error *read_texts(const ice__psv_batch *batch, const uint32_t *before,
                             const uint32_t *after, ice__vector *out) {
    const ice__psv_lines *lines = &batch->lines;
    const ice__csv_spans spans = spans_of(lines, before, after);
    ICE__TRY(convert(batch, ICE__FOR_ISA(ice__csv_fields, isa_of(batch))->strings, &spans,
                     ICE__TYPE(STRING), out));
    out->ascii = lines->is_ascii;
    for (size_t row = 0; row < spans.rows; row++) {
        if (ICE__LIKELY(lines->base[lines->first_pipes[row] + 1] != ' ')) continue;
        ice__csv_field field = ice__csv_trim(ice__csv_field_at(&spans, row));
        ((ice__string *)out->values)[row] = ice__string_from(field.start, ice__csv_length(field));
        out->valid[row] = field.start < field.end;
    }
    return NULL;
}

ice_error *ice__psv_read_entities(const ice__psv_batch *batch, ice__vector *out) {
    const ice__psv_lines *lines = &batch->lines;
    ICE__TRY(read_texts(batch, lines->starts, lines->first_pipes, out));
    size_t row = next_left(out, 0, lines->count);
    out->valid = NULL;
    if (row == lines->count) return NULL;
    return ice__fail_in_text(batch->text->file, ice__psv_offset(batch, row), "the entity is empty");
}

/* ---- Values ---------------------------------------------------------------------------------- */

static bool spells(ice__csv_field field, const char *word) {
    return ice__csv_length(field) == strlen(word) && memcmp(field.start, word, strlen(word)) == 0;
}

ice_error *ice__psv_read_tombstones(ice__psv_batch *batch, ice__vector *out) {
    const ice__psv_lines lines = batch->lines;
    uint8_t *tombstones;
    ICE__NEW(tombstones, &batch->worker->scratch, lines.count);
    for (size_t row = 0; row < lines.count; row++) {
        ice__csv_field field = value_at(&lines, row);
        if (ICE__UNLIKELY(*field.start == ' ')) field = ice__csv_trim(field);
        tombstones[row] =
            (field.start[0] == 'N') & (field.start[1] == 'A') & (ice__csv_length(field) == 2);
    }
    batch->tombstones = tombstones;
    *out = (ice__vector){ICE__TYPE(BOOL), tombstones};
    return NULL;
}

static bool parse_scalar(ice__csv_field field, ice__vector *out, size_t row) {
    const size_t length = ice__csv_length(field);
    int64_t microseconds;
    switch (out->type->kind) {
    case ICE__BOOL: return ice__parse_bool(field.start, length, (bool *)out->values + row);
    case ICE__INT64: return ice__parse_int64(field.start, length, (int64_t *)out->values + row);
    case ICE__FLOAT64:
        return ice__parse_double(field.start, length, (double *)out->values + row) &&
               isfinite(((double *)out->values)[row]);
    default:
        if (!parse_time(field, &microseconds)) return false;
        store_time(out, row, microseconds);
        return true;
    }
}

static ice_error *convert_scalars(const ice__psv_batch *batch, ice__vector *out) {
    const ice__psv_lines *lines = &batch->lines;
    const ice__csv_spans spans = spans_of(lines, lines->second_pipes, lines->last_pipes);
    const ice__csv_number_kernels *numbers = ICE__FOR_ISA(ice__csv_numbers, isa_of(batch));
    const ice__type *type = batch->settings->type;
    switch (type->kind) {
    case ICE__STRING: return read_texts(batch, spans.before, spans.after, out);
    case ICE__INT64: return convert(batch, numbers->integers, &spans, type, out);
    case ICE__FLOAT64: return convert(batch, numbers->floats[0], &spans, type, out);
    case ICE__BOOL:
        return convert(batch, ICE__FOR_ISA(ice__csv_fields, isa_of(batch))->booleans, &spans, type,
                       out);
    default: return convert_times(batch, &spans, type, out);
    }
}

ice_error *ice__psv_read_scalars(const ice__psv_batch *batch, ice__vector *out) {
    const size_t rows = batch->lines.count;
    ICE__TRY(convert_scalars(batch, out));
    for (size_t row = 0; out->type->kind == ICE__STRING && row < rows; row++)
        out->valid[row] = !batch->tombstones[row];
    for (size_t row = 0; (row = next_left(out, row, rows)) < rows; row++) {
        ice__csv_field field = ice__csv_trim(value_at(&batch->lines, row));
        bool is_none = field.start == field.end || spells(field, "null");
        if (batch->tombstones[row] || is_none) continue;
        if (!(out->valid[row] = parse_scalar(field, out, row)))
            return ice__fail_in_text(batch->text->file, ice__psv_offset(batch, row),
                                     "%s does not fit %s, the type of the input %s",
                                     ice__psv_describe(batch->worker, field),
                                     ice__type_name(&batch->worker->scratch, out->type),
                                     batch->settings->input);
    }
    if (next_left(out, 0, rows) == rows) out->valid = NULL;
    return NULL;
}
