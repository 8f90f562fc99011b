"""Connects as leat's own clients do, by LEAT_CLUSTER, LEAT_TOKEN and LEAT_CA_CERT."""

import json
import os
import random
from pathlib import Path

import grpc

BACKOFF = {"initialBackoff": "0.2s", "maxBackoff": "5s", "backoffMultiplier": 3}
RETRY = {"maxAttempts": 5, "retryableStatusCodes": ["UNAVAILABLE"], **BACKOFF}
CONFIG = {"methodConfig": [{"name": [{"service": "leat.v1.Records"}], "retryPolicy": RETRY}]}
OPTIONS = [("grpc.service_config", json.dumps(CONFIG))]


def connect() -> grpc.Channel:
    """Returns a channel to one of the nodes. Any of them serves every topic."""
    address = random.choice((os.getenv("LEAT_CLUSTER") or "127.0.0.1:9003").split(",")).strip()
    token, ca_file = os.getenv("LEAT_TOKEN"), os.getenv("LEAT_CA_CERT")
    if not token and not ca_file:
        return grpc.insecure_channel(address, OPTIONS)
    credentials = grpc.ssl_channel_credentials(Path(ca_file).read_bytes() if ca_file else None)
    if token:
        bearer = grpc.access_token_call_credentials(token.strip())
        credentials = grpc.composite_channel_credentials(credentials, bearer)
    return grpc.secure_channel(address, credentials, OPTIONS)
