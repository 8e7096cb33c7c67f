/* Growing bytes or text. A failed append sticks, so a writer checks once, at the end. */
#pragma once

#include "base/arena.h"

/* Start with {.memory = account}; the account may be NULL. */
typedef struct ice__buffer {
    ice__memory *memory;
    char *bytes;
    size_t length, capacity;
    bool failed;
} ice__buffer;

ICE__MUST_USE char *ice__buffer_grow(ice__buffer *buffer, size_t more);

/* Gives room for `more` bytes at the end, or NULL. The caller adds what it wrote to `length`. */
ICE__MUST_USE static inline char *ice__buffer_room(ice__buffer *buffer, size_t more) {
    if (ICE__UNLIKELY(more >= buffer->capacity - buffer->length))
        return ice__buffer_grow(buffer, more);
    return buffer->bytes + buffer->length;
}

static inline void ice__buffer_append(ice__buffer *buffer, const void *bytes, size_t length) {
    char *room = ice__buffer_room(buffer, length);
    if (!room || !length) return;
    memcpy(room, bytes, length);
    buffer->length += length;
}

static inline void ice__buffer_put(ice__buffer *buffer, const char *text) {
    ice__buffer_append(buffer, text, strlen(text));
}

ICE__PRINTF(2, 3) void ice__buffer_format(ice__buffer *buffer, const char *format, ...);

ICE__MUST_USE static inline ice_error *ice__buffer_check(const ice__buffer *buffer) {
    return buffer->failed ? ice__out_of_memory() : NULL;
}

/* The contents with a NUL after them, until the next append. After a failure, "?". */
const char *ice__buffer_text(ice__buffer *buffer);
/* Moves the contents into an arena, as text, and frees the buffer. NULL after a failure. */
ICE__MUST_USE char *ice__buffer_finish(ice__buffer *buffer, ice__arena *arena);
void ice__buffer_free(ice__buffer *buffer);
