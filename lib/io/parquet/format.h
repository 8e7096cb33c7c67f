/* The parts of Parquet's metadata (parquet.thrift) that Icefold reads or writes. Throughout this
 * folder `pq` is short for Parquet. The HAS constants are bits of a struct's `present`. */
#pragma once

#include "io/parquet/thrift.h"

#define ICE__PQ_MAGIC "PAR1"
#define ICE__PQ_MAGIC_BYTES 4

typedef enum ice__pq_physical {
    ICE__PQ_BOOLEAN,
    ICE__PQ_INT32,
    ICE__PQ_INT64,
    ICE__PQ_INT96,
    ICE__PQ_FLOAT,
    ICE__PQ_DOUBLE,
    ICE__PQ_BYTE_ARRAY,
    ICE__PQ_FIXED_BYTES
} ice__pq_physical;

enum { ICE__PQ_REQUIRED, ICE__PQ_OPTIONAL, ICE__PQ_REPEATED };

typedef enum ice__pq_encoding {
    ICE__PQ_PLAIN = 0,
    ICE__PQ_PLAIN_DICTIONARY = 2,
    ICE__PQ_RLE = 3,
    ICE__PQ_BIT_PACKED = 4,
    ICE__PQ_DELTA_BINARY_PACKED = 5,
    ICE__PQ_DELTA_LENGTH_BYTE_ARRAY = 6,
    ICE__PQ_DELTA_BYTE_ARRAY = 7,
    ICE__PQ_RLE_DICTIONARY = 8,
    ICE__PQ_BYTE_STREAM_SPLIT = 9
} ice__pq_encoding;

typedef enum ice__pq_codec {
    ICE__PQ_UNCOMPRESSED,
    ICE__PQ_SNAPPY,
    ICE__PQ_GZIP,
    ICE__PQ_LZO,
    ICE__PQ_BROTLI,
    ICE__PQ_LZ4_HADOOP,
    ICE__PQ_ZSTD,
    ICE__PQ_LZ4_RAW,
    ICE__PQ_CODEC_COUNT
} ice__pq_codec;

enum { ICE__PQ_DATA_PAGE, ICE__PQ_INDEX_PAGE, ICE__PQ_DICTIONARY_PAGE, ICE__PQ_DATA_PAGE_V2 };

/* ---- Schema ---------------------------------------------------------------------------------- */

/* The older annotations, which writers still give beside the logical type. */
enum {
    ICE__PQ_OLD_UTF8,
    ICE__PQ_OLD_MAP,
    ICE__PQ_OLD_MAP_KEY_VALUE,
    ICE__PQ_OLD_LIST,
    ICE__PQ_OLD_ENUM,
    ICE__PQ_OLD_DECIMAL,
    ICE__PQ_OLD_DATE,
    ICE__PQ_OLD_TIME_MILLIS,
    ICE__PQ_OLD_TIME_MICROS,
    ICE__PQ_OLD_TIMESTAMP_MILLIS,
    ICE__PQ_OLD_TIMESTAMP_MICROS,
    ICE__PQ_OLD_UINT_8,                         /* then 16, 32 and 64 */
    ICE__PQ_OLD_INT_8 = ICE__PQ_OLD_UINT_8 + 4, /* likewise */
    ICE__PQ_OLD_JSON = ICE__PQ_OLD_INT_8 + 4,
    ICE__PQ_OLD_BSON,
    ICE__PQ_OLD_INTERVAL
};

/* A union whose members have no fields: `present` is all there is to it. */
typedef struct ice__pq_choice {
    uint32_t present;
} ice__pq_choice;

typedef struct ice__pq_decimal {
    uint32_t present;
    int64_t scale, precision;
} ice__pq_decimal;

typedef struct ice__pq_clock {
    uint32_t present;
    int64_t is_utc;
    ice__pq_choice unit; /* the members' ids are those of ice__unit */
} ice__pq_clock;

typedef struct ice__pq_integer {
    uint32_t present;
    int64_t bits, is_signed;
} ice__pq_integer;

