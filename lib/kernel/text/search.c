/* Finding literal text in strings, and what builds on that. Built for each instruction set. */
#include "kernel/masks.h"
#include "kernel/text/batch.h"

/* A constant second argument gets a loop of its own, where what follows from it is hoisted. */
ICE__INLINE ice_error *test_rows(const ice__call *call, bool (*test)(ice__view, ice__view)) {
    ice__views texts, parts;
    ICE__TRY(ice__argument_views(call, 0, &texts));
    ICE__TRY(ice__argument_views(call, 1, &parts));
    uint8_t *restrict out = call->out->values;
    size_t rows = call->rows;
    if (parts.row_mask || !texts.row_mask || parts.items->length > ICE__SHORT_NEEDLE) {
        for (size_t row = 0; row < rows; row++)
            out[row] = test(ice__view_at(texts, row), ice__view_at(parts, row));
        return NULL;
    }
    char bytes[ICE__SHORT_NEEDLE + 8]; /* a copy that no store can alias */
    ice__view part = {memcpy(bytes, parts.items->bytes, sizeof bytes), parts.items->length};
    for (size_t row = 0; row < rows; row++) out[row] = test(texts.items[row], part);
    return NULL;
}

static size_t find_bytes(ice__view text, ice__view needle) { return ice__find_bytes(text, needle); }

/* Where the second argument first is in the first. */
static ice_error *find_needles(const ice__call *call, uint32_t **out) {
    ice__views texts, needles;
    ICE__TRY(ice__argument_views(call, 1, &needles));
    if (!needles.row_mask) return find_in_rows(call, needles.items[0], out);
    ICE__TRY(ice__argument_views(call, 0, &texts));
    ICE__NEW(*out, call->arena, call->rows);
    for (size_t row = 0; row < call->rows; row++)
        (*out)[row] = (uint32_t)find_bytes(ice__view_at(texts, row), ice__view_at(needles, row));
    return NULL;
}

/* Lists the rows where something was found, but for those whose result is NULL. */
static ice_error *found_rows(const ice__call *call, const uint32_t *restrict places, uint32_t **out,
                             size_t *count) {
    uint8_t *flags = NULL;
    ICE__NEW(flags, call->arena, call->rows);
    ICE__NEW(*out, call->arena, call->rows + 64);
    for (size_t row = 0, rows = call->rows; row < rows; row++)
        flags[row] = places[row] != ICE__NOWHERE;
    *count = ICE__FOR_THIS_ISA(ice__masks).select(flags, call->out->valid, call->rows, *out);
    return NULL;
}

static ice_error *contains(const ice__call *call) {
    uint32_t *places = NULL;
    ICE__TRY(find_needles(call, &places));
    uint8_t *restrict out = call->out->values;
    for (size_t row = 0, rows = call->rows; row < rows; row++)
        out[row] = places[row] != ICE__NOWHERE;
    return NULL;
}

static ice_error *ends_with(const ice__call *call) { return test_rows(call, ice__ends_with); }

/* A string has its first four bytes at hand, and they usually decide. */
static ice_error *starts_with(const ice__call *call) {
    if (!call->args[1].constant) return test_rows(call, ice__starts_with);
    const ice__string *texts = call->args[0].values, *start = call->args[1].values;
    uint8_t *restrict out = call->out->values;
    size_t rows = call->rows;
    uint32_t length = start->length, prefix = ice__load_u32(start->prefix);
    uint32_t mask = (uint32_t)ice__low_bits((size_t)8 * length);
    for (size_t row = 0; row < rows; row++) {
        uint64_t word = texts[row].words[0];
        out[row] = ((uint32_t)word >= length) & (((uint32_t)(word >> 32) & mask) == prefix);
    }
    if (length <= sizeof prefix) return NULL;

    uint32_t *candidates = NULL;
    ICE__NEW(candidates, call->arena, rows + 64);
    size_t count = ICE__FOR_THIS_ISA(ice__masks).select(out, NULL, rows, candidates);
    ice__vector rest;
    ice__views views, part;
    ICE__TRY(ice__vector_take(call->arena, call->args, candidates, count, &rest));
    ICE__TRY(ice__views_of(call, &rest, count, &views));
    ICE__TRY(ice__argument_views(call, 1, &part));
    for (size_t i = 0; i < count; i++)
        out[candidates[i]] = ice__starts_with(ice__view_at(views, i), part.items[0]);
    return NULL;
}

