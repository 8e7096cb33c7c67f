/* Finding the column that a name means. */
#include "plan/resolve.h"

/* How a relation descends from a table. */
typedef struct descent {
    size_t distance; /* in verbs; ICE__NONE if it does not */
    size_t position; /* of the column that is sought; ICE__NONE if it did not come through */
} descent;

/* A table that was only built alike counts as farther than any that is the very one. */
#define LOOK_ALIKE ((size_t)1 << 32)

typedef struct search {
    const ice_table *table;
    const char *name;
    ice__memo joins; /* so that a DAG is not walked as a tree */
} search;

static descent descend(search *self, const ice__relation *relation);

static bool is_better(descent a, descent b) {
    if ((a.position == ICE__NONE) != (b.position == ICE__NONE)) return b.position == ICE__NONE;
    return a.distance < b.distance;
}

/* Gives a position among the left's columns and then the right's. */
static descent descend_inputs(search *self, const ice__relation *const *inputs, bool *tie) {
    descent left = descend(self, inputs[0]);
    if (!inputs[1]) return left;
    descent right = descend(self, inputs[1]);
    if (right.position != ICE__NONE) right.position += inputs[0]->node->schema.count;
    *tie = left.position != ICE__NONE && right.position != ICE__NONE &&
           left.distance == right.distance;
    return is_better(right, left) ? right : left;
}

static size_t output_position(const ice__relation *relation, size_t input_position) {
    size_t count = input_position == ICE__NONE ? 0 : relation->node->schema.count;
    if (relation->origins && input_position < count &&
        relation->origins[input_position] == input_position)
        return input_position;
    for (size_t i = 0; i < count; i++) {
        if ((relation->origins && relation->origins[i] == input_position) ||
            (relation->twins && relation->twins[i] == input_position))
            return i;
    }
    return ICE__NONE;
}

static descent descend(search *self, const ice__relation *relation) {
    const ice_table *table = relation->table;
    if (table == self->table || ice__digest_equal(table->identity, self->table->identity))
        return (descent){table == self->table ? 0 : LOOK_ALIKE,
                         self->name ? ice__schema_find(relation->node->schema, self->name)
                                    : ICE__NONE};
    if (table->depth <= self->table->depth || strcmp(table->verb->name, "view") == 0)
        return (descent){ICE__NONE, ICE__NONE};
    const descent *known = ice__memo_get(&self->joins, ice__memo_key(relation));
    if (known) return *known;

    bool tie = false;
    descent found = descend_inputs(self, relation->inputs, &tie);
    found.distance += found.distance != ICE__NONE;
    found.position = output_position(relation, found.position);
    if (relation->inputs[1] &&
        (known = ice__arena_copy(self->joins.arena, &found, 1, sizeof found)))
        ice_error_free(ice__memo_put(&self->joins, ice__memo_key(relation), known));
    return found;
}

static descent search_scope(const ice__scope *scope, const ice_table *table, const char *name,
                            bool *tie) {
    if (!scope->input_count) return (descent){ICE__NONE, ICE__NONE};
    ice__arena arena = {0};
    const ice__relation *inputs[] = {scope->inputs[0],
                                     scope->input_count > 1 ? scope->inputs[1] : NULL};
    descent found = descend_inputs(&(search){table, name, {&arena}}, inputs, tie);
    ice__arena_free(&arena);
    return found;
}

static size_t find(const ice__scope *scope, const ice_expr *column, bool *tie) {
    if (column->table) return search_scope(scope, column->table, column->name, tie).position;
    for (size_t i = 0, before = 0; i < scope->input_count; i++) {
        ice__schema schema = scope->inputs[i]->node->schema;
        size_t position = ice__schema_find(schema, column->name);
        if (position != ICE__NONE) return before + position;
        before += schema.count;
    }
    return ICE__NONE;
}

size_t ice__scope_find(const ice__scope *scope, const ice_expr *column) {
    bool tie = false;
    return find(scope, column, &tie);
}

bool ice__scope_derives_from(const ice__scope *scope, const ice_table *table) {
    bool tie = false;
    return search_scope(scope, table, NULL, &tie).distance != ICE__NONE;
}

