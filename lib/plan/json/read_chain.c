/* Reads a chain by making its steps in turn, through the functions that users call. So whatever the
 * text says is checked as any chain is. */
#include "column/parse.h"
#include "plan/json/document.h"
#include "plan/json/form.h"

/* Tables hold expressions that hold tables, and releasing them goes down all of that. */
#define MOST_NESTING (2 * ICE__MAX_PLAN_DEPTH)
/* Lists are spread out when they are checked, so a few that share each other could be vast. */
#define MOST_SPREAD ((size_t)1 << 22)

typedef struct step {
    ice_table *table; /* one or the other */
    ice_expr *expr;
    size_t nesting, spread;
} step;

typedef struct reader {
    const ice__plan_host *host;
    ice__arena arena;
    const cJSON **sources;
    size_t source_count;
    step *steps;
    size_t step_count; /* so far; the next is being made */
} reader;

static ice_error *malformed(const char *what) { return ice__fail(ICE_MALFORMED, "%s", what); }

static ice_error *earlier_step(reader *self, const cJSON *reference, bool of_table,
                               const step **out) {
    size_t position = 0;
    if (!ice__read_count(reference, self->step_count, &position) ||
        (self->steps[position].table != NULL) != of_table)
        return malformed(of_table ? "needs the position of an earlier table"
                                  : "needs the position of an earlier expression");
    *out = &self->steps[position];
    step *current = &self->steps[self->step_count];
    current->nesting = ICE__MAX(current->nesting, (*out)->nesting + 1);
    if (current->nesting <= MOST_NESTING) return NULL;
    return ice__fail(ICE_UNSUPPORTED, "the steps nest over %d deep", MOST_NESTING);
}

static ice_error *read_source(reader *self, const cJSON *reference, step *out) {
    size_t position = 0;
    if (!ice__read_count(reference, self->source_count, &position) || !self->sources[position])
        return malformed("needs the position of a source that no other step has");
    out->table = self->host->open(self->host, position, self->sources[position]);
    self->sources[position] = NULL;
    return NULL;
}

static ice_error *read_verb(reader *self, const cJSON *item, const char *name, step *out) {
    const ice__verb *verb = self->host->find_verb(name);
    if (!verb) return ice__fail(ICE_UNSUPPORTED, "Icefold has no verb \"%s\"", name);
    const step *input = NULL, *other = NULL, *arguments = NULL;
    ICE__TRY(earlier_step(self, ice__member_of(item, "input"), true, &input));
    if (verb->input_count > 1)
        ICE__TRY(earlier_step(self, ice__member_of(item, "other"), true, &other));
    ICE__TRY(earlier_step(self, ice__member_of(item, "arguments"), false, &arguments));
    out->table = ice__table_checked(ice__table_apply_row(verb, ice_retain(input->table),
                                                         other ? ice_retain(other->table) : NULL,
                                                         ice_expr_retain(arguments->expr)));
    return NULL;
}

static ice_error *read_text(const cJSON *value, bool is_binary, step *out) {
    ice__buffer bytes = {0};
    ice_error *error = ice__read_bytes(value, &bytes);
    if (!error)
        out->expr = is_binary ? ice_binary(bytes.bytes, bytes.length)
                              : ice_str_n(bytes.bytes, bytes.length);
    ice__buffer_free(&bytes);
    return error;
}

static ice_error *read_literal(const char *type, const cJSON *value, step *out) {
    const char *text = cJSON_GetStringValue(value);
    int64_t integer = 0;
    double real = 0;
    if (strcmp(type, "string") == 0 || strcmp(type, "binary") == 0)
        return read_text(value, *type == 'b', out);
    if (strcmp(type, "null") == 0)
        out->expr = ice_null();
    else if (strcmp(type, "boolean") == 0 && cJSON_IsBool(value))
        out->expr = ice_bool(cJSON_IsTrue(value));
    else if (strcmp(type, "int64") == 0 && text && ice__parse_int64(text, strlen(text), &integer))
        out->expr = ice_i64(integer);
    else if (strcmp(type, "float64") == 0 && text && ice__parse_double(text, strlen(text), &real))
        out->expr = ice_f64(real);
    return out->expr ? NULL : malformed("a literal's value does not fit its type");
}

static ice_error *read_reference(reader *self, const cJSON *item, const char *column, step *out) {
    const cJSON *reference = ice__member_of(item, "table");
    const step *table = NULL;
    if (reference || !column) ICE__TRY(earlier_step(self, reference, true, &table));
    out->expr = !column ? ice_rows_of(table->table)
                : table ? ice_col_of(table->table, column)
                        : ice_col(column);
    return NULL;
}

