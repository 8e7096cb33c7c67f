/* One column of a block as bytes that are few and quick to read: integers as narrow distances from
 * a base, and text that repeats as codes into the block's dictionary. */
#pragma once

#include "base/run.h"
#include "column/vector.h"

/* Start with {{memory}}. */
typedef struct ice__column_encoder {
    ice__buffer bytes;
    struct ice__text_numbering *dictionary; /* made when the first text comes */
} ice__column_encoder;

ICE__MUST_USE ice_error *ice__column_encode(ice__column_encoder *self, ice__worker *worker,
                                            const ice__vector *column, size_t rows);
/* Completes `bytes`, which the caller then empties for the next block. */
ICE__MUST_USE ice_error *ice__column_encoder_end(ice__column_encoder *self, ice__worker *worker);
void ice__column_encoder_free(ice__column_encoder *self);

typedef struct ice__column_decoder {
    const ice__type *type;
    char *next, *end;
    ice__vector dictionary;
} ice__column_decoder;

/* Decodes in place, as ice__batch_decode does. */
ICE__MUST_USE ice_error *ice__column_decoder_start(ice__column_decoder *self, ice__arena *arena,
                                                   const ice__type *type, char *bytes,
                                                   size_t length);
ICE__MUST_USE ice_error *ice__column_decode(ice__column_decoder *self, ice__worker *worker,
                                            ice__vector *out, size_t *rows);
