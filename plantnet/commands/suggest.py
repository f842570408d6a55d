"""`plantnet suggest`."""

from argparse import Namespace

from plantnet.console import results
from plantnet.field.labelling import TABLE
from plantnet.field.suggesting import PAGE, adapt_command, suggest_into
from plantnet.files import new_folder
from plantnet.models.devices import usable_device


def main(arguments: Namespace) -> None:
    out = arguments.out or new_folder("suggest")
    device = usable_device(arguments.device)
    table = suggest_into(out, arguments.run, arguments.photos, arguments.count, device)
    count = len(table)
    short = " There are no more that differ and are new." if count < arguments.count else ""
    results.print(f"Picked {count} {'photo' if count == 1 else 'photos'} to label.{short}")
    results.print(f"Label them in {out / PAGE} and save its download as {out / TABLE}.")
    results.print(f"Next:   {adapt_command(arguments.run, arguments.photos, out)}")
