/* UTF-8 validation. Whether a byte may stand where it does depends only on the three before it, so
 * all bytes can be tested at once. */
#include "column/utf8.h"

#define CHUNK 256

ICE__INLINE bool is_continuation(uint8_t byte) { return (int8_t)byte < -64; }

ICE__INLINE uint8_t is_misplaced(uint8_t third, uint8_t second, uint8_t previous, uint8_t byte) {
    uint8_t continues = (previous >= 0xC0) | (second >= 0xE0) | (third >= 0xF0);
    uint8_t too_long = ((byte | 1) == 0xC1) | ((previous == 0xE0) & (byte < 0xA0)) |
                       ((previous == 0xF0) & (byte < 0x90));
    uint8_t too_large = (byte > 0xF4) | ((previous == 0xF4) & (byte >= 0x90));
    uint8_t surrogate = (previous == 0xED) & (byte >= 0xA0);
    return (continues ^ is_continuation(byte)) | too_long | too_large | surrogate;
}

/* The three bytes before the chunk are read too. */
static bool is_valid_chunk(const uint8_t *chunk) {
    uint8_t all = chunk[-3] | chunk[-2] | chunk[-1], misplaced = 0;
    for (ptrdiff_t i = 0; i < CHUNK; i++) all |= chunk[i];
    if (all < 0x80) return true;
    for (ptrdiff_t i = 0; i < CHUNK; i++)
        misplaced |= is_misplaced(chunk[i - 3], chunk[i - 2], chunk[i - 1], chunk[i]);
    return !misplaced;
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
    if (length >= CHUNK + 3 && find_fault(text, length, 0, 3) == ICE__NONE) {
        for (at = 3; length - at >= CHUNK && is_valid_chunk(text + at);) at += CHUNK;
        do at--;
        while (is_continuation(text[at]));
    }
    while (length - at >= 8 && !(ice__load_u64(text + at) & 0x8080808080808080)) at += 8;
    size_t fault = find_fault(text, length, at, length + 1);
    return ICE__MIN(fault, length);
}

const ice__utf8_kernels ICE__FOR_THIS_ISA(ice__utf8) = {.valid_length = valid_length};
