/* The reader of plans, and both writers. Every source is bound, so no input opens a file or URL. */
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"

static const char rows[] = "id,city,km,paid,started\n"
                           "1,Oslo,1.5,true,2026-11-20 17:23:00\n"
                           "2,Lima,,false,2026-11-21 15:28:00\n"
                           "3,,-0.25,,\n"
                           "9223372036854775807,Oslo,17,true,1969-12-31 23:59:59\n";

static ice_table *read_bound(const char *json, size_t length) {
    static ice_table *source;
    if (!source)
        source = ice_collect(
            ice_read_csv(fuzz_connection(), fuzz_file("rows.csv", rows, strlen(rows)), NULL));
    size_t count = length / 2 + 1; /* an item of an array takes two bytes or more */
    ice_table **sources = calloc(count, sizeof(void *));
    if (!sources || ice_failed(source)) abort();
    for (size_t i = 0; i < count; i++) sources[i] = source;
    ice_table *table = ice_plan_read(fuzz_connection(), json, length, sources, count);
    free((void *)sources);
    return table;
}

/* What was written is read again, unless it meets a limit. */
static void read_back(const char *json) {
    ice_table *again = read_bound(json, strlen(json));
    if (ice_error_status(ice_table_error(again)) == ICE_MALFORMED) abort();
    ice_release(again);
}

int FUZZ_TARGET(const uint8_t *data, size_t size) {
    ice_table *table = read_bound((const char *)data, size);
    ice_plan plan = {0};
    ice_error_free(ice_plan_write(table, ICE_CHAIN, &plan));
    if (plan.json) read_back(plan.json);
    ice_plan_free(&plan);
    ice_error_free(ice_plan_write(table, ICE_CHECKED, &plan));
    ice_plan_free(&plan);
    fuzz_drain(table);
    return 0;
}
