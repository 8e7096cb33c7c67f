#include "plan/shorthand.h"

void ice__expr_list_add(ice__expr_list *list, ice_expr *item) {
    ice__buffer_append(&list->items, &item, sizeof(ice_expr *));
    if (list->items.failed) ice_expr_release(item);
}

ice_expr *ice__expr_list_finish(ice__expr_list *list) {
    ice__buffer *items = &list->items;
    ice_expr *result = ice_list_of((ice_expr **)items->bytes, items->length / sizeof(ice_expr *));
    if (items->failed) {
        ice_expr_release(result);
        result = ice__expr_failed(ice__out_of_memory());
    }
    ice__buffer_free(items);
    *list = (ice__expr_list){0};
    return result;
}

ice_table *ice__scope_input(const ice__scope *scope) {
    return ice_retain(scope->result->table->inputs[0]);
}

/* The column of the verb's input that a column of a chain over it is, or ICE__NONE. */
static size_t origin_of(const ice__scope *scope, const ice__relation *relation, size_t column) {
    const ice_table *input = scope->result->table->inputs[0];
    for (; relation->table != input && column != ICE__NONE; relation = relation->inputs[0])
        column = relation->origins ? relation->origins[column] : ICE__NONE;
    return column;
}

/* An error starts with the verb that failed, but the user never wrote a link of the chain. */
static ice_error *without_link_name(const ice__scope *scope, const ice_table *link,
                                    ice_error *error) {
    for (; error && link->verb && link != scope->result->table->inputs[0]; link = link->inputs[0]) {
        size_t length = strlen(link->verb->name);
        if (strncmp(error->text, link->verb->name, length) != 0 || error->text[length] != ':')
            continue;
        ice_error *shorter = ice__fail(error->status, "%s", error->text + length + strlen(": "));
        ice_error_free(error);
        return shorter;
    }
    return error;
}

ice_error *ice__lower_chain(const ice__scope *scope, ice_table *chain, ice__relation *out) {
    const ice__relation *result = NULL;
    ice_error *error = without_link_name(scope, chain, ice__scope_use(scope, chain, &result));
    ice_release(chain);
    if (error) return error;
    size_t *origins = NULL;
    ICE__NEW(origins, scope->planner.arena, result->node->schema.count);
    for (size_t i = 0; i < result->node->schema.count; i++)
        origins[i] = origin_of(scope, result, i);
    out->origins = origins;
    out->node = result->node;
    return NULL;
}

ice_error *ice__bind_choice(const ice__scope *scope, const ice_expr *exprs, bool **chosen,
                            ice__named_terms *columns) {
    size_t count = scope->inputs[0]->node->schema.count;
    ice__named_terms found = {0};
    ICE__TRY(ice__bind_columns(scope, exprs, &found));
    ICE__NEW_ZEROED(*chosen, scope->planner.arena, count);
    for (size_t i = 0; i < found.terms.count; i++) {
        const ice__term *term = found.terms.items[i];
        if (term->kind != ICE__TERM_COLUMN || term->index >= count)
            return ice__fail(ICE_INVALID, "%s is not a column of the table", found.names[i]);
        (*chosen)[term->index] = true;
    }
    if (columns) *columns = found;
    return NULL;
}

ice_error *ice__add_columns(const ice__scope *scope, const bool *flags, bool wanted, size_t start,
                            size_t end, ice__named_terms *out) {
    ice__schema schema = scope->inputs[0]->node->schema;
    for (size_t i = start; i < ICE__MIN(end, schema.count); i++) {
        if (flags && flags[i] != wanted) continue;
        const ice__term *column = NULL;
        ICE__TRY(ice__term_column(&scope->planner, i, schema.fields[i].type, &column));
        ICE__TRY(ice__named_add(scope->planner.arena, out, schema.fields[i].name, column));
    }
    return NULL;
}

ice_error *ice__bind_in_table_order(const ice__scope *scope, const ice_expr *exprs, bool **chosen,
                                    ice__named_terms *columns) {
    ICE__TRY(ice__bind_choice(scope, exprs, chosen, NULL));
    return ice__add_columns(scope, *chosen, true, 0, ICE__NONE, columns);
}

ice_expr *ice__columns_where(const ice__scope *scope, const bool *flags, bool wanted) {
    ice__schema schema = scope->inputs[0]->node->schema;
    ice__expr_list columns = {0};
    for (size_t i = 0; i < schema.count; i++) {
        if (flags[i] == wanted) ice__expr_list_add(&columns, ice_col(schema.fields[i].name));
    }
    return ice__expr_list_finish(&columns);
}

ice_error *ice__precompute(const ice__scope *scope, ice_expr *expr, const ice__vector **out) {
    const ice_expr *kept = ice__scope_keep(scope, expr);
    ice_expr_release(expr);
    ICE__NEED(kept);
    const ice__term *term = NULL;
    ICE__TRY(ice__bind(scope, kept, &term));
    if (term->kind == ICE__TERM_CONSTANT) {
        *out = &term->value;
        return NULL;
    }
    const char *name = NULL;
    ICE__TRY(ice__default_name(scope, kept, &name));
    return ice__fail(ICE_INVALID, "%s cannot be computed as a constant", name);
}

ice_error *ice__precompute_text(const ice__scope *scope, ice_expr *expr, const char **out) {
    const ice__vector *value = NULL;
    ICE__TRY(ice__precompute(scope, ice_cast(expr, "string"), &value));
    return ice__first_text(scope->planner.arena, value, out);
}

ice_error *ice__first_text(ice__arena *arena, const ice__vector *texts, const char **out) {
    *out = NULL;
    if (!ice__is_valid(texts, 0)) return NULL;
    const ice__string *text = (const ice__string *)texts->values + ice__entry(texts, 0);
    ICE__NEED(*out = ice__arena_text(arena, ice__string_bytes(text), text->length));
    return NULL;
}

ice_error *ice__format_name(ice__arena *arena, const char *format, const char *fields,
                            const char *const *texts, const char **out) {
    ice__buffer name = {0};
    for (const char *next = format; *next; next++) {
        if (*next != '{' || next[1] == '{') {
            ice__buffer_append(&name, next, 1);
            next += (*next == '{' || *next == '}') && next[1] == *next;
            continue;
        }
        char field[16] = "";
        size_t length = strcspn(++next, "}");
        if (next[length] && length < sizeof field) memcpy(field, next, length);
        size_t position = ice__keyword_position(fields, field);
        if (position == ICE__NONE) {
            ice__buffer_free(&name);
            return ice__fail(ICE_INVALID, "the format \"%s\" may have only these in braces: %s",
                             format, fields);
        }
        ice__buffer_put(&name, texts[position]);
        next += length;
    }
    ICE__NEED(*out = ice__buffer_finish(&name, arena));
    return NULL;
}
