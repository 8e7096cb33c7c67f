/* Gathers a stream's rows into row groups, and writes those in order.
 *
 * Each worker copies its morsel into a slab. In the morsels' order, it adds the slab to a shared
 * queue. A worker that finds the queue long enough takes it, passes on the turn, and encodes it
 * while the others read on. What is left at the end is encoded a column to a task. */
#include "io/formats.h"
#include "io/output.h"
#include "io/parquet/write/assembly.h"

#define USUAL_GROUP_ROWS 120000
#define USUAL_GROUP_BYTES (128 << 20)
/* A slab of fewer batches is copied into the one before it, since no page spans two slabs. */
#define SMALL_SLAB_BATCHES 4

typedef struct slab_queue {
    ice__pq_slab *first, *last;
    size_t rows, bytes;
} slab_queue;

typedef struct lane {
    ice__pq_encoder encoder;
    ice__pq_slab *slab;
    size_t expected_rows; /* those of its previous slab */
    char apart[64];
} lane;

typedef struct writer {
    ice__sink sink;
    ice__run *run;
    ice__schema schema;
    size_t group_rows, group_bytes;
    bool is_exact; /* whether the caller chose the size of groups */
    lane *lanes;
    ice__pq_layout layout;

    /* These belong to the worker whose morsel is `turn`. */
    atomic_size_t turn;
    slab_queue queue;
    size_t jobs_begun;

    /* These belong to the worker whose job is `jobs_written`. */
    atomic_size_t jobs_written;
    ice__pq_assembly file;
} writer;

/* Rows that were taken from the queue, to become one row group or several. */
typedef struct job {
    writer *writer;
    size_t number;
    ice__pq_slab *slabs;
    size_t rows, group_rows, group_count;
    ice__pq_encoded_chunk *chunks;
} job;

static size_t leaf_count(const writer *self) { return self->layout.schema.root.leaf_count; }

/* ---- Jobs ------------------------------------------------------------------------------------ */

static size_t rows_of_group(const job *self, size_t group) {
    return ICE__MIN(self->group_rows, self->rows - group * self->group_rows);
}

static ice_error *encode_chunk(void *context, ice__worker *worker, size_t index) {
    const job *self = context;
    size_t leaves = leaf_count(self->writer), group = index / leaves;
    ice__pq_stretch rows = {self->slabs, group * self->group_rows, rows_of_group(self, group)};
    for (; rows.start >= rows.slab->rows; rows.slab = rows.slab->next)
        rows.start -= rows.slab->rows;
    return ice__pq_encode_chunk(&self->writer->lanes[worker->index].encoder, worker, index % leaves,
                                rows, &self->chunks[index]);
}

/* `worker` is NULL outside a task, where all threads can help. */
static ice_error *encode_and_write(job *self, ice__worker *worker, size_t chunk_count) {
    writer *owner = self->writer;
    ICE__NEED(self->chunks = ice__alloc_zeroed(owner->run->settings.memory, chunk_count,
                                               sizeof *self->chunks));
    if (!worker) ICE__TRY(ice__parallel(owner->run, 0, chunk_count, encode_chunk, self));
    for (size_t i = 0; worker && i < chunk_count; i++) ICE__TRY(encode_chunk(self, worker, i));
    if (worker) ICE__TRY(ice__await(worker, &owner->jobs_written, self->number));
    for (size_t i = 0; i < self->group_count; i++)
        ICE__TRY(ice__pq_assembly_add(&owner->file, self->chunks + i * leaf_count(owner),
                                      rows_of_group(self, i)));
    owner->jobs_written = self->number + 1;
    return NULL;
}

static ice_error *run_job(job *self, ice__worker *worker) {
    if (!self->slabs) return NULL;
    size_t chunk_count = self->group_count * leaf_count(self->writer);
    ice_error *error = encode_and_write(self, worker, chunk_count);
    for (size_t i = 0; self->chunks && i < chunk_count; i++)
        ice__pq_encoded_chunk_free(&self->chunks[i]);
    ice__free(self->chunks);
    ice__pq_slabs_free(self->slabs);
    return error;
}

/* Takes the whole queue, of which the first `rows` rows are to be written. */
static job take_queue(writer *self, size_t rows) {
    size_t even_share = ice__ceil_div(rows, ICE__MAX(rows / self->group_rows, 1));
    job taken = {self, self->jobs_begun++, self->queue.first, rows,
                 self->is_exact ? self->group_rows : even_share};
    taken.group_count = rows ? ice__ceil_div(rows, taken.group_rows) : 0;
    self->queue = (slab_queue){0};
    return taken;
}

/* ---- The stream ------------------------------------------------------------------------------ */

