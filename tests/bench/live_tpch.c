/* Keeps TPC-H's Q1, Q3, Q6, Q17 and Q18 live while their tables stream in, and then out again.
 *
 *     live_tpch FOLDER BATCH_ROWS [QUERY]
 *
 * The folder has tpchgen-cli's Parquet files. As in DBToaster's published runs, the queries have no
 * ORDER BY or LIMIT, tables take turns, and one thread does the work. A table has just the columns
 * that its query reads. The time covers all from an Arrow array to an up-to-date view, and a rate
 * is the best of three runs. live_tpch.py makes the files, and builds and runs this. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <icefold.h>

#define RUNS 3
#define MOST_TABLES 3
#define MOST_CHUNKS 4096
/* Batches of a few rows stop after this many, to keep the run short. */
#define MOST_BATCHES 200000

#define COL ice_col

static void require(const ice_error *error) {
    if (!error) return;
    (void)fprintf(stderr, "%s\n", ice_error_text(error));
    exit(1); /* NOLINT(concurrency-mt-unsafe) */
}

static ice_expr *day(const char *text) { return ice_cast(ice_str(text), "date"); }
static ice_expr *money(const char *text) { return ice_cast(ice_str(text), "decimal(15, 2)"); }

static ice_expr *discounted(void) {
    return ice_mul(COL("l_extendedprice"), ice_sub(ice_i64(1), COL("l_discount")));
}

static ice_table *join_on(ice_table *left, ice_table *right, const char *a, const char *b) {
    return ice_join(left, right, ice_eq(COL(a), COL(b)), "inner");
}

static ice_table *q1(ice_table **t) {
    ice_table *lines = ice_filter(t[0], ice_le(COL("l_shipdate"), day("1998-09-02")));
    ice_expr *charge = ice_mul(discounted(), ice_add(ice_i64(1), COL("l_tax")));
    return ice_agg(ice_group_by(lines, ICE_COLS("l_returnflag", "l_linestatus")),
                   ICE_LIST(ice_sum(COL("l_quantity")), ice_sum(COL("l_extendedprice")),
                            ice_sum(discounted()), ice_sum(charge), ice_mean(COL("l_quantity")),
                            ice_mean(COL("l_extendedprice")), ice_mean(COL("l_discount")),
                            ice_count(NULL)));
}

static ice_table *q3(ice_table **t) {
    ice_table *lines = ice_filter(t[0], ice_gt(COL("l_shipdate"), day("1995-03-15")));
    ice_table *orders = ice_filter(t[1], ice_lt(COL("o_orderdate"), day("1995-03-15")));
    ice_table *customers = ice_filter(t[2], ice_eq(COL("c_mktsegment"), ice_str("BUILDING")));
    ice_table *all = join_on(join_on(customers, orders, "c_custkey", "o_custkey"), lines,
                             "o_orderkey", "l_orderkey");
    return ice_agg(ice_group_by(all, ICE_COLS("l_orderkey", "o_orderdate", "o_shippriority")),
                   ice_sum(discounted()));
}

static ice_table *q6(ice_table **t) {
    ice_expr *tests = ICE_LIST(
        ice_ge(COL("l_shipdate"), day("1994-01-01")), ice_lt(COL("l_shipdate"), day("1995-01-01")),
        ice_ge(COL("l_discount"), money("0.05")), ice_le(COL("l_discount"), money("0.07")),
        ice_lt(COL("l_quantity"), ice_i64(24)));
    return ice_agg(ice_filter(t[0], tests),
                   ice_sum(ice_mul(COL("l_extendedprice"), COL("l_discount"))));
}

static ice_table *q17(ice_table **t) {
    ice_table *usual = ice_group_by(ice_retain(t[0]), ice_as("part", COL("l_partkey")));
    usual = ice_agg(usual, ice_as("usual", ice_mean(COL("l_quantity"))));
    ice_table *parts = ice_filter(t[1], ICE_LIST(ice_eq(COL("p_brand"), ice_str("Brand#23")),
                                                 ice_eq(COL("p_container"), ice_str("MED BOX"))));
    ice_table *all =
        join_on(join_on(t[0], parts, "l_partkey", "p_partkey"), usual, "l_partkey", "part");
    all = ice_filter(all, ice_lt(COL("l_quantity"), ice_mul(ice_f64(0.2), COL("usual"))));
    return ice_agg(all, ice_div(ice_sum(COL("l_extendedprice")), ice_i64(7)));
}

