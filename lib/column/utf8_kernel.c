/* UTF-8 validation. Whether a byte may stand where it does depends only on the three before it, so
 * all bytes can be tested at once. */
#include "column/utf8.h"

#include "base/simd.h"

#define CHUNK ((size_t)64)
#define CHUNKS_AT_ONCE 256

ICE__INLINE bool is_continuation(uint8_t byte) { return (int8_t)byte < -64; }

ICE__INLINE uint8_t is_misplaced(uint8_t third, uint8_t second, uint8_t previous, uint8_t byte) {
    uint8_t continues = (previous >= 0xC0) | (second >= 0xE0) | (third >= 0xF0);
    uint8_t too_long = ((byte | 1) == 0xC1) | ((previous == 0xE0) & (byte < 0xA0)) |
                       ((previous == 0xF0) & (byte < 0x90));
    uint8_t too_large = (byte > 0xF4) | ((previous == 0xF4) & (byte >= 0x90));
    uint8_t surrogate = (previous == 0xED) & (byte >= 0xA0);
    return (continues ^ is_continuation(byte)) | too_long | too_large | surrogate;
}

/* Whether the chunk and the byte before it are ASCII, which leaves no character unfinished. */
ICE__INLINE bool is_ascii_chunk(const uint8_t *chunk) {
#if defined(__AVX2__)
    const __m256i *halves = (const __m256i *)chunk;
    uint32_t high =
        (uint32_t)_mm256_movemask_epi8(_mm256_loadu_si256(halves) | _mm256_loadu_si256(halves + 1));
    return !(high | (chunk[-1] & 0x80));
#else
    uint64_t all = chunk[-1];
    for (size_t i = 0; i < CHUNK; i += 8) all |= ice__load_u64(chunk + i);
    return !(all & 0x8080808080808080);
#endif
}

/* Reads the three bytes before the chunk too. */
ICE__INLINE bool is_valid_chunk(const uint8_t *chunk) {
    uint8_t misplaced = 0;
#pragma GCC unroll 1
    for (ptrdiff_t i = 0; i < (ptrdiff_t)CHUNK; i++)
        misplaced |= is_misplaced(chunk[i - 3], chunk[i - 2], chunk[i - 1], chunk[i]);
    return !misplaced;
}

/* Lists the chunks that need a closer look first, since a branch on each would mispredict. */
static bool are_valid_chunks(const uint8_t *text, size_t count) {
    const uint8_t *listed[CHUNKS_AT_ONCE];
    size_t listed_count = 0;
    for (size_t i = 0; i < count; i++) {
        listed[listed_count] = text + i * CHUNK;
        listed_count += !is_ascii_chunk(text + i * CHUNK);
    }
    for (size_t i = 0; i < listed_count; i++)
        if (!is_valid_chunk(listed[i])) return false;
    return true;
}

/* Tests the bytes from `start`, the first of a character, to `end`. Gives the start of the first
 * bad character, or ICE__NONE. The text is followed by an imagined zero. */
static size_t find_fault(const uint8_t *text, size_t length, size_t start, size_t end) {
    uint8_t third = 0, second = 0, previous = 0;
    size_t character = start;
    for (size_t i = start; i < end; i++) {
        uint8_t byte = i < length ? text[i] : 0;
        if (previous < 0xC0 && second < 0xE0 && third < 0xF0) character = i;
        if (is_misplaced(third, second, previous, byte)) return character;
        third = second;
        second = previous;
        previous = byte;
    }
    return ICE__NONE;
}

static size_t valid_length(const char *characters, size_t length) {
    const uint8_t *text = (const uint8_t *)characters;
    size_t at = 0;
    const size_t aligned = 3 + (-(uintptr_t)(text + 3) & (length > 16 * CHUNK ? CHUNK - 1 : 0));
    if (length >= aligned + CHUNK && find_fault(text, length, 0, aligned) == ICE__NONE) {
        for (at = aligned; length - at >= CHUNK;) {
            size_t count = ICE__MIN((length - at) / CHUNK, CHUNKS_AT_ONCE);
            if (!are_valid_chunks(text + at, count)) break;
            at += count * CHUNK;
        }
        do at--;
        while (is_continuation(text[at]));
    }
    while (length - at >= 8 && !(ice__load_u64(text + at) & 0x8080808080808080)) at += 8;
    size_t fault = find_fault(text, length, at, length + 1);
    return ICE__MIN(fault, length);
}

const ice__utf8_kernels ICE__FOR_THIS_ISA(ice__utf8) = {.valid_length = valid_length};
