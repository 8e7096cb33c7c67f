#include "base/pool.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>
#include <uv.h>

#include "base/poll.h"

/* Plans nest as deep as ICE__MAX_PLAN_DEPTH, and a batch goes down and up through all of it. */
#define STACK_BYTES ((size_t)16 << 20)
#define POLL_NANOSECONDS 20000000

/* The threads of one process. A forked child has none of them, and their lock may be held for
 * good, so it leaves the crew as it is and hires another. */
typedef struct crew {
    pid_t process;
    uv_mutex_t lock;
    uv_cond_t work_posted, work_done;
    void (*job)(void *context, size_t thread);
    void *context;
    size_t seats, seats_taken, working;
    bool stopping;
    size_t thread_count;
    uv_thread_t threads[];
} crew;

struct ice__pool {
    size_t threads;
    atomic_int user; /* the process whose thread has the pool, or 0 */
    crew *crew;
};

static void work(void *argument) {
    crew *self = argument;
    uv_mutex_lock(&self->lock);
    while (!self->stopping) {
        if (self->seats_taken >= self->seats) {
            uv_cond_wait(&self->work_posted, &self->lock);
            continue;
        }
        size_t seat = ++self->seats_taken;
        self->working++;
        uv_mutex_unlock(&self->lock);
        self->job(self->context, seat);
        uv_mutex_lock(&self->lock);
        if (--self->working == 0) uv_cond_signal(&self->work_done);
    }
    uv_mutex_unlock(&self->lock);
}

/* Starts as many threads as the system allows. They block all signals, which are the host's. */
static crew *hire(size_t threads) {
    crew *self = calloc(1, sizeof *self + threads * sizeof *self->threads);
    if (!self || uv_mutex_init(&self->lock) || uv_cond_init(&self->work_posted) ||
        uv_cond_init(&self->work_done)) {
        free(self);
        return NULL;
    }
    self->process = getpid();
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    uv_thread_options_t options = {.flags = UV_THREAD_HAS_STACK_SIZE, .stack_size = STACK_BYTES};
    while (self->thread_count < threads &&
           uv_thread_create_ex(&self->threads[self->thread_count], &options, work, self) == 0)
        self->thread_count++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return self;
}

static void dismiss(crew *self) {
    if (self && self->process == getpid()) {
        uv_mutex_lock(&self->lock);
        self->stopping = true;
        uv_cond_broadcast(&self->work_posted);
        uv_mutex_unlock(&self->lock);
        for (size_t i = 0; i < self->thread_count; i++) uv_thread_join(&self->threads[i]);
        uv_cond_destroy(&self->work_posted);
        uv_cond_destroy(&self->work_done);
        uv_mutex_destroy(&self->lock);
    }
    free(self);
}

ice__pool *ice__pool_create(size_t threads) {
    ice__pool *pool = calloc(1, sizeof *pool);
    if (pool) pool->threads = threads;
    return pool;
}

void ice__pool_destroy(ice__pool *pool) {
    if (pool) dismiss(pool->crew);
    free(pool);
}

static void run_with_crew(crew *self, size_t seats, void (*job)(void *, size_t), void *context) {
    uv_mutex_lock(&self->lock);
    self->job = job;
    self->context = context;
    self->seats = seats;
    self->seats_taken = 0;
    uv_cond_broadcast(&self->work_posted);
    uv_mutex_unlock(&self->lock);

    job(context, 0);

    uv_mutex_lock(&self->lock);
    self->seats = 0;
    while (self->working) {
        if (uv_cond_timedwait(&self->work_done, &self->lock, POLL_NANOSECONDS) == 0) continue;
        /* Only this thread may ask the host about Ctrl-C. The others see the answer in the run. */
        uv_mutex_unlock(&self->lock);
        ice_error_free(ice__poll_here());
        uv_mutex_lock(&self->lock);
    }
    uv_mutex_unlock(&self->lock);
}

void ice__pool_run(ice__pool *pool, size_t threads, void (*job)(void *context, size_t thread),
                   void *context) {
    threads = ICE__MIN(threads, pool->threads);
    pid_t process = threads > 1 ? getpid() : 0;
    if (threads <= 1 || atomic_exchange(&pool->user, process) == process) {
        job(context, 0);
        return;
    }
    if (!pool->crew || pool->crew->process != process) {
        dismiss(pool->crew);
        pool->crew = hire(pool->threads - 1);
    }
    if (pool->crew)
        run_with_crew(pool->crew, threads - 1, job, context);
    else
        job(context, 0);
    pool->user = 0;
}
