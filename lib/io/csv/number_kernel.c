/* Converting plain numbers: an optional minus, digits without a leading zero, and for floats
 * perhaps a decimal mark and more digits. An integer beyond 2^53 is not a float.
 *
 * The vector versions take four fields at a time. They load the words that end where a field ends,
 * so that each digit's weight is known without looking at the length. */
#include "column/infer.h"
#include "io/csv/lanes.h"

#if defined(__AVX2__)

#define LANES 4
#define MAX_WORDS 3
#define EACH(value) _mm256_set1_epi64x((int64_t)(value))
#define EACH_BYTE(value) _mm256_set1_epi8((char)(value))

typedef struct numerals {
    __m256i words[MAX_WORDS]; /* the characters less '0', from the last eight; 0 before them */
    __m256i negative;         /* all ones or all zeros */
    __m256i faults;           /* not 0 where a field is declined */
} numerals;

ICE__INLINE __m256i is_zero(__m256i lanes) {
    return _mm256_cmpeq_epi64(lanes, _mm256_setzero_si256());
}
ICE__INLINE __m256i non_digits(__m256i bytes) { return _mm256_subs_epu8(bytes, EACH_BYTE(9)); }

ICE__INLINE __m256i load_word(const char *base, const uint32_t *positions) {
    __m256i lanes[LANES];
    for (size_t i = 0; i < LANES; i++) lanes[i] = EACH(ice__load_u64(base + positions[i]));
    return _mm256_blend_epi32(_mm256_blend_epi32(lanes[0], lanes[1], 0x0C),
                              _mm256_blend_epi32(lanes[2], lanes[3], 0xC0), 0xF0);
}

ICE__INLINE void load_last_words(const char *base, const uint32_t *after, size_t width,
                                 __m256i words[MAX_WORDS]) {
    if (width == 1) {
        words[0] = load_word(base - 8, after);
        return;
    }
    __m256i even = ice__load_halves(base - 16 + after[0], base - 16 + after[2]);
    __m256i odd = ice__load_halves(base - 16 + after[1], base - 16 + after[3]);
    words[0] = _mm256_unpackhi_epi64(even, odd);
    words[1] = _mm256_unpacklo_epi64(even, odd);
    if (width == 3) words[2] = load_word(base - 24, after);
}

/* No field is longer than `width` words, unless that is MAX_WORDS. */
ICE__INLINE numerals load_numerals(const char *base, const uint32_t *before, const uint32_t *after,
                                   size_t width) {
    numerals out;
    load_last_words(base, after, width, out.words);
    __m128i gaps = _mm_sub_epi32(_mm_loadu_si128((const __m128i *)after),
                                 _mm_loadu_si128((const __m128i *)before));
    /* The bits of the words that come before the field. */
    __m256i unused = EACH(64 * width + 8) - _mm256_slli_epi64(_mm256_cvtepu32_epi64(gaps), 3);
    __m256i head =
        width == 1 ? _mm256_srlv_epi64(out.words[0], unused) : load_word(base + 1, before);

    out.negative = _mm256_cmpeq_epi64(head & EACH(0xFF), EACH('-'));
    __m256i sign_bits = out.negative & EACH(8);
    unused += sign_bits;
    head = _mm256_srlv_epi64(head, sign_bits) ^ EACH_BYTE('0');
    __m256i head_faults = non_digits(head);
    __m256i leading_zero = is_zero((head & EACH(0xFF)) | (head_faults & EACH(0xFF00)));
    out.faults = (head_faults & EACH(0xFF)) | leading_zero;
    if (width > 1) out.faults |= _mm256_cmpgt_epi64(unused, EACH(64 * width - 8));
    if (width == MAX_WORDS) out.faults |= _mm256_srli_epi64(unused, 63);

    for (size_t i = width; i-- > 0; unused = _mm256_subs_epu16(unused, EACH(64)))
        out.words[i] = (out.words[i] ^ EACH_BYTE('0')) & _mm256_sllv_epi64(EACH(-1), unused);
    return out;
}

