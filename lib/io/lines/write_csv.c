/* Rows as CSV. A field is quoted only where some reader could otherwise mistake it. */
#include "io/formats.h"
#include "io/lines/lines.h"

typedef struct csv_writer {
    ice__line_writer lines;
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

/* Readers may trim a space, and take an apostrophe for a quote. The empty string begins with 0. */
ICE__INLINE bool begins_oddly(const ice__string *text) {
    char first = text->prefix[0];
    return !first | (first == ' ') | (first == '\'');
}

ICE__INLINE ice__sixteen repeated(char byte) { return (ice__sixteen){0} + (uint8_t)byte; }

/* There is room for twice the text. */
ICE__INLINE char *put_text(char *out, const ice__string *text, char delimiter, bool wary) {
    bool quoted =
        ice__copy_and_test(out, text, needs_quotes, repeated(delimiter)) | begins_oddly(text);
    if (!quoted && !(wary && has_any_delimiter(out, text->length))) return out + text->length;
    return put_quoted(out, ice__string_bytes(text), text->length);
}

static char *mark_null_row(const csv_writer *self, char *line, size_t columns) {
    memset(line, self->delimiter, columns + 2);
    memset(line + self->marked_column, '"', 2);
    return line + columns + 2;
}

static void fill(const ice__line_writer *lines, const ice__block *block, size_t column) {
    const csv_writer *self = (const csv_writer *)lines;
    const ice__vector *vector = &block->columns[column];
    uint8_t *restrict lengths = block->slots[column].lengths;
    size_t rows = block->rows;
    if (vector->type->kind == ICE__STRING && !self->may_be_misread) {
        const ice__string *strings = (const ice__string *)vector->values + block->first;
        ice__fill_with_strings(strings, rows, 0, needs_quotes, repeated(self->delimiter),
                               &block->slots[column]);
        for (size_t i = 0; i < rows; i++) lengths[i] |= (uint8_t)-begins_oddly(&strings[i]);
    } else if (self->delimits_plainly) {
        ICE__FOR_ISA(ice__block_writers, block->isa)
            ->format(vector, block->first, rows, 0, &block->slots[column]);
    } else {
        memset(lengths, ICE__NOT_IN_SLOT, rows);
    }
    if (!vector->valid) return;
    const uint8_t *valid = vector->valid + block->first;
    for (size_t i = 0; i < rows; i++) lengths[i] &= (uint8_t)-valid[i];
}

/* Writes a value that is not in its slot, and leaves `spare` bytes of room after it. */
ICE__INLINE bool put_cell(const csv_writer *self, ice__cursor *cursor, ice__block *block,
                          const ice__vector *vector, size_t row, size_t spare) {
    ice__string spelled;
    const ice__string *text = &spelled;
    if (vector->type->kind == ICE__STRING)
        text = (const ice__string *)vector->values + row;
    else
        spelled = ice__cell_text(&block->scratch, vector, row);
    if (!ice__cursor_reserve(cursor, (size_t)text->length * 2 + spare)) return false;
    cursor->next = put_text(cursor->next, text, self->delimiter, self->may_be_misread);
    return true;
}

static bool join(const ice__line_writer *lines, ice__block *block, ice__buffer *out) {
    const csv_writer *self = (const csv_writer *)lines;
    const size_t columns = block->column_count, line_room = columns * (ICE__SLOT_BYTES + 1);
    const ice__slots *first = block->slots, *end = first + columns;
    const char delimiter = self->delimiter;
    ice__cursor cursor = ice__cursor_open(out, 0);
    if (!cursor.next) return false;
    for (size_t i = 0, rows = block->rows; i < rows; i++) {
        if (!ice__cursor_reserve(&cursor, line_room)) return false;
        size_t any = 0;
        for (const ice__slots *slots = first; slots < end; slots++) {
            size_t length = slots->lengths[i];
            any |= length;
            if (!ice__put_slot(&cursor, slots->text[i], length) &&
                !put_cell(self, &cursor, block, &block->columns[slots - first], block->first + i,
                          line_room))
                return false;
            *cursor.next++ = delimiter;
        }
        if (!any && self->marked_column != ICE__NONE)
            cursor.next = mark_null_row(self, cursor.next - columns, columns);
        cursor.next[-1] = '\n';
    }
    ice__cursor_close(cursor);
    return true;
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
        end = strncmp(name, "sep=", 4) == 0 ? put_quoted(end, name, text.length)
                                            : put_text(end, &text, self->delimiter, true);
        *end++ = self->delimiter;
    }
    end[-1] = '\n';
    self->lines.encoder.header = header;
    self->lines.encoder.header_length = (size_t)(end - header);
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
    csv_writer self = {.lines = {{.encode = ice__encode_blocks}, fill, join},
                       .delimiter = delimiter,
                       .delimits_plainly = strchr(",;\t|", delimiter),
                       .may_be_misread = schema.count == 1 || options->no_header,
                       .marked_column = first_typed_column(schema)};
    if (!options->no_header) ICE__TRY(make_header(&self, &run->arena, schema));
    return ice__write_text(run, rows, path, &self.lines.encoder);
}
