#include "base/memory.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <uv.h>

#include "base/segments.h"

/* Smaller blocks come from malloc, as all do when a sanitizer should see their edges. */
#if defined(__SANITIZE_ADDRESS__)
#define LARGE_BLOCK SIZE_MAX
#else
#define LARGE_BLOCK ((size_t)3 << 10)
#endif
#define SEGMENT_BYTES ((size_t)64 << 20)
#define MOST_KEPT_BYTES ((size_t)2 << 30)
#define LARGEST_BLOCK ((size_t)1 << 46)

struct ice__memory {
    atomic_size_t references; /* the owner's, and one for each block */
    atomic_uint_fast64_t used;
    uint64_t limit;
    atomic_bool reached_limit;
    uv_mutex_t lock; /* guards the rest */
    ice__segments segments;
    bool abandoned;
};

/* Lies just before each block. A large block starts a cache line. */
typedef struct header {
    _Alignas(16) ice__memory *memory;
    ice__segment *segment; /* NULL if the block is malloc's */
    size_t bytes;          /* with the header and the padding */
} header;

#define LARGE_LEAD 64

static size_t lead_of(const header *head) { return head->segment ? LARGE_LEAD : sizeof *head; }
static void *start_of(header *head) { return (char *)(head + 1) - lead_of(head); }

ice__memory *ice__memory_create(uint64_t limit) {
    ice__memory *memory = calloc(1, sizeof *memory);
    if (!memory || uv_mutex_init(&memory->lock) != 0) {
        free(memory);
        return NULL;
    }
    memory->references = 1;
    memory->limit = limit;
    memory->segments.segment_bytes = ICE__MIN(SEGMENT_BYTES, limit / 8);
    return memory;
}

static void drop_reference(ice__memory *memory) {
    if (atomic_fetch_sub(&memory->references, 1) != 1) return;
    ice__segments_trim(&memory->segments, 0);
    uv_mutex_destroy(&memory->lock);
    free(memory);
}

void ice__memory_release(ice__memory *memory) {
    if (!memory) return;
    uv_mutex_lock(&memory->lock);
    memory->abandoned = true;
    ice__segments_trim(&memory->segments, 0);
    uv_mutex_unlock(&memory->lock);
    drop_reference(memory);
}

uint64_t ice__memory_limit(const ice__memory *memory) { return memory->limit; }

uint64_t ice__memory_used(const ice__memory *memory) {
    return atomic_load_explicit(&memory->used, memory_order_relaxed);
}

bool ice__memory_reached_limit(const ice__memory *memory) { return memory->reached_limit; }

bool ice__memory_tight(const ice__memory *memory, size_t more) {
    return ice__memory_used(memory) + more > memory->limit / 2;
}

void ice__memory_rest(ice__memory *memory) {
    uv_mutex_lock(&memory->lock);
    ice__segments_trim(&memory->segments, ICE__MIN(MOST_KEPT_BYTES, memory->limit / 4));
    uv_mutex_unlock(&memory->lock);
}

static bool charge(ice__memory *memory, size_t bytes) {
    if (!memory || atomic_fetch_add(&memory->used, bytes) + bytes <= memory->limit) return true;
    memory->used -= bytes;
    memory->reached_limit = true;
    return false;
}

static void refund(ice__memory *memory, size_t bytes) {
    if (memory) memory->used -= bytes;
}

static bool total_size(size_t count, size_t size, size_t *bytes) {
    return !__builtin_mul_overflow(count, size, bytes) && *bytes < LARGEST_BLOCK;
}

void *ice__alloc(ice__memory *memory, size_t count, size_t size) {
    header head = {.memory = memory};
    if (!total_size(count, size, &head.bytes)) return NULL;
    bool large = memory && head.bytes >= LARGE_BLOCK;
    head.bytes += (large ? LARGE_LEAD : sizeof head) + ICE__PADDING;
    if (!charge(memory, head.bytes)) return NULL;

    char *start = NULL;
    if (large) {
        uv_mutex_lock(&memory->lock);
        start = ice__segments_take(&memory->segments, head.bytes, &head.segment);
        uv_mutex_unlock(&memory->lock);
    } else {
        start = malloc(head.bytes);
    }
    if (!start) {
        refund(memory, head.bytes);
        return NULL;
    }
    if (memory) memory->references++;
    header *block = (header *)(start + lead_of(&head));
    block[-1] = head;
    return block;
}

void *ice__alloc_zeroed(ice__memory *memory, size_t count, size_t size) {
    void *block = ice__alloc(memory, count, size);
    return block ? memset(block, 0, count * size) : NULL;
}

static bool resize_in_place(header *head, size_t bytes) {
    ice__memory *memory = head->memory;
    size_t growth = bytes > head->bytes ? bytes - head->bytes : 0;
    if (!charge(memory, growth)) return false;
    uv_mutex_lock(&memory->lock);
    bool done = ice__segment_resize(head->segment, start_of(head), head->bytes, bytes);
    uv_mutex_unlock(&memory->lock);
    refund(memory, done ? head->bytes + growth - bytes : growth);
    if (done) head->bytes = bytes;
    return done;
}

void *ice__resize(ice__memory *memory, void *block, size_t count, size_t size) {
    size_t bytes = 0;
    if (!block || !total_size(count, size, &bytes)) return ice__alloc(memory, count, size);
    header *head = (header *)block - 1;
    size_t overhead = lead_of(head) + ICE__PADDING;
    if (head->segment && bytes >= LARGE_BLOCK / 4 && resize_in_place(head, bytes + overhead))
        return block;
    void *moved = ice__alloc(memory, count, size);
    if (!moved) return NULL;
    memcpy(moved, block, ICE__MIN(bytes, head->bytes - overhead));
    ice__free(block);
    return moved;
}

char *ice__copy_text(const char *text) {
    size_t size = strlen(text) + 1;
    char *copy = ice__alloc(NULL, size, 1);
    return copy ? memcpy(copy, text, size) : NULL;
}

size_t ice__block_size(const void *block) { return block ? ((const header *)block)[-1].bytes : 0; }

void ice__free(void *block) {
    if (!block) return;
    header *head = (header *)block - 1;
    ice__memory *memory = head->memory;
    refund(memory, head->bytes);
    if (head->segment) {
        uv_mutex_lock(&memory->lock);
        ice__segment_give_back(head->segment, start_of(head), head->bytes);
        if (memory->abandoned) ice__segments_trim(&memory->segments, 0);
        uv_mutex_unlock(&memory->lock);
    } else {
        free(head);
    }
    if (memory) drop_reference(memory);
}

ice_error *ice__grow(ice__memory *memory, void *items_pointer, size_t *capacity, size_t needed,
                     size_t item_size) {
    void **items = items_pointer;
    size_t wanted = ICE__MAX(needed, ICE__MAX(*capacity * 2, 8));
    void *grown = ice__resize(memory, *items, wanted, item_size);
    ICE__NEED(grown);
    *items = grown;
    *capacity = wanted;
    return NULL;
}
