#include "kernel/text/views.h"

/* On x86 a load cannot fault while it stays in a page that holds part of the string, which is so
 * for nearly all of them. Elsewhere, and for the sanitisers, every string is copied instead. */
#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITIZED
#endif
#endif
#if defined(__x86_64__) && !defined(SANITIZED) && !defined(__SANITIZE_ADDRESS__) &&                \
    !defined(__SANITIZE_THREAD__)
#define PAGE_BYTES 4096
#else
#define PAGE_BYTES 1
#endif

ICE__INLINE bool is_padded(ice__view view) {
    /* An empty string is inline, so the byte before it is its own too. */
    uintptr_t last = (uintptr_t)view.bytes + view.length - 1;
    return last % PAGE_BYTES + ICE__VIEW_PADDING < PAGE_BYTES;
}

ice_error *ice__view_copy(ice__arena *arena, const char *bytes, size_t length, ice__view *out) {
    char *copy = ice__arena_bytes(arena, length + ICE__VIEW_PADDING - ICE__PADDING);
    ICE__NEED(copy);
    *out = (ice__view){memcpy(copy, bytes, length), length};
    return NULL;
}

ice_error *ice__views_of(ice__arena *arena, const ice__vector *vector, size_t rows,
                         ice__views *out) {
    const ice__string *strings = vector->values;
    const uint8_t *valid = vector->valid;
    size_t count = vector->constant ? ICE__MIN(rows, 1) : rows, total = 0;
    ice__view *items = NULL;
    ICE__NEW(items, arena, count);
    for (size_t row = 0; row < count; row++) {
        /* By masks, since a branch on the length would often be mispredicted. */
        size_t length = strings[row].length & (valid ? -(size_t)valid[row] : SIZE_MAX);
        uintptr_t is_long = -(uintptr_t)(length > ICE__INLINE_BYTES);
        const char *in_place = (const char *)&strings[row] + sizeof strings->length;
        ice__view view = {in_place + ((strings[row].words[1] - (uintptr_t)in_place) & is_long),
                          length};
        __builtin_prefetch(view.bytes);
        items[row] = view;
        total += length;
        if (ICE__UNLIKELY(!is_padded(view)))
            ICE__TRY(ice__view_copy(arena, view.bytes, length, &items[row]));
    }
    *out = vector->constant ? (ice__views){items, 0, total * rows}
                            : (ice__views){items, SIZE_MAX, total};
    return NULL;
}

ice_error *ice__text_too_long(void) {
    return ice__fail(ICE_UNSUPPORTED, "the result would be text of over %zu bytes",
                     ICE__MAX_TEXT_BYTES);
}

ice__writer ice__writer_grown(ice__writer writer, size_t more) {
    size_t used = (size_t)(writer.next - writer.start), capacity = 2 * used + more;
    char *start = ice__arena_bytes(writer.arena, capacity + ICE__PADDING);
    if (!start) return (ice__writer){0};
    if (used) memcpy(start, writer.start, used);
    return (ice__writer){start, start + used, start + capacity, writer.ends, writer.arena};
}

ice_error *ice__writer_finish(ice__writer writer, const ice__call *call) {
    ice__string *strings = call->out->values;
    size_t start = 0, all_lengths = 0;
    for (size_t row = 0, rows = call->rows; row < rows; row++) {
        size_t length = writer.ends[row] - start;
        strings[row] = ice__string_from_padded(writer.start + start, length);
        all_lengths |= length;
        start += length;
    }
    return all_lengths > ICE__MAX_TEXT_BYTES ? ice__text_too_long() : NULL;
}

ice__pieces ice__pieces_grown(ice__pieces pieces, ice__arena *arena, size_t more) {
    size_t capacity = 2 * pieces.count + more;
    ice__string *items = ice__arena_alloc(arena, capacity, sizeof *items);
    if (items && pieces.count) memcpy(items, pieces.items, pieces.count * sizeof *items);
    return (ice__pieces){items, pieces.count, capacity};
}

ice_error *ice__pieces_finish(ice__pieces pieces, const ice__call *call) {
    if (pieces.count > INT32_MAX)
        return ice__fail(ICE_UNSUPPORTED, "a batch of lists has over %d items", INT32_MAX);
    ICE__TRY(ice__pieces_room(&pieces, call, 1)); /* so that there is an array */
    call->out->children[0] =
        (ice__vector){.type = ice__item_type(call->out->type), .values = pieces.items};
    call->out->item_count = pieces.count;
    return NULL;
}
