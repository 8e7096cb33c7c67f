#include "io/csv/layout.h"

#include <inttypes.h>

#include "base/memo.h"
#include "column/utf8.h"
#include "io/csv/delimiter.h"
#include "io/text.h"

#define FIRST_READ ((size_t)4 << 10)
#define SKIPPING_READ ((size_t)64 << 10)
#define MAX_TITLES 1000
#define MAX_COLUMNS 1000000

/* The top of a file, after any skipped lines. */
typedef struct top {
    ice__worker *worker;
    ice__csv_layout *layout;
    ice__csv_text text;
    const char *start; /* of the records */
    char delimiter;    /* 0 unless it was given or named */
    bool needs_more;
    ice__csv_record header, first_row; /* without fields if the file ends first */
} top;

/* ---- Before the records ---------------------------------------------------------------------- */

/* Gives the start of the next line if this one is `sep=X`, and otherwise its own. */
static const char *take_sep_line(top *file, const char *line) {
    if (memcmp(line, "sep=", 4) != 0 || !ice__csv_can_be_syntax(line[4]) ||
        line[4] == file->layout->settings->quote || !ice__csv_is_line_end(line[5]))
        return line;
    if (!file->delimiter) file->delimiter = line[4];
    return ice__csv_next_line(line);
}

/* Moves `offset` past the lines that `skip` drops. A `sep=` line among them counts if it is first.
 */
static ice_error *skip_lines(top *file, uint64_t *offset) {
    ice__worker *worker = file->worker;
    ice__file *source = file->layout->file;
    const uint64_t size = ice__file_size(source), start = *offset;
    for (size_t left = file->layout->settings->skip; left && *offset < size;) {
        ice__arena_mark mark = ice__arena_here(&worker->scratch);
        ice__csv_text text;
        ICE__TRY(ice__poll(worker));
        ICE__TRY(ice__csv_read_text(&worker->scratch, source, *offset, SKIPPING_READ, size, &text));
        if (*offset == start) take_sep_line(file, text.start);
        const char *at = text.start, *next;
        for (; left && (next = ice__csv_next_line(at)) <= text.end; left--) at = next;
        /* The last byte may be the first of a CRLF. */
        if (left) at = ICE__MAX(at, text.end - 1);
        *offset = left && text.is_last ? size : ice__csv_offset(&text, at);
        ice__arena_rewind(&worker->scratch, mark);
    }
    return NULL;
}

/* ---- Titles, header and first row ------------------------------------------------------------ */

/* The next record from `at` that holds something. */
static ice_error *next_record(top *file, const char *at, ice__csv_record *out) {
    const ice__csv_text *text = &file->text;
    for (; at < text->end || !text->is_last; at = out->next) {
        *out = ice__csv_split(&file->layout->dialect, text, at, NULL, 0);
        file->needs_more = out->ending == ICE__CSV_CUT_OFF;
        if (file->needs_more) break;
        if (out->ending != ICE__CSV_WHOLE) return ice__csv_fail_record(text, out, NULL);
        if (!out->is_blank && !out->is_bare) return NULL;
    }
    *out = (ice__csv_record){.start = at, .next = at};
    return NULL;
}

/* If every record is like a title, none is one. */
static ice_error *skip_titles(top *file) {
    ice__csv_record record = file->header;
    for (size_t titles = 0; record.count && record.filled <= 1 && titles < MAX_TITLES; titles++)
        ICE__TRY(next_record(file, record.next, &record));
    if (record.filled > 1) file->header = record;
    return NULL;
}

