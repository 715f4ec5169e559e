"""The kernel WebSocket connection of the JupyterLab that `gdlab` starts."""

import json
from asyncio import Future
from typing import Any, cast

from jupyter_server.services.kernels.connection.base import deserialize_msg_from_ws_v1
from jupyter_server.services.kernels.connection.channels import ZMQChannelsWebsocketConnection

EXPLORER_MARKER = b'{"gdlabEvents":'  # explorer.js sends this; in a cell's code it would be escaped


class NoDelayConnection(ZMQChannelsWebsocketConnection):
    """Remove two delays from an explorer's frames.

    Nagle's algorithm can add 40 ms. And JupyterLab redraws its toolbar, status bar and icon when
    the kernel reports "busy" for an explorer's event, which costs more than the frame itself.
    """

    def connect(self) -> Future[None] | None:
        self.websocket_handler.set_nodelay(True)
        self._explorer_message_ids: set[str] = set()
        return super().connect()

    def handle_incoming_message(self, incoming_msg: str | bytes) -> None:
        if self.subprotocol and isinstance(incoming_msg, bytes) and EXPLORER_MARKER in incoming_msg:
            _, (header, *_) = deserialize_msg_from_ws_v1(incoming_msg)  # type: ignore[no-untyped-call]
            self._explorer_message_ids.add(json.loads(header)["msg_id"])
        super().handle_incoming_message(incoming_msg)  # type: ignore[arg-type]

    def handle_outgoing_message(self, stream: str, outgoing_msg: list[Any]) -> None:
        parts = cast(list[bytes], self.session.feed_identities(outgoing_msg)[1])
        _, _, parent_header, _, content, *_ = parts
        parent_id = json.loads(parent_header).get("msg_id")
        if parent_id in self._explorer_message_ids:
            self._explorer_message_ids.remove(parent_id)
            if json.loads(content) == {"execution_state": "busy"}:
                return
        super().handle_outgoing_message(stream, outgoing_msg)
