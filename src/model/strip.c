#include "model/strip.h"

enum { SIDE_BYTES = 16, FEWEST_ROWS = 16 };

typedef uint32_t four __attribute__((vector_size(SIDE_BYTES), may_alias, aligned(1)));
typedef uint64_t two __attribute__((vector_size(SIDE_BYTES), may_alias, aligned(1)));

/* Transposes a square whose rows are one vector each. */
static inline void turn_square(const uint8_t *from, int64_t stride, int width, uint8_t *to)
{
    const int64_t pitch = (int64_t)VOLLEY_STRIP_PITCH * width;
    if (width == sizeof(uint64_t)) {
        two a = *(const two *)from, b = *(const two *)(from + stride);
        *(two *)to = (two){a[0], b[0]};
        *(two *)(to + pitch) = (two){a[1], b[1]};
        return;
    }
    four a = *(const four *)from, b = *(const four *)(from + stride), c = *(const four *)(from + 2 * stride),
         d = *(const four *)(from + 3 * stride);
    two ab_low = (two)(four){a[0], b[0], a[1], b[1]}, ab_high = (two)(four){a[2], b[2], a[3], b[3]};
    two cd_low = (two)(four){c[0], d[0], c[1], d[1]}, cd_high = (two)(four){c[2], d[2], c[3], d[3]};
    *(two *)to = (two){ab_low[0], cd_low[0]};
    *(two *)(to + pitch) = (two){ab_low[1], cd_low[1]};
    *(two *)(to + 2 * pitch) = (two){ab_high[0], cd_high[0]};
    *(two *)(to + 3 * pitch) = (two){ab_high[1], cd_high[1]};
}

/* The last square of each way is moved back to fit, and so may repeat some cells. */
static inline void turn(const uint8_t *from, int64_t stride, int n_rows, int n_columns, int width,
                        uint8_t *to)
{
    int side = SIDE_BYTES / width;
    for (int r = 0; r < n_rows; r += side) {
        int64_t row = r + side > n_rows ? n_rows - side : r;
        for (int c = 0; c < n_columns; c += side) {
            int64_t column = c + side > n_columns ? n_columns - side : c;
            turn_square(from + row * stride + column * width, stride, width,
                        to + (column * VOLLEY_STRIP_PITCH + row) * width);
        }
    }
}

const uint8_t *volley_strip_column(volley_strip *strip, const volley_matrix *matrix, int width, int n,
                                   int64_t column)
{
    if ((width != sizeof(uint32_t) && width != sizeof(uint64_t)) || matrix->column_stride != width ||
        n < FEWEST_ROWS)
        return NULL;
    if (column < strip->first_column || column >= strip->end_column) {
        int64_t most = VOLLEY_STRIP_BYTES / width, first = column - column % most;
        int count = (int)(matrix->columns - first < most ? matrix->columns - first : most);
        if (count * width < SIDE_BYTES) return NULL;
        const uint8_t *from = (const uint8_t *)matrix->values + first * width;
        if (width == sizeof(uint32_t))
            turn(from, matrix->row_stride, n, count, sizeof(uint32_t), strip->cells);
        else
            turn(from, matrix->row_stride, n, count, sizeof(uint64_t), strip->cells);
        strip->first_column = first;
        strip->end_column = first + count;
    }
    return strip->cells + (column - strip->first_column) * VOLLEY_STRIP_PITCH * width;
}
