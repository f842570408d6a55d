"""Hydra takes sweepers from this namespace alone. Every Hydra program imports it: stay light."""

from hydra._internal.core_plugins import basic_sweeper
from hydra.core.override_parser.overrides_parser import OverridesParser


class ResumingSweeper(basic_sweeper.BasicSweeper):
    def sweep(self, arguments: list[str]) -> None:
        from plantnet.commands.sweep import run_sweep

        overrides = OverridesParser.create().parse_overrides(self._parse_config() + arguments)
        run_sweep(self, self.split_arguments(overrides, max_batch_size=None)[0])
