"""`plantnet serve`."""

import socket
from argparse import Namespace

from PIL import Image

from plantnet.console import say
from plantnet.errors import InputError, require_between, require_extra

SHUTDOWN_S = 3


def main(arguments: Namespace) -> None:
    require_extra("serve", "starlette", "uvicorn", "python_multipart")
    require_between("--port", arguments.port, 1, 65535)
    import uvicorn

    from plantnet.app.server import EVERY_ADDRESS, build_server
    from plantnet.inference.predictor import Predictor

    predictor = Predictor(arguments.run, arguments.method)
    predictor.predict_with_heat(Image.new("RGB", (1, 1)))  # so that no visitor waits for loading
    server = build_server(predictor, arguments.host, arguments.title)
    config = uvicorn.Config(server, log_level="error", timeout_graceful_shutdown=SHUTDOWN_S)
    with _listen(arguments.host, arguments.port) as listening:
        for caution in predictor.cautions:
            say(caution)
        everywhere = arguments.host in EVERY_ADDRESS
        host = "localhost" if everywhere else arguments.host
        host = f"[{host}]" if ":" in host else host
        say(f"Open http://{host}:{arguments.port} in a browser. Ctrl-C stops the server.")
        if everywhere:
            say("On a phone in this network, put this computer's IP address for localhost.")
        # On the main thread, and awake ten times a second: on Windows, Ctrl-C ends no long wait.
        uvicorn.Server(config).run([listening])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError:
        raise InputError(
            f"Cannot listen on {host}:{port}; choose another --port or --host."
        ) from None
