/* A connection's catalogue of named tables. */
#pragma once

#include "base/error.h"

/* In byte order. Start with {0}. */
typedef struct ice__names {
    struct ice__named {
        char *name;
        ice_table *table;
    } * entries;
    size_t count, capacity;
} ice__names;

void ice__names_free(ice__names *names);

/* Fails if ice_create_view would, so that no work is done in vain. */
ICE__MUST_USE ice_error *ice__check_new_name(ice_connection *connection, const char *name,
                                             bool overwrite);

/* The table with this name, for the caller to release, or NULL. With `any_case`, failing that, the
 * only one whose name differs just in the case of ASCII letters. */
ice_table *ice__find_table(ice_connection *connection, const char *name, bool any_case);
