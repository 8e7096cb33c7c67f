/* The readers of manifests. The input, under a first line with the right checksum, takes the place
 * of one manifest of a small data folder: the kind that it looks like. */
#include "image/manifest.h"

#include <stdio.h>
#include <stdlib.h>

#include "fuzz.h"

#define SPLITFILE "FROM raw IMPORT t\nSQL CREATE TABLE u AS SELECT s, sum(n) AS n FROM t GROUP BY s"

enum { NAME_ROOM = 128 };

static ice_images *fill(ice_connection *connection) {
    ice_images *built = NULL;
    ice_table *table =
        ice_sql(connection, "SELECT * FROM (VALUES (1, 'a'), (2, 'a')) t (n, s)", NULL);
    ice_build_options options = {sizeof options, "out"};
    if (ice_commit(connection, "raw", &(const char *){"t"}, &table, 1, NULL, NULL) ||
        ice_build(connection, SPLITFILE, &options, &built))
        abort();
    return built;
}

static void replace_manifest(const ice_image *built, const char *text) {
    char name[NAME_ROOM] = "store/repositories/out.json", *whole = NULL;
    if (strstr(text, "\"columns\""))
        snprintf(name, sizeof name, "store/tables/%s.json",
                 built->tables[strstr(text, "\"recipe\"") != NULL]->hash);
    else if (!strstr(text, "\"latest\""))
        snprintf(name, sizeof name, "store/images/%s.json", built->hash);
    ice__hash checksum = ice__digest_digits(ice__digest_of(text, strlen(text)));
    if (asprintf(&whole, "{\"format\": 1, \"checksum\": \"%s\",\n%s", checksum.text, text) < 0)
        abort();
    (void)fuzz_file(name, whole, strlen(whole));
    free(whole);
}

/* Nothing here follows a path that a manifest names, as a rebuild or a bare pull would. */
static void use(ice_connection *connection, const ice_image *built) {
    char *text = NULL, remote[NAME_ROOM];
    for (int which = ICE_IMAGE_ITSELF; which <= ICE_IMAGE_ALL; which++) {
        ice_images *images = NULL;
        ice_error_free(ice_image_list(connection, "out", (ice_image_set)which, &images));
        ice_images_free(images);
    }
    for (const ice_image_table *const *table = built->tables; *table; table++) {
        fuzz_drain(ice_read_image(connection, "out", (*table)->name));
        fuzz_drain(ice_image_diff(connection, "raw", "out", (*table)->name));
    }
    ice_error_free(ice_image_splitfile(connection, "out", &text));
    ice_free(text);
    ice_error_free(ice_image_verify(connection, NULL, NULL));
    ice_disconnect(fuzz_images("remote"));
    snprintf(remote, sizeof remote, "%s/remote", fuzz_folder());
    ice_error_free(ice_image_push(connection, "out",
                                  &(ice_copy_options){sizeof(ice_copy_options), remote}, NULL));
    ice_build_options options = {sizeof options, "other"};
    ice_error_free(
        ice_build(connection, "FROM out\nSQL DELETE FROM u WHERE n > 2", &options, NULL));
    ice_error_free(ice_image_remove(connection, "out:latest", ICE_REMOVE_FORCE, NULL));
    ice_error_free(ice_image_cleanup(connection, NULL));
}

int FUZZ_TARGET(const uint8_t *data, size_t size) {
    char *text = fuzz_text(data, size);
    ice_connection *connection = fuzz_images("store");
    ice_images *built = fill(connection);
    replace_manifest(*built->items, text);
    use(connection, *built->items);
    ice_images_free(built);
    ice_disconnect(connection);
    free(text);
    return 0;
}
