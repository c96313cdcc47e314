"""Parquet, folders, globs, partitions and save modes."""

from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.errors import AnalysisException
from pyspark.sql import functions as F


def put(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)


def rows(frame):
    return sorted(map(tuple, frame.collect()), key=repr)


def folders(path):
    return sorted({str(file.parent.relative_to(path)) for file in path.rglob("part-*")})


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_every_type_comes_back(spark, out):
    schema = (
        "b boolean, y tinyint, h smallint, i int, l bigint, f float, d double, m decimal(30,2), "
        "s string, x binary, day date, t timestamp, n timestamp_ntz, a array<int>, "
        "p map<string,double>, r struct<`a.b`:string>"
    )
    moment = datetime(2020, 1, 2, 3, 4, 5, 6)
    values = (True, 1, 2, 3, 2**62, 0.5, -0.0, Decimal("1.25"), "é", b"\0", date(1900, 1, 1), moment, moment)
    frame = spark.createDataFrame([(*values, [1, None], {"k": None}, ("v",)), (None,) * 16], schema)
    frame.write.parquet(str(out))
    back = spark.read.parquet(str(out))
    assert (back.schema, rows(back)) == (frame.schema, rows(frame))


def test_foreign_types(spark, tmp_path):
    put(
        tmp_path / "a",
        u8=pa.array([255], pa.uint8()),
        u32=pa.array([2**32 - 1], pa.uint32()),
        u64=pa.array([2**64 - 1], pa.uint64()),
        word=pa.array(["a"]).dictionary_encode(),
        local=pa.array([0], pa.timestamp("ms")),
        instant=pa.array([0], pa.timestamp("us", "Asia/Tokyo")),
    )
    frame = spark.read.parquet(str(tmp_path))
    types = ["smallint", "bigint", "decimal(20,0)", "string", "timestamp_ntz", "timestamp"]
    assert [kind for _, kind in frame.dtypes] == types
    assert frame.first()[:5] == (255, 2**32 - 1, 2**64 - 1, "a", datetime(1970, 1, 1))


def test_a_stated_schema_picks_widens_and_fills(spark, tmp_path):
    put(tmp_path / "k=07/a", a=pa.array([1], pa.int32()), b=["x"])
    frame = spark.read.schema("k string, absent date, A bigint").parquet(str(tmp_path))
    assert (frame.columns, rows(frame)) == (["absent", "A", "k"], [(None, 1, "07")])


def test_merge_schema(spark, tmp_path):
    put(tmp_path / "1", a=[1])
    put(tmp_path / "2", b=["x"], A=[2])
    assert rows(spark.read.parquet(str(tmp_path))) == [(1,), (2,)]
    assert rows(spark.read.parquet(str(tmp_path), mergeSchema=True)) == [(1, None), (2, "x")]


def test_a_filter_keeps_nan(spark, conf, tmp_path):
    conf("spark.sql.parquet.filterPushdown", "false")  # with it, Spark trusts bounds that leave NaN out
    put(tmp_path / "a", x=[1.0, float("nan")])
    assert spark.read.parquet(str(tmp_path)).filter(F.col("x") > 5).count() == 1


@pytest.mark.parametrize(
    ("pattern", "options", "expected"),
    [
        ("", {}, [1, 2]),
        ("", {"recursiveFileLookup": True}, [1, 2, 3]),
        ("", {"pathGlobFilter": "b.*"}, [2]),
        ("*.parquet", {}, [1, 2]),
        ("*", {}, [1, 2, 3]),
        ("{a,sub/c}.parquet", {}, [1, 3]),
        ("[^a].parque?", {}, [2]),
    ],
)
def test_which_files_a_path_means(spark, tmp_path, pattern, options, expected):
    for number, name in enumerate(["a", "b", "sub/c", "_hidden", ".hidden", "sub/_temporary/d"], 1):
        put(tmp_path / f"{name}.parquet", n=[number])
    assert [
        n for (n,) in rows(spark.read.options(**options).parquet(f"file://{tmp_path}/{pattern}"))
    ] == expected


def test_an_absent_path_or_an_empty_folder(spark, tmp_path):
    for path, condition in [
        ("absent", "PATH_NOT_FOUND"),
        ("a*", "PATH_NOT_FOUND"),
        ("", "UNABLE_TO_INFER_SCHEMA"),
    ]:
        with pytest.raises(AnalysisException, match=condition):
            spark.read.parquet(str(tmp_path / path)).collect()
    assert spark.read.schema("a int").parquet(str(tmp_path)).collect() == []


