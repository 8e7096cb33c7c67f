#include "io/csv/convert.h"

#include <float.h>
#include <math.h>

#include "column/calendar.h"

#define ROW_SLACK 64 /* for the kernels' last groups and words */

static const ice__csv_field_kernels *field_kernels(const ice__worker *worker) {
    return ICE__FOR_ISA(ice__csv_fields, worker->run->settings.isa);
}

ice_error *ice__csv_unquote_all(ice__worker *worker, const ice__csv_spans *spans,
                                ice__csv_spans *out) {
    *out = *spans;
    if (!spans->quote) return NULL;
    uint32_t *before, *after;
    ICE__NEW(before, &worker->scratch, spans->rows + ICE__CSV_GROUP);
    ICE__NEW(after, &worker->scratch, spans->rows + ICE__CSV_GROUP);
    field_kernels(worker)->unquote(spans, before, after);
    *out = (ice__csv_spans){spans->base, before, after, spans->rows};
    return NULL;
}

/* ---- Text ------------------------------------------------------------------------------------ */

static void mark_filled(const ice__csv_spans *spans, uint8_t *restrict valid) {
    for (size_t row = 0; row < spans->rows; row++)
        valid[row] = spans->after[row] - spans->before[row] > 1;
}

ice_error *ice__csv_convert_text(ice__worker *worker, const ice__csv_settings *settings,
                                 const ice__csv_spans *spans, ice__vector *out) {
    const size_t rows = spans->rows;
    ice__csv_spans inside;
    ice__string *strings;
    uint8_t *valid;
    ICE__TRY(ice__csv_unquote_all(worker, spans, &inside));
    ICE__NEW(strings, &worker->scratch, rows + ICE__CSV_GROUP);
    ICE__NEW(valid, &worker->scratch, rows);
    field_kernels(worker)->strings(&inside, strings, valid);

    /* Two quotes are the empty string. */
    if (spans->quote && memchr(valid, 0, rows)) mark_filled(spans, valid);
    if (spans->quote && spans->has_escapes) {
        size_t bytes = ROW_SLACK;
        for (size_t row = 0; row < rows; row++) bytes += spans->after[row] - spans->before[row];
        char *room;
        ICE__NEW(room, &worker->scratch, bytes);
        field_kernels(worker)->unescape(spans, &inside, strings, room);
    }
    for (size_t i = 0; i < settings->null_count; i++)
        field_kernels(worker)->drop_equal(&settings->nulls[i], strings, rows, valid);
    *out = (ice__vector){ICE__TYPE(STRING), strings, memchr(valid, 0, rows) ? valid : NULL,
                         .ascii = spans->is_ascii};
    return NULL;
}

/* ---- Other types ----------------------------------------------------------------------------- */

/* Spaces mean nothing outside text. A column that is padded at all is so from its first rows. */
static ice_error *trim_if_padded(ice__arena *arena, ice__csv_spans *spans) {
    bool is_padded = false;
    for (size_t row = 0; row < ICE__MIN(spans->rows, 4); row++) {
        ice__csv_field field = ice__csv_field_at(spans, row);
        is_padded |= *field.start == ' ' || field.end[-1] == ' ';
    }
    if (!is_padded) return NULL;
    const size_t rows = ice__round_up(spans->rows, ICE__CSV_GROUP);
    uint32_t *before = ice__arena_copy(arena, spans->before, rows, sizeof *before);
    uint32_t *after = ice__arena_copy(arena, spans->after, rows, sizeof *after);
    if (!before || !after) return ice__out_of_memory();
    for (size_t row = 0; row < spans->rows; row++) {
        ice__csv_field field = ice__csv_trim(ice__csv_field_at(spans, row));
        before[row] = (uint32_t)(field.start - spans->base) - 1;
        after[row] = (uint32_t)(field.end - spans->base);
    }
    spans->before = before;
    spans->after = after;
    return NULL;
}

