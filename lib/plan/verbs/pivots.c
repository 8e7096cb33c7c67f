/* pivot_longer, which is short for a select with unnests, and pivot_wider, for a group-by. */
#include <stdlib.h>

#include "column/cell.h"
#include "io/memory_source.h"
#include "plan/catalog.h"
#include "plan/shorthand.h"

/* Each new column is an aggregate that sees every row, so far more than this is a mistake. */
#define MOST_WIDE_COLUMNS 10000

/* The items of an argument that may be a list or one thing. */
static size_t item_count(const ice_expr *expr) {
    return expr->kind == ICE__EXPR_LIST ? expr->count : 1;
}
static const ice_expr *item_at(const ice_expr *expr, size_t index) {
    return expr->kind == ICE__EXPR_LIST ? expr->items[index] : expr;
}

static ice_expr *option_or(const ice_expr *arguments, const char *keyword, ice_expr *otherwise) {
    const ice_expr *given = ice__expr_option(arguments, keyword);
    if (!given) return otherwise;
    ice_expr_release(otherwise);
    return ice_expr_retain(given);
}

/* ---- Longer -----------------------------------------------------------------------------------
 */

static ice_error *check_names_match(const ice__scope *scope, ice__named_terms columns,
                                    const char *pattern) {
    for (size_t i = 0; pattern && i < columns.terms.count; i++) {
        const ice__vector *matches = NULL;
        ICE__TRY(ice__precompute(
            scope, ICE__CALL("re_search", ice_str(columns.names[i]), ice_str(pattern)), &matches));
        if (!*(const uint8_t *)matches->values)
            return ice__fail(ICE_INVALID, "names_pattern= does not match \"%s\"", columns.names[i]);
    }
    return NULL;
}

/* A row for each column's name, or for one group of the pattern in it. */
static ice_expr *name_rows(ice__named_terms columns, const char *pattern, size_t group) {
    ice__expr_list parts = {0};
    for (size_t i = 0; i < columns.terms.count; i++) {
        ice_expr *name = ice_str(columns.names[i]);
        ice__expr_list_add(&parts, pattern ? ICE__CALL("re_extract", name, ice_str(pattern),
                                                       ice_i64((int64_t)group))
                                           : name);
    }
    return ice_call("unnest", ice_call("array", ice__expr_list_finish(&parts)));
}

/* The columns that stay, then those `added`, which it takes over. As in mutate, one that has the
 * name of a column that stays takes its place. */
static ice_expr *longer_columns(const ice__scope *scope, const bool *pivoted,
                                const char *const *names, ice_expr **added, size_t count) {
    ice__schema schema = scope->inputs[0]->node->schema;
    ice__expr_list result = {0};
    for (size_t i = 0; i < schema.count; i++) {
        if (pivoted[i]) continue;
        const char *name = schema.fields[i].name;
        size_t same = 0;
        while (same < count && strcmp(names[same], name) != 0) same++;
        ice__expr_list_add(&result, same < count ? added[same] : ice_col(name));
        if (same < count) added[same] = NULL;
    }
    for (size_t i = 0; i < count; i++) {
        if (added[i]) ice__expr_list_add(&result, added[i]);
    }
    return ice__expr_list_finish(&result);
}

static ice_error *bind_longer(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    ice__arena *arena = scope->planner.arena;
    const ice_expr *names_to = ice__expr_option(arguments, "names_to");
    size_t name_count = names_to ? item_count(names_to) : 1;
    const char *values_to = "value", *pattern = NULL, **names = NULL;
    ICE__TRY(ice__expr_text(ice__expr_option(arguments, "values_to"), "values_to=", &values_to));
    ICE__TRY(
        ice__expr_text(ice__expr_option(arguments, "names_pattern"), "names_pattern=", &pattern));
    if (pattern) ICE__NEED(pattern = ice__arena_format(arena, "^(?:%s)", pattern));
    if (!pattern && name_count != 1)
        return ice__fail(ICE_INVALID, "needs a names_pattern= with a group for each of names_to=");
    ICE__NEW(names, arena, name_count + 1);
    for (size_t i = 0; i < name_count; i++) {
        names[i] = "name";
        if (names_to) ICE__TRY(ice__expr_text(item_at(names_to, i), "names_to=", &names[i]));
    }

    bool *pivoted = NULL;
    ice__named_terms columns = {0};
    ICE__TRY(ice__bind_in_table_order(scope, arguments, &pivoted, &columns));
    if (!columns.terms.count) return ice__fail(ICE_INVALID, "no column was chosen");
    ICE__TRY(check_names_match(scope, columns, pattern));

    ice_expr **added = NULL;
    ICE__NEW(added, arena, name_count + 1);
    for (size_t i = 0; i < name_count; i++)
        added[i] = ice_as(names[i], name_rows(columns, pattern, i + 1));
    ice_expr *values = ICE__CALL("select_across", ice__columns_where(scope, pivoted, true),
                                 option_or(arguments, "values_transform", ice__each_column()));
    names[name_count] = values_to;
    added[name_count] = ice_as(values_to, ice_call("unnest", ice_call("array", values)));
    ice_expr *result = longer_columns(scope, pivoted, names, added, name_count + 1);
    return ice__lower_chain(scope, ice__then(ice__scope_input(scope), "select", result), out);
}

