import subprocess
import sys

from tests.helpers import ROOT

# Hydra's own plugins first, as its scan does; then what ours add to a stranger's program.
SCRIPT = """
import importlib, os, pkgutil, sys
from hydra._internal.core_plugins import basic_sweeper
from hydra.core.config_store import ConfigStore
from omegaconf.basecontainer import BaseContainer

def state():
    modules = {name for name in sys.modules if not name.startswith("hydra_plugins")}
    return modules, set(BaseContainer._resolvers), repr(ConfigStore.instance().repo), {**os.environ}

ours = [module.name for module in pkgutil.iter_modules(["hydra_plugins"])]
before = state()
for name in ours:
    importlib.import_module(f"hydra_plugins.{name}")
assert ours and state() == before
"""


def test_other_hydra_programs_get_no_import_config_or_resolver_from_us():
    subprocess.run([sys.executable, "-c", SCRIPT], cwd=ROOT, check=True)
