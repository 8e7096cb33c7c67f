/* The parser's tree, and the values that its nodes hold. */
#include "io/json/parser.h"

enum { FIRST_ITEM_CAPACITY = 64, CACHE_LINE = 64 };

static ice_error *new_node(ice__json_parser *parser, ice__json_action action,
                           ice__json_node **out) {
    ice__json_node *node;
    ICE__NEW_ZEROED(node, &parser->arena, 1);
    node->action = action;
    node->number = parser->nodes++;
    node->shape.readings = ICE__ONLY_NULLS;
    /* No UTF-8 has this byte, so these links match nothing. */
    for (size_t i = 0; i < ICE__JSON_LINKS; i++)
        node->followers[i].text[0] = node->openers[i].text[0] = (char)0xFF;
    *out = node;
    return NULL;
}

ice_error *ice__json_plant(ice__json_parser *parser, ice__json_action action, size_t max_rows) {
    ice__arena_reset(&parser->arena);
    parser->keys = (ice__memo){.arena = &parser->arena};
    parser->max_rows = max_rows;
    parser->surveyed_keys = parser->skipped_keys = 0;
    parser->rows = parser->nodes = 0;
    return new_node(parser, action, &parser->root);
}

ice_error *ice__json_add(ice__json_parser *parser, ice__json_node *parent, const char *name,
                         size_t length, ice__json_action action, ice__json_node **out) {
    ICE__TRY(new_node(parser, action, out));
    ice__json_node *node = *out;
    node->depth = parent->depth + 1;
    if (!name) {
        parent->item = node;
        if (parent->action == ICE__JSON_SURVEY) parent->shape.item = &node->shape;
        return NULL;
    }
    ICE__NEED(node->shape.name = ice__arena_text(&parser->arena, name, length));
    if (parent->action == ICE__JSON_SURVEY) ice__shape_attach(&parent->shape, &node->shape);
    return ice__memo_put(&parser->keys, ice__json_key(parent, node->shape.name, length), node);
}

/* Gives a node room for `capacity` values, and keeps the first `kept`. */
static ice_error *make_room(ice__arena *arena, ice__json_node *node, size_t kept, size_t capacity) {
    void *values = ice__arena_alloc(arena, capacity, node->type->width);
    /* A row goes to all columns at once, and arrays a power of two apart would share cache sets. */
    uint8_t *valid = ice__arena_zeroed(arena, capacity + CACHE_LINE, 1);
    ICE__NEED(values);
    ICE__NEED(valid);
    if (kept) {
        memcpy(values, node->values, kept * node->type->width);
        memcpy(valid, node->valid, kept);
    }
    node->values = values;
    node->valid = valid;
    node->capacity = capacity;
    return NULL;
}

static ice_error *store_fields(ice__json_parser *parser, ice__json_node *node,
                               const ice__shape *shape) {
    const ice__shape **shapes;
    ICE__TRY(ice__shape_fields(&parser->arena, shape, &shapes));
    ICE__NEW(node->fields, &parser->arena, shape->field_count);
    for (size_t i = 0; i < shape->field_count; i++) {
        const ice__field *field = &node->type->children.fields[i];
        ICE__TRY(ice__json_add(parser, node, field->name, strlen(field->name), ICE__JSON_SKIP,
                               &node->fields[i]));
        ICE__TRY(ice__json_store(parser, node->fields[i], shapes[i], field->type, node->capacity));
    }
    return NULL;
}

static ice__json_action action_for(const ice__shape *shape, const ice__type *type) {
    switch (type->kind) {
    case ICE__BOOL: return ICE__JSON_BOOL;
    case ICE__INT64: return ICE__JSON_INT64;
    case ICE__FLOAT64: return ICE__JSON_FLOAT64;
    case ICE__DATE: return ICE__JSON_DATE;
    case ICE__TIMESTAMP: return ICE__JSON_TIMESTAMP;
    case ICE__LIST: return ICE__JSON_LIST;
    case ICE__STRUCT: return ICE__JSON_STRUCT;
    default: return shape->readings ? ICE__JSON_NULLS : ICE__JSON_TEXT;
    }
}

ice_error *ice__json_store(ice__json_parser *parser, ice__json_node *node, const ice__shape *shape,
                           const ice__type *type, size_t capacity) {
    node->type = type;
    node->action = action_for(shape, type);
    node->reading = node->action == ICE__JSON_NULLS ? 0 : shape->readings & -shape->readings;
    ICE__TRY(make_room(&parser->arena, node, 0, capacity));
    if (node->action == ICE__JSON_STRUCT) return store_fields(parser, node, shape);
    if (node->action != ICE__JSON_LIST) return NULL;
    ice__json_node *item;
    ICE__TRY(ice__json_add(parser, node, NULL, 0, ICE__JSON_SKIP, &item));
    return ice__json_store(parser, item, shape->item, ice__item_type(type),
                           ICE__MIN(capacity, FIRST_ITEM_CAPACITY));
}

ice_error *ice__json_grow(ice__json_parser *parser, ice__json_node *item) {
    ICE__TRY(make_room(&parser->arena, item, item->capacity, item->capacity * 2));
    for (size_t i = 0; item->fields && i < item->type->children.count; i++)
        ICE__TRY(ice__json_grow(parser, item->fields[i]));
    return NULL;
}

/* What lies under a NULL is left over from an earlier batch. */
static void blank_nulls(const ice__json_node *node, size_t rows) {
    const uint8_t *restrict valid = node->valid;
    uint8_t *restrict bytes = node->values;
    uint64_t *restrict words = node->values;
    if (node->type->storage == ICE__U8)
        for (size_t i = 0; i < rows; i++) bytes[i] &= valid[i];
    if (node->type->storage == ICE__SPAN)
        for (size_t i = 0; i < rows; i++) words[i] &= -(uint64_t)valid[i];
    if (node->type->storage != ICE__TEXT) return;
    for (size_t i = 0; i < rows; i++) {
        words[2 * i] &= -(uint64_t)valid[i];
        words[2 * i + 1] &= -(uint64_t)valid[i];
    }
}

ice_error *ice__json_vector(const ice__json_parser *parser, ice__arena *arena,
                            const ice__json_node *node, size_t rows, ice__vector *out) {
    *out = (ice__vector){.type = node->type, .values = node->values};
    out->ascii = parser->ascii && node->type->kind == ICE__STRING;
    if (memchr(node->valid, 0, rows)) {
        out->valid = node->valid;
        blank_nulls(node, rows);
    }
    if (!ice__is_nested(node->type)) return NULL;
    ICE__NEW(out->children, arena, node->type->children.count);
    if (node->action == ICE__JSON_LIST) {
        out->item_count = node->item->count;
        return ice__json_vector(parser, arena, node->item, out->item_count, out->children);
    }
    for (size_t i = 0; i < node->type->children.count; i++)
        ICE__TRY(ice__json_vector(parser, arena, node->fields[i], rows, &out->children[i]));
    return NULL;
}

void ice__json_clear(ice__json_node *node, size_t rows) {
    memset(node->valid, 0, rows);
    if (node->action == ICE__JSON_LIST) {
        ice__json_clear(node->item, node->item->count);
        node->item->count = 0;
    }
    for (size_t i = 0; node->fields && i < node->type->children.count; i++)
        ice__json_clear(node->fields[i], rows);
}
