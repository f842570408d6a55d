"""`plantnet export`."""

from argparse import Namespace

from plantnet.console import results
from plantnet.errors import InputError, require_extra
from plantnet.runs.choice import runs_at


def main(arguments: Namespace) -> None:
    require_extra("export", "onnxscript")
    if arguments.out.suffix.lower() != ".onnx":
        raise InputError(f"{arguments.out} does not end in .onnx; use --out model.onnx.")
    from plantnet.inference.export import export

    runs = runs_at(arguments.run, arguments.method)
    checks = export(runs, arguments.out, arguments.int8, arguments.photos)
    results.print(f"Wrote {arguments.out} ({arguments.out.stat().st_size / 1e6:.1f} MB).")
    results.print(
        f"In float32, its probabilities are within {checks['largest_difference']:.1g} of PyTorch's."
    )
    if arguments.int8:
        results.print(
            f"On {checks['validation_photos']} validation photos, int8 changes "
            f"{checks['changed_labels']} labels: accuracy {checks['int8_accuracy']:.3f}, "
            f"against {checks['float_accuracy']:.3f} in float32."
        )
