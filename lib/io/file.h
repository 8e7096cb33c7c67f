/* One input file as it was when it was opened: a size, a stamp, and bytes to read at any offset.
 * Files are shared by threads and by the sources that follow one another. */
#pragma once

#include "base/digest.h"
#include "base/run.h"

typedef struct ice__file ice__file;

/* What the file system or the server says of a file. Equal stamps mean equal bytes only if the
 * earlier one had settled. */
typedef struct ice__stamp {
    uint64_t size;
    ice__digest rest; /* device, inode, mtime and ctime; or the ETag or Last-Modified */
} ice__stamp;

/* Opens a path or URL. A pipe is first copied to a temporary file. No descriptor is held between
 * reads once many files are open, so a glob may match any number. */
ICE__MUST_USE ice_error *ice__file_open(ice__run *run, const char *path, ice__file **out);
ice__file *ice__file_retain(ice__file *file);
void ice__file_release(ice__file *file); /* NULL is fine */

const char *ice__file_name(const ice__file *file); /* for messages: as given, less credentials */
const char *ice__file_path(const ice__file *file); /* absolute, less credentials */
uint64_t ice__file_size(const ice__file *file);    /* bytes appended since are not seen */
ice__stamp ice__file_stamp(const ice__file *file);
/* Whether the stamp may stand in for the contents. It has settled if reads are being hashed, and
 * the file had been quiet for 60 s, is not on tmpfs, and was synced before it was hashed. */
bool ice__file_settled(ice__file *file);
/* Says that this very stamp is known to have settled earlier, which spares the sync. */
void ice__file_trust(ice__file *file);
/* Whether its last byte is a newline. It is not read again if a hashed read or a note has told. */
ICE__MUST_USE ice_error *ice__file_ends_a_line(ice__file *file, bool *out);
void ice__file_note_ending(ice__file *file, bool ends_a_line);
/* Whether a result may be cached: not for a pipe, or a URL without a stamp. */
bool ice__file_cacheable(const ice__file *file);

/* Reads exactly `length` bytes, all within the size. A file that has shrunk is an error. With
 * settings.hash_reads, the range and its digest go into the file's ledger. */
ICE__MUST_USE ice_error *ice__file_read(ice__file *file, uint64_t offset, size_t length, void *out);

/* The same, but gives the digest of the bytes and leaves the ledger alone. */
ICE__MUST_USE ice_error *ice__file_digest(ice__file *file, uint64_t offset, size_t length,
                                          void *room, ice__digest *out);

/* A landmark is a hash of this many bytes from a newline on. */
#define ICE__LANDMARK_BYTES 256

static inline uint32_t ice__landmark_at(const char *newline) {
    return (uint32_t)ice__digest_of(newline, ICE__LANDMARK_BYTES).low | 1;
}

typedef struct ice__read_record {
    uint64_t offset, length;
    ice__digest digest;
    /* That of the range's first newline, by which it can be found if it moves; or 0. */
    uint32_t landmark, landmark_offset;
} ice__read_record;

/* Copies the ledger: each distinct range that was read, by offset. `consistent` is false if it
 * cannot vouch for one state of the file, because a range gave different bytes on two reads, the
 * file was rewritten meanwhile, or reads were not hashed. */
ICE__MUST_USE ice_error *ice__file_ledger(ice__file *file, ice__arena *arena,
                                          ice__read_record **records, size_t *count,
                                          bool *consistent);
