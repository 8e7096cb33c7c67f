/* Cuts SQL into tokens, by PostgreSQL's lexical rules. */
#include "lang/sql/tokens.h"

/* How far a rule may look past either end of a statement. */
#define MARGIN 4

bool ice__sql_among(const char *name, const char *list) {
    while (*list) {
        const char *rest = name;
        while (*list && *list != ' ' && ice__ascii_lower(*rest) == *list) rest++, list++;
        if (!*rest && (!*list || *list == ' ')) return true;
        while (*list && *list++ != ' ') {
        }
    }
    return false;
}

bool ice__sql_is(const ice__sql_token *token, const char *list) {
    bool is_word = token->kind == ICE__SQL_WORD &&
                   (token[-1].kind != ICE__SQL_SYMBOL || *token[-1].text != '.');
    return (is_word || token->kind == ICE__SQL_SYMBOL) && ice__sql_among(token->text, list);
}

#define VALUE_WORDS                                                                                \
    "null true false end current_date current_time current_timestamp localtime localtimestamp"

bool ice__sql_is_reserved(const ice__sql_token *token) {
    return ice__sql_is(token, VALUE_WORDS) ||
           ice__sql_is(
               token, "all and anti any array as asc asof between by case cast cross default desc "
                      "distinct else except exists fetch for from full group having ilike in inner "
                      "intersect into is join lateral left like limit natural not offset on or "
                      "order outer positional qualify returning right select semi similar some "
                      "table tablesample then union using when where window with");
}

bool ice__sql_ends_operand(const ice__sql_token *token) {
    if (token->kind == ICE__SQL_SYMBOL) return ice__sql_is(token, ") ] }");
    return token->kind != ICE__SQL_END &&
           (!ice__sql_is_reserved(token) || ice__sql_is(token, VALUE_WORDS));
}

const char *ice__sql_lowered(ice__arena *arena, const char *name) {
    char *copy = ice__arena_text(arena, name, strlen(name));
    for (char *at = copy; at && *at; at++) *at = ice__ascii_lower(*at);
    return copy;
}

void ice__sql_put_quoted(ice__buffer *out, const char *name) {
    ice__buffer_put(out, "\"");
    for (; *name; name++) ice__buffer_append(out, *name == '"' ? "\"\"" : name, 1 + (*name == '"'));
    ice__buffer_put(out, "\"");
}

ice_error *ice__sql_error_at(const ice__sql_token *token, ice_error *error) {
    return ice__error_in(error, "line %u, column %u", token->place.line, token->place.column);
}

/* ---- Where tokens end; NULL if one never does ------------------------------------------------ */

static bool is_letter(char byte) {
    return ice__ascii_letter(byte) || byte == '_' || (uint8_t)byte >= 0x80;
}

static const char *skip_name(const char *at, bool with_dollars) {
    while (is_letter(*at) || ice__ascii_digit(*at) || (with_dollars && *at == '$')) at++;
    return at;
}

static const char *skip_digits(const char *at) {
    while (ice__ascii_digit(*at) ||
           (*at == '_' && ice__ascii_digit(at[-1]) && ice__ascii_digit(at[1])))
        at++;
    return at;
}

static const char *skip_number(const char *at) {
    if (*at != '.') at = skip_digits(at);
    if (*at == '.') at = skip_digits(at + 1);
    if (ice__ascii_lower(*at) != 'e') return at;
    const char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');
    return ice__ascii_digit(*exponent) ? skip_digits(exponent) : at;
}

static const char *skip_quoted(const char *at, bool has_escapes) {
    for (char quote = *at++; *at; at++) {
        if (*at == quote && at[1] != quote) return at + 1;
        if (*at == quote || (has_escapes && *at == '\\' && at[1])) at++;
    }
    return NULL;
}

/* $tag$ ... $tag$ */
static const char *skip_dollar_quoted(const char *at, const char *body) {
    size_t length = (size_t)(body - at);
    while ((body = strchr(body, '$')) && strncmp(body, at, length) != 0) body++;
    return body ? body + length : NULL;
}

static const char *skip_comment(const char *at) {
    size_t depth = 0;
    do {
        bool opens = at[0] == '/' && at[1] == '*', closes = at[0] == '*' && at[1] == '/';
        if (!*at) return NULL;
        depth = depth + opens - closes;
        at += 1 + (opens || closes);
    } while (depth);
    return at;
}

/* Stops at a comment that is not closed. */
static const char *skip_blanks(const char *at) {
    for (const char *next = at; next; at = next ? next : at) {
        at += strspn(at, " \t\r\n\f\v");
        next = at[0] == '-' && at[1] == '-'   ? at + strcspn(at, "\r\n")
               : at[0] == '/' && at[1] == '*' ? skip_comment(at)
                                              : NULL;
    }
    return at;
}

static const char *skip_symbol(const char *at) {
    static const char *const long_ones[] = {
        "!~~*", "!~~", "!~*", "~~*", "->>", "::", ":=", "=>", "<=", ">=", "<>", "!=", "==",
        "||",   "//",  "**",  "<<",  ">>",  "->", "~~", "!~", "~*", "@>", "<@", "&&", "^@"};
    if (at[0] == '/' && at[1] == '*') return NULL;
    for (size_t i = 0; i < ICE__COUNT(long_ones); i++) {
        size_t length = strlen(long_ones[i]);
        if (*at == *long_ones[i] && strncmp(at, long_ones[i], length) == 0) return at + length;
    }
    return at + 1;
}