/* Narrows the text to the call's start and end. Returns the characters before it, or ICE__NONE if
 * it starts beyond its end. */
static size_t narrow(const ice__call *call, size_t row, ice__view *text) {
    size_t length = ice__count_characters(*text), end = length;
    int64_t start = ((const int64_t *)call->args[2].values)[row];
    if (call->arg_count > 3)
        end = ice__slice_bound(((const int64_t *)call->args[3].values)[row], length);
    size_t first = ice__slice_bound(start, length);
    if (start > (int64_t)end || first > end) return ICE__NONE;
    *text =
        ice__view_part(*text, ice__skip_characters(*text, first), ice__skip_characters(*text, end));
    return first;
}

static ice_error *find_within(const ice__call *call) {
    ice__views texts, needles;
    ICE__TRY(ice__argument_views(call, 0, &texts));
    ICE__TRY(ice__argument_views(call, 1, &needles));
    int64_t *out = call->out->values;
    for (size_t row = 0, rows = call->rows; row < rows; row++) {
        ice__view text = ice__view_at(texts, row);
        size_t before = narrow(call, row, &text);
        size_t place = find_bytes(text, ice__view_at(needles, row));
        out[row] = place == ICE__NONE || before == ICE__NONE
                       ? -1
                       : (int64_t)(before + ice__count_characters(ice__view_part(text, 0, place)));
    }
    return NULL;
}

static ice_error *find(const ice__call *call) {
    if (call->arg_count > 2) return find_within(call);
    ice__views texts;
    uint32_t *places = NULL, *rows = NULL;
    size_t count = 0;
    ICE__TRY(find_needles(call, &places));
    int64_t *restrict out = call->out->values;
    for (size_t row = 0, end = call->rows; row < end; row++)
        out[row] = (int64_t)(uint32_t)(places[row] + 1) - 1;
    if (call->args[0].ascii) return NULL;
    ICE__TRY(found_rows(call, places, &rows, &count));
    ICE__TRY(ice__argument_views(call, 0, &texts));
    for (size_t i = 0; i < count; i++) {
        ice__view before = ice__view_part(ice__view_at(texts, rows[i]), 0, places[rows[i]]);
        out[rows[i]] = (int64_t)ice__count_characters(before);
    }
    return NULL;
}

/* ---- like ------------------------------------------------------------------------------------ */

/* A pattern is segments between % signs. Each matches a fixed number of characters, so taking the
 * leftmost match of each in turn is right, and nothing is tried twice. */
typedef struct segment {
    ice__view text;
    size_t literal_length; /* the bytes before the first _ */
    size_t characters;
} segment;

static ice_error *compile_like(ice__arena *arena, ice__view pattern, segment **out, size_t *count) {
    size_t most = 1;
    for (size_t i = 0; i < pattern.length; i++) most += pattern.bytes[i] == '%';
    ICE__NEW(*out, arena, most);
    *count = 0;
    for (size_t start = 0, end = 0; start <= pattern.length; start = ++end) {
        while (end < pattern.length && pattern.bytes[end] != '%') end++;
        ice__view text = ice__view_part(pattern, start, end);
        const char *wild = memchr(text.bytes, '_', text.length);
        (*out)[(*count)++] = (segment){text, wild ? (size_t)(wild - text.bytes) : text.length,
                                       ice__count_characters(text)};
    }
    return NULL;
}

