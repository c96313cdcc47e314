"""Digests, and the hashes by which Spark splits and buckets rows."""

import hashlib
import zlib

from pyspark.sql import types as T

from volley.plan.errors import invalid, refused
from volley.plan.expressions import Expr
from volley.plan.functions.coercion import define, expect
from volley.plan.functions.kernels import kernel, kernel_name
from volley.plan.functions.table import Invocation, function, sql
from volley.plan.types import BINARY, INT, LONG, STRING, contains

define("md5", [BINARY], STRING, "md5({0})")
define("sha sha1", [BINARY], STRING, "sha1({0})")
define("crc32", [BINARY], LONG, kernel_name("apply", LONG, helper=zlib.crc32) + "({0})")

_BORROWED = {224: hashlib.sha224, 384: hashlib.sha384, 512: hashlib.sha512}
_SHA2 = {0: "sha256", 256: "sha256"} | {
    n: kernel_name("digest", STRING, helper=f) for n, f in _BORROWED.items()
}


@function("sha2", 2)
def _sha2(call: Invocation) -> Expr:
    branches = " ".join(f"WHEN {{1}} = {bits} THEN {name}({{0}})" for bits, name in _SHA2.items())
    return sql(f"CASE {branches} END", STRING, expect(call, 0, BINARY), expect(call, 1, INT), nullable=True)


@function("hash xxhash64", 1, None)
def _hash(call: Invocation) -> Expr:
    for arg in call.args:
        if contains(arg.type, T.MapType):
            raise invalid(
                "DATATYPE_MISMATCH.HASH_MAP_TYPE", f'`{call.name}` cannot hash the map in "{arg.name}".'
            )
        if contains(arg.type, T.CalendarIntervalType):
            raise refused("hashing a calendar interval")
    return kernel(call.name, INT if call.name == "hash" else LONG, *call.args, nullable=False)
