/* GROUP BY. Several grouping sets are the union of a grouping for each. */
#include "lang/sql/lower.h"
#include "plan/function.h"

#define MOST_SETS 1024
#define MOST_GROUPING_ARGUMENTS 62

static const ice__function grouping = {"grouping", .stage = ICE__AGGREGATE};

ice_error *ice__sql_bind_grouping(const ice__sql_scope *scope, const cJSON *body,
                                  const ice__term **out) {
    ice__term_list args = {0};
    ICE__TRY(ice__sql_bind_all(scope, body, "args", &args));
    if (args.count > MOST_GROUPING_ARGUMENTS)
        return ice__fail(ICE_UNSUPPORTED, "GROUPING takes at most %d keys",
                         MOST_GROUPING_ARGUMENTS);
    if (scope->lowering->is_expression) return ice__fail(ICE_INVALID, "GROUPING needs GROUP BY");
    ice__term draft = {ICE__TERM_AGGREGATE, ICE__TYPE(INT64), .function = &grouping,
                       .args = ice__terms_of(args)};
    return ice__term_make(scope->planner, &draft, out);
}

ice_error *ice__sql_ordinal(const ice__sql_scope *scope, const cJSON *node, size_t *out) {
    const cJSON *integer = ice__sql_get(ice__sql_get(node, "A_Const"), "ival");
    size_t number = (size_t)ice__sql_number(integer, "ival"), count = scope->outputs.terms.count;
    *out = integer ? number - 1 : ICE__NONE;
    if (!integer || (number && number <= count)) return NULL;
    return ice__sql_locate(
        scope, node, ice__fail(ICE_INVALID, "a column's number must be from 1 to %zu", count));
}

/* ---- The sets -------------------------------------------------------------------------------- */

typedef struct sets {
    ice__term_list *items;
    size_t count;
} sets;

static ice_error *add_key(const ice__sql_scope *scope, const ice__term *key, ice__term_list *keys) {
    if (key->kinds & (1U << ICE__TERM_AGGREGATE | 1U << ICE__TERM_ANALYTIC))
        return ice__fail(ICE_INVALID, "GROUP BY cannot have an aggregate or a window function");
    return ice__term_list_intern(scope->arena, keys, key, &(size_t){0});
}

static ice_error *add_all_plain_outputs(const ice__sql_scope *scope, ice__term_list *keys) {
    for (size_t i = 0; i < scope->outputs.terms.count; i++) {
        const ice__term *output = scope->outputs.terms.items[i];
        bool is_plain = !(output->kinds & (1U << ICE__TERM_AGGREGATE | 1U << ICE__TERM_ANALYTIC));
        if (is_plain && ice__term_has(output, ICE__TERM_COLUMN))
            ICE__TRY(add_key(scope, output, keys));
    }
    return NULL;
}

/* One key, or several in parentheses. */
static ice_error *add_keys(const ice__sql_scope *scope, const cJSON *node, ice__term_list *keys) {
    if (ice__sql_get(node, "RowExpr")) {
        ICE__SQL_EACH(item, node->child, "args") ICE__TRY(add_keys(scope, item, keys));
        return NULL;
    }
    if (ice__sql_is(ice__sql_token_of(&scope->lowering->syntax, node), "all"))
        return add_all_plain_outputs(scope, keys);
    size_t output = ICE__NONE;
    ICE__TRY(ice__sql_ordinal(scope, node, &output));
    const ice__term *key = output == ICE__NONE ? NULL : scope->outputs.terms.items[output];
    if (!key) ICE__TRY(ice__sql_bind(scope, node, &key));
    return ice__sql_locate(scope, node, add_key(scope, key, keys));
}

static ice_error *make_sets(const ice__sql_scope *scope, size_t count, sets *out) {
    if (count > MOST_SETS)
        return ice__fail(ICE_UNSUPPORTED, "there are over %d grouping sets", MOST_SETS);
    ICE__NEW_ZEROED(out->items, scope->arena, out->count = count);
    return NULL;
}

static ice_error *list_sets(const ice__sql_scope *scope, const cJSON *node, sets *out);

static ice_error *list_each(const ice__sql_scope *scope, const cJSON *body, sets *out) {
    *out = (sets){0};
    ICE__SQL_EACH(item, body, "content") {
        sets earlier = *out, more;
        ICE__TRY(list_sets(scope, item, &more));
        ICE__TRY(make_sets(scope, earlier.count + more.count, out));
        for (size_t i = 0; i < out->count; i++)
            out->items[i] = i < earlier.count ? earlier.items[i] : more.items[i - earlier.count];
    }
    return NULL;
}

static ice_error *list_sets(const ice__sql_scope *scope, const cJSON *node, sets *out) {
    const cJSON *body = ice__sql_get(node, "GroupingSet");
    if (ice__sql_says(body, "kind", "GROUPING_SET_SETS")) return list_each(scope, body, out);
    size_t count = (size_t)cJSON_GetArraySize(ice__sql_get(body, "content")), place = 0;
    bool is_cube = ice__sql_says(body, "kind", "GROUPING_SET_CUBE");
    ICE__TRY(make_sets(scope, is_cube ? (size_t)1 << ICE__MIN(count, 20) : count + 1, out));
    if (!body) return add_keys(scope, node, out->items);
    ICE__SQL_EACH(item, body, "content") {
        for (size_t set = 0; set < out->count; set++)
            if (is_cube ? !(set >> place & 1) : place < count - set)
                ICE__TRY(add_keys(scope, item, &out->items[set]));
        place++;
    }
    return NULL;
}

