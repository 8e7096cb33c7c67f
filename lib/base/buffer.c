#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

char *ice__buffer_grow(ice__buffer *buffer, size_t more) {
    if (more > SIZE_MAX / 2) buffer->failed = true;
    if (buffer->failed) return NULL;
    ice_error *error = ice__grow(buffer->memory, &buffer->bytes, &buffer->capacity,
                                 ICE__MAX(buffer->length + more + 1, 128), 1);
    buffer->failed = error != NULL;
    ice_error_free(error);
    return buffer->failed ? NULL : buffer->bytes + buffer->length;
}

void ice__buffer_format(ice__buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *room = ice__buffer_room(buffer, length < 0 ? SIZE_MAX : (size_t)length);
    if (!room) return;
    va_start(arguments, format);
    (void)vsnprintf(room, (size_t)length + 1, format, arguments);
    va_end(arguments);
    buffer->length += (size_t)length;
}

const char *ice__buffer_text(ice__buffer *buffer) {
    char *end = ice__buffer_room(buffer, 0);
    if (!end || buffer->failed) return "?";
    *end = '\0';
    return buffer->bytes;
}

char *ice__buffer_finish(ice__buffer *buffer, ice__arena *arena) {
    char *text = buffer->failed ? NULL : ice__arena_text(arena, buffer->bytes, buffer->length);
    ice__buffer_free(buffer);
    return text;
}

void ice__buffer_free(ice__buffer *buffer) {
    ice__free(buffer->bytes);
    *buffer = (ice__buffer){.memory = buffer->memory};
}
