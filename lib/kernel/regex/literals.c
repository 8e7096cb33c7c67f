#include "kernel/regex/literals.h"

#include <utf8proc.h>

/* Shorter text is in too many strings to be worth a search of its own. */
#define TELLING_BYTES 3

/* Longer and fewer literals rule out more strings. */
static size_t worth(const ice__literals *set) {
    size_t shortest = set->count ? 8 : 0;
    for (size_t i = 0; i < set->count; i++) shortest = ICE__MIN(shortest, set->items[i].length);
    return shortest < TELLING_BYTES ? 0 : 2 * shortest - set->count;
}

typedef struct finder {
    ice__literals run, best; /* the literal characters so far, and the best of all */
    bool is_broken;
} finder;

static void consider(finder *self, ice__literals set) {
    if (worth(&set) > worth(&self->best)) self->best = set;
}

static ice__literals of_choice(const ice__pattern *choice) {
    ice__literals all = {0};
    for (const ice__pattern *part = choice->first; part; part = part->next) {
        ice__literals own = ice__required_literals(part);
        if (!own.count || all.count + own.count > ICE__MAX_LITERALS) return (ice__literals){0};
        for (size_t i = 0; i < own.count; i++) all.items[all.count++] = own.items[i];
    }
    return all;
}

static void visit(finder *self, const ice__pattern *node) {
    struct ice__literal *run = self->run.items;
    if (node->kind == ICE__PATTERN_SEQUENCE) {
        for (const ice__pattern *part = node->first; part; part = part->next) visit(self, part);
    } else if (node->literal >= 0 && run->length + 4 <= ICE__MAX_LITERAL_BYTES) {
        run->length += (size_t)utf8proc_encode_char(node->literal,
                                                    (utf8proc_uint8_t *)run->bytes + run->length);
    } else {
        consider(self, self->run);
        run->length = 0;
        self->is_broken = true;
        if (node->kind == ICE__PATTERN_CHOICE) consider(self, of_choice(node));
        if (node->kind == ICE__PATTERN_REPEAT && node->least > 0)
            consider(self, ice__required_literals(node->first));
    }
}

ice__literals ice__required_literals(const ice__pattern *pattern) {
    finder self = {.run.count = 1};
    visit(&self, pattern);
    consider(&self, self.run);
    self.best.is_whole = false;
    self.run.is_whole = !self.is_broken && self.run.items->length;
    return self.run.is_whole ? self.run : self.best;
}
