#include "exec/join/probe.h"

#include "exec/join/kernels.h"

/* Lists are copied this many rows at a time, wanted or not, as most are no longer. */
#define COPY_ROWS 8

/* Room for a batch of pairs. */
typedef struct pair_buffer {
    uint32_t *probe_rows, *build_rows;
    size_t count;
} pair_buffer;

static ice_error *new_buffer(ice__worker *worker, pair_buffer *out) {
    size_t room = worker->run->settings.batch_rows + COPY_ROWS;
    *out = (pair_buffer){0};
    ICE__NEW(out->probe_rows, &worker->scratch, room);
    ICE__NEW(out->build_rows, &worker->scratch, room);
    return NULL;
}

static ice__pairs pairs_in(const pair_buffer *buffer) {
    return (ice__pairs){buffer->probe_rows, buffer->build_rows, buffer->count};
}

static ice_error *select_found(ice__worker *worker, const uint32_t *heads, size_t rows,
                               pair_buffer *out) {
    ICE__TRY(new_buffer(worker, out));
    out->count = ICE__FOR_ISA(ice__join_loops, worker->run->settings.isa)
                     ->select_found(heads, rows, out->probe_rows, out->build_rows);
    return NULL;
}

/* Keeps the pairs that pass the conditions which finding them has not proved. */
static ice_error *test_pairs(const ice__join_table *table, ice__worker *worker,
                             const ice__batch *probe, pair_buffer *pairs) {
    if (!table->test->predicate || !pairs->count) return NULL;
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    ice__batch input;
    uint32_t *passed = NULL;
    ICE__NEW(passed, &worker->scratch, pairs->count + 64);
    ICE__TRY(
        ice__pairs_assemble(table, worker, probe, pairs_in(pairs), &table->test->input, &input));
    ICE__TRY(ice__predicate_select(table->test->predicate, worker, &input, passed, &pairs->count));
    for (size_t i = 0, count = pairs->count; i < count; i++) {
        pairs->probe_rows[i] = pairs->probe_rows[passed[i]];
        pairs->build_rows[i] = pairs->build_rows[passed[i]];
    }
    ice__arena_rewind(&worker->scratch, mark);
    return NULL;
}

/* ---- Candidates ------------------------------------------------------------------------------ */

static ice_error *list_candidates(const ice__join_table *table, ice__worker *worker,
                                  const ice__batch *probe, const uint32_t *heads,
                                  ice__candidates *out) {
    pair_buffer found;
    ICE__TRY(select_found(worker, heads, probe->rows, &found));
    *out = (ice__candidates){found.count, found.probe_rows};
    ICE__NEW(out->next, &worker->scratch, found.count);
    ICE__NEW(out->remaining, &worker->scratch, found.count);
    static const uint32_t one = 1;
    const uint32_t *lists = table->index.lists, **restrict next = out->next;
    uint32_t *restrict remaining = out->remaining;
    for (size_t i = 0; i < found.count; i++) {
        uint32_t head = found.build_rows[i];
        const uint32_t *list = head & ICE__LIST_HEAD ? lists + (head & ~ICE__LIST_HEAD) : &one;
        next[i] = head & ICE__LIST_HEAD ? list + 1 : &found.build_rows[i];
        remaining[i] = *list;
    }
    return table->ranges ? ice__ranges_narrow(table->ranges, worker, probe, out) : NULL;
}

ICE__INLINE void copy_list(const uint32_t *restrict list, uint32_t probe_row, size_t count,
                           uint32_t *restrict probe_rows, uint32_t *restrict build_rows) {
    size_t done = 0;
    do {
        memcpy(build_rows + done, list + done, COPY_ROWS * sizeof *list);
        for (size_t i = 0; i < COPY_ROWS; i++) probe_rows[done + i] = probe_row;
    } while ((done += COPY_ROWS) < count);
}

/* Fills the buffer from the candidates of probe rows `*cursor` and on, with at most `most` for
 * each. Without that limit, a row whose candidates do not all fit stays under the cursor. */
static void take_candidates(const ice__join_table *table, const ice__candidates *candidates,
                            size_t most, size_t *cursor, pair_buffer *out) {
    size_t capacity = table->run->settings.batch_rows, count = 0, i = *cursor;
    const ice__candidates from = *candidates;
    const pair_buffer to = *out;
    for (; i < from.count && count < capacity; i++) {
        size_t taken = ICE__MIN(ICE__MIN(from.remaining[i], most), capacity - count);
        uint32_t probe_row = from.probe_rows[i];
        if (from.floors) {
            taken = ice__ranges_take(table->ranges, from.floors[probe_row], &from.next[i],
                                     &from.remaining[i], taken, to.build_rows + count);
            for (size_t j = 0; j < taken; j++) to.probe_rows[count + j] = probe_row;
        } else {
            copy_list(from.next[i], probe_row, taken, to.probe_rows + count, to.build_rows + count);
            from.next[i] += taken;
            from.remaining[i] -= (uint32_t)taken;
        }
        count += taken;
    }
    *cursor = most == SIZE_MAX && from.remaining[i - 1] ? i - 1 : i;
    out->count = count;
}

