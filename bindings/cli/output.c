/* Writing a table to standard output or a file. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "frame.h"

const cli_option cli_write_options[] = {
    {"format", 0, "FORMAT",
     "table, csv, tsv, json, jsonl or parquet (default: by the ending of --output, else table)"},
    {"output", 'o', "FILE", "write to FILE, which is replaced only once it is whole"},
    {0},
};

ice_table *cli_collect_if_it_fits(ice_table *table) {
    ice_table *collected = ice_collect(ice_retain(table));
    bool fits = ice_error_status(ice_table_error(collected)) != ICE_MEMORY;
    if (fits) cli_count_last_run();
    ice_release(fits ? table : collected);
    return fits ? collected : table;
}

int cli_explain(ice_table *table) {
    char *plan = NULL;
    int status = cli_check(ice_explain(table, &plan));
    if (!status) fputs(plan, stdout);
    ice_free(plan);
    ice_release(table);
    return status;
}

static int print_grid(ice_table *table) {
    char *grid = NULL;
    table = ice_collect(table);
    cli_count_last_run();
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

typedef ice_error *writer(ice_table *table, const char *path, const ice_write_options *options);

static writer *writer_of(const char *format) {
    if (cli_is_delimited(format)) return ice_to_csv;
    if (strcmp(format, "json") == 0 || strcmp(format, "jsonl") == 0) return ice_to_json;
    return strcmp(format, "parquet") == 0 ? ice_to_parquet : NULL;
}

int cli_check_format(const char *format, const char *path) {
    if (!path && writer_of(format) == ice_to_parquet && isatty(STDOUT_FILENO))
        return cli_fail("Parquet is not for a terminal: name a file with --output");
    if (writer_of(format) || (!path && strcmp(format, "table") == 0)) return CLI_OK;
    return cli_fail("cannot write the format '%s'%s: choose %scsv, tsv, json, jsonl or parquet",
                    format, path ? " to a file" : "", path ? "" : "table, ");
}

int cli_write_as(ice_table *table, const char *format, const char *path) {
    if (path && strcmp(path, "-") == 0) path = NULL;
    if (!format) format = path ? cli_format_of(path) : "table";
    if (!format) format = "csv";
    if (cli_check_format(format, path)) {
        ice_release(table);
        return CLI_FAILED;
    }
    if (strcmp(format, "table") == 0) return print_grid(table);
    ice_write_options options = {sizeof options};
    if (strcmp(format, "tsv") == 0) options.delimiter = '\t';
    if (strcmp(format, "psv") == 0) options.delimiter = '|';
    if (path) return cli_check(writer_of(format)(table, path, &options));
    table = cli_collect_if_it_fits(table);
    cli_hide_progress(true);
    if (strcmp(format, "json") == 0) return print_json_array(table);
    fflush(stdout);
    return cli_check(writer_of(format)(table, CLI_STANDARD_OUTPUT, &options));
}

int cli_write(const cli_call *call, ice_table *table) {
    return cli_write_as(table, cli_value(call, "format"), cli_value(call, "output"));
}

cli_size_text cli_format_size(uint64_t bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 1024 && unit + 1 < CLI_COUNT(units); unit++) size /= 1024;
    cli_size_text made;
    (void)snprintf(made.text, sizeof made.text, "%.*f %s", unit > 0, size, units[unit]);
    return made;
}
