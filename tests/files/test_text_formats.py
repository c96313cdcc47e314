"""The quick ways through CSV and JSON give what the careful ones do, wherever a block ends."""

import csv
import io
import random
import re

import pyarrow as pa
import pytest

from tests.files.support import load
from volley.files import json_plain, json_schema, lines, numerals
from volley.files.locations import locate


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_blocks_are_whole_lines_with_their_numbers(tmp_path, monkeypatch, encoding):
    chance = random.Random(0)
    for _ in range(300):
        monkeypatch.setattr(lines, "_LINE_BYTES", chance.randint(1, 6))
        text = "".join(chance.choices("\r\naé", k=chance.randrange(30)))
        (tmp_path / "a").write_bytes(text.encode(encoding))
        size = chance.choice([0, 1, 3, 8, None])
        with lines.open_lines(locate(tmp_path / "a", {}), encoding) as reader:
            blocks = list(reader.blocks(size))
        found = [
            (block.first_line + number, line)
            for block in blocks
            for number, line in enumerate(block.data.splitlines(keepends=True))
        ]
        assert found == list(enumerate(text.encode().splitlines(keepends=True), 1))
        assert size != 0 or len(blocks) == len(found)


def test_quotes_are_followed_across_blocks(tmp_path, monkeypatch):
    chance = random.Random(1)
    cells = ["a", '5"', '"a,b"', '"\n"', '"x\r\n""y"""', '"\n\n,"', 'a""b', '"""\n"']
    for _ in range(60):
        monkeypatch.setattr(lines, "BLOCK_BYTES", chance.randint(1, 60))
        text = "".join(
            ",".join(chance.choices(cells, k=2)) + chance.choice(["\n", "\r\n"]) for _ in range(20)
        )
        (tmp_path / "a").write_bytes(text.encode())
        found = [list(row.values()) for row in load(tmp_path / "a", "csv").to_pylist()]
        assert found == list(csv.reader(io.StringIO(text, newline="")))


VALUES = re.findall(
    r"\S+",
    r"""
    1 -0 127 128 -129 1.0 1e2 -0.0 1e999 01 1. 9223372036854775807 9223372036854775808
    123456789012345678901234567890 0.1234567890123456789 true True null nan NaN -inf Infinity
    "1" "" "é\n" "\ud83d" "\udc00" "\ud83d\ude00" "\u0000" "a\\" "\'" 'a' "\x"
    "2020-01-02" "2020-02-30" "2020-1-2" "2020-01-02T03:04:05Z"
    [] [1,null] [1,] ["1"] [[1]] {} {"x":1} {"x":1,} {"X":2} {"x":1,"x":2} {"\u0078":3}
    """,
)
SHAPES = ['{"v":%s}', ' { "u" : %s , "v" : null } ', '{"v":null,"v":%s}', '{"v":%s} {}']


@pytest.mark.parametrize(
    "kind",
    ["tinyint", "long", "double", "boolean", "string", "date", "timestamp", "array<int>", "struct<x:int>"],
)
def test_plain_json_is_read_as_restated_json_is(spark, tmp_path, monkeypatch, kind):
    """With a block for each line, each takes the quick way if it can."""
    records = [shape % value for shape in SHAPES for value in [*VALUES, '"a\tb"']]
    (tmp_path / "a").write_text("\n".join(records))
    frame = spark.read.json(str(tmp_path / "a"), f"v {kind}, _corrupt_record string")
    read, taken = json_plain.PlainRecords.read, []

    monkeypatch.setattr(json_plain.PlainRecords, "read", lambda *arguments: None)
    expected = list(map(repr, frame.collect()))
    monkeypatch.setattr(lines, "BLOCK_BYTES", 0)
    monkeypatch.setattr(
        json_plain.PlainRecords, "read", lambda *arguments: taken.append(found := read(*arguments)) or found
    )
    assert dict(zip(records, map(repr, frame.collect()), strict=True)) == dict(
        zip(records, expected, strict=True)
    )
    assert sum(found is not None for found in taken) > 20


def test_a_schema_is_inferred_from_samples_as_from_all_records(spark, tmp_path, monkeypatch):
    chance = random.Random(2)
    values = [
        "1",
        "1.5",
        "null",
        '"a"',
        "true",
        "[]",
        "[1]",
        "[0.5]",
        "{}",
        '{"x":1}',
        '{"y":[]}',
        "9" * 19,
        "9" * 22,
    ]
    for _ in range(25):
        usual = f'{{"a":{chance.choice(values)},"b":null}}'
        records = [usual] * 200
        for name in "abc":
            records[chance.randrange(200)] = f'{{"{name}":{chance.choice(values)}}}'
        (tmp_path / "a").write_text("\n".join(records))
        monkeypatch.setattr(json_schema, "_FIRST_SAMPLE", 1)
        sampled = spark.read.json(str(tmp_path / "a")).schema
        monkeypatch.setattr(json_schema, "_FIRST_SAMPLE", 200)
        assert sampled == spark.read.json(str(tmp_path / "a")).schema


@pytest.mark.parametrize("kind", ["timestamp", "timestamp_ntz", "date", "decimal(4,2)", "tinyint"])
def test_plain_cells_are_read_as_others_are(spark, tmp_path, monkeypatch, kind):
    times = [
        "",
        " 02:30:00",
        "T01:30:00.1234567",
        "T03:04:05Z",
        " 3:4:5 Asia/Tokyo",
        "T03:04:05+25:00",
        " 24:00",
    ]
    cells = [day + time for day in ("2020-03-08", "2020-11-01", "2020-02-30") for time in times]
    cells += ["99.99", "100", "-0.005", "+.5", "007.", ".", "-", "127", "-128", "128", "0x1", " 1", "2020"]
    (tmp_path / "a").write_text("\n".join(cells))
    frame = spark.read.options(mode="PERMISSIVE", timeZone="America/New_York").csv(
        str(tmp_path / "a"), f"v {kind}"
    )
    monkeypatch.setattr(lines, "BLOCK_BYTES", 0)
    plain = frame.toArrow()
    monkeypatch.setattr(numerals, "read_plain_cells", lambda *arguments: False)
    assert plain == frame.toArrow() and plain["v"].null_count < len(cells)


def test_json_names_stay_text(spark, tmp_path):
    (tmp_path / "a").write_text('{"it\'s":1,"é {0}":{"a":2},"A":3}\n\n')
    frame = spark.read.json(str(tmp_path / "a"), "`it's` int, `é {0}` struct<a:int>, a int")
    assert frame.collect() == [(1, (2,), None)] and frame.count() == 1


def test_the_first_bad_line_is_named_although_later_blocks_are_read_ahead(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 400_000)
    (tmp_path / "a").write_bytes(b"1\n" * 400_000 + b"x\n" + b"1\n" * 250_000 + b"\xff\n")
    with pytest.raises(Exception, match=re.escape("line 400001: 'x'")):
        load(tmp_path / "a", "csv", pa.schema({"n": pa.int32()}))


def test_an_interval_of_months_is_not_written_as_a_number(spark, tmp_path):
    with pytest.raises(Exception, match="writing the column months"):
        spark.sql("SELECT array(INTERVAL 1 YEAR) AS months").write.parquet(str(tmp_path / "out"))
