import json
import re
import socket
from pathlib import Path

from jupyter_client.manager import AsyncKernelManager
from jupyter_server.services.kernels.connection.channels import ZMQChannelsWebsocketConnection
from jupyter_server.services.kernels.websocket import KernelWebsocketHandler
from traitlets import import_item
from traitlets.config import Config
from traitlets.config.loader import KVArgParseConfigLoader

from gdlab import course, get_bundled_directory


class Handler(KernelWebsocketHandler):
    """Stands for the browser's connection, with a socket that leads nowhere."""

    def __init__(self, connection_socket):
        self.connection_socket = connection_socket

    def set_nodelay(self, value):
        self.connection_socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, value)


def test_the_configured_connection_turns_off_the_delay_and_then_connects(monkeypatch):
    (settings,) = Path(course.__path__[0], "jupyter").glob("*.json")
    server = json.loads(settings.read_text(encoding="utf-8"))["ServerApp"]
    connection = import_item(server["kernel_websocket_connection_class"])

    def connect(self):
        return self.websocket_handler.connection_socket.getsockopt(
            socket.IPPROTO_TCP, socket.TCP_NODELAY
        )

    monkeypatch.setattr(ZMQChannelsWebsocketConnection, "connect", connect)
    with socket.socket() as connection_socket:
        assert connection(websocket_handler=Handler(connection_socket)).connect()


def test_kernels_on_the_documented_hub_have_no_port_that_another_learner_could_read():
    page, hub = (get_bundled_directory("docs") / "hosting.md").read_text(encoding="utf-8"), Config()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {"c": hub})
    server = KVArgParseConfigLoader(hub.Spawner.args).load_config()
    assert AsyncKernelManager(config=server).transport == "ipc"
