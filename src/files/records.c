#include "files/records.h"

#include <ctype.h>
#include <stdlib.h>

#include "functions/json/tokens.h"
#include "functions/shortest.h"

typedef struct {
    volley_column_style style;
    volley_type type;
    const struct ArrowArray *array;
    size_t label_start, label_size; /* of a comma, a JSON member's name and a colon */
    bool may_need_quotes;           /* in CSV */
} column;

/* A call is only a place to put text here. */
typedef struct {
    const volley_record_style *style;
    volley_call lines, cell, labels;
    bool is_special[256]; /* bytes for which a CSV cell may need quotes */
} speller;

/* Lends `size` bytes past the end of the text. NULL if memory ran out. */
static inline char *room(volley_call *to, size_t size)
{
    if (to->bytes.capacity - to->bytes.size < size && !volley_buffer_reserve(&to->bytes, size)) {
        to->out_of_memory = true;
        return NULL;
    }
    return (char *)to->bytes.data + to->bytes.size;
}

static inline void put(volley_call *to, volley_text text)
{
    char *at = text.size ? room(to, (size_t)text.size) : NULL;
    if (!at) return;
    if (text.size == 1)
        *at = *text.data;
    else
        memcpy(at, text.data, (size_t)text.size);
    to->bytes.size += (size_t)text.size;
}

static char *print_date(char *at, volley_date date)
{
    at = volley_print_digits(at, (uint64_t)date.year, 4);
    *at++ = '-';
    at = volley_print_digits(at, (uint64_t)date.month, 2);
    *at++ = '-';
    return volley_print_digits(at, (uint64_t)date.day, 2);
}

static bool is_time(volley_type type)
{
    return type.kind == VOLLEY_TYPE_DATE || type.kind == VOLLEY_TYPE_TIMESTAMP ||
           type.kind == VOLLEY_TYPE_TIMESTAMP_NTZ;
}

/* Any value but a string. */
static void put_atom(const speller *self, volley_call *to, const column *from, int64_t row)
{
    enum { YEAR_0 = -719528, YEAR_10000 = 2932897 };
    char *start = room(to, VOLLEY_NUMBER_ROOM), *end = start;
    if (!start) return;
    volley_type type = from->type;
    int64_t value = type.kind == VOLLEY_TYPE_FLOAT ? 0 : volley_int_at(type, from->array, row);
    if (type.kind == VOLLEY_TYPE_INT)
        end = volley_print_integer(start, value);
    else if (type.kind == VOLLEY_TYPE_FLOAT)
        end = volley_print_real(start, volley_double_at(type, from->array, row), type.width == 4);
    else if (type.kind == VOLLEY_TYPE_BOOL)
        end = stpcpy(start, value ? "true" : "false");
    else if (from->style.is_iso_date && value >= YEAR_0 && value < YEAR_10000)
        end = print_date(start, volley_date_of_days((int32_t)value));
    to->bytes.size += (size_t)(end - start);
    if (end > start) return;
    volley_clock clock = type.kind == VOLLEY_TYPE_TIMESTAMP ? self->style->clock : (volley_clock){0};
    volley_put_time(to, value, type.kind == VOLLEY_TYPE_DATE, clock, from->style.pattern);
}

/* The same, as text that lasts until the next. */
static volley_text atom_text(speller *self, const column *from, int64_t row)
{
    self->cell.bytes.size = 0;
    put_atom(self, &self->cell, from, row);
    return (volley_text){self->cell.bytes.size ? (const char *)self->cell.bytes.data : "",
                         (int64_t)self->cell.bytes.size};
}

static bool needs_quotes(const speller *self, volley_text text, bool is_first)
{
    const volley_csv_style *csv = self->style->csv;
    if (is_first && csv->comment && text.size && *text.data == csv->comment) return true;
    for (int64_t i = 0; i < text.size; i++) {
        if (!self->is_special[(uint8_t)text.data[i]]) continue;
        if (text.data[i] != *csv->separator.data) return true;
        if (text.size - i >= csv->separator.size &&
            !memcmp(text.data + i, csv->separator.data, (size_t)csv->separator.size))
            return true;
    }
    return false;
}

