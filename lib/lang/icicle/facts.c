#include "lang/icicle/facts.h"

#include "base/ascii.h"
#include "column/cell.h"
#include "column/format.h"
#include "io/formats.h"
#include "io/memory_source.h"
#include "plan/shorthand.h"

ice_error *icicle__schema_of(icicle__work *work, const ice_table *table, ice__schema *out) {
    ice__relation *relation = NULL;
    ICE__TRY(ice__table_check(table, &relation));
    ice_error *error = ice__schema_copy(work->arena, relation->node->schema, out);
    ice__relation_release(relation);
    return error;
}

bool icicle__has_plain_form(const icicle__type *type) {
    bool fits = type->kind != ICICLE__SUM && type->kind != ICICLE__ERROR &&
                (type->kind != ICICLE__GROUP || icicle__is_plain_map(type));
    for (size_t i = 0; fits && i < type->count; i++) fits = icicle__has_plain_form(type->parts[i]);
    return fits;
}

ice_error *icicle__check_times(ice__field column, const char *what) {
    if (!ice__is_numeric(column.type)) return NULL;
    return ice__fail(ICE_TYPE,
                     "%s are in the column \"%s\", which holds numbers of an unknown unit; convert "
                     "it first, as with as_timestamp(\"ms\") or SQL's epoch_ms",
                     what, column.name);
}

/* ---- Columns --------------------------------------------------------------------------------- */

/* A column's name as a variable: `Unit Price` is `unit_Price`. NULL when memory runs out. */
static const char *variable_for(ice__arena *arena, const char *column) {
    bool starts_well = ice__ascii_letter(*column);
    char *name = ice__arena_format(arena, "%s%s", starts_well || *column == '_' ? "" : "_", column);
    for (char *at = name; name && *at; at++) {
        bool fits = ice__ascii_letter(*at) || ice__ascii_digit(*at) || *at == '\'';
        if (!fits) *at = '_';
    }
    if (name) *name = ice__ascii_lower(*name);
    return name;
}

static bool holds_values(const icicle__facts *facts, const char *column) {
    return strcmp(column, facts->entity) != 0 && strcmp(column, facts->time) != 0 &&
           (!facts->tombstone || strcmp(column, facts->tombstone) != 0);
}

/* The value columns, and their names as variables. */
static ice_error *value_columns(icicle__work *work, const icicle__facts *facts, ice__schema *out,
                                const char ***names) {
    ICE__TRY(icicle__schema_of(work, facts->table, out));
    ice__field *fields = (ice__field *)out->fields;
    size_t count = 0;
    if (out->count > ICICLE__MAX_PARTS)
        return ice__fail(ICE_UNSUPPORTED, "the facts of %s have over %d columns", facts->name,
                         ICICLE__MAX_PARTS);
    ICE__NEED(*names = ice__arena_alloc(work->arena, out->count, sizeof(void *)));
    for (size_t i = 0; i < out->count; i++) {
        if (!holds_values(facts, fields[i].name)) continue;
        ICE__NEED((*names)[count] = variable_for(work->arena, fields[i].name));
        for (size_t other = 0; other < count; other++)
            if (strcmp((*names)[other], (*names)[count]) == 0)
                return ice__fail(ICE_INVALID,
                                 "the columns \"%s\" and \"%s\" of %s would both be called %s",
                                 fields[other].name, fields[i].name, facts->name, (*names)[count]);
        fields[count++] = fields[i];
    }
    out->count = count;
    return NULL;
}

/* Ties each part of the reading's type to its column. */
static ice_error *find_columns(icicle__work *work, icicle__reading *reading, ice__schema schema,
                               const char **names) {
    const icicle__type *type = reading->type;
    reading->column_count = type->names ? type->count : 1;
    ICE__NEW_ZEROED(reading->columns, work->arena, reading->column_count);
    bool is_one_struct = !reading->is_tentative && type->names && schema.count == 1 &&
                         schema.fields->type->kind == ICE__STRUCT && strcmp(*names, "value") == 0 &&
                         ice__schema_find(schema.fields->type->children, *type->names) != ICE__NONE;
    for (size_t i = 0; i < reading->column_count; i++) {
        icicle__column *column = &reading->columns[i];
        const char *wanted = type->names ? type->names[i] : "value";
        column->type = type->names ? type->parts[i] : type;
        if (is_one_struct) column->field = wanted;
        for (size_t at = 0; at < schema.count; at++)
            if (is_one_struct || strcmp(names[at], wanted) == 0)
                column->name = schema.fields[at].name;
    }
    return NULL;
}

