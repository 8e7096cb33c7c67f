/* Types and schemas. They are immutable, and live in the arena of the plan or source that made
 * them, or are static. Every type admits NULL. */
#pragma once

#include "base/buffer.h"
#include "base/digest.h"

typedef enum ice__kind {
    ICE__NULL, /* the type of a bare NULL; it converts to any other */
    ICE__BOOL,
    ICE__INT8,
    ICE__INT16,
    ICE__INT32,
    ICE__INT64,
    ICE__UINT8,
    ICE__UINT16,
    ICE__UINT32,
    ICE__UINT64,
    ICE__FLOAT32,
    ICE__FLOAT64,
    ICE__DECIMAL, /* scaled integers: I64 up to 18 digits, I128 up to 38 */
    ICE__STRING,  /* valid UTF-8 */
    ICE__BINARY,
    ICE__DATE,      /* I32 days since 1970 */
    ICE__TIME,      /* I64 ticks of `unit` (microseconds or nanoseconds) since midnight */
    ICE__TIMESTAMP, /* I64 ticks of `unit` since 1970; in UTC if there is a `zone` */
    ICE__DURATION,  /* I64 ticks of `unit`: to users, an interval of hours or less */
    ICE__INTERVAL,  /* ice__interval; `unit` is its finest part: months, days or nanoseconds */
    ICE__LIST,      /* one field, the item */
    ICE__MAP,       /* stored as a list, whose item is a struct of `key` and `value` */
    ICE__STRUCT
} ice__kind;

/* How values lie in a vector. Kernels are stamped out by storage, not by type. */
typedef enum ice__storage {
    ICE__I8,
    ICE__I16,
    ICE__I32,
    ICE__I64,
    ICE__U8, /* also booleans, as 0 or 1 */
    ICE__U16,
    ICE__U32,
    ICE__U64,
    ICE__I128,
    ICE__F32,
    ICE__F64,
    ICE__TEXT,     /* ice__string */
    ICE__CALENDAR, /* ice__interval */
    ICE__SPAN,     /* ice__span, into the one child */
    ICE__FIELDS,   /* no values, only children */
    ICE__STORAGE_COUNT
} ice__storage;

/* X(storage without its prefix, C type) */
#define ICE__SIGNED_STORAGES(X) X(I8, int8_t) X(I16, int16_t) X(I32, int32_t) X(I64, int64_t)
#define ICE__UNSIGNED_STORAGES(X) X(U8, uint8_t) X(U16, uint16_t) X(U32, uint32_t) X(U64, uint64_t)
#define ICE__INTEGER_STORAGES(X) ICE__SIGNED_STORAGES(X) ICE__UNSIGNED_STORAGES(X)
#define ICE__FLOAT_STORAGES(X) X(F32, float) X(F64, double)

typedef enum ice__unit {
    ICE__SECONDS,
    ICE__MILLISECONDS,
    ICE__MICROSECONDS,
    ICE__NANOSECONDS,
    ICE__DAYS,
    ICE__MONTHS
} ice__unit;

#define ICE__MAX_DECIMAL_DIGITS 38
#define ICE__MAX_NARROW_DECIMAL_DIGITS 18
#define ICE__MAX_TYPE_DEPTH 128

typedef struct ice__type ice__type;

typedef struct ice__field {
    const char *name;
    const ice__type *type;
} ice__field;

typedef struct ice__schema {
    const ice__field *fields;
    size_t count;
} ice__schema;

struct ice__type {
    ice__kind kind;
    ice__storage storage;
    uint8_t width; /* bytes a value */
    uint8_t precision, scale;
    ice__unit unit;
    const char *zone; /* NULL for a timestamp without one */
    ice__schema children;
};

/* The static type of a kind without children, with these defaults: decimal(18, 3), microseconds,
 * no zone, and an interval that may have all three parts. */
extern const ice__type ice__simple_types[ICE__LIST];
#define ICE__TYPE(KIND) (&ice__simple_types[ICE__##KIND])

/* These give NULL when memory runs out. They copy text and field arrays, and share child types. */
const ice__type *ice__decimal_type(ice__arena *arena, unsigned precision, unsigned scale);
const ice__type *ice__temporal_type(ice__arena *arena, ice__kind kind, ice__unit unit,
                                    const char *zone);
const ice__type *ice__list_type(ice__arena *arena, const ice__type *item);
const ice__type *ice__map_type(ice__arena *arena, const ice__type *key, const ice__type *value);
const ice__type *ice__struct_type(ice__arena *arena, ice__schema fields);

static inline const ice__type *ice__item_type(const ice__type *list_or_map) {
    return list_or_map->children.fields[0].type;
}
static inline bool ice__is_integer(const ice__type *type) {
    return type->kind >= ICE__INT8 && type->kind <= ICE__UINT64;
}
static inline bool ice__is_float(const ice__type *type) {
    return type->kind == ICE__FLOAT32 || type->kind == ICE__FLOAT64;
}
static inline bool ice__is_numeric(const ice__type *type) {
    return type->kind >= ICE__INT8 && type->kind <= ICE__DECIMAL;
}
static inline bool ice__is_nested(const ice__type *type) { return type->kind >= ICE__LIST; }
/* Whether values are plain integers of at most 64 bits, whatever they mean. */
static inline bool ice__stored_as_integer(const ice__type *type) {
    return type->storage <= ICE__U64;
}
/* For units up to nanoseconds. */
static inline int64_t ice__ticks_per_second(ice__unit unit) {
    static const int64_t ticks[] = {1, 1000, 1000000, 1000000000};
    return ticks[unit];
}

bool ice__type_equal(const ice__type *a, const ice__type *b);
void ice__type_digest(ice__digest *digest, const ice__type *type);

/* Types are spelled as in ibis: "int64", "decimal(18, 2)", "timestamp('UTC')", "array<string>". */
void ice__type_format(ice__buffer *out, const ice__type *type);
/* The spelling in the arena, or NULL when memory runs out. */
ICE__MUST_USE const char *ice__type_spelling(ice__arena *arena, const ice__type *type);
/* The spelling for a message: "?" when memory runs out. */
const char *ice__type_name(ice__arena *arena, const ice__type *type);
ICE__MUST_USE ice_error *ice__type_parse(ice__arena *arena, const char *text,
                                         const ice__type **out);

/* The index of the column with exactly this name, or ICE__NONE. */
size_t ice__schema_find(ice__schema schema, const char *name);
/* Gives a name that two columns have, or NULL. */
ICE__MUST_USE ice_error *ice__schema_repeated_name(ice__schema schema, const char **out);
bool ice__schema_equal(ice__schema a, ice__schema b);
void ice__schema_digest(ice__digest *digest, ice__schema schema);
/* Copies names and types at every depth. */
ICE__MUST_USE ice_error *ice__schema_copy(ice__arena *arena, ice__schema schema, ice__schema *out);
