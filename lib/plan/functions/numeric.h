/* What the binds of numeric functions share. Booleans and NULL pass for integers. */
#pragma once

#include "plan/coerce.h"

static inline ice_error *ice__check_kinds(const ice__signature *call, ice__kind last,
                                          const char *wanted) {
    for (size_t i = 0; i < call->arg_count; i++)
        if (call->args[i]->type->kind > last) return ice__wrong_type(call, i, wanted);
    return NULL;
}

static inline ice_error *ice__check_numbers(const ice__signature *call) {
    return ice__check_kinds(call, ICE__DECIMAL, "a number");
}

static inline ice_error *ice__check_integers(const ice__signature *call) {
    return ice__check_kinds(call, ICE__UINT64, "an integer");
}

static inline ice_error *ice__cast_arguments(ice__signature *call, const ice__type *type) {
    for (size_t i = 0; i < call->arg_count; i++) ICE__TRY(ice__cast_argument(call, i, type));
    return NULL;
}
