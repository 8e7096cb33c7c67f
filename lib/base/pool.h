/* A connection's threads. They start on first use, and again in a forked child. */
#pragma once

#include "base/common.h"

typedef struct ice__pool ice__pool;

/* `threads` includes the caller's. */
ice__pool *ice__pool_create(size_t threads);
void ice__pool_destroy(ice__pool *pool);

/* Calls job(context, 0) here, and job(context, i) for other i < `threads` on whichever pool
 * threads join before that returns, then waits for those. A job must therefore be able to do all
 * the work alone, as it does when another caller has the pool. */
void ice__pool_run(ice__pool *pool, size_t threads, void (*job)(void *context, size_t thread),
                   void *context);