enum {
    ICE__PQ_IS_STRING = ICE__FIELD(1),
    ICE__PQ_IS_MAP = ICE__FIELD(2),
    ICE__PQ_IS_LIST = ICE__FIELD(3),
    ICE__PQ_IS_ENUM = ICE__FIELD(4),
    ICE__PQ_IS_DECIMAL = ICE__FIELD(5),
    ICE__PQ_IS_DATE = ICE__FIELD(6),
    ICE__PQ_IS_TIME = ICE__FIELD(7),
    ICE__PQ_IS_TIMESTAMP = ICE__FIELD(8),
    ICE__PQ_IS_INTERVAL = ICE__FIELD(9), /* reserved: files have only the older annotation */
    ICE__PQ_IS_INTEGER = ICE__FIELD(10),
    ICE__PQ_IS_NULL = ICE__FIELD(11),
    ICE__PQ_IS_JSON = ICE__FIELD(12),
    ICE__PQ_IS_UUID = ICE__FIELD(14),
    ICE__PQ_IS_FLOAT16 = ICE__FIELD(15)
};

typedef struct ice__pq_logical {
    uint32_t present; /* an IS constant, or 0 for a type that is not known here */
    ice__pq_decimal decimal;
    ice__pq_clock clock;
    ice__pq_integer integer;
} ice__pq_logical;

enum {
    ICE__PQ_HAS_PHYSICAL = ICE__FIELD(1),
    ICE__PQ_HAS_LENGTH = ICE__FIELD(2),
    ICE__PQ_HAS_REPETITION = ICE__FIELD(3),
    ICE__PQ_HAS_CHILDREN = ICE__FIELD(5),
    ICE__PQ_HAS_OLD_TYPE = ICE__FIELD(6),
    ICE__PQ_HAS_DIGITS = ICE__FIELD(7) | ICE__FIELD(8),
    ICE__PQ_HAS_LOGICAL = ICE__FIELD(10)
};

/* The schema is a tree of these, listed depth first. */
typedef struct ice__pq_element {
    uint32_t present;
    int64_t physical, length, repetition;
    ice__thrift_bytes name;
    int64_t child_count, old_type, scale, precision;
    ice__pq_logical logical;
} ice__pq_element;

/* ---- Footer ---------------------------------------------------------------------------------- */

enum {
    ICE__PQ_HAS_OLD_RANGE = ICE__FIELD(1) | ICE__FIELD(2),
    ICE__PQ_HAS_NULL_COUNT = ICE__FIELD(3),
    ICE__PQ_HAS_DISTINCT_COUNT = ICE__FIELD(4),
    ICE__PQ_HAS_RANGE = ICE__FIELD(5) | ICE__FIELD(6),
    ICE__PQ_HAS_EXACTNESS = ICE__FIELD(7) | ICE__FIELD(8),
    ICE__PQ_HAS_NAN_COUNT = ICE__FIELD(9)
};

typedef struct ice__pq_statistics {
    uint32_t present;
    ice__thrift_bytes old_max, old_min; /* compared as signed, whatever the type */
    int64_t null_count, distinct_count;
    ice__thrift_bytes max, min;
    int64_t max_is_exact, min_is_exact, nan_count;
} ice__pq_statistics;

enum { ICE__PQ_HAS_DICTIONARY = ICE__FIELD(11), ICE__PQ_HAS_STATISTICS = ICE__FIELD(12) };

typedef struct ice__pq_chunk_details {
    uint32_t present;
    int64_t physical;
    ICE__THRIFT_LIST(int64_t) encodings;
    ICE__THRIFT_LIST(ice__thrift_bytes) path;
    int64_t codec, value_count, uncompressed_bytes, compressed_bytes;
    int64_t data_offset, dictionary_offset;
    ice__pq_statistics statistics;
    int64_t bloom_offset;
} ice__pq_chunk_details;

enum {
    ICE__PQ_HAS_DETAILS = ICE__FIELD(3),
    ICE__PQ_HAS_OFFSET_INDEX = ICE__FIELD(4) | ICE__FIELD(5),
    ICE__PQ_HAS_COLUMN_INDEX = ICE__FIELD(6) | ICE__FIELD(7),
    ICE__PQ_HAS_CHUNK_ENCRYPTION = ICE__FIELD(8)
};

/* One leaf column of one row group. */
typedef struct ice__pq_chunk {
    uint32_t present;
    ice__thrift_bytes other_file;
    int64_t unused_offset;
    ice__pq_chunk_details details;
    int64_t offset_index_offset, offset_index_length, column_index_offset, column_index_length;
} ice__pq_chunk;