def test_types_of_partitions(spark, tmp_path):
    cases = {
        "int": ("007", "-1"),
        "bigint": ("1", "3000000000"),
        "decimal(20,0)": ("1", "9" * 20),
        "double": ("1", "1.5"),
        "date": ("2020-01-02", "__HIVE_DEFAULT_PARTITION__"),
        "timestamp": ("2020-01-02", "2020-01-02 03%3A04%3A05"),
        "string": ("true", "1"),
    }
    for side in (0, 1):
        put(
            tmp_path.joinpath(*(f"k{key}={texts[side]}" for key, texts in enumerate(cases.values())), "a"),
            n=[side],
        )
    frame = spark.read.parquet(str(tmp_path))
    assert [kind for _, kind in frame.dtypes[1:]] == list(cases)
    assert rows(frame.withColumn("k5", F.col("k5").cast("string"))) == [
        (0, 7, 1, 1, 1.0, date(2020, 1, 2), "2020-01-02 00:00:00", "true"),
        (1, -1, 3000000000, 10**20 - 1, 1.5, None, "2020-01-02 03:04:05", "1"),
    ]


def test_partitions_start_below_the_path_or_the_base_path(spark, tmp_path):
    put(tmp_path / "a=1/b=x/f", n=[1])
    put(tmp_path / "a=2/b=y/f", n=[2])
    assert rows(spark.read.parquet(f"{tmp_path}/a=1")) == [(1, "x")]
    assert rows(spark.read.option("basePath", str(tmp_path)).parquet(f"{tmp_path}/a=1")) == [(1, 1, "x")]
    assert rows(spark.read.parquet(f"{tmp_path}/a=1/b=x/f", f"{tmp_path}/a=2/b=y")) == [(1,), (2,)]
    assert rows(spark.read.parquet(str(tmp_path)).filter(F.col("b") > "x").select("a")) == [(2,)]


def test_the_name_of_a_rows_file(spark, tmp_path):
    put(tmp_path / "a b/k=é 1/f", n=[1])
    frame = spark.read.parquet(str(tmp_path / "a b"))
    assert rows(frame.select(F.input_file_name())) == [(f"file://{tmp_path}/a%20b/k=é%201/f",)]


@pytest.mark.parametrize("format", ["parquet", "csv", "json"])
def test_save_modes(spark, out, format):
    def write(number, mode):
        spark.range(number, number + 1).write.format(format).mode(mode).save(str(out))
        return [n for (n,) in rows(spark.read.schema("id long").format(format).load(str(out)))]

    assert [write(1, "error"), write(2, "ignore"), write(3, "append"), write(4, "overwrite")] == [
        [1],
        [1],
        [1, 3],
        [4],
    ]
    with pytest.raises(AnalysisException, match="PATH_ALREADY_EXISTS"):
        write(5, "error")
    assert (out / "_SUCCESS").exists()


def test_no_rows_still_give_a_schema(spark, out):
    spark.range(3).filter(F.col("id") < 0).write.parquet(str(out))
    assert (spark.read.parquet(str(out)).dtypes, spark.read.parquet(str(out)).count()) == (
        [("id", "bigint")],
        0,
    )


def test_how_many_files(spark, out):
    def sizes(writer):
        writer.mode("overwrite").parquet(str(out))
        return sorted(pq.read_metadata(file).num_rows for file in out.glob("part-*"))

    assert sizes(spark.range(9).coalesce(1).write) == [9]
    assert sizes(spark.range(9).repartition(3).write) == [3, 3, 3]
    assert sizes(spark.range(9).coalesce(1).write.option("maxRecordsPerFile", 4)) == [1, 4, 4]


@pytest.mark.parametrize(("codec", "suffix"), [("none", "c000"), ("gzip", ".gz"), ("zstd", ".zstd")])
def test_compression(spark, out, codec, suffix):
    spark.range(1).write.parquet(str(out), compression=codec)
    assert rows(spark.read.parquet(f"{out}/*{suffix}.parquet")) == [(0,)]


def test_partition_values_stay_text(spark, tmp_path):
    out = tmp_path / 'it\'s "out"'
    words = ["..", "../../up", "/abs", "a'b\"c", "%2F", "x=y", "a b", "é\n", "*[{", "a\\b", "_x", ".x"]
    spark.createDataFrame(list(enumerate(words)), "n int, `k/..` string").write.partitionBy("k/..").parquet(
        str(out)
    )
    assert [path.name for path in tmp_path.iterdir()] == [out.name]
    assert {"k%2F..=..%2F..%2Fup", "k%2F..=a%27b%22c", "k%2F..=%252F", "k%2F..=a b"} < set(folders(out))
    assert sorted(map(tuple, spark.read.parquet(str(out)).collect())) == list(enumerate(words))


