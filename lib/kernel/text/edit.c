/* Stripping, joining and rearranging text. */
#include <stdlib.h>
#include <utf8proc.h>

#include "kernel/text/kernels.h"

ICE__INLINE bool is_blank(char byte) { return (byte == ' ') | ((uint8_t)(byte - '\t') < 5); }

ICE__INLINE ice_error *strip(const ice__call *call, bool left, bool right) {
    ice__views texts;
    ICE__TRY(ice__argument_views(call, 0, &texts));
    ice__string *out = call->out->values;
    for (size_t row = 0, rows = call->rows; row < rows; row++) {
        ice__view text = ice__view_at(texts, row);
        size_t start = 0, end = text.length;
        /* One blank is common, and takes no branch. */
        if (left) start += (start < end) & is_blank(text.bytes[start]);
        while (left && (start < end) & is_blank(text.bytes[start])) start++;
        if (right) end -= (start < end) & is_blank(text.bytes[end - !!end]);
        while (right && (start < end) & is_blank(text.bytes[end - !!end])) end--;
        out[row] = ice__string_of(ice__view_part(text, start, end));
    }
    call->out->ascii = call->args[0].ascii;
    return NULL;
}

ice_error *ice__strip_text(const ice__call *call) { return strip(call, true, true); }
ice_error *ice__strip_left(const ice__call *call) { return strip(call, true, false); }
ice_error *ice__strip_right(const ice__call *call) { return strip(call, false, true); }

ICE__INLINE bool is_among(ice__view character, ice__view set) {
    if (set.length == 1) return *character.bytes == *set.bytes;
    return memmem(set.bytes, set.length, character.bytes, character.length) != NULL;
}

ICE__INLINE ice_error *trim(const ice__call *call, bool left, bool right) {
    ice__views texts, sets;
    ICE__TRY(ice__argument_views(call, 0, &texts));
    ICE__TRY(ice__argument_views(call, 1, &sets));
    ice__string *out = call->out->values;
    for (size_t row = 0, rows = call->rows; row < rows; row++) {
        ice__view text = ice__view_at(texts, row), set = ice__view_at(sets, row);
        while (left && text.length) {
            size_t end = ice__character_bytes(*text.bytes);
            if (!is_among(ice__view_part(text, 0, end), set)) break;
            text = ice__view_from(text, end);
        }
        while (right && text.length) {
            size_t start = text.length - 1;
            while (ice__is_continuation(text.bytes[start])) start--;
            if (!is_among(ice__view_from(text, start), set)) break;
            text = ice__view_part(text, 0, start);
        }
        out[row] = ice__string_of(text);
    }
    call->out->ascii = call->args[0].ascii;
    return NULL;
}

ice_error *ice__trim_text(const ice__call *call) { return trim(call, true, true); }
ice_error *ice__trim_left(const ice__call *call) { return trim(call, true, false); }
ice_error *ice__trim_right(const ice__call *call) { return trim(call, false, true); }

static ice_error *all_views(const ice__call *call, ice__views **out, size_t *total) {
    ICE__NEW(*out, call->arena, call->arg_count);
    *total = 0;
    for (size_t i = 0; i < call->arg_count; i++) {
        ICE__TRY(ice__argument_views(call, i, *out + i));
        *total += (*out)[i].total;
    }
    return NULL;
}

ICE__INLINE ice_error *concat_parts(const ice__call *call, const ice__views *restrict parts,
                                    size_t count, size_t total) {
    ice__writer writer;
    ICE__TRY(ice__writer_begin(&writer, call, total));
    for (size_t row = 0, rows = call->rows; row < rows; row++) {
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++) ice__writer_put(&writer, ice__view_at(parts[i], row));
        ice__writer_end_row(&writer, row);
    }
    return ice__writer_finish(writer, call);
}

ice_error *ice__concat_text(const ice__call *call) {
    ice__views *parts = NULL;
    size_t total = 0;
    ICE__TRY(all_views(call, &parts, &total));
    switch (call->arg_count) {
    case 2: return concat_parts(call, parts, 2, total);
    case 3: return concat_parts(call, parts, 3, total);
    case 4: return concat_parts(call, parts, 4, total);
    default: return concat_parts(call, parts, call->arg_count, total);
    }
}

ice_error *ice__join_texts(const ice__call *call) {
    ice__views *parts = NULL;
    size_t total = 0, count = call->arg_count;
    ICE__TRY(all_views(call, &parts, &total));
    ice__writer writer;
    ICE__TRY(ice__writer_begin(&writer, call, total + parts[0].total * count));
    for (size_t row = 0, rows = call->rows; row < rows; row++) {
        ice__view separator = ice__view_at(parts[0], row), before = {separator.bytes, 0};
        for (size_t i = 1; i < count; i++) {
            if (!ice__is_valid(&call->args[i], row)) continue;
            ice__writer_put(&writer, before);
            ice__writer_put(&writer, ice__view_at(parts[i], row));
            before = separator;
        }
        ice__writer_end_row(&writer, row);
    }
    call->out->valid = call->args[0].valid;
    return ice__writer_finish(writer, call);
}

