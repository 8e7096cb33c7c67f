/* Icefold: an embeddable dataframe engine for data that keeps changing.
 *
 * A chain of verbs describes a table and ice_collect computes it:
 *
 *     ice_table *t = ice_read_csv(con, "trips.csv", NULL);
 *     t = ice_filter(t, ice_gt(ice_col("km"), ice_f64(2.5)));
 *     t = ice_group_by(t, ice_col("city"));
 *     t = ice_agg(t, ice_as("fare", ice_mean(ice_col("fare"))));
 *     t = ice_collect(t);
 *     if (ice_failed(t)) fprintf(stderr, "%s\n", ice_error_message(t));
 *     ice_release(t);
 *
 * Ownership. A function takes over every `ice_table *` and `ice_expr *` given to it, and the
 * caller owns the one it returns. A `const` handle is only borrowed. To use a handle twice, pass
 * ice_retain(table) or ice_expr_retain(expr). Text and option structs are copied.
 *
 * Errors. A function that returns a handle never returns NULL: it returns a failed handle, which
 * passes through later calls untouched, so a chain needs one check at its end. Other functions
 * that can fail return an `ice_error *`, which is NULL on success.
 *
 * Threads. Tables and expressions are immutable. Any number of threads may use, retain and release
 * the same ones, and the same connection, at once. An Arrow stream serves one thread at a time, and
 * its arrays may be released on any. A child made by fork() may keep using all of these, unless
 * another thread was inside the library at that moment.
 *
 * Text is UTF-8. An options struct starts with its own size, and a zero field means the default.
 * The library never prints, exits or installs a signal handler. */
#ifndef ICEFOLD_H
#define ICEFOLD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define ICE_API __attribute__((visibility("default")))
#else
#define ICE_API
#endif

typedef struct ice_connection ice_connection; /* threads, a memory budget and a cache */
typedef struct ice_table ice_table;           /* a lazy or collected table */
typedef struct ice_expr ice_expr;             /* a value, a column, or a list of them */
typedef struct ice_error ice_error;

/* The library's version, such as "0.1.0". */
ICE_API const char *ice_version(void);

/* Frees text that the library returned as `char *`, or a block that says so. */
ICE_API void ice_free(void *block);

/* ---- Errors ---------------------------------------------------------------------------------- */

typedef enum ice_status {
    ICE_OK,
    ICE_INVALID,     /* the chain or an option makes no sense, such as an unknown column */
    ICE_TYPE,        /* an operation does not apply to a type, such as the mean of text */
    ICE_VALUE,       /* a value cannot be computed: an overflow, a failed cast */
    ICE_MALFORMED,   /* a file's contents break its format, or have two readings */
    ICE_IO,          /* a file or URL cannot be read or written */
    ICE_MEMORY,      /* out of memory, or past the connection's limit */
    ICE_UNSUPPORTED, /* valid, but not something that Icefold does, or past a stated limit */
    ICE_CANCELLED
} ice_status;

ICE_API ice_status ice_error_status(const ice_error *error); /* ICE_OK for NULL */
ICE_API const char *ice_error_text(const ice_error *error);  /* "" for NULL */
ICE_API void ice_error_free(ice_error *error);
/* Makes an error, for a callback to return. */
ICE_API ice_error *ice_error_new(ice_status status, const char *text);

/* Whether a chain has failed, why, and the error itself (NULL if none), which the table owns. */
ICE_API bool ice_failed(const ice_table *table);
ICE_API const char *ice_error_message(const ice_table *table);
ICE_API const ice_error *ice_table_error(const ice_table *table);

/* ---- Connections ----------------------------------------------------------------------------- */

/* How far a query has come. */
typedef struct ice_progress {
    double seconds;  /* since it began */
    double fraction; /* an estimate from 0 to 1, by the rows that it has read */
    uint64_t bytes_parsed;
    bool has_ended; /* the last report of a query that has made any, whether or not it succeeded */
} ice_progress;

typedef struct ice_options {
    size_t size;           /* sizeof(ice_options) */
    size_t threads;        /* default: the usable cores, at most one per 16 MiB of memory_limit */
    uint64_t memory_limit; /* bytes; default: 80% of what the machine or its cgroup allows */
    bool no_cache;         /* turns off every kind of reuse between collects */
    const char *cache_dir; /* default: $ICEFOLD_CACHE_DIR, else $XDG_CACHE_HOME/icefold */
    const char *temp_dir;  /* where work spills; default: $TMPDIR, else /var/tmp */

    /* Called now and then during a query, on the calling thread. Returning true cancels it. */
    bool (*interrupted)(void *context);
    void *interrupted_context;

    /* These change speed and never results. Each has an environment variable as its default. */
    const char *isa;   /* ICEFOLD_ISA: "avx512", "avx2" or "portable"; default: the widest */
    size_t batch_rows; /* ICEFOLD_BATCH_ROWS: at most 2048, the default */
    bool no_optimizer; /* ICEFOLD_NO_OPTIMIZER=1 */

    uint64_t
        cache_limit; /* bytes on disk; default 4 GiB. The least recently used results go first */

    /* Called about ten times a second during a query, on the calling thread. */
    void (*progress)(void *context, const ice_progress *progress);
    void *progress_context;

    const char *data_dir; /* of images; default: $ICEFOLD_DATA_DIR, else $XDG_DATA_HOME/icefold */
} ice_options;

/* Opens a connection; `options` may be NULL. If that fails, so does every table made from it. */
ICE_API ice_connection *ice_connect(const ice_options *options);
ICE_API const ice_error *ice_connection_error(const ice_connection *connection);

/* Gives up the caller's handle, and forgets the named tables. Tables, views and exported arrays
 * stay usable until they are released. */
ICE_API void ice_disconnect(ice_connection *connection);

/* Stops the connection's running queries with ICE_CANCELLED. Safe in a signal handler. */
ICE_API void ice_cancel(ice_connection *connection);

