/* Functions of real numbers that vectorise. */
#include <float.h>
#include <math.h>

#include "kernel/scalar/lanes.h"
#include "kernel/scalar/real.h"

static bool any_outside(const double *values, size_t rows, double low, double high) {
    uint64_t outside = 0;
    ICE__EACH_ROW(rows, outside |= values[row] < low || values[row] > high ? UINT64_MAX : 0);
    return outside;
}

static bool apply(double (*function)(double), const double *values, size_t rows, double *out) {
    if (function != sqrt) return false;
    ICE__EACH_ROW(rows, out[row] = sqrt(values[row]));
    return true;
}

static void round_to(const double *values, size_t rows, double power, bool coarse, double *out) {
    if (coarse) {
        ICE__EACH_ROW(rows, double count = ice__round_half_away(values[row] / power);
                      out[row] = count == 0 ? count : count * power);
    } else {
        /* A value too large to scale has no such places to lose. */
        ICE__EACH_ROW(rows, double count = ice__round_half_away(values[row] * power);
                      out[row] = fabs(count) <= DBL_MAX ? count / power : values[row]);
    }
}

const ice__real_loop_table ICE__FOR_THIS_ISA(ice__real_loops) = {any_outside, apply, round_to};
