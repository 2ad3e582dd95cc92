"""Runs each stage of the network on a GPU as one CUDA graph, because a kernel takes longer to launch than to run."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from wtumi_planner.checkpoint import PolicyCheckpoint
from wtumi_planner.models import loading


class CudaGraphStage:
    """A captured call of `method` on the GPU tensors `input_buffers`.

    Attributes:
        device_outputs: All outputs except the first. They stay on the GPU, where the next stage reads them.
    """

    def __init__(self, method: Callable[..., Any], input_buffers: Sequence[Tensor]) -> None:
        self._input_buffers = input_buffers
        self._graph = torch.cuda.CUDAGraph()
        self._method = method  # This keeps the weights alive, since the graph holds only their addresses.
        # cuBLAS cannot allocate a stream's workspace during capture, so the warm-up runs on the capture stream.
        capture_stream = torch.cuda.Stream()
        torch.cuda.synchronize()  # The weights and inputs were copied on the default stream.
        with torch.cuda.stream(capture_stream):
            method(*input_buffers)
        with torch.cuda.graph(self._graph, stream=capture_stream):
            result = method(*input_buffers)
        outputs: list[Tensor] = [result] if isinstance(result, Tensor) else result
        self._first_output = outputs[0]
        self.device_outputs = outputs[1:]

    def __call__(self, *inputs: Any) -> list[Any]:
        """Replay the graph on `inputs`, which are arrays or another stage's `device_outputs`.

        Returns:
            The first output as an array, followed by `device_outputs`.
        """
        for buffer, value in zip(self._input_buffers, inputs, strict=True):
            if value is not buffer:
                buffer.copy_(torch.as_tensor(value))
        self._graph.replay()
        return [self._first_output.cpu().numpy(), *self.device_outputs]


@torch.no_grad()
def capture_stages(policy: PolicyCheckpoint) -> list[CudaGraphStage]:
    """Capture the `encode`, `condition` and `denoise` stages of `policy`.

    Raises:
        RuntimeError: If the GPU fails or is absent.
        AssertionError: If torch was built without CUDA.
    """
    model = loading.load_model(policy).cuda()
    encode_inputs, condition_inputs, denoise_inputs = (
        [tensor.cuda() for tensor in inputs] for inputs in loading.make_example_inputs(policy.model.width)
    )
    condition = CudaGraphStage(model.condition, condition_inputs)
    encode = CudaGraphStage(model.encode, encode_inputs)
    denoise = CudaGraphStage(model.denoise, [*denoise_inputs, *condition.device_outputs])
    return [encode, condition, denoise]