/* The instruction set that the connection's kernels use. */
ICE_API const char *ice_isa(const ice_connection *connection);

typedef struct ice_run_stats {
    size_t size;              /* set this to sizeof(ice_run_stats) */
    uint64_t bytes_parsed;    /* read by scans, without the sample that opening a file reads */
    uint64_t bytes_verified;  /* hashed to prove that a stored result still holds */
    uint64_t nodes_reused;    /* plan nodes that a stored result stood in for */
    uint64_t nodes_refreshed; /* plan nodes brought up to date from a stored state */
    uint64_t nodes_computed;  /* plan nodes that ran */
    uint64_t bytes_spilled;   /* written to temporary files */
} ice_run_stats;

/* Reports what the connection's latest query did. */
ICE_API void ice_last_run(ice_connection *connection, ice_run_stats *stats);

typedef struct ice_cache_stats {
    size_t size;        /* set this to sizeof(ice_cache_stats) */
    const char *folder; /* belongs to the connection; NULL if the cache is off */
    uint64_t results, bytes, limit;
} ice_cache_stats;

/* The cache is disposable: clearing it, or deleting its folder, costs only time. */
ICE_API ice_error *ice_cache_info(ice_connection *connection, ice_cache_stats *stats);
ICE_API ice_error *ice_cache_clear(ice_connection *connection);

/* ---- Arrow ----------------------------------------------------------------------------------- */

/* The structs of the Arrow C data and C stream interfaces, under their standard guards. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE
#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4
struct ArrowSchema {
    const char *format;
    const char *name;
    const char *metadata;
    int64_t flags;
    int64_t n_children;
    struct ArrowSchema **children;
    struct ArrowSchema *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};
struct ArrowArray {
    int64_t length;
    int64_t null_count;
    int64_t offset;
    int64_t n_buffers;
    int64_t n_children;
    const void **buffers;
    struct ArrowArray **children;
    struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};
#endif
#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE
struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};
#endif

/* Make a table of a struct array, or of all the arrays of a stream, without copying. They take
 * over their Arrow arguments, even on failure. Results over outside memory are never cached. */
ICE_API ice_table *ice_from_arrow(ice_connection *connection, struct ArrowSchema *schema,
                                  struct ArrowArray *array);
ICE_API ice_table *ice_from_arrow_stream(ice_connection *connection,
                                         struct ArrowArrayStream *stream);

/* Gives the table's rows as a stream of struct arrays. A collected table is shared, not copied, but
 * for text that it holds as codes into a dictionary. A lazy one is computed as the stream is read,
 * so its rows need not fit in memory. */
ICE_API ice_error *ice_to_arrow_stream(ice_table *table, struct ArrowArrayStream *out);
ICE_API ice_error *ice_to_arrow_schema(const ice_table *table, struct ArrowSchema *out);

/* ---- Reading and writing files --------------------------------------------------------------- */

/* A path is a file, a folder, a glob, a pipe or an http(s) URL. Lists end with NULL. */

typedef enum ice_choice { ICE_DETECT, ICE_YES, ICE_NO } ice_choice;

/* What all readers share. */
typedef struct ice_file_options {
    const char *const *more_paths; /* read after the first path */
    const char *filename_column;   /* adds a column of this name with each row's path */
    ice_choice hive_partitioning;  /* whether `key=value` folders become columns */
    /* A promise that bytes are only ever added at a file's end, which saves hashing the old ones to
     * prove it. An edit elsewhere may then go unnoticed. */
    bool append_only;
} ice_file_options;

typedef struct ice_column_type {
    const char *column; /* NULL ends a list */
    const char *type;   /* such as "int64", "decimal(18,2)" or "timestamp" */
} ice_column_type;

typedef struct ice_csv_options {
    size_t size;
    char delimiter;               /* default: detected among , ; tab and | */
    ice_choice header;            /* whether the first record holds the names */
    const char *const *nullstr;   /* fields that mean NULL, besides the empty one */
    const ice_column_type *types; /* other columns are inferred */
    const char *quote;            /* default "\""; "" turns quoting off */
    bool has_skip;                /* whether a `skip` of 0 is meant, which keeps title lines */
    size_t skip;                  /* lines to drop first */
    const char *encoding;         /* "utf-8" (default), "latin-1", "cp1252" or "utf-16" */
    char decimal_separator;       /* '.' or ','; default: detected */
    const char *dateformat;       /* a strptime format, tried first */
    bool null_padding;            /* fills short records with NULLs */
    bool keep_empty_rows;         /* a record of bare delimiters is a row of NULLs */
    const ice_file_options *files;
} ice_csv_options;

typedef struct ice_json_options {
    size_t size;
    const char *encoding;
    const ice_file_options *files;
} ice_json_options;

typedef struct ice_parquet_options {
    size_t size;
    const ice_file_options *files;
} ice_parquet_options;

/* Open files as a lazy table; `options` may be NULL. Each query sees the files as they are then.
 * A text column's type is that of all its values: it may widen once a query has read them. */
ICE_API ice_table *ice_read_csv(ice_connection *connection, const char *path,
                                const ice_csv_options *options);
ICE_API ice_table *ice_read_json(ice_connection *connection, const char *path,
                                 const ice_json_options *options);
ICE_API ice_table *ice_read_parquet(ice_connection *connection, const char *path,
                                    const ice_parquet_options *options);

typedef struct ice_write_options {
    size_t size;
    char delimiter;          /* CSV; default ',' */
    bool no_header;          /* CSV */
    const char *compression; /* Parquet: "snappy" (default), "zstd", "gzip", "lz4", "brotli" or
                                "none". Text files go by their ending, .gz or .zst */
    size_t row_group_rows;   /* Parquet */
} ice_write_options;

/* Compute the table and stream it to a file. If that fails, an old file at `path` stays whole. */
ICE_API ice_error *ice_to_csv(ice_table *table, const char *path, const ice_write_options *options);
ICE_API ice_error *ice_to_json(ice_table *table, const char *path,
                               const ice_write_options *options);
