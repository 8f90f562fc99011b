"""Checks leat's Avro against fastavro: a case on each line in, fastavro's container file on each line out."""

# ruff: noqa: ANN401 - the schemas are random, so a value can be of any type

import base64
import io
import json
import struct
import sys
from typing import Any

import fastavro


def native(schema: Any, value: Any, named: dict[str, Any]) -> Any:
    """Turns tagged JSON into what fastavro writes, where a tuple names a union's branch."""
    if isinstance(schema, list):
        if value is None:
            return None
        [(tag, inner)] = value.items()
        [branch] = [b for b in schema if tag == (b if isinstance(b, str) else b.get("name", b["type"]))]
        return tag, native(branch, inner, named)
    if isinstance(schema, str):
        schema = named.get(schema, {"type": schema})
    match schema["type"]:
        case "bytes" | "fixed":
            return value.encode("latin-1")
        case "float" | "double":
            return float(value)
        case "array":
            return [native(schema["items"], item, named) for item in value]
        case "map":
            return {key: native(schema["values"], item, named) for key, item in value.items()}
        case "record":
            return {f["name"]: native(f["type"], value[f["name"]], named) for f in schema["fields"]}
    return value


def same(plain: Any, value: Any) -> bool:
    """Reports whether leat's plain JSON stands for a value that fastavro read."""
    match value:
        case bytes():
            return bool(plain == value.decode("latin-1"))
        case float():
            number = float(plain)
            return str(number) == str(value) or struct.unpack("f", struct.pack("f", number)) == (value,)
        case list():
            return all(same(*pair) for pair in zip(plain, value, strict=True))
        case dict():
            return plain.keys() == value.keys() and all(same(plain[key], value[key]) for key in value)
    return type(plain) is type(value) and plain == value


def check(case: dict[str, str]) -> bytes:
    named: dict[str, Any] = {}
    writer = fastavro.parse_schema(json.loads(case["Writer"]), named)
    value = native(writer, json.loads(case["Value"]), named)
    datum = base64.b64decode(case["Datum"])

    theirs = io.BytesIO()
    fastavro.schemaless_writer(theirs, writer, value)
    assert theirs.getvalue() == datum, f"fastavro writes {theirs.getvalue()!r}"

    [read] = fastavro.reader(io.BytesIO(base64.b64decode(case["File"])))
    assert same(json.loads(case["Plain"]), read), f"fastavro reads {read!r}"
    reader = json.loads(case["Reader"])
    resolved = fastavro.schemaless_reader(io.BytesIO(datum), json.loads(case["Writer"]), reader)
    assert same(json.loads(case["Resolved"]), resolved), f"fastavro resolves {resolved!r}"

    file = io.BytesIO()
    fastavro.writer(file, json.loads(case["Writer"]), [value, value], codec="deflate")
    return file.getvalue()


for line in sys.stdin:
    try:
        print(json.dumps(base64.b64encode(check(json.loads(line))).decode()))
    except Exception:
        print(line, file=sys.stderr)
        raise
