/* Converting plain numbers: an optional minus, digits without a leading zero, and for floats
 * perhaps a decimal mark, more digits and an exponent. An integer beyond 2^53 is not a float.
 *
 * The vector versions take four fields at a time. They load the words that end where a field ends,
 * so that each digit's weight is known without looking at the length. */
#include "column/infer.h"
#include "io/csv/lanes.h"

#if defined(__AVX2__)

#define LANES 4
#define MAX_WORDS 3
#define CHUNK_GROUPS ((size_t)32)
#define EACH(value) _mm256_set1_epi64x((int64_t)(value))
#define EACH_BYTE(value) _mm256_set1_epi8((char)(value))

typedef struct numerals {
    __m256i words[MAX_WORDS]; /* the characters less '0', from the last eight; 0 before them */
    __m256i negative;         /* all ones or all zeros */
    __m256i faults;           /* not 0 where a field is declined */
    __m256i has_mark, places; /* of a float */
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
ICE__INLINE void load_numerals(const char *base, const uint32_t *before, const uint32_t *after,
                               size_t width, numerals *out) {
    __m256i words[MAX_WORDS];
    load_last_words(base, after, width, words);
    __m128i gaps = _mm_sub_epi32(_mm_loadu_si128((const __m128i *)after),
                                 _mm_loadu_si128((const __m128i *)before));
    /* The bits of the words that come before the field. */
    __m256i unused = EACH(64 * width + 8) - _mm256_slli_epi64(_mm256_cvtepu32_epi64(gaps), 3);
    __m256i head = width == 1 ? _mm256_srlv_epi64(words[0], unused) : load_word(base + 1, before);

    out->negative = _mm256_cmpeq_epi64(head & EACH(0xFF), EACH('-'));
    __m256i sign_bits = out->negative & EACH(8);
    unused += sign_bits;
    head = _mm256_srlv_epi64(head, sign_bits) ^ EACH_BYTE('0');
    __m256i head_faults = non_digits(head);
    __m256i leading_zero = is_zero((head & EACH(0xFF)) | (head_faults & EACH(0xFF00)));
    out->faults = (head_faults & EACH(0xFF)) | leading_zero;
    if (width > 1) out->faults |= _mm256_cmpgt_epi64(unused, EACH(64 * width - 8));
    if (width == MAX_WORDS) out->faults |= _mm256_srli_epi64(unused, 63);

    for (size_t i = width; i-- > 0; unused = _mm256_subs_epu16(unused, EACH(64)))
        out->words[i] = (words[i] ^ EACH_BYTE('0')) & _mm256_sllv_epi64(EACH(-1), unused);
}

ICE__INLINE __m256i four_digit_values(__m256i digits) {
    __m256i pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
    return _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100));
}

