/* The fifteen ways in which a cache that goes by stamps is known to give stale answers, and files
 * that change in the middle of a query. The linker puts the test's own clock and file system before
 * the library, so times are whole seconds and move only when a test says so. */
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>
#include <uv.h>

#include "cache/entry.h"
#include "chain.h"
#include "support.h"

enum { MOST_FILES = 8, MINUTE = 60, FAILED = -1 };

/* ---- The clock and the file system ----------------------------------------------------------- */

typedef struct stamp {
    ino_t inode, shown_inode;
    time_t modified, changed;
} stamp;

static struct {
    time_t now, lag; /* by which the file system's clock is behind */
    long type;
    dev_t device;
    stamp stamps[MOST_FILES];
    size_t syncs;
    struct stat remembered; /* what `stat` gives for that inode, as an attribute cache would */
    void (*before_sync)(void), (*before_read)(void);
    int reads_to_go;
} world;

static stamp *stamp_for(ino_t inode) {
    stamp *found = world.stamps;
    while (found->inode && found->inode != inode) found++;
    return found;
}

static int with_test_stamp(int result, struct stat *status) {
    const stamp *known = result ? NULL : stamp_for(status->st_ino);
    if (!known || !known->inode) return result;
    status->st_dev = world.device;
    status->st_ino = known->shown_inode;
    status->st_mtim = (struct timespec){known->modified};
    status->st_ctim = (struct timespec){known->changed};
    return 0;
}

static void fire(void (**hook)(void)) {
    void (*action)(void) = *hook;
    *hook = NULL;
    if (action) action();
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)
 */
#define WRAP(Result, name, ...)                                                                    \
    Result __real_##name(__VA_ARGS__), __wrap_##name(__VA_ARGS__);                                 \
    Result __wrap_##name(__VA_ARGS__)

WRAP(int, clock_gettime, clockid_t clock, struct timespec *out) {
    if (clock != CLOCK_REALTIME) return __real_clock_gettime(clock, out);
    *out = (struct timespec){world.now};
    return 0;
}

WRAP(int, uv_gettimeofday, uv_timeval64_t *out) {
    *out = (uv_timeval64_t){world.now};
    return 0;
}

WRAP(int, fstat64, int file, struct stat *out) {
    return with_test_stamp(__real_fstat64(file, out), out);
}

WRAP(int, stat64, const char *path, struct stat *out) {
    int result = with_test_stamp(__real_stat64(path, out), out);
    if (!result && out->st_ino == world.remembered.st_ino) *out = world.remembered;
    return result;
}

WRAP(int, fstatfs64, int file, struct statfs *out) {
    (void)file;
    *out = (struct statfs){.f_type = world.type};
    return 0;
}

WRAP(int, fdatasync, int file) {
    (void)file;
    fire(&world.before_sync);
    world.syncs++;
    return 0;
}

WRAP(int, sync_file_range, int file, off_t offset, off_t length, unsigned flags) {
    ck_assert(!offset && !length && flags & SYNC_FILE_RANGE_WAIT_AFTER);
    return world.type == OVERLAYFS_SUPER_MAGIC ? 0 : __wrap_fdatasync(file);
}

/* Counts the reads of the tests' own files. */
WRAP(ssize_t, pread64, int file, void *bytes, size_t length, off_t offset) {
    struct stat status;
    if (world.before_read && __real_fstat64(file, &status) == 0 &&
        stamp_for(status.st_ino)->inode && !world.reads_to_go--)
        fire(&world.before_read);
    return __real_pread64(file, bytes, length, offset);
}

static stamp *stamp_of(const char *name) {
    struct stat status;
    ck_assert_int_eq(__real_stat64(name, &status), 0);
    stamp *found = stamp_for(status.st_ino);
    ck_assert(found < world.stamps + MOST_FILES - 1);
    if (!found->inode) found->inode = found->shown_inode = status.st_ino;
    return found;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses) */