/* ---- One match for each probe row ------------------------------------------------------------ */

static void drop_decided(ice__candidates *candidates, const uint32_t *matches) {
    size_t kept = 0;
    for (size_t i = 0; i < candidates->count; i++) {
        uint32_t probe_row = candidates->probe_rows[kept] = candidates->probe_rows[i];
        uint32_t remaining = candidates->remaining[kept] = candidates->remaining[i];
        candidates->next[kept] = candidates->next[i];
        kept += (remaining != 0) & !matches[probe_row];
    }
    candidates->count = kept;
}

/* Tries a few candidates of each row, and then more and more of the rows that are still open. */
static ice_error *search_lists(const ice__join_table *table, ice__worker *worker,
                               const ice__batch *probe, uint32_t *heads) {
    ice__candidates candidates;
    pair_buffer pairs;
    ICE__TRY(list_candidates(table, worker, probe, heads, &candidates));
    ICE__TRY(new_buffer(worker, &pairs));
    memset(heads, 0, probe->rows * sizeof *heads);
    for (size_t most = 1; candidates.count; most = ICE__MIN(most * 4, ICE__MAX_BATCH_ROWS)) {
        for (size_t cursor = 0; cursor < candidates.count;) {
            take_candidates(table, &candidates, most, &cursor, &pairs);
            ICE__TRY(test_pairs(table, worker, probe, &pairs));
            for (size_t i = pairs.count; i-- > 0;) heads[pairs.probe_rows[i]] = pairs.build_rows[i];
            ICE__TRY(ice__poll(worker));
        }
        drop_decided(&candidates, heads);
    }
    return NULL;
}

ice_error *ice__probe_first_matches(const ice__join_table *table, ice__worker *worker,
                                    const ice__batch *probe, uint32_t **out) {
    ICE__TRY(ice__join_table_find(table, worker, probe, out));
    uint32_t *heads = *out;
    if (table->index.lists) return search_lists(table, worker, probe, heads);
    if (!table->test->predicate) return NULL;
    pair_buffer pairs;
    ICE__TRY(select_found(worker, heads, probe->rows, &pairs));
    ICE__TRY(test_pairs(table, worker, probe, &pairs));
    memset(heads, 0, probe->rows * sizeof *heads);
    ice__scatter(heads, pairs.build_rows, sizeof *heads, pairs.probe_rows, pairs.count);
    return NULL;
}

/* ---- Marks ----------------------------------------------------------------------------------- */

static ice_error *second_match(void) {
    return ice__fail(ICE_VALUE, "a scalar subquery gave more than one row");
}

static ice_error *mark_rows(const ice__join_table *table, const pair_buffer *pairs) {
    _Atomic uint8_t *marks = table->marks;
    const uint32_t *rows = pairs->build_rows;
    size_t count = marks ? pairs->count : 0;
    if (table->shape->kind == ICE__JOIN_SINGLE) {
        for (size_t i = 0; i < count; i++) {
            if (atomic_exchange(&marks[rows[i]], 1)) return second_match();
        }
        return NULL;
    }
    /* Only the first match writes, so that threads share the cache line after it. The others write
     * to a byte of their own, which costs less than a branch. */
    _Atomic uint8_t aside;
    for (size_t i = 0; i < count; i++) {
        _Atomic uint8_t *targets[] = {&marks[rows[i]], &aside};
        bool is_marked = atomic_load_explicit(targets[0], memory_order_relaxed) != 0;
        atomic_store_explicit(targets[is_marked], 1, memory_order_relaxed);
    }
    return NULL;
}

/* Where a key alone marks its rows, a popular one must not walk its list once for each probe row.
 */
static void mark_whole_lists(const ice__join_table *table, const ice__candidates *candidates) {
    for (size_t i = 0; i < candidates->count; i++) {
        const uint32_t *list = candidates->next[i];
        if (atomic_load_explicit(&table->marks[list[0]], memory_order_relaxed)) continue;
        for (size_t j = 0; j < candidates->remaining[i]; j++)
            atomic_store_explicit(&table->marks[list[j]], 1, memory_order_relaxed);
    }
}

/* ---- All matches ----------------------------------------------------------------------------- */

static bool allows_one_match(const ice__join_shape *shape) {
    return shape->kind == ICE__JOIN_SINGLE && !shape->build_left;
}

