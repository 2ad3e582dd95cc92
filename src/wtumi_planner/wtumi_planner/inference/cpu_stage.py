"""Runs one stage of the network on ONNX Runtime, with bound buffers instead of arrays allocated for each call."""

from pathlib import Path

import numpy as np

from wtumi_core.signals import Array
from wtumi_core.utils.onnx_session import open_onnx_session


class CpuStage:
    """A session of the ONNX model `path`, whose inputs and outputs are float32 and have static shapes."""

    def __init__(self, path: Path) -> None:
        self._session = open_onnx_session(path)
        self._binding = self._session.io_binding()
        self._input_names = [model_input.name for model_input in self._session.get_inputs()]
        self._bound_inputs: dict[str, Array] = {}  # This keeps the arrays alive, since the binding has only addresses.
        self._outputs = []
        for output in self._session.get_outputs():
            buffer = np.zeros(output.shape, np.float32)
            self._binding.bind_output(output.name, "cpu", 0, np.float32, buffer.shape, buffer.ctypes.data)
            self._outputs.append(buffer)

    def __call__(self, *inputs: Array) -> list[Array]:
        """Run the model on `inputs`.

        Returns:
            A copy of the first output, followed by the buffers of the others, which the next call overwrites.
        """
        for name, value in zip(self._input_names, inputs, strict=True):
            if value is not self._bound_inputs.get(name):
                array = self._bound_inputs[name] = np.ascontiguousarray(value, np.float32)
                self._binding.bind_cpu_input(name, array)
        self._session.run_with_iobinding(self._binding)
        return [self._outputs[0].copy(), *self._outputs[1:]]
