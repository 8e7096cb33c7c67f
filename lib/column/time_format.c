/* Compiling a strftime format, and printing by it. */
#include "column/time_format.h"

#include "column/format.h"

#define MAX_FORMAT_BYTES 4096
/* No directive prints more, even counting what the writers of digits scribble. */
#define MAX_DIRECTIVE_BYTES 24

static const struct directive {
    char letter;
    ice__piece_style style;
    ice__time_field field;
    uint32_t width;
} directives[] = {
    {'Y', ICE__PIECE_PADDED, ICE__FIELD_YEAR, 4},
    {'y', ICE__PIECE_PADDED, ICE__FIELD_SHORT_YEAR, 2},
    {'G', ICE__PIECE_PADDED, ICE__FIELD_ISO_YEAR, 4},
    {'m', ICE__PIECE_PADDED, ICE__FIELD_MONTH, 2},
    {'b', ICE__PIECE_SHORT_NAME, ICE__FIELD_MONTH, 3},
    {'h', ICE__PIECE_SHORT_NAME, ICE__FIELD_MONTH, 3},
    {'B', ICE__PIECE_LONG_NAME, ICE__FIELD_MONTH, 0},
    {'d', ICE__PIECE_PADDED, ICE__FIELD_DAY, 2},
    {'e', ICE__PIECE_UNPADDED, ICE__FIELD_DAY, 2},
    {'j', ICE__PIECE_PADDED, ICE__FIELD_DAY_OF_YEAR, 3},
    {'a', ICE__PIECE_SHORT_NAME, ICE__FIELD_WEEKDAY, 3},
    {'A', ICE__PIECE_LONG_NAME, ICE__FIELD_WEEKDAY, 0},
    {'u', ICE__PIECE_PADDED, ICE__FIELD_WEEKDAY, 1},
    {'w', ICE__PIECE_PADDED, ICE__FIELD_SUNDAY_WEEKDAY, 1},
    {'V', ICE__PIECE_PADDED, ICE__FIELD_ISO_WEEK, 2},
    {'U', ICE__PIECE_PADDED, ICE__FIELD_SUNDAY_WEEK, 2},
    {'W', ICE__PIECE_PADDED, ICE__FIELD_MONDAY_WEEK, 2},
    {'H', ICE__PIECE_PADDED, ICE__FIELD_HOUR, 2},
    {'k', ICE__PIECE_UNPADDED, ICE__FIELD_HOUR, 2},
    {'I', ICE__PIECE_PADDED, ICE__FIELD_HOUR_OF_12, 2},
    {'l', ICE__PIECE_UNPADDED, ICE__FIELD_HOUR_OF_12, 2},
    {'p', ICE__PIECE_MERIDIEM, ICE__FIELD_IS_PM, 2},
    {'M', ICE__PIECE_PADDED, ICE__FIELD_MINUTE, 2},
    {'S', ICE__PIECE_PADDED, ICE__FIELD_SECOND, 2},
    {'g', ICE__PIECE_FRACTION, ICE__FIELD_NANOSECOND, 3},
    {'f', ICE__PIECE_FRACTION, ICE__FIELD_NANOSECOND, 6},
    {'n', ICE__PIECE_FRACTION, ICE__FIELD_NANOSECOND, 9},
    {'z', ICE__PIECE_OFFSET, ICE__FIELD_OFFSET, 0},
    {'Z', ICE__PIECE_ZONE, ICE__FIELD_OFFSET, 0},
};

/* A directive that is short for others is at most this many times as long when spelled out. */
#define MAX_EXPANSION 10

static const char *expansion_of(char letter) {
    switch (letter) {
    case 'c': return "%Y-%m-%d %H:%M:%S";
    case 'x':
    case 'F': return "%Y-%m-%d";
    case 'X':
    case 'T': return "%H:%M:%S";
    case 'R': return "%H:%M";
    case 'D': return "%m/%d/%y";
    default: return NULL;
    }
}

typedef struct compiler {
    ice__time_format format;
    ice__format_piece *pieces;
    char *outline, *headroom;
} compiler;

