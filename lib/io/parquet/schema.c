/* Turns a footer's list of schema elements into a tree of typed columns. */
#include "io/parquet/schema.h"

#include "base/memo.h"
#include "column/utf8.h"
#include "io/parquet/arrow_schema.h"

typedef struct parser {
    ice__arena *arena;
    const ice__pq_element *next, *end;
    ice__pq_leaf *leaves;
    size_t leaf_count;
    ice__unit int96_unit;
} parser;

/* Where in the tree an element is. */
typedef struct place {
    const char *path; /* NULL at the root */
    ice__pq_levels levels;
    unsigned nesting;
    ice__pq_hint hint;
} place;

static bool is_group(const ice__pq_element *element) {
    return element->child_count > 0 || !(element->present & ICE__PQ_HAS_PHYSICAL);
}

static bool next_is_repeated(const parser *self) {
    return self->next < self->end && self->next->repetition == ICE__PQ_REPEATED;
}

static place place_of_items(place list) {
    uint8_t level = list.levels.defined + 1;
    return (place){list.path,
                   {level, level, list.levels.depth + 1},
                   list.nesting + 1,
                   ice__pq_hint_child(list.hint, 0)};
}

static ice_error *parse_content(parser *self, const ice__pq_element *element, place at,
                                ice__pq_node *out);

static ice_error *make_list(parser *self, ice__pq_node item, place at, bool is_map,
                            ice__pq_node *out) {
    *out = (ice__pq_node){NULL, NULL, at.levels, NULL, item.first_leaf, item.leaf_count};
    ICE__NEED(out->type =
                  is_map ? ice__map_type(self->arena, item.children[0].type, item.children[1].type)
                         : ice__list_type(self->arena, item.type));
    item.type = ice__item_type(out->type);
    ICE__NEED(out->children = ice__arena_copy(self->arena, &item, 1, sizeof item));
    return NULL;
}

/* Parses the next element, with what its repetition adds. */
static ice_error *parse_field(parser *self, place at, bool is_named, ice__pq_node *out) {
    if (self->next == self->end) return ice__fail(ICE_MALFORMED, "the schema ends too soon");
    const ice__pq_element *element = self->next++;
    const char *name =
        ice__arena_text(self->arena, (const char *)element->name.bytes, element->name.length);
    ICE__NEED(name);
    if (strlen(name) != element->name.length ||
        ice__utf8_valid_length(ICE__PORTABLE, name, element->name.length) != element->name.length)
        return ice__fail(ICE_MALFORMED, "a column's name is not UTF-8 text");
    if (is_named)
        ICE__NEED(at.path =
                      at.path ? ice__arena_format(self->arena, "%.200s.%s", at.path, name) : name);

    if (element->repetition == ICE__PQ_REPEATED) {
        ice__pq_node item;
        ICE__TRY(parse_content(self, element, place_of_items(at), &item));
        ICE__TRY(make_list(self, item, at, false, out));
    } else if (element->repetition == ICE__PQ_OPTIONAL || element->repetition == ICE__PQ_REQUIRED) {
        at.levels.defined += element->repetition == ICE__PQ_OPTIONAL;
        ICE__TRY(parse_content(self, element, at, out));
    } else {
        return ice__fail(ICE_MALFORMED, "column \"%s\" has an unknown repetition", at.path);
    }
    out->name = name;
    return NULL;
}

static ice_error *check_distinct(ice__memo *seen, const char *name) {
    ice__digest key = ice__digest_of(name, strlen(name));
    if (ice__memo_get(seen, key))
        return ice__fail(ICE_UNSUPPORTED, "two columns or fields are named \"%s\"", name);
    return ice__memo_put(seen, key, name);
}

static ice_error *parse_struct(parser *self, const ice__pq_element *element, place at,
                               ice__pq_node *out) {
    if (element->child_count < 0 || element->child_count > self->end - self->next)
        return ice__fail(ICE_MALFORMED, "the schema ends too soon");
    size_t count = (size_t)element->child_count;
    if (!count && at.path)
        return ice__fail(ICE_UNSUPPORTED, "struct \"%s\" has no fields", at.path);
    *out = (ice__pq_node){.levels = at.levels, .first_leaf = self->leaf_count};
    ice__field *fields;
    ice__memo seen = {.arena = self->arena};
    ICE__NEW(out->children, self->arena, count);
    ICE__NEW(fields, self->arena, count);
    for (size_t i = 0; i < count; i++) {
        place inside = {at.path, at.levels, at.nesting + 1, ice__pq_hint_child(at.hint, i)};
        ICE__TRY(parse_field(self, inside, true, &out->children[i]));
        fields[i] = (ice__field){out->children[i].name, out->children[i].type};
        ICE__TRY(check_distinct(&seen, fields[i].name));
    }
    out->leaf_count = self->leaf_count - out->first_leaf;
    ICE__NEED(out->type = ice__struct_type(self->arena, (ice__schema){fields, count}));
    return NULL;
}