bool ice__table_derives_from(const ice_table *table, const ice_table *ancestor) {
    ice__relation *relation = ice__table_latest_relation(table);
    bool derives = relation && ice__scope_derives_from(
                                   &(ice__scope){.inputs = {relation}, .input_count = 1}, ancestor);
    ice__relation_release(relation);
    return derives;
}

#define COMPARED_LENGTH 64

size_t ice__name_distance(const char *a, const char *b) {
    size_t a_length = strnlen(a, COMPARED_LENGTH), b_length = strnlen(b, COMPARED_LENGTH);
    size_t row[COMPARED_LENGTH + 1];
    for (size_t j = 0; j <= b_length; j++) row[j] = j;
    for (size_t i = 0; i < a_length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b_length; j++) {
            size_t changed = diagonal + ((a[i] | 0x20) != (b[j] | 0x20));
            diagonal = row[j + 1];
            row[j + 1] = ICE__MIN(changed, ICE__MIN(row[j], row[j + 1]) + 1);
        }
    }
    return row[b_length];
}

#define SUGGESTIONS 3

ice_error *ice__unknown_column(ice__schema schema, const char *name) {
    struct {
        size_t distance;
        const char *name;
    } nearest[SUGGESTIONS + 1];
    size_t count = 0;
    for (size_t i = 0; i < schema.count; i++) {
        size_t distance = ice__name_distance(name, schema.fields[i].name), place = count;
        for (; place && nearest[place - 1].distance > distance; place--)
            nearest[place] = nearest[place - 1];
        nearest[place].distance = distance;
        nearest[place].name = schema.fields[i].name;
        count += count < SUGGESTIONS;
    }
    ice__buffer names = {0};
    for (size_t i = 0; i < count; i++)
        ice__buffer_format(&names, "%s\"%s\"", i ? ", " : "; the nearest names are ",
                           nearest[i].name);
    ice_error *error =
        ice__fail(ICE_INVALID, "there is no column \"%s\"%s", name, ice__buffer_text(&names));
    ice__buffer_free(&names);
    return error;
}

static ice_error *all_columns(const ice__scope *scope, ice__schema *out) {
    ice__field *fields = NULL;
    size_t count = 0;
    for (size_t i = 0; i < scope->input_count; i++) count += scope->inputs[i]->node->schema.count;
    ICE__NEW(fields, scope->planner.arena, count);
    *out = (ice__schema){fields, count};
    for (size_t i = 0; i < scope->input_count; i++) {
        ice__schema schema = scope->inputs[i]->node->schema;
        for (size_t j = 0; j < schema.count; j++) *fields++ = schema.fields[j];
    }
    return NULL;
}

static ice_error *missing_column(const ice__scope *scope, const ice_expr *column) {
    ice__schema schema = {0};
    const ice__relation *named = NULL;
    if (column->table) ICE__TRY(ice__scope_use(scope, column->table, &named));
    if (named)
        schema = named->node->schema;
    else
        ICE__TRY(all_columns(scope, &schema));
    if (ice__schema_find(schema, column->name) == ICE__NONE)
        return ice__unknown_column(schema, column->name);
    if (ice__scope_derives_from(scope, column->table))
        return ice__fail(
            ICE_INVALID,
            "column \"%s\" is that of an earlier table, and a verb since has dropped or "
            "replaced it; name the column alone, or as _.%s",
            column->name, column->name);
    return ice__fail(ICE_INVALID, "column \"%s\" belongs to another table; join that table first",
                     column->name);
}

ice_error *ice__bind_column(const ice__scope *scope, const ice_expr *column,
                            const ice__term **out) {
    bool tie = false;
    size_t position = find(scope, column, &tie);
    if (tie)
        return ice__fail(ICE_INVALID,
                         "column \"%s\" could be that of either side; use view() for one of them",
                         column->name);
    if (position == ICE__NONE) {
        *out = NULL;
        if (column->table && !ice__scope_derives_from(scope, column->table))
            ICE__TRY(ice__bind_foreign_column(scope, column, out));
        return *out ? NULL : missing_column(scope, column);
    }
    ice__schema left = scope->inputs[0]->node->schema;
    const ice__field *field = position < left.count
                                  ? &left.fields[position]
                                  : &scope->inputs[1]->node->schema.fields[position - left.count];
    return ice__term_column(&scope->planner, position, field->type, out);
}
