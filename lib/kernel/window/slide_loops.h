/* One slider. slide.c includes this once for each, with these defined:
 * SLIDER, its name; VALUE, STATE and RESULT, its types; and the functions SLIDER_lift(value,
 * valid), SLIDER_join(state, state) and SLIDER_finish(state, RESULT *), which says whether the
 * result fits. */
#define OWN(name) ICE__PASTE(SLIDER, name)
#define JOIN_VALUE(state, i) OWN(join)(state, OWN(lift)(values[i], !valid || valid[i]))

static void OWN(absorb)(ice__slide_state *state, const void *untyped_values, const uint8_t *valid,
                        size_t rows) {
    const VALUE *values = untyped_values;
    STATE lanes[4] = {*(STATE *)state}; /* so that one addition need not wait for the last */
    size_t row = 0;
    for (; row + 4 <= rows; row += 4)
        for (size_t lane = 0; lane < 4; lane++) lanes[lane] = JOIN_VALUE(lanes[lane], row + lane);
    for (; row < rows; row++) lanes[0] = JOIN_VALUE(lanes[0], row);
    *(STATE *)state = OWN(join)(OWN(join)(lanes[0], lanes[1]), OWN(join)(lanes[2], lanes[3]));
}

static void OWN(merge)(ice__slide_state *state, const ice__slide_state *other) {
    *(STATE *)state = OWN(join)(*(STATE *)state, *(const STATE *)other);
}

static bool OWN(slide)(const void *untyped_values, const uint8_t *valid,
                       const ice__slide_frames *shared_frames, const ice__slide_state *seed,
                       void *room, void *out) {
    const VALUE *values = untyped_values;
    const ice__slide_frames frames = *shared_frames;
    STATE *suffixes = room, prefix = {0};
    ice__epoch epoch = ICE__NO_EPOCH;
    bool fits = true;
    for (size_t i = 0; i < frames.count; i++) {
        uint32_t low = frames.lows[i] - frames.low_base, high = frames.highs[i] - frames.high_base;
        if (ICE__UNLIKELY(!ice__epoch_serves(epoch, low, high))) {
            epoch = (ice__epoch){low, high, high};
            STATE suffix = suffixes[0] = (STATE){0};
            for (size_t length = 1; length <= high - low; length++)
                suffixes[length] = suffix = JOIN_VALUE(suffix, high - length);
            prefix = *(const STATE *)seed;
        }
        for (; epoch.end < high; epoch.end++) prefix = JOIN_VALUE(prefix, epoch.end);
        fits &= OWN(finish)(OWN(join)(suffixes[epoch.pivot - low], prefix), (RESULT *)out + i);
        if (!frames.creeps) continue;

        /* The next frames may each just gain a value, and perhaps lose one, to the epoch's end. */
        size_t ahead = frames.count - 1 - i, loses = frames.lows[i + ahead] != frames.lows[i];
        if (loses) ahead = ICE__MIN(ahead, epoch.pivot - low);
        if (frames.highs[i + ahead] - frames.highs[i] != ahead ||
            frames.lows[i + ahead] - frames.lows[i] != loses * ahead)
            continue;
        const STATE *suffix = suffixes + (epoch.pivot - low);
        for (size_t step = 1; step <= ahead; step++) {
            prefix = JOIN_VALUE(prefix, high + step - 1);
            fits &= OWN(finish)(OWN(join)(*(suffix -= loses), prefix), (RESULT *)out + i + step);
        }
        epoch.end += (uint32_t)ahead;
        i += ahead;
    }
    return fits;
}

#undef JOIN_VALUE
#undef OWN
#undef SLIDER
#undef VALUE
#undef STATE
#undef RESULT