/* Writes without moving a time. */
static void store(const char *name, const char *mode, const char *text) {
    FILE *file = fopen(name, mode);
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static stamp *touch(const char *name) {
    stamp *own = stamp_of(name);
    own->modified = own->changed = world.now - world.lag;
    return own;
}

static stamp *put(const char *name, const char *text) {
    store(name, "w", text);
    return touch(name);
}

static void append(const char *name, const char *text) {
    store(name, "a", text);
    touch(name);
}

static void set_up(void) {
    char *folder = scratch_path("XXXXXX");
    ck_assert(mkdtemp(folder) && chdir(folder) == 0);
    free(folder);
    memset(&world, 0, sizeof world);
    world.now = 1800000000;
    world.type = EXT4_SUPER_MAGIC;
}

/* ---- Queries --------------------------------------------------------------------------------- */

#define ONE "k,n\na,1\nb,10\n"
#define TWO "k,n\na,2\nb,10\n"
#define TOTAL "t.agg(total: sum(n))"

static ice_run_stats stats = {sizeof stats};

static ice_connection *connect_to_cache(void) {
    return ice_connect(
        &(ice_options){sizeof(ice_options), .threads = 1, .cache_dir = "cache", .batch_rows = 1});
}

/* Takes over a table of one number. */
static int64_t value_of(ice_table *table) {
    int64_t value = FAILED;
    table = ice_collect(table);
    if (!ice_failed(table)) ck_assert(ice_get_i64(table, 0, 0, &value));
    ice_release(table);
    return value;
}

static ice_table *chain_over(ice_connection *connection, const char *path, const char *chain,
                             const ice_csv_options *options) {
    named_tables known = {0};
    name_table(&known, "t", ice_read_csv(connection, path, options));
    ice_table *table = build_chain(&known, chain);
    ice_release(known.tables[0]);
    return table;
}

static int64_t ask(const char *path, const char *chain, const ice_csv_options *options) {
    ice_connection *connection = connect_to_cache();
    int64_t value = value_of(chain_over(connection, path, chain, options));
    ice_last_run(connection, &stats);
    ice_disconnect(connection);
    return value;
}

static int64_t total(const char *path) { return ask(path, TOTAL, NULL); }

static bool is_trusted(const char *path, int64_t wanted) {
    ck_assert_int_eq(total(path), wanted);
    return stats.bytes_parsed + stats.bytes_verified == 0;
}

/* Leaves a stored answer that rests on stamps alone. */
static void settle(const char *path, int64_t wanted) {
    world.now += MINUTE;
    ck_assert_int_eq(total(path), wanted);
    ck_assert(is_trusted(path, wanted));
}

/* ---- Settling -------------------------------------------------------------------------------- */

START_TEST(a_stamp_settles_by_being_hashed_after_a_quiet_minute) {
    put("a.csv", ONE);
    world.now -= 100;
    ck_assert_int_eq(total("a.csv"), 11);
    world.now += 100 + MINUTE - 1;
    ck_assert(!is_trusted("a.csv", 11) && !is_trusted("a.csv", 11) && world.syncs == 0);
    world.now++;
    ck_assert(!is_trusted("a.csv", 11) && stats.bytes_parsed == 0);
    ck_assert(is_trusted("a.csv", 11));
    ck_assert_uint_eq(world.syncs, 1);
}
END_TEST

START_TEST(a_table_that_is_kept_settles_too) {
    put("a.csv", ONE);
    world.now += 2;
    ice_connection *connection = connect_to_cache();
    ice_table *table = chain_over(connection, "a.csv", TOTAL, NULL);
    for (int turn = 0; turn < 3; turn++, world.now += MINUTE) {
        ck_assert_int_eq(value_of(ice_retain(table)), 11);
        ice_last_run(connection, &stats);
        ck_assert_int_eq(stats.bytes_verified > 0, turn == 1);
    }
    ice_release(table);
    ice_disconnect(connection);
}
END_TEST

START_TEST(a_new_file_costs_nothing_for_the_settled_ones) {
    put("a.csv", ONE);
    put("b.csv", ONE);
    settle("*.csv", 22);
    for (int turn = 0; turn < 2; turn++) {
        put(turn ? "d.csv" : "c.csv", TWO);
        ck_assert_int_eq(total("*.csv"), 34 + 12 * turn);
        ck_assert_uint_eq(stats.bytes_parsed, strlen(TWO));
        ck_assert_uint_le(stats.bytes_verified, turn * strlen(TWO));
    }
    ck_assert_uint_eq(world.syncs, 2);
}
END_TEST

/* ---- The fifteen failures -------------------------------------------------------------------- */

START_TEST(failure_1_an_edit_keeps_the_size_and_the_mtime) {
    time_t before = put("a.csv", ONE)->modified;
    settle("a.csv", 11);
    put("a.csv", TWO)->modified = before;
    world.now += MINUTE;
    ck_assert_int_eq(total("a.csv"), 12);
}
END_TEST

START_TEST(failure_2_a_second_write_lands_in_the_same_tick) {
    put("a.csv", ONE);
    ice_connection *connection = connect_to_cache();
    ice_table *kept = chain_over(connection, "a.csv", TOTAL, NULL);
    ck_assert_int_eq(value_of(ice_retain(kept)), 11);
    put("a.csv", TWO);
    world.now += (time_t)60 * MINUTE; /* a stamp does not settle by ageing */
    ck_assert_int_eq(_i ? value_of(ice_retain(kept)) : total("a.csv"), 12);
    ice_release(kept);
    ice_disconnect(connection);
}
END_TEST

START_TEST(failure_3_a_copy_brings_an_older_mtime) {
    put("a.csv", ONE);
    settle("a.csv", 11);
    put("a.csv", TWO)->modified = 1000;
    ck_assert_int_eq(total("a.csv"), 12);
    ck_assert(!is_trusted("a.csv", 12)); /* it is not quiet just because its mtime is old */
}
END_TEST

START_TEST(failure_4_another_file_takes_the_path_or_the_inode) {
    stamp first = *put("a.csv", ONE);
    put("same_times", TWO);
    settle("a.csv", 11);
    ck_assert_int_eq(link("a.csv", "keeps_its_inode") | rename("same_times", "a.csv"), 0);
    settle("a.csv", 12);

    stamp *reborn = put("same_inode", ONE);
    reborn->shown_inode = stamp_of("a.csv")->inode;
    reborn->modified = first.modified;
    ck_assert_int_eq(rename("same_inode", "a.csv"), 0);
    ck_assert_int_eq(total("a.csv"), 11);
}
END_TEST

START_TEST(failure_5_a_link_is_retargeted) {
    ck_assert_int_eq(mkdir("old", 0700) | mkdir("new", 0700), 0);
    put("old/a.csv", ONE);
    put("new/a.csv", TWO);
    const char *link = _i ? "now" : "a.csv", *path = _i ? "now/a.csv" : "a.csv";
    ck_assert_int_eq(symlink(_i ? "old" : "old/a.csv", link), 0);
    settle(path, 11);
    ck_assert(unlink(link) == 0 && symlink(_i ? "new" : "new/a.csv", link) == 0);
    ck_assert_int_eq(total(path), 12);
}
END_TEST

START_TEST(failure_6_a_glob_gains_or_loses_a_file) {
    ck_assert_int_eq(total("*.csv"), FAILED);
    put("b.csv", ONE);
    put("as_old", TWO);
    settle("*.csv", 11);
    ck_assert_int_eq(rename("as_old", "a.csv"), 0);
    settle("*.csv", 23);
    put("b.csv", TWO);
    settle("*.csv", 24);
    ck_assert_int_eq(unlink("b.csv"), 0);
    settle("*.csv", 12);
    ck_assert_int_eq(unlink("a.csv"), 0);
    ck_assert_int_eq(total("*.csv"), FAILED);
}
END_TEST

enum { ROWS = 150, SAME_TAIL = 40 };

/* Rows of one length. All versions end alike, so that a longer one looks like an append. */
static int64_t write_version(const char *name, const char *mode, int digit, int rows) {
    char text[4096], *end = stpcpy(text, "k,n\n");
    int64_t sum = 0;
    for (int row = 0; row < rows; row++) {
        int n = row < ROWS - SAME_TAIL ? digit : 1;
        end += sprintf(end, "key%d,%d\n", 100 + row, n);
        sum += n;
    }
    store(name, mode, text);
    touch(name);
    return sum;
}

static int64_t halfway_total, later_total;
static void truncate_file(void) { later_total = write_version("a.csv", "w", 1, ROWS / 2); }
static void overwrite_file(void) { later_total = write_version("a.csv", "r+", 2, ROWS); }
static void lengthen_file(void) { later_total = write_version("a.csv", "r+", 1, ROWS + 9); }
static void edit_and_lengthen(void) {
    halfway_total = write_version("a.csv", "r+", 2, ROWS);
    later_total = write_version("a.csv", "r+", 2, ROWS + 9);
}
static void replace_file(void) {
    later_total = write_version("other", "w", 2, ROWS);
    ck_assert_int_eq(rename("other", "a.csv"), 0);
}

static void (*const changes[])(void) = {truncate_file, overwrite_file, lengthen_file,
                                        edit_and_lengthen, replace_file};
enum { CHANGES = sizeof changes / sizeof *changes };

/* Before each read in turn, of a first run or of a refresh. */
START_TEST(failure_7_the_file_changes_during_the_read) {
    static const char chain[] = "t.group_by(k).agg(n: sum(n)).agg(total: sum(n))";
    for (int reads = 0; !world.before_read; reads++) {
        remove_tree("cache");
        memset(world.stamps, 0, sizeof world.stamps);
        if (_i >= CHANGES) {
            int64_t shorter = write_version("a.csv", "w", 1, ROWS - 20);
            ck_assert_int_eq(ask("a.csv", chain, NULL), shorter);
        }
        int64_t earlier = write_version("a.csv", "w", 1, ROWS);
        world.now += MINUTE;
        world.before_read = changes[_i % CHANGES];
        world.reads_to_go = reads;
        int64_t found = ask("a.csv", chain, NULL);
        if (world.before_read) {
            ck_assert(found == earlier && reads > 4);
            break;
        }
        bool may_fail = changes[_i % CHANGES] != lengthen_file;
        ck_assert_msg(found == earlier || found == later_total ||
                          (halfway_total && found == halfway_total) ||
                          (may_fail && found == FAILED),
                      "%" PRId64 " after %d reads", found, reads);
        world.now += MINUTE;
        ck_assert_int_eq(ask("a.csv", chain, NULL), later_total);
        ck_assert_int_eq(total("a.csv"), later_total);
        write_version("a.csv", "w", 1, ROWS);
        ck_assert_int_eq(ask("a.csv", chain, NULL), earlier);
    }
}
END_TEST

START_TEST(failure_8_the_last_line_grows) {
    static const struct {
        const char *start, *rest;
        int64_t before, after;
    } lines[] = {{"n,k\n1,a\n12,b", "c\n", 15, 16},
                 {"k,n\na,1\nb,12", "3\n", 15, 126},
                 {"k,n\r\na,1\r\nb,12\r", "\nc,3\r\n", 15, 19},
                 {"n,k\n1,a\n12,\"b\n", "c\"\n", FAILED, 17},
                 {"n,k\n1,a\n12,\xc3", "\xa9\n", FAILED, 15}};
    static const char chain[] = "t.agg(total: sum(add(n, length(k))))";
    put("a.csv", lines[_i].start);
    world.now += MINUTE;
    ck_assert_int_eq(ask("a.csv", chain, NULL), lines[_i].before);
    append("a.csv", lines[_i].rest);
    ck_assert_int_eq(ask("a.csv", chain, NULL), lines[_i].after);
}
END_TEST

START_TEST(failure_9_a_rotated_log_looks_like_a_longer_one) {
    ice_csv_options options = {sizeof options, .files = &(ice_file_options){.append_only = _i}};
    int64_t old = write_version("a.csv", "w", 1, ROWS);
    world.now += MINUTE;
    ck_assert_int_eq(ask("a.csv", TOTAL, &options), old);
    edit_and_lengthen();
    ck_assert_int_eq(ask("a.csv", TOTAL, &options), later_total);
}
END_TEST

START_TEST(failure_10_the_clock_and_random_numbers_are_not_frozen) {
    static const char clock[] = "t.agg(at: max(add(n, epoch_seconds(now()))))";
    static const char dice[] = "t.group_by(k).agg(r: median(random())).agg(r: max(r))"
                               ".select(r: cast(mul(r, 1e15), 'int64'))";
    put("a.csv", ONE);
    for (int turn = 0; turn < 3; turn++, world.now += MINUTE)
        ck_assert_int_eq(ask("a.csv", clock, NULL), world.now + 10);
    ck_assert_int_ne(ask("a.csv", dice, NULL), ask("a.csv", dice, NULL));
}
END_TEST

START_TEST(failure_11_zones_and_reader_options_are_in_the_key) {
    static const char hour[] = "t.agg(hour: max(hour(to_local(at, 'Here'))))";
    static const char instant[] = "t.agg(at: max(epoch_seconds(at)))";
    put("a.csv", "at,n\n1970-01-01 00:00:07,5\n");
    world.now += MINUTE;
    setenv("TZDIR", ".", 1);
    ck_assert_int_eq(symlink("/usr/share/zoneinfo/Asia/Tokyo", "Here"), 0);
    ck_assert_int_eq(ask("a.csv", hour, NULL), 9);
    ck_assert(unlink("Here") == 0 && symlink("/usr/share/zoneinfo/Asia/Dubai", "Here") == 0);
    ck_assert_int_eq(ask("a.csv", hour, NULL), 4);

    ck_assert_int_eq(ask("a.csv", instant, NULL), 7);
    setenv("TZ", "JST-9", 1);
    tzset();
    ck_assert(ask("a.csv", instant, NULL) == 7 && stats.nodes_reused);
    remove_tree("cache");
    ck_assert_int_eq(ask("a.csv", instant, NULL), 7);

    ice_csv_options headless = {sizeof headless, .header = ICE_NO};
    ck_assert_int_eq(ask("a.csv", "t.agg(n: count())", NULL), 1);
    ck_assert_int_eq(ask("a.csv", "t.agg(n: count())", &headless), 2);
}
END_TEST

/* Gives each entry another version, or the same, and the checksum that goes with that. */
static void rewrite_entries(char difference) {
    glob_t paths;
    ck_assert_int_eq(glob("cache/*-entry", 0, NULL, &paths), 0);
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        char bytes[4096];
        ice__digest key = {0};
        int file = open(paths.gl_pathv[i], O_RDWR | O_CLOEXEC);
        ssize_t length = read(file, bytes, sizeof bytes);
        /* NOLINTNEXTLINE(cert-err34-c) */
        ck_assert_int_eq(
            sscanf(paths.gl_pathv[i], "cache/%16" SCNx64 "%16" SCNx64, &key.high, &key.low), 2);
        bytes[sizeof key] = (char)(bytes[sizeof key] ^ difference);
        ice__entry_seal(key, bytes, (size_t)length);
        ck_assert(pwrite(file, bytes, (size_t)length, 0) == length && close(file) == 0);
    }
    globfree(&paths);
}

