/* Fetches a store's rows by number. */
#include "exec/join/pages.h"

/* Rows whose cache lines are fetched while the ones before them are copied. */
#define GATHER_BLOCK 32

ICE__INLINE const char *locate(const ice__store *store, uint32_t row, size_t start, size_t stride) {
    return store->page_starts[row >> store->page_bits] + start +
           (row & (page_rows(store) - 1)) * stride;
}

/* Finds rows, and starts fetching their bytes from `first` to `last`. */
static void fetch_rows(const ice__store *store, const uint32_t *restrict rows, size_t count,
                       size_t first, size_t last, const char **restrict starts) {
    for (size_t i = 0; i < count; i++) {
        const char *start = starts[i] = locate(store, rows[i], store->rows_start, store->row_width);
        for (size_t at = first; at < last; at += 64) __builtin_prefetch(start + at);
        __builtin_prefetch(start + last);
    }
}

static void copy_from_rows(char *restrict to, const char *const *restrict starts, size_t offset,
                           size_t width, size_t count) {
#define COPY_FROM_ROWS(WIDTH)                                                                      \
    _Pragma("GCC unroll 4") for (size_t i = 0; i < count; i++)                                     \
        memcpy(to + i * (WIDTH), starts[i] + offset, WIDTH);
    FOR_WIDTH(width, COPY_FROM_ROWS)
}

static bool lies_in_row(const ice__store *store, size_t column) {
    return column >= store->layout.lane_count && store->places[column].nested == ICE__NONE;
}

/* Whoever reads these strings next will branch on their lengths, and so wait for one at a time. */
static void fetch_text(const ice__string *strings, size_t count) {
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(strings[i].length > ICE__INLINE_BYTES ? strings[i].pointer
                                                                 : (const char *)strings,
                           0, 2);
}

static void gather_rows(const ice__store *store, const uint32_t *rows, size_t count,
                        const bool *wanted, ice__vector *columns) {
    size_t first = SIZE_MAX, last = 0;
    for (size_t i = 0; i < column_count(store); i++) {
        if (!wanted[i] || !lies_in_row(store, i)) continue;
        size_t offset = store->places[i].start - store->rows_start;
        first = ICE__MIN(first, offset);
        last = offset + type_of(store, i)->width - 1;
    }
    if (first == SIZE_MAX) return;
    const char *starts[2][GATHER_BLOCK];
    fetch_rows(store, rows, ICE__MIN(count, GATHER_BLOCK), first, last, starts[0]);
    for (size_t done = 0, turn = 0; done < count; done += GATHER_BLOCK, turn ^= 1) {
        size_t block = ICE__MIN(count - done, GATHER_BLOCK), next = done + block;
        fetch_rows(store, rows + next, ICE__MIN(count - next, GATHER_BLOCK), first, last,
                   starts[turn ^ 1]);
        for (size_t i = 0; i < column_count(store); i++) {
            if (!wanted[i] || !lies_in_row(store, i)) continue;
            size_t width = columns[i].type->width;
            copy_from_rows((char *)columns[i].values + done * width, starts[turn],
                           store->places[i].start - store->rows_start, width, block);
            if (store->places[i].has_long_text)
                fetch_text((const ice__string *)columns[i].values + done, block);
        }
    }
}

static void gather_lane(const ice__store *store, const place *at, const uint32_t *restrict rows,
                        size_t count, char *restrict to) {
#define COPY_FROM_LANE(WIDTH)                                                                      \
    for (size_t i = 0; i < count; i++)                                                             \
        memcpy(to + i * (WIDTH), locate(store, rows[i], at->start, WIDTH), WIDTH);
    FOR_WIDTH(at->stride, COPY_FROM_LANE)
}

static ice_error *gather_validity(const ice__store *store, ice__arena *arena, size_t column,
                                  const uint32_t *rows, size_t count, uint8_t **out) {
    uint8_t *restrict valid = NULL;
    ICE__NEW(valid, arena, count);
    if (store->places[column].has_nulls) {
        size_t offsets = page_rows(store) - 1;
        for (size_t i = 0; i < count; i++)
            valid[i] = store->pages[rows[i] >> store->page_bits]->valid[column][rows[i] & offsets];
    } else {
        for (size_t i = 0; i < count; i++) valid[i] = rows[i] != 0;
    }
    *out = memchr(valid, 0, count) ? valid : NULL;
    return NULL;
}

static ice_error *pick_nested(const ice__store *store, ice__arena *arena, size_t nested,
                              const uint32_t *rows, size_t count, ice__vector *out) {
    uint32_t *picks = NULL;
    ICE__NEW(picks, arena, count);
    for (size_t i = 0; i < count; i++)
        picks[i] = (uint32_t)(store->pages[rows[i] >> store->page_bits]->first_nested +
                              (rows[i] & (page_rows(store) - 1)));
    *out = store->nested.vectors[nested];
    out->picks = picks;
    out->entry_count = store->nested.batch.rows;
    return NULL;
}

ice_error *ice__store_gather(const ice__store *store, ice__arena *arena, const uint32_t *rows,
                             size_t count, const bool *wanted, ice__vector *columns) {
    for (size_t i = 0; i < column_count(store); i++) {
        const place *at = &store->places[i];
        ice__vector *column = &columns[i];
        if (!wanted[i]) continue;
        if (store->is_small) {
            *column = small_column(store, i);
            column->picks = rows;
            column->entry_count = store->columns.batch.rows;
            column->dictionary_id = at->dictionary_id;
        } else if (at->nested != ICE__NONE) {
            ICE__TRY(pick_nested(store, arena, at->nested, rows, count, column));
        } else {
            ICE__TRY(ice__vector_new(arena, type_of(store, i), count, column));
            column->ascii = !at->may_be_unicode;
            if (!lies_in_row(store, i)) gather_lane(store, at, rows, count, column->values);
            if (at->has_nulls || store->layout.pads)
                ICE__TRY(gather_validity(store, arena, i, rows, count, &column->valid));
        }
    }
    if (!store->is_small) gather_rows(store, rows, count, wanted, columns);
    return NULL;
}
