/* Dates and times to and from text, their parts, and the wall time of a zone. */
#include "column/format.h"
#include "column/time_format.h"
#include "column/zone.h"
#include "kernel/text/views.h"
#include "kernel/time/ticks.h"

/* The format of each row: the bind's, or else the second argument, compiled when it changes. */
typedef struct formats {
    const ice__time_format *current;
    ice__time_format compiled;
    const ice__string *source;
    ice__arena arena;
} formats;

static ice_error *choose_format(const ice__call *call, size_t row, formats *self) {
    if (call->options) return NULL;
    const ice__string *text = (const ice__string *)call->args[1].values + row;
    if (self->source && ice__string_equal(self->source, text)) return NULL;
    ice__arena_reset(&self->arena);
    self->source = text;
    self->current = &self->compiled;
    return ice__time_format_compile(&self->arena, ice__string_bytes(text), text->length,
                                    &self->compiled);
}

static ice_error *with_formats(const ice__call *call,
                               ice_error *(*loop)(const ice__call *, formats *)) {
    formats self = {.current = call->options, .arena.memory = call->arena->memory};
    ice_error *error = loop(call, &self);
    ice__arena_free(&self.arena);
    return error;
}

static ice_error *print_rows(const ice__call *call, formats *format) {
    const ice__type *type = call->args[0].type;
    const int64_t *ticks = NULL;
    ICE__TRY(ice__argument_ticks(call, 0, call->rows, &ticks));
    ice__floor_divisor day = ice__floor_divisor_of(ice__ticks_per_day(type));
    int64_t tick = ice__tick_nanoseconds(type);
    ice__writer writer;
    ICE__TRY(ice__writer_begin(&writer, call, 32 * call->rows));
    for (size_t row = 0; row < call->rows; row++) {
        if (ice__is_valid(call->out, row)) {
            ICE__TRY(choose_format(call, row, format));
            ICE__TRY(ice__writer_room(&writer, format->current->max_length));
            ice__wall_time time = {ice__floor_by(ticks[row], day),
                                   ice__remainder_by(ticks[row], day) * tick, 0,
                                   type->zone != NULL};
            writer.next += ice__time_print(format->current, &time, writer.next);
        }
        ice__writer_end_row(&writer, row);
    }
    return ice__writer_finish(writer, call);
}

/* Whether the format has only the commonest directives, which print_columns knows. */
static bool prints_by_columns(const ice__time_format *format, const ice__type *type) {
    return format && format->is_fixed && format->outline_length <= ICE__PADDING &&
           format->fields < 1U << ICE__FIELD_NANOSECOND &&
           !(format->has_time && type->kind == ICE__DATE);
}

/* Writes the last two digits of values[i] / scale, every `stride` bytes. */
ICE__INLINE void put_pairs(char *out, size_t stride, const int32_t *values, size_t rows,
                           uint32_t scale, bool is_below_100) {
    for (size_t row = 0; row < rows; row++, out += stride) {
        uint32_t value = (uint32_t)values[row] / scale;
        if (!is_below_100) value %= 100;
        uint32_t tens = value * 103 >> 10;
        uint16_t pair = (uint16_t)(0x3030 + (value << 8) - tens * (10 * 256 - 1));
        memcpy(out, &pair, sizeof pair);
    }
}

/* Fills in one directive of every row at a time. Not `*done` if a year lacks four digits. */
static ice_error *print_columns(const ice__call *call, const ice__time_format *format, bool *done) {
    static const ice__time_part parts[] = {ICE__PART_YEAR, ICE__PART_MONTH,  ICE__PART_DAY,
                                           ICE__PART_HOUR, ICE__PART_MINUTE, ICE__PART_SECOND};
    size_t rows = call->rows, length = format->outline_length;
    const int32_t *days = NULL;
    int32_t *values = NULL;
    char *text = NULL;
    ICE__NEW(values, call->arena, rows);
    ICE__NEW(text, call->arena, rows * length + ICE__PADDING);
    if (format->has_date) ICE__TRY(ice__argument_days(call, 0, rows, &days));
    for (size_t row = 0; row < rows; row++)
        ice__copy_view(text + row * length, (ice__view){format->outline, length});

    for (size_t i = 0; i < format->piece_count; i++) {
        ice__format_piece piece = format->pieces[i];
        if (piece.style == ICE__PIECE_LITERAL) continue;
        if (piece.field < ICE__FIELD_HOUR)
            ICE__FOR_ISA(ice__civils, call->isa)->part(parts[piece.field], days, rows, values);
        else
            ice__clock_part(parts[piece.field], call->args, rows, values);
        if (piece.field != ICE__FIELD_YEAR) {
            put_pairs(text + piece.at, length, values, rows, 1, true);
            continue;
        }
        for (size_t row = 0; row < rows; row++)
            if ((uint32_t)values[row] > 9999 && ice__is_valid(call->out, row)) return NULL;
        put_pairs(text + piece.at, length, values, rows, 100, true);
        put_pairs(text + piece.at + 2, length, values, rows, 1, false);
    }
    ice__string *out = call->out->values;
    for (size_t row = 0; row < rows; row++)
        out[row] = ice__string_from_padded(text + row * length, length);
    *done = true;
    return NULL;
}