START_TEST(failure_12_another_version_wrote_the_entries) {
    put("a.csv", ONE);
    settle("a.csv", 11);
    rewrite_entries(0);
    ck_assert(is_trusted("a.csv", 11));
    rewrite_entries(1);
    ck_assert(total("a.csv") == 11 && stats.bytes_parsed == strlen(ONE));
    ck_assert(is_trusted("a.csv", 11));
}
END_TEST

START_TEST(failure_13_a_server_has_its_own_clock_and_stat_is_stale) {
    put("a.csv", ONE);
    settle("a.csv", 11);
    world.device++; /* mounted again */
    ck_assert(total("a.csv") == 11 && stats.bytes_parsed == 0);

    world.type = NFS_SUPER_MAGIC;
    ice_connection *connection = connect_to_cache();
    ice_table *kept = chain_over(connection, "a.csv", TOTAL, NULL);
    ck_assert_int_eq(value_of(ice_retain(kept)), 11);
    ck_assert_int_eq(stat("a.csv", &world.remembered), 0);
    put("a.csv", TWO);
    ck_assert_int_eq(value_of(kept), 12);
    ice_disconnect(connection);

    for (world.lag = -3600; world.lag <= 3600; world.lag += 7200) {
        put("a.csv", ONE);
        ck_assert_int_eq(total("a.csv"), 11);
        put("a.csv", TWO);
        ck_assert_int_eq(total("a.csv"), 12);
    }
}
END_TEST

