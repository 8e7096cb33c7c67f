/* Writing one value is a long chain of multiplications, each waiting for the last. Here every step
 * is a loop over a block of values, so the chains overlap, and most of the steps vectorise. */
#include "column/format_block.h"

#include <math.h>

#include "column/cell.h"
#include "column/format_steps.h"

#define HUNDRED_MILLION 100000000

typedef struct block {
    const ice__vector *vector;
    size_t first, count, margin;
    ice__slots *slots;
} block;

typedef uint32_t numbers[ICE__SLOT_COUNT];
typedef uint64_t digits[ICE__SLOT_COUNT];

ICE__INLINE char *start_of(block self, size_t i) { return self.slots->text[i] + self.margin; }

ICE__INLINE void end_at(block self, size_t i, const char *end) {
    self.slots->lengths[i] = (uint8_t)(end - start_of(self, i));
}

ICE__INLINE char *put_sign(char *out, bool is_negative) {
    *out = '-';
    return out + is_negative;
}

ICE__INLINE uint16_t two_digits(uint16_t value) {
    uint16_t tens = value / 10;
    return (uint16_t)(tens | (uint16_t)(value - tens * 10) << 8);
}

/* ice__eight_digits of each number, in lanes as narrow as each step allows. */
ICE__INLINE void find_digits(const uint32_t *restrict values, size_t count,
                             uint64_t *restrict out) {
    numbers halves;
    for (size_t i = 0; i < count; i++) halves[i] = values[i] / 10000 | values[i] % 10000 << 16;
    const uint16_t *fours = (const uint16_t *)halves;
    uint16_t *pairs = (uint16_t *)out;
    for (size_t i = 0; i < 2 * count; i++) {
        pairs[2 * i] = two_digits(fours[i] / 100);
        pairs[2 * i + 1] = two_digits(fours[i] % 100);
    }
}

static void format_each(block self) {
    for (size_t i = 0; i < self.count; i++)
        end_at(self, i, ice__format_entry(start_of(self, i), self.vector, self.first + i));
}

/* Gives the sizes of the values, and a number that none of those is above. */
ICE__INLINE uint64_t find_sizes(const int64_t *values, size_t count, uint64_t *sizes) {
    uint64_t bound = 0;
    for (size_t i = 0; i < count; i++)
        bound |= sizes[i] = values[i] < 0 ? -(uint64_t)values[i] : (uint64_t)values[i];
    return bound;
}

/* Counts and codes, the commonest integers, have no sign and fit one word. False for any other. */
static bool format_counts(block self, const int64_t *values) {
    numbers counts, lengths;
    digits words;
    uint64_t bound = 0;
    for (size_t i = 0; i < self.count; i++)
        bound |= (uint64_t)values[i], counts[i] = (uint32_t)values[i];
    if (bound >= HUNDRED_MILLION) return false;
    find_digits(counts, self.count, words);
    for (size_t i = 0; i < self.count; i++) {
        int32_t n = (int32_t)counts[i];
        lengths[i] = (uint32_t)(1 + (n > 9) + (n > 99) + (n > 999) + (n > 9999) + (n > 99999) +
                                (n > 999999) + (n > 9999999));
    }
    for (size_t i = 0; i < self.count; i++)
        words[i] = (words[i] | 0x3030303030303030) >> (uint64_t)(64 - 8 * lengths[i]);
    for (size_t i = 0; i < self.count; i++) self.slots->lengths[i] = (uint8_t)lengths[i];
#pragma GCC unroll 4
    for (size_t i = 0; i < self.count; i++) memcpy(start_of(self, i), &words[i], sizeof *words);
    return true;
}

