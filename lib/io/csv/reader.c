/* Cutting a file into blocks, and preparing the pattern of its separators. */
#include "io/csv/blocks.h"

#define PAGE_BYTES 4096
/* A block has this many bytes for each row of a batch: more if rows are long. */
#define LEAST_BYTES_A_ROW 256
#define MOST_BYTES_A_ROW 512
/* Blocks are smaller if a thread's share of the memory limit would not hold this many. */
#define BLOCKS_IN_MEMORY 32

/* In a file of one column blank lines are rows, unless they come after the last value. */
static ice_error *find_last_value(const ice__csv_layout *layout, uint64_t *end) {
    char tail[PAGE_BYTES];
    for (uint64_t offset = *end; offset > layout->data_offset;) {
        size_t length = (size_t)ICE__MIN(offset - layout->data_offset, sizeof tail);
        offset -= length;
        ICE__TRY(ice__file_read(layout->file, offset, length, tail));
        while (length-- > 0) {
            if (ice__csv_is_line_end(tail[length]))
                *end = offset + length;
            else if (tail[length] != ' ')
                return NULL;
        }
    }
    *end = layout->data_offset;
    return NULL;
}

static void count_blocks(ice__csv_reader *reader) {
    uint64_t first = reader->next_start = ICE__MAX(reader->start, reader->layout->data_offset);
    reader->end = ICE__MAX(reader->end, first);
    reader->origin = first - first % ICE__MIN(reader->block_bytes, PAGE_BYTES);
    reader->block_count =
        ICE__MAX(ice__ceil_div(reader->end - reader->origin, reader->block_bytes), 1);
}

static ice_error *cut_blocks(ice__csv_reader *reader, const ice__settings *settings) {
    const ice__csv_layout *layout = reader->layout;
    reader->end = reader->share_end = ice__file_size(layout->file);
    if (layout->field_count == 1) ICE__TRY(find_last_value(layout, &reader->end));
    if (!reader->block_bytes) {
        size_t share = ice__memory_limit(settings->memory) / BLOCKS_IN_MEMORY / settings->threads;
        size_t wanted =
            ICE__MIN(ICE__MAX(2 * layout->row_bytes, LEAST_BYTES_A_ROW), MOST_BYTES_A_ROW);
        size_t allowed = ICE__MAX(share / settings->batch_rows, LEAST_BYTES_A_ROW / 8);
        reader->block_bytes =
            settings->batch_rows * ice__next_power_of_two(ICE__MIN(wanted, allowed));
    }
    count_blocks(reader);
    return NULL;
}

static ice_error *make_pattern(ice__csv_reader *reader, ice__arena *arena) {
    const ice__csv_layout *layout = reader->layout;
    const size_t period = layout->usual_fields + layout->crlf;
    uint64_t *wanted, *line_ends;
    uint32_t *wrap, *ranks;
    ICE__NEW(wanted, arena, period);
    ICE__NEW(line_ends, arena, period);
    ICE__NEW(wrap, arena, period + 64);
    ICE__NEW_ZEROED(ranks, arena, period);

    /* A field is bounded by its own separator and the one before. */
    for (size_t i = 0; i < reader->field_count; i++) {
        size_t field = reader->fields[i];
        if (field < layout->usual_fields) ranks[field] = ranks[(field ? field : period) - 1] = 1;
    }
    for (size_t i = 0; i < period + 64; i++)
        wrap[i] = (uint32_t)(i < period ? i : wrap[i - period]);
    uint64_t wanted_bits = 0, end_bits = 0;
    for (size_t i = period + 64; i-- > 0;) {
        wanted[wrap[i]] = wanted_bits = wanted_bits << 1 | ranks[wrap[i]];
        line_ends[wrap[i]] = end_bits = end_bits << 1 | (wrap[i] + 1 == layout->usual_fields);
    }
    for (size_t i = 0; i < period; i++) {
        size_t is_wanted = ranks[i];
        ranks[i] = (uint32_t)reader->wanted_count;
        reader->wanted_count += is_wanted;
    }

    reader->ranks = ranks;
    reader->pattern = (ice__csv_pattern){
        .wanted = wanted,
        .line_ends = line_ends,
        .wrap = wrap,
        .period = period,
        .delimiter = layout->dialect.delimiter,
        /* Without quoting, a byte that UTF-8 never has. */
        .quote = (char)(layout->dialect.quote ? layout->dialect.quote : 0xFF),
        .crlf = layout->crlf,
        .allows_bare = layout->field_count == 1,
    };
    return NULL;
}

ice_error *ice__csv_reader_new(ice__arena *arena, const ice__settings *settings,
                               const ice__csv_layout *layout, const size_t *fields,
                               size_t field_count, size_t block_bytes, ice__csv_reader **out) {
    ice__csv_reader *reader;
    ICE__NEW(reader, arena, 1);
    *reader = (ice__csv_reader){
        .layout = layout, .fields = fields, .field_count = field_count, .block_bytes = block_bytes};
    ICE__TRY(cut_blocks(reader, settings));
    *out = reader;
    return make_pattern(reader, arena);
}

void ice__csv_reader_aim(ice__csv_reader *reader, const ice__part_scan *request) {
    reader->request = request;
    if (!request->end) return;
    reader->start = request->start;
    reader->end = reader->share_end = request->end;
    count_blocks(reader);
}

uint64_t ice__csv_block_share(const ice__csv_reader *reader, size_t block) {
    uint64_t start = reader->origin + (uint64_t)block * reader->block_bytes;
    bool is_last = block + 1 == reader->block_count;
    return (is_last ? reader->share_end : start + reader->block_bytes) -
           (block ? start : reader->start);
}
