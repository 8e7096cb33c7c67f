/* The JSON parser: text straight into columns, with no tree of values.
 *
 * It walks a tree that has a node for each key at each depth, and for each array's items. A node
 * says what to do with its values, and remembers the exact text that has followed them up to the
 * next value, such as `, "city": `. Rows mostly repeat that text, so one vector comparison checks
 * the comma, the spacing and the key, and says which node comes next. Anything else is parsed in
 * full, and remembered in turn. */
#pragma once

#include "base/isa.h"
#include "column/vector.h"
#include "io/json/shape.h"

#define ICE__JSON_MAX_DEPTH 100
#define ICE__JSON_MAX_KEYS 100000 /* distinct keys, at all depths together */

/* The tree learns the keys within values that it skips. Where keys are data, as in a map, there is
 * no end to them, so past this many the batch ends, and the tree should be planted anew. */
#define ICE__JSON_MAX_SKIPPED_KEYS 8192

typedef enum ice__json_action {
    ICE__JSON_SKIP,   /* only check that it is JSON */
    ICE__JSON_SURVEY, /* narrow the node's shape */
    /* The others store a value, if it has the type that was guessed. */
    ICE__JSON_NULLS,
    ICE__JSON_BOOL,
    ICE__JSON_INT64,
    ICE__JSON_FLOAT64,
    ICE__JSON_DATE,
    ICE__JSON_TIMESTAMP, /* with or without a zone */
    ICE__JSON_TEXT,
    ICE__JSON_LIST,
    ICE__JSON_STRUCT
} ice__json_action;

typedef struct ice__json_node ice__json_node;

#define ICE__JSON_LINK_BYTES 64
#define ICE__JSON_LINKS 3

/* Text that leads from a value, or from `{`, to the next value of an object. */
typedef struct ice__json_link {
    ice__json_node *to; /* NULL if it closes the object instead */
    uint32_t length;
    uint32_t unused; /* a mask of those among the first 32 bytes that are past the length */
    char text[ICE__JSON_LINK_BYTES];
} ice__json_link;

struct ice__json_node {
    ice__json_action action;
    unsigned reading; /* that a value needs in order to be stored */
    void *values;
    uint8_t *valid;   /* zeros until values come */
    uint64_t seen_in; /* the number of the last object that had this key */
    ice__json_link followers[ICE__JSON_LINKS], openers[ICE__JSON_LINKS];

    ice__json_node *item;
    size_t count, capacity;  /* of values, if this is an item */
    const ice__type *type;   /* if values are stored */
    ice__json_node **fields; /* as in the type, for a struct */
    uint32_t number, depth;
    ice__shape shape;
};

/* Why parsing stopped. If it was near the end of the text, more text may be all that it needs. */
typedef struct ice__json_fault {
    const char *at;
    const char *cause; /* what is wrong with the text; NULL if there is an `error` instead */
    const char *key;   /* to which the cause applies, if any */
    ice_error *error;
    bool between_rows;
} ice__json_fault;

typedef struct ice__json_parser {
    ice__arena arena; /* of the tree and its values */
    ice__memo keys;
    ice__json_node *root;
    bool in_array; /* rows are the items of one array */
    size_t rows, max_rows;
    size_t surveyed_keys, skipped_keys; /* that parsing has added to the tree */
    uint64_t objects;
    uint32_t nodes, replaced_links;

    /* Valid UTF-8, with ICE__JSON_MARGIN readable bytes before it and as many zeros after. */
    const char *text, *end;
    uintptr_t stops, non_digits; /* the origins of its bitmaps: see marks.h */
    uint64_t offset;             /* of the text in its file */
    bool at_file_end;
    bool ascii;      /* all of it, and all that has been unescaped */
    char *unescaped; /* as long as the text; a string with escapes goes to its own place there */
    ice__json_fault fault;
} ice__json_parser;

#define ICE__JSON_MARGIN 128

typedef struct ice__json_kernels {
    /* Fills in the bitmaps of blocks of 64 bytes, and says whether they are all ASCII. */
    bool (*mark)(const char *bytes, size_t blocks, uint64_t *stops, uint64_t *non_digits);
    /* From the start of a file, finds the first row, or the end of a file that has none. NULL after
     * a fault. */
    const char *(*first_row)(ice__json_parser *parser, const char *at);
    /* Parses rows until one starts at `stop` or later, there are `max_rows`, or there is a fault.
     * Gives the start of the first row that it did not parse, or the end of the file. */
    const char *(*parse_rows)(ice__json_parser *parser, const char *at, const char *stop);
    /* Parses one value of any kind into a row of a node. Gives its end, or NULL after a fault. */
    const char *(*parse_one)(ice__json_parser *parser, ice__json_node *target, size_t row,
                             const char *at);
} ice__json_kernels;
ICE__DECLARE_FOR_ISAS(ice__json_kernels, ice__json);

/* ---- The tree -------------------------------------------------------------------------------- */

/* Starts a new tree, whose root surveys, or takes only the keys that are then added to it. */
ICE__MUST_USE ice_error *ice__json_plant(ice__json_parser *parser, ice__json_action action,
                                         size_t max_rows);

/* Identifies a key in the parser's `keys`. A short name needs no hashing: it is its own key, with
 * the object's number in the spare bits of its length. The name is padded. */
static inline ice__digest ice__json_key(const ice__json_node *object, const char *name,
                                        size_t length) {
    if (length > ICE__INLINE_BYTES) return ice__field_key(object, name, length);
    ice__string string = ice__string_from_padded(name, length);
    return (ice__digest){string.words[0] | object->number << 4, string.words[1]};
}

/* Whether to plant it anew between batches. A fault may still need the name of a key. */
static inline bool ice__json_overgrown(const ice__json_parser *parser) {
    return parser->skipped_keys >= ICE__JSON_MAX_SKIPPED_KEYS && !parser->fault.key;
}

/* Adds a key of an object, or with a NULL name the item of an array. */
ICE__MUST_USE ice_error *ice__json_add(ice__json_parser *parser, ice__json_node *parent,
                                       const char *name, size_t length, ice__json_action action,
                                       ice__json_node **out);

/* Has a node that was just added store its values. `type` is the type of `shape`. */
ICE__MUST_USE ice_error *ice__json_store(ice__json_parser *parser, ice__json_node *node,
                                         const ice__shape *shape, const ice__type *type,
                                         size_t capacity);

/* Doubles an item's room. */
ICE__MUST_USE ice_error *ice__json_grow(ice__json_parser *parser, ice__json_node *item);

/* Shows the first `rows` values of a node that stores them. */
ICE__MUST_USE ice_error *ice__json_vector(const ice__json_parser *parser, ice__arena *arena,
                                          const ice__json_node *node, size_t rows,
                                          ice__vector *out);
/* Forgets them, to make room for the next batch. */
void ice__json_clear(ice__json_node *node, size_t rows);