/* How many bytes at the start of the text match, or ICE__NONE. */
ICE__INLINE size_t match_segment(ice__view text, const segment *part) {
    size_t at = part->literal_length;
    if (!ice__starts_with(text, ice__view_part(part->text, 0, at))) return ICE__NONE;
    for (size_t i = at; i < part->text.length; i++) {
        char wanted = part->text.bytes[i];
        if (at >= text.length || (wanted != '_' && wanted != text.bytes[at])) return ICE__NONE;
        at += wanted == '_' ? ice__character_bytes(text.bytes[at]) : 1;
    }
    return at;
}

/* Where the leftmost match ends, or ICE__NONE. */
ICE__INLINE size_t find_segment(ice__view text, const segment *part) {
    ice__view literal = ice__view_part(part->text, 0, part->literal_length);
    for (size_t at = 0; at + part->text.length <= text.length;) {
        size_t place = ice__find_bytes(ice__view_from(text, at), literal);
        if (place == ICE__NONE) break;
        at += place;
        if (literal.length == part->text.length) return at + literal.length;
        size_t length = match_segment(ice__view_from(text, at), part);
        if (length != ICE__NONE) return at + length;
        at += ice__character_bytes(text.bytes[at]);
    }
    return ICE__NONE;
}

ICE__INLINE bool ends_with_segment(ice__view text, const segment *part) {
    if (part->literal_length == part->text.length) return ice__ends_with(text, part->text);
    size_t length = ice__count_characters(text);
    if (length < part->characters) return false;
    text = ice__view_from(text, ice__skip_characters(text, length - part->characters));
    return match_segment(text, part) == text.length;
}

ICE__INLINE bool is_like(ice__view text, const segment *segments, size_t count) {
    size_t used = match_segment(text, segments);
    if (count == 1) return used == text.length;
    for (size_t i = 1; used != ICE__NONE; i++) {
        text = ice__view_from(text, used);
        if (i == count - 1) return ends_with_segment(text, &segments[i]);
        used = find_segment(text, &segments[i]);
    }
    return false;
}

/* The longest literal text that starts a segment in the middle, or nothing. */
static ice__view inner_literal(const segment *segments, size_t count) {
    ice__view longest = ice__view_part(segments->text, 0, 0);
    for (size_t i = 1; i + 1 < count; i++)
        if (segments[i].literal_length >= longest.length)
            longest = ice__view_part(segments[i].text, 0, segments[i].literal_length);
    return longest;
}

static ice_error *like(const ice__call *call) {
    ice__views texts, patterns;
    ICE__TRY(ice__argument_views(call, 0, &texts));
    ICE__TRY(ice__argument_views(call, 1, &patterns));
    uint8_t *out = memset(call->out->values, 0, call->rows);
    segment *segments = NULL;
    size_t count = 0, row_count = call->rows;
    uint32_t *places = NULL, *rows = NULL;
    ICE__TRY(compile_like(call->arena, patterns.items[0], &segments, &count));
    ice__view literal = inner_literal(segments, count);
    if (!patterns.row_mask && literal.length) {
        ICE__TRY(find_in_rows(call, literal, &places));
        ICE__TRY(found_rows(call, places, &rows, &row_count));
    }
    ice__arena_mark mark = ice__arena_here(call->arena);
    for (size_t i = 0; i < row_count; i++) {
        size_t row = rows ? rows[i] : i;
        if (patterns.row_mask) {
            ice__arena_rewind(call->arena, mark);
            ICE__TRY(compile_like(call->arena, patterns.items[row], &segments, &count));
        }
        out[row] = is_like(ice__view_at(texts, row), segments, count);
    }
    return NULL;
}

/* ---- replace and split ----------------------------------------------------------------------- */