ICE_API ice_error *ice_to_parquet(ice_table *table, const char *path,
                                  const ice_write_options *options);

/* Icicle's pipe-separated files (docs/psv.md). */
typedef struct ice_psv_options {
    size_t size;
    const char *input;           /* whose facts to read: "injury" or "default:injury" */
    const char *type;            /* of its values, as from ice_dictionary_storage */
    const char *const *declared; /* if given, a line of any input but these is an error */
    const char *encoding;
    const ice_file_options *files;
} ice_psv_options;

/* One input's lines of `entity|input|value|time`, as the columns entity, time and tombstone, and
 * then a struct's fields or else `value`. */
ICE_API ice_table *ice_read_psv(ice_connection *connection, const char *path,
                                const ice_psv_options *options);
/* Lines of `entity|date`, as those two columns. `options` may be NULL, and needs no input. */
ICE_API ice_table *ice_read_chord(ice_connection *connection, const char *path,
                                  const ice_psv_options *options);
/* Writes dense PSV and, beside a file, the columns' names and types in PATH.schema.json. */
ICE_API ice_error *ice_to_psv(ice_table *table, const char *path, const ice_write_options *options);

/* ---- Expressions ----------------------------------------------------------------------------- */

ICE_API ice_expr *ice_expr_retain(const ice_expr *expr);
ICE_API void ice_expr_release(ice_expr *expr);

/* A column of the table that the enclosing verb is applied to. */
ICE_API ice_expr *ice_col(const char *name);
/* A column of a given table: one side of a join, or the table of a subquery. */
ICE_API ice_expr *ice_col_of(const ice_table *table, const char *name);
/* A whole table, as the argument of "count" or "nunique". */
ICE_API ice_expr *ice_rows_of(const ice_table *table);

/* Literals. Cast text to get the other types: ice_cast(ice_str("2026-01-31"), "date"). */
ICE_API ice_expr *ice_null(void);
ICE_API ice_expr *ice_bool(bool value);
ICE_API ice_expr *ice_i64(int64_t value);
ICE_API ice_expr *ice_f64(double value);
ICE_API ice_expr *ice_str(const char *text);
ICE_API ice_expr *ice_str_n(const char *text, size_t length);
ICE_API ice_expr *ice_binary(const void *bytes, size_t length);
/* `unit` is "years", "quarters", "months", "weeks", "days", "hours", "minutes", "seconds",
 * "milliseconds", "microseconds" or "nanoseconds". */
ICE_API ice_expr *ice_interval(int64_t count, const char *unit);

/* Several expressions as one argument: ice_select(t, ICE_LIST(ice_col("a"), ice_col("b"))).
 * Wherever a list is expected, one expression will do, and NULL is the empty list. */
#define ICE_LIST(...) ice_list(__VA_ARGS__, (ice_expr *)NULL)
ICE_API ice_expr *ice_list(ice_expr *first, ...); /* ends with NULL */
ICE_API ice_expr *ice_list_of(ice_expr *const *items, size_t count);
/* A list of columns by name: ICE_COLS("a", "b"). */
#define ICE_COLS(...) ice_cols(__VA_ARGS__, (const char *)NULL)
ICE_API ice_expr *ice_cols(const char *first, ...); /* ends with NULL */

/* Names the column that an expression gives. */
ICE_API ice_expr *ice_as(const char *name, ice_expr *value);

/* Calls any function of docs/functions.md, by its ibis name, on a list of arguments. An argument
 * made by ice_option is passed by keyword:
 *
 *     ice_call("first", ICE_LIST(ice_col("x"), ice_option("order_by", ice_col("ts")))) */
ICE_API ice_expr *ice_call(const char *function, ice_expr *arguments);
ICE_API ice_expr *ice_option(const char *keyword, ice_expr *value);

/* Short forms of ice_call. Integer overflow is an error, and ice_div always gives a float. */
ICE_API ice_expr *ice_add(ice_expr *left, ice_expr *right);
ICE_API ice_expr *ice_sub(ice_expr *left, ice_expr *right);
ICE_API ice_expr *ice_mul(ice_expr *left, ice_expr *right);
ICE_API ice_expr *ice_div(ice_expr *left, ice_expr *right);
ICE_API ice_expr *ice_eq(ice_expr *left, ice_expr *right);
ICE_API ice_expr *ice_ne(ice_expr *left, ice_expr *right);
ICE_API ice_expr *ice_lt(ice_expr *left, ice_expr *right);
ICE_API ice_expr *ice_le(ice_expr *left, ice_expr *right);
ICE_API ice_expr *ice_gt(ice_expr *left, ice_expr *right);
ICE_API ice_expr *ice_ge(ice_expr *left, ice_expr *right);
ICE_API ice_expr *ice_and(ice_expr *left, ice_expr *right);
ICE_API ice_expr *ice_or(ice_expr *left, ice_expr *right);
ICE_API ice_expr *ice_not(ice_expr *value);
ICE_API ice_expr *ice_isnull(ice_expr *value);
ICE_API ice_expr *ice_notnull(ice_expr *value);
/* A NULL condition counts as false. A branch that is not taken cannot fail. */
ICE_API ice_expr *ice_ifelse(ice_expr *condition, ice_expr *then, ice_expr *otherwise);
/* `type` is spelled as in ibis: "int32", "string", "decimal(9, 2)", "array<int64>". A value that
 * does not convert is an error for ice_cast and NULL for ice_try_cast. */
ICE_API ice_expr *ice_cast(ice_expr *value, const char *type);
ICE_API ice_expr *ice_try_cast(ice_expr *value, const char *type);

/* Aggregates skip NULLs. ice_count(NULL) counts rows. In ice_select, ice_mutate and ice_filter an
 * aggregate is taken over the whole table or group, and repeated on each row. */
