/* HTTP requests. Messages hold only libcurl's fixed phrases, since its longer ones quote URLs. */
#include "io/bytes/request.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/poll.h"

enum {
    ATTEMPTS = 4,
    TIMED_OUT_ATTEMPTS = 2,
    FIRST_PAUSE_MILLISECONDS = 50,
    DEFAULT_TIMEOUT_SECONDS = 15,
    MAX_REDIRECTS = 10,
    POLL_MILLISECONDS = 25
};

typedef struct transfer {
    ice__http_request *request;
    const ice__curl *curl;
    CURL *handle;
    uint64_t position;
    bool described, enough;
    ice_error *error;
} transfer;

static const char *header(const transfer *self, const char *name) {
    struct curl_header *found;
    return self->curl->easy_header(self->handle, name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK
               ? found->value
               : "";
}

/* The number that follows `mark` in the text, or -1. */
static int64_t number_after(const char *text, char mark) {
    const char *start = strchr(text, mark);
    return start && start[1] >= '0' && start[1] <= '9' ? strtoll(start + 1, NULL, 10) : -1;
}

static void describe(transfer *self) {
    const ice__curl *curl = self->curl;
    ice__response *out = &self->request->response;
    const char *range = header(self, "Content-Range");
    *out =
        (ice__response){.first_byte = number_after(range, ' '), .size = number_after(range, '/')};
    curl->easy_getinfo(self->handle, CURLINFO_RESPONSE_CODE, &out->status);
    if (out->status == 200) {
        curl_off_t size = -1;
        curl->easy_getinfo(self->handle, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &size);
        out->first_byte = 0;
        out->size = size;
    }
    out->modified = curl->getdate(header(self, "Last-Modified"), NULL);
    out->date = curl->getdate(header(self, "Date"), NULL);
    const char *tag = header(self, "ETag");
    out->has_tag = *tag;
    out->weak_tag = strncmp(tag, "W/", 2) == 0;
    out->tag = ice__digest_of(tag, strlen(tag));
    self->described = true;
}

static size_t on_body(char *bytes, size_t size, size_t count, void *context) {
    transfer *self = context;
    ice__http_request *request = self->request;
    if (!self->described) describe(self);
    if (request->response.status != 200 && request->response.status != 206) {
        self->enough = true;
        return 0;
    }
    self->error = request->take(request, self->position, bytes, size * count, &self->enough);
    self->position += size * count;
    return self->error || self->enough ? 0 : size * count;
}

static long timeout_seconds(void) {
    const char *given = getenv("ICEFOLD_HTTP_TIMEOUT");
    long seconds = given ? strtol(given, NULL, 10) : 0;
    return seconds > 0 ? ICE__MIN(seconds, 86400) : DEFAULT_TIMEOUT_SECONDS;
}

static bool configure(transfer *self) {
    const ice__http_request *request = self->request;
    const ice__curl *curl = self->curl;
    CURL *handle = self->handle;
    char range[48];
    (void)snprintf(range, sizeof range, "%llu-%llu", (unsigned long long)request->offset,
                   (unsigned long long)(request->offset + request->length - 1));
    bool secure = (request->url[4] | 0x20) == 's';
    const char *authorities = getenv("SSL_CERT_FILE");
    long timeout = timeout_seconds();
    return !(
        curl->easy_setopt(handle, CURLOPT_URL, request->url) ||
        curl->easy_setopt(handle, CURLOPT_RANGE, range) ||
        curl->easy_setopt(handle, CURLOPT_USERAGENT, "icefold/" ICE__VERSION) ||
        curl->easy_setopt(handle, CURLOPT_NOSIGNAL, 1L) ||
        curl->easy_setopt(handle, CURLOPT_FOLLOWLOCATION, 1L) ||
        curl->easy_setopt(handle, CURLOPT_MAXREDIRS, (long)MAX_REDIRECTS) ||
        curl->easy_setopt(handle, CURLOPT_PROTOCOLS_STR, secure ? "https" : "http,https") ||
        (authorities && *authorities && curl->easy_setopt(handle, CURLOPT_CAINFO, authorities)) ||
        curl->easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, timeout) ||
        curl->easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L) ||
        curl->easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, timeout) ||
        curl->easy_setopt(handle, CURLOPT_BUFFERSIZE, 256L << 10) ||
        curl->easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_body) ||
        curl->easy_setopt(handle, CURLOPT_WRITEDATA, self));
}

/* How many attempts an outcome is worth in all. */
static int attempts_for(CURLcode code, long status) {
    switch (code) {
    case CURLE_OK:
        return status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504)
                   ? ATTEMPTS
                   : 1;
    case CURLE_OPERATION_TIMEDOUT: return TIMED_OUT_ATTEMPTS;
    case CURLE_COULDNT_CONNECT:
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM: return ATTEMPTS;
    default: return 1;
    }
}

/* curl_easy_perform would look up from a silent server only once a second. */
static CURLcode perform(transfer *self, CURLM *driver) {
    const ice__curl *curl = self->curl;
    if (!configure(self) || curl->multi_add_handle(driver, self->handle)) return CURLE_FAILED_INIT;
    int running = 0;
    while (!curl->multi_perform(driver, &running) && running && !self->error &&
           !curl->multi_poll(driver, NULL, 0, POLL_MILLISECONDS, NULL))
        self->error = ice__poll_here();
    const CURLMsg *outcome = curl->multi_info_read(driver, &running);
    CURLcode code = outcome ? outcome->data.result : CURLE_ABORTED_BY_CALLBACK;
    curl->multi_remove_handle(driver, self->handle);
    return code;
}

static ice_error *pause_for(unsigned milliseconds) {
    for (unsigned done = 0; done < milliseconds; done += POLL_MILLISECONDS) {
        uv_sleep(POLL_MILLISECONDS);
        ICE__TRY(ice__poll_here());
    }
    return NULL;
}

void ice__http_session_end(const ice__curl *curl, ice__http_session session) {
    curl->easy_cleanup(session.handle);
    curl->multi_cleanup(session.driver);
}

ice_error *ice__http_get(const ice__curl *curl, ice__http_session *session,
                         ice__http_request *request) {
    /* The first of these also starts libcurl. */
    if (!session->handle) ICE__NEED(session->handle = curl->easy_init());
    if (!session->driver) ICE__NEED(session->driver = curl->multi_init());
    for (int attempt = 1;; attempt++) {
        transfer self = {request, curl, session->handle};
        CURLcode code = perform(&self, session->driver);
        ICE__TRY(self.error);
        if (self.enough) code = CURLE_OK;
        if (!self.described) describe(&self);
        long status = request->response.status;
        if (code == CURLE_OK && (status == 200 || status == 206 || status == 416)) return NULL;
        if (attempt < attempts_for(code, status)) {
            ICE__TRY(pause_for(FIRST_PAUSE_MILLISECONDS << 2 * (attempt - 1)));
            continue;
        }
        if (code != CURLE_OK)
            return ice__fail(ICE_IO, "cannot read %s: %s", request->name,
                             curl->easy_strerror(code));
        return ice__fail(ICE_IO, "cannot read %s: the server answered with status %ld",
                         request->name, status);
    }
}
