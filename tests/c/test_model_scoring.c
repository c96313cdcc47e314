/* Reading Arrow columns, seen through linear models that hand their features back. */
#include <math.h>

#include "arrow/array.h"
#include "check.h"
#include "model/spec.h"

enum { ROWS = 1300, OFFSET = 3, MISSING = -7, UNKNOWN = -9 };

static volley_error err;
static double scores[ROWS];
static uint8_t validity[ROWS / 8 + 2];

static bool is_null(int64_t place)
{
    return place % 11 == 0;
}

static volley_model *echo_of(const volley_column *column)
{
    volley_spec spec = {
        .n_inputs = 1, .n_columns = 1, .columns = column, .n_outputs = 1, .weights = (double[]){1}};
    volley_model *model = NULL;
    CHECK_OK(volley_model_build(&spec, &model, &err));
    return model;
}

/* The batch starts one row into its column. */
static volley_status score(const volley_model *model, struct ArrowSchema *field, struct ArrowArray *column)
{
    struct ArrowSchema schema = {.format = "+s", .n_children = 1, .children = &field};
    struct ArrowArray batch = {.length = column->length - 1,
                               .offset = 1,
                               .n_buffers = 1,
                               .buffers = (const void *[]){NULL},
                               .n_children = 1,
                               .children = &column};
    volley_scorer *scorer = NULL;
    volley_status status = volley_scorer_new(model, &schema, VOLLEY_BIND_AUTO, &scorer, &err);
    if (!status) status = volley_scorer_run(scorer, &batch, VOLLEY_PREDICT, 2, scores, &err);
    volley_scorer_free(scorer);
    return status;
}

static struct ArrowArray with_nulls(const void **buffers)
{
    buffers[0] = validity;
    return (struct ArrowArray){
        .length = ROWS - OFFSET, .null_count = -1, .offset = OFFSET, .n_buffers = 2, .buffers = buffers};
}

static void expect_echo(const char *format, const void *values, double unit, int period)
{
    volley_model *model = echo_of(NULL);
    struct ArrowArray column = with_nulls((const void *[]){NULL, values});
    CHECK_OK(score(model, &(struct ArrowSchema){.format = format}, &column));
    for (int place = OFFSET + 1; place < ROWS; place++)
        CHECK(scores[place - OFFSET - 1] == (is_null(place) ? 0 : place % period / unit));
    volley_model_free(model);
}

#define EXPECT_ECHO(type, format, unit)                                                                      \
    do {                                                                                                     \
        type values[ROWS];                                                                                   \
        for (int i = 0; i < ROWS; i++) values[i] = (type)(i % 100);                                          \
        expect_echo(format, values, unit, 100);                                                              \
    } while (0)

static void every_number_type_is_read_with_its_nulls_and_offsets(void)
{
    EXPECT_ECHO(int8_t, "c", 1);
    EXPECT_ECHO(uint16_t, "S", 1);
    EXPECT_ECHO(int32_t, "i", 1);
    EXPECT_ECHO(uint64_t, "L", 1);
    EXPECT_ECHO(float, "f", 1);
    EXPECT_ECHO(double, "g", 1);
    EXPECT_ECHO(__int128, "d:9,2", 100);
    uint8_t odd[sizeof validity];
    memset(odd, 0xAA, sizeof odd);
    expect_echo("b", odd, 1, 2);
}

static void wide_decimals_and_halves_are_rounded_once(void)
{
    volley_model *model = echo_of(NULL);
    const __int128 decimals[] = {0, -((__int128)1234567890123456789 * 1000000000 + 123456789), 1};
    struct ArrowArray column = {.length = 3, .n_buffers = 2, .buffers = (const void *[]){NULL, decimals}};
    CHECK_OK(score(model, &(struct ArrowSchema){.format = "d:38,25"}, &column));
    CHECK(scores[0] == -123.4567890123456789123456789 && scores[1] == 1e-25);
    column.buffers[1] = (uint16_t[]){0, 0xC100, 1};
    CHECK_OK(score(model, &(struct ArrowSchema){.format = "e"}, &column));
    CHECK(scores[0] == -2.5 && scores[1] == 0x1p-24);
    CHECK_FAILS(score(model, &(struct ArrowSchema){.format = "u"}, &column), VOLLEY_BAD_DATA,
                "expected numbers, found string");
    volley_model_free(model);
}

