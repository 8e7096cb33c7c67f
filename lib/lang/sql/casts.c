/* SQL's names of types, and casts. */
#include "lang/sql/functions.h"
#include "plan/functions/expect.h"

/* The names that Icefold spells otherwise. */
static const char *const types[][2] = {
    {"bool logical", "boolean"},
    {"tinyint int1", "int8"},
    {"int2 smallint short", "int16"},
    {"int4 int integer signed", "int32"},
    {"int8 bigint long", "int64"},
    {"hugeint", "decimal(38, 0)"},
    {"utinyint", "uint8"},
    {"usmallint", "uint16"},
    {"uinteger", "uint32"},
    {"ubigint", "uint64"},
    {"float4 real", "float32"},
    {"float8 float double", "float64"},
    {"varchar char bpchar text name uuid json jsonb", "string"},
    {"numeric decimal", "decimal(18, 3)"},
    {"bytea blob varbinary", "binary"},
    {"datetime timestamp_us", "timestamp"},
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
