/* What the builder and the readers refuse, and that a model survives its own bytes. */
#include <math.h>

#include "check.h"
#include "model/draft.h"

static volley_error err;

static const char lightgbm_text[] =
    "tree\nversion=v4\nnum_tree_per_iteration=1\nmax_feature_idx=1\nobjective=regression\n"
    "feature_names=age city\nfeature_infos=[0:9] 0:1\ntree_sizes=1\n\n"
    "Tree=0\nnum_leaves=3\nnum_cat=1\nsplit_feature=0 1\nthreshold=4.5 0\ndecision_type=2 1\n"
    "left_child=-1 -2\nright_child=1 -3\nleaf_value=10 20 30\ncat_boundaries=0 1\ncat_threshold=2\n\n"
    "end of trees\n\npandas_categorical:[[\"Lima\", \"\\u00c5s\"]]\n";

static volley_status load_changed(const char *old, const char *new)
{
    char text[sizeof lightgbm_text + 100];
    const char *at = strstr(lightgbm_text, old);
    CHECK(at);
    int size = snprintf(text, sizeof text, "%.*s%s%s", (int)(at - lightgbm_text), lightgbm_text, new,
                        at + strlen(old));
    volley_model *model = NULL;
    volley_status status = volley_model_from_bytes(text, (size_t)size, &model, &err);
    volley_model_free(model);
    return status;
}

static void hostile_text_is_refused(void)
{
    CHECK_OK(load_changed("v4\n", "v4\r\n"));
    CHECK_FAILS(load_changed("right_child=1", "right_child=0"), VOLLEY_BAD_MODEL, "a cycle");
    CHECK_FAILS(load_changed("right_child=1", "right_child=7"), VOLLEY_BAD_MODEL, "right_child");
    CHECK_FAILS(load_changed("split_feature=0", "split_feature=2"), VOLLEY_BAD_MODEL,
                "a feature that does not exist");
    CHECK_FAILS(load_changed("4.5 0", "4.5 1"), VOLLEY_BAD_MODEL, "a category set that does not exist");
    CHECK_FAILS(load_changed("4.5", "nan"), VOLLEY_BAD_MODEL, "not a number");
    CHECK_FAILS(load_changed("num_leaves=3", "num_leaves=2000000000"), VOLLEY_BAD_MODEL, "num_leaves");
    CHECK_FAILS(load_changed("boundaries=0 1", "boundaries=0 2000000000"), VOLLEY_BAD_MODEL, "cat_threshold");
    CHECK_FAILS(load_changed("max_feature_idx=1", "max_feature_idx=2000000000"), VOLLEY_BAD_MODEL,
                "max_feature_idx");
    CHECK_FAILS(load_changed("tree_sizes=1", "tree_sizes=1 1"), VOLLEY_BAD_MODEL,
                "trees that its header lists");
    CHECK_FAILS(load_changed("\\u00c5s", "Lima"), VOLLEY_BAD_MODEL, "twice");
    CHECK_FAILS(load_changed("regression", "astrology"), VOLLEY_UNSUPPORTED, "astrology");
    CHECK_FAILS(load_changed("v4", "v9"), VOLLEY_UNSUPPORTED, "v9");
    CHECK_FAILS(load_changed("tree", "bush"), VOLLEY_BAD_MODEL, "expected an XGBoost");
}

static void hostile_ubjson_is_refused(void)
{
    volley_model *model;
    static const char huge_array[] = "{i\1a[$d#l\x7F\xFF\xFF\xFF}", huge_list[] = "{i\1a[#l\x7F\xFF\xFF\xFF}";
    CHECK_FAILS(volley_model_from_bytes(huge_array, sizeof huge_array - 1, &model, &err), VOLLEY_BAD_MODEL,
                "corrupt");
    CHECK_FAILS(volley_model_from_bytes(huge_list, sizeof huge_list - 1, &model, &err), VOLLEY_BAD_MODEL,
                "corrupt");
    static char deep[1 << 20] = "{i\1a";
    memset(deep + 4, '[', sizeof deep - 4);
    CHECK_FAILS(volley_model_from_bytes(deep, sizeof deep, &model, &err), VOLLEY_BAD_MODEL, "corrupt");
    CHECK_FAILS(volley_model_from_bytes("{\"learner\": {}}", 15, &model, &err), VOLLEY_UNSUPPORTED, "JSON");
    CHECK_FAILS(volley_model_load("no such file", &model, &err), VOLLEY_SYSTEM, "no such file");
}

