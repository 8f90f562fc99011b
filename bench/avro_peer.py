"""Time fastavro between lines of JSON on standard input and Confluent-framed values, in memory."""

import io
import json
import sys
import time
from collections.abc import Callable
from typing import TypeVar

from fastavro import parse_schema, schemaless_reader, schemaless_writer

HEADER = b"\x00\x00\x00\x00\x01"
SCHEMA = parse_schema(json.loads(sys.argv[1]))

T = TypeVar("T")


def encode(line: bytes) -> bytes:
    value = io.BytesIO()
    value.write(HEADER)
    schemaless_writer(value, SCHEMA, json.loads(line))
    return value.getvalue()


def decode(value: bytes) -> str:
    return json.dumps(schemaless_reader(io.BytesIO(value[len(HEADER) :]), SCHEMA, None))


def timed(convert: Callable[[bytes], T], inputs: list[bytes]) -> tuple[list[T], float]:
    start = time.perf_counter()
    outputs = [convert(each) for each in inputs]
    return outputs, len(inputs) / (time.perf_counter() - start)


lines = sys.stdin.buffer.read().splitlines()
values, encode_rate = timed(encode, lines)
texts, decode_rate = timed(decode, values)
if list(map(json.loads, texts)) != list(map(json.loads, lines)):
    sys.exit("the JSON that came out differs from what went in")
print(json.dumps({"encode": encode_rate, "decode": decode_rate}))
