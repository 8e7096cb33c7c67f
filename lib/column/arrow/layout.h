/* Arrow schemas. Arrow has several layouts for one of Icefold's types; a layout says which. */
#pragma once

#include "column/type.h"

typedef enum ice__encoding {
    ICE__ARROW_NULLS,
    ICE__ARROW_BITS,
    ICE__ARROW_PLAIN,   /* as in a vector */
    ICE__ARROW_RESIZED, /* signed integers of `width` bytes, times `multiplier`, over `divisor` */
    ICE__ARROW_HALF_FLOATS,
    ICE__ARROW_MONTHS,
    ICE__ARROW_DAY_TIMES,
    ICE__ARROW_TEXT, /* offsets of `width` bytes */
    ICE__ARROW_TEXT_VIEWS,
    ICE__ARROW_FIXED_TEXT,  /* `width` bytes each */
    ICE__ARROW_LISTS,       /* offsets of `width` bytes */
    ICE__ARROW_LIST_VIEWS,  /* offsets and sizes of `width` bytes */
    ICE__ARROW_FIXED_LISTS, /* `width` items each */
    ICE__ARROW_STRUCTS,
    ICE__ARROW_DICTIONARY /* the children are the codes and the entries */
} ice__encoding;

typedef struct ice__layout {
    ice__encoding encoding;
    const ice__type *type;
    size_t width;
    int64_t multiplier, divisor;
    struct ice__layout *children;
    /* For text that is built here, the layout of an array that has a dictionary. */
    const struct ice__layout *coded;
    bool built_here; /* then its arrays are those of owned.h */
} ice__layout;

/* Reads a schema from outside. Nothing in `out` points into it. */
ICE__MUST_USE ice_error *ice__layout_from_arrow(ice__arena *arena, const struct ArrowSchema *schema,
                                                ice__layout *out);
/* The layout that Icefold writes a type in. */
ICE__MUST_USE ice_error *ice__layout_of_type(ice__arena *arena, const ice__type *type,
                                             ice__layout *out);
/* Describes struct arrays of these columns, in that layout. */
ICE__MUST_USE ice_error *ice__schema_to_arrow(ice__schema schema, struct ArrowSchema *out);
