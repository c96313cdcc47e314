/* The loops over text files, against the C library and on hostile input. */
#include <inttypes.h>
#include <math.h>

#include "check.h"
#include "files/cells.h"
#include "files/lines.h"
#include "files/plain_json.h"
#include "functions/digits.h"
#include "functions/shortest.h"

static uint64_t random_bits(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state ^ state >> 32;
}

static bool reads_back(const char *text, double value, bool is_float)
{
    return (is_float ? strtof(text, NULL) : strtod(text, NULL)) == value;
}

static void check_shortest(double value, bool is_float)
{
    char ours[VOLLEY_NUMBER_ROOM], theirs[VOLLEY_NUMBER_ROOM];
    if (!isfinite(value)) return;
    *volley_print_real(ours, value, is_float) = '\0';
    CHECK(reads_back(ours, value, is_float));
    volley_digits digits = volley_digits_from(ours, (int64_t)strlen(ours));
    if (digits.count > 2) {
        snprintf(theirs, sizeof theirs, "%.*e", digits.count - 2, value);
        CHECK(!reads_back(theirs, value, is_float));
    }
    /* Of the texts of that length, it is the nearest. */
    int size = snprintf(theirs, sizeof theirs, "%.*e", digits.count > 1 ? digits.count - 1 : 1, value);
    volley_digits nearest = volley_digits_from(theirs, size);
    CHECK(!reads_back(theirs, value, is_float) ||
          !memcmp(digits.digits, nearest.digits, (size_t)digits.count));
}

static void test_numbers_are_short_and_read_back(void)
{
    for (int exponent = -1074; exponent < 1024; exponent++) {
        check_shortest(ldexp(1, exponent), false);
        check_shortest(nextafter(ldexp(1, exponent), 0), false);
        check_shortest(ldexpf(1, exponent), true);
    }
    for (int i = 0; i < 30000; i++) {
        union {
            uint64_t bits;
            double real;
            float singles[2];
        } any = {i < 2000 ? (uint64_t)i : random_bits()};
        check_shortest(any.real, false);
        check_shortest(any.singles[0], true);
        check_shortest((double)(any.bits % 100000000) / pow(10, i % 13), false);

        char ours[VOLLEY_NUMBER_ROOM], theirs[VOLLEY_NUMBER_ROOM];
        int64_t integer = (int64_t)any.bits >> i % 64;
        *volley_print_integer(ours, integer) = '\0';
        snprintf(theirs, sizeof theirs, "%" PRId64, integer);
        CHECK(!strcmp(ours, theirs));
    }
}

/* Has just its size, so that reading past it is caught. */
static volley_text random_text(const char *const *words, size_t count, uint64_t most)
{
    char whole[4096], *end = whole;
    for (uint64_t left = random_bits() % most; left > 0; left--)
        end = stpcpy(end, words[random_bits() % count]);
    char *copy = malloc(end > whole ? (size_t)(end - whole) : 1);
    CHECK(copy);
    return (volley_text){memcpy(copy, whole, (size_t)(end - whole)), end - whole};
}

static void test_lines_are_counted_as_they_are_split(void)
{
    static const char *const words[] = {"\n", "\r", " ", "a", "\"", ","};
    for (int i = 0; i < 3000; i++) {
        volley_text text = random_text(words, sizeof words / sizeof *words, i % 2 ? 8 : 600);
        int64_t ends = volley_survey_text(text).line_ends;
        int64_t *offsets = malloc((size_t)(ends + 2) * sizeof *offsets);
        char *bytes = malloc((size_t)text.size + 1);
        CHECK(offsets && bytes);
        bool is_open = text.size && text.data[text.size - 1] != '\n' && text.data[text.size - 1] != '\r';
        CHECK(volley_split_lines(text, i % 3, offsets, bytes) == ends + is_open);
        char *end = volley_without_ignored(text, &(volley_csv_marks){',', '"', -1, false, i % 2}, bytes);
        CHECK(i % 2 ? end - bytes <= text.size : end - bytes == text.size);
        CHECK(volley_ends_in_quotes(text, ',', '"') ==
              volley_ends_in_quotes((volley_text){bytes, end - bytes}, ',', '"'));
        free(offsets);
        free(bytes);
        free((void *)text.data);
    }
    CHECK(volley_ends_in_quotes((volley_text){"a,\"b\"\"\n", 7}, ',', '"'));
    CHECK(!volley_ends_in_quotes((volley_text){"5\",\"b\"c\"\n", 9}, ',', '"'));
}

