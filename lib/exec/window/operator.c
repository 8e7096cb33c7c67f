/* Opens an analyze node. Its terms are divided by window, each window reads what it needs of the
 * input, and then one last reading has all their results appended. */

#include "exec/window/window.h"
#include "optimize/passes.h"
#include "plan/analytic.h"

ice_error *ice__window_input_changed(void) {
    return ice__fail(ICE_IO, "the input of a window function changed while it was being read");
}

ice_error *ice__batch_widen(ice__arena *arena, const ice__batch *batch, const ice__batch *more,
                            ice__batch *out) {
    size_t count = batch->column_count;
    ice__vector *columns = NULL;
    ICE__NEW(columns, arena, count + more->column_count);
    for (size_t i = 0; i < count; i++) columns[i] = batch->columns[i];
    for (size_t i = 0; i < more->column_count; i++) columns[count + i] = more->columns[i];
    *out = (ice__batch){columns, count + more->column_count, batch->rows};
    return NULL;
}

static ice_error *project(void *program, ice__worker *worker, const ice__batch *batch,
                          ice__consumer *out) {
    ice__batch columns;
    ICE__TRY(ice__program_run(program, worker, batch, &columns));
    return out->push(out, worker, &columns);
}

static ice_error *stream_terms(ice__run *run, ice__terms terms, ice__stream **rows) {
    ice__program *program = NULL;
    ICE__TRY(ice__program_compile(run, terms, &program));
    return ice__stream_through(run, *rows, project, program, rows);
}

ice_error *ice__window_input_node(const ice__window_input *input, ice__node draft,
                                  const ice__node **out) {
    const ice__planner *planner = &input->executor->planner;
    ICE__TRY(ice__node_over(planner, input->node, draft, out));
    return input->is_rescanned ? ice__prune_columns(planner, *out, out) : NULL;
}

ice_error *ice__window_input_open(const ice__window_input *input, ice__terms terms,
                                  ice__stream **out) {
    if (input->kept) {
        ICE__TRY(ice__kept_stream(input->kept, 0, ICE__ALL_ROWS, out));
        return stream_terms(input->executor->run, terms, out);
    }
    const ice__node *node = NULL;
    ICE__TRY(ice__window_input_node(input, (ice__node){ICE__PROJECT, .terms = terms}, &node));
    return ice__open(input->executor, node, NULL, out);
}

static bool is_grouped(const ice__term *term) {
    return ice__is_group_aggregate(term) && !term->is_volatile;
}

static ice_error *choose_input(ice__executor *executor, const ice__node *node,
                               ice__window_input *out) {
    *out = (ice__window_input){executor, node->inputs[0]};
    ICE__TRY(ice__keep_contenders(executor, node, &out->kept));
    out->is_rescanned = ice__cheap_to_repeat(out->node);
    if (out->kept || out->is_rescanned) return NULL;
    /* A shared scan may be read afresh, in other morsels; a shared projection never is. */
    ice__term_list columns = {0};
    ICE__TRY(ice__node_columns(&executor->planner, out->node, &columns));
    return ice__node_over(
        &executor->planner, out->node,
        (ice__node){ICE__PROJECT, .terms = ice__terms_of(columns), .shared = true}, &out->node);
}

/* Lists the terms from `first` on that go with it, and notes the columns that they will be. */
static ice_error *terms_of_window(ice__arena *arena, ice__terms terms, size_t first,
                                  size_t *columns, size_t *next_column, ice__term_list *out) {
    const ice__term *model = terms.items[first];
    for (size_t i = first; i < terms.count; i++) {
        const ice__term *term = terms.items[i];
        if (is_grouped(term) != is_grouped(model) || !ice__same_window(term, model)) continue;
        columns[i] = (*next_column)++;
        ICE__TRY(ice__term_list_add(arena, out, term));
    }
    return NULL;
}

ice_error *ice__open_analyze(ice__executor *executor, const ice__node *node, const ice__hint *hints,
                             ice__stream **out) {
    (void)hints; /* every row may count towards another's result */
    ice__arena *arena = &executor->run->arena;
    ice__terms terms = node->terms;
    ice__window_input input;
    ice__window **windows = NULL;
    size_t *columns = NULL, window_count = 0, next_column = node->inputs[0]->schema.count + 1;
    if (!terms.count) return ice__open(executor, node->inputs[0], NULL, out);
    ICE__TRY(choose_input(executor, node, &input));
    ICE__NEED(windows = ice__arena_zeroed(arena, terms.count, sizeof(ice__window *)));
    ICE__NEW_ZEROED(columns, arena, terms.count); /* counted from 1 */
    for (size_t i = 0; i < terms.count; i++) {
        if (columns[i]) continue;
        ice__term_list together = {0};
        ice__window **window = &windows[window_count++];
        ICE__TRY(terms_of_window(arena, terms, i, columns, &next_column, &together));
        if (is_grouped(terms.items[i]))
            ICE__TRY(ice__window_by_grouping(&input, ice__terms_of(together), window));
        if (!*window) ICE__TRY(ice__window_by_sorting(&input, ice__terms_of(together), window));
    }

    ice__term_list results = {0};
    ICE__TRY(ice__node_columns(&executor->planner, input.node, &results));
    ICE__TRY(input.kept ? ice__kept_stream(input.kept, 0, ICE__ALL_ROWS, out)
                        : ice__open(executor, input.node, NULL, out));
    for (size_t i = 0; i < window_count; i++) ICE__TRY(windows[i]->attach(windows[i], *out, out));
    if (window_count == 1) return NULL;
    for (size_t i = 0; i < terms.count; i++) {
        const ice__term *column = NULL;
        ICE__TRY(
            ice__term_column(&executor->planner, columns[i] - 1, terms.items[i]->type, &column));
        ICE__TRY(ice__term_list_add(arena, &results, column));
    }
    return stream_terms(executor->run, ice__terms_of(results), out);
}
