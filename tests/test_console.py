import random
import shutil
import subprocess
from pathlib import PureWindowsPath

import pytest

from plantnet.console import pasteable


@pytest.mark.skipif(not shutil.which("sh"), reason="needs a POSIX shell")
def test_a_posix_shell_gives_back_every_argument():
    draw = random.Random(0)
    letters = "ab ñ'\"\\$%&|;()[]{}*?~#!`=,<>\n"
    arguments = ["".join(draw.choices(letters, k=draw.randrange(8))) for _ in range(300)]
    command = pasteable("printf", r"%s\0", *arguments, windows=False)
    printed = subprocess.check_output(["sh", "-c", command]).decode()
    assert printed.split("\0")[:-1] == arguments


@pytest.mark.parametrize(
    ("argument", "quoted"),
    [
        (PureWindowsPath("C:/runs/año-1"), r"C:\runs\año-1"),
        (r"out=runs\Cañas 2024 (v2)", r'"out=runs\Cañas 2024 (v2)"'),
        ("fold=0,1", '"fold=0,1"'),
        ("Ana's & Luis's", "\"Ana's & Luis's\""),
        ("my photos\\", r'"my photos\\"'),
        ('name="a & b"', '"name=""a & b"""'),
        ("a%PATH%", 'a%"PATH"%'),
        ("out=$(calc)", 'o"ut="$"(calc)"'),
        (r"\\pc\c$\x", r'\\p"c\c"$"\x"'),
        ("", '""'),
    ],
)
def test_windows_shells_get_double_quotes_and_expand_nothing(argument, quoted):
    assert pasteable("plantnet", argument, windows=True) == f"plantnet {quoted}"