static ice_table *q18(ice_table **t) {
    ice_table *large = ice_group_by(ice_retain(t[0]), ice_as("large", COL("l_orderkey")));
    large = ice_agg(large, ice_as("units", ice_sum(COL("l_quantity"))));
    large = ice_filter(large, ice_gt(COL("units"), ice_i64(300)));
    ice_table *orders = ice_join(t[1], large, ice_eq(COL("o_orderkey"), COL("large")), "semi");
    ice_table *all =
        join_on(join_on(t[2], orders, "c_custkey", "o_custkey"), t[0], "o_orderkey", "l_orderkey");
    all = ice_group_by(
        all, ICE_COLS("c_name", "c_custkey", "o_orderkey", "o_orderdate", "o_totalprice"));
    return ice_agg(all, ice_sum(COL("l_quantity")));
}

typedef struct query {
    const char *name;
    ice_table *(*chain)(ice_table **tables);
    const char *tables[MOST_TABLES][9]; /* each a name, and then its columns */
} query;

static const query queries[] = {
    {"Q1",
     q1,
     {{"lineitem", "l_returnflag", "l_linestatus", "l_quantity", "l_extendedprice", "l_discount",
       "l_tax", "l_shipdate"}}},
    {"Q3",
     q3,
     {{"lineitem", "l_orderkey", "l_extendedprice", "l_discount", "l_shipdate"},
      {"orders", "o_orderkey", "o_custkey", "o_orderdate", "o_shippriority"},
      {"customer", "c_custkey", "c_mktsegment"}}},
    {"Q6", q6, {{"lineitem", "l_quantity", "l_extendedprice", "l_discount", "l_shipdate"}}},
    {"Q17",
     q17,
     {{"lineitem", "l_partkey", "l_quantity", "l_extendedprice"},
      {"part", "p_partkey", "p_brand", "p_container"}}},
    {"Q18",
     q18,
     {{"lineitem", "l_orderkey", "l_quantity"},
      {"orders", "o_orderkey", "o_custkey", "o_orderdate", "o_totalprice"},
      {"customer", "c_custkey", "c_name"}}},
};

/* A table's rows as Arrow arrays, and how far they have been sent. */
typedef struct feed {
    const char *name;
    struct ArrowSchema schema;
    struct ArrowArray chunks[MOST_CHUNKS];
    size_t chunk_count, chunk;
    int64_t row;
} feed;

static ice_table *open_feed(ice_connection *con, const char *folder, const char *const *names,
                            feed *out) {
    char path[4096];
    ice_expr *columns[8];
    size_t count = 0;
    (void)snprintf(path, sizeof path, "%s/%s.parquet", folder, names[0]);
    for (; names[count + 1]; count++) columns[count] = COL(names[count + 1]);
    ice_table *rows =
        ice_collect(ice_select(ice_read_parquet(con, path, NULL), ice_list_of(columns, count)));
    struct ArrowArrayStream stream;
    out->name = names[0];
    require(ice_to_arrow_schema(rows, &out->schema));
    require(ice_to_arrow_stream(ice_retain(rows), &stream));
    struct ArrowArray *next = out->chunks;
    while (next < out->chunks + MOST_CHUNKS && !stream.get_next(&stream, next) && next->release)
        next++;
    out->chunk_count = (size_t)(next - out->chunks);
    stream.release(&stream);
    return ice_create_table(con, names[0], ice_head(rows, 0), false);
}

static void forget_schema(struct ArrowSchema *schema) { schema->release = NULL; }
static void forget_array(struct ArrowArray *array) { array->release = NULL; }

