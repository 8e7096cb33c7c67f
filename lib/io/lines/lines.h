/* What the CSV and JSON writers share. They take a block of rows at a time: each column's short
 * values go into slots, by loops without branches, and then the lines are put together from those.
 * Any other value is written when its turn comes. */
#pragma once

#include "column/format_block.h"
#include "io/output.h"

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

/* Any cell as it is cast to text, in `scratch`, which it replaces. */
static inline ice__string ice__cell_text(ice__buffer *scratch, const ice__vector *vector,
                                         size_t row) {
    scratch->length = 0;
    ice__cell_format(scratch, vector, row);
    if (scratch->length > UINT32_MAX) scratch->failed = true;
    return ice__string_from(scratch->bytes, scratch->failed ? 0 : scratch->length);
}

/* Fills slots with the strings that are inline and have no special byte, after `margin` bytes. */
ICE__INLINE void ice__fill_with_strings(const ice__string *strings, size_t count, size_t margin,
                                        ice__byte_test *test, ice__sixteen wanted,
                                        ice__slots *out) {
    for (size_t i = 0; i < count; i++) {
        size_t length = strings[i].length;
        bool fits = length <= ICE__INLINE_BYTES &&
                    !ice__copy_and_test(out->text[i] + margin, &strings[i], test, wanted);
        out->lengths[i] = fits ? (uint8_t)length : ICE__NOT_IN_SLOT;
    }
}

/* Appends what a slot holds, or gives false. Most values take only half of it. */
ICE__INLINE bool ice__put_slot(ice__cursor *cursor, const char *slot, size_t length) {
    const size_t half = ICE__SLOT_BYTES / 2;
    memcpy(cursor->next, slot, half);
    if (ICE__UNLIKELY(length > half)) {
        if (length > ICE__SLOT_BYTES) return false;
        memcpy(cursor->next + half, slot + half, half);
    }
    cursor->next += length;
    return true;
}

typedef struct ice__block {
    const ice__vector *columns; /* flat */
    ice__slots *slots;          /* for each column */
    size_t column_count, first, rows;
    ice__isa isa;
    ice__buffer scratch;
} ice__block;

typedef struct ice__line_writer {
    ice__text_encoder encoder; /* its `encode` is ice__encode_blocks */
    void (*fill)(const struct ice__line_writer *self, const ice__block *block, size_t column);
    /* False if memory has run out. */
    bool (*join)(const struct ice__line_writer *self, ice__block *block, ice__buffer *out);
} ice__line_writer;

ICE__MUST_USE ice_error *ice__encode_blocks(const ice__text_encoder *encoder, ice__worker *worker,
                                            const ice__batch *batch, ice__buffer *out);
