/* Changes to a data folder. Each is swept with faults, killed at each step that writes, and watched
 * for the order of its syncs. */
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sweep.h"

#define STORE "quick/store"
#define CACHE "quick/cache"
#define REMOTE "quick/remote"
#define OPTIONS                                                                                    \
    { sizeof(ice_options), .threads = 1, .cache_dir = CACHE, .data_dir = STORE }

enum { MOST_PATHS = 256 };

static const char splitfile[] = "FROM EMPTY AS stage\n"
                                "FROM raw IMPORT {SELECT * FROM t WHERE n > 0} AS t\n"
                                "FROM MOUNT csv '{\"path\": \"quick/names.csv\"}' IMPORT names\n"
                                "FROM stage AS out\n"
                                "SQL CREATE TABLE u AS SELECT name, sum(n) AS n\\\n"
                                "    FROM t JOIN names USING (k) GROUP BY name; DROP TABLE names";

static void must(ice_error *error) { ck_assert_msg(!error, "%s", ice_error_text(error)); }

/* ---- The changes ----------------------------------------------------------------------------- */

static ice_error *commit(ice_connection *connection) {
    ice_table *tables[] = {ice_read_csv(connection, "quick/t.csv", NULL),
                           ice_read_csv(connection, "quick/names.csv", NULL)};
    return ice_commit(connection, "raw", (const char *[]){"t", "names"}, tables, 2, "Why", NULL);
}

static ice_error *build(ice_connection *connection) {
    return ice_build(connection, splitfile, NULL, NULL);
}

static ice_error *pull(ice_connection *connection) {
    ice_copy_options options = {sizeof options, REMOTE};
    return ice_image_pull(connection, "raw", &options, NULL);
}

static ice_error *remove_and_clean(ice_connection *connection) {
    ice_error *error = ice_image_remove(connection, "out", 0, NULL);
    return error ? error : ice_image_cleanup(connection, NULL);
}

/* ---- What they start from -------------------------------------------------------------------- */

static char memory_folder[] = "/dev/shm/icefold-tests-XXXXXX";

static void remove_memory_folder(void) { remove_tree(memory_folder); }

/* Making and deleting thousands of folders takes minutes on some disks. */
static void link_to_memory(void) {
    if (access("quick", F_OK) == 0) return;
    remove_tree("quick");
    if (!mkdtemp(memory_folder)) {
        ck_assert_int_eq(mkdir("quick", S_IRWXU), 0);
        return;
    }
    ck_assert_int_eq(atexit(remove_memory_folder), 0);
    ck_assert_int_eq(symlink(memory_folder, "quick"), 0);
}

static void from_nothing(ice_connection *connection) {
    (void)connection;
    link_to_memory();
    remove_tree(STORE);
    remove_tree(CACHE);
    free(scratch_file("quick/t.csv", "k,n\n1,2\n2,3\n"));
    free(scratch_file("quick/names.csv", "k,name\n1,a\n2,b\n"));
}

static void grow(void) { free(scratch_file("quick/t.csv", "k,n\n1,2\n2,3\n1,5\n")); }

static void from_a_commit(ice_connection *connection) {
    from_nothing(connection);
    must(commit(connection));
    grow();
}

static void from_a_build(ice_connection *connection) {
    from_a_commit(connection);
    must(build(connection));
    must(commit(connection));
}

static void from_a_remote(ice_connection *connection) {
    from_a_commit(connection);
    must(commit(connection));
    remove_tree(REMOTE);
    ck_assert_int_eq(rename(STORE, REMOTE), 0);
}

/* ---- Faults ---------------------------------------------------------------------------------- */

static ice_table *read_after(ice_error *error, ice_connection *connection, const char *spec,
                             const char *table) {
    return error ? failed_with(error) : ice_read_image(connection, spec, table);
}