/* A record of unknown types, or one unknown type for a sole column called `value`. */
static const icicle__type *unknown_shape(ice__arena *arena, const char *const *names,
                                         size_t count) {
    if (!count) return ICICLE__TYPE(UNIT);
    if (count == 1 && strcmp(*names, "value") == 0) return icicle__unknown(arena, false);
    const icicle__type **parts = ice__arena_alloc(arena, count, sizeof(void *));
    for (size_t i = 0; parts && i < count; i++) parts[i] = icicle__unknown(arena, false);
    return parts ? icicle__record(arena, names, parts, count) : NULL;
}

ice_error *icicle__read_as(icicle__work *work, const icicle__contents *contents,
                           const icicle__query *query, icicle__reading *out) {
    const icicle__input *input = icicle__find_input(contents, query->input);
    const icicle__facts *facts = icicle__find_facts(contents, input ? input->name : query->input);
    ice__schema schema = {0};
    const char **names = NULL;
    if (!input && !facts)
        return icicle__fail(work, ICICLE__CHECKING, query->place,
                            "The dictionary has no input called %s", query->input);
    if (facts) ICE__TRY(value_columns(work, facts, &schema, &names));
    if (input) {
        *out = (icicle__reading){input->name, facts, input->type, .is_declared = true};
    } else {
        *out = (icicle__reading){
            ice__arena_format(work->arena, "%s%s",
                              strchr(facts->name, ':') ? "" : "default:", facts->name),
            facts, unknown_shape(work->arena, names, schema.count),
            .is_tentative = schema.count > 0};
        ICE__NEED(out->name);
        ICE__NEED(out->type);
    }
    return find_columns(work, out, schema, names);
}

ice_error *icicle__check_reading(icicle__work *work, icicle__reading *reading,
                                 const icicle__name *functions, const icicle__node *body,
                                 icicle__checked *out) {
    const icicle__type *type = reading->type;
    /* Each query guesses on its own. */
    if (reading->is_tentative)
        ICE__NEED(type = unknown_shape(work->arena,
                                       type->names ? type->names : (const char *[]){"value"},
                                       reading->column_count));
    work->steps = 0;
    ICE__TRY(icicle__check_query(work, functions, type, reading->is_tentative, body, out));
    for (size_t i = 0; i < reading->column_count; i++) {
        icicle__column *column = &reading->columns[i];
        const icicle__type *found = icicle__resolve(type->names ? type->parts[i] : type);
        column->is_used |=
            out->facts->whole.is_used || (type->names && out->facts->fields[i].is_used);
        if (!column->needed || column->needed->kind == ICICLE__UNKNOWN)
            column->needed =
                found->kind != ICICLE__UNKNOWN || found->numeric ? found : column->needed;
    }
    return NULL;
}

/* ---- Types from tables ----------------------------------------------------------------------- */

