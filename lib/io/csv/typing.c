#include "io/csv/typing.h"

ice__csv_decision ice__csv_decide(ice__csv_evidence evidence, const ice__type *declared) {
    ice__csv_decision out = {.evidence = evidence};
    unsigned first = ice__csv_readings(evidence, 0), second = ice__csv_readings(evidence, 1);
    if (!declared && evidence & ICE__CSV_NO_WITNESS) return out;
    /* A declared type stands even if no reading fits, and the scan says which value does not. */
    unsigned readings = first      ? first
                        : second   ? second
                        : declared ? ice__csv_allowed_readings(declared)
                                   : 0;
    if (!readings) return out;

    out.reading = readings & -readings;
    out.way = !first && second;
    out.required = out.reading << out.way * ICE__CSV_WAY_BITS;
    if (first && second) out.required |= ICE__CSV_WAYS_AGREE;
    bool is_number = out.reading & ICE__CSV_NUMBERS;
    if (is_number && evidence & ICE__CSV_COMMA_WORKS) out.required |= ICE__CSV_COMMA_HARMLESS;
    if (out.required & ~evidence & ~(unsigned)ICE__CSV_ANY_READING)
        out.doubt = is_number ? ICE__CSV_WHICH_MARK : ICE__CSV_WHICH_ORDER;
    return out;
}

/* A bit for each way that is the only one to work for some column of numbers. */
static unsigned marks_in_use(const ice__csv_file *file, bool *is_settled) {
    unsigned ways = 0;
    for (size_t i = 0; i < file->layout->field_count; i++) {
        *is_settled &= file->is_settled[i];
        bool point = ice__csv_readings(file->evidence[i], 0) & ICE__CSV_NUMBERS;
        bool comma = ice__csv_readings(file->evidence[i], 1) & ICE__CSV_NUMBERS;
        if (point != comma) ways |= 1U << comma;
    }
    return ways;
}

/* Lets a column that works under both marks follow the other columns, once those are certain. */
static void follow_other_columns(const ice__sighting *sightings, size_t count,
                                 const ice__type *declared, ice__csv_decision *decision) {
    bool is_settled = decision->is_settled;
    unsigned ways = 0;
    for (size_t i = 0; i < count; i++) ways |= marks_in_use(sightings[i].part->state, &is_settled);
    if (ways == 1 || ways == 2) {
        unsigned other_way = ICE__READS_AS_ANYTHING << (ways == 1 ? ICE__CSV_WAY_BITS : 0);
        *decision = ice__csv_decide(decision->evidence & ~other_way, declared);
        if (!is_settled) decision->doubt = ICE__CSV_WHICH_MARK;
    }
    decision->is_settled = is_settled;
}

ice_error *ice__csv_type_column(ice__arena *arena, const ice__sighting *sightings, size_t count,
                                ice__typing *out) {
    ice__csv_evidence evidence = ICE__CSV_NO_EVIDENCE;
    const ice__type *declared = NULL;
    bool is_settled = true;
    for (size_t i = 0; i < count; i++) {
        const ice__csv_file *file = sightings[i].part->state;
        evidence &= file->evidence[sightings[i].column];
        is_settled &= file->is_settled[sightings[i].column];
        declared = file->layout->headings[sightings[i].column].rules.declared;
    }
    ice__csv_decision *decision;
    ICE__NEW(decision, arena, 1);
    *decision = ice__csv_decide(evidence, declared);
    decision->is_settled = is_settled;
    if (decision->doubt == ICE__CSV_WHICH_MARK && !(evidence & ICE__CSV_WAYS_AGREE))
        follow_other_columns(sightings, count, declared, decision);

    bool is_decimal = declared && declared->kind == ICE__DECIMAL;
    *out =
        (ice__typing){is_decimal ? declared : ice__type_of_readings(decision->reading), decision};
    return NULL;
}

ice_error *ice__csv_fail_in_doubt(const ice__csv_layout *layout, size_t field,
                                  const ice__csv_decision *decision) {
    return ice__fail(
        ICE_MALFORMED, "%s: column \"%s\" %s", ice__file_name(layout->file),
        layout->headings[field].name,
        decision->doubt == ICE__CSV_WHICH_MARK
            ? "holds different numbers under a decimal point and a decimal comma. Pass "
              "decimal_separator=\".\" or decimal_separator=\",\""
            : "holds different dates with the day first and with the month first. Pass "
              "dateformat=, such as \"%d/%m/%Y\" or \"%m/%d/%Y\"");
}