static void format_integers(block self, const int64_t *values) {
    if (format_counts(self, values)) return;
    digits sizes, low, middle;
    numbers lows, middles;
    if (find_sizes(values, self.count, sizes) < HUNDRED_MILLION) {
        for (size_t i = 0; i < self.count; i++) lows[i] = (uint32_t)sizes[i];
        find_digits(lows, self.count, low);
        for (size_t i = 0; i < self.count; i++)
            end_at(self, i,
                   ice__put_significant(put_sign(start_of(self, i), values[i] < 0), low[i]));
        return;
    }
    for (size_t i = 0; i < self.count; i++) {
        lows[i] = (uint32_t)(sizes[i] % HUNDRED_MILLION);
        middles[i] = (uint32_t)(sizes[i] / HUNDRED_MILLION % HUNDRED_MILLION);
        sizes[i] /= (uint64_t)HUNDRED_MILLION * HUNDRED_MILLION;
    }
    find_digits(lows, self.count, low);
    find_digits(middles, self.count, middle);
    for (size_t i = 0; i < self.count; i++) {
        char *out = put_sign(start_of(self, i), values[i] < 0);
        if (sizes[i])
            out = ice__put_digits(ice__format_u64(out, sizes[i]), middle[i], 8);
        else if (middle[i])
            out = ice__put_significant(out, middle[i]);
        end_at(self, i,
               sizes[i] | middle[i] ? ice__put_digits(out, low[i], 8)
                                    : ice__put_significant(out, low[i]));
    }
}

static void format_decimals(block self, const int64_t *values, unsigned scale) {
    digits sizes, whole, fraction;
    numbers wholes, fractions;
    uint64_t one = (uint64_t)ice__power_of_ten(scale);
    if (scale > 8 || find_sizes(values, self.count, sizes) / one >= HUNDRED_MILLION) {
        format_each(self);
        return;
    }
    for (size_t i = 0; i < self.count; i++) {
        wholes[i] = (uint32_t)(sizes[i] / one);
        fractions[i] = (uint32_t)(sizes[i] % one);
    }
    find_digits(wholes, self.count, whole);
    find_digits(fractions, self.count, fraction);
    for (size_t i = 0; i < self.count; i++)
        end_at(self, i,
               ice__put_fixed(put_sign(start_of(self, i), values[i] < 0), whole[i], fraction[i],
                              scale));
}

/* Most floats in data were once typed, with few places. If one with seven digits before the point
 * and eight after reads back the same, that is its shortest form, since no two numbers of fifteen
 * digits are the same float. Marks the floats for which that is so, and counts them. */
static size_t split_short_floats(const double *values, size_t count, uint32_t *restrict wholes,
                                 uint32_t *restrict fractions, uint32_t *restrict is_short) {
    uint32_t found = 0;
    for (size_t i = 0; i < count; i++) {
        double size = fabs(values[i]), tried = (size >= 1e-4) & (size < 1e7) ? size : 0;
        double scaled = tried * 1e8 + 0x1p52 - 0x1p52;
        int32_t whole = (int32_t)tried;
        wholes[i] = (uint32_t)whole;
        fractions[i] = (uint32_t)(int32_t)(scaled - whole * 1e8);
        found += is_short[i] = (uint32_t)(int32_t)(scaled / 1e8 == size ? 1.0 : 0.0);
    }
    return found;
}

static void format_doubles(block self, const double *values) {
    numbers fronts, backs, is_short;
    digits front, back;
    int points[ICE__SLOT_COUNT];
    uint8_t lasts[ICE__SLOT_COUNT];
    bool all_short = split_short_floats(values, self.count, fronts, backs, is_short) == self.count;
    for (size_t i = 0; !all_short && i < self.count; i++) {
        if (is_short[i] || !isfinite(values[i])) continue;
        ice__float_numbers found =
            ice__numbers_of_float(ice__load_u64(&values[i]) << 1 >> 1, 52, 1023);
        fronts[i] = found.front, backs[i] = found.back;
        lasts[i] = (uint8_t)found.last, points[i] = found.point;
    }
    find_digits(fronts, self.count, front);
    find_digits(backs, self.count, back);
    for (size_t i = 0; i < self.count; i++) {
        char *out = put_sign(start_of(self, i), ice__load_u64(&values[i]) >> 63);
        if (is_short[i])
            out = ice__put_fixed(out, front[i], back[i], 8) - 8 + ice__trimmed_count(back[i]);
        else if (isfinite(values[i]))
            out = ice__put_float(out, front[i], back[i], lasts[i], points[i]);
        else
            out = ice__format_f64(start_of(self, i), values[i]);
        end_at(self, i, out);
    }
}

