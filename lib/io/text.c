/* Finds lines by counting from the start of a file, so that scans need not count them. */
#include "io/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { BLOCK_BYTES = 1 << 18 };

/* `bytes[-1]` is the byte before the block. A CRLF counts at its CR. */
static size_t count_line_ends(const char *bytes, size_t length) {
    uint32_t count = 0;
    for (const char *at = bytes; at < bytes + length; at++)
        count += (at[0] == '\r') | ((at[0] == '\n') & (at[-1] != '\r'));
    return count;
}

ice_error *ice__text_line(ice__file *text, uint64_t offset, uint64_t *line) {
    char *block = ice__alloc(NULL, BLOCK_BYTES + 1, 1);
    ICE__NEED(block);
    ice_error *error = NULL;
    block[0] = 0;
    *line = 1;
    offset = ICE__MIN(offset, ice__file_size(text));
    for (uint64_t done = 0; done < offset; done += BLOCK_BYTES) {
        size_t length = ICE__MIN(offset - done, BLOCK_BYTES);
        error = ice__file_read(text, done, length, block + 1);
        if (error) break;
        *line += count_line_ends(block + 1, length);
        block[0] = block[length];
    }
    ice__free(block);
    return error;
}

ice_error *ice__fail_in_text(ice__file *text, uint64_t offset, const char *format, ...) {
    uint64_t line = 0;
    ICE__TRY(ice__text_line(text, offset, &line));
    char *cause;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&cause, format, arguments);
    va_end(arguments);
    if (length < 0) return ice__out_of_memory();
    ice_error *error = ice__fail(ICE_MALFORMED, "%s, line %llu: %s", ice__file_name(text),
                                 (unsigned long long)line, cause);
    free(cause);
    return error;
}

ice_error *ice__fail_not_utf8(ice__file *text, uint64_t offset) {
    return ice__fail_in_text(text, offset,
                             "the text is not UTF-8; name its encoding with encoding= "
                             "(latin-1, cp1252 or utf-16)");
}
