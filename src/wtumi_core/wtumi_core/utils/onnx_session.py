"""ONNX Runtime sessions for control loops."""

from pathlib import Path

import onnxruntime


def open_onnx_session(path: Path) -> onnxruntime.InferenceSession:
    """Load the ONNX model `path` for inference on one CPU thread."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
