#include "plan/coerce.h"

#include "column/concat.h"
#include "column/format.h"
#include "column/parse.h"
#include "kernel/scalar/convert.h"

/* A float constant with more places than this was computed, not typed, and stays a float. */
enum { MAX_LITERAL_PLACES = 9 };

ice_error *ice__term_cast(const ice__planner *planner, const ice__term *term, const ice__type *type,
                          bool or_null, const ice__term **out) {
    if (ice__type_equal(term->type, type)) {
        *out = term;
        return NULL;
    }
    ice__castability castability = ice__castability_of(term->type, type);
    if (castability == ICE__NEVER_CASTS)
        return ice__fail(ICE_TYPE, "cannot cast %s to %s",
                         ice__type_name(planner->arena, term->type),
                         ice__type_name(planner->arena, type));
    or_null &= castability == ICE__MAY_CAST;
    ice__signature cast = {.planner = planner,
                           .function = ice__function_find(or_null ? "try_cast" : "cast"),
                           .args = &term,
                           .arg_count = 1,
                           .type = type,
                           .kernel = or_null ? ice__try_cast_kernel : ice__cast_kernel,
                           .can_fail = castability == ICE__MAY_CAST && !or_null};
    return ice__term_from_signature(&cast, out);
}

/* ---- Common types ---------------------------------------------------------------------------- */

static bool is_unsigned(const ice__type *type) {
    return type->kind >= ICE__UINT8 && type->kind <= ICE__UINT64;
}
static bool is_moment(const ice__type *type) {
    return type->kind == ICE__DATE || type->kind == ICE__TIMESTAMP;
}
static bool is_temporal(const ice__type *type) {
    return type->kind >= ICE__DATE && type->kind <= ICE__INTERVAL;
}

static unsigned count_digits(ice__i128 value) {
    unsigned digits = 1;
    while (value >= ice__power_of_ten(digits) || value <= -ice__power_of_ten(digits)) digits++;
    return digits;
}

/* Of an integer or decimal type: how many digits may come before the point. */
static unsigned whole_digits(const ice__type *type) {
    if (type->kind == ICE__DECIMAL) return (unsigned)(type->precision - type->scale);
    return count_digits(ice__limits_of(type).high);
}

/* In these, `a` is not of a later kind than `b`. */
static const ice__type *common_number(ice__arena *arena, const ice__type *a, const ice__type *b) {
    if (a->kind == ICE__BOOL) return b;
    if (ice__is_float(a) || ice__is_float(b))
        return b->kind == ICE__FLOAT32 && a->width <= 2 ? b : ICE__TYPE(FLOAT64);
    if (ice__is_integer(b)) {
        if (is_unsigned(a) == is_unsigned(b)) return b;
        if (a->width > b->width) return a;
        if (b->kind != ICE__UINT64) return &ice__simple_types[b->kind - ICE__UINT8 + ICE__INT16];
    }
    unsigned scale = ICE__MAX(a->scale, b->scale);
    unsigned digits = ICE__MAX(whole_digits(a), whole_digits(b)) + scale;
    return ice__decimal_type(arena, ICE__MIN(digits, ICE__MAX_DECIMAL_DIGITS), scale);
}

static const ice__type *common_temporal(ice__arena *arena, const ice__type *a, const ice__type *b) {
    if (a->kind == ICE__DATE) return b;
    if (b->kind == ICE__INTERVAL)
        return a->kind == ICE__DURATION || a->unit != b->unit ? ICE__TYPE(INTERVAL) : b;
    const char *zone = a->zone ? a->zone : b->zone;
    if (a->zone && b->zone && strcmp(a->zone, b->zone) != 0) zone = "UTC";
    return ice__temporal_type(arena, b->kind, ICE__MAX(a->unit, b->unit), zone);
}

/* Structs need the same names, in any order. Leaves `*out` NULL if they differ. */
static ice_error *common_nested(const ice__planner *planner, const ice__type *a, const ice__type *b,
                                const ice__type **out) {
    ice__schema children = a->children;
    if (children.count != b->children.count) return NULL;
    ice__field *fields =
        ice__arena_copy(planner->arena, children.fields, children.count, sizeof *fields);
    ICE__NEED(fields);
    for (size_t i = 0; i < children.count; i++) {
        size_t other = a->kind == ICE__STRUCT ? ice__schema_find(b->children, fields[i].name) : i;
        if (other == ICE__NONE) return NULL;
        ICE__TRY(ice__common_type(planner, fields[i].type, b->children.fields[other].type,
                                  &fields[i].type));
    }
    ice__type type = *a;
    type.children.fields = fields;
    ICE__NEED(*out = ice__arena_copy(planner->arena, &type, 1, sizeof type));
    return NULL;
}