/* Moves the lane's slab, if it has one, to the queue. */
static ice_error *enqueue(writer *self, ice__worker *worker) {
    lane *own = &self->lanes[worker->index];
    slab_queue *queue = &self->queue;
    ice__pq_slab *slab = own->slab, *last = queue->last;
    if (!slab) return NULL;
    queue->rows += slab->rows;
    if (last && slab->rows < self->run->settings.batch_rows * SMALL_SLAB_BATCHES) {
        queue->bytes -= ice__pq_slab_bytes(last);
        ICE__TRY(ice__pq_slab_append_tail(last, &worker->scratch, slab, slab->rows));
        ice__pq_slabs_free(slab);
    } else {
        queue->last = *(last ? &last->next : &queue->first) = slab;
    }
    own->slab = NULL;
    queue->bytes += ice__pq_slab_bytes(queue->last);
    return NULL;
}

/* Waits for the worker's turn, and gives a job if the queue has grown long enough for one. */
static ice_error *hand_in(writer *self, ice__worker *worker, job *out) {
    lane *own = &self->lanes[worker->index];
    own->expected_rows = own->slab ? own->slab->rows : 0;
    ICE__TRY(ice__await(worker, &self->turn, worker->task));
    ICE__TRY(enqueue(self, worker));
    size_t rows = self->queue.rows;
    if (rows < self->group_rows && self->queue.bytes < self->group_bytes) return NULL;
    size_t remainder = self->is_exact && rows > self->group_rows ? rows % self->group_rows : 0;
    if (remainder) {
        /* The queue was short of a group before, so these rows all came with its last slab. */
        ICE__TRY(ice__pq_slab_new(self->run->settings.memory, self->schema, remainder, &own->slab));
        ICE__TRY(
            ice__pq_slab_append_tail(own->slab, &worker->scratch, self->queue.last, remainder));
    }
    *out = take_queue(self, rows - remainder);
    return enqueue(self, worker);
}

static ice_error *take_turn(writer *self, ice__worker *worker, bool passes_it_on) {
    job taken = {0};
    ice_error *error = hand_in(self, worker, &taken);
    if (error) {
        ice__pq_slabs_free(taken.slabs);
        return error;
    }
    if (passes_it_on) self->turn = worker->task + 1;
    return run_job(&taken, worker);
}

static ice_error *push_rows(ice__consumer *consumer, ice__worker *worker, const ice__batch *batch) {
    writer *self = (writer *)consumer;
    lane *own = &self->lanes[worker->index];
    if (!own->slab)
        ICE__TRY(ice__pq_slab_new(self->run->settings.memory, self->schema, own->expected_rows,
                                  &own->slab));
    ICE__TRY(ice__pq_slab_append(own->slab, &worker->scratch, batch));
    return ice__pq_slab_bytes(own->slab) < self->group_bytes ? NULL
                                                             : take_turn(self, worker, false);
}

static ice_error *end_morsel(ice__sink *sink, ice__worker *worker) {
    return take_turn((writer *)sink, worker, true);
}

static ice_error *write_output(void *output, const void *bytes, size_t length) {
    return ice__output_write(output, bytes, length);
}

static ice_error *write_file(writer *self, ice__stream *rows) {
    ICE__TRY(ice__pq_assembly_begin(&self->file, &self->layout, self->run->settings.memory));
    ICE__TRY(ice__drain(self->run, rows, &self->sink));
    job last = take_queue(self, self->queue.rows);
    ICE__TRY(run_job(&last, NULL));
    return ice__pq_assembly_finish(&self->file);
}

static void free_writer(writer *self) {
    for (size_t i = 0; i < self->run->settings.threads; i++) {
        ice__pq_encoder_free(&self->lanes[i].encoder);
        ice__pq_slabs_free(self->lanes[i].slab);
    }
    ice__pq_slabs_free(self->queue.first);
    ice__pq_assembly_free(&self->file);
}

ice_error *ice__parquet_write(ice__run *run, ice__schema schema, ice__stream *rows,
                              const char *path, const ice_write_options *options) {
    const ice__settings *settings = &run->settings;
    ice__pq_codec codec;
    ICE__TRY(ice__pq_codec_named(options->compression, &codec));
    ice__buffer empty = {.memory = settings->memory};
    writer self = {{{push_rows}, end_morsel},
                   run,
                   schema,
                   options->row_group_rows,
                   .group_bytes = ice__memory_limit(settings->memory) / 16 / settings->threads,
                   .is_exact = options->row_group_rows > 0,
                   .file = {write_output}};
    if (!self.is_exact) {
        self.group_rows = USUAL_GROUP_ROWS;
        self.group_bytes = ICE__MIN(self.group_bytes, USUAL_GROUP_BYTES);
    }
    ICE__TRY(ice__pq_layout_plan(&run->arena, schema, &self.layout));
    ICE__NEW(self.lanes, &run->arena, settings->threads);
    for (size_t i = 0; i < settings->threads; i++)
        self.lanes[i] = (lane){{&self.layout, codec, .page = empty, .compressed = empty}};
    ice__output *output = NULL;
    ICE__TRY(ice__output_open(run, path, &output));
    self.file.destination = output;
    ice_error *error = write_file(&self, rows);
    free_writer(&self);
    return ice__output_close(output, error);
}