/* ---- Wider ------------------------------------------------------------------------------------
 */

/* One value of a names_from column. */
typedef struct key_part {
    const char *text; /* NULL for NULL */
    const ice__vector *value;
} key_part;

typedef struct widening {
    const ice__scope *scope;
    const ice_expr *arguments;
    const char *prefix, *separator;
    ice__named_terms sources, values; /* the columns of names_from and of values_from */
    key_part *keys;                   /* for each new name, a part for each source */
    size_t key_count;
} widening;

static ice_error *make_keys(widening *self, size_t count) {
    if (count * self->values.terms.count > MOST_WIDE_COLUMNS)
        return ice__fail(ICE_UNSUPPORTED, "would make over %d columns", MOST_WIDE_COLUMNS);
    self->key_count = count;
    ICE__NEW_ZEROED(self->keys, self->scope->planner.arena, count * self->sources.terms.count);
    return NULL;
}

static ice_error *read_keys(widening *self, const ice_table *found) {
    size_t width = self->sources.terms.count;
    ICE__TRY(ice__error_copy(found->error));
    const ice__memory_source *names = ice__held_rows(found);
    ice__arena *arena = self->scope->planner.arena;
    ICE__TRY(make_keys(self, names->chunks.rows));
    for (size_t i = 0; i < self->key_count * width; i++) {
        ice__vector cell;
        ICE__TRY(ice__memory_source_cell(names, arena, i / width, i % width, &cell));
        ICE__TRY(ice__first_text(arena, &cell, &self->keys[i].text));
    }
    return NULL;
}

/* Runs a query for the distinct names, sorted so that the result's columns have one order. */
static ice_error *find_keys(widening *self, const bool *is_source) {
    const ice__scope *scope = self->scope;
    ice_table *query =
        ice__then(ice__scope_input(scope), "select", ice__columns_where(scope, is_source, true));
    query = ice__then(ice__then(query, "distinct", NULL), "order_by", ice__all_columns());
    query = ice__then(query, "limit", ice_i64(MOST_WIDE_COLUMNS + 1));
    query = ice__then(
        query, "select",
        ICE__CALL("select_across", ice__all_columns(), ice_cast(ice__each_column(), "string")));
    ice_table *found = scope->context->collect(query);
    ice_error *error = read_keys(self, found);
    ice_release(found);
    return error;
}

/* Part `index` of all the keys, as a value of its column's type. */
static ice_expr *typed_part(const widening *self, size_t index) {
    const ice__type *type = self->sources.terms.items[index % self->sources.terms.count]->type;
    const char *name = ice__type_spelling(self->scope->planner.arena, type);
    return name ? ice_cast(ice_str(self->keys[index].text), name)
                : ice__expr_failed(ice__out_of_memory());
}

static int compare_keys(const void *a, const void *b, void *width) {
    const key_part *left = a, *right = b;
    int order = 0;
    for (size_t i = 0; !order && i < *(const size_t *)width; i++)
        order = ice__cell_compare(left[i].value, 0, right[i].value, 0);
    return order;
}

static ice_error *take_given_keys(widening *self, const ice_expr *names) {
    size_t width = self->sources.terms.count;
    bool sorts = false;
    ICE__TRY(
        ice__expr_bool(ice__expr_option(self->arguments, "names_sort"), "names_sort=", &sorts));
    ICE__TRY(make_keys(self, item_count(names)));
    for (size_t i = 0; i < self->key_count * width; i++) {
        const ice_expr *name = item_at(names, i / width);
        if (item_count(name) != width)
            return ice__fail(
                ICE_INVALID,
                "each of names= needs a value for each of the %zu columns of names_from=", width);
        ICE__TRY(ice__precompute_text(self->scope, ice_expr_retain(item_at(name, i % width)),
                                      &self->keys[i].text));
        ICE__TRY(ice__precompute(self->scope, typed_part(self, i), &self->keys[i].value));
    }
    if (sorts)
        qsort_r(self->keys, self->key_count, width * sizeof *self->keys, compare_keys, &width);
    return NULL;
}

