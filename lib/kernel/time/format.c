/* Dates and times to and from text, by a format. Printing does one piece of the format for all rows
 * at a time, so that the calendar's loops vectorise and nothing is interpreted row by row. */
#include "column/format.h"
#include "column/time_format.h"
#include "kernel/time/ticks.h"

typedef ice_error *(*formatted_kernel)(const ice__call *call, const ice__time_format *format);

/* Runs a kernel on the rows first..end-1, which have one format. */
static ice_error *run_on_rows(const ice__call *call, formatted_kernel kernel, size_t first,
                              size_t end) {
    ice__vector args[2], out;
    ice__call part = *call;
    part.args = args;
    part.out = &out;
    part.rows = end - first;
    ICE__TRY(ice__vector_slice(call->arena, &call->args[0], first, &args[0]));
    ICE__TRY(ice__vector_slice(call->arena, &call->args[1], first, &args[1]));
    ICE__TRY(ice__vector_slice(call->arena, call->out, first, &out));
    const ice__string *text = args[1].values;
    ice__time_format format;
    ICE__TRY(ice__time_format_compile(call->arena, ice__string_bytes(text), text->length, &format));
    return kernel(&part, &format);
}

static ice_error *run_with_formats(const ice__call *call, formatted_kernel kernel) {
    if (call->options) return kernel(call, call->options);
    const ice__string *texts = call->args[1].values;
    memset(call->out->values, 0, call->rows * call->out->type->width);
    for (size_t first = 0, end = 1; first < call->rows; first = end++) {
        if (!ice__is_valid(call->out, first)) continue;
        while (end < call->rows && ice__string_equal(&texts[first], &texts[end])) end++;
        ICE__TRY(run_on_rows(call, kernel, first, end));
    }
    return NULL;
}

/* ---- Printing -------------------------------------------------------------------------------- */

/* The nanoseconds within the second, for ticks of any unit. */
static ice_error *fractions(const ice__call *call, int32_t *out) {
    ice__unit unit = call->args->type->unit;
    if (unit != ICE__SECONDS)
        ICE__TRY(ice__argument_part(call, (ice__time_part)(ICE__PART_SECOND + unit), out));
    int32_t scale = unit == ICE__SECONDS ? 0 : (int32_t)ice__nanoseconds_of(unit);
    for (size_t row = 0, rows = call->rows; row < rows; row++) out[row] *= scale;
    return NULL;
}

/* Week 1 starts on the year's first Monday or, with a `shift` of 1, Sunday. */
static ice_error *weeks_of_year(const ice__call *call, int32_t shift, int32_t *out) {
    int32_t *weekdays = NULL;
    ICE__NEW(weekdays, call->arena, call->rows);
    ICE__TRY(ice__argument_part(call, ICE__PART_WEEKDAY, weekdays));
    for (size_t row = 0; row < call->rows; row++)
        out[row] = (out[row] + 6 - (weekdays[row] + shift) % 7) / 7;
    return NULL;
}

