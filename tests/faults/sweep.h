/* Runs a piece of work again and again, with its first, second, ... nth call failing. */
#pragma once

#include "inject.h"
#include "support.h"

/* It runs in the scratch folder. */
typedef struct scenario {
    const char *name;
    /* Optional: puts the files as they should be before each run. Nothing fails meanwhile. */
    void (*prepare)(ice_connection *connection);
    /* Does the work. Gives a table, lazy or failed, whose rows show what happened. */
    ice_table *(*run)(ice_connection *connection);
    const char *expected; /* as render() gives it, in any order of rows */
    /* Optional: asserts what must hold on disk after a run that failed. */
    void (*check_failure)(ice_connection *connection);
    ice_options options; /* the cache is on only if this names a folder */
    bool is_wrong;       /* it fails even without a fault */
    bool spills;         /* it must reach temporary files, or it tests nothing */
    size_t step;         /* for one with very many calls: only every so many fail */
} scenario;

/* Takes over an error, and gives a table that has failed with it. */
ice_table *failed_with(ice_error *error);

/* Each ends with a row without a name. */
extern const scenario live_operator_scenarios[];
extern const scenario engine_scenarios[];
extern const scenario image_scenarios[];
extern const scenario sql_scenarios[];
extern const scenario icicle_scenarios[];
extern const scenario live_scenarios[];
extern const scenario spilling_scenarios[];

/* Adds the tests that kill a change to a data folder, if `name_part` picks them. */
void add_kill_tests(TCase *all, const char *name_part);

/* Every run must give an answer that `agrees`, or an error that names the fault; the table and the
 * connection must work afterwards, and no descriptor may stay open. LeakSanitizer does the rest. */
void sweep(const scenario *work, bool (*agrees)(const scenario *work, char *actual));
