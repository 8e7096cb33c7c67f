/* Files whose bytes can be had only once and in order, and are therefore kept in a temporary file:
 * pipes, downloads and decoded text. */
#pragma once

#include "io/bytes/kinds.h"

/* A temporary file that any number of spooled files share, so that they need one descriptor. It is
 * made at the first write. It is written to within one call of the library, never later, since
 * after a fork two processes would write at the same place. */
typedef struct ice__spool ice__spool;

ice__spool *ice__spool_new(void); /* NULL when memory runs out */
void ice__spool_release(ice__spool *spool);

typedef struct ice__spooled {
    ice__file file;
    ice__spool *spool;
    struct ice__spooled_piece *pieces;
    size_t piece_count, piece_capacity;
} ice__spooled;

/* An empty file in `spool`, or for NULL in a spool of its own. NULL when memory runs out. */
ice__spooled *ice__spooled_new(ice__spool *spool, const char *path, const char *name);
/* One thread may append while others read. */
ICE__MUST_USE ice_error *ice__spooled_append(ice__spooled *file, const ice__run *run,
                                             const char *bytes, size_t length);
