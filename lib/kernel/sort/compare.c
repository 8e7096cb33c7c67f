/* Comparing rows by their sort keys. */
#include "column/cell.h"
#include "kernel/keys.h"
#include "kernel/masks.h"
#include "kernel/sort/digits.h"

#define THREE_WAY(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_values(const ice__vector *a, size_t a_row, const ice__vector *b, size_t b_row) {
#define INTEGER_CASE(STORAGE, T)                                                                   \
    case ICE__##STORAGE:                                                                           \
        return THREE_WAY(((const T *)a->values)[a_row], ((const T *)b->values)[b_row]);
    switch (a->type->storage) {
        ICE__INTEGER_STORAGES(INTEGER_CASE)
    case ICE__TEXT: {
        const ice__string *x = (const ice__string *)a->values + a_row;
        const ice__string *y = (const ice__string *)b->values + b_row;
        if (x->words[0] == y->words[0] && x->words[1] == y->words[1]) return 0;
        return ice__string_compare(x, y);
    }
    case ICE__F64: {
        double x = ((const double *)a->values)[a_row], y = ((const double *)b->values)[b_row];
        return x != x || y != y ? THREE_WAY(x != x, y != y) : THREE_WAY(x, y);
    }
    default: return ice__cell_compare(a, a_row, b, b_row);
    }
}

int ice__sort_compare(const ice__sort_key *a, size_t a_row, const ice__sort_key *b, size_t b_row,
                      size_t key_count) {
    for (size_t k = 0; k < key_count; k++) {
        bool a_valid = !a[k].values.valid || a[k].values.valid[a_row];
        bool b_valid = !b[k].values.valid || b[k].values.valid[b_row];
        if (a_valid != b_valid) return a_valid == a[k].nulls_first ? 1 : -1;
        int order = a_valid ? compare_values(&a[k].values, a_row, &b[k].values, b_row) : 0;
        if (order) return (order < 0) == a[k].descending ? 1 : -1;
    }
    return 0;
}

void ice__sort_words(ice__isa isa, const ice__sort_key *key, size_t rows, uint64_t *words) {
    const ice__digit_kernels *kernels = ICE__FOR_ISA(ice__digits, isa);
    kernels->load(key, 0, NULL, rows, words);
    if (key->values.valid)
        kernels->replace_nulls(words, key->values.valid, NULL, rows,
                               key->nulls_first ? 0 : UINT64_MAX);
}

ice_error *ice__rows_are_sorted(ice__worker *worker, const ice__sort_key *keys, size_t key_count,
                                size_t rows, bool *out) {
    uint64_t *words = NULL;
    ICE__NEW(words, &worker->scratch, rows);
    ice__sort_words(worker->run->settings.isa, keys, rows, words);
    *out = ICE__FOR_ISA(ice__digits, worker->run->settings.isa)->never_fall(words, rows);
    if (key_count == 1 && ice__is_one_digit(keys->values.type) && !keys->values.valid) return NULL;
    for (size_t i = 1; *out && i < rows; i++)
        *out = words[i] != words[i - 1] || ice__sort_compare(keys, i - 1, keys, i, key_count) <= 0;
    return NULL;
}

void ice__values_of_words(const uint64_t *words, size_t rows, bool descending, ice__vector *out) {
    uint64_t flip =
        (descending ? UINT64_MAX : 0) ^ (out->type->storage <= ICE__I64 ? ICE__SIGN_BIT : 0);
    void *values = out->values;
#define TO_INTEGERS(STORAGE, T)                                                                    \
    case ICE__##STORAGE:                                                                           \
        for (size_t i = 0; i < rows; i++) ((T *)values)[i] = (T)(words[i] ^ flip);                 \
        break;
#define TO_FLOATS(STORAGE, T)                                                                      \
    case ICE__##STORAGE:                                                                           \
        for (size_t i = 0; i < rows; i++)                                                          \
            ((T *)values)[i] = (T)ice__float_of_rank(words[i] ^ flip);                             \
        break;
    switch (out->type->storage) {
        ICE__INTEGER_STORAGES(TO_INTEGERS)
        ICE__FLOAT_STORAGES(TO_FLOATS)
    default: break;
    }
    /* Even under a NULL, a boolean is 0 or 1. */
    for (size_t i = 0; out->type->kind == ICE__BOOL && i < rows; i++) ((uint8_t *)values)[i] &= 1;
}

void ice__mark_changes(ice__isa isa, const ice__vector *vector, size_t rows, uint8_t mark,
                       uint8_t *marks) {
    ICE__FOR_ISA(ice__digits, isa)->mark_changes(vector, rows, mark, marks);
}

/* Compares one key's NULLs and first digits with the bound's. Returns false if no row is set. */
static bool compare_key(const ice__digit_kernels *kernels, const ice__sort_key *key,
                        const ice__sort_key *bound, uint32_t bound_row, size_t rows,
                        uint8_t *restrict before, uint8_t *restrict tied) {
    const uint8_t *valid = key->values.valid;
    uint8_t nulls_first = key->nulls_first;
    if (!ice__is_valid(&bound->values, bound_row)) {
        for (size_t i = 0; i < rows; i++) {
            tied[i] = valid && !valid[i];
            before[i] = !tied[i] & !nulls_first;
        }
        return true;
    }
    uint64_t digit;
    kernels->load(bound, 0, &bound_row, 1, &digit);
    bool any = kernels->compare(key, rows, digit, before, tied);
    if (!valid || (!any && !nulls_first)) return any;
    for (size_t i = 0; i < rows; i++) {
        before[i] = (before[i] & valid[i]) | (nulls_first & ~valid[i]);
        tied[i] &= valid[i];
    }
    return true;
}

ice_error *ice__select_before(ice__worker *worker, const ice__sort_key *keys,
                              const ice__sort_key *bound, size_t bound_row, size_t key_count,
                              size_t rows, bool keep_ties, uint32_t *picks, size_t *count) {
    ice__isa isa = worker->run->settings.isa;
    const ice__digit_kernels *kernels = ICE__FOR_ISA(ice__digits, isa);
    const ice__mask_kernels *masks = ICE__FOR_ISA(ice__masks, isa);
    uint8_t *kept;
    ICE__NEW(kept, &worker->scratch, rows * 4);
    uint8_t *open = kept + rows, *before = open + rows, *tied = before + rows;

    *count = 0;
    if (!compare_key(kernels, keys, bound, (uint32_t)bound_row, rows, kept, open)) return NULL;
    size_t open_count = masks->select(open, NULL, rows, picks), key = 0;
    /* While many rows tie, it pays to compare the next key on all rows at once. */
    while (key < key_count && ice__is_one_digit(keys[key].values.type) && ++key < key_count &&
           open_count > rows / 16) {
        compare_key(kernels, &keys[key], &bound[key], (uint32_t)bound_row, rows, before, tied);
        for (size_t i = 0; i < rows; i++) kept[i] |= open[i] & before[i];
        masks->both(open, open, tied, rows);
        open_count = masks->select(open, NULL, rows, picks);
    }
    for (size_t i = 0; i < open_count && (key < key_count || keep_ties); i++) {
        int order =
            ice__sort_compare(keys + key, picks[i], bound + key, bound_row, key_count - key);
        kept[picks[i]] = order < 0 || (keep_ties && !order);
    }
    *count = masks->select(kept, NULL, rows, picks);
    return NULL;
}
