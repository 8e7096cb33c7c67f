#include "api/grid.h"

#include <inttypes.h>
#include <utf8proc.h>

#include "column/format.h"

enum { MAX_WIDTH = 40, HEADING_LINES = 2 };

/* Text that is ready to show, and the columns that it takes on a terminal. */
typedef struct cell {
    const char *text;
    size_t width;
} cell;

typedef struct grid {
    ice__schema schema;
    size_t lines; /* the heading's and the rows' */
    cell *cells;  /* line by line */
    size_t *widths;
    ice__arena arena;
    ice__buffer raw;
} grid;

/* Whether a character moves the cursor, or changes how others are shown. */
static bool is_unprintable(utf8proc_int32_t point) {
    utf8proc_category_t category = utf8proc_category(point);
    bool joins = point == 0x200C || point == 0x200D;
    return category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_ZL ||
           category == UTF8PROC_CATEGORY_ZP || (category == UTF8PROC_CATEGORY_CF && !joins);
}

/* Appends the first character of some text, adds to `*width`, and gives the bytes that it took. */
static size_t show_character(ice__buffer *out, const char *text, size_t length, size_t *width) {
    utf8proc_int32_t point;
    utf8proc_ssize_t taken =
        utf8proc_iterate((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)length, &point);
    if (taken > 0 && !is_unprintable(point)) {
        ice__buffer_append(out, text, (size_t)taken);
        *width += (size_t)utf8proc_charwidth(point);
        return (size_t)taken;
    }
    size_t before = out->length;
    if (*text == '\n' || *text == '\r' || *text == '\t')
        ice__buffer_put(out, *text == '\n' ? "\\n" : *text == '\r' ? "\\r" : "\\t");
    else if (taken <= 1)
        ice__buffer_format(out, "\\x%02x", (unsigned char)*text);
    else
        ice__buffer_format(out, point > 0xFFFF ? "\\U%08x" : "\\u%04x", (unsigned)point);
    *width += out->length - before;
    return taken > 0 ? (size_t)taken : 1;
}

static bool shows_as_it_is(const ice__buffer *text) {
    bool is_plain = text->length <= MAX_WIDTH;
    for (size_t i = 0; is_plain && i < text->length; i++)
        is_plain = text->bytes[i] >= ' ' && text->bytes[i] <= '~';
    return is_plain;
}

/* Its text is NULL if memory has run out. */
static cell show_text(grid *self) {
    enum { MAX_BYTES = MAX_WIDTH * 16 }; /* marks that take no width could go on for ever */
    if (shows_as_it_is(&self->raw))
        return (cell){ice__arena_text(&self->arena, self->raw.bytes, self->raw.length),
                      self->raw.length};
    ice__buffer shown = {0};
    size_t width = 0, cut_length = 0, cut_width = 0;
    for (size_t at = 0; at < self->raw.length;) {
        if (width < MAX_WIDTH) cut_length = shown.length, cut_width = width;
        at += show_character(&shown, self->raw.bytes + at, self->raw.length - at, &width);
        if (width <= MAX_WIDTH && shown.length <= MAX_BYTES) continue;
        shown.length = cut_length;
        ice__buffer_put(&shown, "…");
        width = cut_width + 1;
        break;
    }
    return (cell){ice__buffer_finish(&shown, &self->arena), width};
}

/* Makes a cell of the text in self->raw, and empties that. */
static ice_error *add_cell(grid *self, size_t line, size_t column) {
    ICE__TRY(ice__buffer_check(&self->raw));
    cell shown = self->cells[line * self->schema.count + column] = show_text(self);
    ICE__NEED(shown.text);
    self->raw.length = 0;
    self->widths[column] = ICE__MAX(self->widths[column], shown.width);
    return NULL;
}

/* Text that would look like a NULL, or like nothing, is shown in quotes. */
static void spell_value(ice__buffer *out, const ice__vector *vector, size_t row) {
    ice__cell_format(out, vector, row);
    if (vector->type->storage != ICE__TEXT || !ice__is_valid(vector, row)) return;
    const char *quoted = !out->length                                 ? "\"\""
                         : strcmp(ice__buffer_text(out), "NULL") == 0 ? "\"NULL\""
                                                                      : NULL;
    if (!quoted) return;
    out->length = 0;
    ice__buffer_put(out, quoted);
}

