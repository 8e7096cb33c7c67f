/* Lowering expressions and patterns. */
#include "lang/icicle/builtins.h"

void icicle__bind(icicle__builder *b, icicle__name *name, icicle__value value) {
    if (!name->binding) name->binding = icicle__new(b, 1, sizeof *name->binding);
    if (name->binding) *name->binding = (icicle__binding){value};
}

static icicle__term literal(icicle__builder *b, const icicle__node *node) {
    switch (icicle__kind_of(node->typing.type)) {
    case ICICLE__INT: return NUMBER(node->integer);
    case ICICLE__DOUBLE: return CONSTANT(ice_f64(node->real));
    case ICICLE__STRING: return CONSTANT(ice_str_n(node->name, (size_t)node->integer));
    case ICICLE__TIME: return icicle__midnight(b, node->integer);
    default: return icicle__unit(b);
    }
}

/* A field of a record, or of a time. */
static icicle__term field_of(icicle__builder *b, icicle__term whole, const icicle__type *type,
                             const char *name) {
    if (icicle__kind_of(type) != ICICLE__TIME) return FIELD(whole, name);
    return icicle__cast(b, APPLY(name, whole), ICE__TYPE(INT64));
}

/* ---- Patterns -------------------------------------------------------------------------------- */

static icicle__term both(icicle__builder *b, icicle__term first, icicle__term second) {
    return !first.expr ? second : !second.expr ? first : APPLY("and", first, second);
}

/* Where the outermost part of a pattern matches. */
static icicle__term match_head(icicle__builder *b, const icicle__node *pattern, icicle__term data) {
    if (pattern->kind < ICICLE__NOTHING) return APPLY("eq", data, literal(b, pattern));
    if (pattern->kind != ICICLE__CONSTRUCT) return (icicle__term){0};
    int tag = pattern->meaning->builtin->tag;
    switch (icicle__kind_of(pattern->typing.type)) {
    case ICICLE__ERROR: return APPLY("eq", data, NUMBER(tag));
    case ICICLE__OPTION: data = FIELD(data, "IsSome"); break;
    case ICICLE__SUM: data = FIELD(data, "IsRight"); break;
    default: break;
    }
    return tag ? data : APPLY("not", data);
}

icicle__term icicle__match(icicle__builder *b, const icicle__node *pattern, icicle__value subject) {
    const icicle__type *type = pattern->typing.type;
    icicle__term matches = match_head(b, pattern, subject.data);
    if (pattern->kind == ICICLE__NAME) icicle__bind(b, pattern->meaning, subject);
    for (size_t i = 0; i < pattern->count; i++) {
        icicle__value part = subject;
        size_t index =
            icicle__kind_of(type) == ICICLE__SUM ? (size_t)pattern->meaning->builtin->tag : i;
        part.data = pattern->kind == ICICLE__FIELDS
                        ? field_of(b, subject.data, type, pattern->parts[i]->label)
                        : icicle__part_of(b, subject.data, type, index);
        matches = both(b, matches, icicle__match(b, pattern->parts[i], part));
    }
    return matches;
}

/* ---- Expressions ----------------------------------------------------------------------------- */

/* Only the chosen alternative's error counts. The last needs no test, since they cover all. */
static icicle__value lower_case(const icicle__context *context, const icicle__node *node) {
    icicle__builder *b = context->builder;
    icicle__value subject = icicle__lower(context, node->parts[0]), result = subject;
    size_t count = node->count - 2, kept = 0;
    icicle__term *choices = icicle__new(b, count, sizeof *choices),
                 *codes = icicle__new(b, count + 1, sizeof *codes);
    unsigned errors = 0;
    for (size_t i = 0; !b->error && i < count; i += 2) {
        icicle__term matches = icicle__match(b, node->parts[i + 1], (icicle__value){subject.data});
        result = icicle__lower(context, node->parts[i + 2]);
        choices[i] = codes[kept] = matches;
        choices[ICE__MIN(i + 1, count - 1)] = result.data;
        if (!result.errors) continue;
        errors |= result.errors;
        codes[kept + 1] = result.code;
        kept += 2;
    }
    if (b->error) return subject;
    if (count > 1) result.data = icicle__apply(b, "cases", choices, NULL, count);
    if (kept) codes[kept - 2] = result.code = codes[kept - 1];
    if (kept > 2) result.code = icicle__apply(b, "cases", codes, NULL, kept - 1);
    return icicle__unless_failed(b, icicle__with_errors(b, result.data, errors, result.code),
                                 &subject, 1, false);
}

