/* Arithmetic that vectorises. No loop branches on a value: each gathers its doubts in one word. */
#include <math.h>

#include "base/simd.h"
#include "kernel/scalar/arithmetic.h"
#include "kernel/scalar/lanes.h"

static bool add(const ice__vector *left, const ice__vector *right, size_t rows, uint64_t *out) {
    uint64_t signs = 0;
    ICE__EACH_PAIR(uint64_t, left, right, rows, uint64_t sum = out[row] = a + b;
                   signs |= (a ^ sum) & (b ^ sum));
    return !(signs >> 63);
}

static bool subtract(const ice__vector *left, const ice__vector *right, size_t rows,
                     uint64_t *out) {
    uint64_t signs = 0;
    ICE__EACH_PAIR(uint64_t, left, right, rows, uint64_t difference = out[row] = a - b;
                   signs |= (a ^ b) & (a ^ difference));
    return !(signs >> 63);
}

/* Multiplies the leading rows whose factors fit 32 bits, as most do, and says how many. Vectors
 * have no wider product that tells of overflow. */
static size_t multiply_small(const ice__vector *left, const ice__vector *right, size_t rows,
                             int64_t *out) {
    size_t row = 0;
#if defined(__AVX2__)
    const int64_t *lefts = left->values, *rights = right->values;
    size_t left_step = !left->constant, right_step = !right->constant;
    const __m256i half = _mm256_set1_epi64x((int64_t)1 << 31);
    const __m256i high_halves = _mm256_set1_epi64x(-((int64_t)1 << 32));
    for (; row + 4 <= rows; row += 4) {
        __m256i a = _mm256_loadu_si256((const __m256i *)(lefts + row * left_step));
        __m256i b = _mm256_loadu_si256((const __m256i *)(rights + row * right_step));
        __m256i sizes = _mm256_or_si256(_mm256_add_epi64(a, half), _mm256_add_epi64(b, half));
        if (!_mm256_testz_si256(sizes, high_halves)) break;
        _mm256_storeu_si256((__m256i *)(out + row), _mm256_mul_epi32(a, b));
    }
#else
    (void)left, (void)right, (void)rows, (void)out;
#endif
    return row;
}

static bool multiply(const ice__vector *left, const ice__vector *right, size_t rows, int64_t *out) {
    const int64_t *lefts = left->values, *rights = right->values;
    for (size_t row = multiply_small(left, right, rows, out); row < rows; row++) {
        int64_t product;
        if (__builtin_mul_overflow(lefts[row], rights[row], &product)) return false;
        out[row] = product;
    }
    return true;
}

/* Doubles divide small integers several times as fast. This gives the nearest quotient, and what
 * that leaves, which may have either sign. */
typedef struct division {
    int64_t quotient, rest;
    uint64_t doubts;
} division;

ICE__INLINE division divide_small(int64_t a, int64_t b) {
    double dividend = ice__small_to_double(a), divisor = ice__small_to_double(b);
    double ratio = dividend / divisor;
    double nearest = ratio + ICE__INTEGRAL_DOUBLES - ICE__INTEGRAL_DOUBLES;
    return (division){ice__small_from_double(ratio),
                      ice__small_from_double(dividend - nearest * divisor),
                      ice__excess(a, 50) | ice__excess(b, 50) | (uint64_t)(b == 0)};
}

/* All ones if `value` is not 0 and its sign is not that of `model`. */
ICE__INLINE uint64_t opposes(int64_t value, int64_t model) {
    return -(uint64_t)(((value ^ model) < 0) & (value != 0));
}

static bool divide(const ice__vector *left, const ice__vector *right, size_t rows, uint64_t *out) {
    uint64_t doubts = 0;
    ICE__EACH_PAIR(int64_t, left, right, rows, division d = divide_small(a, b); doubts |= d.doubts;
                   out[row] = (uint64_t)d.quotient + opposes(d.rest, b));
    return !doubts;
}

