/* The ring of signed rows, in terms of the verbs. */
#include "plan/verbs/signed.h"

#include "plan/shorthand.h"

#define RIGHT_MULTIPLICITY "multiplicity of the right"

static ice_table *with_weights(ice_table *input) { return ice_verb("signed", input, NULL, NULL); }

ice_table *ice_multiplicities(ice_table *input) {
    return ice_verb("multiplicities", input, NULL, NULL);
}

ice_table *ice_negate(ice_table *input) { return ice_verb("negate", input, NULL, NULL); }

ice_table *ice_expand(ice_table *input) {
    return ice_verb("expand", ice_multiplicities(input), NULL, NULL);
}

ice_table *ice_signed_union(ice_table *left, ice_table *right) {
    return ice_multiplicities(ice_union(with_weights(left), with_weights(right), false));
}

static ice_expr *shared_columns(const ice_table *left, const ice_table *right) {
    ice__expr_list names = {0};
    ice__relation *a = ice__table_latest_relation(left), *b = ice__table_latest_relation(right);
    for (size_t i = 0; i < a->node->schema.count; i++) {
        const char *name = a->node->schema.fields[i].name;
        if (ice__schema_find(b->node->schema, name) != ICE__NONE)
            ice__expr_list_add(&names, ice_col(name));
    }
    ice__relation_release(a);
    ice__relation_release(b);
    return ice__expr_list_finish(&names);
}

ice_table *ice_signed_join(ice_table *left, ice_table *right, ice_expr *predicates) {
    left = with_weights(left);
    right = ice_verb("rename", with_weights(right), NULL,
                     ice_as(RIGHT_MULTIPLICITY, ice_col(ICE__MULTIPLICITY)));
    if (!predicates && !left->error && !right->error) predicates = shared_columns(left, right);
    ice_expr *product = ice_mul(ice_col(ICE__MULTIPLICITY), ice_col(RIGHT_MULTIPLICITY));
    ice_table *pairs = ice_join(left, right, predicates, "inner");
    pairs = ice_mutate(pairs, ice_as(ICE__MULTIPLICITY, product));
    return ice_multiplicities(ice_verb("drop", pairs, NULL, ice_col(RIGHT_MULTIPLICITY)));
}
