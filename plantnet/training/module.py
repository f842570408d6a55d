"""The LightningModule: the one training loop for every model, on pixels or stored features."""

import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np
import torch
from lightning.pytorch import LightningModule
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import Optimizer
from torch.optim.swa_utils import get_ema_multi_avg_fn
from torchmetrics.functional import classification
from torchvision.transforms.v2.functional import resize

from plantnet.data.batches import Chunk
from plantnet.errors import InputError
from plantnet.models.classifier import Classifier, trainability
from plantnet.models.cpu.layers import use_fast_layers
from plantnet.models.cpu.probe import fast_kernels_work
from plantnet.models.devices import takes_channels_last
from plantnet.models.fusion import folded
from plantnet.models.trunk import split_frozen
from plantnet.training.heads import start_head
from plantnet.training.linear import LinearGradients, lean_step
from plantnet.training.optimizer_state import match_layouts, start_momentum
from plantnet.training.options import FitOptions
from plantnet.training.schedulers import Policy

# Step t enters the average with weight t ** 8, so about the last tenth of the steps count.
AVERAGE_POWER = 8
KEPT_BYTES = 2**27
# Each is averaged over the classes that have photos.
MACRO_FIGURES = {
    "precision": classification.multiclass_precision,
    "recall": classification.multiclass_recall,
    "f1": classification.multiclass_f1_score,
}


