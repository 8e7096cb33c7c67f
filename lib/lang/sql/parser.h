/* The one call into libpg_query. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef struct ice__sql_parsed {
    const char *json;    /* the tree, or NULL after a syntax error */
    const char *message; /* the syntax error, and the character that it is at, from 1 */
    size_t character;
} ice__sql_parsed;

/* `token_count` bounds the size and the depth of the tree. The results live as long as the arena.
 */
ICE__MUST_USE ice_error *ice__sql_run_parser(ice__arena *arena, const char *text,
                                             size_t token_count, ice__sql_parsed *out);