ice_error *ice__common_type(const ice__planner *planner, const ice__type *a, const ice__type *b,
                            const ice__type **out) {
    const ice__type *first = a->kind <= b->kind ? a : b, *second = a->kind <= b->kind ? b : a;
    const ice__type *common = NULL;
    if (first->kind == ICE__NULL || ice__type_equal(a, b) ||
        (first->kind == ICE__STRING && second->kind == ICE__BINARY)) {
        common = second;
    } else if (second->kind <= ICE__DECIMAL) {
        ICE__NEED(common = common_number(planner->arena, first, second));
    } else if (ice__is_nested(first) && a->kind == b->kind) {
        ICE__TRY(common_nested(planner, a, b, &common));
    } else if (a->kind == b->kind || (is_moment(a) && is_moment(b)) ||
               (first->kind == ICE__DURATION && second->kind == ICE__INTERVAL)) {
        ICE__NEED(common = common_temporal(planner->arena, first, second));
    }
    if (!common)
        return ice__fail(ICE_TYPE, "%s and %s have no common type",
                         ice__type_name(planner->arena, a), ice__type_name(planner->arena, b));
    *out = common;
    return NULL;
}

/* ---- Constants ------------------------------------------------------------------------------- */

static bool is_value(const ice__term *term) {
    return term->kind == ICE__TERM_CONSTANT && !ice__term_is_null(term);
}

static ice_error *float_as_decimal(const ice__planner *planner, const ice__term *term,
                                   const ice__term **out) {
    char text[ICE__FORMAT_ROOM];
    size_t length = (size_t)(ice__format_entry(text, &term->value, 0) - text);
    for (unsigned scale = 0; scale <= MAX_LITERAL_PLACES; scale++) {
        ice__i128 value;
        bool rounded;
        if (!ice__parse_decimal(text, length, ICE__MAX_NARROW_DECIMAL_DIGITS, scale, &value,
                                &rounded))
            break;
        if (rounded) continue;
        int64_t stored = (int64_t)value;
        const ice__type *type =
            ice__decimal_type(planner->arena, ICE__MAX(count_digits(value), scale), scale);
        ICE__NEED(type);
        return ice__term_literal(planner, type, &stored, out);
    }
    return NULL;
}

ice_error *ice__term_as_decimal(const ice__planner *planner, const ice__term *term,
                                const ice__term **out) {
    *out = term;
    if (ice__is_float(term->type) && is_value(term)) return float_as_decimal(planner, term, out);
    if (term->type->kind > ICE__UINT64) return NULL;
    unsigned digits = is_value(term) ? count_digits(ice__cell_integer(&term->value, 0))
                      : term->type->kind == ICE__NULL ? 1
                                                      : whole_digits(term->type);
    const ice__type *type = ice__decimal_type(planner->arena, digits, 0);
    ICE__NEED(type);
    return ice__term_cast(planner, term, type, false, out);
}

ice_error *ice__constant_nearest(const ice__planner *planner, const ice__term *constant,
                                 const ice__type *type, ice__nearest *out) {
    const ice__type *own = constant->type;
    *out = (ice__nearest){.comparable = true, .found = true, .value = constant->value};
    if (ice__type_equal(own, type)) return NULL;
    if (own->kind == ICE__STRING && (is_temporal(type) || type->kind == ICE__BINARY))
        return ice__cast_vector(planner->arena, planner->isa, &constant->value, 1, type, false,
                                &out->value);

    out->comparable = (ice__is_numeric(own) && ice__is_numeric(type)) ||
                      (is_moment(own) && is_moment(type)) ||
                      (own->kind == type->kind && ice__stored_as_integer(type));
    out->found = false;
    if (!out->comparable) return NULL;
    if (type->kind == ICE__DECIMAL && ice__is_float(own))
        ICE__TRY(ice__term_as_decimal(planner, constant, &constant));
    ICE__TRY(ice__cast_vector(planner->arena, planner->isa, &constant->value, 1, type, true,
                              &out->value));
    out->found = ice__is_valid(&out->value, 0);
    /* A fraction means the float that is nearest to it, so 0.1 equals a float32 of 0.1. */
    if (!out->found || (ice__is_float(type) && !ice__is_integer(own))) return NULL;

    ice__vector back;
    ICE__TRY(ice__cast_vector(planner->arena, planner->isa, &out->value, 1, constant->type, true,
                              &back));
    out->found = ice__is_valid(&back, 0);
    out->order = ice__cell_compare(&back, 0, &constant->value, 0);
    return NULL;
}

