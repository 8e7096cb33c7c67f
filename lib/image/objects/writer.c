/* Each worker copies its morsel into a slab, and takes the rows' digests while they are in cache.
 * In the morsels' order it shows those to the cutter. For each object that ends in its slab it has
 * a job, which it does after passing on the turn: to find the object in the store, or encode it. */
#include "image/objects/writer.h"

#include "base/lists.h"
#include "image/objects/cutter.h"
#include "image/objects/stand_ins.h"
#include "io/parquet/write/assembly.h"
#include "kernel/row_digests.h"

/* Without entropy coding, a build takes a quarter less time, and files are about a tenth larger. */
#define ZSTD_LEVEL (-1)
#define MOST_WAITING_BYTES (256 << 20)
/* A slab of fewer batches is copied into the one before it, since no page spans two slabs. */
#define SMALL_SLAB_BATCHES 4

/* A slab in which an object ends is shared by that object and the next. */
typedef struct piece {
    ice__pq_slab *slab;
    atomic_size_t users;
    struct piece *next;
} piece;

/* The rows from `start` in the first piece, to somewhere in the last. */
typedef struct span {
    piece *first, *last;
    size_t start;
} span;

typedef struct job {
    struct writer *writer;
    ice__object object;
    span rows; /* until the job is done */
    ice__pq_encoded_chunk *chunks;
    size_t draft;
    struct job *next;
} job;

typedef struct lane {
    ice__pq_encoder encoder;
    ice__pq_slab *slab;
    ice__buffer digests, file;
    size_t expected_rows; /* those of its previous slab */
    ice__digest sum;
    char apart[64];
} lane;

typedef struct writer {
    ice__sink sink;
    ice__run *run;
    ice__writing *work;
    ice__schema stored;
    ice__pq_layout layout;
    size_t most_bytes;
    lane *lanes;

    /* These belong to the worker whose morsel is `turn`. */
    atomic_size_t turn;
    ice__cutter cutter;
    span waiting;
    size_t waiting_bytes;
    uint64_t rows;
    job *jobs, **end_of_jobs;
} writer;

static void release(span *rows) {
    for (piece *next, *own = rows->first; own; own = next) {
        next = own == rows->last ? NULL : own->next;
        if (--own->users) continue;
        own->slab->next = NULL;
        ice__pq_slabs_free(own->slab);
        ice__free(own);
    }
    *rows = (span){0};
}

/* ---- Jobs ------------------------------------------------------------------------------------ */

static ice_error *encode_chunk(void *context, ice__worker *worker, size_t leaf) {
    const job *self = context;
    ice__pq_stretch rows = {self->rows.first->slab, self->rows.start, self->object.rows};
    return ice__pq_encode_chunk(&self->writer->lanes[worker->index].encoder, worker, leaf, rows,
                                &self->chunks[leaf]);
}

static ice_error *append_bytes(void *buffer, const void *bytes, size_t length) {
    ice__buffer_append(buffer, bytes, length);
    return ice__buffer_check(buffer);
}

static ice_error *draft_file(job *self, ice__buffer *bytes) {
    const writer *owner = self->writer;
    ice__pq_assembly file = {append_bytes, bytes};
    bytes->length = 0;
    ice_error *error = ice__pq_assembly_begin(&file, &owner->layout, owner->run->settings.memory);
    if (!error && self->object.rows)
        error = ice__pq_assembly_add(&file, self->chunks, self->object.rows);
    if (!error) error = ice__pq_assembly_finish(&file);
    if (!error) error = ice__object_seal(bytes, &file.footer, self->object.name);
    ice__pq_assembly_free(&file);
    ICE__TRY(error);
    if (bytes->length > INT32_MAX) return ice__fail(ICE_UNSUPPORTED, "a few rows hold over 2 GB");
    return ice__store_draft(owner->work->store, bytes->bytes, bytes->length, &self->draft);
}

