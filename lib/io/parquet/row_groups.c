#include "io/parquet/row_groups.h"

typedef struct extent {
    uint64_t start, end;
} extent;

static extent extent_of(const ice__pq_row_group *group) {
    extent pages = {UINT64_MAX, 0};
    for (size_t i = 0; i < group->chunks.count; i++) {
        const ice__pq_chunk_details *chunk = &group->chunks.items[i].details;
        uint64_t start = ice__pq_chunk_start(chunk);
        pages = (extent){ICE__MIN(pages.start, start),
                         ICE__MAX(pages.end, start + (uint64_t)chunk->compressed_bytes)};
    }
    return pages;
}

uint64_t ice__pq_group_start(const ice__pq_file *file, size_t group) {
    return extent_of(&file->footer.groups.items[group]).start;
}

bool ice__pq_divides(const ice__pq_file *file) {
    uint64_t end = 0;
    for (size_t i = 0; i < file->footer.groups.count; i++) {
        if (!file->footer.groups.items[i].rows) continue;
        extent pages = extent_of(&file->footer.groups.items[i]);
        if (pages.start < end || pages.start >= pages.end) return false;
        end = pages.end;
    }
    return true;
}

bool ice__pq_group_is_wanted(const ice__part_scan *scan, size_t group) {
    if (!scan->end) return true;
    uint64_t start = ice__pq_group_start(scan->part->state, group);
    return scan->start <= start && start < scan->end;
}

static void add_text(ice__digest *digest, ice__thrift_bytes text) {
    ice__digest_bytes(digest, text.length ? (const void *)text.bytes : "", text.length);
}

/* All that decides how a leaf's pages and statistics are understood. */
static ice__digest digest_leaves(const ice__pq_file *file, const ice__pq_node *column) {
    ice__digest digest = {0};
    ice__type_digest(&digest, column->type);
    for (size_t i = column->first_leaf; i < column->first_leaf + column->leaf_count; i++) {
        const ice__pq_leaf *leaf = &file->schema.leaves[i];
        const uint64_t form[] = {
            leaf->physical,
            leaf->stored_bytes,
            leaf->conversion,
            leaf->levels.exists,
            leaf->levels.defined,
            leaf->levels.depth,
            i < file->footer.orders.count ? file->footer.orders.items[i].present : 0};
        ice__digest_bytes(&digest, form, sizeof form);
    }
    return digest;
}

/* The levels of the lists and structs above the leaves. */
static void add_nesting(ice__digest *digest, const ice__pq_node *node) {
    ice__digest_bytes(digest, &node->levels, sizeof node->levels);
    for (size_t i = 0; node->children && i < node->type->children.count; i++)
        add_nesting(digest, &node->children[i]);
}

static void add_chunk(ice__digest *digest, const ice__pq_chunk_details *chunk, uint64_t origin) {
    const ice__pq_statistics *statistics = &chunk->statistics;
    const int64_t form[] = {(int64_t)(ice__pq_chunk_start(chunk) - origin),
                            chunk->present,
                            chunk->codec,
                            chunk->value_count,
                            chunk->compressed_bytes,
                            statistics->present,
                            statistics->null_count,
                            statistics->nan_count};
    ice__digest_bytes(digest, form, sizeof form);
    add_text(digest, statistics->min);
    add_text(digest, statistics->max);
    add_text(digest, statistics->old_min);
    add_text(digest, statistics->old_max);
}

ice_error *ice__pq_row_groups(const ice__part_scan *scan, ice__arena *arena, ice__row_groups *out) {
    const ice__pq_file *file = scan->part->state;
    const ice__pq_node *columns = file->schema.root.children;
    if (!ice__pq_divides(file)) return NULL;
    ice__row_group *groups;
    ICE__NEW(groups, arena, file->footer.groups.count);
    *out = (ice__row_groups){groups, .footer_start = file->data_end};

    ice__digest schema = {0};
    add_text(&schema, file->footer.writer);
    for (size_t i = 0; i < scan->scan.column_count; i++) {
        ice__digest_add(&schema, digest_leaves(file, &columns[scan->scan.columns[i]]));
        add_nesting(&schema, &columns[scan->scan.columns[i]]);
    }
    for (size_t g = 0; g < file->footer.groups.count; g++) {
        const ice__pq_row_group *group = &file->footer.groups.items[g];
        if (!group->rows) continue;
        extent pages = extent_of(group);
        ice__digest digest = schema;
        ice__digest_number(&digest, (uint64_t)group->rows);
        for (size_t i = 0; i < scan->scan.column_count; i++) {
            const ice__pq_node *column = &columns[scan->scan.columns[i]];
            for (size_t j = 0; j < column->leaf_count; j++)
                add_chunk(&digest, &group->chunks.items[column->first_leaf + j].details,
                          pages.start);
        }
        groups[out->count++] = (ice__row_group){pages.start, digest};
        out->pages_end = pages.end;
    }
    return NULL;
}
