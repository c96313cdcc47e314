"""The C readers: XGBoost and LightGBM files against their libraries, on every kernel."""

import json

import lightgbm
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal

import volley
from tests.models.samples import NAMES, classes, native, numbers, threshold_rows
from volley.errors import ModelError

ODD_VALUES = (0.0, -0.0, np.nan, 1e-35, -1e-35, 1e-36, -1.1e-35, 1e38, -1e38)
ODD_CODES = (-1.0, -0.5, 2.5, 31.0, 32.0, 200.0, 2.0**24, 1e20, np.nan)
VISITS = NAMES.index("visits")


def training_data(target, seed, *, codes=False):
    frame, signal = numbers(seed, rows=600, gaps=0.05 * (seed % 2))
    if codes:
        frame["visits"] = np.random.default_rng(seed).integers(45, size=len(frame)).astype(float)
        signal = signal + 2 * np.sin(frame["visits"].to_numpy() * 7)
    labels = {
        "real": signal,
        "positive": np.abs(signal) + 0.1,
        "binary": classes(signal, 2),
        "classes": classes(signal, 3),
        "pair": np.c_[signal, signal**2],
    }
    return frame.to_numpy(), labels[target]


def rows_at(thresholds, seed, codes):
    rows = threshold_rows(thresholds, seed, extras=ODD_VALUES).to_numpy(copy=True)
    if codes:
        rows[:, VISITS] = np.random.default_rng(seed).choice([*range(45), *ODD_CODES], len(rows))
    return rows


def assert_scores(model, rows, predict_raw, predict, *, exact=True):
    for typed in (rows, rows.astype(np.float32), rows[:3]):
        if exact:
            assert_array_equal(model.predict_raw(typed), predict_raw(typed))
        assert_allclose(
            model.predict(typed), predict(typed), rtol=1e-6 if exact else 1e-4, atol=0 if exact else 1e-4
        )


def check_xgboost(tmp_path, target, options, seed=1, *, codes=False):
    x, y = training_data(target, seed, codes=codes)
    types = {
        "feature_types": ["c" if codes and name == "visits" else "q" for name in NAMES],
        "enable_categorical": True,
    }
    train = xgboost.DMatrix(x, y, nthread=1, **types)
    train.set_info(label_lower_bound=y.ravel()[: len(x)], label_upper_bound=y.ravel()[: len(x)])
    booster = xgboost.train({"nthread": 1, "seed": seed} | options, train, 5)
    booster.save_model(tmp_path / "model.ubj")
    saved = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    trees = saved.get("gbtree", saved)["model"].get("trees", [])
    splits = [
        split for tree in trees for split in zip(tree["split_indices"], tree["split_conditions"], strict=True)
    ]
    rows = rows_at([[value for at, value in splits if at == i] for i in range(len(NAMES))], seed, codes)
    assert_scores(
        native(tmp_path / "model.ubj"),
        rows if trees else x,
        lambda rows: booster.predict(xgboost.DMatrix(rows, nthread=1, **types), output_margin=True),
        lambda rows: booster.predict(xgboost.DMatrix(rows, nthread=1, **types)),
        exact=bool(trees),
    )


def train_lightgbm(x, y, options, **dataset):
    quiet = {"num_threads": 1, "verbose": -1, "min_data_in_leaf": 2, "min_data_per_group": 2}
    return lightgbm.train(quiet | options, lightgbm.Dataset(x, y, **dataset), 5)


def check_lightgbm(tmp_path, target, options, seed=1, *, codes=False):
    x, y = training_data(target, seed, codes=codes)
    booster = train_lightgbm(x, y, options, categorical_feature=[VISITS] if codes else [], group=[len(x)])
    booster.save_model(tmp_path / "model.txt")
    lines = [line.partition("=") for line in booster.model_to_string().splitlines()]
    feature, value = (
        np.array(" ".join(text for name, _, text in lines if name == key).split(), float)
        for key in ("split_feature", "threshold")
    )
    assert_scores(
        native(tmp_path / "model.txt"),
        rows_at([value[feature == i] for i in range(len(NAMES))], seed, codes),
        lambda rows: booster.predict(rows, raw_score=True, num_threads=1),
        lambda rows: booster.predict(rows, num_threads=1),
    )