static ice_error *find_records(top *file) {
    ice__csv_layout *layout = file->layout;
    const ice__csv_settings *settings = layout->settings;
    ice__csv_choice choice;
    file->start = take_sep_line(file, file->text.start);
    ICE__TRY(
        ice__csv_choose_delimiter(settings, file->delimiter, &file->text, file->start, &choice));
    file->needs_more = choice.needs_more;
    if (file->needs_more) return NULL;
    layout->dialect = (ice__csv_dialect){choice.delimiter, settings->quote};

    ICE__TRY(next_record(file, file->start, &file->header));
    layout->title_offset = ice__csv_offset(&file->text, file->header.start);
    if (choice.splits && !settings->has_skip && settings->header != ICE_NO)
        ICE__TRY(skip_titles(file));
    layout->header_offset = ice__csv_offset(&file->text, file->header.start);
    file->first_row = file->header;
    if (file->needs_more || settings->header == ICE_NO) return NULL;

    /* A fault in the first row is left to the scan, which knows the columns' names. */
    ice_error *error = next_record(file, file->header.next, &file->first_row);
    if (error && !file->needs_more) file->first_row = file->header;
    ice_error_free(error);
    return NULL;
}

static ice_error *check_encoding(const top *file, const char *end) {
    const ice__csv_text *text = &file->text;
    size_t length = (size_t)(ICE__MIN(end, text->end) - text->start);
    size_t valid = ice__utf8_valid_length(file->worker->run->settings.isa, text->start, length);
    /* Zero bytes among names are the mark of UTF-16 without a byte order mark. */
    if (file->layout->settings->header != ICE_NO) valid = strnlen(text->start, valid);
    return valid == length ? NULL : ice__fail_not_utf8(text->file, text->offset + valid);
}

/* Bytes in another encoding can look like any fault, so they are the one to report. */
static ice_error *blame_encoding(const top *file, ice_error *error) {
    const char *end = file->text.end;
    while (!file->text.is_last && end > file->text.start && (unsigned char)end[-1] >= 0x80) end--;
    ice_error *cause = check_encoding(file, end);
    ice_error_free(cause ? error : NULL);
    return cause ? cause : error;
}

static ice_error *read_top(top *file, uint64_t offset) {
    ice__arena *scratch = &file->worker->scratch;
    ice__file *source = file->layout->file;
    ice__arena_mark mark = ice__arena_here(scratch);
    for (size_t bytes = FIRST_READ;; bytes *= 4) {
        ice__arena_rewind(scratch, mark);
        ICE__TRY(ice__poll(file->worker));
        ICE__TRY(ice__csv_read_text(scratch, source, offset, bytes, ice__file_size(source),
                                    &file->text));
        ice_error *error = find_records(file);
        if (!error && file->needs_more && bytes >= ICE__CSV_MAX_RECORD_BYTES) {
            const char *start = file->header.next ? file->header.next : file->text.start;
            ice__csv_record record = {.start = start, .ending = ICE__CSV_CUT_OFF};
            error = ice__csv_fail_record(&file->text, &record, NULL);
        }
        if (error) return blame_encoding(file, error);
        if (!file->needs_more) return check_encoding(file, file->header.next);
    }
}

static void count_fields(const top *file) {
    ice__csv_layout *layout = file->layout;
    const ice__csv_record *header = &file->header, *row = &file->first_row;
    size_t fewest = ICE__MIN(header->count, row->count);
    bool differ_by_empties = (row->count > header->count ? row : header)->filled <= fewest;
    layout->usual_fields = row->count && differ_by_empties ? row->count : header->count;
    layout->field_count = ICE__MAX(header->count, layout->usual_fields);
    layout->fewest_fields = ICE__MIN(header->count, layout->usual_fields);
    layout->row_bytes = ICE__MAX((size_t)(row->next - row->start), 1);
    layout->crlf = header->next[-1] == '\n' && header->next[-2] == '\r';
}

/* Whether a space follows every delimiter that does not end the record. */
static bool is_spaced(char delimiter, const ice__csv_field *fields, size_t count) {
    size_t spaces = 0;
    for (size_t i = 0; i + 1 < count; i++) {
        const char *at = fields[i].end;
        while (*at != delimiter) at++;
        if (at[1] != ' ' && !ice__csv_is_line_end(at[1])) return false;
        spaces += at[1] == ' ';
    }
    return spaces > 0 && delimiter != ' ';
}