/* Outside a task, all threads can help. */
static ice_error *encode(job *self, ice__worker *worker, bool is_in_task) {
    writer *owner = self->writer;
    size_t count = self->object.rows ? owner->layout.schema.root.leaf_count : 0;
    ICE__NEED(self->chunks =
                  ice__alloc_zeroed(owner->run->settings.memory, count, sizeof *self->chunks));
    ice_error *error = is_in_task ? NULL : ice__parallel(owner->run, 0, count, encode_chunk, self);
    for (size_t i = 0; is_in_task && !error && i < count; i++)
        error = encode_chunk(self, worker, i);
    if (!error) error = draft_file(self, &owner->lanes[worker->index].file);
    for (size_t i = 0; i < count; i++) ice__pq_encoded_chunk_free(&self->chunks[i]);
    ice__free(self->chunks);
    return error;
}

/* A copy in the store is shared only once it has been checked, so writing again mends damage. */
static ice_error *run_job(job *self, ice__worker *worker, bool is_in_task) {
    ice__store *store = self->writer->work->store;
    ice__hash name = ice__digest_digits(self->object.name);
    bool is_wanted = false;
    ICE__TRY(ice__store_pin(store, worker, ICE__OBJECTS, name.text));
    ICE__TRY(ice__object_is_wanted(store, worker, self->object, &is_wanted));
    if (is_wanted) ICE__TRY(encode(self, worker, is_in_task));
    release(&self->rows);
    return NULL;
}

/* Ends an object `rest` rows before the end of what is waiting. */
static ice_error *add_job(writer *self, size_t rest) {
    job *added = ice__alloc(NULL, 1, sizeof *added);
    ICE__NEED(added);
    *added = (job){self, ice__cutter_cut(&self->cutter), self->waiting};
    *self->end_of_jobs = added;
    self->end_of_jobs = &added->next;
    piece *last = self->waiting.last;
    self->waiting = rest ? (span){last, last, last->slab->rows - rest} : (span){0};
    self->waiting_bytes = rest ? ice__pq_slab_bytes(last->slab) : 0;
    if (rest) last->users++;
    return NULL;
}

/* ---- The stream ------------------------------------------------------------------------------ */

static ice_error *enqueue(writer *self, ice__worker *worker) {
    lane *own = &self->lanes[worker->index];
    piece *last = self->waiting.last;
    if (last && last->users == 1 &&
        own->slab->rows < self->run->settings.batch_rows * SMALL_SLAB_BATCHES) {
        self->waiting_bytes -= ice__pq_slab_bytes(last->slab);
        ICE__TRY(
            ice__pq_slab_append_tail(last->slab, &worker->scratch, own->slab, own->slab->rows));
        ice__pq_slabs_free(own->slab);
    } else {
        piece *added = ice__alloc(NULL, 1, sizeof *added);
        ICE__NEED(added);
        *added = (piece){own->slab, 1};
        if (last) last->slab->next = own->slab;
        self->waiting.last = *(last ? &last->next : &self->waiting.first) = added;
    }
    own->slab = NULL;
    self->waiting_bytes += ice__pq_slab_bytes(self->waiting.last->slab);
    return NULL;
}

static ice_error *cut(writer *self, const ice__digest *digests, size_t count, size_t *job_count) {
    self->rows += count;
    for (size_t done = 0; done < count;) {
        bool is_complete = false;
        done += ice__cutter_take(&self->cutter, digests + done, count - done, &is_complete);
        if (!is_complete && (done < count || self->waiting_bytes < self->most_bytes)) continue;
        ICE__TRY(add_job(self, count - done));
        ++*job_count;
    }
    return NULL;
}

static ice_error *take_turn(writer *self, ice__worker *worker, bool passes_it_on) {
    lane *own = &self->lanes[worker->index];
    const ice__digest *digests = (const ice__digest *)own->digests.bytes;
    size_t count = own->expected_rows = own->slab ? own->slab->rows : 0, job_count = 0;
    ICE__TRY(ice__await(worker, &self->turn, worker->task));
    uint64_t position = self->work->first_row + self->rows;
    job **next_job = self->end_of_jobs;
    if (count) ICE__TRY(enqueue(self, worker));
    ICE__TRY(cut(self, digests, count, &job_count));
    if (passes_it_on) self->turn = worker->task + 1;

    own->sum = ice__digest_plus(own->sum, self->work->is_ordered
                                              ? ice__sum_of_placed_rows(digests, count, position)
                                              : ice__sum_of_rows(digests, count));
    own->digests.length = 0;
    for (; job_count--; next_job = &(*next_job)->next) ICE__TRY(run_job(*next_job, worker, true));
    return NULL;
}

