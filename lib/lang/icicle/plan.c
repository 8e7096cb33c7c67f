#include "lang/icicle/plan.h"

#include <time.h>

#include "column/parse.h"
#include "lang/icicle/facts.h"
#include "lang/icicle/lower.h"
#include "plan/shorthand.h"

#define DEFAULT_MAP_SIZE 1048576
#define ENTITY ICICLE__ENTITY_COLUMN
#define NOW "now"           /* a column of a chord's facts and states */
#define POSITION "position" /* of a chord's facts in their source, which a join does not keep */
#define OMITTED "omitted"

typedef struct output {
    icicle__feature feature;
    size_t input;
    icicle__checked checked;
    icicle__term column, is_omitted;
} output;

typedef struct input {
    icicle__reading reading;
    icicle__store store;
} input;

typedef struct planner {
    icicle__work *work;
    ice_icicle_options options;
    bool is_query;
    output *outputs;
    input *inputs;
    size_t output_count, input_count;
    icicle__builder builder;
    icicle__term now;
    icicle__needs states;
    bool entity_as_text;
} planner;

/* ---- Checking -------------------------------------------------------------------------------- */

static ice_error *find_input(planner *self, const icicle__contents *contents, output *out) {
    for (const output *earlier = self->outputs; earlier < out; earlier++) {
        out->input = earlier->input;
        if (strcmp(earlier->feature.query.input, out->feature.query.input) == 0) return NULL;
    }
    icicle__reading *reading = &self->inputs[self->input_count].reading;
    ICE__TRY(icicle__read_as(self->work, contents, &out->feature.query, reading));
    for (out->input = 0; strcmp(self->inputs[out->input].reading.name, reading->name) != 0;)
        out->input++;
    self->input_count += out->input == self->input_count;
    return NULL;
}

static ice_error *check_output(planner *self, output *out) {
    return icicle__check_reading(self->work, &self->inputs[out->input].reading,
                                 out->feature.functions, out->feature.query.body, &out->checked);
}

/* Whatever can be refused without the types of undeclared inputs is refused before they are read.
 */
static ice_error *check_outputs(planner *self, const icicle__contents *contents) {
    output *end = self->outputs + self->output_count;
    ICE__NEW(self->inputs, self->work->arena, self->output_count);
    for (output *out = self->outputs; out < end; out++) {
        ICE__TRY(find_input(self, contents, out));
        if (self->inputs[out->input].reading.is_tentative) ICE__TRY(check_output(self, out));
    }
    for (size_t i = 0; i < self->input_count; i++)
        ICE__TRY(icicle__survey(self->work, &self->inputs[i].reading));
    for (output *out = self->outputs; out < end; out++)
        ICE__TRY(icicle__explain_strings(self->work, &self->inputs[out->input].reading,
                                         check_output(self, out)));
    return NULL;
}

static ice_error *parse_text(icicle__work *work, const icicle__contents *contents, const char *text,
                             icicle__feature *out) {
    const icicle__source *source =
        ice__arena_copy(work->arena, &(icicle__source){NULL, text}, 1, sizeof *source);
    ICE__NEED(source);
    *out = (icicle__feature){"value", .functions = contents->functions};
    return icicle__parse_query(work, source, &out->query);
}

ice_error *icicle__check_feature(icicle__work *work, const icicle__contents *contents,
                                 const icicle__feature *feature, const icicle__node **out) {
    output only = {*feature};
    ICE__TRY(check_outputs(&(planner){work, .outputs = &only, .output_count = 1}, contents));
    *out = only.checked.body;
    return NULL;
}

ice_error *icicle__check_text(icicle__work *work, const icicle__contents *contents,
                              const char *text, const icicle__node **out) {
    icicle__feature query;
    ICE__TRY(parse_text(work, contents, text, &query));
    return icicle__check_feature(work, contents, &query, out);
}

/* ---- Lowering -------------------------------------------------------------------------------- */

static icicle__term run_of(icicle__builder *b, const char *column) {
    return icicle__term_in(b, &b->rows, ice_call("run", ice_col(column)));
}

static icicle__value fact_part(icicle__builder *b, const icicle__reading *reading, size_t index,
                               const icicle__frame *stream, icicle__value tombstone) {
    const icicle__type *type = reading->columns[index].type;
    const char *column = icicle__column_name(b->work->arena, index);
    if (!icicle__ok(b, column ? NULL : ice__out_of_memory())) return tombstone;
    icicle__value part = {
        icicle__from_plain(b, icicle__as_items(b, run_of(b, column), stream), type)};
    if (type->kind == ICICLE__DOUBLE || type->kind > ICICLE__OPTION)
        part = icicle__or_error(b, part.data,
                                type->kind == ICICLE__DOUBLE ? ICE__NOT_A_NUMBER : ICE__TOMBSTONE);
    return icicle__unless_failed(b, part, &tombstone, 1, type->kind != ICICLE__OPTION);
}

