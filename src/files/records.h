/* Rows as lines of CSV or of JSON, spelled as Spark spells them. */
#ifndef VOLLEY_FILES_RECORDS_H
#define VOLLEY_FILES_RECORDS_H

#include "functions/time/kernels.h"

typedef struct {
    volley_text name;    /* of a JSON member */
    volley_text pattern; /* the steps that spell a date or a timestamp */
    bool is_iso_date;    /* the pattern is yyyy-MM-dd */
    bool is_spelled;     /* strings that stand for values of another type: JSON as it is, and never trimmed */
} volley_column_style;

typedef struct {
    volley_text separator;
    volley_text null, empty;     /* what stands for each */
    char quote, escape, comment; /* 0 for none. A first cell that starts with the comment mark is quoted. */
    bool quotes_all, trims_start, trims_end, skips_blank_lines;
} volley_csv_style;

typedef struct {
    const volley_column_style *columns;
    const volley_csv_style *csv; /* NULL for JSON */
    bool keeps_nulls;            /* in JSON */
    volley_text ending;
    volley_clock clock;
} volley_record_style;

/* `batch` is a struct array with no offset, of booleans, signed integers, floats, dates, timestamps, strings
 * and nulls. On success the caller owns `out`. */
volley_status volley_spell_records(const volley_record_style *style, const struct ArrowSchema *schema,
                                   const struct ArrowArray *batch, volley_buffer *out, volley_error *err);

#endif
