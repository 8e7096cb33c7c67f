#include "lang/splitfile/preprocess.h"

#include "column/utf8.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define MAX_NAME_BYTES 256
#define MOST_UNKNOWN_BYTES 1024

static ice_error *too_long(void) {
    return ice__fail(ICE_UNSUPPORTED, "a Splitfile has at most %d MiB",
                     ICE__SPLITFILE_MAX_BYTES >> 20);
}

static size_t newline_length(const char *text) {
    return text[0] == '\r' ? 1 + (text[1] == '\n') : text[0] == '\n';
}

static ice_error *join_lines(ice__arena *arena, const char *text, ice__preprocessed *out) {
    size_t lines = 0, length = 0;
    for (const char *c = text; (c = strpbrk(c, "\r\n")); c++) lines++;
    char *joined;
    ICE__NEW(joined, arena, strlen(text) + 1);
    *out = (ice__preprocessed){joined};
    ICE__NEW(out->line_ends, arena, lines);
    while (*text) {
        bool continues = *text == '\\' && newline_length(text + 1);
        size_t newline = newline_length(text + continues);
        if (!continues) joined[length++] = newline ? '\n' : *text;
        if (newline) out->line_ends[out->line_end_count++] = length;
        text += newline ? continues + newline : 1;
    }
    joined[length] = '\0';
    return NULL;
}

/* The length of the "${NAME}" with which `text` starts, or 0. */
static size_t parameter_length(const char *text) {
    if (text[0] != '$' || text[1] != '{') return 0;
    size_t end = 2;
    while (end < MAX_NAME_BYTES && !strchr("} \t\r\n$", text[end])) end++;
    return text[end] == '}' && end > 2 ? end + 1 : 0;
}

/* Of several values for one name, the last counts. */
static const char *value_of(const char *const *arguments, const char *name, size_t length) {
    const char *value = NULL;
    for (; arguments && arguments[0] && arguments[1]; arguments += 2)
        if (strncmp(arguments[0], name, length) == 0 && !arguments[0][length]) value = arguments[1];
    return value;
}

static void note_unknown(ice__buffer *unknown, const char *parameter, size_t length) {
    if (unknown->length > MOST_UNKNOWN_BYTES ||
        (unknown->length && memmem(unknown->bytes, unknown->length, parameter, length)))
        return;
    ice__buffer_format(unknown, "%s%.*s", unknown->length ? ", " : "", (int)length, parameter);
}

/* A value goes in as it is: nothing in it is an escape or another parameter. */
static ice_error *substitute(ice__preprocessed *source, const char *const *arguments,
                             ice__buffer *out, ice__buffer *unknown) {
    size_t line = 0;
    for (const char *next = source->text;;) {
        for (; line < source->line_end_count &&
               source->line_ends[line] <= (size_t)(next - source->text);
             line++)
            source->line_ends[line] = out->length;
        if (out->length > ICE__SPLITFILE_MAX_BYTES) return too_long();
        if (!*next) break;
        size_t length = parameter_length(next);
        const char *value = length ? value_of(arguments, next + 2, length - 3) : NULL;
        if (value) ice__buffer_put(out, value);
        if (length && !value) note_unknown(unknown, next, length);
        next += length;
        if (length) continue;
        next += next[0] == '\\' && next[1] == '$';
        ice__buffer_append(out, next++, 1);
    }
    ICE__TRY(ice__buffer_check(unknown));
    if (!unknown->length) return NULL;
    return ice__fail(ICE_INVALID, "Unknown values for parameters %s!", ice__buffer_text(unknown));
}

ice_error *ice__splitfile_preprocess(ice__arena *arena, const char *text,
                                     const char *const *arguments, ice__preprocessed *out) {
    if (strnlen(text, ICE__SPLITFILE_MAX_BYTES + 1) > ICE__SPLITFILE_MAX_BYTES) return too_long();
    if (strncmp(text, BYTE_ORDER_MARK, 3) == 0) text += 3;
    ICE__TRY(join_lines(arena, text, out));
    ice__buffer filled = {0}, unknown = {0};
    ice_error *error = substitute(out, arguments, &filled, &unknown);
    size_t length = filled.length;
    out->text = ice__buffer_finish(&filled, arena);
    ice__buffer_free(&unknown);
    ICE__TRY(error);
    ICE__NEED(out->text);
    if (ice__utf8_valid_length(ICE__PORTABLE, out->text, length) == length) return NULL;
    return ice__fail(ICE_MALFORMED, "a Splitfile and its arguments must be UTF-8");
}