/* NULL when memory runs out. What Icicle has no type for is read as text. */
static const icicle__type *type_for(ice__arena *arena, const ice__type *type) {
    if (ice__is_integer(type) || type->kind == ICE__NULL) return ICICLE__TYPE(INT);
    if (ice__is_numeric(type)) return ICICLE__TYPE(DOUBLE);
    if (type->kind == ICE__BOOL) return ICICLE__TYPE(BOOL);
    if (type->kind == ICE__DATE || type->kind == ICE__TIMESTAMP) return ICICLE__TYPE(TIME);
    if (type->kind == ICE__LIST)
        return icicle__compound(arena, ICICLE__ARRAY, type_for(arena, ice__item_type(type)), NULL);
    ice__schema fields = type->kind == ICE__MAP ? ice__item_type(type)->children : type->children;
    const icicle__type **parts = ice__arena_alloc(arena, fields.count, sizeof(void *));
    const char **names = ice__arena_alloc(arena, fields.count, sizeof(void *));
    bool are_variables = fields.count > 0 && fields.count <= ICICLE__MAX_PARTS;
    for (size_t i = 0; parts && names && i < fields.count; i++) {
        parts[i] = type_for(arena, fields.fields[i].type);
        are_variables &= icicle__is_variable(names[i] = fields.fields[i].name);
    }
    if (!parts || !names) return NULL;
    if (type->kind == ICE__MAP) return icicle__compound(arena, ICICLE__GROUP, parts[0], parts[1]);
    if (fields.count == 2 && strcmp(names[0], "0") == 0 && strcmp(names[1], "1") == 0)
        return icicle__compound(arena, ICICLE__PAIR, parts[0], parts[1]);
    return are_variables ? icicle__record(arena, names, parts, fields.count) : ICICLE__TYPE(STRING);
}

static ice_expr *cast(ice_expr *value, const char *type) {
    return ICE__CALL("cast", value, ice_str(type));
}

static ice_expr *is_tombstone(const icicle__facts *facts) {
    if (!facts->tombstone) return ice_bool(false);
    return ICE__CALL("coalesce", cast(ice_col(facts->tombstone), "boolean"), ice_bool(false));
}

/* What text may turn out to be, in the order in which it is tried. */
static const struct spelling {
    icicle__type_kind kind;
    const char *pattern, *type;
} spellings[] = {
    {ICICLE__INT, "^[-+]?[0-9]+$", "int64"},
    {ICICLE__DOUBLE, "^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?$", "float64"},
    {ICICLE__BOOL, "^(?i:true|false)$", "boolean"}};

static void add_count(ice__arena *arena, ice__expr_list *counts, size_t *total, ice_expr *counted) {
    const char *name = icicle__column_name(arena, (*total)++);
    ice__expr_list_add(counts, name ? ice_as(name, ice_call("count", counted))
                                    : ice__expr_failed(ice__out_of_memory()));
    if (!name) ice_expr_release(counted);
}

static bool may_be_parsed(const icicle__reading *reading, ice__schema schema,
                          const icicle__column *column) {
    return reading->facts->parse_text &&
           schema.fields[ice__schema_find(schema, column->name)].type->kind == ICE__STRING;
}

/* One row: the facts that are not tombstones, then for each used column its values, and for text
 * those of each spelling. */
static ice_table *count_values(ice__arena *arena, const icicle__reading *reading,
                               ice__schema schema) {
    const icicle__facts *facts = reading->facts;
    ice__expr_list counts = {0};
    size_t total = 0;
    add_count(arena, &counts, &total, NULL);
    for (const icicle__column *column = reading->columns;
         column < reading->columns + reading->column_count; column++) {
        if (!column->is_used) continue;
        add_count(arena, &counts, &total, ice_col(column->name));
        for (size_t i = 0; may_be_parsed(reading, schema, column) && i < ICE__COUNT(spellings);
             i++) {
            ice_expr *fits =
                ICE__CALL("re_search", ice_col(column->name), ice_str(spellings[i].pattern));
            add_count(arena, &counts, &total,
                      ICE__CALL("try_cast", ICE__CALL("cases", fits, ice_col(column->name)),
                                ice_str(spellings[i].type)));
        }
    }
    ice_table *kept =
        ice__then(ice_retain(facts->table), "filter", ice_call("not", is_tombstone(facts)));
    return facts->table->context->collect(
        ice__table_checked(ice__then(kept, "agg", ice__expr_list_finish(&counts))));
}

static ice_error *read_counts(ice__arena *arena, const ice_table *table, int64_t **out) {
    if (table->error) return ice__error_copy(table->error);
    const ice__memory_source *held = ice__held_rows(table);
    size_t count = table->source->schema.count;
    ICE__NEW(*out, arena, count);
    for (size_t i = 0; i < count; i++) {
        ice__vector cell;
        ICE__TRY(ice__memory_source_cell(held, arena, 0, i, &cell));
        (*out)[i] = (int64_t)ice__cell_integer(&cell, 0);
    }
    return NULL;
}

