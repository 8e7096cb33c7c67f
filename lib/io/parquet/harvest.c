/* Gathers a leaf's values from its pages and its dictionary into a vector. */
#include "io/parquet/cursor.h"
#include "io/parquet/regrow.h"

/* Work on a dictionary's entries is worth keeping only if they are used this often on average. */
#define MIN_USES_OF_AN_ENTRY 4

static ice__arena *scratch_of(const ice__pq_cursor *cursor) {
    return &cursor->workspace->worker->scratch;
}

/* Decodes values that are not codes, and converts them to the leaf's type. */
static ice_error *read_typed(ice__pq_workspace *workspace, ice__pq_values *values,
                             ice__arena *arena, const ice__pq_selection *wanted, void *out) {
    const ice__pq_leaf *leaf = values->leaf;
    void *decoded = leaf->conversion <= ICE__PQ_CHECK_TEXT ? out : workspace->decoded;
    ICE__TRY(ice__pq_values_read(values, arena, wanted, decoded));
    return values->is_ascii
               ? NULL
               : ice__pq_convert(leaf, arena, workspace->isa, decoded, wanted->count, out);
}

/* ---- Dictionaries ---------------------------------------------------------------------------- */

static ice_error *decode_dictionary(ice__pq_cursor *cursor, ice__pq_dictionary *self) {
    ice__pq_workspace *workspace = cursor->workspace;
    const ice__pq_leaf *leaf = cursor->leaf;
    const ice__pq_page_header *header = &self->page.header;
    size_t length = (size_t)header->uncompressed_bytes, width = leaf->type->width;
    size_t count = self->count = (size_t)header->details.value_count;
    size_t least_bits =
        leaf->physical == ICE__PQ_BYTE_ARRAY ? 32 : ICE__MAX(leaf->stored_bytes * 8, 1);
    if (count > length * 8 / least_bits)
        return ice__fail(ICE_MALFORMED, "the dictionary is cut short");
    if (header->details.encoding != ICE__PQ_PLAIN &&
        header->details.encoding != ICE__PQ_PLAIN_DICTIONARY)
        return ice__fail(ICE_UNSUPPORTED, "the dictionary's encoding is unknown");

    uint8_t *bytes;
    ICE__NEW(bytes, &self->arena, length + width);
    ICE__TRY(ice__pq_pages_load(&cursor->pages, &self->page, &workspace->codecs, scratch_of(cursor),
                                bytes));
    if (leaf->conversion == ICE__PQ_AS_STORED && leaf->stored_bytes &&
        leaf->type->storage != ICE__TEXT) {
        self->entries = bytes;
        return NULL;
    }
    ice__pq_values values;
    ICE__TRY(ice__pq_values_start(&values, workspace->isa, leaf, ICE__PQ_PLAIN,
                                  (ice__thrift_bytes){bytes, length}, &self->arena));
    self->is_ascii = values.is_ascii;
    ICE__TRY(ice__pq_regrow(&self->arena, &self->entries, 0, count, width));
    for (size_t done = 0; done < count; done += ICE__PQ_PIECE) {
        ice__pq_selection piece = ice__pq_all(ICE__MIN(count - done, ICE__PQ_PIECE));
        ICE__TRY(read_typed(workspace, &values, &self->arena, &piece,
                            (char *)self->entries + done * width));
    }
    return NULL;
}

/* A chunk without a dictionary page has an empty dictionary, which will do for NULLs. */
static ice_error *load_dictionary(ice__pq_cursor *cursor) {
    ice__pq_dictionary *self = &cursor->dictionary;
    ice_error *error = decode_dictionary(cursor, self);
    if (error) {
        cursor->page.offset = self->page.offset;
        return error;
    }
    size_t width = cursor->leaf->type->width;
    memset((char *)self->entries + self->count * width, 0, width);
    if (self->count <= (uint64_t)cursor->chunk->value_count / MIN_USES_OF_AN_ENTRY)
        self->id = ice__new_dictionary_id(self->entries);
    return NULL;
}

/* The NULL entry is shown only once it is needed, since vectors without NULLs are faster. */
static ice_error *show_null_entry(ice__pq_dictionary *self) {
    ICE__NEW(self->valid, &self->arena, self->count + 1);
    memset(self->valid, 1, self->count);
    self->valid[self->count] = 0;
    if (self->id) self->id = ice__new_dictionary_id(self->valid);
    return NULL;
}

