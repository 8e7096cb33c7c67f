/* An open-addressing table from values to their numbers. */
#include "io/parquet/write/dictionary.h"

#include "kernel/keys.h"

#define MAX_BYTES (2 << 20)
/* One value in this many must be a repeat. At the end of the trial that means under about 60,000
 * distinct strings, or 7,000 numbers, which have less to gain. */
#define STRINGS_A_REPEAT 32
#define NUMBERS_A_REPEAT 4
/* While it fits in cache the table is kept very sparse, since a collision is a mispredicted branch.
 */
#define FIRST_SLOT_BITS 11
#define CACHED_SLOT_BITS 15
#define STEP 256
#define MAX_PROBES 200

static ice_error *grow(ice__pq_numbering *self) {
    unsigned bits = self->slots ? self->slot_bits + 2 : FIRST_SLOT_BITS;
    size_t mask = ((size_t)1 << bits) - 1,
           capacity = (mask + 1) / (bits <= CACHED_SLOT_BITS ? 8 : 3);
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

/* One multiplication spreads runs of numbers or labels more evenly than a good hash would. */
ICE__INLINE uint32_t hash_of(const char *value, size_t width) {
    const ice__string *text = (const ice__string *)value;
    uint64_t word = width == 4 ? ice__load_u32(value) : ice__load_u64(value);
    if (width == sizeof *text) {
        word = text->length > ICE__INLINE_BYTES ? ice__hash_long_string(text)
                                                : word * 0xA0761D6478BD642F + text->words[1];
        word ^= word >> 29;
    }
    return (uint32_t)(word * 0x9E3779B97F4A7C15 >> 32);
}

ICE__INLINE bool is_same(const char *a, const char *b, size_t width) {
    if (width == sizeof(ice__string))
        return ice__string_equal((const ice__string *)a, (const ice__string *)b);
    return memcmp(a, b, width) == 0;
}

/* The number of a value that is not in the first slot that its hash names. */
ICE__INLINE uint32_t find_or_add(ice__pq_numbering *self, const char *value, size_t width,
                                 uint32_t hash) {
    unsigned shift = 32 - self->slot_bits;
    uint32_t slot = hash >> shift;
    for (size_t probes = 0; self->slots[slot]; slot = (slot + 1) & UINT32_MAX >> shift) {
        uint32_t number = self->slots[slot] - 1;
        if (self->hashes[number] == hash && is_same(self->entries + number * width, value, width))
            return number;
        self->is_clogged |= ++probes == MAX_PROBES;
    }
    memcpy(self->entries + self->count * width, value, width);
    if (width == sizeof(ice__string)) self->text_bytes += ((const ice__string *)value)->length;
    self->hashes[self->count++] = hash;
    self->slots[slot] = (uint32_t)self->count;
    return self->slots[slot] - 1;
}

/* There is room for every value to be new. Strings are hashed first, so that the table's cache
 * lines are on their way while that goes on. */
ICE__INLINE void number_as(ice__pq_numbering *self, const char *values, size_t width, size_t count,
                           uint32_t *codes) {
    const char *entries = self->entries;
    const uint32_t *slots = self->slots;
    unsigned shift = 32 - self->slot_bits;
    for (size_t i = 0; width == sizeof(ice__string) && i < count; i++) {
        codes[i] = hash_of(values + i * width, width);
        __builtin_prefetch(&slots[codes[i] >> shift]);
    }
    for (size_t i = 0; i < count; i++, values += width) {
        uint32_t hash = width == sizeof(ice__string) ? codes[i] : hash_of(values, width);
        size_t found = slots[hash >> shift];
        bool is_there = ICE__LIKELY(found && is_same(entries + (found - 1) * width, values, width));
        codes[i] = is_there ? (uint32_t)found - 1 : find_or_add(self, values, width, hash);
    }
}

ice_error *ice__pq_number(ice__pq_numbering *self, const void *values, size_t count,
                          uint32_t *codes) {
    for (size_t done = 0; done < count && !self->is_clogged; done += STEP) {
        if (self->count + STEP > self->capacity) ICE__TRY(grow(self));
        const char *next = (const char *)values + done * self->width;
        size_t step = ICE__MIN(count - done, STEP);
        if (self->width == 4)
            number_as(self, next, 4, step, codes + done);
        else if (self->width == 8)
            number_as(self, next, 8, step, codes + done);
        else
            number_as(self, next, sizeof(ice__string), step, codes + done);
    }
    return NULL;
}

bool ice__pq_numbering_pays(const ice__pq_numbering *self, size_t values) {
    size_t values_a_repeat =
        self->width == sizeof(ice__string) ? STRINGS_A_REPEAT : NUMBERS_A_REPEAT;
    return !self->is_clogged && self->count * self->width + self->text_bytes <= MAX_BYTES &&
           (values < ICE__PQ_TRIAL_VALUES || values - self->count > values / values_a_repeat);
}

void ice__pq_numbering_free(ice__pq_numbering *self) {
    ice__free(self->entries);
    ice__free(self->hashes);
    ice__free(self->slots);
}
