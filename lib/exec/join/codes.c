#include "exec/join/codes.h"

#include "exec/join/kernels.h"
#include "kernel/keys.h"

static ice__range range_of(const ice__key_coder *coder, size_t key) {
    ice__range range = coder->ranges[key];
    return range.low <= range.high ? range : (ice__range){0, 0};
}

/* The digits that a key needs: one for each value, and one above those for a NULL that matches. */
static ice__u128 radix_of(const ice__key_coder *coder, size_t key) {
    ice__range range = range_of(coder, key);
    return (ice__u128)((uint64_t)range.high - (uint64_t)range.low) + 1 + coder->null_safe[key];
}

static bool is_own_code(const ice__key_coder *coder) {
    return coder->ranges && coder->key_count == 1 && !coder->null_safe[0];
}

void ice__key_coder_settle(ice__key_coder *coder) {
    if (!coder->ranges) return;
    ice__u128 count = 1;
    for (size_t i = 0; i < coder->key_count && count <= UINT64_MAX; i++)
        count *= ICE__MIN(radix_of(coder, i), (ice__u128)1 << 64);
    coder->is_exact = count <= UINT64_MAX || is_own_code(coder);
    coder->code_count = count <= UINT64_MAX ? (uint64_t)count : 0;
    coder->first_code = is_own_code(coder) ? (uint64_t)range_of(coder, 0).low : 0;
}

const int64_t *ice__widen_keys(ice__isa isa, ice__arena *arena, const ice__vector *key,
                               size_t rows) {
    if (key->type->width == sizeof(int64_t)) return key->values;
    int64_t *room = ice__arena_alloc(arena, rows, sizeof *room);
    if (!room) return NULL;
    if (key->type->storage != ICE__TEXT)
        return ICE__FOR_ISA(ice__masks, isa)->widen(key, rows, room);
    ICE__FOR_ISA(ice__join_loops, isa)->number_text(key->values, rows, room);
    return room;
}

static ice_error *pack_key(const ice__key_coder *coder, ice__arena *arena, size_t position,
                           const ice__vector *key, size_t rows, uint64_t *codes, uint8_t *usable) {
    const int64_t *values = ice__widen_keys(coder->isa, arena, key, rows);
    ICE__NEED(values);
    ice__range range = range_of(coder, position);
    uint64_t radix = (uint64_t)radix_of(coder, position);
    if (!key->valid || !coder->null_safe[position]) {
        ICE__FOR_ISA(ice__join_loops, coder->isa)->pack(values, range, radix, rows, codes, usable);
        return NULL;
    }
    for (size_t i = 0; i < rows; i++) {
        uint64_t digit = (uint64_t)values[i] - (uint64_t)range.low;
        usable[i] &= (digit < radix - 1) | !key->valid[i];
        codes[i] = codes[i] * radix + (key->valid[i] ? digit : radix - 1);
    }
    return NULL;
}

ice_error *ice__key_coder_run(const ice__key_coder *coder, ice__arena *arena,
                              const ice__vector *keys, size_t rows, ice__key_codes *out) {
    if (is_own_code(coder)) {
        out->usable = keys->valid;
        ICE__NEED(out->codes = (const uint64_t *)ice__widen_keys(coder->isa, arena, keys, rows));
        return NULL;
    }
    uint64_t *codes = NULL;
    uint8_t *usable = NULL;
    ICE__NEW(codes, arena, rows);
    ICE__NEW(usable, arena, rows);
    memset(usable, 1, rows);
    if (coder->is_exact)
        memset(codes, 0, rows * sizeof *codes);
    else
        ice__hash_rows(keys, coder->key_count, rows, codes);
    for (size_t i = 0; i < coder->key_count; i++) {
        if (coder->is_exact) ICE__TRY(pack_key(coder, arena, i, &keys[i], rows, codes, usable));
        if (keys[i].valid && !coder->null_safe[i])
            ICE__FOR_ISA(ice__masks, coder->isa)->both(usable, usable, keys[i].valid, rows);
    }
    *out = (ice__key_codes){codes, memchr(usable, 0, rows) ? usable : NULL};
    return NULL;
}
