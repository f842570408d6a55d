"""The edge where config becomes objects, which take plain typed arguments."""

import inspect
import math
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch
from hydra.utils import get_object

from plantnet.data.datamodule import PhotoDataModule
from plantnet.errors import InputError, require_between, require_choice, require_flag, require_whole
from plantnet.files import digest, file_sha256, refuse_inside
from plantnet.runs.folder import RunFolder
from plantnet.runs.identity import Identity, make_identity
from plantnet.training.options import FitOptions

Config = dict[str, Any]


def factory(section: Config, skip: Collection[str] = ()) -> Callable[..., Any]:
    """The section's `_target_`, with its other keys as arguments."""
    arguments = {k: v for k, v in section.items() if k != "_target_" and k not in skip}
    try:
        target = get_object(section["_target_"])
    except ImportError:
        raise InputError(f"{section['_target_']} cannot be imported; correct _target_.") from None
    return _with_arguments(target, arguments)


def _with_arguments(target: Callable[..., Any], arguments: Config) -> Callable[..., Any]:
    signature = inspect.signature(target)
    try:
        signature.bind_partial(**arguments)
    except TypeError as error:
        raise InputError(f"{target.__name__} {error}; correct or remove that key.") from None
    for key, parameter in signature.parameters.items():
        if key in arguments and parameter.annotation is bool:
            require_flag(key, arguments[key])
    return partial(target, **arguments)


class Job:
    """A resolved config whose settings have been checked, with its DataModule."""

    def __init__(self, config: Config) -> None:
        self.config = config
        require_whole("trainer.max_epochs", config["trainer"]["max_epochs"], 1)
        require_between("scheduler.base_lr", config["optimizer"]["lr"], 1e-12, math.inf)
        require_whole("model.size", config["model"]["size"], 1)
        _try_rates(config)
        for key in config["trainer"]:
            require_choice("trainer", key, ("max_epochs", "accelerator", "devices", "precision"))
        augment = factory(config["augment"])()
        self.options: FitOptions = _with_arguments(FitOptions, config["fit"])()
        if augment.fixed:  # a view that never changes keeps its size too
            self.options = replace(self.options, grow_from=1.0)
        self.views: int = augment.flipped_views if self.options.flipped_views else 1
        self.make_tracker = factory(config["logger"])
        self.data: PhotoDataModule = factory(config["data"])(
            size=config["model"]["size"],
            augment=augment,
            fold=config["fold"],
            seed=config["seed"],
        )

    @cached_property
    def identity(self) -> Identity:
        """Lists the photos, and so downloads a named set, but decodes none."""
        self.data.check()
        contents = {"data.name": self.data.name, "data.content": self.data.listing.content_digest()}
        if self.data.splits_from:
            earlier = self.data.rule.earlier_splits()[["sha256", "split"]]
            contents["data.splits_from"] = digest(sorted(earlier.values.tolist()))
        if self.config["init_from"]:
            earlier_run = RunFolder(Path(self.config["init_from"]).expanduser())
            earlier_run.require_finished()
            contents["init_from"] = file_sha256(earlier_run.weights)[:16]
        weights = self.config["model"].get("pretrained")
        if isinstance(weights, str) and Path(weights).expanduser().is_file():
            contents["model.pretrained"] = file_sha256(Path(weights).expanduser())[:16]
        return make_identity(self.config, contents)

    def refuse_inside_photos(self, out: Path) -> None:
        refuse_inside(out, self.data.location(), "out=FOLDER")

    def saved_config(self, out: Path) -> Config:
        """With absolute paths, so that the photos are found from any working folder."""
        data = dict(self.config["data"])
        for key in ("root", "labels", "splits_from"):
            if data.get(key):
                data[key] = str(Path(data[key]).expanduser().absolute())
        return self.config | {"data": data, "out": str(out)}


def _try_rates(config: Config) -> None:
    """Builds the optimiser and the scheduler, so that a bad value fails before any work."""
    try:
        optimizer = factory(config["optimizer"])([torch.zeros(1, requires_grad=True)])
        make_scheduler = factory(config["scheduler"], skip=("name", "base_lr"))
        make_scheduler(optimizer, config["trainer"]["max_epochs"])
    except (TypeError, ValueError) as error:
        raise InputError(f"An optimizer or scheduler value is wrong ({error}); fix it.") from None
