/* The functions of a row's place in its partition. */
#include "exec/window/function.h"

static void dense_ranks(const ice__window_stretch *stretch, int64_t *restrict out) {
    const uint8_t *marks = stretch->marks;
    int64_t rank = out[0] = stretch->dense_rank;
    for (size_t i = 1; i < stretch->count; i++) {
        int64_t same_partition = (int64_t)(marks[i] & ICE__BEGINS(ICE__PARTITIONS)) - 1;
        out[i] = rank = (rank + (marks[i] >> ICE__PEERS)) & same_partition;
    }
}

/* Where the rows do not divide evenly, the first tiles have one more. */
static uint32_t tile_of(uint32_t row, uint32_t rows, uint32_t tiles) {
    uint32_t size = rows / tiles, larger = rows % tiles;
    return row < larger * (size + 1) ? row / (size + 1) : (row - larger) / size;
}

ice_error *ice__rank_rows(const ice__window_function *self, ice__window_stretch *stretch,
                          ice__vector *out) {
    ice__analytic analytic = self->analytic;
    size_t count = stretch->count;
    uint32_t first = stretch->rows.first;
    ICE__TRY(ice__vector_new(&stretch->worker->scratch, self->term->type, count, out));
    int64_t *restrict numbers = out->values;
    double *restrict shares = out->values;
    if (analytic == ICE__DENSE_RANK) {
        dense_ranks(stretch, numbers);
        return NULL;
    }
    const uint32_t *starts = NULL, *ends = NULL, *peers = NULL;
    ICE__TRY(ice__run_starts(stretch, ICE__PARTITIONS, &starts));
    switch (analytic) {
    case ICE__ROW_NUMBER:
        for (size_t i = 0; i < count; i++) numbers[i] = first + (uint32_t)i - starts[i];
        return NULL;
    case ICE__RANK:
        ICE__TRY(ice__run_starts(stretch, ICE__PEERS, &peers));
        for (size_t i = 0; i < count; i++) numbers[i] = peers[i] - starts[i];
        return NULL;
    case ICE__PERCENT_RANK:
        ICE__TRY(ice__run_starts(stretch, ICE__PEERS, &peers));
        ICE__TRY(ice__run_ends(stretch, ICE__PARTITIONS, &ends));
        for (size_t i = 0; i < count; i++) {
            int32_t others = (int32_t)(ends[i] - starts[i]) - 1;
            shares[i] = (double)(int32_t)(peers[i] - starts[i]) / (others + !others);
        }
        return NULL;
    case ICE__CUME_DIST:
        ICE__TRY(ice__run_ends(stretch, ICE__PEERS, &peers));
        ICE__TRY(ice__run_ends(stretch, ICE__PARTITIONS, &ends));
        for (size_t i = 0; i < count; i++)
            shares[i] = (double)(int32_t)(peers[i] - starts[i]) / (int32_t)(ends[i] - starts[i]);
        return NULL;
    default: break;
    }
    ICE__TRY(ice__run_ends(stretch, ICE__PARTITIONS, &ends));
    int64_t tiles = *(const int64_t *)self->term->args.items[0]->value.values;
    for (size_t i = 0; i < count; i++)
        numbers[i] = tile_of(first + (uint32_t)i - starts[i], ends[i] - starts[i],
                             (uint32_t)ICE__MIN(tiles, INT32_MAX));
    return NULL;
}
