/* Reading NULLs, booleans and numbers as people write them. */
#include "io/csv/value.h"

#include <math.h>

#include "column/cell.h"

#define MAX_RESPELLED_BYTES 512
#define PHONE_NUMBER_DIGITS 7
#define NO_OBJECTION (ICE__CSV_WAYS_AGREE | ICE__CSV_COMMA_WORKS | ICE__CSV_COMMA_HARMLESS)

static bool equals(ice__csv_field field, const char *text, size_t length) {
    return ice__csv_length(field) == length && memcmp(field.start, text, length) == 0;
}

static bool is_nullstr(const ice__csv_settings *settings, ice__csv_field field) {
    for (size_t i = 0; i < settings->null_count; i++)
        if (equals(field, ice__string_bytes(&settings->nulls[i]), settings->nulls[i].length))
            return true;
    return false;
}

static bool is_null_marker(ice__csv_field field) {
    return equals(field, "NA", 2) || equals(field, "N/A", 3) || equals(field, "NULL", 4) ||
           equals(field, "null", 4) || equals(field, "#N/A", 4);
}

bool ice__csv_is_null(const ice__csv_settings *settings, ice__csv_field field) {
    return is_null_marker(field) || is_nullstr(settings, field);
}

/* ---- Numbers --------------------------------------------------------------------------------- */

static const char *skip_digits(const char *at, const char *end) {
    while (at < end && ice__is_digit(*at)) at++;
    return at;
}

/* The length of the thousands separator at `at`, or 0. */
static size_t separator_length(const char *at, const char *end, char mark) {
    if (at < end && *at == (mark == '.' ? ',' : '.')) return 1;
    if (end - at >= 2 && memcmp(at, "\xC2\xA0", 2) == 0) return 2;
    return end - at >= 3 && memcmp(at, "\xE2\x80\xAF", 3) == 0 ? 3 : 0;
}

/* Spells a number with a point and without groups, in `room` if that changes it. */
ICE__INLINE bool respell(ice__csv_field *number, char mark, char room[MAX_RESPELLED_BYTES]) {
    const char *end = number->end;
    const char *first = number->start + (*number->start == '-' || *number->start == '+');
    const char *at = skip_digits(first, end);
    size_t separator = separator_length(at, end, mark);
    if (!separator && (at == end || *at != ',')) return true;
    if (ice__csv_length(*number) > MAX_RESPELLED_BYTES) return false;
    if (separator && (at == first || at - first > 3 || *first == '0')) return false;

    char *out = mempcpy(room, number->start, (size_t)(at - number->start));
    while (separator && separator_length(at, end, mark) == separator) {
        const char *group = at + separator;
        at = skip_digits(group, end);
        if (at - group != 3) return false;
        out = mempcpy(out, group, 3);
    }
    if (at < end && *at == mark) {
        *out++ = '.';
        at++;
    } else if (at < end && *at == '.') {
        return false;
    }
    *number = (ice__csv_field){room, mempcpy(out, at, (size_t)(end - at))};
    return true;
}

/* Whether a number would lose something that looks meant: a code's zeros, a phone number's plus. */
static bool is_code(ice__csv_field number, const ice__numeral *numeral) {
    ptrdiff_t length = numeral->end - numeral->start;
    return (length > 1 && numeral->start[0] == '0' && numeral->start[1] != '.') ||
           (*number.start == '+' && numeral->is_integer && length >= PHONE_NUMBER_DIGITS);
}

static unsigned read_declared(const ice__type *type, ice__csv_field number, ice__csv_value *out) {
    if (type->kind == ICE__FLOAT64) return ICE__READS_AS_FLOAT64;
    bool is_decimal = type->kind == ICE__DECIMAL, rounded;
    if (!ice__parse_decimal(number.start, ice__csv_length(number),
                            is_decimal ? type->precision : ICE__MAX_DECIMAL_DIGITS,
                            is_decimal ? type->scale : 0, &out->decimal, &rounded) ||
        rounded)
        return 0;
    if (is_decimal) return ICE__READS_AS_FLOAT64;
    out->integer = (int64_t)out->decimal;
    return out->integer == out->decimal ? ICE__READS_AS_INT64 : 0;
}

static bool is_sentinel(const ice__csv_settings *settings, const ice__numeral *numeral,
                        double real) {
    for (size_t i = 0; i < settings->sentinel_count; i++) {
        const ice__csv_sentinel *sentinel = &settings->sentinels[i];
        int64_t integer;
        bool are_integers = sentinel->is_integer && ice__numeral_to_int64(numeral, &integer);
        if (are_integers ? integer == sentinel->integer : real == sentinel->real) return true;
    }
    return false;
}

