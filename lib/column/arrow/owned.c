#include "column/arrow/owned.h"

static void release(struct ArrowArray *array) {
    /* A consumer may have moved some children away. */
    for (int64_t i = 0; i < array->n_children; i++) {
        if (array->children[i]->release) array->children[i]->release(array->children[i]);
    }
    ice__free(array->children);
    if (array->dictionary) release(array->dictionary);
    ice__free(array->dictionary);
    ice__owned_buffers *buffers = ice__buffers_of(array);
    if (buffers && --buffers->users == 0) {
        for (size_t i = 0; i < ICE__MOST_BUFFERS; i++) ice__free((void *)buffers->blocks[i]);
        ice__free(buffers);
    }
    array->release = NULL;
}

static ice_error *make_children(struct ArrowArray *array, size_t count) {
    if (!count) return NULL;
    ICE__NEED(array->children = ice__alloc_zeroed(NULL, count, sizeof(void *) + sizeof *array));
    array->n_children = (int64_t)count;
    for (size_t i = 0; i < count; i++)
        array->children[i] = (struct ArrowArray *)(array->children + count) + i;
    return NULL;
}

ice_error *ice__owned_array(size_t rows, size_t child_count, struct ArrowArray *out) {
    *out = (struct ArrowArray){.length = (int64_t)rows, .release = release};
    ICE__NEED(out->buffers = ice__alloc_zeroed(NULL, 1, sizeof(ice__owned_buffers)));
    ice__buffers_of(out)->users = 1;
    return make_children(out, child_count);
}

ice_error *ice__owned_dictionary(const struct ArrowArray *entries, struct ArrowArray *codes) {
    ICE__NEED(codes->dictionary = ice__alloc(NULL, 1, sizeof *codes));
    return ice__owned_share(entries, 0, (size_t)entries->length, codes->dictionary);
}

/* Some consumers take -1, which means unknown, for a count. */
static int64_t nulls_among(const struct ArrowArray *array, size_t start, size_t rows) {
    if (!array->null_count || (int64_t)rows == array->length) return array->null_count;
    if (array->null_count == array->length) return (int64_t)rows;
    const uint8_t *bits = array->buffers[0];
    size_t at = (size_t)array->offset + start, end = at + rows, ones = 0;
    for (; at < end && at % 8; at++) ones += bits[at / 8] >> at % 8 & 1;
    for (; at + 64 <= end; at += 64) ones += __builtin_popcountll(ice__load_u64(bits + at / 8));
    for (; at < end; at++) ones += bits[at / 8] >> at % 8 & 1;
    return (int64_t)(rows - ones);
}

ice_error *ice__owned_share(const struct ArrowArray *array, size_t start, size_t rows,
                            struct ArrowArray *out) {
    ice__buffers_of(array)->users++;
    *out = (struct ArrowArray){
        (int64_t)rows,    nulls_among(array, start, rows), array->offset + (int64_t)start,
        array->n_buffers, .buffers = array->buffers,       .release = release};
    ICE__TRY(make_children(out, (size_t)array->n_children));
    for (int64_t i = 0; i < array->n_children; i++) {
        const struct ArrowArray *child = array->children[i];
        ICE__TRY(ice__owned_share(child, 0, (size_t)child->length, out->children[i]));
    }
    return array->dictionary ? ice__owned_dictionary(array->dictionary, out) : NULL;
}
