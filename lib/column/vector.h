/* Vectors and batches: rows in flight. They own nothing. What they point to, text too, lasts until
 * the call that was given them returns; ice__column (column.h) keeps a copy for longer. Memory may
 * be the host's, so nothing past a vector's last value or a string's last byte may be read. */
#pragma once

#include "column/type.h"

#define ICE__INLINE_BYTES 12

/* Text or binary. Up to 12 bytes lie inline, padded with zeros, so such strings are equal exactly
 * when their two words are. Longer ones keep their first four bytes and a pointer to all. */
typedef union ice__string {
    struct {
        uint32_t length;
        char prefix[4];
        const char *pointer;
    };
    uint64_t words[2];
} ice__string;

/* The layout of Arrow's month-day-nanosecond interval. */
typedef struct ice__interval {
    int32_t months, days;
    int64_t nanoseconds;
} ice__interval;

/* A list's items, as rows of the child vector. Spans may overlap and come in any order. */
typedef struct ice__span {
    uint32_t start, length;
} ice__span;

typedef struct ice__vector {
    const ice__type *type;
    /* Under a NULL a number is arbitrary, but a boolean, string or span is well formed. */
    void *values;
    uint8_t *valid;               /* 1 or 0 for each value; NULL when none is NULL */
    struct ice__vector *children; /* as in type->children, and flat */
    size_t item_count;            /* of a list or map: the rows of its child */

    /* Unless this is NULL ("flat"), row i is entry picks[i] of the `entry_count` entries above.
     * One form serves a filter's selection, a join's matches and a dictionary's codes, and lets
     * the gather wait until a column is used. */
    const uint32_t *picks;
    size_t entry_count;
    /* Unless 0, every vector with this id has the same entries, so work on them can be kept. */
    uint64_t dictionary_id;

    /* Hints, which kernels may ignore. Whoever changes a copy of a vector clears them. */
    bool constant; /* flat, and all rows are the same */
    bool ascii;    /* text whose bytes are all below 128 */
} ice__vector;

typedef struct ice__batch {
    const ice__vector *columns;
    size_t column_count;
    size_t rows;
} ice__batch;

/* All ones for a string that is not inline. Real text is a mix of both kinds, so loops choose
 * between them with this mask: a branch would often be mispredicted. */
ICE__INLINE uint64_t ice__mask_if_long(size_t length) {
    return (uint64_t)((int64_t)(ICE__INLINE_BYTES - length) >> 63);
}

static inline const char *ice__string_bytes(const ice__string *string) {
    return string->length <= ICE__INLINE_BYTES ? (const char *)string + 4 : string->pointer;
}

/* Makes a string, which points to `bytes` if it is long. At least 12 bytes must be readable. */
ICE__INLINE ice__string ice__string_from_padded(const char *bytes, size_t length) {
    static const uint64_t masks[ICE__INLINE_BYTES + 2][2] = {
        {0, 0},
        {0xFF, 0},
        {0xFFFF, 0},
        {0xFFFFFF, 0},
        {UINT32_MAX, 0},
        {UINT32_MAX, 0xFF},
        {UINT32_MAX, 0xFFFF},
        {UINT32_MAX, 0xFFFFFF},
        {UINT32_MAX, 0xFFFFFFFF},
        {UINT32_MAX, 0xFFFFFFFFFF},
        {UINT32_MAX, 0xFFFFFFFFFFFF},
        {UINT32_MAX, 0xFFFFFFFFFFFFFF},
        {UINT32_MAX, UINT64_MAX},
        {UINT32_MAX, 0},
    };
    const uint64_t *mask = masks[ICE__MIN(length, ICE__INLINE_BYTES + 1)];
    uint64_t pointer = (uintptr_t)bytes & ice__mask_if_long(length);
    return (ice__string){.words = {length | (ice__load_u32(bytes) & mask[0]) << 32,
                                   (ice__load_u64(bytes + 4) & mask[1]) | pointer}};
}

/* The same, reading only `length` bytes. */
static inline ice__string ice__string_from(const char *bytes, size_t length) {
    if (length >= ICE__INLINE_BYTES) return ice__string_from_padded(bytes, length);
    ice__string string = {.words = {length, 0}};
    if (length) memcpy((char *)&string + 4, bytes, length);
    return string;
}

static inline bool ice__string_equal(const ice__string *a, const ice__string *b) {
    if (a->words[0] != b->words[0]) return false;
    return a->words[1] == b->words[1] ||
           (a->length > ICE__INLINE_BYTES && memcmp(a->pointer, b->pointer, a->length) == 0);
}

/* Orders by bytes. */
static inline int ice__string_compare(const ice__string *a, const ice__string *b) {
    uint32_t a_start = __builtin_bswap32(ice__load_u32(a->prefix));
    uint32_t b_start = __builtin_bswap32(ice__load_u32(b->prefix));
    if (a_start != b_start) return a_start < b_start ? -1 : 1;
    int order = memcmp(ice__string_bytes(a), ice__string_bytes(b), ICE__MIN(a->length, b->length));
    return order ? order : (a->length > b->length) - (a->length < b->length);
}

