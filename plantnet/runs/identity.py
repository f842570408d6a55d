"""A run's identity: everything that decides its result, as flat `key: value` pairs."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from plantnet.errors import some
from plantnet.files import digest

Identity = dict[str, object]
Settings = Mapping[str, Any]  # a resolved config, which is only ever recorded or shown

# Where and how fast a run happens. What the paths point to enters by its content.
NOT_IDENTITY = (
    *("out", "logger", "hydra", "drop_classes"),
    *("data.root", "data.url", "data.labels", "data.columns", "data.rename", "data.class_folders"),
    *("data.letter_case", "data.workers", "data.store_features"),
    *("trainer.accelerator", "trainer.devices", "trainer.precision"),
)
REPEATS = ("fold", "seed")
AUGMENT_ORDER = "augment.order"


def under(key: str, prefixes: tuple[str, ...]) -> bool:
    return any(key == prefix or key.startswith((f"{prefix}.", f"{prefix}/")) for prefix in prefixes)


def make_identity(settings: Settings, contents: Mapping[str, str]) -> Identity:
    """`contents` holds digests of what the settings' paths point to."""
    identity = deciding(dict(flatten(settings)))
    identity |= contents
    identity[AUGMENT_ORDER] = augment_order(settings)
    return dict(sorted(identity.items()))


def deciding(flat: Identity) -> Identity:
    """Without keys that are unset or decide nothing, also those that an earlier version kept."""
    return {k: v for k, v in flat.items() if v is not None and not under(k, NOT_IDENTITY)}


def augment_order(settings: Settings) -> str:
    """Sorted keys would hide the order in which pipelines and their transforms come."""
    orders = []
    for name, pipeline in settings["augment"].get("pipelines", {}).items():
        transforms = [key for key, arguments in pipeline.items() if arguments is not None]
        orders.append(f"{name}({' '.join(transforms)})")
    return " ".join(orders)


def flatten(settings: Settings, prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in settings.items():
        if isinstance(value, Mapping) and value:
            yield from flatten(value, f"{prefix}{key}.")
        else:
            whole = isinstance(value, float) and value.is_integer()
            yield f"{prefix}{key}", int(value) if whole else value  # 3.0 is the same run as 3


def as_recorded(identity: Identity, earlier: Identity, defaults: Identity) -> Identity:
    """`identity` without the keys that `earlier` predates, where they are at their `defaults`.

    Those are the defaults of the classes' arguments, which keep the behaviour from before the key.
    """
    predated = (identity.keys() & defaults.keys()) - earlier.keys()
    unchanged = {key for key in predated if identity[key] == defaults[key]}
    if AUGMENT_ORDER not in earlier:  # a format-1 job that never started
        unchanged.add(AUGMENT_ORDER)
    return {key: value for key, value in identity.items() if key not in unchanged}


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


def job_name(method: str, identity: Identity) -> str:
    return f"{method}-fold{identity['fold']}-seed{identity['seed']}"


def method_of(job_name: str) -> str:
    return job_name.rpartition("-fold")[0]
