/* The pattern becomes a program of steps (Thompson's construction), and each set of steps that
 * text can reach becomes a state. A character beyond ASCII moves the state by its first byte. */
#include "kernel/regex/automaton.h"

#define MAX_STEPS 512
#define MAX_STATES 256
/* Ends each text. UTF-8 never has this byte. */
#define END_BYTE 0xFF

/* After END_BYTE the state is a verdict, and each of those acts as the start state. */
enum { MATCHED = ICE__UNDECIDED + 1, GAVE_UP, HOPELESS, FIRST_OPEN_STATE };

struct ice__automaton {
    const uint16_t *moves; /* at state * 256 + byte, the next state times 256 */
    bool is_anchored;      /* it can find that a text is hopeless before its end */
    bool can_give_up;
};

/* ---- The program ----------------------------------------------------------------------------- */

/* A set or an anchor that leads to `next`, or without `node` a fork. Step 0 is the match. */
typedef struct step {
    const ice__pattern *node;
    uint16_t next, other;
} step;

/* What lies on one side of a position, as far as anchors care. */
typedef enum side { EDGE, NEWLINE, WORD, OTHER } side;

typedef struct state {
    uint64_t steps[MAX_STEPS / 64];
    side before;
} state;

typedef struct builder {
    step steps[MAX_STEPS];
    size_t step_count;
    uint16_t entry;
    bool is_unfit, is_anchored, has_anchors, can_give_up;
    state states[MAX_STATES];
    size_t state_count;
    uint8_t like[256]; /* for each byte, the first that no step tells apart from it */
    uint16_t moves[MAX_STATES * 256];
} builder;

static uint16_t add_step(builder *self, step added) {
    self->is_unfit |= self->step_count == MAX_STEPS;
    if (self->is_unfit) return 0;
    self->steps[self->step_count] = added;
    return (uint16_t)self->step_count++;
}

/* Adds steps for a node, which lead on to `next`, and returns the first. */
static uint16_t add_node(builder *self, const ice__pattern *node, uint16_t next);

static uint16_t add_repeat(builder *self, const ice__pattern *node, uint16_t next) {
    uint16_t entry = next;
    if (node->most == ICE__UNBOUNDED) {
        entry = add_step(self, (step){NULL, next, next});
        uint16_t body = add_node(self, node->first, entry);
        self->steps[entry].next = body;
    }
    for (int32_t i = node->least; i < node->most && !self->is_unfit; i++)
        entry = add_step(self, (step){NULL, add_node(self, node->first, entry), next});
    for (int32_t i = 0; i < node->least && !self->is_unfit; i++)
        entry = add_node(self, node->first, entry);
    return entry;
}

static uint16_t add_node(builder *self, const ice__pattern *node, uint16_t next) {
    if (node->kind == ICE__PATTERN_REPEAT) return add_repeat(self, node, next);
    if (node->kind == ICE__PATTERN_SET || node->kind == ICE__PATTERN_ANCHOR) {
        self->is_unfit |= node->set.is_opaque;
        self->has_anchors |= node->kind == ICE__PATTERN_ANCHOR;
        return add_step(self, (step){node, next, 0});
    }
    /* Each part is entered through a fork, made before it so that the one before can lead there. */
    uint16_t entry = add_step(self, (step){NULL, next, next}), fork = entry;
    for (const ice__pattern *part = node->first; part && !self->is_unfit; part = part->next) {
        uint16_t following = part->next ? add_step(self, (step){0}) : next;
        bool is_choice = node->kind == ICE__PATTERN_CHOICE;
        uint16_t body = add_node(self, part, is_choice ? next : following);
        self->steps[fork] = (step){NULL, body, is_choice && part->next ? following : body};
        fork = following;
    }
    return entry;
}

static bool starts_at_text_start(const ice__pattern *node) {
    if (node->kind == ICE__PATTERN_SEQUENCE)
        return node->first && starts_at_text_start(node->first);
    if (node->kind != ICE__PATTERN_CHOICE)
        return node->kind == ICE__PATTERN_ANCHOR && node->anchor == ICE__TEXT_START;
    for (const ice__pattern *part = node->first; part; part = part->next)
        if (!starts_at_text_start(part)) return false;
    return true;
}

/* ---- The states ------------------------------------------------------------------------------ */

static side side_of(unsigned byte) {
    return byte == END_BYTE          ? EDGE
           : byte == '\n'            ? NEWLINE
           : ice__is_word_byte(byte) ? WORD
                                     : OTHER;
}

