/* The syntax is flat, so nothing here recurses. */
#include "base/lists.h"
#include "lang/splitfile/preprocess.h"

#define BLANKS " \t\r\f\v"
#define SPACES BLANKS "\n"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"
#define MOST_BYTES_QUOTED 40

typedef struct parser {
    ice__arena *arena;
    ice__preprocessed source;
    const char *next;
    size_t lines_passed;
} parser;

/* Positions are asked for in rising order. */
static size_t line_at(parser *self, const char *position) {
    const ice__preprocessed *source = &self->source;
    while (self->lines_passed < source->line_end_count &&
           source->line_ends[self->lines_passed] <= (size_t)(position - source->text))
        self->lines_passed++;
    return self->lines_passed + 1;
}

static const char *after_spaces(const parser *self) {
    return self->next + strspn(self->next, SPACES);
}

/* Quotes only a plain word, since other text may be a password. */
static ice_error *expected(parser *self, const char *wanted) {
    const char *found = after_spaces(self);
    if (!*found)
        return ice__fail(ICE_MALFORMED, "line %zu: expected %s, but the file ends",
                         line_at(self, self->next), wanted);
    size_t length = ICE__MIN(strspn(found, NAME_CHARACTERS), MOST_BYTES_QUOTED);
    if (!length)
        for (length = 1; (found[length] & 0xC0) == 0x80;) length++;
    return ice__fail(ICE_MALFORMED, "line %zu: expected %s, not \"%.*s\"", line_at(self, found),
                     wanted, (int)length, found);
}

static bool accept(parser *self, char wanted) {
    const char *found = after_spaces(self);
    if (*found == wanted) self->next = found + 1;
    return *found == wanted;
}

/* "EMPTY/x" and "MOUNT:v1" are repositories. */
static bool accept_word(parser *self, const char *word) {
    const char *found = after_spaces(self);
    size_t length = strspn(found, NAME_CHARACTERS "/:");
    if (length != strlen(word) || memcmp(found, word, length) != 0) return false;
    self->next = found + length;
    return true;
}

static ice_error *take(parser *self, size_t length, const char *wanted, const char **out) {
    if (!length) return expected(self, wanted);
    const char *start = after_spaces(self);
    self->next = start + length;
    ICE__NEED(*out = ice__arena_text(self->arena, start, length));
    return NULL;
}

static ice_error *take_name(parser *self, const char *wanted, const char **out) {
    return take(self, strspn(after_spaces(self), NAME_CHARACTERS), wanted, out);
}

static ice_error *take_spec(parser *self, const char *wanted, bool takes_ref, const char **out) {
    const char *start = after_spaces(self);
    size_t length = strspn(start, NAME_CHARACTERS "/");
    if (length && takes_ref && start[length] == ':') length = strcspn(start, SPACES);
    return take(self, length, wanted, out);
}

/* Drops, in place, the backslash before each of these characters. */
static void unescape(const char *text, const char *escaped) {
    char *to = (char *)text;
    for (; *text; *to++ = *text++) text += text[0] == '\\' && text[1] && strchr(escaped, text[1]);
    *to = '\0';
}

static ice_error *take_line(parser *self, const char *wanted, const char **out) {
    const char *start = after_spaces(self);
    size_t length = strcspn(start, "\n");
    while (length && strchr(BLANKS, start[length - 1])) length--;
    return take(self, length, wanted, out);
}

/* Takes all before the first `closer` that has no backslash before it. */
static ice_error *take_enclosed(parser *self, char closer, const char *escaped, const char **out) {
    const char *start = self->next, *end = start;
    while ((end = strchr(end, closer)) && end > start && end[-1] == '\\') end++;
    if (!end)
        return ice__fail(ICE_MALFORMED, "line %zu: a closing %c is missing",
                         line_at(self, start - 1), closer);
    self->next = end + 1;
    ICE__NEED(*out = ice__arena_text(self->arena, start, (size_t)(end - start)));
    unescape(*out, escaped);
    return NULL;
}

static ice_error *parse_import(parser *self, ice__import *out) {
    *out = (ice__import){.is_query = accept(self, '{')};
    ICE__TRY(out->is_query ? take_enclosed(self, '}', "}", &out->table)
                           : take_name(self, "a table or a {query}", &out->table));
    if (!out->is_query && strcmp(out->table, "ALL") == 0)
        return ice__fail(ICE_MALFORMED, "line %zu: ALL cannot be one item of several",
                         line_at(self, self->next - 1));
    if (accept_word(self, "AS")) return take_name(self, "a name after AS", &out->alias);
    out->alias = out->table;
    return out->is_query ? expected(self, "AS and a name after the query") : NULL;
}

