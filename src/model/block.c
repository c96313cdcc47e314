/* Reading one column of a block of rows: through lists, dictionaries, categories and the transform. */
#include <math.h>

#include "arrow/array.h"
#include "base/error.h"
#include "model/scorer.h"

/* The array in which an input's cells are, or its dictionary indices. */
static const struct ArrowArray *array_of(const volley_rows *rows, int32_t input)
{
    const struct ArrowArray *child = rows->batch->children[rows->scorer->origins[input].child];
    return rows->scorer->list_type.kind ? child->children[0] : child;
}

static bool reads_categories(const volley_rows *rows, const volley_column *column)
{
    if (!column->categories.count) return false;
    if (!(column->flags & VOLLEY_NUMBERS_ARE_CODES)) return true;
    if (rows->matrix) return false;
    return column->categories.kind != VOLLEY_TEXTS || !volley_is_number(rows->scorer->types[column->input]);
}

volley_status volley_rows_prepare(volley_rows *rows, volley_arena *arena, volley_error *err)
{
    const volley_scorer *scorer = rows->scorer;
    const volley_spec *spec = &scorer->model->spec;
    for (int64_t c = 0; c < spec->n_columns; c++) {
        int32_t input = spec->columns[c].input;
        if (!scorer->origins[input].index_type.kind || !reads_categories(rows, &spec->columns[c])) continue;
        const struct ArrowArray *entries = array_of(rows, input)->dictionary;
        if (entries->length > rows->count) continue;
        if ((!rows->entry_codes && !VOLLEY_ALLOC(arena, rows->entry_codes, spec->n_columns)) ||
            !VOLLEY_ALLOC(arena, rows->entry_codes[c], entries->length))
            return volley_no_memory(err);
        volley_cells cells = volley_cells_of(entries, scorer->types[input]);
        for (int64_t first = 0; first < entries->length; first += VOLLEY_READ_ROWS) {
            int64_t left = entries->length - first;
            volley_picks picks = {.first = first,
                                  .count = left < VOLLEY_READ_ROWS ? (int)left : VOLLEY_READ_ROWS};
            volley_cells_to_codes(&cells, picks, &scorer->model->indexes[c], rows->entry_codes[c] + first);
        }
    }
    return VOLLEY_OK;
}

/* Lists of plain numbers, one after another and with no nulls, are a matrix. */
static void find_matrix_in_lists(const volley_rows *rows, volley_block *block)
{
    const struct ArrowArray *items = array_of(rows, 0);
    volley_type type = rows->scorer->types[0];
    int64_t n_inputs = rows->scorer->model->spec.n_inputs;
    bool is_matrix = volley_is_number(type) && type.width && !rows->scorer->origins[0].index_type.kind &&
                     (!items->null_count || !items->buffers[0]) && block->places[0] >= 0;
    for (int i = 1; i < block->count; i++) is_matrix &= block->places[i] == block->places[i - 1] + n_inputs;
    if (!is_matrix) return;
    block->matrix =
        (volley_matrix){.values = volley_cells_of(items, type).data + block->places[0] * type.width,
                        .columns = n_inputs,
                        .row_stride = n_inputs * type.width,
                        .column_stride = type.width};
}

volley_status volley_block_locate(const volley_rows *rows, int64_t first, int count, volley_block *block,
                                  volley_error *err)
{
    const struct ArrowArray *batch = rows->batch;
    volley_type list_type = rows->scorer->list_type;
    block->first = first + (batch ? batch->offset : 0);
    block->count = count;
    block->strip.first_column = block->strip.end_column = 0;
    block->matrix = rows->matrix ? *rows->matrix : (volley_matrix){0};
    if (rows->matrix)
        block->matrix.values = (const uint8_t *)rows->matrix->values + first * rows->matrix->row_stride;
    block->has_places = batch && (list_type.kind || (batch->null_count && batch->buffers[0]));
    if (!block->has_places) return VOLLEY_OK;

    for (int i = 0; i < count; i++)
        block->places[i] = volley_is_valid(batch, first + i) ? block->first + i : -1;
    for (int i = 0; list_type.kind && i < count; i++) {
        const struct ArrowArray *lists = batch->children[0];
        int64_t row = block->places[i], start, length;
        if (row < 0 || !volley_is_valid(lists, row)) {
            block->places[i] = -1;
            continue;
        }
        if (list_type.kind == VOLLEY_TYPE_FIXED_LIST) {
            length = list_type.width;
            start = (lists->offset + row) * length;
        } else {
            start = volley_offset_at(lists, list_type.width, row);
            length = volley_offset_at(lists, list_type.width, row + 1) - start;
        }
        if (length != rows->scorer->model->spec.n_inputs)
            return volley_fail(err, VOLLEY_BAD_DATA, "expected arrays of %lld features, found one of %lld",
                               (long long)rows->scorer->model->spec.n_inputs, (long long)length);
        block->places[i] = start;
    }
    if (list_type.kind) find_matrix_in_lists(rows, block);
    return VOLLEY_OK;
}

