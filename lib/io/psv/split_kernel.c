/* Finding lines and their pipes, 64 bytes at a time. */
#include "io/csv/lanes.h"
#include "io/psv/reading.h"

static uint32_t split(uint32_t at, uint32_t stop, size_t room, ice__psv_lines *out) {
    const ice__psv_lines lines = *out;
    ice__byte_union all = {0};
    size_t count = 0;
    while (at < stop && count < room) {
        const uint32_t start = at;
        uint32_t first = 0, second = 0, last = 0;
        for (;; at += 64) {
            /* There is no quote, so a line end stands in for it. */
            ice__csv_syntax syntax = ice__find_syntax(lines.base + at, '|', '\n', &all);
            uint64_t ends = syntax.ends_or_quotes, pipes = syntax.separators & ~ends & (ends - 1);
            if (pipes) {
                uint64_t later = first ? pipes : pipes & (pipes - 1);
                if (!first) first = at + ice__lowest_bit(pipes);
                if (!second && later) second = at + ice__lowest_bit(later);
                last = at + 63 - (uint32_t)__builtin_clzll(pipes);
            }
            if (!ends) continue;
            at += ice__lowest_bit(ends);
            break;
        }
        lines.starts[count] = start - 1;
        lines.first_pipes[count] = first ? first : at;
        lines.second_pipes[count] = second ? second : at;
        lines.last_pipes[count] = last ? last : at;
        lines.ends[count] = at;
        count += at > start;
        if (ICE__UNLIKELY(lines.base[at++] == '\r') && lines.base[at] == '\n') at++;
    }
    out->count = count;
    out->is_ascii = ice__is_ascii_union(all);
    return at;
}

static size_t list_others(const ice__psv_lines *given, const ice__string *name, uint32_t *out) {
    const ice__psv_lines lines = *given;
    size_t count = 0;
    for (size_t row = 0; row < lines.count; row++) {
        uint32_t before = lines.first_pipes[row], after = lines.second_pipes[row];
        bool is_whole = after < lines.last_pipes[row];
        ice__string field =
            ice__string_from_padded(lines.base + before + 1, is_whole ? after - before - 1 : 0);
        bool is_same = name->length <= ICE__INLINE_BYTES
                           ? (field.words[0] == name->words[0]) & (field.words[1] == name->words[1])
                           : ice__string_equal(&field, name);
        out[count] = (uint32_t)row;
        count += !(is_whole & is_same);
    }
    return count;
}

const ice__psv_kernels ICE__FOR_THIS_ISA(ice__psv) = {split, list_others};
