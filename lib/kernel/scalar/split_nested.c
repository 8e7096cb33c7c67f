/* The text of nested values, taken apart: [1, 2], {'a': 1} and {a=1}. */
#include "kernel/scalar/conversion.h"
#include "kernel/scalar/excerpt.h"

/* The position of the quote that closes the one at `at`, or else one that is past the end. */
static size_t closing_quote(ice__excerpt text, size_t at) {
    char quote = text.start[at++];
    while (at < text.length && text.start[at] != quote) at += text.start[at] == '\\' ? 2 : 1;
    return at;
}

/* The position of the first `stop` outside quotes and brackets, or else the length. ICE__NONE if
 * they are not closed. A quote opens only where an item begins. */
static size_t find_stop(ice__excerpt text, char stop) {
    size_t depth = 0;
    bool item_begins = true;
    for (size_t at = 0; at < text.length; at++) {
        char byte = text.start[at];
        if (byte == stop && !depth) return at;
        if (item_begins && (byte == '\'' || byte == '"')) at = closing_quote(text, at);
        if (at >= text.length || ((byte == ']' || byte == '}') && !depth--)) return ICE__NONE;
        depth += byte == '[' || byte == '{';
        if (!ice__is_blank(byte)) item_begins = byte && strchr("[{,:=", byte);
    }
    return depth ? ICE__NONE : text.length;
}

/* Gives a string without its quotes and escapes. */
static ice_error *unquote(ice__arena *arena, ice__excerpt text, ice__string *out) {
    bool is_quoted = text.length && (*text.start == '\'' || *text.start == '"') &&
                     closing_quote(text, 0) == text.length - 1;
    if (!is_quoted) {
        *out = ice__string_from(text.start, text.length);
        return NULL;
    }
    char *bytes = ice__arena_bytes(arena, text.length);
    ICE__NEED(bytes);
    size_t length = 0;
    for (size_t at = 1; at + 1 < text.length; at++) {
        at += text.start[at] == '\\';
        bytes[length++] = text.start[at];
    }
    *out = ice__string_from(bytes, length);
    return NULL;
}

static ice_error *set_part(ice__arena *arena, ice__excerpt text, ice__vector *parts, size_t row) {
    text = ice__trimmed(text);
    parts->valid[row] = !ice__is_among(text, "null ");
    return unquote(arena, text, (ice__string *)parts->values + row);
}

static size_t find_field(ice__schema fields, const ice__string *name) {
    for (size_t i = 0; i < fields.count; i++) {
        ice__string field = ice__string_from(fields.fields[i].name, strlen(fields.fields[i].name));
        if (ice__string_equal(&field, name)) return i;
    }
    return ICE__NONE;
}

/* Adds an item, an entry or a field to a row. Clears the row's `valid` if it is none of those. */
static ice_error *add_part(ice__arena *arena, ice__excerpt text, ice__vector *out, size_t row) {
    ice__kind kind = out->type->kind;
    if (kind == ICE__LIST) return set_part(arena, text, out->children, out->item_count++);

    size_t stop = find_stop(text, kind == ICE__MAP ? '=' : ':');
    if (!(out->valid[row] = stop < text.length)) return NULL;
    ice__excerpt key = {text.start, stop}, value = ice__after(text, stop + 1);
    if (kind == ICE__MAP) {
        ice__vector *keys = out->children->children;
        ICE__TRY(set_part(arena, key, keys, out->item_count));
        out->valid[row] = keys->valid[out->item_count];
        return set_part(arena, value, keys + 1, out->item_count++);
    }
    ice__string name;
    ICE__TRY(unquote(arena, ice__trimmed(key), &name));
    size_t field = find_field(out->type->children, &name);
    if (!(out->valid[row] = field != ICE__NONE)) return NULL;
    return set_part(arena, value, &out->children[field], row);
}

static ice_error *split_row(ice__arena *arena, ice__excerpt text, ice__vector *out, size_t row) {
    const char *brackets = out->type->kind == ICE__LIST ? "[]" : "{}";
    if (text.length < 2 || text.start[0] != brackets[0] ||
        text.start[text.length - 1] != brackets[1])
        return NULL;
    out->valid[row] = true;
    text = ice__trimmed((ice__excerpt){text.start + 1, text.length - 2});
    size_t first = out->item_count;
    while (text.length && out->valid[row]) {
        size_t stop = find_stop(text, ',');
        if (!(out->valid[row] = stop != ICE__NONE)) break;
        ICE__TRY(add_part(arena, (ice__excerpt){text.start, stop}, out, row));
        text = ice__after(text, ICE__MIN(stop + 1, text.length));
    }
    if (out->type->storage == ICE__SPAN)
        ((ice__span *)out->values)[row] =
            (ice__span){(uint32_t)first, (uint32_t)(out->item_count - first)};
    return NULL;
}

/* A type of the same kind, whose parts are text. NULL when memory runs out. */
static const ice__type *with_text_parts(ice__arena *arena, const ice__type *type) {
    if (type->kind == ICE__LIST) return ice__list_type(arena, ICE__TYPE(STRING));
    if (type->kind == ICE__MAP) return ice__map_type(arena, ICE__TYPE(STRING), ICE__TYPE(STRING));
    size_t count = type->children.count;
    ice__field *fields = ice__arena_copy(arena, type->children.fields, count, sizeof *fields);
    for (size_t i = 0; fields && i < count; i++) fields[i].type = ICE__TYPE(STRING);
    return fields ? ice__struct_type(arena, (ice__schema){fields, count}) : NULL;
}

/* A row has at most one item more than it has commas. */
static size_t most_items(const ice__vector *texts, size_t rows) {
    size_t count = rows;
    for (size_t row = 0; row < rows; row++) {
        ice__excerpt text = ice__trimmed_cell(texts, row);
        for (size_t at = 0; at < text.length; at++) count += text.start[at] == ',';
    }
    return count;
}

ice_error *ice__split_nested(ice__conversion *conversion, ice__vector *out) {
    ice__arena *arena = conversion->arena;
    const ice__type *type = with_text_parts(arena, conversion->out->type);
    ICE__NEED(type);
    ICE__TRY(ice__vector_nulls(arena, type, conversion->rows, out));
    if (type->storage == ICE__SPAN) {
        size_t items = most_items(conversion->in, conversion->rows);
        if (items > UINT32_MAX)
            return ice__fail(ICE_UNSUPPORTED, "a batch would have over 2^32 items");
        ICE__TRY(ice__vector_nulls(arena, ice__item_type(type), items, out->children));
        if (type->kind == ICE__MAP) out->children->valid = NULL;
    }
    for (size_t row = 0; row < conversion->rows; row++) {
        if (!ice__is_valid(conversion->in, row)) continue;
        ICE__TRY(split_row(arena, ice__trimmed_cell(conversion->in, row), out, row));
        if (!out->valid[row]) ice__lose(conversion, row);
    }
    return NULL;
}
