"""Runs an ensemble's ONNX graph on the CPU, without the seconds that importing torch takes."""

import numpy as np
import onnxruntime

INPUT = "pixels"
OUTPUTS = ["probabilities", "novelty", "uncertain"]


class Runtime:
    """`threads=0` uses every core for each call."""

    def __init__(self, graph: bytes, threads: int = 0) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4  # failures are raised anyway
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def run(self, pixels: np.ndarray) -> list[np.ndarray]:
        return self._session.run(OUTPUTS, {INPUT: pixels})
