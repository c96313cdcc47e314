import gzip
from datetime import date, datetime
from decimal import Decimal

import pytest
from pyspark.sql import functions as F

from tests.parity.files_support import rows

TWO = "a string, b string"


def test_defaults(spark, file):
    frame = spark.read.csv(file('a,b\n007,\n"",x\n'))
    assert frame.dtypes == [("_c0", "string"), ("_c1", "string")]
    assert rows(frame) == [("a", "b"), ("007", None), (None, "x")]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("a,b\né,1\nx,2", {}),
        ('\ufeff"a",b\r\né,1\r\nx,2\r\n', {}),
        ("a,b\ré,1\rx,2\r", {}),
        ("\na,b\r\n\né,1\n  \nx,2\r\n\n", {}),
        ("a,b\né,1,\nx,2,,\n", {}),
        ("a;b\né;1\nx;2\n", {"sep": ";"}),
        ("a\tb\né\t1\nx\t2\n", {"delimiter": "\\t"}),
        ("a||b\né||1\nx||2\n", {"sep": "||"}),
        ("a,b\n'é','1'\nx,2\n", {"quote": "'"}),
        ('# it"s\na,b\né,1\n#,\nx,2\n', {"comment": "#"}),
        ('a , b\n é, "1"\nx\t,2 \n', {"ignoreLeadingWhiteSpace": True, "ignoreTrailingWhiteSpace": True}),
        ("a,b\né,1\nx,2\n".encode("latin-1"), {"encoding": "ISO-8859-1"}),
        ("a,b\né,1\nx,2\n".encode("utf-16"), {"encoding": "UTF-16", "multiLine": True}),
    ],
    ids=repr,
)
def test_one_table_saved_in_many_ways(spark, file, content, options):
    frame = spark.read.options(**options).csv(file(content), header=True, inferSchema=True)
    assert (frame.dtypes, rows(frame)) == ([("a", "string"), ("b", "int")], [("é", 1), ("x", 2)])


def test_a_backslash_escapes_only_inside_quotes(spark, file):
    cells = {
        r'"a\"b"': 'a"b',
        r'"a\\b"': r"a\b",
        r'"a\b"': r"a\b",
        r"C:\d": r"C:\d",
        r"\\s": r"\\s",
        '5" p': '5" p',
    }
    assert rows(spark.read.csv(file("\n".join(cells)))) == [(value,) for value in cells.values()]


def test_separators_and_comment_marks_inside_quotes(spark, file):
    frame = spark.read.csv(
        file('"a||b"||" c\n#d "\n'), sep="||", comment="#", multiLine=True, ignoreLeadingWhiteSpace=True
    )
    assert rows(frame) == [("a||b", " c\n#d ")]


QUOTED = 'a,"x\ny"\nb,"say ""hi"", ok"\n'


def test_quoted_line_breaks_and_doubled_quotes(spark, file):
    assert rows(spark.read.csv(file(QUOTED), multiLine=True, escape='"')) == [
        ("a", "x\ny"),
        ("b", 'say "hi", ok'),
    ]


@pytest.mark.departure("Spark cuts the record at the line break, and garbles the quotes")
def test_they_need_no_option(spark, file):
    assert rows(spark.read.csv(file(QUOTED))) == [("a", "x\ny"), ("b", 'say "hi", ok')]


def test_names_from_a_header(spark, file):
    frame = spark.read.csv(file("a,A,,b, c ,NA\n"), header=True, nullValue="NA")
    assert (frame.columns, frame.count()) == (["a0", "A1", "_c2", "b", " c ", "_c5"], 0)


def test_each_file_has_a_header_and_may_be_compressed_or_empty(spark, file, tmp_path):
    file(""), file("n\n1\n"), file(gzip.compress(b"n\n2\n"), ".gz")
    assert sorted(rows(spark.read.csv(str(tmp_path), header=True, inferSchema=True))) == [(1,), (2,)]


def test_an_empty_file_is_an_empty_table(spark, file):
    for frame in (spark.read.csv(file("")), spark.read.json(file(""))):
        assert (frame.columns, frame.count(), frame.collect()) == ([], 0, [])


def test_null_and_empty(spark, file):
    assert rows(spark.read.csv(file('x,,"",NA,"NA"'), nullValue="NA")) == [("x", None, "", None, None)]
    assert rows(spark.read.csv(file('x,,""'), emptyValue="E")) == [("x", None, "E")]


def test_inferred_types(spark, file):
    columns = {
        ("+1", "007"): "int",
        ("1", "3000000000"): "bigint",
        ("1", "9" * 21): "decimal(21,0)",
        ("1", " 1"): "double",
        ("1e3", "1d"): "double",
        ("NaN", "-Inf"): "double",
        ("9" * 21, ".5"): "double",
        ("nan", "1"): "string",
        ("0x10", "1"): "string",
        ('"1,000"', "1"): "string",
        ("TRUE", "false"): "boolean",
        ("true", "1"): "string",
        ("", ""): "string",
        ("2020-01-02", ""): "date",
        ("2020-01-02", "2020-01-02T03:04:05.1+01:00"): "timestamp",
        ("2020-1-2", "2020-01"): "timestamp",
        ("2020-02-30", ""): "string",
        ("2020", "2020-01-02"): "string",
    }
    frame = spark.read.csv(file("\n".join(map(",".join, zip(*columns, strict=True)))), inferSchema=True)
    assert dict(zip(columns, (kind for _, kind in frame.dtypes), strict=True)) == columns