static ice_table *commit_and_compare(ice_connection *connection) {
    ice_images *log = NULL;
    char parent[80];
    ice_error *error = commit(connection);
    if (!error) error = ice_tag(connection, "raw", "v2");
    if (!error) error = ice_image_list(connection, "raw:v2", ICE_IMAGE_LOG, &log);
    if (error) return failed_with(error);
    (void)snprintf(parent, sizeof parent, "raw:%s", log->items[1]->hash);
    ice_images_free(log);
    return ice_image_diff(connection, parent, "raw", "t");
}

static ice_table *rebuild_and_read(ice_connection *connection) {
    ice_build_options options = {sizeof options, .update = true};
    return read_after(ice_rebuild(connection, "out", &options, NULL), connection, "out", "u");
}

static ice_table *pull_and_read(ice_connection *connection) {
    return read_after(pull(connection), connection, "raw", "t");
}

static ice_table *clean_and_read(ice_connection *connection) {
    return read_after(remove_and_clean(connection), connection, "stage", "t");
}

static void is_sound(ice_connection *connection) { must(ice_image_verify(connection, NULL, NULL)); }

const scenario image_scenarios[] = {
    {"image_commit", from_a_commit, commit_and_compare, "k|n|multiplicity\n1|5|1\n", is_sound,
     OPTIONS, .step = 31},
    {"image_build", from_a_build, rebuild_and_read, "name|n\na|7\nb|3\n", is_sound, OPTIONS,
     .step = 149},
    {"image_pull", from_a_remote, pull_and_read, "k|n\n1|2\n2|3\n1|5\n", is_sound, OPTIONS,
     .step = 31},
    {"image_cleanup", from_a_build, clean_and_read, "k|n\n1|2\n2|3\n", is_sound, OPTIONS,
     .step = 43},
    {0},
};

/* ---- Kills ----------------------------------------------------------------------------------- */

static const struct change {
    const char *name;
    void (*prepare)(ice_connection *connection);
    ice_error *(*make)(ice_connection *connection);
} changes[] = {
    {"killed_first_commit", from_nothing, commit},
    {"killed_commit", from_a_commit, commit},
    {"killed_first_build", from_a_commit, build},
    {"killed_build", from_a_build, build},
    {"killed_pull", from_a_remote, pull},
    {"killed_cleanup", from_a_build, remove_and_clean},
};

/* Every image of every repository with its rows, as text for free(). */
static char *state_of(ice_connection *connection) {
    ice_images *images = NULL;
    char *state = NULL, spec[160];
    FILE *out = open_memstream(&state, &(size_t){0});
    is_sound(connection);
    must(ice_image_list(connection, NULL, ICE_IMAGE_ALL, &images));
    for (size_t i = 0; i < images->count; i++) {
        const ice_image *image = images->items[i];
        (void)snprintf(spec, sizeof spec, "%s:%s", image->repository, image->hash);
        fprintf(out, "%s%s\n", spec, image->is_latest ? " latest" : "");
        for (const ice_image_table *const *table = image->tables; *table; table++) {
            char *rows = render(ice_read_image(connection, spec, (*table)->name));
            sort_rows(rows);
            fputs(rows, out);
            free(rows);
        }
    }
    fclose(out);
    ice_images_free(images);
    ck_assert_ptr_null(strstr(state, "error"));
    return state;
}

static void assert_state(ice_connection *connection, const char *expected) {
    char *state = state_of(connection);
    ck_assert_str_eq(state, expected);
    free(state);
}

static ice_connection *connect_in_scratch(void) {
    char *folder = scratch_path("");
    ck_assert_int_eq(chdir(folder), 0);
    free(folder);
    return ice_connect(&(ice_options)OPTIONS);
}

static bool is_killed_at(size_t nth, const struct change *change, ice_connection *connection) {
    pid_t child = fork();
    int status = 0;
    if (!child) {
        arm_fault(KILLED, nth, false);
        _exit(change->make(connection) != NULL);
    }
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
    return status != 0;
}