ICE_API ice_expr *ice_count(ice_expr *value);
ICE_API ice_expr *ice_sum(ice_expr *value);
ICE_API ice_expr *ice_mean(ice_expr *value);
ICE_API ice_expr *ice_min(ice_expr *value);
ICE_API ice_expr *ice_max(ice_expr *value);
ICE_API ice_expr *ice_var(ice_expr *value); /* of a sample */
ICE_API ice_expr *ice_std(ice_expr *value);
ICE_API ice_expr *ice_nunique(ice_expr *value);
ICE_API ice_expr *ice_median(ice_expr *value);
ICE_API ice_expr *ice_first(ice_expr *value);
ICE_API ice_expr *ice_last(ice_expr *value);
/* Restricts an aggregate to the rows where `predicate` is true. */
ICE_API ice_expr *ice_where(ice_expr *aggregate, ice_expr *predicate);
/* Takes an aggregate or a ranking over a window. `window` lists the options "group_by",
 * "order_by", and "rows" or "range", whose value lists two bounds; a NULL literal is no bound. */
ICE_API ice_expr *ice_over(ice_expr *value, ice_expr *window);

/* A descending sort key. NULLs come last either way, unless "asc" or "desc" has "nulls_first". */
ICE_API ice_expr *ice_desc(ice_expr *key);

/* One state of ice_fold. `step` gives the next value from the row's columns and from ice_state,
 * any state's value after the previous row. A `start` that mentions a column is taken on the
 * first row, and its step begins with the second. */
ICE_API ice_expr *ice_step(const char *name, ice_expr *start, ice_expr *step);
ICE_API ice_expr *ice_state(const char *name);

/* The table of an expression that mentions its table through ice_col_of: one row for a reduction
 * and otherwise a row for each of that table's. `connection` serves one that mentions no table. */
ICE_API ice_table *ice_as_table(ice_connection *connection, ice_expr *expr);

/* ---- Users' functions ------------------------------------------------------------------------ */

typedef struct ice_function ice_function;

/* One batch of a function's work. The library releases whatever is left in it afterwards. */
typedef struct ice_function_call {
    size_t rows;
    struct ArrowSchema schema;
    struct ArrowArray arguments; /* a struct array with a child for each argument; no offsets */

    /* If the result is an integer, float, date or time, this is room for `rows` of them. */
    void *values;
    /* Any result, with NULLs too, may instead be given as an array of the declared type. */
    struct ArrowSchema result_schema;
    struct ArrowArray result;
} ice_function_call;

/* Several threads may call it at once. It may see rows that the result turns out not to need. */
typedef ice_error *ice_compute(void *context, ice_function_call *call);

typedef struct ice_function_options {
    size_t size;
    const char *name;
    /* With the name and the types it stands for the code in the node hash, so change it when the
     * results would change. With NULL, nothing that depends on the function is stored or live. */
    const char *version;
    const char *const *argument_types; /* spelled as for ice_cast; ends with NULL */
    const char *result_type;
    bool sees_nulls; /* otherwise a row with a NULL argument gives NULL, and is left out of calls */
    ice_compute *compute;
    void *context;
    void (*release)(void *context); /* optional: called once nothing needs the function */
} ice_function_options;

/* Registers a vectorised scalar function, which any connection can run. */
ICE_API ice_error *ice_function_create(const ice_function_options *options, ice_function **out);
ICE_API void ice_function_release(ice_function *function);
/* Calls it on a list of arguments. The expression keeps the function alive. */
ICE_API ice_expr *ice_call_function(ice_function *function, ice_expr *arguments);

/* ---- Verbs ----------------------------------------------------------------------------------- */

/* Verbs compute nothing, but they check names and types at once. A scan gives source order, and
 * row-wise verbs keep it. Groups, distinct rows and joined rows come in no promised order. */

ICE_API ice_table *ice_retain(const ice_table *table);
ICE_API void ice_release(ice_table *table);

/* Keeps just these columns. */
ICE_API ice_table *ice_select(ice_table *input, ice_expr *columns);
/* Replaces columns of the same name in place, and appends the others. */
ICE_API ice_table *ice_mutate(ice_table *input, ice_expr *columns);
/* Keeps the rows where every predicate is true; NULL counts as false. */
ICE_API ice_table *ice_filter(ice_table *input, ice_expr *predicates);
/* Keeps one of each distinct row or, given `on`, the first row of each distinct key. */
ICE_API ice_table *ice_distinct(ice_table *input, ice_expr *on);
/* Sorts, stably. After ice_group_by it orders the rows within each group instead. */
ICE_API ice_table *ice_order_by(ice_table *input, ice_expr *keys);
ICE_API ice_table *ice_head(ice_table *input, uint64_t rows);
ICE_API ice_table *ice_limit(ice_table *input, uint64_t rows, uint64_t offset);

/* Groups the rows for the ice_agg, ice_fold, ice_select or ice_mutate that follows. */
ICE_API ice_table *ice_group_by(ice_table *input, ice_expr *keys);
/* Gives a row for each group, or one row if there are no keys: the keys, then the aggregates. */
ICE_API ice_table *ice_agg(ice_table *input, ice_expr *aggregates);
/* Runs a list of ice_step over each group's rows, in order. Gives the keys, then the states. */
ICE_API ice_table *ice_fold(ice_table *input, ice_expr *steps);
/* Keeps the rows whose `time` is in the interval `span` that ends with the day `snapshot`
 * ("2026-12-31"; NULL for today in UTC). The earlier edge is included and the later one is not. */
ICE_API ice_table *ice_window(ice_table *input, ice_expr *time, ice_expr *span,
                              const char *snapshot);

/* `how` is "inner", "left", "right", "outer", "semi", "anti" or "cross". A predicate that is just
 * ice_col(name) means equality of that column on both sides. */
ICE_API ice_table *ice_join(ice_table *left, ice_table *right, ice_expr *predicates,
                            const char *how);
/* Match columns by name, and treat NULLs as equal. */
ICE_API ice_table *ice_union(ice_table *left, ice_table *right, bool distinct);
ICE_API ice_table *ice_intersect(ice_table *left, ice_table *right, bool distinct);
ICE_API ice_table *ice_difference(ice_table *left, ice_table *right, bool distinct);

