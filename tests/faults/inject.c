#include "inject.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"

static _Atomic fault_kind armed;
static atomic_size_t calls;
static size_t first_failure, last_failure;
static file_watcher *watcher;

void watch_files(file_watcher *given) { watcher = given; }

void arm_fault(fault_kind kind, size_t nth, bool lasting) {
    calls = 0;
    first_failure = nth;
    last_failure = lasting ? SIZE_MAX : nth;
    armed = kind;
}

bool disarm_fault(void) {
    armed = 0;
    return calls > first_failure;
}

/* A breakpoint on this function stops at the call that fails. */
static __attribute__((noinline)) bool strike(int cause) {
    errno = cause;
    return true;
}

static bool fails(fault_kind kind, int cause) {
    if (armed != kind) return false;
    size_t call = calls++;
    return call >= first_failure && call <= last_failure && strike(cause);
}

#define STAND_IN(type, name, parameters)                                                           \
    type real_##name parameters __asm__("__real_" #name);                                          \
    type stand_in_##name parameters __asm__("__wrap_" #name);                                      \
    type stand_in_##name parameters

#define ALLOCATOR(name, parameters, arguments)                                                     \
    STAND_IN(void *, name, parameters) {                                                           \
        return fails(NO_MEMORY, ENOMEM) ? NULL : real_##name arguments;                            \
    }

ALLOCATOR(malloc, (size_t size), (size))
ALLOCATOR(calloc, (size_t count, size_t size), (count, size))
/* Most of these calls never reach malloc, but on some input any of them does. */
ALLOCATOR(ice__alloc, (ice__memory * from, size_t count, size_t size), (from, count, size))
ALLOCATOR(ice__alloc_zeroed, (ice__memory * from, size_t count, size_t size), (from, count, size))
ALLOCATOR(ice__resize, (ice__memory * from, void *block, size_t count, size_t size),
          (from, block, count, size))
ALLOCATOR(ice__arena_alloc, (ice__arena * from, size_t count, size_t size), (from, count, size))
ALLOCATOR(ice__arena_zeroed, (ice__arena * from, size_t count, size_t size), (from, count, size))
ALLOCATOR(ice__arena_copy, (ice__arena * from, const void *items, size_t count, size_t size),
          (from, items, count, size))
ALLOCATOR(ice__arena_text, (ice__arena * from, const char *text, size_t length),
          (from, text, length))

STAND_IN(char *, ice__arena_format, (ice__arena * from, const char *format, ...)) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    char *copy = length < 0 ? NULL : stand_in_ice__arena_text(from, text, (size_t)length);
    free(text);
    return copy;
}

STAND_IN(ice_error *, ice__arena_defer,
         (ice__arena * arena, void (*cleanup)(void *), void *object)) {
    if (!fails(NO_MEMORY, ENOMEM)) return real_ice__arena_defer(arena, cleanup, object);
    cleanup(object);
    return ice__out_of_memory();
}

STAND_IN(ice_error *, ice__grow,
         (ice__memory * from, void *items, size_t *capacity, size_t needed, size_t size)) {
    return fails(NO_MEMORY, ENOMEM) ? ice__out_of_memory()
                                    : real_ice__grow(from, items, capacity, needed, size);
}

STAND_IN(void *, mmap64, (void *at, size_t size, int access, int flags, int file, off_t offset)) {
    return fails(NO_MEMORY, ENOMEM) ? MAP_FAILED
                                    : real_mmap64(at, size, access, flags, file, offset);
}

#define FILE_CALL(type, failure, name, parameters, arguments)                                      \
    STAND_IN(type, name, parameters) {                                                             \
        return fails(BROKEN_FILE, EIO) ? failure : real_##name arguments;                          \
    }

FILE_CALL(int, -1, mkostemp64, (char *pattern, int flags), (pattern, flags))
FILE_CALL(int, -1, stat64, (const char *path, struct stat *out), (path, out))
FILE_CALL(int, -1, fstat64, (int file, struct stat *out), (file, out))
FILE_CALL(int, -1, fstatat64, (int folder, const char *path, struct stat *out, int flags),
          (folder, path, out, flags))
FILE_CALL(int, -1, fdatasync, (int file), (file))
FILE_CALL(int, -1, link, (const char *from, const char *to), (from, to))
FILE_CALL(DIR *, NULL, opendir, (const char *path), (path))
FILE_CALL(struct dirent *, NULL, readdir64, (DIR * folder), (folder))

static bool change_fails(void) {
    if (fails(KILLED, 0)) raise(SIGKILL);
    return fails(BROKEN_FILE, EIO);
}

STAND_IN(int, open64, (const char *path, int flags, mode_t mode)) {
    bool is_broken = flags & O_CREAT ? change_fails() : fails(BROKEN_FILE, EIO);
    return is_broken ? -1 : real_open64(path, flags, mode);
}

STAND_IN(int, mkdir, (const char *path, mode_t mode)) {
    return change_fails() ? -1 : real_mkdir(path, mode);
}

STAND_IN(int, rename, (const char *from, const char *to)) {
    if (change_fails()) return -1;
    if (watcher) watcher(from, to);
    return real_rename(from, to);
}

/* No test loses power, so none need wait for the disk. */
STAND_IN(int, fsync, (int file)) {
    char link[32], path[PATH_MAX] = "";
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (watcher && readlink(link, path, sizeof path - 1) > 0) watcher(path, NULL);
    return change_fails() ? -1 : 0;
}

STAND_IN(int, sync_file_range, (int file, off_t at, off_t length, unsigned flags)) {
    (void)file, (void)at, (void)length, (void)flags;
    return 0;
}

STAND_IN(int, unlink, (const char *path)) {
    if (fails(KILLED, 0)) raise(SIGKILL);
    return real_unlink(path);
}

/* Every other partial transfer moves half of the bytes, and the rest move none. */
#define TRANSFER(name, writes, parameters, arguments)                                              \
    STAND_IN(ssize_t, name, parameters) {                                                          \
        static _Thread_local bool interrupted;                                                     \
        if (fails(BROKEN_FILE, EIO)) return -1;                                                    \
        if ((writes) && fails(KILLED, 0)) {                                                        \
            length /= 2;                                                                           \
            (void)!real_##name arguments;                                                          \
            raise(SIGKILL);                                                                        \
        }                                                                                          \
        if (fails(PARTIAL_FILE, EINTR)) {                                                          \
            if ((interrupted = !interrupted)) return -1;                                           \
            length -= length / 2;                                                                  \
        }                                                                                          \
        return real_##name arguments;                                                              \
    }

TRANSFER(read, false, (int file, void *to, size_t length), (file, to, length))
TRANSFER(pread64, false, (int file, void *to, size_t length, off_t at), (file, to, length, at))
TRANSFER(write, true, (int file, const void *from, size_t length), (file, from, length))
TRANSFER(pwrite64, true, (int file, const void *from, size_t length, off_t at),
         (file, from, length, at))
