/* Inferred types as text. */
#include "lang/icicle/check.h"

/* Checks the function with one parameter at a stage, and says whether it passes. */
static ice_error *try_stage(icicle__work *work, const icicle__name *function, size_t parameter,
                            icicle__stage stage, bool *passes) {
    icicle__typing *parts = NULL;
    ICE__NEW_ZEROED(parts, work->arena, function->syntax->count);
    parts[parameter].stage = stage;
    work->steps = 0;
    ice_error *error = icicle__check_function(work, function, parts);
    *passes = !error;
    if (ice_error_status(error) != ICE_TYPE) return error;
    ice_error_free(error);
    return NULL;
}

/* A parameter shows a stage if it takes only that one, besides Pure. */
static ice_error *infer(icicle__work *work, const icicle__name *function, icicle__typing *parts) {
    size_t count = function->syntax->count;
    for (size_t i = 0; i + 1 < count; i++) {
        bool element = false, aggregate = false;
        ICE__TRY(try_stage(work, function, i, ICICLE__ELEMENT, &element));
        ICE__TRY(try_stage(work, function, i, ICICLE__AGGREGATE, &aggregate));
        parts[i].stage = element == aggregate ? ICICLE__PURE
                         : element            ? ICICLE__ELEMENT
                                              : ICICLE__AGGREGATE;
    }
    ice_error *error = icicle__check_function(work, function, parts);
    if (ice_error_status(error) != ICE_TYPE) return error;
    ice_error_free(error);
    memset(parts, 0, count * sizeof *parts);
    return icicle__check_function(work, function, parts);
}

ice_error *icicle__describe_function(icicle__work *work, const icicle__name *function,
                                     ice__buffer *out) {
    if (function->signature) {
        ice__buffer_put(out, function->signature->text);
        return NULL;
    }
    icicle__typing *parts = NULL;
    ICE__NEW_ZEROED(parts, work->arena, function->syntax->count);
    ICE__TRY(infer(work, function, parts));
    icicle__variables variables = {0};
    ice__buffer arrows = {0};
    for (size_t i = 0; i < function->syntax->count; i++) {
        if (i) ice__buffer_put(&arrows, " -> ");
        icicle__format_typing(&arrows, parts[i], &variables);
    }
    for (size_t i = 0; i < variables.count; i++)
        if (variables.from[i]->numeric) ice__buffer_format(out, "Num %c => ", (char)('a' + i));
    const char *text = ice__buffer_finish(&arrows, work->arena);
    ICE__NEED(text);
    ice__buffer_put(out, text);
    return NULL;
}

static void annotate(const icicle__node *node, int indent, ice__buffer *out) {
    static const char *const words[ICICLE__SCAN + 1] = {[ICICLE__NOTHING] = "()",
                                                        [ICICLE__TUPLE] = "(,)",
                                                        [ICICLE__FIELDS] = "{}",
                                                        [ICICLE__DEFINE] = "=",
                                                        [ICICLE__FILTER_LET] = "filter let",
                                                        [ICICLE__GROUP_FOLD] = "group fold",
                                                        [ICICLE__ARRAY_FOLD] = "array fold"};
    if (!node->typing.type) return;
    ice__buffer_format(out, "%*s", indent, "");
    if (node->label) ice__buffer_format(out, "%s = ", node->label);
    ice__buffer_format(out,
                       node->kind == ICICLE__TEXT     ? "\"%s\" : "
                       : node->kind == ICICLE__ACCESS ? ".%s : "
                                                      : "%s : ",
                       words[node->kind] ? words[node->kind] : node->name);
    icicle__format_typing(out, node->typing, NULL);
    ice__buffer_put(out, "\n");
    bool is_inlined = node->meaning && node->meaning->kind == ICICLE__NAMES_FUNCTION;
    for (size_t i = 0; i + is_inlined < node->count; i++)
        annotate(is_inlined ? node->parts[i]->meaning->argument : node->parts[i], indent + 2, out);
}

void icicle__annotate(const icicle__node *body, ice__buffer *out) { annotate(body, 0, out); }
