/* What fuzz targets share. A target gives its input to a parser, and may do anything but crash,
 * leak, hang, or abort() on an outcome that it knows to be wrong. */
#pragma once

#include <icefold.h>

/* Each target defines this, and returns 0. The build gives it its name. */
int FUZZ_TARGET(const uint8_t *data, size_t size);

/* A connection with one thread, little memory and no cache, which lasts as long as the process. */
ice_connection *fuzz_connection(void);
/* A private folder, in memory where there is such a file system, that is removed at exit. */
const char *fuzz_folder(void);
/* Writes a file there. The path is valid until the next call. */
const char *fuzz_file(const char *name, const void *data, size_t size);
/* The input with a NUL after it, for free(). */
char *fuzz_text(const uint8_t *data, size_t size);
/* Takes over a table, which may have failed. Computes it and reads every value. */
void fuzz_drain(ice_table *table);
/* A connection like that one, whose data folder `name` in the private folder has been emptied. It
 * cancels work that goes on for long. The caller disconnects it. */
ice_connection *fuzz_images(const char *name);
