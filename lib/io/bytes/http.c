/* Files behind http(s) URLs: read by ranges, or downloaded if the server has no ranges. */
#include <time.h>
#include <unistd.h>

#include "io/bytes/request.h"
#include "io/bytes/spool.h"

enum { MAX_IDLE_HANDLES = 16 };

typedef struct http_file {
    ice__file file;
    char *url;
    ice__curl curl;
    ice__response opened;
    ice__spooled *download; /* unless it is read by ranges */

    /* Sessions with open connections, which a forked child must not use. */
    ice__http_session idle[MAX_IDLE_HANDLES];
    size_t idle_count;
    pid_t process;
} http_file;

static ice__http_session take_session(http_file *self) {
    ice__http_session session = {0};
    uv_mutex_lock(&self->file.lock);
    if (self->idle_count && self->process == getpid()) session = self->idle[--self->idle_count];
    uv_mutex_unlock(&self->file.lock);
    return session;
}

static void put_session(http_file *self, ice__http_session session) {
    curl_socket_t socket = CURL_SOCKET_BAD;
    self->curl.easy_getinfo(session.handle, CURLINFO_ACTIVESOCKET, &socket);
    uv_mutex_lock(&self->file.lock);
    bool kept = socket != CURL_SOCKET_BAD && ice__few_descriptors(socket) &&
                self->idle_count < MAX_IDLE_HANDLES && self->process == getpid();
    if (kept) self->idle[self->idle_count++] = session;
    uv_mutex_unlock(&self->file.lock);
    if (!kept) ice__http_session_end(&self->curl, session);
}

static ice_error *get(http_file *self, ice__http_request *request) {
    request->url = self->url;
    request->name = self->file.name;
    ice__http_session session = take_session(self);
    ice_error *error = ice__http_get(&self->curl, &session, request);
    put_session(self, session);
    return error;
}

static bool same_version(const ice__response *a, const ice__response *b) {
    return a->size == b->size && a->modified == b->modified && ice__digest_equal(a->tag, b->tag);
}

/* By the server's clock; -1 if it does not say when the file changed. */
static int64_t quiet_seconds(const ice__response *response) {
    int64_t now = response->date >= 0 ? response->date : time(NULL);
    return response->modified < 0 ? -1 : ICE__MAX(now - response->modified, 0);
}

/* Many servers make even a strong tag from the size and the second of the last change. */
static bool has_settled(const ice__response *response) {
    if (response->modified >= 0) return quiet_seconds(response) >= ICE__SETTLING_SECONDS;
    return response->has_tag && !response->weak_tag;
}

/* ---- Reading --------------------------------------------------------------------------------- */

typedef struct range_request {
    ice__http_request request;
    http_file *file;
    char *out;
    uint64_t filled;
} range_request;

/* A server may send more than was asked for, even the whole file. */
static ice_error *take_range(ice__http_request *request, uint64_t position, const char *bytes,
                             size_t length, bool *enough) {
    range_request *self = (range_request *)request;
    const ice__response *response = &request->response;
    if (!same_version(response, &self->file->opened)) return ice__fail_rewritten(&self->file->file);
    uint64_t start = (uint64_t)response->first_byte + position, end = start + length;
    uint64_t wanted = request->offset + self->filled,
             wanted_end = request->offset + request->length;
    if (response->first_byte >= 0 && start <= wanted && wanted < end) {
        size_t count = ICE__MIN(end, wanted_end) - wanted;
        memcpy(self->out + self->filled, bytes + (wanted - start), count);
        self->filled += count;
    }
    *enough = response->first_byte < 0 || end > wanted_end;
    return NULL;
}

static ice_error *read_http(ice__file *file, uint64_t offset, size_t length, char *out) {
    http_file *self = (http_file *)file;
    if (self->download) return ice__file_read(&self->download->file, offset, length, out);
    /* It may also send less. */
    for (size_t done = 0; done < length;) {
        range_request range = {
            {.offset = offset + done, .length = length - done, .take = take_range},
            self,
            out + done};
        ICE__TRY(get(self, &range.request));
        if (range.request.response.status == 416) return ice__fail_rewritten(file);
        if (!range.filled)
            return ice__fail(ICE_IO, "cannot read %s: the server sent the wrong range", file->name);
        done += range.filled;
    }
    return NULL;
}