/* Applies any verb of docs/verbs.md, by its ibis name, to a list of arguments and options.
 * `other` is the second table of a join or set operation, and otherwise NULL. */
ICE_API ice_table *ice_verb(const char *verb, ice_table *input, ice_table *other,
                            ice_expr *arguments);

/* ---- Named tables ---------------------------------------------------------------------------- */

/* Gives a table a name on the connection, and gives the table back. A name that is taken is an
 * error, unless `overwrite`. Chains that were built on the table it named keep that table. */
ICE_API ice_table *ice_create_view(ice_connection *connection, const char *name, ice_table *table,
                                   bool overwrite);
/* The same for a mutable table, which starts with a copy of `rows`. */
ICE_API ice_table *ice_create_table(ice_connection *connection, const char *name, ice_table *rows,
                                    bool overwrite);
ICE_API ice_table *ice_named_table(ice_connection *connection, const char *name);
/* Forgets a name. With `force`, it need not be there. */
ICE_API ice_error *ice_drop_table(ice_connection *connection, const char *name, bool force);
/* Gives the names in byte order, for ice_free: each ends with a NUL, and an empty one is the last.
 */
ICE_API ice_error *ice_list_tables(ice_connection *connection, char **out);

/* ---- Changing tables ------------------------------------------------------------------------- */

/* Signed rows have a column "multiplicity" of integers, which says how often each is there and may
 * be negative. A table without one has each row once. */

/* Each distinct row, and last its multiplicity, unless that comes to zero. */
ICE_API ice_table *ice_multiplicities(ice_table *input);
/* These add, negate and multiply multiplicities. NULL `predicates` join on every shared column. */
ICE_API ice_table *ice_signed_union(ice_table *left, ice_table *right);
ICE_API ice_table *ice_negate(ice_table *input);
ICE_API ice_table *ice_signed_join(ice_table *left, ice_table *right, ice_expr *predicates);
/* Each row as often as it is there. A negative multiplicity is an error. */
ICE_API ice_table *ice_expand(ice_table *input);

typedef enum ice_change_kind {
    ICE_INSERT,
    ICE_DELETE,  /* the earliest row that equals each one given; NULL equals NULL */
    ICE_SIGNED,  /* deletes or inserts each row as its multiplicity says */
    ICE_TRUNCATE /* deletes every row; `rows` is NULL */
} ice_change_kind;

typedef struct ice_change {
    const char *table; /* the name of one that ice_create_table made */
    ice_change_kind kind;
    ice_table *rows; /* with the table's columns, in any order; they are cast to its types */
} ice_change;

/* Makes the changes in order, to the tables and to their views. If a row to delete is not there, or
 * anything else fails, nothing is changed. A query sees all of a batch or none of it. Takes over
 * each change's rows. */
ICE_API ice_error *ice_apply(ice_connection *connection, const ice_change *changes, size_t count);
/* Batches of one change. */
ICE_API ice_error *ice_insert(ice_connection *connection, const char *table, ice_table *rows);
ICE_API ice_error *ice_delete(ice_connection *connection, const char *table, ice_table *rows);

/* ---- Live views ------------------------------------------------------------------------------ */

typedef struct ice_view ice_view; /* threads may share one */

/* Computes the table, and keeps it current: with each change to its mutable tables, and with its
 * files whenever it is read. If this fails, so does every call on the view. */
ICE_API ice_view *ice_live(ice_table *table);
ICE_API const ice_error *ice_view_error(const ice_view *view);
/* Gives up the caller's handle. */
ICE_API void ice_view_release(ice_view *view);
/* Stops keeping the view and frees its rows, while other threads may still have the handle. */
ICE_API void ice_view_close(ice_view *view);

/* These give collected tables: the rows as they are now, and the signed rows by which those differ
 * from what they were at the last ice_view_changes. The first changes are all the rows. */
ICE_API ice_table *ice_view_rows(ice_view *view);
ICE_API ice_table *ice_view_changes(ice_view *view);
/* Gives, for ice_free, the operators that keep the view, and the rows and memory that each holds.
 */
ICE_API ice_error *ice_view_explain(ice_view *view, char **out);

/* Takes over a collected table, or a failed one. A view's is one of signed rows. */
typedef void ice_table_callback(void *context, ice_table *table);

/* Has each later change reported as it is made, by the thread that makes it; NULL stops that. The
 * callback may read views and run queries, but not change tables. ice_view_changes is unaffected.
 */
ICE_API void ice_view_on_change(ice_view *view, ice_table_callback *callback, void *context);

typedef struct ice_watch ice_watch;
struct uv_loop_s;

typedef struct ice_watch_options {
    size_t size;
    /* Both or neither. The callback is called on the libuv loop, which the work does not block. */
    struct uv_loop_s *loop;
    ice_table_callback *callback;
    void *context;
    uint64_t poll_milliseconds; /* how often files are looked at without an event; default 500 */
    /* How long a file may be missing or broken before a failed table says so; default 5000. */
    uint64_t patience_milliseconds;
} ice_watch_options;

/* Calls ice_view_changes whenever the view's files or tables may have changed, and reports what is
 * not empty. It goes on after a failure. `options` may be NULL. A watch belongs to one thread at a
 * time, which with a loop is the loop's. */
ICE_API ice_error *ice_view_watch(ice_view *view, const ice_watch_options *options,
                                  ice_watch **out);
/* For a watch without a loop: waits for its next report. Gives NULL if none came in time. */
ICE_API ice_table *ice_watch_next(ice_watch *watch, uint64_t milliseconds);
/* Frees the watch, which reports nothing more. Its loop has to run once more to close the handles.
 * The callback may call this. */
ICE_API void ice_watch_stop(ice_watch *watch);

/* ---- SQL ------------------------------------------------------------------------------------- */

