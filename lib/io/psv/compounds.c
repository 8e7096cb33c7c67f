/* Values that are JSON: records and arrays. They are parsed where they lie, straight into columns,
 * and a record's fields are only checked to be JSON unless the query uses them. */
#include "io/psv/reading.h"
#include "io/text.h"

static const ice__json_kernels *kernels_of(const ice__worker *worker) {
    return ICE__FOR_ISA(ice__json, worker->run->settings.isa);
}

/* Shows the parser the text of a batch, in which a zero now ends each value. */
static ice_error *mark_text(ice__json_parser *parser, const ice__psv_batch *batch) {
    const ice__psv_lines *lines = &batch->lines;
    ice__arena *scratch = &batch->worker->scratch;
    for (size_t row = 0; row < lines->count; row++)
        ((char *)lines->base)[lines->last_pipes[row]] = 0;
    const char *start = lines->base + lines->second_pipes[0];
    parser->text = start - (uintptr_t)start % 64;
    parser->end = lines->base + lines->ends[lines->count - 1];
    const size_t length = (size_t)(parser->end - parser->text), blocks = length / 64 + 2;
    uint64_t *stops, *non_digits;
    ICE__NEW(stops, scratch, blocks);
    ICE__NEW(non_digits, scratch, blocks);
    ICE__NEW(parser->unescaped, scratch, length + ICE__JSON_MARGIN);
    parser->ascii = kernels_of(batch->worker)->mark(parser->text, blocks, stops, non_digits);
    parser->stops = (uintptr_t)stops - (uintptr_t)parser->text / 8;
    parser->non_digits = (uintptr_t)non_digits - (uintptr_t)parser->text / 8;
    return NULL;
}

/* Times are in UTC, so one with an offset is as good as one without. */
static void accept_offsets(ice__json_node *node) {
    if (node->action == ICE__JSON_TIMESTAMP) node->reading |= ICE__READS_AS_INSTANT;
    if (node->action == ICE__JSON_LIST) accept_offsets(node->item);
    for (size_t i = 0; node->fields && i < node->type->children.count; i++)
        accept_offsets(node->fields[i]);
}

static ice_error *store(ice__json_parser *parser, ice__json_node *node, const ice__shape *shape,
                        const ice__type *type) {
    ICE__TRY(ice__json_store(parser, node, shape, type, parser->max_rows));
    accept_offsets(node);
    return NULL;
}

static ice_error *plant(ice__psv_compounds *self, const ice__psv_batch *batch,
                        const size_t *columns, size_t count) {
    const ice__psv_settings *settings = batch->settings;
    ice__json_parser *parser = &self->parser;
    ICE__TRY(ice__json_plant(parser, ICE__JSON_STRUCT, batch->worker->run->settings.batch_rows));
    ice__json_node *root = parser->root;
    if (!settings->is_record) return store(parser, root, &settings->shape, settings->type);

    const ice__schema fields = settings->type->children;
    root->type = settings->type;
    root->reading = ICE__READS_AS_STRUCT;
    ICE__NEW_ZEROED(root->valid, &parser->arena, parser->max_rows);
    ICE__NEW(root->fields, &parser->arena, fields.count);
    for (size_t i = 0; i < fields.count; i++)
        ICE__TRY(ice__json_add(parser, root, fields.fields[i].name, strlen(fields.fields[i].name),
                               ICE__JSON_SKIP, &root->fields[i]));
    for (size_t i = 0; i < count; i++) {
        size_t field = columns[i] - ICE__PSV_FIRST_VALUE;
        ICE__TRY(store(parser, root->fields[field], &settings->shape.fields[field],
                       fields.fields[field].type));
    }
    return NULL;
}

/* ---- Faults ---------------------------------------------------------------------------------- */

static ice_error *fail_value(const ice__psv_batch *batch, size_t row, const char *cause,
                             const char *subject) {
    const ice__psv_lines *lines = &batch->lines;
    ice__csv_field value =
        ice__psv_between(lines, lines->second_pipes[row], lines->last_pipes[row]);
    return ice__fail_in_text(
        batch->text->file, ice__psv_offset(batch, row), "%s is not a value of the input %s: %s%s",
        ice__psv_describe(batch->worker, value), batch->settings->input, cause, subject);
}

static ice_error *explain_fault(const ice__psv_batch *batch, size_t row, ice__json_fault fault) {
    if (fault.key) return fail_value(batch, row, "it repeats the key ", fault.key);
    bool is_at_end = fault.at >= batch->lines.base + batch->lines.last_pipes[row];
    if (!fault.error) return fail_value(batch, row, is_at_end ? "it breaks off" : fault.cause, "");
    if (!fault.error->wrong_guess) return fault.error;
    ice_error_free(fault.error);
    bool is_at_key = fault.at[strspn(fault.at, " \t")] == ':';
    return fail_value(batch, row, is_at_key ? "it has a key that is not in " : "it does not fit ",
                      ice__type_name(&batch->worker->scratch, batch->settings->type));
}

/* ---- Batches --------------------------------------------------------------------------------- */

static ice_error *parse_values(ice__json_parser *parser, const ice__psv_batch *batch) {
    const ice__psv_lines *lines = &batch->lines;
    const ice__json_kernels *kernels = kernels_of(batch->worker);
    for (size_t row = 0; row < lines->count; row++) {
        ice__csv_field field =
            ice__psv_between(lines, lines->second_pipes[row], lines->last_pipes[row]);
        if (batch->tombstones[row] || field.start == field.end) continue;
        if (!kernels->parse_one(parser, parser->root, row, field.start))
            return explain_fault(batch, row, parser->fault);
    }
    return NULL;
}

ice_error *ice__psv_read_compounds(ice__psv_compounds *self, const ice__psv_batch *batch,
                                   const size_t *columns, size_t count, ice__vector *out) {
    ice__json_parser *parser = &self->parser;
    const bool is_record = batch->settings->is_record;
    const size_t rows = batch->lines.count;
    if (!self->is_planted || ice__json_overgrown(parser)) {
        ICE__TRY(plant(self, batch, columns, count));
        self->is_planted = true;
    }
    ice__json_node *root = parser->root;
    memset(root->valid, 0, rows);
    for (size_t i = 0; i < count; i++)
        ice__json_clear(is_record ? root->fields[columns[i] - ICE__PSV_FIRST_VALUE] : root, rows);
    ICE__TRY(mark_text(parser, batch));
    ICE__TRY(parse_values(parser, batch));
    for (size_t row = 0; is_record && row < rows; row++)
        if (!(root->valid[row] | batch->tombstones[row]))
            return fail_value(batch, row, "a record was expected", "");
    for (size_t i = 0; i < count; i++) {
        size_t field = columns[i] - ICE__PSV_FIRST_VALUE;
        const ice__json_node *node = is_record ? root->fields[field] : root;
        ICE__TRY(ice__json_vector(parser, &batch->worker->scratch, node, rows, &out[i]));
    }
    return NULL;
}
