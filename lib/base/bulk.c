#include "base/bulk.h"

#define PIECE_BYTES ((size_t)8 << 20)

/* Makes a block that starts with `bytes` bytes of `from`, or of zeros if that is NULL. */
static ice_error *make_block(ice__worker *worker, size_t count, size_t size, const char *from,
                             size_t bytes, void **out) {
    char *block = ice__alloc(worker->run->settings.memory, count, size);
    ICE__NEED(block);
    for (size_t done = 0; done < bytes; done += PIECE_BYTES) {
        ice_error *error = done ? ice__poll(worker) : NULL;
        if (error) {
            ice__free(block);
            return error;
        }
        size_t piece = ICE__MIN(PIECE_BYTES, bytes - done);
        if (from)
            memcpy(block + done, from + done, piece);
        else
            memset(block + done, 0, piece);
    }
    *out = block;
    return NULL;
}

ice_error *ice__bulk_claim(ice__worker *worker, void *block, size_t bytes) {
    enum { PAGE_BYTES = 4096 };
    for (size_t done = 0; bytes > PIECE_BYTES && done < bytes; done += PAGE_BYTES) {
        if (done % PIECE_BYTES == 0) ICE__TRY(ice__poll(worker));
        ((volatile char *)block)[done] = 0;
    }
    return NULL;
}

ice_error *ice__bulk_zeroed(ice__worker *worker, size_t count, size_t size, void *block_pointer) {
    return make_block(worker, count, size, NULL, count * size, block_pointer);
}

ice_error *ice__bulk_grow(ice__worker *worker, void *items_pointer, size_t *capacity, size_t needed,
                          size_t item_size) {
    size_t bytes = *capacity * item_size, wanted = ICE__MAX(needed, *capacity * 2);
    if (bytes <= PIECE_BYTES)
        return ice__grow(worker->run->settings.memory, items_pointer, capacity, needed, item_size);
    void *old = *(void **)items_pointer;
    ICE__TRY(make_block(worker, wanted, item_size, old, bytes, items_pointer));
    ice__free(old);
    *capacity = wanted;
    return NULL;
}