static ice_error *push_rows(ice__consumer *consumer, ice__worker *worker, const ice__batch *given) {
    writer *self = (writer *)consumer;
    lane *own = &self->lanes[worker->index];
    ice__batch batch = *given;
    size_t digest_bytes = batch.rows * sizeof(ice__digest);
    char *digests = ice__buffer_room(&own->digests, digest_bytes);
    ICE__NEED(digests);
    ICE__TRY(ice__row_digests(&worker->scratch, &batch, (ice__digest *)digests));
    own->digests.length += digest_bytes;
    if (self->stored.fields != self->work->schema.fields)
        ICE__TRY(ice__batch_restate(&worker->scratch, &batch, self->stored.fields, &batch));
    if (!own->slab)
        ICE__TRY(ice__pq_slab_new(self->run->settings.memory, self->stored, own->expected_rows,
                                  &own->slab));
    ICE__TRY(ice__pq_slab_append(own->slab, &worker->scratch, &batch));
    bool is_full = ice__pq_slab_bytes(own->slab) + own->digests.length >= self->most_bytes / 2;
    return is_full ? take_turn(self, worker, false) : NULL;
}

static ice_error *end_morsel(ice__sink *sink, ice__worker *worker) {
    return take_turn((writer *)sink, worker, true);
}

static ice_error *write_all(writer *self, ice__stream *rows) {
    ICE__TRY(ice__drain(self->run, rows, &self->sink));
    job **last = self->end_of_jobs;
    if (self->cutter.rows || !self->jobs) ICE__TRY(add_job(self, 0));
    if (*last) ICE__TRY(run_job(*last, self->run->workers, false));

    ice__writing *work = self->work;
    ice__arena *arena = &work->store->arena;
    size_t draft_count = 0;
    work->objects = (ice__objects){0};
    work->rows = self->rows;
    work->sum = (ice__digest){0};
    for (const job *done = self->jobs; done; done = done->next) {
        ICE__APPEND(arena, work->objects.items, work->objects.count, done->object);
        ICE__APPEND(arena, work->drafts, draft_count, done->draft);
    }
    for (size_t i = 0; i < self->run->settings.threads; i++)
        work->sum = ice__digest_plus(work->sum, self->lanes[i].sum);
    return NULL;
}

static void free_writer(writer *self) {
    for (lane *own = self->lanes; own < self->lanes + self->run->settings.threads; own++) {
        ice__pq_encoder_free(&own->encoder);
        ice__pq_slabs_free(own->slab);
        ice__buffer_free(&own->digests);
        ice__buffer_free(&own->file);
    }
    release(&self->waiting);
    for (job *next; self->jobs; self->jobs = next) {
        next = self->jobs->next;
        release(&self->jobs->rows);
        ice__free(self->jobs);
    }
}

ice_error *ice__objects_write(ice__run *run, ice__stream *rows, ice__writing *work) {
    const ice__settings *settings = &run->settings;
    uint64_t share = ice__memory_limit(settings->memory) / 16 / settings->threads;
    writer self = {{{push_rows}, end_morsel},
                   run,
                   work,
                   .most_bytes = ICE__MIN(share, MOST_WAITING_BYTES),
                   .end_of_jobs = &self.jobs};
    ICE__TRY(ice__stored_schema(&run->arena, work->schema, &self.stored));
    ICE__TRY(ice__pq_layout_plan(&run->arena, self.stored, &self.layout));
    ICE__TRY(ice__cutter_begin(&self.cutter, &run->arena, work->columns, work->earlier));
    ICE__NEW(self.lanes, &run->arena, settings->threads);
    ice__buffer empty = {.memory = settings->memory};
    /* Of the fast codecs, only zstd is in every build of Icefold. */
    ice__pq_encoder encoder = {&self.layout, ICE__PQ_ZSTD, .codecs.zstd_level = ZSTD_LEVEL,
                               .page = empty, .compressed = empty};
    for (size_t i = 0; i < settings->threads; i++)
        self.lanes[i] = (lane){encoder, .digests = empty, .file = empty};
    ice_error *error = write_all(&self, rows);
    free_writer(&self);
    return error;
}
