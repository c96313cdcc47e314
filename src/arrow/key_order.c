#include "arrow/key_order.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "arrow/array.h"
#include "arrow/cast_number.h"
#include "arrow/compare.h"
#include "base/buffer.h"
#include "base/error.h"

typedef struct {
    const volley_keys *keys;
    const struct ArrowArray *table;
} keyed_table;

typedef struct {
    uint64_t hash;
    uint32_t first_row, size;
} group;

typedef struct {
    volley_buffer groups;
    uint32_t n_groups;
    uint32_t *slots; /* a group's number plus one, or 0 */
    uint64_t mask;
} group_index;

/* One to one, so a lone number needs no comparing once its hash has matched. */
static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93U;
    return hash ^ hash >> 32;
}

static uint64_t mix_bytes(uint64_t hash, const uint8_t *bytes, int64_t size)
{
    uint64_t word;
    for (; size > 8; size -= 8, bytes += 8) {
        memcpy(&word, bytes, 8);
        hash = mix(hash, word);
    }
    for (word = 0; size > 0; size--) word = word << 8 | *bytes++;
    return mix(hash, word);
}

/* Both zeros are one key, and so is every NaN. */
static uint64_t float_word(double value)
{
    uint64_t word;
    value = isnan(value) ? NAN : value == 0 ? 0 : value;
    memcpy(&word, &value, sizeof word);
    return word;
}

static inline uint64_t mix_value(uint64_t hash, const volley_layout *layout, const struct ArrowArray *column,
                                 int64_t row)
{
    if (!volley_is_valid(column, row)) return mix(hash, 0x5bd1e9955bd1e995U);
    const void *values = column->buffers[1];
    int64_t at = column->offset + row;
    if (layout->kind == VOLLEY_LAYOUT_BITS) return mix(hash, volley_bit(values, at));
    if (layout->kind == VOLLEY_LAYOUT_BYTES) {
        int64_t start = volley_offset_at(column, layout->width, row);
        int64_t size = volley_offset_at(column, layout->width, row + 1) - start;
        return size ? mix_bytes(hash, (const uint8_t *)column->buffers[2] + start, size) : mix(hash, 0);
    }
    if (layout->type == VOLLEY_TYPE_FLOAT)
        return mix(hash, float_word(layout->width == 8 ? ((const double *)values)[at]
                                                       : ((const float *)values)[at]));
    if (layout->width == 8) return mix(hash, ((const uint64_t *)values)[at]);
    return mix_bytes(hash, (const uint8_t *)values + at * layout->width, layout->width);
}

/* A column at a time, so that its type is looked at once. */
static void hash_rows(const keyed_table *by, int64_t start, int64_t count, uint64_t *restrict hashes)
{
    memset(hashes, 0, (size_t)count * sizeof *hashes);
    for (int64_t k = 0; k < by->keys->count; k++) {
        const volley_layout *layout = &by->keys->layout->children[by->keys->columns[k]];
        const struct ArrowArray *column = by->table->children[by->keys->columns[k]];
        if (layout->type == VOLLEY_TYPE_INT && !column->null_count) {
            int64_t first = column->offset + start;
            for (int64_t i = 0; i < count; i++)
                hashes[i] = mix(hashes[i],
                                (uint64_t)volley_load_integer(column->buffers[1], layout->width, first + i));
        } else {
            for (int64_t i = 0; i < count; i++) hashes[i] = mix_value(hashes[i], layout, column, start + i);
        }
    }
}

int volley_compare_keys(const volley_keys *keys, const struct ArrowArray *a, int64_t i,
                        const struct ArrowArray *b, int64_t j)
{
    int order = 0;
    for (int64_t k = 0; !order && k < keys->count; k++) {
        int64_t key = keys->columns[k];
        order = volley_compare_rows(&keys->layout->children[key], a->children[key], i, b->children[key], j);
    }
    return order;
}

