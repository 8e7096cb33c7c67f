/* Decoding: a file's bytes pass through a decompressor and iconv into a spool. */
#include "io/bytes/decode.h"

#include <errno.h>
#include <iconv.h>
#include <strings.h>

#include "io/bytes/compression.h"
#include "io/text.h"

enum {
    BLOCK_BYTES = 256 << 10,
    DISTANT_BLOCK_BYTES = 8 << 20,
    /* Enough for a format's sample. A smaller file is not worth decoding twice. */
    BEGINNING_BYTES = 1280 << 10,
    LONGEST_CHARACTER = 4
};

typedef struct decoded_file {
    ice__file file;
    ice__file *origin;
    const char *encoding;
    ice__compression compression;
    ice__spooled *text;
    _Atomic double share;
    atomic_bool ran_out;
    uv_mutex_t decoding;
} decoded_file;

/* One pass from the start of the file. */
typedef struct decoder {
    decoded_file *file;
    ice__worker *worker;
    ice__decompressor decompressor;
    iconv_t converter;
    char *block, *decompressed, *converted;
    size_t block_bytes;
    char *unconverted; /* the start of a character that a block cut, then the next block */
    size_t unconverted_length;
    uint64_t produced, enough;
} decoder;

ice_error *ice__encoding_find(const char *name, const char **out) {
    static const struct {
        const char *name, *iconv_name;
    } known[] = {{"utf-8", NULL},          {"utf8", NULL},
                 {"utf-8-sig", NULL},      {"latin-1", "ISO-8859-1"},
                 {"latin1", "ISO-8859-1"}, {"iso-8859-1", "ISO-8859-1"},
                 {"cp1252", "CP1252"},     {"windows-1252", "CP1252"},
                 {"utf-16", "UTF-16"},     {"utf16", "UTF-16"}};
    *out = NULL;
    if (!name) return NULL;
    for (size_t i = 0; i < ICE__COUNT(known); i++) {
        if (strcasecmp(name, known[i].name) != 0) continue;
        *out = known[i].iconv_name;
        return NULL;
    }
    return ice__fail(ICE_INVALID, "encoding= takes utf-8, latin-1, cp1252 or utf-16, not \"%s\"",
                     name);
}

/* Keeps what an earlier pass has not. */
static ice_error *store(decoder *self, const char *bytes, size_t length) {
    ice__spooled *text = self->file->text;
    size_t known = ICE__MIN(text->file.size - self->produced, length);
    self->produced += length;
    return ice__spooled_append(text, self->worker->run, bytes + known, length - known);
}

static ice_error *fail_to_convert(const decoder *self) {
    return ice__fail_in_text(
        &self->file->text->file, self->produced,
        "the text is not %s; name its encoding with encoding=", self->file->encoding);
}

static ice_error *convert(decoder *self, const char *bytes, size_t length) {
    memcpy(self->unconverted + self->unconverted_length, bytes, length);
    ice__flow in = {self->unconverted, self->unconverted_length + length};
    for (int failure = E2BIG; failure == E2BIG;) {
        ice__flow out = {self->converted, BLOCK_BYTES};
        size_t result = iconv(self->converter, &in.next, &in.left, &out.next, &out.left);
        failure = result == (size_t)-1 ? errno : 0;
        ICE__TRY(store(self, self->converted, BLOCK_BYTES - out.left));
        if (failure == EILSEQ) return fail_to_convert(self);
    }
    memmove(self->unconverted, in.next, in.left);
    self->unconverted_length = in.left;
    return NULL;
}

/* Decodes some of `in`, which ends at the byte `end` of the file. Sets `more` unless it is done. */
static ice_error *decode_some(decoder *self, ice__flow *in, uint64_t end, bool *more) {
    const char *bytes = in->next;
    size_t length = ICE__MIN(in->left, BLOCK_BYTES);
    if (self->file->compression) {
        ice__flow out = {self->decompressed, BLOCK_BYTES};
        ice_error *error = ice__decompress(&self->decompressor, in, &out);
        if (error)
            return ice__error_in(error, "%s, near byte %llu", self->file->file.name,
                                 (unsigned long long)(end - in->left));
        bytes = self->decompressed;
        length = BLOCK_BYTES - out.left;
        *more = !out.left;
    } else {
        *in = (ice__flow){in->next + length, in->left - length};
        *more = in->left;
    }
    return (self->file->encoding ? convert : store)(self, bytes, length);
}

static ice_error *check_end(const decoder *self) {
    if (self->decompressor.midway)
        return ice__fail(ICE_MALFORMED, "%s is truncated: its %s data breaks off at byte %llu",
                         self->file->file.name,
                         self->file->compression == ICE__GZIP ? "gzip" : "zstd",
                         (unsigned long long)self->file->origin->size);
    return self->unconverted_length ? fail_to_convert(self) : NULL;
}

