/* Finding and keeping the results of plans. Whatever goes wrong with the cache costs only time, so
 * these fail on nothing but a cancellation. */
#pragma once

#include "cache/entry.h"
#include "cache/evidence.h"

/* A result this small is always kept. */
#define ICE__SMALL_RESULT_BYTES ((uint64_t)4 << 20)

/* One query's use of the cache. */
typedef struct ice__reuse {
    const ice__cache *cache;
    ice__witness witness;
    bool only_looks; /* for explain: what is found comes without its rows, and nothing is written */
    bool stored_much; /* this query has spent its spare time on storing already */
    bool took_risks;  /* it has used stored parts or held more than it had to, so a failure may be
                         the cache's doing */
    struct ice__commitment *commitments;
    ice__source *latest_rows; /* of the node that was resumed last, if they are in memory */
    ice__memo notes;          /* for explain */
    ice__memo parses;         /* rows that several scans read: see exec/refresh/stand_in.h */
    /* The nodes that stored work stood in for, and those that were added to read it. */
    uint64_t nodes_reused, nodes_refreshed, nodes_computed, nodes_added;
} ice__reuse;

static inline ice__reuse ice__reuse_for(const ice__cache *cache, ice__run *run, bool only_looks) {
    return (ice__reuse){cache, ice__witness_for(run), only_looks, .notes = {&run->arena},
                        .parses = {&run->arena}};
}

/* Has `commit(context)` store something once the query has succeeded. */
ICE__MUST_USE ice_error *ice__commit_later(ice__reuse *reuse, ice_error *(*commit)(void *context),
                                           void *context);
ICE__MUST_USE ice_error *ice__commit_all(ice__reuse *reuse);

/* What explain says of a node or a source. */
typedef struct ice__note {
    ice_verdict verdict;
    const char *reason;
    uint64_t bytes;
    const ice__node *stands_for; /* of a source: the plan to show in its place, or NULL */
} ice__note;

/* Does nothing unless the query only looks. A reason of NULL means that memory ran out. */
ICE__MUST_USE ice_error *ice__note_down(ice__reuse *reuse, ice__digest subject, ice__note note);

/* Writes an entry again if checking its evidence has renewed that. */
ICE__MUST_USE ice_error *ice__entry_renew(ice__reuse *reuse, ice__digest key,
                                          const ice__entry_record *entry);

/* Removes the rows of an entry, or NULL, that another replaces. */
void ice__entry_supersede(const ice__reuse *reuse, const ice__entry_record *old,
                          const ice__entry_record *now);

/* What a stored result must be like to be of use. */
typedef enum ice__result_use {
    ICE__AS_ANSWER, /* anything: even its types may be wider than the node's guesses */
    ICE__AS_INPUT /* of the node's types, and not so large that a scan with push-downs is quicker */
} ice__result_use;

/* Gives the rows stored under `key` for `node`, or NULL. The source lives as long as the run. If
 * they are stale, a note under `key` says why. */
ICE__MUST_USE ice_error *ice__result_find(ice__reuse *reuse, ice__digest key, const ice__node *node,
                                          ice__result_use use, ice__source **out);

/* Stores a node's rows under each key, if that is likely to save more time than it takes. */
ICE__MUST_USE ice_error *ice__result_keep(ice__reuse *reuse, const ice__digest *keys,
                                          size_t key_count, const ice__node *node,
                                          const ice__memory_source *rows,
                                          double seconds_to_compute);
/* Stores a node's rows, which have all passed through the writer, under its shape. */
ICE__MUST_USE ice_error *ice__result_publish(ice__reuse *reuse, const ice__node *node,
                                             ice__rows_writer *rows);
