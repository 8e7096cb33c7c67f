/* Errors are values: a function that can fail returns an ice_error, or NULL on success. */
#pragma once

#include "icefold.h"

#define ICE__MUST_USE __attribute__((warn_unused_result))
#define ICE__PRINTF(format_at, args_at) __attribute__((format(printf, format_at, args_at)))

struct ice_error {
    ice_status status;
    bool wrong_guess; /* a value did not fit its column's guessed type: confirm, then rerun */
    bool is_static;
    const char *text;
};

/* Makes an error. If even that needs more memory than there is, the error says so instead. */
ICE__MUST_USE ICE__PRINTF(2, 3)
    __attribute__((returns_nonnull)) ice_error *ice__fail(ice_status status, const char *format,
                                                          ...);
/* An ICE_IO error: the text, a colon, and the system's words for `errno_value`. */
ICE__MUST_USE ICE__PRINTF(2, 3)
    __attribute__((returns_nonnull)) ice_error *ice__fail_system(int errno_value,
                                                                 const char *format, ...);
ICE__MUST_USE __attribute__((returns_nonnull)) ice_error *ice__out_of_memory(void);
/* What a scan returns when it meets a value that its column's guessed type cannot hold. */
ICE__MUST_USE __attribute__((returns_nonnull)) ice_error *ice__wrong_guess(void);

/* Puts "context: " before an error's text. Takes over `error`; NULL stays NULL. */
ICE__MUST_USE ICE__PRINTF(2, 3) ice_error *ice__error_in(ice_error *error, const char *format, ...);
ICE__MUST_USE ice_error *ice__error_copy(const ice_error *error);

/* Returns from the enclosing function if `call` fails. */
#define ICE__TRY(call)                                                                             \
    do {                                                                                           \
        ice_error *ice__failure = (call);                                                          \
        if (__builtin_expect(ice__failure != NULL, 0)) return ice__failure;                        \
    } while (0)

/* Returns from the enclosing function if an allocation gave NULL. */
#define ICE__NEED(pointer)                                                                         \
    do {                                                                                           \
        if (__builtin_expect((pointer) == NULL, 0)) return ice__out_of_memory();                   \
    } while (0)