/* The lazy table of one SELECT (docs/sql.md), over the connection's named tables, files and images.
 * `parameters` is NULL or a list: the values of `?` or `$1` in order, ice_option("name", value) for
 * `$name`, and ice_as("name", ice_rows_of(table)) for a table that only this query knows. */
ICE_API ice_table *ice_sql(ice_connection *connection, const char *query, ice_expr *parameters);

/* The same, for a query that may also read what ice_alias has named in the chain of `input`. */
ICE_API ice_table *ice_table_sql(ice_table *input, const char *query, ice_expr *parameters);
ICE_API ice_table *ice_alias(ice_table *input, const char *name);

/* Expressions as SQL text, for any verb: ice_filter(t, ice_sql_expr("km > ?", ice_f64(2.5))).
 * Commas make a list, and AS gives a name. */
ICE_API ice_expr *ice_sql_expr(const char *text, ice_expr *parameters);

/* ---- Results --------------------------------------------------------------------------------- */

/* Runs the plan, or reuses its stored result. Gives a table held in memory, which chains on. */
ICE_API ice_table *ice_collect(ice_table *table);
/* The same, without holding repeated text as codes into a dictionary. That takes more memory, and
 * saves a pass if the rows are going to ice_to_arrow_stream. */
ICE_API ice_table *ice_collect_flat(ice_table *table);
/* The same without blocking a libuv loop: the plan runs on libuv's thread pool, and the callback is
 * then called on the loop. Call this on the loop's thread. */
ICE_API ice_error *ice_collect_async(ice_table *table, struct uv_loop_s *loop,
                                     ice_table_callback *callback, void *context);

/* The schema, of a lazy table too. Text belongs to the table; a column out of range gives NULL. */
ICE_API size_t ice_column_count(const ice_table *table);
ICE_API const char *ice_column_name(const ice_table *table, size_t column);
ICE_API const char *ice_column_type_name(const ice_table *table, size_t column);

/* The cells of a collected table. Where the table is lazy, the place is out of range, or the cell
 * is NULL or of another type, a getter returns false and leaves `*out` alone. */
ICE_API bool ice_is_collected(const ice_table *table);
ICE_API uint64_t ice_row_count(const ice_table *table); /* 0 if lazy */
ICE_API bool ice_get_bool(const ice_table *table, uint64_t row, size_t column, bool *out);
/* Integers; dates as days and timestamps as ticks since 1970; times and durations as ticks. */
ICE_API bool ice_get_i64(const ice_table *table, uint64_t row, size_t column, int64_t *out);
/* Any number. */
ICE_API bool ice_get_f64(const ice_table *table, uint64_t row, size_t column, double *out);
/* Text or binary, which belongs to the table and does not end with a NUL. */
ICE_API bool ice_get_str(const ice_table *table, uint64_t row, size_t column, const char **out,
                         size_t *length);

/* These give text for ice_free. */

/* A collected table's first `max_rows` rows as an aligned grid; a lazy one's plan and schema. */
ICE_API ice_error *ice_format(const ice_table *table, size_t max_rows, char **out);
/* Those rows as an HTML table, in which all text is escaped. The table must be collected. */
ICE_API ice_error *ice_format_html(const ice_table *table, size_t max_rows, char **out);
/* The optimised plan, and whether a collect would reuse, refresh or compute each node, and why. */
ICE_API ice_error *ice_explain(const ice_table *table, char **out);
/* 32 hex digits that identify the checked plan and the paths that it reads, in any process. */
ICE_API ice_error *ice_node_hash(const ice_table *table, char **out);

typedef enum ice_verdict {
    ICE_COMPUTED,  /* runs over all its rows */
    ICE_REFRESHED, /* runs over changed bytes alone */
    ICE_REUSED     /* does not run */
} ice_verdict;

/* One node of a plan. */
typedef struct ice_plan_step {
    const char *operation; /* "scan", "filter", "aggregate", "join" and so on */
    const char *detail;    /* the rest of its line in ice_explain; may be empty */
    const size_t *inputs;  /* places among the steps */
    size_t input_count;
    ice_verdict verdict;
    uint64_t bytes; /* that a refresh would parse */
    const char *reason;
} ice_plan_step;

/* The plan of ice_explain as data, the root first. One ice_free of `*steps` frees it all. */
ICE_API ice_error *ice_explain_steps(const ice_table *table, ice_plan_step **steps, size_t *count);

/* ---- Plans as JSON, and other engines -------------------------------------------------------- */

typedef enum ice_plan_form {
    ICE_CHAIN,  /* the verbs as they were written, which ice_plan_read reads */
    ICE_CHECKED /* typed operators, with filters pushed down and unused columns gone */
} ice_plan_form;

typedef struct ice_plan {
    char *json;          /* see docs/plans.md */
    ice_table **sources; /* the table of each item of its "sources" */
    size_t source_count;
} ice_plan;

/* Writes a table's plan, without computing anything. Free `out` with ice_plan_free. */
ICE_API ice_error *ice_plan_write(const ice_table *table, ice_plan_form form, ice_plan *out);
ICE_API void ice_plan_free(ice_plan *plan);

/* Reads an ICE_CHAIN and checks it. Source i is `sources[i]`, which is only borrowed. Where that is
 * NULL or past the count, files are opened as the plan says, and other sources are left unbound. */
ICE_API ice_table *ice_plan_read(ice_connection *connection, const char *json, size_t length,
                                 ice_table *const *sources, size_t source_count);

/* A table with columns and no rows to read: chains on it can be checked and written, but not run.
 * Two with the same name and columns are taken for the same table. */
ICE_API ice_table *ice_unbound(ice_connection *connection, const char *name,
                               const ice_column_type *columns);

/* Gives the rows of `table`, or the table itself, retained, to leave it to Icefold. NULL cancels.
 */
typedef ice_table *ice_engine(void *context, const ice_table *table);
/* Hands over every query that reads one of the connection's tables, other than those in memory.
 * Call it before making any. */
ICE_API void ice_set_engine(ice_connection *connection, ice_engine *engine, void *context);

