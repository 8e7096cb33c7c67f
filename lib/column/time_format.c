/* Compiling a format. */
#include "column/time_format.h"

#define MAX_FORMAT_BYTES 4096
/* Of a year or a name. */
#define LONGEST_FIELD 9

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
    {'b', ICE__PIECE_NAME, ICE__FIELD_MONTH, 3},
    {'h', ICE__PIECE_NAME, ICE__FIELD_MONTH, 3},
    {'B', ICE__PIECE_NAME, ICE__FIELD_MONTH, 0},
    {'d', ICE__PIECE_PADDED, ICE__FIELD_DAY, 2},
    {'e', ICE__PIECE_UNPADDED, ICE__FIELD_DAY, 2},
    {'j', ICE__PIECE_PADDED, ICE__FIELD_DAY_OF_YEAR, 3},
    {'a', ICE__PIECE_NAME, ICE__FIELD_WEEKDAY, 3},
    {'A', ICE__PIECE_NAME, ICE__FIELD_WEEKDAY, 0},
    {'u', ICE__PIECE_PADDED, ICE__FIELD_WEEKDAY, 1},
    {'w', ICE__PIECE_PADDED, ICE__FIELD_SUNDAY_WEEKDAY, 1},
    {'V', ICE__PIECE_PADDED, ICE__FIELD_ISO_WEEK, 2},
    {'U', ICE__PIECE_PADDED, ICE__FIELD_SUNDAY_WEEK, 2},
    {'W', ICE__PIECE_PADDED, ICE__FIELD_MONDAY_WEEK, 2},
    {'H', ICE__PIECE_PADDED, ICE__FIELD_HOUR, 2},
    {'k', ICE__PIECE_UNPADDED, ICE__FIELD_HOUR, 2},
    {'I', ICE__PIECE_PADDED, ICE__FIELD_HOUR_OF_12, 2},
    {'l', ICE__PIECE_UNPADDED, ICE__FIELD_HOUR_OF_12, 2},
    {'p', ICE__PIECE_NAME, ICE__FIELD_IS_PM, 2},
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
    self->format.max_length +=
        found->width == 0 || found->width == 4 ? LONGEST_FIELD : found->width;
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

    *out = self.format;
    out->pieces = self.pieces;
    out->outline = self.outline;
    out->headroom = self.headroom;
    out->has_date = out->fields & ICE__DATE_FIELDS;
    out->has_offset = out->fields >> ICE__FIELD_OFFSET & 1;
    out->has_time = out->fields & ~(ICE__DATE_FIELDS | 1U << ICE__FIELD_OFFSET);
    return NULL;
}
