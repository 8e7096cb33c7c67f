/* Decoding: a file's bytes pass through a decompressor and iconv into a spool. */
#include "io/bytes/decode.h"

#include <errno.h>
#include <iconv.h>

#include "base/ascii.h"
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
    ice__spooled *beginning; /* NULL if the whole was decoded at once */
    _Atomic(ice__spooled *) whole;
    double share; /* of the beginning */
    atomic_bool ran_out;
} decoded_file;

/* One pass from the start of the file. */
typedef struct decoder {
    decoded_file *file;
    ice__worker *worker;
    ice__spooled *text;
    ice__decompressor decompressor;
    iconv_t converter;
    char *block, *decompressed, *converted;
    size_t block_bytes;
    char *unconverted; /* the start of a character that a block cut, then the next block */
    size_t unconverted_length;
    bool wants_whole, stopped_early;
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
        if (ice__casecmp(name, known[i].name) != 0) continue;
        *out = known[i].iconv_name;
        return NULL;
    }
    return ice__fail(ICE_INVALID, "encoding= takes utf-8, latin-1, cp1252 or utf-16, not \"%s\"",
                     name);
}

static ice_error *store(decoder *self, const char *bytes, size_t length) {
    return ice__spooled_append(self->text, self->worker->run, bytes, length);
}

static ice_error *fail_to_convert(const decoder *self) {
    return ice__fail_in_text(
        &self->text->file, self->text->file.size,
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

/* The text goes to a temporary file, so a small file of repeats could fill the disk. Real tables
 * shrink to a twentieth or so, and gzip's best is a thousandth. */
static ice_error *check_growth(const decoder *self, uint64_t consumed) {
    enum { UNQUESTIONED_GIB = 1, MOST_GROWTH = 800 };
    uint64_t size = self->text->file.size;
    if (size <= (uint64_t)UNQUESTIONED_GIB << 30 || size / MOST_GROWTH <= consumed) return NULL;
    return ice__fail(ICE_UNSUPPORTED,
                     "%s decompresses to over %d GiB and over %d times its size; if that is meant, "
                     "decompress it first",
                     self->file->origin->name, UNQUESTIONED_GIB, MOST_GROWTH);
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
            ICE__TRY(check_growth(self, end - in.left));
            self->stopped_early = !self->wants_whole && self->text->file.size >= BEGINNING_BYTES &&
                                  end - in.left < origin->size;
            if (self->stopped_early) {
                self->file->share = (double)(end - in.left) / (double)origin->size;
                return NULL;
            }
        }
    }
    return check_end(self);
}

static ice_error *run_decoder(decoder *self) {
    ice__arena *scratch = &self->worker->scratch;
    const decoded_file *file = self->file;
    self->block_bytes = !file->origin->distant ? BLOCK_BYTES
                        : self->wants_whole    ? DISTANT_BLOCK_BYTES
                                               : BEGINNING_BYTES;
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

/* Of two queries that complete a text at once, the first to finish gives it to both. */
static void keep_text(decoded_file *file, ice__spooled *text, bool is_whole) {
    ice__spooled *none = NULL;
    uint64_t size = text->file.size;
    if (!is_whole)
        file->beginning = text;
    else if (!atomic_compare_exchange_strong(&file->whole, &none, text))
        ice__file_release(&text->file);
    file->file.size = size;
}

static ice_error *decode(ice__worker *worker, decoded_file *file, ice__spool *spool,
                         bool wants_whole) {
    decoder self = {file, worker, .decompressor = {file->compression}, .wants_whole = wants_whole};
    ICE__NEED(self.text = ice__spooled_new(spool, file->file.path, file->file.name));
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    ice_error *error = run_decoder(&self);
    if (error)
        ice__file_release(&self.text->file);
    else
        keep_text(file, self.text, !self.stopped_early);
    ice__arena_rewind(&worker->scratch, mark);
    ice__decompressor_free(&self.decompressor);
    return error;
}

static ice_error *read_decoded(ice__file *file, uint64_t offset, size_t length, char *out) {
    decoded_file *self = (decoded_file *)file;
    if (offset + length == file->size) self->ran_out = true;
    ice__spooled *whole = self->whole;
    return ice__file_read(whole ? &whole->file : &self->beginning->file, offset, length, out);
}

static void close_decoded(ice__file *file) {
    decoded_file *self = (decoded_file *)file;

    ice__file_release(self->origin);
    ice__file_release((ice__file *)self->beginning);
    ice__file_release((ice__file *)self->whole);
}

static const ice__file_class decoded_class = {.read = read_decoded, .close = close_decoded};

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
    self->origin = ice__file_retain(origin);
    self->encoding = encoding;
    self->compression = compression;
    return ice__file_deliver(&self->file,
                             decode(worker, self, spool, origin->size <= BEGINNING_BYTES), out);
}

double ice__text_share(const ice__file *text) {
    const decoded_file *self = (const decoded_file *)text;
    if (text->methods != &decoded_class) return 1;
    const ice__spooled *whole = self->whole;
    return whole && whole->file.size == text->size ? 1 : self->share;
}

bool ice__text_ran_out(const ice__file *text) {
    return ice__text_share(text) < 1 && ((const decoded_file *)text)->ran_out;
}

ice_error *ice__text_complete(ice__worker *worker, ice__file *text, ice__spool *spool) {
    return ice__text_share(text) < 1 ? decode(worker, (decoded_file *)text, spool, true) : NULL;
}
