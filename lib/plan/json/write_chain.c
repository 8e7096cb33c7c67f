/* Writes a table's verbs and expressions, each after those that it names. */
#include "base/stack.h"
#include "plan/json/document.h"
#include "plan/json/form.h"

typedef struct writer {
    ice__document document;
    cJSON *sources, *steps;
    size_t step_count;
    ice__buffer *leaves;
    ice__memo positions; /* of the tables and expressions that are written */
} writer;

static ice_error *write_table(writer *self, const ice_table *table);

static const size_t *position_of(const writer *self, const void *part) {
    return ice__memo_get(&self->positions, ice__memo_key(part));
}

static void put_reference(writer *self, cJSON *parent, const char *key, const void *part) {
    ice__put_count(&self->document, parent, key, *position_of(self, part));
}

static ice_error *start_step(writer *self, const void *part, cJSON **out) {
    size_t *position = NULL;
    ICE__NEW(position, self->positions.arena, 1);
    *position = self->step_count++;
    ICE__NEED(*out = ice__put_object(&self->document, self->steps, NULL));
    return ice__memo_put(&self->positions, ice__memo_key(part), position);
}

static void describe_expr(writer *self, const ice_expr *expr, cJSON *step) {
    static const char *const keys[] = {
        [ICE__EXPR_COLUMN] = "column", [ICE__EXPR_ROWS] = "rows",   [ICE__EXPR_CALL] = "call",
        [ICE__EXPR_LIST] = "list",     [ICE__EXPR_ALIAS] = "alias", [ICE__EXPR_OPTION] = "option"};
    ice__document *document = &self->document;
    if (expr->kind == ICE__EXPR_LITERAL) {
        ice__put_type(document, step, "literal", expr->value.type);
        ice__put_cell(document, step, "value", &expr->value, 0);
        return;
    }
    ice__put_text(document, step, keys[expr->kind], expr->name);
    if (expr->table) put_reference(self, step, "table", expr->table);
    cJSON *items = expr->count ? ice__put_array(document, step, "items") : NULL;
    for (size_t i = 0; i < expr->count; i++) put_reference(self, items, NULL, expr->items[i]);
}

static ice_error *write_expr(writer *self, const ice_expr *expr) {
    if (position_of(self, expr)) return NULL;
    if (expr->function)
        return ice__fail(ICE_UNSUPPORTED,
                         "the user's function %s runs only in the embedded engine of this process",
                         expr->name);
    if (expr->table) ICE__TRY(write_table(self, expr->table));
    for (size_t i = 0; i < expr->count; i++) ICE__TRY(write_expr(self, expr->items[i]));
    cJSON *step = NULL;
    ICE__TRY(start_step(self, expr, &step));
    describe_expr(self, expr, step);
    return NULL;
}

static void describe_leaf(writer *self, const ice_table *leaf, cJSON *step) {
    ice__put_count(&self->document, step, "source", self->leaves->length / sizeof(void *));
    ice__buffer_append(self->leaves, &leaf, sizeof(void *));
    ice__source *source = ice__leaf_source(leaf);
    ice__put_source(&self->document, self->sources, leaf, source);
    ice__source_release(source);
}

static ice_error *write_table(writer *self, const ice_table *table) {
    if (position_of(self, table)) return NULL;
    ICE__TRY(ice__stack_check(ICE__STACK_FOR_NODE +
                              (table->verb ? table->arguments->depth : 0) * ICE__STACK_FOR_TERM));
    size_t input_count = table->verb ? table->verb->input_count : 0;
    for (size_t i = 0; i < input_count; i++) ICE__TRY(write_table(self, table->inputs[i]));
    if (table->verb) ICE__TRY(write_expr(self, table->arguments));
    cJSON *step = NULL;
    ICE__TRY(start_step(self, table, &step));
    if (!table->verb) {
        describe_leaf(self, table, step);
        return NULL;
    }
    ice__put_text(&self->document, step, "verb", table->verb->name);
    put_reference(self, step, "input", table->inputs[0]);
    if (input_count > 1) put_reference(self, step, "other", table->inputs[1]);
    put_reference(self, step, "arguments", table->arguments);
    return NULL;
}

ice_error *ice__write_chain(const ice_table *table, ice__buffer *leaves, ice__buffer *out) {
    ice__arena arena = {0};
    writer self = {ice__document_start(), .leaves = leaves, .positions = {&arena}};
    ice__put_count(&self.document, self.document.root, "icefold_chain", ICE__PLAN_VERSION);
    self.sources = ice__put_array(&self.document, self.document.root, "sources");
    self.steps = ice__put_array(&self.document, self.document.root, "steps");
    ice_error *error = write_table(&self, table);
    ice__arena_free(&arena);
    if (!error) return ice__document_finish(&self.document, out);
    cJSON_Delete(self.document.root);
    return error;
}
