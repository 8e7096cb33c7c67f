/* Seeing a cancellation in code that is not handed a worker: a kernel, a file's read. */
#pragma once

#include "base/error.h"

/* A loop of cheap steps polls once in this many. */
#define ICE__STEPS_A_POLL ((size_t)1 << 20)

/* The worker of the task that this thread is running, or NULL. */
struct ice__worker *ice__worker_here(void);

/* ice__poll for the task that this thread is running. Outside a task it never fails. */
ICE__MUST_USE ice_error *ice__poll_here(void);
