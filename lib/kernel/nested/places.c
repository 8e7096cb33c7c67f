/* Moving items between lists that lie side by side: by a lambda, by places, and by keys. */
#include "kernel/masks.h"
#include "kernel/nested/aligned.h"

ice_error *ice__aligned_items(const ice__call *call, size_t first, uint8_t *valid,
                              ice__vector *values, ice__items *out) {
    for (size_t arg = first; arg < call->arg_count; arg++) {
        ice__vector lists = call->args[arg];
        ice__items items;
        lists.valid = valid;
        ICE__TRY(ice__items_of(call->arena, &lists, call->rows, &items));
        if (arg == first)
            *out = items;
        else if (memcmp(items.spans, out->spans, call->rows * sizeof *items.spans) != 0)
            return ice__fail(ICE_VALUE, "arrays that go side by side differ in length");
        values[arg - first] = items.values;
    }
    return NULL;
}

ice_error *ice__need_lists(const ice__call *call, size_t first) {
    for (const ice__vector *lists = call->args + first; lists < call->args + call->arg_count;
         lists++) {
        if (!lists->valid) continue;
        ICE__TRY(ice__vector_own_validity(call->arena, call->out, call->rows));
        ICE__FOR_ISA(ice__masks, call->isa)
            ->both(call->out->valid, call->out->valid, lists->valid, call->rows);
    }
    return NULL;
}

ice_error *ice__each_item(const ice__call *call) {
    ice__vector *values = NULL;
    ice__items items;
    ICE__NEW(values, call->arena, call->arg_count);
    ICE__TRY(ice__aligned_items(call, 0, call->out->valid, values, &items));
    ICE__TRY(call->apply(call, values, NULL, items.count, &items.values));
    ice__return_items(call, &items);
    return NULL;
}

ice_error *ice__spread_value(const ice__call *call) {
    ice__items items = {.spans = call->out->values};
    uint32_t *owners = NULL;
    for (size_t row = 0; row < call->rows; row++)
        ICE__TRY(ice__span_next(&items.count, ice__span_at(&call->args[1], row).length,
                                &items.spans[row]));
    if (call->args->constant) {
        ICE__TRY(ice__vector_repeat(call->arena, call->args, 0, items.count, &items.values));
    } else {
        ICE__TRY(ice__item_owners(call, &items, &owners));
        ICE__TRY(ice__vector_take(call->arena, call->args, owners, items.count, &items.values));
    }
    call->out->valid = call->args[1].valid;
    ice__return_items(call, &items);
    return NULL;
}

static ice_error *take_items(ice__arena *arena, const ice__vector *items, const ice__span *sources,
                             size_t rows, ice__items *places) {
    const uint32_t *restrict wanted = places->values.values;
    uint32_t *restrict picks = NULL, missing = 0;
    ICE__NEW(picks, arena, places->count);
    for (size_t row = 0; row < rows; row++) {
        ice__span span = places->spans[row], source = sources[row];
        for (size_t i = span.start, end = i + span.length; i < end; i++) {
            uint32_t outside = -(uint32_t)(wanted[i] >= source.length);
            picks[i] = (source.start + wanted[i]) | outside;
            missing |= outside;
        }
    }
    const uint8_t *valid = places->values.valid;
    for (size_t i = 0; valid && i < places->count; i++) picks[i] |= (uint32_t)valid[i] - 1;
    return (missing || valid
                ? ice__take_or_null(arena, items, picks, places->count, &places->values)
                : ice__vector_take(arena, items, picks, places->count, &places->values));
}

/* Row i of `places` points into the items that sources[i] spans. Fills in the lists `out`. */
static ice_error *take_nested(ice__arena *arena, const ice__vector *items, const ice__span *sources,
                              const ice__vector *places, size_t rows, ice__vector *out) {
    ice__items taken;
    ICE__TRY(ice__items_of(arena, places, rows, &taken));
    if (taken.values.type->kind == ICE__LIST) {
        ice__span *inner_sources = NULL;
        ice__vector inner = taken.values;
        ICE__NEW(inner_sources, arena, taken.count);
        for (size_t row = 0; row < rows; row++)
            for (size_t i = 0; i < taken.spans[row].length; i++)
                inner_sources[taken.spans[row].start + i] = sources[row];
        ICE__TRY(ice__vector_new(arena, ice__item_type(out->type), 0, &taken.values));
        taken.values.valid = inner.valid;
        ICE__TRY(take_nested(arena, items, inner_sources, &inner, taken.count, &taken.values));
    } else {
        ICE__TRY(take_items(arena, items, sources, rows, &taken));
    }
    ice__return_items(&(ice__call){.out = out}, &taken);
    return NULL;
}

ice_error *ice__take_places(const ice__call *call) {
    ice__vector places = call->args[1];
    places.valid = call->out->valid;
    return take_nested(call->arena, call->args->children, call->args->values, &places, call->rows,
                       call->out);
}

static ice_error *new_places(ice__arena *arena, size_t room, ice__items *out) {
    return ice__vector_new(arena, ICE__TYPE(INT32), room, &out->values);
}

ice_error *ice__places_not_false(const ice__call *call) {
    ice__items flags, kept = {.spans = call->out->values};
    ICE__TRY(ice__items_of(call->arena, call->args, call->rows, &flags));
    ICE__TRY(new_places(call->arena, flags.count + 64, &kept));
    uint8_t *passes = flags.values.values;
    if (flags.values.valid) {
        const uint8_t *values = passes, *valid = flags.values.valid;
        ICE__NEW(passes, call->arena, flags.count);
        for (size_t i = 0; i < flags.count; i++) passes[i] = values[i] | (valid[i] ^ 1);
    }
    uint32_t *places = kept.values.values;
    kept.count = ICE__FOR_ISA(ice__masks, call->isa)->select(passes, NULL, flags.count, places);
    places[kept.count] = UINT32_MAX;
    for (uint32_t row = 0, next = 0; row < call->rows; row++) {
        uint32_t first = next, start = flags.spans[row].start,
                 end = start + flags.spans[row].length;
        for (; places[next] < end; next++) places[next] -= start;
        kept.spans[row] = (ice__span){first, next - first};
    }
    ice__return_items(call, &kept);
    return NULL;
}