/* Gives the step's items as a list. */
static ice_error *read_items(reader *self, const cJSON *item, step *out) {
    const cJSON *items = ice__member_of(item, "items"), *reference = NULL;
    if (items && !cJSON_IsArray(items)) return malformed("\"items\" is not an array");
    ice_expr **exprs = ice__arena_alloc(&self->arena, cJSON_GetArraySize(items), sizeof(void *));
    ICE__NEED(exprs);
    size_t count = 0;
    cJSON_ArrayForEach(reference, items) {
        const step *earlier = NULL;
        ICE__TRY(earlier_step(self, reference, false, &earlier));
        exprs[count++] = earlier->expr;
        out->spread += earlier->spread;
        if (out->spread > MOST_SPREAD)
            return ice__fail(ICE_UNSUPPORTED, "a list has over %zu items", MOST_SPREAD);
    }
    for (size_t i = 0; i < count; i++) ice_expr_retain(exprs[i]);
    out->expr = ice_list_of(exprs, count);
    return ice__error_copy(out->expr->error);
}

static ice_error *read_compound(reader *self, const cJSON *item, step *out) {
    const char *call = ice__text_of(item, "call"), *alias = ice__text_of(item, "alias"),
               *option = ice__text_of(item, "option");
    if (!call && !alias && !option && !ice__member_of(item, "list"))
        return malformed("is not a source, a verb or an expression");
    ICE__TRY(read_items(self, item, out));
    ice_expr *list = out->expr;
    if (call) {
        out->expr = ice_call(call, list);
        out->spread = 1;
    } else if (alias || option) {
        if (list->count != 1) return malformed("an alias or an option has one item");
        ice_expr *value = ice_expr_retain(list->items[0]);
        out->expr = alias ? ice_as(alias, value) : ice_option(option, value);
        ice_expr_release(list);
    }
    return NULL;
}

static ice_error *make_step(reader *self, const cJSON *item, step *out) {
    const cJSON *source = ice__member_of(item, "source");
    const char *verb = ice__text_of(item, "verb"), *type = ice__text_of(item, "literal"),
               *column = ice__text_of(item, "column");
    out->spread = 1;
    if (source) return read_source(self, source, out);
    if (verb) return read_verb(self, item, verb, out);
    if (type) return read_literal(type, ice__member_of(item, "value"), out);
    if (column || ice__member_of(item, "rows")) return read_reference(self, item, column, out);
    return read_compound(self, item, out);
}

static ice_error *read_step(reader *self, const cJSON *item) {
    step *made = &self->steps[self->step_count];
    ice_error *error = make_step(self, item, made);
    if (error) error = ice__error_in(error, "step %zu of the plan", self->step_count);
    self->step_count++;
    return error ? error : ice__error_copy(made->table ? made->table->error : made->expr->error);
}

static ice_error *read_document(reader *self, const cJSON *root, ice_table **out) {
    const cJSON *sources = ice__member_of(root, "sources"), *steps = ice__member_of(root, "steps");
    const cJSON *item = NULL;
    size_t version = 0;
    if (!ice__read_count(ice__member_of(root, "icefold_chain"), INT32_MAX, &version) ||
        (version == ICE__PLAN_VERSION && !(cJSON_IsArray(sources) && cJSON_IsArray(steps))))
        return malformed("the JSON is not a chain: that has icefold_chain, sources and steps");
    if (version != ICE__PLAN_VERSION)
        return ice__fail(ICE_UNSUPPORTED, "the plan is of version %zu, and this library reads %d",
                         version, ICE__PLAN_VERSION);
    ICE__NEED(self->sources =
                  ice__arena_alloc(&self->arena, cJSON_GetArraySize(sources), sizeof(void *)));
    cJSON_ArrayForEach(item, sources) self->sources[self->source_count++] = item;
    ICE__NEW_ZEROED(self->steps, &self->arena, cJSON_GetArraySize(steps));
    cJSON_ArrayForEach(item, steps) ICE__TRY(read_step(self, item));
    if (self->step_count) *out = ice_retain(self->steps[self->step_count - 1].table);
    return *out ? NULL : malformed("the last step of the plan is not a table");
}

ice_table *ice__read_chain(const ice__plan_host *host, const char *text, size_t length) {
    if (length > ICE__MAX_PLAN_BYTES)
        return ice__table_failed(
            ice__fail(ICE_UNSUPPORTED, "the plan is over %zu MiB", ICE__MAX_PLAN_BYTES >> 20));
    const char *end = text;
    cJSON *root = cJSON_ParseWithLengthOpts(text, length, &end, false);
    while (root && end < text + length && *end && strchr(" \t\r\n", *end)) end++;
    reader self = {host};
    ice_table *table = NULL;
    ice_error *error =
        root && end == text + length
            ? read_document(&self, root, &table)
            : ice__fail(ICE_MALFORMED, "the plan is not JSON, at byte %td", end - text);
    while (self.step_count--) {
        ice_release(self.steps[self.step_count].table);
        ice_expr_release(self.steps[self.step_count].expr);
    }
    ice__arena_free(&self.arena);
    cJSON_Delete(root);
    return error ? ice__table_failed(error) : table;
}