static ice_error *fill_cells(grid *self, const ice__batch *rows) {
    ICE__NEW(self->cells, &self->arena, self->lines * self->schema.count);
    ICE__NEW_ZEROED(self->widths, &self->arena, self->schema.count);
    for (size_t column = 0; column < self->schema.count; column++) {
        ice__buffer_put(&self->raw, self->schema.fields[column].name);
        ICE__TRY(add_cell(self, 0, column));
        ice__type_format(&self->raw, self->schema.fields[column].type);
        ICE__TRY(add_cell(self, 1, column));
        for (size_t row = 0; row < rows->rows; row++) {
            spell_value(&self->raw, &rows->columns[column], row);
            ICE__TRY(add_cell(self, HEADING_LINES + row, column));
        }
    }
    return NULL;
}

static void put_times(ice__buffer *out, const char *text, size_t count) {
    while (count--) ice__buffer_put(out, text);
}

static void put_rule(const grid *self, const char *left, const char *middle, const char *right,
                     ice__buffer *out) {
    for (size_t column = 0; column < self->schema.count; column++) {
        ice__buffer_put(out, column ? middle : left);
        put_times(out, "─", self->widths[column] + 2);
    }
    ice__buffer_format(out, "%s\n", right);
}

/* Numbers go to the right. Without `cells`, the line stands for the rows that are not shown. */
static void put_line(const grid *self, const cell *cells, ice__buffer *out) {
    for (size_t column = 0; column < self->schema.count; column++) {
        cell shown = cells ? cells[column] : (cell){"…", 1};
        size_t spare = self->widths[column] - shown.width;
        size_t before = ice__is_numeric(self->schema.fields[column].type) ? spare : 0;
        ice__buffer_put(out, "│");
        put_times(out, " ", 1 + before);
        ice__buffer_put(out, shown.text);
        put_times(out, " ", 1 + spare - before);
    }
    ice__buffer_put(out, "│\n");
}

static void put_grid(const grid *self, bool has_more, ice__buffer *out) {
    put_rule(self, "┌", "┬", "┐", out);
    for (size_t line = 0; line < self->lines; line++) {
        put_line(self, self->cells + line * self->schema.count, out);
        if (line + 1 == HEADING_LINES) put_rule(self, "├", "┼", "┤", out);
    }
    if (has_more) put_line(self, NULL, out);
    put_rule(self, "└", "┴", "┘", out);
}

static void put_escaped(ice__buffer *out, const char *text) {
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            ice__buffer_format(out, "&#%d;", *text);
        else
            ice__buffer_append(out, text, 1);
    }
}

/* Types and NULLs are faint. Without `cells`, the line stands for the rows that are not shown. */
static void put_html_line(const grid *self, const cell *cells, size_t line, ice__buffer *out) {
    const char *tag = line ? "td" : "th";
    ice__buffer_put(out, "<tr>");
    for (size_t column = 0; column < self->schema.count; column++) {
        const char *text = cells ? cells[column].text : "…";
        bool is_faint = line == 1 || (line && strcmp(text, "NULL") == 0);
        ice__buffer_format(out, "<%s style=\"text-align:%s;white-space:pre%s\">", tag,
                           ice__is_numeric(self->schema.fields[column].type) ? "right" : "left",
                           is_faint ? ";opacity:0.55" : "");
        put_escaped(out, text);
        ice__buffer_format(out, "</%s>", tag);
    }
    ice__buffer_put(out, "</tr>\n");
}

/* The classes keep MathJax from taking what lies between two dollar signs for a formula. */
static void put_html(const grid *self, bool has_more, ice__buffer *out) {
    ice__buffer_put(out, "<table class=\"tex2jax_ignore mathjax_ignore\">\n<thead>\n");
    for (size_t line = 0; line < self->lines; line++) {
        put_html_line(self, self->cells + line * self->schema.count, line, out);
        if (line + 1 == HEADING_LINES) ice__buffer_put(out, "</thead>\n<tbody>\n");
    }
    if (has_more) put_html_line(self, NULL, self->lines, out);
    ice__buffer_put(out, "</tbody>\n</table>\n");
}

ice_error *ice__format_grid(ice__schema schema, const ice__batch *first_rows, uint64_t total_rows,
                            bool as_html, ice__buffer *out) {
    grid self = {.schema = schema, .lines = HEADING_LINES + first_rows->rows};
    ice_error *error = fill_cells(&self, first_rows);
    if (!error && schema.count)
        (as_html ? put_html : put_grid)(&self, total_rows > first_rows->rows, out);
    ice__buffer_format(out, "%" PRIu64 " row%s, %zu column%s\n", total_rows,
                       total_rows == 1 ? "" : "s", schema.count, schema.count == 1 ? "" : "s");
    ice__buffer_free(&self.raw);
    ice__arena_free(&self.arena);
    return error ? error : ice__buffer_check(out);
}
