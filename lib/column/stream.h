/* The one interface between scans, operators and sinks.
 *
 * A stream's rows are those of its morsels, in order. Threads claim morsels, and reading one
 * pushes its batches to a consumer. A row-wise operator is a stream that reads its input's morsel
 * with itself as the consumer, so a batch goes from scan to sink while it is in cache. A blocking
 * operator drains its input when it is opened, and then is a stream over its own state. */
#pragma once

#include "base/run.h"
#include "column/vector.h"

typedef struct ice__consumer ice__consumer;
typedef struct ice__stream ice__stream;

struct ice__consumer {
    /* Takes 1 to settings.batch_rows rows. Several workers call this at once. */
    ice_error *(*push)(ice__consumer *self, ice__worker *worker, const ice__batch *batch);
};

/* Streams live in the run's arena, and free what else they hold through ice__arena_defer. */
struct ice__stream {
    size_t morsel_count;
    /* Each morsel is read at most once, by a task of ice__parallel. They start in rising order
     * with none left out, so one may ice__await an earlier one; but the reader may stop early.
     * Whoever makes batches in a loop rewinds worker->scratch after each push. */
    ice_error *(*read)(ice__stream *self, ice__worker *worker, size_t morsel, ice__consumer *out);
    /* Optional: frees memory early, after the last read. Wrappers pass it on to their input. */
    void (*finish)(ice__stream *self);
};

typedef struct ice__sink {
    ice__consumer consumer; /* worker->task is the morsel */
    /* Optional: called after each morsel's last batch, and for empty morsels too. */
    ice_error *(*end_morsel)(struct ice__sink *self, ice__worker *worker);
} ice__sink;

/* Reads the morsels first..end-1 into a sink, on all threads. */
ICE__MUST_USE ice_error *ice__drain_range(ice__run *run, ice__stream *stream, size_t first,
                                          size_t end, ice__sink *sink);
/* Reads them all, and finishes the stream. */
ICE__MUST_USE ice_error *ice__drain(ice__run *run, ice__stream *stream, ice__sink *sink);
void ice__stream_finish(ice__stream *stream);

/* Pushes a batch of any length, in pieces of the run's batch size. */
ICE__MUST_USE ice_error *ice__push_all(ice__consumer *out, ice__worker *worker,
                                       const ice__batch *batch);
