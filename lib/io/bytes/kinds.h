/* The kinds of ice__file, and what file sets need of them beyond io/file.h. */
#pragma once

#include <sys/stat.h>
#include <uv.h>

#include "io/file.h"

/* File systems and servers keep coarse times, so a file that changed less than this long before it
 * was opened can change again under the same stamp. */
#define ICE__YOUNG_SECONDS 2
/* Attribute caches hide changes for longer, which matters when nothing is read at all. */
#define ICE__SETTLING_SECONDS 60

typedef struct ice__file_class {
    ice_error *(*read)(ice__file *self, uint64_t offset, size_t length, char *out);
    /* Whether opening the file again would tell nothing new. NULL if it cannot be opened again. */
    bool (*stands)(ice__file *self);
    void (*close)(ice__file *self);
    /* For a file that `may_settle`: makes sure that any later change moves the stamp, if it can. */
    bool (*sync)(ice__file *self);
} ice__file_class;

struct ice__file {
    const ice__file_class *methods;
    atomic_size_t references;
    char *name, *path;
    _Atomic uint64_t size;
    ice__digest stamp;
    bool hashed, cacheable, young;
    atomic_bool settled;
    /* Syncing takes a request to the disk, so it waits until more than the sample is read. */
    atomic_bool may_settle;
    bool distant;          /* each read is a request to a server */
    atomic_bool has_grown; /* a read has seen bytes past `size` */
    _Atomic enum { ICE__ENDING_UNSEEN, ICE__ENDS_A_LINE, ICE__ENDS_OPEN } ending;
    atomic_bool rewritten; /* it no longer has the bytes that it had */

    uv_mutex_t lock; /* of the ledger, and of whatever a kind changes */
    ice__read_record *records;
    size_t record_count, record_capacity;
};

/* Gives a zeroed struct of `size` bytes that starts with a file, or NULL. */
void *ice__file_new(const ice__file_class *methods, size_t size, const char *path,
                    const char *name);
/* The same in an arena, for a stand-in with another file's names whose class has only `read`. */
ICE__MUST_USE ice_error *ice__file_view(ice__arena *arena, const ice__file_class *methods,
                                        size_t size, const ice__file *original, uint64_t file_size,
                                        ice__file **out);
/* Reads without hashing, for bytes that are checked in some other way. */
ICE__MUST_USE ice_error *ice__file_peek(ice__file *file, uint64_t offset, size_t length, void *out);
/* Hands a new file to the caller, or after an error releases it. Returns `error`. */
ICE__MUST_USE ice_error *ice__file_deliver(ice__file *file, ice_error *error, ice__file **out);
/* Notes that the file has changed under a reader, and says so. */
ICE__MUST_USE ice_error *ice__fail_rewritten(ice__file *file);

/* Like ice__file_open, inside a task. `location` is an absolute path, or a URL. Call ice__file_rest
 * after the first few reads. */
ICE__MUST_USE ice_error *ice__file_open_at(ice__worker *worker, const char *location,
                                           const char *name, ice__file **out);
/* Whether a later query may go on using the file. */
bool ice__file_stands(ice__file *file);
static inline bool ice__file_is_pipe(const ice__file *file) { return !file->methods->stands; }

/* Whether a descriptor is worth keeping between reads. The system gives out the lowest free
 * number, so a high one shows that many are in use, by this library or by its host. */
static inline bool ice__few_descriptors(int descriptor) { return descriptor < 48; }

/* ---- Local files ----------------------------------------------------------------------------- */

ICE__MUST_USE ice_error *ice__local_open(ice__worker *worker, const char *path, const char *name,
                                         ice__file **out);
/* Ends the opening of any file that is not yet shared. A local one gives up its descriptor if many
 * are in use. */
void ice__file_rest(ice__file *file);
/* Makes a young local file that is not yet shared end at its last line break, if it has one near.
 */
ICE__MUST_USE ice_error *ice__file_drop_open_line(ice__file *file, ice__arena *scratch);
ICE__MUST_USE ice_error *ice__absolute_path(ice__arena *arena, const char *path, const char **out);

/* ---- URLs ------------------------------------------------------------------------------------ */

bool ice__is_url(const char *location);
/* A URL without its user, password, query and fragment. NULL when memory runs out. */
const char *ice__public_url(ice__arena *arena, const char *url);
ICE__MUST_USE ice_error *ice__http_open(ice__worker *worker, const char *url, const char *name,
                                        ice__file **out);
