/* Output files, published by rename, and the ordered writing of text from many threads. */
#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/poll.h"
#include "io/bytes/compression.h"
#include "io/bytes/kinds.h"

enum { MAX_LINKS = 40, POLL_MILLISECONDS = 25 };

struct ice__output {
    ice__arena arena;
    const char *name;
    const char *target, *draft; /* no draft if the target is written to directly */
    int descriptor;
    bool must_sync;
    uint64_t size;
};

static ice_error *fail_to_write(const ice__output *self, int errno_value) {
    return ice__fail_system(errno_value, "cannot write %s", self->name);
}

/* The open descriptor that a path stands for, or -1. Opening such a path anew would lose the
 * descriptor's position, and renaming over its file would cut off whoever else has it open. */
static int named_descriptor(const char *path) {
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    for (size_t i = 0; i < ICE__COUNT(folders); i++) {
        size_t length = strlen(folders[i]);
        if (strncmp(path, folders[i], length) != 0) continue;
        char *end;
        long number = strtol(path + length, &end, 10);
        if (end > path + length && !*end && number >= 0 && number <= INT_MAX) return (int)number;
    }
    return -1;
}

static int folder_length(const char *path) { return (int)(strrchr(path, '/') + 1 - path); }

/* Follows symbolic links, so that the file is replaced and the links stay. */
static ice_error *find_target(ice__output *self) {
    ICE__TRY(ice__absolute_path(&self->arena, self->name, &self->target));
    for (int followed = 0; followed < MAX_LINKS; followed++) {
        char link[PATH_MAX];
        ssize_t length = readlink(self->target, link, sizeof link);
        if (length <= 0 || named_descriptor(self->target) >= 0) return NULL;
        int kept = link[0] == '/' ? 0 : folder_length(self->target);
        ICE__NEED(self->target = ice__arena_format(&self->arena, "%.*s%.*s", kept, self->target,
                                                   (int)length, link));
    }
    return fail_to_write(self, ELOOP);
}

/* The draft is hidden, so that globs and folders do not read it. */
static ice_error *create_draft(ice__output *self, const struct stat *old) {
    unsigned long long unique = 0;
    if ((old && faccessat(AT_FDCWD, self->target, W_OK, AT_EACCESS) != 0) ||
        getrandom(&unique, sizeof unique, 0) < 0)
        return fail_to_write(self, errno);
    const char *draft = ice__arena_format(&self->arena, "%.*s.icefold-%016llx.tmp",
                                          folder_length(self->target), self->target, unique);
    ICE__NEED(draft);
    self->descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, old ? 0600 : 0666);
    if (self->descriptor < 0) return fail_to_write(self, errno);
    self->draft = draft;
    if (old) {
        /* The old group's rights are not for another group. */
        bool same_group = fchown(self->descriptor, old->st_uid, old->st_gid) == 0 ||
                          fchown(self->descriptor, (uid_t)-1, old->st_gid) == 0;
        fchmod(self->descriptor, old->st_mode & (same_group ? 0777 : 0707));
    }
    return NULL;
}

static ice_error *open_target(ice__output *self, const char *path) {
    if (!path || !*path) return ice__fail(ICE_INVALID, "the path to write to is empty");
    if (ice__is_url(path)) return ice__fail(ICE_UNSUPPORTED, "cannot write to a URL");
    ICE__NEED(self->name = ice__arena_text(&self->arena, path, strlen(path)));
    ICE__TRY(find_target(self));
    int named = named_descriptor(self->target);
    struct stat old;
    if (named >= 0)
        self->descriptor = fcntl(named, F_DUPFD_CLOEXEC, 0);
    else if (stat(self->target, &old) != 0)
        return errno == ENOENT ? create_draft(self, NULL) : fail_to_write(self, errno);
    else if (S_ISREG(old.st_mode))
        return create_draft(self, &old);
    else if ((self->descriptor = open(self->target, O_WRONLY | O_CLOEXEC | O_NOCTTY)) >= 0)
        fcntl(self->descriptor, F_SETFL,
              O_NONBLOCK); /* a stalled reader must not hold off Ctrl-C */
    return self->descriptor < 0 ? fail_to_write(self, errno) : NULL;
}

