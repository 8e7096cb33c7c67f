/* Parts of JSON that is held as text. A document is checked once, and then walked without checks.
 */
#include <utf8proc.h>

#include "base/ascii.h"
#include "column/format.h"
#include "kernel/text/kernels.h"

/* Reading stops at a NUL, so each document and path is first copied with one after it. */
static const char *skip_blanks(const char *at) { return at + strspn(at, " \t\r\n"); }

static const char *skip_digits(const char *at) {
    size_t count = at ? strspn(at, "0123456789") : 0;
    return count ? at + count : NULL;
}

/* These give the end of what starts at `at`, or NULL if it is malformed. */
static const char *skip_number(const char *at) {
    at = skip_digits(at + (*at == '-'));
    if (at && *at == '.') at = skip_digits(at + 1);
    if (at && ice__ascii_lower(*at) == 'e')
        at = skip_digits(at + 1 + (at[1] == '+' || at[1] == '-'));
    return at;
}

static const char *skip_string(const char *at) {
    if (*at++ != '"') return NULL;
    for (; *at != '"'; at++) {
        if ((uint8_t)*at < ' ') return NULL;
        if (*at != '\\') continue;
        if (*++at == 'u' ? strspn(at + 1, "0123456789abcdefABCDEF") < 4
                         : !*at || !strchr("\"\\/bfnrt", *at))
            return NULL;
    }
    return at + 1;
}

static const char *skip_key(const char *at) {
    at = skip_string(at);
    return at && *(at = skip_blanks(at)) == ':' ? skip_blanks(at + 1) : NULL;
}

static const char *skip_value(const char *at, size_t depth) {
    static const char *const words[] = {"true", "false", "null", "NaN", "Infinity", "-Infinity"};
    for (size_t i = 0; i < ICE__COUNT(words); i++)
        if (*at == *words[i] && strncmp(at, words[i], strlen(words[i])) == 0)
            return at + strlen(words[i]);
    if (*at != '[' && *at != '{') return *at == '"' ? skip_string(at) : skip_number(at);
    char close = *at == '[' ? ']' : '}';
    if (depth == ICE__MAX_TYPE_DEPTH) return NULL;
    if (*skip_blanks(at + 1) == close) return skip_blanks(at + 1) + 1;
    do {
        at = skip_blanks(at + 1);
        if (close == '}') at = skip_key(at);
        if (!at || !(at = skip_value(at, depth + 1))) return NULL;
    } while (*(at = skip_blanks(at)) == ',');
    return *at == close ? at + 1 : NULL;
}

static int32_t read_hex(const char *at) {
    int32_t code = 0;
    for (size_t i = 0; i < 4; i++)
        code = code * 16 + (ice__ascii_digit(at[i]) ? at[i] - '0' : (at[i] | 32) - 'a' + 10);
    return code;
}

/* Moves `*at` from the u to the last digit. Half of a surrogate pair is U+FFFD. */
static int32_t read_code_point(const char **at) {
    int32_t code = read_hex(*at + 1);
    *at += 4;
    int32_t low = (*at)[1] == '\\' && (*at)[2] == 'u' ? read_hex(*at + 3) : 0;
    if (code >> 11 != 0x1B) return code;
    if (code >> 10 != 0x36 || low >> 10 != 0x37) return 0xFFFD;
    *at += 6;
    return 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
}

/* These write no more bytes than they read, and return the end of what they wrote. */
static char *unquote(char *out, const char *at) {
    static const char letters[] = "bfnrt\"\\/", meanings[] = "\b\f\n\r\t\"\\/";
    for (at++; *at != '"'; at++) {
        if (*at != '\\')
            *out++ = *at;
        else if (*++at == 'u')
            out += utf8proc_encode_char(read_code_point(&at), (uint8_t *)out);
        else
            *out++ = meanings[strchr(letters, *at) - letters];
    }
    return out;
}

static char *minify(char *out, const char *at) {
    for (const char *end = skip_value(at, 0); (at = skip_blanks(at)) < end;)
        for (const char *next = *at == '"' ? skip_string(at) : at + 1; at < next;) *out++ = *at++;
    return out;
}

/* ---- Steps; each gives NULL if there is no such part ----------------------------------------- */

static const char *first_member(const char *at, char opener) {
    if (!at || *at != opener) return NULL;
    at = skip_blanks(at + 1);
    return *at == ']' || *at == '}' ? NULL : at;
}

static const char *next_member(const char *value) {
    value = skip_blanks(skip_value(value, 0));
    return *value == ',' ? skip_blanks(value + 1) : NULL;
}

static int64_t count_items(const char *at) {
    int64_t count = 0;
    for (at = first_member(at, '['); at; at = next_member(at)) count++;
    return count;
}