/* Whether a list's repeated element only wraps the item. In older files it is the item. */
static bool wraps_item(const parser *self, const ice__pq_element *list,
                       const ice__pq_element *repeated) {
    if (repeated->child_count != 1 || next_is_repeated(self)) return false;
    ice__thrift_bytes name = repeated->name;
    size_t stem = list->name.length;
    bool is_tuple =
        name.length > stem && memcmp(name.bytes, list->name.bytes, stem) == 0 &&
        ice__pq_text_is((ice__thrift_bytes){name.bytes + stem, name.length - stem}, "_tuple");
    return !is_tuple && !ice__pq_text_is(name, "array");
}

/* A map without values is a list of its keys. */
static ice_error *parse_list(parser *self, const ice__pq_element *element, place at, bool says_map,
                             ice__pq_node *out) {
    const ice__pq_element *repeated = self->next++;
    bool is_map = says_map && repeated->child_count == 2;
    ice__pq_node item;
    if (is_map)
        ICE__TRY(parse_struct(self, repeated, place_of_items(at), &item));
    else if (wraps_item(self, element, repeated))
        ICE__TRY(parse_field(self, place_of_items(at), false, &item));
    else
        ICE__TRY(parse_content(self, repeated, place_of_items(at), &item));
    return make_list(self, item, at, is_map, out);
}

static ice_error *parse_leaf(parser *self, const ice__pq_element *element, place at,
                             ice__pq_node *out) {
    ice__pq_leaf *leaf = &self->leaves[self->leaf_count];
    *leaf = (ice__pq_leaf){.path = at.path, .levels = at.levels};
    ICE__TRY(ice__error_in(ice__pq_leaf_type(self->arena, element, self->int96_unit, leaf),
                           "column \"%s\"", at.path));
    ICE__NEED(leaf->type = ice__pq_hinted_type(self->arena, at.hint, leaf->type));
    *out = (ice__pq_node){NULL, leaf->type, at.levels, NULL, self->leaf_count++, 1};
    return NULL;
}

/* Parses what an element holds, whatever its repetition. */
static ice_error *parse_content(parser *self, const ice__pq_element *element, place at,
                                ice__pq_node *out) {
    if (at.nesting > ICE__PQ_MAX_NESTING)
        return ice__fail(ICE_UNSUPPORTED, "columns are nested over %d deep", ICE__PQ_MAX_NESTING);
    if (!is_group(element)) return parse_leaf(self, element, at, out);
    uint32_t logical = ice__pq_logical_of(element).present;
    if ((logical == ICE__PQ_IS_LIST || logical == ICE__PQ_IS_MAP) && element->child_count == 1 &&
        next_is_repeated(self))
        return parse_list(self, element, at, logical == ICE__PQ_IS_MAP, out);
    return parse_struct(self, element, at, out);
}

static const ice__pq_property *find_property(const ice__pq_footer *footer, const char *key) {
    for (size_t i = 0; i < footer->properties.count; i++)
        if (ice__pq_text_is(footer->properties.items[i].key, key))
            return &footer->properties.items[i];
    return NULL;
}

ice_error *ice__pq_schema_read(ice__arena *arena, const ice__pq_footer *footer,
                               ice__pq_schema *out) {
    const ice__pq_element *root = footer->elements.items;
    if (!root) return ice__fail(ICE_MALFORMED, "the schema is empty");
    /* Spark's timestamps are microseconds, and reach years that nanoseconds cannot. */
    bool from_spark = find_property(footer, "org.apache.spark.sql.parquet.row.metadata");
    parser self = {arena, root + 1, root + footer->elements.count,
                   .int96_unit = from_spark ? ICE__MICROSECONDS : ICE__NANOSECONDS};
    ICE__NEW(self.leaves, arena, footer->elements.count);
    place top = {0};
    const ice__pq_property *hints = find_property(footer, ICE__PQ_ARROW_SCHEMA_KEY);
    if (hints) ICE__TRY(ice__pq_hints_read(arena, hints->value, &top.hint));
    ICE__TRY(parse_struct(&self, root, top, &out->root));
    out->leaves = self.leaves;
    return self.next == self.end ? NULL : ice__fail(ICE_MALFORMED, "the schema has stray elements");
}