@pytest.mark.parametrize(
    ("target", "options"),
    [
        *(
            ("real", {"objective": f"reg:{name}"})
            for name in ("squarederror", "absoluteerror", "pseudohubererror")
        ),
        *(
            ("positive", {"objective": name})
            for name in (
                "reg:squaredlogerror",
                "reg:gamma",
                "reg:tweedie",
                "count:poisson",
                "survival:cox",
                "survival:aft",
            )
        ),
        *(
            ("binary", {"objective": name})
            for name in (
                "binary:logistic",
                "reg:logistic",
                "binary:logitraw",
                "binary:hinge",
                "rank:pairwise",
                "rank:ndcg",
                "rank:map",
            )
        ),
        ("classes", {"objective": "multi:softprob", "num_class": 3}),
        ("classes", {"objective": "multi:softmax", "num_class": 3}),
        ("classes", {"objective": "multi:softprob", "num_class": 3, "multi_strategy": "multi_output_tree"}),
        ("classes", {"objective": "multi:softprob", "num_class": 3, "booster": "dart", "rate_drop": 0.5}),
        ("classes", {"objective": "multi:softprob", "num_class": 3, "booster": "gblinear"}),
        ("real", {"objective": "reg:quantileerror", "quantile_alpha": [0.45, 0.5, 0.55]}),
        ("pair", {}),
        ("pair", {"multi_strategy": "multi_output_tree"}),
        ("real", {"num_parallel_tree": 3, "subsample": 0.7}),
        ("real", {"tree_method": "exact", "gamma": 3}),
        ("real", {"gamma": 1e9}),
    ],
    ids=str,
)
def test_xgboost_objectives_and_boosters(tmp_path, target, options):
    check_xgboost(tmp_path, target, options)