/* Counting may widen a guessed type, and then there are other things to count. */
static ice_error *count_settled(icicle__work *work, const icicle__reading *reading,
                                ice__schema *schema, int64_t **counts) {
    for (int round = 0; round < 4; round++) {
        ice__schema before = *schema;
        ice_table *table = count_values(work->arena, reading, before);
        ice_error *error = read_counts(work->arena, table, counts);
        ice_release(table);
        ICE__TRY(error);
        ICE__TRY(icicle__schema_of(work, reading->facts->table, schema));
        for (size_t i = 0; i < reading->column_count; i++)
            if (ice__schema_find(*schema, reading->columns[i].name) == ICE__NONE)
                return ice__unknown_column(*schema, reading->columns[i].name);
        if (!reading->facts->parse_text || ice__schema_equal(before, *schema)) return NULL;
    }
    return ice__fail(ICE_IO, "the facts of %s keep changing their types", reading->name);
}

/* A column without a value says nothing of its type, so it gets the one that the queries need. */
static const icicle__type *needed_type(const icicle__column *column, const icicle__type *otherwise,
                                       bool *is_option) {
    const icicle__type *type = column->needed;
    if (!type) return otherwise;
    if (type->kind == ICICLE__OPTION) {
        *is_option = true;
        type = icicle__part(type, 0);
    }
    icicle__type_kind kind = icicle__kind_of(type);
    return kind < ICICLE__UNIT ? &icicle__simple_types[kind] : otherwise;
}

ice_error *icicle__survey(icicle__work *work, icicle__reading *reading) {
    if (!reading->is_tentative) return NULL;
    ice__arena *arena = work->arena;
    ice__schema schema;
    int64_t *counts = NULL;
    bool uses_any = false;
    for (size_t i = 0; i < reading->column_count; i++) uses_any |= reading->columns[i].is_used;
    ICE__TRY(icicle__schema_of(work, reading->facts->table, &schema));
    if (uses_any) ICE__TRY(count_settled(work, reading, &schema, &counts));
    const icicle__type **types = ice__arena_alloc(arena, reading->column_count, sizeof(void *));
    ICE__NEED(types);
    for (size_t i = 0, next = 1; i < reading->column_count; i++) {
        icicle__column *column = &reading->columns[i];
        types[i] = type_for(arena, schema.fields[ice__schema_find(schema, column->name)].type);
        if (column->is_used && counts) {
            int64_t values = counts[next++];
            size_t tried = may_be_parsed(reading, schema, column) ? ICE__COUNT(spellings) : 0;
            for (size_t spelling = tried; spelling--;)
                if (counts[next + spelling] == values)
                    types[i] = &icicle__simple_types[spellings[spelling].kind];
            next += tried;
            bool is_option = values < counts[0];
            if (!values && types[i] && types[i]->kind < ICICLE__UNIT)
                types[i] = needed_type(column, types[i], &is_option);
            if (is_option) types[i] = icicle__compound(arena, ICICLE__OPTION, types[i], NULL);
        }
        ICE__NEED(column->type = types[i]);
    }
    const char *const *names = reading->type->names;
    ICE__NEED(reading->type =
                  names ? icicle__record(arena, names, types, reading->column_count) : types[0]);
    reading->is_tentative = false;
    return NULL;
}

static bool is_text(const icicle__type *type) {
    return (type->kind == ICICLE__OPTION ? type->parts[0] : type)->kind == ICICLE__STRING;
}

/* One row: the column's values, those that are numbers, and the first that is not. */
static ice_table *find_stray(const icicle__facts *facts, const char *column) {
    ice_expr *text = cast(ice_col(column), "string");
    ice_expr *is_number =
        ICE__CALL("re_search", ice_expr_retain(text), ice_str(spellings[1].pattern));
    ice_expr *stray = ICE__CALL("cases", ice_expr_retain(is_number), ice_null(), text);
    ice_table *kept =
        ice__then(ice_retain(facts->table), "filter", ice_call("not", is_tombstone(facts)));
    return facts->table->context->collect(ice__table_checked(ice__then(
        kept, "agg",
        ICE_LIST(ice_as("mostly", ICE__CALL("ge", ice_call("mean", is_number), ice_f64(0.5))),
                 ice_as("stray", ice_call("first", stray))))));
}

