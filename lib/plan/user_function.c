#include "plan/user_function.h"

#include "column/arrow/build.h"
#include "column/arrow/read.h"
#include "plan/coerce.h"
#include "plan/expr.h"

/* ---- Calling the user's code ----------------------------------------------------------------- */

static ice_error *export_arguments(const ice_function *function, ice__arena *arena,
                                   const ice__batch *rows, struct ArrowArray *out) {
    ice__chunk_builder *builder = NULL;
    ice__chunks chunks = {0};
    ice_error *error =
        ice__chunk_builder_create(arena->memory, ICE__PORTABLE, function->arguments, &builder);
    if (!error) error = ice__chunk_builder_append(builder, arena, rows, &chunks);
    if (!error) error = ice__chunk_builder_seal(builder, &chunks);
    if (!error && chunks.count != 1)
        error = ice__fail(ICE_UNSUPPORTED, "one batch of arguments is over 2 GB");
    if (!error) error = ice__chunk_export(chunks.items->chunk, out);
    ice__chunks_free(&chunks);
    ice__chunk_builder_destroy(builder);
    return error;
}

static ice_error *import_result(const ice_function *function, ice__arena *arena,
                                const ice_function_call *call, ice__vector *out) {
    if (!call->result.release && call->values) return NULL;
    if (!call->result.release || !call->result_schema.release)
        return ice__fail(ICE_VALUE, "gave no result");
    ice__layout layout;
    ICE__TRY(ice__layout_from_arrow(arena, &call->result_schema, &layout));
    if (!ice__type_equal(layout.type, function->result_type))
        return ice__fail(ICE_VALUE, "gave %s, not the %s that it declares",
                         ice__type_name(arena, layout.type),
                         ice__type_name(arena, function->result_type));
    if (call->result.length != (int64_t)call->rows)
        return ice__fail(ICE_VALUE, "gave %lld values for %zu rows", (long long)call->result.length,
                         call->rows);
    ICE__TRY(ice__arrow_check(&layout, &call->result));
    ice__arrow_reader reader = {arena, &(ice__memo){.arena = arena}};
    ICE__TRY(ice__arrow_read(&reader, &layout, &call->result, 0, call->rows, out));
    ICE__TRY(ice__vector_copy(arena, out, call->rows, out));
    out->type = function->result_type;
    return NULL;
}

/* Whether a vector's values lie as Arrow's do. */
static bool is_plain(const ice__type *type) {
    return type->storage <= ICE__F64 && type->kind > ICE__BOOL && type->kind != ICE__DECIMAL;
}

/* `out` has room for the values. */
static ice_error *call_user(const ice_function *function, ice__arena *arena, const ice__batch *rows,
                            ice__vector *out) {
    ice_function_call call = {rows->rows, .values = is_plain(out->type) ? out->values : NULL};
    ice_error *error = ice__schema_to_arrow(function->arguments, &call.schema);
    if (!error) error = export_arguments(function, arena, rows, &call.arguments);
    if (!error) error = function->compute(function->context, &call);
    if (!error) error = import_result(function, arena, &call, out);
    if (call.schema.release) call.schema.release(&call.schema);
    if (call.arguments.release) call.arguments.release(&call.arguments);
    if (call.result_schema.release) call.result_schema.release(&call.result_schema);
    if (call.result.release) call.result.release(&call.result);
    return ice__error_in(error, "%s", function->row.label);
}

/* Rows with a NULL argument are kept from the function, and their results are NULL. */
static ice_error *user_kernel(const ice__call *call) {
    const uint8_t *wanted = call->out->valid;
    ice__batch rows = {call->args, call->arg_count, call->rows};
    call->out->valid = NULL;
    if (!wanted) return call_user(call->options, call->arena, &rows, call->out);

    uint32_t *picks = NULL, *places = NULL, count = 0;
    ICE__NEW(picks, call->arena, call->rows);
    ICE__NEW(places, call->arena, call->rows);
    for (uint32_t row = 0; row < call->rows; row++) {
        places[row] = wanted[row] ? count : 0;
        picks[count] = row;
        count += wanted[row];
    }
    if (!count) return ice__vector_nulls(call->arena, call->out->type, call->rows, call->out);
    ICE__TRY(ice__batch_pick(call->arena, &rows, picks, count, &rows));
    ICE__TRY(call_user(call->options, call->arena, &rows, call->out));
    ICE__TRY(ice__vector_take(call->arena, call->out, places, call->rows, call->out));
    ICE__TRY(ice__vector_own_validity(call->arena, call->out, call->rows));
    for (size_t row = 0; row < call->rows; row++) call->out->valid[row] &= wanted[row];
    return NULL;
}