static void bind_facts(planner *self, const icicle__reading *reading, const icicle__frame *stream,
                       icicle__fact_names *names) {
    icicle__builder *b = &self->builder;
    icicle__term flag = BOOLEAN(false);
    icicle__value tombstone = {flag};
    if (reading->facts->tombstone) {
        flag = icicle__as_items(b, run_of(b, ICICLE__TOMBSTONE_COLUMN), stream);
        tombstone = icicle__or_error(b, APPLY("nullif", flag, BOOLEAN(true)), ICE__TOMBSTONE);
    }
    icicle__bind(b, &names->now, (icicle__value){self->now});
    icicle__bind(b, &names->time, (icicle__value){icicle__as_items(b, stream->shape, stream)});
    icicle__bind(b, &names->tombstone, (icicle__value){flag});

    size_t count = reading->column_count;
    icicle__value *parts = icicle__new(b, count, sizeof *parts);
    icicle__term *data = icicle__new(b, count, sizeof *data);
    for (size_t i = 0; !b->error && i < count; i++) {
        if (!names->whole.is_used && !(names->field_count && names->fields[i].is_used)) continue;
        data[i] = (parts[i] = fact_part(b, reading, i, stream, tombstone)).data;
        icicle__bind(b, names->field_count ? &names->fields[i] : &names->whole, parts[i]);
    }
    if (b->error || !names->field_count || !names->whole.is_used) return;
    icicle__value record = {icicle__compose(b, reading->type, NO_VALUE, data)};
    icicle__bind(b, &names->whole, icicle__unless_failed(b, record, parts, count, false));
}

static void lower_output(planner *self, output *out) {
    icicle__builder *b = &self->builder;
    const input *from = &self->inputs[out->input];
    const icicle__node *body = out->checked.body;
    const icicle__frame *stream = icicle__frame_over(b, &b->rows, run_of(b, ICICLE__TIME_COLUMN));
    self->work->steps = 0;
    bind_facts(self, &from->reading, stream, out->checked.facts);
    icicle__context context = {b,      ++b->last_id, out->checked.facts, &from->store, stream,
                               stream, &b->rows};
    icicle__value value = icicle__lower(&context, body);
    icicle__column_type(b, body->typing.type);
    if (b->error) return;
    if (self->options.form == ICE_AS_VALUES)
        out->column = icicle__to_plain(b, value.data, body->typing.type);
    else
        out->column = APPLY("coalesce", APPLY("icicle_text", value.data),
                            APPLY("icicle_text", icicle__code_of(b, value)));
    if (self->is_query && value.errors >> ICE__FOLD1_NO_VALUE & 1)
        out->is_omitted = APPLY("and", APPLY("isnull", value.data),
                                APPLY("eq", value.code, NUMBER(ICE__FOLD1_NO_VALUE)));
}

static ice_error *find_now(planner *self) {
    icicle__builder *b = &self->builder;
    const char *snapshot = self->options.snapshot;
    ice__moment day = {(int32_t)(time(NULL) / ICE__SECONDS_PER_DAY)};
    if (snapshot && self->options.chord)
        return ice__fail(ICE_INVALID, "give a snapshot or a chord, not both");
    if (snapshot && (!ice__parse_moment(snapshot, strlen(snapshot), &day) || day.has_time))
        return ice__fail(ICE_INVALID, "the snapshot must be a date such as 2026-12-31, not \"%s\"",
                         snapshot);
    self->now = self->options.chord ? icicle__term_in(b, &b->rows, ice_col(NOW))
                                    : icicle__midnight(b, day.days + 1);
    return NULL;
}

