/* Casts from and to text. They are more lenient than a file's reader, as the type was asked for. */
#include "column/calendar.h"
#include "column/format_block.h"
#include "column/parse.h"
#include "column/utf8.h"
#include "kernel/scalar/conversion.h"
#include "kernel/scalar/excerpt.h"

static bool read_bool(ice__excerpt text, ice__i128 *out) {
    *out = ice__is_among(text, "true t yes y 1 ");
    return *out || ice__is_among(text, "false f no n 0 ");
}

ICE__INLINE bool read_number(ice__excerpt text, const ice__type *type, ice__i128 *out) {
    int64_t whole;
    if (type->kind != ICE__DECIMAL && ice__parse_int64(text.start, text.length, &whole)) {
        *out = whole;
        return true;
    }
    bool rounded;
    return ice__parse_decimal(text.start, text.length, ICE__MAX_DECIMAL_DIGITS,
                              type->kind == ICE__DECIMAL ? type->scale : 0, out, &rounded);
}

/* Beyond ISO's forms: slashes between a date's parts, and " UTC" at the end. */
static bool read_moment(ice__excerpt text, ice__moment *out) {
    if (ice__parse_moment(text.start, text.length, out)) return true;
    char plain[64];
    if (text.length > 4 && ice__is_among(ice__trimmed(ice__after(text, text.length - 4)), "utc "))
        text = ice__trimmed((ice__excerpt){text.start, text.length - 3});
    if (text.length > sizeof plain) return false;
    for (size_t i = 0; i < text.length; i++)
        plain[i] = (char)(text.start[i] == '/' ? '-' : text.start[i]);
    return ice__parse_moment(plain, text.length, out);
}

static bool read_temporal(ice__excerpt text, const ice__type *type, ice__i128 *out) {
    ice__moment moment = {0};
    bool is_time = type->kind == ICE__TIME;
    if (!(is_time && ice__parse_time(text.start, text.length, &moment)) &&
        !(read_moment(text, &moment) && (!is_time || moment.has_time)))
        return false;
    int64_t ticks = moment.days;
    if (is_time) moment.days = 0;
    if (!type->zone) moment.offset_seconds = 0; /* without a zone, the clock's reading is kept */
    bool fits = type->kind == ICE__DATE ||
                ice__moment_ticks(&moment, ice__ticks_per_second(type->unit), &ticks);
    *out = ticks;
    return fits;
}

/* ---- Intervals: "1 year 2 months", "90 minutes", "1.5h", "3 days -04:05:06" -------------------
 */

enum { BILLION = 1000000000, NUMBER_DIGITS = 24 };

/* Each part in billionths, of a month, a day and a nanosecond. */
typedef struct fine_interval {
    ice__i128 parts[3];
} fine_interval;

static size_t count_leading(ice__excerpt text, const char *bytes) {
    size_t count = 0;
    while (count < text.length && text.start[count] && strchr(bytes, text.start[count])) count++;
    return count;
}

/* Takes a number from the front of the text, in billionths. */
static bool take_number(ice__excerpt *text, ice__i128 *out) {
    size_t length = count_leading(*text, "+-");
    length += count_leading(ice__after(*text, length), "0123456789.");
    bool rounded,
        is_number = ice__parse_decimal(text->start, length, NUMBER_DIGITS, 9, out, &rounded);
    *text = ice__trimmed(ice__after(*text, length));
    return is_number;
}

static bool take_clock(ice__excerpt *text, ice__i128 hours, bool negative, fine_interval *sum) {
    ice__i128 nanoseconds = (negative ? -hours : hours) * 3600;
    for (int seconds = 60; seconds && text->length && *text->start == ':'; seconds /= 60) {
        ice__i128 count;
        *text = ice__after(*text, 1);
        if (!take_number(text, &count) || count < 0 || count >= 60 * (ice__i128)BILLION)
            return false;
        nanoseconds += count * seconds;
    }
    sum->parts[2] += (negative ? -nanoseconds : nanoseconds) * BILLION;
    return true;
}

