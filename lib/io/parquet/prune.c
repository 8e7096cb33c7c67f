/* Compares a scan's bounds with statistics, page indexes and Bloom filters. */
#include "io/parquet/prune.h"

#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

#include "column/cell.h"
#include "io/parquet/pages.h"

#define BLOOM_HEADER_BYTES 64
#define BLOOM_BLOCK_WORDS 8

/* A column that is not nested. */
typedef struct subject {
    const ice__pq_file *file;
    size_t index;
    const ice__pq_leaf *leaf;
} subject;

/* What is known of the values of a chunk or a page. */
typedef struct summary {
    bool has_range, only_nulls, may_have_nan;
    _Alignas(ice__i128)
        ice__string extremes[2]; /* room for the least and the greatest value of any type */
} summary;

static bool find_subject(const ice__part *part, size_t column, subject *out) {
    const ice__pq_file *file = part->state;
    const ice__pq_node *node = &file->schema.root.children[column];
    *out = (subject){file, node->first_leaf, &file->schema.leaves[node->first_leaf]};
    return !node->children;
}

static bool find_bounded(const ice__part_scan *scan, const ice__bound *bound, subject *out) {
    return (bound->low || bound->high) &&
           find_subject(scan->part, scan->scan.columns[bound->column], out) &&
           ice__type_equal(out->leaf->type, scan->typings[bound->column].type);
}

static const ice__pq_chunk *chunk_of(const subject *column, size_t group) {
    return &column->file->footer.groups.items[group].chunks.items[column->index];
}

static ice__vector extremes_of(const subject *column, summary *values) {
    return (ice__vector){column->leaf->type, values->extremes};
}

/* Whether values were compared as signed numbers, the one order that every writer got right. */
static bool has_signed_order(const ice__pq_leaf *leaf) {
    bool is_unsigned = leaf->type->kind >= ICE__UINT8 && leaf->type->kind <= ICE__UINT64;
    return leaf->decoded_bytes <= 8 && !is_unsigned;
}

static bool has_known_order(const subject *column) {
    const ice__pq_footer *footer = &column->file->footer;
    const ice__pq_leaf *leaf = column->leaf;
    if (leaf->physical == ICE__PQ_INT96 || leaf->type->kind == ICE__INTERVAL ||
        leaf->type->kind == ICE__NULL)
        return false;
    /* Before it took Arrow's name, this writer misordered negative decimals. */
    static const char old_writer[] = "parquet-cpp version";
    if (leaf->conversion == ICE__PQ_FROM_BIG_ENDIAN &&
        footer->writer.length >= strlen(old_writer) &&
        memcmp(footer->writer.bytes, old_writer, strlen(old_writer)) == 0)
        return false;
    if (column->index >= footer->orders.count) return has_signed_order(leaf);
    uint32_t order = footer->orders.items[column->index].present;
    return order == ICE__PQ_TYPE_ORDER ||
           (order == ICE__PQ_TOTAL_FLOAT_ORDER && ice__is_float(leaf->type));
}

static bool decode_extreme(const ice__pq_leaf *leaf, ice__thrift_bytes stored, ice__arena *arena,
                           void *out) {
    ice__string decoded = ice__string_from((const char *)stored.bytes, stored.length);
    if (leaf->conversion <= ICE__PQ_CHECK_TEXT && leaf->type->storage == ICE__TEXT) {
        /* It may be cut short, even within a character, and still be a bound. */
        *(ice__string *)out = decoded;
        return true;
    }
    size_t length = leaf->physical == ICE__PQ_BOOLEAN ? 1 : leaf->stored_bytes;
    if (length && stored.length != length) return false;
    if (leaf->decoded_bytes <= 8) memcpy(&decoded, stored.bytes, length);
    ice_error *error = ice__pq_convert(leaf, arena, ICE__PORTABLE, &decoded, 1, out);
    bool converted = !error;
    ice_error_free(error);
    return converted;
}

