/* Reading text by a compiled strptime format. */
#include "column/parse.h"
#include "column/time_format.h"

typedef struct reading {
    const char *next, *end;
    int32_t fields[ICE__FIELD_COUNT];
} reading;

static bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

static void skip_blanks(reading *self) {
    while (self->next < self->end && is_blank(*self->next)) self->next++;
}

/* Returns how many digits there were. */
static uint32_t read_digits(reading *self, uint32_t most, int32_t *out) {
    uint32_t count = 0;
    int32_t value = 0;
    for (; count < most && self->next < self->end && ice__is_digit(*self->next); count++)
        value = value * 10 + (*self->next++ - '0');
    *out = value;
    return count;
}

/* The nanoseconds of the last digit of a fraction, by the number of digits. */
static const int32_t scales[] = {0, 100000000, 10000000, 1000000, 100000, 10000, 1000, 100, 10, 1};

static bool read_fraction(reading *self, uint32_t most, int32_t *out) {
    uint32_t count = read_digits(self, most, out);
    *out *= scales[count];
    return count > 0;
}

/* `word` is letters, and case does not matter. */
static bool read_word(reading *self, const char *word, size_t length) {
    if (length > (size_t)(self->end - self->next)) return false;
    for (size_t i = 0; i < length; i++)
        if ((self->next[i] | 0x20) != (word[i] | 0x20)) return false;
    self->next += length;
    return true;
}

/* As in C, either directive takes a name in full or cut to three letters. */
static bool read_name(reading *self, ice__time_field field) {
    if (field == ICE__FIELD_IS_PM)
        return (self->fields[field] = read_word(self, "PM", 2)) || read_word(self, "AM", 2);
    bool is_month = field == ICE__FIELD_MONTH;
    for (int32_t i = 0; i < (is_month ? 12 : 7); i++) {
        const char *name = is_month ? ice__month_names[i] : ice__weekday_names[i];
        if (!read_word(self, name, 3)) continue;
        read_word(self, name + 3, strlen(name) - 3);
        self->fields[field] = i + 1;
        return true;
    }
    return false;
}

static bool read_byte(reading *self, char byte) {
    if (self->next == self->end || *self->next != byte) return false;
    self->next++;
    return true;
}

/* Z, +HH, +HHMM or +HH:MM. */
static bool read_offset(reading *self, int32_t *out) {
    if (read_word(self, "Z", 1)) return true;
    bool is_west = read_byte(self, '-');
    int32_t hours, minutes;
    if ((!is_west && !read_byte(self, '+')) || read_digits(self, 2, &hours) != 2) return false;
    bool has_colon = read_byte(self, ':');
    uint32_t minute_digits = read_digits(self, 2, &minutes);
    *out = (hours * 3600 + minutes * 60) * (is_west ? -1 : 1);
    return hours < 24 && minutes < 60 && (minute_digits == 2 || (!minute_digits && !has_colon));
}

/* Blanks in the format stand for any run of them, and at its ends for none too. */
static bool read_literal(reading *self, const char *text, size_t length, bool is_first) {
    for (size_t i = 0; i < length; i++) {
        if (!is_blank(text[i])) {
            if (!read_byte(self, text[i])) return false;
            continue;
        }
        const char *before = self->next;
        skip_blanks(self);
        bool may_be_none = i ? is_blank(text[i - 1]) : is_first;
        if (self->next == before && before != self->end && !may_be_none) return false;
    }
    return true;
}

static bool read_piece(reading *self, const ice__time_format *format, size_t index) {
    const ice__format_piece *piece = &format->pieces[index];
    if (piece->style == ICE__PIECE_LITERAL)
        return read_literal(self, format->outline + piece->at, piece->width, index == 0);
    int32_t *value = &self->fields[piece->field];
    switch (piece->style) {
    case ICE__PIECE_PADDED:
    case ICE__PIECE_UNPADDED: return read_digits(self, piece->width, value) > 0;
    case ICE__PIECE_FRACTION: return read_fraction(self, piece->width, value);
    case ICE__PIECE_OFFSET: return read_offset(self, value);
    case ICE__PIECE_ZONE: return read_word(self, "UTC", 3) || read_word(self, "GMT", 3);
    default: return read_name(self, piece->field);
    }
}

static bool read_pieces(reading *self, const ice__time_format *format) {
    skip_blanks(self);
    for (size_t i = 0; i < format->piece_count; i++)
        if (!read_piece(self, format, i)) return false;
    skip_blanks(self);
    return self->next == self->end;
}

/* Whether the text has a fixed format's literals, and digits between them, eight bytes a step. */
static bool has_outline(const ice__time_format *format, const char *text, size_t length) {
    if (!format->is_fixed || length != format->outline_length || length < 8) return false;
    uint64_t excess = 0;
    for (size_t next = 0; next < length; next += 8) {
        size_t at = ICE__MIN(next, length - 8);
        uint64_t difference = ice__load_u64(text + at) ^ ice__load_u64(format->outline + at);
        excess |= difference | (difference + ice__load_u64(format->headroom + at));
    }
    return !(excess & 0x8080808080808080);
}

static void read_outlined(const ice__time_format *format, const char *text, int32_t *fields) {
    for (size_t i = 0; i < format->piece_count; i++) {
        const ice__format_piece *piece = &format->pieces[i];
        if (piece->style == ICE__PIECE_LITERAL) continue;
        const char *digits = text + piece->at;
        int32_t value = 0;
        if (piece->width == 2) {
            value = digits[0] * 10 + digits[1] - '0' * 11;
        } else {
            for (size_t at = 0; at < piece->width; at++) value = value * 10 + (digits[at] - '0');
            if (piece->style == ICE__PIECE_FRACTION) value *= scales[piece->width];
        }
        fields[piece->field] = value;
    }
}

