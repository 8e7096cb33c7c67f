#include "exec/join/shape.h"

typedef struct analysis {
    ice__run *run;
    const ice__planner *planner;
    const ice__node *node;
    ice__join_shape *shape;
    size_t left_count;
    ice__condition *conditions; /* for each of the node's terms */
    bool *is_bound;
} analysis;

static ice__join_side *side_of(ice__join_shape *shape, bool left) {
    return left == shape->build_left ? &shape->build : &shape->probe;
}

/* One side's half of a condition, over that input's own columns. */
static ice_error *half_of(const analysis *self, size_t condition, bool left,
                          const ice__term **out) {
    *out = self->conditions[condition].left;
    if (left) return NULL;
    return ice__term_shift(self->planner, self->conditions[condition].right, 0,
                           -(ptrdiff_t)self->left_count, out);
}

static ice_error *lay_out_side(const analysis *self, bool left) {
    ice__arena *arena = &self->run->arena;
    ice__join_side *side = side_of(self->shape, left);
    side->input = self->node->inputs[!left];
    size_t width = side->input->schema.count, *positions = NULL;
    ICE__NEW(positions, arena, width);
    for (size_t i = 0; i < width; i++) positions[i] = ICE__NONE;
    ice__term_list terms = {0};
    const ice__term *term = NULL;
    for (size_t i = 0; i < self->node->terms.count; i++) {
        if (!ice__is_key(self->conditions[i])) continue;
        ICE__TRY(half_of(self, i, left, &term));
        if (term->kind == ICE__TERM_COLUMN) positions[term->index] = terms.count;
        ICE__TRY(ice__term_list_add(arena, &terms, term));
    }
    for (size_t i = 0; i < width; i++) {
        if (positions[i] != ICE__NONE) continue;
        positions[i] = terms.count;
        ICE__TRY(ice__node_column(self->planner, side->input, i, &term));
        ICE__TRY(ice__term_list_add(arena, &terms, term));
    }
    side->positions = positions;
    side->laid_out = ice__terms_of(terms);
    ICE__TRY(ice__terms_schema(self->run, side->laid_out, &side->schema));
    return ice__program_compile(self->run, side->laid_out, &side->lay_out);
}

/* Has room for a position. */
static ice_error *new_build_flags(const analysis *self, bool **out) {
    ICE__NEW_ZEROED(*out, &self->run->arena, self->shape->build.schema.count + 1);
    return NULL;
}

static ice_error *describe_keys(const analysis *self) {
    ice__join_shape *shape = self->shape;
    ICE__NEW(shape->null_safe, &self->run->arena, self->node->terms.count);
    ICE__TRY(new_build_flags(self, &shape->key_columns));
    shape->has_integer_keys = true;
    for (size_t i = 0; i < self->node->terms.count; i++) {
        ice__condition condition = self->conditions[i];
        if (!ice__is_key(condition)) continue;
        shape->has_integer_keys &= ice__stored_as_integer(condition.left->type);
        shape->key_columns[shape->key_count] = true;
        shape->null_safe[shape->key_count++] = condition.sign == ICE__SIDES_IDENTICAL;
    }
    return NULL;
}

static ice__join_bound bound_of(const analysis *self, size_t condition) {
    ice__condition inequality = self->conditions[condition];
    return (ice__join_bound){inequality.left->type,
                             (inequality.sign == ICE__LEFT_ABOVE) == self->shape->build_left,
                             inequality.is_strict};
}

/* An inequality besides `first`: one that closes its range, or else one on another value. */
static size_t find_partner(const analysis *self, size_t first, bool closing) {
    const ice__condition *all = self->conditions;
    bool left = self->shape->build_left;
    for (size_t i = 0; i < self->node->terms.count; i++) {
        if (!ice__is_inequality(all[i])) continue;
        bool same_value = ice__term_equal(left ? all[i].left : all[i].right,
                                          left ? all[first].left : all[first].right);
        if (closing ? same_value && all[i].sign != all[first].sign : !same_value) return i;
    }
    return ICE__NONE;
}

static size_t choose_first_bound(const analysis *self) {
    size_t count = self->node->terms.count, first = ICE__NONE;
    if (self->node->join == ICE__JOIN_ASOF) return count - 1;
    for (size_t i = count; i-- > 0;) {
        if (!ice__is_inequality(self->conditions[i])) continue;
        if (find_partner(self, i, true) != ICE__NONE) return i;
        first = i;
    }
    return first;
}

static ice_error *compile_bounds(const analysis *self, const size_t *chosen, bool left) {
    ice__join_bounds *bounds = &self->shape->bounds;
    ice__join_side *side = side_of(self->shape, left);
    const ice__term *halves[ICE__COUNT(bounds->items)];
    for (size_t i = 0; i < bounds->count; i++) ICE__TRY(half_of(self, chosen[i], left, &halves[i]));
    ice__terms terms = {halves, bounds->count};
    ICE__TRY(ice__terms_renumber(self->planner, terms, side->positions, &terms));
    if (side == &self->shape->build) {
        ICE__TRY(new_build_flags(self, &bounds->build_wanted));
        ICE__TRY(ice__terms_mark_columns(self->planner, terms, bounds->build_wanted));
    }
    return ice__program_compile(self->run, terms, &side->bounds);
}

