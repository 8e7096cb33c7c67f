/* Converting text, booleans, and ISO dates and timestamps. */
#include "column/calendar.h"
#include "io/csv/lanes.h"

/* ---- Text ------------------------------------------------------------------------------------ */

#if defined(__AVX2__)
/* Makes the strings of two rows. Loading from four bytes early puts the text in its place. */
ICE__INLINE __m256i string_pair(const char *base, const uint32_t *before, __m256i lengths,
                                __m256i starts, int first, bool are_short) {
    const __m256i rows =
        _mm256_setr_epi32(first, first, first, first, first + 1, first + 1, first + 1, first + 1);
    const __m256i places = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11));
    __m256i text = ice__load_halves(base - 3 + before[first], base - 3 + before[first + 1]);
    __m256i length = _mm256_permutevar8x32_epi32(lengths, rows);
    __m256i kept = _mm256_cmpgt_epi8(_mm256_shuffle_epi8(length, _mm256_setzero_si256()), places);
    if (are_short) return _mm256_blend_epi32(text & kept, length, 0x11);
    __m256i is_long = _mm256_cmpgt_epi32(length, _mm256_set1_epi32(ICE__INLINE_BYTES));
    __m256i pointers =
        _mm256_add_epi64(_mm256_srli_epi64(_mm256_permutevar8x32_epi32(starts, rows), 32),
                         _mm256_set1_epi64x((int64_t)(uintptr_t)(base + 1)));
    __m256i string =
        _mm256_blendv_epi8(text & kept, _mm256_blend_epi32(text, pointers, 0xCC), is_long);
    return _mm256_blend_epi32(string, length, 0x11);
}

ICE__INLINE void string_group(const char *base, const uint32_t *before, const uint32_t *after,
                              bool are_short, ice__string *out) {
    __m256i starts = _mm256_loadu_si256((const __m256i *)before);
    __m256i lengths = _mm256_sub_epi32(_mm256_loadu_si256((const __m256i *)after),
                                       _mm256_add_epi32(starts, _mm256_set1_epi32(1)));
    for (int i = 0; i < 4; i++)
        _mm256_storeu_si256((__m256i *)out + i,
                            string_pair(base, before, lengths, starts, 2 * i, are_short));
}
#else
ICE__INLINE void string_group(const char *base, const uint32_t *before, const uint32_t *after,
                              bool are_short, ice__string *out) {
    (void)are_short;
    for (size_t i = 0; i < ICE__CSV_GROUP; i++)
        out[i] = ice__string_from_padded(base + before[i] + 1, after[i] - before[i] - 1);
}
#endif

static void strings(const ice__csv_spans *spans, void *values, uint8_t *restrict done) {
    const ice__csv_spans in = *spans;
    ice__string *out = values;
    ice__csv_lengths lengths = ice__measure_fields(&in);
    size_t row = 0;
    for (; lengths.most <= ICE__INLINE_BYTES && row < in.rows; row += ICE__CSV_GROUP)
        string_group(in.base, in.before + row, in.after + row, true, out + row);
    for (; row < in.rows; row += ICE__CSV_GROUP)
        string_group(in.base, in.before + row, in.after + row, false, out + row);
    if (lengths.least > 0)
        memset(done, 1, in.rows);
    else
        for (row = 0; row < in.rows; row++) done[row] = in.after[row] - in.before[row] > 1;
}

static void drop_equal(const ice__string *null, const ice__string *values, size_t rows,
                       uint8_t *restrict valid) {
    /* Comparing both words alike needs no shuffles, and a false alarm costs only time. */
    const uint64_t head = null->words[0], *words = (const uint64_t *)values;
    uint64_t any = 0;
    for (size_t i = 0; i < 2 * rows; i++) any |= -(uint64_t)(words[i] == head);
    for (size_t row = 0; any && row < rows; row++)
        if (values[row].words[0] == head && ice__string_equal(&values[row], null)) valid[row] = 0;
}

static void unquote(const ice__csv_spans *spans, uint32_t *restrict before,
                    uint32_t *restrict after) {
    const ice__csv_spans in = *spans;
    const size_t rows = ice__round_up(in.rows, ICE__CSV_GROUP);
#if defined(__AVX2__)
    for (size_t row = 0; row < rows; row += ICE__CSV_GROUP)
        _mm256_storeu_si256((__m256i *)(after + row),
                            ice__gather_words(in.base + 1, in.before + row));
#else
    for (size_t row = 0; row < rows; row++) after[row] = (uint8_t)in.base[in.before[row] + 1];
#endif
    for (size_t row = 0; row < rows; row++) {
        uint32_t is_quoted = (after[row] & 0xFF) == (uint8_t)in.quote;
        before[row] = in.before[row] + is_quoted;
        after[row] = in.after[row] - is_quoted;
    }
}