static bool mentions(const ice__time_format *format, ice__time_field field) {
    return format->fields >> field & 1;
}

/* Monday is 0. Without a weekday, a week stands for its first day. */
static bool resolve_weekday(const ice__time_format *format, const int32_t *fields, int32_t *out) {
    if (mentions(format, ICE__FIELD_SUNDAY_WEEKDAY)) {
        *out = (fields[ICE__FIELD_SUNDAY_WEEKDAY] + 6) % 7;
        return fields[ICE__FIELD_SUNDAY_WEEKDAY] < 7;
    }
    if (mentions(format, ICE__FIELD_WEEKDAY))
        *out = fields[ICE__FIELD_WEEKDAY] - 1;
    else
        *out = mentions(format, ICE__FIELD_SUNDAY_WEEK) ? 6 : 0;
    return *out >= 0 && *out < 7;
}

/* A date that is given by its day or week of the year. */
static bool resolve_ordinal_date(const ice__time_format *format, const int32_t *fields,
                                 int64_t *days) {
    int32_t year = fields[ICE__FIELD_YEAR], weekday;
    if (!resolve_weekday(format, fields, &weekday)) return false;
    int64_t new_year = ice__near_days_from_civil(year, 1, 1);
    if (mentions(format, ICE__FIELD_DAY_OF_YEAR)) {
        *days = new_year + fields[ICE__FIELD_DAY_OF_YEAR] - 1;
        return ice__civil_from_days(*days).year == year;
    }
    if (mentions(format, ICE__FIELD_ISO_WEEK)) {
        int64_t in_first_week = new_year + 3;
        *days = in_first_week - ice__weekday(in_first_week) + weekday +
                (int64_t)7 * (fields[ICE__FIELD_ISO_WEEK] - 1);
        return ice__iso_year(*days) == year;
    }
    int32_t shift = mentions(format, ICE__FIELD_SUNDAY_WEEK);
    int64_t week = fields[shift ? ICE__FIELD_SUNDAY_WEEK : ICE__FIELD_MONDAY_WEEK];
    int64_t first_week = new_year + (7 - ice__weekday(new_year + shift)) % 7;
    *days = first_week + 7 * (week - 1) + (weekday + shift) % 7;
    return week <= 53;
}

static bool resolve_date(const ice__time_format *format, int32_t *fields, int64_t *days) {
    int32_t *year = &fields[ICE__FIELD_YEAR];
    if (!mentions(format, ICE__FIELD_YEAR) && mentions(format, ICE__FIELD_SHORT_YEAR))
        *year = fields[ICE__FIELD_SHORT_YEAR] + (fields[ICE__FIELD_SHORT_YEAR] < 69 ? 2000 : 1900);
    const uint32_t ordinals = 1U << ICE__FIELD_DAY_OF_YEAR | 1U << ICE__FIELD_ISO_WEEK |
                              1U << ICE__FIELD_SUNDAY_WEEK | 1U << ICE__FIELD_MONDAY_WEEK;
    if (!mentions(format, ICE__FIELD_DAY)) {
        if (mentions(format, ICE__FIELD_ISO_YEAR)) *year = fields[ICE__FIELD_ISO_YEAR];
        if (format->fields & ordinals) return resolve_ordinal_date(format, fields, days);
    }
    *days = ice__near_days_from_civil(*year, fields[ICE__FIELD_MONTH], fields[ICE__FIELD_DAY]);
    return ice__is_real_date(*year, fields[ICE__FIELD_MONTH], fields[ICE__FIELD_DAY]);
}

static bool resolve_time(const ice__time_format *format, const int32_t *fields,
                         int64_t *nanoseconds) {
    int64_t hour = fields[ICE__FIELD_HOUR];
    int64_t minute = fields[ICE__FIELD_MINUTE], second = fields[ICE__FIELD_SECOND];
    if (mentions(format, ICE__FIELD_HOUR_OF_12)) {
        hour = fields[ICE__FIELD_HOUR_OF_12];
        if (hour < 1 || hour > 12) return false;
    }
    if (mentions(format, ICE__FIELD_IS_PM)) {
        if (hour > 12) return false;
        hour = hour % 12 + (fields[ICE__FIELD_IS_PM] ? 12 : 0);
    }
    *nanoseconds = (hour * 3600 + minute * 60 + second) * ICE__NANOSECONDS_PER_SECOND +
                   fields[ICE__FIELD_NANOSECOND];
    return hour < 24 && minute < 60 && second < 60;
}

bool ice__time_parse(const ice__time_format *format, const char *text, size_t length,
                     ice__wall_time *out) {
    reading self = {
        text,
        text + length,
        {[ICE__FIELD_YEAR] = 1900, [ICE__FIELD_MONTH] = 1, [ICE__FIELD_DAY] = 1},
    };
    if (has_outline(format, text, length))
        read_outlined(format, text, self.fields);
    else if (!read_pieces(&self, format))
        return false;
    out->offset = self.fields[ICE__FIELD_OFFSET];
    return resolve_date(format, self.fields, &out->days) &&
           resolve_time(format, self.fields, &out->nanoseconds);
}
