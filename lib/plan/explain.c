#include "plan/explain.h"

#include <inttypes.h>

#include "column/format.h"
#include "plan/function.h"

#define LONGEST_LINE 600
#define DEEPEST_INDENT 40

typedef struct printer {
    ice__buffer *out;
    ice__node_note note;   /* or NULL */
    ice__step_judge judge; /* likewise */
    const void *context;
    ice__arena *arena;
    ice__memo places; /* of each node among the steps */
    ice__plan_steps steps;
    const ice__node *node;
} printer;

/* Names come from files, so they must not be able to break a line or steer a terminal. */
static void put_name(ice__buffer *out, const char *name) {
    for (; *name; name++) {
        if ((unsigned char)*name < ' ' || *name == 0x7F)
            ice__buffer_format(out, "\\x%02X", (unsigned)*name);
        else
            ice__buffer_append(out, name, 1);
    }
}

static void put_column(printer *self, size_t index) {
    ice__schema left = self->node->inputs[0]->schema;
    const char *name = index < left.count
                           ? left.fields[index].name
                           : self->node->inputs[1]->schema.fields[index - left.count].name;
    if (*name)
        put_name(self->out, name);
    else
        ice__buffer_format(self->out, "#%zu", index);
}

static const char *symbol_of(const ice__term *term) {
    static const char *const symbols[][2] = {{"add", "+"}, {"sub", "-"}, {"mul", "*"}, {"div", "/"},
                                             {"mod", "%"}, {"eq", "=="}, {"ne", "!="}, {"lt", "<"},
                                             {"le", "<="}, {"gt", ">"},  {"ge", ">="}, {"and", "&"},
                                             {"or", "|"}};
    for (size_t i = 0; term->args.count >= 2 && i < ICE__COUNT(symbols); i++) {
        if (ice__term_calls(term, symbols[i][0])) return symbols[i][1];
    }
    return NULL;
}

static void put_term(printer *self, const ice__term *term, bool nested);

static void put_terms(printer *self, const char *before, ice__terms terms) {
    for (size_t i = 0; i < terms.count && self->out->length < LONGEST_LINE; i++) {
        ice__buffer_put(self->out, i ? ", " : before);
        put_term(self, terms.items[i], false);
    }
}

static void put_bound(printer *self, const char *before, const ice__term *offset) {
    ice__buffer_put(self->out, before);
    if (offset)
        put_term(self, offset, false);
    else
        ice__buffer_put(self->out, "unbounded");
}

static void put_call(printer *self, const ice__term *term) {
    ice__buffer_format(
        self->out, "%s(%s", term->function ? term->function->name : "lambda",
        term->distinct && strncmp(term->function->name, "nunique", 7) != 0 ? "distinct " : "");
    put_terms(self, "", term->args);
    if (ice__term_calls(term, "cast") || ice__term_calls(term, "try_cast"))
        ice__buffer_format(self->out, ", %s", ice__type_name(self->arena, term->type));
    if (term->where) put_terms(self, " where ", ICE__TERMS(term->where));
    put_terms(self, " within ", term->partition);
    put_terms(self, " ordered by ", term->order);
    if (term->frame.start || term->frame.end) {
        put_bound(self, term->frame.by_range ? " range " : " rows ", term->frame.start);
        put_bound(self, " to ", term->frame.end);
    }
    ice__buffer_put(self->out, ")");
}

static void put_term(printer *self, const ice__term *term, bool nested) {
    ice__buffer *out = self->out;
    const char *symbol = symbol_of(term);
    if (out->length >= LONGEST_LINE) {
        ice__buffer_put(out, "...");
    } else if (symbol) {
        ice__buffer_put(out, nested ? "(" : "");
        put_term(self, term->args.items[0], true);
        ice__buffer_format(out, " %s ", symbol);
        put_term(self, term->args.items[1], true);
        ice__buffer_put(out, nested ? ")" : "");
    } else if (term->kind == ICE__TERM_COLUMN) {
        put_column(self, term->index);
    } else if (term->kind == ICE__TERM_CONSTANT) {
        put_name(out, ice__cell_describe(self->arena, &term->value, 0));
    } else if (term->kind == ICE__TERM_SORT_KEY) {
        put_term(self, term->args.items[0], false);
        ice__buffer_format(out, "%s%s", term->descending ? " desc" : "",
                           term->nulls_first ? " nulls first" : "");
    } else if (term->kind == ICE__TERM_STATE) {
        ice__buffer_put(out, "s.");
        put_name(out, self->node->schema.fields[self->node->keys.count + term->index].name);
    } else if (term->kind == ICE__TERM_PARAMETER) {
        ice__buffer_format(out, "$%zu", term->index);
    } else {
        put_call(self, term);
    }
}

