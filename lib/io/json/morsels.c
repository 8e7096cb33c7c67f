/* Finding where rows start in the middle of a file, so that threads can share it.
 *
 * No string holds a raw line end, and within a row a comma always follows a value, so `}`, a line
 * end and `{` prove a start. Without that, as in an array, the start is a guess. */
#include "io/json/reader.h"

static bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

static const char *after_space(const char *at) {
    while (is_space(*at)) at++;
    return at;
}

/* The start of the object that follows the `}` at `at` as a row would, or NULL. */
static const char *following_object(const char *at, bool in_array) {
    at = after_space(at + 1);
    if (in_array) {
        if (*at != ',') return NULL;
        at = after_space(at + 1);
    }
    return *at == '{' ? at : NULL;
}

/* `at` is at the opening quote. Gives the closing one, or the end of the text. */
static const char *string_end(const char *at, const char *end) {
    for (at++; at < end && *at != '"'; at++) at += *at == '\\';
    return at;
}

/* Objects also follow one another in arrays within rows, but such arrays soon close. So this takes
 * the first such object at the outermost level that the text reaches. */
static const char *outermost_object(const char *start, const char *end) {
    size_t depth = 0;
    for (const char *at = start; at < end; at++) {
        if (*at == '"') {
            at = string_end(at, end);
        } else if (*at == '{' || *at == '[') {
            depth++;
        } else if (*at == '}' || *at == ']') {
            if (depth)
                depth--;
            else
                start = NULL;
            if (!start && !depth && *at == '}') start = following_object(at, true);
        }
    }
    return start;
}

/* The text ends with a NUL. */
static const char *find_row(const char *text, const char *end, bool in_array) {
    const char *guess = NULL;
    for (const char *at = text; (at = memchr(at, '}', (size_t)(end - at))) != NULL; at++) {
        const char *object = following_object(at, in_array);
        if (!object) continue;
        if (!in_array && (memchr(at, '\n', (size_t)(object - at)) || at[1] == '\r')) return object;
        /* Within a string, the quote of a key would be escaped. */
        if (guess || *after_space(object + 1) != '"') continue;
        guess = object;
        if (in_array) return outermost_object(guess, end);
    }
    return guess;
}

static uint64_t end_of(const ice__part *part, const ice__json_division *division) {
    return division->end ? division->end : ice__file_size(part->file);
}

/* Where a morsel after the first starts, or 0 if it is left to the one before. */
static ice_error *find_cut(ice__worker *worker, const ice__part *part,
                           const ice__json_division *division, size_t morsel, uint64_t *cut) {
    if (division->exact) {
        *cut = division->cuts[morsel - 1];
        return NULL;
    }
    uint64_t from = division->start + morsel * (uint64_t)division->morsel_bytes;
    uint64_t left = end_of(part, division) - from;
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    for (size_t length = ICE__MIN(division->probe_bytes, left);;
         length = ICE__MIN(length * 4, left)) {
        char *text = ice__arena_bytes(&worker->scratch, length + 1);
        ICE__NEED(text);
        ICE__TRY(ice__file_read(part->file, from, length, text));
        text[length] = 0;
        const char *row = find_row(text, text + length, division->in_array);
        *cut = row && (size_t)(row - text) < division->morsel_bytes ? from + (uint64_t)(row - text)
                                                                    : 0;
        ice__arena_rewind(&worker->scratch, mark);
        if (row || length >= division->morsel_bytes || length == left) return NULL;
    }
}

size_t ice__json_morsel_count(const ice__part *part, const ice__json_division *division) {
    if (division->exact) return division->cut_count + 1;
    return ice__ceil_div(end_of(part, division) - division->start, division->morsel_bytes);
}

ice_error *ice__json_read_morsel(ice__json_reader *reader, ice__worker *worker,
                                 const ice__part *part, const ice__json_division *division,
                                 size_t morsel) {
    ice__json_stretch stretch = {ICE__MAX(part->start, division->start), 0};

    if (morsel) {
        ICE__TRY(find_cut(worker, part, division, morsel, &stretch.start));
        if (!stretch.start) return NULL;
    }
    size_t count = ice__json_morsel_count(part, division);
    for (size_t next = morsel + 1; next < count && !stretch.end; next++)
        ICE__TRY(find_cut(worker, part, division, next, &stretch.end));
    if (!stretch.end) stretch.end = end_of(part, division);
    if (division->places) division->places[morsel].end = stretch.end;

    uint64_t stop = 0;
    reader->parser.in_array = division->in_array;
    ICE__TRY(ice__json_read(reader, worker, part, stretch, &stop));

    return stop == stretch.end ? NULL : ice__wrong_guess();
}
