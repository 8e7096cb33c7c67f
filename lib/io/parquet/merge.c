/* The type of a column whose files disagree. */
#include "io/parquet/schema.h"

static bool is_signed(const ice__type *type) { return type->kind <= ICE__INT64; }

/* The digits before the point that an integer or decimal type can need. */
static unsigned whole_digits(const ice__type *type) {
    static const uint8_t by_width[] = {[1] = 3, [2] = 5, [4] = 10, [8] = 20};
    return type->kind == ICE__DECIMAL ? type->precision - type->scale : by_width[type->width];
}

static const ice__type *merge_numbers(ice__arena *arena, const ice__type *a, const ice__type *b) {
    if (ice__is_float(a) || ice__is_float(b)) return ICE__TYPE(FLOAT64);
    if (ice__is_integer(a) && ice__is_integer(b)) {
        if (is_signed(a) == is_signed(b)) return a->width > b->width ? a : b;
        if (a->kind != ICE__UINT64 && b->kind != ICE__UINT64) return ICE__TYPE(INT64);
    }
    unsigned scale = ICE__MAX(a->scale, b->scale);
    unsigned digits = ICE__MAX(whole_digits(a), whole_digits(b)) + scale;
    return ice__decimal_type(arena, ICE__MIN(digits, ICE__MAX_DECIMAL_DIGITS), scale);
}

/* The children must have the same names, in the same order. */
static ice_error *merge_nested(ice__arena *arena, const ice__type *a, const ice__type *b,
                               const ice__type **out) {
    size_t count = a->children.count;
    if (count != b->children.count) return NULL;
    ice__field *fields;
    ICE__NEW(fields, arena, count);
    for (size_t i = 0; i < count; i++) {
        ice__field left = a->children.fields[i], right = b->children.fields[i];
        fields[i] = (ice__field){left.name};
        if (strcmp(left.name, right.name) == 0)
            ICE__TRY(ice__pq_merge_types(arena, left.type, right.type, &fields[i].type));
        if (!fields[i].type) return NULL;
    }
    ice__type merged = *a;
    merged.children.fields = fields;
    ICE__NEED(*out = ice__arena_copy(arena, &merged, 1, sizeof merged));
    return NULL;
}

ice_error *ice__pq_merge_types(ice__arena *arena, const ice__type *a, const ice__type *b,
                               const ice__type **out) {
    *out = NULL;
    if (b->kind == ICE__NULL || ice__type_equal(a, b)) {
        *out = a;
    } else if (a->kind == ICE__NULL) {
        *out = b;
    } else if (ice__is_numeric(a) && ice__is_numeric(b)) {
        ICE__NEED(*out = merge_numbers(arena, a, b));
    } else if (a->kind == b->kind && ice__is_nested(a)) {
        return merge_nested(arena, a, b, out);
    } else if (a->kind == b->kind && !a->zone == !b->zone) {
        /* What is left differs in its unit of time, or its zone. */
        const char *zone = a->zone && strcmp(a->zone, b->zone) != 0 ? "UTC" : a->zone;
        ICE__NEED(*out = ice__temporal_type(arena, a->kind, ICE__MAX(a->unit, b->unit), zone));
    }
    return NULL;
}