static void store_to_dirty_page(void) { store("a.csv", "r+", "n,k"); }

START_TEST(failure_14_a_store_to_a_dirty_page_moves_no_time) {
    put("a.csv", "k,n\n1,20\n");
    world.now += MINUTE;
    world.type = (long[]){EXT4_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC, TMPFS_MAGIC}[_i];
    bool can_settle = world.type != TMPFS_MAGIC;
    /* On disk that can happen up to the sync, which comes after the header has been read. */
    world.before_sync = store_to_dirty_page;
    int64_t found = total("a.csv");
    ck_assert(found == 20 || found == 1);
    ck_assert_uint_eq(world.syncs, can_settle);
    fire(&world.before_sync);
    ck_assert_int_eq(total("a.csv"), 1);
    ck_assert_int_eq(is_trusted("a.csv", 1), can_settle);
}
END_TEST

static ice_connection *running;
static void cancel(void) { ice_cancel(running); }

START_TEST(failure_15_a_run_fails_or_is_interrupted) {
    put("a.csv", ONE);
    settle("a.csv", 11);
    append("a.csv", "c,100\nd,1,1\n");
    ck_assert(total("a.csv") == FAILED && total("a.csv") == FAILED);

    int64_t wanted = write_version("a.csv", "w", 3, ROWS);
    world.now += MINUTE;
    size_t stopped = 0;
    for (int reads = 0; !world.before_read; reads++) {
        remove_tree("cache");
        running = connect_to_cache();
        world.before_read = cancel;
        world.reads_to_go = reads;
        stopped += value_of(chain_over(running, "a.csv", TOTAL, NULL)) == FAILED;
        ice_disconnect(running);
        if (!world.before_read) ck_assert_int_eq(total("a.csv"), wanted);
    }
    ck_assert_uint_gt(stopped, 2);
}
END_TEST

