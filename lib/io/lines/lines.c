#include "io/lines/lines.h"

ice_error *ice__encode_blocks(const ice__text_encoder *encoder, ice__worker *worker,
                              const ice__batch *batch, ice__buffer *out) {
    const ice__line_writer *self = (const ice__line_writer *)encoder;
    ice__batch flat;
    ICE__TRY(ice__batch_flatten(&worker->scratch, batch, &flat));
    ice__block block = {.columns = flat.columns,
                        .column_count = flat.column_count,
                        .isa = worker->run->settings.isa,
                        .scratch = {.memory = worker->scratch.memory}};
    ICE__NEW(block.slots, &worker->scratch, flat.column_count);
    bool written = true;
    for (; written && block.first < flat.rows; block.first += block.rows) {
        block.rows = ICE__MIN(flat.rows - block.first, ICE__SLOT_COUNT);
        for (size_t column = 0; column < flat.column_count; column++)
            self->fill(self, &block, column);
        written = self->join(self, &block, out) && !block.scratch.failed;
    }
    ice__buffer_free(&block.scratch);
    return written ? NULL : ice__out_of_memory();
}
