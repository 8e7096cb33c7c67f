/* How a file's columns map to Icefold's types and to the leaf columns that store them. */
#pragma once

#include "base/isa.h"
#include "column/vector.h"
#include "io/parquet/format.h"

/* Levels are held in a byte, and a list adds up to two. */
#define ICE__PQ_MAX_NESTING 100

/* How a stored value becomes one of its column's type. */
typedef enum ice__pq_conversion {
    ICE__PQ_AS_STORED,
    ICE__PQ_CHECK_TEXT,
    ICE__PQ_RESIZE_INTEGER,
    ICE__PQ_FROM_MILLISECONDS,
    ICE__PQ_FROM_JULIAN,
    ICE__PQ_FROM_BIG_ENDIAN,
    ICE__PQ_FROM_FLOAT16,
    ICE__PQ_FROM_UUID,
    ICE__PQ_FROM_INTERVAL,
    ICE__PQ_TO_NULL
} ice__pq_conversion;

/* Each stored entry has a definition level, which says how much of the path to its leaf is there,
 * and a repetition level, which says at what depth of lists it continues the entry before. */
typedef struct ice__pq_levels {
    uint8_t exists;  /* an entry defined below this lies in a NULL or empty list above */
    uint8_t defined; /* one defined below this is NULL here */
    uint8_t depth;   /* of lists; an entry repeated above this adds no value here */
} ice__pq_levels;

typedef struct ice__pq_leaf {
    const char *path; /* for messages */
    const ice__type *type;
    ice__pq_physical physical;
    size_t stored_bytes; /* of a value in a plain page; 0 for booleans and byte arrays */
    /* Of a decoded value, before conversion. All but booleans and numbers are ice__strings. */
    size_t decoded_bytes;
    ice__pq_conversion conversion;
    ice__pq_levels levels;
} ice__pq_leaf;

/* A column, or a part of one. Its children are those of its type. */
typedef struct ice__pq_node {
    const char *name;
    const ice__type *type;
    ice__pq_levels levels;
    struct ice__pq_node *children;
    size_t first_leaf, leaf_count;
} ice__pq_node;

typedef struct ice__pq_schema {
    ice__pq_node root; /* a struct of the columns */
    ice__pq_leaf *leaves;
} ice__pq_schema;

ICE__MUST_USE ice_error *ice__pq_schema_read(ice__arena *arena, const ice__pq_footer *footer,
                                             ice__pq_schema *out);

/* An element's logical type, or the one that its older annotation stands for. */
ice__pq_logical ice__pq_logical_of(const ice__pq_element *element);

/* Fills in all of a leaf but its path and levels. INT96 values become timestamps of `int96_unit`.
 */
ICE__MUST_USE ice_error *ice__pq_leaf_type(ice__arena *arena, const ice__pq_element *element,
                                           ice__unit int96_unit, ice__pq_leaf *out);

/* Converts decoded values. `out` differs from `decoded`, unless the conversion changes nothing. */
ICE__MUST_USE ice_error *ice__pq_convert(const ice__pq_leaf *leaf, ice__arena *arena, ice__isa isa,
                                         const void *decoded, size_t count, void *out);

/* The type that holds every value of both, or NULL in `out` if there is none. */
ICE__MUST_USE ice_error *ice__pq_merge_types(ice__arena *arena, const ice__type *a,
                                             const ice__type *b, const ice__type **out);