/* The entry that holds a row, and whether that row is not NULL. */
static inline size_t ice__entry(const ice__vector *vector, size_t row) {
    return vector->picks ? vector->picks[row] : row;
}
static inline bool ice__is_valid(const ice__vector *vector, size_t row) {
    return !vector->valid || vector->valid[ice__entry(vector, row)];
}

/* A struct's field, under the struct's picks. It does not know which structs are NULL. */
static inline ice__vector ice__vector_field(const ice__vector *vector, size_t index) {
    ice__vector field = vector->children[index];
    field.picks = vector->picks;
    field.entry_count = vector->entry_count;
    field.constant = false;
    return field;
}

/* Copies the bytes of a string that is not inline; for the usual lengths, faster than a call. */
ICE__INLINE void ice__copy_long_text(char *to, const char *from, size_t length) {
    if (length < 16) {
        memcpy(to, from, 8);
        memcpy(to + length - 8, from + length - 8, 8);
    } else if (length <= 64) {
        size_t last = length - 16, second = ICE__MIN(last, 16), third = ICE__MIN(last, 32);
        memcpy(to, from, 16);
        memcpy(to + second, from + second, 16);
        memcpy(to + third, from + third, 16);
        memcpy(to + last, from + last, 16);
    } else {
        memcpy(to, from, length);
    }
}

/* An id for `entries`, unlike any other that this process gives out. */
uint64_t ice__new_dictionary_id(const void *entries);

/* In all of these, `out` may be an input, and results may share memory with the inputs. */

/* A flat vector with room for `rows` values and no NULLs. Children are left to the caller. */
ICE__MUST_USE ice_error *ice__vector_new(ice__arena *arena, const ice__type *type, size_t rows,
                                         ice__vector *out);
ICE__MUST_USE ice_error *ice__vector_nulls(ice__arena *arena, const ice__type *type, size_t rows,
                                           ice__vector *out);
/* A constant vector: one row of `vector`, `rows` times. */
ICE__MUST_USE ice_error *ice__vector_repeat(ice__arena *arena, const ice__vector *vector,
                                            size_t row, size_t rows, ice__vector *out);
/* The rows from `start` on. */
ICE__MUST_USE ice_error *ice__vector_slice(ice__arena *arena, const ice__vector *vector,
                                           size_t start, ice__vector *out);
/* Gathers the picks, if there are any. */
ICE__MUST_USE ice_error *ice__vector_flatten(ice__arena *arena, const ice__vector *vector,
                                             size_t rows, ice__vector *out);
/* Gathers these rows now, into a flat vector. */
ICE__MUST_USE ice_error *ice__vector_take(ice__arena *arena, const ice__vector *vector,
                                          const uint32_t *picks, size_t count, ice__vector *out);
/* Replaces a flat vector's `valid` by a copy that may be written to. */
ICE__MUST_USE ice_error *ice__vector_own_validity(ice__arena *arena, ice__vector *vector,
                                                  size_t rows);
/* A flat copy that shares nothing, not even text, with the original. */
ICE__MUST_USE ice_error *ice__vector_copy(ice__arena *arena, const ice__vector *vector, size_t rows,
                                          ice__vector *out);

/* Writes the rows' values, and their validity unless `valid` is NULL. Children are left out. */
void ice__vector_read(const ice__vector *vector, size_t rows, void *values, uint8_t *valid);
/* The bytes of those strings that are not inline. `picks` may be NULL. */
size_t ice__long_text_bytes(const ice__string *strings, const uint32_t *picks, size_t count);
/* Lists the strings that are not inline, and counts them. */
size_t ice__find_long_text(const ice__string *strings, size_t count, uint32_t *found);
/* Copies the strings' bytes into the arena, and points them there. */
ICE__MUST_USE ice_error *ice__strings_keep(ice__arena *arena, ice__string *strings, size_t count);
/* Picks the items of the lists that are not NULL, one list after another. */
ICE__MUST_USE ice_error *ice__list_items(ice__arena *arena, const ice__vector *list, size_t rows,
                                         ice__vector *items, size_t *item_count);
/* Makes spans describe those items, numbered from `first_item`. */
void ice__spans_pack(ice__span *spans, const uint8_t *valid, size_t rows, size_t first_item);

/* Picks these rows of every column, without gathering. `picks` must outlive `out`. */
ICE__MUST_USE ice_error *ice__batch_pick(ice__arena *arena, const ice__batch *batch,
                                         const uint32_t *picks, size_t count, ice__batch *out);
ICE__MUST_USE ice_error *ice__batch_slice(ice__arena *arena, const ice__batch *batch, size_t start,
                                          size_t rows, ice__batch *out);
ICE__MUST_USE ice_error *ice__batch_flatten(ice__arena *arena, const ice__batch *batch,
                                            ice__batch *out);

/* out[i] = values[picks[i]], and out[places[i]] = values[i], for widths of 0 to 16 bytes. */
void ice__gather(void *out, const void *values, size_t width, const uint32_t *picks, size_t count);
void ice__scatter(void *out, const void *values, size_t width, const uint32_t *places,
                  size_t count);
