/* Finding a mutable table's rows by their values. Equal rows share one slot, so a table of many
 * copies costs no more than one of distinct rows. A table that only grows is never indexed. */
#include "base/bulk.h"
#include "column/cell.h"
#include "io/mutable/store.h"
#include "kernel/keys.h"

#define PREFETCH_ROWS 16

typedef struct ice__row_slot slot;
#define SLOTS_IN_CACHE_LINE (64 / sizeof(slot))

static size_t home_of(const ice__row_index *index, uint32_t tag) {
    return (uint64_t)tag * index->capacity >> 32;
}

static size_t after(const ice__row_index *index, size_t at) {
    return at + 1 == index->capacity ? 0 : at + 1;
}

/* The tag's slot, or the free one where it belongs. */
static slot *slot_for(const ice__row_index *index, uint32_t tag) {
    size_t at = home_of(index, tag);
    while (index->slots[at].tag && index->slots[at].tag != tag) at = after(index, at);
    return &index->slots[at];
}

/* Moves later slots into the gap, so that deletes leave nothing behind to slow a search. Which may
 * move cannot be predicted, so each is copied, and the gap follows it only if it may. */
static void free_slot(ice__row_index *table_index, size_t gap) {
    const ice__row_index index = *table_index;
    for (size_t at = after(&index, gap); index.slots[at].tag; at = after(&index, at)) {
        /* These distances wrap round, which leaves them in order. */
        bool moves = at - home_of(&index, index.slots[at].tag) >= at - gap;
        index.slots[gap] = index.slots[at];
        gap ^= (gap ^ at) & -(size_t)moves;
    }
    index.slots[gap].tag = 0;
}

/* Keeps the index from a fifth to four fifths full. Slots lie in the order of their tags, so
 * filling another array is one pass over both. */
static ice_error *fit(ice__mutable *table, ice__worker *worker, uint64_t rows) {
    ice__row_index *old = &table->index, fitted = {.capacity = rows * 8 / 5 + 64};
    if (rows * 5 < old->capacity * 4 && old->capacity <= fitted.capacity * 3) return NULL;
    if (fitted.capacity > UINT32_MAX)
        return ice__fail(ICE_UNSUPPORTED, "a mutable table holds at most 2 billion rows");
    if (old->slots) fitted.capacity = ICE__MIN(rows * 2 + 64, UINT32_MAX);
    ICE__TRY(ice__bulk_zeroed(worker, fitted.capacity, sizeof(slot), &fitted.slots));
    ice_error *error = NULL;
    for (size_t i = 0; !error && i < old->capacity; i++) {
        if (old->slots[i].tag) *slot_for(&fitted, old->slots[i].tag) = old->slots[i];
        error = ice__poll_in_round(worker, i);
    }
    ice__free(error ? fitted.slots : old->slots);
    if (!error) *old = fitted;
    return error;
}

/* Puts a row last in its ring, and gives the ring's slot. */
static slot *enter(ice__mutable *table, ice__row_place place, ice__row_link *link) {
    slot *ring = slot_for(&table->index, link->tag);
    if (!ring->tag) {
        *ring = (slot){link->tag, place};
        link->earlier = link->later = place;
        return ring;
    }
    ice__row_link *first = ice__link_at(table, ring->first);
    link->later = ring->first;
    link->earlier = first->earlier;
    ice__link_at(table, first->earlier)->later = place;
    first->earlier = place;
    return ring;
}

void ice__index_restore(ice__mutable *table, ice__row_place place) {
    enter(table, place, ice__link_at(table, place))->first = place;
}

void ice__index_remove(ice__mutable *table, ice__row_place place) {
    const ice__row_link *link = ice__link_at(table, place);
    slot *ring = slot_for(&table->index, link->tag);
    if (link->later == place) {
        free_slot(&table->index, (size_t)(ring - table->index.slots));
        return;
    }
    ice__link_at(table, link->earlier)->later = link->later;
    ice__link_at(table, link->later)->earlier = link->earlier;
    if (ring->first == place) ring->first = link->later;
}

void ice__index_move(ice__mutable *table, ice__row_place from, ice__row_place to) {
    ice__row_link *link = ice__link_at(table, to);
    *link = *ice__link_at(table, from);
    if (link->later == from) link->earlier = link->later = to;
    ice__link_at(table, link->earlier)->later = to;
    ice__link_at(table, link->later)->earlier = to;
    slot *ring = slot_for(&table->index, link->tag);
    if (ring->first == from) ring->first = to;
}