/* The first quote from `at` on. There is one, since the field ends with it. */
ICE__INLINE const char *find_quote(const char *at, char quote) {
    uint64_t quotes;
    while (!(quotes = ice__mask_equal(at, (uint8_t)quote))) at += 64;
    return at + ice__lowest_bit(quotes);
}

static void unescape(const ice__csv_spans *spans, const ice__csv_spans *inside, ice__string *out,
                     char *room) {
    const ice__csv_spans in = *inside;
    const char quote = spans->quote;
    for (size_t row = 0; row < in.rows; row++) {
        const char *at = in.base + in.before[row] + 1, *end = in.base + in.after[row];
        if (in.before[row] == spans->before[row] || find_quote(at, quote) == end) continue;
        char *copy = room;
        while (at < end) {
            size_t plain = ice__lowest_bit(ice__mask_equal(at, (uint8_t)quote));
            memcpy(room, at, 64);
            bool is_escape = plain < 64 && at + plain < end;
            room += plain + is_escape;
            at += plain + 2 * (size_t)is_escape;
        }
        out[row] = ice__string_from_padded(copy, (size_t)(room - copy));
    }
}

static void booleans(const ice__csv_spans *spans, void *values, uint8_t *done) {
    const ice__csv_spans in = *spans;
    for (size_t row = 0; row < in.rows; row++) {
        uint64_t word = ice__load_u64(in.base + in.before[row] + 1) | 0x2020202020;
        uint32_t length = in.after[row] - in.before[row] - 1;
        bool is_true = (length == 4) & ((uint32_t)word == ice__load_u32("true"));
        bool is_false = (length == 5) & (word << 24 == ice__load_u64("\0\0\0false"));
        ((uint8_t *)values)[row] = is_true;
        done[row] = is_true | is_false;
    }
}

/* ---- Dates and timestamps -------------------------------------------------------------------- */

/* Fields are transposed into arrays of their four-byte words, over which plain loops vectorise:
 *
 *     YYYY  -MM-  DD H  H:MM  :SS.  ffff  ffff  f        and the last two:  ..+H  H:MM */
#define CHUNK ((size_t)64)
enum { YEAR, MONTH, DAY, MINUTE, SECOND, FRACTION, TAIL = 8, WORD_COUNT = TAIL + 2 };
#define DATE_LENGTH 10U
#define MINUTES_LENGTH 16U
#define SECONDS_LENGTH 19U

typedef struct moment_chunk {
    uint32_t words[WORD_COUNT][CHUNK];
    uint32_t lengths[CHUNK], faults[CHUNK];
    int32_t days[CHUNK], seconds[CHUNK], microseconds[CHUNK];
} moment_chunk;

/* A word less its pattern has digits where that has zeros, and zeros elsewhere. */
ICE__INLINE uint32_t less_pattern(uint32_t word, const char pattern[4], uint32_t *faults) {
    uint32_t headroom = 0;
    for (unsigned i = 0; i < 4; i++) headroom |= (pattern[i] == '0' ? 0x76U : 0x7FU) << 8 * i;
    word ^= ice__load_u32(pattern);
    *faults |= (word | (word + headroom)) & 0x80808080;
    return word;
}

/* Each byte becomes the number that it and the next spell. */
ICE__INLINE uint32_t digit_pairs(uint32_t digits) { return digits * 10 + (digits >> 8); }
ICE__INLINE uint32_t byte_at(uint32_t word, unsigned place) { return word >> 8 * place & 0xFF; }
ICE__INLINE uint32_t four_digits(uint32_t digits) {
    return byte_at(digit_pairs(digits), 0) * 100 + byte_at(digit_pairs(digits), 2);
}
ICE__INLINE uint32_t mask_if(bool condition) { return -(uint32_t)condition; }