static ice_error *lower_outputs(planner *self) {
    icicle__builder *b = &self->builder;
    ICE__TRY(find_now(self));
    uint64_t size = self->options.max_map_size;
    b->max_map_size = size ? (int64_t)ICE__MIN(size, INT64_MAX) : DEFAULT_MAP_SIZE;
    for (size_t i = 0; i < self->input_count; i++) {
        const icicle__reading *reading = &self->inputs[i].reading;
        if (!reading->facts)
            return ice__fail(ICE_INVALID, "the input %s has been given no facts", reading->name);
        self->inputs[i].store =
            (icicle__store){ICICLE__IN_FOLD, {i}, &b->rows, &b->rows, i, self->input_count > 1};
        icicle__has_facts(b, &self->inputs[i].store);
    }
    output *end = self->outputs + self->output_count;
    for (output *out = self->outputs; out < end; out++) lower_output(self, out);
    for (size_t i = 0; i < self->input_count; i++)
        icicle__need(b, &b->states, icicle__has_facts(b, &self->inputs[i].store).expr,
                     &self->states);
    for (const output *out = self->outputs; !b->error && out < end; out++) {
        icicle__need(b, &b->states, out->column.expr, &self->states);
        if (out->is_omitted.expr) icicle__need(b, &b->states, out->is_omitted.expr, &self->states);
    }
    return NULL;
}

/* ---- Verbs ----------------------------------------------------------------------------------- */

static ice_expr *cast(ice_expr *value, const char *type) {
    return ICE__CALL("cast", value, ice_str(type));
}
static ice_expr *one_day(void) { return ICE__CALL("as_interval", ice_i64(1), ice_str("days")); }

/* Entities of different types meet as text. */
static ice_error *compare_entities(planner *self, ice__schema chord) {
    const ice__type *first = chord.count ? chord.fields->type : NULL;
    for (size_t i = 0; i < self->input_count; i++) {
        const icicle__facts *facts = self->inputs[i].reading.facts;
        ice__schema schema;
        ICE__TRY(icicle__schema_of(self->work, facts->table, &schema));
        size_t place = ice__schema_find(schema, facts->entity);
        if (place == ICE__NONE) return ice__unknown_column(schema, facts->entity);
        if (!first) first = schema.fields[place].type;
        self->entity_as_text |= !ice__type_equal(first, schema.fields[place].type);
    }
    return NULL;
}

/* Each fact once for each of its entity's dates. */
static ice_table *with_chord(const planner *self, ice_table *facts, ice__schema chord) {
    ice_expr *entity = ice_col(chord.fields[0].name);
    ice_expr *date = ICE__CALL("require", ice_col(chord.fields[1].name),
                               ice_str("a row of the chord has no date"));
    ice_expr *now = ICE__CALL("add", cast(cast(date, "date"), "timestamp"), one_day());
    ice_table *dates =
        ice__then(ice_retain(self->options.chord), "select",
                  ICE_LIST(ice_as(ENTITY, self->entity_as_text ? cast(entity, "string") : entity),
                           ice_as(NOW, now)));
    facts = ice__then(facts, "mutate", ice_as(POSITION, ice_call("row_number", NULL)));
    return ice__table_apply("join", facts, ice__then(dates, "distinct", NULL), ice_col(ENTITY));
}

/* The columns that tell the rows of states apart. Those of later inputs have a prefix. */
static ice_expr *keys(const planner *self, bool as_other) {
    ice_expr *entity = ice_as(as_other ? "other " ENTITY : ENTITY, ice_col(ENTITY));
    return self->options.chord
               ? ICE_LIST(entity, ice_as(as_other ? "other " NOW : NOW, ice_col(NOW)))
               : entity;
}

static ice_table *fold_input(planner *self, size_t index, ice__schema chord) {
    const icicle__reading *reading = &self->inputs[index].reading;
    ice_table *table = icicle__select_facts(self->work, reading, self->entity_as_text);
    if (chord.count) table = with_chord(self, table, chord);
    table =
        ice__then(table, "filter",
                  ICE__CALL("lt", ice_col(ICICLE__TIME_COLUMN), ice_expr_retain(self->now.expr)));
    table = ice__then(table, "mutate", icicle__convert_columns(self->work, reading));
    table = ice__then(table, "group_by", keys(self, index > 0));
    table = ice__then(table, "order_by",
                      chord.count ? ICE_COLS(ICICLE__TIME_COLUMN, POSITION)
                                  : ice_col(ICICLE__TIME_COLUMN));
    ice__expr_list steps = {0};
    for (size_t i = 0; i < self->states.count; i++) {
        const icicle__slot *state = self->states.slots[i];
        if (state->input == index)
            ice__expr_list_add(&steps, ICE__CALL("step", ice_str(state->name),
                                                 ice_expr_retain(state->start.expr),
                                                 ice_expr_retain(state->next)));
    }
    return ice__then(table, "fold", ice__expr_list_finish(&steps));
}

