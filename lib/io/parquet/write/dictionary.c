/* An open-addressing table from values to their numbers. */
#include "io/parquet/write/dictionary.h"

#include "kernel/keys.h"

/* The table is kept sparse, since a collision costs a mispredicted branch. */
#define SLOTS_AN_ENTRY 4
#define FIRST_SLOT_BITS 12
#define STEP 256

static ice_error *grow(ice__pq_numbering *self) {
    unsigned bits = self->slots ? self->slot_bits + 2 : FIRST_SLOT_BITS;
    size_t mask = ((size_t)1 << bits) - 1, capacity = (mask + 1) / SLOTS_AN_ENTRY;
    void *grown = ice__resize(self->memory, self->entries, capacity, self->width);
    ICE__NEED(grown);
    self->entries = grown;
    ICE__NEED(grown = ice__resize(self->memory, self->hashes, capacity, sizeof *self->hashes));
    self->hashes = grown;
    ice__free(self->slots);
    ICE__NEED(self->slots = ice__alloc_zeroed(self->memory, mask + 1, sizeof *self->slots));
    self->slot_bits = bits;
    self->capacity = capacity;
    for (size_t i = 0; i < self->count; i++) {
        size_t slot = self->hashes[i] >> (32 - bits);
        while (self->slots[slot]) slot = (slot + 1) & mask;
        self->slots[slot] = (uint32_t)i + 1;
    }
    return NULL;
}

ICE__INLINE uint32_t hash_of(const char *value, size_t width) {
    if (width == sizeof(ice__string)) return (uint32_t)(ice__hash_string((const ice__string *)value) >> 32);
    return (uint32_t)(ice__hash_word(0, width == 4 ? ice__load_u32(value) : ice__load_u64(value)) >> 32);
}

ICE__INLINE bool is_same(const char *a, const char *b, size_t width) {
    if (width == sizeof(ice__string)) return ice__string_equal((const ice__string *)a, (const ice__string *)b);
    return memcmp(a, b, width) == 0;
}

/* There is room for every value to be new. `codes` first holds the hashes. */
ICE__INLINE void number_as(ice__pq_numbering *self, const char *values, size_t width, size_t count,
                           uint32_t *codes) {
    char *entries = self->entries;
    uint32_t *slots = self->slots;
    unsigned shift = 32 - self->slot_bits;
    for (size_t i = 0; i < count; i++) codes[i] = hash_of(values + i * width, width);
    for (size_t i = 0; i < count; i++, values += width) {
        uint32_t slot = codes[i] >> shift, found;
        while ((found = slots[slot]) && !is_same(entries + (found - 1) * width, values, width))
            slot = (slot + 1) & UINT32_MAX >> shift;
        if (!found) {
            memcpy(entries + self->count * width, values, width);
            if (width == sizeof(ice__string)) self->text_bytes += ((const ice__string *)values)->length;
            self->hashes[self->count++] = codes[i];
            found = slots[slot] = (uint32_t)self->count;
        }
        codes[i] = found - 1;
    }
}

ice_error *ice__pq_number(ice__pq_numbering *self, const void *values, size_t count, uint32_t *codes) {
    for (size_t done = 0; done < count; done += STEP) {
        if (self->count + STEP > self->capacity) ICE__TRY(grow(self));
        const char *next = (const char *)values + done * self->width;
        size_t step = ICE__MIN(count - done, STEP);
        if (self->width == 4) number_as(self, next, 4, step, codes + done);
        else if (self->width == 8) number_as(self, next, 8, step, codes + done);
        else number_as(self, next, sizeof(ice__string), step, codes + done);
    }
    return NULL;
}

void ice__pq_numbering_free(ice__pq_numbering *self) {
    ice__free(self->entries);
    ice__free(self->hashes);
    ice__free(self->slots);
}