static ice_expr *name_wide_column(const widening *self, size_t key, size_t value,
                                  ice_expr *column) {
    size_t width = self->sources.terms.count;
    ice__buffer name = {0};
    if (*self->prefix) ice__buffer_format(&name, "%s%s", self->prefix, self->separator);
    if (self->values.terms.count > 1)
        ice__buffer_format(&name, "%s%s", self->values.names[value], self->separator);
    for (size_t i = 0; i < width; i++) {
        const char *text = self->keys[key * width + i].text;
        ice__buffer_format(&name, "%s%s", i ? self->separator : "", text ? text : "NULL");
    }
    const char *text = ice__buffer_finish(&name, self->scope->planner.arena);
    if (text) return ice_as(text, column);
    ice_expr_release(column);
    return ice__expr_failed(ice__out_of_memory());
}

static ice_expr *wide_column(const widening *self, size_t key, size_t value) {
    size_t width = self->sources.terms.count;
    ice__expr_list matches = {0};
    for (size_t i = 0; i < width; i++) {
        const char *comparison = self->keys[key * width + i].text ? "eq" : "identical_to";
        ice__expr_list_add(&matches, ICE__CALL(comparison, ice_col(self->sources.names[i]),
                                               typed_part(self, key * width + i)));
    }
    ice_expr *body =
        option_or(self->arguments, "values_agg", ice_call("arbitrary", ice__each_column()));
    ice_expr *cell = ICE__CALL("select_across", ice_col(self->values.names[value]), body);
    cell = ICE__CALL("where", cell, ice__expr_list_finish(&matches));
    const ice_expr *fill = ice__expr_option(self->arguments, "values_fill");
    if (!ice__expr_is_absent(fill)) cell = ICE__CALL("coalesce", cell, ice_expr_retain(fill));
    return name_wide_column(self, key, value, cell);
}

/* The columns that an option chooses, by default the one with the name `otherwise`. */
static ice_error *bind_option(const widening *self, const char *keyword, const char *otherwise,
                              bool **chosen, ice__named_terms *out) {
    ice_expr *given = option_or(self->arguments, keyword, ice_col(otherwise));
    ice_error *error = ice__bind_in_table_order(self->scope, given, chosen, out);
    ice_expr_release(given);
    if (!error && !out->terms.count) error = ice__fail(ICE_INVALID, "no column was chosen");
    return ice__error_in(error, "%s=", keyword);
}

static ice_error *bind_wider(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    widening self = {scope, arguments, "", "_"};
    const ice_expr *ids = ice__expr_option(arguments, "id_cols"),
                   *names = ice__expr_option(arguments, "names");
    bool *is_source = NULL, *is_value = NULL, *is_id = NULL;
    ICE__TRY(
        ice__expr_text(ice__expr_option(arguments, "names_prefix"), "names_prefix=", &self.prefix));
    ICE__TRY(
        ice__expr_text(ice__expr_option(arguments, "names_sep"), "names_sep=", &self.separator));
    ICE__TRY(bind_option(&self, "names_from", "name", &is_source, &self.sources));
    ICE__TRY(bind_option(&self, "values_from", "value", &is_value, &self.values));
    ICE__TRY(ice__bind_choice(scope, ids, &is_id, NULL));
    for (size_t i = 0; !ids && i < scope->inputs[0]->node->schema.count; i++)
        is_id[i] = !is_source[i] && !is_value[i];
    ICE__TRY(names ? take_given_keys(&self, names) : find_keys(&self, is_source));

    ice__expr_list columns = {0};
    for (size_t key = 0; key < self.key_count; key++) {
        for (size_t value = 0; value < self.values.terms.count; value++)
            ice__expr_list_add(&columns, wide_column(&self, key, value));
    }
    ice_table *groups =
        ice__then(ice__scope_input(scope), "group_by", ice__columns_where(scope, is_id, true));
    return ice__lower_chain(scope, ice__then(groups, "agg", ice__expr_list_finish(&columns)), out);
}

ice__verb_family ice__pivot_verbs = {
    {"pivot_longer", 1, "names_to,names_pattern,values_to,values_transform", false, bind_longer},
    {"pivot_wider", 1,
     "id_cols,names_from,names_prefix,names_sep,names_sort,names,values_from,values_fill,values_"
     "agg",
     false, bind_wider},
    {0},
};