/* The node's last columns, which its terms give. */
static void put_outputs(printer *self) {
    const ice__node *node = self->node;
    for (size_t i = 0; i < node->terms.count && self->out->length < LONGEST_LINE; i++) {
        const ice__term *term = node->terms.items[i];
        const char *name = node->schema.fields[node->schema.count - node->terms.count + i].name;
        bool passed_on = term->kind == ICE__TERM_COLUMN &&
                         strcmp(name, node->inputs[0]->schema.fields[term->index].name) == 0;
        ice__buffer_put(self->out, i ? ", " : " ");
        if (*name && !passed_on) {
            put_name(self->out, name);
            ice__buffer_put(self->out, " = ");
        }
        put_term(self, term, false);
        if (node->starts.count) put_terms(self, " from ", ICE__TERMS(node->starts.items[i]));
    }
}

static void put_scan(printer *self) {
    const ice__node *node = self->node;
    ice__buffer_put(self->out, " ");
    put_name(self->out, node->source->description);
    for (size_t i = 0; i < node->schema.count && self->out->length < LONGEST_LINE; i++) {
        ice__buffer_put(self->out, i ? ", " : ": ");
        put_name(self->out, node->schema.fields[i].name);
    }
}

static const char *operation_of(const ice__node *node) {
    static const char *const kinds[] = {"scan",  "filter", "select", "aggregate", "fold",  "sort",
                                        "limit", "join",   "union",  "window",    "unnest"};
    return node->kind == ICE__GROUP && !node->terms.count ? "distinct" : kinds[node->kind];
}

/* All but the operation's name; it starts with a space. */
static void put_operator(printer *self) {
    static const char *const joins[] = {"inner", "left", "right", "outer", "single",
                                        "asof",  "semi", "anti",  "mark",  "exists"};
    const ice__node *node = self->node;
    switch (node->kind) {
    case ICE__SCAN: put_scan(self); break;
    case ICE__JOIN:
        ice__buffer_format(self->out, " (%s%s)", joins[node->join],
                           self->note         ? ""
                           : node->build_left ? ", holding the left"
                                              : ", holding the right");
        put_terms(self, " on ", node->terms);
        break;
    case ICE__FILTER:
    case ICE__UNNEST: put_terms(self, " ", node->terms); break;
    default: put_outputs(self);
    }
    put_terms(self, " by ", node->keys);
    put_terms(self, node->kind == ICE__SORT ? " by " : " ordered by ", node->order);
    if (node->limit != ICE__NO_LIMIT && (node->limit || node->kind == ICE__LIMIT))
        ice__buffer_format(self->out, "%s %" PRIu64, node->kind == ICE__LIMIT ? "" : ", top",
                           node->limit);
    if (node->offset) ice__buffer_format(self->out, " after %" PRIu64, node->offset);
    if (self->out->length >= LONGEST_LINE) ice__buffer_put(self->out, " ...");
}

static ice_error *describe(printer *self, const ice__node *node, ice_plan_step *step) {
    ice__buffer text = {0};
    self->out = &text;
    self->node = node;
    put_operator(self);
    if (self->note) self->note(self->context, node, &text);
    if (node->shared && !self->note) ice__buffer_put(&text, " (runs once)");
    ICE__NEED(step->detail = ice__buffer_finish(&text, self->arena));
    step->detail += *step->detail == ' ';
    step->operation = operation_of(node);
    return NULL;
}

