"""A run's identity: everything that decides its result, as flat `key: value` pairs."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from plantnet.errors import some
from plantnet.files import digest

Identity = dict[str, Any]

# Where and how fast a run happens. What the paths point to enters by its content.
NOT_IDENTITY = (
    *("out", "logger", "hydra"),
    *("data.root", "data.url", "data.labels", "data.columns", "data.workers"),
    *("data.store_features", "trainer.accelerator", "trainer.devices", "trainer.precision"),
)
REPEATS = ("fold", "seed")


def under(key: str, prefixes: tuple[str, ...]) -> bool:
    return any(key == prefix or key.startswith((f"{prefix}.", f"{prefix}/")) for prefix in prefixes)


def make_identity(config: Mapping[str, Any], contents: Mapping[str, str]) -> Identity:
    """Unset keys are left out, so that a new option does not disown earlier runs."""
    flat = {k: v for k, v in _flatten(config) if v is not None and not under(k, NOT_IDENTITY)}
    return dict(sorted((flat | dict(contents)).items()))


def _flatten(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, Mapping) and value:
            yield from _flatten(value, f"{prefix}{key}.")
        elif key == "_target_":
            yield f"{prefix}class", value.rpartition(".")[2]
        else:
            whole = isinstance(value, float) and value.is_integer()
            yield f"{prefix}{key}", int(value) if whole else value  # 3.0 is the same run as 3


def differing_keys(first: Identity, second: Identity) -> list[str]:
    return sorted(key for key in first.keys() | second.keys() if first.get(key) != second.get(key))


def describe_difference(old: Identity, new: Identity) -> str:
    keys = sorted(differing_keys(old, new), key=lambda key: not key.endswith(".name"))
    return some(
        "the photos or their labels differ"
        if key == "data.content"
        else f"{key} was {old.get(key)}, now {new.get(key)}"
        for key in keys
    )


def method_name(identity: Identity) -> str:
    """Shared by the folds and seeds of one method."""
    names = (identity.get(f"{section}.name", section) for section in ("data", "model", "scheduler"))
    readable = "-".join(re.sub(r"[^\w-]", "_", str(name).partition(".")[0]) for name in names)
    return f"{readable}-{digest({k: v for k, v in identity.items() if k not in REPEATS})[:8]}"


def job_name(identity: Identity) -> str:
    return f"{method_name(identity)}-fold{identity['fold']}-seed{identity['seed']}"