/* ---- Opening --------------------------------------------------------------------------------- */

/* Asks for the first byte. HEAD would do, but a signed URL is good for one method only. */
typedef struct probe {
    ice__http_request request;
    http_file *downloading; /* if the whole file should be kept when it comes instead */
} probe;

static ice_error *take_probe(ice__http_request *request, uint64_t position, const char *bytes,
                             size_t length, bool *enough) {
    http_file *file = ((probe *)request)->downloading;
    if (!file || request->response.status == 206) {
        *enough = position + length > request->length;
        return NULL;
    }
    if (!position) {
        ice__file_release((ice__file *)file->download);
        ICE__NEED(file->download = ice__spooled_new(NULL, file->file.path, file->file.name));
    }
    return ice__spooled_append(file->download, request->worker->run, bytes, length);
}

static bool http_stands(ice__file *file) {
    http_file *self = (http_file *)file;
    if (!file->cacheable) return false;
    probe asked = {{.length = 1, .take = take_probe}};
    ice_error *error = get(self, &asked.request);
    const ice__response *now = &asked.request.response;
    bool stands = !error && same_version(now, &self->opened) &&
                  (!file->hashed || has_settled(now) == file->settled);
    ice_error_free(error); /* opening it again will tell */
    return stands;
}

static void close_http(ice__file *file) {
    http_file *self = (http_file *)file;
    /* In a child, closing a connection in good order would close the parent's. */
    while (self->idle_count && self->process == getpid())
        ice__http_session_end(&self->curl, self->idle[--self->idle_count]);
    ice__file_release((ice__file *)self->download);
    ice__free(self->url);
}

static const ice__file_class http_class = {read_http, http_stands, close_http};

static ice_error *take_size(http_file *self) {
    ice__file *file = &self->file;
    const ice__response *response = &self->opened;
    if (response->status != 200 || response->size == 0) {
        ice__file_release((ice__file *)self->download); /* of an attempt that broke off */
        self->download = NULL;
    }
    file->distant = response->status == 206;
    if (file->distant && response->size < 0)
        return ice__fail(ICE_IO, "cannot read %s: the server does not tell its size", file->name);
    /* Only an empty file lacks a first byte. */
    file->size = file->distant    ? (uint64_t)response->size
                 : self->download ? self->download->file.size
                                  : 0;
    return NULL;
}

static ice_error *open_url(ice__worker *worker, http_file *self, const char *url) {
    ice__file *file = &self->file;
    ICE__TRY(ice__curl_find(&self->curl));
    ICE__NEED(self->url = ice__copy_text(url));

    self->process = getpid();
    probe asked = {{.length = 1, .take = take_probe, .worker = worker}, self};
    ICE__TRY(get(self, &asked.request));
    const ice__response *response = &asked.request.response;
    self->opened = *response;
    ICE__TRY(take_size(self));

    /* The file's path lacks the user and the query, either of which may choose other contents. */
    ice__digest_text(&file->stamp, url);
    ice__digest_add(&file->stamp, response->tag);
    ice__digest_number(&file->stamp, (uint64_t)response->modified);
    file->cacheable = response->has_tag || response->modified >= 0;
    file->hashed = file->cacheable && worker->run->settings.hash_reads;
    file->settled = file->hashed && has_settled(response);
    file->young = response->modified >= 0 && quiet_seconds(response) <= ICE__YOUNG_SECONDS;
    return NULL;
}

ice_error *ice__http_open(ice__worker *worker, const char *url, const char *name, ice__file **out) {
    http_file *self = ice__file_new(&http_class, sizeof *self, name, name);
    ICE__NEED(self);
    return ice__file_deliver(&self->file, open_url(worker, self, url), out);
}
