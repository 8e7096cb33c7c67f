/* Reads lists, maps and structs: each leaf's levels and values, then the shapes that they imply. */
#include "io/parquet/cursor.h"
#include "io/parquet/regrow.h"

/* Levels are counted this many at a time, which compilers vectorise. */
#define STRIDE 64

/* What one leaf holds for some rows. */
typedef struct leaf_rows {
    uint8_t *definitions, *repetitions;
    size_t entries, capacity;
    ice__pq_harvest harvest;
} leaf_rows;

static ice_error *uneven(void) {
    return ice__fail(ICE_MALFORMED,
                     "its levels do not agree with those of the column's other parts");
}

/* Makes sure that there are repetition levels ahead. */
static ice_error *look_ahead(ice__pq_cursor *cursor, ice__pq_harvest *harvest) {
    if (cursor->ahead < cursor->ahead_end) return NULL;
    ICE__TRY(ice__poll(cursor->workspace->worker));
    ICE__TRY(ice__pq_cursor_seek(cursor, cursor->row, harvest));
    size_t count = ICE__MIN(cursor->entries_left, ICE__PQ_PIECE);
    if (!cursor->workspace->kernels->read_levels(&cursor->repetitions, count, cursor->ahead_room))
        return ice__pq_damaged_levels();
    cursor->ahead = cursor->ahead_room;
    cursor->ahead_end = cursor->ahead + count;
    return NULL;
}

/* How many entries ahead belong to rows before `end_row`. Counts those rows as begun. */
static size_t entries_before(ice__pq_cursor *cursor, uint64_t end_row) {
    const uint8_t *level = cursor->ahead;
    uint64_t left = end_row - cursor->row;
    while (cursor->ahead_end - level >= STRIDE && left >= STRIDE) {
        uint8_t starts = 0;
        for (size_t i = 0; i < STRIDE; i++) starts += level[i] == 0;
        left -= starts;
        level += STRIDE;
    }
    for (; level < cursor->ahead_end && (left || *level); level++) left -= *level == 0;
    cursor->row = end_row - left;
    return (size_t)(level - cursor->ahead);
}

/* `repetitions` is NULL outside lists. */
static ice_error *read_entries(ice__pq_cursor *cursor, const uint8_t *repetitions, size_t count,
                               leaf_rows *out) {
    ice__pq_workspace *workspace = cursor->workspace;
    if (out->entries + count > out->capacity) {
        ice__arena *scratch = &workspace->worker->scratch;
        out->capacity = 2 * (out->entries + count);
        ICE__TRY(ice__pq_regrow(scratch, &out->definitions, out->entries, out->capacity, 1));
        ICE__TRY(ice__pq_regrow(scratch, &out->repetitions, out->entries, out->capacity, 1));
    }
    uint8_t *definitions = out->definitions + out->entries;
    if (repetitions)
        memcpy(out->repetitions + out->entries, repetitions, count);
    else
        memset(out->repetitions + out->entries, 0, count);
    if (!workspace->kernels->read_levels(&cursor->definitions, count, definitions))
        return ice__pq_damaged_levels();
    out->entries += count;
    cursor->entries_left -= count;

    ice__pq_levels levels = cursor->leaf->levels;
    uint8_t *valid = workspace->valid;
    size_t slots = count,
           values = workspace->kernels->mark(definitions, levels.defined, count, valid);
    if (values < count) {
        uint8_t highest = 0;
        uint16_t existing = 0;
        for (size_t i = 0; i < count; i++) {
            highest = ICE__MAX(highest, definitions[i]);
            existing += definitions[i] >= levels.exists;
        }
        if (highest > levels.defined) return ice__pq_damaged_levels();
        slots = existing;
        for (size_t i = 0, slot = 0; values < slots && slots < count && i < count; i++) {
            valid[slot] = valid[i];
            slot += definitions[i] >= levels.exists;
        }
    }
    ice__pq_selection wanted = ice__pq_all(values);
    return ice__pq_harvest_add(&out->harvest, cursor, &wanted, valid, slots);
}

/* Goes to the end of row `end_row` - 1 of a leaf in lists, keeping its entries or not. */
static ice_error *advance_in_lists(ice__pq_cursor *cursor, uint64_t end_row, bool keeps,
                                   leaf_rows *out) {
    while (cursor->row < end_row || cursor->entries_left || cursor->entries_later) {
        ICE__TRY(look_ahead(cursor, &out->harvest));
        if (!cursor->row && *cursor->ahead) return ice__pq_damaged_levels();
        size_t count = entries_before(cursor, end_row);
        if (!count) break;
        ICE__TRY(keeps ? read_entries(cursor, cursor->ahead, count, out)
                       : ice__pq_cursor_skip(cursor, count));
        cursor->ahead += count;
    }
    return NULL;
}

