/* Every live operator, failing midway through a batch: the view must be as it was, and must take
 * the same batch afterwards. */
#include <stdlib.h>
#include <string.h>

#include "sweep.h"

#define LONG "a text that is too long to be inline"
#define BEFORE "k,n,x,s\n1,1,0.5,a\n1,2,1e40," LONG "\n2,3,1e-40,b\n2,4,0.25," LONG "\n"
#define GONE "k,n,x,s\n1,2,1e40," LONG "\n2,3,1e-40,b\n"
#define ADDED "k,n,x,s\n3,5,8.0," LONG "!\n2,0,1.0,c\n"

/* What the next run works on. Nothing fails while it is made. */
static struct {
    ice_view *view;
    ice_table *query, *gone, *added;
    char *rows;
} held;

static void let_go(void) {
    ice_view_release(held.view);
    ice_release(held.query);
    ice_release(held.gone);
    ice_release(held.added);
    free(held.rows);
    memset(&held, 0, sizeof held);
}

static ice_table *rows_of(ice_connection *connection, const char *text) {
    free(scratch_file("rows.csv", text));
    return ice_collect(ice_read_csv(connection, "rows.csv", NULL));
}

static void plan(ice_connection *connection, const char *query) {
    ice_release(ice_create_table(connection, "t", rows_of(connection, BEFORE), true));
    held.query = ice_sql(connection, query, NULL);
}

static void start(ice_connection *connection, const char *query) {
    plan(connection, query);
    held.view = ice_live(ice_retain(held.query));
    ck_assert_msg(!ice_view_error(held.view), "%s", ice_error_text(ice_view_error(held.view)));
    held.gone = rows_of(connection, GONE);
    held.added = rows_of(connection, ADDED);
    held.rows = render(ice_view_rows(held.view));
    ice_release(ice_view_changes(held.view));
}

static ice_error *change(ice_connection *connection) {
    ice_change changes[] = {{"t", ICE_DELETE, ice_retain(held.gone)},
                            {"t", ICE_INSERT, ice_retain(held.added)}};
    return ice_apply(connection, changes, 2);
}

static ice_table *change_and_read(ice_connection *connection) {
    ice_error *error = change(connection);
    if (error && disarm_fault()) {
        char *rows = render(ice_view_rows(held.view));
        ck_assert_str_eq(rows, held.rows);
        free(rows);
        ice_error_free(error);
        error = change(connection);
    }
    ice_table *result = error ? failed_with(error) : ice_view_rows(held.view);
    let_go();
    return result;
}

#define VIEW(name, query)                                                                          \
    static void name(ice_connection *connection) { start(connection, query); }

VIEW(aggregates, "select k, sum(x) x, max(s) s, count(distinct n) n from t group by k order by k")
VIEW(partial_sums, "select sum(a.n) n, count(*) c, sum(b.x) x from t a join t b using (k)")
VIEW(outer_join, "select a.n, b.n m from t a left join t b on a.k = b.k and a.n < b.n order by 1")
VIEW(threshold, "select n from t where n > (select avg(n) from t) order by n desc limit 1")
VIEW(window, "select n, lag(n) over (partition by k order by n) p from t order by n")

static void all_passes(ice_connection *connection) {
    plan(connection,
         "select k, sum(n) n from t join (select k from t where n > (select avg(n) from t)) u "
         "using (k) group by k union all (select max(k), median(n)::bigint from t) "
         "order by 2 desc limit 1");
}

static ice_table *make_view(ice_connection *connection) {
    (void)connection;
    ice_view *view = ice_live(ice_retain(held.query));
    ice_table *rows = ice_view_changes(view);
    ice_view_release(view);
    let_go();
    return rows;
}

const scenario live_operator_scenarios[] = {
    {"live aggregates", aggregates, change_and_read,
     "k|x|s|n\n1|0.5|a|1\n2|1.25|c|2\n3|8.0|" LONG "!|1\n"},
    {"live partial sums", partial_sums, change_and_read, "n|c|x\n14|6|11.0\n"},
    {"live outer join", outer_join, change_and_read, "n|m\n0|4\n1|null\n4|null\n5|null\n"},
    {"live threshold", threshold, change_and_read, "n\n5\n"},
    {"live window", window, change_and_read, "n|p\n0|null\n1|null\n4|0\n5|null\n"},
    {"live planning", all_passes, make_view, "k|n|multiplicity\n2|14|1\n", .step = 11},
    {0},
};