static void strings_and_dictionaries_give_the_codes_of_training(void)
{
    volley_column column = {
        .categories = {VOLLEY_TEXTS, 3, (int64_t[]){0, 0, 4, 16}, NULL, "OsloBuenos Aires"},
        .unknown_code = UNKNOWN,
        .missing_code = MISSING};
    volley_model *model = echo_of(&column);
    const void *text[] = {NULL, (int32_t[]){0, 4, 16, 28, 28, 32}, "OsloBuenos AiresBuenos AirezOslo"};
    const double codes[] = {1, 2, UNKNOWN, 0, 1};
    struct ArrowArray strings = {.length = 5, .n_buffers = 3, .buffers = text};
    struct ArrowSchema string_type = {.format = "u"},
                       dictionary_type = {.format = "c", .dictionary = &string_type};
    CHECK_OK(score(model, &string_type, &strings));
    for (int i = 1; i < 5; i++) CHECK(scores[i - 1] == codes[i]);

    int8_t indices[ROWS];
    for (int i = 0; i < ROWS; i++) indices[i] = (int8_t)(is_null(i) ? 99 : i % 5);
    struct ArrowArray encoded = with_nulls((const void *[]){NULL, indices});
    encoded.dictionary = &strings;
    for (; encoded.length > 1; encoded.length /= 20) { /* also with fewer rows than entries */
        CHECK_OK(score(model, &dictionary_type, &encoded));
        for (int i = OFFSET + 1; i < OFFSET + encoded.length; i++)
            CHECK(scores[i - OFFSET - 1] == (is_null(i) ? MISSING : codes[i % 5]));
    }
    encoded.length = 9;
    indices[6] = 5;
    CHECK_FAILS(score(model, &dictionary_type, &encoded), VOLLEY_BAD_DATA, "outside its dictionary");
    volley_model_free(model);

    column.flags = VOLLEY_REFUSE_UNKNOWN;
    model = echo_of(&column);
    CHECK_FAILS(score(model, &string_type, &strings), VOLLEY_BAD_DATA, "found 'Buenos Airez'");
    volley_model_free(model);
}

static void a_refusal_on_any_thread_fails_the_call(void)
{
    enum { MANY = 400000 };
    static float values[MANY];
    static double many_scores[MANY];
    volley_model *model = echo_of(&(volley_column){.flags = VOLLEY_REFUSE_MISSING | VOLLEY_REFUSE_INFINITE});
    volley_matrix matrix = {values, "f", MANY, 1, sizeof *values, 0};
    values[MANY - 1] = 5;
    CHECK_OK(volley_model_score_matrix(model, &matrix, VOLLEY_RAW, 4, many_scores, &err));
    CHECK(many_scores[MANY - 1] == 5);
    values[MANY - 1] = NAN;
    CHECK_FAILS(volley_model_score_matrix(model, &matrix, VOLLEY_RAW, 4, many_scores, &err), VOLLEY_BAD_DATA,
                "feature 0: found a missing");
    values[MANY - 1] = -INFINITY;
    CHECK_FAILS(volley_model_score_matrix(model, &matrix, VOLLEY_RAW, 4, many_scores, &err), VOLLEY_BAD_DATA,
                "infinity");
    volley_model_free(model);
}

