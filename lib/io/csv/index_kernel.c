/* Finding fields 64 bytes at a time.
 *
 * Comparisons give a mask of the separators outside quotes. Since these repeat with the period of
 * a record, depositing a prepared pattern on that mask both picks those of the used columns and
 * says which should be line ends. So every record's length is checked, and unused columns cost
 * nothing more. */
#include "io/csv/lanes.h"

#if defined(__AVX2__)
typedef int8_t byte_vector __attribute__((vector_size(32), aligned(1)));
#else
typedef int8_t byte_vector __attribute__((vector_size(16), aligned(1)));
#endif

/* What one word passes to the next. A carry is the last word's top bit. */
typedef struct cursor {
    size_t phase, rows;
    uint64_t in_quotes; /* all ones or all zeros */
    uint64_t boundary_carry, closing_carry, return_carry, bare_carry;
    uint64_t escapes;
    byte_vector high_bits, strays;
} cursor;

typedef struct word_masks {
    uint64_t wanted, feeds, faults;
} word_masks;

ICE__INLINE uint64_t shift_in(uint64_t mask, uint64_t *carry) {
    uint64_t shifted = mask << 1 | *carry;
    *carry = mask >> 63;
    return shifted;
}

ICE__INLINE bool has_high_bit(byte_vector bytes) {
    int8_t all = 0;
    for (size_t i = 0; i < sizeof bytes; i++) all = (int8_t)(all | bytes[i]);
    return all < 0;
}

/* Bytes that are not expected need no masks: it is enough to learn that there was one. */
ICE__INLINE void note_strays(cursor *at, const char *text, char quote, bool quoted, bool crlf) {
    for (size_t i = 0; i < 64; i += sizeof(byte_vector)) {
        byte_vector bytes = *(const byte_vector *)(text + i);
        at->high_bits |= bytes;
        if (!quoted) at->strays |= bytes == (int8_t)quote;
        if (!quoted && !crlf) at->strays |= bytes == '\r';
    }
}

/* The line ends of records that hold only delimiters: a carry from their start reaches them. */
ICE__INLINE uint64_t find_bare(cursor *at, uint64_t delimiters, uint64_t feeds, uint64_t ends) {
    uint64_t sum;
    bool overflows = __builtin_add_overflow(delimiters, shift_in(feeds, &at->bare_carry), &sum);
    at->bare_carry += overflows;
    return sum & ends;
}

ICE__INLINE word_masks index_word(const ice__csv_pattern *pattern, const char *text, cursor *at,
                                  uint64_t *closers, bool quoted, bool crlf) {
    uint64_t delimiters = ice__mask_equal(text, (uint8_t)pattern->delimiter);
    uint64_t feeds = ice__mask_equal(text, '\n');
    uint64_t returns = quoted || crlf ? ice__mask_equal(text, '\r') : 0;
    uint64_t quotes = quoted ? ice__mask_equal(text, (uint8_t)pattern->quote) : 0;
    note_strays(at, text, pattern->quote, quoted, crlf);

    uint64_t inside = quoted ? ice__prefix_xor(quotes) ^ at->in_quotes : 0;
    delimiters &= ~inside;
    feeds &= ~inside;
    returns &= ~inside;
    uint64_t ends = crlf ? feeds | returns : feeds, separators = delimiters | ends;
    uint64_t faults = crlf ? shift_in(returns, &at->return_carry) ^ feeds : returns;
    if (quoted) {
        uint64_t opening = quotes & inside, closing = quotes & ~inside;
        uint64_t after_closing = shift_in(closing, &at->closing_carry);
        faults |= opening & ~(shift_in(separators, &at->boundary_carry) | after_closing);
        faults |= after_closing & ~(separators | opening);
        at->escapes |= after_closing & opening;
        at->in_quotes = (uint64_t)((int64_t)inside >> 63);
        closers[at->phase] |= ice__extract_bits(after_closing, separators);
    }

    const ice__csv_phase *phase = &pattern->phases[at->phase];
    faults |= ice__deposit_bits(phase->line_ends, separators) ^ ends;
    faults |= find_bare(at, delimiters, feeds, ends) & ((uint64_t)pattern->allows_bare - 1);
    at->phase = pattern->wrap[at->phase + (size_t)__builtin_popcountll(separators)];
    return (word_masks){ice__deposit_bits(phase->wanted, separators), feeds, faults};
}

ICE__INLINE bool index_words(const ice__csv_pattern *shared, const char *text, size_t stop,
                             size_t length, ice__csv_index *out, bool quoted, bool crlf) {
    /* Copies that no store can alias stay in registers. */
    const ice__csv_pattern pattern = *shared;
    uint64_t *const wanted = out->wanted, *const closers = out->closers;
    cursor at = {.boundary_carry = 1, .bare_carry = 1};
    if (quoted) memset(closers, 0, pattern.period * sizeof *closers);

    size_t word = 0;
    for (const size_t last = (stop - 1) / 64; word < last; word++) {
        word_masks masks = index_word(&pattern, text + word * 64, &at, closers, quoted, crlf);
        if (masks.faults) return false;
        wanted[word] = masks.wanted;
        at.rows += (size_t)__builtin_popcountll(masks.feeds);
    }
    /* The last record ends at the first line feed from `stop - 1` on. */
    uint64_t last_feeds = 0;
    for (uint64_t may_end = UINT64_MAX << (stop - 1) % 64; !last_feeds; may_end = UINT64_MAX) {
        if (word * 64 > length + crlf) return false;
        word_masks masks = index_word(&pattern, text + word * 64, &at, closers, quoted, crlf);
        last_feeds = masks.feeds & may_end;
        uint64_t ours = last_feeds ^ (last_feeds - 1);
        if (masks.faults & ours) return false;
        wanted[word++] = masks.wanted & ours;
        at.rows += (size_t)__builtin_popcountll(masks.feeds & ours);
    }
    out->rows = at.rows;
    out->length = (word - 1) * 64 + ice__lowest_bit(last_feeds) + 1;
    out->has_quotes = quoted;
    out->has_escapes = at.escapes != 0;
    out->is_ascii = !has_high_bit(at.high_bits);
    return !has_high_bit(at.strays);
}

