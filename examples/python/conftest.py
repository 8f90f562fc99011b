"""Fixtures that give tests a real leat node. They need leat on PATH."""

import json
import subprocess
import uuid
from collections.abc import Iterator

import grpc
import pytest
from leat.v1.admin_pb2 import CreateTopicRequest
from leat.v1.admin_pb2_grpc import AdminStub
from leat.v1.resources_pb2 import TopicConfig

from connection import connect


@pytest.fixture(scope="session")
def leat_node() -> Iterator[dict[str, str]]:
    """A node's "addr" and "http" addresses. It stops with its input, even if pytest is killed."""
    command = ["leat", "server", "--ephemeral", "--fixture"]
    pipe = subprocess.PIPE
    # In a session of its own, it can still remove its data after pytest's whole group is killed.
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True) as node:
        assert node.stdout
        ready = node.stdout.readline()
        if not ready:
            pytest.fail("leat did not start; its standard error says why")
        yield json.loads(ready)


@pytest.fixture
def channel(leat_node: dict[str, str], monkeypatch: pytest.MonkeyPatch) -> Iterator[grpc.Channel]:
    """A channel to the node, which the code under test and its child processes find too."""
    monkeypatch.setenv("LEAT_CLUSTER", leat_node["addr"])
    monkeypatch.delenv("LEAT_TOKEN", raising=False)
    monkeypatch.delenv("LEAT_CA_CERT", raising=False)
    with connect() as channel:
        yield channel


@pytest.fixture
def topic(channel: grpc.Channel) -> str:
    """The name of a new topic with three partitions."""
    name = f"test-{uuid.uuid4()}"
    AdminStub(channel).CreateTopic(CreateTopicRequest(name=name, config=TopicConfig(partitions=3)))
    return name
