"""An export's folder, and the record in which it describes itself."""

import zlib
from dataclasses import dataclass
from pathlib import Path

from rscan import runtime
from rscan.config.spec import ModelSpec
from tipc_common.errors import InputError
from tipc_common.files import atomic
from tipc_common.files.versioned import read_versioned

FORMAT = 2
RECORD = "rscan.json"
GROUP = "inference"
ONNX_FILES = {"fp32": "inference.onnx", "int8": "inference.int8.onnx"}
_HOW_TO_MAKE = {ONNX_FILES["fp32"]: "--onnx", ONNX_FILES["int8"]: "--precision int8"}


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum


@dataclass(frozen=True)
class Export:
    folder: Path
    spec: ModelSpec
    files: dict[str, int]  # checksums by name

    def file(self, name: str) -> Path:
        """A file of this export. One left by an earlier export into the folder does not count."""
        path = self.folder / name
        if name not in self.files or not path.is_file():
            flag = f" with {_HOW_TO_MAKE[name]}" if name in _HOW_TO_MAKE else ""
            raise InputError(f"the export {self.folder} has no {name}; export again{flag}")
        if _checksum(path) != self.files[name]:
            raise InputError(f"{path} is damaged, or is not the file that was exported")
        return path

    def program(self) -> Path:
        if "inference.json" not in self.files:
            return self.file("inference.pdmodel")
        versions = map(runtime.version_of, ("paddlepaddle", "paddlepaddle-gpu"))
        if any(version.startswith("2.") for version in versions):
            raise InputError(f"Paddle 3 wrote {self.folder}, and Paddle 2 cannot read it")
        return self.file("inference.json")


def write_record(folder: Path, spec: ModelSpec) -> None:
    files = {path.name: _checksum(path) for path in sorted(folder.iterdir())}
    record = {"format": spec.format, "spec": spec.to_json(), "files": files}
    (folder / RECORD).write_bytes(atomic.json_bytes(record))


def open_export(place: Path) -> Export:
    """`place` is the folder, or a file in it: PaddleOCR's users name the .onnx file."""
    folder = place.parent if place.is_file() else place
    if not folder.is_dir():
        raise InputError(f"no export at {place}")
    atomic.finish_publishing(folder, GROUP)
    path = folder / RECORD
    if not path.is_file():
        raise InputError(f"{folder} has no {RECORD}, so it is not the output of `rscan export`")
    record = read_versioned(path, FORMAT)
    try:
        export = Export(folder, ModelSpec.from_json(record["spec"]), dict(record["files"]))
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged") from None
    if place.is_file() and place.name not in (RECORD, *export.files):
        raise InputError(f"{place} is not part of the export that {path} describes")
    return export
