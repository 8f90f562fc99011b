"""Prints its share of a topic's records: python consumer.py TOPIC GROUP"""

import sys
from collections.abc import Generator

import grpc
from leat.v1.records_pb2 import CommitRequest, ConsumerRecord, ReadRequest
from leat.v1.records_pb2_grpc import RecordsStub

from connection import connect


def consume(channel: grpc.Channel, topic: str, group: str) -> Generator[ConsumerRecord, None, None]:
    """Yields each record at least once: a reply is committed after the loop has finished it."""
    stub = RecordsStub(channel)
    for reply in stub.Subscribe(ReadRequest(topic=topic, group=group)):
        yield from reply.records
        try:
            stub.Commit(CommitRequest(cursor=reply.cursor))
        except grpc.RpcError as error:
            # This code says that a partition has passed to another member, who reads it again.
            if error.code() != grpc.StatusCode.FAILED_PRECONDITION:
                raise


if __name__ == "__main__":
    for record in consume(connect(), sys.argv[1], sys.argv[2]):
        print(record.value.decode(errors="backslashreplace"), flush=True)
