/* Single values and cells as text. */
#include "column/format.h"

#include "column/cell.h"
#include "column/format_steps.h"

/* A message shows no more of a value than this many bytes. */
enum { DESCRIBED_BYTES = 80 };

ICE__INLINE char *put(char *out, const char *text) {
    size_t length = strlen(text);
    memcpy(out, text, length + 1);
    return out + length;
}

ICE__INLINE char *put_float(char *out, uint64_t bits, int fraction_bits, int exponent_bits) {
    uint64_t sign = (uint64_t)1 << (fraction_bits + exponent_bits), size = bits & ~sign;
    uint64_t infinity = sign - ((uint64_t)1 << fraction_bits);
    if (size > infinity) return put(out, "nan");
    *out = '-';
    out += bits >= sign;
    if (!size || size == infinity) return put(out, size ? "inf" : "0.0");
    ice__float_numbers numbers =
        ice__numbers_of_float(size, fraction_bits, (1 << (exponent_bits - 1)) - 1);
    return ice__put_float(out, ice__eight_digits(numbers.front), ice__eight_digits(numbers.back),
                          numbers.last, numbers.point);
}

char *ice__format_f64(char *out, double value) {
    return put_float(out, ice__load_u64(&value), 52, 11);
}

char *ice__format_f32(char *out, float value) {
    return put_float(out, ice__load_u32(&value), 23, 8);
}

/* The last `count` digits of a value, with leading zeros. */
static char *put_padded(char *out, uint64_t value, unsigned count) {
    if (count > 8) {
        out = put_padded(out, value / 100000000, count - 8);
        count = 8;
    }
    return ice__put_digits(out, ice__eight_digits(value % 100000000), count);
}

/* At least `least` digits. */
static char *put_wide(char *out, ice__u128 value, unsigned least) {
    const uint64_t limb = 10000000000000000;
    if (value >= limb || least > 16) {
        out = put_wide(out, value / limb, least > 16 ? least - 16 : 0);
        return put_padded(out, (uint64_t)(value % limb), 16);
    }
    if (least && value < (ice__u128)ice__power_of_ten(least))
        return put_padded(out, (uint64_t)value, least);
    return ice__format_u64(out, (uint64_t)value);
}

char *ice__format_decimal(char *out, ice__i128 value, unsigned scale) {
    *out = '-';
    out += value < 0;
    ice__u128 size = value < 0 ? -(ice__u128)value : (ice__u128)value;
    char *end = put_wide(out, size, scale + 1);
    if (!scale) return end;
    memmove(end - scale + 1, end - scale, scale);
    *(end - scale) = '.';
    return end + 1;
}

/* ---- Dates and times ------------------------------------------------------------------------- */

char *ice__format_date(char *out, int64_t days) {
    ice__civil civil = ice__civil_from_days(days);
    bool is_before_christ = civil.year <= 0;
    if (is_before_christ) civil.year = 1 - civil.year;
    if (civil.year > 9999) out = ice__format_i64(out, civil.year / 10000);
    civil.year %= 10000;
    out = ice__put_date(out, ice__eight_digits(ice__date_number(civil)));
    return is_before_christ ? put(out, " (BC)") : out;
}

static char *put_clock(char *out, uint64_t seconds, uint32_t nanoseconds) {
    const uint64_t hundred_hours = 360000;
    if (seconds >= hundred_hours) out = ice__format_u64(out, seconds / hundred_hours);
    return ice__put_clock(out,
                          ice__eight_digits(ice__clock_number((uint32_t)(seconds % hundred_hours))),
                          ice__eight_digits(nanoseconds / 10), nanoseconds % 10);
}

char *ice__format_time(char *out, int64_t ticks, ice__unit unit) {
    uint32_t nanoseconds;
    uint64_t seconds = (uint64_t)ice__split_ticks(ticks, unit, &nanoseconds);
    if (ticks >= 0) return put_clock(out, seconds, nanoseconds);
    *out = '-';
    if (!nanoseconds) return put_clock(out + 1, -seconds, 0);
    return put_clock(out + 1, -seconds - 1, ICE__NANOSECONDS_PER_SECOND - nanoseconds);
}

