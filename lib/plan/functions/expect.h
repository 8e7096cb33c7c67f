/* What the binds of text, temporal and nested functions share. */
#pragma once

#include "plan/coerce.h"

/* Checks the arguments against a letter each, the last of which repeats, and casts them:
 *
 *     s  text          b  text or binary    i  an integer, as int64    l  a list     m  a map
 *     T  a timestamp   d  that or a date    c  that or a time          w  any of the three
 *     v  an interval or a duration          .  anything */
ICE__MUST_USE ice_error *ice__expect(ice__signature *call, const char *letters);

/* All there is to say about many a function, as its row's `data` for ice__bind_plain. */
typedef struct ice__plain_function {
    const char *letters;
    const ice__type *type; /* NULL for the first argument's */
    ice__kernel kernel;
    const void *options;
} ice__plain_function;

ICE__MUST_USE ice_error *ice__bind_plain(ice__signature *call);
ICE__MUST_USE ice_error *ice__bind_as(ice__signature *call, ice__plain_function function);

/* A family's row for a plain function, and for one whose bind does more than ice__bind_plain. */
#define ICE__PLAIN_ROW(name, label, least, most, flags, parameters, ...)                           \
    ICE__ROW(name, label, least, most, flags, parameters, ice__bind_plain, __VA_ARGS__)
#define ICE__ROW(name, label, least, most, flags, parameters, bind, ...)                           \
    {                                                                                              \
        name, label, ICE__SCALAR, least, most, flags, bind,                                        \
            &(const ice__plain_function){__VA_ARGS__}, parameters                                  \
    }

/* Defines a kernel that calls the one of that name in the table for the instruction set. */
#define ICE__DISPATCHED(table, name)                                                               \
    static ice_error *name##_kernel(const ice__call *call) {                                       \
        return ICE__FOR_ISA(table, call->isa)->name(call);                                         \
    }

/* Drops optional arguments at the end that are the NULL constant, down to `least`. */
void ice__drop_absent(ice__signature *call, size_t least);
/* Puts a value in place of an argument that is absent or the NULL constant. */
ICE__MUST_USE ice_error *ice__default_argument(ice__signature *call, size_t arg,
                                               const ice__type *type, const void *value);
ICE__MUST_USE ice_error *ice__text_term(const ice__planner *planner, ice__string text,
                                        const ice__term **out);
/* Keeps a copy of the kernel's options. */
ICE__MUST_USE ice_error *ice__set_options(ice__signature *call, const void *options, size_t size);

/* Casts the second argument, and the first one's items or keys, to their common type. */
ICE__MUST_USE ice_error *ice__unify_with_items(ice__signature *call);

/* A unit of time in any spelling, as "minute" and "m". NULL if it is not one. */
const char *ice__unit_name(const char *spelling, const char **symbol);

/* An argument that is constant text, or else NULL. */
static inline const ice__string *ice__constant_string(const ice__term *term) {
    bool is_text = term->kind == ICE__TERM_CONSTANT && term->type->kind == ICE__STRING;
    return is_text && !ice__term_is_null(term) ? term->value.values : NULL;
}