/* ---- The row --------------------------------------------------------------------------------- */

/* An argument is converted only as an operator's would be: a number to a number that holds it. */
static bool converts(const ice__type *given, const ice__type *wanted) {
    if (given->kind == ICE__NULL || given->kind == wanted->kind) return true;
    if (given->kind == ICE__DATE) return wanted->kind == ICE__TIMESTAMP;
    return ice__is_integer(given) ? ice__is_numeric(wanted)
                                  : ice__is_numeric(given) && ice__is_float(wanted);
}

static ice_error *bind_user_call(ice__signature *call) {
    const ice_function *function = call->function->data;
    for (size_t i = 0; i < call->arg_count; i++) {
        const ice__type *wanted = function->arguments.fields[i].type;
        if (!converts(call->args[i]->type, wanted))
            return ice__wrong_type(call, i, ice__type_name(call->planner->arena, wanted));
        ICE__TRY(ice__term_cast(call->planner, call->args[i], wanted, false, &call->args[i]));
    }
    call->type = function->result_type;
    call->kernel = user_kernel;
    call->options = function;
    call->variant = function->variant;
    return NULL;
}

static ice_error *parse_types(ice_function *self, const ice_function_options *options) {
    size_t count = 0;
    while (options->argument_types && options->argument_types[count]) count++;
    if (count >= ICE__ANY_COUNT)
        return ice__fail(ICE_UNSUPPORTED, "a function takes at most %d arguments",
                         ICE__ANY_COUNT - 1);
    ice__field *fields = NULL;
    ICE__NEW(fields, &self->arena, count);
    for (size_t i = 0; i < count; i++) {
        ICE__NEED(fields[i].name = ice__arena_format(&self->arena, "%zu", i));
        ICE__TRY(ice__type_parse(&self->arena, options->argument_types[i], &fields[i].type));
    }
    self->arguments = (ice__schema){fields, count};
    return ice__type_parse(&self->arena, options->result_type, &self->result_type);
}

static ice_error *describe(ice_function *self, const ice_function_options *options) {
    if (!options->name || !options->result_type || !options->compute)
        return ice__fail(ICE_INVALID, "a function needs a name, a result_type and compute");
    ICE__TRY(ice__error_in(parse_types(self, options), "%s", options->name));
    /* The passes know functions by name, so this must not be that of one of the table's. */
    static const char prefix[] = "udf.";
    const char *name = ice__arena_format(&self->arena, "%s%s", prefix, options->name);
    ICE__NEED(name);
    unsigned flags = ICE__CAN_FAIL | (options->sees_nulls ? ICE__SEES_NULLS : 0) |
                     (options->version ? 0 : ICE__VOLATILE);
    uint16_t count = (uint16_t)self->arguments.count;
    self->row = (ice__function){name,  name + strlen(prefix), ICE__SCALAR, count, count,
                                flags, bind_user_call,        self};

    ice__digest variant = {flags, options->version ? 0 : ice__new_dictionary_id(self)};
    ice__digest_text(&variant, options->version);
    ice__schema_digest(&variant, self->arguments);
    ice__type_digest(&variant, self->result_type);
    self->variant = variant.low;
    return NULL;
}

ice_error *ice__function_create(const ice_function_options *options, ice_function **out) {
    ice_function *self = ice__alloc(NULL, 1, sizeof *self);
    if (!self && options->release) options->release(options->context);
    ICE__NEED(self);
    *self = (ice_function){1, .compute = options->compute, .context = options->context,
                           .release = options->release};
    ice_error *error = describe(self, options);
    if (error) ice_function_release(self);
    *out = error ? NULL : self;
    return error;
}

void ice_function_release(ice_function *function) {
    if (!function || --function->references) return;
    if (function->release) function->release(function->context);
    ice__arena_free(&function->arena);
    ice__free(function);
}

ice_expr *ice_call_function(ice_function *function, ice_expr *arguments) {
    ice_expr *call = ice_call(function ? function->row.name : NULL, arguments);
    if (call->error || !function) return call;
    function->references++;
    call->function = function;
    ice__digest_number(&call->recipe, function->variant);
    return call;
}
