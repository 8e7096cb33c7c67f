/* icefold sql. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"

static const cli_option options[] = {
    {"schema", 's', "REPO[:REF]", "let bare names mean the tables of this image"},
    {"image", 'i', "REPO[:REF]", "the same as --schema"},
    {"input", 0, "NAME=FILE", "read a file as a table; may be repeated"},
    {"param", 0, "NAME=TEXT", "the value of $NAME; may be repeated"},
    {"file", 'f', "FILE", "read the query from a file, or with - from standard input"},
    {"explain", 0, NULL, "print the plan and run nothing"},
    {0},
};

/* What ice_sql is given besides the text. */
typedef struct parameters {
    ice_expr **items;
    size_t count;
} parameters;

static int add(parameters *list, ice_expr *item) {
    ice_expr **items = realloc((void *)list->items, (list->count + 1) * sizeof *items);
    if (!items) {
        ice_expr_release(item);
        return cli_fail("out of memory");
    }
    items[list->count++] = item;
    list->items = items;
    return CLI_OK;
}

static int add_table(parameters *list, const char *name, ice_table *table) {
    ice_expr *named = ice_as(name, ice_rows_of(table));
    ice_release(table);
    return add(list, named);
}

/* Only the tables that the query may mean are opened: those whose names are in its text. */
static int add_image(const cli_call *call, const char *spec, const char *query, parameters *list) {
    ice_images *images = NULL;
    int status = cli_check(ice_image_list(call->connection, spec, ICE_IMAGE_ITSELF, &images));
    for (size_t i = 0; !status && images->items[0]->tables[i]; i++) {
        const char *name = images->items[0]->tables[i]->name;
        if (strcasestr(query, name) || strchr(name, '"'))
            status = add_table(list, name, ice_read_image(call->connection, spec, name));
    }
    ice_images_free(images);
    return status;
}

static int add_pairs(const cli_call *call, const char *option, parameters *list) {
    bool are_files = strcmp(option, "input") == 0;
    char *const *values;
    for (size_t place = 0; (values = cli_next(call, option, &place));) {
        char *name = *values, *value = strchr(name, '=');
        if (!value || value == name)
            return cli_misuse(call, "--%s needs NAME=%s, not '%s'", option,
                              are_files ? "FILE" : "TEXT", name);
        *value++ = '\0';
        ice_table *table = NULL;
        int status =
            are_files ? cli_open(call, value, &table) : add(list, ice_option(name, ice_str(value)));
        if (!status && are_files) status = add_table(list, name, table);
        if (status) return status;
    }
    return CLI_OK;
}

static int run_query(const cli_call *call, const char *query) {
    const char *spec = cli_value(call, cli_flag(call, "schema") ? "schema" : "image");
    parameters list = {0};
    int status = spec ? add_image(call, spec, query, &list) : CLI_OK;
    if (!status) status = add_pairs(call, "input", &list);
    if (!status) status = add_pairs(call, "param", &list);
    ice_expr *given = ice_list_of(list.items, list.count);
    free((void *)list.items);
    if (status) {
        ice_expr_release(given);
        return status;
    }
    ice_table *table = ice_sql(call->connection, query, given);
    return cli_flag(call, "explain") ? cli_explain(table) : cli_write(call, table);
}

static int run_sql(const cli_call *call) {
    const char *path = cli_value(call, "file");
    if ((path != NULL) == (call->operand_count == 1))
        return cli_misuse(call, "expected a query, or else --file");
    if (!path) return run_query(call, call->operands[0]);
    char *query = NULL;
    int status = cli_read_text(path, &query);
    if (!status) status = run_query(call, query);
    free(query);
    return status;
}

const cli_command cli_sql_commands[] = {
    {
        .name = "sql",
        .operands = "[QUERY]",
        .most = 1,
        .summary = "Run a SELECT over files and images, and print every row",
        .details = "A query reads files as 'trips.csv' or read_parquet('logs/*.parquet'), and any\n"
                   "image's tables as \"repo:ref\".table.",
        .examples = "icefold sql \"SELECT city, avg(fare) FROM 'trips.csv' GROUP BY city\"\n"
                    "icefold sql --schema shop:v1 --format csv 'SELECT * FROM orders'",
        .options = {options, cli_write_options, cli_read_options},
        .run = run_sql,
    },
    {0},
};
