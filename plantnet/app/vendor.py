"""The exported app's libraries, which the npm client fetches at pinned versions."""

import base64
import hashlib
import shutil
import subprocess
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from plantnet.console import say
from plantnet.errors import InputError
from plantnet.files import cache_dir, write_bytes
from plantnet.inference.runtime import onnxruntime

NPM_TIMEOUT_S = 600


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    integrity: str
    source: str
    # Paths in the package, and their names in the app. Not every host knows `.mjs` for a script.
    files: dict[str, str]


ONNX_RUNTIME = Package(
    "onnxruntime-web",
    "1.31.1",
    "sha512-5GeH+bWQ+HxM10z7erGlsWqryrwMbSvm/1tkIsKTT48g0fI19VXVVC435t4t7VsPdSQeS7NmuZPXrQ73k82URw==",
    "https://github.com/microsoft/onnxruntime",
    {
        "dist/ort.wasm.bundle.min.mjs": "onnxruntime.js",
        "dist/ort-wasm-simd-threaded.wasm": "onnxruntime.wasm",
    },
)
LIBHEIF = Package(
    "libheif-js",
    "1.23.7",
    "sha512-jX25Uc3WYfIG3w3FJAMOIsW+H1mbnjcTA9S0E+a272o4WKQNgUBXMhWpPFijvwzHU2D0nKVuNx0zJY4qYk0dwg==",
    "https://github.com/catdad-experiments/libheif-js",
    {"libheif-wasm/libheif-bundle.mjs": "libheif.js", "libheif-wasm/LICENSE": "licence"},
)
EXIF_READER = Package(
    "exifreader",
    "4.58.0",
    "sha512-rV9gt++10ZXXj62yfW3+GCkG6HDtRho9UuCsjUgXVS3DazbRkoBW0r4dzkFpfzI9sRaotxM6T3Q6VRgr/4jO/w==",
    "https://github.com/mattiasw/ExifReader",
    {"dist/exif-reader.js": "exifreader.js", "LICENSE": "licence"},
)
PACKAGES = (ONNX_RUNTIME, LIBHEIF, EXIF_READER)
NAMES = [
    "licences.txt",
    *(f"vendor/{name}" for p in PACKAGES for name in p.files.values() if name != "licence"),
]


def vendor_files() -> dict[str, bytes]:
    """The content of each of `NAMES`."""
    files: dict[str, bytes] = {}
    licences = []
    for package in PACKAGES:
        contents = _unpack(package)
        licence = contents.pop("licence", None) or _onnxruntime_licence()
        heading = f"{package.name} {package.version}, unchanged. Source: {package.source}"
        licences += [heading.encode(), licence]
        files |= {f"vendor/{name}": content for name, content in contents.items()}
    return files | {"licences.txt": b"\n\n\n".join(licences)}


def _onnxruntime_licence() -> bytes:
    """Its npm package has none of the texts that its Python package has."""
    folder = Path(str(onnxruntime.__file__)).parent
    return b"\n".join((folder / name).read_bytes() for name in ("LICENSE", "ThirdPartyNotices.txt"))


def _unpack(package: Package) -> dict[str, bytes]:
    archive = cache_dir("npm") / f"{package.name}-{package.version}.tgz"
    if not archive.exists() or integrity_of(archive.read_bytes()) != package.integrity:
        write_bytes(archive, _download(package))
    contents = {}
    with tarfile.open(archive, "r|gz") as tar:
        for member in tar:
            name = package.files.get(member.name.removeprefix("package/"))
            if name and (file := tar.extractfile(member)):
                contents[name] = file.read()
    return contents


def _download(package: Package) -> bytes:
    wanted = f"{package.name}@{package.version}"
    npm = shutil.which("npm")
    if not npm:
        raise InputError(
            f"The app needs {wanted}, and npm is not installed to fetch it; "
            "install Node.js, which includes npm, from https://nodejs.org."
        )
    say(f"Fetching {wanted} with npm, once.")
    with tempfile.TemporaryDirectory() as folder:
        command = [npm, "pack", wanted, "--ignore-scripts", "--loglevel=error"]
        try:
            subprocess.run(
                command, cwd=folder, capture_output=True, check=True, timeout=NPM_TIMEOUT_S
            )
        except subprocess.SubprocessError:
            raise InputError(
                f"npm could not fetch {wanted}; check the connection with: npm view {wanted}"
            ) from None
        content = b"".join(file.read_bytes() for file in Path(folder).glob("*.tgz"))
    if integrity_of(content) != package.integrity:
        raise InputError(
            f"What npm fetched is not the published {wanted}, so it was not used; "
            "check the registry with: npm config get registry"
        )
    return content


def integrity_of(content: bytes) -> str:
    """As npm and browsers write it."""
    return "sha512-" + base64.b64encode(hashlib.sha512(content).digest()).decode()