/* The cells of one input in a block. */
typedef struct {
    volley_cells cells;
    volley_picks picks;
    int64_t items[VOLLEY_READ_ROWS], entries[VOLLEY_READ_ROWS]; /* room for `picks.places` */
} selection;

static volley_status select_cells(const volley_rows *rows, const volley_block *block, int32_t input,
                                  selection *out, volley_error *err)
{
    const volley_scorer *scorer = rows->scorer;
    out->picks = (volley_picks){block->first, block->count, block->has_places ? block->places : NULL};
    if (block->matrix.values) {
        out->picks = (volley_picks){.count = block->count};
        out->cells = (volley_cells){.type = scorer->types[input],
                                    .data = (const uint8_t *)block->matrix.values +
                                            input * block->matrix.column_stride,
                                    .stride = block->matrix.row_stride};
        return VOLLEY_OK;
    }
    if (scorer->list_type.kind) {
        for (int i = 0; i < block->count; i++)
            out->items[i] = block->places[i] < 0 ? -1 : block->places[i] + input;
        out->picks.places = out->items;
    }
    const struct ArrowArray *array = array_of(rows, input);
    if (scorer->origins[input].index_type.kind) {
        volley_cells indices = volley_cells_of(array, scorer->origins[input].index_type);
        volley_cells_to_places(&indices, out->picks, out->entries);
        out->picks.places = out->entries;
        array = array->dictionary;
        bool outside = false;
        for (int i = 0; i < block->count; i++)
            outside |= (uint64_t)out->entries[i] + 1 > (uint64_t)array->length;
        if (outside) return volley_fail(err, VOLLEY_BAD_DATA, "an index lies outside its dictionary");
    }
    out->cells = volley_cells_of(array, scorer->types[input]);
    out->cells.stride += scorer->origins[input].gap;
    return VOLLEY_OK;
}

static volley_status read_codes(const volley_rows *rows, int32_t c, const selection *from, double *out,
                                volley_error *err)
{
    const volley_model *model = rows->scorer->model;
    const volley_column *column = &model->spec.columns[c];
    const int32_t *entry_codes = rows->entry_codes ? rows->entry_codes[c] : NULL;
    int32_t codes[VOLLEY_READ_ROWS];
    int count = from->picks.count;
    if (entry_codes)
        for (int i = 0; i < count; i++)
            codes[i] = from->entries[i] < 0 ? VOLLEY_MISSING_CODE : entry_codes[from->entries[i]];
    else
        volley_cells_to_codes(&from->cells, from->picks, &model->indexes[c], codes);

    bool missing_is_unknown = column->flags & VOLLEY_MISSING_IS_UNKNOWN;
    bool wrong_type = column->categories.kind == VOLLEY_TEXTS && from->cells.type.kind != VOLLEY_TYPE_STRING;
    for (int i = 0; i < count; i++) {
        out[i] = codes[i];
        if (codes[i] >= 0) continue;
        bool unknown = codes[i] == VOLLEY_UNKNOWN_CODE || missing_is_unknown;
        out[i] = unknown ? column->unknown_code : column->missing_code;
        bool not_text = wrong_type && codes[i] == VOLLEY_UNKNOWN_CODE;
        if (not_text || (unknown && column->flags & VOLLEY_REFUSE_UNKNOWN)) {
            char shown[128];
            volley_cell_describe(&from->cells,
                                 from->picks.places ? from->picks.places[i] : from->picks.first + i, shown,
                                 sizeof shown);
            return volley_fail(err, VOLLEY_BAD_DATA, "expected %s, found %s",
                               not_text ? "strings" : "a category that the model was trained on", shown);
        }
    }
    return VOLLEY_OK;
}

/* Arrow's own memory, where it holds the wanted numbers and no nulls. */
static const void *peek_cells(const selection *from, int width)
{
    const volley_cells *cells = &from->cells;
    bool usable = cells->type.kind == VOLLEY_TYPE_FLOAT && cells->type.width == width &&
                  cells->stride == width && !from->picks.places &&
                  (uintptr_t)cells->data % (unsigned)width == 0 &&
                  (!cells->array || !cells->array->null_count || !cells->array->buffers[0]);
    return usable ? cells->data + from->picks.first * width : NULL;
}