ice_error *ice__row_tags(ice__arena *arena, const ice__batch *rows, uint32_t **out) {
    uint64_t *hashes = NULL;
    ICE__NEW(hashes, arena, rows->rows);
    ICE__NEW(*out, arena, rows->rows);
    ice__hash_rows(rows->columns, rows->column_count, rows->rows, hashes);
    for (size_t i = 0; i < rows->rows; i++) (*out)[i] = ICE__MAX((uint32_t)(hashes[i] >> 32), 1);
    return NULL;
}

static ice_error *enter_rows(ice__mutable *table, ice__arena *scratch, ice__row_page *page,
                             size_t count) {
    const ice__row_index *index = &table->index;
    ice__batch rows;
    uint32_t *tags = NULL;
    ICE__TRY(ice__batch_slice(scratch, &page->rows.batch, page->linked, count, &rows));
    ICE__TRY(ice__row_tags(scratch, &rows, &tags));
    for (size_t i = 0; i < count + PREFETCH_ROWS; i++) {
        if (i < count) __builtin_prefetch(&index->slots[home_of(index, tags[i])]);
        if (i < PREFETCH_ROWS) continue;
        size_t row = page->linked++;
        page->links[row].tag = tags[i - PREFETCH_ROWS];
        if (!ice__is_dead(page->dead, row))
            (void)enter(table, ice__place_in(table, page, row), &page->links[row]);
    }
    return NULL;
}

ice_error *ice__mutable_index(ice__mutable *table, ice__worker *worker) {
    /* There is room to put back what the transaction has removed. */
    ICE__TRY(fit(table, worker, table->rows + table->removed_count));
    size_t first = table->page_count;
    for (; first; first--) {
        const ice__row_page *page = table->pages[first - 1];
        if (page->linked && page->linked == page->rows.batch.rows) break;
    }
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    for (size_t i = first; i < table->page_count; i++) {
        ice__row_page *page = table->pages[i];
        size_t rows = page->rows.batch.rows;
        if (i > first) ICE__TRY(ice__poll(worker));
        ICE__TRY(ICE__RESERVE(table->memory, page->links, page->link_capacity, rows));
        while (page->linked < rows) {
            ICE__TRY(enter_rows(table, &worker->scratch, page,
                                ICE__MIN(rows - page->linked, ICE__MAX_BATCH_ROWS)));
            ice__arena_rewind(&worker->scratch, mark);
        }
    }
    return NULL;
}

void ice__index_prefetch(const ice__mutable *table, const uint32_t *tags, size_t count) {
    const ice__row_index *index = &table->index;
    for (size_t i = 0; i < count; i++) {
        const slot *home = &index->slots[home_of(index, tags[i])];
        __builtin_prefetch(home);
        __builtin_prefetch(home + SLOTS_IN_CACHE_LINE); /* closing the gap reads on */
    }
    for (size_t i = 0; i < count; i++) {
        const slot *ring = slot_for(index, tags[i]);
        if (!ring->tag) continue;
        const ice__row_page *page = ice__page_at(table, ring->first);
        size_t row = ice__row_at(table, ring->first);
        __builtin_prefetch(&page->links[row]);
        for (size_t c = 0; c < page->rows.batch.column_count; c++) {
            const ice__vector *column = &page->rows.vectors[c];
            __builtin_prefetch((const char *)column->values + row * column->type->width);
        }
    }
}

/* Most equal values have equal bytes, which is quicker to see. */
static bool cells_equal(const ice__vector *a, size_t a_row, const ice__vector *b, size_t b_row) {
    size_t width = a->type->width;
    bool is_plain = !a->valid && !b->valid && !ice__is_nested(a->type);
    const char *x = (const char *)a->values + a_row * width;
    const char *y = (const char *)b->values + b_row * width;
    if (is_plain && (width == 8 ? ice__load_u64(x) == ice__load_u64(y) : memcmp(x, y, width) == 0))
        return true;
    return ice__cell_compare(a, a_row, b, b_row) == 0;
}

bool ice__mutable_index_find(const ice__mutable *table, const ice__batch *rows, size_t row,
                             uint32_t tag, ice__row_place *out) {
    const slot *ring = slot_for(&table->index, tag);
    if (!ring->tag) return false;
    *out = ring->first;
    do {
        const ice__vector *stored = ice__page_at(table, *out)->rows.vectors;
        size_t at = ice__row_at(table, *out), same = 0;
        while (same < rows->column_count &&
               cells_equal(&stored[same], at, &rows->columns[same], row))
            same++;
        if (same == rows->column_count) return true;
        *out = ice__link_at(table, *out)->later;
    } while (*out != ring->first);
    return false;
}
