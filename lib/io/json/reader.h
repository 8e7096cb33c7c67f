/* Reading a stretch of a JSON file through the parser, a cache-sized window at a time. */
#pragma once

#include "io/fileset.h"
#include "io/json/parser.h"

/* The rows that start from `start` up to `end`. Both are starts of rows, or the file's ends. */
typedef struct ice__json_stretch {
    uint64_t start, end;
} ice__json_stretch;

/* Start with ice__json_reader_init, and then plant the parser's tree. */
typedef struct ice__json_reader {
    ice__json_parser parser;
    char *buffers;
    size_t capacity; /* of the window */
    bool is_sample;  /* which does not count as parsed */
    /* Takes the parser's rows, after which they are forgotten; `next` is the offset that follows
     * them. There may be none, but only part of one. */
    ice_error *(*take_rows)(struct ice__json_reader *self, ice__worker *worker, uint64_t next);
} ice__json_reader;

void ice__json_reader_init(ice__json_reader *reader, ice__memory *memory);
void ice__json_reader_free(ice__json_reader *reader);

/* `stretch.end` may be any offset; `stop` becomes the first start of a row from there on. Unless
 * the stretch is the file's first, the caller sets the parser's `in_array`. */
ICE__MUST_USE ice_error *ice__json_read(ice__json_reader *reader, ice__worker *worker,
                                        const ice__part *part, ice__json_stretch stretch,
                                        uint64_t *stop);

/* How a file is divided among threads. */
typedef struct ice__json_division {
    bool in_array;
    size_t morsel_bytes;
    size_t probe_bytes; /* enough to hold a few rows */
    /* Where the morsels after the first start, if reading every row has shown that. Otherwise each
     * looks for a start of a row, and may be mistaken. */
    const uint64_t *cuts;
    size_t cut_count;
    bool exact;
    uint64_t start, end;       /* the stretch that is divided; an end of 0 is the file's */
    ice__morsel_place *places; /* where to note the morsels' ends, if anywhere */
} ice__json_division;

size_t ice__json_morsel_count(const ice__part *part, const ice__json_division *division);

/* Reads one morsel. If its last row does not end where the next morsel starts, it fails with
 * ice__wrong_guess(), which as the earlier error hides whatever the next one made of its text. */
ICE__MUST_USE ice_error *ice__json_read_morsel(ice__json_reader *reader, ice__worker *worker,
                                               const ice__part *part,
                                               const ice__json_division *division, size_t morsel);