/* One byte for another keeps every length, so the batch is copied and changed in one sweep. */
static ice_error *replace_byte(const ice__call *call) {
    char old = ((const ice__string *)call->args[1].values)->prefix[0];
    char new = ((const ice__string *)call->args[2].values)->prefix[0];
    ice__views texts;
    ICE__TRY(ice__argument_views(call, 0, &texts));
    ice__writer writer;
    ICE__TRY(ice__writer_begin(&writer, call, texts.total));
    for (size_t row = 0, rows = call->rows; row < rows; row++) {
        ice__writer_put(&writer, ice__view_at(texts, row));
        ice__writer_end_row(&writer, row);
    }
    for (char *byte = writer.start; byte < writer.next; byte++)
        *byte = (char)(*byte == old ? new : *byte);
    return ice__writer_finish(writer, call);
}

ICE__INLINE ice_error *append_replaced(ice__writer *writer, ice__view text, size_t first_place,
                                       ice__view old, ice__view new) {
    for (size_t place = first_place; old.length && place != ICE__NONE;
         place = ice__find_bytes(text, old)) {
        ICE__TRY(ice__writer_append(writer, ice__view_part(text, 0, place)));
        ICE__TRY(ice__writer_append(writer, new));
        text = ice__view_from(text, place + old.length);
    }
    return ice__writer_append(writer, text);
}

static bool is_one_byte(const ice__vector *text) {
    return text->constant && ((const ice__string *)text->values)->length == 1;
}

/* Only the rows that have the old text are written anew. */
static ice_error *replace(const ice__call *call) {
    if (is_one_byte(&call->args[1]) && is_one_byte(&call->args[2])) return replace_byte(call);
    ice__views texts, olds, news;
    ice__vector changed;
    ice__call some = {.out = &changed, .arena = call->arena};
    uint32_t *places = NULL, *rows = NULL;
    ICE__TRY(find_needles(call, &places));
    ICE__TRY(found_rows(call, places, &rows, &some.rows));
    ICE__TRY(ice__argument_views(call, 0, &texts));
    ICE__TRY(ice__argument_views(call, 1, &olds));
    ICE__TRY(ice__argument_views(call, 2, &news));
    ICE__TRY(ice__vector_new(call->arena, call->out->type, some.rows, &changed));
    ice__writer writer;
    ICE__TRY(ice__writer_begin(&writer, &some, texts.total + texts.total / 4));
    for (size_t i = 0, count = some.rows; i < count; i++) {
        size_t row = rows[i];
        ICE__TRY(append_replaced(&writer, ice__view_at(texts, row), places[row],
                                 ice__view_at(olds, row), ice__view_at(news, row)));
        ice__writer_end_row(&writer, i);
    }
    ICE__TRY(ice__writer_finish(writer, &some));
    memcpy(call->out->values, call->args[0].values, call->rows * sizeof(ice__string));
    ice__scatter(call->out->values, changed.values, sizeof(ice__string), rows, some.rows);
    return NULL;
}

/* Takes the piece before the next delimiter off the text. False if there is no delimiter. An empty
 * one lies between any two characters. */
ICE__INLINE bool take_piece(ice__view *text, ice__view delimiter, ice__view *piece) {
    size_t place =
        delimiter.length ? ice__find_bytes(*text, delimiter) : ice__character_bytes(*text->bytes);
    if (place >= text->length) return false;
    *piece = ice__view_part(*text, 0, place);
    *text = ice__view_from(*text, place + delimiter.length);
    return true;
}

/* Adds all pieces but the last, which it leaves in `text`. */
ICE__INLINE ice_error *split_at_byte(const ice__call *call, ice__pieces *pieces, ice__view *text,
                                     char delimiter) {
    size_t start = 0, at = 0;
    do {
        ICE__TRY(ice__pieces_room(pieces, call, 64));
        uint64_t mask = ice__mask_equal(text->bytes + at, (uint8_t)delimiter) &
                        ice__low_bits(text->length - at);
        for (; mask; mask &= mask - 1) {
            size_t end = at + (size_t)__builtin_ctzll(mask);
            pieces->items[pieces->count++] = ice__string_of(ice__view_part(*text, start, end));
            start = end + 1;
        }
    } while ((at += 64) < text->length);
    *text = ice__view_from(*text, start);
    return NULL;
}