static ice_error *parse_imports(parser *self, ice__command *out) {
    if (accept_word(self, "ALL")) return NULL;
    do {
        ice__import item;
        ICE__TRY(parse_import(self, &item));
        ICE__APPEND(self->arena, out->imports, out->import_count, item);
    } while (accept(self, ','));
    return NULL;
}

/* user:password@host:port */
static ice_error *skip_login(parser *self) {
    const char *start = after_spaces(self), *end = start + strcspn(start, SPACES "'");
    const char *colon = memchr(start, ':', (size_t)(end - start));
    const char *at = memrchr(start, '@', (size_t)(end - start));
    const char *port = memrchr(start, ':', (size_t)(end - start));
    if (!colon || !at || colon == start || colon + 1 >= at || port <= at + 1 || port + 1 == end ||
        port + 1 + strspn(port + 1, "0123456789") != end)
        return ice__fail(ICE_MALFORMED, "line %zu: expected the mount's options, as JSON in quotes",
                         line_at(self, start));
    self->next = end;
    return NULL;
}

static ice_error *parse_mount(parser *self, ice__command *out) {
    out->kind = ICE__MOUNT;
    ICE__TRY(take_name(self, "csv, json or parquet", &out->source));
    out->has_login = *after_spaces(self) != '\'';
    if (out->has_login) ICE__TRY(skip_login(self));
    if (!accept(self, '\'')) return expected(self, "the mount's options, as JSON in quotes");
    ICE__TRY(take_enclosed(self, '\'', "'", &out->body));
    return accept_word(self, "IMPORT") ? parse_imports(self, out) : expected(self, "IMPORT");
}

static ice_error *parse_from(parser *self, ice__command *out) {
    if (accept_word(self, "MOUNT")) return parse_mount(self, out);
    if (!accept_word(self, "EMPTY")) ICE__TRY(take_spec(self, "an image", true, &out->source));
    out->kind = out->source && accept_word(self, "IMPORT") ? ICE__IMPORT : ICE__FROM;
    if (out->kind == ICE__IMPORT) return parse_imports(self, out);
    if (accept_word(self, "AS")) return take_spec(self, "a repository", false, &out->output);
    return out->source ? NULL : expected(self, "AS and a repository after FROM EMPTY");
}

static ice_error *parse_sql(parser *self, ice__command *out) {
    static const char escaped[] = "{}\\";
    out->kind = accept_word(self, "FILE") ? ICE__SQL_FILE : ICE__SQL;
    if (out->kind == ICE__SQL_FILE) return take_line(self, "a path", &out->body);
    if (accept(self, '{')) return take_enclosed(self, '}', escaped, &out->body);
    ICE__TRY(take_line(self, "SQL", &out->body));
    unescape(out->body, escaped);
    return NULL;
}

static ice_error *parse_command(parser *self, ice__command *out) {
    const char *start = self->next;
    *out = (ice__command){.line = line_at(self, start)};
    ICE__TRY(accept_word(self, "FROM")  ? parse_from(self, out)
             : accept_word(self, "SQL") ? parse_sql(self, out)
                                        : expected(self, "the command FROM or SQL, in capitals"));
    ICE__NEED(out->text = ice__arena_text(self->arena, start, (size_t)(self->next - start)));
    self->next += strspn(self->next, BLANKS);
    return !*self->next || *self->next == '\n' ? NULL : expected(self, "the end of the line");
}

ice_error *ice__splitfile_parse(ice__arena *arena, const char *text, const char *const *arguments,
                                ice__splitfile *out) {
    parser self = {arena};
    *out = (ice__splitfile){0};
    ICE__TRY(ice__splitfile_preprocess(arena, text, arguments, &self.source));
    for (self.next = self.source.text; *(self.next = after_spaces(&self));) {
        if (*self.next == '#') {
            self.next += strcspn(self.next, "\n");
            continue;
        }
        ice__command command;
        ICE__TRY(parse_command(&self, &command));
        ICE__APPEND(arena, out->commands, out->count, command);
    }
    return out->count ? NULL : ice__fail(ICE_MALFORMED, "the Splitfile has no commands");
}
