#include "kernel/aggregate/exact_sum.h"

#include <math.h>

/* Bit 0 stands for the least subnormal. Doubles span 2,098 bits, and weights and counts the rest.
 */
#define LEAST_EXPONENT (-1074)
#define LIMBS 36
#define MANTISSA_BITS 52
/* A sum that stands for more than this many doubles is rounded to them in a comoment. */
#define MOST_PARTS 4

struct ice__long_sum {
    uint64_t limbs[LIMBS]; /* two's complement, the least first */
    int64_t nans, infinities[2];
    bool is_kept;
};

static void add_long(ice__long_sum *sum, double value, int64_t times) {
    if (!isfinite(value)) {
        *(isnan(value) ? &sum->nans : &sum->infinities[value < 0]) += times;
        return;
    }
    uint64_t bits = ice__load_u64(&value), exponent = bits >> MANTISSA_BITS & 0x7FF;
    uint64_t mantissa = (bits & (((uint64_t)1 << MANTISSA_BITS) - 1)) | (uint64_t)(exponent != 0)
                                                                            << MANTISSA_BITS;
    size_t place = exponent - (exponent != 0), shift = place % 64;
    ice__u128 size = (ice__u128)mantissa * (times < 0 ? -(uint64_t)times : (uint64_t)times);
    uint64_t parts[] = {(uint64_t)(size << shift), (uint64_t)(size << shift >> 64),
                        (uint64_t)(size >> 64 >> 1 >> (63 - shift))};
    bool subtracts = (value < 0) != (times < 0);
    ice__i128 carry = 0;
    for (size_t i = 0, limb = place / 64; limb < LIMBS && (i < 3 || carry); i++, limb++) {
        ice__i128 part = i < 3 ? parts[i] : 0;
        carry += sum->limbs[limb] + (subtracts ? -part : part);
        sum->limbs[limb] = (uint64_t)carry;
        carry >>= 64;
    }
}

static bool is_finite(const ice__long_sum *sum) {
    return !sum->nans && !sum->infinities[0] && !sum->infinities[1];
}

static double round_long(const ice__long_sum *sum) {
    if (sum->nans || (sum->infinities[0] && sum->infinities[1])) return NAN;
    if (!is_finite(sum)) return sum->infinities[0] ? INFINITY : -INFINITY;
    bool negative = sum->limbs[LIMBS - 1] >> 63, carry = negative;
    uint64_t size[LIMBS];
    size_t top = 1, bottom = LIMBS;
    for (size_t i = 0; i < LIMBS; i++) {
        size[i] = (negative ? ~sum->limbs[i] : sum->limbs[i]) + carry;
        carry &= !size[i];
        if (size[i]) top = ICE__MAX(top, i), bottom = ICE__MIN(bottom, i);
    }
    /* The lowest bit says whether any lies below it, which is all that rounding needs to know. */
    ice__u128 leading = (ice__u128)size[top] << 64 | size[top - 1] | (bottom + 1 < top);
    double value = ldexp((double)leading, 64 * ((int)top - 1) + LEAST_EXPONENT);
    return negative ? -value : value;
}

static ice__long_sum whole_of(const ice__exact_sum *sum) {
    ice__long_sum whole = sum->rest ? *sum->rest : (ice__long_sum){0};
    add_long(&whole, sum->high, 1);
    add_long(&whole, sum->low, 1);
    return whole;
}

ice_error *ice__exact_sum_add_rest(ice__exact_sum *sum, ice__memory *memory, double value,
                                   int64_t times) {
    if (!sum->rest || sum->rest->is_kept) {
        ice__long_sum *own = ice__alloc_zeroed(memory, 1, sizeof *own);
        ICE__NEED(own);
        if (sum->rest) *own = *sum->rest;
        own->is_kept = false;
        sum->rest = own;
    }
    add_long(sum->rest, value, times);
    return NULL;
}

ice_error *ice__exact_sum_add_times(ice__exact_sum *sum, ice__memory *memory, double value,
                                    int64_t times) {
    double product = value * (double)times;
    if (!(fabs(product) < ICE__LARGEST_SHORT_ADDEND) || fabs((double)times) >= 0x1p53)
        return ice__exact_sum_add_rest(sum, memory, value, times);
    ICE__TRY(ice__exact_sum_add(sum, memory, product, 1));
    return ice__exact_sum_add(sum, memory, fma(value, (double)times, -product), 1);
}

double ice__exact_sum_value(const ice__exact_sum *sum) {
    if (!sum->rest) return sum->high + sum->low;
    ice__long_sum whole = whole_of(sum);
    return round_long(&whole);
}

/* Doubles that add up to a sum: each is the nearest to what those before it leave. */
typedef struct expansion {
    double parts[MOST_PARTS];
    size_t count;
} expansion;

static expansion expand(const ice__exact_sum *sum) {
    expansion out = {{sum->high}};
    if (!sum->rest) {
        out.parts[1] = ice__add_with_error(&out.parts[0], sum->low);
        out.count = out.parts[1] != 0 ? 2 : 1;
        return out;
    }
    ice__long_sum whole = whole_of(sum);
    for (; out.count < MOST_PARTS; out.count++) {
        double part = out.parts[out.count] = round_long(&whole);
        if (part == 0) break;
        if (!isfinite(part)) return (expansion){{part}, 1};
        add_long(&whole, part, -1);
    }
    return out;
}

double ice__exact_comoment(const ice__exact_sum *products, const ice__exact_sum *x,
                           const ice__exact_sum *y, int64_t count) {
    expansion both = expand(products), a = expand(x), b = x == y ? a : expand(y);
    ice__long_sum total = {0};
    for (size_t i = 0; i < both.count; i++) add_long(&total, both.parts[i], count);
    for (size_t i = 0; i < a.count; i++) {
        for (size_t j = 0; j < b.count; j++) {
            double product = a.parts[i] * b.parts[j];
            add_long(&total, product, -1);
            add_long(&total, fma(a.parts[i], b.parts[j], -product), -1);
        }
    }
    return is_finite(&total) ? round_long(&total) : NAN;
}

void ice__exact_sum_keep(ice__exact_sum *sum, const ice__exact_sum *other) {
    if (other->rest != sum->rest) ice__free(other->rest);
    if (!sum->rest || sum->rest->is_kept) return;
    sum->rest->is_kept = true;
    /* Once an outlier has left, two doubles are enough again. */
    expansion all = expand(sum);
    if (all.count > 2 || !(fabs(all.parts[0]) < ICE__LARGEST_SHORT_ADDEND)) return;
    ice__free(sum->rest);
    *sum = (ice__exact_sum){all.parts[0], all.parts[1]};
}

void ice__exact_sum_free(ice__exact_sum *sum) {
    ice__free(sum->rest);
    *sum = (ice__exact_sum){0};
}

size_t ice__exact_sum_bytes(const ice__exact_sum *sum) { return ice__block_size(sum->rest); }