static ice_error *field_values(const ice__call *call, ice__time_field field, int32_t *out) {
    static const ice__time_part sources[ICE__FIELD_COUNT] = {
        [ICE__FIELD_YEAR] = ICE__PART_YEAR,
        [ICE__FIELD_MONTH] = ICE__PART_MONTH,
        [ICE__FIELD_DAY] = ICE__PART_DAY,
        [ICE__FIELD_HOUR] = ICE__PART_HOUR,
        [ICE__FIELD_MINUTE] = ICE__PART_MINUTE,
        [ICE__FIELD_SECOND] = ICE__PART_SECOND,
        [ICE__FIELD_NANOSECOND] = ICE__PART_NANOSECOND,
        [ICE__FIELD_SHORT_YEAR] = ICE__PART_YEAR,
        [ICE__FIELD_HOUR_OF_12] = ICE__PART_HOUR,
        [ICE__FIELD_IS_PM] = ICE__PART_HOUR,
        [ICE__FIELD_WEEKDAY] = ICE__PART_WEEKDAY,
        [ICE__FIELD_SUNDAY_WEEKDAY] = ICE__PART_WEEKDAY,
        [ICE__FIELD_DAY_OF_YEAR] = ICE__PART_DAY_OF_YEAR,
        [ICE__FIELD_ISO_YEAR] = ICE__PART_ISO_YEAR,
        [ICE__FIELD_ISO_WEEK] = ICE__PART_ISO_WEEK,
        [ICE__FIELD_SUNDAY_WEEK] = ICE__PART_DAY_OF_YEAR,
        [ICE__FIELD_MONDAY_WEEK] = ICE__PART_DAY_OF_YEAR,
    };
    size_t rows = call->rows;
    if (sources[field] >= ICE__PART_HOUR && call->args->type->kind == ICE__DATE)
        memset(out, 0, rows * sizeof *out);
    else if (field == ICE__FIELD_NANOSECOND)
        return fractions(call, out);
    else
        ICE__TRY(ice__argument_part(call, sources[field], out));

#define EACH_BECOMES(value)                                                                        \
    for (size_t row = 0; row < rows; row++) out[row] = (value)
    switch (field) {
    case ICE__FIELD_SHORT_YEAR: EACH_BECOMES((out[row] < 0 ? -out[row] : out[row]) % 100); break;
    case ICE__FIELD_HOUR_OF_12: EACH_BECOMES((out[row] + 11) % 12 + 1); break;
    case ICE__FIELD_IS_PM: EACH_BECOMES(1 + (out[row] >= 12)); break;
    case ICE__FIELD_WEEKDAY: EACH_BECOMES(out[row] + 1); break;
    case ICE__FIELD_SUNDAY_WEEKDAY: EACH_BECOMES((out[row] + 1) % 7); break;
    case ICE__FIELD_SUNDAY_WEEK: return weeks_of_year(call, 1, out);
    case ICE__FIELD_MONDAY_WEEK: return weeks_of_year(call, 0, out);
    default: break;
    }
    return NULL;
}

/* Each of these writes at every row's end, moves it on, and may scribble this far beyond. */
#define SCRIBBLE 16

static void put_literal(char **ends, size_t rows, const char *text, size_t length) {
    for (size_t at = 0; at < length; at += 8) {
        uint64_t word = 0;
        size_t count = ICE__MIN(length - at, sizeof word);
        memcpy(&word, text + at, count);
        for (size_t row = 0; row < rows; row++) {
            char *end = ends[row];
            ends[row] = end + count;
            memcpy(end, &word, sizeof word);
        }
    }
}

static void put_names(char **ends, size_t rows, const int32_t *numbers, ice__format_piece piece) {
    static const char halves[2][ICE__NAME_BYTES] = {"AM", "PM"};
    const char(*names)[ICE__NAME_BYTES] = piece.field == ICE__FIELD_MONTH   ? ice__month_names
                                          : piece.field == ICE__FIELD_IS_PM ? halves
                                                                            : ice__weekday_names;
    size_t lengths[12];
    size_t count = piece.field == ICE__FIELD_MONTH ? 12 : piece.field == ICE__FIELD_IS_PM ? 2 : 7;
    for (size_t i = 0; i < count; i++) lengths[i] = piece.width ? piece.width : strlen(names[i]);
    for (size_t row = 0; row < rows; row++) {
        char *end = ends[row];
        size_t which = (size_t)numbers[row] - 1;
        ends[row] = end + lengths[which];
        memcpy(end, names[which], ICE__NAME_BYTES);
    }
}

ICE__INLINE char *put_pair(char *out, uint32_t below_100) {
    uint32_t tens = below_100 * 103 >> 10;
    uint16_t pair = (uint16_t)(0x3030 + (below_100 << 8) - tens * (10 * 256 - 1));
    memcpy(out, &pair, sizeof pair);
    return out + sizeof pair;
}

ICE__INLINE char *put_number(char *out, int32_t value, ice__format_piece piece) {
    uint32_t digits = (uint32_t)value;
    if (piece.style == ICE__PIECE_FRACTION) {
        *out = (char)('0' + digits / 100000000);
        ice__put_digits(out + 1, ice__eight_digits(digits % 100000000), 8);
        return out + piece.width;
    }
    if (piece.style == ICE__PIECE_UNPADDED || digits > 9999) return ice__format_i64(out, value);
    if (piece.width == 4) return put_pair(put_pair(out, digits / 100), digits % 100);
    return ice__put_digits(out, ice__eight_digits(digits), piece.width);
}

static void put_numbers(char **ends, size_t rows, const int32_t *values, ice__format_piece piece) {
    if (piece.style == ICE__PIECE_PADDED && piece.width == 2)
        for (size_t row = 0; row < rows; row++)
            ends[row] = put_pair(ends[row], (uint32_t)values[row]);
    else
        for (size_t row = 0; row < rows; row++)
            ends[row] = put_number(ends[row], values[row], piece);
}

