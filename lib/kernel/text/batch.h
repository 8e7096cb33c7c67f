/* Loops over all the strings of a batch in which no branch depends on a string. They are part of
 * search.c. */
#pragma once

#include "kernel/text/bytes.h"
#include "kernel/text/kernels.h"

/* On x86 a load cannot fault while it stays in a page that holds part of the string, which is so
 * for nearly all of them. Elsewhere, and for the sanitisers, no string counts as padded. */
#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITIZED
#endif
#endif
#if defined(__x86_64__) && !defined(SANITIZED) && !defined(__SANITIZE_ADDRESS__) &&                \
    !defined(__SANITIZE_THREAD__)
#define PAGE_BYTES 4096
#else
#define PAGE_BYTES 1
#endif

/* Up to 64 views, with a bit for each that is not padded. */
ICE__INLINE uint64_t view_block(const ice__string *restrict strings, const uint8_t *restrict valid,
                                size_t count, uint64_t *restrict views, size_t *total) {
    uint64_t unpadded = 0, bytes = 0;
    uintptr_t in_place = (uintptr_t)strings + sizeof strings->length;
    for (uint64_t i = 0; i < count; i++, in_place += sizeof *strings) {
        uint64_t length = strings[i].words[0] & UINT32_MAX, pointer = strings[i].words[1];
        if (valid) length &= -(uint64_t)valid[i];
        uint64_t start = (int64_t)length > ICE__INLINE_BYTES ? pointer : in_place;
        views[2 * i] = start;
        views[2 * i + 1] = length;
        bytes += length;
        /* An empty string is inline, so the byte before it is its own too. */
        uint64_t reach = (start + length - 1) % PAGE_BYTES + ICE__VIEW_PADDING;
        unpadded |= (PAGE_BYTES > 1 ? reach / PAGE_BYTES : 1) << i;
    }
    *total += bytes;
    return unpadded;
}

static size_t make_views(const ice__vector *vector, size_t rows, ice__view *views,
                         uint32_t *unpadded, size_t *total) {
    const ice__string *strings = vector->values;
    size_t count = 0;
    for (size_t first = 0; first < rows; first += 64) {
        size_t block = ICE__MIN(rows - first, 64);
        uint64_t *words = (uint64_t *)(views + first);
        uint64_t mask =
            vector->valid ? view_block(strings + first, vector->valid + first, block, words, total)
                          : view_block(strings + first, NULL, block, words, total);
        count += ice__mask_positions(mask, (uint32_t)first, unpadded + count);
    }
    return count;
}

/* A search in rounds. Each looks at the next bytes of the rows that are still open, and only lists
 * the rows with candidates, which are checked afterwards. */
typedef struct rounds {
    const ice__view *texts;
    uint32_t *places, *open, *hits;
    uint64_t *masks;
    size_t open_count;
} rounds;

/* Longer text than this many rounds cover is better read to its end, one row at a time. */
#define MOST_ROUNDS 3

ICE__INLINE void search_round(rounds *self, ice__view needle, size_t at, size_t width) {
    const ice__view *texts = self->texts;
    uint32_t *open = self->open, *hits = self->hits;
    uint64_t *masks = self->masks;
    size_t kept = 0, hit_count = 0;
    for (size_t i = 0, count = self->open_count; i < count; i++) {
        uint32_t row = at ? open[i] : (uint32_t)i;
        size_t left = ice__places_for(texts[row], needle) - at;
        uint64_t mask =
            ice__mask_candidates(texts[row].bytes + at, needle, width) & ice__low_bits(left);
        hits[hit_count] = open[kept] = row;
        masks[hit_count] = mask;
        hit_count += mask != 0;
        kept += (left > width) & !mask;
    }
    for (size_t i = 0; i < hit_count; i++) {
        ice__view text = texts[hits[i]];
        size_t place = ice__first_true(text, needle, at, masks[i]);
        self->places[hits[i]] = (uint32_t)place;
        if (place == ICE__NONE && ice__places_for(text, needle) > at + width)
            open[kept++] = hits[i];
    }
    self->open_count = kept;
}

static ice_error *find_in_rows(const ice__call *call, ice__views texts, ice__view needle,
                               uint32_t **out) {
    size_t rows = call->rows, at = 0;
    uint32_t *places = NULL;
    ICE__NEW(places, call->arena, rows);
    *out = places;
    if (!texts.row_mask || needle.length - 1 >= ICE__SHORT_NEEDLE ||
        texts.total > rows * 64 * MOST_ROUNDS) {
        for (size_t row = 0; row < rows; row++)
            places[row] = (uint32_t)ice__find_bytes(ice__view_at(texts, row), needle);
        return NULL;
    }
    char bytes[ICE__SHORT_NEEDLE + 8]; /* a copy that no store can alias */
    needle.bytes = memcpy(bytes, needle.bytes, sizeof bytes);
    rounds self = {texts.items, memset(places, 0xFF, rows * sizeof *places), .open_count = rows};
    ICE__NEW(self.open, call->arena, rows);
    ICE__NEW(self.hits, call->arena, rows);
    ICE__NEW(self.masks, call->arena, rows);
    if (texts.total < rows * 28) {
        search_round(&self, needle, 0, 32);
        at = 32;
    }
    for (size_t round = 0; round < MOST_ROUNDS; round++, at += 64)
        search_round(&self, needle, at, 64);
    for (size_t i = 0; i < self.open_count; i++) {
        size_t place = ice__find_bytes(ice__view_from(texts.items[self.open[i]], at), needle);
        if (place != ICE__NONE) places[self.open[i]] = (uint32_t)(at + place);
    }
    return NULL;
}
