/* Scenarios for SQL. The parser's own allocations fail too. */
#include <stdlib.h>

#include "sweep.h"

static void put_trips(ice_connection *connection) {
    (void)connection;
    free(scratch_file("trips.csv", "city,km\nOslo,2\nRome,3\nOslo,5\n"));
}

static ice_table *query(ice_connection *connection) {
    return ice_sql(
        connection,
        "WITH t AS (FROM read_csv('trips.csv', names = ['City'], types = {'km': 'INT'}))"
        " SELECT city, sum(km) * 1.0 AS km FROM t JOIN (VALUES ('Oslo')) v(city) USING (city)"
        " WHERE km >= ALL (SELECT ? FROM t u WHERE u.city = t.city) GROUP BY ROLLUP (1)"
        " QUALIFY rank() OVER (ORDER BY city) = 1",
        ice_i64(2));
}

static ice_table *expression(ice_connection *connection) {
    ice_table *trips = ice_alias(ice_read_csv(connection, "trips.csv", NULL), "trips");
    trips = ice_filter(trips,
                       ice_sql_expr("(KM, city) > ($least, '')", ice_option("least", ice_i64(5))));
    return ice_table_sql(ice_alias(trips, "far"),
                         "SELECT a.km, b.km FROM far a, trips b WHERE b.km = 3", NULL);
}

const scenario sql_scenarios[] = {
    {"sql_query", put_trips, query, "City|km\nOslo|7.0\n"},
    {"sql_expression", put_trips, expression, "km|km_1\n5|3\n"},
    {0},
};
