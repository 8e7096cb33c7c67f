/* Text to dates and times, as ISO 8601 spells them. */
#include "column/calendar.h"
#include "column/parse.h"

typedef struct cursor {
    const char *at, *end;
    bool irregular;
} cursor;

static bool take(cursor *text, char wanted) {
    if (text->at == text->end || *text->at != wanted) return false;
    text->at++;
    return true;
}

static bool at_digit(const cursor *text) {
    return text->at < text->end && ice__is_digit(*text->at);
}

/* A number that should have `width` digits. */
static bool take_number(cursor *text, int width, int32_t *out) {
    int count = 0;
    for (*out = 0; count < width && at_digit(text); count++) *out = *out * 10 + (*text->at++ - '0');
    text->irregular |= count < width;
    return count > 0;
}

static bool take_fraction(cursor *text, ice__moment *out) {
    if (!at_digit(text)) return false;
    for (int64_t place = ICE__NANOSECONDS_PER_SECOND / 10; at_digit(text); place /= 10) {
        int digit = *text->at++ - '0';
        out->nanoseconds += digit * place;
        out->truncated |= digit && !place;
    }
    return true;
}

static bool take_offset(cursor *text, ice__moment *out) {
    text->irregular |= take(text, ' ');
    if (take(text, 'Z')) return true;
    bool west = take(text, '-');
    int32_t hours, minutes = 0;
    if (!(west || take(text, '+')) || !take_number(text, 2, &hours)) return false;
    if ((take(text, ':') || at_digit(text)) && !take_number(text, 2, &minutes)) return false;
    out->offset_seconds = (hours * 60 + minutes) * (west ? -60 : 60);
    return hours < 24 && minutes < 60;
}

bool ice__parse_time(const char *start, size_t length, ice__moment *out) {
    cursor text = {start, start + length};
    *out = (ice__moment){.days = out->days, .has_time = true};
    int32_t hour, minute, second = 0;
    if (!take_number(&text, 2, &hour) || !take(&text, ':') || !take_number(&text, 2, &minute))
        return false;
    if (take(&text, ':')) {
        if (!take_number(&text, 2, &second)) return false;
        if (take(&text, '.') && !take_fraction(&text, out)) return false;
    }
    out->nanoseconds += (int64_t)((hour * 60 + minute) * 60 + second) * ICE__NANOSECONDS_PER_SECOND;
    out->has_offset = text.at < text.end;
    if (out->has_offset && !take_offset(&text, out)) return false;
    out->irregular = text.irregular;
    return text.at == text.end && hour < 24 && minute < 60 && second < 60;
}

bool ice__parse_moment(const char *start, size_t length, ice__moment *out) {
    cursor text = {start, start + length};
    int32_t year, month, day;
    if (!take_number(&text, 4, &year) || text.irregular || !take(&text, '-') ||
        !take_number(&text, 2, &month) || !take(&text, '-') || !take_number(&text, 2, &day) ||
        !ice__is_real_date(year, month, day))
        return false;
    *out = (ice__moment){.days = ice__near_days_from_civil(year, month, day)};
    if (text.at < text.end) {
        if (!take(&text, 'T') && !take(&text, ' ')) return false;
        if (!ice__parse_time(text.at, (size_t)(text.end - text.at), out)) return false;
    }
    out->irregular |= text.irregular || year == 0;
    return true;
}
