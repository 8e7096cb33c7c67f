/* Casts of vectors. */
#pragma once

#include "kernel/call.h"
#include "kernel/scalar/exact.h"

typedef enum ice__castability {
    ICE__NEVER_CASTS,
    ICE__MAY_CAST,
    ICE__ALWAYS_CASTS
} ice__castability;

/* Whether there is a cast between two types, and whether it takes every value. */
ice__castability ice__castability_of(const ice__type *from, const ice__type *to);

/* Casts a flat vector, of a type that may cast. A value that does not convert is an error or, with
 * `or_null`, a NULL. The result may share memory with the input. */
ICE__MUST_USE ice_error *ice__cast_vector(ice__arena *arena, ice__isa isa, const ice__vector *in,
                                          size_t rows, const ice__type *type, bool or_null,
                                          ice__vector *out);

/* The options are NULL, or an ice__rounding for numbers in place of the cast's own. */
ICE__MUST_USE ice_error *ice__cast_kernel(const ice__call *call);
ICE__MUST_USE ice_error *ice__try_cast_kernel(const ice__call *call);

/* Numbers convert by way of int64 or double. A loop that gives false has met a value, NULL or not,
 * that it cannot convert. An output may be an input of its own width. */
typedef struct ice__convert_loop_table {
    bool (*within)(const int64_t *values, size_t rows, int64_t low, int64_t high);
    /* Multiplies, and keeps the low `width` bytes. */
    void (*narrow)(const int64_t *values, size_t rows, int64_t factor, size_t width, void *out);
    void (*to_double)(const int64_t *values, size_t rows, double divisor, double *out);
    /* Rounds value * factor, if all those are within 2^50 of zero. */
    bool (*from_double)(const double *values, size_t rows, double factor, ice__rounding rounding,
                        int64_t *out);
    void (*from_float)(const float *values, size_t rows, double *out);
    bool (*to_float)(const double *values, size_t rows, float *out);
    /* These read the rows from `row` on, which is not 0, as long as they are plain digits within
     * the limits, or YYYY-MM-DD. They give the first that is not. */
    size_t (*read_integers)(const ice__string *texts, size_t row, size_t rows, ice__limits limits,
                            size_t width, void *out);
    size_t (*read_dates)(const ice__string *texts, size_t row, size_t rows, int32_t *out);
} ice__convert_loop_table;

ICE__DECLARE_FOR_ISAS(ice__convert_loop_table, ice__convert_loops);
