/* Writes a checked plan's terms and nodes, each after those that it names. */
#include "plan/function.h"
#include "plan/json/document.h"
#include "plan/json/form.h"

typedef struct writer {
    ice__document document;
    const ice__relation *relation;
    cJSON *terms, *nodes;
    size_t term_count, node_count;
    ice__memo positions; /* of terms by their digests, and of nodes by their addresses */
} writer;

ice__digest ice__fold_digest(const ice__node *fold) {
    ice__digest digest = {0};
    for (size_t i = 0; i < fold->terms.count; i++) {
        ice__digest_add(&digest, fold->starts.items[i]->digest);
        ice__digest_add(&digest, fold->terms.items[i]->digest);
    }
    return digest;
}

static ice_error *note_position(writer *self, ice__digest key, size_t position) {
    const size_t *kept = ice__arena_copy(self->positions.arena, &position, 1, sizeof position);
    ICE__NEED(kept);
    return ice__memo_put(&self->positions, key, kept);
}

static void put_position(writer *self, cJSON *parent, const char *key, ice__digest of) {
    ice__put_count(&self->document, parent, key,
                   *(const size_t *)ice__memo_get(&self->positions, of));
}

static void put_digest(writer *self, cJSON *parent, ice__digest digest) {
    char text[ICE__DIGEST_TEXT_SIZE];
    ice__digest_format(digest, text);
    ice__put_text(&self->document, parent, "digest", text);
}

static void put_terms(writer *self, cJSON *parent, const char *key, ice__terms terms) {
    cJSON *list = terms.count ? ice__put_array(&self->document, parent, key) : NULL;
    for (size_t i = 0; i < terms.count; i++) put_position(self, list, NULL, terms.items[i]->digest);
}

/* The constant argument that an aggregate's bind took into its options. */
static void put_setting(writer *self, cJSON *item, const ice__term *term) {
    ice__document *document = &self->document;
    const char *name = term->function->name;
    if (strcmp(name, "quantile") == 0 || strcmp(name, "median") == 0)
        ice__put_cell(document, item, "fraction",
                      &(ice__vector){ICE__TYPE(FLOAT64), (void *)term->detail}, 0);
    else if (strcmp(name, "group_concat") == 0)
        ice__put_cell(document, item, "separator",
                      &(ice__vector){ICE__TYPE(STRING), (void *)term->detail}, 0);
    else if (ice__keyword_position("first,last,collect", name) != ICE__NONE)
        ice__put_flag(document, item, "include_null", term->index);
    else if (ice__keyword_position("var,std,kurtosis,cov,corr", name) != ICE__NONE)
        ice__put_flag(document, item, "of_population", term->index);
}

static void describe_term(writer *self, cJSON *item, const ice__term *term) {
    static const char *const kinds[] = {"column",   "constant", "call",   "aggregate", "analytic",
                                        "sort_key", "state",    "lambda", "parameter"};
    ice__document *document = &self->document;
    ice__put_text(document, item, "kind", kinds[term->kind]);
    ice__put_type(document, item, "type", term->type);
    put_digest(self, item, term->digest);
    if (term->kind == ICE__TERM_CONSTANT)
        ice__put_cell(document, item, "value", &term->value, 0);
    else if (term->function)
        ice__put_text(document, item, "function", term->function->name);
    else if (term->kind != ICE__TERM_SORT_KEY)
        ice__put_count(document, item, "index", term->index);
    ice__put_flag(document, item, "is_users",
                  term->function && term->function != ice__function_find(term->function->name));
    if (term->aggregator) put_setting(self, item, term);
    put_terms(self, item, "args", term->args);
    put_terms(self, item, "order", term->order);
    put_terms(self, item, "partition", term->partition);
    if (term->where) put_position(self, item, "where", term->where->digest);
    if (term->frame.start) put_position(self, item, "start", term->frame.start->digest);
    if (term->frame.end) put_position(self, item, "end", term->frame.end->digest);
    ice__put_flag(document, item, "by_range", term->frame.by_range);
    ice__put_flag(document, item, "distinct", term->distinct);
    ice__put_flag(document, item, "descending", term->descending);
    ice__put_flag(document, item, "nulls_first", term->nulls_first);
    ice__put_flag(document, item, "can_fail", term->kernel_can_fail);
    ice__put_flag(document, item, "volatile", term->is_volatile);
}