/* Gives all pairs, or where a second match is an error puts each row's only one in `*only`. */
static ice_error *walk_lists(const ice__join_output *output, const ice__batch *probe,
                             uint8_t *matched, uint32_t **only) {
    const ice__join_table *table = output->table;
    ice__worker *worker = output->worker;
    uint32_t *heads = NULL;
    ice__candidates candidates;
    pair_buffer pairs;
    ICE__TRY(ice__join_table_find(table, worker, probe, &heads));
    ICE__TRY(list_candidates(table, worker, probe, heads, &candidates));
    ICE__TRY(new_buffer(worker, &pairs));
    bool gives_pairs = ice__join_gives_pairs(table->shape->kind);
    if (!gives_pairs && !table->ranges && !table->test->predicate) {
        mark_whole_lists(table, &candidates);
        return NULL;
    }
    if (only) *only = memset(heads, 0, probe->rows * sizeof *heads);

    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    for (size_t cursor = 0; cursor < candidates.count;) {
        take_candidates(table, &candidates, SIZE_MAX, &cursor, &pairs);
        ICE__TRY(test_pairs(table, worker, probe, &pairs));
        ICE__TRY(mark_rows(table, &pairs));
        for (size_t i = 0; only && i < pairs.count; i++) {
            if (heads[pairs.probe_rows[i]]) return second_match();
            heads[pairs.probe_rows[i]] = pairs.build_rows[i];
        }
        for (size_t i = 0; matched && i < pairs.count; i++) matched[pairs.probe_rows[i]] = 1;
        if (gives_pairs && !only) ICE__TRY(ice__emit_pairs(output, probe, pairs_in(&pairs)));
        ice__arena_rewind(&worker->scratch, mark);
        ICE__TRY(ice__poll(worker));
    }
    return NULL;
}

static bool settles_probe(const ice__join_shape *shape) {
    return shape->probe.is_kept || (shape->kind == ICE__JOIN_SEMI && !shape->build_left);
}

static bool has_one_match_at_most(const ice__join_table *table) {
    return !table->index.lists || ice__join_takes_one_match(table->shape) ||
           allows_one_match(table->shape);
}

static ice_error *find_matches(const ice__join_output *output, const ice__batch *probe,
                               uint32_t **matches, pair_buffer *found) {
    const ice__join_table *table = output->table;
    if (table->index.lists && allows_one_match(table->shape))
        ICE__TRY(walk_lists(output, probe, NULL, matches));
    else
        ICE__TRY(ice__probe_first_matches(table, output->worker, probe, matches));
    ICE__TRY(select_found(output->worker, *matches, probe->rows, found));
    return mark_rows(table, found);
}

ice_error *ice__probe_partly(const ice__join_output *output, const ice__batch *probe,
                             uint8_t *matched) {
    const ice__join_shape *shape = output->table->shape;
    if (!settles_probe(shape)) matched = NULL;
    if (!has_one_match_at_most(output->table)) return walk_lists(output, probe, matched, NULL);
    uint32_t *matches = NULL;
    pair_buffer found;
    ICE__TRY(find_matches(output, probe, &matches, &found));
    uint8_t again = 0;
    for (size_t i = 0, rows = matched ? probe->rows : 0; i < rows; i++) {
        again |= matched[i] & (matches[i] != 0);
        matched[i] |= matches[i] != 0;
    }
    if (again && allows_one_match(shape)) return second_match();
    if (!ice__join_gives_pairs(shape->kind)) return NULL;
    if (found.count == probe->rows) found.probe_rows = NULL;
    return ice__emit_pairs(output, probe, pairs_in(&found));
}

ice_error *ice__probe_settle(const ice__join_output *output, const ice__batch *probe,
                             const uint8_t *matched) {
    return settles_probe(output->table->shape) ? ice__emit_settled_probe(output, probe, matched)
                                               : NULL;
}

ice_error *ice__probe(const ice__join_output *output, const ice__batch *probe) {
    const ice__join_shape *shape = output->table->shape;
    if (shape->probe.is_kept && ice__join_gives_pairs(shape->kind) &&
        has_one_match_at_most(output->table)) {
        /* Each probe row comes out once, so its columns go on untouched. */
        uint32_t *matches = NULL;
        pair_buffer found;
        ICE__TRY(find_matches(output, probe, &matches, &found));
        return ice__emit_pairs(output, probe,
                               (ice__pairs){NULL, matches, probe->rows, found.count < probe->rows});
    }
    uint8_t *matched = NULL;
    ICE__NEW_ZEROED(matched, &output->worker->scratch, probe->rows);
    ICE__TRY(ice__probe_partly(output, probe, matched));
    return ice__probe_settle(output, probe, matched);
}