char *ice__format_timestamp(char *out, int64_t ticks, ice__unit unit, bool is_instant) {
    uint32_t nanoseconds;
    int64_t seconds = ice__split_ticks(ticks, unit, &nanoseconds);
    out = ice__format_date(out, ice__floor_div(seconds, ICE__SECONDS_PER_DAY));
    *out = ' ';
    out = put_clock(out + 1, (uint64_t)ice__floor_mod(seconds, ICE__SECONDS_PER_DAY), nanoseconds);
    return ice__put_zone(out, is_instant);
}

/* "2 days ", or nothing for 0. */
static char *put_count(char *out, int32_t count, const char *unit) {
    if (!count) return out;
    return put(put(ice__format_i64(out, count), unit), count == 1 || count == -1 ? " " : "s ");
}

char *ice__format_interval(char *out, ice__interval interval) {
    char *end = put_count(out, interval.months / 12, " year");
    end = put_count(end, interval.months % 12, " month");
    end = put_count(end, interval.days, " day");
    if (end != out && !interval.nanoseconds) return end - 1;
    return ice__format_time(end, interval.nanoseconds, ICE__NANOSECONDS);
}

/* ---- Cells ----------------------------------------------------------------------------------- */

char *ice__format_entry(char *out, const ice__vector *vector, size_t entry) {
    const ice__type *type = vector->type;
#define AS(T) (((const T *)vector->values)[entry])
    switch (type->kind) {
    case ICE__BOOL: return AS(uint8_t) ? put(out, "true") : put(out, "false");
    case ICE__INT8: return ice__format_i64(out, AS(int8_t));
    case ICE__INT16: return ice__format_i64(out, AS(int16_t));
    case ICE__INT32: return ice__format_i64(out, AS(int32_t));
    case ICE__INT64: return ice__format_i64(out, AS(int64_t));
    case ICE__UINT8: return ice__format_u64(out, AS(uint8_t));
    case ICE__UINT16: return ice__format_u64(out, AS(uint16_t));
    case ICE__UINT32: return ice__format_u64(out, AS(uint32_t));
    case ICE__UINT64: return ice__format_u64(out, AS(uint64_t));
    case ICE__FLOAT32: return ice__format_f32(out, AS(float));
    case ICE__FLOAT64: return ice__format_f64(out, AS(double));
    case ICE__DECIMAL:
        return ice__format_decimal(out, type->storage == ICE__I64 ? AS(int64_t) : AS(ice__i128),
                                   type->scale);
    case ICE__DATE: return ice__format_date(out, AS(int32_t));
    case ICE__TIME:
    case ICE__DURATION: return ice__format_time(out, AS(int64_t), type->unit);
    case ICE__TIMESTAMP:
        return ice__format_timestamp(out, AS(int64_t), type->unit, type->zone != NULL);
    case ICE__INTERVAL: return ice__format_interval(out, AS(ice__interval));
    default: return put(out, "NULL");
    }
#undef AS
}

static void append_binary(ice__buffer *out, const ice__string *binary) {
    const unsigned char *bytes = (const unsigned char *)ice__string_bytes(binary);
    char *end = ice__buffer_room(out, (size_t)binary->length * 4);
    if (!end) return;
    for (size_t i = 0; i < binary->length; i++) {
        unsigned char byte = bytes[i];
        if (byte >= ' ' && byte <= '~' && byte != '\\' && byte != '\'' && byte != '"') {
            *end++ = (char)byte;
            continue;
        }
        end = put(end, "\\x");
        *end++ = "0123456789ABCDEF"[byte >> 4];
        *end++ = "0123456789ABCDEF"[byte & 15];
    }
    out->length = (size_t)(end - out->bytes);
}

