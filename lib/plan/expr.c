#include "plan/expr.h"

#include <stdarg.h>
#include <utf8proc.h>

#include "plan/table.h"

static ice_expr *out_of_memory(void) {
    static const ice_error error = {ICE_MEMORY, .is_static = true, .text = "out of memory"};
    static const ice_expr failed = {.kind = ICE__EXPR_FAILED, .error = (ice_error *)&error};
    return (ice_expr *)&failed;
}

/* An expression is one block: itself, a literal's value, its items, and its name. */
static ice_expr *allocate(ice__expr_kind kind, const char *name, size_t name_length, size_t count) {
    size_t head = ice__round_up(sizeof(ice_expr), 16), value = sizeof(ice__string);
    char *block =
        ice__alloc_zeroed(NULL, 1, head + value + count * sizeof(void *) + name_length + 1);
    if (!block) return NULL;
    ice_expr *expr = (ice_expr *)block;
    *expr = (ice_expr){.references = 1, .kind = kind, .depth = 1, .count = count};
    expr->value.values = block + head;
    expr->items = (ice_expr **)(block + head + value);
    expr->name = (char *)(expr->items + count);
    if (name_length) memcpy((char *)expr->name, name, name_length);
    expr->recipe = ice__digest_of(expr->name, name_length);
    expr->recipe.low += kind;
    return expr;
}

ice_expr *ice__expr_failed(ice_error *error) {
    ice_expr *expr = allocate(ICE__EXPR_FAILED, NULL, 0, 0);
    if (expr)
        expr->error = error;
    else
        ice_error_free(error);
    return expr ? expr : out_of_memory();
}

static ice_expr *missing(const char *what) {
    return ice__expr_failed(ice__fail(ICE_INVALID, "%s is NULL", what));
}

ice_expr *ice_expr_retain(const ice_expr *expr) {
    ice_expr *shared = (ice_expr *)expr;
    if (shared && shared->references) shared->references++;
    return shared;
}

void ice_expr_release(ice_expr *expr) {
    if (!expr || !expr->references || --expr->references) return;
    for (size_t i = 0; i < expr->count; i++) ice_expr_release(expr->items[i]);
    ice_release(expr->table);
    ice_function_release(expr->function);
    ice_error_free(expr->error);
    ice__free(expr);
}

/* Takes over the items. If one has failed, that is the result. */
static ice_expr *compound(ice__expr_kind kind, const char *name, ice_expr *const *items,
                          size_t count) {
    ice_expr *failure = name ? NULL : missing("a name");
    unsigned depth = 0;
    for (size_t i = 0; i < count && !failure; i++) {
        if (!items[i])
            failure = missing("an expression");
        else if (items[i]->error)
            failure = ice_expr_retain(items[i]);
        else
            depth = ICE__MAX(depth, items[i]->depth);
    }
    if (!failure && depth >= ICE__MAX_EXPR_DEPTH)
        failure = ice__expr_failed(
            ice__fail(ICE_UNSUPPORTED, "an expression nests over %d deep", ICE__MAX_EXPR_DEPTH));
    ice_expr *expr = failure ? NULL : allocate(kind, name, strlen(name), count);
    for (size_t i = 0; i < count; i++) {
        if (expr)
            expr->items[i] = items[i];
        else
            ice_expr_release(items[i]);
    }
    for (size_t i = 0; expr && i < count; i++) ice__digest_add(&expr->recipe, items[i]->recipe);
    if (expr) expr->depth = depth + 1;
    return expr ? expr : failure ? failure : out_of_memory();
}

static ice_expr *of_table(ice__expr_kind kind, const ice_table *table, const char *name) {
    if (!table) return missing("a table");
    if (table->error) return ice__expr_failed(ice__error_copy(table->error));
    ice_expr *expr = compound(kind, name, NULL, 0);
    if (expr->error) return expr;
    expr->table = ice_retain(table);
    ice__digest_add(&expr->recipe, table->recipe);
    return expr;
}

ice_expr *ice_col(const char *name) { return compound(ICE__EXPR_COLUMN, name, NULL, 0); }

