/* The public readers and writers. */
#include <errno.h>
#include <sys/stat.h>

#include "api/plans/plans.h"
#include "api/query.h"
#include "io/output.h"
#include "io/psv/psv.h"

typedef union read_options {
    ice_csv_options csv;
    ice_json_options json;
    ice_parquet_options parquet;
    ice_psv_options psv;
} read_options;

typedef enum file_format { CSV, JSON, PARQUET, PSV, CHORD } file_format;

static ice_error *open_source(ice__run *run, file_format format, const char *path,
                              const void *given, ice__source **out) {
    static const size_t sizes[] = {sizeof(ice_csv_options), sizeof(ice_json_options),
                                   sizeof(ice_parquet_options), sizeof(ice_psv_options),
                                   sizeof(ice_psv_options)};
    read_options options;
    if (!path) return ice__fail(ICE_INVALID, "the path is NULL");
    ICE__TRY(ice__read_options(given, &options, sizes[format]));
    return format == CSV     ? ice__csv_open(run, path, &options.csv, out)
           : format == JSON  ? ice__json_open(run, path, &options.json, out)
           : format == PSV   ? ice__psv_open(run, path, &options.psv, out)
           : format == CHORD ? ice__chord_open(run, path, &options.psv, out)
                             : ice__parquet_open(run, path, &options.parquet, out);
}

static ice_table *read_files(ice_connection *connection, file_format format, const char *path,
                             const void *options) {
    ice_error *error = ice__connection_check(connection);
    if (error) return ice__table_failed(error);
    ice__source *source = NULL;
    ice__run run;
    error = ice__run_begin(&run, &connection->context.settings);
    if (!error) error = open_source(&run, format, path, options, &source);
    ice__run_end(&run);
    if (error) return ice__table_failed(error);
    static const char *const names[] = {"csv", "json", "parquet", "psv", "chord"};
    ice_table *leaf = ice__table_checked(ice__table_from_source(&connection->context, source));
    return ice__note_reader(leaf, names[format], path, options);
}

ice_table *ice_read_csv(ice_connection *connection, const char *path,
                        const ice_csv_options *options) {
    return read_files(connection, CSV, path, options);
}

ice_table *ice_read_json(ice_connection *connection, const char *path,
                         const ice_json_options *options) {
    return read_files(connection, JSON, path, options);
}

ice_table *ice_read_parquet(ice_connection *connection, const char *path,
                            const ice_parquet_options *options) {
    return read_files(connection, PARQUET, path, options);
}

ice_table *ice_read_psv(ice_connection *connection, const char *path,
                        const ice_psv_options *options) {
    return read_files(connection, PSV, path, options);
}

ice_table *ice_read_chord(ice_connection *connection, const char *path,
                          const ice_psv_options *options) {
    return read_files(connection, CHORD, path, options);
}

typedef struct destination {
    ice__writer *writer;
    const char *path;
    ice_write_options options;
} destination;

static bool reads_path(const ice__relation *relation, const char *path) {
    struct stat written, input;
    if (stat(path, &written) != 0) return errno != ENOENT;
    for (size_t leaf = 0; leaf < relation->leaf_count; leaf++) {
        const ice__source *source = relation->leaves[leaf].source;
        for (size_t i = 0; i < source->file_count; i++) {
            if (stat(ice__file_path(source->files[i]), &input) == 0 &&
                input.st_dev == written.st_dev && input.st_ino == written.st_ino)
                return true;
        }
    }
    return false;
}

static ice_error *write_rows(ice__query *query, void *context) {
    const destination *to = context;
    /* After a power cut, any other output can be made again from its inputs. */
    query->run.syncs_output = reads_path(query->relation, to->path);
    ice__stream *rows = NULL;
    ICE__TRY(ice__query_open(query, &rows));
    return to->writer(&query->run, query->schema, rows, to->path, &to->options);
}

static ice_error *write_file(ice_table *table, ice__writer *writer, const char *path,
                             const ice_write_options *options) {
    destination to = {writer, path};
    table = ice__delegated(table);
    ice__query query;
    ice_error *error = ice__query_begin(&query, table, ICE__TO_STREAM);
    if (!error)
        error = path ? ice__read_options(options, &to.options, sizeof to.options)
                     : ice__fail(ICE_INVALID, "the path is NULL");
    /* A file is only published at the end, but what has gone down a pipe cannot be taken back. */
    if (!error && ice__output_is_direct(path)) error = ice__query_settle(&query);
    if (!error) error = ice__query_run(&query, write_rows, &to);
    ice__query_end(&query, true);
    ice_release(table);
    return error;
}

ice_error *ice_to_csv(ice_table *table, const char *path, const ice_write_options *options) {
    return write_file(table, ice__csv_write, path, options);
}

ice_error *ice_to_json(ice_table *table, const char *path, const ice_write_options *options) {
    return write_file(table, ice__json_write, path, options);
}

ice_error *ice_to_parquet(ice_table *table, const char *path, const ice_write_options *options) {
    return write_file(table, ice__parquet_write, path, options);
}

ice_error *ice_to_psv(ice_table *table, const char *path, const ice_write_options *options) {
    return write_file(table, ice__psv_write, path, options);
}
