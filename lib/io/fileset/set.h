/* The insides of a file set. */
#pragma once

#include "io/fileset/paths.h"

/* What the user asked for. Successive sources and their members share it. */
typedef struct ice__request {
    atomic_size_t references;
    ice__arena arena;
    const ice__format *format; /* from here on, a revised request starts as a copy */
    const void *options;
    ice__root *roots;
    size_t root_count;
    const char *encoding; /* iconv's name */
    const char *filename_column;
    ice_choice hive_partitioning;
    bool append_only;
    const char *description;
    ice__digest identity;
} ice__request;

typedef struct ice__member {
    ice__part part;
    atomic_size_t references;
    ice__request *request;
    const char *location;
    ice__file *origin;           /* part.file may be its decoded text */
    struct ice__member *earlier; /* the member that this confirms */
} ice__member;

/* The schema has the files' columns, and then those that the paths give. */
typedef struct ice__fileset {
    ice__source source;
    ice__request *request;
    ice__member **members;
    size_t member_count;
    bool may_be_empty;

    size_t stored_count; /* of the files' columns */
    /* For each member, the schema's column for each of its own; ICE__NONE where a folder's name
     * takes its place. */
    size_t **columns;
    const char **names;   /* of all the members' columns, in order of first appearance */
    size_t *name_columns; /* for each name, as in `columns` */
    size_t *name_counts;  /* for each member, how many of the names it or an earlier one has */
    ice__typing *typings;
    ice__sighting *sightings; /* column i has those from sighting_starts[i] to the next start */
    size_t *sighting_starts;
    ice__vector *path_columns; /* with a row for each member */
} ice__fileset;

/* Gives the schema of a set that has its members, and all that goes with it. */
ICE__MUST_USE ice_error *ice__fileset_join(ice__fileset *set, ice__arena *scratch);

/* Fails unless this part of the member's path can be a string. */
ICE__MUST_USE ice_error *ice__check_path_text(const ice__member *member, const char *text);

/* The columns that `key=value` folders give, with a row for each member. */
ICE__MUST_USE ice_error *ice__hive_columns(ice__fileset *set, ice__arena *scratch,
                                           ice__schema *schema, ice__vector **out);

ICE__MUST_USE ice_error *ice__fileset_scan(ice__source *source, ice__run *run,
                                           const ice__scan *scan, ice__stream **out);

/* Decodes the rest of these members' texts, in parallel. */
ICE__MUST_USE ice_error *ice__members_complete(ice__run *run, ice__member *const *members,
                                               size_t count);