static bool holds(ice__anchor anchor, side before, side after) {
    switch (anchor) {
    case ICE__TEXT_START: return before == EDGE;
    case ICE__TEXT_END: return after == EDGE;
    case ICE__LINE_START: return before <= NEWLINE;
    case ICE__LINE_END: return after <= NEWLINE;
    default: return ((before == WORD) != (after == WORD)) == (anchor == ICE__WORD_EDGE);
    }
}

static ice__verdict membership(const ice__character_set *set, unsigned byte) {
    if (byte < 128) return set->ascii[byte / 64] >> byte % 64 & 1;
    return set->unsure >> byte % 64 & 1 ? ICE__UNDECIDED : (ice__verdict)set->has_others;
}

static bool are_alike(const builder *self, unsigned a, unsigned b) {
    if (side_of(a) != side_of(b)) return false;
    for (size_t i = 1; i < self->step_count; i++) {
        const ice__pattern *node = self->steps[i].node;
        if (node && membership(&node->set, a) != membership(&node->set, b)) return false;
    }
    return true;
}

static void group_bytes(builder *self) {
    uint8_t firsts[256];
    size_t count = 0;
    for (unsigned byte = 0; byte < 256; byte++) {
        if (ice__is_continuation((char)byte)) continue;
        size_t i = 0;
        while (i < count && !are_alike(self, firsts[i], byte)) i++;
        if (i == count) firsts[count++] = (uint8_t)byte;
        self->like[byte] = firsts[i];
    }
}

/* Following the steps of one state over one byte. */
typedef struct advance {
    side before;
    unsigned byte;
    bool visited[MAX_STEPS], is_unsure;
    state reached;
} advance;

static void follow(const builder *self, advance *move, size_t at) {
    if (move->visited[at]) return;
    move->visited[at] = true;
    if (!at) return;
    const step *here = &self->steps[at];
    if (!here->node) {
        follow(self, move, here->next);
        follow(self, move, here->other);
    } else if (here->node->kind == ICE__PATTERN_ANCHOR) {
        if (holds(here->node->anchor, move->before, side_of(move->byte)))
            follow(self, move, here->next);
    } else {
        ice__verdict verdict = membership(&here->node->set, move->byte);
        move->is_unsure |= verdict == ICE__UNDECIDED;
        move->reached.steps[here->next / 64] |= (uint64_t)(verdict == ICE__PRESENT)
                                                << here->next % 64;
    }
}

static size_t state_number(builder *self, const state *wanted) {
    static const state empty;
    if (self->is_anchored && memcmp(wanted->steps, empty.steps, sizeof empty.steps) == 0)
        return HOPELESS;
    for (size_t i = FIRST_OPEN_STATE; i < self->state_count; i++)
        if (self->states[i].before == wanted->before &&
            memcmp(self->states[i].steps, wanted->steps, sizeof wanted->steps) == 0)
            return i;
    self->is_unfit |= self->state_count == MAX_STATES;
    if (self->is_unfit) return HOPELESS;
    self->states[self->state_count] = *wanted;
    return self->state_count++;
}

static size_t next_state(builder *self, size_t from, unsigned byte) {
    if (from >= MATCHED && from < FIRST_OPEN_STATE) {
        if (byte != END_BYTE) return from;
        return from == MATCHED ? ICE__PRESENT : from == GAVE_UP ? ICE__UNDECIDED : ICE__ABSENT;
    }
    const state *source = &self->states[from];
    advance move = {.before = source->before, .byte = byte};
    follow(self, &move, self->entry); /* a match may start anywhere */
    for (size_t word = 0; word < ICE__COUNT(source->steps); word++)
        for (uint64_t bits = source->steps[word]; bits; bits &= bits - 1)
            follow(self, &move, word * 64 + (size_t)__builtin_ctzll(bits));
    if (byte == END_BYTE) return move.visited[0] ? ICE__PRESENT : ICE__ABSENT;
    if (move.visited[0]) return MATCHED;
    move.reached.before = self->has_anchors ? side_of(byte) : OTHER;
    self->can_give_up |= move.is_unsure;
    return move.is_unsure ? GAVE_UP : state_number(self, &move.reached);
}

static void add_states(builder *self) {
    group_bytes(self);
    self->state_count = FIRST_OPEN_STATE;
    for (size_t from = 0; from < self->state_count && !self->is_unfit; from++) {
        uint16_t *moves = &self->moves[from * 256];
        for (unsigned byte = 0; byte < 256; byte++) {
            if (ice__is_continuation((char)byte))
                moves[byte] = (uint16_t)(from * 256);
            else if (self->like[byte] != byte)
                moves[byte] = moves[self->like[byte]];
            else
                moves[byte] = (uint16_t)(next_state(self, from, byte) * 256);
        }
    }
}

