"""Uses the registry at the URL in its argument through Confluent's client and serializers."""

import json
import sys
from collections.abc import Callable

from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.error import SchemaRegistryError
from confluent_kafka.serialization import MessageField, SerializationContext

NAME = {"name": "name", "type": "string"}
AGE = {"name": "age", "type": "int"}
USERS = SerializationContext("users", MessageField.VALUE)


def connect() -> SchemaRegistryClient:
    """Return a client with empty caches, so that the registry is what answers."""
    return SchemaRegistryClient({"url": sys.argv[1]})


def user(*fields: object) -> Schema:
    return Schema(json.dumps({"type": "record", "name": "User", "fields": fields}), "AVRO")


def refusal(call: Callable[[], object]) -> tuple[int, int]:
    try:
        call()
    except SchemaRegistryError as error:
        return error.http_status_code, error.error_code
    raise AssertionError("the call was not refused")


def serialize() -> None:
    ada = {"name": "Ada"}
    framed = AvroSerializer(connect(), user(NAME))(ada, USERS)
    assert framed == b"\0\0\0\0\1\6Ada", framed
    for conf in {}, {"use.latest.version": True}:
        conf["auto.register.schemas"] = False
        assert AvroSerializer(connect(), user(NAME), conf=conf)(ada, USERS) == framed
    assert AvroDeserializer(connect())(framed, USERS) == ada
    newer = user(NAME, AGE | {"default": 3})
    assert AvroDeserializer(connect(), newer)(framed, USERS) == ada | {"age": 3}


def evolve() -> None:
    registry = connect()
    assert not registry.test_compatibility("users-value", user(NAME, AGE))
    assert refusal(lambda: registry.register_schema("users-value", user(NAME, AGE))) == (409, 409)
    assert registry.get_compatibility() == "BACKWARD"
    registry.set_compatibility("users-value", "FORWARD")
    assert registry.get_compatibility("users-value") == "FORWARD"
    assert registry.test_compatibility_all_versions("users-value", user(NAME, AGE))
    assert registry.register_schema("users-value", user(NAME, AGE), normalize_schemas=True) == 2
    assert registry.get_versions("users-value") == [1, 2]
    assert registry.get_latest_version("users-value").schema_id == 2
    assert connect().lookup_schema("users-value", user(NAME)).version == 1


def refer_and_delete() -> None:
    registry = connect()
    teams = SerializationContext("teams", MessageField.VALUE)
    text = json.dumps({"type": "record", "name": "Team", "fields": [{"name": "lead", "type": "User"}]})
    schema = Schema(text, "AVRO", [SchemaReference("User", "users-value", 1)])
    team = {"lead": {"name": "Ada"}}
    framed = AvroSerializer(registry, schema)(team, teams)
    assert registry.get_referenced_by("users-value", 1) == [3]
    assert refusal(lambda: registry.delete_version("users-value", 1)) == (422, 42206)
    assert registry.delete_subject("teams-value") == [1]
    assert AvroDeserializer(connect())(framed, teams) == team
    assert registry.delete_subject("teams-value", permanent=True) == [1]
    assert refusal(lambda: connect().get_schema(3)) == (404, 40403)
    assert registry.get_subjects() == ["users-value"]


serialize()
evolve()
refer_and_delete()