ICE__INLINE void load_chunk(const ice__csv_spans *spans, size_t first, size_t rows, size_t words,
                            moment_chunk *chunk) {
    for (size_t row = 0; row < rows; row += ICE__CSV_GROUP) {
        const uint32_t *before = spans->before + first + row, *after = spans->after + first + row;
        const char *starts[ICE__CSV_GROUP], *ends[ICE__CSV_GROUP];
        for (size_t i = 0; i < ICE__CSV_GROUP; i++) starts[i] = spans->base + before[i];
        for (size_t i = 0; i < ICE__CSV_GROUP; i++) ends[i] = spans->base + after[i];
        ice__transpose_words(starts, 1, 4, &chunk->words[YEAR][row], CHUNK);
        if (words > SECOND) ice__transpose_words(starts, 17, 4, &chunk->words[SECOND][row], CHUNK);
        if (words > TAIL) ice__transpose_words(ends, -8, 2, &chunk->words[TAIL][row], CHUNK);
    }
    for (size_t row = 0; row < rows; row++)
        chunk->lengths[row] = spans->after[first + row] - spans->before[first + row] - 1;
}

/* Declines the 29th of February, which spares every other date the test for a leap year. */
ICE__INLINE void read_days(moment_chunk *chunk, size_t rows) {
    for (size_t i = 0; i < rows; i++) {
        uint32_t faults = 0;
        uint32_t year = four_digits(less_pattern(chunk->words[YEAR][i], "0000", &faults));
        uint32_t month =
            byte_at(digit_pairs(less_pattern(chunk->words[MONTH][i], "-00-", &faults)), 1);
        uint32_t day =
            byte_at(digit_pairs(less_pattern(chunk->words[DAY][i] & 0xFFFF, "00\0", &faults)), 0);
        uint32_t last_day = (uint32_t)ice__days_in_month(1, (int32_t)month);
        chunk->faults[i] = faults | (year == 0) | (month - 1 >= 12) | (day - 1 >= last_day);
        chunk->days[i] = ice__near_days_from_civil((int32_t)year, (int32_t)month, (int32_t)day);
    }
}

/* Takes Z, +HH, +HHMM or +HH:MM off each field's end, and starts `seconds` with it. */
ICE__INLINE void read_offsets(moment_chunk *chunk, size_t rows) {
    for (size_t i = 0; i < rows; i++) {
        uint32_t early = chunk->words[TAIL][i], late = chunk->words[TAIL + 1][i];
        uint32_t is_utc = mask_if(byte_at(late, 3) == 'Z');
        uint32_t has_colon = mask_if(byte_at(late, 1) == ':');
        uint32_t is_short = mask_if(byte_at(late, 1) < '0');
        uint32_t digits = has_colon ? (late & 0xFFFF0000) | (late & 0xFF) << 8 | early >> 24 : late;
        uint32_t sign = has_colon ? byte_at(early, 2) : early >> 24;
        digits = is_short ? late >> 16 | 0x30300000 : digits;
        sign = is_short ? byte_at(late, 1) : sign;

        uint32_t faults = (sign != '+') & (sign != '-');
        uint32_t pairs = digit_pairs(less_pattern(digits, "0000", &faults));
        uint32_t hours = byte_at(pairs, 0), minutes = byte_at(pairs, 2);
        uint32_t seconds = (hours * 60 + minutes) * 60 & ~is_utc;
        chunk->faults[i] |= (faults | (hours > 23) | (minutes > 59)) & ~is_utc;
        chunk->seconds[i] = (int32_t)(sign == '+' ? -seconds : seconds);
        chunk->lengths[i] -= is_utc ? 1 : 5 - has_colon + 2 * is_short;
    }
}

ICE__INLINE void read_clocks(moment_chunk *chunk, size_t rows, bool has_offsets) {
    for (size_t i = 0; i < rows; i++) {
        uint32_t day = chunk->words[DAY][i], minute = chunk->words[MINUTE][i];
        uint32_t faults = (byte_at(day, 2) != ' ') & (byte_at(day, 2) != 'T');
        bool lacks_seconds = chunk->lengths[i] == MINUTES_LENGTH;
        uint32_t second = chunk->words[SECOND][i];
        second = lacks_seconds ? ice__load_u32(":00") : second;
        chunk->lengths[i] += lacks_seconds ? SECONDS_LENGTH - MINUTES_LENGTH : 0;
        uint32_t early = digit_pairs(less_pattern(day >> 24 | minute << 8, "00:0", &faults));
        uint32_t late = digit_pairs(less_pattern(minute >> 24 | second << 8, "0:00", &faults));
        uint32_t hours = byte_at(early, 0), seconds = byte_at(late, 2);
        uint32_t minutes = (byte_at(minute, 2) & 15) * 10 + (byte_at(minute, 3) & 15);
        chunk->faults[i] |= faults | (hours > 23) | (minutes > 59) | (seconds > 59);
        chunk->seconds[i] = (has_offsets ? chunk->seconds[i] : 0) +
                            (int32_t)((hours * 60 + minutes) * 60 + seconds);
    }
}

