/* Reading the parts of an entry in place, never past its end. All parts are whole words. */
#pragma once

#include "base/error.h"

typedef struct ice__cursor {
    const char *at, *end;
} ice__cursor;

static inline ice_error *ice__fail_damaged(void) {
    return ice__fail(ICE_IO, "a file in the cache is damaged");
}

/* NULL if there are not that many items left. */
static inline const void *ice__cursor_take(ice__cursor *cursor, uint64_t count, size_t size) {
    const char *items = cursor->at;
    if (size && count > (size_t)(cursor->end - items) / size) return NULL;
    cursor->at += count * size;
    return items;
}

/* Points `pointer` at the next `count` items, or returns from the function with an error. */
#define ICE__TAKE(pointer, cursor, count)                                                          \
    do {                                                                                           \
        (pointer) = ice__cursor_take((cursor), (count), sizeof *(pointer));                        \
        if (!(pointer)) return ice__fail_damaged();                                                \
    } while (0)