/* NULL after a failure. */
static const icicle__value *lower_parts(const icicle__context *context, const icicle__node *node) {
    icicle__value *parts = icicle__new(context->builder, node->count, sizeof *parts);
    for (size_t i = 0; parts && i < node->count; i++)
        parts[i] = icicle__lower(context, node->parts[i]);
    return context->builder->error ? NULL : parts;
}

static icicle__value lower_product(const icicle__context *context, const icicle__node *node) {
    icicle__builder *b = context->builder;
    const icicle__type *type = icicle__resolve(node->typing.type);
    const icicle__value *parts = lower_parts(context, node);
    icicle__term *sorted = icicle__new(b, node->count, sizeof *sorted);
    if (!parts || !sorted) return (icicle__value){NO_VALUE};
    for (size_t i = 0; i < node->count; i++)
        sorted[type->names ? icicle__field_index(type, node->parts[i]->label) : i] = parts[i].data;
    icicle__value whole = {icicle__compose(b, type, NO_VALUE, sorted)};
    return icicle__unless_failed(b, whole, parts, node->count, false);
}

static icicle__value lower_name(const icicle__context *context, const icicle__node *node) {
    icicle__builder *b = context->builder;
    icicle__name *name = node->meaning;
    if (name->kind == ICICLE__NAMES_VALUE) return icicle__value_of(context, name);
    if (name->kind == ICICLE__NAMES_FUNCTION) {
        for (size_t i = 0; i + 1 < node->count; i++)
            icicle__bind(b, node->parts[i]->meaning, (icicle__value){NO_VALUE});
        return icicle__lower(context, icicle__body(node));
    }
    if (name->kind == ICICLE__NAMES_PARAMETER) {
        if (name->binding->context != context->id)
            *name->binding = (icicle__binding){icicle__lower(context, name->argument), context->id};
        return name->binding->value;
    }
    const icicle__value *args = lower_parts(context, node);
    if (!args) return (icicle__value){NO_VALUE};
    return name->builtin->lower(&(icicle__call){b, context, node, name->builtin, args});
}

static icicle__value lower_by_kind(const icicle__context *context, const icicle__node *node) {
    icicle__builder *b = context->builder;
    icicle__value whole;
    switch (node->kind) {
    case ICICLE__TUPLE:
    case ICICLE__FIELDS: return lower_product(context, node);
    case ICICLE__NAME:
    case ICICLE__CONSTRUCT: return lower_name(context, node);
    case ICICLE__CASE: return lower_case(context, node);
    case ICICLE__ACCESS:
        whole = icicle__lower(context, node->parts[0]);
        whole.data = field_of(b, whole.data, node->parts[0]->typing.type, node->name);
        return whole;
    default:
        return node->kind >= ICICLE__LET ? icicle__lower_context(context, node)
                                         : (icicle__value){literal(b, node)};
    }
}

icicle__value icicle__lower(const icicle__context *context, const icicle__node *node) {
    icicle__builder *b = context->builder;
    if (!icicle__ok(b, icicle__step(b->work)) || !icicle__ok(b, icicle__descend(&b->depth)))
        return (icicle__value){NO_VALUE};
    icicle__value value = lower_by_kind(context, node);
    b->depth--;
    return value;
}
