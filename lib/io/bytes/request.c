/* HTTP requests. Messages hold only libcurl's fixed phrases, since its longer ones quote URLs. */
#include "io/bytes/request.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    ATTEMPTS = 4,
    TIMED_OUT_ATTEMPTS = 2,
    FIRST_PAUSE_MILLISECONDS = 50,
    DEFAULT_TIMEOUT_SECONDS = 15,
    MAX_REDIRECTS = 10
};

typedef struct transfer {
    ice__http_request *request;
    const ice__curl *curl;
    CURL *handle;
    unsigned cancellations;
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

static int on_progress(void *context, curl_off_t expected, curl_off_t received, curl_off_t to_send,
                       curl_off_t sent) {
    (void)expected, (void)received, (void)to_send, (void)sent;
    transfer *self = context;
    const ice__http_request *request = self->request;
    if (!self->error && request->worker) self->error = ice__poll(request->worker);
    if (!self->error && request->cancellations && *request->cancellations != self->cancellations)
        self->error = ice__fail(ICE_CANCELLED, "the query was cancelled");
    return self->error != NULL;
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
        curl->easy_setopt(handle, CURLOPT_WRITEDATA, self) ||
        curl->easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, on_progress) ||
        curl->easy_setopt(handle, CURLOPT_XFERINFODATA, self) ||
        curl->easy_setopt(handle, CURLOPT_NOPROGRESS, 0L));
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

ice_error *ice__http_get(const ice__curl *curl, CURL *handle, ice__http_request *request) {
    unsigned cancellations = request->cancellations ? *request->cancellations : 0;
    for (int attempt = 1;; attempt++) {
        transfer self = {request, curl, handle, cancellations};
        CURLcode code = configure(&self) ? curl->easy_perform(handle) : CURLE_FAILED_INIT;
        ICE__TRY(self.error);
        if (self.enough) code = CURLE_OK;
        if (!self.described) describe(&self);
        long status = request->response.status;
        if (code == CURLE_OK && (status == 200 || status == 206 || status == 416)) return NULL;
        if (attempt < attempts_for(code, status)) {
            uv_sleep(FIRST_PAUSE_MILLISECONDS << 2 * (attempt - 1));
            continue;
        }
        if (code != CURLE_OK)
            return ice__fail(ICE_IO, "cannot read %s: %s", request->name,
                             curl->easy_strerror(code));
        return ice__fail(ICE_IO, "cannot read %s: the server answered with status %ld",
                         request->name, status);
    }
}
