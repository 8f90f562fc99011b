"""Prints its share of a topic's records: python consumer.py TOPIC GROUP"""

import sys
from collections.abc import Generator

from leat.v1.records_pb2 import CommitRequest, ConsumerRecord, ReadRequest
from leat.v1.records_pb2_grpc import RecordsStub

from connection import connect, outlasting_failover


def consume(topic: str, group: str) -> Generator[ConsumerRecord, None, None]:
    """Yields each record at least once: a reply is committed after the loop has finished it."""
    while True:
        with outlasting_failover(), connect() as channel:
            stub = RecordsStub(channel)
            for reply in stub.Subscribe(ReadRequest(topic=topic, group=group)):
                yield from reply.records
                stub.Commit(CommitRequest(cursor=reply.cursor))


if __name__ == "__main__":
    for record in consume(sys.argv[1], sys.argv[2]):
        print(record.value.decode(errors="backslashreplace"), flush=True)