@pytest.mark.parametrize(
    ("target", "options"),
    [
        *(
            ("real", {"objective": name})
            for name in ("regression", "regression_l1", "huber", "fair", "quantile", "mape")
        ),
        *(("positive", {"objective": name}) for name in ("poisson", "gamma", "tweedie")),
        *(
            ("binary", {"objective": name})
            for name in ("cross_entropy", "cross_entropy_lambda", "lambdarank", "rank_xendcg")
        ),
        ("real", {"reg_sqrt": True}),
        ("binary", {"objective": "binary", "sigmoid": 0.7}),
        ("binary", {"objective": "binary", "boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.6}),
        ("binary", {"objective": "binary", "boosting": "dart", "drop_rate": 0.5}),
        ("classes", {"objective": "multiclass", "num_class": 3}),
        ("classes", {"objective": "multiclassova", "num_class": 3, "sigmoid": 2}),
        ("real", {"min_gain_to_split": 1e9}),
        ("real", {"monotone_constraints": [1, 0, 0, 0, -1]}),
    ],
    ids=str,
)
def test_lightgbm_objectives_and_boosters(tmp_path, target, options):
    check_lightgbm(tmp_path, target, options)


@pytest.mark.parametrize("seed", range(10))
def test_xgboost_trees_of_any_shape(tmp_path, seed):
    pick = np.random.default_rng(seed).choice
    options = {
        "max_depth": pick([1, 3, 6, 9, 25]),
        "max_bin": pick([4, 256, 2000]),
        "max_cat_to_onehot": pick([1, 100]),
        "min_child_weight": 0,
        "reg_lambda": 0.01,
        "tree_method": str(pick(["hist", "approx"])),
    }
    check_xgboost(tmp_path, "real", options, seed, codes=seed % 4 > 1)


@pytest.mark.parametrize("seed", range(10))
def test_lightgbm_trees_of_any_shape(tmp_path, seed):
    pick = np.random.default_rng(seed).choice
    options = {
        "num_leaves": pick([2, 31, 64, 400]),
        "max_bin": pick([4, 255, 2000]),
        "min_data_in_bin": 1,
        "max_cat_to_onehot": pick([1, 100]),
        "zero_as_missing": seed % 3 == 0,
        "use_missing": seed != 7,
    }
    check_lightgbm(tmp_path, "real", options, seed, codes=seed % 4 > 1)


@pytest.mark.parametrize("objective", ["reg:tweedie", "multi:softprob"])
def test_xgboost_wrappers_round_dart_their_own_way(tmp_path, objective):
    x, y = training_data("classes", 1)
    y = np.where(np.arange(len(y)) % 3, y, 1)  # so that the classes' base scores differ
    kind = xgboost.XGBRegressor if objective.startswith("reg") else xgboost.XGBClassifier
    wrapper = kind(objective=objective, booster="dart", rate_drop=0.5, n_estimators=6, n_jobs=1).fit(x, y)
    wrapper.save_model(tmp_path / "model.ubj")
    assert_array_equal(native(tmp_path / "model.ubj").predict_raw(x), wrapper.predict(x, output_margin=True))


@pytest.mark.parametrize(
    "categories",
    [
        ['say "hi"', "back\\slash", "tab\t", "Århus", "東京", "😀", "", "a name longer than a word"],
        [2**53, 2**53 + 1, -5, 0, 7, 2**62],
        [0.5, -1.25, 3.0, 1e300],
        [False, True],
    ],
    ids=["text", "integers", "reals", "booleans"],
)
def test_lightgbm_keeps_any_pandas_categories(tmp_path, categories):
    codes = np.random.default_rng(0).integers(len(categories), size=400)
    frame = pd.DataFrame(
        {"constant": pd.Categorical(["x"] * 400), "kind": pd.Categorical.from_codes(codes, categories)}
    )
    booster = train_lightgbm(frame, np.sin(codes * 7.0), {"max_cat_to_onehot": 100})
    booster.save_model(tmp_path / "model.txt")
    plain = pa.table({"kind": [categories[code] for code in codes], "constant": ["x"] * 400})
    assert_array_equal(native(tmp_path / "model.txt").predict(plain), booster.predict(frame))


def test_what_the_readers_do_not_know_is_left_to_the_library(tmp_path):
    x, y = training_data("real", 0)
    text = train_lightgbm(x, y, {}).model_to_string()
    ordered = pd.DataFrame({"a": x[:, 0], "size": pd.Categorical(classes(y, 3), ordered=True)})
    for content, cause in [
        (text.replace("label_index=0", "label_index=0\nnew_idea=1"), "new_idea"),
        (train_lightgbm(x, y, {"linear_tree": True}).model_to_string(), "linear trees"),
        (train_lightgbm(ordered, y, {}).model_to_string(), "pandas category columns"),
    ]:
        path = tmp_path / f"{cause}.txt"
        path.write_text(content)
        assert cause in volley.load_model(path).describe().fallback


def test_a_file_that_is_cut_short_is_never_scored(tmp_path):
    x, y = training_data("real", 0)
    ubjson = xgboost.train({"nthread": 1}, xgboost.DMatrix(x, y), 3).save_raw("ubj")
    text = train_lightgbm(x, y, {}).model_to_string().encode()
    cuts = [(".ubj", ubjson[:-1]), (".ubj", ubjson[: len(ubjson) // 2])]
    cuts += [
        (".txt", text[: text.index(word)]) for word in (b"Tree=3", b"end of trees", b"end of parameters")
    ]
    for number, (suffix, content) in enumerate(cuts):
        path = tmp_path / f"{number}{suffix}"
        path.write_bytes(content)
        with pytest.raises(ModelError, match="cut short"):
            volley.load_model(path)