/* As in DuckDB, a list of nothing but NULLs gives NULL, and an empty one the empty string. */
ice_error *ice__join_list(const ice__call *call) {
    const ice__vector *lists = &call->args[0];
    const ice__span *spans = lists->values;
    ice__vector items;
    size_t count = 0, next = 0;
    ICE__TRY(ice__list_items(call->arena, lists, call->rows, &items, &count));
    ICE__TRY(ice__vector_flatten(call->arena, &items, count, &items));
    ice__views parts, separators;
    ICE__TRY(ice__views_of(call, &items, count, &parts));
    ICE__TRY(ice__argument_views(call, 1, &separators));
    ICE__NEW(call->out->valid, call->arena, call->rows);
    ice__writer writer;
    ICE__TRY(ice__writer_begin(&writer, call, parts.total + 2 * count));
    for (size_t row = 0; row < call->rows; row++) {
        size_t length = ice__is_valid(lists, row) ? spans[row].length : 0, joined = 0;
        for (size_t end = next + length; next < end; next++) {
            if (!ice__is_valid(&items, next)) continue;
            if (joined++) ICE__TRY(ice__writer_append(&writer, ice__view_at(separators, row)));
            ICE__TRY(ice__writer_append(&writer, ice__view_at(parts, next)));
        }
        call->out->valid[row] =
            ice__is_valid(lists, row) && ice__is_valid(&call->args[1], row) && (joined || !length);
        ice__writer_end_row(&writer, row);
    }
    return ice__writer_finish(writer, call);
}

ice_error *ice__repeat_text(const ice__call *call) {
    ice__views texts;
    ICE__TRY(ice__argument_views(call, 0, &texts));
    const int64_t *counts = call->args[1].values;
    ice__writer writer;
    ICE__TRY(ice__writer_begin(&writer, call, 2 * texts.total));
    for (size_t row = 0, rows = call->rows; row < rows; row++) {
        ice__view text = ice__view_at(texts, row);
        if (text.length && counts[row] > 0 && ice__is_valid(call->out, row)) {
            size_t count = ICE__MIN((size_t)counts[row], ICE__MAX_TEXT_BYTES + 1);
            ICE__TRY(ice__writer_room(&writer, count * text.length));
            for (size_t i = 0; i < count; i++) ice__writer_put(&writer, text);
        }
        ice__writer_end_row(&writer, row);
    }
    return ice__writer_finish(writer, call);
}

/* Returns whether the text is ASCII, so that this is its reverse. */
static bool reverse_bytes(char *out, ice__view text) {
    uint64_t all_bits = 0;
    size_t left = text.length;
    for (; left >= 8; left -= 8, out += 8) {
        uint64_t word = __builtin_bswap64(ice__load_u64(text.bytes + left - 8));
        memcpy(out, &word, sizeof word);
        all_bits |= word;
    }
    uint64_t word = __builtin_bswap64(ice__load_u64(text.bytes)) >> 1 >> (63 - 8 * left);
    memcpy(out, &word, sizeof word);
    return !((all_bits | word) & 0x8080808080808080);
}

/* Keeps a letter with its accents, and the parts of an emoji, together. */
static void reverse_graphemes(char *out, ice__view text) {
    const char *start = text.bytes, *next = start, *end = start + text.length;
    int32_t previous = ice__next_character(&next), state = 0;
    while (start < end) {
        const char *here = next;
        int32_t code = here < end ? ice__next_character(&next) : 0;
        bool is_plain = code < 0x300 && previous < 0x300 && previous != '\r';
        if (is_plain) state = 0;
        if (here == end || is_plain || utf8proc_grapheme_break_stateful(previous, code, &state))
            for (char *to = out + (end - here); start < here;) *to++ = *start++;
        previous = code;
    }
}

ice_error *ice__reverse_text(const ice__call *call) {
    ice__views texts;
    ICE__TRY(ice__argument_views(call, 0, &texts));
    ice__writer writer;
    ICE__TRY(ice__writer_begin(&writer, call, texts.total));
    for (size_t row = 0, rows = call->rows; row < rows; row++) {
        ice__view text = ice__view_at(texts, row);
        if (!reverse_bytes(writer.next, text)) reverse_graphemes(writer.next, text);
        writer.next += text.length;
        ice__writer_end_row(&writer, row);
    }
    return ice__writer_finish(writer, call);
}