static bool take_part(ice__excerpt *text, fine_interval *sum) {
    static const struct {
        const char *names;
        int part;
        int64_t size;
    } units[] = {
        {"year years yr yrs y ", 0, 12},
        {"quarter quarters ", 0, 3},
        {"month months mon mons ", 0, 1},
        {"week weeks w ", 1, 7},
        {"day days d ", 1, 1},
        {"hour hours hr hrs h ", 2, 3600 * (int64_t)BILLION},
        {"minute minutes min mins m ", 2, 60 * (int64_t)BILLION},
        {"second seconds sec secs s ", 2, BILLION},
        {"millisecond milliseconds ms ", 2, 1000000},
        {"microsecond microseconds us ", 2, 1000},
        {"nanosecond nanoseconds ns ", 2, 1},
    };
    bool negative = *text->start == '-';
    ice__i128 count;
    if (!take_number(text, &count)) return false;
    if (text->length && *text->start == ':') return take_clock(text, count, negative, sum);

    ice__excerpt name = {text->start, 0};
    while (name.length < text->length && name.start[name.length] >= 'A') name.length++;
    *text = ice__trimmed(ice__after(*text, name.length));
    for (size_t i = 0; i < ICE__COUNT(units); i++) {
        ice__i128 *part = &sum->parts[units[i].part];
        if (ice__is_among(name, units[i].names))
            return !__builtin_add_overflow(*part, count * units[i].size, part);
    }
    return false;
}

static bool read_interval(ice__excerpt text, ice__interval *out) {
    enum { LONGEST = 256 }; /* which keeps the sums from overflowing */
    fine_interval sum = {0};
    if (!text.length || text.length > LONGEST) return false;
    while (text.length)
        if (!take_part(&text, &sum)) return false;

    /* A fraction of a month or a day goes to the next part. */
    sum.parts[1] += sum.parts[0] % BILLION * 30;
    ice__i128 months = sum.parts[0] / BILLION, days = sum.parts[1] / BILLION;
    ice__i128 nanoseconds = sum.parts[2] / BILLION + sum.parts[1] % BILLION * ICE__SECONDS_PER_DAY;
    *out = (ice__interval){(int32_t)months, (int32_t)days, (int64_t)nanoseconds};
    return months == out->months && days == out->days && nanoseconds == out->nanoseconds;
}

/* Reads intervals that may have all three parts, and converts those. */
static ice_error *read_intervals(ice__conversion *conversion) {
    const ice__vector *texts = conversion->in;
    ice__vector intervals;
    ICE__TRY(ice__vector_new(conversion->arena, ICE__TYPE(INTERVAL), conversion->rows, &intervals));
    intervals.valid = texts->valid;
    ice__interval *values = intervals.values;
    for (size_t row = 0; row < conversion->rows; row++) {
        if (read_interval(ice__trimmed_cell(conversion->in, row), &values[row])) continue;
        values[row] = (ice__interval){0};
        ice__lose(conversion, row);
    }

    const ice__type *type = conversion->out->type;
    if (type->kind == ICE__INTERVAL && type->unit == ICE__NANOSECONDS) {
        conversion->out->values = values;
        return NULL;
    }
    conversion->in = &intervals;
    ice_error *error =
        (type->kind == ICE__INTERVAL ? ice__to_interval : ice__from_interval)(conversion);
    conversion->in = texts;
    return error;
}

static void read_floats(ice__conversion *conversion) {
    bool is_double = conversion->out->type->storage == ICE__F64;
    void *values = conversion->out->values;
    for (size_t row = 0; row < conversion->rows; row++) {
        ice__excerpt text = ice__trimmed_cell(conversion->in, row);
        if (!(is_double ? ice__parse_double(text.start, text.length, (double *)values + row)
                        : ice__parse_float(text.start, text.length, (float *)values + row)))
            ice__lose(conversion, row);
    }
}

/* Converts the rows from `row`, which is not 0, that have the commonest spelling. Gives the first
 * that has not. */
