"""Composes a config from keyword arguments, beside any Hydra that the caller is running."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.core.singleton import Singleton
from hydra.errors import HydraException
from hydra.version import VersionBase
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from plantnet.commands.overrides import CONF, explain, quoted_text
from plantnet.errors import InputError


def composed(name: str, named: Mapping[str, object], settings: Mapping[str, object]) -> DictConfig:
    """`named` are a function's own arguments, where None means unset. `settings` win over them."""
    values = {key: value for key, value in named.items() if value is not None}
    values |= _dotted(settings)
    overrides = [f"{key}={_literal(value)}" for key, value in values.items()]
    try:
        with _own_hydra(), initialize_config_dir(str(CONF), version_base="1.3"):
            return compose(name, overrides)
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(explain(error, name)) from None


def _dotted(settings: Mapping[str, object], prefix: str = "") -> dict[str, object]:
    """`model__size=64` and `model={"size": 64}` both become `model.size`."""
    flat: dict[str, object] = {}
    for name, value in settings.items():
        key = prefix + name.replace("__", ".")
        flat |= _dotted(value, f"{key}.") if isinstance(value, Mapping) else {key: value}
    return flat


def _literal(value: object) -> str:
    """The value in Hydra's grammar, in which text stays text."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_literal, value))}]"
    if isinstance(value, str | os.PathLike):
        return quoted_text(os.fspath(value))
    return "null" if value is None else str(value)


@contextmanager
def _own_hydra() -> Iterator[None]:
    instances = Singleton._instances
    callers: dict[type, Singleton] = {
        kind: instances.pop(kind) for kind in (GlobalHydra, VersionBase) if kind in instances
    }
    try:
        yield
    finally:
        for kind in (GlobalHydra, VersionBase):
            instances.pop(kind, None)
        instances.update(callers)