/* ---- Headings -------------------------------------------------------------------------------- */

static char *copy_name(ice__arena *arena, const ice__csv_dialect *dialect, ice__csv_field field) {
    ice__csv_field inside = ice__csv_unquote(dialect, field), text = ice__csv_trim(inside);
    char *name = ice__arena_bytes(arena, ice__csv_length(text) + 1), *out = name;
    if (!name) return NULL;
    for (const char *at = text.start; at < text.end; at++) {
        *out++ = *at;
        at += inside.start != field.start && *at == dialect->quote;
    }
    *out = '\0';
    return name;
}

static ice__digest name_key(const char *name) { return ice__digest_of(name, strlen(name)); }

/* Gives each repeat of a name the lowest suffix that no other column has. */
static ice_error *number_repeats(ice__arena *arena, ice__arena *scratch, ice__csv_heading *headings,
                                 size_t count) {
    ice__memo first_users = {.arena = scratch};
    size_t *last_suffixes;
    ICE__NEW_ZEROED(last_suffixes, scratch, count);
    for (size_t i = count; i-- > 0;)
        ICE__TRY(ice__memo_put(&first_users, name_key(headings[i].name), &last_suffixes[i]));
    for (size_t i = 0; i < count; i++) {
        const char *name = headings[i].name;
        size_t *suffix = ice__memo_get(&first_users, name_key(name));
        if (suffix == &last_suffixes[i]) continue;
        do ICE__NEED(headings[i].name = ice__arena_format(arena, "%s_%zu", name, ++*suffix));
        while (ice__memo_get(&first_users, name_key(headings[i].name)));
        ICE__TRY(ice__memo_put(&first_users, name_key(headings[i].name), &last_suffixes[i]));
    }
    return NULL;
}

/* The year that a name could be, or -1. */
static int64_t year_of(const char *name) {
    int64_t year;
    return strlen(name) == 4 && ice__is_digit(*name) && ice__parse_int64(name, 4, &year) ? year
                                                                                         : -1;
}

static void judge_looks(ice__csv_heading *headings, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const char *name = headings[i].name;
        ice__csv_value ways[2];
        ice__csv_evidence evidence =
            ice__csv_read_value(&headings[i].rules, (ice__csv_field){name, name + strlen(name)},
                                ICE__CSV_NO_EVIDENCE, ways);
        int64_t year = year_of(name);
        bool is_year = year > 0 && ((i > 0 && year_of(headings[i - 1].name) == year - 1) ||
                                    (i + 1 < count && year_of(headings[i + 1].name) == year + 1));
        headings[i].look = ways[0].is_null ? ICE__CSV_HEADED_BY_NULL
                           : is_year || ice__csv_is_surely_text(evidence)
                               ? ICE__CSV_HEADED_BY_TEXT
                               : ICE__CSV_HEADED_BY_VALUE;
    }
}

static ice__csv_marks marks_of(const ice__csv_layout *layout) {
    char mark = layout->settings->decimal_mark, delimiter = layout->dialect.delimiter;
    if (mark) return mark == ',' ? ICE__CSV_COMMA : ICE__CSV_POINT;
    if (delimiter == ';') return ICE__CSV_EITHER_MARK;
    return delimiter == ',' ? ICE__CSV_POINT : ICE__CSV_POINT_IF_CLEAR;
}

static ice_error *fail_titles(const ice__csv_layout *layout) {
    uint64_t line;
    ICE__TRY(ice__text_line(layout->file, layout->header_offset, &line));
    return ice__fail_in_text(layout->file, layout->title_offset,
                             "this could be a title above a header on line %" PRIu64
                             ", or the header of a file that is split wrongly. Say how many lines "
                             "come before the header with skip=, or name the delimiter with delim=",
                             line);
}

