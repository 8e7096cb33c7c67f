/* Makes the library's allocations and file operations fail on purpose. The linker puts a stand-in
 * before each function that meson.build lists, so the library itself has no hooks. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum fault_kind {
    NO_MEMORY = 1,
    BROKEN_FILE, /* an open, stat, read, write, sync or rename fails */
    KILLED, /* the process dies before it makes, syncs, moves or deletes a file, or amid a write */
    PARTIAL_FILE /* a read or write moves fewer bytes than asked, or a signal interrupts it */
} fault_kind;

/* Fails the nth such call from now, counting from 0, and if `lasting` every later one too. */
void arm_fault(fault_kind kind, size_t nth, bool lasting);
/* Stops that, and says whether any call was made to fail. */
bool disarm_fault(void);

/* Until it is given NULL, this hears of each sync and, with `to`, each rename. */
typedef void file_watcher(const char *path, const char *to);
void watch_files(file_watcher *given);
