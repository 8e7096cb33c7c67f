/* The hash of the files that a mount reads. */
#pragma once

#include "image/store.h"
#include "io/source.h"

/* Covers the bytes of a file set's files, in order, and the `key=value` folders that give columns.
 * A file is not read again while it keeps a stamp that had settled. */
ICE__MUST_USE ice_error *ice__files_hash(ice__store *store, const ice__source *source,
                                         ice__hash *out);