static ice__csv_converter *float_kernel(ice__isa isa, const ice__csv_rules *rules,
                                        const ice__csv_decision *decision) {
    bool has_choice = rules->marks == ICE__CSV_EITHER_MARK;
    if (has_choice && decision->required & ICE__CSV_WAYS_AGREE) return NULL;

    return ICE__FOR_ISA(ice__csv_numbers, isa)
        ->floats[has_choice ? decision->way : rules->marks == ICE__CSV_COMMA];
}

static ice__csv_converter *choose_kernel(const ice__worker *worker, const ice__csv_rules *rules,
                                         const ice__csv_decision *decision) {
    const ice__isa isa = worker->run->settings.isa;
    const ice__csv_field_kernels *kernels = field_kernels(worker);
    if (decision->reading == ICE__READS_AS_INT64)
        return ICE__FOR_ISA(ice__csv_numbers, isa)->integers;
    if (decision->reading == ICE__READS_AS_FLOAT64) return float_kernel(isa, rules, decision);
    if (rules->settings->has_typed_null) return NULL;
    if (decision->reading == ICE__READS_AS_BOOL) return kernels->booleans;
    if (rules->settings->dateformat) return NULL;
    switch (decision->reading) {
    case ICE__READS_AS_DATE: return kernels->dates;
    case ICE__READS_AS_TIMESTAMP: return kernels->timestamps;
    case ICE__READS_AS_INSTANT: return kernels->instants;
    default: return NULL;
    }
}

static void decline_sentinel(const ice__csv_sentinel *sentinel, unsigned reading,
                             const void *values, size_t rows, uint8_t *restrict done) {
    const double real = sentinel->real;
    const int64_t integer = sentinel->integer, *integers = values;
    if (reading == ICE__READS_AS_FLOAT64) {
        for (size_t row = 0; row < rows; row++) done[row] &= ((const double *)values)[row] != real;
    } else if (reading == ICE__READS_AS_INT64 && sentinel->is_integer) {
        for (size_t row = 0; row < rows; row++) done[row] &= integers[row] != integer;
    } else if (reading == ICE__READS_AS_INT64) {
        for (size_t row = 0; row < rows; row++) done[row] &= (double)integers[row] != real;
    }
}

/* Turns floats into decimals in place, where that is sure to give the digits that were written:
 * numbers of up to DBL_DIG digits are equal if their floats are. */
static void scale_to_decimals(const ice__type *type, const ice__csv_spans *spans, void *values,
                              uint8_t *restrict done) {
    const double scale = ice__scale_by_ten(1, type->scale);
    const double limit =
        type->scale > DBL_DIG ? 0 : ice__scale_by_ten(1, ICE__MIN(type->precision, DBL_DIG));
    for (size_t row = spans->rows; row-- > 0;) {
        double real = ((const double *)values)[row], scaled = real * scale;
        bool fits = fabs(scaled) + 0.5 < limit;
        int64_t units = fits ? (int64_t)(scaled + copysign(0.5, scaled)) : 0;
        done[row] &= fits & ((double)units / scale == real) &
                     (spans->after[row] - spans->before[row] <= DBL_DIG + 1);
        if (type->storage == ICE__I128)
            ((ice__i128 *)values)[row] = units;
        else
            ((int64_t *)values)[row] = units;
    }
}

/* A short field as a number that no other field has. */
static uint64_t short_key(ice__csv_field field) {
    size_t length = ice__csv_length(field);
    if (length >= sizeof(uint64_t)) return UINT64_MAX;
    return (ice__load_u64(field.start) << 8 << (56 - 8 * length)) | length;
}

/* A column tends to spell NULL in one way, which need be understood only once. */
static size_t drop_plain_nulls(const ice__csv_rules *rules, const ice__csv_spans *spans,
                               uint32_t *rows, size_t count) {
    uint64_t null_key = 0;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        ice__csv_field field = ice__csv_field_at(spans, rows[i]);
        uint64_t key = short_key(field);
        if (key == null_key || key == 0) continue;
        if (key != UINT64_MAX && null_key == 0 && ice__csv_is_null(rules->settings, field))
            null_key = key;
        rows[kept++] = rows[i];
    }
    return kept;
}

