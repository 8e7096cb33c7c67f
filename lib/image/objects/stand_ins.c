#include "image/objects/stand_ins.h"

static const ice__field interval_parts[] = {
    {"months", ICE__TYPE(INT32)}, {"days", ICE__TYPE(INT32)}, {"nanoseconds", ICE__TYPE(INT64)}};

static ice_error *stored_type(ice__arena *arena, const ice__type *type, const ice__type **out) {
    ice__type stored = *type;
    ICE__TRY(ice__stored_schema(arena, type->children, &stored.children));
    if (type->kind == ICE__INTERVAL)
        *out = ice__struct_type(arena, (ice__schema){interval_parts, ICE__COUNT(interval_parts)});
    else if (type->kind == ICE__STRUCT && !type->children.count)
        *out = ICE__TYPE(BOOL);
    else if (stored.children.fields != type->children.fields)
        *out = ice__arena_copy(arena, &stored, 1, sizeof stored);
    else
        *out = type;
    ICE__NEED(*out);
    return NULL;
}

ice_error *ice__stored_schema(ice__arena *arena, ice__schema schema, ice__schema *out) {
    ice__field *fields = NULL;
    for (size_t i = 0; i < schema.count; i++) {
        const ice__type *stored = NULL;
        ICE__TRY(stored_type(arena, schema.fields[i].type, &stored));
        if (stored == schema.fields[i].type) continue;
        if (!fields)
            ICE__NEED(fields = ice__arena_copy(arena, schema.fields, schema.count, sizeof *fields));
        fields[i].type = stored;
    }
    *out = (ice__schema){fields ? fields : schema.fields, schema.count};
    return NULL;
}

static ice_error *split_intervals(ice__arena *arena, const ice__interval *intervals, size_t rows,
                                  ice__vector *out) {
    ICE__NEW(out->children, arena, ICE__COUNT(interval_parts));
    ice__vector *parts = out->children;
    for (size_t i = 0; i < ICE__COUNT(interval_parts); i++)
        ICE__TRY(ice__vector_new(arena, interval_parts[i].type, rows, &parts[i]));
    for (size_t i = 0; i < rows; i++) {
        ((int32_t *)parts[0].values)[i] = intervals[i].months;
        ((int32_t *)parts[1].values)[i] = intervals[i].days;
        ((int64_t *)parts[2].values)[i] = intervals[i].nanoseconds;
    }
    return NULL;
}

static void join_intervals(const ice__vector *parts, size_t rows, ice__interval *out) {
    for (size_t i = 0; i < rows; i++)
        out[i] = (ice__interval){((int32_t *)parts[0].values)[i], ((int32_t *)parts[1].values)[i],
                                 ((int64_t *)parts[2].values)[i]};
}

/* Works on the entries, so picks stay as they are. */
static ice_error *restate(ice__arena *arena, const ice__vector *vector, size_t rows,
                          const ice__type *type, ice__vector *out) {
    *out = *vector;
    if (ice__type_equal(vector->type, type)) return NULL;
    size_t entries = vector->picks ? vector->entry_count : rows;
    *out = (ice__vector){type,
                         vector->values,
                         vector->valid,
                         .item_count = vector->item_count,
                         .picks = vector->picks,
                         .entry_count = vector->entry_count};
    if (vector->type->kind == ICE__INTERVAL)
        return split_intervals(arena, vector->values, entries, out);
    if (type->kind == ICE__INTERVAL || type->kind == ICE__BOOL) {
        ICE__NEED(out->values = ice__arena_alloc(arena, entries, type->width));
        if (type->kind == ICE__BOOL) memset(out->values, 1, entries);
        if (type->kind == ICE__INTERVAL) join_intervals(vector->children, entries, out->values);
        return NULL;
    }
    ICE__NEW(out->children, arena, type->children.count);
    size_t child_rows = type->storage == ICE__SPAN ? vector->item_count : entries;
    for (size_t i = 0; i < type->children.count; i++)
        ICE__TRY(restate(arena, &vector->children[i], child_rows, type->children.fields[i].type,
                         &out->children[i]));
    return NULL;
}

ice_error *ice__batch_restate(ice__arena *arena, const ice__batch *batch, const ice__field *fields,
                              ice__batch *out) {
    ice__vector *columns;
    ICE__NEW(columns, arena, batch->column_count);
    for (size_t i = 0; i < batch->column_count; i++)
        ICE__TRY(restate(arena, &batch->columns[i], batch->rows, fields[i].type, &columns[i]));
    *out = (ice__batch){columns, batch->column_count, batch->rows};
    return NULL;
}