/* Sets `real` for any number. */
ICE__INLINE unsigned read_number(const ice__csv_rules *rules, ice__csv_field number, char mark,
                                 ice__csv_value *out) {
    char room[MAX_RESPELLED_BYTES];
    ice__numeral numeral;
    if (!respell(&number, mark, room)) return 0;
    if (ice__scan_numeral(number.start, number.end, &numeral) != number.end) {
        bool is_float = !rules->declared || rules->declared->kind == ICE__FLOAT64;
        return is_float && ice__parse_double(number.start, ice__csv_length(number), &out->real)
                   ? ICE__READS_AS_FLOAT64
                   : 0;
    }
    if (!rules->declared && is_code(number, &numeral)) return 0;

    unsigned readings = ice__numeral_readings(&numeral, &out->integer, &out->real);
    if (!(readings & ICE__READS_AS_FLOAT64)) out->real = ice__numeral_to_double(&numeral);
    out->is_null = is_sentinel(rules->settings, &numeral, out->real);
    if (out->is_null) return ICE__CSV_NUMBERS;
    return rules->declared && !isinf(out->real) ? read_declared(rules->declared, number, out)
                                                : readings;
}

static ice__csv_evidence read_numbers(const ice__csv_rules *rules, ice__csv_field field,
                                      ice__csv_evidence known, ice__csv_value ways[2]) {
    unsigned first = read_number(rules, field, rules->marks == ICE__CSV_COMMA ? ',' : '.', ways);
    ice__csv_evidence evidence = NO_OBJECTION;
    if (first && !isfinite(ways[0].real)) evidence |= ICE__CSV_NO_WITNESS;
    if (rules->marks == ICE__CSV_EITHER_MARK || rules->marks == ICE__CSV_POINT_IF_CLEAR) {
        unsigned second = read_number(rules, field, ',', &ways[1]);
        bool differ = first && second && islessgreater(ways[0].real, ways[1].real);
        if (rules->marks == ICE__CSV_EITHER_MARK)
            return (evidence ^ (differ ? ICE__CSV_WAYS_AGREE : 0)) | first |
                   second << ICE__CSV_WAY_BITS;
        if (first && !second) evidence ^= ICE__CSV_COMMA_WORKS;
        if (differ && memchr(field.start, ',', ice__csv_length(field)))
            evidence ^= ICE__CSV_COMMA_HARMLESS;
    }
    if (!ice__csv_readings(known, 0)) ways[1] = ways[0];
    return evidence | ICE__CSV_BOTH_WAYS(first);
}

/* ---- Any value ------------------------------------------------------------------------------- */

unsigned ice__csv_allowed_readings(const ice__type *declared) {
    if (!declared) return ICE__READS_AS_ANYTHING;
    switch (declared->kind) {
    case ICE__BOOL: return ICE__READS_AS_BOOL;
    case ICE__INT64: return ICE__READS_AS_INT64;
    case ICE__FLOAT64:
    case ICE__DECIMAL: return ICE__READS_AS_FLOAT64;
    case ICE__DATE: return ICE__READS_AS_DATE;
    case ICE__TIMESTAMP:
        return ICE__READS_AS_INSTANT | (declared->zone ? 0 : ICE__READS_AS_TIMESTAMP);
    default: return 0;
    }
}

ice__csv_evidence ice__csv_read_value(const ice__csv_rules *rules, ice__csv_field field,
                                      ice__csv_evidence known, ice__csv_value ways[2]) {
    const ice__csv_settings *settings = rules->settings;
    ice__csv_field text = ice__csv_trim(field);
    ways[0].is_null = ways[1].is_null = true;
    if (text.start == text.end || is_nullstr(settings, field) || is_nullstr(settings, text))
        return ICE__CSV_NO_EVIDENCE;
    if (is_null_marker(text)) return ICE__CSV_NO_EVIDENCE ^ ICE__CSV_BLANK;
    ways[0].is_null = ways[1].is_null = false;

    if (known & ICE__READS_AS_BOOL &&
        ice__parse_bool(text.start, ice__csv_length(text), &ways[0].truth)) {
        ways[1].truth = ways[0].truth;
        return NO_OBJECTION | ICE__CSV_BOTH_WAYS(ICE__READS_AS_BOOL);
    }
    ice__csv_evidence evidence = NO_OBJECTION;
    if (known & ICE__CSV_BOTH_WAYS(ICE__CSV_NUMBERS))
        evidence = read_numbers(rules, text, known, ways);
    /* Only a format can make a date of a number. */
    if (!(known & ICE__CSV_BOTH_WAYS(ICE__CSV_MOMENTS)) ||
        (evidence & ICE__CSV_ANY_READING && !settings->dateformat))
        return evidence;
    ice__csv_evidence moment = ice__csv_read_moment(settings->dateformat, text, ways);
    return (evidence & (moment | ~(unsigned)ICE__CSV_WAYS_AGREE)) | (moment & ICE__CSV_ANY_READING);
}
