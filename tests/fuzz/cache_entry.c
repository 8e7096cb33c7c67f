/* The readers of the cache's files. A chain fills a cache, the input damages that, the chain's file
 * changes, and the chain runs again.
 *
 * The input is a byte each for the chain, the change and whether entries get right checksums again;
 * and then patches of four bytes: a file, a place in it, and a value. Damage must never change the
 * answer. With right checksums it reaches the parsers, and may. */
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cache/entry.h"
#include "chain.h"
#include "fuzz.h"
#include "support.h"

enum { ROWS = 400, MOST_FILES = 32, HEADER_BYTES = 3, PATCH_BYTES = 4, CUT_SHORT = 0x80 };

static const char *const chains[] = {
    "t.group_by(city).agg(n: count(), total: sum(km), far: max(km))",
    "t.group_by(k: mod(id, 97)).agg(total: sum(km), mean: mean(div(km, 8)))",
    "t.group_by(city).agg(a: first(id), z: last(city), kinds: min(km))",
    "t.group_by(city).agg(middle: median(km))",
    "t.select(city, k: mod(id, 5)).distinct()",
    "t.order_by(km, id).limit(3)",
    "t.filter(gt(km, 96))",
    "t.filter(lt(id, 390)).group_by(city).order_by(id).fold(step('n', 0, add(state('n'), km)))",
    "t.join(@cities, city).group_by(size).agg(total: sum(km))",
    "parquet.group_by(city).agg(total: sum(km))",
};

typedef enum change { NONE, APPEND, EDIT, REMOVE, CHANGE_COUNT } change;

static void write_files(change how) {
    static const char *const cities[] = {"Oslo", "Lima", "Llanfairpwllgwyngyll"};
    static const char sizes[] = "city,size\nOslo,1\nLima,2\n";
    char text[ROWS * 64], *end = text + sprintf(text, "id,city,km\n"), parquet[PATH_MAX];
    for (int id = 0; id < ROWS + (how == APPEND ? 20 : 0); id++) {
        if (id == ROWS / 2 && how == REMOVE) continue;
        int km = id == ROWS / 2 && how == EDIT ? 99 : id * 37 % 100;
        end += sprintf(end, "%d,%s,%d\n", id, cities[id % 7 % 3], km);
    }
    (void)fuzz_file("cities.csv", sizes, strlen(sizes));
    const char *trips = fuzz_file("trips.csv", text, (size_t)(end - text));
    snprintf(parquet, sizeof parquet, "%s/trips.parquet", fuzz_folder());
    ice_write_options options = {sizeof options, .row_group_rows = ROWS / 4};
    if (ice_to_parquet(ice_read_csv(fuzz_connection(), trips, NULL), parquet, &options)) abort();
}

static const char *path_of(const char *name) {
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", fuzz_folder(), name);
    return path;
}

static char *answer(ice_connection *connection, const char *chain) {
    named_tables known = {0};
    name_table(&known, "t", ice_read_csv(connection, path_of("trips.csv"), NULL));
    name_table(&known, "cities", ice_read_csv(connection, path_of("cities.csv"), NULL));
    name_table(&known, "parquet", ice_read_parquet(connection, path_of("trips.parquet"), NULL));
    ice_table *table = build_chain(&known, chain);
    char *plan = NULL;
    ice_error_free(ice_explain(table, &plan));
    ice_free(plan);
    char *text = render(ice_collect(table));
    sort_rows(text);
    while (known.count) ice_release(known.tables[--known.count]);
    return text;
}

typedef struct stored_file {
    const char *path;
    char *bytes;
    size_t length;
} stored_file;

/* Names depend on the folder, so an input could not be replayed by them. */
static int compare_files(const void *a, const void *b) {
    const stored_file *x = a, *y = b;
    int order = strcmp(strrchr(x->path, '-'), strrchr(y->path, '-'));
    return order ? order : (x->length > y->length) - (x->length < y->length);
}

static stored_file load(const char *path) {
    FILE *file = fopen(path, "r");
    if (!file || fseek(file, 0, SEEK_END) != 0) abort();
    stored_file stored = {path, .length = (size_t)ftell(file)};
    stored.bytes = malloc(stored.length + 1);
    if (!stored.bytes || pread(fileno(file), stored.bytes, stored.length, 0) < 0) abort();
    fclose(file);
    return stored;
}

static void save(stored_file stored, bool seals) {
    const char *name = strrchr(stored.path, '/') + 1;
    ice__digest key = {0};
    if (sscanf(name, "%16" SCNx64 "%16" SCNx64, &key.high, &key.low) != 2) abort(); /* NOLINT */
    if (seals && strstr(name, "-entry") && stored.length >= sizeof key)
        ice__entry_seal(key, stored.bytes, stored.length);
    (void)fuzz_file(stored.path + strlen(fuzz_folder()) + 1, stored.bytes, stored.length);
    free(stored.bytes);
}

static void damage(const uint8_t *patch, size_t size, bool seals) {
    stored_file files[MOST_FILES];
    glob_t paths;
    if (glob(path_of("cache/*"), 0, NULL, &paths) != 0 || paths.gl_pathc > MOST_FILES) abort();
    for (size_t i = 0; i < paths.gl_pathc; i++) files[i] = load(paths.gl_pathv[i]);
    qsort(files, paths.gl_pathc, sizeof *files, compare_files);
    for (; size >= PATCH_BYTES; size -= PATCH_BYTES, patch += PATCH_BYTES) {
        stored_file *file = &files[patch[0] % CUT_SHORT % paths.gl_pathc];
        if (!file->length) continue;
        size_t place = (size_t)(patch[1] | patch[2] << 8) % file->length;
        file->bytes[place] = (char)patch[3];
        if (patch[0] & CUT_SHORT) file->length = place + 1;
    }
    for (size_t i = 0; i < paths.gl_pathc; i++) save(files[i], seals);
    globfree(&paths);
}

int FUZZ_TARGET(const uint8_t *data, size_t size) {
    if (size < HEADER_BYTES) return 0;
    const char *chain = chains[data[0] % (sizeof chains / sizeof *chains)];
    bool seals = data[2] % 4 != 0;
    remove_tree(path_of("cache"));
    /* Small batches make small blocks, so that this file has several. */
    ice_connection *connection =
        ice_connect(&(ice_options){sizeof(ice_options), .threads = 1, .memory_limit = 256 << 20,
                                   .cache_dir = path_of("cache"), .batch_rows = 2});
    write_files(NONE);
    free(answer(connection, chain));
    damage(data + HEADER_BYTES, size - HEADER_BYTES, seals);
    write_files(data[1] % CHANGE_COUNT);
    char *found = answer(connection, chain), *wanted = answer(fuzz_connection(), chain);
    if (strstr(wanted, "error") || (!seals && strcmp(found, wanted) != 0)) abort();
    free(found);
    free(wanted);
    ice_disconnect(connection);
    return 0;
}
