/* SQL's names of types, and casts. */
#include "lang/sql/functions.h"
#include "plan/functions/expect.h"

/* The names that Icefold spells otherwise. The first of each is the one that is shown. */
static const char *const types[][2] = {
    {"boolean bool logical", "boolean"},
    {"tinyint int1", "int8"},
    {"smallint int2 short", "int16"},
    {"integer int4 int signed", "int32"},
    {"bigint int8 long", "int64"},
    {"hugeint", "decimal(38, 0)"},
    {"utinyint", "uint8"},
    {"usmallint", "uint16"},
    {"uinteger", "uint32"},
    {"ubigint", "uint64"},
    {"real float4", "float32"},
    {"double float8 float", "float64"},
    {"varchar char bpchar text name uuid json jsonb", "string"},
    {"numeric decimal", "decimal(18, 3)"},
    {"blob bytea varbinary", "binary"},
    {"timestamp datetime timestamp_us", "timestamp"},
    {"timestamp_s", "timestamp(0)"},
    {"timestamp_ms", "timestamp(3)"},
    {"timestamp_ns", "timestamp(9)"},
    {"timestamptz", "timestamp('UTC')"},
};

const char *ice__sql_type_spelling(ice__arena *arena, const char *name) {
    const char *stem = ice__arena_text(arena, name, strcspn(name, "( ")),
               *modifiers = strchr(name, '(');
    if (!stem) return NULL;
    if (modifiers && ice__sql_among(stem, "numeric decimal"))
        return ice__arena_format(arena, "decimal%s", modifiers);
    for (size_t i = 0; i < ICE__COUNT(types); i++)
        if (ice__sql_among(stem, types[i][0]) && !strchr(name, '[')) return types[i][1];
    return ice__sql_lowered(arena, name);
}

static void put_type(ice__arena *arena, const ice__type *type, ice__buffer *out) {
    if (type->kind == ICE__LIST) {
        put_type(arena, ice__item_type(type), out);
        ice__buffer_put(out, "[]");
    } else if (type->kind == ICE__STRUCT || type->kind == ICE__MAP) {
        ice__schema fields =
            type->kind == ICE__MAP ? ice__item_type(type)->children : type->children;
        ice__buffer_put(out, type->kind == ICE__MAP ? "MAP(" : "STRUCT(");
        for (size_t i = 0; i < fields.count; i++) {
            if (i) ice__buffer_put(out, ", ");
            if (type->kind == ICE__STRUCT) ice__buffer_format(out, "%s ", fields.fields[i].name);
            put_type(arena, fields.fields[i].type, out);
        }
        ice__buffer_put(out, ")");
    } else if (type->kind == ICE__DECIMAL) {
        ice__buffer_format(out, "DECIMAL(%d,%d)", type->precision, type->scale);
    } else if (type->kind == ICE__TIMESTAMP && type->zone) {
        ice__buffer_put(out, "TIMESTAMP WITH TIME ZONE");
    } else {
        const char *name = ice__type_name(arena, type);
        for (size_t i = 0; i < ICE__COUNT(types); i++)
            if (strcmp(types[i][1], name) == 0) name = types[i][0];
        for (; *name && !strchr(" (", *name); name++)
            ice__buffer_append(out, &(char){ice__ascii_upper(*name)}, 1);
    }
}

const char *ice__sql_type_name(ice__arena *arena, const ice__type *type) {
    ice__buffer name = {0};
    put_type(arena, type, &name);
    return ice__buffer_finish(&name, arena);
}

static int modifier_of(const cJSON *node) {
    return ice__sql_number(ice__sql_get(ice__sql_get(node, "A_Const"), "ival"), "ival");
}

ice_error *ice__sql_type(const ice__sql_scope *scope, const cJSON *type_name,
                         const ice__type **out) {
    const char *name = ice__sql_last_name(type_name, "names");
    const cJSON *modifier = ice__sql_first(type_name, "typmods");
    const char *spelled =
        modifier && ice__sql_among(name, "numeric")
            ? ice__arena_format(scope->arena, "decimal(%d, %d)", modifier_of(modifier),
                                modifier_of(modifier->next))
        : modifier && ice__sql_among(name, "timestamp")
            ? ice__arena_format(scope->arena, "timestamp(%d)",
                                (ICE__MIN(modifier_of(modifier), 9) + 2) / 3 * 3)
            : ice__sql_type_spelling(scope->arena, name);
    ICE__NEED(spelled);
    ICE__TRY(ice__sql_locate(scope, type_name, ice__type_parse(scope->arena, spelled, out)));
    int dimensions = cJSON_GetArraySize(ice__sql_get(type_name, "arrayBounds"));
    if (dimensions >= ICE__MAX_TYPE_DEPTH)
        return ice__fail(ICE_UNSUPPORTED, "a type nests over %d deep", ICE__MAX_TYPE_DEPTH);
    while (dimensions--) ICE__NEED(*out = ice__list_type(scope->arena, *out));
    return NULL;
}

ice_error *ice__sql_cast(const ice__sql_scope *scope, const ice__type *type, bool or_null,
                         const ice__term **term) {
    /* A difference of timestamps is spelled with its days. Other durations are in seconds. */
    const ice__type *from = (*term)->type;
    if (type->kind == ICE__STRING && from->kind == ICE__DURATION && from->unit == ICE__MICROSECONDS)
        ICE__TRY(ice__sql_call_function(scope, "justify_hours", ICE__TERMS(*term), term));
    return ice__term_cast(scope->planner, *term, type, or_null, term);
}

ice_error *ice__sql_bind_cast(const ice__sql_scope *scope, const cJSON *body,
                              const ice__term **out) {
    const cJSON *type_name = ice__sql_get(body, "typeName");
    const ice__type *type = NULL;
    ICE__TRY(ice__sql_bind(scope, ice__sql_get(body, "arg"), out));
    ICE__TRY(ice__sql_type(scope, type_name, &type));
    if (type->kind == ICE__INTERVAL)
        ICE__TRY(ice__sql_refuse(
            scope, type_name, (const char *[]){"typmods", "an interval type with fields", NULL}));
    bool or_null = ice__sql_number(body, "location") > 0 &&
                   ice__sql_token_of(&scope->lowering->syntax, body)->is_extension;
    return ice__sql_cast(scope, type, or_null, out);
}