ICE__INLINE __m256i word_value(__m256i digits) {
    __m256i pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
    __m256i fours = _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100));
    return _mm256_mul_epu32(fours, EACH(10000)) + _mm256_srli_epi64(fours, 32);
}

/* Declines what is not digits, or more than 19 of them. */
ICE__INLINE __m256i digits_value(numerals *numbers, size_t width) {
    for (size_t i = 0; i < width; i++) numbers->faults |= non_digits(numbers->words[i]);
    __m256i value = word_value(numbers->words[0]);
    if (width > 1) value += _mm256_mul_epu32(word_value(numbers->words[1]), EACH(100000000));
    if (width > 2) {
        const uint64_t weight = 10000000000000000;
        __m256i top = word_value(numbers->words[2]);
        numbers->faults |= _mm256_cmpgt_epi64(top, EACH(999));
        value = _mm256_add_epi64(value, _mm256_mul_epu32(top, EACH(weight)));
        value = _mm256_add_epi64(value,
                                 _mm256_slli_epi64(_mm256_mul_epu32(top, EACH(weight >> 32)), 32));
    }
    return value;
}

/* Closes the gap of the decimal mark by moving the digits before it, and counts those after it. A
 * second mark stays, and so is declined. */
ICE__INLINE __m256i remove_mark(numerals *numbers, char mark, size_t width, __m256i *has_mark) {
    __m256i seen = _mm256_setzero_si256(), places = seen;
    for (size_t i = 0; i < width; i++) {
        __m256i word = numbers->words[i], marks = _mm256_cmpeq_epi8(word, EACH_BYTE(mark ^ '0'));
        __m256i beyond = _mm256_slli_epi64(marks, 8), absent = is_zero(marks);
        __m256i to_first = _mm256_andnot_si256(beyond, _mm256_add_epi64(beyond, EACH(-1)));
        __m256i moves = seen | _mm256_andnot_si256(absent, to_first);
        __m256i moved = _mm256_slli_epi64(word, 8);
        if (i + 1 < width) moved |= _mm256_srli_epi64(numbers->words[i + 1], 56);
        numbers->words[i] = _mm256_blendv_epi8(word, moved, moves);
        places += _mm256_andnot_si256(moves, EACH_BYTE(1));
        seen |= ~absent;
    }
    *has_mark = seen;
    return _mm256_sad_epu8(places, _mm256_setzero_si256()) & seen;
}

/* For exponents up to 22, which doubles hold exactly. Those up to 7 need only their top halves. */
ICE__INLINE __m256d power_of_ten(__m256i exponent, size_t width) {
    const __m256i top_halves = _mm256_setr_epi32(0x3FF00000, 0x40240000, 0x40590000, 0x408F4000,
                                                 0x40C38800, 0x40F86A00, 0x412E8480, 0x416312D0);
    __m256d power =
        (__m256d)_mm256_slli_epi64(_mm256_permutevar8x32_epi32(top_halves, exponent), 32);
    for (size_t i = 1; i < width; i++)
        power *= _mm256_blendv_pd(_mm256_set1_pd(1), _mm256_set1_pd(1e8),
                                  (__m256d)_mm256_cmpgt_epi64(exponent, EACH(8 * i - 1)));
    return power;
}

/* For values below 2^52. */
ICE__INLINE __m256d to_double(__m256i value) {
    const __m256d magic = _mm256_set1_pd(0x1p52);
    return (__m256d)(value | (__m256i)magic) - magic;
}

/* Divides digits that a double cannot hold. The remainder of a first quotient is exact, and gives
 * a correction that is off by far less than 2^-40 of itself. If that much doubt could change the
 * rounding, the field is declined. */
ICE__INLINE __m256d divide_long(__m256i digits, __m256d power, __m256i *faults) {
    __m256d high = to_double(_mm256_srli_epi64(digits, 32)) * 0x1p32;
    __m256d low = to_double(digits & EACH(UINT32_MAX));
    __m256d rounded = high + low, lost = low - (rounded - high);
    __m256d quotient = rounded / power;
    __m256d correction = (_mm256_fnmadd_pd(quotient, power, rounded) + lost) / power;
    __m256d result = quotient + correction * (1 + 0x1p-40);
    *faults |= (__m256i)result ^ (__m256i)(quotient + correction * (1 - 0x1p-40));
    return result;
}

