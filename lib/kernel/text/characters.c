/* Functions that go by characters: lengths, slices, padding and case. Built for each instruction
 * set. */
#include <utf8proc.h>

#include "kernel/text/bytes.h"
#include "kernel/text/kernels.h"

static ice_error *length(const ice__call *call) {
    if (call->args[0].ascii) return ice__byte_length(call);
    ice__views texts;
    ICE__TRY(ice__argument_views(call, 0, &texts));
    int32_t *out = call->out->values;
    for (size_t row = 0, rows = call->rows; row < rows; row++)
        out[row] = (int32_t)ice__count_characters(ice__view_at(texts, row));
    return NULL;
}

/* ---- Slices ---------------------------------------------------------------------------------- */

/* The characters start..end-1, where 0 <= start <= end, and either may be beyond the text. */
typedef struct window {
    int64_t start, end;
} window;

/* Larger positions mean the same, and these can be added. */
#define FAR ((int64_t)1 << 40)
ICE__INLINE int64_t clamp(int64_t position) { return ICE__MIN(ICE__MAX(position, -FAR), FAR); }

/* These take the text's length only if an argument is negative. */

ICE__INLINE window substr_window(int64_t start, int64_t count, int64_t characters) {
    int64_t from = start < 0 ? start + characters : start, to = from + count;
    return (window){ICE__MAX(ICE__MIN(from, to), 0), ICE__MAX(ICE__MAX(from, to), 0)};
}

ICE__INLINE window slice_window(int64_t start, int64_t stop, int64_t characters) {
    start = ICE__MAX(start < 0 ? start + characters : start, 0);
    return (window){start, ICE__MAX(stop < 0 ? stop + characters : stop, start)};
}

/* A negative count is how many to leave out. */
ICE__INLINE window right_window(int64_t count, int64_t no_end, int64_t characters) {
    return (window){count < 0 ? -count : ICE__MAX(characters - count, 0), no_end};
}

ICE__INLINE ice__string cut_window(ice__view text, window part, bool is_ascii) {
    size_t start = ICE__MIN((size_t)part.start, text.length);
    size_t end = ICE__MIN((size_t)part.end, text.length);
    if (!is_ascii) {
        start = ice__skip_characters(text, start);
        end = part.end < FAR / 2 ? ice__skip_characters(text, end) : text.length;
    }
    return ice__string_of(ice__view_part(text, start, end));
}

ICE__INLINE ice_error *cut_rows(const ice__call *call, window (*choose)(int64_t, int64_t, int64_t),
                                bool always_counts, bool is_ascii) {
    static const int64_t no_end = FAR;
    ice__views texts;
    ICE__TRY(ice__argument_views(call, 0, &texts));
    const int64_t *firsts = call->args[1].values;
    const int64_t *seconds = call->arg_count > 2 ? call->args[2].values : &no_end;
    size_t mask = call->arg_count > 2 ? SIZE_MAX : 0;
    ice__string *out = call->out->values;
    for (size_t row = 0, rows = call->rows; row < rows; row++) {
        ice__view text = ice__view_at(texts, row);
        int64_t first = clamp(firsts[row]), second = clamp(seconds[row & mask]);
        size_t characters = text.length;
        if (!is_ascii && (always_counts || (first | second) < 0))
            characters = ice__count_characters(text);
        out[row] = cut_window(text, choose(first, second, (int64_t)characters), is_ascii);
    }
    call->out->ascii = is_ascii;
    return NULL;
}

/* The usual case: the same window for all rows, because constant positions count from the start. */
static ice_error *cut_fixed(const ice__call *call, window part) {
    ice__views texts;
    ICE__TRY(ice__argument_views(call, 0, &texts));
    ice__string *out = call->out->values;
    bool is_ascii = call->out->ascii = call->args[0].ascii;
    for (size_t row = 0, rows = call->rows; row < rows; row++)
        out[row] = cut_window(ice__view_at(texts, row), part, is_ascii);
    return NULL;
}

