/* The part of search.c that takes the strings of a batch all at once. */
#pragma once

#include "kernel/text/bytes.h"
#include "kernel/text/kernels.h"

/* On x86 a load cannot fault while it stays in a page that holds part of a string, so nearly all
 * strings are padded as they lie. Elsewhere, and for the sanitisers, none counts as padded. */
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

/* ---- Searching many strings as one ----------------------------------------------------------- */

/* Short strings lie side by side in their vector, and long ones usually do in some buffer. Each of
 * the two is searched as one block, and what is found there is then traced to its row. */

/* Long strings are one block if no gap between them is this wide. */
#define GAP_BYTES ICE__MIN(PAGE_BYTES, 64)

typedef struct block_search {
    ice__view needle;
    uint32_t *offsets, *rows; /* of the candidates */
    size_t count, most;
} block_search;

/* `mask` is not 0. */
ICE__INLINE size_t add_offsets(uint32_t *offsets, size_t count, size_t at, uint64_t mask) {
    do offsets[count++] = (uint32_t)(at + (size_t)__builtin_ctzll(mask));
    while (mask &= mask - 1);
    return count;
}

/* False if there are so many candidates that going row by row is quicker. */
static bool list_candidates(block_search *self, const char *block, size_t length) {
    enum { WINDOWS = 64 };
    char bytes[ICE__SHORT_NEEDLE], tail[ICE__SHORT_NEEDLE + 64] = {0};
    ice__view needle = {memcpy(bytes, self->needle.bytes, sizeof bytes), self->needle.length};
    size_t places = ice__places_for((ice__view){block, length}, needle), at = 0, count = 0;
    while (at + 64 <= places) {
        uint64_t masks[WINDOWS], any = 0;
        size_t windows = ICE__MIN((places - at) / 64, WINDOWS);
        for (size_t i = 0; i < windows; i++)
            masks[i] = ice__mask_candidates(block + at + 64 * i, needle);
        for (size_t i = 0; i < windows; i++) any |= (uint64_t)(masks[i] != 0) << i;
        for (; any; any &= any - 1) {
            size_t i = (size_t)__builtin_ctzll(any);
            count = add_offsets(self->offsets, count, at + 64 * i, masks[i]);
            /* Judged by the share of the block so far, so as to give up early. */
            if (count > self->most || count * length > self->most * (at + 4 * 64 * WINDOWS))
                return false;
        }
        at += 64 * windows;
    }
    memcpy(tail, block + at, length - at);
    uint64_t mask = ice__mask_candidates(tail, needle) & ice__low_bits(places - at);
    self->count = mask ? add_offsets(self->offsets, count, at, mask) : count;
    return true;
}

/* Whether a candidate is the needle, reading no byte beyond it. */
ICE__INLINE bool is_needle(const char *text, ice__view needle) {
    if (needle.length < 4) return true;
    uint32_t difference = 0;
    for (size_t next = 0; next < needle.length; next += 4) {
        size_t at = ICE__MIN(next, needle.length - 4);
        difference |= ice__load_u32(text + at) ^ ice__load_u32(needle.bytes + at);
    }
    return !difference;
}

/* A candidate at an offset in a string, or beside it, counts if all of the needle is inside. */
ICE__INLINE void note_candidate(ice__view needle, const char *candidate, size_t length,
                                size_t offset, uint32_t *place) {
    bool counts =
        (offset <= length) & (offset + needle.length <= length) & is_needle(candidate, needle);
    *place = ICE__MIN(*place, (uint32_t)offset | -(uint32_t)!counts);
}

static bool search_short(block_search *self, const ice__string *strings, size_t rows,
                         uint32_t *places) {
    const char *block = (const char *)strings;
    if (!list_candidates(self, block, rows * sizeof *strings)) return false;
    for (size_t i = 0; i < self->count; i++) {
        size_t at = self->offsets[i], row = at / sizeof *strings, length = strings[row].length;
        note_candidate(self->needle, block + at, length <= ICE__INLINE_BYTES ? length : 0,
                       at % sizeof *strings - sizeof strings->length, &places[row]);
    }
    return true;
}

/* For each offset, the first row that ends after it. The binary searches go in step, so that they
 * do not wait for one another. */
static void trace_offsets(const uint32_t *restrict offsets, size_t count,
                          const uint32_t *restrict ends, size_t rows, uint32_t *restrict out) {
    memset(out, 0, count * sizeof *out);
    for (uint32_t left = (uint32_t)rows; left > 1; left -= left / 2) {
        const uint32_t *middles = ends + left / 2 - 1;
        for (size_t i = 0; i < count; i++)
            out[i] += (left / 2) & -(uint32_t)(middles[out[i]] <= offsets[i]);
    }
}

/* `ends` has room for an offset a row. */
static bool search_long(block_search *self, const ice__string *strings, size_t rows,
                        uint32_t *restrict ends, uint32_t *places) {
    size_t first = 0;
    while (first < rows && strings[first].length <= ICE__INLINE_BYTES) ends[first++] = 0;
    if (first == rows) return true;
    const char *block = strings[first].pointer;
    size_t end = 0, gaps = 0;
    for (size_t row = first; row < rows; row++) {
        size_t length = strings[row].length, is_long = -(size_t)(length > ICE__INLINE_BYTES);
        size_t start = strings[row].words[1] - (uintptr_t)block;
        gaps |= (start - end) & is_long;
        end = ((start + length) & is_long) | (end & ~is_long);
        ends[row] = (uint32_t)end;
    }
    if (gaps >= GAP_BYTES || end > UINT32_MAX || !list_candidates(self, block, end)) return false;
    trace_offsets(self->offsets, self->count, ends, rows, self->rows);
    for (size_t i = 0; i < self->count; i++) {
        size_t at = self->offsets[i], row = self->rows[i], length = strings[row].length;
        note_candidate(self->needle, block + at, length, at - (ends[row] - length), &places[row]);
    }
    return true;
}

ICE__INLINE void find_in_each(ice__views texts, size_t rows, ice__view needle,
                              uint32_t *restrict places) {
    for (size_t row = 0; row < rows; row++)
        places[row] = (uint32_t)ice__find_bytes(ice__view_at(texts, row), needle);
}

static ice_error *find_in_rows(const ice__call *call, ice__view needle, uint32_t **out) {
    const ice__string *strings = call->args[0].values;
    size_t rows = call->rows;
    uint32_t *places = NULL, *ends = NULL;
    block_search search = {needle, .most = rows - rows / 3};
    ICE__NEW(places, call->arena, rows);
    ICE__NEW(ends, call->arena, rows);
    ICE__NEW(search.offsets, call->arena, search.most + 64);
    ICE__NEW(search.rows, call->arena, search.most + 64);
    *out = memset(places, 0xFF, rows * sizeof *places);
    if (needle.length - 1 < ICE__SHORT_NEEDLE && rows <= UINT32_MAX / sizeof *strings &&
        search_long(&search, strings, rows, ends, places) &&
        (needle.length > ICE__INLINE_BYTES || search_short(&search, strings, rows, places)))
        return NULL;
    ice__views texts;
    ICE__TRY(ice__argument_views(call, 0, &texts));
    if (needle.length == 1)
        find_in_each(texts, rows, (ice__view){needle.bytes, 1}, places);
    else
        find_in_each(texts, rows, needle, places);
    return NULL;
}
