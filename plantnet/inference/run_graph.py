"""A run's own `predictor.onnx`, with which it predicts without PyTorch."""

from plantnet.console import say
from plantnet.errors import InputError
from plantnet.files import write_bytes
from plantnet.inference.graph import checked_graph
from plantnet.models.calibrated import CalibratedModel
from plantnet.models.ensemble import Ensemble
from plantnet.runs.folder import RunFolder


def save_graph(run: RunFolder, model: CalibratedModel) -> None:
    try:
        proto, _ = checked_graph(Ensemble([model]), trace=True)
    except InputError as error:
        say(f"Predictions will use PyTorch, which is slower. {str(error).rpartition('; ')[0]}.")
    else:
        write_bytes(run.graph, proto.SerializeToString())
