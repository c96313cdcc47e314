/* Where the lines and the records of a block of text end. A line ends at LF, CR or both. */
#ifndef VOLLEY_FILES_LINES_H
#define VOLLEY_FILES_LINES_H

#include "functions/kernel.h"

typedef struct {
    int64_t line_ends;
    bool is_ascii;
} volley_survey;

volley_survey volley_survey_text(volley_text text);

/* Copies the lines, without their ends, into the buffers of a large string array, and counts them. If it
 * `trims`, they lose the blanks around them. `offsets` has room for two more than the line ends. */
int64_t volley_split_lines(volley_text text, bool trims, int64_t *offsets, char *bytes);

/* Whether CSV that starts with a record ends inside a quoted value. As pyarrow has it, a quote opens a value
 * only at the start of a cell, and two inside it are one. */
bool volley_ends_in_quotes(volley_text text, char separator, char quote);

typedef struct {
    char separator;
    int quote, comment; /* bytes, or -1 for none */
    int trims_start, trims_end;
} volley_csv_marks;

/* Copies such CSV without its comments and the padding of its cells. Returns the end of the copy. */
char *volley_without_ignored(volley_text text, const volley_csv_marks *marks, char *out);

#endif
