#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>

/* Pages double, so that a plan's arena stays small and a batch's needs few. */
#define FIRST_PAGE ((size_t)1 << 10)
#define LARGEST_PAGE ((size_t)1 << 20)

struct ice__arena_page {
    _Alignas(16) ice__arena_page *previous;
    size_t size;
    char rest_of_line[48]; /* so that a large page's first vector starts a cache line too */
};

struct ice__arena_cleanup {
    ice__arena_cleanup *previous;
    void (*run)(void *);
    void *object;
};

static void free_pages(ice__arena *arena, ice__arena_page **pages) {
    while (*pages) {
        ice__arena_page *page = *pages;
        *pages = page->previous;
        arena->bytes -= page->size;
        ice__free(page);
    }
}

/* The smallest spare page that fits. */
static ice__arena_page *take_spare(ice__arena *arena, size_t bytes) {
    ice__arena_page **best = NULL;
    for (ice__arena_page **link = &arena->spare; *link; link = &(*link)->previous) {
        if ((*link)->size > bytes && (!best || (*link)->size < (*best)->size)) best = link;
    }
    if (!best) return NULL;
    ice__arena_page *page = *best;
    *best = page->previous;
    return page;
}

void *ice__arena_alloc_on_new_page(ice__arena *arena, size_t bytes) {
    if (bytes > SIZE_MAX / 2) return NULL;
    ice__arena_page *page = take_spare(arena, bytes);
    if (!page) {
        size_t usual = ICE__MIN(ICE__MAX(arena->bytes, FIRST_PAGE), LARGEST_PAGE);
        size_t size = ice__round_up(ICE__MAX(bytes + 1, usual), 16);
        free_pages(arena, &arena->spare);
        page = ice__alloc(arena->memory, 1, sizeof *page + size);
        if (!page) return NULL;
        page->size = size;
        arena->bytes += size;
    }
    page->previous = arena->page;
    arena->page = page;
    char *start = (char *)(page + 1);
    arena->next = start + bytes;
    arena->end = start + page->size;
    return start;
}

void *ice__arena_alloc(ice__arena *arena, size_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes)) return NULL;
    /* Vectors start on a cache line where they can, so that wide loads do not straddle two. */
    size_t skipped = -(uintptr_t)arena->next & (bytes >= 512 ? 63 : 15);
    size_t room = (size_t)(arena->end - arena->next);
    if (skipped >= room || bytes >= room - skipped)
        return ice__arena_alloc_on_new_page(arena, bytes);
    char *start = arena->next + skipped;
    arena->next = start + bytes;
    return start;
}

void *ice__arena_zeroed(ice__arena *arena, size_t count, size_t size) {
    void *items = ice__arena_alloc(arena, count, size);
    return items ? memset(items, 0, count * size) : NULL;
}

void *ice__arena_copy(ice__arena *arena, const void *items, size_t count, size_t size) {
    void *copy = ice__arena_alloc(arena, count, size);
    return copy && count && size ? memcpy(copy, items, count * size) : copy;
}

char *ice__arena_text(ice__arena *arena, const char *text, size_t length) {
    char *copy = ice__arena_bytes(arena, length + 1);
    if (!copy) return NULL;
    if (length) memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

char *ice__arena_format(ice__arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = length < 0 ? NULL : ice__arena_bytes(arena, (size_t)length + 1);
    if (!text) return NULL;
    va_start(arguments, format);
    (void)vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

ice_error *ice__arena_defer(ice__arena *arena, void (*cleanup)(void *), void *object) {
    ice__arena_cleanup *entry = ice__arena_alloc(arena, 1, sizeof *entry);
    if (!entry) {
        cleanup(object);
        return ice__out_of_memory();
    }
    *entry = (ice__arena_cleanup){arena->cleanups, cleanup, object};
    arena->cleanups = entry;
    return NULL;
}

size_t ice__arena_used(const ice__arena *arena) {
    size_t unused = (size_t)(arena->end - arena->next);
    for (const ice__arena_page *page = arena->spare; page; page = page->previous)
        unused += page->size;
    return arena->bytes - unused;
}

void ice__arena_rewind(ice__arena *arena, ice__arena_mark mark) {
    while (arena->page != mark.page) {
        ice__arena_page *page = arena->page;
        arena->page = page->previous;
        page->previous = NULL;
        /* An outsize page goes back to the account, which has more uses for it. */
        if (page->size > LARGEST_PAGE) {
            free_pages(arena, &page);
        } else {
            page->previous = arena->spare;
            arena->spare = page;
        }
    }
    arena->next = mark.next;
    arena->end = mark.page ? (char *)(mark.page + 1) + mark.page->size : NULL;
}

void ice__arena_reset(ice__arena *arena) { ice__arena_rewind(arena, (ice__arena_mark){0}); }

void ice__arena_free(ice__arena *arena) {
    for (ice__arena_cleanup *entry = arena->cleanups; entry; entry = entry->previous)
        entry->run(entry->object);
    /* The arena may lie in one of its own pages. */
    ice__arena dead = *arena;
    *arena = (ice__arena){.memory = dead.memory};
    free_pages(&dead, &dead.page);
    free_pages(&dead, &dead.spare);
}
