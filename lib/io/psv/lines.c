/* Finding the fields of lines, and the lines of one input. */
#include "io/psv/reading.h"
#include "io/text.h"

enum {
    BASE_MARGIN = 16, /* positions count from this far before the text */
    NOWHERE = 4,      /* a position in that margin */
    KNOWN_NAME_BITS = 7
};

/* With room for a last group. */
static ice_error *new_lines(ice__arena *arena, size_t rows, ice__psv_lines *lines) {
    const size_t stride = rows + ICE__CSV_GROUP;
    ICE__NEW(lines->starts, arena, 5 * stride);
    lines->first_pipes = lines->starts + stride;
    lines->second_pipes = lines->first_pipes + stride;
    lines->last_pipes = lines->second_pipes + stride;
    lines->ends = lines->last_pipes + stride;
    lines->count = 0;
    return NULL;
}

static void add_line(ice__psv_lines *lines, ice__csv_field line, const char *first_pipe,
                     const char *second_pipe, const char *last_pipe) {
    const size_t row = lines->count++;
    lines->starts[row] = (uint32_t)(line.start - 1 - lines->base);
    lines->first_pipes[row] = (uint32_t)(first_pipe - lines->base);
    lines->second_pipes[row] = (uint32_t)(second_pipe - lines->base);
    lines->last_pipes[row] = (uint32_t)(last_pipe - lines->base);
    lines->ends[row] = (uint32_t)(line.end - lines->base);
}

static const char *next_pipe(const char *after, const char *end) {
    return after ? memchr(after + 1, '|', (size_t)(end - after - 1)) : NULL;
}

static ice_error *split_line(ice__psv_batch *batch, ice__csv_field line) {
    const char *first = next_pipe(line.start - 1, line.end), *second = next_pipe(first, line.end);
    const char *last = memrchr(line.start, '|', ice__csv_length(line));
    const bool is_chord = !batch->settings->input;
    if (is_chord && first)
        add_line(&batch->lines, (ice__csv_field){line.start, second ? second : line.end}, first,
                 first, first);
    else if (second && last > second)
        add_line(&batch->lines, line, first, second, last);
    else
        return ice__fail_in_text(batch->text->file, ice__csv_offset(batch->text, line.start),
                                 "expected %s, not %s",
                                 is_chord ? "entity|YYYY-MM-DD" : "entity|input|value|YYYY-MM-DD",
                                 ice__psv_describe(batch->worker, line));
    return NULL;
}

ice_error *ice__psv_split(ice__psv_batch *batch, const char **at, const char *stop) {
    const size_t most = batch->worker->run->settings.batch_rows;
    batch->lines = (ice__psv_lines){batch->text->start - BASE_MARGIN};
    ICE__TRY(new_lines(&batch->worker->scratch, most, &batch->lines));
    while (*at < stop && batch->lines.count < most) {
        ice__csv_field line = {*at, *at};
        while (!ice__csv_is_line_end(*line.end)) line.end++;
        *at = line.end + 1;
        bool is_blank = line.start + strspn(line.start, " \t|") == line.end;
        if (!is_blank) ICE__TRY(split_line(batch, line));
    }
    return NULL;
}

/* ---- Choosing -------------------------------------------------------------------------------- */

/* A name that has been looked up. Up to 15 bytes, its two ends are all of it. */
typedef struct known_name {
    uint64_t head, tail;
    const char *text;
    uint32_t length;
    bool is_wanted;
} known_name;

/* An input that was named without a namespace is found in any. */
static bool is_qualified_input(const ice__psv_settings *settings, ice__csv_field name) {
    size_t length = strlen(settings->input);
    return settings->is_bare && ice__csv_length(name) > length && *(name.end - length - 1) == ':' &&
           memcmp(name.end - length, settings->input, length) == 0;
}

static ice_error *look_up(const ice__psv_batch *batch, size_t row, known_name *name) {
    ice__csv_field field = ice__csv_trim((ice__csv_field){name->text, name->text + name->length});
    const bool *verdict = ice__memo_get(&batch->settings->inputs,
                                        ice__digest_of(field.start, ice__csv_length(field)));
    name->is_wanted = (verdict && *verdict) || is_qualified_input(batch->settings, field);
    if (verdict || !batch->settings->refuses_others) return NULL;
    return ice__fail_in_text(batch->text->file, ice__psv_offset(batch, row),
                             "no input called %s is declared",
                             ice__psv_describe(batch->worker, field));
}

static ice_error *pick_wanted(const ice__psv_batch *batch, uint32_t *picks, size_t *out) {
    const ice__psv_lines lines = batch->lines;
    known_name known[1 << KNOWN_NAME_BITS] = {0};
    size_t count = 0;
    for (size_t row = 0; row < lines.count; row++) {
        /* With the pipe before it, a name is never empty, and never all zeros. */
        const char *start = lines.base + lines.first_pipes[row];
        const uint32_t length = lines.second_pipes[row] - lines.first_pipes[row] - 1;
        const unsigned spare = 56 - 8 * ICE__MIN(length, 7U);
        const uint64_t head = ice__load_u64(start) << spare;
        const uint64_t tail = ice__load_u64(start + length - 7) >> spare;
        known_name *name = &known[(head + tail) * 0x9E3779B97F4A7C15 >> (64 - KNOWN_NAME_BITS)];
        if (ICE__UNLIKELY(name->head != head || name->tail != tail || name->length != length ||
                          (length > 15 && memcmp(name->text, start + 1, length) != 0))) {
            *name = (known_name){head, tail, start + 1, length};
            ICE__TRY(look_up(batch, row, name));
        }
        picks[count] = (uint32_t)row;
        count += name->is_wanted;
    }
    *out = count;
    return NULL;
}

/* Fills up the kernels' last group with empty fields. */
static void take(uint32_t *to, const uint32_t *from, const uint32_t *picks, size_t count,
                 uint32_t filler) {
    if (picks)
        ice__gather(to, from, sizeof *to, picks, count);
    else
        memcpy(to, from, count * sizeof *to);
    for (; count % ICE__CSV_GROUP; count++) to[count] = filler;
}

ice_error *ice__psv_choose(ice__psv_batch *batch) {
    const ice__psv_lines all = batch->lines;
    ice__psv_lines *lines = &batch->lines;
    uint32_t *picks;
    size_t count = all.count;
    ICE__NEW(picks, &batch->worker->scratch, all.count);
    if (batch->settings->input) ICE__TRY(pick_wanted(batch, picks, &count));
    if (count == all.count) picks = NULL;
    ICE__TRY(new_lines(&batch->worker->scratch, count, lines));
    take(lines->starts, all.starts, picks, count, NOWHERE);
    take(lines->first_pipes, all.first_pipes, picks, count, NOWHERE + 1);
    take(lines->second_pipes, all.second_pipes, picks, count, NOWHERE + 2);
    take(lines->last_pipes, all.last_pipes, picks, count, NOWHERE + 3);
    take(lines->ends, all.ends, picks, count, NOWHERE + 4);
    lines->count = count;
    return NULL;
}
