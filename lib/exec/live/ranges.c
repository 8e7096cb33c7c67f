#include "exec/live/ranges.h"

#include "kernel/keys.h"
#include "kernel/sort.h"

#define AT(slot) ice__range_at(ranges, slot)

void ice__range_words(ice__isa isa, const ice__vector *values, size_t rows, uint64_t *words) {
    if (values->type->storage != ICE__I128) {
        ice__sort_words(isa, &(ice__sort_key){*values}, rows, words);
        return;
    }
    /* Most wide decimals have the same upper half. */
    for (size_t i = 0; i < rows; i++)
        words[i] = ice__float_rank((double)((const ice__i128 *)values->values)[i]);
}

static uint64_t priority_of(uint32_t slot) { return ice__hash_word(0, slot); }

static bool comes_before(const ice__ranges *ranges, uint32_t a, uint32_t b) {
    if (AT(a)->words[0] != AT(b)->words[0]) return AT(a)->words[0] < AT(b)->words[0];
    for (size_t i = 0; i < ranges->ties.count; i++) {
        const ice__term *tie = ranges->ties.items[i];
        ice__sort_key key = {ranges->rows->rows.vectors[tie->args.items[0]->index], tie->descending,
                             tie->nulls_first};
        int order = ice__sort_compare(&key, a, &key, b, 1);
        if (order) return (order < 0) != ranges->ties_reversed;
    }
    return a < b;
}

static uint32_t summed_up(const ice__ranges *ranges, uint32_t slot) {
    ice__range_links *at = AT(slot);
    at->greatest = at->words[1];
    if (!ranges->has_second) return slot;
    if (at->below) at->greatest = ICE__MAX(at->greatest, AT(at->below)->greatest);
    if (at->above) at->greatest = ICE__MAX(at->greatest, AT(at->above)->greatest);
    return slot;
}

/* Divides a tree into the rows before `slot` and those after it. */
static void split(const ice__ranges *ranges, uint32_t root, uint32_t slot, uint32_t *below,
                  uint32_t *above) {
    if (!root) {
        *below = *above = 0;
    } else if (comes_before(ranges, root, slot)) {
        split(ranges, AT(root)->above, slot, &AT(root)->above, above);
        *below = summed_up(ranges, root);
    } else {
        split(ranges, AT(root)->below, slot, below, &AT(root)->below);
        *above = summed_up(ranges, root);
    }
}

static uint32_t concatenate(const ice__ranges *ranges, uint32_t below, uint32_t above) {
    if (!below || !above) return below | above;
    if (priority_of(below) > priority_of(above)) {
        AT(below)->above = concatenate(ranges, AT(below)->above, above);
        return summed_up(ranges, below);
    }
    AT(above)->below = concatenate(ranges, below, AT(above)->below);
    return summed_up(ranges, above);
}

static uint32_t *branch_towards(const ice__ranges *ranges, uint32_t root, uint32_t slot) {
    return comes_before(ranges, slot, root) ? &AT(root)->below : &AT(root)->above;
}

uint32_t ice__range_insert(const ice__ranges *ranges, uint32_t root, uint32_t slot) {
    uint32_t *link = &root;
    for (uint64_t priority = priority_of(slot); *link && priority_of(*link) > priority;
         link = branch_towards(ranges, *link, slot))
        AT(*link)->greatest = ICE__MAX(AT(*link)->greatest, AT(slot)->words[1]);
    split(ranges, *link, slot, &AT(slot)->below, &AT(slot)->above);
    *link = summed_up(ranges, slot);
    return root;
}

uint32_t ice__range_remove(const ice__ranges *ranges, uint32_t root, uint32_t slot) {
    if (root == slot) return concatenate(ranges, AT(slot)->below, AT(slot)->above);
    uint32_t *branch = branch_towards(ranges, root, slot);
    *branch = ice__range_remove(ranges, *branch, slot);
    return summed_up(ranges, root);
}

uint32_t ice__range_first_from(const ice__ranges *ranges, uint32_t root, uint64_t word) {
    uint32_t found = 0;
    while (root) {
        if (AT(root)->words[0] >= word) found = root;
        root = found == root ? AT(root)->below : AT(root)->above;
    }
    return found;
}

uint32_t ice__range_previous(const ice__ranges *ranges, uint32_t root, uint32_t slot) {
    uint32_t found = 0;
    while (root) {
        if (comes_before(ranges, root, slot)) found = root;
        root = found == root ? AT(root)->above : AT(root)->below;
    }
    return found;
}

ice_error *ice__range_visit(const ice__range_search *search, uint32_t root) {
    const ice__ranges *ranges = search->ranges;
    while (root && AT(root)->greatest >= search->second) {
        const ice__range_links *at = AT(root);
        bool above_low = at->words[0] >= search->low, below_high = at->words[0] <= search->high;
        if (above_low && below_high) {
            ICE__TRY(ice__range_visit(search, at->below));
            if (at->words[1] >= search->second) ICE__TRY(search->visit(search->context, root));
        }
        root = below_high ? at->above : at->below;
    }
    return NULL;
}
