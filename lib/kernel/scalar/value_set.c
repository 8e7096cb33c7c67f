/* A few values are compared one by one, close integers index an array, and others are hashed. */
#include "kernel/scalar/value_set.h"

#include "column/cell.h"
#include "kernel/keys.h"
#include "kernel/masks.h"
#include "kernel/scalar/compare.h"
#include "kernel/scalar/logic.h"

enum {
    FEW_BYTES = 48,         /* up to this many bytes of values, a pass for each beats a look-up */
    ALWAYS_DENSE = 1 << 14, /* integers of this range index an array, however few they are */
    DENSE_SLOTS_PER_VALUE = 16
};

struct ice__value_set {
    ice__vector values;
    uint32_t count; /* also the position of what is absent */

    /* Each slot has the position of a value, or `count`. */
    uint32_t *slots;
    uint64_t last_slot;
    /* Without hashes, a value's slot is its distance from `lowest`, and the last slot is empty. */
    uint64_t lowest;
    uint64_t *hashes; /* of each value, and 0 at `count` */
};

static ice_error *new_slots(ice__arena *arena, ice__value_set *set, uint64_t last_slot) {
    ICE__NEW(set->slots, arena, last_slot + 1);
    for (size_t i = 0; i <= last_slot; i++) set->slots[i] = set->count;
    set->last_slot = last_slot;
    return NULL;
}

/* Leaves the set without slots if its values lie too far apart. */
static ice_error *index_integers(ice__arena *arena, ice__value_set *set) {
    const ice__mask_kernels *masks = ICE__FOR_ISA(ice__masks, ICE__PORTABLE);
    int64_t *room;
    ICE__NEW(room, arena, set->count);
    const int64_t *values = masks->widen(&set->values, set->count, room);
    ice__range range = masks->range(values, NULL, set->count);
    uint64_t span = (uint64_t)range.high - (uint64_t)range.low;
    if (span >= ALWAYS_DENSE + (uint64_t)set->count * DENSE_SLOTS_PER_VALUE) return NULL;

    ICE__TRY(new_slots(arena, set, span + 1));
    set->lowest = (uint64_t)range.low;
    for (uint32_t i = set->count; i-- > 0;) set->slots[(uint64_t)values[i] - set->lowest] = i;
    return NULL;
}

/* The slot of a row's value, or the empty one where it would go. */
static size_t find_slot(const ice__value_set *set, const ice__vector *vector, size_t row,
                        uint64_t hash) {
    for (size_t slot = hash & set->last_slot;; slot = (slot + 1) & set->last_slot) {
        uint32_t position = set->slots[slot];
        if (position == set->count || (set->hashes[position] == hash &&
                                       ice__cell_compare(vector, row, &set->values, position) == 0))
            return slot;
    }
}

static ice_error *hash_values(ice__arena *arena, ice__value_set *set) {
    /* A sparse table makes the first slot decide for nearly every row. */
    size_t slots = ice__next_power_of_two((size_t)set->count * (set->count < 4096 ? 16 : 4) + 1);
    ICE__TRY(new_slots(arena, set, slots - 1));
    ICE__NEW_ZEROED(set->hashes, arena, (size_t)set->count + 1);
    ice__hash_rows(&set->values, 1, set->count, set->hashes);
    for (uint32_t i = 0; i < set->count; i++) {
        size_t slot = find_slot(set, &set->values, i, set->hashes[i]);
        if (set->slots[slot] == set->count) set->slots[slot] = i;
    }
    return NULL;
}

ice_error *ice__value_set_make(ice__arena *arena, const ice__vector *values, size_t count,
                               const ice__value_set **out) {
    ice__value_set *set;
    ICE__NEW(set, arena, 1);
    *set = (ice__value_set){.values = *values, .count = (uint32_t)count};
    *out = set;
    if (count && ice__stored_as_integer(values->type)) ICE__TRY(index_integers(arena, set));
    return set->slots ? NULL : hash_values(arena, set);
}

