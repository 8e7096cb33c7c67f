#include "io/csv/records.h"

#include "io/text.h"

#define MARGIN ((size_t)128)

ice_error *ice__csv_read_text(ice__arena *arena, ice__file *file, uint64_t offset, size_t length,
                              uint64_t limit, ice__csv_text *out) {
    /* Room is asked for as if the file went on, so that one piece of the arena serves all reads. */
    char *start;
    ICE__NEW(start, arena, length + 3 * MARGIN);
    start += MARGIN + (-(uintptr_t)start & 63);
    memset(start - MARGIN, 0, MARGIN);

    bool is_last = length >= limit - offset;
    if (is_last) length = (size_t)(limit - offset);
    ICE__TRY(ice__file_read(file, offset, length, start));
    char *end = start + length;
    while (is_last && end > start && ice__csv_is_line_end(end[-1])) end--;
    memset(end, 0, MARGIN);
    *end = '\n';
    *out = (ice__csv_text){file, offset, start, end, is_last};
    return NULL;
}

const char *ice__csv_next_line(const char *at) {
    while (!ice__csv_is_line_end(*at)) at++;
    return at + 1 + (at[0] == '\r' && at[1] == '\n');
}

static const char *skip_spaces(const ice__csv_dialect *dialect, const char *at) {
    while (*at == ' ' && dialect->delimiter != ' ') at++;
    return at;
}

static bool ends_field(const ice__csv_dialect *dialect, char c) {
    return c == dialect->delimiter || ice__csv_is_line_end(c);
}

/* Gives the byte after the quote that closes the one at `at`, or NULL. */
static const char *skip_quoted(const char *at, const char *end) {
    const char quote = *at;
    do {
        at = memchr(at + 1, quote, (size_t)(end - at - 1));
        if (!at) return NULL;
    } while (*++at == quote);
    return at;
}

/* Takes the field at *at, and leaves that on the delimiter or line end after it. */
static ice__csv_ending take_field(const ice__csv_dialect *dialect, const ice__csv_text *text,
                                  const char **at, ice__csv_field *out) {
    const char *first = skip_spaces(dialect, *at), *end = first;
    if (*first != dialect->quote || !dialect->quote) {
        while (!ends_field(dialect, *end)) end++;
        *out = (ice__csv_field){dialect->spaced ? first : *at, end};
        *at = end;
        return ICE__CSV_WHOLE;
    }
    end = skip_quoted(first, text->end);
    if (!end) return text->is_last ? ICE__CSV_UNCLOSED_QUOTE : ICE__CSV_CUT_OFF;
    *out = (ice__csv_field){first, end};
    *at = skip_spaces(dialect, end);
    return ends_field(dialect, **at) ? ICE__CSV_WHOLE : ICE__CSV_TEXT_AFTER_QUOTE;
}

ice__csv_record ice__csv_split(const ice__csv_dialect *dialect, const ice__csv_text *text,
                               const char *start, ice__csv_field *fields, size_t room) {
    ice__csv_record record = {.start = start};
    const char *at = start;
    bool has_bytes = false;
    for (;; at++) {
        ice__csv_field field;
        record.ending = take_field(dialect, text, &at, &field);
        if (record.ending != ICE__CSV_WHOLE) return record;
        if (record.count < room) fields[record.count] = field;
        record.count++;
        has_bytes |= field.start < field.end;
        if (ice__csv_length(ice__csv_trim(ice__csv_unquote(dialect, field))))
            record.filled = record.count;
        if (ice__csv_is_line_end(*at)) break;
    }
    record.next = ice__csv_next_line(at);
    if (record.next > text->end && !text->is_last) record.ending = ICE__CSV_CUT_OFF;
    record.is_blank = record.count == 1 && skip_spaces(dialect, start) == at;
    record.is_bare = record.count > 1 && !has_bytes;
    return record;
}

ice_error *ice__csv_fail_record(const ice__csv_text *text, const ice__csv_record *record,
                                const char *column) {
    uint64_t offset = ice__csv_offset(text, record->start);
    if (record->ending == ICE__CSV_CUT_OFF)
        return ice__fail_in_text(text->file, offset,
                                 "the record is longer than the limit of %zu MiB. If a quote was "
                                 "left open because quotes are plain text here, pass quote=\"\"",
                                 ICE__CSV_MAX_RECORD_BYTES >> 20);
    return ice__fail_in_text(
        text->file, offset, "%s in field %zu%s%s%s. If quotes are plain text here, pass quote=\"\"",
        record->ending == ICE__CSV_UNCLOSED_QUOTE ? "a quote is never closed"
                                                  : "text follows the closing quote",
        record->count + 1, column ? ", column \"" : "", column ? column : "", column ? "\"" : "");
}

ice__csv_field ice__csv_unquote(const ice__csv_dialect *dialect, ice__csv_field field) {
    bool is_quoted = dialect->quote && *field.start == dialect->quote;
    return (ice__csv_field){field.start + is_quoted, field.end - is_quoted};
}
