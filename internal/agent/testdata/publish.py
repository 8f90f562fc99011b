"""Sends commands as Swim's blog does: with no quotes and no link, and hanging up at once."""

import sys

import websocket

ws = websocket.create_connection(sys.argv[1])
for body in ["PushOption1", "42", '{"bikes": [1, 2], "name": "Gare du Nord é"}']:
    ws.send(f"@command(node:/unit/foo,lane:publish){body}")
ws.close()