static void add_piece(compiler *self, ice__piece_style style, ice__time_field field) {
    self->pieces[self->format.piece_count++] =
        (ice__format_piece){style, field, 0, (uint32_t)self->format.outline_length};
}

static void extend_piece(compiler *self, char byte) {
    ice__format_piece *piece = &self->pieces[self->format.piece_count - 1];
    self->headroom[self->format.outline_length] =
        piece->style == ICE__PIECE_LITERAL ? 127 : 127 - 9;
    self->outline[self->format.outline_length++] = byte;
    piece->width++;
}

static void add_literal(compiler *self, char byte) {
    size_t count = self->format.piece_count;
    if (!count || self->pieces[count - 1].style != ICE__PIECE_LITERAL)
        add_piece(self, ICE__PIECE_LITERAL, ICE__FIELD_COUNT);
    extend_piece(self, byte);
    self->format.max_length++;
}

static bool add_directive(compiler *self, char letter, bool unpadded) {
    const struct directive *found = directives, *end = directives + ICE__COUNT(directives);
    while (found < end && found->letter != letter) found++;
    if (found == end || (unpadded && found->style != ICE__PIECE_PADDED)) return false;

    ice__piece_style style = unpadded ? ICE__PIECE_UNPADDED : found->style;
    add_piece(self, style, found->field);
    for (uint32_t i = 0; i < found->width; i++) extend_piece(self, '0');
    self->format.fields |= 1U << found->field;
    self->format.max_length += MAX_DIRECTIVE_BYTES;
    self->format.has_nanoseconds |= found->width == 9;
    self->format.is_fixed &= style == ICE__PIECE_PADDED || style == ICE__PIECE_FRACTION;
    return true;
}

static ice_error *add_text(compiler *self, const char *text, const char *end) {
    while (text < end) {
        const char *start = text++;
        if (*start != '%') {
            add_literal(self, *start);
            continue;
        }
        bool unpadded = text < end && *text == '-';
        text += unpadded;
        if (text == end) return ice__fail(ICE_INVALID, "the format ends within a directive");
        char letter = *text++;
        const char *expansion = expansion_of(letter);
        if (letter == '%') {
            add_literal(self, '%');
        } else if (expansion) {
            ICE__TRY(add_text(self, expansion, expansion + strlen(expansion)));
        } else if (!add_directive(self, letter, unpadded)) {
            while (text < end && (*text & 0xC0) == 0x80) text++;
            return ice__fail(ICE_INVALID, "the format has the unknown directive %.*s",
                             (int)(text - start), start);
        }
    }
    return NULL;
}

ice_error *ice__time_format_compile(ice__arena *arena, const char *text, size_t length,
                                    ice__time_format *out) {
    if (length > MAX_FORMAT_BYTES)
        return ice__fail(ICE_UNSUPPORTED, "a time format may have %d bytes, not %zu",
                         MAX_FORMAT_BYTES, length);
    compiler self = {.format.is_fixed = true};
    ICE__NEW(self.pieces, arena, length * MAX_EXPANSION);
    ICE__NEW_ZEROED(self.outline, arena, length * MAX_EXPANSION);
    ICE__NEW(self.headroom, arena, length * MAX_EXPANSION);
    ICE__TRY(add_text(&self, text, text + length));

    const uint32_t offset = 1U << ICE__FIELD_OFFSET;
    const uint32_t clock = 1U << ICE__FIELD_HOUR | 1U << ICE__FIELD_HOUR_OF_12 |
                           1U << ICE__FIELD_IS_PM | 1U << ICE__FIELD_MINUTE |
                           1U << ICE__FIELD_SECOND | 1U << ICE__FIELD_NANOSECOND;
    *out = self.format;
    out->pieces = self.pieces;
    out->outline = self.outline;
    out->headroom = self.headroom;
    out->has_offset = out->fields & offset;
    out->has_time = out->fields & clock;
    out->has_date = out->fields & ~(clock | offset);
    return NULL;
}

/* ---- Printing -------------------------------------------------------------------------------- */

