/* Merging shapes, and the types that they come to. */
#include "io/json/shape.h"

#include <stdlib.h>

static void lose(ice__shape *shape, unsigned reading, uint64_t offset) {
    if (shape->readings >> reading & 1 || offset < shape->lost_at[reading])
        shape->lost_at[reading] = offset;
    shape->readings &= ~(1U << reading);
}

void ice__shape_narrow(ice__shape *shape, unsigned readings, uint64_t offset) {
    for (unsigned i = 0; i < ICE__JSON_READINGS; i++)
        if (!(readings >> i & 1)) lose(shape, i, offset);
}

void ice__shape_attach(ice__shape *parent, ice__shape *field) {
    field->next = parent->fields;
    parent->fields = field;
    parent->field_count++;
}

static ice_error *merge_field(ice__shape_merger *merger, ice__shape *parent, const ice__shape *from,
                              uint64_t base) {
    size_t length = strlen(from->name);
    ice__digest key = ice__field_key(parent, from->name, length);
    ice__shape *field = ice__memo_get(&merger->fields, key);
    bool is_new = !field;
    ICE__TRY(ice__shape_merge(merger, &field, from, base));
    if (!is_new) return NULL;
    ICE__NEED(field->name = ice__arena_text(merger->arena, from->name, length));
    ice__shape_attach(parent, field);
    return ice__memo_put(&merger->fields, key, field);
}

ice_error *ice__shape_merge(ice__shape_merger *merger, ice__shape **into, const ice__shape *from,
                            uint64_t base) {
    if (!*into) {
        ICE__NEW(*into, merger->arena, 1);
        **into = (ice__shape){.first_at = UINT64_MAX, .readings = ICE__ONLY_NULLS};
    }
    ice__shape *shape = *into;
    shape->first_at = ICE__MIN(shape->first_at, base + from->first_at);
    for (unsigned i = 0; i < ICE__JSON_READINGS; i++)
        if (!(from->readings >> i & 1)) lose(shape, i, from->lost_at[i]);
    if (from->item) ICE__TRY(ice__shape_merge(merger, &shape->item, from->item, base));
    for (const ice__shape *field = from->fields; field; field = field->next)
        ICE__TRY(merge_field(merger, shape, field, base));
    return NULL;
}

static int by_first_appearance(const void *a, const void *b) {
    uint64_t a_at = (*(const ice__shape *const *)a)->first_at;
    uint64_t b_at = (*(const ice__shape *const *)b)->first_at;
    return (a_at > b_at) - (a_at < b_at);
}

ice_error *ice__shape_fields(ice__arena *arena, const ice__shape *shape, const ice__shape ***out) {
    const ice__shape **fields;
    ICE__NEW(fields, arena, shape->field_count);
    size_t count = 0;
    for (const ice__shape *field = shape->fields; field; field = field->next)
        fields[count++] = field;
    qsort(fields, count, sizeof *fields, by_first_appearance);
    *out = fields;
    return NULL;
}

static ice_error *struct_type(ice__arena *arena, const ice__shape *shape, const ice__type **out) {
    const ice__shape **shapes;
    ice__field *fields;
    ICE__TRY(ice__shape_fields(arena, shape, &shapes));
    ICE__NEW(fields, arena, shape->field_count);
    for (size_t i = 0; i < shape->field_count; i++) {
        fields[i].name = shapes[i]->name;
        ICE__TRY(ice__shape_type(arena, shapes[i], &fields[i].type));
    }
    ICE__NEED(*out = ice__struct_type(arena, (ice__schema){fields, shape->field_count}));
    return NULL;
}

ice_error *ice__shape_type(ice__arena *arena, const ice__shape *shape, const ice__type **out) {
    if (shape->readings == ICE__READS_AS_STRUCT) return struct_type(arena, shape, out);
    if (shape->readings == ICE__READS_AS_LIST) {
        const ice__type *item = NULL;
        ICE__TRY(ice__shape_type(arena, shape->item, &item));
        ICE__NEED(*out = ice__list_type(arena, item));
        return NULL;
    }
    *out = ice__type_of_readings(shape->readings == ICE__ONLY_NULLS ? 0 : shape->readings);
    return NULL;
}