ICE__INLINE __m256i float_values(numerals *numbers, char mark, size_t width) {
    __m256i has_mark, places = remove_mark(numbers, mark, width, &has_mark);
    __m256i digits = digits_value(numbers, width);
    __m256d power = power_of_ten(places, width);
    __m256i excess = _mm256_srli_epi64(digits, 52);
    if (width > 1) numbers->faults |= _mm256_andnot_si256(has_mark, excess);
    __m256d values = width == MAX_WORDS ? divide_long(digits, power, &numbers->faults)
                                        : _mm256_div_pd(to_double(digits), power);
    return (__m256i)values | _mm256_slli_epi64(numbers->negative, 63);
}

ICE__INLINE __m256i integer_values(numerals *numbers, size_t width) {
    __m256i digits = digits_value(numbers, width);
    if (width == MAX_WORDS) numbers->faults |= _mm256_srli_epi64(digits, 63);
    return _mm256_sub_epi64(digits ^ numbers->negative, numbers->negative);
}

/* A `mark` of 0 is for integers. */
ICE__INLINE void convert_words(const ice__csv_spans *spans, __m256i *values, uint8_t *done,
                               char mark, size_t width) {
    const char *base = spans->base;
    const uint32_t *before = spans->before, *after = spans->after;
    for (size_t row = 0, rows = spans->rows; row < rows; row += LANES) {
        numerals numbers = load_numerals(base, before + row, after + row, width);
        _mm256_storeu_si256(values++, mark ? float_values(&numbers, mark, width)
                                           : integer_values(&numbers, width));
        uint32_t bits = (uint32_t)_mm256_movemask_pd((__m256d)is_zero(numbers.faults));
        uint32_t flags = _pdep_u32(bits, 0x01010101);
        memcpy(done + row, &flags, sizeof flags);
    }
}

ICE__INLINE void convert(const ice__csv_spans *spans, void *values, uint8_t *done, char mark) {
    uint32_t lengths = 0; /* each less one, so that their bits bound them */
    for (size_t row = 0; row < spans->rows; row++)
        lengths |= ICE__MAX(spans->after[row] - spans->before[row], 2) - 2;
    if (lengths < 8)
        convert_words(spans, values, done, mark, 1);
    else if (lengths < 16)
        convert_words(spans, values, done, mark, 2);
    else
        convert_words(spans, values, done, mark, MAX_WORDS);
}

#else

ICE__INLINE void convert(const ice__csv_spans *spans, void *values, uint8_t *done, char mark) {
    const unsigned wanted = mark ? ICE__READS_AS_FLOAT64 : ICE__READS_AS_INT64;
    for (size_t row = 0; row < spans->rows; row++) {
        const char *start = spans->base + spans->before[row] + 1;
        const char *end = spans->base + spans->after[row], *first = start + (*start == '-');
        ice__numeral numeral;
        int64_t integer = 0;
        double real = 0;
        done[row] = ice__is_digit(*first) && !(*first == '0' && ice__is_digit(first[1])) &&
                    ice__scan_numeral(start, end, &numeral) == end &&
                    (numeral.is_integer || mark == '.') &&
                    ice__numeral_readings(&numeral, &integer, &real) & wanted;
        memcpy((char *)values + row * sizeof real, mark ? (void *)&real : &integer, sizeof real);
    }
}

#endif

static void integers(const ice__csv_spans *spans, void *values, uint8_t *done) {
    convert(spans, values, done, 0);
}

static void point_floats(const ice__csv_spans *spans, void *values, uint8_t *done) {
    convert(spans, values, done, '.');
}

static void comma_floats(const ice__csv_spans *spans, void *values, uint8_t *done) {
    convert(spans, values, done, ',');
}

const ice__csv_number_kernels ICE__FOR_THIS_ISA(ice__csv_numbers) = {
    .integers = integers, .floats = {point_floats, comma_floats}};
