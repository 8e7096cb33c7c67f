/* A map from 64-bit key codes to the build rows that have them.
 *
 * It gives a *head* for each code: 0 for no row, a row's number, or a list of rows in the order of
 * the input. Dense codes index an array. Others go in buckets of one cache line, which hold each
 * distinct code once, so a lookup costs one miss and no key's duplicates slow down another key. */
#pragma once

#include "exec/join/crew.h"

/* Marks a head that is the position, in `lists`, of a count that is followed by as many rows. */
#define ICE__LIST_HEAD ((uint32_t)1 << 31)
#define ICE__MOST_INDEXED_ROWS ((size_t)1 << 29)
/* The most memory that a row takes while it is being indexed. */
#define ICE__INDEX_ROW_BYTES 48

#define ICE__BUCKET_SLOTS 5

typedef struct ice__bucket {
    uint64_t codes[ICE__BUCKET_SLOTS]; /* filled from the first on */
    uint32_t heads[ICE__BUCKET_SLOTS];
    uint32_t overflow; /* a bit, chosen by hash, for each code that went on to the next bucket */
} ice__bucket;

/* The codes whose hashes have the same top bits. One thread builds a part, in its cache. */
typedef struct ice__index_part {
    ice__bucket *buckets;
    size_t bucket_count;
} ice__index_part;

typedef struct ice__list_span {
    uint32_t start, end;
} ice__list_span;

typedef struct ice__index {
    uint64_t first_code, code_count;
    uint32_t *heads; /* if dense: for each code from the first on, and then a 0 */
    unsigned part_bits;
    ice__index_part *parts;
    void **blocks; /* where each part's buckets lie */

    uint32_t *lists;            /* NULL if no head is a list */
    ice__list_span *list_spans; /* where each part's lists lie */
    size_t list_words, longest_list;
    bool has_duplicates; /* of hashed codes */
} ice__index;

typedef struct __attribute__((packed, aligned(4))) ice__coded_row {
    uint64_t code;
    uint32_t row;
} ice__coded_row;

typedef enum ice__duplicates {
    ICE__LIST_DUPLICATES,
    ICE__LIST_ALL,       /* even a code's only row is in a list */
    ICE__DROP_DUPLICATES /* any one row stands for its code */
} ice__duplicates;

typedef struct ice__index_input {
    size_t stretch_count;
    const size_t *rows_before; /* for each stretch, and then the total */
    /* Gives a stretch's rows, but for those that can match nothing. */
    ice_error *(*read)(void *context, ice__worker *worker, size_t stretch, ice__coded_row *out,
                       size_t *count);
    void *context;
    uint64_t first_code,
        code_count; /* a range that holds all codes; a count of 0 if none is known */
    ice__duplicates duplicates;
} ice__index_input;

/* `out` is to be freed even if this fails. */
ICE__MUST_USE ice_error *ice__index_build(ice__crew crew, const ice__index_input *input,
                                          ice__index *out);
void ice__index_free(ice__index *index);

/* For at most ICE__MAX_BATCH_ROWS codes. */
void ice__index_find(const ice__index *index, ice__isa isa, const uint64_t *codes, size_t count,
                     uint32_t *heads);

static inline uint32_t *ice__index_list(const ice__index *index, uint32_t head) {
    return index->lists + (head & ~ICE__LIST_HEAD);
}