static ice_error *write_terms(writer *self, ice__terms terms) {
    for (size_t i = 0; i < terms.count; i++) {
        const ice__term *term = terms.items[i];
        if (!term || ice__memo_get(&self->positions, term->digest)) continue;
        ICE__TRY(write_terms(self, term->args));
        ICE__TRY(write_terms(self, term->order));
        ICE__TRY(write_terms(self, term->partition));
        ICE__TRY(write_terms(self, ICE__TERMS(term->where, term->frame.start, term->frame.end)));
        describe_term(self, ice__put_object(&self->document, self->terms, NULL), term);
        ICE__TRY(note_position(self, term->digest, self->term_count++));
    }
    return NULL;
}

/* A verb may make up rows of its own, as SQL does for a SELECT without FROM. */
static void describe_scan(writer *self, cJSON *item, const ice__source *source) {
    for (size_t leaf = 0; leaf < self->relation->leaf_count; leaf++) {
        if (self->relation->leaves[leaf].source != source) continue;
        ice__put_count(&self->document, item, "source", leaf);
        return;
    }
    ice__put_text(&self->document, item, "name", source->description);
    ice__put_count(&self->document, item, "rows", (size_t)source->estimated_rows);
}

static void describe_node(writer *self, cJSON *item, const ice__node *node) {
    static const char *const kinds[] = {"scan",  "filter", "project", "group",   "fold",  "sort",
                                        "limit", "join",   "union",   "analyze", "unnest"};
    static const char *const joins[] = {"inner", "left", "right", "outer", "single",
                                        "asof",  "semi", "anti",  "mark",  "exists"};
    ice__document *document = &self->document;
    ice__put_text(document, item, "kind", kinds[node->kind]);
    ice__put_columns(document, item, node->schema);
    cJSON *inputs = ice__put_array(document, item, "inputs");
    for (size_t i = 0; i < node->input_count; i++)
        put_position(self, inputs, NULL, ice__memo_key(node->inputs[i]));
    put_terms(self, item, "terms", node->terms);
    put_terms(self, item, "keys", node->keys);
    put_terms(self, item, "order", node->order);
    put_terms(self, item, "starts", node->starts);
    if (node->kind == ICE__JOIN) ice__put_text(document, item, "how", joins[node->join]);
    if (node->kind == ICE__FOLD) put_digest(self, item, ice__fold_digest(node));
    ice__put_flag(document, item, "keep_empty", node->keep_empty);
    uint64_t limit = node->limit, offset = node->offset;
    if ((node->kind == ICE__SORT || node->kind == ICE__LIMIT) && limit < INT64_MAX)
        ice__put_cell(document, item, "limit", &(ice__vector){ICE__TYPE(UINT64), &limit}, 0);
    if (offset)
        ice__put_cell(document, item, "offset", &(ice__vector){ICE__TYPE(UINT64), &offset}, 0);
}

static ice_error *write_node(void *context, const ice__node *node, const ice__node **out) {
    writer *self = context;
    (void)out;
    const ice__terms lists[] = {node->terms, node->keys, node->order, node->starts};
    for (size_t i = 0; i < ICE__COUNT(lists); i++) ICE__TRY(write_terms(self, lists[i]));
    cJSON *item = ice__put_object(&self->document, self->nodes, NULL);
    describe_node(self, item, node);
    if (node->kind == ICE__SCAN) describe_scan(self, item, node->source);
    return note_position(self, ice__memo_key(node), self->node_count++);
}

static void put_sources(writer *self, ice__buffer *leaves) {
    ice__document *document = &self->document;
    cJSON *sources = ice__put_array(document, document->root, "sources");
    for (size_t i = 0; i < self->relation->leaf_count; i++) {
        ice__leaf leaf = self->relation->leaves[i];
        cJSON *source = ice__put_source(document, sources, leaf.table, leaf.source);
        cJSON *files = ice__put_array(document, source, "files");
        for (size_t f = 0; f < leaf.source->file_count; f++)
            ice__put_text(document, files, NULL, ice__file_path(leaf.source->files[f]));
        ice__buffer_append(leaves, &leaf.table, sizeof(void *));
    }
}

ice_error *ice__write_checked(const ice__planner *planner, const ice__relation *relation,
                              const ice__node *root, ice__buffer *leaves, ice__buffer *out) {
    writer self = {ice__document_start(), relation, .positions = {planner->arena}};
    ice__document *document = &self.document;
    ice__put_count(document, document->root, "icefold_checked", ICE__PLAN_VERSION);
    ice__put_columns(document, document->root, relation->node->schema);
    put_sources(&self, leaves);
    self.terms = ice__put_array(document, document->root, "terms");
    self.nodes = ice__put_array(document, document->root, "nodes");
    ice_error *error = ice__node_rewrite(planner, root, write_node, &self, &root);
    if (!error) return ice__document_finish(document, out);
    cJSON_Delete(document->root);
    return error;
}