/* Scores 1000 * "a_b" + "c", over columns that hold 1, 2 and 3. */
static volley_status score_named(const volley_model *model, int count, const char *const *names)
{
    struct ArrowSchema fields[3], *field_list[3];
    struct ArrowArray columns[3], *column_list[3];
    const int32_t values[] = {1, 2, 3};
    const void *buffers[] = {NULL, values};
    for (int i = 0; i < count; i++) {
        *(field_list[i] = &fields[i]) = (struct ArrowSchema){.format = "i", .name = names[i]};
        *(column_list[i] = &columns[i]) =
            (struct ArrowArray){.length = 1, .offset = i, .n_buffers = 2, .buffers = buffers};
    }
    struct ArrowSchema schema = {.format = "+s", .n_children = count, .children = field_list};
    struct ArrowArray batch = {
        .length = 1, .n_buffers = 1, .buffers = buffers, .n_children = count, .children = column_list};
    volley_scorer *scorer = NULL;
    volley_status status = volley_scorer_new(model, &schema, VOLLEY_BIND_AUTO, &scorer, &err);
    if (!status) status = volley_scorer_run(scorer, &batch, VOLLEY_RAW, 1, scores, &err);
    volley_scorer_free(scorer);
    return status;
}

#define NAMES(...)                                                                                           \
    sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *), (const char *[])                                 \
    {                                                                                                        \
        __VA_ARGS__                                                                                          \
    }

static void features_bind_by_name_by_position_or_from_one_list(void)
{
    volley_spec spec = {.n_inputs = 2,
                        .input_names = (const char *[]){"a_b", "c"},
                        .underscored_names = true,
                        .n_outputs = 1,
                        .weights = (double[]){1000, 1}};
    volley_model *model = NULL;
    CHECK_OK(volley_model_build(&spec, &model, &err));
    CHECK_OK(score_named(model, NAMES("id", "c", "a b")));
    CHECK(scores[0] == 3002);
    CHECK_OK(score_named(model, NAMES("_0", "_1")));
    CHECK(scores[0] == 1002);
    CHECK_FAILS(score_named(model, NAMES("x", "y")), VOLLEY_BAD_DATA,
                "missing features 'a_b', 'c'; the columns are 'x', 'y'");
    CHECK_FAILS(score_named(model, NAMES("c", "a_b", "c")), VOLLEY_BAD_DATA, "found several");
    CHECK_FAILS(score_named(model, NAMES("0", "1", "2")), VOLLEY_BAD_DATA, "expected 2 features, found 3");

    struct ArrowSchema *item_type = &(struct ArrowSchema){.format = "g"};
    struct ArrowSchema list_type = {.format = "+l", .n_children = 1, .children = &item_type};
    struct ArrowArray *items = &(struct ArrowArray){
        .length = 6, .n_buffers = 2, .buffers = (const void *[]){NULL, (double[]){9, 1, 2, 3, 4, 5}}};
    const void *buffers[] = {(uint8_t[]){0x1B}, (int32_t[]){0, 1, 3, 3, 5, 6}};
    struct ArrowArray lists = {.length = 4,
                               .null_count = 1,
                               .n_buffers = 2,
                               .buffers = buffers,
                               .n_children = 1,
                               .children = &items};
    CHECK_OK(score(model, &list_type, &lists));
    CHECK(scores[0] == 1002 && scores[1] == 0 && scores[2] == 3004);
    lists.length = 5;
    CHECK_FAILS(score(model, &list_type, &lists), VOLLEY_BAD_DATA, "arrays of 2 features, found one of 1");
    volley_model_free(model);
}

int main(void)
{
    for (int i = 0; i < ROWS; i++) volley_set_bit(validity, i, !is_null(i));
    every_number_type_is_read_with_its_nulls_and_offsets();
    wide_decimals_and_halves_are_rounded_once();
    strings_and_dictionaries_give_the_codes_of_training();
    a_refusal_on_any_thread_fails_the_call();
    features_bind_by_name_by_position_or_from_one_list();
}