static ice_error *choose_bounds(const analysis *self) {
    ice__join_bounds *bounds = &self->shape->bounds;
    size_t first = choose_first_bound(self);
    if (first == ICE__NONE) return NULL;
    size_t chosen[ICE__COUNT(bounds->items)] = {first};
    bounds->count = 1;
    if ((chosen[bounds->count] = find_partner(self, first, true)) != ICE__NONE)
        bounds->far = bounds->count++;
    if ((chosen[bounds->count] = find_partner(self, first, false)) != ICE__NONE)
        bounds->second = bounds->count++;
    for (size_t i = 0; i < bounds->count; i++) {
        bounds->items[i] = bound_of(self, chosen[i]);
        self->is_bound[chosen[i]] = true;
    }
    ICE__TRY(compile_bounds(self, chosen, true));
    return compile_bounds(self, chosen, false);
}

static ice_error *start_columns(const analysis *self, ice__join_columns *out) {
    /* With room for a mark and a position. */
    ICE__NEW(out->items, &self->run->arena,
             self->left_count + self->node->inputs[1]->schema.count + 2);
    return new_build_flags(self, &out->build_wanted);
}

static void add_laid_out(const ice__join_shape *shape, bool left, size_t column,
                         ice__join_columns *out) {
    bool from_build = left == shape->build_left;
    out->items[out->count++] =
        (ice__join_column){from_build ? ICE__FROM_BUILD : ICE__FROM_PROBE, column};
    if (from_build) out->build_wanted[column] = true;
}

static void add_column(const analysis *self, size_t column, ice__join_columns *out) {
    bool left = column < self->left_count;
    const size_t *positions = side_of(self->shape, left)->positions;
    add_laid_out(self->shape, left, positions[left ? column : column - self->left_count], out);
}

static ice_error *compile_test(const analysis *self, bool keys_hold, bool bounds_hold,
                               ice__join_test *out) {
    ice__arena *arena = &self->run->arena;
    ice__term_list open = {0};
    for (size_t i = 0; i < self->node->terms.count; i++) {
        bool holds =
            (keys_hold && ice__is_key(self->conditions[i])) || (bounds_hold && self->is_bound[i]);
        if (!holds || self->conditions[i].is_loose)
            ICE__TRY(ice__term_list_add(arena, &open, self->node->terms.items[i]));
    }
    if (!open.count) return NULL;
    size_t width = self->left_count + self->node->inputs[1]->schema.count, *positions = NULL;
    bool *used = NULL;
    ICE__NEW_ZEROED(used, arena, width);
    ICE__NEW(positions, arena, width);
    ice__terms terms = ice__terms_of(open);
    ICE__TRY(ice__terms_mark_columns(self->planner, terms, used));
    ICE__TRY(start_columns(self, &out->input));
    for (size_t i = 0; i < width; i++) {
        positions[i] = out->input.count;
        if (used[i]) add_column(self, i, &out->input);
    }
    ICE__TRY(ice__terms_renumber(self->planner, terms, positions, &terms));
    return ice__predicate_compile(self->run, terms, &out->predicate);
}

static ice_error *describe_output(const analysis *self) {
    ice__join_columns *output = &self->shape->output;
    ice__join_kind kind = self->node->join;
    ICE__TRY(start_columns(self, output));
    size_t count = ice__join_gives_pairs(kind) ? self->node->schema.count : self->left_count;
    for (size_t i = 0; i < count; i++) add_column(self, i, output);
    if (count < self->node->schema.count)
        output->items[output->count++] = (ice__join_column){ICE__FROM_MARK, 0};
    side_of(self->shape, true)->is_kept =
        kind != ICE__JOIN_INNER && kind != ICE__JOIN_RIGHT && kind != ICE__JOIN_SEMI;
    side_of(self->shape, false)->is_kept = kind == ICE__JOIN_RIGHT || kind == ICE__JOIN_OUTER;
    return NULL;
}

ice_error *ice__join_shape_of(ice__executor *executor, const ice__node *node,
                              ice__join_shape *out) {
    *out = (ice__join_shape){.kind = node->join,
                             .build_left = node->build_left && node->join != ICE__JOIN_ASOF};
    analysis self = {executor->run, &executor->planner, node, out, node->inputs[0]->schema.count};
    size_t count = node->terms.count;
    ICE__NEW(self.conditions, &self.run->arena, count);
    ICE__NEW_ZEROED(self.is_bound, &self.run->arena, count);
    for (size_t i = 0; i < count; i++)
        ICE__TRY(ice__condition_of(self.planner, node->terms.items[i], self.left_count,
                                   &self.conditions[i]));
    if (node->join == ICE__JOIN_ASOF && (!count || !ice__is_inequality(self.conditions[count - 1])))
        return ice__fail(ICE_INVALID, "an as-of join needs an inequality between its two tables");

    ICE__TRY(lay_out_side(&self, true));
    ICE__TRY(lay_out_side(&self, false));
    ICE__TRY(describe_keys(&self));
    ICE__TRY(choose_bounds(&self));
    ICE__TRY(compile_test(&self, true, false, &out->beyond_keys));
    if (out->bounds.count) ICE__TRY(compile_test(&self, true, true, &out->beyond_bounds));
    ICE__TRY(compile_test(&self, false, false, &out->everything));
    return describe_output(&self);
}

ice_error *ice__join_shape_add_position(ice__run *run, ice__join_shape *shape) {
    ice__schema *schema = &side_of(shape, true)->schema;
    ice__field *fields = NULL;
    ICE__NEW(fields, &run->arena, schema->count + 1);
    for (size_t i = 0; i < schema->count; i++) fields[i] = schema->fields[i];
    fields[schema->count] = (ice__field){"", ICE__TYPE(INT64)};
    add_laid_out(shape, true, schema->count, &shape->output);
    *schema = (ice__schema){fields, schema->count + 1};
    return NULL;
}