static ice_error *put_piece(const ice__call *call, const ice__time_format *format,
                            ice__format_piece piece, int32_t *values, char **ends) {
    size_t rows = call->rows;
    if (piece.field < ICE__FIELD_OFFSET) ICE__TRY(field_values(call, piece.field, values));
    switch (piece.style) {
    case ICE__PIECE_LITERAL:
        put_literal(ends, rows, format->outline + piece.at, piece.width);
        break;
    case ICE__PIECE_OFFSET: put_literal(ends, rows, "+00", 3); break;
    case ICE__PIECE_ZONE: put_literal(ends, rows, "UTC", call->args->type->zone ? 3 : 0); break;
    case ICE__PIECE_NAME: put_names(ends, rows, values, piece); break;
    default: put_numbers(ends, rows, values, piece);
    }
    return NULL;
}

static ice_error *print_rows(const ice__call *call, const ice__time_format *format) {
    size_t rows = call->rows, slot = format->max_length + SCRIBBLE;
    char *text = NULL, **ends = NULL;
    int32_t *values = NULL;
    ICE__NEED(text = ice__arena_alloc(call->arena, rows, slot));
    ICE__NEW(ends, call->arena, rows);
    ICE__NEW_ZEROED(values, call->arena, rows);
    for (size_t row = 0; row < rows; row++) ends[row] = text + row * slot;

    /* Most formats have several parts of the date, so a timestamp's days are found once. */
    ice__vector dates = {ICE__TYPE(DATE)};
    ice__call on_dates = *call;
    on_dates.args = &dates;
    if (format->has_date) ICE__TRY(ice__argument_days(call, 0, (const int32_t **)&dates.values));
    for (size_t i = 0; i < format->piece_count; i++) {
        ice__format_piece piece = format->pieces[i];
        bool is_of_date = ICE__DATE_FIELDS >> piece.field & 1;
        ICE__TRY(put_piece(is_of_date ? &on_dates : call, format, piece, values, ends));
    }
    ice__string *out = call->out->values;
    for (size_t row = 0; row < rows; row++, text += slot)
        out[row] = ice__string_from_padded(text, (size_t)(ends[row] - text));
    return NULL;
}

ice_error *ice__print_time(const ice__call *call) { return run_with_formats(call, print_rows); }

/* ---- Reading --------------------------------------------------------------------------------- */

/* With `or_null`, the result's validity may be written to. */
static ice_error *read_rows(const ice__call *call, const ice__time_format *format, bool or_null) {
    const ice__string *texts = call->args[0].values;
    const ice__type *type = call->out->type;
    int64_t *out = NULL, day = ice__ticks_per_day(type);
    ICE__TRY(ice__result_ticks(call, &out));
    ice__floor_divisor tick = ice__floor_divisor_of(ice__tick_nanoseconds(type));
    for (size_t row = 0; row < call->rows; row++) {
        out[row] = 0;
        if (!ice__is_valid(call->out, row)) continue;
        ice__wall_time time;
        bool is_read =
            ice__time_parse(format, ice__string_bytes(&texts[row]), texts[row].length, &time);
        if (or_null && !(call->out->valid[row] = is_read)) continue;
        if (!is_read)
            return ice__fail(ICE_VALUE, "%s is not a real date or time in the format %s",
                             ice__cell_describe(call->arena, &call->args[0], row),
                             ice__cell_describe(call->arena, &call->args[1], row));
        int64_t of_day = ice__floor_by(
            time.nanoseconds - (int64_t)time.offset * ICE__NANOSECONDS_PER_SECOND, tick);
        ice__i128 ticks = type->kind == ICE__TIME ? ice__floor_mod(of_day, day)
                                                  : (ice__i128)time.days * day + of_day;
        out[row] = (int64_t)ticks;
        if (out[row] != ticks) return ice__time_out_of_range(call, row);
    }
    return ice__store_ticks(call, out);
}

static ice_error *read_or_fail(const ice__call *call, const ice__time_format *format) {
    return read_rows(call, format, false);
}

static ice_error *read_or_null(const ice__call *call, const ice__time_format *format) {
    return read_rows(call, format, true);
}

ice_error *ice__read_time(const ice__call *call) { return run_with_formats(call, read_or_fail); }

ice_error *ice__try_read_time(const ice__call *call) {
    ICE__TRY(ice__vector_own_validity(call->arena, call->out, call->rows));
    return run_with_formats(call, read_or_null);
}
