#include "fuzz.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support.h"

/* A few bytes can honestly stand for billions of rows. */
enum { MOST_ROWS = 20000, SHOWN_ROWS = 200, MOST_POLLS = 100 };

static ice_connection *connection;
static char folder[PATH_MAX];

ice_connection *fuzz_connection(void) {
    if (!connection)
        connection = ice_connect(&(ice_options){sizeof(ice_options), .threads = 1,
                                                .memory_limit = 256 << 20, .no_cache = true});
    return connection;
}

static void remove_folder(void) { remove_tree(folder); }

const char *fuzz_folder(void) {
    if (*folder) return folder;
    snprintf(folder, sizeof folder, "%s/icefold-fuzz-XXXXXX",
             access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp");
    if (!mkdtemp(folder) || atexit(remove_folder) != 0) abort();
    return folder;
}

const char *fuzz_file(const char *name, const void *data, size_t size) {
    static char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", fuzz_folder(), name);
    FILE *file = fopen(path, "w");
    if (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0) abort();
    return path;
}

char *fuzz_text(const uint8_t *data, size_t size) {
    char *text = calloc(size + 1, 1);
    if (!text) abort();
    return memcpy(text, data, size);
}

void fuzz_drain(ice_table *table) {
    char *text = NULL;
    table = ice_collect(ice_head(table, MOST_ROWS));
    if (!ice_failed(table)) ice_error_free(ice_format(table, SHOWN_ROWS, &text));
    ice_free(text);
    ice_release(table);
}

static bool has_run_long(void *polls) { return ++*(size_t *)polls > MOST_POLLS; }

ice_connection *fuzz_images(const char *name) {
    static size_t polls;
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", fuzz_folder(), name);
    remove_tree(path);
    polls = 0;
    return ice_connect(&(ice_options){sizeof(ice_options), .threads = 1, .memory_limit = 256 << 20,
                                      .no_cache = true, .interrupted = has_run_long,
                                      .interrupted_context = &polls, .data_dir = path});
}