typedef struct {
    int64_t offsets[2];
    const void *buffers[3];
    struct ArrowArray array;
} one_string;

static const struct ArrowArray *as_array(one_string *room, volley_text text)
{
    *room = (one_string){{0, text.size},
                         {NULL, room->offsets, text.data},
                         {.length = 1, .n_buffers = 3, .buffers = room->buffers}};
    return &room->array;
}

static void test_cells_are_read_as_the_library_reads_them(void)
{
    static const char *const words[] = {"-", "+", ".", "0", "7", "31", "9223372", "854775808", "e"};
    int read = 0;
    for (int i = 0; i < 30000; i++) {
        volley_text text = random_text(words, sizeof words / sizeof *words, 6);
        char whole[64], *end;
        snprintf(whole, sizeof whole, "%.*s", (int)text.size, text.size ? text.data : "");
        one_string room;
        double real;
        int32_t integer;
        if (volley_read_plain_cells(as_array(&room, text),
                                    &(volley_cell_type){.type = {.kind = VOLLEY_TYPE_FLOAT, .width = 8}},
                                    &real)) {
            CHECK(real == strtod(whole, &end) && !*end && !signbit(real) == (*whole != '-'));
            read++;
        }
        if (volley_read_plain_cells(
                &room.array, &(volley_cell_type){.type = {.kind = VOLLEY_TYPE_INT, .width = 4}}, &integer))
            CHECK(integer == strtoll(whole, &end, 10) && !*end && *whole);
        CHECK(!volley_read_plain_cells(
            &room.array, &(volley_cell_type){.type = {.kind = VOLLEY_TYPE_DATE, .width = 4}}, &integer));
        volley_type decimal = {
            .kind = VOLLEY_TYPE_DECIMAL, .width = 16, .precision = 1 + i % 38, .scale = i % 7 % (2 + i % 38)};
        volley_int128 ours, theirs;
        if (volley_read_plain_cells(&room.array, &(volley_cell_type){.type = decimal}, &ours))
            CHECK(volley_decimal_from_text(whole, decimal, &theirs) && ours == theirs);
        free((void *)text.data);
    }
    CHECK(read > 3000);
}

static void test_json_is_screened_within_its_bounds(void)
{
    static const char *const words[] = {"{\"a\":", "{\"a\":", "{\"b\":", "}",  "}",  "[",   "]",
                                        ",",       "1",       "-",       "\"", "\\", "nul", " "};
    struct ArrowSchema item = {.format = "l"}, *items = &item;
    struct ArrowSchema field = {.format = "+L", .name = "a", .n_children = 1, .children = &items},
                       *fields = &field;
    struct ArrowSchema type = {.format = "+s", .n_children = 1, .children = &fields};
    int plain = 0;
    for (int i = 0; i < 50000; i++) {
        volley_text text = random_text(words, sizeof words / sizeof *words, 8);
        one_string room;
        volley_error err;
        bool is_plain;
        CHECK_OK(volley_json_is_plain(as_array(&room, text), &type, i % 2 ? &(uint8_t){0} : NULL, &is_plain,
                                      &err));
        CHECK(!is_plain || !text.size || text.data[text.size - 1] == '}');
        plain += is_plain && text.size;
        free((void *)text.data);
    }
    CHECK(plain > 0);
}

int main(void)
{
    test_numbers_are_short_and_read_back();
    test_lines_are_counted_as_they_are_split();
    test_cells_are_read_as_the_library_reads_them();
    test_json_is_screened_within_its_bounds();
    return 0;
}
