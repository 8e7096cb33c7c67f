#include "exec/join/grace.h"

#include "exec/join/chunks.h"
#include "exec/sort/sorter.h"

#define FIRST_BITS 6
#define FURTHER_BITS 4
#define MOST_BITS 22

/* Where one worker is in the left input. */
typedef struct place {
    size_t morsel;
    int64_t next;
    char apart[64];
} place;

struct ice__grace {
    ice__stream stream; /* a morsel for each part */
    ice__run *run;
    const ice__node *node;
    ice__join_shape shape;
    const ice__right_facts *facts;
    ice__partitions *sides[2]; /* the probe's, then the build's */
    place *places;             /* NULL unless the left's order is kept */
};

static void free_sides(ice__partitions **sides) {
    for (size_t i = 0; i < 2; i++) {
        ice__partitions_destroy(sides[i]);
        sides[i] = NULL;
    }
}

void ice__grace_discard(ice__grace *grace) { free_sides(grace->sides); }
static void free_grace(void *grace) { ice__grace_discard(grace); }
static void finish_grace(ice__stream *stream) { free_grace(stream); }

static ice_error *join_part(const ice__grace *self, ice__worker *worker, ice__spilled_part part,
                            unsigned used_bits, ice__consumer *out);

static ice_error *join_finer_parts(const ice__grace *self, ice__worker *worker,
                                   ice__spilled_part part, unsigned used_bits,
                                   ice__partitions **finer, ice__consumer *out) {
    size_t keys = self->shape.key_count, rows = ice__partitions_rows(part.build, part.index);
    ICE__TRY(ice__partitions_split(part.probe, worker, part.index, keys, FURTHER_BITS, &finer[0]));
    ICE__TRY(ice__partitions_split(part.build, worker, part.index, keys, FURTHER_BITS, &finer[1]));
    for (size_t i = 0; i < (size_t)1 << FURTHER_BITS; i++) {
        /* A part that kept most of the rows is mostly one key. */
        bool is_stuck = ice__partitions_rows(finer[1], i) > rows / 2;
        ICE__TRY(join_part(self, worker, (ice__spilled_part){finer[0], finer[1], i, part.budget},
                           is_stuck ? MOST_BITS : used_bits + FURTHER_BITS, out));
    }
    return NULL;
}

static ice_error *join_part(const ice__grace *self, ice__worker *worker, ice__spilled_part part,
                            unsigned used_bits, ice__consumer *out) {
    const ice__join_shape *shape = &self->shape;
    size_t rows = ice__partitions_rows(part.build, part.index);
    if (!rows && !shape->probe.is_kept) return NULL;
    if (!ice__partitions_rows(part.probe, part.index) && !shape->build.is_kept) return NULL;
    size_t bytes =
        ice__partitions_bytes(part.build, part.index) + ice__join_table_overhead(shape, rows);
    /* Going over the probe rows twice costs less than dividing both sides again. */
    if (bytes <= 2 * part.budget || !shape->key_count || used_bits >= MOST_BITS)
        return ice__join_in_chunks(shape, self->facts, worker, part, out);
    ice__partitions *finer[2] = {NULL};
    ice_error *error = join_finer_parts(self, worker, part, used_bits, finer, out);
    free_sides(finer);
    return error;
}

static ice_error *read_part(ice__stream *stream, ice__worker *worker, size_t index,
                            ice__consumer *out) {
    const ice__grace *self = (ice__grace *)stream;
    const ice__settings *settings = &self->run->settings;
    size_t budget = ice__memory_limit(settings->memory) / 6 / settings->threads;
    return join_part(self, worker,
                     (ice__spilled_part){self->sides[0], self->sides[1], index, budget}, FIRST_BITS,
                     out);
}

ice_error *ice__grace_create(ice__run *run, const ice__node *node, const ice__join_shape *shape,
                             const ice__right_facts *facts, ice__grace **out) {
    unsigned bits = shape->key_count ? FIRST_BITS : 0;
    ice__grace *self = NULL;
    ICE__NEW(self, &run->arena, 1);
    *self = (ice__grace){{(size_t)1 << bits, read_part, finish_grace}, run, node, *shape, facts};
    ICE__TRY(ice__arena_defer(&run->arena, free_grace, self));
    if (ice__join_keeps_order(node->join) && !node->any_order) {
        ICE__NEW_ZEROED(self->places, &run->arena, run->settings.threads);
        ICE__TRY(ice__join_shape_add_position(run, &self->shape));
    }
    *out = self;
    ICE__TRY(ice__partitions_create(run, (ice__partitioning){self->shape.probe.schema, bits},
                                    &self->sides[0]));
    return ice__partitions_create(run, (ice__partitioning){self->shape.build.schema, bits},
                                  &self->sides[1]);
}

static ice_error *add_positions(place *own, ice__arena *arena, size_t morsel, ice__batch *batch) {
    if (own->morsel != morsel) *own = (place){morsel, (int64_t)morsel << 36};
    ice__vector *columns = NULL;
    ICE__NEW(columns, arena, batch->column_count + 1);
    for (size_t i = 0; i < batch->column_count; i++) columns[i] = batch->columns[i];
    ICE__TRY(ice__vector_new(arena, ICE__TYPE(INT64), batch->rows, &columns[batch->column_count]));
    int64_t *positions = columns[batch->column_count++].values;
    for (size_t i = 0; i < batch->rows; i++) positions[i] = own->next++;
    batch->columns = columns;
    return NULL;
}

ice_error *ice__grace_add(ice__grace *grace, bool is_build, ice__worker *worker, size_t morsel,
                          const ice__batch *batch) {
    ice__batch rows = *batch;
    if (grace->places && is_build == grace->shape.build_left)
        ICE__TRY(add_positions(&grace->places[worker->index], &worker->scratch, morsel, &rows));
    return ice__partitions_add_keyed(grace->sides[is_build], worker, &rows, grace->shape.key_count);
}

ice_error *ice__grace_seal(ice__grace *grace, bool is_build) {
    return ice__partitions_seal(grace->sides[is_build], &grace->run->workers[0]);
}

ice_error *ice__grace_open(ice__grace *grace, ice__stream **out) {
    *out = &grace->stream;
    if (!grace->places) return NULL;
    ice__arena *arena = &grace->run->arena;
    ice__schema result = grace->node->schema;
    ice__field *fields = NULL;
    ice__sort_column *position = NULL;
    ice__ordering *ordering = NULL;
    ICE__NEW(fields, arena, result.count + 1);
    ICE__NEW(position, arena, 1);
    ICE__NEW(ordering, arena, 1);
    for (size_t i = 0; i < result.count; i++) fields[i] = result.fields[i];
    fields[result.count] = (ice__field){"", ICE__TYPE(INT64)};
    *position = (ice__sort_column){result.count};
    *ordering =
        (ice__ordering){{fields, result.count + 1}, position, 1, result.count, ICE__NO_LIMIT};
    return ice__sort_stream(grace->run, &grace->stream, ordering, out);
}