/* For what such an engine cannot compute: applies terms or a fold of the ICE_CHECKED plan of
 * `whole`, named by their digests, to the rows of `input`. docs/plans.md has the arguments. */
ICE_API ice_table *ice_plan_part(ice_table *input, ice_table *whole, ice_expr *arguments);

/* ---- Icicle ---------------------------------------------------------------------------------- */

/* The functions, inputs and features that Icicle queries can name (docs/icicle.md). Unlike a table
 * it changes, so one thread uses it at a time. Tables made from it outlive it. */
typedef struct ice_dictionary ice_dictionary;

/* Gives one that has the built-in functions and the prelude. */
ICE_API ice_error *ice_dictionary_create(ice_dictionary **out);
ICE_API void ice_dictionary_free(ice_dictionary *dictionary); /* NULL is fine */

/* Check a module, from a file or as text, and add its declarations and those of its imports. They
 * replace earlier ones of the same name, and after an error nothing has changed. A lone `f x = e`
 * is a module too. Text finds its imports in `folder`, or for NULL in the current one. */
ICE_API ice_error *ice_dictionary_load(ice_dictionary *dictionary, const char *path);
ICE_API ice_error *ice_dictionary_define(ice_dictionary *dictionary, const char *text,
                                         const char *folder);

typedef struct ice_facts_options {
    size_t size;
    const char *entity;    /* the column's name; default "entity" */
    const char *time;      /* default "time" */
    const char *tombstone; /* default "tombstone", if there is such a column */
    /* For an input that no module declares: a text column is Int, Double or Bool if all its values
     * outside tombstones read as that. */
    bool parse_text;
} ice_facts_options;

/* Makes a table, which it takes over, the facts of an input; `options` may be NULL. A record has a
 * column for each field and any other input the one column `value`; NULL is None. An input that no
 * module declares takes its type from the table. */
ICE_API ice_error *ice_dictionary_bind(ice_dictionary *dictionary, const char *input,
                                       ice_table *facts, const ice_facts_options *options);

typedef enum ice_entry_kind {
    ICE_FUNCTIONS,
    ICE_INPUTS,
    ICE_FEATURES,
    ICE_FIELDS /* the columns of all inputs, without repeats; they have no types */
} ice_entry_kind;

/* Entries are sorted by name, and inputs and features have qualified ones: "default:injury". A name
 * lasts until the dictionary changes, and is NULL out of range. */
ICE_API size_t ice_dictionary_count(const ice_dictionary *dictionary, ice_entry_kind kind);
ICE_API const char *ice_dictionary_name(const ice_dictionary *dictionary, ice_entry_kind kind,
                                        size_t index);
/* An entry's type as Icicle spells it, as text for ice_free. */
ICE_API ice_error *ice_dictionary_type(ice_dictionary *dictionary, ice_entry_kind kind,
                                       size_t index, char **out);
/* The column type that holds a declared input's values, such as "struct<qty: int64, note: string>"
 * for a record, as text for ice_free. It is NULL if no module declares an input of this name. */
ICE_API ice_error *ice_dictionary_storage(ice_dictionary *dictionary, const char *input,
                                          char **out);

typedef enum ice_icicle_form {
    ICE_AS_VALUES, /* typed columns, in which None and errors are NULL */
    ICE_AS_TEXT    /* strings, as the REPL prints values: Some "x", (1, 2.0), Tombstone */
} ice_icicle_form;

typedef struct ice_icicle_options {
    size_t size;
    const char *snapshot; /* the last day whose facts count, as "2026-12-31"; default: today */
    /* Instead of a snapshot: a table whose first two columns are entities and dates. */
    const ice_table *chord;
    uint64_t max_map_size; /* default 1,048,576 */
    ice_icicle_form form;
} ice_icicle_options;

/* Gives a lazy table with the columns `entity`, then `date` for a chord, then `value` for a query
 * or, if `query` is NULL, a column for each feature. Rows are in order of entity and date. A query
 * has no row where its result is Fold1NoValue. `options` may be NULL. */
ICE_API ice_table *ice_icicle(ice_dictionary *dictionary, const char *query,
                              const ice_icicle_options *options);
/* Whether text is a query, which starts with `from` or `feature NAME ~>`, and not a module. */
ICE_API bool ice_icicle_is_query(const char *text);
/* A query's type or, with `annotated`, the query with the type of each part, for ice_free. */
ICE_API ice_error *ice_icicle_type(ice_dictionary *dictionary, const char *query, bool annotated,
                                   char **out);

/* An error in Icicle text quotes the line, puts a caret under it, and then has the report. This
 * gives the parts for the dictionary's latest call, or false if it had no such error. `path` is
 * NULL unless the place is in a file. The texts last until the next call. */
typedef struct ice_icicle_problem {
    size_t size; /* set this to sizeof(ice_icicle_problem) */
    const char *path;
    size_t line, column; /* from 1 */
    const char *report;  /* "## Check error", an empty line, and the indented message */
} ice_icicle_problem;
ICE_API bool ice_dictionary_problem(const ice_dictionary *dictionary, ice_icicle_problem *out);

/* ---- Images ---------------------------------------------------------------------------------- */

/* An image is an immutable set of tables, in a repository of the connection's data folder
 * (docs/images.md). A `spec` is "[namespace/]name[:ref]", where the ref is a tag, the start of a
 * hash, or "latest", which is the default. Wherever `out` is an ice_images, it may be NULL. */

typedef struct ice_image_table {
    const char *name, *hash;
    /* Only ICE_IMAGE_ITSELF fills in the rest. */
    uint64_t rows, bytes;
    const char *const *objects; /* the paths of its Parquet files, in order; ends with NULL */
} ice_image_table;

typedef struct ice_image {
    const char *repository, *hash;
    const char *parent;      /* NULL for the empty root image */
    const char *created;     /* in UTC: "2026-12-31T23:59:59Z" */
    const char *comment;     /* "" if there is none */
    const char *upstream;    /* the folder that the repository was cloned from, or NULL */
    const char *const *tags; /* ends with NULL */
    bool is_latest;
    bool is_missing; /* of a source that is not in this data folder: it has only a name and hash */
    const ice_image_table *const *tables; /* by name; ends with NULL */
} ice_image;

