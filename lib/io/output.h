/* A file being written. It takes its name only when it is whole, so a failure leaves an old file
 * as it was. What cannot be replaced, such as a pipe or /dev/stdout, is written to directly. */
#pragma once

#include "column/stream.h"

typedef struct ice__output ice__output;

/* Whether a path is written to directly, so that what goes to it cannot be taken back. */
bool ice__output_is_direct(const char *path);

ICE__MUST_USE ice_error *ice__output_open(ice__run *run, const char *path, ice__output **out);
/* Appends. One thread at a time. */
ICE__MUST_USE ice_error *ice__output_write(ice__output *output, const void *bytes, size_t length);
uint64_t ice__output_size(const ice__output *output); /* the bytes appended so far */
/* Publishes the file if `error` is NULL, and otherwise discards it. Frees `output` either way, and
 * returns `error` or its own: return ice__output_close(output, write_all(output)). */
ICE__MUST_USE ice_error *ice__output_close(ice__output *output, ice_error *error);

/* How rows become text. */
typedef struct ice__text_encoder {
    const char *header; /* written first; may be NULL */
    size_t header_length;
    /* Appends the batch's lines. Several workers call this at once. */
    ice_error *(*encode)(const struct ice__text_encoder *self, ice__worker *worker,
                         const ice__batch *batch, ice__buffer *out);
} ice__text_encoder;

/* The whole job of a text writer: drains `rows`, encodes them on all threads in bounded memory,
 * compresses them if the path ends with .gz or .zst, writes them in order, and publishes. */
ICE__MUST_USE ice_error *ice__write_text(ice__run *run, ice__stream *rows, const char *path,
                                         const ice__text_encoder *encoder);
