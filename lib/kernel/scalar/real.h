/* Functions of real numbers. Their arguments and results are float64. */
#pragma once

#include "kernel/call.h"

/* The options of ice__real_kernel. */
typedef struct ice__real_function {
    const char *name;
    double (*of)(double);
    double low, high; /* a value outside these is an error; NaN never is */
    bool not_at_zero;
} ice__real_function;

ICE__MUST_USE ice_error *ice__real_kernel(const ice__call *call);
ICE__MUST_USE ice_error *ice__power_kernel(const ice__call *call);
ICE__MUST_USE ice_error *ice__atan2_kernel(const ice__call *call);
/* To the number of places in an int64 argument, with halves away from zero. */
ICE__MUST_USE ice_error *ice__round_kernel(const ice__call *call);

typedef struct ice__real_loop_table {
    /* NaN is outside every range. */
    bool (*any_outside)(const double *values, const uint8_t *valid, size_t rows, double low,
                        double high);
    /* Applies one of the C library's functions, or gives false if there is no loop for it. */
    bool (*apply)(double (*function)(double), const double *values, const uint8_t *valid,
                  size_t rows, double *out);
    /* To a multiple of 1 / `power`, or with `coarse` of `power`. */
    void (*round)(const double *values, size_t rows, double power, bool coarse, double *out);
} ice__real_loop_table;

ICE__DECLARE_FOR_ISAS(ice__real_loop_table, ice__real_loops);