static ice_error *decode_blocks(decoder *self) {
    ice__file *origin = self->file->origin;
    for (uint64_t end = 0; end < origin->size;) {
        ice__flow in = {self->block, ICE__MIN(origin->size - end, self->block_bytes)};
        ICE__TRY(ice__file_read(origin, end, in.left, in.next));
        end += in.left;
        for (bool more = true; more;) {
            ICE__TRY(ice__poll(self->worker));
            ICE__TRY(decode_some(self, &in, end, &more));
            if (self->produced >= self->enough && end - in.left < origin->size) {
                self->file->share = (double)(end - in.left) / (double)origin->size;
                return NULL;
            }
        }
    }
    ICE__TRY(check_end(self));
    self->file->file.size = self->produced;
    self->file->share = 1;
    return NULL;
}

static ice_error *run_decoder(decoder *self) {
    ice__arena *scratch = &self->worker->scratch;
    const decoded_file *file = self->file;
    self->block_bytes = !file->origin->distant            ? BLOCK_BYTES
                        : self->enough == BEGINNING_BYTES ? BEGINNING_BYTES
                                                          : DISTANT_BLOCK_BYTES;
    ICE__NEW(self->block, scratch, self->block_bytes);
    if (file->compression) ICE__NEW(self->decompressed, scratch, BLOCK_BYTES);
    if (!file->encoding) return decode_blocks(self);

    ICE__NEW(self->unconverted, scratch, BLOCK_BYTES + LONGEST_CHARACTER);
    ICE__NEW(self->converted, scratch, BLOCK_BYTES);
    self->converter = iconv_open("UTF-8", file->encoding);
    if ((intptr_t)self->converter == -1)
        return ice__fail_system(errno, "cannot convert from %s", file->encoding);
    ice_error *error = decode_blocks(self);
    iconv_close(self->converter);
    return error;
}

static ice_error *decode(ice__worker *worker, decoded_file *file, uint64_t enough) {
    decoder self = {file, worker, .decompressor = {file->compression}, .enough = enough};
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    ice_error *error = run_decoder(&self);
    if (!error) file->file.size = self.produced;
    ice__arena_rewind(&worker->scratch, mark);
    ice__decompressor_free(&self.decompressor);
    return error;
}

static ice_error *read_decoded(ice__file *file, uint64_t offset, size_t length, char *out) {
    decoded_file *self = (decoded_file *)file;
    if (offset + length == file->size) self->ran_out = true;
    return ice__file_read(&self->text->file, offset, length, out);
}

static void close_decoded(ice__file *file) {
    decoded_file *self = (decoded_file *)file;
    if (!self->origin) return;
    uv_mutex_destroy(&self->decoding);
    ice__file_release(self->origin);
    ice__file_release((ice__file *)self->text);
}

static const ice__file_class decoded_class = {.read = read_decoded, .close = close_decoded};

static ice_error *begin(ice__worker *worker, decoded_file *self, ice__file *origin,
                        ice__spool *spool) {
    if (uv_mutex_init(&self->decoding) != 0) return ice__out_of_memory();
    self->origin = ice__file_retain(origin);
    ICE__NEED(self->text = ice__spooled_new(spool, origin->path, origin->name));
    return decode(worker, self, origin->size > BEGINNING_BYTES ? BEGINNING_BYTES : UINT64_MAX);
}

ice_error *ice__text_open(ice__worker *worker, ice__file *origin, const char *encoding,
                          ice__spool *spool, ice__file **out) {
    size_t stem_length;
    ice__compression compression = ice__compression_of(origin->path, &stem_length);
    /* Scans read in small pieces, and some twice, which a server would make slow. */
    if (!compression && !encoding && !origin->distant) {
        *out = ice__file_retain(origin);
        return NULL;
    }
    decoded_file *self = ice__file_new(&decoded_class, sizeof *self, origin->path, origin->name);
    ICE__NEED(self);
    self->encoding = encoding;
    self->compression = compression;
    return ice__file_deliver(&self->file, begin(worker, self, origin, spool), out);
}

double ice__text_share(const ice__file *text) {
    return text->methods == &decoded_class ? ((const decoded_file *)text)->share : 1;
}

bool ice__text_ran_out(const ice__file *text) {
    return ice__text_share(text) < 1 && ((const decoded_file *)text)->ran_out;
}

ice_error *ice__text_complete(ice__worker *worker, ice__file *text) {
    if (ice__text_share(text) == 1) return NULL;
    decoded_file *self = (decoded_file *)text;
    uv_mutex_lock(&self->decoding);
    ice_error *error = self->share < 1 ? decode(worker, self, UINT64_MAX) : NULL;
    uv_mutex_unlock(&self->decoding);
    return error;
}
