#include "chain.h"

#include <check.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ARGUMENTS = 128 };

typedef struct parser {
    const named_tables *known;
    const char *next;
} parser;

void name_table(named_tables *known, const char *name, ice_table *table) {
    if (known->count == MOST_TABLES) ck_abort_msg("there are too many tables");
    snprintf(known->names[known->count], LONGEST_WORD, "%s", name);
    known->tables[known->count++] = table;
}

static const ice_table *find_table(const parser *self, const char *name) {
    for (size_t i = self->known->count; i--;) {
        if (strcmp(self->known->names[i], name) == 0) return self->known->tables[i];
    }
    ck_abort_msg("there is no table \"%s\"", name);
}

static bool accept(parser *self, char wanted) {
    self->next += strspn(self->next, " \n");
    if (*self->next != wanted) return false;
    self->next += wanted != '\0';
    return true;
}

static void expect(parser *self, char wanted) {
    if (!accept(self, wanted)) ck_abort_msg("expected '%c' before: %.40s", wanted, self->next);
}

/* A name, which backticks allow to be any text. */
static void read_word(parser *self, char word[LONGEST_WORD]) {
    bool quoted = accept(self, '`');
    size_t length = quoted ? strcspn(self->next, "`") : 0;
    while (!quoted && (isalnum((unsigned char)self->next[length]) || self->next[length] == '_'))
        length++;
    if (!length || length >= LONGEST_WORD)
        ck_abort_msg("expected a name before: %.40s", self->next);
    snprintf(word, LONGEST_WORD, "%.*s", (int)length, self->next);
    self->next += length;
    if (quoted) expect(self, '`');
}

static ice_expr *read_expr(parser *self);

static ice_expr *read_list(parser *self, char closer) {
    ice_expr *items[MOST_ARGUMENTS];
    size_t count = 0;
    for (; !accept(self, closer); count++) {
        if (count) expect(self, ',');
        if (count == MOST_ARGUMENTS) ck_abort_msg("a list is too long");
        items[count] = read_expr(self);
    }
    return ice_list_of(items, count);
}

static ice_expr *read_text(parser *self, const char *quote) {
    const char *start = self->next;
    size_t length = strcspn(start, quote);
    self->next += length;
    expect(self, *quote);
    return ice_str_n(start, length);
}

static ice_expr *read_number(parser *self) {
    char *integer_end = NULL, *float_end = NULL;
    int64_t integer = strtoll(self->next, &integer_end, 10);
    double real = strtod(self->next, &float_end);
    self->next = float_end;
    return float_end == integer_end ? ice_i64(integer) : ice_f64(real);
}

static ice_expr *read_expr(parser *self) {
    char word[LONGEST_WORD], column[LONGEST_WORD];
    if (accept(self, '[')) return read_list(self, ']');
    if (accept(self, '"')) return read_text(self, "\"");
    if (accept(self, '\'')) return read_text(self, "'");
    if (isdigit((unsigned char)*self->next) || *self->next == '-') return read_number(self);
    bool whole_table = accept(self, '*');
    read_word(self, word);
    if (whole_table) return ice_rows_of(find_table(self, word));
    if (accept(self, '(')) return ice_call(word, read_list(self, ')'));
    if (accept(self, ':')) return ice_as(word, read_expr(self));
    if (accept(self, '=')) return ice_option(word, read_expr(self));
    if (accept(self, '.')) {
        read_word(self, column);
        return ice_col_of(find_table(self, word), column);
    }
    if (strcmp(word, "null") == 0) return ice_null();
    if (strcmp(word, "true") == 0 || strcmp(word, "false") == 0) return ice_bool(*word == 't');
    return strcmp(word, "_") == 0 ? ice_call("parameter", ice_str("_")) : ice_col(word);
}

static ice_table *read_chain(parser *self) {
    char word[LONGEST_WORD];
    read_word(self, word);
    ice_table *table = ice_retain(find_table(self, word));
    while (accept(self, '.')) {
        read_word(self, word);
        expect(self, '(');
        ice_table *other = accept(self, '@') ? read_chain(self) : NULL;
        if (other) (void)accept(self, ',');
        table = ice_verb(word, table, other, read_list(self, ')'));
    }
    return table;
}

ice_table *build_chain(const named_tables *known, const char *text) {
    parser self = {known, text};
    ice_table *table = read_chain(&self);
    expect(&self, '\0');
    return table;
}