class ClassifierModule(LightningModule):
    """Lightning hands over a chunk of one or more batches, and each gets an optimiser step.

    A checkpoint also holds `history`, the `chosen` weights, and whether training is `finished`.
    """

    def __init__(
        self,
        network: Classifier,
        optimizer: Callable[..., Optimizer],
        scheduler: Callable[..., Policy],
        steps_per_epoch: int,
        options: FitOptions,
        seed: int = 0,
        on_features: bool = False,
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.strict_loading = False  # checkpoints leave out the frozen weights
        self.network = network
        self.make_optimizer = optimizer
        self.make_scheduler = scheduler
        self.steps_per_epoch = steps_per_epoch
        self.options = options
        self.seed = seed
        self.on_features = on_features
        self.history: list[dict[str, float]] = []
        self.average: dict[str, Tensor] = {}
        self.chosen: dict[str, Tensor] = {}

    def setup(self, stage: str) -> None:
        if self.options.discriminant:  # a checkpoint, which is loaded later, replaces it
            trainer: Any = self.trainer
            start_head(self.network, trainer.datamodule.loaders)

    def configure_optimizers(self) -> Any:
        parameters = [p for p in self.network.parameters() if p.requires_grad]
        optimizer = self.make_optimizer(parameters)
        self.policy = self.make_scheduler(optimizer, self.trainer.max_epochs, self.steps_per_epoch)
        return [optimizer], [self.policy]

    def on_fit_start(self) -> None:
        if not takes_channels_last(self.device):
            self.network.use_channels_first()
        in_bf16_on_cpu = self.device.type == "cpu" and self.trainer.precision == "bf16-mixed"
        fast = in_bf16_on_cpu and fast_kernels_work()
        if fast:
            use_fast_layers(self.network)
        trunk, top = split_frozen(self.network)
        if trunk is not None and not self.on_features:
            trunk = split_frozen(folded(self.network, with_activations=fast))[0]
        # In a tuple, so that the layers are not registered a second time.
        self._parts = (nn.Identity() if self.on_features or trunk is None else trunk, top)
        self._kept: dict[int, Tensor] = {}
        self._learned = {name: t.detach() for name, t in self.network.learned_tensors().items()}
        if self.options.average_weights:
            floats = {name: t for name, t in self._learned.items() if t.is_floating_point()}
            self.average = {n: self.average.get(n, t).to(t, copy=True) for n, t in floats.items()}

    def on_train_start(self) -> None:
        optimizer = self.trainer.optimizers[0]
        if self.trainer.precision == "16-mixed":
            start_momentum(optimizer)
        match_layouts(optimizer)
        network, trainer = self.network, self.trainer
        only_head = self.on_features and True not in trainability(network.body)
        plain = trainer.precision == "32-true" and trainer.world_size == 1
        self._linear = None
        if only_head and plain and isinstance(network.dropout, nn.Identity):
            self._linear = LinearGradients(network.head, self.options.label_smoothing)

    def forward(self, inputs: Tensor) -> Tensor:
        return self._from_features(self._features(inputs))

    def on_train_epoch_start(self) -> None:
        # Dropout then repeats after a resume, with no random state to save.
        entropy = np.random.SeedSequence([self.seed, self.current_epoch, self.global_rank])
        torch.manual_seed(int(entropy.generate_state(1)[0]))
        self._outcomes: dict[str, list[tuple[Tensor, Tensor, Tensor]]] = {"train": [], "val": []}

    def training_step(self, chunk: Chunk) -> None:
        inputs, targets, sizes = chunk
        if (side := self._side) < self.network.size:
            inputs = resize(inputs.permute(0, 3, 1, 2), [side, side]).permute(0, 2, 3, 1)
        find_gradients: Callable[[Tensor, Tensor], Tensor]
        if self._linear:
            find_gradients, step = self._linear, lean_step(self.trainer.optimizers[0])
        else:
            find_gradients, step = self._backpropagate, cast(Any, self.optimizers()).step
        outputs = []
        for batch, batch_targets in zip(inputs.split(sizes), targets.split(sizes), strict=True):
            outputs.append(find_gradients(batch, batch_targets))
            step()
            self.policy.step()
            if self.average:
                weight = (AVERAGE_POWER + 1) / (AVERAGE_POWER + self.policy.last_epoch)
                current = [self._learned[name] for name in self.average]
                get_ema_multi_avg_fn(1 - weight)(list(self.average.values()), current, None)
        self._record("train", torch.cat(outputs), targets)

    def _backpropagate(self, inputs: Tensor, targets: Tensor) -> Tensor:
        self.trainer.optimizers[0].zero_grad()
        torch.clear_autocast_cache()  # its casts of the weights would last the whole chunk
        logits, smoothing = self(inputs), self.options.label_smoothing
        self.manual_backward(functional.cross_entropy(logits, targets, label_smoothing=smoothing))
        return logits.detach()

    def on_validation_start(self) -> None:
        self._swap_in_average()

    def validation_step(self, chunk: Chunk, index: int) -> None:
        """Validation photos and the trunk never change, so its outputs are kept if they fit."""
        features = self._kept[index] if index in self._kept else self._features(chunk[0])
        if features.nbytes * self.trainer.num_val_batches[0] <= KEPT_BYTES:
            self._kept[index] = features
        # A copy, as the next layer may work in place.
        self._record("val", self._from_features(features.clone()), chunk[1])

    def on_validation_end(self) -> None:
        self._swap_in_average()

    def on_train_epoch_end(self) -> None:
        row = {"epoch": len(self.history), **self._epoch_rates()}
        row |= self._epoch_figures("train") | self._epoch_figures("val")
        if not math.isfinite(row["train_loss"] + row["val_loss"]):
            raise InputError(
                f"The loss is no longer a finite number in epoch {row['epoch']}, so there is no "
                "result; lower scheduler.base_lr, or use trainer.precision=32-true."
            )
        self.history.append(row)
        since_best = len(self.history) - 1 - int(np.argmin([r["val_loss"] for r in self.history]))
        if self.options.keep == "last":
            self.chosen = self._learned | self.average
        elif since_best == 0:
            self.chosen = {name: t.clone() for name, t in (self._learned | self.average).items()}
        grown = self._side == self.options.last_side(self.network.size)
        if grown and self.options.patience and since_best >= self.options.patience:
            self.trainer.should_stop = True

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["state_dict"] = {f"network.{name}": t for name, t in self._learned.items()}
        checkpoint["history"] = self.history
        checkpoint["average"] = self.average
        checkpoint["chosen"] = self.chosen
        last = len(self.history) == self.trainer.max_epochs
        checkpoint["finished"] = last or self.trainer.should_stop

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.history = checkpoint["history"]
        self.average = checkpoint["average"]
        self.chosen = checkpoint["chosen"]

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in super().__getstate__().items() if k != "_parts"}

    @property
    def _side(self) -> int:
        return self.options.side(self.network.size, self.current_epoch, self.policy.epochs)

    @torch.no_grad()
    def _features(self, inputs: Tensor) -> Tensor:
        return self._parts[0](inputs)

    def _from_features(self, features: Tensor) -> Tensor:
        return self.network.classify(self._parts[1](features))

    def _record(self, split: str, logits: Tensor, targets: Tensor) -> None:
        losses = functional.cross_entropy(logits.float(), targets, reduction="none")
        self._outcomes[split].append((losses, logits.argmax(1), targets))

    def _epoch_figures(self, split: str) -> dict[str, float]:
        """The only place where training waits for the device."""
        shares = [[torch.cat(column).cpu() for column in zip(*self._outcomes[split], strict=True)]]
        if self.trainer.world_size > 1:
            own, shares = shares[0], shares * self.trainer.world_size
            torch.distributed.all_gather_object(shares, own)
        losses, predicted, targets = (torch.cat(column) for column in zip(*shares, strict=True))
        outcome = (predicted, targets, self.network.head.out_features)
        figures = {
            "loss": losses.mean(),
            "accuracy": classification.multiclass_accuracy(*outcome, average="micro"),
        }
        if split == "val":
            for name, metric in MACRO_FIGURES.items():
                figures[name] = metric(*outcome, average="none")[targets.unique()].mean()
        return {f"{split}_{name}": figure.item() for name, figure in figures.items()}

    def _epoch_rates(self) -> dict[str, float]:
        first = len(self.history) * self.steps_per_epoch
        steps = 1 if self.policy.per_epoch else self.steps_per_epoch
        rates = [float(self.policy.rates_at(first + step)[0]) for step in range(steps)]
        return {"lr": rates[0], "mean_lr": float(np.mean(rates))}

    def _swap_in_average(self) -> None:
        """Exchanges the weights with their average; a second call undoes it."""
        for name, average in self.average.items():
            weights = self._learned[name].clone()
            self._learned[name].copy_(average)
            average.copy_(weights)
