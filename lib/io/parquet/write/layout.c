/* Chooses a Parquet type for each of Icefold's, and converts values to it. */
#include "io/parquet/write/layout.h"

#include "io/parquet/arrow_schema.h"

#define INTERVAL_BYTES 12
#define NO_OLD_TYPE (-1)

static ice__pq_element annotated(ice__pq_element element, ice__pq_logical logical,
                                 int64_t old_type) {
    element.present |= (logical.present ? ICE__PQ_HAS_LOGICAL : 0) |
                       (old_type != NO_OLD_TYPE ? ICE__PQ_HAS_OLD_TYPE : 0);
    element.logical = logical;
    element.old_type = old_type;
    return element;
}

static ice__pq_element stored_as(ice__pq_physical physical) {
    return (ice__pq_element){ICE__PQ_HAS_PHYSICAL, physical};
}

static ice__pq_element fixed_bytes(int64_t length) {
    return (ice__pq_element){ICE__PQ_HAS_PHYSICAL | ICE__PQ_HAS_LENGTH, ICE__PQ_FIXED_BYTES,
                             length};
}

static ice__pq_element group_of(size_t count) {
    return (ice__pq_element){ICE__PQ_HAS_CHILDREN, .child_count = (int64_t)count};
}

static ice__pq_element integer_element(const ice__type *type) {
    ice__pq_element plain = stored_as(type->width == 8 ? ICE__PQ_INT64 : ICE__PQ_INT32);
    bool is_signed = type->kind <= ICE__INT64;
    if (is_signed && type->width >= 4) return plain;
    return annotated(
        plain,
        (ice__pq_logical){ICE__PQ_IS_INTEGER, .integer = {0, (int64_t)type->width * 8, is_signed}},
        (is_signed ? ICE__PQ_OLD_INT_8 : ICE__PQ_OLD_UINT_8) + __builtin_ctz(type->width));
}

static ice__pq_element decimal_element(const ice__type *type) {
    ice__pq_element element =
        type->storage == ICE__I128 ? fixed_bytes(16) : stored_as(ICE__PQ_INT64);
    element.present |= ICE__PQ_HAS_DIGITS;
    element.scale = type->scale;
    element.precision = type->precision;
    return annotated(element,
                     (ice__pq_logical){ICE__PQ_IS_DECIMAL, {0, type->scale, type->precision}},
                     ICE__PQ_OLD_DECIMAL);
}

/* Parquet has no seconds. */
static ice__pq_element clock_element(const ice__type *type) {
    ice__unit unit = ICE__MAX(type->unit, ICE__MILLISECONDS);
    bool is_time = type->kind == ICE__TIME;
    int64_t old_type = (is_time ? ICE__PQ_OLD_TIME_MILLIS : ICE__PQ_OLD_TIMESTAMP_MILLIS) + unit -
                       ICE__MILLISECONDS;
    ice__pq_logical logical = {is_time ? ICE__PQ_IS_TIME : ICE__PQ_IS_TIMESTAMP,
                               .clock = {0, type->zone != NULL, {ICE__FIELD(unit)}}};
    return annotated(stored_as(ICE__PQ_INT64), logical,
                     unit == ICE__NANOSECONDS ? NO_OLD_TYPE : old_type);
}

