/* Messages about places in a text file. They read the file again, so they are for errors only. */
#pragma once

#include "io/file.h"

/* The physical line, from 1, that holds the byte at `offset`. LF, CRLF and CR each end a line. */
ICE__MUST_USE ice_error *ice__text_line(ice__file *text, uint64_t offset, uint64_t *line);

/* An ICE_MALFORMED error that begins with the file's name and the line of `offset`:
 * `trips.csv, line 3: ...`. */
ICE__MUST_USE ICE__PRINTF(3, 4)
    __attribute__((returns_nonnull)) ice_error *ice__fail_in_text(ice__file *text, uint64_t offset,
                                                                  const char *format, ...);

/* The error for bytes that are not UTF-8, which names `encoding=`. */
ICE__MUST_USE __attribute__((returns_nonnull)) ice_error *ice__fail_not_utf8(ice__file *text,
                                                                             uint64_t offset);
