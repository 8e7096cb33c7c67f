/* Icicle's values as terms: their errors, their parts, and their plain form. */
#include "lang/icicle/lower.h"

static icicle__term error_code(icicle__builder *b, unsigned error) {
    return icicle__cast(b, NUMBER(error), ICE__TYPE(INT8));
}

static bool is_one_error(unsigned errors) {
    return errors <= ICICLE__ANY_ERROR && __builtin_popcount(errors) == 1;
}

icicle__value icicle__or_error(icicle__builder *b, icicle__term data, ice__icicle_error error) {
    return (icicle__value){data, 1U << error, error_code(b, error)};
}

icicle__value icicle__with_errors(icicle__builder *b, icicle__term data, unsigned errors,
                                  icicle__term code) {
    return (icicle__value){
        data, errors, is_one_error(errors) ? error_code(b, (unsigned)__builtin_ctz(errors)) : code};
}

icicle__term icicle__code_of(icicle__builder *b, icicle__value value) {
    return value.errors ? value.code : error_code(b, 0);
}

icicle__value icicle__unless_failed(icicle__builder *b, icicle__value result,
                                    const icicle__value *parts, size_t count, bool propagated) {
    for (const icicle__value *part = parts + count; part-- > parts;) {
        if (!part->errors) continue;
        unsigned errors = result.errors | part->errors;
        icicle__term code = part->code;
        if (result.errors && !is_one_error(errors))
            code = APPLY("cases", APPLY("isnull", part->data), code, result.code);
        result = (icicle__value){
            propagated ? result.data : APPLY("unless_null", result.data, part->data), errors, code};
    }
    return result;
}

icicle__term icicle__compose(icicle__builder *b, const icicle__type *type, icicle__term tag,
                             const icicle__term *parts) {
    const ice__type *storage = icicle__column_type(b, type);
    if (storage->kind == ICE__LIST) storage = ice__item_type(storage);
    ice__schema fields = storage->children;
    icicle__term *values = icicle__new(b, fields.count, sizeof *values);
    const char **names = icicle__new(b, fields.count, sizeof(void *));
    if (b->error) return NO_VALUE;
    size_t tags = fields.count - icicle__resolve(type)->count;
    for (size_t i = 0; i < fields.count; i++) {
        names[i] = fields.fields[i].name;
        values[i] = i < tags ? tag : parts[i - tags];
        if (!values[i].expr) values[i] = icicle__cast(b, NO_VALUE, fields.fields[i].type);
    }
    return icicle__apply(b, "struct", values, names, fields.count);
}

icicle__term icicle__part_of(icicle__builder *b, icicle__term whole, const icicle__type *type,
                             size_t index) {
    return FIELD(whole, icicle__part_name(type, index, false));
}

icicle__term icicle__unit(icicle__builder *b) {
    return icicle__cast(b, NUMBER(1), ICE__TYPE(UINT8));
}

icicle__term icicle__midnight(icicle__builder *b, int64_t days) {
    return icicle__cast(b, NUMBER(days * 86400), ICE__TYPE(TIMESTAMP));
}

/* ---- The plain form -------------------------------------------------------------------------- */

static icicle__term whole_product(icicle__builder *b, const icicle__type *type,
                                  const icicle__term *parts) {
    icicle__term whole = icicle__compose(b, type, NO_VALUE, parts);
    for (size_t i = 0; i < type->count; i++) whole = APPLY("unless_null", whole, parts[i]);
    return whole;
}

static icicle__term collection_from_plain(icicle__builder *b, icicle__term plain,
                                          const icicle__type *type) {
    bool is_map = type->kind == ICICLE__GROUP;
    icicle__term lists[] = {is_map ? APPLY("keys", plain) : plain,
                            is_map ? APPLY("values", plain) : plain};
    const icicle__frame *items = icicle__frame_over(b, plain.frame, lists[0]);
    for (size_t i = 0; i < type->count; i++)
        lists[i] = icicle__from_plain(b, icicle__as_items(b, lists[i], items), type->parts[i]);
    icicle__term list = APPLY(
        "complete", icicle__as_list(b, is_map ? whole_product(b, type, lists) : lists[0], items));
    return is_map ? APPLY("sort", list) : list;
}

icicle__term icicle__from_plain(icicle__builder *b, icicle__term plain, const icicle__type *type) {
    type = icicle__resolve(type);
    if (type->kind == ICICLE__DOUBLE) return APPLY("finite", plain);
    if (type->kind == ICICLE__TIME) return APPLY("truncate", plain, TEXT("s"));
    if (type->kind == ICICLE__UNIT) return APPLY("unless_null", icicle__unit(b), plain);
    if (!type->count) return plain;
    if (type->kind == ICICLE__ARRAY || type->kind == ICICLE__GROUP)
        return collection_from_plain(b, plain, type);
    icicle__term *parts = icicle__new(b, type->count, sizeof *parts);
    if (!parts) return plain;
    if (type->kind == ICICLE__OPTION) {
        parts[0] = icicle__from_plain(b, plain, type->parts[0]);
        return icicle__compose(b, type, APPLY("notnull", parts[0]), parts);
    }
    for (size_t i = 0; i < type->count; i++)
        parts[i] =
            icicle__from_plain(b, FIELD(plain, icicle__part_name(type, i, true)), type->parts[i]);
    return APPLY("unless_null", whole_product(b, type, parts), plain);
}

static icicle__term part_to_plain(icicle__builder *b, icicle__term data, const icicle__type *type,
                                  size_t index) {
    return icicle__to_plain(b, icicle__part_of(b, data, type, index), type->parts[index]);
}

static icicle__term product_to_plain(icicle__builder *b, icicle__term data,
                                     const icicle__type *type) {
    icicle__term *parts = icicle__new(b, type->count, sizeof *parts);
    const char **names = icicle__new(b, type->count, sizeof(void *));
    if (b->error) return data;
    for (size_t i = 0; i < type->count; i++) {
        parts[i] = part_to_plain(b, data, type, i);
        names[i] = icicle__part_name(type, i, true);
    }
    return APPLY("unless_null", icicle__apply(b, "struct", parts, names, type->count), data);
}

icicle__term icicle__to_plain(icicle__builder *b, icicle__term data, const icicle__type *type) {
    icicle__type_kind kind = icicle__kind_of(type);
    type = icicle__resolve(type);
    if (kind == ICICLE__UNIT) return APPLY("unless_null", BOOLEAN(true), data);
    if (kind == ICICLE__ERROR) return APPLY("icicle_text", data);
    if (kind < ICICLE__OPTION) return data;
    if (kind == ICICLE__OPTION ||
        (kind == ICICLE__SUM && icicle__kind_of(type->parts[0]) == ICICLE__ERROR))
        return part_to_plain(b, data, type, type->count - 1);
    if (kind != ICICLE__ARRAY && kind != ICICLE__GROUP) return product_to_plain(b, data, type);
    const icicle__frame *frame = icicle__frame_over(b, data.frame ? data.frame : &b->rows, data);
    icicle__term items = icicle__as_items(b, data, frame);
    if (kind == ICICLE__ARRAY)
        return icicle__as_list(b, icicle__to_plain(b, items, type->parts[0]), frame);
    if (!icicle__is_plain_map(type))
        return icicle__as_list(b, product_to_plain(b, items, type), frame);
    return APPLY("map_from", icicle__as_list(b, part_to_plain(b, items, type, 0), frame),
                 icicle__as_list(b, part_to_plain(b, items, type, 1), frame));
}
