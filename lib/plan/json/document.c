#include "plan/json/document.h"

#include "column/cell.h"
#include "column/format.h"
#include "io/memory_source.h"
#include "io/unbound_source.h"

static const char hex_digits[] = "0123456789abcdef";

ice__document ice__document_start(void) {
    cJSON *root = cJSON_CreateObject();
    return (ice__document){root, !root};
}

ice_error *ice__document_finish(ice__document *self, ice__buffer *out) {
    char *text = self->failed ? NULL : cJSON_PrintUnformatted(self->root);
    cJSON_Delete(self->root);
    ICE__NEED(text);
    ice__buffer_put(out, text);
    cJSON_free(text);
    return ice__buffer_check(out);
}

cJSON *ice__put(ice__document *self, cJSON *parent, const char *key, cJSON *item) {
    if (key ? cJSON_AddItemToObject(parent, key, item) : cJSON_AddItemToArray(parent, item))
        return item;
    cJSON_Delete(item);
    self->failed = true;
    return NULL;
}

/* Takes over the buffer. */
static void put_buffer(ice__document *self, cJSON *parent, const char *key, ice__buffer *text) {
    ice__put_text(self, parent, key, ice__buffer_text(text));
    self->failed |= text->failed;
    ice__buffer_free(text);
}

void ice__put_type(ice__document *self, cJSON *parent, const char *key, const ice__type *type) {
    ice__buffer text = {0};
    ice__type_format(&text, type);
    put_buffer(self, parent, key, &text);
}

void ice__put_columns(ice__document *self, cJSON *parent, ice__schema schema) {
    cJSON *columns = ice__put_array(self, parent, "columns");
    for (size_t i = 0; i < schema.count; i++) {
        cJSON *column = ice__put_object(self, columns, NULL);
        ice__put_text(self, column, "name", schema.fields[i].name);
        ice__put_type(self, column, "type", schema.fields[i].type);
    }
}

/* cJSON's strings end at a NUL, so text that holds one goes the way of binary. */
static void put_bytes(ice__document *self, cJSON *parent, const char *key,
                      const ice__string *string, bool is_text) {
    const char *bytes = ice__string_bytes(string);
    ice__buffer text = {0};
    if (is_text && !memchr(bytes, 0, string->length)) {
        ice__buffer_append(&text, bytes, string->length);
        put_buffer(self, parent, key, &text);
        return;
    }
    for (size_t i = 0; i < string->length; i++) {
        char pair[] = {hex_digits[(uint8_t)bytes[i] >> 4], hex_digits[bytes[i] & 15]};
        ice__buffer_append(&text, pair, sizeof pair);
    }
    put_buffer(self, ice__put_object(self, parent, key), "hex", &text);
}

static void put_integer(ice__document *self, cJSON *parent, const char *key, ice__i128 value) {
    char text[ICE__FORMAT_ROOM];
    *ice__format_decimal(text, value, 0) = '\0';
    ice__put_text(self, parent, key, text);
}

static void put_parts(ice__document *self, cJSON *parts, const ice__vector *vector, size_t entry) {
    if (vector->type->storage == ICE__CALENDAR) {
        ice__interval interval = ((const ice__interval *)vector->values)[entry];
        put_integer(self, parts, NULL, interval.months);
        put_integer(self, parts, NULL, interval.days);
        put_integer(self, parts, NULL, interval.nanoseconds);
    } else if (vector->type->storage == ICE__SPAN) {
        ice__span span = ((const ice__span *)vector->values)[entry];
        for (size_t i = 0; i < span.length; i++)
            ice__put_cell(self, parts, NULL, vector->children, span.start + i);
    } else {
        for (size_t i = 0; i < vector->type->children.count; i++)
            ice__put_cell(self, parts, NULL, &vector->children[i], entry);
    }
}

void ice__put_cell(ice__document *self, cJSON *parent, const char *key, const ice__vector *vector,
                   size_t row) {
    const ice__type *type = vector->type;
    size_t entry = ice__entry(vector, row);
    if (!ice__is_valid(vector, row)) {
        ice__put(self, parent, key, cJSON_CreateNull());
    } else if (type->kind == ICE__BOOL) {
        ice__put(self, parent, key, cJSON_CreateBool(ice__cell_integer(vector, row) != 0));
    } else if (type->storage <= ICE__I128) {
        put_integer(self, parent, key, ice__cell_integer(vector, row));
    } else if (ice__is_float(type)) {
        char text[ICE__FORMAT_ROOM];
        *ice__format_f64(text, ice__cell_double(vector, row)) = '\0';
        ice__put_text(self, parent, key, text);
    } else if (type->storage == ICE__TEXT) {
        put_bytes(self, parent, key, (const ice__string *)vector->values + entry,
                  type->kind == ICE__STRING);
    } else {
        put_parts(self, ice__put_array(self, parent, key), vector, entry);
    }
}

cJSON *ice__put_source(ice__document *self, cJSON *sources, const ice_table *leaf,
                       const ice__source *source) {
    cJSON *item = ice__put_object(self, sources, NULL);
    ice__put_text(self, item, "name", source->description);
    ice__put_columns(self, item, source->schema);
    if (leaf->arguments) ice__put(self, item, "reader", cJSON_CreateRaw(leaf->arguments->name));
    ice__put_flag(self, item, "unbound", ice__is_unbound(source));
    const ice__memory_source *held = ice__held_rows(leaf);
    if (held) ice__put_count(self, item, "rows", held->chunks.rows);
    return item;
}

bool ice__read_count(const cJSON *item, size_t bound, size_t *out) {
    if (!cJSON_IsNumber(item) || !(item->valuedouble >= 0 && item->valuedouble < (double)bound))
        return false;
    *out = (size_t)item->valuedouble;
    return (double)*out == item->valuedouble;
}

ice_error *ice__read_bytes(const cJSON *item, ice__buffer *out) {
    const char *hex = ice__text_of(item, "hex");
    if (cJSON_IsString(item))
        ice__buffer_put(out, item->valuestring);
    else if (!hex || hex[strspn(hex, hex_digits)] || strlen(hex) % 2)
        return ice__fail(ICE_MALFORMED, "a value is neither a string nor pairs of hex digits");
    for (; hex && *hex; hex += 2) {
        char byte = (char)((strchr(hex_digits, hex[0]) - hex_digits) << 4 |
                           (strchr(hex_digits, hex[1]) - hex_digits));
        ice__buffer_append(out, &byte, 1);
    }
    (void)ice__buffer_text(out);
    return ice__buffer_check(out);
}
