"""Writes cases/generated.txt anew, with random expressions for record.py to put to real Spark:

python -m tests.parity.functions.generate [SEED [COUNT]]
"""

import random
import re
import sys

from tests.parity.functions import casebook

COLUMNS = r"""
@ t tinyint = 3, -7, 0, None, 11, 1, -1
@ i int = 12, 0, -250, 7, None, 1001, -1, 45
@ n int not null = 1, 2, -1, 3, 0, 5, -3, 4
@ l bigint = 3000000000, -5, None, 0, 77, -123456789, 10, 2
@ f float = 1.5, -0.1, 0.0, 1e8, nan, None, 33.335, -2.5
@ d double = 0.1, -2.675, 1e-5, None, 123456.789, inf, -0.0, 0.5
@ p decimal(7,2) = "1.25", "-99999.99", "0", "0.05", "17.5", None, "-3", "100"
@ w decimal(30,12) = "0.333333333333", None, "-123456789.000000000005", "2.5", "0", "1", "-0.5", "1000"
@ s string = "Hello", "", " a,b ,c", None, "straße 12", "-4.50", "é€\n", "7"
@ u string not null = "l", ",", "a", "", "12", "É", " ", "lo"
@ y boolean = True, False, None
@ a date = "2024-02-29", "1969-12-31", None, "2023-11-05", "2000-01-31"
@ z timestamp = "2024-03-10 09:59:59.5", None, "1969-12-31 23:59:59.999999", "2023-11-05 08:30:00"
@ x array<int> = [3, 1, 3], [], None, [None, 2, None], [0], [5, -1, 2, 2, 7], [None]
@ set spark.sql.session.timeZone = America/Los_Angeles
"""

