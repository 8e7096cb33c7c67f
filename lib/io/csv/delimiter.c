#include "io/csv/delimiter.h"

#include "io/text.h"

#define VOTING_RECORDS 1000
#define UNANIMOUS_RECORDS 24
/* Under a wrong delimiter a quote may seem never to close, so the count cannot wait for it. */
#define VOTING_BYTES ((size_t)16 << 20)

typedef struct tally {
    char delimiter;
    size_t records, split;
    bool splits_first;
    bool first_is_broken; /* the first record splits, and then has a quote error */
    bool is_cut_off;
} tally;

static void count_splits(char quote, const ice__csv_text *text, const char *at, bool until_unsplit,
                         tally *out) {
    const ice__csv_dialect dialect = {out->delimiter, quote};
    *out = (tally){out->delimiter};
    while (until_unsplit ? out->split == out->records && out->records < UNANIMOUS_RECORDS
                         : out->records < VOTING_RECORDS) {
        if (at >= text->end && text->is_last) return;
        ice__csv_record record = ice__csv_split(&dialect, text, at, NULL, 0);
        bool is_whole = record.ending == ICE__CSV_WHOLE, splits = is_whole && record.count > 1;
        at = is_whole ? record.next : ice__csv_next_line(at);
        out->is_cut_off = record.ending == ICE__CSV_CUT_OFF || (at > text->end && !text->is_last);
        if (out->is_cut_off) return;
        if (record.is_blank) continue;
        if (out->records++ == 0) {
            out->splits_first = splits;
            out->first_is_broken = !is_whole && record.count > 0;
        }
        out->split += splits;
    }
}

static bool qualifies(const tally *candidate) {
    return candidate->splits_first || candidate->split >= 2;
}

/* By share, since line ends in quotes make the number of records depend on the delimiter. */
static int compare(const tally *a, const tally *b) {
    size_t for_a = a->split * b->records, for_b = b->split * a->records;
    return (for_a > for_b) - (for_a < for_b);
}

/* If just one candidate splits every record seen, more records could unseat it only by being too
 * short for it, which a scan reports. That spares most files the full count. */
static const tally *find_unanimous(char quote, const ice__csv_text *text, const char *start,
                                   tally *candidates, size_t count) {
    const tally *found = NULL;
    for (tally *candidate = candidates; candidate < candidates + count; candidate++) {
        count_splits(quote, text, start, true, candidate);
        if (candidate->split < candidate->records) continue;
        if (found || !candidate->records) return NULL;
        found = candidate;
    }
    return found;
}

static ice_error *vote(const ice__csv_text *text, const char *start, const tally *candidates,
                       size_t count, const tally **winner) {
    const tally *best = NULL, *tied = NULL, *broken = NULL;
    for (const tally *candidate = candidates; candidate < candidates + count; candidate++) {
        if (candidate->first_is_broken && !broken) broken = candidate;
        if (!qualifies(candidate)) continue;
        int order = best ? compare(candidate, best) : 1;
        if (order >= 0) tied = order == 0 ? candidate : NULL;
        if (order > 0) best = candidate;
    }
    *winner = best ? best : broken;
    if (!tied) return NULL;
    return ice__fail_in_text(text->file, ice__csv_offset(text, start),
                             "\"%s\" and \"%s\" split the records equally well. Say which is the "
                             "delimiter with delim=",
                             best->delimiter == '\t' ? "\\t" : (char[]){best->delimiter, 0},
                             tied->delimiter == '\t' ? "\\t" : (char[]){tied->delimiter, 0});
}

ice_error *ice__csv_choose_delimiter(const ice__csv_settings *settings, char given,
                                     const ice__csv_text *text, const char *start,
                                     ice__csv_choice *out) {
    tally candidates[4] = {{given}};
    size_t count = given != 0;
    for (const char *usual = ",;\t|"; !given && *usual; usual++)
        if (*usual != settings->quote) candidates[count++].delimiter = *usual;

    *out = (ice__csv_choice){0};
    const tally *winner = given || !settings->null_padding
                              ? find_unanimous(settings->quote, text, start, candidates, count)
                              : NULL;
    if (!winner) {
        bool has_enough = (size_t)(text->end - start) >= VOTING_BYTES, has_any = false;
        for (size_t i = 0; i < count; i++) {
            count_splits(settings->quote, text, start, false, &candidates[i]);
            out->needs_more |= candidates[i].is_cut_off && !has_enough;
            has_any |= candidates[i].records > 0;
        }
        out->needs_more |= !has_any && !text->is_last;
        if (out->needs_more) return NULL;
        ICE__TRY(vote(text, start, candidates, count, &winner));
    }
    out->splits = winner != NULL;
    out->delimiter = (char)(winner ? winner->delimiter : given ? given : ICE__CSV_NO_DELIMITER);
    return NULL;
}
