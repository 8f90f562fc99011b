"""Tests of the producer and the consumer, on a real node."""

from contextlib import closing
from itertools import islice

import grpc
import pytest
from leat.v1.records_pb2 import ProducerRecord

from consumer import consume
from producer import produce, to_records


def take(topic: str, group: str, count: int) -> list[bytes]:
    """Leaves the group in the middle of the last record, as a crash would."""
    with closing(consume(topic, group)) as records:
        return [record.value for record in islice(records, count)]


def test_each_customers_orders_stay_in_order(channel: grpc.Channel, topic: str) -> None:
    orders = [f"customer-{n % 10} order-{n}".encode() for n in range(100)]
    produce(channel, topic, [to_records(orders[:50]), to_records(orders[50:])])

    def customer(order: bytes) -> bytes:
        return order.split()[0]

    assert sorted(take(topic, "packers", 100), key=customer) == sorted(orders, key=customer)


def test_only_unfinished_orders_come_again(channel: grpc.Channel, topic: str) -> None:
    produce(channel, topic, [to_records([b"ann tea"])])
    with closing(consume(topic, "packers")) as orders:
        assert next(orders).value == b"ann tea"
        produce(channel, topic, [to_records([b"ann milk"])])
        assert next(orders).value == b"ann milk"

    assert take(topic, "packers", 1) == [b"ann milk"]
    assert take(topic, "billing", 2) == [b"ann tea", b"ann milk"]


def test_a_backlog_stays_within_grpcs_message_limit(channel: grpc.Channel, topic: str) -> None:
    scan = bytes(700_000)
    produce(channel, topic, [[ProducerRecord(value=scan)]] * 30)
    assert take(topic, "archivists", 30) == [scan] * 30


def test_a_missing_topic_is_named(channel: grpc.Channel) -> None:
    with pytest.raises(grpc.RpcError, match="no-such-topic") as raised:
        produce(channel, "no-such-topic", [to_records([b"ann tea"])])
    assert raised.value.code() == grpc.StatusCode.NOT_FOUND