static void put_cell(speller *self, volley_text text, bool is_first)
{
    const volley_csv_style *csv = self->style->csv;
    if (!csv->quote || !(csv->quotes_all || needs_quotes(self, text, is_first))) {
        put(&self->lines, text.size ? text : csv->empty);
        return;
    }
    char *start = room(&self->lines, 2 * (size_t)text.size + 2), *at = start;
    if (!start) return;
    *at++ = csv->quote;
    for (int64_t i = 0; i < text.size; i++) {
        if (text.data[i] == csv->quote || text.data[i] == csv->escape) *at++ = csv->escape;
        *at++ = text.data[i];
    }
    *at++ = csv->quote;
    self->lines.bytes.size += (size_t)(at - start);
}

static volley_text trimmed(const volley_csv_style *csv, volley_text text)
{
    while (csv->trims_start && text.size && (uint8_t)*text.data <= ' ')
        text = (volley_text){text.data + 1, text.size - 1};
    while (csv->trims_end && text.size && (uint8_t)text.data[text.size - 1] <= ' ') text.size--;
    return text;
}

static void put_csv(speller *self, const column *columns, int64_t count, int64_t row)
{
    const volley_csv_style *csv = self->style->csv;
    size_t start = self->lines.bytes.size;
    for (const column *from = columns; from < columns + count; from++) {
        bool is_first = from == columns;
        if (!is_first) put(&self->lines, csv->separator);
        if (!volley_is_valid(from->array, row)) {
            if (csv->quotes_all && csv->quote)
                put_cell(self, csv->null, is_first);
            else
                put(&self->lines, csv->null);
        } else if (from->type.kind == VOLLEY_TYPE_STRING) {
            volley_text text = volley_text_at(from->type, from->array, row);
            if (!from->style.is_spelled) text = trimmed(csv, text);
            if (from->may_need_quotes)
                put_cell(self, text, is_first);
            else
                put(&self->lines, text.size ? text : csv->empty);
        } else if (from->may_need_quotes) {
            put_cell(self, atom_text(self, from, row), is_first);
        } else {
            put_atom(self, &self->lines, from, row);
        }
    }
    if (self->lines.bytes.size > start || !csv->skips_blank_lines) put(&self->lines, self->style->ending);
}

static void put_json_string(volley_call *to, volley_text text)
{
    volley_json_put_string(to, (volley_scanner){text.data, text.data + text.size});
}

static void put_json_value(speller *self, const column *from, int64_t row)
{
    volley_call *to = &self->lines;
    if (from->type.kind == VOLLEY_TYPE_STRING) {
        (from->style.is_spelled ? put : put_json_string)(to, volley_text_at(from->type, from->array, row));
    } else if (is_time(from->type) && !from->style.is_iso_date) {
        put_json_string(to, atom_text(self, from, row));
    } else {
        bool is_quoted =
            from->style.is_iso_date || (from->type.kind == VOLLEY_TYPE_FLOAT &&
                                        !isfinite(volley_double_at(from->type, from->array, row)));
        if (is_quoted) volley_put_byte(to, '"');
        put_atom(self, to, from, row);
        if (is_quoted) volley_put_byte(to, '"');
    }
}

static void put_json(speller *self, const column *columns, int64_t count, int64_t row)
{
    volley_put_byte(&self->lines, '{');
    bool is_first = true;
    for (const column *from = columns; from < columns + count; from++) {
        bool is_valid = volley_is_valid(from->array, row);
        if (!is_valid && !self->style->keeps_nulls) continue;
        const char *label = (const char *)self->labels.bytes.data + from->label_start;
        put(&self->lines, (volley_text){label + is_first, (int64_t)from->label_size - is_first});
        is_first = false;
        if (is_valid)
            put_json_value(self, from, row);
        else
            volley_put_word(&self->lines, "null");
    }
    volley_put_byte(&self->lines, '}');
    put(&self->lines, self->style->ending);
}

static bool may_be_in_atom(char byte)
{
    return isalnum((uint8_t)byte) || byte == '.' || byte == '-' || byte == '+';
}

