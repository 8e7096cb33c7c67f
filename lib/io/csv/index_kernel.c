/* Finding fields 64 bytes at a time.
 *
 * Comparisons give a mask of the separators outside quotes. Since these repeat with the period of
 * a record, depositing a prepared pattern on that mask both picks those of the used columns and
 * says which should be line ends. So every record's length is checked, and unused columns cost
 * nothing more. */
#include "io/csv/lanes.h"

/* Words go through each step in chunks, since one long loop would run out of registers. */
#define CHUNK_WORDS ((size_t)64)

/* What one word passes to the next. A carry is the last word's top bit. */
typedef struct cursor {
    size_t phase, separators;
    uint64_t return_carry, bare_carry, bare;
} cursor;

/* Masks with quotes taken into account. The first two start with the last word of the chunk before.
 */
typedef struct quoted_chunk {
    uint64_t quotes[CHUNK_WORDS + 1], plain[CHUNK_WORDS + 1];
    uint64_t separators[CHUNK_WORDS], ends[CHUNK_WORDS], inside[CHUNK_WORDS],
        after_quotes[CHUNK_WORDS];
    uint64_t in_quotes, escapes;
} quoted_chunk;

typedef struct word_masks {
    uint64_t separators, wanted, faults;
    uint64_t last_ends; /* the last bytes of records */
} word_masks;

ICE__INLINE uint64_t shift_in(uint64_t mask, uint64_t *carry) {
    uint64_t shifted = mask * 2 + *carry;
    *carry = mask >> 63;
    return shifted;
}

/* A quote that touches plain text outside quotes is left among the line ends, as a misplaced one.
 */
ICE__INLINE void follow_quotes(const ice__csv_pattern *pattern, const char *text, size_t count,
                               quoted_chunk *chunk, ice__byte_union *bytes) {
    for (size_t i = 0; i < count; i++) {
        ice__csv_syntax syntax =
            ice__find_syntax(text + 64 * i, pattern->delimiter, pattern->quote, bytes);
        chunk->separators[i] = syntax.separators;
        chunk->ends[i] = syntax.ends_or_quotes;
    }
    for (size_t i = 0; i < count; i++)
        chunk->quotes[i + 1] = chunk->ends[i] & ~chunk->separators[i];
    for (size_t i = 0; i < count; i++) chunk->inside[i] = ice__prefix_xor(chunk->quotes[i + 1]);
    uint64_t in_quotes = chunk->in_quotes, escapes = 0;
    for (size_t i = 0; i < count; i++) {
        chunk->inside[i] ^= in_quotes;
        in_quotes = (uint64_t)((int64_t)chunk->inside[i] >> 63);
    }
    for (size_t i = 0; i < count; i++)
        chunk->plain[i + 1] = ~(chunk->ends[i] | chunk->separators[i] | chunk->inside[i]);
    for (size_t i = 0; i < count; i++) {
        uint64_t quotes = chunk->quotes[i + 1], plain = chunk->plain[i + 1],
                 inside = chunk->inside[i];
        uint64_t after_quotes = quotes << 1 | chunk->quotes[i] >> 63;
        uint64_t strays = ((plain << 1 | chunk->plain[i] >> 63) & quotes) | (after_quotes & plain);
        escapes |= after_quotes & quotes & inside;
        chunk->after_quotes[i] = after_quotes;
        chunk->separators[i] &= ~inside;
        chunk->ends[i] = (chunk->ends[i] & chunk->separators[i]) | strays;
    }
    chunk->escapes |= escapes;
    chunk->quotes[0] = chunk->quotes[count];
    chunk->plain[0] = chunk->plain[count];
    chunk->in_quotes = in_quotes;
}

/* In a record of bare delimiters, a carry from its start runs through its line end. */
ICE__INLINE void note_bare(cursor *at, const word_masks *masks, uint64_t first_ends) {
    uint64_t sum, starts = shift_in(masks->last_ends, &at->bare_carry);
    at->bare_carry += __builtin_add_overflow(masks->separators, starts, &sum);
    at->bare |= first_ends & ~sum;
}

ICE__INLINE word_masks match_pattern(const ice__csv_pattern *pattern, uint64_t separators,
                                     uint64_t ends, cursor *at, bool crlf) {
    word_masks masks = {.separators = separators};
    uint64_t first_ends = ice__deposit_bits(pattern->line_ends[at->phase], separators);
    masks.wanted = ice__deposit_bits(pattern->wanted[at->phase], separators);
    masks.last_ends = crlf ? shift_in(first_ends, &at->return_carry) : first_ends;
    masks.faults = ends ^ (first_ends | masks.last_ends);
    if (crlf) masks.faults |= masks.last_ends & ~separators;
    note_bare(at, &masks, first_ends);

    size_t count = (size_t)__builtin_popcountll(separators);
    at->separators += count;
    at->phase = pattern->wrap[at->phase + count];
    return masks;
}

