"""The edge where config becomes objects, which take plain typed arguments."""

import inspect
import math
import pkgutil
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from plantnet.data.datamodule import PhotoDataModule
from plantnet.errors import InputError, require_between, require_choice, require_flag, require_whole
from plantnet.files import digest, file_sha256
from plantnet.photos.sources import Listing
from plantnet.runs.folder import RunFolder, without_paths
from plantnet.runs.identity import Identity, Settings, flatten, make_identity
from plantnet.runs.tables import read_splits
from plantnet.training.hardware import HardwareRequest
from plantnet.training.job import Job
from plantnet.training.options import FitOptions

Config = dict[str, Any]


def make_job(config: Config, listings: dict[str, Listing] | None = None) -> Job:
    """Checks the settings and lists the photos, and so downloads a named set, but decodes none.

    `listings` keeps what was listed, for the other jobs of a sweep.
    """
    check_settings(config)
    augment = factory(config["augment"])()
    options: FitOptions = _with_arguments(FitOptions, config["fit"])()
    if augment.fixed:  # a view that never changes keeps its size too
        options = replace(options, grow_from=1.0)
    data: PhotoDataModule = factory(config["data"])(
        size=config["model"]["size"], augment=augment, fold=config["fold"], seed=config["seed"]
    )
    if listings is not None:
        source = digest(config["data"])
        data.listing = listings[source] = listings.get(source) or data.listing
    data.check()
    trainer = config["trainer"]
    return Job(
        data=data,
        make_network=factory(config["model"]),
        make_optimizer=factory(config["optimizer"]),
        make_scheduler=_scheduler_factory(config),
        make_tracker=factory(config["logger"]),
        options=options,
        epochs=trainer["max_epochs"],
        seed=config["seed"],
        views=augment.flipped_views if options.flipped_views else 1,
        hardware=HardwareRequest(trainer["accelerator"], trainer["devices"], trainer["precision"]),
        init_from=Path(config["init_from"]).expanduser() if config["init_from"] else None,
        drop_classes=config["drop_classes"],
        identity=make_identity(without_paths(config), _contents(config, data)),
        defaults=_defaults(config),
        settings=_for_the_record(config),
    )


def check_settings(config: Config) -> None:
    """Also builds the optimiser and the scheduler, so that a bad value fails before any work."""
    require_whole("trainer.max_epochs", config["trainer"]["max_epochs"], 1)
    require_between("scheduler.base_lr", config["optimizer"]["lr"], 1e-12, math.inf)
    require_whole("model.size", config["model"]["size"], 1)
    require_flag("drop_classes", config["drop_classes"])
    for key in config["trainer"]:
        require_choice("trainer", key, ("max_epochs", "accelerator", "devices", "precision"))
    try:
        optimizer = factory(config["optimizer"])([torch.zeros(1, requires_grad=True)])
        _scheduler_factory(config)(optimizer, config["trainer"]["max_epochs"])
    except (TypeError, ValueError) as error:
        raise InputError(f"An optimizer or scheduler value is wrong ({error}); fix it.") from None


def factory(section: Config, skip: Collection[str] = ()) -> Callable[..., Any]:
    """The section's `_target_`, with its other keys as arguments."""
    arguments = {k: v for k, v in section.items() if k != "_target_" and k not in skip}
    return _with_arguments(_target(section), arguments)


def _scheduler_factory(config: Config) -> Callable[..., Any]:
    return factory(config["scheduler"], skip=("name", "base_lr"))


def _target(section: Config) -> Callable[..., Any]:
    try:
        return pkgutil.resolve_name(section["_target_"])
    except ImportError, AttributeError, ValueError:
        raise InputError(f"{section['_target_']} cannot be imported; correct _target_.") from None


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


def _contents(config: Config, data: PhotoDataModule) -> dict[str, str]:
    """Digests of what the config's paths point to."""
    contents = {"data.name": data.name, "data.content": data.listing.content_digest()}
    if data.splits_from:
        pinned = RunFolder(Path(data.splits_from).expanduser())
        if pinned.splits.exists():
            read_splits(pinned)  # names it if it is cut off
        earlier = data.rule.earlier_splits()[["sha256", "split"]]
        contents["data.splits_from"] = digest(sorted(earlier.values.tolist()))
    if config["init_from"]:
        earlier_run = RunFolder(Path(config["init_from"]).expanduser())
        earlier_run.require_finished()
        contents["init_from"] = file_sha256(earlier_run.weights)[:16]
    weights = config["model"].get("pretrained")
    if isinstance(weights, str) and Path(weights).expanduser().is_file():
        contents["model.pretrained"] = file_sha256(Path(weights).expanduser())[:16]
    return contents


def _defaults(config: Config) -> Identity:
    """The default of each argument that the config's classes take, by its key."""
    defaults = {"fit": _argument_defaults(FitOptions)}
    for name, section in config.items():
        if isinstance(section, dict) and "_target_" in section:
            defaults[name] = _argument_defaults(_target(section))
    return dict(flatten(defaults))


def _argument_defaults(target: Callable[..., Any]) -> Config:
    """With those of the base classes, to which a scheduler passes arguments on."""
    bases = inspect.getmro(target)[-2::-1] if isinstance(target, type) else ()
    constructors = [vars(base)["__init__"] for base in bases if "__init__" in vars(base)]
    return {
        name: list(parameter.default) if isinstance(parameter.default, tuple) else parameter.default
        for function in constructors or [target]
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.default is not parameter.empty
    }


def _for_the_record(config: Config) -> Settings:
    """With absolute paths, so that the photos are found from any working folder."""
    data = dict(config["data"])
    for key in ("root", "labels", "rename", "splits_from"):
        if isinstance(data.get(key), list):
            data[key] = [_absolute(path) for path in data[key]]
        elif data.get(key):
            data[key] = _absolute(data[key])
    return without_paths(config | {"data": data})


def _absolute(path: object) -> str:
    return str(Path(str(path)).expanduser().absolute())