static ice_error *keep(ice__arena *arena, const builder *self, const ice__automaton **out) {
    ice__automaton kept = {
        ice__arena_copy(arena, self->moves, self->state_count * 256, sizeof *self->moves),
        self->is_anchored,
        self->can_give_up,
    };
    ICE__NEED(kept.moves);
    ICE__NEED(*out = ice__arena_copy(arena, &kept, 1, sizeof kept));
    return NULL;
}

ice_error *ice__automaton_build(ice__arena *arena, const ice__pattern *pattern,
                                const ice__automaton **out) {
    builder *self = ice__alloc_zeroed(NULL, 1, sizeof *self);
    ICE__NEED(self);
    self->step_count = 1;
    self->is_anchored = starts_at_text_start(pattern);
    self->entry = add_node(self, pattern, 0);
    if (!self->is_unfit) add_states(self);
    ice_error *error = self->is_unfit ? NULL : keep(arena, self, out);
    ice__free(self);
    return error;
}

bool ice__automaton_always_decides(const ice__automaton *automaton) {
    return !automaton->can_give_up;
}

/* ---- Running --------------------------------------------------------------------------------- */

static uint8_t run_one(const uint16_t *moves, ice__view text) {
    size_t at = 0;
    for (size_t i = 0; i < text.length; i++) {
        at = moves[at + (uint8_t)text.bytes[i]];
        if (at < (size_t)FIRST_OPEN_STATE * 256) break;
    }
    return (uint8_t)(moves[at + END_BYTE] >> 8);
}

/* Each lookup must wait for the one before, so several lanes of text are run side by side. */
#define LANES 8
#define LANE_BYTES ((size_t)1536 + 64)
#define LONGEST_IN_LANE 500

/* Notes the state after each byte, with those of one step side by side. */
static void run_lanes(const uint16_t *moves, const uint8_t *lanes, size_t length, uint16_t *after) {
    size_t states[LANES] = {0};
    for (const uint8_t *end = lanes + length; lanes < end; lanes++, after += LANES) {
#pragma GCC unroll 8
        for (size_t lane = 0; lane < LANES; lane++) {
            states[lane] = moves[states[lane] + lanes[lane * LANE_BYTES]];
            after[lane] = (uint16_t)states[lane];
        }
    }
}

/* Copies texts into the lanes, each followed by END_BYTE at step ends[i], until there is no room or
 * a text is too long. Returns how many, and the bytes in the fullest lane. */
static size_t fill_lanes(uint8_t *lanes, const ice__view *texts, size_t count, size_t share,
                         uint16_t *ends, size_t *fullest) {
    size_t taken = 0;
    for (size_t lane = 0; lane < LANES; lane++) {
        size_t start = lane * LANE_BYTES, used = 0;
        for (; used < share && taken < count && texts[taken].length <= LONGEST_IN_LANE; taken++) {
            ice__copy_view((char *)lanes + start + used, texts[taken]);
            used += texts[taken].length;
            ends[taken] = (uint16_t)(used * LANES + lane);
            lanes[start + used++] = END_BYTE;
        }
        *fullest = ICE__MAX(*fullest, used);
    }
    return taken;
}

ice_error *ice__automaton_run(const ice__automaton *automaton, ice__arena *arena,
                              const ice__view *texts, size_t count, uint8_t *verdicts) {
    size_t left = count;
    for (size_t i = 0; i < count; i++) left += texts[i].length;
    /* An anchored pattern is mostly settled early, and need not see all of a long text. */
    bool stops_early = automaton->is_anchored && left > 48 * count;
    uint8_t *lanes = NULL;
    uint16_t *ends = NULL, *after = NULL;
    ICE__NEW_ZEROED(lanes, arena, LANES * LANE_BYTES);
    ICE__NEW(after, arena, LANES * LANE_BYTES);
    ICE__NEW(ends, arena, count);
    size_t share = ICE__MIN(left / LANES + 1, LANE_BYTES - LONGEST_IN_LANE - 64);
    for (size_t done = 0; done < count;) {
        if (stops_early || texts[done].length > LONGEST_IN_LANE) {
            verdicts[done] = run_one(automaton->moves, texts[done]);
            done++;
            continue;
        }
        size_t fullest = 0;
        size_t taken = fill_lanes(lanes, texts + done, count - done, share, ends, &fullest);
        run_lanes(automaton->moves, lanes, fullest, after);
        for (size_t i = 0; i < taken; i++) verdicts[done++] = (uint8_t)(after[ends[i]] >> 8);
    }
    return NULL;
}