typedef struct ice_images {
    size_t count;
    const ice_image *const *items;
} ice_images;

ICE_API void ice_images_free(ice_images *images);

typedef enum ice_image_set {
    ICE_IMAGE_ITSELF,
    ICE_IMAGE_LOG,        /* it, its parent, and so on to the root */
    ICE_IMAGE_SOURCES,    /* those that its build read */
    ICE_IMAGE_DEPENDENTS, /* those whose builds read it */
    ICE_IMAGE_ALL         /* all of its repository, oldest first; of every repository for NULL */
} ice_image_set;

ICE_API ice_error *ice_image_list(ice_connection *connection, const char *spec, ice_image_set which,
                                  ice_images **out);

/* One table of an image, as a lazy table. It stays the same when the ref moves. */
ICE_API ice_table *ice_read_image(ice_connection *connection, const char *spec, const char *table);

/* Makes an image of the repository's latest with these tables added or replaced, or for a NULL
 * table dropped, and the repository if need be. If nothing changes it gives the latest. */
ICE_API ice_error *ice_commit(ice_connection *connection, const char *repository,
                              const char *const *names, ice_table *const *tables, size_t count,
                              const char *comment, ice_images **out);

/* Setting a tag again moves it. ice_checkout moves "latest". */
ICE_API ice_error *ice_tag(ice_connection *connection, const char *spec, const char *tag);
ICE_API ice_error *ice_untag(ice_connection *connection, const char *repository, const char *tag);
ICE_API ice_error *ice_checkout(ice_connection *connection, const char *spec, ice_images **out);

/* The rows by which a table differs between two images, with a column `multiplicity`: how many more
 * times each is in `to`. A table that one image lacks counts as empty there. */
ICE_API ice_table *ice_image_diff(ice_connection *connection, const char *from, const char *to,
                                  const char *table);

enum {
    ICE_REMOVE_FORCE = 1,   /* even if other images were built from these */
    ICE_REMOVE_DRY_RUN = 2, /* only says what would go */
    /* Of a repository, just the images that lead to no tag, "latest" or source of another image. */
    ICE_REMOVE_UNUSED = 4
};

/* Removes an image, its descendants and their tags, or for a spec without a ref the repository. */
ICE_API ice_error *ice_image_remove(ice_connection *connection, const char *spec, unsigned flags,
                                    ice_images **out);

typedef struct ice_store_stats {
    size_t size; /* set this to sizeof(ice_store_stats) */
    uint64_t images, tables, objects, bytes, tags;
    uint64_t
        refs_kept; /* tags, or "latest", that a copy left alone since they had gone another way */
} ice_store_stats;

/* These count what they deleted, checked or copied in `stats`, which may be NULL. */

/* Deletes what no repository, and no running commit or build, uses. */
ICE_API ice_error *ice_image_cleanup(ice_connection *connection, ice_store_stats *stats);
/* Checks every byte of a repository's images, or for NULL of all, against its checksum. */
ICE_API ice_error *ice_image_verify(ice_connection *connection, const char *repository,
                                    ice_store_stats *stats);

typedef struct ice_copy_options {
    size_t size;
    const char *remote;     /* the other data folder; default: the repository's upstream */
    const char *repository; /* the name that it has where it arrives; default: the same */
    bool overwrite_tags;    /* moves tags and "latest" there even if they have gone another way */
    bool verify;            /* reads what is there already, and replaces what is damaged */
} ice_copy_options;

/* Copy a repository, or given a ref one image and its history, from or to another data folder. */
ICE_API ice_error *ice_image_pull(ice_connection *connection, const char *spec,
                                  const ice_copy_options *options, ice_store_stats *stats);
ICE_API ice_error *ice_image_push(ice_connection *connection, const char *spec,
                                  const ice_copy_options *options, ice_store_stats *stats);

/* ---- Splitfiles ------------------------------------------------------------------------------ */

typedef enum ice_build_event_kind {
    ICE_STEP_BEGUN,     /* `text` is the command */
    ICE_STEP_CACHED,    /* its image exists already */
    ICE_TABLE_COMPUTED, /* for these three `text` is the table's name */
    ICE_TABLE_REUSED,
    ICE_TABLE_EXTENDED, /* only the rows appended to an input were read */
    ICE_STEP_DONE       /* `text` is the image's hash */
} ice_build_event_kind;

typedef struct ice_build_event {
    ice_build_event_kind kind;
    size_t step, step_count; /* the first step is 1 */
    const char *text;
} ice_build_event;

typedef struct ice_build_options {
    size_t size;
    const char *repository;       /* the output, until a FROM ... AS names another */
    const char *const *arguments; /* a name and a value for each ${NAME}; ends with NULL */
    /* For ice_rebuild: specs that take the place of the sources in their repositories, ending with
     * NULL; and whether the other sources move to their latest. */
    const char *const *against;
    bool update;
    void (*report)(void *context, const ice_build_event *event); /* on the calling thread */
    void *report_context;
    bool verify; /* reads each table that would be reused, and computes a damaged one again */
} ice_build_options;

/* Runs the text of a Splitfile (docs/splitfiles.md). No repository changes unless it succeeds. */
ICE_API ice_error *ice_build(ice_connection *connection, const char *splitfile,
                             const ice_build_options *options, ice_images **out);
/* A Splitfile that makes the image again from the exact images that it read, for ice_free. */
ICE_API ice_error *ice_image_splitfile(ice_connection *connection, const char *spec, char **out);
/* Runs that Splitfile, by default into the image's own repository. */
ICE_API ice_error *ice_rebuild(ice_connection *connection, const char *spec,
                               const ice_build_options *options, ice_images **out);

#ifdef __cplusplus
}
#endif

#endif
