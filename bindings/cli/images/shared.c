#include "shared.h"

cli_spec cli_spec_with(const char *spec, const char *ref) {
    cli_spec made;
    (void)snprintf(made.text, sizeof made.text, "%.*s%s%s", (int)strcspn(spec, ":"), spec,
                   ref ? ":" : "", ref ? ref : "");
    return made;
}

int cli_with_images(const cli_call *call, const char *spec, ice_image_set which,
                    cli_images_printer *print) {
    ice_images *images = NULL;
    int status = cli_check(ice_image_list(call->connection, spec, which, &images));
    if (!status) status = print(call, images);
    ice_images_free(images);
    return status;
}

size_t cli_print_refs(const ice_image *image) {
    size_t count = 0;
    for (; image->tags[count]; count++) printf("%s%s", count ? ", " : "", image->tags[count]);
    if (image->is_latest) printf("%sHEAD, latest", count ? ", " : "");
    return count + image->is_latest;
}

static bool is_blank(char c) { return c && ((unsigned char)c <= ' ' || c == 0x7F); }

void cli_print_brief(const char *text, size_t most) {
    for (size_t shown = 0; *text; text++) {
        if (is_blank(*text) && (!text[1] || is_blank(text[1]))) continue;
        if ((*text & 0xC0) != 0x80 && shown++ == most) {
            fputs("...", stdout);
            return;
        }
        putchar(is_blank(*text) ? ' ' : *text);
    }
}

const ice_image_table *cli_table_of(const ice_image *image, const char *name) {
    const ice_image_table *const *table = image->tables;
    while (*table && strcmp((*table)->name, name) != 0) table++;
    return *table;
}