ICE__INLINE ice_error *cut(const ice__call *call, window (*choose)(int64_t, int64_t, int64_t),
                           bool always_counts) {
    int64_t positions[2] = {0, FAR};
    bool is_fixed = !always_counts;
    for (size_t i = 1; i < call->arg_count; i++) {
        positions[i - 1] = clamp(*(const int64_t *)call->args[i].values);
        is_fixed &= call->args[i].constant && positions[i - 1] >= 0;
    }
    if (is_fixed) return cut_fixed(call, choose(positions[0], positions[1], 0));
    return call->args[0].ascii ? cut_rows(call, choose, always_counts, true)
                               : cut_rows(call, choose, always_counts, false);
}

static ice_error *substr(const ice__call *call) { return cut(call, substr_window, false); }
static ice_error *slice(const ice__call *call) { return cut(call, slice_window, false); }

/* The usual case: a constant count, of characters in text that fits one mask. */
static ice_error *right(const ice__call *call) {
    int64_t count = *(const int64_t *)call->args[1].values;
    if (!call->args[1].constant || count < 1 || count > 64 || call->args[0].ascii)
        return cut(call, right_window, true);
    ice__views texts;
    ICE__TRY(ice__argument_views(call, 0, &texts));
    ice__string *out = call->out->values;
    for (size_t row = 0, rows = call->rows; row < rows; row++) {
        ice__view text = ice__view_at(texts, row);
        if (ICE__UNLIKELY(text.length >= 64)) {
            window part = right_window(count, FAR, (int64_t)ice__count_characters(text));
            out[row] = cut_window(text, part, false);
            continue;
        }
        uint64_t starts = ice__characters_at(text, 0);
        int64_t extra = __builtin_popcountll(starts) - count;
        size_t start =
            ice__nth_bit(starts | (uint64_t)1 << text.length, (size_t)(extra & ~(extra >> 63)));
        out[row] = ice__string_of(ice__view_from(text, start));
    }
    return NULL;
}

/* ---- Padding --------------------------------------------------------------------------------- */

ICE__INLINE ice_error *append_fill(ice__writer *writer, ice__view fill, size_t count) {
    ICE__TRY(ice__writer_room(writer, ICE__MIN(count, ICE__MAX_TEXT_BYTES + 1) * fill.length));
    if (fill.length == 1)
        writer->next = (char *)memset(writer->next, *fill.bytes, count) + count;
    else
        for (size_t i = 0; fill.length && i < count; i++) ice__writer_put(writer, fill);
    return NULL;
}

/* The usual case: a constant width of at most 32, and a fill of one byte. */
ICE__INLINE ice_error *pad_briefly(const ice__call *call, ice__views texts, size_t width, char fill,
                                   bool on_left) {
    ice__writer writer;
    ICE__TRY(ice__writer_begin(&writer, call, texts.total + width * call->rows));
    bool is_ascii = call->out->ascii = call->args[0].ascii;
    for (size_t row = 0, rows = call->rows; row < rows; row++) {
        ice__view text = ice__view_at(texts, row);
        size_t characters = is_ascii ? text.length : ice__count_characters(text);
        if (!on_left) ice__writer_put(&writer, text);
        memset(writer.next, fill, 32);
        writer.next += width - ICE__MIN(width, characters);
        if (on_left) ice__writer_put(&writer, text);
        ice__writer_end_row(&writer, row);
    }
    return ice__writer_finish(writer, call);
}

ICE__INLINE ice_error *pad(const ice__call *call, bool on_left) {
    ice__views texts, fills;
    ICE__TRY(ice__argument_views(call, 0, &texts));
    ICE__TRY(ice__argument_views(call, 2, &fills));
    const int64_t *widths = call->args[1].values;
    if (call->args[1].constant && (uint64_t)*widths <= 32 && !fills.row_mask &&
        fills.items->length == 1)
        return pad_briefly(call, texts, (size_t)*widths, *fills.items->bytes, on_left);
    ice__writer writer;
    ICE__TRY(ice__writer_begin(&writer, call, texts.total + 16 * call->rows));
    for (size_t row = 0, rows = call->rows; row < rows; row++) {
        ice__view text = ice__view_at(texts, row);
        int64_t characters = (int64_t)ice__count_characters(text);
        size_t count = (size_t)(ICE__MAX(widths[row], characters) - characters);
        if (!ice__is_valid(call->out, row)) count = 0;
        if (!on_left) ICE__TRY(ice__writer_append(&writer, text));
        ICE__TRY(append_fill(&writer, ice__view_at(fills, row), count));
        if (on_left) ICE__TRY(ice__writer_append(&writer, text));
        ice__writer_end_row(&writer, row);
    }
    return ice__writer_finish(writer, call);
}

