/* Rows as CSV. A field is quoted only where some reader could otherwise mistake it. */
#include "io/formats.h"
#include "io/lines/cursor.h"
#include "io/output.h"

typedef struct csv_writer {
    ice__text_encoder encoder;
    char delimiter;
    bool delimits_plainly; /* the delimiter cannot be part of a number or a date */
    bool may_be_misread;   /* no header with delimiters tells a reader which one is meant */
    /* Readers skip a line of bare delimiters, so a row of NULLs has "" in this column, whose type
     * makes that NULL too. ICE__NONE if there is no such column. */
    size_t marked_column;
} csv_writer;

/* Some readers take # to start a comment. */
ICE__INLINE ice__sixteen needs_quotes(ice__sixteen bytes, ice__sixteen delimiter) {
    return (ice__sixteen)((bytes == delimiter) | ((bytes | 1) == '#') | (bytes == '\n') |
                          (bytes == '\r'));
}

static bool has_any_delimiter(const char *text, size_t length) {
    for (size_t i = 0; i < length; i++)
        if (text[i] == ',' || text[i] == ';' || text[i] == '\t' || text[i] == '|') return true;
    return false;
}

ICE__INLINE char *put_quoted(char *out, const char *text, size_t length) {
    const char *end = text + length;
    *out++ = '"';
    for (const char *quote; (quote = memchr(text, '"', (size_t)(end - text))); text = quote + 1) {
        out = mempcpy(out, text, (size_t)(quote + 1 - text));
        *out++ = '"';
    }
    out = mempcpy(out, text, (size_t)(end - text));
    *out = '"';
    return out + 1;
}

/* There is room for twice the text. */
ICE__INLINE char *put_text(char *out, const ice__string *text, ice__sixteen delimiter, bool wary) {
    char first = text->prefix[0];
    bool quoted = ice__copy_and_test(out, text, needs_quotes, delimiter) | !text->length |
                  (first == ' ') | (first == '\'');
    if (!quoted && !(wary && has_any_delimiter(out, text->length))) return out + text->length;
    return put_quoted(out, ice__string_bytes(text), text->length);
}

static char *mark_null_row(const csv_writer *self, char *line, size_t columns) {
    memset(line, self->delimiter, columns + 2);
    memset(line + self->marked_column, '"', 2);
    return line + columns + 2;
}

static bool put_rows(const csv_writer *self, const ice__batch *batch, ice__buffer *scratch,
                     ice__buffer *out) {
    const ice__vector *columns = batch->columns;
    const size_t column_count = batch->column_count;
    const char delimiter = self->delimiter;
    const bool plain = self->delimits_plainly, wary = self->may_be_misread;
    const ice__sixteen delimiters = (ice__sixteen){0} + (uint8_t)delimiter;
    ice__cursor cursor = ice__cursor_open(out, ICE__CELL_ROOM);
    if (!cursor.next) return false;

    for (size_t row = 0, rows = batch->rows; row < rows; row++) {
        size_t nulls = 0;
        for (const ice__vector *column = columns; column < columns + column_count; column++) {
            ice__kind kind = column->type->kind;
            if (!ice__cursor_reserve(&cursor, 0)) return false;
            if (column->valid && !column->valid[row]) {
                nulls++;
            } else if (plain && kind != ICE__STRING && kind != ICE__BINARY && kind < ICE__LIST) {
                cursor.next = ice__put_plain(cursor.next, column, kind, row);
            } else {
                ice__string spelled;
                const ice__string *text = &spelled;
                if (kind == ICE__STRING)
                    text = (const ice__string *)column->values + row;
                else
                    spelled = ice__cell_text(scratch, column, row);
                if (!ice__cursor_reserve(&cursor, (size_t)text->length * 2)) return false;
                cursor.next = put_text(cursor.next, text, delimiters, wary);
            }
            *cursor.next++ = delimiter;
        }
        if (nulls == column_count && self->marked_column != ICE__NONE)
            cursor.next = mark_null_row(self, cursor.next - column_count, column_count);
        cursor.next[-1] = '\n';
    }
    ice__cursor_close(cursor);
    return !scratch->failed;
}

static ice_error *encode(const ice__text_encoder *encoder, ice__worker *worker,
                         const ice__batch *batch, ice__buffer *out) {
    ice__batch flat;
    ICE__TRY(ice__batch_flatten(&worker->scratch, batch, &flat));
    ice__buffer scratch = {.memory = worker->scratch.memory};
    bool written = put_rows((const csv_writer *)encoder, &flat, &scratch, out);
    ice__buffer_free(&scratch);
    return written ? NULL : ice__out_of_memory();
}

static ice_error *make_header(csv_writer *self, ice__arena *arena, ice__schema schema) {
    size_t room = ICE__CELL_ROOM;
    for (size_t i = 0; i < schema.count; i++) room += 2 * strlen(schema.fields[i].name) + 3;
    char *header, *end;
    ICE__NEW(header, arena, room);
    end = header;
    for (size_t i = 0; i < schema.count; i++) {
        const char *name = schema.fields[i].name;
        ice__string text = ice__string_from(name, strlen(name));
        end = strncmp(name, "sep=", 4) == 0
                  ? put_quoted(end, name, text.length)
                  : put_text(end, &text, (ice__sixteen){0} + (uint8_t)self->delimiter, true);
        *end++ = self->delimiter;
    }
    end[-1] = '\n';
    self->encoder.header = header;
    self->encoder.header_length = (size_t)(end - header);
    return NULL;
}

static size_t first_typed_column(ice__schema schema) {
    for (size_t i = 0; i < schema.count; i++) {
        ice__kind kind = schema.fields[i].type->kind;
        if ((kind >= ICE__BOOL && kind <= ICE__DECIMAL) || kind == ICE__DATE ||
            kind == ICE__TIMESTAMP)
            return i;
    }
    return ICE__NONE;
}

ice_error *ice__csv_write(ice__run *run, ice__schema schema, ice__stream *rows, const char *path,
                          const ice_write_options *options) {
    char delimiter = (char)(options->delimiter ? options->delimiter : ',');
    if ((unsigned char)delimiter > 127 || strchr("\"\r\n", delimiter))
        return ice__fail(ICE_INVALID,
                         "delim= must be an ASCII character, and not a quote or a line end");
    if (!schema.count) return ice__fail(ICE_INVALID, "a CSV file needs at least one column");
    csv_writer self = {.encoder = {.encode = encode},
                       .delimiter = delimiter,
                       .delimits_plainly = strchr(",;\t|", delimiter),
                       .may_be_misread = schema.count == 1 || options->no_header,
                       .marked_column = first_typed_column(schema)};
    if (!options->no_header) ICE__TRY(make_header(&self, &run->arena, schema));
    return ice__write_text(run, rows, path, &self.encoder);
}