static const char *item_of(const char *at, int64_t index) {
    if (index < 0 && (index += count_items(at)) < 0) return NULL;
    for (at = first_member(at, '['); at && index; index--) at = next_member(at);
    return at;
}

static const char *field_of(const char *at, const char *name, size_t length, char *scratch) {
    for (at = first_member(at, '{'); at; at = next_member(skip_key(at)))
        if (unquote(scratch, at) == scratch + length && memcmp(scratch, name, length) == 0)
            return skip_key(at);
    return NULL;
}

/* Follows steps such as .name, ."a name", [0] and [#-1]. Gives false for any other. */
static bool follow(const char *path, const char **at, char *scratch) {
    while (*path == '.' || *path == '[') {
        const char *start = path + 1;
        if (*path == '.') {
            bool is_quoted = *start == '"';
            size_t length = strcspn(start += is_quoted, is_quoted ? "\"" : ".[*");
            if (is_quoted ? !start[length] : !length) return false;
            *at = field_of(*at, start, length, scratch);
            path = start + length + is_quoted;
            continue;
        }
        start += start[0] == '#' && start[1] == '-';
        int64_t sign = *start == '-' ? -1 : 1, index = 0;
        if (!(path = skip_digits(start += sign < 0)) || *path++ != ']') return false;
        for (; *start != ']' && index < INT32_MAX; start++) index = index * 10 + (*start - '0');
        *at = item_of(*at, sign * index);
    }
    return !*path;
}

/* ---- The kernel ------------------------------------------------------------------------------ */

static const char *copy_cell(const ice__call *call, size_t arg, size_t row, size_t *length) {
    const ice__string *text = (const ice__string *)call->args[arg].values + row;
    return ice__arena_text(call->arena, ice__string_bytes(text), *length = text->length);
}

/* The start of a row's value, or NULL if the row is not JSON. */
static ice_error *read_document(const ice__call *call, size_t row, const char **out) {
    size_t length = 0;
    const char *text = copy_cell(call, 0, row, &length);
    ICE__NEED(text);
    const char *end = skip_value(*out = skip_blanks(text), 0);
    if (!end || skip_blanks(end) != text + length) *out = NULL;
    return NULL;
}

static ice_error *need_document(const ice__call *call, size_t row, const char **out) {
    ICE__TRY(read_document(call, row, out));
    if (*out) return NULL;
    return ice__fail(ICE_VALUE, "%s is not JSON that nests at most %d deep",
                     ice__cell_describe(call->arena, call->args, row), ICE__MAX_TYPE_DEPTH);
}

ice_error *ice__json_is_valid(const ice__call *call) {
    for (size_t row = 0; row < call->rows; row++) {
        const char *value = NULL;
        if (ice__is_valid(call->out, row)) ICE__TRY(read_document(call, row, &value));
        ((uint8_t *)call->out->values)[row] = value != NULL;
    }
    return NULL;
}

ice_error *ice__json_array_length(const ice__call *call) {
    for (size_t row = 0; row < call->rows; row++) {
        const char *value = NULL;
        if (ice__is_valid(call->out, row)) ICE__TRY(need_document(call, row, &value));
        ((int64_t *)call->out->values)[row] = count_items(value);
    }
    return NULL;
}

/* `scratch` is as long as the document. */
static ice_error *find_part(const ice__call *call, size_t row, char *scratch, const char **out) {
    size_t length = 0;
    ICE__TRY(need_document(call, row, out));
    if (call->args[1].type->kind != ICE__STRING) {
        *out = item_of(*out, ((const int64_t *)call->args[1].values)[row]);
        return NULL;
    }
    const char *path = copy_cell(call, 1, row, &length);
    ICE__NEED(path);
    if (*path != '$')
        *out = field_of(*out, path, length, scratch);
    else if (!follow(path + 1, out, scratch))
        return ice__fail(ICE_VALUE, "%s is not a path such as $.name[0]",
                         ice__cell_describe(call->arena, &call->args[1], row));
    return NULL;
}

ice_error *ice__json_part(const ice__call *call) {
    bool as_text = *(const bool *)call->options;
    const ice__string *documents = call->args->values;
    ice__string *out = memset(call->out->values, 0, call->rows * sizeof *out);
    ICE__TRY(ice__vector_own_validity(call->arena, call->out, call->rows));
    for (size_t row = 0; row < call->rows; row++) {
        if (!call->out->valid[row]) continue;
        const char *part = NULL;
        char *text = ice__arena_bytes(call->arena, documents[row].length + 1);
        ICE__NEED(text);
        ICE__TRY(find_part(call, row, text, &part));
        if (!(call->out->valid[row] = part && !(as_text && *part == 'n'))) continue;
        char *end = (as_text && *part == '"' ? unquote : minify)(text, part);
        out[row] = ice__string_from(text, (size_t)(end - text));
    }
    return NULL;
}
