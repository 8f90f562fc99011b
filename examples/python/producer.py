"""Stores each line of its input, keyed by its first word: python producer.py TOPIC"""

import sys
from collections.abc import Iterable

import grpc
from leat.v1.records_pb2 import NewProducerRequest, ProducerRecord, SendRequest
from leat.v1.records_pb2_grpc import RecordsStub

from connection import connect


def produce(channel: grpc.Channel, topic: str, batches: Iterable[list[ProducerRecord]]) -> None:
    """Returns once all is stored. The ID and sequence keep a retry from storing twice."""
    stub = RecordsStub(channel)
    producer = stub.NewProducer(NewProducerRequest(topic=topic)).producer_id
    for sequence, batch in enumerate(batches, start=1):
        stub.Send(SendRequest(topic=topic, records=batch, producer_id=producer, sequence=sequence))


def to_records(lines: list[bytes]) -> list[ProducerRecord]:
    values = (line.rstrip(b"\r\n") for line in lines)
    return [ProducerRecord(key=value.partition(b" ")[0], value=value) for value in values]


if __name__ == "__main__":
    chunks = iter(lambda: sys.stdin.buffer.readlines(64 * 1024), [])
    produce(connect(), sys.argv[1], map(to_records, chunks))
