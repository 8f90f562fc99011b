"""Has Swim's own client write through one node, and watch through another."""

import sys
from contextlib import ExitStack
from queue import Queue
from typing import Any

from swimos import SwimClient  # type: ignore[import-untyped]

first, second = sys.argv[1:]
clients = ExitStack()


def aim(kind: str, host: str, node: str, lane: str) -> Any:  # noqa: ANN401 - swimos has no types
    """Returns a downlink with a client of its own, as a client's second one cannot write."""
    client = SwimClient(terminate_on_exception=True).start()
    clients.callback(client.stop)
    return getattr(client, f"downlink_{kind}")().set_host_uri(host).set_node_uri(node).set_lane_uri(lane)


def follow(host: str, node: str, lane: str) -> tuple[Any, Queue[tuple[object, ...]]]:
    """Returns a map downlink that has synced, and what it is told from then on."""
    told: Queue[tuple[object, ...]] = Queue()
    downlink = aim("map", host, node, lane)
    downlink.did_sync(lambda: told.put(("synced",)))
    downlink.did_update(lambda key, new, _: told.put(("update", key, new)))
    downlink.did_remove(lambda key, _: told.put(("remove", key)))
    downlink.open()
    while told.get(timeout=30) != ("synced",):
        pass
    return downlink, told


with clients:
    cart, _ = follow(first, "/unit/0", "shoppingCart")
    _, elsewhere = follow(second, "/unit/0", "shoppingCart")
    _, listener = follow(second, "/city", "cart")
    _, carts = follow(second, "/city", "carts")
    _, join = follow(second, "/city", "levels")

    cart.put("FromClientLink", 25, blocking=True)
    print(*elsewhere.get(timeout=30))
    print(*listener.get(timeout=30))
    print(*carts.get(timeout=30))

    aim("value", first, "/unit/7", "level").open().set(2.5, blocking=True)
    print(*join.get(timeout=30))
    totals: Queue[object] = Queue()
    aim("value", second, "/city", "total").did_set(lambda new, _: totals.put(new)).open()
    print(totals.get(timeout=30))

    cart.put("Returned", "at once", blocking=True)
    print(*elsewhere.get(timeout=30))
    cart.remove("Returned", blocking=True)
    print(*elsewhere.get(timeout=30))