/* A node is listed once for each verdict that it gets. */
static ice_error *list_node(printer *self, const ice__node *node, size_t reader, size_t *place) {
    ice__plan_steps *steps = &self->steps;
    ice_plan_step step = {0};
    if (self->judge)
        self->judge(self->context, &node, reader == ICE__NONE ? NULL : &steps->items[reader],
                    &step);
    ice__digest key = {(uintptr_t)node, step.verdict};
    const size_t *known = ice__memo_get(&self->places, key);
    *place = known ? *known : steps->count;
    if (known) return NULL;
    size_t *inputs = NULL;
    ICE__NEW(inputs, self->arena, node->input_count);
    step.inputs = inputs;
    step.input_count = node->input_count;
    ICE__TRY(describe(self, node, &step));
    if (steps->count == steps->capacity) {
        const ice_plan_step *full = steps->items;
        ICE__NEW(steps->items, self->arena, steps->capacity = 2 * steps->capacity + 8);
        if (full) memcpy(steps->items, full, steps->count * sizeof *full);
    }
    steps->items[steps->count++] = step;
    ICE__TRY(ice__memo_put(&self->places, key, place));
    for (size_t i = 0; i < node->input_count; i++)
        ICE__TRY(list_node(self, node->inputs[i], *place, &inputs[i]));
    return NULL;
}

ice_error *ice__list_steps(ice__arena *arena, const ice__node *root, ice__step_judge judge,
                           const void *context, ice__plan_steps *out) {
    printer self = {.judge = judge, .context = context, .arena = arena, .places = {arena}};
    ice_error *error = list_node(&self, root, ICE__NONE, &(size_t){0});
    *out = self.steps;
    return error;
}

typedef struct reading {
    size_t readers, number;
} reading;

typedef struct step_printer {
    const ice_plan_step *steps;
    reading *readings;
    size_t numbered;
    ice__buffer *out;
} step_printer;

static void put_verdict(const ice_plan_step *step, ice__buffer *out) {
    if (step->verdict == ICE_REFRESHED)
        ice__buffer_format(out, "  -- refreshed from %" PRIu64 " bytes: ", step->bytes);
    else
        ice__buffer_put(out, step->verdict == ICE_REUSED ? "  -- reused: " : "  -- computed: ");
    put_name(out, step->reason);
}

static void put_step(step_printer *self, size_t place, int depth) {
    const ice_plan_step *step = &self->steps[place];
    reading *read = &self->readings[place];
    ice__buffer_format(self->out, "%*s", 2 * ICE__MIN(depth, DEEPEST_INDENT), "");
    if (read->number) {
        ice__buffer_format(self->out, "[%zu] again\n", read->number);
        return;
    }
    if (read->readers > 1) ice__buffer_format(self->out, "[%zu] ", read->number = ++self->numbered);
    ice__buffer_format(self->out, "%s%s%s", step->operation, *step->detail ? " " : "",
                       step->detail);
    if (step->reason) put_verdict(step, self->out);
    ice__buffer_put(self->out, "\n");
    for (size_t i = 0; i < step->input_count; i++) put_step(self, step->inputs[i], depth + 1);
}

ice_error *ice__print_steps(ice__plan_steps steps, ice__buffer *out) {
    step_printer self = {steps.items, ice__alloc_zeroed(NULL, steps.count, sizeof(reading)),
                         .out = out};
    ICE__NEED(self.readings);
    for (const ice_plan_step *step = steps.items; step < steps.items + steps.count; step++) {
        for (size_t i = 0; i < step->input_count; i++) self.readings[step->inputs[i]].readers++;
    }
    if (steps.count) put_step(&self, 0, 1);
    ice__free(self.readings);
    return NULL;
}

ice_error *ice__explain(const ice__node *root, ice__buffer *out) {
    return ice__explain_with_notes(root, NULL, NULL, out);
}

ice_error *ice__explain_with_notes(const ice__node *root, ice__node_note note, const void *context,
                                   ice__buffer *out) {
    ice__arena arena = {0};
    printer self = {.note = note, .context = context, .arena = &arena, .places = {&arena}};
    ice_error *error = list_node(&self, root, ICE__NONE, &(size_t){0});
    if (!error) error = ice__print_steps(self.steps, out);
    ice__arena_free(&arena);
    return error;
}

void ice__explain_schema(ice__schema schema, ice__buffer *out) {
    for (size_t i = 0; i < schema.count; i++) {
        ice__buffer type = {0};
        ice__type_format(&type, schema.fields[i].type);
        ice__buffer_put(out, "  ");
        put_name(out, schema.fields[i].name);
        ice__buffer_put(out, ": ");
        put_name(out, ice__buffer_text(&type));
        out->failed |= type.failed;
        ice__buffer_put(out, "\n");
        ice__buffer_free(&type);
    }
}
