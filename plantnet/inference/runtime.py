"""Runs an ensemble's ONNX graph on the CPU, without the seconds that importing torch takes."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when onnxruntime starts

import numpy as np
import onnxruntime

from plantnet.parallel import cores

INPUT = "pixels"
OUTPUTS = ["probabilities", "novelty", "uncertain"]
MOST_THREADS = 8  # one photo is too little work to share among more


class Runtime:
    """`threads=0` shares each call among the cores."""

    def __init__(self, graph: bytes, threads: int = 0) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or min(cores(), MOST_THREADS)
        options.log_severity_level = 4  # failures are raised anyway
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def run(self, pixels: np.ndarray) -> list[np.ndarray]:
        return self._session.run(OUTPUTS, {INPUT: pixels})
