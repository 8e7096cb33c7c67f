/* Who builds a join's table: all of a run's threads, or the one worker that has a partition. */
#pragma once

#include "base/run.h"

typedef struct ice__crew {
    ice__worker *worker; /* the one that is calling */
    bool alone;          /* it is inside a task, and tasks do not nest */
} ice__crew;

ICE__MUST_USE static inline ice_error *ice__crew_run(ice__crew crew, size_t count, ice__task task,
                                                     void *context) {
    if (!crew.alone) return ice__parallel(crew.worker->run, 0, count, task, context);
    ice__arena_mark mark = ice__arena_here(&crew.worker->scratch);
    for (size_t i = 0; i < count; i++) {
        ICE__TRY(ice__poll(crew.worker));
        ICE__TRY(task(context, crew.worker, i));
        ice__arena_rewind(&crew.worker->scratch, mark);
    }
    return NULL;
}