static ice_error *read_codes(ice__pq_cursor *cursor, const ice__pq_selection *wanted,
                             const uint8_t *valid, size_t count, uint32_t *out) {
    const ice__pq_decode_kernels *kernels = cursor->workspace->kernels;
    const ice__pq_dictionary *dictionary = &cursor->dictionary;

    uint32_t *dense = valid ? (uint32_t *)cursor->workspace->dense : out;
    ICE__TRY(ice__pq_values_read(&cursor->values, scratch_of(cursor), wanted, dense));
    bool all_codes_exist = dictionary->count >> cursor->values.runs.width;
    if (!all_codes_exist && wanted->count &&
        kernels->largest(dense, wanted->count) >= dictionary->count)
        return ice__fail(ICE_MALFORMED, "a value is not in the dictionary");
    if (valid) kernels->spread(dense, sizeof *out, valid, count, (uint32_t)dictionary->count, out);
    return NULL;
}

/* ---- Harvests -------------------------------------------------------------------------------- */

static ice_error *make_room(ice__pq_harvest *self, const ice__pq_cursor *cursor, size_t more,
                            bool needs_values, bool has_nulls) {
    ice__arena *scratch = scratch_of(cursor);
    size_t width = cursor->leaf->type->width;
    bool grows = self->count + more > self->capacity;
    if (grows) self->capacity = 2 * (self->count + more);
    if (needs_values && (grows || !self->values))
        ICE__TRY(ice__pq_regrow(scratch, &self->values, self->count, self->capacity, width));
    if (!needs_values && (grows || !self->codes))
        ICE__TRY(ice__pq_regrow(scratch, &self->codes, self->count, self->capacity,
                                sizeof *self->codes));
    if (needs_values && self->codes) {
        ice__gather(self->values, cursor->dictionary.entries, width, self->codes, self->count);
        self->secured = self->count;
        self->codes = NULL;
    }
    bool had_nulls = self->valid;
    if (had_nulls ? grows : has_nulls) {
        ICE__TRY(ice__pq_regrow(scratch, &self->valid, self->count, self->capacity, 1));
        if (!had_nulls) memset(self->valid, 1, self->count);
    }
    return NULL;
}

ice_error *ice__pq_harvest_add(ice__pq_harvest *self, ice__pq_cursor *cursor,
                               const ice__pq_selection *wanted, const uint8_t *valid,
                               size_t count) {
    ice__pq_workspace *workspace = cursor->workspace;
    size_t width = cursor->leaf->type->width, at = self->count;
    bool is_coded = cursor->values.encoding == ICE__PQ_RLE_DICTIONARY;
    bool keeps_codes = is_coded && self->may_keep_codes && !self->values;
    if (wanted->count == count) valid = NULL;
    if (is_coded && !cursor->dictionary.entries) ICE__TRY(load_dictionary(cursor));
    self->may_exceed_ascii |= !(is_coded ? cursor->dictionary.is_ascii : cursor->values.is_ascii);
    ICE__TRY(make_room(self, cursor, count, !keeps_codes, valid != NULL));
    self->count += count;
    if (valid)
        memcpy(self->valid + at, valid, count);
    else if (self->valid)
        memset(self->valid + at, 1, count);

    if (keeps_codes) return read_codes(cursor, wanted, valid, count, self->codes + at);
    char *out = self->values + at * width;
    if (is_coded) {
        uint32_t *codes = (uint32_t *)workspace->decoded;
        ICE__TRY(read_codes(cursor, wanted, valid, count, codes));
        ice__gather(out, cursor->dictionary.entries, width, codes, count);
        return NULL;
    }
    ICE__TRY(read_typed(workspace, &cursor->values, scratch_of(cursor), wanted,
                        valid ? (char *)workspace->dense : out));
    if (valid) workspace->kernels->spread(workspace->dense, width, valid, count, 0, out);
    return NULL;
}

ice_error *ice__pq_harvest_secure(ice__pq_harvest *self, const ice__pq_cursor *cursor) {
    size_t first = self->secured;
    self->secured = self->count;
    if (!self->values || cursor->leaf->type->storage != ICE__TEXT ||
        cursor->values.encoding == ICE__PQ_RLE_DICTIONARY)
        return NULL;
    return ice__strings_keep(scratch_of(cursor), (ice__string *)self->values + first,
                             self->count - first);
}

ice_error *ice__pq_harvest_finish(ice__pq_harvest *self, ice__pq_cursor *cursor, ice__vector *out) {
    const ice__type *type = cursor->leaf->type;
    ice__pq_dictionary *dictionary = &cursor->dictionary;
    if (type->kind == ICE__NULL || !self->count)
        return ice__vector_nulls(scratch_of(cursor), type, self->count, out);
    *out = (ice__vector){type, self->values, self->valid, .ascii = !self->may_exceed_ascii};
    if (!self->codes) return NULL;
    if (self->valid && !dictionary->valid) ICE__TRY(show_null_entry(dictionary));
    *out = (ice__vector){type,
                         dictionary->entries,
                         dictionary->valid,
                         .picks = self->codes,
                         .entry_count = dictionary->count + (dictionary->valid != NULL),
                         .dictionary_id = dictionary->id,
                         .ascii = dictionary->is_ascii};
    return NULL;
}