static void find_integers(const ice__call *call, int64_t *room, uint32_t *restrict positions) {
    const ice__value_set set = *(const ice__value_set *)call->options;
    const int64_t *values =
        ICE__FOR_ISA(ice__masks, call->isa)->widen(&call->args[0], call->rows, room);
    for (size_t row = 0, rows = call->rows; row < rows; row++) {
        uint64_t slot = (uint64_t)values[row] - set.lowest;
        positions[row] = set.slots[ICE__MIN(slot, set.last_slot)];
    }
}

/* Finds rows by their hashes alone, and then checks all that were found together. */
static ice_error *find_hashed(const ice__call *call, uint64_t *hashes,
                              uint32_t *restrict positions) {
    const ice__value_set set = *(const ice__value_set *)call->options;
    const ice__vector *vector = &call->args[0];
    size_t rows = call->rows, found = 0;
    uint32_t *found_rows, *found_positions;
    uint8_t *same;
    ICE__NEW(found_rows, call->arena, rows);
    ICE__NEW(found_positions, call->arena, rows);
    ICE__NEW(same, call->arena, rows);

    ice__hash_rows(vector, 1, rows, hashes);
    for (size_t row = 0; row < rows; row++) {
        uint64_t hash = hashes[row], slot = hash;
        uint32_t position;
        do position = set.slots[slot++ & set.last_slot];
        while (ICE__UNLIKELY(ICE__MIN(position ^ set.count, set.hashes[position] ^ hash) != 0));
        positions[row] = found_positions[found] = position;
        found_rows[found] = (uint32_t)row;
        found += position != set.count;
    }

    memset(same, 1, found);
    ice__match_rows(vector, found_rows, &set.values, found_positions, found, same);
    if (!memchr(same, 0, found)) return NULL;
    for (size_t i = 0; i < found; i++) {
        size_t row = found_rows[i];
        if (!same[i]) positions[row] = set.slots[find_slot(&set, vector, row, hashes[row])];
    }
    return NULL;
}

/* The position of each row's value. That of a NULL is arbitrary. */
static ice_error *find_rows(const ice__call *call, uint32_t **out) {
    const ice__value_set *set = call->options;
    uint64_t *room;
    ICE__NEW(room, call->arena, call->rows);
    ICE__NEW(*out, call->arena, call->rows);
    if (set->hashes) return find_hashed(call, room, *out);
    find_integers(call, (int64_t *)room, *out);
    return NULL;
}

static ice_error *compare_with_each(const ice__call *call) {
    const ice__value_set *set = call->options;
    uint8_t *found = call->out->values, *equal;
    ICE__NEW(equal, call->arena, call->rows);
    memset(found, 0, call->rows);
    for (size_t i = 0; i < set->count; i++) {
        ice__vector value;
        ICE__TRY(ice__vector_slice(call->arena, &set->values, i, &value));
        value.constant = true;
        ice__compare(call->isa, ICE__IS_EQUAL, &call->args[0], &value, call->rows, equal);
        ICE__FOR_ISA(ice__logic_loops, call->isa)
            ->combine(ICE__OR, found, equal, call->rows, found);
    }
    return NULL;
}

ice_error *ice__isin_kernel(const ice__call *call) {
    const ice__value_set *set = call->options;
    const ice__type *type = set->values.type;
    size_t few_bytes = set->hashes ? 2 * FEW_BYTES : FEW_BYTES;
    if (type->storage <= ICE__TEXT && (size_t)set->count * type->width <= few_bytes)
        return compare_with_each(call);

    uint32_t *positions, absent = set->count;
    ICE__TRY(find_rows(call, &positions));
    uint8_t *restrict found = call->out->values;
    for (size_t row = 0, rows = call->rows; row < rows; row++)
        found[row] = positions[row] != absent;
    return NULL;
}

ice_error *ice__lookup_kernel(const ice__call *call) {
    const ice__value_set *set = call->options;
    const uint8_t *valid = call->args[0].valid;
    uint32_t *positions;
    ICE__TRY(find_rows(call, &positions));
    for (size_t row = 0; valid && row < call->rows; row++)
        positions[row] = valid[row] ? positions[row] : set->count;

    const ice__vector *list = &call->args[2];
    ice__vector items;
    ICE__TRY(
        ice__vector_slice(call->arena, list->children, ((ice__span *)list->values)->start, &items));
    return ice__vector_take(call->arena, &items, positions, call->rows, call->out);
}