/* False unless all the years are from 1 to 9999. */
ICE__INLINE bool find_date_digits(const int32_t *days, size_t count, uint64_t *out) {
    const int32_t first_day = ice__near_days_from_civil(1, 1, 1),
                  end = ice__near_days_from_civil(10000, 1, 1);
    numbers dates;
    uint32_t outside = 0;
    for (size_t i = 0; i < count; i++) {
        outside |= (uint32_t)(days[i] < first_day) | (uint32_t)(days[i] >= end);
        dates[i] = ice__date_number(ice__civil_from_near_days(days[i]));
    }
    find_digits(dates, count, out);
    return !outside;
}

static bool format_dates(block self, const int32_t *days) {
    digits date;
    if (!find_date_digits(days, self.count, date)) return false;
    for (size_t i = 0; i < self.count; i++)
        end_at(self, i, ice__put_date(start_of(self, i), date[i]));
    return true;
}

static bool format_timestamps(block self, const int64_t *ticks, ice__unit unit, bool is_instant) {
    int32_t days[ICE__SLOT_COUNT];
    numbers clocks, fractions, lasts;
    digits date, clock, fraction;
    for (size_t i = 0; i < self.count; i++) {
        int64_t seconds = ice__split_ticks(ticks[i], unit, &fractions[i]);
        int64_t day = ice__floor_div(seconds, ICE__SECONDS_PER_DAY);
        if (day != (int32_t)day) return false;
        days[i] = (int32_t)day;
        clocks[i] = (uint32_t)(seconds - day * ICE__SECONDS_PER_DAY);
    }
    for (size_t i = 0; i < self.count; i++) {
        clocks[i] = ice__clock_number(clocks[i]);
        lasts[i] = fractions[i] % 10;
        fractions[i] /= 10;
    }
    if (!find_date_digits(days, self.count, date)) return false;
    find_digits(clocks, self.count, clock);
    find_digits(fractions, self.count, fraction);
    for (size_t i = 0; i < self.count; i++) {
        char *out = ice__put_date(start_of(self, i), date[i]);
        *out = ' ';
        end_at(self, i,
               ice__put_zone(ice__put_clock(out + 1, clock[i], fraction[i], lasts[i]), is_instant));
    }
    return true;
}

static void format(const ice__vector *vector, size_t first, size_t count, size_t margin,
                   ice__slots *out) {
    const ice__type *type = vector->type;
    if (type->storage == ICE__TEXT || ice__is_nested(type)) {
        memset(out->lengths, ICE__NOT_IN_SLOT, count);
        return;
    }
    block self = {vector, first, count, margin, out};
    const void *values = (const char *)vector->values + first * type->width;
    if (type->kind == ICE__INT32) {
        int64_t wide[ICE__SLOT_COUNT];
        for (size_t i = 0; i < count; i++) wide[i] = ((const int32_t *)values)[i];
        format_integers(self, wide);
    } else if (type->storage == ICE__I64 && ice__is_numeric(type)) {
        if (type->scale)
            format_decimals(self, values, type->scale);
        else
            format_integers(self, values);
    } else if (type->kind == ICE__FLOAT64) {
        format_doubles(self, values);
    } else if (!(type->kind == ICE__DATE && format_dates(self, values)) &&
               !(type->kind == ICE__TIMESTAMP &&
                 format_timestamps(self, values, type->unit, type->zone))) {
        format_each(self);
    }
}

const ice__block_writer ICE__FOR_THIS_ISA(ice__block_writers) = {format};