enum { ICE__PQ_HAS_EXTENT = ICE__FIELD(5) | ICE__FIELD(6) };

typedef struct ice__pq_row_group {
    uint32_t present;
    ICE__THRIFT_LIST(ice__pq_chunk) chunks;
    int64_t uncompressed_bytes, rows, offset, compressed_bytes;
} ice__pq_row_group;

enum { ICE__PQ_HAS_VALUE = ICE__FIELD(2) };

typedef struct ice__pq_property {
    uint32_t present;
    ice__thrift_bytes key, value;
} ice__pq_property;

enum { ICE__PQ_TYPE_ORDER = ICE__FIELD(1), ICE__PQ_TOTAL_FLOAT_ORDER = ICE__FIELD(2) };

enum {
    ICE__PQ_HAS_PROPERTIES = ICE__FIELD(5),
    ICE__PQ_HAS_WRITER = ICE__FIELD(6),
    ICE__PQ_HAS_ORDERS = ICE__FIELD(7)
};

typedef struct ice__pq_footer {
    uint32_t present;
    int64_t version;
    ICE__THRIFT_LIST(ice__pq_element) elements;
    int64_t rows;
    ICE__THRIFT_LIST(ice__pq_row_group) groups;
    ICE__THRIFT_LIST(ice__pq_property) properties;
    ice__thrift_bytes writer;
    ICE__THRIFT_LIST(ice__pq_choice) orders; /* of each leaf's statistics */
} ice__pq_footer;

/* ---- Pages and their indexes ----------------------------------------------------------------- */

enum { ICE__PQ_HAS_IS_COMPRESSED = ICE__FIELD(7) };

/* Holds the header of a dictionary page, or of a data page of either version. */
typedef struct ice__pq_page_details {
    uint32_t present;
    int64_t value_count, encoding;
    int64_t definition_encoding, repetition_encoding;          /* version 1 */
    int64_t definition_bytes, repetition_bytes, is_compressed; /* version 2 */
} ice__pq_page_details;

enum {
    ICE__PQ_HAS_CHECKSUM = ICE__FIELD(4),
    ICE__PQ_HAS_DATA_DETAILS = ICE__FIELD(5),
    ICE__PQ_HAS_DICTIONARY_DETAILS = ICE__FIELD(7),
    ICE__PQ_HAS_DATA_V2_DETAILS = ICE__FIELD(8)
};

typedef struct ice__pq_page_header {
    uint32_t present;
    int64_t type, uncompressed_bytes, compressed_bytes, checksum;
    ice__pq_page_details details;
} ice__pq_page_header;

typedef struct ice__pq_page_place {
    uint32_t present;
    int64_t offset, bytes, first_row;
} ice__pq_page_place;

typedef struct ice__pq_offset_index {
    uint32_t present;
    ICE__THRIFT_LIST(ice__pq_page_place) pages;
} ice__pq_offset_index;

enum { ICE__PQ_HAS_NULL_COUNTS = ICE__FIELD(5) };

typedef struct ice__pq_column_index {
    uint32_t present;
    ICE__THRIFT_LIST(int64_t) all_null;
    ICE__THRIFT_LIST(ice__thrift_bytes) mins, maxes;
    int64_t boundary_order;
    ICE__THRIFT_LIST(int64_t) null_counts, nan_counts;
} ice__pq_column_index;

/* Each choice has one member so far: split blocks, XXH64, and no compression. */
typedef struct ice__pq_bloom_header {
    uint32_t present;
    int64_t bytes;
    ice__pq_choice algorithm, hash, compression;
} ice__pq_bloom_header;

extern const ice__thrift_layout ice__pq_footer_layout, ice__pq_page_header_layout,
    ice__pq_offset_index_layout, ice__pq_column_index_layout, ice__pq_bloom_header_layout;

static inline bool ice__pq_has(uint32_t present, uint32_t wanted) {
    return (present & wanted) == wanted;
}

static inline ice__thrift_bytes ice__pq_text(const char *text) {
    return (ice__thrift_bytes){(const uint8_t *)text, strlen(text)};
}

static inline bool ice__pq_text_is(ice__thrift_bytes text, const char *wanted) {
    return text.length == strlen(wanted) && memcmp(text.bytes, wanted, text.length) == 0;
}
