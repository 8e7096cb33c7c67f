/* Reading dates and timestamps as people write them. */
#include "io/csv/value.h"

/* The parts of a date, such as "31", "Jan" and "2024", and what stands between them. */
typedef struct date_part {
    int32_t value;
    int32_t digits; /* 0 for a month's name */
} date_part;

typedef struct written_date {
    date_part parts[3];
    char separator;
} written_date;

static bool is_letter(char c) { return (unsigned char)((c | 0x20) - 'a') < 26; }

/* From 1, or 0 if the word is neither a month's name nor its first three letters. */
static int32_t month_named(const char *word, size_t length) {
    for (int32_t month = 0; month < 12; month++) {
        const char *name = ice__month_names[month];
        if (length != 3 && length != strlen(name)) continue;
        size_t same = 0;
        while (same < length && (word[same] | 0x20) == (name[same] | 0x20)) same++;
        if (same == length) return month + 1;
    }
    return 0;
}

ICE__INLINE const char *take_part(const char *start, const char *end, date_part *out) {
    const char *at = start;
    int32_t value = 0;
    for (; at < end && ice__is_digit(*at) && at - start < 4; at++) value = value * 10 + (*at - '0');
    *out = (date_part){value, (int32_t)(at - start)};
    if (at > start) return at;
    while (at < end && is_letter(*at)) at++;
    out->value = month_named(start, (size_t)(at - start));
    return at;
}

static bool split_date(ice__csv_field text, written_date *out) {
    const char *at = take_part(text.start, text.end, &out->parts[0]);
    if (at == text.end || !out->parts[0].value) return false;
    out->separator = *at;
    at = take_part(at + 1, text.end, &out->parts[1]);
    if (at < text.end && *at == ',' && !out->parts[0].digits) at++;
    if (at == text.end || *at != out->separator) return false;
    return take_part(at + 1, text.end, &out->parts[2]) == text.end;
}

ICE__INLINE bool to_days(date_part year, date_part month, date_part day, int32_t *out) {
    if (year.digits != 4 || !year.value || month.digits > 2 || !day.digits || day.digits > 2 ||
        !ice__is_real_date(year.value, month.value, day.value))
        return false;
    *out = ice__near_days_from_civil(year.value, month.value, day.value);
    return true;
}

/* Whether the date is real in this way of reading it. */
ICE__INLINE bool read_date(const written_date *date, bool may_end_in_year, unsigned way,
                           int32_t *days) {
    const date_part *parts = date->parts;
    const char separator = date->separator;
    const bool is_slash_or_dash = separator == '/' || separator == '-';
    if (parts[0].digits == 4)
        return is_slash_or_dash && parts[1].digits == 2 && parts[2].digits == 2 &&
               to_days(parts[0], parts[1], parts[2], days);
    if (!may_end_in_year) return false;
    if (!parts[0].digits) return separator == ' ' && to_days(parts[2], parts[0], parts[1], days);
    if (!parts[1].digits)
        return (separator == ' ' || separator == '-') &&
               to_days(parts[2], parts[1], parts[0], days);
    if (separator == '.') return to_days(parts[2], parts[1], parts[0], days);
    return is_slash_or_dash && to_days(parts[2], parts[1 - way], parts[way], days);
}

static bool read_formatted(const ice__time_format *format, ice__csv_field text, ice__moment *out) {
    ice__wall_time time;
    if (!format || !ice__time_parse(format, text.start, ice__csv_length(text), &time) ||
        time.days != (int32_t)time.days)
        return false;
    *out = (ice__moment){.days = (int32_t)time.days,
                         .nanoseconds = time.nanoseconds,
                         .offset_seconds = time.offset,
                         .has_time = format->has_time,
                         .has_offset = format->has_offset};
    return true;
}

/* Takes the time, if there is one, off the end of the text. */
static bool take_time(ice__csv_field *text, ice__moment *out) {
    *out = (ice__moment){0};
    const char *colon = memchr(text->start, ':', ice__csv_length(*text));
    if (!colon) return true;
    if (colon - text->start < 3 || (colon[-3] != 'T' && colon[-3] != ' ')) return false;
    const char *end = text->end;
    text->end = colon - 3;
    return ice__parse_time(colon - 2, (size_t)(end - (colon - 2)), out);
}

static ice__csv_evidence one_meaning(const ice__moment *moment, ice__csv_value ways[2]) {
    unsigned readings = ice__moment_readings(moment, &ways[0].microseconds);
    ways[1].microseconds = ways[0].microseconds;
    return ICE__CSV_WAYS_AGREE | ICE__CSV_BOTH_WAYS(readings);
}

ice__csv_evidence ice__csv_read_moment(const ice__time_format *dateformat, ice__csv_field field,
                                       ice__csv_value ways[2]) {
    ice__moment moment, formatted;
    if (read_formatted(dateformat, field, &moment)) return one_meaning(&moment, ways);
    if (!take_time(&field, &moment)) return ICE__CSV_WAYS_AGREE;
    if (moment.has_time && read_formatted(dateformat, field, &formatted) && !formatted.has_time) {
        moment.days = formatted.days;
        return one_meaning(&moment, ways);
    }

    written_date date;
    if (!split_date(field, &date)) return ICE__CSV_WAYS_AGREE;
    unsigned readings[2] = {0, 0};
    for (unsigned way = 0; way < 2; way++)
        if (read_date(&date, !dateformat, way, &moment.days))
            readings[way] = ice__moment_readings(&moment, &ways[way].microseconds);
    bool differ = readings[0] && readings[1] && ways[0].microseconds != ways[1].microseconds;
    return readings[0] | readings[1] << ICE__CSV_WAY_BITS | (differ ? 0 : ICE__CSV_WAYS_AGREE);
}