static ice_error *describe_stray(ice__arena *arena, const ice_table *found, const char **out) {
    ice__vector mostly, stray;
    if (found->error) return NULL;
    ICE__TRY(ice__memory_source_cell(ice__held_rows(found), arena, 0, 0, &mostly));
    ICE__TRY(ice__memory_source_cell(ice__held_rows(found), arena, 0, 1, &stray));
    if (ice__is_valid(&mostly, 0) && ice__cell_integer(&mostly, 0) && ice__is_valid(&stray, 0))
        *out = ice__cell_describe(arena, &stray, 0);
    return NULL;
}

ice_error *icicle__explain_strings(icicle__work *work, const icicle__reading *reading,
                                   ice_error *error) {
    if (!error || reading->is_declared || error->status != ICE_TYPE ||
        !strstr(error->text + work->report_start, "String"))
        return error;
    for (size_t i = 0; i < reading->column_count; i++) {
        const icicle__column *column = &reading->columns[i];
        const char *stray = NULL;
        if (!column->is_used || !is_text(column->type)) continue;
        ice_table *found = find_stray(reading->facts, column->name);
        ice_error_free(describe_stray(work->arena, found, &stray));
        ice_release(found);
        if (!stray) continue;
        ice_error *longer = ice__fail(ICE_TYPE,
                                      "%s\n\n    The column \"%s\" is a String because it holds %s."
                                      "\n    If that means a missing value, give it as nullstr.",
                                      error->text, column->name, stray);
        ice_error_free(error);
        error = longer;
    }
    return error;
}

static void release_table(void *table) { ice_release(table); }

static ice_error *read_as_texts(const ice_table *leaf, const ice__source *source,
                                const bool *wanted, ice__source **out) {
    ice__run run;
    ice_error *error = ice__run_begin(&run, &leaf->context->settings);
    if (!error) error = ice__csv_with_texts(&run, source, wanted, out);
    ice__run_end(&run);
    return error;
}

ice_error *icicle__keep_spellings(icicle__work *work, icicle__reading *reading) {
    if (!reading->facts || reading->facts->table->verb) return NULL;
    icicle__facts facts = *reading->facts;
    ice__source *source = ice__leaf_source(facts.table), *revised = NULL;
    bool *wanted = NULL;
    ICE__TRY(ice__source_release_with(work->arena, source));
    ICE__NEW(wanted, work->arena, source->schema.count);
    for (size_t i = 0; i < source->schema.count; i++) {
        ice__field field = source->schema.fields[i];
        wanted[i] = field.type->kind == ICE__FLOAT64 && strcmp(field.name, facts.entity) == 0;
        for (const icicle__column *column = reading->columns;
             reading->is_declared && column < reading->columns + reading->column_count; column++)
            wanted[i] |= column->name && strcmp(column->name, field.name) == 0 &&
                         is_text(column->type) && field.type->kind != ICE__STRING;
    }
    if (memchr(wanted, true, source->schema.count))
        ICE__TRY(read_as_texts(facts.table, source, wanted, &revised));
    if (!revised) return NULL;
    facts.table = ice__table_checked(ice__table_from_source(facts.table->context, revised));
    ICE__TRY(ice__arena_defer(work->arena, release_table, facts.table));
    if (facts.table->error) return ice__error_copy(facts.table->error);
    ICE__NEED(reading->facts = ice__arena_copy(work->arena, &facts, 1, sizeof facts));
    return NULL;
}

/* ---- Plans ----------------------------------------------------------------------------------- */

const char *icicle__column_name(ice__arena *arena, size_t index) {
    return ice__arena_format(arena, "part%zu", index);
}

static ice_expr *text_or_failure(const char *text) {
    return text ? ice_str(text) : ice__expr_failed(ice__out_of_memory());
}

