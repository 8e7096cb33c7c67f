#include "base/memo.h"

struct ice__memo_slot {
    ice__digest key;
    const void *value;
};

static struct ice__memo_slot *slot_for(const ice__memo *memo, ice__digest key) {
    size_t place = (key.low ^ key.high) * 0x9E3779B97F4A7C15 >> 32;
    for (;; place++) {
        struct ice__memo_slot *slot = &memo->slots[place & (memo->capacity - 1)];
        if (!slot->value || ice__digest_equal(slot->key, key)) return slot;
    }
}

void *ice__memo_get(const ice__memo *memo, ice__digest key) {
    return memo->count ? (void *)slot_for(memo, key)->value : NULL;
}

ice_error *ice__memo_put(ice__memo *memo, ice__digest key, const void *value) {
    if (memo->count * 2 >= memo->capacity) {
        ice__memo grown = *memo;
        grown.capacity = ICE__MAX(memo->capacity * 4, 8);
        ICE__NEW_ZEROED(grown.slots, memo->arena, grown.capacity);
        for (size_t i = 0; i < memo->capacity; i++) {
            if (memo->slots[i].value) *slot_for(&grown, memo->slots[i].key) = memo->slots[i];
        }
        *memo = grown;
    }
    struct ice__memo_slot *slot = slot_for(memo, key);
    memo->count += !slot->value;
    *slot = (struct ice__memo_slot){key, value};
    return NULL;
}