@pytest.mark.parametrize(
    ("kind", "cells"),
    [
        ("tinyint", {"+1": 1, "-128": -128, "128": None, " 1": None, "1.0": None, "0x1": None, "1_0": None}),
        ("bigint", {str(-(2**63)): -(2**63), str(2**63): None, "0" * 30 + "1": 1}),
        (
            "double",
            {" 1 ": 1.0, "1.": 1.0, "+.5f": 0.5, "NaN": "NaN", "Inf": float("inf"), "inf": None, "1e": None},
        ),
        ("float", {"0.1": 0.10000000149011612, "-Infinity": float("-inf")}),
        (
            "decimal(4,1)",
            {"1.25": Decimal("1.3"), "1e2": Decimal(100), "1,00": Decimal(100), "1000": None, " 1": None},
        ),
        ("boolean", {"TRUE": True, "false": False, "t": None, "1": None}),
        ("date", {"2020-1-2": date(2020, 1, 2), "2020-01-02 03:04": date(2020, 1, 2), "2020/01/02": None}),
        (
            "timestamp",
            {"2020-01-02T03:04:05.123456789+01:00": "2020-01-02 02:04:05.123456", "2020-02-30": None},
        ),
        ("timestamp_ntz", {"2020-01-02 03:04:05": datetime(2020, 1, 2, 3, 4, 5)}),
    ],
)
def test_values_under_a_schema(spark, file, kind, cells):
    frame = spark.read.csv(file("\n".join(cells)), f"v {kind}", sep=";", mode="PERMISSIVE")
    assert rows(frame) == [(value,) for value in cells.values()]


def test_patterns_and_zones(spark, conf, file):
    conf("spark.sql.session.timeZone", "America/New_York")
    path = file("31/01/2020,31/01/2020 03.04")
    options = {"dateFormat": "dd/MM/yyyy", "timestampFormat": "dd/MM/yyyy HH.mm", "inferSchema": True}
    assert rows(spark.read.options(**options).csv(path)) == [(date(2020, 1, 31), "2020-01-31 03:04:00")]
    assert rows(spark.read.options(**options, timeZone="UTC").csv(path))[0][1] == "2020-01-30 22:04:00"


MESSY = "1,a\nx,b\n3\n4,d,extra\n5,e\n"


def test_modes(spark, file):
    def read(mode, schema="n int, s string"):
        return rows(spark.read.csv(file(MESSY), schema, mode=mode))

    assert read("PERMISSIVE") == [(1, "a"), (None, "b"), (3, None), (4, "d"), (5, "e")]
    assert read("dropMalformed") == [(1, "a"), (5, "e")]
    corrupt = [row[1] for row in read(None, "n int, _corrupt_record string, s string")]
    assert corrupt == [None, "x,b", "3", "4,d,extra", None]
    with pytest.raises(Exception, match="input"):
        read("FAILFAST")


@pytest.mark.departure("Spark gives nulls, drops cells or shifts them, and says nothing")
@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('n,s\n1,"a\nb"\n\n1.5,c\n', "line 5: '1.5' in the column n is not a valid int"),
        ("n,s\n1,a\n2", "line 3: expected 2 cells, found 1"),
        ("n,s\n1,a,b\n", "line 2: expected 2 cells, found 3"),
        ('n,s\n1,a\n2,"b\n3,c\n', "line 3: a quoted value never ends"),
        (b"n,s\n1,a\n2,\xe9\n", "line 3: the text is not utf-8"),
        ("s,n\n1,2\n", "line 1: the header is s, n, but the schema is n, s"),
    ],
)
def test_a_bad_record_is_named(spark, file, content, message):
    with pytest.raises(Exception, match=f"input0, {message}"):
        spark.read.csv(file(content), "n int, s string", header=True).collect()


def test_a_schema_may_rename_a_header(spark, file):
    assert rows(spark.read.csv(file("x,y\n1,2"), TWO, header=True)) == [("1", "2")]
    assert rows(spark.read.csv(file("b,a\n1,2"), TWO, header=True, enforceSchema=True)) == [("1", "2")]
    with pytest.raises(Exception, match="header"):
        spark.read.csv(file("x,y\n1,2"), TWO, header=True, enforceSchema=False).collect()


