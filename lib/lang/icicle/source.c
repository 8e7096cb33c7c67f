#include "lang/icicle/source.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/stack.h"

/* Of a long line, about this many bytes are shown on either side of the caret. */
#define SHOWN_BYTES 120
#define LEVELS_A_CHECK 16
#define STACK_A_LEVEL ((size_t)4096)

static bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }

static void quote_line(ice__buffer *out, icicle__place place) {
    const char *text = place.source->text, *at = text + place.offset, *start = at, *end = at;
    while (start > text && start[-1] != '\n' && start[-1] != '\r' &&
           (at - start < SHOWN_BYTES || continues_character(*start)))
        start--;
    while (*end && *end != '\n' && *end != '\r' &&
           (end - at < SHOWN_BYTES || continues_character(*end)))
        end++;
    if (place.source->path) ice__buffer_format(out, "%s:%u\n", place.source->path, place.line);
    ice__buffer_format(out, "%.*s\n", (int)(end - start), start);
    for (; start < at; start++)
        if (!continues_character(*start)) ice__buffer_put(out, *start == '\t' ? "\t" : " ");
    ice__buffer_put(out, "^\n");
}

ice_error *icicle__fail(icicle__work *work, icicle__phase phase, icicle__place place,
                        const char *format, ...) {
    static const char *const headings[] = {"Parse", "Check", "Desugar"};
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (length >= (int)sizeof message) {
        for (length = sizeof message - 2; continues_character(message[length]);) length--;
        message[length] = '\0';
    }

    ice__buffer text = {0};
    quote_line(&text, place);
    work->failed_at = place;
    work->report_start = text.length;
    const char *line = message + strcspn(message, "\n");
    ice__buffer_format(&text, "## %s error\n\n  %.*s at %u:%u%s", headings[phase],
                       (int)(line - message), message, place.line, place.column, *line ? "\n" : "");
    for (size_t size = 0; *line; line += size) {
        size = strcspn(++line, "\n");
        ice__buffer_format(&text, "\n    %.*s", (int)size, line);
    }
    const char *whole = ice__buffer_text(&text);
    ice_error *error =
        text.failed ? ice__out_of_memory()
                    : ice__fail(phase == ICICLE__PARSING ? ICE_INVALID : ICE_TYPE, "%s", whole);
    ice__buffer_free(&text);
    return error;
}

ice_error *icicle__step(icicle__work *work) {
    if (++work->steps <= ICICLE__MAX_STEPS) return NULL;
    return ice__fail(
        ICE_UNSUPPORTED,
        "an Icicle query has over %d parts once its functions and types are written out",
        ICICLE__MAX_STEPS);
}

ice_error *icicle__check_stack(unsigned depth) {
    return depth % LEVELS_A_CHECK ? NULL : ice__stack_check(LEVELS_A_CHECK * STACK_A_LEVEL);
}

ice_error *icicle__descend(unsigned *depth) {
    if (++*depth <= 2 * ICICLE__MAX_NESTING) return icicle__check_stack(*depth);
    return ice__fail(ICE_UNSUPPORTED,
                     "an Icicle query nests over %d deep once its functions are written out",
                     2 * ICICLE__MAX_NESTING);
}
