/* The parser of Splitfiles, their printer, and builds on a small repository. */
#include "lang/splitfile/splitfile.h"

#include <stdlib.h>

#include "fuzz.h"
#include "image/builds/mount.h"

static const char *const arguments[] = {"REV", "v1", "N", "2", "ODD", "${REV}\\", NULL};

static bool same_text(const char *a, const char *b) { return a && b ? !strcmp(a, b) : a == b; }

/* Printing may put a blank after SQL. */
static bool same_sql(const char *given, const char *again) {
    size_t length = strlen(given);
    return !strncmp(given, again, length) && (!again[length] || !strcmp(again + length, " "));
}

/* Provenance rests on this. The library prints neither of the other two kinds as they were read. */
static void check_round_trip(ice__arena *arena, const ice__command *command) {
    if (command->kind == ICE__SQL_FILE || command->kind == ICE__MOUNT) return;
    ice__buffer text = {0};
    ice__splitfile file;
    ice__command_format(command, &text);
    if (ice__splitfile_parse(arena, ice__buffer_text(&text), NULL, &file) || file.count != 1)
        abort();
    const ice__command *again = file.commands;
    bool is_same = again->kind == command->kind && same_text(again->source, command->source) &&
                   same_text(again->output, command->output) &&
                   again->import_count == command->import_count &&
                   (!command->body || same_sql(command->body, again->body));
    for (size_t i = 0; is_same && i < command->import_count; i++)
        is_same = same_sql(command->imports[i].table, again->imports[i].table) &&
                  same_text(command->imports[i].alias, again->imports[i].alias);
    if (!is_same) abort();
    ice__buffer_free(&text);
}

static void commit(ice_connection *connection, const char *name, const char *query) {
    ice_table *table = ice_sql(connection, query, NULL);
    if (ice_commit(connection, "shop/raw", &name, &table, 1, NULL, NULL)) abort();
}

/* What a build has made is sound, and its provenance makes it again. */
static void check_built(ice_connection *connection, const ice_image *image) {
    ice_images *again = NULL;
    ice_error *error = ice_image_verify(connection, NULL, NULL);
    if (!error) error = ice_rebuild(connection, image->repository, NULL, &again);
    if (ice_error_status(error) == ICE_MALFORMED) abort();
    if (again && strcmp((*again->items)->hash, image->hash) != 0) abort();
    ice_error_free(error);
    ice_images_free(again);
    for (const ice_image_table *const *table = image->tables; *table; table++)
        fuzz_drain(ice_read_image(connection, image->repository, (*table)->name));
}

static void build(const char *text) {
    ice_connection *connection = fuzz_images("builds");
    ice_build_options options = {sizeof options, "out", arguments};
    ice_images *images = NULL;
    commit(connection, "orders",
           "SELECT * FROM (VALUES (1, 7, 2.5), (2, 8, NULL)) t (id, buyer, x)");
    if (ice_tag(connection, "shop/raw", "v1")) abort();
    commit(connection, "buyers",
           "SELECT * FROM (VALUES (7, 'north'), (8, 'south')) t (id, region)");
    ice_error_free(ice_build(connection, text, &options, &images));
    if (images) check_built(connection, *images->items);
    ice_images_free(images);
    ice_disconnect(connection);
}

int FUZZ_TARGET(const uint8_t *data, size_t size) {
    ice__arena arena = {0};
    ice__splitfile file;
    char *text = fuzz_text(data, size);
    ice_error *error = ice__splitfile_parse(&arena, text, arguments, &file);
    bool can_run = !error; /* a path or a URL that the fuzzer made up is never opened */
    for (size_t i = 0; !error && i < file.count; i++) {
        const ice__command *command = &file.commands[i];
        check_round_trip(&arena, command);
        can_run &= command->kind != ICE__MOUNT && command->kind != ICE__SQL_FILE;
        if (command->kind == ICE__MOUNT)
            ice_error_free(ice__mount_text(&arena, command, &(const char *){0}));
    }
    if (can_run) build(text);
    ice_error_free(error);
    ice__arena_free(&arena);
    free(text);
    return 0;
}
