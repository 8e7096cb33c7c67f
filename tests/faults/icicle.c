/* Scenarios for Icicle: checking a module, finding the types of facts, and resuming. */
#include <stdlib.h>

#include "sweep.h"

/* Checking the prelude alone takes thousands of allocations. FAULT_STEP=1 tries them all. */
#define STEP 41
#define FACTS "entity,time,code,km\na,2021-01-02,1.0,4\nb,2021-01-01,2.0,\na,2021-01-01,1.0,2\n"

static void put_files(ice_connection *connection) {
    (void)connection;
    free(scratch_file("rides.csv", FACTS));
    free(scratch_file("common.icicle", "input rides : { code : String, km : Option Int }\n"
                                       "known : Option Int -> Int\n"
                                       "known x = case x of Some v then v; None then 0\n"));
}

/* `module` and `query` may be NULL. */
static ice_table *compute(ice_connection *connection, const char *module, const char *query,
                          const ice_table *chord) {
    ice_dictionary *dictionary = NULL;
    ice_error *error = ice_dictionary_create(&dictionary);
    if (!error && module) error = ice_dictionary_define(dictionary, module, NULL);
    if (!error)
        error = ice_dictionary_bind(dictionary, "rides",
                                    ice_read_csv(connection, "rides.csv", NULL), NULL);
    ice_icicle_options options = {sizeof options, chord ? NULL : "2021-01-31", chord,
                                  .form = ICE_AS_TEXT};
    ice_table *table = error ? failed_with(error) : ice_icicle(dictionary, query, &options);
    ice_dictionary_free(dictionary);
    return table;
}

static ice_table *module(ice_connection *connection) {
    return compute(connection,
                   "import Common\n"
                   "feature a = from rides in windowed 30 days in group code in count time\n"
                   "feature b = from rides in scan s = sum (known km) in latest 1 in s\n",
                   NULL, NULL);
}

static ice_table *chord_of_undeclared(ice_connection *connection) {
    ice_table *chord = ice_as_table(
        connection, ICE_LIST(ice_as("who", ice_str("a")), ice_as("when", ice_str("2021-01-01"))));
    ice_table *table = compute(connection, NULL, "from rides in newest km", chord);
    ice_release(chord);
    return table;
}

static ice_table *folded(ice_connection *connection) {
    return compute(connection, "import Common",
                   "from rides in fold n = 0 then n * 10 + known km in n", NULL);
}

/* Then a gets a fact in time, b one that is too early, and c its first. */
static void store_and_append(ice_connection *connection) {
    put_files(connection);
    remove_tree("cache");
    ice_release(ice_collect(folded(connection)));
    free(scratch_file("rides.csv",
                      FACTS "a,2021-01-03,1.0,6\nb,2020-12-31,1.0,7\nc,2021-01-03,1.0,8\n"));
}

const scenario icicle_scenarios[] = {
    {"icicle_module", put_files, module, "entity|a|b\na|{ \"1.0\" -> 1 }|[ 6 ]\nb|{}|[ 0 ]\n",
     .step = STEP},
    {"icicle_chord", put_files, chord_of_undeclared, "entity|date|value\na|2021-01-01|Some 2\n",
     .step = STEP},
    {"icicle_resumed", store_and_append, folded, "entity|value\na|246\nb|70\nc|8\n",
     .options.cache_dir = "cache", .step = STEP},
    {0},
};
