#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

#include "base/common.h"

ice_error *ice__out_of_memory(void) {
    static const ice_error error = {
        .status = ICE_MEMORY,
        .is_static = true,
        .text = "out of memory: the work needs more than memory_limit, or the machine, allows"};
    return (ice_error *)&error;
}

ice_error *ice__wrong_guess(void) {
    static const ice_error error = {.status = ICE_MALFORMED,
                                    .wrong_guess = true,
                                    .is_static = true,
                                    .text = "a file's column types changed while it was read"};
    return (ice_error *)&error;
}

/* The text is the formatted part and then, if there is one, ": " and the cause. */
static ICE__PRINTF(3, 0) ice_error *make_error(ice_status status, const char *cause,
                                               const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    if (length < 0) return ice__out_of_memory();

    size_t size = (size_t)length + (cause ? strlen(cause) + 2 : 0) + 1;
    ice_error *error = malloc(sizeof *error + size);
    ICE__NEED(error);
    char *text = (char *)(error + 1);
    (void)vsnprintf(text, size, format, arguments);
    if (cause) (void)snprintf(text + length, size - (size_t)length, ": %s", cause);
    *error = (ice_error){.status = status, .text = text};
    return error;
}

ice_error *ice__fail(ice_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    ice_error *error = make_error(status, NULL, format, arguments);
    va_end(arguments);
    return error;
}

ice_error *ice__fail_system(int errno_value, const char *format, ...) {
    char cause[128];
    uv_strerror_r(uv_translate_sys_error(errno_value), cause, sizeof cause);
    va_list arguments;
    va_start(arguments, format);
    ice_error *error = make_error(ICE_IO, cause, format, arguments);
    va_end(arguments);
    return error;
}

ice_error *ice__error_in(ice_error *error, const char *format, ...) {
    if (!error || error->is_static) return error;
    va_list arguments;
    va_start(arguments, format);
    ice_error *wider = make_error(error->status, error->text, format, arguments);
    va_end(arguments);
    ice_error_free(error);
    return wider;
}

ice_error *ice__error_copy(const ice_error *error) {
    if (!error || error->is_static) return (ice_error *)error;
    return ice__fail(error->status, "%s", error->text);
}

ice_status ice_error_status(const ice_error *error) { return error ? error->status : ICE_OK; }

const char *ice_error_text(const ice_error *error) { return error ? error->text : ""; }

void ice_error_free(ice_error *error) {
    if (error && !error->is_static) free(error);
}
