/* The functions of libcurl that are used. With the thirty libraries that it brings, loading it
 * takes longer than most small queries, so that waits for the first URL. */
#pragma once

#include <curl/curl.h>

#include "base/error.h"

#define ICE__CURL_FUNCTIONS(X)                                                                     \
    X(easy_cleanup)                                                                                \
    X(easy_getinfo)                                                                                \
    X(easy_header)                                                                                 \
    X(easy_init)                                                                                   \
    X(easy_setopt)                                                                                 \
    X(easy_strerror)                                                                               \
    X(getdate)                                                                                     \
    X(multi_add_handle)                                                                            \
    X(multi_cleanup)                                                                               \
    X(multi_info_read)                                                                             \
    X(multi_init)                                                                                  \
    X(multi_perform)                                                                               \
    X(multi_poll)                                                                                  \
    X(multi_remove_handle)

typedef struct ice__curl {
#define ICE__CURL_MEMBER(name) __typeof__(curl_##name) *name;
    ICE__CURL_FUNCTIONS(ICE__CURL_MEMBER)
} ice__curl;

ICE__MUST_USE ice_error *ice__curl_find(ice__curl *out);
