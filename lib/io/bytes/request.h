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
    ice__worker *worker; /* for `take`, if it needs one */

    ice__response response;
} ice__http_request;

/* What keeps a connection open from one request to the next. Start with {0}. */
typedef struct ice__http_session {
    CURLM *driver;
    CURL *handle;
} ice__http_session;

void ice__http_session_end(const ice__curl *curl, ice__http_session session);

/* Fails unless the status is 200, 206 or 416. */
ICE__MUST_USE ice_error *ice__http_get(const ice__curl *curl, ice__http_session *session,
                                       ice__http_request *request);
