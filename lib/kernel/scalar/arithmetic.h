/* Kernels of arithmetic. Exact operands and their result have one storage: I64, U64 or I128. */
#pragma once

#include "kernel/call.h"

typedef enum ice__operator {
    ICE__ADD,
    ICE__SUBTRACT,
    ICE__MULTIPLY,
    ICE__DIVIDE, /* exact operands: rounded down */
    ICE__REMAINDER,
    ICE__SHIFT_LEFT,
    ICE__SHIFT_RIGHT,
    ICE__NEGATE,
    ICE__ABSOLUTE,
    ICE__SIGN
} ice__operator;

/* A kernel's options. */
typedef struct ice__arithmetic {
    ice__operator operation;
    bool always_fits; /* the operands are known to be too small to overflow */
    unsigned bits;    /* of an integer result: it is within 2^bits of zero */
} ice__arithmetic;

ICE__MUST_USE ice_error *ice__exact_arithmetic_kernel(const ice__call *call);
/* For float32 or float64, and any operator but a shift. */
ICE__MUST_USE ice_error *ice__float_arithmetic_kernel(const ice__call *call);

/* The loops take a unary operator's operand as both `left` and `right`. */
typedef struct ice__arithmetic_loop_table {
    /* False if some row, NULL or not, is beyond these loops: it may overflow, or divide by zero. */
    bool (*i64)(ice__operator operation, const ice__vector *left, const ice__vector *right,
                size_t rows, int64_t *out);
    void (*f32)(ice__operator operation, const ice__vector *left, const ice__vector *right,
                size_t rows, float *out);
    void (*f64)(ice__operator operation, const ice__vector *left, const ice__vector *right,
                size_t rows, double *out);
} ice__arithmetic_loop_table;

ICE__DECLARE_FOR_ISAS(ice__arithmetic_loop_table, ice__arithmetic_loops);
