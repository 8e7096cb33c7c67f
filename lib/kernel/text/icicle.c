#include "kernel/text/icicle.h"

#include "column/format_plain.h"

static const char *const error_names[ICE__ICICLE_ERRORS] = {
    "Tombstone", "Fold1NoValue", "CannotCompute", "NotANumber", "IndexOutOfBounds"};

static void put_double(ice__buffer *out, double value) {
    char text[ICE__FORMAT_ROOM];
    ice__buffer_append(out, text, (size_t)(ice__format_f64_plainly(text, value) - text));
}

static void put_string(ice__buffer *out, const ice__string *string) {
    const char *bytes = ice__string_bytes(string);
    ice__buffer_put(out, "\"");
    for (size_t i = 0; i < string->length; i++) {
        char c = bytes[i];
        if (c == '"' || c == '\\' || c == '\n' || c == '\t') ice__buffer_put(out, "\\");
        ice__buffer_append(out, c == '\n' ? "n" : c == '\t' ? "t" : &c, 1);
    }
    ice__buffer_put(out, "\"");
}

static bool starts_with_field(const ice__type *type, const char *name) {
    return type->kind == ICE__STRUCT && strcmp(type->children.fields->name, name) == 0;
}

static void put_value(ice__buffer *out, const ice__vector *values, size_t row, bool is_argument);

static void put_constructor(ice__buffer *out, const char *name, const ice__vector *argument,
                            size_t row, bool is_argument) {
    ice__buffer_format(out, "%s%s ", is_argument ? "(" : "", name);
    put_value(out, argument, row, true);
    if (is_argument) ice__buffer_put(out, ")");
}

static void put_fields(ice__buffer *out, const ice__vector *values, size_t row, const char *open,
                       const char *between, const char *close) {
    ice__schema fields = values->type->children;
    for (size_t i = 0; i < fields.count; i++) {
        ice__buffer_put(out, i ? between : open);
        if (*open == '{') ice__buffer_format(out, "%s = ", fields.fields[i].name);
        put_value(out, &values->children[i], row, false);
    }
    ice__buffer_put(out, close);
}

static void put_struct(ice__buffer *out, const ice__vector *values, size_t row, bool is_argument) {
    const ice__vector *parts = values->children;
    bool is_option = starts_with_field(values->type, "IsSome");
    bool is_sum = starts_with_field(values->type, "IsRight");
    bool tag = (is_option || is_sum) && parts->type->kind == ICE__BOOL &&
               values->type->children.count == 2U + is_sum && ((const uint8_t *)parts->values)[row];
    if (is_option && !tag)
        ice__buffer_put(out, "None");
    else if (is_option)
        put_constructor(out, "Some", &parts[1], row, is_argument);
    else if (is_sum && values->type->children.count == 3 && parts[1].type->kind == ICE__INT8)
        put_value(out, &parts[1 + tag], row, is_argument);
    else if (is_sum && values->type->children.count == 3)
        put_constructor(out, tag ? "Right" : "Left", &parts[1 + tag], row, is_argument);
    else if (starts_with_field(values->type, "Fst"))
        put_fields(out, values, row, "(", ", ", ")");
    else if (starts_with_field(values->type, "Key"))
        put_fields(out, values, row, "", " -> ", "");
    else
        put_fields(out, values, row, "{ ", ", ", " }");
}

static void put_list(ice__buffer *out, const ice__vector *values, size_t row) {
    ice__span span = ((const ice__span *)values->values)[row];
    const char *brackets = starts_with_field(values->children->type, "Key") ? "{}" : "[]";
    ice__buffer_append(out, brackets, 1);
    for (size_t i = 0; i < span.length; i++) {
        ice__buffer_put(out, i ? ", " : " ");
        put_value(out, values->children, span.start + i, false);
    }
    ice__buffer_format(out, "%s%c", span.length ? " " : "", brackets[1]);
}

static void put_value(ice__buffer *out, const ice__vector *values, size_t row, bool is_argument) {
    const uint8_t *bytes = values->values;
    ice__kind kind = ice__is_valid(values, row) ? values->type->kind : ICE__NULL;
    if (kind == ICE__BOOL)
        ice__buffer_put(out, bytes[row] ? "True" : "False");
    else if (kind == ICE__UINT8)
        ice__buffer_put(out, "()");
    else if (kind == ICE__INT8 && bytes[row] < ICE__ICICLE_ERRORS)
        ice__buffer_put(out, error_names[bytes[row]]);
    else if (kind == ICE__FLOAT64)
        put_double(out, ((const double *)values->values)[row]);
    else if (kind == ICE__STRING)
        put_string(out, (const ice__string *)values->values + row);
    else if (kind == ICE__STRUCT && values->type->children.count)
        put_struct(out, values, row, is_argument);
    else if (kind == ICE__LIST)
        put_list(out, values, row);
    else
        ice__cell_format(out, values, row);
}

static ice_error *format_rows(const ice__call *call, ice__buffer *text) {
    ice__string *out = call->out->values;
    for (size_t row = 0; row < call->rows; row++) {
        text->length = 0;
        put_value(text, call->args, row, false);
        ICE__TRY(ice__buffer_check(text));
        if (text->length > INT32_MAX)
            return ice__fail(ICE_UNSUPPORTED, "a value's text is over 2 GB long");
        out[row] = ice__string_from(text->bytes, text->length);
        ICE__TRY(ice__strings_keep(call->arena, &out[row], 1));
    }
    return NULL;
}

ice_error *ice__icicle_text(const ice__call *call) {
    ice__buffer text = {.memory = call->arena->memory};
    ice_error *error = format_rows(call, &text);
    ice__buffer_free(&text);
    return error;
}
