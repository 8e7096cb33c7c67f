/* A source over many files of one format.
 *
 * The file set expands paths, joins columns by name, adds partition and file-name columns, skips
 * partitions, notices changes, and strings the files' morsels into one stream. A format deals with
 * one file at a time, and says what type a column has given the files that hold it. */
#pragma once

#include "io/stretches.h"

/* One file as its format understands it. It is immutable once made, and successive sources share
 * it for as long as the file stands. */
typedef struct ice__part {
    /* Given to the format. */
    ice__arena arena;    /* lives as long as the part */
    const void *options; /* the copy that `keep_options` made */
    /* For a text format, the text: decompressed, and converted if an encoding was named. Checking
     * that it is UTF-8 is left to the format. During `open` this may be just the beginning of the
     * text, so do not keep its size; an `open` that reads to that end is run again on the whole. */
    ice__file *file;
    uint64_t start;    /* where the text begins, after any byte order mark */
    size_t file_count; /* of the set when this was opened: among many, a small sample will do */

    /* Filled in by the format. */
    const char *const *names; /* distinct */
    size_t column_count;
    bool is_empty; /* neither columns nor rows: never scanned, and an error if all files are so */
    double estimated_rows;
    void *state;
} ice__part;

/* A column in one file. */
typedef struct ice__sighting {
    const ice__part *part;
    size_t column;
} ice__sighting;

/* What was decided about a column, over all the files. */
typedef struct ice__typing {
    const ice__type *type;
    const void *detail; /* the format's own: how to read values as that type */
} ice__typing;

/* What to read from one file. All of it outlives the run. */
typedef struct ice__part_scan {
    const ice__part *part;
    /* Only columns that the file has, by the part's numbering, so they need not be rising. Batches
     * have them in this order. Bounds and tests mention no others. */
    ice__scan scan;
    const ice__typing *typings; /* for each of the scan's columns */
    void *
        *shared; /* one slot, at first NULL, for what all files of a scan share, such as buffers */
    /* With `has_late_columns`: the columns of this and all earlier files, by which the scan's
     * columns are numbered instead. A later file's list starts with the same names. */
    const char *const *known;
    size_t known_count;
    /* For a format whose files divide: the stretch, whose end is 0 if it is the whole file; and,
     * unless that is NULL when a morsel is read, where to note the morsel's end. */
    uint64_t start, end;
    ice__morsel_place *places;
} ice__part_scan;

typedef struct ice__format {
    const char *name; /* "csv" */
    /* Which files of a folder to read, such as ".csv"; ends with NULL. Text may add .gz or .zst. */
    const char *const *endings;
    bool is_text;
    bool has_late_columns;               /* a file may hold columns that its sample lacked */
    bool has_fixed_columns;              /* so even an empty text is opened, and has them */
    bool applies_tests, cheap_to_rescan; /* as in ice__source_class */

    /* Optional: checks the options, copies them, and folds each into `identity`. */
    ice_error *(*keep_options)(ice__arena *arena, const void *options, ice__digest *identity,
                               const void **out);
    /* Reads a footer or a sample. Files are opened in parallel, so this is inside a task. A text
     * has at least one byte after `start`, unless its columns are fixed. */
    ice_error *(*open)(ice__worker *worker, ice__part *part);
    /* Types a column from the files that have it, of which there is at least one. `arena` is the
     * source's, and the parts last as long. */
    ice_error *(*type_column)(ice__arena *arena, const ice__sighting *sightings, size_t count,
                              ice__typing *out);
    /* Optional: checks options against the joined columns, which lack the added ones. */
    ice_error *(*check_schema)(const void *options, ice__schema schema);
    /* As in ice__source_class, for one file. It is called for every file, on the calling thread,
     * before any is read, so it should be cheap. Morsels are numbered from 0 within the file;
     * worker->task is not. `finish` is passed on at the end of the whole scan. */
    ice_error *(*scan)(ice__run *run, const ice__part_scan *scan, ice__stream **out);
    /* Optional: settles the part's columns that are marked in `wanted` (NULL for all), by reading
     * every row. It runs on the calling thread, and may use ice__parallel. `out` is a new part
     * with the given fields set: fill in the rest, or leave `state` NULL if nothing was a guess.
     * `part` is kept alive with `out`, which may point into it. */
    ice_error *(*confirm)(ice__run *run, const ice__part *part, const bool *wanted, ice__part *out);
    /* Optional: how the scan would read the file, leaving aside the columns' types. Without it the
     * types decide all, and a file cannot be divided. */
    ice__reading (*reading)(const ice__part_scan *scan);
    /* Optional, for a format with row groups: lists them, and notes the ends of the morsels of a
     * stream that `scan` gave. */
    ice_error *(*row_groups)(const ice__part_scan *scan, ice__arena *arena, ice__row_groups *out);
    void (*place_morsels)(const ice__stream *stream, ice__morsel_place *places);
    /* Optional, as in ice__source_class. */
    void (*explain_type)(ice__run *run, const ice__sighting *sightings, size_t count,
                         ice__buffer *out);
    void (*statistics)(const ice__part *part, size_t column, ice__column_statistics *out);
} ice__format;

typedef struct ice__fileset_request {
    const ice__format *format;
    const void *options; /* the format's */
    const char *path;
    const ice_file_options *files; /* may be NULL */
    const char *encoding;          /* of text; NULL for UTF-8 */
    const char *description;       /* for plans; by default, the format and the path */
} ice__fileset_request;

ICE__MUST_USE ice_error *ice__fileset_open(ice__run *run, const ice__fileset_request *request,
                                           ice__source **out);

/* Gives other options than those in `*options`, which outlive them, and folds the difference into
 * `identity`; or leaves them. `stored` are the columns that the files hold. */
typedef ice_error *ice__reviser(ice__arena *arena, const void *context, ice__schema stored,
                                ice__digest *identity, const void **options);
/* Opens a file set's paths again with revised options. Gives NULL if they were left. */
ICE__MUST_USE ice_error *ice__fileset_revise(ice__run *run, const ice__source *source,
                                             ice__reviser *revise, const void *context,
                                             ice__source **out);

/* The options that `format` kept for a source, or NULL if that is not a file set of this format. */
const void *ice__fileset_options(const ice__source *source, const ice__format *format);
