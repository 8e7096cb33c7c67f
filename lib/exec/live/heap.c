#include "exec/live/heap.h"

#include "exec/program.h"

ice_error *ice__ranking_by(ice__ranking *ranking, ice__run *run, ice__term_list *columns,
                           ice__terms order, bool reversed) {
    ICE__NEW(ranking->keys, &run->arena, order.count);
    ICE__NEW(ranking->key_columns, &run->arena, order.count);
    ranking->key_count = order.count;
    for (size_t i = 0; i < order.count; i++) {
        const ice__term *key = order.items[i];
        ranking->keys[i] = (ice__sort_key){.descending = key->descending != reversed,
                                           .nulls_first = key->nulls_first != reversed};
        ICE__TRY(ice__term_list_intern(&run->arena, columns, key->args.items[0],
                                       &ranking->key_columns[i]));
    }
    return ice__terms_schema(run, ice__terms_of(*columns), &ranking->rows.schema);
}

ice_error *ice__ranking_add(ice__ranking *ranking, ice__worker *worker, const ice__delta *change,
                            const uint32_t *groups) {
    size_t count = change->batch.rows;
    ice__delta flat = *change;
    uint32_t *slots = NULL;
    uint64_t *words = NULL;
    ICE__TRY(ice__batch_flatten(&worker->scratch, &change->batch, &flat.batch));
    ICE__NEW_ZEROED(words, &worker->scratch, count);
    if (ranking->key_count) {
        ice__sort_key first = ranking->keys[0];
        first.values = flat.batch.columns[ranking->key_columns[0]];
        ice__sort_words(worker->run->settings.isa, &first, count, words);
    }
    /* The columns may move even if this fails, and abandoning compares rows. */
    ice_error *error = ice__bag_add(&ranking->rows, worker, &flat, &slots);
    for (size_t i = 0; ranking->rows.slot_count && i < ranking->key_count; i++)
        ranking->keys[i].values = ranking->rows.rows.vectors[ranking->key_columns[i]];
    for (size_t i = 0; !error && i < count; i++) {
        ice__heap_links *links = ice__links_at(ranking, slots[i]);
        links->word = words[i];
        links->group = groups[i];
    }
    return error;
}

bool ice__ranks_before(const ice__ranking *ranking, uint32_t a, uint32_t b) {
    uint64_t a_word = ice__links_at(ranking, a)->word, b_word = ice__links_at(ranking, b)->word;
    if (a_word != b_word) return a_word < b_word;
    int order = ice__sort_compare(ranking->keys, a, ranking->keys, b, ranking->key_count);
    return order ? order < 0 : a < b;
}

#define AT(slot) ice__links_at(heap.ranking, slot)

static void adopt(ice__heap heap, uint32_t parent, uint32_t child) {
    uint32_t sibling = AT(parent)->child;
    AT(child)->next = sibling;
    AT(child)->previous = parent;
    if (sibling) AT(sibling)->previous = child;
    AT(parent)->child = child;
}

/* Makes one tree of two. The winner's links to its own siblings are left to the caller. */
static uint32_t meld(ice__heap heap, uint32_t a, uint32_t b) {
    if (!a || !b) return a | b;
    bool a_wins = ice__ranks_before(heap.ranking, a, b) != heap.reversed;
    adopt(heap, a_wins ? a : b, a_wins ? b : a);
    return a_wins ? a : b;
}

/* The root's newest children pair up like the carries of a counter. Otherwise the first removal of
 * the root after a load would have to visit every row. */
static void carry(ice__heap heap, uint32_t root) {
    for (uint32_t a = AT(root)->child; a; a = AT(root)->child) {
        uint32_t b = AT(a)->next;
        if (!b || AT(a)->rank != AT(b)->rank) return;
        AT(root)->child = AT(b)->next;
        uint32_t both = meld(heap, a, b);
        AT(both)->rank++;
        adopt(heap, root, both);
    }
}

void ice__heap_insert(ice__heap heap, uint32_t slot) {
    AT(slot)->child = 0;
    AT(slot)->rank = 0;
    *heap.root = meld(heap, *heap.root, slot);
    carry(heap, *heap.root);
}

/* Melds siblings in pairs, and then the pairs from the last to the first. */
static uint32_t meld_siblings(ice__heap heap, uint32_t first) {
    uint32_t pairs = 0, all = 0;
    while (first) {
        uint32_t second = AT(first)->next, rest = second ? AT(second)->next : 0;
        uint32_t pair = meld(heap, first, second);
        AT(pair)->next = pairs;
        pairs = pair;
        first = rest;
    }
    while (pairs) {
        uint32_t rest = AT(pairs)->next;
        all = meld(heap, all, pairs);
        pairs = rest;
    }
    return all;
}

void ice__heap_remove(ice__heap heap, uint32_t slot) {
    uint32_t heir = meld_siblings(heap, AT(slot)->child);
    if (slot == *heap.root) {
        *heap.root = heir;
        return;
    }
    /* What was below the row is below its parent too, so the heir can take its place. */
    uint32_t previous = AT(slot)->previous, next = AT(slot)->next;
    *(AT(previous)->child == slot ? &AT(previous)->child : &AT(previous)->next) =
        heir ? heir : next;
    if (next) AT(next)->previous = heir ? heir : previous;
    if (!heir) return;
    AT(heir)->previous = previous;
    AT(heir)->next = next;
}
