#include "exec/join/entries.h"

static ice_error *answer_entries(ice__entry_answers *known, ice__worker *worker,
                                 const ice__vector *key, ice__answer_keys answer,
                                 const void *context) {
    const ice__settings *settings = &worker->run->settings;
    ICE__NEED(known->answers =
                  ice__alloc(settings->memory, key->entry_count + 64, sizeof(uint32_t)));
    ice__vector entries = *key, some;
    entries.picks = NULL;
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    for (size_t done = 0; done < key->entry_count; done += settings->batch_rows) {
        ICE__TRY(ice__vector_slice(&worker->scratch, &entries, done, &some));
        ICE__TRY(answer(context, worker, &some,
                        ICE__MIN(settings->batch_rows, key->entry_count - done),
                        known->answers + done));
        ice__arena_rewind(&worker->scratch, mark);
    }
    return NULL;
}

ice_error *ice__answer_by_entry(ice__entry_answers *known, ice__worker *worker,
                                const ice__vector *key, size_t rows, ice__answer_keys answer,
                                const void *context, uint32_t *out, bool *done) {
    *done = false;
    if (!key->picks || !key->dictionary_id) return NULL;
    if (known->dictionary_id != key->dictionary_id) {
        ice__free(known->answers);
        *known = (ice__entry_answers){.dictionary_id = key->dictionary_id};
    }
    known->rows_seen += rows;
    if (!known->answers) {
        if (known->rows_seen < key->entry_count / 2) return NULL;
        ICE__TRY(answer_entries(known, worker, key, answer, context));
    }
    ice__gather(out, known->answers, sizeof *out, key->picks, rows);
    *done = true;
    return NULL;
}