static ice_error *read_leaf(ice__pq_cursor *cursor, uint64_t start, size_t rows, leaf_rows *out) {
    if (cursor->leaf->levels.depth) {
        ICE__TRY(advance_in_lists(cursor, start, false, out));
        return advance_in_lists(cursor, start + rows, true, out);
    }
    while (out->entries < rows) {
        ICE__TRY(ice__pq_cursor_seek(cursor, start + out->entries, &out->harvest));
        size_t count = ICE__MIN(rows - out->entries, cursor->entries_left);
        ICE__TRY(read_entries(cursor, NULL, count, out));
        cursor->row += count;
    }
    return NULL;
}

/* Fills in which of a list's or struct's `count` slots are NULL, and where a list's items lie. */
static ice_error *read_shape(const ice__pq_node *node, const leaf_rows *leaf, size_t count,
                             ice__arena *arena, ice__vector *out) {
    ice__pq_levels own = node->levels, item = node->children->levels;
    const uint8_t *definitions = leaf->definitions, *repetitions = leaf->repetitions;
    size_t entries = leaf->entries;
    uint8_t *valid, all_valid = 1;
    uint8_t *marks; /* 1 where an entry begins a slot, plus 2 where it begins an item */
    uint32_t *starts;
    ICE__NEW(marks, arena, entries);
    ICE__NEW(valid, arena, entries + 1);
    ICE__NEW(starts, arena, entries + 1);
    size_t slots = 0, items = 0;
    for (size_t i = 0; i < entries; i++) {
        marks[i] = (uint8_t)((repetitions[i] <= own.depth) & (definitions[i] >= own.exists));
        marks[i] |=
            (uint8_t)(((repetitions[i] <= item.depth) & (definitions[i] >= item.exists)) << 1);
        all_valid &= (definitions[i] >= own.defined) | (definitions[i] < own.exists);
    }
    for (size_t i = 0; i < entries; i++) {
        if (!all_valid) valid[slots] = definitions[i] >= own.defined;
        starts[slots] = (uint32_t)items;
        slots += marks[i] & 1;
        items += marks[i] >> 1;
    }
    if (slots != count) return uneven();
    if (items > UINT32_MAX)
        return ice__fail(ICE_UNSUPPORTED, "a batch of lists has over 2^32 items");
    starts[slots] = (uint32_t)items;
    ICE__TRY(ice__vector_new(arena, node->type, count, out));
    out->valid = all_valid ? NULL : valid;
    if (node->type->kind == ICE__STRUCT) return NULL;
    out->item_count = items;
    for (size_t i = 0; i < count; i++)
        ((ice__span *)out->values)[i] = (ice__span){starts[i], starts[i + 1] - starts[i]};
    return NULL;
}

/* `cursors` and `leaves` begin with the node's first leaf. */
static ice_error *assemble(const ice__pq_node *node, ice__pq_cursor *cursors, leaf_rows *leaves,
                           size_t count, ice__vector *out) {
    ice__arena *arena = &cursors->workspace->worker->scratch;
    if (!node->children) {
        if (leaves->harvest.count != count) return ice__pq_cursor_locate(cursors, uneven());
        return ice__pq_harvest_finish(&leaves->harvest, cursors, out);
    }
    ICE__TRY(ice__pq_cursor_locate(cursors, read_shape(node, leaves, count, arena, out)));
    ICE__NEW_ZEROED(out->children, arena, node->type->children.count);
    if (node->type->kind != ICE__STRUCT) count = out->item_count;
    for (size_t i = 0; i < node->type->children.count; i++) {
        size_t leaf = node->children[i].first_leaf - node->first_leaf;
        ICE__TRY(
            assemble(&node->children[i], cursors + leaf, leaves + leaf, count, &out->children[i]));
    }
    const uint8_t *keys = node->type->kind == ICE__MAP ? out->children->children->valid : NULL;
    if (keys && memchr(keys, 0, count))
        return ice__pq_cursor_locate(cursors, ice__fail(ICE_MALFORMED, "a map's key is NULL"));
    return NULL;
}

ice_error *ice__pq_read_nested(const ice__pq_node *column, ice__pq_cursor *cursors, uint64_t start,
                               size_t rows, ice__vector *out) {
    leaf_rows *leaves;
    ICE__NEW_ZEROED(leaves, &cursors->workspace->worker->scratch, column->leaf_count);
    for (size_t i = 0; i < column->leaf_count; i++)
        ICE__TRY(
            ice__pq_cursor_locate(&cursors[i], read_leaf(&cursors[i], start, rows, &leaves[i])));
    return assemble(column, cursors, leaves, rows, out);
}
