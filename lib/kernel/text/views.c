#include "kernel/text/views.h"

#include "kernel/text/kernels.h"

ice_error *ice__view_copy(ice__arena *arena, const char *bytes, size_t length, ice__view *out) {
    char *copy = ice__arena_bytes(arena, length + ICE__VIEW_PADDING - ICE__PADDING);
    ICE__NEED(copy);
    *out = (ice__view){memcpy(copy, bytes, length), length};
    return NULL;
}

ice_error *ice__views_of(const ice__call *call, const ice__vector *vector, size_t rows,
                         ice__views *out) {
    size_t count = vector->constant ? ICE__MIN(rows, 1) : rows;
    ice__view *items = NULL;
    uint32_t *unpadded = NULL;
    ICE__NEW(items, call->arena, count);
    ICE__NEW(unpadded, call->arena, count + 64);
    *out = (ice__views){items, vector->constant ? 0 : SIZE_MAX};
    size_t copies = ICE__FOR_ISA(ice__searches, call->isa)
                        ->make_views(vector, count, items, unpadded, &out->total);
    for (size_t i = 0; i < copies; i++) {
        ice__view *view = &items[unpadded[i]];
        ICE__TRY(ice__view_copy(call->arena, view->bytes, view->length, view));
    }
    if (vector->constant) out->total *= rows;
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
