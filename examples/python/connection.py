"""Connects as leat's own clients do, by LEAT_CLUSTER, LEAT_TOKEN and LEAT_CA_CERT."""

import json
import logging
import os
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import grpc

HEALTH_CHECK = "/grpc.health.v1.Health/Check"
BACKOFF = {"initialBackoff": "0.2s", "maxBackoff": "5s", "backoffMultiplier": 3}
RETRY = {"maxAttempts": 5, "retryableStatusCodes": ["UNAVAILABLE"], **BACKOFF}
CONFIG = {"methodConfig": [{"name": [{"service": "leat.v1.Records"}], "retryPolicy": RETRY}]}
# Without pings, a subscription to a machine that has lost power would wait for ever.
PINGS = [("grpc.keepalive_time_ms", 10_000), ("grpc.http2.ping_timeout_ms", 10_000)]
OPTIONS = [("grpc.service_config", json.dumps(CONFIG)), ("grpc.http2.max_pings_without_data", 0), *PINGS]


def connect() -> grpc.Channel:
    """Returns a channel to a node that answers, if one does. Any of them serves every topic."""
    addresses = (os.getenv("LEAT_CLUSTER") or "127.0.0.1:9003").replace(" ", "").split(",")
    random.shuffle(addresses)
    return dial(next(filter(answers, addresses), addresses[0]))


def answers(address: str) -> bool:
    with dial(address) as channel:
        check: grpc.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(HEALTH_CHECK)
        try:
            check(b"", timeout=3)
        except grpc.RpcError:
            return False
    return True


def dial(address: str) -> grpc.Channel:
    token, ca_file = os.getenv("LEAT_TOKEN"), os.getenv("LEAT_CA_CERT")
    if not token and not ca_file:
        return grpc.insecure_channel(address, OPTIONS)
    credentials = grpc.ssl_channel_credentials(Path(ca_file).read_bytes() if ca_file else None)
    if token:
        bearer = grpc.access_token_call_credentials(token.strip())
        credentials = grpc.composite_channel_credentials(credentials, bearer)
    return grpc.secure_channel(address, credentials, OPTIONS)


@contextmanager
def outlasting_failover() -> Iterator[None]:
    """Ends the block with a warning if its node has gone, or its partitions have been taken from it."""
    try:
        yield
    except grpc.RpcError as error:
        if error.code() not in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.FAILED_PRECONDITION):
            raise
        logging.getLogger("leat").warning("connecting again: %s", error.details())
        time.sleep(1)