static ice_table *join_states(const planner *self, ice_table *left, ice_table *right) {
    static const char *const names[][2] = {{ENTITY, "other " ENTITY}, {NOW, "other " NOW}};
    ice__expr_list equal = {0}, merged = {0}, dropped = {0};
    for (size_t i = 0; i <= (self->options.chord != NULL); i++) {
        ice__expr_list_add(&equal, ICE__CALL("eq", ice_col(names[i][0]), ice_col(names[i][1])));
        ice__expr_list_add(&merged, ice_as(names[i][0], ICE__CALL("coalesce", ice_col(names[i][0]),
                                                                  ice_col(names[i][1]))));
        ice__expr_list_add(&dropped, ice_col(names[i][1]));
    }
    ice__expr_list_add(&equal, ice_option("how", ice_str("outer")));
    ice_table *joined = ice__table_apply("join", left, right, ice__expr_list_finish(&equal));
    return ice__then(ice__then(joined, "mutate", ice__expr_list_finish(&merged)), "drop",
                     ice__expr_list_finish(&dropped));
}

/* A feature's column has its namespace only if that is needed to tell it from another. */
static const char *column_name(const planner *self, const output *out) {
    const char *bare = icicle__bare_name(out->feature.name);
    bool is_taken = strcmp(bare, ENTITY) == 0 || (self->options.chord && strcmp(bare, "date") == 0);
    for (const output *other = self->outputs; other < self->outputs + self->output_count; other++)
        is_taken |= other != out && strcmp(icicle__bare_name(other->feature.name), bare) == 0;
    return is_taken ? out->feature.name : bare;
}

static ice_table *finish(const planner *self, ice_table *states) {
    bool has_dates = self->options.chord != NULL;
    const ice_expr *is_omitted = self->outputs->is_omitted.expr;
    ice__expr_list columns = {0};
    ice__expr_list_add(&columns, ice_col(ENTITY));
    if (has_dates)
        ice__expr_list_add(&columns,
                           ice_as("date", cast(ICE__CALL("sub", ice_col(NOW), one_day()), "date")));
    for (const output *out = self->outputs; out < self->outputs + self->output_count; out++)
        ice__expr_list_add(&columns,
                           ice_as(column_name(self, out), ice_expr_retain(out->column.expr)));
    if (is_omitted) ice__expr_list_add(&columns, ice_as(OMITTED, ice_expr_retain(is_omitted)));
    ice_table *table = ice__then(states, "select", ice__expr_list_finish(&columns));
    if (is_omitted)
        table = ice__then(ice__then(table, "filter", ice_call("not", ice_col(OMITTED))), "drop",
                          ice_col(OMITTED));
    ice_expr *entity = cast(ice_col(ENTITY), "string");
    return ice__then(table, "order_by", has_dates ? ICE_LIST(entity, ice_col("date")) : entity);
}

static ice_error *build_table(planner *self, ice_table **out) {
    ice__schema chord = {0};
    if (self->options.chord) ICE__TRY(icicle__schema_of(self->work, self->options.chord, &chord));
    if (self->options.chord && chord.count < 2)
        return ice__fail(ICE_INVALID, "a chord needs a column of entities and then one of dates");
    if (self->options.chord)
        ICE__TRY(icicle__check_times(chord.fields[1], "the dates of the chord"));
    ICE__TRY(compare_entities(self, chord));
    self->work->steps = 0;
    ice_table *states = fold_input(self, 0, chord);
    for (size_t i = 1; i < self->input_count; i++)
        states = join_states(self, states, fold_input(self, i, chord));
    *out = ice__table_checked(finish(self, states));
    return NULL;
}

ice_error *icicle__plan(icicle__work *work, const icicle__contents *contents, const char *text,
                        ice_icicle_options options, ice_table **out) {
    planner self = {work, options, text != NULL,
                    .output_count = text ? 1 : contents->counts[ICE_FEATURES]};
    if (!self.output_count) return ice__fail(ICE_INVALID, "the Icicle module has no features");
    ICE__NEW_ZEROED(self.outputs, work->arena, self.output_count);
    if (text) ICE__TRY(parse_text(work, contents, text, &self.outputs->feature));
    for (size_t i = 0; !text && i < self.output_count; i++)
        self.outputs[i].feature =
            *(const icicle__feature *)contents->entries[ICE_FEATURES][i].meaning;
    ICE__TRY(check_outputs(&self, contents));
    for (size_t i = 0; i < self.input_count; i++)
        ICE__TRY(icicle__keep_spellings(work, &self.inputs[i].reading));
    icicle__builder_init(&self.builder, work);
    return icicle__ok(&self.builder, lower_outputs(&self)) ? build_table(&self, out)
                                                           : self.builder.error;
}
