/* Writing text as a JSON string. */
#pragma once

#include "io/lines/lines.h"

enum { ICE__LONGEST_ESCAPE = sizeof "\\u0000" - 1 };

ICE__INLINE ice__sixteen ice__needs_escape(ice__sixteen bytes, ice__sixteen quote) {
    return (ice__sixteen)((bytes == quote) | (bytes == '\\') | (bytes < ' '));
}

static inline char *ice__put_escaped(char *out, const char *text, size_t length) {
    static const char letters[] = {['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f',
                                   ['\r'] = 'r', ['"'] = '"',  ['\\'] = '\\'};
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)text[i];
        if (byte >= ' ' && byte != '"' && byte != '\\') {
            *out++ = (char)byte;
        } else if (letters[byte]) {
            *out++ = '\\';
            *out++ = letters[byte];
        } else {
            out = mempcpy(out, byte < 16 ? "\\u000" : "\\u001", 5);
            *out++ = "0123456789abcdef"[byte & 15];
        }
    }
    return out;
}

/* Gives false if memory has run out, and leaves room for some punctuation. */
ICE__INLINE bool ice__put_json_string(ice__cursor *cursor, const ice__string *text) {
    if (!ice__cursor_reserve(cursor, text->length)) return false;
    *cursor->next++ = '"';
    if (ice__copy_and_test(cursor->next, text, ice__needs_escape, (ice__sixteen){0} + '"')) {
        if (!ice__cursor_reserve(cursor, (size_t)text->length * ICE__LONGEST_ESCAPE)) return false;
        cursor->next = ice__put_escaped(cursor->next, ice__string_bytes(text), text->length);
    } else {
        cursor->next += text->length;
    }
    *cursor->next++ = '"';
    return true;
}