ice_expr *ice_col_of(const ice_table *table, const char *name) {
    return of_table(ICE__EXPR_COLUMN, table, name);
}

ice_expr *ice_rows_of(const ice_table *table) { return of_table(ICE__EXPR_ROWS, table, ""); }

static ice_expr *literal(const ice__type *type, const void *value, size_t text_length) {
    static const uint8_t not_valid = 0;
    bool is_text = type->storage == ICE__TEXT;
    if (text_length > INT32_MAX)
        return ice__expr_failed(ice__fail(ICE_UNSUPPORTED, "a literal is over 2 GB long"));
    ice_expr *expr = allocate(ICE__EXPR_LITERAL, value, text_length, 0);
    if (!expr) return out_of_memory();
    expr->value.type = type;
    if (is_text)
        *(ice__string *)expr->value.values = ice__string_from(expr->name, text_length);
    else if (value)
        memcpy(expr->value.values, value, type->width);
    else
        expr->value.valid = (uint8_t *)&not_valid;
    ice__digest_add(&expr->recipe, (ice__digest){type->kind, ice__load_u64(expr->value.values)});
    return expr;
}

ice_expr *ice_null(void) { return literal(ICE__TYPE(NULL), NULL, 0); }
ice_expr *ice_bool(bool value) { return literal(ICE__TYPE(BOOL), &value, 0); }
ice_expr *ice_i64(int64_t value) { return literal(ICE__TYPE(INT64), &value, 0); }
ice_expr *ice_f64(double value) { return literal(ICE__TYPE(FLOAT64), &value, 0); }
ice_expr *ice_str(const char *text) { return text ? ice_str_n(text, strlen(text)) : ice_null(); }

ice_expr *ice_str_n(const char *text, size_t length) {
    if (utf8proc_decompose((const uint8_t *)text, (utf8proc_ssize_t)length, NULL, 0, 0) < 0)
        return ice__expr_failed(ice__fail(ICE_INVALID, "a text literal is not UTF-8"));
    return literal(ICE__TYPE(STRING), text, length);
}

ice_expr *ice_binary(const void *bytes, size_t length) {
    return literal(ICE__TYPE(BINARY), bytes, length);
}

ice_expr *ice_list_of(ice_expr *const *items, size_t count) {
    return compound(ICE__EXPR_LIST, "", items, count);
}

/* Lists the pointers up to NULL: expressions, or else names of columns. */
static ice_expr *list_from(const void *first, va_list rest, bool names) {
    ice__buffer items = {0};
    for (const void *next = first; next; next = va_arg(rest, const void *)) {
        ice_expr *item = names ? ice_col(next) : (ice_expr *)next;
        ice__buffer_append(&items, &item, sizeof(void *));
        if (items.failed) ice_expr_release(item);
    }
    ice_expr *list = ice_list_of((ice_expr **)items.bytes, items.length / sizeof(void *));
    if (items.failed) {
        ice_expr_release(list);
        list = out_of_memory();
    }
    ice__buffer_free(&items);
    return list;
}

ice_expr *ice_list(ice_expr *first, ...) {
    va_list rest;
    va_start(rest, first);
    ice_expr *list = list_from(first, rest, false);
    va_end(rest);
    return list;
}

ice_expr *ice_cols(const char *first, ...) {
    va_list rest;
    va_start(rest, first);
    ice_expr *list = list_from(first, rest, true);
    va_end(rest);
    return list;
}

ice_expr *ice_as(const char *name, ice_expr *value) {
    return compound(ICE__EXPR_ALIAS, name, &value, 1);
}

ice_expr *ice_option(const char *keyword, ice_expr *value) {
    if (!value) value = ice_list_of(NULL, 0);
    return compound(ICE__EXPR_OPTION, keyword, &value, 1);
}

ice_expr *ice_call(const char *function, ice_expr *arguments) {
    if (!arguments || arguments->kind != ICE__EXPR_LIST)
        return compound(ICE__EXPR_CALL, function, &arguments, arguments != NULL);
    for (size_t i = 0; i < arguments->count; i++) ice_expr_retain(arguments->items[i]);
    ice_expr *call = compound(ICE__EXPR_CALL, function, arguments->items, arguments->count);
    ice_expr_release(arguments);
    return call;
}

