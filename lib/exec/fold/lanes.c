#include "exec/fold/lanes.h"

#include "exec/fold/operate.h"

#define FEW_LANES 8

/* Some lists, and after them idle lanes. An idle lane, or one whose list has ended, goes on
 * computing from values that are well formed, but its states stay. */
typedef struct block {
    size_t first, count;
    uint64_t longest, shortest;
    uint64_t starts[ICE__MOST_LANES], lengths[ICE__MOST_LANES];
} block;

ICE__INLINE void load(ice__register_file file, size_t place, ice__words from,
                      const uint64_t *restrict rows, size_t lanes) {
    uint64_t *restrict values = file.values + place * ICE__MOST_LANES;
    uint64_t *restrict flags = file.flags + place * ICE__MOST_LANES;
#pragma GCC unroll 8
    for (size_t lane = 0; lane < lanes; lane++) values[lane] = from.values[rows[lane]];
    for (size_t lane = 0; from.valid && lane < lanes; lane++)
        flags[lane] = from.valid[rows[lane]] ^ 1;
}

ICE__INLINE void store(const ice__lane_job *job, size_t lane, size_t row) {
    for (size_t state = 0; state < job->program->state_count; state++) {
        job->results[state].values[row] = job->file.values[state * ICE__MOST_LANES + lane];
        job->results[state].valid[row] = !job->file.flags[state * ICE__MOST_LANES + lane];
    }
}

ICE__INLINE void replace_live(uint64_t *words, size_t state, size_t result, const block *self,
                              uint64_t round, size_t lanes) {
    uint64_t *restrict to = words + state * ICE__MOST_LANES;
    const uint64_t *restrict from = words + result * ICE__MOST_LANES;
    if (lanes == 1 || round < self->shortest) {
        memcpy(to, from, lanes * sizeof *to);
        return;
    }
    for (size_t lane = 0; lane < lanes; lane++)
        to[lane] = ice__blend(round < self->lengths[lane] ? 1 : 0, from[lane], to[lane]);
}

/* `lanes` is a constant, so that each operation is a few vector instructions in a row. */
ICE__INLINE ice_error *run_block(const ice__lane_job *job, const block *self, size_t lanes) {
    const ice__register_program program = *job->program;
    const ice__register_file file = {job->file.values, job->file.flags, ICE__MOST_LANES};
    uint64_t rows[ICE__MOST_LANES] = {0};
    for (size_t lane = 0; lane < self->count; lane++) rows[lane] = self->first + lane;
    for (size_t state = 0; state < program.state_count; state++) {
        memset(file.flags + state * ICE__MOST_LANES, 0, lanes * sizeof *file.flags);
        load(file, state, job->starts[state], rows, lanes);
    }
    for (uint64_t round = 0; round < self->longest; round++) {
        for (size_t lane = 0; lane < lanes; lane++)
            rows[lane] = round < self->lengths[lane] ? self->starts[lane] + round : 0;
        for (size_t i = 0; i < program.varying_count; i++)
            load(file, program.inputs[i].place, job->inputs[i], rows, lanes);
        for (size_t i = 0; i < program.operation_count; i++) {
            const ice__operation *operation = &program.operations[i];
            if (!ice__try_operation(operation, file, lanes))
                ICE__TRY(ice__call_on_registers(job->call, &program.calls[operation->c], file,
                                                lanes, operation->out));
        }
        for (size_t state = 0; state < program.state_count; state++) {
            size_t result = program.results[state];
            if (result == state) continue;
            replace_live(file.values, state, result, self, round, lanes);
            replace_live(file.flags, state, result, self, round, lanes);
        }
        for (size_t lane = 0; job->keeps_all && lane < self->count; lane++)
            if (round < self->lengths[lane]) store(job, lane, rows[lane]);
    }
    for (size_t lane = 0; !job->keeps_all && lane < self->count; lane++)
        store(job, lane, self->first + lane);
    return NULL;
}

static ice_error *run_alone(const ice__lane_job *job, size_t row) {
    block self;
    self.first = row;
    self.count = 1;
    *self.starts = job->spans[row].start;
    self.longest = self.shortest = *self.lengths = job->spans[row].length;
    return run_block(job, &self, 1);
}

static ice_error *run_lists(const ice__lane_job *job, size_t first, size_t count) {
    block self = {first, count, .shortest = UINT64_MAX};
    uint64_t total = 0;
    for (size_t lane = 0; lane < count; lane++) {
        self.starts[lane] = job->spans[first + lane].start;
        total += self.lengths[lane] = job->spans[first + lane].length;
        self.longest = ICE__MAX(self.longest, self.lengths[lane]);
        self.shortest = ICE__MIN(self.shortest, self.lengths[lane]);
    }
    /* Lanes pay only if enough of them are busy. */
    if (count <= FEW_LANES && total >= 2 * self.longest) return run_block(job, &self, FEW_LANES);
    if (total >= 4 * self.longest) return run_block(job, &self, ICE__MOST_LANES);
    for (size_t row = first; row < first + count; row++) ICE__TRY(run_alone(job, row));
    return NULL;
}

static ice_error *run(const ice__lane_job *job) {
    static const uint64_t only_row[ICE__MOST_LANES] = {0};
    const ice__register_program *program = job->program;
    for (size_t i = program->varying_count; i < program->input_count; i++)
        load(job->file, program->inputs[i].place, job->inputs[i], only_row, ICE__MOST_LANES);
    for (size_t first = 0; first < job->call->rows; first += ICE__MOST_LANES)
        ICE__TRY(run_lists(job, first, ICE__MIN(ICE__MOST_LANES, job->call->rows - first)));
    return NULL;
}

const ice__lane_kernels ICE__FOR_THIS_ISA(ice__lanes) = {run};