static void set_range(const subject *column, ice__thrift_bytes min, ice__thrift_bytes max,
                      ice__arena *arena, summary *out) {
    const ice__pq_leaf *leaf = column->leaf;
    ice__vector ends = extremes_of(column, out);
    out->has_range = decode_extreme(leaf, min, arena, out->extremes) &&
                     decode_extreme(leaf, max, arena, (char *)out->extremes + leaf->type->width) &&
                     ice__cell_compare(&ends, 0, &ends, 1) <= 0 &&
                     !(ice__is_float(leaf->type) && isnan(ice__cell_double(&ends, 1)));
}

static summary summarise_chunk(const subject *column, size_t group, ice__arena *arena) {
    const ice__pq_chunk_details *chunk = &chunk_of(column, group)->details;
    const ice__pq_statistics *stated = &chunk->statistics;
    summary out = {.only_nulls = stated->present & ICE__PQ_HAS_NULL_COUNT &&
                                 stated->null_count == chunk->value_count,
                   .may_have_nan =
                       ice__is_float(column->leaf->type) &&
                       (!(stated->present & ICE__PQ_HAS_NAN_COUNT) || stated->nan_count)};
    if (!has_known_order(column)) return out;
    if (ice__pq_has(stated->present, ICE__PQ_HAS_RANGE))
        set_range(column, stated->min, stated->max, arena, &out);
    else if (ice__pq_has(stated->present, ICE__PQ_HAS_OLD_RANGE) && has_signed_order(column->leaf))
        set_range(column, stated->old_min, stated->old_max, arena, &out);
    return out;
}

/* For a range that meets the bound's. */
static bool has_member(const ice__bound *bound, const ice__vector *ends) {
    ice__i128 low = ice__cell_integer(bound->low, 0), high = ice__cell_integer(bound->high, 0);
    size_t first = (size_t)(ICE__MAX(ice__cell_integer(ends, 0), low) - low);
    size_t last = (size_t)(ICE__MIN(ice__cell_integer(ends, 1), high) - low);
    for (size_t bit = first; bit <= last; bit += 64 - bit % 64) {
        uint64_t rest = bound->members[bit / 64] >> bit % 64;
        if (rest) return bit + (size_t)__builtin_ctzll(rest) <= last;
    }
    return false;
}

/* Statistics leave NaN out, and it is above every other value. */
static bool may_match(const subject *column, summary values, const ice__bound *bound) {
    if (values.only_nulls) return false;
    bool admits_nan =
        values.may_have_nan && (!bound->high || isnan(ice__cell_double(bound->high, 0)));
    if (!values.has_range || admits_nan) return true;
    ice__vector ends = extremes_of(column, &values);
    return !(bound->high && ice__cell_compare(&ends, 0, bound->high, 0) > 0) &&
           !(bound->low && ice__cell_compare(&ends, 1, bound->low, 0) < 0) &&
           (!bound->members || has_member(bound, &ends));
}

static bool all_match(const subject *column, summary values, const ice__bound *bound) {
    ice__vector ends = extremes_of(column, &values);
    return values.has_range && !bound->members &&
           !(bound->high && ice__cell_compare(&ends, 1, bound->high, 0) > 0) &&
           !(bound->low && ice__cell_compare(&ends, 0, bound->low, 0) < 0);
}

bool ice__pq_group_may_match(const ice__part_scan *scan, size_t group, ice__arena *scratch) {
    ice__arena_mark mark = ice__arena_here(scratch);
    bool matches = true;
    for (size_t i = 0; matches && i < scan->scan.bound_count; i++) {
        const ice__bound *bound = &scan->scan.bounds[i];
        subject column;
        if (find_bounded(scan, bound, &column))
            matches = may_match(&column, summarise_chunk(&column, group, scratch), bound);
    }
    ice__arena_rewind(scratch, mark);
    return matches;
}

/* ---- Indexes --------------------------------------------------------------------------------- */

/* Hashes the one value that a bound admits, as it would be stored. */
static bool hash_sole_value(const ice__pq_leaf *leaf, const ice__bound *bound, uint64_t *out) {
    if (!bound->low || !bound->high || ice__cell_compare(bound->low, 0, bound->high, 0) != 0)
        return false;
    if (leaf->type->storage == ICE__TEXT && leaf->conversion <= ICE__PQ_CHECK_TEXT) {
        const ice__string *text = (ice__string *)bound->low->values + ice__entry(bound->low, 0);
        *out = XXH64(ice__string_bytes(text), text->length, 0);
        return true;
    }
    if ((leaf->physical != ICE__PQ_INT32 && leaf->physical != ICE__PQ_INT64) ||
        leaf->conversion > ICE__PQ_RESIZE_INTEGER)
        return false;
    *out = XXH64(&(int64_t){(int64_t)ice__cell_integer(bound->low, 0)}, leaf->stored_bytes, 0);
    return true;
}

