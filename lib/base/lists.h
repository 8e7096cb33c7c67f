/* Growing arrays and sets of names, in an arena. */
#pragma once

#include "base/memo.h"

/* Appends to an array that only this has grown, or returns from the enclosing function. */
#define ICE__APPEND(arena, items, count, ...)                                                      \
    do {                                                                                           \
        ICE__TRY(ice__room_for_one((arena), &(items), (count), sizeof *(items)));                  \
        (items)[(count)] = __VA_ARGS__;                                                            \
        (count)++;                                                                                 \
    } while (0)

/* The capacity is the next power of two, so it need not be stored. */
ICE__MUST_USE static inline ice_error *ice__room_for_one(ice__arena *arena, void *items_pointer,
                                                         size_t count, size_t size) {
    if (count & (count - 1)) return NULL;
    void **items = items_pointer, *grown = ice__arena_alloc(arena, count ? 2 * count : 1, size);
    ICE__NEED(grown);
    if (count) memcpy(grown, *items, count * size);
    *items = grown;
    return NULL;
}

/* The key of a name in an ice__memo. */
static inline ice__digest ice__name_key(const char *name) {
    return ice__digest_of(name, strlen(name));
}

/* Copies text into an arena. NULL stays NULL. */
ICE__MUST_USE static inline ice_error *ice__keep_text(ice__arena *arena, const char *text,
                                                      const char **out) {
    *out = text ? ice__arena_text(arena, text, strlen(text)) : NULL;
    return text && !*out ? ice__out_of_memory() : NULL;
}
