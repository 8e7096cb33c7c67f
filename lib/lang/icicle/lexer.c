#include "lang/icicle/lexer.h"

#include <math.h>
#include <utf8proc.h>

#include "column/parse.h"
#include "column/utf8.h"
#include "plan/expr.h"

#define RESERVED                                                                                   \
    "module,import,where,input,feature,dictionary,from,in,let,case,of,if,then,else,filter,"        \
    "windowed,between,and,latest,distinct,group,array,fold,fold1,scan,days,weeks,months,seconds,"  \
    "before,after,grepl,_"
#define NO_BREAK_SPACE "\xC2\xA0" /* as text that is pasted from a web page has */
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz_"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define OPERATORS "!#$%&*+./<=>?@\\^-~|:"

typedef struct lexer {
    icicle__work *work;
    icicle__place place;
    const char *at;
} lexer;

static bool is_among(char c, const char *set) { return c && strchr(set, c); }
static bool starts(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static void skip(lexer *self, size_t bytes) {
    for (; bytes; bytes--, self->at++, self->place.offset++) {
        bool ends_line = *self->at == '\n' || (*self->at == '\r' && self->at[1] != '\n');
        self->place.line += ends_line;
        self->place.column = ends_line ? 1 : self->place.column + ((*self->at & 0xC0) != 0x80);
    }
}

static ice_error *skip_block_comment(lexer *self) {
    icicle__place start = self->place;
    size_t depth = 0;
    do {
        if (!*self->at) return icicle__fail(self->work, ICICLE__PARSING, start, "Unclosed comment");
        bool opens = starts(self->at, "{-"), closes = starts(self->at, "-}");
        depth += (size_t)opens - closes;
        skip(self, opens || closes ? 2 : 1);
    } while (depth);
    return NULL;
}

static ice_error *skip_space(lexer *self) {
    for (;;) {
        skip(self, strspn(self->at, " \t\r\n"));
        if (starts(self->at, "--"))
            skip(self, strcspn(self->at, "\r\n"));
        else if (starts(self->at, NO_BREAK_SPACE))
            skip(self, strlen(NO_BREAK_SPACE));
        else if (starts(self->at, "{-"))
            ICE__TRY(skip_block_comment(self));
        else
            return NULL;
    }
}

static bool is_date(const char *at) {
    return strspn(at, DIGITS) == 4 && at[4] == '-' && strspn(at + 5, DIGITS) == 2 && at[7] == '-' &&
           strspn(at + 8, DIGITS) == 2;
}

static ice_error *read_number(const lexer *self, icicle__token *token) {
    const char *at = self->at, *end = at + strspn(at, DIGITS), *whole_end = end;
    if (is_date(at)) {
        ice__moment moment = {0};
        token->kind = ICICLE__AT_DATE;
        token->length = strlen("2016-12-31");
        if (!ice__parse_moment(at, token->length, &moment))
            return icicle__fail(self->work, ICICLE__PARSING, self->place, "Invalid date %.10s", at);
        token->integer = moment.days;
        return NULL;
    }
    if (*end == '.' && is_among(end[1], DIGITS)) end += 1 + strspn(end + 1, DIGITS);
    if (*end == 'e') {
        const char *exponent = end + 1 + is_among(end[1], "+-");
        if (is_among(*exponent, DIGITS)) end = exponent + strspn(exponent, DIGITS);
    }
    ice__numeral numeral;
    ice__scan_numeral(at, end, &numeral);
    token->kind = end == whole_end ? ICICLE__AT_INTEGER : ICICLE__AT_REAL;
    token->length = (size_t)(end - at);
    token->real = ice__numeral_to_double(&numeral);
    if (end == whole_end ? ice__numeral_to_int64(&numeral, &token->integer) : isfinite(token->real))
        return NULL;
    return icicle__fail(self->work, ICICLE__PARSING, self->place, "The number is too large");
}

/* Writes what the backslash at `*at` stands for, and moves past it. NULL for a bad code point. */
static char *unescape(const char **at, char *out) {
    static const char letters[] = "abfnrtv\"\\", meanings[] = "\a\b\f\n\r\t\v\"\\";
    static const char hex[] = DIGITS "abcdefABCDEF";
    char letter = (*at)[1];
    size_t digits = letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    if (is_among(letter, letters)) {
        *out = meanings[strchr(letters, letter) - letters];
        *at += 2;
        return out + 1;
    }
    if (!digits || strspn(*at + 2, hex) < digits) {
        *out = *(*at)++;
        return out + 1;
    }
    uint32_t point = 0;
    for (*at += 2; digits; digits--) {
        uint32_t digit = (uint32_t)(strchr(hex, *(*at)++) - hex);
        point = point * 16 + (digit < 16 ? digit : digit - 6);
    }
    if (point > INT32_MAX || !utf8proc_codepoint_valid((int32_t)point)) return NULL;
    return out + utf8proc_encode_char((int32_t)point, (uint8_t *)out);
}

static ice_error *read_string(lexer *self, icicle__token *token) {
    const char *at = self->at + 1, *end = at;
    for (; *end && *end != '"'; end++) end += *end == '\\' && end[1];
    if (!*end) return icicle__fail(self->work, ICICLE__PARSING, self->place, "Unclosed string");
    char *text = ice__arena_zeroed(self->work->arena, (size_t)(end - at) + 1, 1), *out = text;
    ICE__NEED(text);
    while (at < end) {
        if (*at != '\\')
            *out++ = *at++;
        else if (!(out = unescape(&at, out)))
            return icicle__fail(self->work, ICICLE__PARSING, self->place,
                                "The string has an escape that is no Unicode character");
    }
    token->kind = ICICLE__AT_STRING;
    token->text = text;
    token->length = (size_t)(out - text);
    skip(self, (size_t)(end + 1 - self->at));
    return NULL;
}

static size_t operator_length(const char *at) {
    size_t length = 1;
    while (is_among(at[length], OPERATORS) && !starts(at + length, "--")) length++;
    return length;
}

static ice_error *read_token(lexer *self, icicle__token *token) {
    if (*self->at == '"') return read_string(self, token);
    bool is_field = *self->at == '.' && is_among(self->at[1], LOWER);
    skip(self, is_field);
    const char *at = self->at;
    token->kind = ICICLE__AT_SYMBOL;
    if (is_among(*at, DIGITS)) {
        ICE__TRY(read_number(self, token));
    } else if (is_among(*at, LOWER UPPER)) {
        token->kind = is_field               ? ICICLE__AT_FIELD
                      : is_among(*at, UPPER) ? ICICLE__AT_CONSTRUCTOR
                                             : ICICLE__AT_VARIABLE;
        token->length = strspn(at, LOWER UPPER DIGITS "'");
    } else if (is_among(*at, OPERATORS "(){},;")) {
        token->length = is_among(*at, OPERATORS) ? operator_length(at) : 1;
    } else {
        int32_t point = 0;
        int length = (int)utf8proc_iterate((const uint8_t *)at, -1, &point);
        return icicle__fail(self->work, ICICLE__PARSING, self->place,
                            "Unexpected character %.*s%sU+%04X", point < ' ' ? 0 : length, at,
                            point < ' ' ? "" : ", ", (unsigned)point);
    }
    ICE__NEED(token->text = ice__arena_text(self->work->arena, at, token->length));
    if (strcmp(token->text, "~>") == 0) token->text = "in";
    if (token->kind == ICICLE__AT_VARIABLE &&
        ice__keyword_position(RESERVED, token->text) != ICE__NONE)
        token->kind = ICICLE__AT_SYMBOL;
    skip(self, token->length);
    return NULL;
}

static ice_error *read_tokens(lexer *self, size_t most, ice__buffer *tokens) {
    for (uint32_t line = 0, indent = 0;; most--) {
        ICE__TRY(skip_space(self));
        if (self->place.line != line) indent = self->place.column;
        icicle__token token = {ICICLE__AT_END, self->place, .indent = indent, .text = ""};
        if (*self->at && most) ICE__TRY(read_token(self, &token));
        token.end = self->place.offset;
        line = self->place.line;
        ice__buffer_append(tokens, &token, sizeof token);
        if (token.kind == ICICLE__AT_END) return ice__buffer_check(tokens);
    }
}

ice_error *icicle__tokenize(icicle__work *work, const icicle__source *source, size_t most,
                            const icicle__token **out) {
    size_t length = strlen(source->text);
    if (length > ICICLE__MAX_TEXT_BYTES)
        return ice__fail(ICE_UNSUPPORTED, "Icicle text is over %zu bytes long",
                         ICICLE__MAX_TEXT_BYTES);
    if (ice__utf8_valid_length(ICE__PORTABLE, source->text, length) != length)
        return ice__fail(ICE_INVALID, "%s is not UTF-8",
                         source->path ? source->path : "Icicle text");
    ice__buffer tokens = {0};
    uint32_t start = starts(source->text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    ice_error *error =
        read_tokens(&(lexer){work, {source, start, 1, 1}, source->text + start}, most, &tokens);
    if (!error && !(*out = ice__arena_copy(work->arena, tokens.bytes, tokens.length, 1)))
        error = ice__out_of_memory();
    ice__buffer_free(&tokens);
    return error;
}