/* After every other kill a cleanup comes first, and after the rest the change meets the debris. */
START_TEST(a_kill_leaves_the_old_state_or_the_new) {
    const struct change *change = &changes[_i];
    ice_connection *connection = connect_in_scratch();
    change->prepare(connection);
    char *old = state_of(connection);
    must(change->make(connection));
    char *new = state_of(connection);
    size_t nth = 0, new_count = 0;
    for (; change->prepare(connection), is_killed_at(nth, change, connection); nth++) {
        char *state = state_of(connection);
        bool is_new = strcmp(state, new) == 0;
        ck_assert_msg(is_new || strcmp(state, old) == 0, "step %zu left:\n%s", nth, state);
        if (nth % 2) must(ice_image_cleanup(connection, NULL));
        if (!is_new) must(change->make(connection));
        must(ice_image_cleanup(connection, NULL));
        assert_state(connection, new);
        ck_assert_int_eq(rmdir(STORE "/work"), 0); /* it is empty */
        new_count += is_new;
        free(state);
    }
    ck_assert_msg(new_count && new_count < nth, "no kill fell on one side of the change");
    free(old);
    free(new);
    ice_disconnect(connection);
}
END_TEST

/* ---- Syncs ----------------------------------------------------------------------------------- */

/* In the order in which they must reach the disk. The store itself holds `pending`. */
static const char *const folders[] = {"objects", "tables", "images", "store", "repositories"};
enum { FOLDER_COUNT = sizeof folders / sizeof *folders };

static char synced[MOST_PATHS][PATH_MAX];
static size_t synced_count;
static unsigned unsynced_folders; /* a bit for each */

static bool was_synced(const char *path) {
    char real[PATH_MAX];
    ck_assert_ptr_nonnull(realpath(path, real));
    for (size_t i = 0; i < synced_count; i++)
        if (strcmp(synced[i], real) == 0) return true;
    return false;
}

static unsigned bit_of(const char *folder) {
    for (size_t i = 0; i < FOLDER_COUNT; i++)
        if (strcmp(strrchr(folder, '/') + 1, folders[i]) == 0) return 1U << i;
    return 0;
}

/* A file is synced before it gets its name, and so are the folders of all that it refers to. */
static void check_order(const char *path, const char *to) {
    if (!to) {
        unsynced_folders &= ~bit_of(path);
        ck_assert_uint_lt(synced_count, MOST_PATHS);
        (void)snprintf(synced[synced_count++], PATH_MAX, "%s", path);
        return;
    }
    char folder[PATH_MAX];
    (void)snprintf(folder, sizeof folder, "%.*s", (int)(strrchr(to, '/') - to), to);
    unsigned bit = bit_of(folder);
    if (!bit) return;
    ck_assert_msg(was_synced(path) || strstr(path, "/pending/"), "%s was not synced", to);
    ck_assert_msg(!(unsynced_folders & (bit - 1)), "%s came before a sync", to);
    unsynced_folders |= bit;
}

START_TEST(a_change_is_synced_in_order) {
    ice_connection *connection = connect_in_scratch();
    changes[_i].prepare(connection);
    synced_count = 0;
    watch_files(check_order);
    must(changes[_i].make(connection));
    watch_files(NULL);
    ck_assert_uint_gt(synced_count, 0);
    ck_assert_uint_eq(unsynced_folders, 0);
    ice_disconnect(connection);
}
END_TEST

void add_kill_tests(TCase *all, const char *name_part) {
    for (int i = 0; i < (int)(sizeof changes / sizeof *changes); i++) {
        if (!strstr(changes[i].name, name_part)) continue;
        tcase_add_loop_test(all, a_kill_leaves_the_old_state_or_the_new, i, i + 1);
        tcase_add_loop_test(all, a_change_is_synced_in_order, i, i + 1);
    }
}
