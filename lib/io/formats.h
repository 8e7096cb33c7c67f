/* The readers and writers, as the layers above see them. */
#pragma once

#include "io/source.h"

/* `options` is whole: the caller has filled in what an older, shorter struct lacks. */
ICE__MUST_USE ice_error *ice__csv_open(ice__run *run, const char *path,
                                       const ice_csv_options *options, ice__source **out);
/* A CSV source's files again, with the columns that are marked in `wanted` as text, unless they
 * have declared types. Gives NULL if that changes nothing, and for a pipe or any other source. */
ICE__MUST_USE ice_error *ice__csv_with_texts(ice__run *run, const ice__source *source,
                                             const bool *wanted, ice__source **out);
ICE__MUST_USE ice_error *ice__json_open(ice__run *run, const char *path,
                                        const ice_json_options *options, ice__source **out);
ICE__MUST_USE ice_error *ice__parquet_open(ice__run *run, const char *path,
                                           const ice_parquet_options *options, ice__source **out);

/* A writer drains `rows` in bounded memory, and publishes the file by rename at the end. */
typedef ice_error *ice__writer(ice__run *run, ice__schema schema, ice__stream *rows,
                               const char *path, const ice_write_options *options);
ice__writer ice__csv_write, ice__json_write, ice__parquet_write;
