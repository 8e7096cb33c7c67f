/* A bump allocator, for things that die together: a batch's vectors, a plan's nodes. */
#pragma once

#include "base/memory.h"

typedef struct ice__arena_page ice__arena_page;
typedef struct ice__arena_cleanup ice__arena_cleanup;

/* Start with {.memory = account}; the account may be NULL. */
typedef struct ice__arena {
    ice__memory *memory;
    char *next, *end;
    ice__arena_page *page;  /* the newest page in use */
    ice__arena_page *spare; /* rewound pages, which are used again so that they stay in cache */
    ice__arena_cleanup *cleanups;
    size_t bytes; /* the size of all pages */
} ice__arena;

typedef struct ice__arena_mark {
    ice__arena_page *page;
    char *next;
} ice__arena_mark;

ICE__MUST_USE void *ice__arena_alloc_on_new_page(ice__arena *arena, size_t bytes);

/* Gives unaligned bytes, for text. NULL when memory runs out. */
ICE__MUST_USE static inline char *ice__arena_bytes(ice__arena *arena, size_t bytes) {
    if (ICE__UNLIKELY(bytes >= (size_t)(arena->end - arena->next)))
        return ice__arena_alloc_on_new_page(arena, bytes);
    char *start = arena->next;
    arena->next += bytes;
    return start;
}

/* Give 16-byte aligned memory, or NULL when it runs out. A count of 0 is fine. */
ICE__MUST_USE void *ice__arena_alloc(ice__arena *arena, size_t count, size_t size);
ICE__MUST_USE void *ice__arena_zeroed(ice__arena *arena, size_t count, size_t size);
ICE__MUST_USE void *ice__arena_copy(ice__arena *arena, const void *items, size_t count,
                                    size_t size);
/* Give text that ends with a NUL. */
ICE__MUST_USE char *ice__arena_text(ice__arena *arena, const char *text, size_t length);
ICE__MUST_USE ICE__PRINTF(2, 3) char *ice__arena_format(ice__arena *arena, const char *format, ...);

/* Point `pointer` at `count` items, or return from the enclosing function with an error. */
#define ICE__NEW(pointer, arena, count)                                                            \
    ICE__NEED((pointer) = ice__arena_alloc((arena), (count), sizeof *(pointer)))
#define ICE__NEW_ZEROED(pointer, arena, count)                                                     \
    ICE__NEED((pointer) = ice__arena_zeroed((arena), (count), sizeof *(pointer)))

/* Has ice__arena_free call `cleanup(object)`, newest first. If this fails, it is called at once. */
ICE__MUST_USE ice_error *ice__arena_defer(ice__arena *arena, void (*cleanup)(void *), void *object);

static inline ice__arena_mark ice__arena_here(const ice__arena *arena) {
    return (ice__arena_mark){arena->page, arena->next};
}

/* The bytes that have been given out, with the ends of pages that were too short to use. */
size_t ice__arena_used(const ice__arena *arena);

/* Takes back what was allocated since the mark, which must include no deferred cleanup. */
void ice__arena_rewind(ice__arena *arena, ice__arena_mark mark);
/* Takes back everything, and keeps the pages. */
void ice__arena_reset(ice__arena *arena);
/* Runs the cleanups and frees the pages. The arena can be used again. */
void ice__arena_free(ice__arena *arena);