/* Sends the next rows, which are only lent. Gives how many. */
static int64_t send_batch(ice_connection *con, feed *from, ice_change_kind kind, int64_t most) {
    if (from->chunk == from->chunk_count) return 0;
    struct ArrowSchema schema = from->schema;
    struct ArrowArray rows = from->chunks[from->chunk];
    int64_t left = rows.length - from->row, count = left < most ? left : most;
    schema.release = forget_schema;
    rows.release = forget_array;
    rows.offset = from->row;
    rows.length = count;
    require(
        ice_apply(con, &(ice_change){from->name, kind, ice_from_arrow(con, &schema, &rows)}, 1));
    from->row = count == left ? 0 : from->row + count;
    from->chunk += count == left;
    return count;
}

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Gives rows a second. */
static double stream_all(ice_connection *con, feed *feeds, size_t count, ice_change_kind kind,
                         int64_t batch_rows) {
    int64_t rows = 0, before = -1;
    for (size_t i = 0; i < count; i++) feeds[i].chunk = 0, feeds[i].row = 0;
    double start = seconds_now();
    for (size_t batches = 0; rows > before && batches < MOST_BATCHES; batches += count) {
        before = rows;
        for (size_t i = 0; i < count; i++) rows += send_batch(con, &feeds[i], kind, batch_rows);
    }
    return (double)rows / (seconds_now() - start);
}

/* Floats are compared in single precision, since a fresh run adds them up in another order. */
static ice_table *rounded(ice_table *table) {
    for (size_t i = 0; i < ice_column_count(table); i++) {
        const char *name = ice_column_name(table, i);
        if (strcmp(ice_column_type_name(table, i), "float64") == 0)
            table = ice_mutate(table, ice_as(name, ice_cast(COL(name), "float32")));
    }
    return table;
}

static void check_view(ice_view *view, const ice_table *chain) {
    ice_table *fresh = ice_negate(rounded(ice_retain(chain)));
    ice_table *difference = ice_collect(ice_signed_union(rounded(ice_view_rows(view)), fresh));
    require(ice_table_error(difference));
    if (ice_row_count(difference)) {
        (void)fprintf(stderr, "FAULT: the view differs from a fresh run\n");
        exit(1); /* NOLINT(concurrency-mt-unsafe) */
    }
    ice_release(difference);
}

typedef struct rates {
    double inserts, deletes;
} rates;

static void run_once(const query *spec, const char *folder, int64_t batch_rows, feed *feeds,
                     rates *best) {
    ice_connection *con =
        ice_connect(&(ice_options){.size = sizeof(ice_options), .no_cache = true});
    ice_table *tables[MOST_TABLES];
    size_t count = 0;
    for (; count < MOST_TABLES && spec->tables[count][0]; count++)
        tables[count] = open_feed(con, folder, spec->tables[count], &feeds[count]);
    ice_table *chain = spec->chain(tables);
    ice_view *view = ice_live(ice_retain(chain));
    require(ice_view_error(view));

    double inserts = stream_all(con, feeds, count, ICE_INSERT, batch_rows);
    check_view(view, chain);
    double deletes = stream_all(con, feeds, count, ICE_DELETE, batch_rows);
    check_view(view, chain);
    if (inserts > best->inserts) best->inserts = inserts;
    if (deletes > best->deletes) best->deletes = deletes;

    for (feed *used = feeds; used < feeds + count; used++) {
        used->schema.release(&used->schema);
        for (size_t i = 0; i < used->chunk_count; i++) used->chunks[i].release(&used->chunks[i]);
    }
    ice_view_release(view);
    ice_release(chain);
    ice_disconnect(con);
}

static void measure(const query *spec, const char *folder, int64_t batch_rows) {
    static feed feeds[MOST_TABLES];
    rates best = {0};
    for (int run = 0; run < RUNS; run++) run_once(spec, folder, batch_rows, feeds, &best);
    printf("%-4s batches of %-5lld %8.2f M inserts/s %8.2f M deletes/s\n", spec->name,
           (long long)batch_rows, best.inserts / 1e6, best.deletes / 1e6);
}

int main(int argc, char **argv) {
    int64_t batch_rows = argc > 2 ? strtoll(argv[2], NULL, 10) : 0;
    if (batch_rows < 1) {
        (void)fprintf(stderr, "usage: live_tpch FOLDER BATCH_ROWS [QUERY]\n");
        return 2;
    }
    for (size_t i = 0; i < sizeof queries / sizeof *queries; i++)
        if (argc < 4 || strcmp(argv[3], queries[i].name) == 0)
            measure(&queries[i], argv[1], batch_rows);
    return 0;
}