static void a_model_survives_its_bytes_and_no_part_of_them_passes(void)
{
    volley_model *model = NULL, *twin = NULL;
    CHECK_OK(volley_model_from_bytes(lightgbm_text, sizeof lightgbm_text - 1, &model, &err));
    size_t size;
    const char *bytes = volley_model_peek_bytes(model, &size);
    for (size_t cut = 0; cut < size; cut++)
        CHECK(volley_model_from_bytes(bytes, cut, &twin, &err) == VOLLEY_BAD_MODEL);
    char changed[4096] = "";
    CHECK(size <= sizeof changed);
    memcpy(changed, bytes, size);
    changed[8] = (char)(bytes[8] + 1);
    CHECK_FAILS(volley_model_from_bytes(changed, size, &twin, &err), VOLLEY_BAD_MODEL,
                "install the same Volley");

    CHECK_OK(volley_model_from_bytes(bytes, size, &twin, &err));
    volley_model_free(model);

    CHECK(strcmp(volley_model_kind(twin), "LightGBM regression") == 0);
    CHECK(strcmp(volley_model_feature_name(twin, 1), "city") == 0);
    CHECK(!volley_model_categories(twin, 0) &&
          memcmp(volley_model_categories(twin, 1)->text, "LimaÅs", 7) == 0);
    CHECK(volley_model_tree_count(twin) == 1 && volley_model_leaf_count(twin) == 3);
    const int16_t rows[3][2] = {{4, 1}, {5, 1}, {5, 0}};
    volley_matrix matrix = {rows, "s", 3, 2, sizeof *rows, sizeof **rows};
    double scores[3];
    CHECK_OK(volley_model_score_matrix(twin, &matrix, VOLLEY_PREDICT, 0, scores, &err));
    CHECK(scores[0] == 10 && scores[1] == 20 && scores[2] == 30);
    CHECK_FAILS(volley_model_score_matrix(twin, &matrix, VOLLEY_PROBA, 0, scores, &err), VOLLEY_BAD_ARGUMENT,
                "no probabilities");
    volley_model_free(twin);
}

/* Nothing may recurse on a tree's depth, and a tree too large for a circuit must still score. */
static void a_very_deep_tree_scores(void)
{
    enum { DEPTH = 200000 };
    static volley_node nodes[2 * DEPTH + 1];
    for (int32_t i = 0; i < 2 * DEPTH; i += 2) {
        nodes[i] = (volley_node){.value = i, .left = i + 1, .right = i + 2};
        nodes[i + 1] = (volley_node){.value = i, .feature = -1};
    }
    nodes[sizeof nodes / sizeof *nodes - 1] = (volley_node){.value = -1, .feature = -1};
    volley_tree tree = {.n_nodes = 2 * DEPTH + 1};
    volley_spec spec = {.n_inputs = 1,
                        .n_outputs = 1,
                        .forest = {.n_trees = 1, .n_nodes = tree.n_nodes, .trees = &tree, .nodes = nodes}};
    volley_model *model = NULL;
    CHECK_OK(volley_model_build(&spec, &model, &err));
    const double rows[] = {0, 123455, INFINITY};
    double scores[3];
    CHECK_OK(volley_model_score_matrix(model, &(volley_matrix){rows, "g", 3, 1, sizeof *rows, 0}, VOLLEY_RAW,
                                       1, scores, &err));
    CHECK(scores[0] == 0 && scores[1] == 123456 && scores[2] == -1);
    volley_model_free(model);

    spec.n_outputs = VOLLEY_MAX_OUTPUTS + 1;
    CHECK_FAILS(volley_model_build(&spec, &model, &err), VOLLEY_BAD_MODEL, "past a limit");
}

static void expect_as_strtod(const char *text)
{
    char *end, *expected_end;
    CHECK(volley_parse_real(text, &end) == strtod(text, &expected_end) && end == expected_end);
}

static void reals_are_read_as_strtod_reads_them(void)
{
    static const char *const awkward[] = {"9007199254740993",
                                          "9007199254740993.001",
                                          "4503599627370497.5",
                                          "18446744073709551616",
                                          "0.000000000000000000000000001",
                                          "0.0000000000000000000000000001",
                                          "1e-35",
                                          "-0",
                                          " -.5 1",
                                          "5.",
                                          "-",
                                          "",
                                          "inf",
                                          "0x10"};
    for (size_t i = 0; i < sizeof awkward / sizeof *awkward; i++) expect_as_strtod(awkward[i]);
    for (int i = 1; i < 100000; i++) {
        char text[64];
        snprintf(text, sizeof text, "%.*g", 1 + i % 21, ldexp(sin(i), i % 83 - 20));
        expect_as_strtod(text);
    }
}

int main(void)
{
    reals_are_read_as_strtod_reads_them();
    hostile_text_is_refused();
    hostile_ubjson_is_refused();
    a_model_survives_its_bytes_and_no_part_of_them_passes();
    a_very_deep_tree_scores();
}