/* Gives a constant the type that disturbs `others` least. A float stays one beside integers. */
static ice_error *adapt(const ice__planner *planner, const ice__type *others,
                        const ice__term **term) {
    const ice__type *own = (*term)->type;
    if (others->kind == ICE__DECIMAL) return ice__term_as_decimal(planner, *term, term);
    bool may_take = (ice__is_integer(own) && ice__is_numeric(others)) ||
                    (ice__is_float(own) && ice__is_float(others)) ||
                    (own->kind == others->kind && is_temporal(own));
    if (!may_take || !is_value(*term)) return NULL;
    ice__nearest nearest;
    ICE__TRY(ice__constant_nearest(planner, *term, others, &nearest));
    if (!nearest.found || nearest.order) return NULL;
    return ice__term_constant(planner, &nearest.value, term);
}

/* Widens `*type` to hold the terms that are constant, or those that are not. */
static ice_error *widen(const ice__planner *planner, const ice__term *const *terms, size_t count,
                        bool constants, bool parses_text, const ice__type **type) {
    for (size_t i = 0; i < count; i++) {
        if ((terms[i]->kind == ICE__TERM_CONSTANT) != constants) continue;
        if (parses_text && terms[i]->type->kind == ICE__STRING) continue;
        ICE__TRY(ice__common_type(planner, *type, terms[i]->type, type));
    }
    return NULL;
}

ice_error *ice__terms_unify(const ice__planner *planner, const ice__term **terms, size_t count) {
    bool parses_text = false;
    for (size_t i = 0; i < count; i++) parses_text |= is_temporal(terms[i]->type);

    const ice__type *type = ICE__TYPE(NULL);
    ICE__TRY(widen(planner, terms, count, false, parses_text, &type));
    for (size_t i = 0; i < count; i++) /* a decimal constant does not make floats of the others */
        if (type->kind == ICE__NULL && terms[i]->type->kind == ICE__DECIMAL) type = terms[i]->type;
    for (size_t i = 0; i < count; i++)
        if (terms[i]->kind == ICE__TERM_CONSTANT) ICE__TRY(adapt(planner, type, &terms[i]));
    ICE__TRY(widen(planner, terms, count, true, parses_text, &type));

    for (size_t i = 0; i < count; i++) {
        ice__nearest parsed; /* a misspelt date is an error now, and not when a row meets it */
        if (parses_text && is_value(terms[i]) && terms[i]->type->kind == ICE__STRING)
            ICE__TRY(ice__constant_nearest(planner, terms[i], type, &parsed));
        ICE__TRY(ice__term_cast(planner, terms[i], type, false, &terms[i]));
    }
    return NULL;
}

ice_error *ice__constant_list(const ice__planner *planner, const ice__type *item_type,
                              const ice__vector *items, size_t count, const ice__term **out) {
    ice__piece *pieces;
    ICE__NEW(pieces, planner->arena, count);
    for (size_t i = 0; i < count; i++) pieces[i] = (ice__piece){&items[i], 0, 1};
    ice__vector all, list = {.type = ice__list_type(planner->arena, item_type),
                             .values = &(ice__span){0, (uint32_t)count},
                             .children = &all,
                             .item_count = count};
    ICE__NEED(list.type);
    ICE__TRY(count ? ice__vector_concat(planner->arena, pieces, count, &all)
                   : ice__vector_new(planner->arena, item_type, 0, &all));
    return ice__term_constant(planner, &list, out);
}

ice_error *ice__constant_items(const ice__planner *planner, const ice__term *list,
                               ice__vector *items, size_t *count) {
    ICE__TRY(ice__list_items(planner->arena, &list->value, 1, items, count));
    return ice__vector_flatten(planner->arena, items, *count, items);
}
