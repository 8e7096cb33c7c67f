/* Remembers an answer for each entry of a dictionary, so that a key is looked up once however many
 * rows pick it. */
#pragma once

#include "base/run.h"
#include "column/vector.h"

/* One worker's. Start with {0}, and free `answers` at the end. */
typedef struct ice__entry_answers {
    uint64_t dictionary_id;
    size_t rows_seen;
    uint32_t *answers; /* NULL until enough rows have come to pay for them */
    char apart[64];
} ice__entry_answers;

/* Answers for at most a batch of flat keys; `out` has room for 64 more. */
typedef ice_error *(*ice__answer_keys)(const void *context, ice__worker *worker,
                                       const ice__vector *keys, size_t rows, uint32_t *out);

/* Gives each row's answer, or sets `*done` to false where the dictionary is of no help. */
ICE__MUST_USE ice_error *ice__answer_by_entry(ice__entry_answers *known, ice__worker *worker,
                                              const ice__vector *key, size_t rows,
                                              ice__answer_keys answer, const void *context,
                                              uint32_t *out, bool *done);
