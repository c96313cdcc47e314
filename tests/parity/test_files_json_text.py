import gzip
from datetime import date
from decimal import Decimal

import pytest
from pyspark.sql import functions as F

from tests.parity.files_support import rows


def test_inferred_schema(spark, file):
    frame = spark.read.json(
        file(
            '{"b":1,"a":{"z":1,"y":[1,2.5]},"c":null,"d":[],"e":{},"f":99999999999999999999,"g":1,"h":[1,"a"]}\n\n'
            '{"g":"x","i":{"k":1},"B2":true,"t":"2020-01-02 03:04:05","f":1,"l":9223372036854775807}\n{"i":2}'
        )
    )
    assert frame.schema.simpleString() == (
        "struct<B2:boolean,a:struct<y:array<double>,z:bigint>,b:bigint,c:string,d:array<string>,f:decimal(20,0),"
        "g:string,h:array<string>,i:string,l:bigint,t:string>"
    )
    assert rows(frame) == [
        (None, ([1.0, 2.5], 1), 1, None, [], 10**20 - 1, "1", ["1", "a"], None, None, None),
        (True, None, None, None, None, 1, "x", None, '{"k":1}', 2**63 - 1, "2020-01-02 03:04:05"),
        (None, None, None, None, None, None, None, None, "2", None, None),
    ]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ('{"a":1,"s":"é"}\n{"a":2}', {}),
        ('\ufeff{"a":1,"s":"\\u00e9"}\r\n \r\n {"s":null,"a":2}\r\n', {}),
        ('[{"a":1,"s":"é"},{"a":2}]\n[]\n', {}),
        ('[\n {"a": 1,\n  "s": "é"},\n {"a": 2}\n]\n', {"multiLine": True}),
        ('{"a":1,"s":"é"}\n{"a":2}'.encode("latin-1"), {"encoding": "ISO-8859-1", "lineSep": "\n"}),
    ],
    ids=repr,
)
def test_one_table_saved_in_many_ways(spark, file, content, options):
    assert rows(spark.read.options(**options).json(file(content))) == [(1, "é"), (2, None)]


def test_primitives_as_string(spark, file):
    assert rows(spark.read.json(file('{"a":1,"b":[true]}'), primitivesAsString=True)) == [("1", ["true"])]


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("int", {"1": 1, "1.0": None, '"1"': None, "3000000000": None, "true": None}),
        ("double", {"1": 1.0, "1e2": 100.0, '"NaN"': "NaN", "NaN": "NaN", '"1.5"': None}),
        ("decimal(4,1)", {"1.25": Decimal("1.3"), '"1.5"': Decimal("1.5"), "1000": None}),
        ("boolean", {"true": True, '"true"': None, "1": None}),
        ("string", {"1": "1", '""': "", "[1]": "[1]", "null": None}),
        ("date", {'"2020-01-02"': date(2020, 1, 2), '"x"': None}),
        ("timestamp", {'"2020-01-02T03:04:05+01:00"': "2020-01-02 02:04:05", "1": "1970-01-01 00:00:01"}),
        ("array<int>", {"[1,null]": [1, None], "1": None}),
        ("struct<`x.y`:int>", {'{"x.y":1,"z":2}': (1,), '{"X.Y":1}': (None,)}),
        ("map<string,int>", {'{"x":1}': {"x": 1}}),
    ],
)
def test_values_under_a_schema(spark, file, kind, values):
    path = file("".join(f'{{"v":{text}}}\n' for text in values))
    assert rows(spark.read.json(path, f"v {kind}", mode="PERMISSIVE")) == [
        (value,) for value in values.values()
    ]


def test_patterns(spark, file):
    frame = spark.read.json(file('{"d":"31/01/2020"}'), "d date", dateFormat="dd/MM/yyyy")
    assert rows(frame) == [(date(2020, 1, 31),)]


def test_modes(spark, file):
    path = file('{"a":1}\n{"a":\nnull\n{"a":4}\n')
    corrupt = [(None, 1), ('{"a":', None), ("null", None), (None, 4)]
    assert rows(spark.read.json(path, mode="PERMISSIVE")) == corrupt
    assert rows(spark.read.json(path, "_corrupt_record string, a long")) == corrupt
    assert rows(spark.read.json(path, mode="DROPMALFORMED")) == [(1,), (4,)]
    with pytest.raises(Exception, match="input0"):
        spark.read.json(path, "a int", mode="FAILFAST").collect()


@pytest.mark.departure("Spark gives nulls, and says nothing")
@pytest.mark.parametrize(
    ("content", "schema", "message"),
    [
        ('{"a":1}\n\n{"a":', None, "line 3: .*not a JSON object"),
        ('{"a":1}\n\n{"a":', "a int", "line 3"),
        ('[{"a":1},{"a":2}]\n{"a":0.7}', "a int", "line 2: .*0.7"),
        ('{\n "a": 1\n}', None, "line 1: .*multiLine"),
    ],
)
def test_a_bad_record_is_named(spark, file, content, schema, message):
    with pytest.raises(Exception, match=f"input0, {message}"):
        spark.read.json(file(content), schema).collect()


def test_written_json(spark, written):
    frame = spark.createDataFrame(
        [('a"\n', 1e7, [1, None], {"k": date(2020, 1, 2)}, b"a"), (None, float("nan"), None, None, None)],
        "`s'` string, d double, a array<int>, m map<string,date>, x binary",
    ).withColumn("t", F.lit("2020-01-02 03:04:05").cast("timestamp"))
    assert written(frame, "json").decode().splitlines() == [
        '{"s\'":"a\\"\\n","d":1.0E7,"a":[1,null],"m":{"k":"2020-01-02"},"x":"YQ==","t":"2020-01-02T03:04:05.000Z"}',
        '{"d":"NaN","t":"2020-01-02T03:04:05.000Z"}',
    ]
    options = {"ignoreNullFields": False, "timestampFormat": "HH:mm", "compression": "gzip"}
    assert gzip.decompress(written(frame.select("x", "t"), "json", **options)).endswith(
        b'{"x":null,"t":"03:04"}\n'
    )


def test_read_text(spark, file):
    path = file(b"\xef\xbb\xbfa\r\n\nb\rc;\n\xe9")
    assert rows(spark.read.text(path)) == [("a",), ("",), ("b",), ("c;",), ("\ufffd",)]
    assert rows(spark.read.text(file("a;b\nc;"), lineSep=";")) == [("a",), ("b\nc",)]
    assert rows(spark.read.text(file("a\r\nb\n"), wholetext=True)) == [("a\r\nb\n",)]
    assert spark.read.text(file("")).dtypes == [("value", "string")]


def test_written_text(spark, written, tmp_path):
    frame = spark.createDataFrame([(" a,", 1), (None, 1)], "s string, k int")
    assert written(frame.select("s"), "text") == b" a,\n\n"
    frame.coalesce(1).write.partitionBy("k").text(str(tmp_path / "parts"), compression="bzip2")
    assert rows(spark.read.text(str(tmp_path / "parts"))) == [(" a,", 1), ("", 1)]
    with pytest.raises(Exception, match=r"(?i)text"):
        written(frame, "text")
