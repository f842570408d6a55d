"""Runs an ensemble's ONNX graph on the CPU, without the seconds that importing torch takes."""

import os
from types import ModuleType

import numpy as np

from plantnet.parallel import cores

INPUT = "pixels"
OUTPUTS = ["probabilities", "novelty", "uncertain"]
EXPLAIN, HEAT = "explain", "heat"  # a further input and output, in all but the exported file
MOST_THREADS = 8  # one photo is too little work to share among more
NO_TELEMETRY = "ORT_DISABLE_TELEMETRY"


def _start_onnxruntime() -> ModuleType:
    """It reads the variable once, as it starts, so the environment can be put back."""
    before = os.environ.get(NO_TELEMETRY)
    os.environ[NO_TELEMETRY] = "1"
    try:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
    finally:
        if before is None:
            del os.environ[NO_TELEMETRY]
        else:
            os.environ[NO_TELEMETRY] = before
    return onnxruntime


onnxruntime = _start_onnxruntime()


class Runtime:
    """`threads=0` shares each call among the cores."""

    def __init__(self, graph: bytes, threads: int = 0) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or min(cores(), MOST_THREADS)
        options.log_severity_level = 4  # failures are raised anyway
        # Threads that spin between calls would take the cores from decoding.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self.has_heat = any(given.name == EXPLAIN for given in self._session.get_inputs())

    def run(self, pixels: np.ndarray, heat: bool = False) -> list[np.ndarray]:
        switch = {EXPLAIN: np.array(heat)} if self.has_heat else {}
        return self._session.run([*OUTPUTS, HEAT] if heat else OUTPUTS, {INPUT: pixels} | switch)