/* The processor follows a few streams of memory by itself, not one for each column. Where columns are
 * interleaved, each asks for its share of the next block; or if two blocks would not stay in cache, of what
 * lies a little further along this block's rows. */
static void prefetch(const selection *from, int32_t input, bool has_next_block)
{
    enum { CACHE_LINE = 64, CACHED_BLOCK = 1 << 17, LINES_AHEAD = 2 };
    const volley_cells *cells = &from->cells;
    int64_t count = from->picks.count, width = cells->type.width, share = count * width;
    if (from->picks.places || !cells->data || cells->type.kind == VOLLEY_TYPE_STRING || cells->stride < width)
        return;
    const uint8_t *first = cells->data + from->picks.first * cells->stride;
    if (count * cells->stride > CACHED_BLOCK && cells->stride > (int64_t)LINES_AHEAD * CACHE_LINE) {
        int64_t in_a_line = CACHE_LINE / width;
        for (int64_t row = input % in_a_line; row < count; row += in_a_line)
            __builtin_prefetch(first + row * cells->stride + (int64_t)LINES_AHEAD * CACHE_LINE, 0, 2);
    } else if (has_next_block) {
        const uint8_t *next = first + count * cells->stride;
        if (cells->stride != width) next += input * (share - width);
        for (int64_t at = 0; at < share; at += CACHE_LINE) __builtin_prefetch(next + at, 0, 2);
    }
}

static void read_from_strip(volley_block *block, int32_t input, selection *from)
{
    int width = from->cells.type.width;
    const uint8_t *cells = volley_strip_column(&block->strip, &block->matrix, width, block->count, input);
    if (!cells) return;
    from->cells.data = cells;
    from->cells.stride = width;
}

static volley_numbers read_numbers(const volley_spec *spec, const selection *from, volley_block *block)
{
    volley_numbers values = {peek_cells(from, sizeof(float)), peek_cells(from, sizeof(double))};
    if (values.floats || values.doubles) return values;
    volley_type type = from->cells.type;
    /* The indicators of a one-hot encoding are exact either way, as codes fit a float. */
    if (spec->float32_features || (type.kind == VOLLEY_TYPE_FLOAT && type.width <= 4)) {
        volley_cells_to_floats(&from->cells, from->picks, block->floats);
        return (volley_numbers){.floats = block->floats};
    }
    volley_cells_to_doubles(&from->cells, from->picks, block->doubles);
    return (volley_numbers){.doubles = block->doubles};
}

static volley_status check_numbers(const volley_spec *spec, uint32_t flags, volley_numbers values, int count,
                                   volley_error *err)
{
    /* Doubles from here up round to an infinite float. */
    const double too_large = spec->float32_features ? 0x1.ffffffp127 : INFINITY;
    if (flags & VOLLEY_REFUSE_MISSING && volley_has_missing(values, count))
        return volley_fail(err, VOLLEY_BAD_DATA,
                           "found a missing value (null or NaN), which this model does not accept");
    if (flags & VOLLEY_REFUSE_INFINITE && volley_has_infinite(values, count, too_large))
        return volley_fail(err, VOLLEY_BAD_DATA, "found infinity%s, which this model does not accept",
                           spec->float32_features ? " or a value too large for float32" : "");
    return VOLLEY_OK;
}

volley_status volley_block_read(const volley_rows *rows, volley_block *block, int32_t c,
                                volley_numbers *values, volley_error *err)
{
    const volley_model *model = rows->scorer->model;
    const volley_column *column = &model->spec.columns[c];
    uint8_t mode = rows->scorer->modes[c];
    selection from;
    *values = (volley_numbers){.doubles = block->doubles};
    volley_status status = select_cells(rows, block, column->input, &from, err);
    if (!status) {
        prefetch(&from, column->input, block->first + 2 * (int64_t)block->count <= rows->count);
        if (block->matrix.values) read_from_strip(block, column->input, &from);
        if (reads_categories(rows, column))
            status = read_codes(rows, c, &from, block->doubles, err);
        else if (mode)
            volley_cells_to_doubles(&from.cells, from.picks, block->doubles);
        else
            *values = read_numbers(&model->spec, &from, block);
    }
    if (!status && mode)
        status = volley_transform_apply(model->transform, c, mode, block->doubles, block->count, err);
    if (!status && column->flags & (VOLLEY_REFUSE_MISSING | VOLLEY_REFUSE_INFINITE))
        status = check_numbers(&model->spec, column->flags, *values, block->count, err);
    if (status && err)
        volley_error_set(err, "%s: %s", volley_label_of(&model->spec, column->input).text, err->message);
    return status;
}