static ice_error *ask_bloom_filter(const subject *column, size_t group, const ice__bound *bound,
                                   ice__arena *arena, bool *is_absent) {
    static const uint32_t salts[BLOOM_BLOCK_WORDS] = {0x47B6137B, 0x44974D91, 0x8824AD5B,
                                                      0xA2B7289D, 0x705495C7, 0x2DF1424B,
                                                      0x9EFC4947, 0x5C6BFB31};
    int64_t offset = chunk_of(column, group)->details.bloom_offset;
    uint64_t hash;
    if (!offset || !hash_sole_value(column->leaf, bound, &hash)) return NULL;
    ice__pq_bloom_header header;
    size_t used;
    uint32_t block[BLOOM_BLOCK_WORDS];
    ICE__TRY(ice__pq_read_struct(column->file, arena, &ice__pq_bloom_header_layout, offset,
                                 BLOOM_HEADER_BYTES, &header, &used));
    if (!used) return NULL;
    uint64_t start = (uint64_t)offset + used, bytes = (uint64_t)header.bytes;
    uint32_t choices = header.algorithm.present & header.hash.present & header.compression.present;
    if (choices != ICE__FIELD(1) || !bytes || bytes % sizeof block ||
        bytes > column->file->data_end - start)
        return NULL;
    start += ((hash >> 32) * (bytes / sizeof block) >> 32) * sizeof block;
    ICE__TRY(ice__file_read(column->file->file, start, sizeof block, block));
    for (size_t i = 0; i < BLOOM_BLOCK_WORDS; i++)
        *is_absent |= !(block[i] >> ((uint32_t)hash * salts[i] >> 27) & 1);
    return NULL;
}

typedef struct range_list {
    ice__arena *arena;
    ice__pq_row_range *items;
    size_t count;
} range_list;

static ice_error *make_room(range_list *list, size_t more) {
    ice__pq_row_range *items;
    ICE__NEW(items, list->arena, list->count + more);
    if (list->count) memcpy(items, list->items, list->count * sizeof *items);
    list->items = items;
    return NULL;
}

static bool indexes_agree(const ice__pq_column_index *index, const ice__pq_offset_index *places,
                          int64_t rows) {
    size_t count = places->pages.count;
    for (size_t i = 0; i < count; i++) {
        int64_t row = places->pages.items[i].first_row;
        if (row >= rows || (i ? row <= places->pages.items[i - 1].first_row : row != 0))
            return false;
    }
    return index->all_null.count == count && index->mins.count == count &&
           index->maxes.count == count;
}

static ice_error *ask_page_index(const subject *column, size_t group, const ice__bound *bound,
                                 range_list *out) {
    const ice__pq_chunk *chunk = chunk_of(column, group);
    int64_t rows = chunk->details.value_count;
    summary whole = summarise_chunk(column, group, out->arena);
    if (!has_known_order(column) || all_match(column, whole, bound)) return NULL;
    ice__pq_column_index index;
    ice__pq_offset_index places;
    size_t used;
    ICE__TRY(ice__pq_read_struct(column->file, out->arena, &ice__pq_column_index_layout,
                                 chunk->column_index_offset, chunk->column_index_length, &index,
                                 &used));
    if (used)
        ICE__TRY(ice__pq_read_struct(column->file, out->arena, &ice__pq_offset_index_layout,
                                     chunk->offset_index_offset, chunk->offset_index_length,
                                     &places, &used));
    if (!used || !indexes_agree(&index, &places, rows)) return NULL;
    size_t count = places.pages.count;
    ICE__TRY(make_room(out, count));
    for (size_t i = 0; i < count; i++) {
        int64_t start = places.pages.items[i].first_row;
        int64_t end = i + 1 < count ? places.pages.items[i + 1].first_row : rows;
        /* Some writers mark a page as NULL when they merely have no statistics for it. */
        summary page = {.only_nulls = index.all_null.items[i] && i < index.null_counts.count &&
                                      index.null_counts.items[i] == end - start,
                        .may_have_nan = whole.may_have_nan &&
                                        (i >= index.nan_counts.count || index.nan_counts.items[i])};
        if (!index.all_null.items[i])
            set_range(column, index.mins.items[i], index.maxes.items[i], out->arena, &page);
        if (!may_match(column, page, bound))
            out->items[out->count++] = (ice__pq_row_range){(uint64_t)start, (uint64_t)end};
    }
    return NULL;
}

