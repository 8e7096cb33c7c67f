/* SQL: a script over one small table, and the same text as an expression. */
#include "lang/sql/sql.h"

#include <stdlib.h>

#include "fuzz.h"

#define ROWS                                                                                       \
    "SELECT * FROM (VALUES (1, 'a', 1.5, DATE '2024-01-31', [1, 2]), (2, NULL, -2.5, NULL, []))"   \
    " t(n, s, x, d, l)"

static void check_canonical(ice__arena *arena, const ice__sql_statement *statement) {
    ice__buffer once = {0};
    ice__sql_script again;
    ice_error *error = ice__sql_canonical(statement, NULL, NULL, &once);
    if (!error) error = ice__sql_parse(arena, ice__buffer_text(&once), &again);
    if (error ? error->status != ICE_MEMORY
              : again.count != 1 || again.statements->effect != statement->effect)
        abort();
    ice_error_free(error);
    ice__buffer_free(&once);
}

int FUZZ_TARGET(const uint8_t *data, size_t size) {
    char *text = fuzz_text(data, size);
    ice_table *rows = ice_sql(fuzz_connection(), ROWS, NULL);
    /* A few characters ask these for any number of rows or bytes. */
    bool may_run = !strcasestr(text, "range") && !strcasestr(text, "series");
    ice_table *selected = ice_select(ice_retain(rows), ice_sql_expr(text, NULL));
    (may_run ? fuzz_drain : ice_release)(selected);

    ice__arena arena = {0};
    ice__sql_script script = {0};
    ice__sql_tables tables = {0};
    ice__sql_catalog catalog = {rows->context, .repeatable = size % 4 == 0};
    ice_error *error = ice__sql_tables_put(&tables, "t", rows);
    if (!error) error = ice__sql_parse(&arena, text, &script);
    for (size_t i = 0; !error && i < script.count; i++) {
        check_canonical(&arena, &script.statements[i]);
        error = ice__sql_apply(&catalog, &script.statements[i], &tables);
    }
    for (size_t i = 0; may_run && i < tables.count; i++)
        fuzz_drain(ice_retain(tables.entries[i].table));
    ice_error_free(error);
    ice__sql_tables_free(&tables);
    ice__arena_free(&arena);
    free(text);
    return 0;
}
