/* Writing a table to standard output or a file. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "frame.h"

#define STANDARD_OUTPUT "/dev/fd/1"

const cli_option cli_write_options[] = {
    {"format", 0, "FORMAT",
     "table, csv, tsv, json, jsonl or parquet (default: by the ending of --output, else table)"},
    {"output", 'o', "FILE", "write to FILE, which is replaced only once it is whole"},
    {0},
};

ice_table *cli_collect_if_it_fits(ice_table *table) {
    ice_table *collected = ice_collect(ice_retain(table));
    bool fits = ice_error_status(ice_table_error(collected)) != ICE_MEMORY;
    ice_release(fits ? table : collected);
    return fits ? collected : table;
}

static int print_grid(ice_table *table) {
    char *grid = NULL;
    table = ice_collect(table);
    int status = cli_check(ice_format(table, ice_row_count(table), &grid));
    if (!status) fputs(grid, stdout);
    ice_free(grid);
    ice_release(table);
    return status;
}

/* The library writes an object on each line. Here they become one array. */
static int print_json_array(ice_table *table) {
    FILE *lines = tmpfile();
    if (!lines) {
        ice_release(table);
        return cli_fail("cannot make a temporary file: %s", strerror(errno));
    }
    char path[32], *line = NULL;
    snprintf(path, sizeof path, "/dev/fd/%d", fileno(lines));
    int status = cli_check(ice_to_json(table, path, NULL));
    rewind(lines);
    size_t capacity = 0, rows = 0;
    for (ssize_t length;
         !status && !cli_interrupted() && (length = getline(&line, &capacity, lines)) > 0;) {
        fputs(rows++ ? ",\n " : "[", stdout);
        fwrite(line, 1, (size_t)length - 1, stdout);
    }
    if (!status && !feof(lines))
        status = cli_fail("cannot read a temporary file: %s", strerror(errno));
    if (!status) puts(rows ? "]" : "[]");
    free(line);
    fclose(lines);
    return status;
}

int cli_write_as(ice_table *table, const char *format, const char *path) {
    bool prints = !path || strcmp(path, "-") == 0;
    if (!format) format = prints ? "table" : cli_format_of(path);
    if (!format) format = "csv";
    if (prints && strcmp(format, "table") == 0) return print_grid(table);

    bool tabs = strcmp(format, "tsv") == 0, pipes = strcmp(format, "psv") == 0;
    ice_write_options options = {sizeof options, .delimiter = tabs ? '\t' : pipes ? '|' : 0};
    ice_error *(*writer)(ice_table *, const char *, const ice_write_options *) =
        strcmp(format, "csv") == 0 || tabs || pipes                   ? ice_to_csv
        : strcmp(format, "json") == 0 || strcmp(format, "jsonl") == 0 ? ice_to_json
        : strcmp(format, "parquet") == 0                              ? ice_to_parquet
                                                                      : NULL;
    if (!writer || (writer == ice_to_parquet && prints && isatty(STDOUT_FILENO))) {
        ice_release(table);
        if (writer) return cli_fail("Parquet is not for a terminal: name a file with --output");
        return cli_fail("cannot write %sthe format '%s': choose csv, tsv, json, jsonl or parquet",
                        prints ? "" : "a file in ", format);
    }
    if (!prints) return cli_check(writer(table, path, &options));
    table = cli_collect_if_it_fits(table);
    if (strcmp(format, "json") == 0) return print_json_array(table);
    fflush(stdout);
    return cli_check(writer(table, STANDARD_OUTPUT, &options));
}

int cli_write(const cli_call *call, ice_table *table) {
    return cli_write_as(table, cli_value(call, "format"), cli_value(call, "output"));
}