static ice_expr *named_part(ice__arena *arena, size_t index, ice_expr *value) {
    const char *name = icicle__column_name(arena, index);
    if (name) return ice_as(name, value);
    ice_expr_release(value);
    return ice__expr_failed(ice__out_of_memory());
}

static ice_expr *required(ice__arena *arena, ice_expr *value, const icicle__reading *reading,
                          const char *what, const char *hint) {
    return ICE__CALL("require", value,
                     text_or_failure(ice__arena_format(arena, "a fact of %s has no %s%s",
                                                       reading->name, what, hint)));
}

static const char *part_label(const icicle__reading *reading, size_t index) {
    return reading->type->names ? reading->type->names[index] : "value";
}

static ice_expr *raw_part(const icicle__reading *reading, size_t index) {
    const icicle__column *column = &reading->columns[index];
    if (column->field) return ICE__CALL("getitem", ice_col(column->name), ice_str(column->field));
    if (column->name) return ice_col(column->name);
    if (column->type->kind == ICICLE__OPTION || column->type->kind == ICICLE__UNIT)
        return ice_null();
    return ice__expr_failed(ice__fail(ICE_INVALID, "the facts of %s have no column \"%s\"",
                                      reading->name, part_label(reading, index)));
}

ice_table *icicle__select_facts(icicle__work *work, const icicle__reading *reading,
                                bool entity_as_text) {
    ice__arena *arena = work->arena;
    const icicle__facts *facts = reading->facts;
    ice__expr_list columns = {0};
    ice_expr *entity = required(arena, ice_col(facts->entity), reading, "entity", "");
    ice_expr *time = cast(required(arena, ice_col(facts->time), reading, "time", ""), "timestamp");
    ice__expr_list_add(
        &columns, ice_as(ICICLE__ENTITY_COLUMN, entity_as_text ? cast(entity, "string") : entity));
    ice__expr_list_add(&columns,
                       ice_as(ICICLE__TIME_COLUMN, ICE__CALL("truncate", time, ice_str("s"))));
    if (facts->tombstone)
        ice__expr_list_add(&columns, ice_as(ICICLE__TOMBSTONE_COLUMN, is_tombstone(facts)));
    for (size_t i = 0; i < reading->column_count; i++)
        if (reading->columns[i].is_used)
            ice__expr_list_add(&columns, named_part(arena, i, raw_part(reading, i)));
    return ice__then(ice_retain(facts->table), "select", ice__expr_list_finish(&columns));
}

static ice_expr *converted_part(icicle__work *work, const icicle__reading *reading, size_t index) {
    ice__arena *arena = work->arena;
    const icicle__type *type = reading->columns[index].type;
    const char *name = icicle__column_name(arena, index), *label = part_label(reading, index);
    const ice__type *storage = NULL;
    ice_error *error = name ? icicle__storage(work, type, true, &storage) : ice__out_of_memory();
    if (error) return ice__expr_failed(error);
    ice_expr *value = type->kind == ICICLE__UNIT ? ice_call("notnull", ice_col(ICICLE__TIME_COLUMN))
                                                 : ice_col(name);
    if (storage->kind == ICE__INT64) {
        const char *message = ice__arena_format(
            arena, "%s of %s is an Int, so its column must hold integers", label, reading->name);
        value = ICE__CALL("require_integer", value, text_or_failure(message));
    } else {
        ice__buffer spelled = {0};
        ice__type_format(&spelled, storage);
        value = ICE__CALL("cast", value, text_or_failure(ice__buffer_finish(&spelled, arena)));
    }
    if (type->kind != ICICLE__OPTION)
        value =
            required(arena, value, reading, label, "; a value that may be missing is an Option");
    return reading->facts->tombstone
               ? ICE__CALL("cases", ice_col(ICICLE__TOMBSTONE_COLUMN), ice_null(), value)
               : value;
}

ice_expr *icicle__convert_columns(icicle__work *work, const icicle__reading *reading) {
    ice__expr_list columns = {0};
    for (size_t i = 0; i < reading->column_count; i++)
        if (reading->columns[i].is_used)
            ice__expr_list_add(&columns,
                               named_part(work->arena, i, converted_part(work, reading, i)));
    return ice__expr_list_finish(&columns);
}
