/* Takes one leaf out of a column, as levels and values. */
#include "io/parquet/write/encode.h"
#include "io/parquet/write/layout.h"

/* The entries so far. Those whose definition is `level` go on down, to row slots[i] of a vector. */
typedef struct descent {
    ice__arena *arena;
    ice__pq_shreds *entries;
    uint32_t *slots;
    uint32_t level;
} descent;

static ice_error *new_levels(ice__arena *arena, size_t count, uint32_t **out) {
    ICE__NEW(*out, arena, count + 8);
    memset(*out + count, 0, 8 * sizeof **out);
    return NULL;
}

static ice_error *pass_nulls(descent *self, const ice__pq_node *node, const ice__vector *vector) {
    uint32_t *definitions = self->entries->definitions;
    bool is_required = node->levels.defined == self->level;
    for (size_t i = 0; i < self->entries->count; i++) {
        if (definitions[i] != self->level) continue;
        if (vector->type->kind != ICE__NULL && ice__is_valid(vector, self->slots[i]))
            definitions[i] = node->levels.defined;
        else if (is_required)
            return ice__fail(ICE_VALUE, "a map's key is NULL");
    }
    self->level = node->levels.defined;
    return NULL;
}

/* Replaces each list that has items by an entry for each. */
static ice_error *enter_lists(descent *self, ice__pq_levels item, const ice__span *spans) {
    const ice__pq_shreds old = *self->entries;
    const uint32_t *old_slots = self->slots;
    size_t count = 0;
    for (size_t i = 0; i < old.count; i++)
        count += old.definitions[i] == self->level ? ICE__MAX(spans[old_slots[i]].length, 1) : 1;
    ice__pq_shreds *fresh = self->entries;
    ICE__TRY(new_levels(self->arena, count, &fresh->definitions));
    ICE__TRY(new_levels(self->arena, count, &fresh->repetitions));
    ICE__NEW(self->slots, self->arena, count);
    fresh->count = count;
    for (size_t i = 0, at = 0; i < old.count; i++) {
        ice__span span = old.definitions[i] == self->level ? spans[old_slots[i]] : (ice__span){0};
        fresh->definitions[at] = old.definitions[i];
        for (uint32_t j = 0; j < span.length; j++) {
            fresh->definitions[at + j] = item.exists;
            fresh->repetitions[at + j] = item.depth;
            self->slots[at + j] = span.start + j;
        }
        fresh->repetitions[at] = old.repetitions ? old.repetitions[i] : 0;
        at += ICE__MAX(span.length, 1);
    }
    self->level = item.exists;
    return NULL;
}

size_t ice__pq_child_with(const ice__pq_node *node, size_t leaf) {
    size_t low = 0, high = node->type->children.count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(node->children[middle].first_leaf <= leaf ? &low : &high) = middle;
    }
    return low;
}

static ice_error *shred_nested(ice__arena *arena, const ice__pq_node *node, size_t leaf,
                               const ice__vector *vector, size_t start, ice__pq_shreds *out) {
    descent self = {arena, out};
    ICE__NEW_ZEROED(out->definitions, arena, out->count + 8);
    ICE__NEW(self.slots, arena, out->count);
    for (size_t i = 0; i < out->count; i++) self.slots[i] = (uint32_t)(start + i);
    ICE__TRY(pass_nulls(&self, node, vector));
    while (node->children) {
        size_t child = ice__pq_child_with(node, leaf);
        if (vector->type->storage == ICE__SPAN)
            ICE__TRY(enter_lists(&self, node->children->levels, vector->values));
        node = &node->children[child];
        vector = &vector->children[child];
        ICE__TRY(pass_nulls(&self, node, vector));
    }
    for (size_t i = 0; i < out->count; i++)
        if (out->definitions[i] == self.level) self.slots[out->value_count++] = self.slots[i];
    out->type = vector->type;
    void *values = ice__arena_alloc(arena, out->value_count, out->type->width);
    ICE__NEED(out->values = values);
    ice__gather(values, vector->values, out->type->width, self.slots, out->value_count);
    return NULL;
}

ice_error *ice__pq_shred(ice__arena *arena, ice__isa isa, const ice__pq_node *node, size_t leaf,
                         const ice__vector *vector, size_t start, size_t rows,
                         ice__pq_shreds *out) {
    *out = (ice__pq_shreds){rows, .type = vector->type};
    if (node->children || vector->type->kind == ICE__NULL)
        return shred_nested(arena, node, leaf, vector, start, out);

    size_t width = vector->type->width;
    out->values = (const char *)vector->values + start * width;
    out->value_count = rows;
    const uint8_t *valid = vector->valid ? vector->valid + start : NULL;
    if (!valid || !memchr(valid, 0, rows)) return NULL;
    uint32_t *definitions;
    ICE__TRY(new_levels(arena, rows, &definitions));
    for (size_t i = 0; i < rows; i++) definitions[i] = valid[i];
    void *dense = ice__arena_alloc(arena, rows, width);
    ICE__NEED(dense);
    out->value_count =
        ICE__FOR_ISA(ice__pq_encoders, isa)->drop_nulls(out->values, width, valid, rows, dense);
    out->definitions = definitions;
    out->values = dense;
    return NULL;
}