static size_t read_plain_rows(const ice__conversion *conversion, ice__limits limits, size_t row) {
    const ice__convert_loop_table *loops = ICE__FOR_ISA(ice__convert_loops, conversion->isa);
    const ice__string *texts = conversion->in->values;
    const ice__vector *out = conversion->out;
    if (out->type->kind == ICE__DATE)
        return loops->read_dates(texts, row, conversion->rows, out->values);
    if (!ice__is_integer(out->type)) return row;
    return loops->read_integers(texts, row, conversion->rows, limits, out->type->width,
                                out->values);
}

static void read_exact(ice__conversion *conversion) {
    const ice__type *type = conversion->out->type;
    ice__limits limits = ice__limits_of(type);
    for (size_t row = 0; row < conversion->rows;
         row = read_plain_rows(conversion, limits, row + 1)) {
        ice__excerpt text = ice__trimmed_cell(conversion->in, row);
        ice__i128 value = 0;
        bool is_value = ice__is_numeric(type)     ? read_number(text, type, &value)
                        : type->kind == ICE__BOOL ? read_bool(text, &value)
                                                  : read_temporal(text, type, &value);
        if (is_value && ice__within(limits, value))
            ice__store_exact(conversion->out->values, type->width, row, value);
        else
            ice__lose(conversion, row);
    }
}

ice_error *ice__from_text(ice__conversion *conversion) {
    const ice__type *type = conversion->out->type;
    if (type->kind == ICE__DURATION || type->kind == ICE__INTERVAL)
        return read_intervals(conversion);
    if (type->kind == ICE__NULL) {
        for (size_t row = 0; row < conversion->rows; row++) ice__lose(conversion, row);
        return NULL;
    }
    (ice__is_float(type) ? read_floats : read_exact)(conversion);
    return NULL;
}

ice_error *ice__binary_to_string(ice__conversion *conversion) {
    ice__string *strings = conversion->out->values;
    memcpy(strings, conversion->in->values, conversion->rows * sizeof *strings);
    for (size_t row = 0; row < conversion->rows; row++) {
        size_t length = strings[row].length;
        if (ice__utf8_valid_length(conversion->isa, ice__string_bytes(&strings[row]), length) !=
            length)
            ice__lose(conversion, row);
    }
    return NULL;
}

static ice_error *keep_text(ice__arena *arena, const char *text, size_t length, ice__string *out) {
    if (length > UINT32_MAX)
        return ice__fail(ICE_UNSUPPORTED, "a value cast to string would be over 4 GB long");
    const char *kept = ice__arena_text(arena, text, length);
    ICE__NEED(kept);
    *out = ice__string_from(kept, length);
    return NULL;
}

static ice_error *cell_to_text(ice__conversion *conversion, size_t row, ice__buffer *text) {
    text->length = 0;
    ice__cell_format(text, conversion->in, row);
    ICE__TRY(ice__buffer_check(text));
    return keep_text(conversion->arena, text->bytes, text->length,
                     (ice__string *)conversion->out->values + row);
}

/* Strings point into the slots, which are therefore used again only if all were short. */
static ice_error *cells_to_text(ice__conversion *conversion, ice__buffer *text) {
    ice__string *strings = conversion->out->values;
    ice__slots *slots = NULL;
    for (size_t first = 0; first < conversion->rows; first += ICE__SLOT_COUNT) {
        size_t count = ICE__MIN(conversion->rows - first, ICE__SLOT_COUNT), longest = 0;
        if (!slots) ICE__NEW(slots, conversion->arena, 1);
        ICE__FOR_ISA(ice__block_writers, conversion->isa)
            ->format(conversion->in, first, count, 0, slots);
        for (size_t i = 0; i < count; i++) {
            size_t length = slots->lengths[i];
            longest = ICE__MAX(longest, length);
            strings[first + i] = ice__string_from_padded(slots->text[i], length);
            if (length > ICE__SLOT_BYTES) ICE__TRY(cell_to_text(conversion, first + i, text));
        }
        if (longest > ICE__INLINE_BYTES) slots = NULL;
    }
    return NULL;
}

ice_error *ice__to_text(ice__conversion *conversion) {
    ice__buffer text = {.memory = conversion->arena->memory};
    conversion->out->ascii = !ice__is_nested(conversion->in->type);
    ice_error *error = cells_to_text(conversion, &text);
    ice__buffer_free(&text);
    return error;
}
