"""What every plantnet model is: pixels in, an embedding, then one linear layer."""

from collections.abc import Sequence
from typing import Any, Self

import torch
from torch import Tensor, nn

from plantnet.errors import InputError, require_between, require_whole
from plantnet.models.devices import takes_channels_last

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
MIN_SIZE = 32


class Normalize(nn.Module):
    """The one way from pixels (N x H x W x 3, uint8) to model input (N x 3 x H x W)."""

    mean: Tensor
    std: Tensor

    def __init__(self, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean) * 255)
        self.register_buffer("std", torch.tensor(std) * 255)

    def forward(self, pixels: Tensor) -> Tensor:
        # Row by row, as a last axis of 3 is too short for a CPU's vector instructions.
        width = int(pixels.shape[2])
        rows = (pixels.flatten(2).float() - self.mean.repeat(width)) / self.std.repeat(width)
        inputs = rows.reshape(-1, int(pixels.shape[1]), width, 3).permute(0, 3, 1, 2)
        return inputs if takes_channels_last(inputs.device) else inputs.contiguous()


class Classifier(nn.Module):
    """`architecture` holds the subclass's arguments that rebuild it, without its weights."""

    architecture: dict[str, Any]

    def __init__(
        self, normalize: Normalize, body: nn.Module, num_classes: int, size: int, dropout: float
    ) -> None:
        super().__init__()
        require_whole("model.size", size, MIN_SIZE)
        require_between("model.dropout", dropout, 0, 0.99)
        self.size = size
        self.normalize = normalize
        self.body = body
        self.dropout = nn.Dropout(dropout) if dropout else nn.Identity()
        self.head = nn.Linear(self.embedding_width(size, "change model.size"), num_classes)
        self.to(memory_format=torch.channels_last)

    @torch.no_grad()
    def embedding_width(self, size: int, remedy: str) -> int:
        """Tries an input of that size, and refuses it if the body does."""
        training = self.training
        try:
            return self.eval().body(torch.zeros(1, 3, size, size)).shape[1]
        except (RuntimeError, AssertionError) as error:
            reason = str(error).splitlines()[0]
            raise InputError(f"The model cannot take {size} px ({reason}); {remedy}.") from error
        finally:
            self.train(training)

    def use_channels_first(self) -> None:
        """Batch norms see to their own input, as layers that permute undo the layout."""
        self.to(memory_format=torch.contiguous_format)
        for layer in self.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.register_forward_pre_hook(_contiguous)

    def embed(self, pixels: Tensor) -> Tensor:
        return self.body(self.normalize(pixels))

    def classify(self, embeddings: Tensor) -> Tensor:
        return self.head(self.dropout(embeddings))

    def forward(self, pixels: Tensor) -> Tensor:
        return self.classify(self.embed(pixels))

    def attention_map(self, pixels: Tensor) -> Tensor | None:
        """Where the network attends (N x h x w), if it has such a map."""
        return None

    def train(self, mode: bool = True) -> Self:
        """Frozen layers stay in eval mode, or their batch-norm statistics would drift."""
        super().train(mode)
        if mode:
            _keep_frozen_in_eval(self)
        return self

    def learned_tensors(self) -> dict[str, Tensor]:
        """The parameters and statistics that training changes."""
        return {
            f"{prefix}.{name}": tensor
            for prefix, module in self.named_modules()
            if any(parameter.requires_grad for parameter in module.parameters(recurse=False))
            for name, tensor in (
                *module.named_parameters(recurse=False),
                *module.named_buffers(recurse=False),
            )
        }


def trainability(module: nn.Module) -> set[bool]:
    """{True} if all its parameters train, {False} if none do, empty if it has none."""
    return {parameter.requires_grad for parameter in module.parameters()}


def _contiguous(_: nn.Module, inputs: tuple[Tensor]) -> Tensor:
    return inputs[0].contiguous()


def _keep_frozen_in_eval(module: nn.Module) -> None:
    for child in module.children():
        kinds = trainability(child)
        if kinds == {False}:
            child.eval()
        elif len(kinds) == 2:
            _keep_frozen_in_eval(child)