ice_expr *ice__expr_extend(ice_expr *expr, ice_expr *item) {
    ice_expr **items = ice__alloc(NULL, expr->count + 1, sizeof(void *));
    ice_expr *result = expr->error ? ice_expr_retain(expr) : out_of_memory();
    if (items && !expr->error) {
        for (size_t i = 0; i < expr->count; i++) items[i] = ice_expr_retain(expr->items[i]);
        items[expr->count] = ice_expr_retain(item);
        result = compound(expr->kind, expr->name, items, expr->count + 1);
    }
    ice__free(items);
    ice_expr_release(expr);
    ice_expr_release(item);
    return result;
}

const ice_expr *ice__expr_option(const ice_expr *call, const char *keyword) {
    for (size_t i = 0; call && i < call->count; i++) {
        const ice_expr *item = call->items[i];
        if (item->kind == ICE__EXPR_OPTION && strcmp(item->name, keyword) == 0)
            return item->items[0];
    }
    return NULL;
}

const ice_expr *ice__expr_argument(const ice_expr *call, size_t nth) {
    for (size_t i = 0; call && i < call->count; i++) {
        if (call->items[i]->kind != ICE__EXPR_OPTION && nth-- == 0) return call->items[i];
    }
    return NULL;
}

size_t ice__keyword_position(const char *keywords, const char *keyword) {
    size_t length = strlen(keyword);
    for (size_t position = 0; keywords && *keywords; position++) {
        size_t span = strcspn(keywords, ",");
        if (span == length && memcmp(keywords, keyword, length) == 0) return position;
        keywords += span + (keywords[span] == ',');
    }
    return ICE__NONE;
}

ice_error *ice__expr_check_options(const ice_expr *call, const char *known) {
    for (size_t i = 0; i < call->count; i++) {
        const ice_expr *item = call->items[i];
        if (item->kind == ICE__EXPR_OPTION && ice__keyword_position(known, item->name) == ICE__NONE)
            return ice__fail(ICE_INVALID, "has no option \"%s\"", item->name);
    }
    return NULL;
}

bool ice__expr_calls(const ice_expr *expr, const char *name) {
    return expr && expr->kind == ICE__EXPR_CALL && strcmp(expr->name, name) == 0;
}

bool ice__expr_is_absent(const ice_expr *expr) {
    return !expr || (expr->kind == ICE__EXPR_LITERAL && expr->value.valid) ||
           (expr->kind == ICE__EXPR_LIST && !expr->count);
}

/* Gives the literal's value, or NULL if it is absent. */
static ice_error *literal_value(const ice_expr *expr, const ice__type *type, const char *what,
                                const char *wanted, const void **out) {
    if (!expr || (expr->kind == ICE__EXPR_LITERAL && expr->value.valid)) return NULL;
    if (expr->kind != ICE__EXPR_LITERAL || expr->value.type != type)
        return ice__fail(ICE_INVALID, "%s must be %s", what, wanted);
    *out = expr->value.values;
    return NULL;
}

ice_error *ice__expr_text(const ice_expr *expr, const char *what, const char **out) {
    const void *value = NULL;
    ICE__TRY(literal_value(expr, ICE__TYPE(STRING), what, "text", &value));
    if (value) *out = expr->name;
    return NULL;
}

ice_error *ice__expr_integer(const ice_expr *expr, const char *what, int64_t *out) {
    const void *value = NULL;
    ICE__TRY(literal_value(expr, ICE__TYPE(INT64), what, "an integer", &value));
    if (value) *out = *(const int64_t *)value;
    return NULL;
}

ice_error *ice__expr_bool(const ice_expr *expr, const char *what, bool *out) {
    const void *value = NULL;
    ICE__TRY(literal_value(expr, ICE__TYPE(BOOL), what, "true or false", &value));
    if (value) *out = *(const uint8_t *)value;
    return NULL;
}
