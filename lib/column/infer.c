/* The rules by which values decide a column's type. */
#include "column/infer.h"

#include <math.h>

unsigned ice__numeral_readings(const ice__numeral *numeral, int64_t *integer, double *real) {
    if (!numeral->is_integer) {
        *real = ice__numeral_to_double(numeral);
        return isinf(*real) ? 0 : ICE__READS_AS_FLOAT64;
    }
    if (!ice__numeral_to_int64(numeral, integer)) return 0;
    if (numeral->digits > (uint64_t)1 << 53) return ICE__READS_AS_INT64;
    *real = numeral->negative ? -(double)numeral->digits : (double)numeral->digits;
    return ICE__READS_AS_INT64 | ICE__READS_AS_FLOAT64;
}

unsigned ice__moment_readings(const ice__moment *moment, int64_t *microseconds) {
    if (moment->irregular || moment->truncated || moment->nanoseconds % 1000) return 0;
    if (!ice__moment_ticks(moment, 1000000, microseconds)) return 0;
    if (moment->has_offset) return ICE__READS_AS_INSTANT;
    return ICE__READS_AS_TIMESTAMP | (moment->has_time ? 0 : ICE__READS_AS_DATE);
}

const ice__type *ice__type_of_readings(unsigned readings) {
    static const ice__type instant = {.kind = ICE__TIMESTAMP,
                                      .storage = ICE__I64,
                                      .width = sizeof(int64_t),
                                      .unit = ICE__MICROSECONDS,
                                      .zone = "UTC"};
    if (readings & ICE__READS_AS_BOOL) return ICE__TYPE(BOOL);
    if (readings & ICE__READS_AS_INT64) return ICE__TYPE(INT64);
    if (readings & ICE__READS_AS_FLOAT64) return ICE__TYPE(FLOAT64);
    if (readings & ICE__READS_AS_DATE) return ICE__TYPE(DATE);
    if (readings & ICE__READS_AS_TIMESTAMP) return ICE__TYPE(TIMESTAMP);
    return readings & ICE__READS_AS_INSTANT ? &instant : ICE__TYPE(STRING);
}