static bool take_remainder(const ice__vector *left, const ice__vector *right, size_t rows,
                           uint64_t *out) {
    uint64_t doubts = 0;
    ICE__EACH_PAIR(int64_t, left, right, rows, division d = divide_small(a, b); doubts |= d.doubts;
                   uint64_t step = (a ^ b) < 0 ? -(uint64_t)b : (uint64_t)b;
                   out[row] = (uint64_t)d.rest + (step & opposes(d.rest, a)));
    return !doubts;
}

static bool shift(ice__operator operation, const int64_t *values, int64_t places, size_t rows,
                  uint64_t *out) {
    if (places < 1 || places > 63) return false;
    uint64_t doubts = 0;
    if (operation == ICE__SHIFT_RIGHT) {
        ICE__EACH_ROW(rows, out[row] = (uint64_t)(values[row] >> places));
    } else {
        ICE__EACH_ROW(rows, out[row] = (uint64_t)values[row] << places;
                      doubts |= ice__excess(values[row], 64 - (unsigned)places));
    }
    return !doubts;
}

static bool unary(ice__operator operation, const uint64_t *values, size_t rows, uint64_t *out) {
    uint64_t signs = 0;
    if (operation == ICE__NEGATE) {
        ICE__EACH_ROW(rows, signs |= values[row] & -values[row]; out[row] = -values[row]);
    } else if (operation == ICE__ABSOLUTE) {
        ICE__EACH_ROW(rows, out[row] = (int64_t)values[row] < 0 ? -values[row] : values[row];
                      signs |= out[row]);
    } else {
        ICE__EACH_ROW(rows, out[row] = (uint64_t)(values[row] != 0) | -(values[row] >> 63));
    }
    return !(signs >> 63);
}

static bool compute_i64(ice__operator operation, const ice__vector *left, const ice__vector *right,
                        size_t rows, int64_t *out) {
    uint64_t *words = (uint64_t *)out;
    switch (operation) {
    case ICE__ADD: return add(left, right, rows, words);
    case ICE__SUBTRACT: return subtract(left, right, rows, words);
    case ICE__MULTIPLY: return multiply(left, right, rows, out);
    case ICE__DIVIDE: return divide(left, right, rows, words);
    case ICE__REMAINDER: return take_remainder(left, right, rows, words);
    case ICE__SHIFT_LEFT:
    case ICE__SHIFT_RIGHT:
        return right->constant &&
               shift(operation, left->values, *(const int64_t *)right->values, rows, words);
    default: return unary(operation, left->values, rows, words);
    }
}

#define DEFINE_FLOAT_LOOPS(STORAGE, T)                                                             \
    static void compute_##STORAGE(ice__operator operation, const ice__vector *left,                \
                                  const ice__vector *right, size_t rows, T out[]) {                \
        const T *x = left->values, *y = right->values;                                             \
        switch (operation) {                                                                       \
        case ICE__ADD: ICE__EACH_PAIR(T, left, right, rows, out[row] = a + b); break;              \
        case ICE__SUBTRACT: ICE__EACH_PAIR(T, left, right, rows, out[row] = a - b); break;         \
        case ICE__MULTIPLY: ICE__EACH_PAIR(T, left, right, rows, out[row] = a * b); break;         \
        case ICE__DIVIDE: ICE__EACH_ROW(rows, out[row] = x[row] / y[row]); break;                  \
        case ICE__REMAINDER: ICE__EACH_ROW(rows, out[row] = (T)fmod((double)x[row], y[row]));      \
            break;                                                                                 \
        case ICE__NEGATE: ICE__EACH_ROW(rows, out[row] = -x[row]); break;                          \
        case ICE__ABSOLUTE: ICE__EACH_ROW(rows, out[row] = (T)fabs((double)x[row])); break;        \
        default: ICE__EACH_ROW(rows, out[row] = x[row] > 0 ? 1 : x[row] < 0 ? -1 : 0);             \
        }                                                                                          \
    }
ICE__FLOAT_STORAGES(DEFINE_FLOAT_LOOPS)

const ice__arithmetic_loop_table ICE__FOR_THIS_ISA(ice__arithmetic_loops) = {
    compute_i64,
    compute_F32,
    compute_F64,
};