static ice_error *pad_left(const ice__call *call) { return pad(call, true); }
static ice_error *pad_right(const ice__call *call) { return pad(call, false); }

/* ---- Case ------------------------------------------------------------------------------------ */

ICE__INLINE char ascii_case(char byte, bool upper) {
    return (char)(byte ^ ((uint8_t)(byte - (upper ? 'a' : 'A')) < 26 ? 0x20 : 0));
}

/* Copies 64 bytes, changing those that are ASCII letters. */
ICE__INLINE void copy_in_case(char *restrict to, const char *restrict from, bool upper) {
    for (size_t i = 0; i < 64; i++) to[i] = ascii_case(from[i], upper);
}

/* Takes one character that is not ASCII off the text. Its other case may be a byte longer. */
static char *put_in_case(char *out, const char **text, bool upper) {
    int32_t code = ice__next_character(text);
    code = upper ? utf8proc_toupper(code) : utf8proc_tolower(code);
    return out + utf8proc_encode_char(code, (utf8proc_uint8_t *)out);
}

/* Converts 64 bytes as if they were ASCII, and keeps those before the first that is not. */
ICE__INLINE char *put_all_in_case(char *out, ice__view text, bool upper, bool is_ascii) {
    if (is_ascii) {
        size_t at = 0;
        do copy_in_case(out + at, text.bytes + at, upper);
        while ((at += 64) < text.length);
        return out + text.length;
    }
    const char *next = text.bytes, *end = next + text.length;
    do {
        size_t count = (size_t)(end - next);
        copy_in_case(out, next, upper);
        uint64_t continuations = ~ice__mask_characters(next + 1) & ice__low_bits(count - !!count);
        count = continuations ? (size_t)__builtin_ctzll(continuations) : ICE__MIN(count, 64);
        out += count;
        next += count;
        if (ICE__UNLIKELY(continuations)) {
            do out = put_in_case(out, &next, upper);
            while (next < end && *next & 0x80);
        }
    } while (next < end);
    return out;
}

ICE__INLINE ice_error *change_case(const ice__call *call, bool upper, bool first_upper) {
    ice__views texts;
    ICE__TRY(ice__argument_views(call, 0, &texts));
    ice__writer writer;
    ICE__TRY(ice__writer_begin(&writer, call, texts.total + texts.total / 2));
    bool is_ascii = call->out->ascii = call->args[0].ascii;
    for (size_t row = 0, rows = call->rows; row < rows; row++) {
        ice__view text = ice__view_at(texts, row);
        if (first_upper && text.length) {
            const char *rest = text.bytes;
            if (*rest & 0x80)
                writer.next = put_in_case(writer.next, &rest, true);
            else
                *writer.next++ = ascii_case(*rest++, true);
            text = ice__view_from(text, (size_t)(rest - text.bytes));
        }
        writer.next = put_all_in_case(writer.next, text, upper, is_ascii);
        ice__writer_end_row(&writer, row);
    }
    return ice__writer_finish(writer, call);
}

static ice_error *to_upper(const ice__call *call) { return change_case(call, true, false); }
static ice_error *to_lower(const ice__call *call) { return change_case(call, false, false); }
static ice_error *capitalize(const ice__call *call) { return change_case(call, false, true); }

const ice__character_kernels ICE__FOR_THIS_ISA(ice__characters) = {
    length, to_upper, to_lower, capitalize, right, substr, slice, pad_left, pad_right,
};
