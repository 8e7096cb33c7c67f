#include "io/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <uv.h>

#include "column/encode.h"

struct ice__spill {
    ice__run *run;
    uv_mutex_t lock; /* guards the making of the file */
    atomic_int descriptor;
    atomic_uint_fast64_t size;
};

ice_error *ice__temporary_file(const ice__run *run, int *descriptor) {
    const char *folder = run->settings.temp_dir;
#ifdef O_TMPFILE
    *descriptor = open(folder, O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
    if (*descriptor >= 0) return NULL;
#endif
    /* Not every file system has files without names. */
    ice__buffer path = {0};
    ice__buffer_format(&path, "%s/icefold-XXXXXX", folder);
    ICE__TRY(ice__buffer_check(&path));
    *descriptor = mkostemp(path.bytes, O_CLOEXEC);
    int cause = errno;
    if (*descriptor >= 0) unlink(path.bytes);
    ice__buffer_free(&path);
    return *descriptor < 0 ? ice__fail_system(cause, "cannot make a temporary file in %s", folder)
                           : NULL;
}

int ice__write_fully(int descriptor, const void *bytes, size_t length, uint64_t offset) {
    for (size_t done = 0; done < length;) {
        ssize_t count =
            pwrite(descriptor, (const char *)bytes + done, length - done, (off_t)(offset + done));
        if (count < 0 && errno != EINTR) return errno;
        done += (size_t)ICE__MAX(count, 0);
    }
    return 0;
}

int ice__read_fully(int descriptor, void *bytes, size_t length, uint64_t offset) {
    for (size_t done = 0; done < length;) {
        ssize_t count =
            pread(descriptor, (char *)bytes + done, length - done, (off_t)(offset + done));
        if (count == 0) return ENODATA;
        if (count < 0 && errno != EINTR) return errno;
        done += (size_t)ICE__MAX(count, 0);
    }
    return 0;
}

ice_error *ice__spill_create(ice__run *run, ice__spill **out) {
    ice__spill *spill = ice__alloc_zeroed(NULL, 1, sizeof *spill);
    if (!spill || uv_mutex_init(&spill->lock) != 0) {
        ice__free(spill);
        return ice__out_of_memory();
    }
    spill->run = run;
    spill->descriptor = -1;
    *out = spill;
    return NULL;
}

void ice__spill_destroy(ice__spill *spill) {
    if (!spill) return;
    if (spill->descriptor >= 0) close(spill->descriptor);
    uv_mutex_destroy(&spill->lock);
    ice__free(spill);
}

static ice_error *make_file(ice__spill *spill) {
    if (spill->descriptor >= 0) return NULL;
    uv_mutex_lock(&spill->lock);
    int descriptor = spill->descriptor;
    ice_error *error = descriptor < 0 ? ice__temporary_file(spill->run, &descriptor) : NULL;
    spill->descriptor = descriptor;
    uv_mutex_unlock(&spill->lock);
    return error;
}

ice_error *ice__spill_write_encoded(ice__spill *spill, const ice__buffer *bytes, ice__extent *out) {
    ICE__TRY(make_file(spill));
    *out = (ice__extent){atomic_fetch_add(&spill->size, bytes->length), bytes->length};
    int cause = ice__write_fully(spill->descriptor, bytes->bytes, bytes->length, out->offset);
    if (cause)
        return ice__fail_system(cause, "cannot spill to a temporary file in %s",
                                spill->run->settings.temp_dir);
    spill->run->bytes_spilled += bytes->length;
    return NULL;
}

ice_error *ice__spill_write(ice__spill *spill, ice__worker *worker, const ice__batch *batch,
                            ice__extent *out) {
    ice__buffer bytes = {.memory = spill->run->settings.memory};
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    ice_error *error = ice__batch_encode(&worker->scratch, batch, &bytes);
    if (!error) error = ice__spill_write_encoded(spill, &bytes, out);
    ice__arena_rewind(&worker->scratch, mark);
    ice__buffer_free(&bytes);
    return error;
}

ice_error *ice__spill_read(ice__spill *spill, ice__extent extent, ice__schema schema,
                           ice__arena *arena, ice__batch *out) {
    char *bytes = NULL;
    ICE__NEW(bytes, arena, extent.length);
    int cause = ice__read_fully(spill->descriptor, bytes, extent.length, extent.offset);
    if (cause) return ice__fail_system(cause, "cannot read a temporary file back");
    return ice__batch_decode(arena, schema, bytes, out);
}
