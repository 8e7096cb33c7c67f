/* Scenarios for what golden cases do not reach: other formats, writers, spilling, the cache. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "sweep.h"

#define TRIPS "city,km\nOslo,2\nRome,3\nOslo,5\n"
#define KM_BY_CITY "city|km\nOslo|7\nRome|3\n"
#define NESTED                                                                                     \
    "{\"id\":1,\"tags\":[\"a\",\"a tag that is too long to be inline\"],\"at\":{\"x\":1.5}}\n"     \
    "{\"id\":2,\"tags\":[],\"at\":null}\n"
#define NESTED_SUMMARY "id|tags|x\n1|2|1.5\n2|0|null\n"

static void put(const char *name, const char *text) { free(scratch_file(name, text)); }

static ice_table *km_by_city(ice_table *trips) {
    return ice_agg(ice_group_by(trips, ice_col("city")), ice_as("km", ice_sum(ice_col("km"))));
}

static ice_table *summarise_nested(ice_table *table) {
    ice_expr *x = ice_call("getitem", ICE_LIST(ice_col("at"), ice_str("x")));
    return ice_select(table,
                      ICE_LIST(ice_col("id"), ice_as("tags", ice_call("length", ice_col("tags"))),
                               ice_as("x", x)));
}

static void put_inputs(ice_connection *connection) {
    (void)connection;
    put("trips.csv", TRIPS);
    put("nested.json", NESTED);
    put("kept.csv", "old\n");
}

static ice_table *through_parquet(ice_connection *connection) {
    ice_write_options options = {sizeof options, .compression = "zstd"};
    ice_error *error =
        ice_to_parquet(ice_read_json(connection, "nested.json", NULL), "out.parquet", &options);
    return error ? failed_with(error)
                 : summarise_nested(ice_read_parquet(connection, "out.parquet", NULL));
}

static ice_table *through_json(ice_connection *connection) {
    ice_error *error =
        ice_to_json(ice_read_json(connection, "nested.json", NULL), "out.jsonl.zst", NULL);
    return error ? failed_with(error)
                 : summarise_nested(ice_read_json(connection, "out.jsonl.zst", NULL));
}

static ice_table *through_gzip(ice_connection *connection) {
    ice_error *error = ice_to_csv(ice_read_csv(connection, "trips.csv", NULL), "out.csv.gz", NULL);
    return error ? failed_with(error) : km_by_city(ice_read_csv(connection, "out.csv.gz", NULL));
}

static ice_table *over_an_old_file(ice_connection *connection) {
    ice_error *error = ice_to_csv(ice_read_csv(connection, "trips.csv", NULL), "kept.csv", NULL);
    return error ? failed_with(error) : km_by_city(ice_read_csv(connection, "kept.csv", NULL));
}

static ice_table *over_its_input(ice_connection *connection) {
    ice_error *error = ice_to_csv(ice_read_csv(connection, "trips.csv", NULL), "trips.csv", NULL);
    return error ? failed_with(error) : km_by_city(ice_read_csv(connection, "trips.csv", NULL));
}

static void check_old_file(ice_connection *connection) {
    (void)connection;
    char *text = read_file("kept.csv");
    ck_assert_msg(strcmp(text, "old\n") == 0 || strcmp(text, TRIPS) == 0, "it holds: %s", text);
    free(text);
}

static ice_table *through_arrow(ice_connection *connection) {
    struct ArrowArrayStream stream;
    ice_error *error = ice_to_arrow_stream(ice_read_json(connection, "nested.json", NULL), &stream);
    return error ? failed_with(error)
                 : summarise_nested(ice_from_arrow_stream(connection, &stream));
}

static void put_folders(ice_connection *connection) {
    (void)connection;
    mkdir("hive", 0700), mkdir("hive/city=Oslo", 0700), mkdir("hive/city=Rome", 0700);
    put("hive/city=Oslo/a.csv", "km\n2\n");
    put("hive/city=Oslo/b.csv", "km,note\n5,caf\xc3\xa9\n");
    put("hive/city=Rome/a.csv", "km\n3\n");
}

static ice_table *read_glob(ice_connection *connection) {
    return km_by_city(ice_read_csv(connection, "hive/**/*.csv", NULL));
}

static ice_table *read_folder(ice_connection *connection) {
    return km_by_city(ice_read_csv(connection, "hive", NULL));
}

static ice_table *read_trips(ice_connection *connection) {
    return km_by_city(ice_read_csv(connection, "trips.csv", NULL));
}

static ice_table *fold_trips(ice_connection *connection) {
    ice_table *trips = ice_group_by(ice_read_csv(connection, "trips.csv", NULL), ice_col("city"));
    return ice_fold(
        ice_order_by(trips, ice_col("km")),
        ice_step("km", ice_i64(0), ice_add(ice_mul(ice_state("km"), ice_i64(10)), ice_col("km"))));
}

static void empty_cache(ice_connection *connection) {
    remove_tree("cache");
    put_inputs(connection);
}

/* Stores the answers for `text`, which the trips then replace. */
static void remember(ice_connection *connection, const char *text) {
    remove_tree("cache");
    put("trips.csv", text);
    ice_release(ice_collect(read_trips(connection)));
    ice_release(ice_collect(fold_trips(connection)));
    put("trips.csv", TRIPS);
}

static void remember_all(ice_connection *connection) { remember(connection, TRIPS); }
static void remember_start(ice_connection *connection) {
    remember(connection, "city,km\nOslo,2\nRome,3\n");
}
static void remember_other(ice_connection *connection) {
    remember(connection, "city,km\nOslo,2\nRome,4\nOslo,5\n");
}

static ice_table *explain_and_format(ice_connection *connection) {
    ice_table *table = read_trips(connection);
    char *plan = NULL, *grid = NULL;
    ice_error *error = ice_explain(table, &plan);
    table = ice_collect(table);
    if (!error) error = ice_format(table, 10, &grid);
    ice_free(plan), ice_free(grid);
    if (!error) return table;
    ice_release(table);
    return failed_with(error);
}

const scenario engine_scenarios[] = {
    {"parquet", put_inputs, through_parquet, NESTED_SUMMARY},
    {"json", put_inputs, through_json, NESTED_SUMMARY},
    {"gzip", put_inputs, through_gzip, KM_BY_CITY},
    {"overwrite", put_inputs, over_an_old_file, KM_BY_CITY, check_old_file},
    {"overwrite_input", put_inputs, over_its_input, KM_BY_CITY},
    {"arrow", put_inputs, through_arrow, NESTED_SUMMARY},
    {"glob", put_folders, read_glob, KM_BY_CITY},
    {"folder", put_folders, read_folder, KM_BY_CITY},
    {"threads", put_folders, read_glob, KM_BY_CITY, .options = {.threads = 3, .batch_rows = 1}},
    {"explain", put_inputs, explain_and_format, KM_BY_CITY},
    {"cache_store", empty_cache, read_trips, KM_BY_CITY, .options.cache_dir = "cache"},
    {"cache_reuse", remember_all, read_trips, KM_BY_CITY, .options.cache_dir = "cache"},
    {"cache_append", remember_start, read_trips, KM_BY_CITY,
     .options = {.cache_dir = "cache", .batch_rows = 1}},
    {"cache_edit", remember_other, read_trips, KM_BY_CITY,
     .options = {.cache_dir = "cache", .batch_rows = 1}},
    {"cache_fold", remember_start, fold_trips, "city|km\nOslo|25\nRome|3\n",
     .options = {.cache_dir = "cache", .batch_rows = 1}},
    {0},
};