/* Where no quotes are expected, any counts as a misplaced line end. */
ICE__INLINE word_masks index_word(const ice__csv_pattern *pattern, const char *text, size_t word,
                                  const quoted_chunk *chunk, uint64_t *closers, cursor *at,
                                  ice__byte_union *bytes, bool crlf) {
    if (!chunk) {
        ice__csv_syntax syntax =
            ice__find_syntax(text + 64 * word, pattern->delimiter, pattern->quote, bytes);
        return match_pattern(pattern, syntax.separators, syntax.ends_or_quotes, at, crlf);
    }
    closers[at->phase] |= ice__extract_bits(chunk->after_quotes[word], chunk->separators[word]);
    return match_pattern(pattern, chunk->separators[word], chunk->ends[word], at, crlf);
}

/* `chunk` is NULL where no quotes are expected. */
ICE__INLINE bool index_words(const ice__csv_pattern *shared, const char *start, size_t stop,
                             size_t length, ice__csv_index *out, quoted_chunk *chunk, bool crlf) {
    /* Copies that no store can alias stay in registers. */
    const ice__csv_pattern pattern = *shared;
    uint64_t *wanted = out->wanted, *const closers = out->closers;
    cursor at = {.bare_carry = 1};
    ice__byte_union bytes = {0};
    if (chunk) {
        memset(closers, 0, pattern.period * sizeof *closers);
        chunk->quotes[0] = chunk->plain[0] = chunk->in_quotes = chunk->escapes = 0;
    }

    const char *text = start;
    for (size_t left = (stop - 1) / 64, count; left > 0; left -= count, text += 64 * count) {
        count = chunk ? ICE__MIN(left, CHUNK_WORDS) : left;
        if (chunk) follow_quotes(&pattern, text, count, chunk, &bytes);
        for (size_t word = 0; word < count; word++) {
            word_masks masks = index_word(&pattern, text, word, chunk, closers, &at, &bytes, crlf);
            if (masks.faults) return false;
            wanted[word] = masks.wanted;
        }
        wanted += count;
    }
    /* The last record is the first to end from `stop - 1` on. */
    uint64_t last_ends = 0;
    for (uint64_t may_end = UINT64_MAX << (stop - 1) % 64; !last_ends; may_end = UINT64_MAX) {
        if (text > start + length + crlf) return false;
        if (chunk) follow_quotes(&pattern, text, 1, chunk, &bytes);
        word_masks masks = index_word(&pattern, text, 0, chunk, closers, &at, &bytes, crlf);
        last_ends = masks.last_ends & may_end;
        uint64_t ours = last_ends ^ (last_ends - 1);
        if (masks.faults & ours) return false;
        *wanted++ = masks.wanted & ours;
        at.separators -= (size_t)__builtin_popcountll(masks.separators & ~ours);
        text += 64;
    }
    memset(wanted, 0, ICE__CSV_LISTED_WORDS * sizeof *wanted);
    out->rows = at.separators / pattern.period;
    out->length = (size_t)(text - start) - 63 + ice__lowest_bit(last_ends);
    out->has_quotes = chunk != NULL;
    out->has_escapes = chunk && chunk->escapes;
    out->is_ascii = ice__is_ascii_union(bytes);
    return !at.bare || pattern.allows_bare;
}

/* Each is a function of its own, so that it has all the registers. */
#define DEFINE_INDEXER(name, quoted, crlf)                                                         \
    __attribute__((noinline)) static bool name(const ice__csv_pattern *pattern, const char *text,  \
                                               size_t stop, size_t length, ice__csv_index *out) {  \
        quoted_chunk chunk;                                                                        \
        return index_words(pattern, text, stop, length, out, (quoted) ? &chunk : NULL, crlf);      \
    }

DEFINE_INDEXER(index_plain, false, false)
DEFINE_INDEXER(index_plain_crlf, false, true)
DEFINE_INDEXER(index_quoted, true, false)
DEFINE_INDEXER(index_quoted_crlf, true, true)

static bool index_text(const ice__csv_pattern *pattern, const char *text, size_t stop,
                       size_t length, ice__csv_index *out) {
    if (!out->has_quotes &&
        (pattern->crlf ? index_plain_crlf : index_plain)(pattern, text, stop, length, out))
        return true;
    return (pattern->crlf ? index_quoted_crlf : index_quoted)(pattern, text, stop, length, out);
}