static int64_t field_value(ice__time_field field, const ice__wall_time *time, ice__civil civil) {
    uint32_t seconds = (uint32_t)((uint64_t)time->nanoseconds / ICE__NANOSECONDS_PER_SECOND);
    switch (field) {
    case ICE__FIELD_YEAR: return civil.year;
    case ICE__FIELD_MONTH: return civil.month;
    case ICE__FIELD_DAY: return civil.day;
    case ICE__FIELD_HOUR: return seconds / 3600;
    case ICE__FIELD_MINUTE: return seconds / 60 % 60;
    case ICE__FIELD_SECOND: return seconds % 60;
    case ICE__FIELD_NANOSECOND: return time->nanoseconds % ICE__NANOSECONDS_PER_SECOND;
    case ICE__FIELD_SHORT_YEAR: return (civil.year < 0 ? -civil.year : civil.year) % 100;
    case ICE__FIELD_HOUR_OF_12: return (seconds / 3600 + 11) % 12 + 1;
    case ICE__FIELD_IS_PM: return seconds >= 12 * 3600;
    case ICE__FIELD_WEEKDAY: return ice__weekday(time->days) + 1;
    case ICE__FIELD_SUNDAY_WEEKDAY: return ice__weekday(time->days + 1);
    case ICE__FIELD_DAY_OF_YEAR: return ice__day_of_year(time->days);
    case ICE__FIELD_ISO_YEAR: return ice__iso_year(time->days);
    case ICE__FIELD_ISO_WEEK: return ice__iso_week(time->days);
    case ICE__FIELD_SUNDAY_WEEK:
        return (ice__day_of_year(time->days) + 6 - ice__weekday(time->days + 1)) / 7;
    case ICE__FIELD_MONDAY_WEEK:
        return (ice__day_of_year(time->days) + 6 - ice__weekday(time->days)) / 7;
    default: return 0;
    }
}

static char *put_text(char *out, const char *text, size_t length) {
    for (size_t i = 0; i < length; i++) out[i] = text[i];
    return out + length;
}

static char *put_padded(char *out, int64_t value, uint32_t width) {
    if (value < 0 || value > 9999) return ice__format_i64(out, value);
    return ice__put_digits(out, ice__eight_digits((uint64_t)value), width);
}

static char *put_fraction(char *out, int64_t nanoseconds, uint32_t width) {
    *out = (char)('0' + nanoseconds / 100000000);
    ice__put_digits(out + 1, ice__eight_digits((uint64_t)nanoseconds % 100000000), 8);
    return out + width;
}

static char *put_name(char *out, const ice__format_piece *piece, int64_t value) {
    const char *name =
        (piece->field == ICE__FIELD_MONTH ? ice__month_names : ice__weekday_names)[value - 1];
    memcpy(out, name, ICE__NAME_BYTES);
    return out + (piece->style == ICE__PIECE_SHORT_NAME ? 3 : strlen(name));
}

size_t ice__time_print(const ice__time_format *format, const ice__wall_time *time, char *out) {
    ice__civil civil = ice__civil_from_days(time->days);
    char *next = out;
    for (size_t i = 0; i < format->piece_count; i++) {
        const ice__format_piece *piece = &format->pieces[i];
        if (piece->style == ICE__PIECE_LITERAL) {
            next = put_text(next, format->outline + piece->at, piece->width);
            continue;
        }
        int64_t value = field_value(piece->field, time, civil);
        switch (piece->style) {
        case ICE__PIECE_PADDED: next = put_padded(next, value, piece->width); break;
        case ICE__PIECE_UNPADDED: next = ice__format_i64(next, value); break;
        case ICE__PIECE_FRACTION: next = put_fraction(next, value, piece->width); break;
        case ICE__PIECE_MERIDIEM: next = put_text(next, value ? "PM" : "AM", 2); break;
        case ICE__PIECE_OFFSET: next = put_text(next, "+00", 3); break;
        case ICE__PIECE_ZONE: next = put_text(next, "UTC", time->is_instant ? 3 : 0); break;
        default: next = put_name(next, piece, value);
        }
    }
    return (size_t)(next - out);
}