/* The known and the further keys of each row, and the distinct ones among them. */
typedef struct grouping {
    const ice__call *call;
    ice__items all, keys;
    uint32_t *leaders; /* for each key, its first item */
    uint32_t *numbers; /* for each item, its key */
} grouping;

static ice_error *number_keys(grouping *self) {
    const ice__call *call = self->call;
    uint32_t *firsts = NULL, *distinct = NULL, *order = NULL, count = 0;
    ICE__TRY(ice__first_equals(call, &self->all, &self->all.values, &firsts));
    ICE__NEW(distinct, call->arena, self->all.count + 1);
    ICE__NEW(self->keys.spans, call->arena, call->rows);
    for (size_t row = 0; row < call->rows; row++) {
        ice__span span = self->all.spans[row];
        uint32_t first = count;
        for (uint32_t item = span.start; item < span.start + span.length; item++) {
            distinct[count] = item;
            count += firsts[item] == item;
        }
        self->keys.spans[row] = (ice__span){first, count - first};
    }
    self->keys.count = count;
    ICE__TRY(ice__vector_take(call->arena, &self->all.values, distinct, count, &self->keys.values));
    ICE__TRY(ice__sort_items(call, &self->keys, &order));
    ICE__NEW(self->numbers, call->arena, self->all.count);
    for (uint32_t key = 0; key < count; key++)
        self->numbers[order[key] = distinct[order[key]]] = key;
    for (size_t item = 0; item < self->all.count; item++)
        self->numbers[item] = self->numbers[firsts[item]];
    self->leaders = order;
    return NULL;
}

/* The items of a row that were not known. */
static ice__span further_items(const grouping *self, size_t row) {
    uint32_t known = ice__span_at(self->call->args, row).length;
    return (ice__span){self->all.spans[row].start + known, self->all.spans[row].length - known};
}

static ice_error *find_before(const grouping *self, ice__items *out) {
    *out = self->keys;
    ICE__TRY(new_places(self->call->arena, out->count, out));
    ICE__NEW(out->values.valid, self->call->arena, out->count);
    for (size_t row = 0; row < self->call->rows; row++) {
        ice__span span = out->spans[row];
        uint32_t start = self->all.spans[row].start, border = further_items(self, row).start;
        for (size_t key = span.start; key < span.start + span.length; key++) {
            ((uint32_t *)out->values.values)[key] = self->leaders[key] - start;
            out->values.valid[key] = self->leaders[key] < border;
        }
    }
    return NULL;
}

/* A counting sort of the further items by key. */
static ice_error *find_places(const grouping *self, const ice__type *type, ice__items *out,
                              ice__items *firsts) {
    const ice__call *call = self->call;
    ice__items members = {0};
    ICE__NEW_ZEROED(members.spans, call->arena, self->keys.count);
    for (size_t row = 0; row < call->rows; row++) {
        ice__span span = further_items(self, row);
        for (size_t i = 0; i < span.length; i++)
            members.spans[self->numbers[span.start + i]].start++;
    }
    for (ice__span *span = members.spans; span < members.spans + self->keys.count; span++) {
        uint32_t length = span->start;
        span->start = (uint32_t)members.count;
        members.count += length;
    }
    ICE__TRY(new_places(call->arena, members.count, &members));
    ICE__TRY(new_places(call->arena, self->keys.count + 1, firsts));
    ICE__NEW(firsts->spans, call->arena, call->rows);
    uint32_t *places = members.values.values, *novel = firsts->values.values, found = 0;
    for (size_t row = 0; row < call->rows; row++) {
        ice__span span = further_items(self, row);
        uint32_t first = found;
        for (uint32_t place = 0; place < span.length; place++) {
            uint32_t key = self->numbers[span.start + place];
            places[members.spans[key].start + members.spans[key].length++] = novel[found] = place;
            found += self->leaders[key] == span.start + place;
        }
        firsts->spans[row] = (ice__span){first, found - first};
    }
    firsts->count = found;
    *out = self->keys;
    ICE__TRY(ice__vector_new(call->arena, type, 0, &out->values));
    ice__return_items(&(ice__call){.out = &out->values}, &members);
    return NULL;
}

ice_error *ice__regroup(const ice__call *call) {
    grouping self = {call};
    ice__items fields[ICE__REGROUPED_FIELDS];
    const ice__field *types = call->out->type->children.fields;
    ICE__TRY(call->args->item_count
                 ? ice__items_of_all(call, &self.all)
                 : ice__items_of(call->arena, &call->args[1], call->rows, &self.all));
    ICE__TRY(number_keys(&self));
    fields[ICE__REGROUPED_KEYS] = self.keys;
    ICE__TRY(find_before(&self, &fields[ICE__REGROUPED_BEFORE]));
    ICE__TRY(find_places(&self, ice__item_type(types[ICE__REGROUPED_PLACES].type),
                         &fields[ICE__REGROUPED_PLACES], &fields[ICE__REGROUPED_FIRSTS]));
    for (size_t i = 0; i < ICE__REGROUPED_FIELDS; i++) {
        ICE__TRY(ice__vector_new(call->arena, types[i].type, 0, &call->out->children[i]));
        ice__return_items(&(ice__call){.out = &call->out->children[i]}, &fields[i]);
    }
    return NULL;
}