/* `out->has_quotes` comes in as a hint. */
static bool index_text(const ice__csv_pattern *pattern, const char *text, size_t stop,
                       size_t length, ice__csv_index *out) {
    if (!out->has_quotes &&
        (pattern->crlf ? index_words(pattern, text, stop, length, out, false, true)
                       : index_words(pattern, text, stop, length, out, false, false)))
        return true;
    return pattern->crlf ? index_words(pattern, text, stop, length, out, true, true)
                         : index_words(pattern, text, stop, length, out, true, false);
}

/* ---- From masks to positions ----------------------------------------------------------------- */

/* Writes `step` positions at a time, wanted or not, so that the branch is predictable. */
ICE__INLINE size_t list_sparse(uint64_t mask, uint32_t base, uint32_t *out, size_t step) {
    size_t count = (size_t)__builtin_popcountll(mask);
    do {
        for (size_t i = 0; i < step; i++, mask &= mask - 1) {
            out[i] = base + ice__lowest_bit(mask);
            __asm__("" ::: "memory"); /* packing these into a vector is slower than the stores */
        }
        out += step;
    } while (mask);
    return count;
}

#if defined(__AVX2__) && !defined(__AVX512F__)
#define PLACE(byte, bit)                                                                           \
    ((uint64_t)((byte) >> (bit)&1) * (bit) << 8 * __builtin_popcount((byte) & ((1 << (bit)) - 1)))
#define PLACES_1(b)                                                                                \
    (PLACE(b, 1) | PLACE(b, 2) | PLACE(b, 3) | PLACE(b, 4) | PLACE(b, 5) | PLACE(b, 6) |           \
     PLACE(b, 7))
#define PLACES_4(b) PLACES_1(b), PLACES_1((b) + 1), PLACES_1((b) + 2), PLACES_1((b) + 3)
#define PLACES_16(b) PLACES_4(b), PLACES_4((b) + 4), PLACES_4((b) + 8), PLACES_4((b) + 12)
#define PLACES_64(b) PLACES_16(b), PLACES_16((b) + 16), PLACES_16((b) + 32), PLACES_16((b) + 48)

/* For each byte, the places of its set bits, a byte each. */
static const uint64_t bit_places[256] = {PLACES_64(0), PLACES_64(64), PLACES_64(128),
                                         PLACES_64(192)};

ICE__INLINE size_t list_dense(const uint64_t *mask, uint32_t base, uint32_t *out) {
    __m256i bases = _mm256_set1_epi32((int)base);
    size_t count = 0;
    for (size_t i = 0; i < 8; i++) {
        size_t byte = ((const uint8_t *)mask)[i];
        __m256i places = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)&bit_places[byte]));
        _mm256_storeu_si256((__m256i *)(out + count), _mm256_add_epi32(bases, places));
        bases = _mm256_add_epi32(bases, _mm256_set1_epi32(8));
        count += (size_t)__builtin_popcountll(byte);
    }
    return count;
}
#else
ICE__INLINE size_t list_dense(const uint64_t *mask, uint32_t base, uint32_t *out) {
    return ice__mask_positions(*mask, base, out);
}
#endif

/* A `step` of 0 is for dense masks. */
ICE__INLINE size_t list_words(const uint64_t *words, size_t *next, uint32_t base, size_t needed,
                              uint32_t *out, size_t step) {
    const uint64_t *word = words + *next;
    uint32_t *at = out;
    for (base += (uint32_t)*next * 64; at < out + needed; word++, base += 64)
        at += step ? list_sparse(*word, base, at, step) : list_dense(word, base, at);
    *next = (size_t)(word - words);
    return (size_t)(at - out);
}

static size_t list(const uint64_t *words, size_t *word, uint32_t base, size_t density,
                   size_t needed, uint32_t *out) {
    if (density <= 1) return list_words(words, word, base, needed, out, 2);
    if (density <= 3) return list_words(words, word, base, needed, out, 4);
    if (density <= 4) return list_words(words, word, base, needed, out, 6);
    if (density <= 6) return list_words(words, word, base, needed, out, 8);
    return list_words(words, word, base, needed, out, 0);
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
        if (zeros) count += list_sparse(zeros, (uint32_t)row, out + count, 8);
    }
    return count;
}

const ice__csv_index_kernels ICE__FOR_THIS_ISA(ice__csv_indexer) = {
    .index = index_text, .list = list, .transpose = transpose, .list_zeros = list_zeros};
