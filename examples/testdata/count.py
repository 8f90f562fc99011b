"""Counts a topic's records with Fetch and with Subscribe, with every limit at its default."""

import sys

from leat.v1.records_pb2 import ReadRequest, ReadResponse
from leat.v1.records_pb2_grpc import RecordsStub

from connection import connect

stub, topic = RecordsStub(connect()), sys.argv[1]
fetched, reply = 0, ReadResponse()
while not reply.at_end:
    reply = stub.Fetch(ReadRequest(topic=topic, cursor=reply.cursor))
    fetched += len(reply.records)
replies = stub.Subscribe(ReadRequest(topic=topic, stop_at_end=True))
print(fetched, sum(len(reply.records) for reply in replies))