ICE__INLINE __m256i word_value(__m256i digits) {
    __m256i fours = four_digit_values(digits);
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
ICE__INLINE void remove_mark(numerals *numbers, __m256i mark, size_t width) {
    __m256i seen = _mm256_setzero_si256(), places = seen;
    for (size_t i = 0; i < width; i++) {
        __m256i word = numbers->words[i], marks = _mm256_cmpeq_epi8(word, mark);
        __m256i beyond = _mm256_slli_epi64(marks, 8), absent = is_zero(marks);
        __m256i to_first = _mm256_andnot_si256(beyond, _mm256_add_epi64(beyond, EACH(-1)));
        __m256i moves = seen | _mm256_andnot_si256(absent, to_first);
        __m256i moved = _mm256_slli_epi64(word, 8);
        if (i + 1 < width) moved |= _mm256_srli_epi64(numbers->words[i + 1], 56);
        numbers->words[i] = _mm256_blendv_epi8(word, moved, moves);
        places += _mm256_andnot_si256(moves, EACH_BYTE(1));
        seen |= ~absent;
    }
    numbers->places = _mm256_sad_epu8(places, _mm256_setzero_si256()) & seen;
    numbers->has_mark = seen;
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

ICE__INLINE __m256i float_values(numerals *numbers, size_t width) {
    __m256i digits = numbers->words[0];
    __m256d power = power_of_ten(numbers->places, width);
    __m256d values = width == MAX_WORDS ? divide_long(digits, power, &numbers->faults)
                                        : _mm256_div_pd(to_double(digits), power);
    return (__m256i)values | _mm256_slli_epi64(numbers->negative, 63);
}

ICE__INLINE __m256i integer_values(numerals *numbers, size_t width) {
    __m256i digits = digits_value(numbers, width);
    if (width == MAX_WORDS) numbers->faults |= _mm256_srli_epi64(digits, 63);
    return _mm256_sub_epi64(digits ^ numbers->negative, numbers->negative);
}

ICE__INLINE void store_flags(uint8_t *done, __m256i faults) {
    uint32_t flags = _pdep_u32((uint32_t)_mm256_movemask_pd((__m256d)is_zero(faults)), 0x01010101);
    memcpy(done, &flags, sizeof flags);
}

/* Takes exponents such as e-5 or E+12 off the fields' ends. */
static void split_exponents(const ice__csv_spans *spans, size_t first, size_t rows, uint32_t *after,
                            int64_t *exponents) {
    for (size_t i = 0; i < rows; i++) {
        uint32_t end = spans->after[first + i], tail = ice__load_u32(spans->base + end - 4);
        uint32_t ones = (tail >> 24) - '0', tens = (tail >> 16 & 0xFF) - '0', is_long = tens < 10;
        uint32_t start = tail >> 8 * !is_long, sign = start >> 8 & 0xFF, length = 3 + is_long;
        bool has_exponent = (ones < 10) & ((start & 0xDF) == 'E') &
                            ((sign == '+') | (sign == '-')) &
                            (end - spans->before[first + i] > length + 1) & (end > length);
        int64_t exponent = ones + 10 * tens * is_long;
        after[i] = end - length * has_exponent;
        exponents[i] = (sign == '-' ? -exponent : exponent) * has_exponent;
    }
}

/* Declines those that leave no division by an exact power of ten. */
ICE__INLINE void apply_exponents(numerals *numbers, __m256i exponents) {
    numbers->places -= exponents;
    numbers->faults |= _mm256_srli_epi64(numbers->places | (EACH(22) - numbers->places), 63);
}

/* A column that has many exponents has one among its first rows. */
ICE__INLINE bool seems_scientific(const ice__csv_spans *spans) {
    uint32_t after[ICE__CSV_GROUP];
    int64_t exponents[ICE__CSV_GROUP];
    split_exponents(spans, 0, ICE__CSV_GROUP, after, exponents);
    return memcmp(after, spans->after, sizeof after) != 0;
}

/* Each step is a loop of its own: in one long chain the processor could not overlap the groups.
 * A `mark` of 0 is for integers. */
ICE__INLINE void convert_words(const ice__csv_spans *spans, __m256i *values, uint8_t *done,
                               char mark, size_t width, bool has_exponents) {
    const ice__csv_spans in = *spans;
    uint32_t shortened[CHUNK_GROUPS * LANES];
    __m256i exponents[CHUNK_GROUPS];
    const __m256i marks = EACH_BYTE(mark ^ '0');
    numerals chunk[CHUNK_GROUPS];
    for (size_t first = 0; first < in.rows; first += CHUNK_GROUPS * LANES) {
        numerals *const end = chunk + ICE__MIN(ice__ceil_div(in.rows - first, LANES), CHUNK_GROUPS);
        const uint32_t *before = in.before + first,
                       *after = has_exponents ? shortened : in.after + first;
        if (has_exponents)
            split_exponents(&in, first, (size_t)(end - chunk) * LANES, shortened,
                            (int64_t *)exponents);
        for (numerals *at = chunk; at < end; at++, before += LANES, after += LANES)
            load_numerals(in.base, before, after, width, at);
        for (numerals *at = chunk; mark && at < end; at++) remove_mark(at, marks, width);
        for (numerals *at = chunk; mark && at < end; at++) {
            at->words[0] = digits_value(at, width);
            if (width > 1)
                at->faults |=
                    _mm256_andnot_si256(at->has_mark, _mm256_srli_epi64(at->words[0], 52));
        }
        for (numerals *at = chunk; has_exponents && at < end; at++)
            apply_exponents(at, exponents[at - chunk]);
        for (numerals *at = chunk; at < end; at++, done += LANES) {
            _mm256_storeu_si256(values++,
                                mark ? float_values(at, width) : integer_values(at, width));
            store_flags(done, at->faults);
        }
    }
}

/* The same for integers of up to four characters, of which a vector holds eight. */
ICE__INLINE void convert_short_integers(const ice__csv_spans *spans, __m256i *values,
                                        uint8_t *done) {
    const ice__csv_spans in = *spans;
    const __m256i zero = _mm256_setzero_si256(), low_byte = _mm256_set1_epi32(0xFF);
    for (size_t row = 0; row < in.rows; row += ICE__CSV_GROUP, values += 2) {
        __m256i word = ice__gather_words(in.base + 1, in.before + row);
        __m256i gaps = _mm256_sub_epi32(_mm256_loadu_si256((const __m256i *)(in.after + row)),
                                        _mm256_loadu_si256((const __m256i *)(in.before + row)));
        __m256i unused = _mm256_sub_epi32(_mm256_set1_epi32(40), _mm256_slli_epi32(gaps, 3));
        __m256i negative = _mm256_cmpeq_epi32(word & low_byte, _mm256_set1_epi32('-'));
        __m256i sign_bits = negative & _mm256_set1_epi32(8);
        __m256i head = _mm256_srlv_epi32(word ^ EACH_BYTE('0'), sign_bits);
        unused = _mm256_add_epi32(unused, sign_bits);
        __m256i digits = _mm256_sllv_epi32(head, unused);
        /* There must be a digit, and just one if the first is 0. */
        __m256i starts_with_zero = _mm256_cmpeq_epi32(head & low_byte, zero);
        __m256i too_long = starts_with_zero & _mm256_cmpgt_epi32(_mm256_set1_epi32(24), unused);
        __m256i faults = non_digits(digits) | too_long | _mm256_srli_epi32(unused, 5);

        __m256i value = _mm256_sub_epi32(four_digit_values(digits) ^ negative, negative);
        _mm256_storeu_si256(values, _mm256_cvtepi32_epi64(_mm256_castsi256_si128(value)));
        _mm256_storeu_si256(values + 1, _mm256_cvtepi32_epi64(_mm256_extracti128_si256(value, 1)));
        uint64_t flags =
            _pdep_u64((uint32_t)_mm256_movemask_ps((__m256)_mm256_cmpeq_epi32(faults, zero)),
                      0x0101010101010101);
        memcpy(done + row, &flags, sizeof flags);
    }
}

ICE__INLINE void convert(const ice__csv_spans *spans, void *values, uint8_t *done, char mark) {
    uint32_t longest = ice__measure_fields(spans).most;
    if (mark && seems_scientific(spans))
        convert_words(spans, values, done, mark, MAX_WORDS, true);
    else if (longest <= 4 && !mark)
        convert_short_integers(spans, values, done);
    else if (longest <= 8)
        convert_words(spans, values, done, mark, 1, false);
    else if (longest <= 16)
        convert_words(spans, values, done, mark, 2, false);
    else
        convert_words(spans, values, done, mark, MAX_WORDS, false);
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
