/* Icicle queries and modules. Whatever passes the checker must also lower to a plan and run. */
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"

static const char facts[] = "entity,time,store,qty,price,coupon,tombstone\n"
                            "ada,2021-01-04,north,2,10.0,,false\n"
                            "ben,2021-02-01,a name that is not inline,-1,0.0,WINTER,false\n"
                            "ada,2021-03-30 12:00:00,south,9223372036854775807,1e308,SPRING,false\n"
                            "ada,2021-01-04,north,3,2.5,SPRING,false\n"
                            "ben,2021-03-01,,,,,true\n"
                            "cleo,2021-04-01,east,1,1.5,,false\n";

/* Only a limit may stop a plan whose text has been checked. */
static void run_checked(ice_table *table) {
    table = ice_collect(table);
    ice_status status = ice_error_status(ice_table_error(table));
    if (status != ICE_OK && status != ICE_UNSUPPORTED && status != ICE_MEMORY) abort();
    fuzz_drain(table);
}

static void try_query(ice_dictionary *dictionary, const char *query, size_t size) {
    char *type = NULL;
    ice_error *error = ice_icicle_type(dictionary, query, true, &type);
    ice_icicle_options options = {sizeof options, "2021-03-31", .max_map_size = 3,
                                  .form = size % 2 ? ICE_AS_TEXT : ICE_AS_VALUES};
    if (!error) run_checked(ice_icicle(dictionary, query, &options));
    ice_error_free(error);
    ice_free(type);
}

static void try_module(ice_dictionary *dictionary, const char *module) {
    ice_error_free(ice_dictionary_define(dictionary, module, fuzz_folder()));
    for (ice_entry_kind kind = ICE_FUNCTIONS; kind <= ICE_FEATURES; kind++) {
        for (size_t i = 0; i < ice_dictionary_count(dictionary, kind); i++) {
            char *type = NULL;
            ice_error_free(ice_dictionary_type(dictionary, kind, i, &type));
            ice_free(type);
        }
    }
    fuzz_drain(ice_icicle(dictionary, NULL, NULL));
}

int FUZZ_TARGET(const uint8_t *data, size_t size) {
    char *text = fuzz_text(data, size);
    ice_dictionary *dictionary = NULL;
    ice_table *orders =
        ice_read_csv(fuzz_connection(), fuzz_file("orders.csv", facts, strlen(facts)), NULL);
    if (ice_dictionary_create(&dictionary) ||
        ice_dictionary_bind(dictionary, "orders", orders, NULL))
        abort();
    if (ice_icicle_is_query(text))
        try_query(dictionary, text, size);
    else
        try_module(dictionary, text);
    ice_dictionary_free(dictionary);
    free(text);
    return 0;
}
