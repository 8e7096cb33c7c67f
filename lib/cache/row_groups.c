#include "cache/row_groups.h"

/* The indexes of all groups lie together, and cannot be told apart here. */
static bool read_an_index(const ice__relocation *old, const ice__row_groups *groups) {
    size_t record = ice__first_record_past(old, groups->pages_end);
    return groups->pages_end < groups->footer_start && record < old->count &&
           old->records[record].offset < groups->footer_start;
}

/* Groups that the footer describes alike are paired in order. */
static ice_error *pair_by_footer(ice__arena *arena, ice__moved_groups *self) {
    ice__memo firsts = {.arena = arena};
    const ice__row_group **alike = ice__arena_alloc(arena, self->now.count, sizeof(void *));
    ICE__NEED(alike);
    ICE__NEW(self->places, arena, self->old.count);
    for (size_t i = self->now.count; i-- > 0;) {
        alike[i] = ice__memo_get(&firsts, self->now.items[i].digest);
        ICE__TRY(ice__memo_put(&firsts, self->now.items[i].digest, &self->now.items[i]));
    }
    for (size_t i = 0; i < self->old.count; i++) {
        const ice__row_group *group = ice__memo_get(&firsts, self->old.items[i].digest);
        size_t place = self->places[i] = group ? (size_t)(group - self->now.items) : ICE__NONE;
        if (group && alike[place]) ICE__TRY(ice__memo_put(&firsts, group->digest, alike[place]));
    }
    return NULL;
}

static void claim_group(const ice__relocation *old, ice__file *file, const ice__moved_groups *self,
                        size_t group, atomic_bool *refuted, ice__buffer *claims) {
    const ice__row_groups *was = &self->old;
    uint64_t start = was->items[group].start;
    uint64_t end = group + 1 < was->count ? was->items[group + 1].start : was->pages_end;
    for (size_t i = ice__first_record_past(old, start);
         i < old->count && old->records[i].offset < end; i++) {
        ice__claim claim = {file, old->records[i], refuted};
        claim.record.offset += self->now.items[self->places[group]].start - start;
        ice__buffer_append(claims, &claim, sizeof claim);
    }
}

static ice_error *test_claims(ice__witness *witness, ice__file *file, ice__claim *claims,
                              size_t count) {
    ice__read_record *records = NULL;
    size_t held = 0;
    ICE__NEW(records, &witness->run->arena, count);
    ICE__TRY(ice__witness_test(witness, claims, count));
    for (size_t i = 0; i < count; i++) {
        if (claims[i].holds) records[held++] = claims[i].record;
    }
    return ice__witness_vouch(witness, file, records, held);
}

ice_error *ice__relocate_groups(ice__witness *witness, const ice__relocation *old, ice__file *file,
                                ice__moved_groups *groups) {
    if (read_an_index(old, &groups->old)) return NULL;
    atomic_bool *refuted = NULL;
    ICE__NEW_ZEROED(refuted, &witness->run->arena, groups->old.count);
    ICE__TRY(pair_by_footer(&witness->run->arena, groups));
    groups->size = ice__file_size(file);
    ice__buffer claims = {0};
    for (size_t i = 0; i < groups->old.count; i++) {
        if (groups->places[i] != ICE__NONE) claim_group(old, file, groups, i, &refuted[i], &claims);
    }
    ice_error *error = ice__buffer_check(&claims);
    if (!error)
        error = test_claims(witness, file, (ice__claim *)claims.bytes,
                            claims.length / sizeof(ice__claim));
    ice__buffer_free(&claims);
    for (size_t i = 0; i < groups->old.count; i++) {
        if (refuted[i]) groups->places[i] = ICE__NONE;
    }
    return error;
}

bool ice__groups_moved_whole(const ice__moved_groups *groups, ice__stretch *stretch) {
    if (!groups->places) return false;
    size_t first = ICE__NONE, end = ICE__NONE;
    for (size_t i = 0; i < groups->old.count && groups->old.items[i].start < stretch->end; i++) {
        size_t place = groups->places[i];
        if (groups->old.items[i].start < stretch->start) continue;
        if (place == ICE__NONE || (first != ICE__NONE && place != end)) return false;
        first = ICE__MIN(first, place);
        end = place + 1;
    }
    if (first == ICE__NONE) return false;
    stretch->start = first ? groups->now.items[first].start : 0;
    stretch->end = end < groups->now.count ? groups->now.items[end].start : groups->size;
    return true;
}
