/* Windows of text for the parser, and errors from its faults. */
#include "io/json/reader.h"

#include "column/utf8.h"
#include "io/text.h"

enum {
    WINDOW_BYTES_PER_ROW = 96, /* of a batch: text and values then stay in a core's own cache */
    MAX_ROW_BYTES = 1 << 30,
    /* A token that the end of the window cut short is found at fault within this many bytes. */
    LONGEST_TOKEN = 16,
    EXCERPT_BYTES = 24
};

typedef struct reading {
    ice__json_reader *reader;
    ice__worker *worker;
    ice__file *file;
    uint64_t next, end; /* `next` is the start of a row, unless nothing has been read */
    const ice__json_kernels *kernels;
    bool begun;
    bool not_utf8; /* the window stops at such bytes */
} reading;

void ice__json_reader_init(ice__json_reader *reader, ice__memory *memory) {
    *reader = (ice__json_reader){.parser.arena.memory = memory};
}

void ice__json_reader_free(ice__json_reader *reader) {
    ice__arena_free(&reader->parser.arena);
    ice__free(reader->buffers);
    reader->buffers = NULL;
    reader->capacity = 0;
}

/* The buffers are a margin, the text, its unescaped twin and two bitmaps, each with a margin. */
static ice_error *make_room(ice__json_reader *reader, size_t length) {
    if (length + ICE__JSON_MARGIN <= reader->capacity) return NULL;
    size_t capacity = ice__round_up(ICE__MAX(length + ICE__JSON_MARGIN, reader->capacity * 2), 64);
    ice__free(reader->buffers);
    reader->buffers = ice__alloc(reader->parser.arena.memory,
                                 2 * (ICE__JSON_MARGIN + capacity + capacity / 8), 1);
    reader->capacity = reader->buffers ? capacity : 0;
    ICE__NEED(reader->buffers);
    return NULL;
}

/* Ends the text with zeros and marks it from `first` on. True if that part is all ASCII. */
static bool mark_text(const reading *self, char *text, size_t first, size_t length) {
    ice__json_parser *parser = &self->reader->parser;
    size_t capacity = self->reader->capacity, block = first / 64;
    uint64_t *stops = (uint64_t *)(text + 2 * capacity), *non_digits = stops + capacity / 64;
    parser->end = memset(text + length, 0, ICE__JSON_MARGIN);
    parser->stops = (uintptr_t)stops - (uintptr_t)text / 8;
    parser->non_digits = (uintptr_t)non_digits - (uintptr_t)text / 8;
    return self->kernels->mark(text + 64 * block, (length + ICE__JSON_MARGIN) / 64 - block,
                               stops + block, non_digits + block);
}

static ice_error *fill_window(reading *self, size_t length) {
    ice__json_reader *reader = self->reader;
    ice__json_parser *parser = &reader->parser;
    ICE__TRY(make_room(reader, length));
    char *text = reader->buffers + ICE__JSON_MARGIN;
    text += -(uintptr_t)text % 64;
    ICE__TRY(ice__file_read(self->file, self->next, length, text));
    parser->ascii = mark_text(self, text, 0, length);
    size_t valid = parser->ascii
                       ? length
                       : ice__utf8_valid_length(self->worker->run->settings.isa, text, length);
    if (valid < length) mark_text(self, text, valid, valid);

    bool is_last = self->next + length == ice__file_size(self->file);
    self->not_utf8 = valid < length && (is_last || length - valid >= 4);
    parser->text = text;
    parser->offset = self->next;
    parser->at_file_end = is_last && valid == length;
    parser->unescaped = text + reader->capacity;
    return NULL;
}