ice_error *ice__character_of_code(const ice__call *call) {
    const int64_t *codes = call->args[0].values;
    ice__string *out = call->out->values;
    for (size_t row = 0; row < call->rows; row++) {
        int64_t code = ice__is_valid(call->out, row) ? codes[row] : 0;
        if (code != (int32_t)code || !utf8proc_codepoint_valid((int32_t)code))
            return ice__fail(ICE_VALUE, "%lld is not a code point", (long long)code);
        uint8_t bytes[ICE__INLINE_BYTES];
        out[row] =
            ice__string_from((char *)bytes, (size_t)utf8proc_encode_char((int32_t)code, bytes));
    }
    return NULL;
}

/* A letter that is another with marks becomes that one, and a mark on its own is dropped. */
ice_error *ice__strip_accents(const ice__call *call) {
    ice__views texts;
    ICE__TRY(ice__argument_views(call, 0, &texts));
    ice__writer writer;
    ICE__TRY(ice__writer_begin(&writer, call, 2 * texts.total));
    for (size_t row = 0; row < call->rows; row++) {
        ice__view text = ice__view_at(texts, row);
        for (const char *next = text.bytes; next < text.bytes + text.length;) {
            int32_t code = ice__next_character(&next), base = code;
            ssize_t count =
                code < 0x80 ? 1
                            : utf8proc_decompose_char(
                                  code, &base, 1, UTF8PROC_DECOMPOSE | UTF8PROC_STRIPMARK, NULL);
            if (count)
                writer.next +=
                    utf8proc_encode_char(count == 1 ? base : code, (uint8_t *)writer.next);
        }
        ice__writer_end_row(&writer, row);
    }
    return ice__writer_finish(writer, call);
}

/* ---- translate ------------------------------------------------------------------------------- */

typedef struct substitute {
    int32_t code;
    uint32_t place; /* among the characters to replace, where the first mention counts */
    uint32_t length;
    char bytes[4];
} substitute;

typedef struct translation {
    substitute ascii[128];
    substitute *others; /* sorted */
    size_t other_count;
} translation;

static int compare_substitutes(const void *left, const void *right) {
    const substitute *a = left, *b = right;
    if (a->code != b->code) return a->code < b->code ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

/* A character that has no partner is removed. */
static ice_error *make_translation(ice__arena *arena, ice__view from, ice__view to,
                                   translation *out) {
    for (int32_t code = 0; code < 128; code++)
        out->ascii[code] = (substitute){code, UINT32_MAX, 1, {(char)code}};
    ICE__NEW(out->others, arena, from.length / 2);
    out->other_count = 0;
    const char *next = from.bytes;
    for (uint32_t place = 0; next < from.bytes + from.length; place++) {
        substitute entry = {ice__next_character(&next), place};
        entry.length = to.length ? (uint32_t)ice__character_bytes(*to.bytes) : 0;
        memcpy(entry.bytes, to.bytes, sizeof entry.bytes);
        to = ice__view_from(to, entry.length);
        if (entry.code >= 128)
            out->others[out->other_count++] = entry;
        else if (place < out->ascii[entry.code].place)
            out->ascii[entry.code] = entry;
    }
    qsort(out->others, out->other_count, sizeof *out->others, compare_substitutes);
    return NULL;
}

static const substitute *find_substitute(const translation *table, int32_t code) {
    size_t low = 0;
    for (size_t high = table->other_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (table->others[middle].code < code)
            low = middle + 1;
        else
            high = middle;
    }
    return low < table->other_count && table->others[low].code == code ? &table->others[low] : NULL;
}

static char *translate(char *out, ice__view text, const translation *table) {
    for (const char *next = text.bytes, *end = next + text.length; next < end;) {
        const char *start = next;
        const substitute *entry = *next & 0x80 ? find_substitute(table, ice__next_character(&next))
                                               : &table->ascii[(uint8_t)*next++];
        memcpy(out, entry ? entry->bytes : start, 4);
        out += entry ? entry->length : next - start;
    }
    return out;
}

ice_error *ice__translate_text(const ice__call *call) {
    ice__views *args = NULL;
    size_t total = 0;
    ICE__TRY(all_views(call, &args, &total));
    ice__writer writer;
    ICE__TRY(ice__writer_begin(&writer, call, 4 * args[0].total));
    translation table;
    for (size_t row = 0; row < call->rows; row++) {
        if (!row || args[1].row_mask || args[2].row_mask)
            ICE__TRY(make_translation(call->arena, ice__view_at(args[1], row),
                                      ice__view_at(args[2], row), &table));
        writer.next = translate(writer.next, ice__view_at(args[0], row), &table);
        ice__writer_end_row(&writer, row);
    }
    return ice__writer_finish(writer, call);
}
