/* What the CSV and JSON writers share: a place to write that stays in registers, and a copy of text
 * that looks for special bytes as it goes. */
#pragma once

#include "column/format.h"

/* Wherever a cell is written, there is at least this much room. */
#define ICE__CELL_ROOM (ICE__FORMAT_ROOM + 32)

/* A buffer's end and the end of its memory. Its `length` is stale until ice__cursor_close. */
typedef struct ice__cursor {
    char *next, *end;
    ice__buffer *buffer;
} ice__cursor;

/* With no `next` if memory has run out. */
ICE__INLINE ice__cursor ice__cursor_open(ice__buffer *buffer, size_t bytes) {
    char *next = buffer->failed ? NULL : ice__buffer_room(buffer, bytes);
    return (ice__cursor){next, next ? buffer->bytes + buffer->capacity : NULL, buffer};
}

ICE__INLINE void ice__cursor_close(ice__cursor cursor) {
    cursor.buffer->length = (size_t)(cursor.next - cursor.buffer->bytes);
}

/* Makes room for `bytes` and then a cell. False if memory has run out. */
ICE__INLINE bool ice__cursor_reserve(ice__cursor *cursor, size_t bytes) {
    if (ICE__LIKELY(bytes + ICE__CELL_ROOM < (size_t)(cursor->end - cursor->next))) return true;
    ice__cursor_close(*cursor);
    *cursor = ice__cursor_open(cursor->buffer, bytes + ICE__CELL_ROOM);
    return cursor->next;
}

typedef uint8_t ice__sixteen __attribute__((vector_size(16)));
typedef uint64_t ice__two_words __attribute__((vector_size(16)));

/* Gives all ones for each special byte. */
typedef ice__sixteen ice__byte_test(ice__sixteen bytes, ice__sixteen wanted);

/* Copies a string, which may write 16 bytes past it, and says whether any byte passed the test. */
ICE__INLINE bool ice__copy_and_test(char *out, const ice__string *string, ice__byte_test *test,
                                    ice__sixteen wanted) {
    size_t length = string->length;
    ice__sixteen bytes, found;
    if (length <= ICE__INLINE_BYTES) {
        const ice__sixteen lanes = {(uint8_t)-1, (uint8_t)-1, (uint8_t)-1, (uint8_t)-1, 0, 1,
                                    2,           3,           4,           5,           6, 7,
                                    8,           9,           10,          11};
        memcpy(out, (const char *)string + 4, ICE__INLINE_BYTES);
        memcpy(&bytes, string, sizeof bytes);
        found = test(bytes, wanted) & (ice__sixteen)(lanes < (uint8_t)length);
    } else if (length < sizeof bytes) {
        uint64_t head = ice__load_u64(string->pointer),
                 tail = ice__load_u64(string->pointer + length - 8);
        memcpy(out, &head, sizeof head);
        memcpy(out + length - 8, &tail, sizeof tail);
        found = test((ice__sixteen)(ice__two_words){head, tail}, wanted);
    } else {
        const char *text = string->pointer;
        size_t last = length - sizeof bytes;
        memcpy(&bytes, text + last, sizeof bytes);
        memcpy(out + last, &bytes, sizeof bytes);
        found = test(bytes, wanted);
        for (size_t at = 0; at < last; at += sizeof bytes) {
            memcpy(&bytes, text + at, sizeof bytes);
            memcpy(out + at, &bytes, sizeof bytes);
            found |= test(bytes, wanted);
        }
    }
    return ((ice__two_words)found)[0] | ((ice__two_words)found)[1];
}

/* A value that is not text, binary or nested, with the commonest types inline. */
ICE__INLINE char *ice__put_plain(char *out, const ice__vector *vector, ice__kind kind, size_t row) {
    if (kind == ICE__INT64) return ice__format_i64(out, ((const int64_t *)vector->values)[row]);
    if (kind == ICE__FLOAT64) return ice__format_f64(out, ((const double *)vector->values)[row]);
    return ice__format_entry(out, vector, row);
}

/* Any cell as it is cast to text, in `scratch`, which it replaces. */
static inline ice__string ice__cell_text(ice__buffer *scratch, const ice__vector *vector,
                                         size_t row) {
    scratch->length = 0;
    ice__cell_format(scratch, vector, row);
    if (scratch->length > UINT32_MAX) scratch->failed = true;
    return ice__string_from(scratch->bytes, scratch->failed ? 0 : scratch->length);
}
