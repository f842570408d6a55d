"""The settings in which methods differ, beyond those that their names give."""

from collections.abc import Sequence

from plantnet.files import digest
from plantnet.runs.identity import REPEATS, Identity, under
from plantnet.scoring.methods import Method, Result

# Config groups. Another choice brings keys of its own, which would only be noise here.
GROUPS = ("model", "optimizer", "scheduler")
# The first follows scheduler.base_lr, and the others say how a run computes, and not what.
UNSHOWN = ("optimizer.lr", "optimizer.fused", "model.offline_remedy", "data.class")
DIGESTS = ("data.content", "data.splits_from", "init_from")
UNSET = "unset"


def other_differences(methods: Sequence[Method]) -> dict[str, list[str]]:
    """For each setting that differs, its value in each method."""
    if not all(method.results[0].identity for method in methods):
        return {}
    settings = [_shown(method.results[0]) for method in methods]
    found = {}
    for key in dict.fromkeys(key for own in settings for key in own):
        values = [own.get(key, UNSET) for own in settings]
        group = key.partition(".")[0]
        other_choice = group in GROUPS and len({own[group] for own in settings}) > 1
        same = len(set(values)) == 1 or set(values) == {UNSET, "False"}  # a flag added since
        if same or (other_choice and UNSET in values):
            continue
        if not _is_named(methods[0], key, values[0]):
            found[key] = values
    return found


def _shown(result: Result) -> dict[str, str]:
    identity = result.identity
    shown = {group: result.choices.get(group) or _choice(identity, group) for group in GROUPS}
    transforms = {key: value for key, value in identity.items() if under(key, ("augment",))}
    # Sizes follow model.size, which has a line of its own.
    sizeless = {k: v for k, v in transforms.items() if not k.endswith((".size", ".order"))}
    shown["augment"] = result.choices.get("augment") or digest(sorted(sizeless.items()))[:6]
    for key, value in identity.items():
        names_choice = key.partition(".")[2] in ("class", "name") and under(key, GROUPS)
        if not (key in transforms or key in REPEATS + UNSHOWN or names_choice):
            shown[key] = str(value)[:6] if key in DIGESTS else str(value)
    if shown["model"] == "timm":
        shown["model.name"] = str(identity["model.name"])
    return shown


def _choice(identity: Identity, group: str) -> str:
    return str(identity.get(f"{group}.name") or identity.get(f"{group}.class"))


def _is_named(method: Method, key: str, value: str) -> bool:
    name = f", {method.name}, "
    return f" {key}=" in name or (key in GROUPS and f" {value}, " in name)
