/* Each column is reduced to cells of one width. Those are laid out row by row, a tile at a time,
 * and each row's record is hashed. */
#include "kernel/row_digests.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define TILE_BYTES (16 << 10)
#define PREFETCH_ROWS 16

typedef struct cells {
    const char *values;
    size_t width;
    const uint32_t *picks;
    const ice__vector *nulls; /* the column, if it may have any */
} cells;

ICE__INLINE ice__digest as_digest(XXH128_hash_t hash) {
    return (ice__digest){hash.low64, hash.high64};
}

/* Strings may lie all over a dictionary, or the other side of a join. */
ICE__INLINE void prefetch_text(const ice__string *text) {
    if (text->length <= ICE__INLINE_BYTES) return;
    __builtin_prefetch(text->pointer);
    __builtin_prefetch(text->pointer + text->length - 1);
}

/* A short string is its own cell. A long one has its length, and 12 bytes of its hash. */
static ice_error *text_cells(ice__arena *scratch, const ice__vector *vector, size_t rows,
                             cells *out) {
    bool by_entry = vector->picks && vector->entry_count < rows;
    const uint32_t *picks = by_entry ? NULL : vector->picks;
    size_t count = by_entry ? vector->entry_count : rows;
    const ice__string *strings = vector->values;
    ice__string *made;
    ICE__NEW(made, scratch, count);
    for (size_t i = 0; i < count; i++) made[i] = strings[picks ? picks[i] : i];
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_ROWS < count) prefetch_text(&made[i + PREFETCH_ROWS]);
        if (made[i].length <= ICE__INLINE_BYTES) continue;
        XXH128_hash_t hash = XXH3_128bits(made[i].pointer, made[i].length);
        made[i].words[0] = made[i].length | hash.low64 << 32;
        made[i].words[1] = hash.low64 >> 32 | hash.high64 << 32;
    }
    out->values = (const char *)made;
    out->picks = by_entry ? vector->picks : NULL;
    return NULL;
}

static ice_error *struct_cells(ice__arena *scratch, const ice__vector *vector, size_t rows,
                               ice__digest *out) {
    size_t count = vector->type->children.count;
    ice__vector *fields;
    ICE__NEW(fields, scratch, count);
    for (size_t i = 0; i < count; i++) fields[i] = ice__vector_field(vector, i);
    return ice__row_digests(scratch, &(ice__batch){fields, count, rows}, out);
}

static ice_error *list_cells(ice__arena *scratch, const ice__vector *vector, size_t rows,
                             ice__digest *out) {
    ice__vector items;
    size_t count = 0;
    ice__digest *digests;
    ICE__TRY(ice__list_items(scratch, vector, rows, &items, &count));
    ICE__NEW(digests, scratch, count);
    ICE__TRY(ice__row_digests(scratch, &(ice__batch){&items, 1, count}, digests));
    for (size_t i = 0; i < rows; i++) {
        const ice__span *span = (const ice__span *)vector->values + ice__entry(vector, i);
        size_t length = ice__is_valid(vector, i) ? span->length : 0;
        out[i] = ice__digest_of(digests, length * sizeof *digests);
        digests += length;
    }
    return NULL;
}

static ice_error *cells_of(ice__arena *scratch, const ice__vector *vector, size_t rows,
                           cells *out) {
    const ice__type *type = vector->type;
    bool has_nulls = vector->valid || type->kind == ICE__NULL;
    *out = (cells){vector->values, type->width, vector->picks, has_nulls ? vector : NULL};
    if (type->storage == ICE__TEXT) return text_cells(scratch, vector, rows, out);
    if (!ice__is_nested(type)) return NULL;
    ice__digest *digests;
    ICE__NEW(digests, scratch, rows);
    *out = (cells){(const char *)digests, sizeof *digests, NULL, out->nulls};
    return (type->kind == ICE__STRUCT ? struct_cells : list_cells)(scratch, vector, rows, digests);
}

