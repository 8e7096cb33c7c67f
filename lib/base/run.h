/* One query's resources, and parallel work within it. */
#pragma once

#include <stdatomic.h>

#include "base/arena.h"
#include "base/isa.h"
#include "base/pool.h"

/* No batch has more rows than this. */
#define ICE__MAX_BATCH_ROWS 2048

/* What a connection lends to each of its runs. */
typedef struct ice__settings {
    ice__memory *memory;
    ice__pool *pool;
    size_t threads;
    ice__isa isa;
    /* Tests make batches tiny, so morsels and blocks are sized as multiples of this. */
    size_t batch_rows;
    const char *temp_dir;
    bool hash_reads; /* whether the cache is on, so that files note what is read from them */
    const atomic_uint *cancellations; /* a run stops when this changes */
    bool (*interrupted)(void *context);
    void *interrupted_context;
    void (*progress)(void *context, const ice_progress *progress);
    void *progress_context;
} ice__settings;

typedef struct ice__run ice__run;

/* One thread's part in a run. Operators keep per-thread state in arrays indexed by `index`. */
typedef struct ice__worker {
    ice__run *run;
    size_t index;       /* below settings.threads */
    size_t task;        /* the task in hand; while a stream is drained, its morsel */
    ice__arena scratch; /* rewound after each task, and by a producer after each batch */
    char apart[64];     /* keeps neighbours off this worker's cache lines */
} ice__worker;

struct ice__run {
    ice__settings settings;
    ice__arena arena;     /* lives as long as the run; for the calling thread, outside tasks */
    ice__worker *workers; /* the first is the calling thread's */
    atomic_uint_fast64_t bytes_parsed, bytes_verified, bytes_spilled;

    int64_t now;       /* microseconds since 1970 when it began */
    bool syncs_output; /* the file that it writes replaces one that it reads */

    /* For reports of progress, which a run only makes once it expects rows. Both are estimates. */
    uint64_t rows_expected;
    atomic_uint_fast64_t rows_scanned;
    uint64_t started, last_report; /* nanoseconds; the second is 0 until there has been one */

    unsigned cancellations_at_start;
    uint64_t next_interrupt_check;
    atomic_bool cancelled;
    atomic_size_t first_failed_task;
};

ICE__MUST_USE ice_error *ice__run_begin(ice__run *run, const ice__settings *settings);
/* Also after a failed ice__run_begin. */
void ice__run_end(ice__run *run);

/* The rows of a morsel, for a stream that is free to choose. */
static inline size_t ice__morsel_rows(const ice__run *run) { return run->settings.batch_rows * 32; }

typedef ice_error *(*ice__task)(void *context, ice__worker *worker, size_t task);

/* Runs the tasks first..end-1 on the run's threads. They start in rising order, so a task may wait
 * for an earlier one. Of several errors the earliest task's is returned. Tasks do not nest. */
ICE__MUST_USE ice_error *ice__parallel(ice__run *run, size_t first, size_t end, ice__task task,
                                       void *context);

/* Fails if the query was cancelled or an earlier task failed. It is checked before each task, and
 * a task that can last over about 50 ms calls it too. */
ICE__MUST_USE ice_error *ice__poll(ice__worker *worker);

/* Waits until earlier tasks have raised `counter` to `wanted`, or ice__poll fails. */
ICE__MUST_USE ice_error *ice__await(ice__worker *worker, const atomic_size_t *counter,
                                    size_t wanted);