@pytest.fixture
def words(spark):
    values = [" a ", "", None, 'a"b\\c', "a\\b", "#a", "x\ny", "a,b"]
    return spark.createDataFrame([(value, 1) for value in values], "`w,` string, n int")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"header": True}, '"w,",n\na,1\n"",1\n,1\n"a\\"b\\\\c",1\na\\b,1\n"#a",1\n"x\ny",1\n"a,b",1\n'),
        (
            {"sep": ";", "escape": '"', "nullValue": "NA", "ignoreLeadingWhiteSpace": False},
            ' a;1\n"";1\nNA;1\n"a""b\\c";1\na\\b;1\n"#a";1\n"x\ny";1\na,b;1\n',
        ),
        (
            {"quoteAll": True},
            '"a","1"\n"","1"\n"","1"\n"a\\"b\\\\c","1"\n"a\\\\b","1"\n"#a","1"\n"x\ny","1"\n"a,b","1"\n',
        ),
    ],
)
def test_written_text(words, written, options, expected):
    assert written(words, "csv", **options).decode() == expected


def test_written_values(spark, conf, written):
    conf("spark.sql.session.timeZone", "America/New_York")
    moment = F.lit("2020-03-08 02:04:05.123456")
    frame = spark.range(1).select(
        *(
            value.alias(f"c{place}")
            for place, value in enumerate(
                [
                    F.lit(1e7),
                    F.lit(0.1).cast("float"),
                    F.lit(float("nan")),
                    F.lit(Decimal("1.50")),
                    F.lit(True),
                ]
                + [moment.cast(kind) for kind in ("date", "timestamp", "timestamp_ntz")]
            )
        )
    )
    expected = "1.0E7,0.1,NaN,1.50,true,2020-03-08,2020-03-08T03:04:05.123-04:00,2020-03-08T02:04:05.123\n"
    assert written(frame, "csv").decode() == expected
    patterns = {"dateFormat": "d/M/yy", "timestampFormat": "HH:mm", "timeZone": "UTC"}
    assert written(frame.select("c5", "c6"), "csv", **patterns) == b"8/3/20,07:04\n"


def test_a_value_is_quoted_whatever_its_type(spark, written):
    frame = spark.sql("SELECT -1.5D AS d, 25 AS n, DATE '2020-01-02' AS day, 'a||b' AS s, 'a|b' AS t")
    assert written(frame, "csv", sep="-") == b'"-1.5"-25-"2020-01-02"-a||b-a|b\n'
    assert written(frame, "csv", sep="||") == b'-1.5||25||2020-01-02||"a||b"||a|b\n'
    assert written(frame.select("day"), "csv", dateFormat="MMM d, yyyy") == b'"Jan 2, 2020"\n'


@pytest.mark.parametrize("format", ["csv", "json"])
def test_written_extremes(spark, written, format):
    texts = {
        "double": ["4.9E-324", "1.7976931348623157E308", "-0.0", "0.001", "9.99E-4", "9999999.5", "100.0"],
        "float": ["1.4E-45", "3.4028235E38", "0.3", "1.0E7"],
        "long": ["-9223372036854775808", "9223372036854775807", "0"],
        "tinyint": ["-128"],
        "date": ["0001-01-01", "9999-12-31", "+10000-01-01", "-0001-12-31"],
    }
    cases = [(kind, text) for kind, some in texts.items() for text in some]
    frame = spark.range(1).select(
        *(F.lit(text).cast(kind).alias(f"c{place}") for place, (kind, text) in enumerate(cases))
    )
    line = written(frame, format).decode().strip("{}\n")
    assert [cell.split(":")[-1].strip('"') for cell in line.split(",")] == [text for _, text in cases]


def test_written_encoding_compression_and_no_rows(spark, written):
    frame = spark.createDataFrame([("é",)], "s string")
    assert gzip.decompress(written(frame, "csv", encoding="ISO-8859-1", compression="gzip")) == b"\xe9\n"
    assert written(frame.limit(0), "csv", header=True, lineSep="\r\n") == b"s\r\n"
    with pytest.raises(Exception, match="UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE"):
        written(frame.select(F.array("s")), "csv")


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_an_inch_mark_opens_no_value(spark, file, ending):
    lines = ['1,5" disk ', "#note,here", '2, " Smith , John" ', "3,  pad", '4,"x"', ""]
    trims = {"ignoreLeadingWhiteSpace": True, "ignoreTrailingWhiteSpace": True}
    frame = spark.read.csv(file(ending.join(lines)), comment="#", **trims)
    assert rows(frame) == [("1", '5" disk'), ("2", " Smith , John"), ("3", "pad"), ("4", "x")]


@pytest.mark.parametrize(
    ("day", "options", "kind"),
    [("01/02/2020", {"dateFormat": "dd/MM/yyyy"}, "string"), ("2020-02-01", {}, "timestamp")],
)
def test_dates_in_one_file_and_times_in_the_next(spark, file, day, options, kind):
    frame = spark.read.csv([file(f"{day}\n" * 9), file("2020-01-01 10:00:00\n")], inferSchema=True, **options)
    assert (frame.dtypes, frame.dropna().count()) == ([("_c0", kind)], 10)
