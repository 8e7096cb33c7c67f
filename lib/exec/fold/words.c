/* Moving values between vectors and registers. */
#include "exec/fold/operate.h"
#include "kernel/masks.h"
#include "plan/function.h"

size_t ice__part_count(const ice__type *type) {
    size_t count = 1;
    for (size_t i = 0; type->kind == ICE__STRUCT && i < type->children.count; i++)
        count += ice__part_count(type->children.fields[i].type);
    return count;
}

ice_error *ice__words_of(ice__arena *arena, ice__isa isa, const ice__vector *flat, size_t part,
                         size_t rows, ice__words *out) {
    const ice__mask_kernels *masks = ICE__FOR_ISA(ice__masks, isa);
    if (part) {
        const ice__vector *field = flat->children;
        for (part--; part >= ice__part_count(field->type); field++)
            part -= ice__part_count(field->type);
        ICE__TRY(ice__words_of(arena, isa, field, part, rows, out));
        if (!flat->valid) return NULL;
        const uint8_t *own = out->valid ? out->valid : flat->valid;
        ICE__NEW(out->valid, arena, rows);
        masks->both(out->valid, own, flat->valid, rows);
        return NULL;
    }
    *out = (ice__words){flat->values, flat->valid};
    if (flat->type->width == sizeof *out->values) return NULL;
    ICE__NEW(out->values, arena, rows);
    if (flat->type->storage == ICE__FIELDS) {
        memset(out->values, 0, rows * sizeof *out->values);
    } else if (flat->type->storage == ICE__TEXT) {
        for (size_t row = 0; row < rows; row++)
            out->values[row] = (uintptr_t)((const ice__string *)flat->values + row);
    } else {
        masks->widen(flat, rows, (int64_t *)out->values);
    }
    return NULL;
}

ice_error *ice__vector_of_words(ice__arena *arena, const ice__type *type, const ice__words *parts,
                                size_t rows, ice__vector *out) {
    const uint64_t *words = parts->values;
    uint8_t *valid = parts->valid && memchr(parts->valid, 0, rows) ? parts->valid : NULL;
    *out = (ice__vector){type, parts->values, valid};
    if (type->width == sizeof *words) return NULL;
    ICE__TRY(ice__vector_new(arena, type, rows, out));
    out->valid = valid;
    switch (type->storage) {
#define NARROW(STORAGE, T)                                                                         \
    case ICE__##STORAGE:                                                                           \
        for (size_t row = 0; row < rows; row++) ((T *)out->values)[row] = (T)words[row];           \
        break;
        ICE__INTEGER_STORAGES(NARROW)
    case ICE__TEXT:
        for (size_t row = 0; row < rows; row++)
            ((ice__string *)out->values)[row] = *ice__text_at(words[row]);
        break;
    default:
        parts++;
        for (size_t i = 0; i < type->children.count; i++) {
            const ice__type *field = type->children.fields[i].type;
            ICE__TRY(ice__vector_of_words(arena, field, parts, rows, &out->children[i]));
            parts += ice__part_count(field);
        }
    }
    return NULL;
}

static ice_error *call_kernel(ice__call call, const ice__call_site *site, ice__register_file file,
                              size_t out) {
    const ice__term *term = site->term;
    ice__vector args[ICE__MOST_CALL_ARGS], result;
    uint8_t valid[ICE__MOST_CALL_ARGS][ICE__MOST_LANES];
    uint64_t *flags = memset(file.flags + out * file.stride, 0, call.rows * sizeof *flags);
    for (size_t i = 0; i < term->args.count; i++) {
        const ice__term *arg = term->args.items[i];
        if (site->args[i] == ICE__NO_REGISTER) {
            args[i] = arg->value;
            if (call.rows > 1)
                ICE__TRY(ice__vector_repeat(call.arena, &arg->value, 0, call.rows, &args[i]));
            continue;
        }
        size_t first = site->args[i] * file.stride;
        uint64_t any = 0;
        for (size_t lane = 0; lane < call.rows; lane++) {
            any |= file.flags[first + lane];
            valid[i][lane] = !file.flags[first + lane];
            flags[lane] |= file.flags[first + lane] & ICE__HAS_FAILED;
        }
        ice__words words = {file.values + first, any ? valid[i] : NULL};
        ICE__TRY(ice__vector_of_words(call.arena, arg->type, &words, call.rows, &args[i]));
    }
    call.arg_count = term->args.count;
    call.out = &result;
    call.options = term->detail;
    ICE__TRY(ice__kernel_run(term->kernel, &call, args, term->type,
                             term->function->flags & ICE__SEES_NULLS));
    ice__words words;
    if (result.picks) ICE__TRY(ice__vector_flatten(call.arena, &result, call.rows, &result));
    ICE__TRY(ice__words_of(call.arena, call.isa, &result, 0, call.rows, &words));
    for (size_t lane = 0; lane < call.rows; lane++) {
        file.values[out * file.stride + lane] = words.values[lane];
        flags[lane] |= words.valid && !words.valid[lane];
    }
    return NULL;
}

ice_error *ice__call_on_registers(const ice__call *model, const ice__call_site *site,
                                  ice__register_file registers, size_t lanes, size_t out) {
    ice__arena *arena = model->arena;
    ice__arena_mark mark = ice__arena_here(arena);
    ice__call call = {.rows = lanes, .arena = arena, .isa = model->isa, .now = model->now};
    ice_error *error = call_kernel(call, site, registers, out);
    ice__arena_rewind(arena, mark);
    return error;
}
