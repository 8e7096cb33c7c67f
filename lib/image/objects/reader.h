/* Objects as a source: a set of Parquet files, whose seals are checked before any row is given. */
#pragma once

#include "image/objects/object.h"
#include "io/source.h"

typedef struct ice__object_set {
    ice__schema schema;
    ice__objects objects; /* at least one */
    bool is_ordered;      /* whether the order of the rows is the same wherever they were built */
    const char *description;
    /* Stands for the files in the shapes of plans, so no two sets in one plan may share it. Sets
     * that follow one another under one identity let a stored state be refreshed. */
    ice__digest identity;
} ice__object_set;

ICE__MUST_USE ice_error *ice__objects_open(ice__store *store, const ice__object_set *set,
                                           ice__source **out);

/* Whether this is a source of objects that are not ordered. */
bool ice__source_is_unordered(const ice__source *source);