/* Each set of one item of GROUP BY goes with each set of the others. */
static ice_error *multiply_sets(const ice__sql_scope *scope, sets *all) {
    ICE__TRY(make_sets(scope, 1, all));
    ICE__SQL_EACH(item, scope->select, "groupClause") {
        sets earlier = *all, more;
        ICE__TRY(ice__sql_locate(scope, item, list_sets(scope, item, &more)));
        ICE__TRY(make_sets(scope, earlier.count * more.count, all));
        for (size_t i = 0; i < all->count; i++) {
            ice__term_list added = more.items[i % more.count];
            ICE__TRY(ice__term_list_add_all(scope->arena, &all->items[i],
                                            ice__terms_of(earlier.items[i / more.count])));
            for (size_t k = 0; k < added.count; k++)
                ICE__TRY(add_key(scope, added.items[k], &all->items[i]));
        }
    }
    return NULL;
}

/* ---- The plan -------------------------------------------------------------------------------- */

typedef struct grouped {
    const ice__sql_scope *scope;
    ice__term_list keys, aggregates; /* of all sets: the columns of the groups */
} grouped;

static size_t position_of(ice__term_list terms, const ice__term *term) {
    for (size_t i = 0; i < terms.count; i++)
        if (ice__term_equal(terms.items[i], term)) return i;
    return ICE__NONE;
}

static ice_error *over_groups(void *context, const ice__term *term, const ice__term **out) {
    grouped *self = context;
    const ice__sql_scope *scope = self->scope;
    size_t position = position_of(self->keys, term);
    if (position == ICE__NONE && term->kind == ICE__TERM_AGGREGATE) {
        ICE__TRY(ice__term_list_intern(scope->arena, &self->aggregates, term, &position));
        position += self->keys.count;
    }
    if (position != ICE__NONE) return ice__term_column(scope->planner, position, term->type, out);
    if (term->kind != ICE__TERM_COLUMN) return NULL;
    const char *name = "";
    for (size_t i = 0; i < scope->from.count; i++)
        if (ice__term_equal(scope->from.columns[i].term, term)) name = scope->from.columns[i].name;
    return ice__fail(ICE_INVALID, "column \"%s\" must be in GROUP BY or inside an aggregate", name);
}

/* GROUPING has a bit for each argument, which is set if the set lacks that key. */
static ice_error *grouping_bits(const grouped *self, ice__term_list set, const ice__term **term) {
    int64_t bits = 0;
    for (size_t i = 0; i < (*term)->args.count; i++) {
        const ice__term *key = (*term)->args.items[i];
        if (position_of(self->keys, key) == ICE__NONE)
            return ice__fail(ICE_INVALID, "GROUPING takes only keys of GROUP BY");
        bits = bits * 2 + (position_of(set, key) == ICE__NONE);
    }
    return ice__sql_integer(self->scope, bits, term);
}

static ice_error *group_by_set(const grouped *self, ice__term_list set, const ice__node **node) {
    const ice__sql_scope *scope = self->scope;
    ice__term_list values = {0}, columns = {0};
    for (size_t i = 0; i < self->keys.count; i++) {
        const ice__term *key = self->keys.items[i];
        size_t position = position_of(set, key);
        ICE__TRY(position == ICE__NONE
                     ? ice__sql_null(scope, key->type, &key)
                     : ice__term_column(scope->planner, position, key->type, &key));
        ICE__TRY(ice__term_list_add(scope->arena, &columns, key));
    }
    for (size_t i = 0; i < self->aggregates.count; i++) {
        const ice__term *value = self->aggregates.items[i];
        if (value->function == &grouping) ICE__TRY(grouping_bits(self, set, &value));
        ICE__TRY(ice__term_list_add(scope->arena, &values, value));
        ICE__TRY(ice__term_column(scope->planner, set.count + i, value->type, &value));
        ICE__TRY(ice__term_list_add(scope->arena, &columns, value));
    }
    ICE__TRY(ice__sql_aggregate(scope, ice__terms_of(set), ice__terms_of(values), node));
    return ice__sql_project(scope, ice__terms_of(columns), NULL, node);
}

ice_error *ice__sql_group(const ice__sql_scope *scope, ice__terms *terms, const ice__node **node) {
    if (!ice__sql_get(scope->select, "groupClause") &&
        !ice__sql_get(scope->select, "havingClause") &&
        !(ice__sql_kinds(*terms) & 1U << ICE__TERM_AGGREGATE))
        return NULL;
    ICE__TRY(ice__sql_refuse(scope, scope->select,
                             (const char *[]){"groupDistinct", "GROUP BY DISTINCT", NULL}));
    grouped self = {scope};
    sets all;
    ICE__TRY(multiply_sets(scope, &all));
    for (size_t i = 0; i < all.count; i++) {
        for (size_t k = 0; k < all.items[i].count; k++)
            ICE__TRY(add_key(scope, all.items[i].items[k], &self.keys));
    }
    ICE__TRY(ice__terms_rewrite(scope->planner, *terms, over_groups, &self, terms));
    /* A set without keys needs an aggregate to have its row. The optimiser drops what is unused. */
    const ice__term *count = NULL;
    ICE__TRY(ice__term_call(scope->planner, "count", (ice__terms){0}, &count));
    if (all.count > 1 || !self.keys.count)
        ICE__TRY(ice__term_list_intern(scope->arena, &self.aggregates, count, &(size_t){0}));

    const ice__node **parts = ice__arena_alloc(scope->arena, all.count, sizeof(void *));
    ICE__NEED(parts);
    for (size_t i = 0; i < all.count; i++) {
        parts[i] = *node;
        ICE__TRY(group_by_set(&self, all.items[i], &parts[i]));
    }
    *node = parts[0];
    return all.count == 1
               ? NULL
               : ice__node_make(scope->planner, &(ice__node){ICE__UNION, parts, all.count}, node);
}