static ice__pq_element element_of(const ice__type *type) {
    switch (type->kind) {
    case ICE__NULL:
        return annotated(stored_as(ICE__PQ_INT32), (ice__pq_logical){ICE__PQ_IS_NULL}, NO_OLD_TYPE);
    case ICE__BOOL: return stored_as(ICE__PQ_BOOLEAN);
    case ICE__FLOAT32: return stored_as(ICE__PQ_FLOAT);
    case ICE__FLOAT64: return stored_as(ICE__PQ_DOUBLE);
    case ICE__DECIMAL: return decimal_element(type);
    case ICE__STRING:
        return annotated(stored_as(ICE__PQ_BYTE_ARRAY), (ice__pq_logical){ICE__PQ_IS_STRING},
                         ICE__PQ_OLD_UTF8);
    case ICE__BINARY: return stored_as(ICE__PQ_BYTE_ARRAY);
    case ICE__DATE:
        return annotated(stored_as(ICE__PQ_INT32), (ice__pq_logical){ICE__PQ_IS_DATE},
                         ICE__PQ_OLD_DATE);
    case ICE__TIME:
    case ICE__TIMESTAMP: return clock_element(type);
    case ICE__DURATION: return stored_as(ICE__PQ_INT64);
    case ICE__INTERVAL:
        return annotated(fixed_bytes(INTERVAL_BYTES), (ice__pq_logical){0}, ICE__PQ_OLD_INTERVAL);
    case ICE__LIST:
        return annotated(group_of(1), (ice__pq_logical){ICE__PQ_IS_LIST}, ICE__PQ_OLD_LIST);
    case ICE__MAP:
        return annotated(group_of(1), (ice__pq_logical){ICE__PQ_IS_MAP}, ICE__PQ_OLD_MAP);
    case ICE__STRUCT: return group_of(type->children.count);
    default: return integer_element(type);
    }
}

typedef struct planner {
    ice__arena *arena;
    ice__pq_layout *layout;
    size_t leaf_count;
    ice__thrift_bytes path[2 * ICE__PQ_MAX_NESTING + 1];
} planner;

static void add_element(planner *self, ice__pq_element element, const char *name,
                        int64_t repetition, size_t depth) {
    element.present |= ICE__PQ_HAS_REPETITION;
    element.repetition = repetition;
    element.name = self->path[depth] = ice__pq_text(name);
    ice__pq_footer *footer = &self->layout->footer;
    footer->elements.items[footer->elements.count++] = element;
}

static ice_error *add_field(planner *self, ice__field field, int64_t repetition, size_t depth) {
    if (depth + 1 >= ICE__COUNT(self->path))
        return ice__fail(ICE_UNSUPPORTED, "columns are nested over %d deep", ICE__PQ_MAX_NESTING);
    const ice__type *type = field.type;
    ice__pq_element element = element_of(type);
    add_element(self, element, field.name, repetition, depth++);
    if (type->kind == ICE__LIST) {
        add_element(self, group_of(1), "list", ICE__PQ_REPEATED, depth);
        return add_field(self, (ice__field){"element", ice__item_type(type)}, ICE__PQ_OPTIONAL,
                         depth + 1);
    }
    if (type->kind == ICE__MAP) {
        const ice__field *pair = ice__item_type(type)->children.fields;
        add_element(self, group_of(2), "key_value", ICE__PQ_REPEATED, depth);
        ICE__TRY(add_field(self, pair[0], ICE__PQ_REQUIRED, depth + 1));
        return add_field(self, pair[1], ICE__PQ_OPTIONAL, depth + 1);
    }
    for (size_t i = 0; i < type->children.count; i++)
        ICE__TRY(add_field(self, type->children.fields[i], ICE__PQ_OPTIONAL, depth));
    if (type->kind == ICE__STRUCT) return NULL;
    ice__pq_chunk_details *blank = &self->layout->blanks[self->leaf_count++];
    *blank = (ice__pq_chunk_details){.physical = element.physical, .path.count = depth};
    ICE__NEED(blank->path.items =
                  ice__arena_copy(self->arena, self->path, depth, sizeof *self->path));
    return NULL;
}

static size_t most_elements(ice__schema fields) {
    size_t count = 1;
    for (size_t i = 0; i < fields.count; i++)
        count += 1 + most_elements(fields.fields[i].type->children);
    return count;
}