int main(void) {
    TCase *stamps = tcase_create("stamps");
    tcase_add_checked_fixture(stamps, set_up, NULL);
    tcase_set_timeout(stamps, 120);
    tcase_add_test(stamps, a_stamp_settles_by_being_hashed_after_a_quiet_minute);
    tcase_add_test(stamps, a_table_that_is_kept_settles_too);
    tcase_add_test(stamps, a_new_file_costs_nothing_for_the_settled_ones);
    tcase_add_test(stamps, failure_1_an_edit_keeps_the_size_and_the_mtime);
    tcase_add_loop_test(stamps, failure_2_a_second_write_lands_in_the_same_tick, 0, 2);
    tcase_add_test(stamps, failure_3_a_copy_brings_an_older_mtime);
    tcase_add_test(stamps, failure_4_another_file_takes_the_path_or_the_inode);
    tcase_add_loop_test(stamps, failure_5_a_link_is_retargeted, 0, 2);
    tcase_add_test(stamps, failure_6_a_glob_gains_or_loses_a_file);
    tcase_add_loop_test(stamps, failure_7_the_file_changes_during_the_read, 0, 2 * CHANGES);
    tcase_add_loop_test(stamps, failure_8_the_last_line_grows, 0, 5);
    tcase_add_loop_test(stamps, failure_9_a_rotated_log_looks_like_a_longer_one, 0, 2);
    tcase_add_test(stamps, failure_10_the_clock_and_random_numbers_are_not_frozen);
    tcase_add_test(stamps, failure_11_zones_and_reader_options_are_in_the_key);
    tcase_add_test(stamps, failure_12_another_version_wrote_the_entries);
    tcase_add_test(stamps, failure_13_a_server_has_its_own_clock_and_stat_is_stale);
    tcase_add_loop_test(stamps, failure_14_a_store_to_a_dirty_page_moves_no_time, 0, 3);
    tcase_add_test(stamps, failure_15_a_run_fails_or_is_interrupted);
    Suite *suite = suite_create("stamps");
    suite_add_tcase(suite, stamps);
    return run_tests(srunner_create(suite));
}