static int compare_keys(const keyed_table *by, int64_t i, int64_t j)
{
    return volley_compare_keys(by->keys, by->table, i, by->table, j);
}

static bool hash_decides(const keyed_table *by)
{
    if (by->keys->count != 1 || by->table->children[by->keys->columns[0]]->null_count) return false;
    const volley_layout *key = &by->keys->layout->children[by->keys->columns[0]];
    return key->kind == VOLLEY_LAYOUT_FIXED && key->width <= 8;
}

static bool grow_slots(group_index *index)
{
    free(index->slots);
    index->mask = index->mask ? 4 * index->mask + 3 : 1023;
    index->slots = calloc(index->mask + 1, sizeof *index->slots);
    if (!index->slots) return false;
    const group *groups = (const group *)index->groups.data;
    for (uint32_t number = 0; number < index->n_groups; number++) {
        uint64_t slot = groups[number].hash & index->mask;
        while (index->slots[slot]) slot = (slot + 1) & index->mask;
        index->slots[slot] = number + 1;
    }
    return true;
}

static bool assign_groups(const keyed_table *by, group_index *index, uint32_t *group_of)
{
    enum { BLOCK = 1024 };
    uint64_t hashes[BLOCK];
    bool trust_hash = hash_decides(by);
    if (!volley_buffer_reserve(&index->groups, BLOCK * sizeof(group))) return false;
    for (int64_t row = 0; row < by->table->length; row++) {
        if (2 * (uint64_t)index->n_groups >= index->mask && !grow_slots(index)) return false;
        int64_t left = by->table->length - row;
        if (row % BLOCK == 0) hash_rows(by, row, left < BLOCK ? left : BLOCK, hashes);
        uint64_t hash = hashes[row % BLOCK];
        uint64_t slot = hash & index->mask;
        for (; index->slots[slot]; slot = (slot + 1) & index->mask) {
            const group *known = (const group *)index->groups.data + index->slots[slot] - 1;
            if (known->hash == hash && (trust_hash || compare_keys(by, known->first_row, row) == 0)) break;
        }
        if (!index->slots[slot]) {
            group fresh = {.hash = hash, .first_row = (uint32_t)row};
            if (!volley_buffer_append(&index->groups, &fresh, sizeof fresh)) return false;
            index->slots[slot] = ++index->n_groups;
        }
        group_of[row] = index->slots[slot] - 1;
        ((group *)index->groups.data)[group_of[row]].size++;
    }
    return true;
}

static int compare_groups(const void *a, const void *b, void *by)
{
    return compare_keys(by, ((const group *)a)->first_row, ((const group *)b)->first_row);
}

volley_status volley_order_by_keys(const volley_keys *keys, const struct ArrowArray *table, int64_t *order,
                                   volley_error *err)
{
    if (table->length == 0) return VOLLEY_OK;
    keyed_table by = {keys, table};
    group_index index = {0};
    volley_buffer numbers = {0};
    uint32_t *group_of = volley_buffer_extend(&numbers, (size_t)table->length * sizeof *group_of);
    uint32_t *next_place = NULL;
    if (group_of && assign_groups(&by, &index, group_of))
        next_place = calloc((size_t)index.n_groups + 1, sizeof *next_place);
    volley_status status = next_place ? VOLLEY_OK : volley_no_memory(err);
    if (status) goto done;

    group *groups = (group *)index.groups.data;
    qsort_r(groups, index.n_groups, sizeof *groups, compare_groups, &by);
    for (uint32_t i = 0, place = 0; i < index.n_groups; place += groups[i++].size)
        next_place[group_of[groups[i].first_row]] = place;
    for (int64_t row = 0; row < table->length; row++) order[next_place[group_of[row]]++] = row;
done:
    volley_buffer_reset(&index.groups);
    free(index.slots);
    free(next_place);
    volley_buffer_reset(&numbers);
    return status;
}
