/* Says which Thrift field each member of format.h's structs is. */
#include "io/parquet/format.h"

#define ONE(type, owner, member)                                                                   \
    { ICE__THRIFT_##type, offsetof(ice__pq_##owner, member) }
#define LIST(type, owner, member)                                                                  \
    { ICE__THRIFT_##type, offsetof(ice__pq_##owner, member), NULL, true }
#define UNREAD_LIST(type, owner, member)                                                           \
    { ICE__THRIFT_##type, offsetof(ice__pq_##owner, member), NULL, true, true }
#define STRUCT(layout, owner, member)                                                              \
    { ICE__THRIFT_STRUCT, offsetof(ice__pq_##owner, member), &(layout) }
#define STRUCTS(layout, owner, member)                                                             \
    { ICE__THRIFT_STRUCT, offsetof(ice__pq_##owner, member), &(layout), true }
#define EMPTY                                                                                      \
    { ICE__THRIFT_STRUCT }
#define LAYOUT(owner, fields, required)                                                            \
    { sizeof(ice__pq_##owner), required, ICE__COUNT(fields), fields }
/* The fields 1 to `id`. */
#define UP_TO(id) (ICE__FIELD((id) + 1) - 2)

static const ice__thrift_field choice_fields[] = {
    [1] = EMPTY,
    [2] = EMPTY,
    [3] = EMPTY,
};
static const ice__thrift_layout choice = LAYOUT(choice, choice_fields, 0);

static const ice__thrift_field decimal_fields[] = {
    [1] = ONE(I32, decimal, scale),
    [2] = ONE(I32, decimal, precision),
};
static const ice__thrift_layout decimal = LAYOUT(decimal, decimal_fields, UP_TO(2));

static const ice__thrift_field clock_fields[] = {
    [1] = ONE(BOOL, clock, is_utc),
    [2] = STRUCT(choice, clock, unit),
};
static const ice__thrift_layout clock = LAYOUT(clock, clock_fields, UP_TO(2));

static const ice__thrift_field integer_fields[] = {
    [1] = ONE(I8, integer, bits),
    [2] = ONE(BOOL, integer, is_signed),
};
static const ice__thrift_layout integer = LAYOUT(integer, integer_fields, UP_TO(2));

static const ice__thrift_field logical_fields[] = {
    [1] = EMPTY,
    [2] = EMPTY,
    [3] = EMPTY,
    [4] = EMPTY,
    [5] = STRUCT(decimal, logical, decimal),
    [6] = EMPTY,
    [7] = STRUCT(clock, logical, clock),
    [8] = STRUCT(clock, logical, clock),
    [10] = STRUCT(integer, logical, integer),
    [11] = EMPTY,
    [12] = EMPTY,
    [14] = EMPTY,
    [15] = EMPTY,
};
static const ice__thrift_layout logical = LAYOUT(logical, logical_fields, 0);

static const ice__thrift_field element_fields[] = {
    [1] = ONE(I32, element, physical),        [2] = ONE(I32, element, length),
    [3] = ONE(I32, element, repetition),      [4] = ONE(BYTES, element, name),
    [5] = ONE(I32, element, child_count),     [6] = ONE(I32, element, old_type),
    [7] = ONE(I32, element, scale),           [8] = ONE(I32, element, precision),
    [10] = STRUCT(logical, element, logical),
};
static const ice__thrift_layout element = LAYOUT(element, element_fields, ICE__FIELD(4));

static const ice__thrift_field statistics_fields[] = {
    [1] = ONE(BYTES, statistics, old_max),     [2] = ONE(BYTES, statistics, old_min),
    [3] = ONE(I64, statistics, null_count),    [4] = ONE(I64, statistics, distinct_count),
    [5] = ONE(BYTES, statistics, max),         [6] = ONE(BYTES, statistics, min),
    [7] = ONE(BOOL, statistics, max_is_exact), [8] = ONE(BOOL, statistics, min_is_exact),
    [9] = ONE(I64, statistics, nan_count),
};
static const ice__thrift_layout statistics = LAYOUT(statistics, statistics_fields, 0);

static const ice__thrift_field chunk_details_fields[] = {
    [1] = ONE(I32, chunk_details, physical),
    [2] = UNREAD_LIST(I32, chunk_details, encodings),
    [3] = UNREAD_LIST(BYTES, chunk_details, path),
    [4] = ONE(I32, chunk_details, codec),
    [5] = ONE(I64, chunk_details, value_count),
    [6] = ONE(I64, chunk_details, uncompressed_bytes),
    [7] = ONE(I64, chunk_details, compressed_bytes),
    [9] = ONE(I64, chunk_details, data_offset),
    [11] = ONE(I64, chunk_details, dictionary_offset),
    [12] = STRUCT(statistics, chunk_details, statistics),
    [14] = ONE(I64, chunk_details, bloom_offset),
};
static const ice__thrift_layout chunk_details =
    LAYOUT(chunk_details, chunk_details_fields, UP_TO(7) | ICE__FIELD(9));

static const ice__thrift_field chunk_fields[] = {
    [1] = ONE(BYTES, chunk, other_file),         [2] = ONE(I64, chunk, unused_offset),
    [3] = STRUCT(chunk_details, chunk, details), [4] = ONE(I64, chunk, offset_index_offset),
    [5] = ONE(I32, chunk, offset_index_length),  [6] = ONE(I64, chunk, column_index_offset),
    [7] = ONE(I32, chunk, column_index_length),  [8] = EMPTY,
};
static const ice__thrift_layout chunk = LAYOUT(chunk, chunk_fields, ICE__FIELD(2));

static const ice__thrift_field row_group_fields[] = {
    [1] = STRUCTS(chunk, row_group, chunks),
    [2] = ONE(I64, row_group, uncompressed_bytes),
    [3] = ONE(I64, row_group, rows),
    [5] = ONE(I64, row_group, offset),
    [6] = ONE(I64, row_group, compressed_bytes),
};
static const ice__thrift_layout row_group = LAYOUT(row_group, row_group_fields, UP_TO(3));

static const ice__thrift_field property_fields[] = {
    [1] = ONE(BYTES, property, key),
    [2] = ONE(BYTES, property, value),
};
static const ice__thrift_layout property = LAYOUT(property, property_fields, ICE__FIELD(1));

static const ice__thrift_field footer_fields[] = {
    [1] = ONE(I32, footer, version),
    [2] = STRUCTS(element, footer, elements),
    [3] = ONE(I64, footer, rows),
    [4] = STRUCTS(row_group, footer, groups),
    [5] = STRUCTS(property, footer, properties),
    [6] = ONE(BYTES, footer, writer),
    [7] = STRUCTS(choice, footer, orders),
};
const ice__thrift_layout ice__pq_footer_layout = LAYOUT(footer, footer_fields, UP_TO(4));

static const ice__thrift_field data_page_fields[] = {
    [1] = ONE(I32, page_details, value_count),
    [2] = ONE(I32, page_details, encoding),
    [3] = ONE(I32, page_details, definition_encoding),
    [4] = ONE(I32, page_details, repetition_encoding),
};
static const ice__thrift_layout data_page = LAYOUT(page_details, data_page_fields, UP_TO(4));

static const ice__thrift_field dictionary_page_fields[] = {
    [1] = ONE(I32, page_details, value_count),
    [2] = ONE(I32, page_details, encoding),
};
static const ice__thrift_layout dictionary_page =
    LAYOUT(page_details, dictionary_page_fields, UP_TO(2));

static const ice__thrift_field data_page_v2_fields[] = {
    [1] = ONE(I32, page_details, value_count),      [4] = ONE(I32, page_details, encoding),
    [5] = ONE(I32, page_details, definition_bytes), [6] = ONE(I32, page_details, repetition_bytes),
    [7] = ONE(BOOL, page_details, is_compressed),
};
static const ice__thrift_layout data_page_v2 =
    LAYOUT(page_details, data_page_v2_fields,
           ICE__FIELD(1) | ICE__FIELD(4) | ICE__FIELD(5) | ICE__FIELD(6));

static const ice__thrift_field page_header_fields[] = {
    [1] = ONE(I32, page_header, type),
    [2] = ONE(I32, page_header, uncompressed_bytes),
    [3] = ONE(I32, page_header, compressed_bytes),
    [4] = ONE(I32, page_header, checksum),
    [5] = STRUCT(data_page, page_header, details),
    [7] = STRUCT(dictionary_page, page_header, details),
    [8] = STRUCT(data_page_v2, page_header, details),
};
const ice__thrift_layout ice__pq_page_header_layout =
    LAYOUT(page_header, page_header_fields, UP_TO(3));

static const ice__thrift_field page_place_fields[] = {
    [1] = ONE(I64, page_place, offset),
    [2] = ONE(I32, page_place, bytes),
    [3] = ONE(I64, page_place, first_row),
};
static const ice__thrift_layout page_place = LAYOUT(page_place, page_place_fields, UP_TO(3));

static const ice__thrift_field offset_index_fields[] = {
    [1] = STRUCTS(page_place, offset_index, pages),
};
const ice__thrift_layout ice__pq_offset_index_layout =
    LAYOUT(offset_index, offset_index_fields, ICE__FIELD(1));

static const ice__thrift_field column_index_fields[] = {
    [1] = LIST(BOOL, column_index, all_null),   [2] = LIST(BYTES, column_index, mins),
    [3] = LIST(BYTES, column_index, maxes),     [4] = ONE(I32, column_index, boundary_order),
    [5] = LIST(I64, column_index, null_counts), [8] = LIST(I64, column_index, nan_counts),
};
const ice__thrift_layout ice__pq_column_index_layout =
    LAYOUT(column_index, column_index_fields, UP_TO(4));

static const ice__thrift_field bloom_header_fields[] = {
    [1] = ONE(I32, bloom_header, bytes),
    [2] = STRUCT(choice, bloom_header, algorithm),
    [3] = STRUCT(choice, bloom_header, hash),
    [4] = STRUCT(choice, bloom_header, compression),
};
const ice__thrift_layout ice__pq_bloom_header_layout =
    LAYOUT(bloom_header, bloom_header_fields, UP_TO(4));