static const char *skip_token(const char *at, ice__sql_token_kind *kind) {
    char prefix = ice__ascii_lower(*at);
    *kind = *at == '"' ? ICE__SQL_QUOTED : ICE__SQL_STRING;
    if (*at == '"' || *at == '\'') return skip_quoted(at, false);
    if (at[1] == '\'' && strchr("ebx", prefix)) return skip_quoted(at + 1, prefix == 'e');
    const char *name_end = *at == '$' ? skip_name(at + 1, false) : at + 1;
    if (*at == '$' && *name_end == '$' && !ice__ascii_digit(at[1]))
        return skip_dollar_quoted(at, name_end + 1);
    *kind = ICE__SQL_PARAMETER;
    if (*at == '?' || name_end > at + 1) return name_end;
    *kind = ICE__SQL_NUMBER;
    if (ice__ascii_digit(*at) || (*at == '.' && ice__ascii_digit(at[1]))) return skip_number(at);
    *kind = is_letter(*at) ? ICE__SQL_WORD : ICE__SQL_SYMBOL;
    return is_letter(*at) ? skip_name(at, true) : skip_symbol(at);
}

/* ---- Statements ------------------------------------------------------------------------------ */

static void advance(ice__sql_place *place, const char *to) {
    for (; place->at < to; place->at++) {
        place->line += *place->at == '\n';
        place->column = *place->at == '\n' ? 1 : place->column + ((*place->at & 0xC0) != 0x80);
    }
}

static ice_error *read_token(ice__arena *arena, ice__sql_place *place, ice__sql_token *out) {
    const char *start = place->at;
    *out = (ice__sql_token){.place = *place};
    const char *end = skip_token(start, &out->kind);
    if (!end)
        return ice__sql_error_at(out,
                                 ice__fail(ICE_INVALID, "a %s is not closed",
                                           out->kind == ICE__SQL_SYMBOL ? "comment" : "quote"));
    if (out->kind == ICE__SQL_NUMBER && is_letter(*end))
        return ice__sql_error_at(out, ice__fail(ICE_INVALID, "a number runs into a word"));
    advance(place, end);
    out->length = (size_t)(end - start);

    bool is_quoted = *start == '"' || *start == '\'';
    char *text = ice__arena_bytes(arena, out->length + 1);
    ICE__NEED(out->text = text);
    for (const char *at = start + is_quoted; at < end - is_quoted; at++) {
        if (out->kind != ICE__SQL_NUMBER || *at != '_') *text++ = *at;
        at += is_quoted && *at == *start;
    }
    *text = '\0';
    return NULL;
}

static void add_margin(ice__buffer *tokens, ice__sql_place place) {
    ice__sql_token end = {ICE__SQL_END, place, .text = ""};
    for (size_t i = 0; i < MARGIN; i++) ice__buffer_append(tokens, &end, sizeof end);
}

static ice_error *read_statement(ice__arena *arena, ice__sql_place *place, ice__buffer *tokens) {
    size_t count = 0, question_marks = 0;
    add_margin(tokens, *place);
    ice__sql_place end = *place;
    for (;; count++) {
        for (advance(place, skip_blanks(place->at)); !count && *place->at == ';';)
            advance(place, skip_blanks(place->at + 1));
        if (!*place->at || *place->at == ';') break;
        ice__sql_token token;
        ICE__TRY(read_token(arena, place, &token));
        if (count == ICE__SQL_MAX_TOKENS)
            return ice__sql_error_at(
                &token,
                ice__fail(ICE_UNSUPPORTED, "a statement has over %d tokens", ICE__SQL_MAX_TOKENS));
        if (*token.place.at == '?') token.number = ++question_marks;
        ice__buffer_append(tokens, &token, sizeof token);
        end = *place;
    }
    add_margin(tokens, end);
    return ice__buffer_check(tokens);
}

static ice_error *pair_brackets(ice__sql_tokens tokens) {
    static const char brackets[] = "()[]{}";
    ice__sql_token *open[ICE__SQL_MAX_BRACKETS];
    size_t depth = 0;
    for (ice__sql_token *token = tokens.first; token < tokens.end; token++) {
        const char *bracket =
            token->kind == ICE__SQL_SYMBOL ? strchr(brackets, *token->text) : NULL;
        if (!bracket) continue;
        if ((bracket - brackets) % 2 == 0) {
            if (depth == ICE__SQL_MAX_BRACKETS)
                return ice__sql_error_at(token,
                                         ice__fail(ICE_UNSUPPORTED, "brackets nest over %d deep",
                                                   ICE__SQL_MAX_BRACKETS));
            open[depth++] = token;
        } else if (depth && *open[depth - 1]->text == bracket[-1]) {
            token->partner = open[--depth];
            token->partner->partner = token;
        } else {
            return ice__sql_error_at(token,
                                     ice__fail(ICE_INVALID, "syntax error at \"%s\"", token->text));
        }
    }
    if (!depth) return NULL;
    return ice__sql_error_at(open[depth - 1],
                             ice__fail(ICE_INVALID, "\"%s\" is not closed", open[depth - 1]->text));
}

ice_error *ice__sql_read_tokens(ice__arena *arena, ice__sql_place *place, ice__sql_tokens *out) {
    ice__buffer buffer = {0};
    ice_error *error = read_statement(arena, place, &buffer);
    size_t count = buffer.length / sizeof(ice__sql_token);
    ice__sql_token *all = error ? NULL : ice__arena_copy(arena, buffer.bytes, count, sizeof *all);
    ice__buffer_free(&buffer);
    ICE__TRY(error);
    ICE__NEED(all);
    *out = (ice__sql_tokens){all + MARGIN, all + count - MARGIN, all[MARGIN].place};
    return pair_brackets(*out);
}
