/* The text of a file: its bytes decompressed, and converted to UTF-8. */
#pragma once

#include "io/bytes/spool.h"

/* iconv's name for an encoding that a user named, or NULL for UTF-8. */
ICE__MUST_USE ice_error *ice__encoding_find(const char *name, const char **out);

/* Gives `origin` itself if it needs no decoding. Otherwise the text is kept in `spool`, and of a
 * large file only the beginning is decoded until it is completed, so that opening the file, or
 * reusing a result, costs little. Reads are entered in the ledger of `origin`. */
ICE__MUST_USE ice_error *ice__text_open(ice__worker *worker, ice__file *origin,
                                        const char *encoding, ice__spool *spool, ice__file **out);

/* These three take any file. */

/* The part of the text that is there so far: above 0, and 1 only if it is whole. */
double ice__text_share(const ice__file *text);
/* Whether a read has come to the end of a text that is not whole. */
bool ice__text_ran_out(const ice__file *text);
ICE__MUST_USE ice_error *ice__text_complete(ice__worker *worker, ice__file *text,
                                            ice__spool *spool);