/* Puts the text that was appended since `start` in single quotes. */
static void quote_since(ice__buffer *out, size_t start) {
    size_t more = 2;
    for (size_t i = start; i < out->length; i++)
        more += out->bytes[i] == '\'' || out->bytes[i] == '\\';
    char *from = ice__buffer_room(out, more);
    if (!from) return;
    char *to = from + more;
    out->length += more;
    *--to = '\'';
    while (from > out->bytes + start) {
        char byte = *--to = *--from;
        if (byte == '\'' || byte == '\\') *--to = '\\';
    }
    *--to = '\'';
}

static bool is_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

/* Whether text inside a nested value could be taken for something else. */
static bool needs_quotes(const char *text, size_t length) {
    if (!length || is_space(text[0]) || is_space(text[length - 1])) return true;
    if (length == 4 && (ice__load_u32(text) | 0x20202020) == ice__load_u32("null")) return true;
    for (size_t i = 0; i < length; i++)
        if (text[i] && strchr("\"'(),:=[]{}", text[i])) return true;
    return false;
}

static void append_part(ice__buffer *out, const ice__vector *vector, size_t row) {
    size_t start = out->length;
    ice__cell_format(out, vector, row);
    if (out->failed || ice__is_nested(vector->type) || !ice__is_valid(vector, row)) return;
    if (needs_quotes(out->bytes + start, out->length - start)) quote_since(out, start);
}

static void append_items(ice__buffer *out, const ice__vector *vector, ice__span span) {
    bool is_map = vector->type->kind == ICE__MAP;
    const ice__vector *items = vector->children;
    ice__buffer_put(out, is_map ? "{" : "[");
    for (size_t item = span.start; item < (size_t)span.start + span.length; item++) {
        if (item > span.start) ice__buffer_put(out, ", ");
        append_part(out, is_map ? &items->children[0] : items, item);
        if (!is_map) continue;
        ice__buffer_put(out, "=");
        append_part(out, &items->children[1], item);
    }
    ice__buffer_put(out, is_map ? "}" : "]");
}

static void append_fields(ice__buffer *out, const ice__vector *vector, size_t entry) {
    ice__schema fields = vector->type->children;
    ice__buffer_put(out, "{");
    for (size_t i = 0; i < fields.count; i++) {
        if (i) ice__buffer_put(out, ", ");
        size_t start = out->length;
        ice__buffer_put(out, fields.fields[i].name);
        quote_since(out, start);
        ice__buffer_put(out, ": ");
        append_part(out, &vector->children[i], entry);
    }
    ice__buffer_put(out, "}");
}

void ice__cell_format(ice__buffer *out, const ice__vector *vector, size_t row) {
    size_t entry = ice__entry(vector, row);
    const ice__string *strings = vector->values;
    switch (ice__is_valid(vector, row) ? vector->type->kind : ICE__NULL) {
    case ICE__NULL: ice__buffer_put(out, "NULL"); break;
    case ICE__STRING:
        ice__buffer_append(out, ice__string_bytes(&strings[entry]), strings[entry].length);
        break;
    case ICE__BINARY: append_binary(out, &strings[entry]); break;
    case ICE__LIST:
    case ICE__MAP: append_items(out, vector, ((const ice__span *)vector->values)[entry]); break;
    case ICE__STRUCT: append_fields(out, vector, entry); break;
    default: {
        char *room = ice__buffer_room(out, ICE__FORMAT_ROOM);
        if (room) out->length += (size_t)(ice__format_entry(room, vector, entry) - room);
    }
    }
}

const char *ice__cell_describe(ice__arena *arena, const ice__vector *vector, size_t row) {
    ice__buffer text = {.memory = arena->memory};
    ice__cell_format(&text, vector, row);
    if (text.length > DESCRIBED_BYTES) {
        text.length = DESCRIBED_BYTES;
        while ((text.bytes[text.length] & 0xC0) == 0x80) text.length--;
        ice__buffer_put(&text, "...");
    }
    /* A NUL would end the message early. */
    for (size_t i = 0; i < text.length; i++)
        if (!text.bytes[i]) text.bytes[i] = '?';
    if (vector->type->storage == ICE__TEXT && ice__is_valid(vector, row)) quote_since(&text, 0);
    const char *described = ice__buffer_finish(&text, arena);
    return described ? described : "?";
}
