/* Reads and writes just enough of Arrow's Message.fbs and Schema.fbs. */
#include "io/parquet/arrow_schema.h"

#include "column/utf8.h"

/* The slots of tables, and the members of unions. */
enum { MESSAGE_VERSION, MESSAGE_HEADER_TYPE, MESSAGE_HEADER, MESSAGE_SLOTS };
enum { SCHEMA_FIELDS = 1, SCHEMA_SLOTS };
enum { FIELD_NAME, FIELD_NULLABLE, FIELD_TYPE_TAG, FIELD_TYPE, FIELD_CHILDREN = 5, FIELD_SLOTS };
enum { TYPE_UNIT, TYPE_ZONE, TYPE_SLOTS = 3 };
enum { VERSION_5 = 4, HEADER_SCHEMA = 1 };
enum {
    NULL_TAG = 1,
    INT,
    FLOAT,
    BINARY,
    UTF8,
    BOOL,
    DECIMAL,
    DATE,
    TIME,
    TIMESTAMP,
    LIST = 12,
    STRUCT,
    FIXED_BINARY = 15,
    MAP = 17,
    DURATION
};

/* The message follows a marker and its length. */
#define MARKER UINT32_MAX
#define PREFIX_BYTES 8

static const char base64_digits[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/* ---- Reading --------------------------------------------------------------------------------- */

/* Position 0 stands for "absent", and whatever is absent or out of bounds reads as 0. */
static uint32_t number_at(ice__thrift_bytes buffer, size_t at, size_t bytes) {
    uint32_t value = 0;
    if (at && at < buffer.length && bytes <= buffer.length - at)
        memcpy(&value, buffer.bytes + at, bytes);
    return value;
}

static size_t follow(ice__thrift_bytes buffer, size_t at) {
    uint32_t step = number_at(buffer, at, 4);
    return step ? at + step : 0;
}

static size_t slot_of(ice__thrift_bytes buffer, size_t table, size_t slot) {
    size_t slots = table - (size_t)(int32_t)number_at(buffer, table, 4), entry = 4 + 2 * slot;
    size_t step = entry < number_at(buffer, slots, 2) ? number_at(buffer, slots + entry, 2) : 0;
    return step ? table + step : 0;
}

static size_t object_in(ice__thrift_bytes buffer, size_t table, size_t slot) {
    return follow(buffer, slot_of(buffer, table, slot));
}

ice_error *ice__pq_hints_read(ice__arena *arena, ice__thrift_bytes property, ice__pq_hint *out) {
    uint8_t *bytes;
    ICE__NEW(bytes, arena, property.length);
    ice__thrift_bytes buffer = {bytes, 0};
    uint32_t bits = 0;
    for (size_t i = 0; i < property.length; i++) {
        const char *digit = property.bytes[i] ? strchr(base64_digits, property.bytes[i]) : NULL;
        if (!digit) break;
        bits = bits << 6 | (uint32_t)(digit - base64_digits);
        if (i % 4) bytes[buffer.length++] = (uint8_t)(bits >> (6 - 2 * (i % 4)));
    }
    bool has_marker = buffer.length >= 4 && ice__load_u32(bytes) == MARKER;
    size_t message = follow(buffer, has_marker ? PREFIX_BYTES : 4);
    size_t schema = object_in(buffer, message, MESSAGE_HEADER);
    *out = (ice__pq_hint){buffer, 0, object_in(buffer, schema, SCHEMA_FIELDS)};
    return NULL;
}

ice__pq_hint ice__pq_hint_child(ice__pq_hint parent, size_t index) {
    if (index >= number_at(parent.buffer, parent.children, 4)) return (ice__pq_hint){0};
    size_t field = follow(parent.buffer, parent.children + 4 + 4 * index);
    return (ice__pq_hint){parent.buffer, field, object_in(parent.buffer, field, FIELD_CHILDREN)};
}

const ice__type *ice__pq_hinted_type(ice__arena *arena, ice__pq_hint hint, const ice__type *type) {
    ice__thrift_bytes buffer = hint.buffer;
    uint32_t tag = number_at(buffer, slot_of(buffer, hint.field, FIELD_TYPE_TAG), 1);
    size_t details = object_in(buffer, hint.field, FIELD_TYPE);
    if (tag == DURATION && type->kind == ICE__INT64) {
        size_t at = slot_of(buffer, details, TYPE_UNIT);
        uint32_t unit = at ? number_at(buffer, at, 2) : ICE__MILLISECONDS;
        if (unit <= ICE__NANOSECONDS) return ice__temporal_type(arena, ICE__DURATION, unit, NULL);
    }
    size_t text = object_in(buffer, details, TYPE_ZONE), length = number_at(buffer, text, 4);
    if (tag != TIMESTAMP || !type->zone || !length || length > buffer.length - text - 4)
        return type;
    const char *zone = ice__arena_text(arena, (const char *)buffer.bytes + text + 4, length);
    if (zone && (!*zone || ice__utf8_valid_length(ICE__PORTABLE, zone, length) != length))
        return type;
    return zone ? ice__temporal_type(arena, ICE__TIMESTAMP, type->unit, zone) : NULL;
}

/* ---- Writing --------------------------------------------------------------------------------- */

/* Objects are written after whatever refers to them, and every slot takes four bytes. */

static size_t put(ice__buffer *out, uint32_t value) {
    ice__buffer_append(out, &value, sizeof value);
    return out->length - sizeof value;
}

static void set(ice__buffer *out, size_t at, uint32_t value) {
    if (!out->failed) memcpy(out->bytes + at, &value, sizeof value);
}

static void refer_here(ice__buffer *out, size_t from) {
    set(out, from, (uint32_t)(out->length - from));
}

static void pad(ice__buffer *out, size_t multiple) {
    ice__buffer_append(out, &(uint64_t){0}, -out->length % multiple);
}

/* Writes a table with the slots marked in `used`, all 0, and gives the position of its first. */
static size_t put_table(ice__buffer *out, size_t from, unsigned slots, unsigned used) {
    size_t layout = put(out, (4 + 2 * slots) | (4 + 4 * slots) << 16);
    for (unsigned i = 0; i < slots; i++)
        ice__buffer_append(out, &(uint16_t){used >> i & 1 ? 4 + 4 * i : 0}, 2);
    pad(out, 4);
    refer_here(out, from);
    size_t table = put(out, (uint32_t)(out->length - layout));
    for (unsigned i = 0; i < slots; i++) put(out, 0);
    return table + 4;
}

static size_t slot(size_t table, size_t index) { return table + 4 * index; }

static void put_text(ice__buffer *out, size_t from, const char *text) {
    refer_here(out, from);
    put(out, (uint32_t)strlen(text));
    ice__buffer_append(out, text, strlen(text) + 1);
    pad(out, 4);
}

typedef struct arrow_type {
    uint32_t tag;
    unsigned used;
    uint32_t slots[TYPE_SLOTS];
} arrow_type;

static arrow_type arrow_type_of(const ice__type *type) {
    if (ice__is_integer(type))
        return (arrow_type){INT, 3, {type->width * 8U, type->kind < ICE__UINT8}};
    switch (type->kind) {
    case ICE__NULL: return (arrow_type){NULL_TAG};
    case ICE__BOOL: return (arrow_type){BOOL};
    case ICE__FLOAT32:
    case ICE__FLOAT64: return (arrow_type){FLOAT, 1, {type->width / 4U}};
    case ICE__DECIMAL: return (arrow_type){DECIMAL, 3, {type->precision, type->scale}};
    case ICE__STRING: return (arrow_type){UTF8};
    case ICE__DATE: return (arrow_type){DATE, 1};
    case ICE__TIME: return (arrow_type){TIME, 3, {type->unit, 64}};
    case ICE__TIMESTAMP:
        return (arrow_type){
            TIMESTAMP, type->zone ? 3 : 1, {ICE__MAX(type->unit, ICE__MILLISECONDS)}};
    case ICE__DURATION: return (arrow_type){DURATION, 1, {type->unit}};
    case ICE__INTERVAL: return (arrow_type){FIXED_BINARY, 1, {12}};
    case ICE__LIST: return (arrow_type){LIST};
    case ICE__MAP: return (arrow_type){MAP};
    case ICE__STRUCT: return (arrow_type){STRUCT};
    default: return (arrow_type){BINARY};
    }
}

/* `required` counts down through a map's entries to its key, neither of which may be NULL. */
static void put_fields(ice__buffer *out, size_t from, ice__schema fields, unsigned required) {
    refer_here(out, from);
    size_t references = put(out, (uint32_t)fields.count) + 4;
    for (size_t i = 0; i < fields.count; i++) put(out, 0);
    for (size_t i = 0; i < fields.count; i++, required = 0) {
        const ice__type *type = fields.fields[i].type;
        arrow_type arrow = arrow_type_of(type);
        size_t field = put_table(out, slot(references, i), FIELD_SLOTS, 0x2F);
        set(out, slot(field, FIELD_NULLABLE), !required);
        set(out, slot(field, FIELD_TYPE_TAG), arrow.tag);
        put_text(out, slot(field, FIELD_NAME), fields.fields[i].name);
        size_t details = put_table(out, slot(field, FIELD_TYPE), TYPE_SLOTS, arrow.used);
        for (size_t j = 0; j < TYPE_SLOTS; j++) set(out, slot(details, j), arrow.slots[j]);
        if (type->zone) put_text(out, slot(details, TYPE_ZONE), type->zone);
        put_fields(out, slot(field, FIELD_CHILDREN), type->children,
                   type->kind == ICE__MAP ? 2 : required / 2);
    }
}

static bool needs_hints(ice__schema schema) {
    for (size_t i = 0; i < schema.count; i++) {
        const ice__type *type = schema.fields[i].type;
        if (type->kind == ICE__DURATION || (type->zone && strcmp(type->zone, "UTC") != 0) ||
            needs_hints(type->children))
            return true;
    }
    return false;
}

static ice_error *encode_base64(ice__arena *arena, ice__buffer *buffer, ice__thrift_bytes *out) {
    size_t digits = ice__ceil_div(buffer->length * 4, 3), length = ice__round_up(digits, 4);
    put(buffer, 0);
    ICE__TRY(ice__buffer_check(buffer));
    uint8_t *text;
    ICE__NEW(text, arena, length);
    for (size_t i = 0; i < length; i++) {
        uint32_t bits = __builtin_bswap32(ice__load_u32(buffer->bytes + i / 4 * 3));
        text[i] = i < digits ? (uint8_t)base64_digits[bits >> (26 - 6 * (i % 4)) & 63] : '=';
    }
    *out = (ice__thrift_bytes){text, length};
    return NULL;
}

ice_error *ice__pq_hints_write(ice__arena *arena, ice__schema schema, ice__thrift_bytes *out) {
    *out = (ice__thrift_bytes){0};
    if (!needs_hints(schema)) return NULL;
    ice__buffer buffer = {.memory = arena->memory};
    put(&buffer, MARKER);
    size_t length = put(&buffer, 0), root = put(&buffer, 0);
    size_t message = put_table(&buffer, root, MESSAGE_SLOTS, 7);
    set(&buffer, slot(message, MESSAGE_VERSION), VERSION_5);
    set(&buffer, slot(message, MESSAGE_HEADER_TYPE), HEADER_SCHEMA);
    size_t header =
        put_table(&buffer, slot(message, MESSAGE_HEADER), SCHEMA_SLOTS, 1 << SCHEMA_FIELDS);
    put_fields(&buffer, slot(header, SCHEMA_FIELDS), schema, 0);
    pad(&buffer, 8);
    set(&buffer, length, (uint32_t)(buffer.length - PREFIX_BYTES));
    ice_error *error = encode_base64(arena, &buffer, out);
    ice__buffer_free(&buffer);
    return error;
}