ice_error *ice__print_time(const ice__call *call) {
    bool done = false;
    if (prints_by_columns(call->options, call->args[0].type))
        ICE__TRY(print_columns(call, call->options, &done));
    return done ? NULL : with_formats(call, print_rows);
}

static ice_error *read_rows(const ice__call *call, formats *format) {
    const ice__string *texts = call->args[0].values;
    const ice__type *type = call->out->type;
    int64_t *out = NULL, day = ice__ticks_per_day(type);
    ICE__TRY(ice__result_ticks(call, &out));
    ice__floor_divisor tick = ice__floor_divisor_of(ice__tick_nanoseconds(type));
    for (size_t row = 0; row < call->rows; row++) {
        out[row] = 0;
        if (!ice__is_valid(call->out, row)) continue;
        ICE__TRY(choose_format(call, row, format));
        ice__wall_time time;
        if (!ice__time_parse(format->current, ice__string_bytes(&texts[row]), texts[row].length,
                             &time))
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

ice_error *ice__read_time(const ice__call *call) { return with_formats(call, read_rows); }

/* ---- From parts ------------------------------------------------------------------------------ */

ICE__INLINE int64_t integer_at(const ice__vector *args, size_t arg, size_t row) {
    return ((const int64_t *)args[arg].values)[row];
}

/* From a year, a month and a day. */
ICE__INLINE bool read_days(const ice__vector *args, size_t row, int64_t *out) {
    int64_t year = integer_at(args, 0, row), month = integer_at(args, 1, row);
    int64_t day = integer_at(args, 2, row);
    if (year != (int32_t)year || !ice__is_real_date(year, month, day)) return false;
    *out = ice__days_from_civil(year, (int32_t)month, (int32_t)day);
    return true;
}

/* From hours, minutes and seconds. As in DuckDB, second 60 runs on into the next minute. */
ICE__INLINE bool read_microseconds(const ice__vector *args, size_t row, int64_t *out) {
    uint64_t hour = (uint64_t)integer_at(args, 0, row), minute = (uint64_t)integer_at(args, 1, row);
    uint64_t second = (uint64_t)integer_at(args, 2, row);
    *out = (int64_t)((hour * 3600 + minute * 60 + second) * 1000000);
    return hour < 24 && minute < 60 && second <= 60;
}

ice_error *ice__date_from_parts(const ice__call *call) {
    int32_t *out = call->out->values;
    for (size_t row = 0; row < call->rows; row++) {
        int64_t days = 0;
        if (!read_days(call->args, row, &days) || days != (int32_t)days)
            ICE__TRY(ice__time_out_of_range(call, row));
        out[row] = (int32_t)days;
    }
    return NULL;
}

ice_error *ice__time_from_parts(const ice__call *call) {
    int64_t *out = call->out->values;
    for (size_t row = 0; row < call->rows; row++) {
        if (!read_microseconds(call->args, row, &out[row]))
            ICE__TRY(ice__time_out_of_range(call, row));
        out[row] %= ICE__NANOSECONDS_PER_DAY / 1000;
    }
    return NULL;
}

ice_error *ice__timestamp_from_parts(const ice__call *call) {
    int64_t *out = call->out->values;
    for (size_t row = 0; row < call->rows; row++) {
        int64_t days = 0, of_day = 0;
        if (!read_days(call->args, row, &days) ||
            !read_microseconds(call->args + 3, row, &of_day) ||
            __builtin_mul_overflow(days, ICE__NANOSECONDS_PER_DAY / 1000, &out[row]) ||
            __builtin_add_overflow(out[row], of_day, &out[row]))
            ICE__TRY(ice__time_out_of_range(call, row));
    }
    return NULL;
}

/* ---- Zones and the clock --------------------------------------------------------------------- */

static ice_error *apply_offsets(const ice__call *call, int64_t sign,
                                int32_t (*offset_of)(const ice__zone *, int64_t)) {
    const int64_t *ticks = call->args[0].values;
    int64_t *out = call->out->values, per_second = ice__ticks_per_second(call->out->type->unit);
    ice__floor_divisor second = ice__floor_divisor_of(per_second);
    for (size_t row = 0; row < call->rows; row++) {
        int64_t offset = offset_of(call->options, ice__floor_by(ticks[row], second));
        if (__builtin_add_overflow(ticks[row], sign * offset * per_second, &out[row]))
            ICE__TRY(ice__time_out_of_range(call, row));
    }
    return NULL;
}

ice_error *ice__to_wall_time(const ice__call *call) {
    return apply_offsets(call, 1, ice__zone_offset_of_instant);
}

ice_error *ice__from_wall_time(const ice__call *call) {
    return apply_offsets(call, -1, ice__zone_offset_of_wall);
}

ice_error *ice__current_time(const ice__call *call) {
    int64_t *out = NULL;
    ICE__TRY(ice__result_ticks(call, &out));
    int64_t now = ice__floor_div(call->now, ice__tick_nanoseconds(call->out->type) / 1000);
    for (size_t row = 0; row < call->rows; row++) out[row] = now;
    call->out->constant = true;
    return ice__store_ticks(call, out);
}
