#include "base/run.h"

#include <sched.h>
#include <uv.h>

#include "base/poll.h"

/* The hook may have to take an interpreter's lock, so it is asked only this often. */
#define INTERRUPT_CHECK_NANOSECONDS 40000000
#define REPORT_NANOSECONDS 100000000

static ice_error *cancelled(void) {
    static const ice_error error = {
        .status = ICE_CANCELLED, .is_static = true, .text = "the query was cancelled"};
    return (ice_error *)&error;
}

ice_error *ice__run_begin(ice__run *run, const ice__settings *settings) {
    uv_timeval64_t now = {0};
    uv_gettimeofday(&now);
    uint64_t started = uv_hrtime();
    *run = (ice__run){
        .started = started,
        .now = now.tv_sec * 1000000 + now.tv_usec,
        .settings = *settings,
        .arena = {.memory = settings->memory},
        .cancellations_at_start = settings->cancellations ? *settings->cancellations : 0,
        .next_interrupt_check = started + INTERRUPT_CHECK_NANOSECONDS,
        .first_failed_task = SIZE_MAX,
    };
    ICE__NEW(run->workers, &run->arena, settings->threads);
    for (size_t i = 0; i < settings->threads; i++)
        run->workers[i] =
            (ice__worker){.run = run, .index = i, .scratch = {.memory = settings->memory}};
    return NULL;
}

static void report_progress(ice__run *run, bool has_ended) {
    uint64_t now = uv_hrtime();
    if (!has_ended && now < ICE__MAX(run->last_report, run->started) + REPORT_NANOSECONDS) return;
    /* Work may follow the last scan. */
    double fraction = ICE__MIN((double)run->rows_scanned / (double)run->rows_expected, 0.99);
    run->last_report = has_ended ? 0 : now;
    run->settings.progress(run->settings.progress_context,
                           &(ice_progress){(double)(now - run->started) / 1e9,
                                           has_ended ? 1 : fraction, run->bytes_parsed, has_ended});
}

void ice__run_end(ice__run *run) {
    if (run->last_report) report_progress(run, true);
    for (size_t i = 0; run->workers && i < run->settings.threads; i++)
        ice__arena_free(&run->workers[i].scratch);
    ice__arena_free(&run->arena);
    run->workers = NULL;
}

/* uv_hrtime to within a few milliseconds, in a fifth of the time. */
static uint64_t rough_time(void) {
#ifdef CLOCK_MONOTONIC_COARSE
    struct timespec now;
    if (clock_gettime(CLOCK_MONOTONIC_COARSE, &now) == 0)
        return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
#endif
    return uv_hrtime();
}

ice_error *ice__poll(ice__worker *worker) {
    ice__run *run = worker->run;
    const ice__settings *settings = &run->settings;
    if (worker->index == 0 && run->rows_expected) report_progress(run, false);
    if (worker->index == 0 && settings->interrupted && rough_time() > run->next_interrupt_check) {
        if (settings->interrupted(settings->interrupted_context)) run->cancelled = true;
        run->next_interrupt_check = rough_time() + INTERRUPT_CHECK_NANOSECONDS;
    }
    if (settings->cancellations && *settings->cancellations != run->cancellations_at_start)
        run->cancelled = true;
    return run->cancelled || run->first_failed_task < worker->task ? cancelled() : NULL;
}

static _Thread_local ice__worker *working;

ice__worker *ice__worker_here(void) { return working; }

ice_error *ice__poll_here(void) { return working ? ice__poll(working) : NULL; }

ice_error *ice__await(ice__worker *worker, const atomic_size_t *counter, size_t wanted) {
    /* Most waits last microseconds. A long one should leave the core to others. */
    for (size_t tries = 0; *counter < wanted; tries++) {
        if (tries < 256) continue;
        ICE__TRY(ice__poll(worker));
        if (tries < 4096)
            sched_yield();
        else
            uv_sleep(1);
    }
    return NULL;
}

typedef struct task_range {
    ice__run *run;
    ice__task task;
    void *context;
    atomic_size_t next;
    size_t end;
    atomic_flag error_lock;
    ice_error *error;
} task_range;

static void report_failure(task_range *range, size_t task, ice_error *error) {
    while (atomic_flag_test_and_set(&range->error_lock)) sched_yield();
    if (task < range->run->first_failed_task) {
        ice_error *later = range->error;
        range->error = error;
        range->run->first_failed_task = task;
        error = later;
    }
    atomic_flag_clear(&range->error_lock);
    ice_error_free(error);
}

static void claim_tasks(void *context, size_t thread) {
    task_range *range = context;
    ice__worker *worker = &range->run->workers[thread];
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    working = worker;
    while ((worker->task = range->next++) < range->end) {
        size_t task = worker->task;
        ice_error *error = ice__poll(worker);
        if (!error) error = range->task(range->context, worker, task);
        ice__arena_rewind(&worker->scratch, mark);
        if (error) {
            report_failure(range, task, error);
            break;
        }
    }
}

ice_error *ice__parallel(ice__run *run, size_t first, size_t end, ice__task task, void *context) {
    if (first >= end) return NULL;
    task_range range = {run, task, context, first, end, ATOMIC_FLAG_INIT, NULL};
    ice__worker *outer = working; /* a user's function may run a query of its own */
    ice__pool_run(run->settings.pool, ICE__MIN(run->settings.threads, end - first), claim_tasks,
                  &range);
    working = outer;
    run->first_failed_task = SIZE_MAX;
    return range.error;
}