# Each kind of value: its leaves, and its forms, in which {kind} stands for another expression.
# Few forms can fail, as two engines need not meet the same one of a row's errors first.
LEAVES = {
    "small": ["n", "t", "0", "1", "2", "-2", "CAST(NULL AS int)"],
    "whole": ["i", "l", "t", "n", "7", "-3L", "100S"],
    "exact": ["p", "w", "i", "1.5", "0.001", "-20.25"],
    "real": ["d", "f", "2.5D", "0.1F", "1e3"],
    "text": ["s", "s", "u", "'a'", "' '", "'l,o'"],
    "truth": ["y", "true", "(n > 1)"],
    "day": ["a", "a", "DATE'2021-01-03'"],
    "time": ["z", "z", "TIMESTAMP'2024-11-03 01:30:00'"],
    "list": ["x", "x", "array(n, 2)", "array(i, n, 1)"],
}
FORMS = {
    "small": [
        "length({text})", "instr({text}, {text})", "locate({text}, {text}, {small})", "pmod({small}, 3)",
        "levenshtein({text}, {text})", "bit_count({whole})", "regexp_count({text}, {regex})", "int({truth})",
        "find_in_set({text}, {text})", "regexp_instr({text}, {regex})", "size(split({text}, {regex}))",
        "size({list})", "get({list}, {small})", "array_max({list})", "dayofweek({day})", "hour({time})",
        "weekofyear({day})",
    ],
    "whole": [
        "{small}", "try_add({whole}, {whole})", "try_multiply({whole}, {whole})", "try_mod({whole}, {whole})",
        "({whole} DIV 7)", "({whole} & {whole})", "({whole} ^ {whole})", "(~{whole})", "hash({any}, {any})",
        "xxhash64({any})", "try_cast({any} AS int)", "try_cast({any} AS bigint)",
        "try_cast({any} AS tinyint)", "shiftleft({whole}, {small})", "shiftrightunsigned({whole}, {small})",
        "floor({real})", "ascii({text})", "ceil({real})", "pmod({whole}, 10)", "crc32({text})",
        "bround(bigint({small}), {scale})", "datediff({day}, {day})", "unix_timestamp({time})",
        "timestampdiff(MONTH, {time}, {time})", "timestampdiff(HOUR, {time}, {time})",
        "array_position({list}, {small})", "aggregate({list}, 0L, (sum, e) -> sum + nvl(e, {small}))",
    ],
    "exact": [
        "try_add({exact}, p)", "try_subtract(w, {exact})", "try_multiply({exact}, p)",
        "try_divide(w, {exact})", "try_divide({exact}, 0.7)", "try_mod({exact}, p)", "(p + {whole})",
        "(p * {small})", "ceil({exact})", "round({exact}, {scale})", "bround({exact}, {scale})",
        "floor({exact}, {scale})", "pmod({exact}, 2.5)", "try_cast({any} AS decimal(9,3))",
        "try_cast({any} AS decimal(4,0))", "try_cast({exact} AS decimal(25,10))",
    ],
    "real": [
        "({real} + {number})", "({number} - {real})", "({real} * {number})", "try_divide({number}, {real})",
        "try_mod({real}, {number})", "(- {real})", "abs({real})", "sqrt({number})", "round({real}, {scale})",
        "bround({real}, {scale})", "try_cast({any} AS double)", "try_cast({any} AS float)", "sign({number})",
        "nanvl({real}, {real})", "rint({number})", "pmod({real}, 3)", "degrees({number})",
        "months_between({time}, {day})",
    ],
    "text": [
        "upper({text})", "lower({text})", "initcap({text})", "trim({text})", "btrim({text}, {text})",
        "reverse({text})", "substring({text}, {small}, {small})", "substr({text}, {scale})", "hex({whole})",
        "left({text}, {small})", "right({text}, {small})", "lpad({text}, {small}, {text})",
        "rpad({text}, 6, '*')", "concat({text}, {any})", "concat_ws({text}, {any}, {any})",
        "replace({text}, {text}, {text})", "translate({text}, {text}, {text})",
        "substring_index({text}, {text}, {small})", "string({any})",
        "regexp_replace({text}, {regex}, '<$0>')", "regexp_extract({text}, {regex}, 0)", "base64({text})",
        "string(split({text}, {regex}, {scale}))", "string(split({text}, {regex}))", "md5({text})",
        "format_number({number}, {scale})", "format_string('%8.2f|%s', {real}, {text})", "repeat({text}, n)",
        "overlay({text}, {text}, {small}, {small})", "split_part({text}, {text}, -1)", "url_encode({text})",
        "date_format({time}, 'yy-D E h:mm a Z')", "string({time})", "string({list})", "to_json({list})",
        "string({time} - {time})", "array_join({list}, {text})",
    ],
    "truth": [
        "({number} < {number})", "({number} = {number})", "({number} <=> {number})", "({text} >= {text})",
        "({truth} AND {truth})", "({truth} OR {truth})", "(NOT {truth})", "({any} IS NULL)", "isnan({real})",
        "({number} IN ({number}, {number}))", "({number} BETWEEN {number} AND {number})",
        "({text} RLIKE {regex})", "({text} LIKE '%l_')", "({text} ILIKE 'h%')", "contains({text}, {text})",
        "startswith({text}, {text})", "try_cast({any} AS boolean)", "({time} < {day})", "({list} < {list})",
        "({list} = {list})", "array_contains({list}, {small})", "arrays_overlap({list}, {list})",
        "exists({list}, e -> e > {small})", "({text} LIKE '%' || {text} || '_%')",
    ],
    "day": [
        "date_add({day}, {small})", "add_months({day}, {small})", "last_day({day})", "to_date({time})",
        "trunc({day}, 'week')", "next_day({day}, 'fri')", "try_subtract({day}, INTERVAL 13 MONTHS)",
    ],
    "time": [
        "timestamp({day})", "date_trunc('day', {time})", "date_trunc('hour', {time})",
        "({time} + INTERVAL 25 HOURS)", "try_add({time}, INTERVAL 8 MONTHS)",
        "timestampadd(MINUTE, {small}, {time})", "to_utc_timestamp({time}, 'Asia/Kolkata')",
        "from_utc_timestamp({time}, 'Europe/London')", "to_timestamp(string({time}))",
    ],
    "list": [
        "array_distinct({list})", "array_union({list}, {list})", "array_except({list}, {list})",
        "array_intersect({list}, {list})", "concat({list}, {list})", "reverse({list})", "sort_array({list})",
        "array_sort({list})", "array_remove({list}, {small})", "array_append({list}, {small})",
        "array_compact({list})", "slice({list}, -2, 2)", "array_repeat({small}, n)",
        "array({small}, {small})",
        "transform({list}, (e, at) -> nvl(e, at) + {small})", "filter({list}, e -> e <> {small})",
        "zip_with({list}, {list}, (e, other) -> e - other)", "array_insert({list}, -4, {small})",
    ],
}  # fmt: skip
CHOICES = [
    "coalesce({same}, {same})", "if({truth}, {same}, {same})", "CASE WHEN {truth} THEN {same} END",
    "nullif({same}, {same})", "greatest({same}, {same})", "least({same}, {same})",
]  # fmt: skip
GROUPS = {
    "number": ["whole", "exact", "real"],
    "any": ["small", "whole", "exact", "real", "text", "truth"],
    "all": list(LEAVES),
}
ATOMS = ["l", ".", r"\\d", r"\\s", r"\\W", "[a-e]", "[^l ]", "(l|o)", "(?i:h)", ",", r"\\p{L}"]


def regex(rng):
    pieces = [
        rng.choice(ATOMS) + rng.choice(["", "", "+", "*", "?", "+?", "{2}"]) for _ in range(rng.randint(1, 2))
    ]
    start, end = rng.choice(["", "", "", "^", r"\\b", "(?<!l)"]), rng.choice(["", "", "", "$", "(?=.)"])
    return f"'{start}{rng.choice(['', '', '|']).join(pieces)}{end}'"


def expression(rng, kind, depth):
    if kind == "regex":
        return regex(rng)
    if kind == "scale":
        return str(rng.randint(-2, 4))
    kind = rng.choice(GROUPS.get(kind, [kind]))
    if depth == 0 or rng.random() < 0.1:
        return rng.choice(LEAVES[kind])
    form = rng.choice(CHOICES if rng.random() < 0.15 else FORMS[kind])
    return re.sub(r"\{(\w+)\}", lambda slot: expression(rng, slot[1].replace("same", kind), depth - 1), form)


def main(seed=1, count=200):
    rng = random.Random(seed)
    lines = dict.fromkeys(expression(rng, "all", rng.randint(1, 3)) for _ in range(count))
    text = f"# Written by generate.py, from the seed {seed}.{COLUMNS}" + "".join(
        f"{line}\n" for line in lines
    )
    (casebook.FOLDER / "generated.txt").write_text(text)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