bool ice__output_is_direct(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && (!S_ISREG(status.st_mode) || named_descriptor(path) >= 0 ||
                                        strncmp(path, "/dev/std", 8) == 0);
}

ice_error *ice__output_open(ice__run *run, const char *path, ice__output **out) {
    ICE__NEW(*out, &run->arena, 1);
    **out = (ice__output){.descriptor = -1, .must_sync = run->syncs_output};
    ice_error *error = open_target(*out, path);
    return error ? ice__output_close(*out, error) : NULL;
}

static ice_error *write_all(const ice__output *self, const char *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t count = write(self->descriptor, bytes + done, length - done);
        if (count >= 0) {
            done += (size_t)count;
            continue;
        }
        if (errno != EAGAIN && errno != EINTR) return fail_to_write(self, errno);
        poll(&(struct pollfd){.fd = self->descriptor, .events = POLLOUT}, 1, POLL_MILLISECONDS);
        ICE__TRY(ice__poll_here());
    }
    return NULL;
}

/* A pipe without a reader raises SIGPIPE, which would end the host. */
static ice_error *write_without_signal(const ice__output *self, const char *bytes, size_t length) {
    sigset_t broken_pipe, before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    ice_error *error = write_all(self, bytes, length);
    if (error) sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

ice_error *ice__output_write(ice__output *output, const void *bytes, size_t length) {
    output->size += length;
    return (output->draft ? write_all : write_without_signal)(output, bytes, length);
}

uint64_t ice__output_size(const ice__output *output) { return output->size; }

ice_error *ice__output_close(ice__output *output, ice_error *error) {
    if (output->draft && output->must_sync && !error && fdatasync(output->descriptor) != 0)
        error = fail_to_write(output, errno);
    if (output->descriptor >= 0 && close(output->descriptor) != 0 && !error)
        error = fail_to_write(output, errno);
    if (output->draft && !error && rename(output->draft, output->target) != 0)
        error = fail_to_write(output, errno);
    if (output->draft && error) unlink(output->draft);
    ice__arena_free(&output->arena);
    return error;
}

/* ---- Text ------------------------------------------------------------------------------------ */

enum {
    /* Less than this is pooled with its neighbours: alone it compresses and writes poorly. */
    SMALL_TEXT_BYTES = 64 << 10,
    /* While it is a worker's turn it writes this much at a time, which is still in its cache. */
    WARM_TEXT_BYTES = 512 << 10,
    /* With this much a worker waits for its turn, even within a morsel. */
    MAX_TEXT_BYTES = 8 << 20,
    /* It waits sooner if the workers' text would come to more than one such part of the memory. */
    MEMORY_PARTS = 16,
    /* Then a batch is encoded in pieces, sized by the text of this many rows at its start. */
    TRIAL_ROWS = 8
};

typedef struct lane {
    ice__buffer text, compressed;
    ice__compressor compressor;
    char apart[64];
} lane;

typedef struct text_writer {
    ice__sink sink;
    ice__output *output;
    const ice__text_encoder *encoder;
    size_t most_text; /* that a worker holds before it waits */
    lane *lanes;
    lane *pooled;       /* belongs to the worker whose turn it is */
    atomic_size_t turn; /* the morsel whose text comes next */
} text_writer;

/* Gives the lane's buffer that holds the bytes for the file. */
static ice_error *finish_text(lane *self, ice__buffer **out) {
    *out = &self->text;
    if (!self->compressor.compression) return NULL;
    ICE__TRY(ice__compress(&self->compressor, self->text.bytes ? self->text.bytes : "",
                           self->text.length, &self->compressed));
    self->text.length = 0;
    *out = &self->compressed;
    return NULL;
}

static ice_error *write_out(text_writer *self, ice__buffer *bytes) {
    size_t length = bytes->length;
    bytes->length = 0;
    return ice__output_write(self->output, bytes->bytes, length);
}

static ice_error *flush_pooled(text_writer *self) {
    ice__buffer *bytes;
    ICE__TRY(ice__buffer_check(&self->pooled->text));
    ICE__TRY(finish_text(self->pooled, &bytes));
    return write_out(self, bytes);
}

static ice_error *write_in_turn(text_writer *self, ice__worker *worker) {
    lane *own = &self->lanes[worker->index];
    ice__buffer *pooled = &self->pooled->text, *bytes = &own->text;
    bool small = bytes->length < SMALL_TEXT_BYTES;
    if (!small) ICE__TRY(finish_text(own, &bytes));
    ICE__TRY(ice__await(worker, &self->turn, worker->task));
    if (small) {
        ice__buffer_append(pooled, bytes->bytes, bytes->length);
        bytes->length = 0;
        return pooled->length < SMALL_TEXT_BYTES ? ice__buffer_check(pooled) : flush_pooled(self);
    }
    if (pooled->length) ICE__TRY(flush_pooled(self));
    return write_out(self, bytes);
}

static ice_error *push_rows(ice__consumer *consumer, ice__worker *worker, const ice__batch *batch) {
    text_writer *self = (text_writer *)consumer;
    ice__buffer *text = &self->lanes[worker->index].text;
    size_t step = self->most_text < MAX_TEXT_BYTES ? TRIAL_ROWS : batch->rows;
    for (size_t start = 0; start < batch->rows;) {
        size_t rows = ICE__MIN(step, batch->rows - start), before = text->length;
        ice__batch part = *batch;
        if (rows < batch->rows)
            ICE__TRY(ice__batch_slice(&worker->scratch, batch, start, rows, &part));
        ICE__TRY(self->encoder->encode(self->encoder, worker, &part, text));
        ICE__TRY(ice__buffer_check(text));
        start += rows;
        step = 1 + self->most_text / 2 / (1 + (text->length - before) / rows);

        size_t limit = self->most_text;
        if (self->turn == worker->task) limit = ICE__MIN(limit, (size_t)WARM_TEXT_BYTES);
        if (text->length >= limit) ICE__TRY(write_in_turn(self, worker));
    }
    return NULL;
}

static ice_error *end_morsel(ice__sink *sink, ice__worker *worker) {
    text_writer *self = (text_writer *)sink;
    ICE__TRY(write_in_turn(self, worker));
    self->turn = worker->task + 1;
    return NULL;
}

static ice_error *write_rows(text_writer *self, ice__run *run, ice__stream *rows) {
    ice__buffer *pooled = &self->pooled->text;
    ice__buffer_append(pooled, self->encoder->header, self->encoder->header_length);
    ICE__TRY(ice__buffer_check(pooled));
    ICE__TRY(ice__drain(run, rows, &self->sink));
    /* Even an empty compressed file needs a member. */
    return pooled->length || !self->output->size ? flush_pooled(self) : NULL;
}

ice_error *ice__write_text(ice__run *run, ice__stream *rows, const char *path,
                           const ice__text_encoder *encoder) {
    text_writer self = {.sink = {{push_rows}, end_morsel}, .encoder = encoder};
    size_t lane_count = run->settings.threads + 1, stem_length;
    uint64_t share = ice__memory_limit(run->settings.memory) / MEMORY_PARTS / run->settings.threads;
    self.most_text = ICE__MIN(share, (uint64_t)MAX_TEXT_BYTES);
    ICE__NEW(self.lanes, &run->arena, lane_count);
    ICE__TRY(ice__output_open(run, path, &self.output));
    ice__buffer empty = {.memory = run->settings.memory};
    for (size_t i = 0; i < lane_count; i++)
        self.lanes[i] = (lane){empty, empty, {ice__compression_of(path, &stem_length)}};
    self.pooled = &self.lanes[lane_count - 1];

    ice_error *error = write_rows(&self, run, rows);
    for (size_t i = 0; i < lane_count; i++) {
        ice__buffer_free(&self.lanes[i].text);
        ice__buffer_free(&self.lanes[i].compressed);
        ice__compressor_free(&self.lanes[i].compressor);
    }
    return ice__output_close(self.output, error);
}