/* ---- From masks to positions ----------------------------------------------------------------- */

/* This serves AVX-512 too: the masks are too sparse for its compressing instruction to pay. */
#if defined(__AVX2__)

/* Takes the four lowest bits out of each of eight half words. A bit's place is the exponent that it
 * has as a float. out[i] has the positions for the halves i and i + 4. */
ICE__INLINE void take_four_bits(__m256i *halves, __m256i bases, __m256i out[4]) {
    for (size_t i = 0; i < 4; i++) {
        __m256i less_one = _mm256_add_epi32(*halves, _mm256_set1_epi32(-1));
        __m256i bit = (__m256i)_mm256_cvtepi32_ps(_mm256_andnot_si256(less_one, *halves));
        *halves &= less_one;
        out[i] = _mm256_add_epi32(_mm256_srli_epi32(_mm256_add_epi32(bit, bit), 24), bases);
    }
    ice__transpose_halves(out);
}

/* What is written past a half's positions is overwritten by the next half, or an earlier round. */
ICE__INLINE void store_round(const __m256i positions[4], const size_t starts[8], uint32_t *out) {
    for (size_t i = 0; i < 4; i++)
        _mm_storeu_si128((__m128i *)(out + starts[i]), _mm256_castsi256_si128(positions[i]));
    for (size_t i = 0; i < 4; i++)
        _mm_storeu_si128((__m128i *)(out + starts[i + 4]),
                         _mm256_extracti128_si256(positions[i], 1));
}

ICE__INLINE size_t list_group(const uint64_t *words, uint32_t base, uint32_t *out) {
    __m256i halves = _mm256_loadu_si256((const __m256i *)words), first[4], later[7][4];
    __m256i bases = _mm256_add_epi32(_mm256_set1_epi32((int)base - 127),
                                     _mm256_setr_epi32(0, 32, 64, 96, 128, 160, 192, 224));
    size_t starts[8], count = 0, rounds = 0;
    for (size_t i = 0; i < 8; i++) {
        starts[i] = count;
        count += (size_t)__builtin_popcount(((const uint32_t *)words)[i]);
    }
    take_four_bits(&halves, bases, first);
    if (!_mm256_testz_si256(halves, halves)) {
        __m256i second[4];
        take_four_bits(&halves, bases, second);
        while (!_mm256_testz_si256(halves, halves)) take_four_bits(&halves, bases, later[rounds++]);
        while (rounds-- > 0) store_round(later[rounds], starts, out + 4 * (rounds + 2));
        store_round(second, starts, out + 4);
    }
    store_round(first, starts, out);
    return count;
}

#else

ICE__INLINE size_t list_group(const uint64_t *words, uint32_t base, uint32_t *out) {
    size_t count = 0;
    for (uint32_t i = 0; i < ICE__CSV_LISTED_WORDS; i++)
        count += ice__mask_positions(words[i], base + 64 * i, out + count);
    return count;
}

#endif

static size_t list(const uint64_t *words, size_t *next, uint32_t base, size_t needed,
                   uint32_t *out) {
    size_t word = *next;
    uint32_t *at = out;
    for (; at < out + needed; word += ICE__CSV_LISTED_WORDS)
        at += list_group(words + word, base + (uint32_t)word * 64, at);
    *next = word;
    return (size_t)(at - out);
}

static void transpose(const uint32_t *in, size_t rows, size_t columns, uint32_t *out,
                      size_t stride) {
    for (size_t row = 0; row < rows; row += ICE__CSV_GROUP) {
        const char *group[ICE__CSV_GROUP];
        for (size_t i = 0; i < ICE__CSV_GROUP; i++)
            group[i] = (const char *)(in + (row + i) * columns);
        for (size_t column = 0; column < columns; column += 4)
            ice__transpose_words(group, (ptrdiff_t)(column * sizeof *in),
                                 ICE__MIN(columns - column, 4), out + column * stride + row,
                                 stride);
    }
}

static size_t list_zeros(const uint8_t *flags, size_t rows, uint32_t *out) {
    size_t count = 0;
    for (size_t row = 0; row < rows; row += 64) {
        uint64_t zeros = ice__mask_equal(flags + row, 0);
        if (rows - row < 64) zeros &= ((uint64_t)1 << (rows - row)) - 1;
        count += ice__mask_positions(zeros, (uint32_t)row, out + count);
    }
    return count;
}

const ice__csv_index_kernels ICE__FOR_THIS_ISA(ice__csv_indexer) = {
    .index = index_text, .list = list, .transpose = transpose, .list_zeros = list_zeros};
