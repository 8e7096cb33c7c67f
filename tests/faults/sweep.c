#include "sweep.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "plan/table.h"

enum {
    WATCHED_DESCRIPTORS = 64,
    SPILLING_STEP = 13, /* spilling repeats the same calls for each of many files */
};

static const struct fault {
    const char *name;
    fault_kind kind;
    bool lasting;
    const char *message; /* what its error must say; NULL if there may be none */
} faults[] = {
    {"a failed allocation", NO_MEMORY, false, "out of memory"},
    {"memory that stays short", NO_MEMORY, true, "out of memory"},
    {"a failed file operation", BROKEN_FILE, false, "i/o error"},
    {"a disk that stays broken", BROKEN_FILE, true, "i/o error"},
    {"partial reads and writes", PARTIAL_FILE, true, NULL},
};

typedef struct sweeper {
    const scenario *work;
    bool (*agrees)(const scenario *work, char *actual);
    ice_connection *connection;
} sweeper;

ice_table *failed_with(ice_error *error) { return ice__table_failed(error); }

static int open_descriptors(void) {
    int count = 0;
    for (int i = 0; i < WATCHED_DESCRIPTORS; i++) count += fcntl(i, F_GETFD) >= 0;
    return count;
}

/* Takes over the table. Gives NULL if it has the right rows, and else what it has, for free(). */
static char *disagreement(const sweeper *self, ice_table *table) {
    char *actual = render(table);
    if (!self->agrees(self->work, actual)) return actual;
    free(actual);
    return NULL;
}

/* Says whether the work got as far as the nth call. */
static bool run_once(const sweeper *self, const struct fault *fault, size_t nth) {
    const scenario *work = self->work;
    if (work->prepare) work->prepare(self->connection);
    arm_fault(fault->kind, nth, fault->lasting);
    ice_table *chain = work->run(self->connection);
    ice_table *result = ice_collect(ice_retain(chain));
    bool struck = disarm_fault();
    ice_run_stats stats = {sizeof stats};
    ice_last_run(self->connection, &stats);
    if (work->spills && !struck && !stats.bytes_spilled)
        ck_abort_msg("%s does not spill", work->name);

    const char *what = "gave";
    /* Short of memory, the message of a chain that is wrong anyway has "?" for some details. */
    const char *message = ice_error_message(result);
    bool lacks_details = work->is_wrong && fault->kind == NO_MEMORY && *message;
    if (struck && fault->message && (lacks_details || strstr(message, fault->message))) {
        if (work->check_failure) work->check_failure(self->connection);
        ice_release(result);
        result = ice_failed(chain) ? NULL : ice_retain(chain);
        what = "left a table that gives";
    }
    ice_release(chain);
    char *wrong = result ? disagreement(self, result) : NULL;
    if (wrong)
        ck_abort_msg("%s: %s at call %zu %s:\n%.1500s", work->name, fault->name, nth, what, wrong);
    return struck;
}

/* A slow build may try only every so many calls, and a debugger may start at the one that fails. */
static size_t setting(const char *name, size_t otherwise) {
    const char *text = getenv(name);
    return text ? strtoul(text, NULL, 10) : otherwise;
}

void sweep(const scenario *work, bool (*agrees)(const scenario *work, char *actual)) {
    ice_options options = work->options;
    char *folder = scratch_path("");
    ck_assert_int_eq(chdir(folder), 0);
    free(folder);
    options.size = sizeof options;
    options.threads += !options.threads;
    options.no_cache = !options.cache_dir;
    int descriptors = open_descriptors();
    sweeper self = {work, agrees, ice_connect(&options)};
    size_t step = setting("FAULT_STEP", work->spills ? SPILLING_STEP : work->step + !work->step);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        size_t nth = setting("FAULT_FIRST", 0);
        while (run_once(&self, &faults[i], nth)) nth += step;
    }
    ice_disconnect(self.connection);
    ck_assert_msg(open_descriptors() == descriptors, "%s leaves a file open", work->name);
}
