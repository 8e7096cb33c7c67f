#include "base/stack.h"

#include <pthread.h>

/* Any thread has this much, and asking the system is slow on the first one. */
#define TRIFLE ((size_t)32 << 10)
/* For the kernels and libraries at the bottom of a recursion. */
#define RESERVE ((size_t)96 << 10)

/* SIZE_MAX if nothing is known, as on a coroutine's own stack. */
static size_t room_left(void) {
    static _Thread_local void *lowest;
    static _Thread_local size_t size;
    pthread_attr_t attributes;
    if (!size && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &lowest, &size);
        pthread_attr_destroy(&attributes);
    }
    size_t room = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)lowest;
    return room < size ? room : SIZE_MAX;
}

ice_error *ice__stack_check(size_t bytes) {
    if (bytes <= TRIFLE || room_left() >= bytes + RESERVE) return NULL;
    return ice__fail(ICE_UNSUPPORTED,
                     "a plan this deep needs %zu KiB of stack, and this thread has %zu KiB left",
                     (bytes + RESERVE) >> 10, room_left() >> 10);
}
