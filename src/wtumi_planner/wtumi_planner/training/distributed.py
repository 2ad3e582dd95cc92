"""Data-parallel training in the processes that `torchrun` starts, or in a single process."""

import os
from typing import Any

import torch
from torch import nn


class DistributedContext:
    """The processes that train one model. Each samples its own batches, and Accelerate averages their gradients.

    Attributes:
        device: The torch device of this process.
        rank: The index of this process.
        process_count: The number of processes.
    """

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.rank = 0
        self.process_count = 1
        self._accelerator: Any = None
        if int(os.environ.get("WORLD_SIZE", "1")) > 1:
            from accelerate import Accelerator  # slow to import

            self._accelerator = Accelerator(cpu=device.type == "cpu")
            self.device = self._accelerator.device
            self.rank = self._accelerator.process_index
            self.process_count = self._accelerator.num_processes

    @property
    def is_main_process(self) -> bool:
        """Whether this is the one process that writes files."""
        return self.rank == 0

    def wrap_model(self, module: nn.Module) -> nn.Module:
        """Return a wrapper of `module` whose gradients are averaged over the processes."""
        if not self._accelerator:
            return module
        return self._accelerator.prepare_model(module, device_placement=False)

    def reduce_any(self, flag: bool) -> bool:
        """Return whether `flag` is true in any process. This blocks until all processes have called it."""
        if not self._accelerator:
            return flag
        return bool(self._accelerator.reduce(torch.tensor(float(flag), device=self.device)).item())

    def wait_for_all_processes(self) -> None:
        """Block until all processes have called this method."""
        self.reduce_any(False)

    def close(self) -> None:
        """Leave the process group."""
        if self._accelerator:
            self._accelerator.end_training()
