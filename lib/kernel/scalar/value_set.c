/* A few values are compared one by one, close integers index an array, and others are hashed. */
#include "kernel/scalar/value_set.h"

#include "column/cell.h"
#include "kernel/keys.h"
#include "kernel/masks.h"
#include "kernel/scalar/choose.h"
#include "kernel/scalar/compare.h"
#include "kernel/scalar/logic.h"

enum {
    FEW_BYTES = 48,         /* up to this many bytes of values, a pass for each beats a look-up */
    ALWAYS_DENSE = 1 << 14, /* integers of this range index an array, however few they are */
    DENSE_SLOTS_PER_VALUE = 16,
    FILTER_BITS_PER_VALUE = 32
};

struct ice__value_set {
    ice__vector values;
    uint32_t count; /* also the position of what is absent */

    uint64_t id; /* for a dictionary with an entry for each position */

    /* Each slot has the position of a value, or `count`. */
    uint32_t *slots;
    uint64_t last_slot;
    /* Without hashes, a value's slot is its distance from `lowest`, and the last slot is empty. */
    uint64_t lowest;
    uint64_t *hashes; /* of each value, and 0 at `count` */
    /* A bit for each hash that a value has: it stays in cache, and turns away nearly all others. */
    uint64_t *filter;
    unsigned slot_shift, filter_shift; /* both go by a hash's top bits */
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

/* Integers that differ have hashes that differ, so those need no other check. */
static void hash_rows(ice__isa isa, const ice__vector *vector, size_t rows, uint64_t *hashes) {
    if (!ice__stored_as_integer(vector->type)) {
        ice__hash_rows(vector, 1, rows, hashes);
        return;
    }
    const int64_t *values = ICE__FOR_ISA(ice__masks, isa)->widen(vector, rows, (int64_t *)hashes);
    for (size_t row = 0; row < rows; row++) {
        uint64_t word = (uint64_t)values[row];
        hashes[row] = (word ^ word >> 31) * 0xD6E8FEB86659FD93;
    }
}

/* The slot of a row's value, or the empty one where it would go. */
static size_t find_slot(const ice__value_set *set, const ice__vector *vector, size_t row,
                        uint64_t hash) {
    for (size_t slot = hash >> set->slot_shift;; slot = (slot + 1) & set->last_slot) {
        uint32_t position = set->slots[slot];
        if (position == set->count || (set->hashes[position] == hash &&
                                       ice__cell_compare(vector, row, &set->values, position) == 0))
            return slot;
    }
}

static ice_error *hash_values(ice__arena *arena, ice__value_set *set) {
    /* A sparse table makes the first slot decide for nearly every row. */
    size_t count = (size_t)set->count + 2;
    unsigned slot_bits = ice__bit_width(count * (count < 4096 ? 16 : 3));
    unsigned filter_bits = ice__bit_width(count * FILTER_BITS_PER_VALUE);
    set->slot_shift = 64 - slot_bits;
    set->filter_shift = 64 - filter_bits;
    ICE__TRY(new_slots(arena, set, ((size_t)1 << slot_bits) - 1));
    ICE__NEW_ZEROED(set->filter, arena, ((size_t)1 << filter_bits) / 64);
    ICE__NEW_ZEROED(set->hashes, arena, count);
    hash_rows(ICE__PORTABLE, &set->values, set->count, set->hashes);
    for (uint32_t i = 0; i < set->count; i++) {
        size_t slot = find_slot(set, &set->values, i, set->hashes[i]);
        uint64_t bit = set->hashes[i] >> set->filter_shift;
        if (set->slots[slot] == set->count) set->slots[slot] = i;
        set->filter[bit / 64] |= (uint64_t)1 << bit % 64;
    }
    return NULL;
}

ice_error *ice__value_set_make(ice__arena *arena, const ice__vector *values, size_t count,
                               const ice__value_set **out) {
    ice__value_set *set;
    ICE__NEW(set, arena, 1);
    *set = (ice__value_set){
        .values = *values, .count = (uint32_t)count, .id = ice__new_dictionary_id(set)};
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

/* Checks the rows that were found by their hashes alone. */
static ice_error *confirm(const ice__call *call, const uint64_t *hashes, const uint32_t *rows,
                          const uint32_t *found, size_t count, uint32_t *positions) {
    const ice__value_set *set = call->options;
    uint8_t *same;
    ICE__NEW(same, call->arena, count);
    memset(same, 1, count);
    ice__match_rows(call->args, rows, &set->values, found, count, same);
    if (!memchr(same, 0, count)) return NULL;
    for (size_t i = 0; i < count; i++)
        if (!same[i])
            positions[rows[i]] = set->slots[find_slot(set, call->args, rows[i], hashes[rows[i]])];
    return NULL;
}

static ice_error *find_hashed(const ice__call *call, uint64_t *hashes,
                              uint32_t *restrict positions) {
    const ice__value_set set = *(const ice__value_set *)call->options;
    size_t row_count = call->rows, candidates = 0, count = 0;
    uint32_t *rows, *found;
    ICE__NEW(rows, call->arena, row_count);
    ICE__NEW(found, call->arena, row_count);
    hash_rows(call->isa, call->args, row_count, hashes);
    for (size_t row = 0; row < row_count; row++) positions[row] = set.count;
    for (size_t row = 0; row < row_count; row++) {
        uint64_t bit = hashes[row] >> set.filter_shift;
        rows[candidates] = (uint32_t)row;
        candidates += set.filter[bit / 64] >> bit % 64 & 1;
    }

    for (size_t i = 0; i < candidates; i++) {
        uint32_t row = rows[i], position;
        uint64_t hash = hashes[row], slot = hash >> set.slot_shift;
        do position = set.slots[slot++ & set.last_slot];
        while (ICE__UNLIKELY(ICE__MIN(position ^ set.count, set.hashes[position] ^ hash) != 0));
        positions[row] = found[count] = position;
        rows[count] = row;
        count += position != set.count;
    }
    return ice__stored_as_integer(set.values.type)
               ? NULL
               : confirm(call, hashes, rows, found, count, positions);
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
    const uint32_t absent = set->count;
    const size_t rows = call->rows;
    uint32_t *positions;
    ICE__TRY(find_rows(call, &positions));
    for (size_t row = 0; valid && row < rows; row++)
        positions[row] = absent ^ ((positions[row] ^ absent) & -(uint32_t)valid[row]);

    const ice__vector *list = &call->args[2];
    ice__vector *out = call->out;
    ICE__TRY(
        ice__vector_slice(call->arena, list->children, ((ice__span *)list->values)->start, out));
    out->picks = positions;
    out->entry_count = (size_t)absent + 1;
    out->dictionary_id = set->id;
    out->constant = false;
    if (call->arg_count == 3) return NULL;

    uint8_t *found;
    ICE__NEW(found, call->arena, rows);
    for (size_t row = 0; row < rows; row++) found[row] = positions[row] != absent;
    ICE__TRY(ice__vector_flatten(call->arena, out, rows, out));
    return ice__blend(call->arena, call->isa, found, out, &call->args[3], rows, out);
}