static ice_error *split(const ice__call *call) {
    ice__views texts, delimiters;
    ICE__TRY(ice__argument_views(call, 0, &texts));
    ICE__TRY(ice__argument_views(call, 1, &delimiters));
    ice__pieces pieces = {0};
    ICE__TRY(ice__pieces_room(&pieces, call, call->rows + ICE__MIN(texts.total / 5, 60000)));
    for (size_t row = 0, rows = call->rows; row < rows; row++) {
        ice__view text = ice__view_at(texts, row), delimiter = ice__view_at(delimiters, row), piece;
        size_t first = pieces.count;
        if (delimiter.length == 1)
            ICE__TRY(split_at_byte(call, &pieces, &text, *delimiter.bytes));
        else
            while (take_piece(&text, delimiter, &piece))
                ICE__TRY(ice__pieces_add(&pieces, call, piece));
        ICE__TRY(ice__pieces_add(&pieces, call, text));
        ice__pieces_end_row(pieces, call, row, first);
    }
    ICE__TRY(ice__pieces_finish(pieces, call));
    call->out->children->ascii = call->args[0].ascii;
    return NULL;
}

/* False if there are too few pieces. */
static bool nth_piece(ice__view text, ice__view delimiter, uint64_t nth, ice__view *out) {
    for (; take_piece(&text, delimiter, out); nth--)
        if (!nth) return true;
    *out = text;
    return !nth;
}

/* The same without a branch, for text of under 64 bytes and an index below that. */
ICE__INLINE bool nth_short_piece(ice__view text, char delimiter, size_t nth, ice__view *out) {
    uint64_t ends = ice__mask_equal(text.bytes, (uint8_t)delimiter) & ice__low_bits(text.length);
    ends |= (uint64_t)1 << text.length;
    size_t start = ice__nth_bit(ends << 1 | 1, nth), end = ice__nth_bit(ends, nth);
    *out = ice__view_part(text, start & -(size_t)(end < 64), end & 63);
    return end < 64;
}

static ice_error *split_part(const ice__call *call) {
    ice__views texts, delimiters;
    ICE__TRY(ice__argument_views(call, 0, &texts));
    ICE__TRY(ice__argument_views(call, 1, &delimiters));
    ICE__TRY(ice__vector_own_validity(call->arena, call->out, call->rows));
    const uint64_t *indexes = call->args[2].values;
    ice__string *out = call->out->values;
    uint8_t *valid = call->out->valid;
    bool is_simple = is_one_byte(&call->args[1]) && call->args[2].constant && *indexes < 64;
    size_t short_bytes = is_simple ? 64 : 0, nth = *indexes;
    char delimiter = *delimiters.items->bytes;
    for (size_t row = 0, rows = call->rows; row < rows; row++) {
        ice__view text = ice__view_at(texts, row), piece, any_piece;
        if (ICE__LIKELY(text.length < short_bytes)) {
            valid[row] &= nth_short_piece(text, delimiter, nth, &piece);
        } else {
            valid[row] &= nth_piece(text, ice__view_at(delimiters, row), indexes[row], &any_piece);
            piece = any_piece;
        }
        out[row] = ice__string_of(piece);
    }
    if (!memchr(valid, 0, call->rows)) call->out->valid = NULL;
    call->out->ascii = call->args[0].ascii;
    return NULL;
}

const ice__search_kernels ICE__FOR_THIS_ISA(ice__searches) = {
    contains, starts_with, ends_with,  like,       replace,      split,
    find,     split_part,  make_views, find_bytes, find_in_rows,
};
