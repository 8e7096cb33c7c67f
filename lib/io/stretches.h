/* Reading parts of a file set, so that a query can parse only what has changed. */
#pragma once

#include "io/source.h"

/* Whole records or row groups of one of source->files: its bytes start..end-1. One that starts at 0
 * includes the header. A file that cannot be divided has only the stretch from 0 to its size. */
typedef struct ice__stretch {
    size_t file;
    uint64_t start, end;
} ice__stretch;

static inline bool ice__stretch_before(ice__stretch a, ice__stretch b) {
    return a.file != b.file ? a.file < b.file : a.start < b.start;
}

typedef struct ice__file_set_traits {
    bool is_text;
    bool has_path_columns; /* Hive partitions, or the file's name */
    bool append_only;      /* the user's promise that bytes are only ever added at the end */
} ice__file_set_traits;

/* False if the source is not a file set. The functions below are for one that is. */
bool ice__file_set_traits_of(const ice__source *source, ice__file_set_traits *out);

/* Like the source's `refresh`, for a reader that will look again soon. Files that have been emptied
 * give a source without columns. With `whole_lines`, a text file that has just changed ends at its
 * last line break, since its writer may be in the middle of a line. */
ICE__MUST_USE ice_error *ice__refresh_followed(ice__source *source, ice__run *run, bool whole_lines,
                                               ice__source **out);

/* How one file's bytes become the rows of some columns. */
typedef struct ice__reading {
    /* Covers all that decides those rows, other than the bytes of the records themselves: the
     * dialect, the header and where it ends, each column's type and the way its values are read,
     * and the values of path columns. If two readings are equal, and a scan under the first met no
     * wrong guess in a stretch, a scan of the same bytes under the second gives the same rows and
     * meets none either. It does not cover the size or the sample, so an append leaves it alone. */
    ice__digest digest;
    /* False if no digest can promise that: when a column is text only for want of values, say. */
    bool is_firm;
    /* Whether any record's end may be a stretch's: true of plain UTF-8 text, read from the file
     * itself, that is JSON Lines or CSV with two or more columns. */
    bool is_divisible;
} ice__reading;

/* Gives one for each file. */
ICE__MUST_USE ice_error *ice__readings_of(const ice__source *source, ice__arena *arena,
                                          const size_t *columns, size_t column_count,
                                          ice__reading **out);

typedef struct ice__row_group {
    uint64_t start; /* of its pages, which reach to the next group's */
    /* Covers all that the footer says of some of its columns, but not where the group lies. */
    ice__digest digest;
} ice__row_group;

/* A columnar file may be divided where a group starts, other than the first. */
typedef struct ice__row_groups {
    const ice__row_group *items;
    size_t count; /* 0 if the file cannot be divided so */
    uint64_t pages_end, footer_start;
} ice__row_groups;

ICE__MUST_USE ice_error *ice__row_groups_of(const ice__source *source, size_t file,
                                            ice__arena *arena, const size_t *columns,
                                            size_t column_count, ice__row_groups *out);

/* A source, in the arena, whose scans read `views[i]` in place of each plain text file for which
 * that is not NULL. It keeps the same `files`, and lasts only as long as the original. */
ICE__MUST_USE ice_error *ice__source_viewing(const ice__source *source, ice__arena *arena,
                                             ice__file *const *views, ice__source **out);

/* Where a morsel lies. The morsels of a stretch tile it, and some may be empty. */
typedef struct ice__morsel_place {
    size_t file;
    uint64_t stretch_start;
    /* Once the morsel has been read: where its records end, or 0 if it has none. It is UINT64_MAX
     * in a file that cannot be divided. */
    uint64_t end;
} ice__morsel_place;

typedef struct ice__stretch_stream {
    ice__stream stream;
    ice__morsel_place *places; /* for each morsel */
} ice__stretch_stream;

/* Gives the morsels of columnar files the ends of their row groups at once, in place of UINT64_MAX.
 * It leaves any stream alone that ice__scan_stretches did not give. */
void ice__divide_at_row_groups(ice__stretch_stream *stream);

/* Gives each morsel's stretch, once all have been read. */
void ice__morsel_stretches(const ice__source *source, const ice__stretch_stream *stream,
                           ice__stretch *out);

/* Scans these stretches, which are in order, or for NULL all the files. It reads, and adds to
 * bytes_parsed, only their bytes, and every byte that it relies on goes through ice__file_read. It
 * fails if one ends within a record, unless the file does too. Files that the scan's bounds or
 * tests rule out have no morsels. */
ICE__MUST_USE ice_error *ice__scan_stretches(ice__source *source, ice__run *run,
                                             const ice__scan *scan, const ice__stretch *stretches,
                                             size_t count, ice__stretch_stream **out);
