/* Shapes: what the values seen so far say about the type of a column, a field or a list's items. */
#pragma once

#include "base/memo.h"
#include "column/infer.h"

/* JSON has two more readings than column/infer.h. */
enum {
    ICE__READS_AS_STRUCT = ICE__READS_AS_ANYTHING + 1,
    ICE__READS_AS_LIST = ICE__READS_AS_STRUCT * 2,
    ICE__JSON_READINGS = 8,
    ICE__ONLY_NULLS = (1 << ICE__JSON_READINGS) - 1 /* no value has ruled out any reading */
};

typedef struct ice__shape {
    const char *name;  /* NULL for items and rows */
    uint64_t first_at; /* the offset at which its key was first seen */
    unsigned readings;
    uint64_t lost_at[ICE__JSON_READINGS]; /* the first value that lacked each reading */
    struct ice__shape *item;
    struct ice__shape *fields, *next; /* a list, in no order */
    size_t field_count;
} ice__shape;

/* Notes a value with these readings. */
void ice__shape_narrow(ice__shape *shape, unsigned readings, uint64_t offset);

/* Adds a field, whose name is not copied, to a struct. */
void ice__shape_attach(ice__shape *parent, ice__shape *field);

/* Identifies a field among all those of a tree. */
static inline ice__digest ice__field_key(const void *parent, const char *name, size_t length) {
    ice__digest key = ice__digest_of(name, length);
    key.low ^= (uintptr_t)parent;
    return key;
}

/* Merges shapes into a tree of its own. */
typedef struct ice__shape_merger {
    ice__arena *arena; /* of the tree */
    ice__memo fields;
} ice__shape_merger;

/* Adds `from`, which may be freed afterwards, to `*into`, which may be NULL. `base` is added to
 * where its keys were first seen. */
ICE__MUST_USE ice_error *ice__shape_merge(ice__shape_merger *merger, ice__shape **into,
                                          const ice__shape *from, uint64_t base);

/* The fields in order of first appearance. */
ICE__MUST_USE ice_error *ice__shape_fields(ice__arena *arena, const ice__shape *shape,
                                           const ice__shape ***out);
ICE__MUST_USE ice_error *ice__shape_type(ice__arena *arena, const ice__shape *shape,
                                         const ice__type **out);
