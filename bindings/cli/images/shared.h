/* What the commands for images share. */
#pragma once

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"

/* For printf: an image as REPO:HASH, in full or cut short. */
#define CLI_IMAGE "%s:%s"
#define CLI_SHORT_IMAGE "%s:%.12s"
#define CLI_NAME_OF(image) (image)->repository, (image)->hash

/* For printf: "1 table", "2 tables". */
#define CLI_COUNTED "%" PRIu64 " %s%s"
#define CLI_COUNT_OF(count, noun) (uint64_t)(count), (noun), (count) == 1 ? "" : "s"

/* Room for a repository, a colon and a ref. A longer one is cut, and so names no image. */
typedef struct cli_spec {
    char text[512];
} cli_spec;

/* `ref` in the repository of `spec`. For NULL, just that repository. */
cli_spec cli_spec_with(const char *spec, const char *ref);

typedef int cli_images_printer(const cli_call *call, const ice_images *images);

/* Lists images, and gives them to `print`. */
int cli_with_images(const cli_call *call, const char *spec, ice_image_set which,
                    cli_images_printer *print);

/* Prints an image's refs between commas, and says how many it has. */
size_t cli_print_refs(const ice_image *image);
/* Prints text on one line, of at most so many characters, without control characters. */
void cli_print_brief(const char *text, size_t most);

/* NULL if the image has no such table. */
const ice_image_table *cli_table_of(const ice_image *image, const char *name);
