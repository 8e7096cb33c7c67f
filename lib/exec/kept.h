/* A stream's rows, kept in order so that they can be read again; on disk when memory is tight. */
#pragma once

#include "column/stream.h"

typedef struct ice__kept ice__kept;

/* Reads `input` until it has `enough` rows, or to its end. The result lives in the run's arena. */
ICE__MUST_USE ice_error *ice__keep_rows(ice__run *run, ice__schema schema, ice__stream *input,
                                        uint64_t enough, ice__kept **out);
/* A stream of the rows first..end-1, or of as many of them as there are. */
ICE__MUST_USE ice_error *ice__kept_stream(ice__kept *kept, uint64_t first, uint64_t end,
                                          ice__stream **out);
