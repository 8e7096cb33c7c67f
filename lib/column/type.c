#include "column/type.h"

#include "base/memo.h"
#include "column/vector.h"

#define SIMPLE(KIND, STORAGE, T, ...)                                                              \
    [ICE__##                                                                                       \
        KIND] = {.kind = ICE__##KIND, .storage = ICE__##STORAGE, .width = sizeof(T), __VA_ARGS__}

const ice__type ice__simple_types[ICE__LIST] = {
    SIMPLE(NULL, U8, uint8_t),
    SIMPLE(BOOL, U8, uint8_t),
    SIMPLE(INT8, I8, int8_t),
    SIMPLE(INT16, I16, int16_t),
    SIMPLE(INT32, I32, int32_t),
    SIMPLE(INT64, I64, int64_t),
    SIMPLE(UINT8, U8, uint8_t),
    SIMPLE(UINT16, U16, uint16_t),
    SIMPLE(UINT32, U32, uint32_t),
    SIMPLE(UINT64, U64, uint64_t),
    SIMPLE(FLOAT32, F32, float),
    SIMPLE(FLOAT64, F64, double),
    SIMPLE(DECIMAL, I64, int64_t, .precision = 18, .scale = 3),
    SIMPLE(STRING, TEXT, ice__string),
    SIMPLE(BINARY, TEXT, ice__string),
    SIMPLE(DATE, I32, int32_t),
    SIMPLE(TIME, I64, int64_t, .unit = ICE__MICROSECONDS),
    SIMPLE(TIMESTAMP, I64, int64_t, .unit = ICE__MICROSECONDS),
    SIMPLE(DURATION, I64, int64_t, .unit = ICE__MICROSECONDS),
    SIMPLE(INTERVAL, CALENDAR, ice__interval, .unit = ICE__NANOSECONDS),
};

const ice__type *ice__decimal_type(ice__arena *arena, unsigned precision, unsigned scale) {
    bool narrow = precision <= ICE__MAX_NARROW_DECIMAL_DIGITS;
    ice__type type = {.kind = ICE__DECIMAL,
                      .storage = narrow ? ICE__I64 : ICE__I128,
                      .width = narrow ? sizeof(int64_t) : sizeof(ice__i128),
                      .precision = (uint8_t)precision,
                      .scale = (uint8_t)scale};
    return ice__arena_copy(arena, &type, 1, sizeof type);
}

const ice__type *ice__temporal_type(ice__arena *arena, ice__kind kind, ice__unit unit,
                                    const char *zone) {
    ice__type type = ice__simple_types[kind];
    if (kind != ICE__DATE) type.unit = unit;
    if (zone && !(type.zone = ice__arena_text(arena, zone, strlen(zone)))) return NULL;
    return ice__arena_copy(arena, &type, 1, sizeof type);
}

static const ice__type *nested_type(ice__arena *arena, ice__kind kind, ice__schema children) {
    ice__field *fields = ice__arena_copy(arena, children.fields, children.count, sizeof *fields);
    if (!fields) return NULL;
    for (size_t i = 0; i < children.count; i++) {
        fields[i].name = ice__arena_text(arena, fields[i].name, strlen(fields[i].name));
        if (!fields[i].name || !fields[i].type) return NULL;
    }
    ice__type type = {.kind = kind,
                      .storage = kind == ICE__STRUCT ? ICE__FIELDS : ICE__SPAN,
                      .width = kind == ICE__STRUCT ? 0 : sizeof(ice__span),
                      .children = {fields, children.count}};
    return ice__arena_copy(arena, &type, 1, sizeof type);
}

const ice__type *ice__list_type(ice__arena *arena, const ice__type *item) {
    return nested_type(arena, ICE__LIST, (ice__schema){&(ice__field){"item", item}, 1});
}

const ice__type *ice__map_type(ice__arena *arena, const ice__type *key, const ice__type *value) {
    ice__field pair[] = {{"key", key}, {"value", value}};
    ice__field entries = {"entries", ice__struct_type(arena, (ice__schema){pair, 2})};
    return nested_type(arena, ICE__MAP, (ice__schema){&entries, 1});
}

const ice__type *ice__struct_type(ice__arena *arena, ice__schema fields) {
    return nested_type(arena, ICE__STRUCT, fields);
}

bool ice__type_equal(const ice__type *a, const ice__type *b) {
    if (a == b) return true;
    bool same_zone = a->zone && b->zone ? strcmp(a->zone, b->zone) == 0 : a->zone == b->zone;
    return a->kind == b->kind && a->precision == b->precision && a->scale == b->scale &&
           a->unit == b->unit && same_zone && ice__schema_equal(a->children, b->children);
}

void ice__type_digest(ice__digest *digest, const ice__type *type) {
    ice__digest_number(digest, type->kind | (unsigned)type->precision << 8 |
                                   (unsigned)type->scale << 16 | type->unit << 24);
    if (type->zone) ice__digest_text(digest, type->zone);
    if (ice__is_nested(type)) ice__schema_digest(digest, type->children);
}

size_t ice__schema_find(ice__schema schema, const char *name) {
    for (size_t i = 0; i < schema.count; i++) {
        if (strcmp(schema.fields[i].name, name) == 0) return i;
    }
    return ICE__NONE;
}

ice_error *ice__schema_repeated_name(ice__schema schema, const char **out) {
    ice__arena arena = {0};
    ice__memo seen = {.arena = &arena};
    ice_error *error = NULL;
    *out = NULL;
    for (size_t i = 0; i < schema.count && !error && !*out; i++) {
        const char *name = schema.fields[i].name;
        ice__digest key = ice__digest_of(name, strlen(name));
        *out = ice__memo_get(&seen, key);
        error = ice__memo_put(&seen, key, name);
    }
    ice__arena_free(&arena);
    return error;
}

bool ice__schema_equal(ice__schema a, ice__schema b) {
    if (a.count != b.count) return false;
    for (size_t i = 0; i < a.count; i++) {
        if (strcmp(a.fields[i].name, b.fields[i].name) != 0 ||
            !ice__type_equal(a.fields[i].type, b.fields[i].type))
            return false;
    }
    return true;
}

void ice__schema_digest(ice__digest *digest, ice__schema schema) {
    ice__digest_number(digest, schema.count);
    for (size_t i = 0; i < schema.count; i++) {
        ice__digest_text(digest, schema.fields[i].name);
        ice__type_digest(digest, schema.fields[i].type);
    }
}

static ice_error *copy_type(ice__arena *arena, const ice__type **type) {
    if (!ice__is_nested(*type) && *type == &ice__simple_types[(*type)->kind]) return NULL;
    ice__type *copy = ice__arena_copy(arena, *type, 1, sizeof *copy);
    ICE__NEED(copy);
    if (copy->zone) ICE__NEED(copy->zone = ice__arena_text(arena, copy->zone, strlen(copy->zone)));
    *type = copy;
    return ice__schema_copy(arena, copy->children, &copy->children);
}

ice_error *ice__schema_copy(ice__arena *arena, ice__schema schema, ice__schema *out) {
    ice__field *fields = ice__arena_copy(arena, schema.fields, schema.count, sizeof *fields);
    ICE__NEED(fields);
    for (size_t i = 0; i < schema.count; i++) {
        const char *name = fields[i].name ? fields[i].name : "";
        ICE__NEED(fields[i].name = ice__arena_text(arena, name, strlen(name)));
        ICE__TRY(copy_type(arena, &fields[i].type));
    }
    *out = (ice__schema){fields, schema.count};
    return NULL;
}
