#include "io/sample.h"

#include "column/cell.h"

void ice__statistics_sample(ice__column_statistics *out, const ice__source *source,
                            const ice__vector *values, size_t start, size_t count) {
    for (size_t row = start; row < start + count; row++) {
        double value = ice__cell_double(values, row);
        if (!ice__is_valid(values, row) || !__builtin_isfinite(value)) continue;
        out->low = out->has_range ? ICE__MIN(out->low, value) : value;
        out->high = out->has_range ? ICE__MAX(out->high, value) : value;
        out->has_range = true;
    }
    if (out->has_range && ice__is_integer(values->type))
        out->distinct = ICE__MIN(out->high - out->low + 1, source->estimated_rows);
}