/* One look at all the strings of a column is much quicker than one at each. */
static bool has_any(const column *strings, const char *marks, size_t count)
{
    const struct ArrowArray *array = strings->array;
    int64_t start = array->length ? volley_offset_at(array, strings->type.width, 0) : 0;
    int64_t size = array->length ? volley_offset_at(array, strings->type.width, array->length) - start : 0;
    for (size_t i = 0; i < count && size; i++)
        if (memchr((const char *)array->buffers[2] + start, marks[i], (size_t)size)) return true;
    return false;
}

static void prepare_csv(speller *self, column *columns, int64_t count)
{
    const volley_csv_style *csv = self->style->csv;
    self->is_special['\n'] = self->is_special['\r'] = true;
    self->is_special[(uint8_t)csv->quote] = self->is_special[(uint8_t)*csv->separator.data] = true;
    bool is_odd = csv->quotes_all || may_be_in_atom(*csv->separator.data) || may_be_in_atom(csv->quote) ||
                  may_be_in_atom(csv->comment);
    const char marks[] = {'\n', '\r', csv->quote, *csv->separator.data, csv->comment};
    for (column *each = columns; each < columns + count; each++)
        each->may_need_quotes =
            is_odd || (is_time(each->type) && !each->style.is_iso_date) ||
            (each->type.kind == VOLLEY_TYPE_STRING && has_any(each, marks, sizeof marks - (each > columns)));
}

static void prepare_json(speller *self, column *columns, int64_t count)
{
    for (column *each = columns; each < columns + count; each++) {
        each->label_start = self->labels.bytes.size;
        volley_put_byte(&self->labels, ',');
        put_json_string(&self->labels, each->style.name);
        volley_put_byte(&self->labels, ':');
        each->label_size = self->labels.bytes.size - each->label_start;
    }
}

static bool can_spell(volley_type type)
{
    return is_time(type) || type.kind == VOLLEY_TYPE_NULL || type.kind == VOLLEY_TYPE_BOOL ||
           type.kind == VOLLEY_TYPE_INT || type.kind == VOLLEY_TYPE_STRING ||
           (type.kind == VOLLEY_TYPE_FLOAT && type.width >= 4);
}

volley_status volley_spell_records(const volley_record_style *style, const struct ArrowSchema *schema,
                                   const struct ArrowArray *batch, volley_buffer *out, volley_error *err)
{
    enum { SAMPLE_ROWS = 64 };
    int64_t count = schema->n_children;
    speller self = {.style = style};
    column *columns = calloc((size_t)count + 1, sizeof *columns);
    volley_status status = columns ? VOLLEY_OK : volley_no_memory(err);
    for (int64_t i = 0; i < count && !status; i++) {
        const struct ArrowSchema *field = schema->children[i];
        columns[i] =
            (column){.style = style->columns[i], .type = volley_type_of(field), .array = batch->children[i]};
        if (field->dictionary || !can_spell(columns[i].type))
            status =
                volley_fail(err, VOLLEY_UNSUPPORTED, "cannot write the Arrow type %s as text", field->format);
    }
    if (status) goto done;

    (style->csv ? prepare_csv : prepare_json)(&self, columns, count);
    for (int64_t row = 0; row < batch->length && !self.labels.out_of_memory; row++) {
        /* One allocation, as a rule. If that is refused, the rows may yet fit. */
        if (row == SAMPLE_ROWS)
            volley_buffer_reserve(&self.lines.bytes,
                                  self.lines.bytes.size / SAMPLE_ROWS * (size_t)batch->length * 9 / 8);
        (style->csv ? put_csv : put_json)(&self, columns, count, row);
    }
    if (self.lines.out_of_memory || self.cell.out_of_memory || self.labels.out_of_memory) {
        status = volley_no_memory(err);
        goto done;
    }
    *out = self.lines.bytes;
    self.lines.bytes = (volley_buffer){0};
done:
    volley_buffer_reset(&self.lines.bytes);
    volley_buffer_reset(&self.cell.bytes);
    volley_buffer_reset(&self.labels.bytes);
    free(columns);
    return status;
}