/* The word's first `count` characters as digits, and then zeros. */
ICE__INLINE uint32_t leading_digits(uint32_t word, int32_t count, uint32_t *faults) {
    uint32_t kept = count >= 4 ? UINT32_MAX : (1U << 8 * ICE__MIN(ICE__MAX(count, 0), 3)) - 1;
    return less_pattern((word & kept) | (0x30303030 & ~kept), "0000", faults);
}

ICE__INLINE void read_fractions(moment_chunk *chunk, size_t rows) {
    uint32_t any = 0;
    for (size_t i = 0; i < rows; i++) any |= chunk->lengths[i] ^ SECONDS_LENGTH;
    memset(chunk->microseconds, 0, sizeof chunk->microseconds);
    for (size_t i = 0; any && i < rows; i++) {
        int32_t count = (int32_t)(chunk->lengths[i] - SECONDS_LENGTH - 1);
        uint32_t has_point = byte_at(chunk->words[SECOND][i], 3) == '.';
        uint32_t faults = (count != -1) & !(has_point & (count >= 1) & (count <= 9));
        uint32_t first = leading_digits(chunk->words[FRACTION][i], count, &faults);
        uint32_t second = leading_digits(chunk->words[FRACTION + 1][i], count - 4, &faults);
        uint32_t ninth_counts = (count == 9) & (byte_at(chunk->words[FRACTION + 2][i], 0) != '0');
        chunk->faults[i] |= faults | second >> 16 | ninth_counts;
        chunk->microseconds[i] =
            (int32_t)(four_digits(first) * 100 + byte_at(digit_pairs(second), 0));
    }
}

static size_t chunk_rows(const ice__csv_spans *spans, size_t first) {
    return ICE__MIN(ice__round_up(spans->rows - first, ICE__CSV_GROUP), CHUNK);
}

static void dates(const ice__csv_spans *spans, void *values, uint8_t *done) {
    moment_chunk chunk;
    for (size_t first = 0; first < spans->rows; first += CHUNK) {
        size_t rows = chunk_rows(spans, first);
        load_chunk(spans, first, rows, SECOND, &chunk);
        read_days(&chunk, rows);
        memcpy((int32_t *)values + first, chunk.days, rows * sizeof *chunk.days);
        for (size_t i = 0; i < rows; i++)
            done[first + i] = !(chunk.faults[i] | (chunk.lengths[i] ^ DATE_LENGTH));
    }
}

ICE__INLINE void moments(const ice__csv_spans *spans, int64_t *values, uint8_t *done,
                         bool has_offsets) {
    moment_chunk chunk;
    for (size_t first = 0; first < spans->rows; first += CHUNK) {
        size_t rows = chunk_rows(spans, first);
        load_chunk(spans, first, rows, has_offsets ? WORD_COUNT : TAIL, &chunk);
        read_days(&chunk, rows);
        if (has_offsets) read_offsets(&chunk, rows);
        read_clocks(&chunk, rows, has_offsets);
        read_fractions(&chunk, rows);
        for (size_t i = 0; i < rows; i++) {
            int64_t seconds = (int64_t)chunk.days[i] * ICE__SECONDS_PER_DAY + chunk.seconds[i];
            values[first + i] = seconds * 1000000 + chunk.microseconds[i];
        }
        for (size_t i = 0; i < rows; i++) done[first + i] = !chunk.faults[i];
    }
}

static void timestamps(const ice__csv_spans *spans, void *values, uint8_t *done) {
    moments(spans, values, done, false);
}

static void instants(const ice__csv_spans *spans, void *values, uint8_t *done) {
    moments(spans, values, done, true);
}

const ice__csv_field_kernels ICE__FOR_THIS_ISA(ice__csv_fields) = {
    .booleans = booleans,
    .dates = dates,
    .timestamps = timestamps,
    .instants = instants,
    .strings = strings,
    .drop_equal = drop_equal,
    .unquote = unquote,
    .unescape = unescape,
};