def test_how_partition_values_are_spelled(spark, conf, out):
    conf("spark.sql.session.timeZone", "America/New_York")
    keys = {
        "true": F.lit(True),
        "1.0E7": F.lit(1e7),
        "0.1": F.lit(0.1).cast("float"),
        "1.50": F.lit(Decimal("1.50")),
        "2020-01-02": F.lit(date(2020, 1, 2)),
        "2020-01-02 03%3A04%3A05.1": F.lit("2020-01-02 03:04:05.1").cast("timestamp"),
        "__HIVE_DEFAULT_PARTITION__": F.lit(""),
    }
    frame = spark.range(1).withColumns({f"k{key}": value for key, value in enumerate(keys.values())})
    frame.write.partitionBy(frame.columns[1:]).parquet(str(out))
    assert folders(out) == ["/".join(f"k{key}={text}" for key, text in enumerate(keys))]


@pytest.mark.parametrize("by", ["option", "conf"])
def test_dynamic_overwrite(spark, conf, out, by):
    def write(data, **options):
        frame = spark.createDataFrame(data, "n int, a int, b string")
        frame.write.partitionBy("a", "b").mode("overwrite").options(**options).parquet(str(out))
        return [n for n, _, _ in rows(spark.read.parquet(str(out)))]

    write([(1, 1, "x"), (2, 1, "y"), (3, 2, None), (4, 3, "x")])
    if by == "conf":
        conf("spark.sql.sources.partitionOverwriteMode", "dynamic")
    dynamic = {"partitionOverwriteMode": "DYNAMIC"} if by == "option" else {}
    assert (
        write([(5, 1, "y"), (6, 2, None), (7, 4, "x")], **dynamic) == write([], **dynamic) == [1, 4, 5, 6, 7]
    )
    assert write([(8, 1, "x")], partitionOverwriteMode="static") == [8]


@pytest.mark.parametrize("keys", [["absent"], ["id", "other"]])
def test_partition_columns_that_cannot_be(spark, out, keys):
    with pytest.raises(AnalysisException):
        spark.range(1).withColumn("other", F.lit(1)).write.partitionBy(keys).parquet(str(out))


@pytest.mark.departure("Spark deletes the old output before it runs the query")
def test_a_failed_overwrite_leaves_the_old_output(spark, out):
    spark.range(2).write.parquet(str(out))
    with pytest.raises(Exception, match="DIVIDE_BY_ZERO"):
        spark.range(2).select((1 / F.col("id")).alias("id")).write.mode("overwrite").parquet(str(out))
    assert rows(spark.read.parquet(str(out))) == [(0,), (1,)]


@pytest.mark.departure("Spark deletes the files that it is about to read")
def test_overwriting_the_path_being_read(spark, out):
    spark.range(2).write.parquet(str(out))
    spark.read.parquet(str(out)).withColumn("next", F.col("id") + 1).write.mode("overwrite").parquet(str(out))
    assert rows(spark.read.parquet(str(out))) == [(0, 1), (1, 2)]


def test_a_truncated_file_is_named(spark, tmp_path):
    put(tmp_path / "a.parquet", n=[1])
    (tmp_path / "b.parquet").write_bytes((tmp_path / "a.parquet").read_bytes()[:-20])
    with pytest.raises(Exception, match=r"b\.parquet"):
        spark.read.parquet(str(tmp_path)).groupBy("n").count().collect()


@pytest.mark.departure("Spark ignores an option that it does not know")
def test_an_unknown_option_is_refused(spark, out):
    with pytest.raises(Exception, match="compresion"):
        spark.range(1).write.option("compresion", "gzip").parquet(str(out))


@pytest.mark.parametrize(
    "merges", [False, pytest.param(True, marks=pytest.mark.departure("Spark refuses to merge these"))]
)
def test_names_match_in_any_case_at_any_depth(spark, tmp_path, merges):
    for name, value in ("x", 1), ("X", 2):
        point, kind = {name: value}, pa.struct({name: pa.int64()})
        maps = pa.array([None, [("k", point)]], pa.map_(pa.string(), kind))
        put(tmp_path / str(value), **{name: [0, value]}, items=[None, [[point, None]]], by_key=maps)
    frame = spark.read.parquet(str(tmp_path), mergeSchema=merges)
    assert frame.columns == ["x", "items", "by_key"]
    picked = frame.selectExpr("x", "items[0][0].x", "by_key.k.x", "items IS NULL")
    assert sorted(picked.collect()) == [(0, None, None, True)] * 2 + [(1, 1, 1, False), (2, 2, 2, False)]
