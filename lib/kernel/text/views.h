/* Reading and writing a batch of text in a form that suits wide loads and stores. */
#pragma once

#include "kernel/call.h"

/* No function gives a longer string. */
#define ICE__MAX_TEXT_BYTES ((size_t)INT32_MAX)

/* Bytes after which ICE__VIEW_PADDING more may be read, though they mean nothing. */
#define ICE__VIEW_PADDING 96
typedef struct ice__view {
    const char *bytes;
    size_t length;
} ice__view;

/* A view for each row. Those of NULLs are empty. */
typedef struct ice__views {
    const ice__view *items;
    size_t row_mask; /* 0 for a constant, which has one item */
    size_t total;    /* bytes in all rows */
} ice__views;

/* `vector` is flat text or binary. */
ICE__MUST_USE ice_error *ice__views_of(const ice__call *call, const ice__vector *vector,
                                       size_t rows, ice__views *out);
ICE__MUST_USE ice_error *ice__view_copy(ice__arena *arena, const char *bytes, size_t length,
                                        ice__view *out);

ICE__MUST_USE static inline ice_error *ice__argument_views(const ice__call *call, size_t arg,
                                                           ice__views *out) {
    return ice__views_of(call, &call->args[arg], call->rows, out);
}

ICE__INLINE ice__view ice__view_at(ice__views views, size_t row) {
    return views.items[row & views.row_mask];
}

/* The bytes start..end-1. */
ICE__INLINE ice__view ice__view_part(ice__view view, size_t start, size_t end) {
    return (ice__view){view.bytes + start, end - start};
}

ICE__INLINE ice__view ice__view_from(ice__view view, size_t start) {
    return ice__view_part(view, start, view.length);
}

/* A long string shares the view's bytes. */
ICE__INLINE ice__string ice__string_of(ice__view view) {
    return ice__string_from_padded(view.bytes, view.length);
}

/* Whether a byte of UTF-8 carries on a character, and the length of the one that it starts. */
ICE__INLINE bool ice__is_continuation(char byte) { return (byte & 0xC0) == 0x80; }
ICE__INLINE size_t ice__character_bytes(char lead) {
    return 1 + (0xE5000000 >> ((uint8_t)lead >> 4 << 1) & 3);
}

/* Reads a character of valid UTF-8, and moves `*text` past it. */
ICE__INLINE int32_t ice__next_character(const char **text) {
    size_t length = ice__character_bytes(**text);
    int32_t code = (uint8_t) * *text & (length == 1 ? 0x7F : 0x7F >> length);
    for (size_t i = 1; i < length; i++) code = code << 6 | ((*text)[i] & 0x3F);
    *text += length;
    return code;
}

/* Builds a string for each row, one after another in one block. A loop keeps its writer in
 * registers, so the functions that are not inline take it by value. */
typedef struct ice__writer {
    char *start, *next, *end; /* there is room to scribble beyond `end` */
    size_t *ends;
    ice__arena *arena;
} ice__writer;

ice__writer ice__writer_grown(ice__writer writer, size_t more);
ICE__MUST_USE ice_error *ice__text_too_long(void);

/* Makes room for `more` bytes. */
ICE__MUST_USE ICE__INLINE ice_error *ice__writer_room(ice__writer *writer, size_t more) {
    if (ICE__LIKELY(more <= (size_t)(writer->end - writer->next))) return NULL;
    if (more > ICE__MAX_TEXT_BYTES) return ice__text_too_long();
    *writer = ice__writer_grown(*writer, more);
    return writer->start ? NULL : ice__out_of_memory();
}

/* Starts with room for `bytes`. */
ICE__MUST_USE ICE__INLINE ice_error *ice__writer_begin(ice__writer *writer, const ice__call *call,
                                                       size_t bytes) {
    *writer = ice__writer_grown((ice__writer){.arena = call->arena}, bytes);
    ICE__NEED(writer->start);
    ICE__NEW(writer->ends, call->arena, call->rows);
    return NULL;
}

/* Copies whole blocks of 32 bytes. */
ICE__INLINE void ice__copy_view(char *to, ice__view view) {
    memcpy(to, view.bytes, 32);
    for (size_t at = 32; at < view.length; at += 32) memcpy(to + at, view.bytes + at, 32);
}

/* Appends to the row in hand, for which there is room. */
ICE__INLINE void ice__writer_put(ice__writer *writer, ice__view view) {
    ice__copy_view(writer->next, view);
    writer->next += view.length;
}

ICE__MUST_USE ICE__INLINE ice_error *ice__writer_append(ice__writer *writer, ice__view view) {
    ICE__TRY(ice__writer_room(writer, view.length));
    ice__writer_put(writer, view);
    return NULL;
}

/* Called for every row, in order. */
ICE__INLINE void ice__writer_end_row(ice__writer *writer, size_t row) {
    writer->ends[row] = (size_t)(writer->next - writer->start);
}

/* Makes the rows the call's result. */
ICE__MUST_USE ice_error *ice__writer_finish(ice__writer writer, const ice__call *call);

/* Builds a list of strings for each row, as the call's result. */
typedef struct ice__pieces {
    ice__string *items;
    size_t count, capacity;
} ice__pieces;

ice__pieces ice__pieces_grown(ice__pieces pieces, ice__arena *arena, size_t more);

ICE__MUST_USE ICE__INLINE ice_error *ice__pieces_room(ice__pieces *pieces, const ice__call *call,
                                                      size_t more) {
    if (ICE__LIKELY(more <= pieces->capacity - pieces->count)) return NULL;
    *pieces = ice__pieces_grown(*pieces, call->arena, ICE__MAX(more, 4 * call->rows));
    return pieces->items ? NULL : ice__out_of_memory();
}

ICE__MUST_USE ICE__INLINE ice_error *ice__pieces_add(ice__pieces *pieces, const ice__call *call,
                                                     ice__view view) {
    ICE__TRY(ice__pieces_room(pieces, call, 1));
    pieces->items[pieces->count++] = ice__string_of(view);
    return NULL;
}

/* The row's list is the pieces from `first` on. */
ICE__INLINE void ice__pieces_end_row(ice__pieces pieces, const ice__call *call, size_t row,
                                     size_t first) {
    ((ice__span *)call->out->values)[row] =
        (ice__span){(uint32_t)first, (uint32_t)(pieces.count - first)};
}

ICE__MUST_USE ice_error *ice__pieces_finish(ice__pieces pieces, const ice__call *call);
