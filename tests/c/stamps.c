/* When a stamp may stand in for a file's contents. The clock and the stamps are the test's own, so
 * this program is linked with the library's insides. */
#include <check.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "io/bytes/kinds.h"

enum { CHANGED = 1000 };

static time_t now, changed;
static ice__run run;
static char path[64];
static int writer;

/* A file system whose times move only when the test says so. */
static int with_test_times(int result, struct stat *status) {
    status->st_mtim = (struct timespec){CHANGED};
    status->st_ctim = (struct timespec){changed};
    return result;
}
static int test_stat(const char *name, struct stat *out) {
    return with_test_times(stat(name, out), out);
}
static int test_fstat(int file, struct stat *out) { return with_test_times(fstat(file, out), out); }
static double test_now(void) { return (double)now; }
static const ice__observer observer = {test_stat, test_fstat, test_now};

static void put(const char *text) {
    ck_assert_int_eq(pwrite(writer, text, strlen(text), 0), strlen(text));
}

static void set_up(void) {
    ck_assert_ptr_null(ice__run_begin(&run, &(ice__settings){.threads = 1, .hash_reads = true}));
    /* The folder for temporary files may be in memory. */
    strcpy(path, "/var/tmp/icefold-stamps-XXXXXX");
    writer = mkstemp(path);
    changed = CHANGED;
    put("abcdef");
}

static void tear_down(void) {
    close(writer);
    unlink(path);
    ice__run_end(&run);
}

static void release(void *file) { ice__file_release(file); }

static ice__file *open_after(time_t seconds) {
    now = changed + seconds;
    ice__file *file = NULL;
    ck_assert_ptr_null(ice__local_open(run.workers, &observer, path, "name", &file));
    ck_assert_ptr_null(ice__arena_defer(&run.arena, release, file));
    return file;
}

static void read_range(ice__file *file, uint64_t offset, size_t length) {
    char bytes[8];
    ck_assert_ptr_null(ice__file_read(file, offset, length, bytes));
}

static bool ledger_is_consistent(ice__file *file, ice__read_record **records, size_t *count) {
    bool consistent = false;
    ck_assert_ptr_null(ice__file_ledger(file, &run.arena, records, count, &consistent));
    return consistent;
}

START_TEST(a_stamp_settles_after_a_quiet_minute) {
    ck_assert(!ice__file_settled(open_after(-100)));
    ck_assert(!ice__file_settled(open_after(59)));
    ck_assert(ice__file_settled(open_after(60)));
    changed += 500; /* setting the modification time back moves the change time */
    ck_assert(!ice__file_settled(open_after(1)));
    run.settings.hash_reads = false;
    ck_assert(!ice__file_settled(open_after(60)));
}
END_TEST

START_TEST(a_stamp_never_settles_in_memory) {
    unlink(path);
    close(writer);
    writer = memfd_create("stamps", 0);
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", writer);
    put("abcdef");
    ck_assert(!ice__file_settled(open_after(3600)));
}
END_TEST

START_TEST(a_file_stands_until_it_changes_or_could_settle) {
    ice__file *young = open_after(1), *older = open_after(2);
    ck_assert(!ice__file_stands(young));
    ck_assert(ice__file_stands(older));
    ice__file *settled = open_after(60);
    ck_assert(!ice__file_stands(older));
    ck_assert(ice__file_stands(settled));
    changed++;
    ck_assert(!ice__file_stands(settled));
}
END_TEST

START_TEST(the_ledger_has_each_range_once_and_notices_other_bytes) {
    ice__file *file = open_after(60);
    read_range(file, 3, 3);
    read_range(file, 0, 2);
    read_range(file, 3, 3);
    ice__read_record *records;
    size_t count;
    ck_assert(ledger_is_consistent(file, &records, &count));
    ck_assert_uint_eq(count, 2);
    ck_assert(records[0].offset == 0 && records[0].length == 2 && records[1].offset == 3);
    ck_assert(ice__digest_equal(records[1].digest, ice__digest_of("def", 3)));

    put("abcdeX"); /* under the same stamp */
    read_range(file, 3, 3);
    ck_assert(!ledger_is_consistent(file, &records, &count));
    ck_assert(!ice__file_settled(file) && !ice__file_stands(file));
}
END_TEST

int main(void) {
    TCase *stamps = tcase_create("stamps");
    tcase_add_checked_fixture(stamps, set_up, tear_down);
    tcase_set_timeout(stamps, 60);
    tcase_add_test(stamps, a_stamp_settles_after_a_quiet_minute);
    tcase_add_test(stamps, a_stamp_never_settles_in_memory);
    tcase_add_test(stamps, a_file_stands_until_it_changes_or_could_settle);
    tcase_add_test(stamps, the_ledger_has_each_range_once_and_notices_other_bytes);
    Suite *suite = suite_create("stamps");
    suite_add_tcase(suite, stamps);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int ran = srunner_ntests_run(runner), failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    printf("%d passed, %d failed\n", ran - failed, failed);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
