/* The life of a table handle. Checking one is in check.c. */
#include "plan/table.h"

#include "io/memory_source.h"
#include "plan/catalog.h"

static ice_table *out_of_memory(void) {
    static const ice_error error = {ICE_MEMORY, .is_static = true, .text = "out of memory"};
    static const ice_table failed = {.error = (ice_error *)&error};
    return (ice_table *)&failed;
}

void ice__context_release(ice__context *context) {
    if (context && --context->references == 0) context->destroy(context);
}

static ice_table *allocate(ice__context *context) {
    ice_table *table = ice__alloc_zeroed(NULL, 1, sizeof *table);
    if (!table || uv_mutex_init(&table->lock) != 0) {
        ice__free(table);
        return NULL;
    }
    table->references = 1;
    table->context = context;
    if (context) context->references++;
    return table;
}

ice_table *ice_retain(const ice_table *table) {
    ice_table *shared = (ice_table *)table;
    if (shared && shared->references) shared->references++;
    return shared;
}

void ice_release(ice_table *table) {
    if (!table || !table->references || --table->references) return;
    ice__relation_release(table->relation);
    ice__source_release(table->source);
    ice_expr_release(table->arguments);
    ice_release(table->inputs[0]);
    ice_release(table->inputs[1]);
    ice_error_free(table->error);
    ice__arena_free(&table->texts);
    ice__context_release(table->context);
    uv_mutex_destroy(&table->lock);
    ice__free(table);
}

ice_table *ice__table_failed(ice_error *error) {
    ice_table *table = allocate(NULL);
    if (!table) {
        ice_error_free(error);
        return out_of_memory();
    }
    table->error = error;
    return table;
}

ice_table *ice__table_from_source(ice__context *context, ice__source *source) {
    ice_table *table = allocate(context);
    if (!table) {
        ice__source_release(source);
        return out_of_memory();
    }
    table->source = source;
    table->recipe = source->identity;
    table->reads_files = source->file_count > 0;
    table->identity = (ice__digest){ice__new_dictionary_id(table), 0};
    return table;
}

static ice_error *check_application(const char *name, const ice__verb *verb, const ice_table *input,
                                    const ice_table *other, const ice_expr *arguments) {
    if (!input) return ice__fail(ICE_INVALID, "%s: the table is NULL", name);
    if (input->error) return ice__error_copy(input->error);
    if (other && other->error) return ice__error_copy(other->error);
    if (!verb) return ice__fail(ICE_UNSUPPORTED, "Icefold has no verb \"%s\"", name);
    if ((other != NULL) != (verb->input_count == 2))
        return ice__fail(ICE_INVALID, "%s: takes %s", name, other ? "one table" : "two tables");
    if (ICE__MAX(input->depth, other ? other->depth : 0) >= ICE__MAX_PLAN_DEPTH)
        return ice__fail(ICE_UNSUPPORTED,
                         "%s: a chain is over %d verbs long; collect a part of it first", name,
                         ICE__MAX_PLAN_DEPTH);
    ice_error *error = arguments->error ? ice__error_copy(arguments->error)
                                        : ice__expr_check_options(arguments, verb->options);
    return ice__error_in(error, "%s", name);
}

static ice_table *apply(const char *verb, const ice__verb *row, ice_table *input, ice_table *other,
                        ice_expr *arguments) {
    if (!arguments || arguments->kind != ICE__EXPR_LIST)
        arguments = ice_list_of(&arguments, arguments != NULL);
    ice_error *error = check_application(verb ? verb : "NULL", row, input, other, arguments);
    /* A table in memory belongs anywhere, so the one that reads files brings the connection. */
    const ice_table *lead =
        !error && other && other->reads_files && !input->reads_files ? other : input;
    ice_table *table = error ? NULL : allocate(lead->context);
    if (!table) {
        ice_release(input);
        ice_release(other);
        ice_expr_release(arguments);
        return error ? ice__table_failed(error) : out_of_memory();
    }
    table->verb = row;
    table->inputs[0] = input;
    table->inputs[1] = other;
    table->arguments = arguments;
    table->depth = ICE__MAX(input->depth, other ? other->depth : 0) + 1;
    table->reads_files = lead->reads_files;
    table->recipe = arguments->recipe;
    ice__digest_text(&table->recipe, row->name);
    for (size_t i = 0; i < row->input_count; i++)
        ice__digest_add(&table->recipe, table->inputs[i]->recipe);
    return table;
}

ice_table *ice__table_apply(const char *verb, ice_table *input, ice_table *other,
                            ice_expr *arguments) {
    return apply(verb, verb ? ice__verb_find(verb) : NULL, input, other, arguments);
}

ice_table *ice__table_apply_row(const ice__verb *row, ice_table *input, ice_table *other,
                                ice_expr *arguments) {
    return apply(row->name, row, input, other, arguments);
}

const ice__memory_source *ice__held_rows(const ice_table *table) {
    if (!table || table->error || table->verb) return NULL;
    /* Such a leaf keeps its source for life. */
    ice__source *source = ice__leaf_source(table);
    const ice__memory_source *held = ice__as_memory_source(source);
    ice__source_release(source);
    return held;
}

ice__source *ice__leaf_source(const ice_table *leaf) {
    uv_mutex_t *lock = (uv_mutex_t *)&leaf->lock;
    uv_mutex_lock(lock);
    ice__source *source = ice__source_retain(leaf->source);
    uv_mutex_unlock(lock);
    return source;
}

void ice__leaf_replace(ice_table *leaf, ice__source *source) {
    uv_mutex_lock(&leaf->lock);
    ice__source *old = leaf->source;
    leaf->source = source;
    uv_mutex_unlock(&leaf->lock);
    ice__source_release(old);
}

ice_error *ice__leaf_confirm(ice__leaf leaf, ice__run *run, const bool *wanted, bool *changed) {
    ice__source *settled = NULL;
    if (leaf.source->methods->confirm)
        ICE__TRY(leaf.source->methods->confirm(leaf.source, run, wanted, &settled));
    if (settled) ice__leaf_replace(leaf.table, settled);
    *changed |= settled != NULL;
    return NULL;
}