static ice_error *read_headings(const top *file, ice__arena *arena) {
    ice__csv_layout *layout = file->layout;
    const size_t count = layout->field_count, written = file->header.count;
    ice__csv_field *fields;
    ice__csv_heading *headings;
    ICE__NEW(fields, &file->worker->scratch, written);
    ICE__NEW_ZEROED(headings, arena, count);
    layout->headings = headings;
    ice__csv_split(&layout->dialect, &file->text, file->header.start, fields, written);
    layout->dialect.spaced = is_spaced(layout->dialect.delimiter, fields, written);

    for (size_t i = 0; i < count; i++) {
        bool is_written = i < written && layout->settings->header != ICE_NO;
        headings[i].name = is_written ? copy_name(arena, &layout->dialect, fields[i]) : "";
        ICE__NEED(headings[i].name);
        headings[i].rules = (ice__csv_rules){layout->settings, marks_of(layout)};
    }
    judge_looks(headings, count);
    for (size_t i = 0; i < count; i++) {
        headings[i].is_nameless = !*headings[i].name;
        bool is_no_name = headings[i].is_nameless || headings[i].look == ICE__CSV_HEADED_BY_VALUE;
        if (layout->title_offset < layout->header_offset && i < written && is_no_name)
            return fail_titles(layout);
        if (headings[i].is_nameless)
            ICE__NEED(headings[i].name = ice__arena_format(arena, "column%zu", i));
    }
    ICE__TRY(number_repeats(arena, &file->worker->scratch, headings, count));
    for (size_t i = 0; i < count; i++)
        headings[i].rules.declared = ice__csv_declared_type(layout->settings, headings[i].name);
    return NULL;
}

ice_error *ice__csv_find_layout(ice__worker *worker, ice__part *part, ice__csv_layout *out) {
    const ice__csv_settings *settings = part->options;
    *out = (ice__csv_layout){.file = part->file, .settings = settings};
    uint64_t offset = part->start;
    top file = {worker, out, .delimiter = settings->delimiter};
    ICE__TRY(skip_lines(&file, &offset));
    ICE__TRY(read_top(&file, offset));
    if (!file.header.count) return NULL;
    count_fields(&file);
    if (out->field_count > MAX_COLUMNS)
        return ice__fail_in_text(out->file, out->header_offset,
                                 "%zu columns are more than the limit of %d", out->field_count,
                                 MAX_COLUMNS);
    if (settings->header != ICE_NO)
        out->data_offset = ice__csv_offset(&file.text, ICE__MIN(file.header.next, file.text.end));
    else
        out->data_offset =
            out->field_count == 1 ? out->header_offset : ice__csv_offset(&file.text, file.start);
    return read_headings(&file, &part->arena);
}

ice_error *ice__csv_check_header(const ice__csv_layout *layout, const ice__csv_evidence *columns) {
    size_t typed_columns = 0, above_typed[ICE__CSV_HEADED_BY_VALUE + 1] = {0};
    for (size_t i = 0; i < layout->field_count; i++) {
        /* Whoever declares a type by one of these names vouches for them. */
        if (layout->headings[i].rules.declared && !layout->headings[i].is_nameless) return NULL;
        if (ice__csv_is_surely_text(columns[i]) || columns[i] & ICE__CSV_NO_WITNESS) continue;
        typed_columns++;
        above_typed[layout->headings[i].look]++;
    }
    if (layout->title_offset < layout->header_offset && !typed_columns) return fail_titles(layout);
    if (layout->settings->header != ICE_DETECT || !above_typed[ICE__CSV_HEADED_BY_VALUE] ||
        above_typed[ICE__CSV_HEADED_BY_TEXT])
        return NULL;
    return ice__fail_in_text(layout->file, layout->header_offset,
                             "the first record looks like data, not names. Pass header=False if it "
                             "is data, or header=True if it holds the names");
}
