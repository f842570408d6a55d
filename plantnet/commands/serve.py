"""`plantnet serve`."""

import threading
from argparse import Namespace

from PIL import Image

from plantnet.console import say
from plantnet.errors import InputError, require_between, require_extra


def main(arguments: Namespace) -> None:
    require_extra("serve", "gradio", "pytorch_grad_cam")
    require_between("--port", arguments.port, 1, 65535)
    from plantnet.app.web import build_page, launch
    from plantnet.inference.predictor import Predictor

    predictor = Predictor(arguments.run, arguments.method)
    predictor.explain(Image.new("RGB", (1, 1)))  # loads PyTorch before the first visitor waits
    page = build_page(predictor)
    address = f"{arguments.host}:{arguments.port}"
    try:
        launch(page, arguments.host, arguments.port)
    except OSError:
        raise InputError(f"Cannot listen on {address}; choose another --port or --host.") from None
    say(f"Open http://{address} in a browser. Ctrl-C stops the server.")
    try:
        threading.Event().wait()
    finally:
        page.close(verbose=False)