ice_error *ice__csv_draft_column(ice__worker *worker, const ice__csv_rules *rules,
                                 const ice__csv_decision *decision, const ice__csv_spans *spans,
                                 ice__csv_draft *out) {
    const size_t rows = spans->rows;
    const size_t width =
        rules->declared ? ICE__MAX(rules->declared->width, sizeof(int64_t)) : sizeof(int64_t);
    ice__csv_converter *kernel = choose_kernel(worker, rules, decision);
    *out = (ice__csv_draft){0};
    ICE__NEED(out->values = ice__arena_alloc(&worker->scratch, rows + ICE__CSV_GROUP, width));
    ICE__NEW(out->valid, &worker->scratch, rows + ROW_SLACK);
    if (kernel) {
        ice__csv_spans trimmed = *spans;
        if (!rules->settings->has_padded_null) ICE__TRY(trim_if_padded(&worker->scratch, &trimmed));
        kernel(&trimmed, out->values, out->valid);
        for (size_t i = 0; i < rules->settings->sentinel_count; i++)
            decline_sentinel(&rules->settings->sentinels[i], decision->reading, out->values, rows,
                             out->valid);
        if (rules->declared && rules->declared->kind == ICE__DECIMAL)
            scale_to_decimals(rules->declared, spans, out->values, out->valid);
    } else {
        memset(out->valid, 0, rows);
        memset(out->values, 0, rows * width);
    }
    out->has_gaps = memchr(out->valid, 0, rows) != NULL;
    if (!out->has_gaps) return NULL;

    uint32_t *left;
    ICE__NEW(left, &worker->scratch, rows + ROW_SLACK);
    size_t count = ICE__FOR_ISA(ice__csv_indexer, worker->run->settings.isa)
                       ->list_zeros(out->valid, rows, left);
    out->left = left;
    out->left_count = drop_plain_nulls(rules, spans, left, count);
    return NULL;
}

static void store(const ice__type *type, void *values, size_t row, const ice__csv_value *value) {
    switch (type->kind) {
    case ICE__BOOL: ((uint8_t *)values)[row] = value->truth; break;
    case ICE__INT64: ((int64_t *)values)[row] = value->integer; break;
    case ICE__FLOAT64: ((double *)values)[row] = value->real; break;
    case ICE__TIMESTAMP: ((int64_t *)values)[row] = value->microseconds; break;
    case ICE__DATE:
        ((int32_t *)values)[row] = (int32_t)(value->microseconds / 1000000 / ICE__SECONDS_PER_DAY);
        break;
    default: memcpy((char *)values + row * type->width, &value->decimal, type->width);
    }
}

ice_error *ice__csv_convert_values(ice__worker *worker, const ice__csv_rules *rules,
                                   const ice__typing *typing, const ice__csv_spans *spans,
                                   ice__vector *out, size_t *misfit) {
    const ice__csv_decision *decision = typing->detail;
    ice__csv_spans inside;
    ice__csv_draft draft;
    ICE__TRY(ice__csv_unquote_all(worker, spans, &inside));
    ICE__TRY(ice__csv_draft_column(worker, rules, decision, &inside, &draft));

    for (size_t i = 0; i < draft.left_count; i++) {
        size_t row = *misfit = draft.left[i];
        ice__csv_value ways[2];
        ice__csv_evidence evidence =
            ice__csv_read_value(rules, ice__csv_field_at(&inside, row), decision->required, ways);
        if (decision->required & ~evidence) return NULL;
        draft.valid[row] = !ways[decision->way].is_null;
        if (draft.valid[row]) store(typing->type, draft.values, row, &ways[decision->way]);
    }
    *misfit = ICE__NONE;
    bool has_nulls = draft.has_gaps && memchr(draft.valid, 0, spans->rows);
    *out = (ice__vector){typing->type, draft.values, has_nulls ? draft.valid : NULL};
    return NULL;
}