/* A cell is followed by a byte, which is 1 for a NULL. A NULL's cell is zeros. */
ICE__INLINE void place_of_width(const cells *column, size_t width, size_t start, size_t rows,
                                char *restrict to, size_t stride) {
    const char *values = column->values;
    const uint32_t *picks = column->picks;
    if (column->nulls) {
        const uint8_t *valid = column->nulls->valid;
        const uint32_t *valid_picks = column->nulls->picks;
        static const char zeros[16];
        bool has_values = column->nulls->type->kind != ICE__NULL;
        for (size_t i = start; i < start + rows; i++, to += stride) {
            bool is_valid = has_values && valid[valid_picks ? valid_picks[i] : i];
            const char *choices[] = {zeros, values + (picks ? picks[i] : i) * width};
            memcpy(to, choices[is_valid], width);
            to[width] = (char)!is_valid;
        }
    } else if (picks) {
#pragma GCC unroll 4
        for (size_t i = start; i < start + rows; i++, to += stride)
            memcpy(to, values + picks[i] * width, width);
    } else {
#pragma GCC unroll 4
        for (size_t i = start; i < start + rows; i++, to += stride)
            memcpy(to, values + i * width, width);
    }
}

static void place(const cells *column, size_t start, size_t rows, char *to, size_t stride) {
    switch (column->width) {
    case 1: place_of_width(column, 1, start, rows, to, stride); break;
    case 2: place_of_width(column, 2, start, rows, to, stride); break;
    case 4: place_of_width(column, 4, start, rows, to, stride); break;
    case 8: place_of_width(column, 8, start, rows, to, stride); break;
    default: place_of_width(column, 16, start, rows, to, stride); break;
    }
}

/* Inlined whole, so that the tests of the length leave the loop. */
__attribute__((flatten)) static void hash_records(const char *records, size_t stride, size_t rows,
                                                  ice__digest *out) {
    for (size_t i = 0; i < rows; i++)
        out[i] = as_digest(XXH3_128bits(records + i * stride, stride));
}

static ice_error *digest_rows(ice__arena *scratch, const ice__batch *batch, ice__digest *out) {
    cells *columns;
    size_t stride = 0;
    ICE__NEW(columns, scratch, batch->column_count);
    for (size_t i = 0; i < batch->column_count; i++) {
        ICE__TRY(cells_of(scratch, &batch->columns[i], batch->rows, &columns[i]));
        stride += columns[i].width + 1;
    }
    size_t tile_rows = ICE__MIN(ICE__MAX(TILE_BYTES / (stride + 1), 16), batch->rows);
    char *tile;
    ICE__NEW_ZEROED(tile, scratch, tile_rows * stride);
    for (size_t start = 0; start < batch->rows; start += tile_rows) {
        size_t rows = ICE__MIN(tile_rows, batch->rows - start);
        for (size_t i = 0, at = 0; i < batch->column_count; at += columns[i++].width + 1)
            place(&columns[i], start, rows, tile + at, stride);
        hash_records(tile, stride, rows, out + start);
    }
    return NULL;
}

ice_error *ice__row_digests(ice__arena *scratch, const ice__batch *batch, ice__digest *out) {
    ice__arena_mark mark = ice__arena_here(scratch);
    ice_error *error = batch->rows ? digest_rows(scratch, batch, out) : NULL;
    ice__arena_rewind(scratch, mark);
    return error;
}

ice__digest ice__sum_of_rows(const ice__digest *rows, size_t count) {
    ice__digest sum = {0};
    for (size_t i = 0; i < count; i++) sum = ice__digest_plus(sum, rows[i]);
    return sum;
}

__attribute__((flatten)) ice__digest ice__sum_of_placed_rows(const ice__digest *rows, size_t count,
                                                             uint64_t position) {
    ice__digest sum = {0};
    for (size_t i = 0; i < count; i++) {
        const uint64_t placed[] = {rows[i].low, rows[i].high, position + i};
        sum = ice__digest_plus(sum, as_digest(XXH3_128bits(placed, sizeof placed)));
    }
    return sum;
}
