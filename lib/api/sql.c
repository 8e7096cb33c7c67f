/* The public SQL functions, and where they look for a table's name. */
#include "api/sql.h"

#include "api/connection.h"
#include "api/names.h"
#include "lang/sql/sql.h"
#include "lang/sql/tokens.h"
#include "plan/shorthand.h"

typedef struct lookup {
    ice_connection *connection;
    ice__sql_tables given;
    const ice_table *chain; /* whose aliases count, or NULL */
} lookup;

static ice_error *find_in_image(ice_connection *connection, ice__sql_name name, ice_table **out) {
    ice_images *images = NULL;
    ICE__TRY(ice_image_list(connection, name.schema, ICE_IMAGE_ITSELF, &images));
    const char *spelled = name.table;
    for (const ice_image_table *const *table = images->items[0]->tables; *table; table++) {
        if (ice__sql_same_name((*table)->name, name.table)) spelled = (*table)->name;
        if (strcmp((*table)->name, name.table) == 0) break;
    }
    *out = ice_read_image(connection, name.schema, spelled);
    ice_images_free(images);
    return NULL;
}

static ice_error *find_table(void *data, ice__sql_name name, ice_table **out) {
    const lookup *self = data;
    /* The default schemas of DuckDB and PostgreSQL, unless a repository has to be meant. */
    if (name.schema && ice__sql_among(name.schema, "main public"))
        *out = ice__find_table(self->connection, name.table, true);
    if (name.schema) return *out ? NULL : find_in_image(self->connection, name, out);
    size_t given = ice__sql_tables_find(&self->given, name.table);
    if (given != ICE__NONE) *out = ice_retain(self->given.entries[given].table);
    if (!*out) ICE__TRY(ice__sql_find_alias(self->chain, name.table, out));
    if (!*out) *out = ice__find_table(self->connection, name.table, true);
    return NULL;
}

static ice_table *read_files(void *data, const char *function, const ice_expr *arguments) {
    return ice__read_by_name(((const lookup *)data)->connection, function, arguments);
}

/* Takes the tables out of the parameters, and leaves the values. */
static ice_error *take_tables(const ice_expr *parameters, ice__sql_tables *tables,
                              ice__expr_list *values) {
    bool is_list = parameters && parameters->kind == ICE__EXPR_LIST;
    for (size_t i = 0; parameters && i < (is_list ? parameters->count : 1); i++) {
        const ice_expr *item = is_list ? parameters->items[i] : parameters;
        if (item->kind == ICE__EXPR_ALIAS && item->items[0]->kind == ICE__EXPR_ROWS)
            ICE__TRY(ice__sql_tables_put(tables, item->name, ice_retain(item->items[0]->table)));
        else
            ice__expr_list_add(values, ice_expr_retain(item));
    }
    return NULL;
}

static ice_table *run_query(ice_connection *connection, const ice_table *chain, const char *query,
                            ice_expr *parameters) {
    lookup names = {connection, .chain = chain};
    ice__expr_list list = {0};
    ice_error *error = ice__connection_check(connection);
    if (!error) error = take_tables(parameters, &names.given, &list);
    ice_expr *values = ice__expr_list_finish(&list);
    if (error) ice_expr_release(values);
    ice_table *table = error ? ice__table_failed(error)
                             : ice__sql_query(&(ice__sql_catalog){&connection->context, find_table,
                                                                  read_files, &names},
                                              query, values);
    ice__sql_tables_free(&names.given);
    ice_expr_release(parameters);
    return table;
}

ice_table *ice_sql(ice_connection *connection, const char *query, ice_expr *parameters) {
    return run_query(connection, NULL, query, parameters);
}

ice_table *ice_table_sql(ice_table *input, const char *query, ice_expr *parameters) {
    if (!input || input->error) {
        ice_expr_release(parameters);
        return input ? input : ice__table_failed(ice__fail(ICE_INVALID, "sql: the table is NULL"));
    }
    ice_table *table = run_query(ice__connection_of(input), input, query, parameters);
    ice_release(input);
    return table;
}

ice_table *ice_alias(ice_table *input, const char *name) { return ice__sql_alias(input, name); }

ice_expr *ice_sql_expr(const char *text, ice_expr *parameters) {
    return ice__sql_expression(text, parameters);
}
