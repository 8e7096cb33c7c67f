#include "column/arrow/chunk.h"

#include "column/arrow/owned.h"

static void release_chunk(ice__chunk *chunk) {

    chunk->array.release(&chunk->array);
    ice__free(chunk);
}

static void place(ice__chunks *chunks, ice__chunk *chunk) {
    chunks->items[chunks->count++] = (struct ice__placed_chunk){chunk, chunks->rows};
    chunks->rows += (uint64_t)chunk->array.length;
}

ice_error *ice__chunks_add(ice__chunks *chunks, struct ArrowArray *array) {
    ice_error *error = ICE__RESERVE(NULL, chunks->items, chunks->capacity, chunks->count + 1);
    ice__chunk *chunk = error || !array->length ? NULL : ice__alloc(NULL, 1, sizeof *chunk);
    if (!chunk) {
        if (!error && array->length) error = ice__out_of_memory();
        array->release(array);
        return error;
    }
    *chunk = (ice__chunk){*array};
    array->release = NULL;
    place(chunks, chunk);
    return NULL;
}

ice_error *ice__chunks_move(ice__chunks *chunks, ice__chunks *more) {
    ICE__TRY(ICE__RESERVE(NULL, chunks->items, chunks->capacity, chunks->count + more->count));
    for (size_t i = 0; i < more->count; i++) place(chunks, more->items[i].chunk);
    more->count = 0;
    ice__chunks_free(more);
    return NULL;
}

void ice__chunks_free(ice__chunks *chunks) {
    for (size_t i = 0; i < chunks->count; i++) release_chunk(chunks->items[i].chunk);
    ice__free(chunks->items);
    *chunks = (ice__chunks){0};
}

bool ice__chunks_have_codes(const ice__chunks *chunks, size_t column) {
    for (size_t i = 0; i < chunks->count; i++) {
        const struct ArrowArray *array = &chunks->items[i].chunk->array;
        size_t end = column == ICE__NONE ? (size_t)array->n_children : column + 1;
        for (size_t c = column == ICE__NONE ? 0 : column; c < end; c++) {
            if (array->children[c]->dictionary) return true;
        }
    }
    return false;
}

static uint64_t array_bytes(const struct ArrowArray *array) {
    const struct ArrowArray *entries = array->dictionary;
    uint64_t bytes =
        entries ? array_bytes(entries) / (uint64_t)entries->length * (uint64_t)array->length : 0;
    for (int64_t i = 0; i < array->n_buffers; i++) bytes += ice__block_size(array->buffers[i]);
    for (int64_t i = 0; i < array->n_children; i++) bytes += array_bytes(array->children[i]);
    return bytes;
}

uint64_t ice__chunks_bytes(const ice__chunks *chunks) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < chunks->count; i++) bytes += array_bytes(&chunks->items[i].chunk->array);
    return bytes;
}

size_t ice__chunks_find(const ice__chunks *chunks, uint64_t row) {
    size_t low = 0, high = chunks->count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(chunks->items[middle].first_row <= row ? &low : &high) = middle;
    }
    return low;
}

ice_error *ice__chunk_export(const ice__chunk *chunk, struct ArrowArray *out) {
    ice_error *error = ice__owned_share(&chunk->array, 0, (size_t)chunk->array.length, out);
    if (error) out->release(out);
    return error;
}
