#include "column/cell.h"

#include <math.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
#define CELL(T, vector, row) (((const T *)(vector)->values)[ice__entry(vector, row)])

ice__i128 ice__power_of_ten(unsigned exponent) {
#define NINE_FROM(p)                                                                               \
    (p), (p)*10, (p)*100, (p)*1000, (p)*10000, (p)*100000, (p)*1000000, (p)*10000000, (p)*100000000
#define BILLION ((ice__i128)1000000000)
    static const ice__i128 powers[ICE__MAX_DECIMAL_DIGITS + 1] = {
        NINE_FROM((ice__i128)1),
        NINE_FROM(BILLION),
        NINE_FROM(BILLION * BILLION),
        NINE_FROM(BILLION * BILLION * BILLION),
        BILLION * BILLION * BILLION * BILLION,
        BILLION * BILLION * BILLION * BILLION * 10,
        BILLION * BILLION * BILLION * BILLION * 100};
    return powers[exponent];
}

ice__i128 ice__cell_integer(const ice__vector *vector, size_t row) {
    switch (vector->type->storage) {
#define READ_INTEGER(STORAGE, T)                                                                   \
    case ICE__##STORAGE: return CELL(T, vector, row);
        ICE__INTEGER_STORAGES(READ_INTEGER)
        READ_INTEGER(I128, ice__i128)
    default: return 0;
    }
}

double ice__cell_double(const ice__vector *vector, size_t row) {
    if (vector->type->storage == ICE__F64) return CELL(double, vector, row);
    if (vector->type->storage == ICE__F32) return CELL(float, vector, row);
    return (double)ice__cell_integer(vector, row) / (double)ice__power_of_ten(vector->type->scale);
}

static int compare_lists(const ice__vector *a, ice__span a_span, const ice__vector *b,
                         ice__span b_span) {
    for (size_t i = 0; i < ICE__MIN(a_span.length, b_span.length); i++) {
        int order = ice__cell_compare(a->children, a_span.start + i, b->children, b_span.start + i);
        if (order) return order;
    }
    return ORDER(a_span.length, b_span.length);
}

int ice__cell_compare(const ice__vector *a, size_t a_row, const ice__vector *b, size_t b_row) {
    bool a_valid = ice__is_valid(a, a_row), b_valid = ice__is_valid(b, b_row);
    if (!a_valid || !b_valid) return b_valid - a_valid;
    switch (a->type->storage) {
    case ICE__F32:
    case ICE__F64: {
        double x = ice__cell_double(a, a_row), y = ice__cell_double(b, b_row);
        return isnan(x) || isnan(y) ? !isnan(y) - !isnan(x) : ORDER(x, y);
    }
    case ICE__TEXT:
        return ice__string_compare(&CELL(ice__string, a, a_row), &CELL(ice__string, b, b_row));
    case ICE__CALENDAR: {
        ice__i128 x = ice__interval_length(CELL(ice__interval, a, a_row));
        ice__i128 y = ice__interval_length(CELL(ice__interval, b, b_row));
        return ORDER(x, y);
    }
    case ICE__SPAN:
        return compare_lists(a, CELL(ice__span, a, a_row), b, CELL(ice__span, b, b_row));
    case ICE__FIELDS:
        for (size_t i = 0; i < a->type->children.count; i++) {
            int order = ice__cell_compare(&a->children[i], ice__entry(a, a_row), &b->children[i],
                                          ice__entry(b, b_row));
            if (order) return order;
        }
        return 0;
    default: {
        ice__i128 x = ice__cell_integer(a, a_row), y = ice__cell_integer(b, b_row);
        return ORDER(x, y);
    }
    }
}

void ice__cell_digest(ice__digest *digest, const ice__vector *vector, size_t row) {
    const ice__type *type = vector->type;
    size_t entry = ice__entry(vector, row);
    ice__digest_number(digest, ice__is_valid(vector, row));
    if (!ice__is_valid(vector, row)) return;
    if (type->storage == ICE__TEXT) {
        const ice__string *string = &CELL(ice__string, vector, row);
        ice__digest_bytes(digest, ice__string_bytes(string), string->length);
    } else if (type->storage == ICE__SPAN) {
        ice__span span = CELL(ice__span, vector, row);
        ice__digest_number(digest, span.length);
        for (size_t i = 0; i < span.length; i++)
            ice__cell_digest(digest, vector->children, span.start + i);
    } else if (type->storage == ICE__FIELDS) {
        for (size_t i = 0; i < type->children.count; i++)
            ice__cell_digest(digest, &vector->children[i], entry);
    } else {
        ice__digest_bytes(digest, (const char *)vector->values + entry * type->width, type->width);
    }
}
