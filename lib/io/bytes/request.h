/* One GET through libcurl, with time-outs and retries. */
#pragma once

#include "io/bytes/kinds.h"
#include "io/bytes/libcurl.h"

/* What a response says of the file. Unknown numbers are -1. */
typedef struct ice__response {
    long status;
    int64_t first_byte, size; /* of the body within the file, and of the whole file */
    int64_t modified, date;   /* seconds since 1970, by the server's clock */
    bool has_tag, weak_tag;
    ice__digest tag;
} ice__response;

typedef struct ice__http_request {
    const char *url, *name; /* only the name may be shown */
    uint64_t offset, length;
    /* Takes the body of a response with status 200 or 206, a piece at a time; `position` starts at
     * 0 again on a retry. Sets `enough` to end the transfer early. */
    ice_error *(*take)(struct ice__http_request *self, uint64_t position, const char *bytes,
                       size_t length, bool *enough);
    /* Either may be NULL. */
    ice__worker *worker;
    const atomic_uint *cancellations;

    ice__response response;
} ice__http_request;

/* Fails unless the status is 200, 206 or 416. `handle` keeps its connection for the next call. */
ICE__MUST_USE ice_error *ice__http_get(const ice__curl *curl, CURL *handle,
                                       ice__http_request *request);
