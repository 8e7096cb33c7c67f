/* Arithmetic that never fails: where there is no result, it gives NULL. */
#pragma once

#include "kernel/call.h"

typedef enum ice__partial_operation {
    ICE__TRY_ADD,
    ICE__TRY_SUBTRACT,
    ICE__TRY_MULTIPLY,
    ICE__TRY_DIVIDE /* towards zero */
} ice__partial_operation;

/* A function of the C library. One of the two is set. */
typedef struct ice__math_function {
    const char *name;
    double (*of_one)(double);
    double (*of_two)(double, double);
} ice__math_function;

/* NULL if there is none. */
const ice__math_function *ice__math_function_find(const char *name);

ice_error *ice__partial_integers(const ice__call *call); /* options: ice__partial_operation */
ice_error *ice__call_math(const ice__call *call);        /* options: ice__math_function */
ice_error *ice__keep_finite(const ice__call *call);
/* The first argument, wherever none is NULL. */
ice_error *ice__unless_null(const ice__call *call);
/* The first argument. Sees NULLs, and fails on one with the second argument as its message. */
ice_error *ice__require_value(const ice__call *call);