static int by_start(const void *a, const void *b) {
    const ice__pq_row_range *left = a, *right = b;
    return (left->start > right->start) - (left->start < right->start);
}

ice_error *ice__pq_rows_ruled_out(const ice__part_scan *scan, size_t group, ice__arena *arena,
                                  ice__pq_row_range **ranges, size_t *count) {
    range_list list = {arena};
    bool is_absent = false;
    for (size_t i = 0; !is_absent && i < scan->scan.bound_count; i++) {
        const ice__bound *bound = &scan->scan.bounds[i];
        subject column;
        if (!find_bounded(scan, bound, &column)) continue;
        ICE__TRY(ask_bloom_filter(&column, group, bound, arena, &is_absent));
        ICE__TRY(is_absent ? make_room(&list, 1) : ask_page_index(&column, group, bound, &list));
        if (is_absent) list.items[list.count++] = (ice__pq_row_range){0, UINT64_MAX};
    }
    if (list.count) qsort(list.items, list.count, sizeof *list.items, by_start);
    *ranges = list.items;
    *count = list.count;
    return NULL;
}

/* ---- Estimates ------------------------------------------------------------------------------- */

/* The number of distinct values in the first row group, or 0 if nothing tells. */
static double distinct_in_first_group(const subject *column) {
    const ice__pq_chunk_details *chunk = &chunk_of(column, 0)->details;
    if (chunk->statistics.distinct_count > 0) return (double)chunk->statistics.distinct_count;
    if (!chunk->dictionary_offset || !chunk->value_count || column->file->is_remote) return 0;
    ice__pq_pages pages = {0};
    ice__pq_page page;
    ice__pq_pages_start(&pages, column->file, chunk);
    ice_error *error = ice__pq_pages_next(&pages, &page);
    bool is_known = !error && page.header.type == ICE__PQ_DICTIONARY_PAGE;
    ice_error_free(error);
    ice__buffer_free(&pages.window);
    return is_known ? (double)page.header.details.value_count : 0;
}

void ice__pq_column_statistics(const ice__part *part, size_t index, ice__column_statistics *out) {
    subject column;
    if (!find_subject(part, index, &column) || !column.file->rows) return;
    const ice__type *type = column.leaf->type;
    double rows = (double)column.file->rows, first_share = 0;
    double low = INFINITY, high = -INFINITY;
    out->has_range = type->storage <= ICE__F64 && type->kind != ICE__NULL;
    for (size_t group = 0; out->has_range && group < column.file->footer.groups.count; group++) {
        summary values = summarise_chunk(&column, group, NULL);
        ice__vector ends = extremes_of(&column, &values);
        out->has_range = values.has_range || values.only_nulls;
        if (!values.has_range) continue;
        low = fmin(low, ice__cell_double(&ends, 0));
        high = fmax(high, ice__cell_double(&ends, 1));
        if (!group) first_share = high - low;
    }
    out->has_range &= low <= high;

    /* A row group that repeats its values often has seen most of those in its own range. */
    double distinct = distinct_in_first_group(&column);
    double first_rows = (double)column.file->footer.groups.items[0].rows;
    bool is_clustered = out->has_range && first_share < (high - low) / 2;
    out->distinct = is_clustered || distinct * 5 > first_rows
                        ? distinct * rows / fmax(first_rows, 1)
                        : distinct;
    if (!out->has_range) return;
    out->low = low;
    out->high = high;
    if (ice__is_integer(type) || type->kind == ICE__DATE || type->kind == ICE__BOOL)
        out->distinct = fmin(out->distinct > 0 ? out->distinct : rows, high - low + 1);
}