/* Parses the window up to a fault, or up to the end of the stretch. */
static ice_error *parse_window(reading *self) {
    ice__json_reader *reader = self->reader;
    ice__json_parser *parser = &reader->parser;
    const ice__json_kernels *kernels = self->kernels;
    const char *at = self->begun ? parser->text : kernels->first_row(parser, parser->text);
    if (!at) return NULL;
    self->begun = true;
    const char *stop =
        parser->text + ICE__MIN(self->end - parser->offset, (uint64_t)(parser->end - parser->text));
    do {
        at = kernels->parse_rows(parser, at, stop);
        uint64_t next = parser->offset + (uint64_t)(at - parser->text);
        if (!reader->is_sample) self->worker->run->bytes_parsed += next - self->next;
        self->next = next;
        ice_error *error = reader->take_rows(reader, self->worker, self->next);
        parser->rows = 0;
        ICE__TRY(error);
    } while (at < stop && !parser->fault.at);
    return NULL;
}

/* The length of the text to quote from `at`: within its line, and of whole characters. */
static int excerpt_length(const char *at) {
    int length = 0;
    while ((unsigned char)at[length] >= ' ' &&
           (length < EXCERPT_BYTES || (at[length] & 0xC0) == 0x80))
        length++;
    return length;
}

static ice_error *explain_fault(const reading *self) {
    const ice__json_parser *parser = &self->reader->parser;
    ice__json_fault fault = parser->fault;
    if (fault.error && fault.error->status != ICE_UNSUPPORTED) return fault.error;
    uint64_t place = self->next;
    if (fault.between_rows && fault.at < parser->end)
        place = parser->offset + (uint64_t)(fault.at - parser->text);
    if (fault.error) {
        ice_error *error = ice__fail_in_text(self->file, place, "%s", fault.error->text);
        if (error->status == ICE_MALFORMED) error->status = ICE_UNSUPPORTED;
        ice_error_free(fault.error);
        return error;
    }
    if (fault.key)
        return ice__fail_in_text(self->file, place, "the key \"%s\" %s", fault.key, fault.cause);
    if (fault.at >= parser->end && self->not_utf8) return ice__fail_not_utf8(self->file, place);
    if (fault.at + strspn(fault.at, " \t\r\n") >= parser->end && parser->at_file_end)
        return ice__fail_in_text(self->file, place, "the file is cut off: %s",
                                 fault.between_rows ? fault.cause : "this row does not end");
    const char *at = fault.at;
    while ((*at & 0xC0) == 0x80) at--;
    int length = excerpt_length(at);
    return ice__fail_in_text(self->file, place, "not JSON: %s%s%.*s", fault.cause,
                             length ? ", at: " : "", length, at);
}

static ice_error *read_window(reading *self, size_t length) {
    ice__json_parser *parser = &self->reader->parser;
    parser->fault = (ice__json_fault){0};
    ICE__TRY(fill_window(self, length));
    if (parser->text == parser->end && self->not_utf8)
        return ice__fail_not_utf8(self->file, self->next);
    ice_error *error = parse_window(self);
    if (!error && parser->fault.at &&
        (parser->at_file_end || self->not_utf8 || parser->end - parser->fault.at > LONGEST_TOKEN))
        return explain_fault(self);
    ice_error_free(parser->fault.error);
    return error;
}

ice_error *ice__json_read(ice__json_reader *reader, ice__worker *worker, const ice__part *part,
                          ice__json_stretch stretch, uint64_t *stop) {
    reading self = {reader,
                    worker,
                    part->file,
                    stretch.start,
                    stretch.end,
                    ICE__FOR_ISA(ice__json, worker->run->settings.isa),
                    .begun = stretch.start > part->start};
    size_t usual = worker->run->settings.batch_rows * WINDOW_BYTES_PER_ROW, too_short = 0;
    while (self.next < self.end) {
        ICE__TRY(ice__poll(worker));
        if (too_short >= MAX_ROW_BYTES)
            return ice__fail_in_text(part->file, self.next, "a row is longer than 1 GiB");
        uint64_t start = self.next;
        /* A row is known to have ended once the next has begun. */
        uint64_t length = ICE__MIN(usual, self.end - start + 1);
        if (too_short) length = ICE__MIN(ICE__MAX(too_short * 2, usual / 16), MAX_ROW_BYTES);
        length = ICE__MIN(length, ice__file_size(part->file) - start);
        ICE__TRY(read_window(&self, length));
        too_short = self.next == start ? length : 0;
    }
    *stop = self.next;
    return NULL;
}
