"""`plantnet export`."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import onnx

from plantnet.app.static import StaticApp
from plantnet.console import results, say
from plantnet.errors import InputError, require_extra
from plantnet.files import digest, write_bytes, write_text
from plantnet.inference import export
from plantnet.inference.cautions import cautions_about
from plantnet.inference.rounding import round_weights
from plantnet.outputs import not_replaceable
from plantnet.reports.card import model_card
from plantnet.runs.choice import runs_at
from plantnet.runs.folder import RunFolder

# With its runtime, a model of this size makes an app of 45 MB.
LARGEST_FLOAT_APP_MODEL = 27e6


def main(arguments: Namespace) -> None:
    out = arguments.out
    if not arguments.app:
        require_extra("export", "onnxscript")
        if out.suffix.lower() != ".onnx":
            raise InputError(f"{out} does not end in .onnx; use --out model.onnx.")
    runs = runs_at(arguments.run, arguments.method)
    for caution in cautions_about(runs):
        say(caution)
    card = model_card(runs)
    # Whatever can be refused comes before the slow part.
    measured = runs if arguments.int8 else []
    if arguments.app:
        app = StaticApp(arguments.app, arguments.title)
    else:
        _check_replaceable(out, card)
    validations = [export.validation_photos(run, arguments.photos) for run in measured]
    if arguments.app:
        _write_app(app, runs, card, validations)
    else:
        _write_onnx(out, runs, card, validations)


def _write_onnx(
    out: Path, runs: list[RunFolder], card: str, validations: Sequence[export.Validation]
) -> None:
    proto, difference = export.graph_of(runs, for_app=False)
    results.print(f"In float32, its probabilities are within {difference:.1g} of PyTorch's.")
    checks: export.Checks = {"largest_difference": difference, export.CARD_DIGEST: digest(card)}
    if validations:
        checks |= _round_and_measure(proto, validations)
    write_bytes(out, export.with_metadata(proto, runs, checks))
    write_text(_card_beside(out), card)
    results.print(f"Wrote {out} ({out.stat().st_size / 1e6:.1f} MB) and {_card_beside(out)}.")


def _write_app(
    app: StaticApp, runs: list[RunFolder], card: str, validations: Sequence[export.Validation]
) -> None:
    proto, difference = export.graph_of(runs, for_app=True)
    checks: export.Checks = {"largest_difference": difference}
    if validations:
        checks |= _round_and_measure(proto, validations)
    elif proto.ByteSize() > LARGEST_FLOAT_APP_MODEL:
        round_weights(proto.graph)
        results.print("The model is large, so its weights have 8 bits; --int8 measures the loss.")
    size = app.write(runs, export.with_metadata(proto, runs, checks), card)
    results.print(f"Wrote the app to {app.folder} ({size / 1e6:.1f} MB).")
    results.print("Put that folder on any HTTPS host, and open its address once on each phone.")


def _round_and_measure(
    proto: onnx.ModelProto, validations: Sequence[export.Validation]
) -> dict[str, float]:
    loss = export.rounding_loss(proto, validations)
    round_weights(proto.graph)
    alone = " (each fold's model alone, on its own)" if len(validations) > 1 else ""
    results.print(
        f"On {loss.validation_photos} validation photos{alone}, int8 changes "
        f"{loss.changed_labels} labels: accuracy {loss.int8_accuracy:.3f}, "
        f"against {loss.float_accuracy:.3f} in float32."
    )
    return asdict(loss)


def _card_beside(out: Path) -> Path:
    return out.with_name(f"{out.stem}_card.md")


def _check_replaceable(out: Path, card: str) -> None:
    """An export records its card's digest, by which an unedited card is known."""
    earlier = export.checks_in(out) if out.exists() else {}
    if earlier is None:
        raise not_replaceable(out, "--out FILE")
    file = _card_beside(out)
    if file.exists():
        found = digest(file.read_text("utf-8", errors="replace"))
        if found not in (digest(card), earlier.get(export.CARD_DIGEST)):
            raise not_replaceable(file, "--out FILE")