ice_error *ice__pq_layout_plan(ice__arena *arena, ice__schema schema, ice__pq_layout *out) {
    *out = (ice__pq_layout){{ICE__PQ_HAS_WRITER | ICE__PQ_HAS_ORDERS, .version = 2,
                             .writer = ice__pq_text("icefold version " ICE__VERSION)}};
    ice__pq_footer *footer = &out->footer;
    planner self = {arena, out};
    ICE__NEW(footer->elements.items, arena, most_elements(schema));
    ICE__NEW(out->blanks, arena, most_elements(schema));
    add_element(&self, group_of(schema.count), "schema", ICE__PQ_REQUIRED, 0);
    for (size_t i = 0; i < schema.count; i++)
        ICE__TRY(add_field(&self, schema.fields[i], ICE__PQ_OPTIONAL, 0));
    ICE__TRY(ice__pq_schema_read(arena, footer, &out->schema));

    ICE__NEW(footer->orders.items, arena, self.leaf_count);
    while (footer->orders.count < self.leaf_count)
        footer->orders.items[footer->orders.count++] = (ice__pq_choice){ICE__PQ_TYPE_ORDER};
    ice__pq_property hints = {ICE__PQ_HAS_VALUE, ice__pq_text(ICE__PQ_ARROW_SCHEMA_KEY)};
    ICE__TRY(ice__pq_hints_write(arena, schema, &hints.value));
    if (!hints.value.length) return NULL;
    ICE__NEED(footer->properties.items = ice__arena_copy(arena, &hints, 1, sizeof hints));
    footer->properties.count = 1;
    footer->present |= ICE__PQ_HAS_PROPERTIES;
    return NULL;
}

/* ---- Values ---------------------------------------------------------------------------------- */

static ice_error *from_seconds(const int64_t *values, size_t count, int64_t *out) {
    for (size_t i = 0; i < count; i++)
        if (__builtin_mul_overflow(values[i], 1000, &out[i]))
            return ice__fail(ICE_VALUE, "a timestamp is too far off to be stored in milliseconds");
    return NULL;
}

static ice_error *from_wide_decimals(ice__arena *arena, const ice__u128 *values, size_t count,
                                     ice__string *out) {
    uint64_t *words;
    ICE__NEW(words, arena, 2 * count);
    for (size_t i = 0; i < count; i++, words += 2) {
        words[0] = __builtin_bswap64((uint64_t)(values[i] >> 64));
        words[1] = __builtin_bswap64((uint64_t)values[i]);
        out[i] = ice__string_from((const char *)words, sizeof *values);
    }
    return NULL;
}

static ice_error *from_intervals(const ice__interval *values, size_t count, ice__string *out) {
    for (size_t i = 0; i < count; i++) {
        int64_t milliseconds = values[i].nanoseconds / 1000000;
        if (milliseconds < 0 || milliseconds > UINT32_MAX || values[i].nanoseconds % 1000000)
            return ice__fail(ICE_VALUE, "Parquet holds an interval's time only as 0 to 49 days' "
                                        "worth of whole milliseconds");
        uint32_t parts[] = {(uint32_t)values[i].months, (uint32_t)values[i].days,
                            (uint32_t)milliseconds};
        out[i] = ice__string_from((const char *)parts, INTERVAL_BYTES);
    }
    return NULL;
}

ice_error *ice__pq_to_stored(ice__arena *arena, const ice__type *type, const void *values,
                             size_t count, const void **out) {
    bool is_small = ice__is_integer(type) && type->width < 4;
    bool is_seconds = type->kind == ICE__TIMESTAMP && type->unit == ICE__SECONDS;
    *out = values;
    if (!is_small && !is_seconds && type->storage != ICE__I128 && type->kind != ICE__INTERVAL)
        return NULL;
    void *stored = ice__arena_alloc(arena, count, ICE__MAX(type->width, 4));
    ICE__NEED(*out = stored);
#define WIDEN(STORAGE, T)                                                                          \
    case ICE__##STORAGE:                                                                           \
        for (size_t i = 0; i < count; i++)                                                         \
            ((int32_t *)stored)[i] = (int32_t)((const T *)values)[i];                              \
        return NULL;
    switch (type->storage) {
        WIDEN(I8, int8_t)
        WIDEN(I16, int16_t)
        WIDEN(U8, uint8_t)
        WIDEN(U16, uint16_t)
    case ICE__I64: return from_seconds(values, count, stored);
    case ICE__I128: return from_wide_decimals(arena, values, count, stored);
    default: return from_intervals(values, count, stored);
    }
}
