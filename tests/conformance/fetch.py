"""Unpacks the installed transformers' common model tests into FOLDER/upstream. Usage: fetch.py FOLDER"""

import subprocess
import sys
import tarfile
from importlib.metadata import version
from pathlib import Path

SUITE = "test_modeling_common.py"
# The source archive leaves out these two modules. The tests only import them to inherit from them.
ABSENT = {"exporters/test_export.py": "ExportTesterMixin", "generation/test_utils.py": "GenerationTesterMixin"}


def fetch(folder):
    release = version("transformers")
    archive = folder / f"transformers-{release}.tar.gz"
    if not archive.exists():
        download = ["pip", "download", "--no-deps", "--no-binary", "transformers", f"transformers=={release}"]
        subprocess.run([sys.executable, "-m", *download, "--dest", folder], check=True)
    with tarfile.open(archive) as source:
        files = {SUITE: source.extractfile(f"transformers-{release}/tests/{SUITE}").read()}
    files |= {name: f"class {mixin}:\n    pass\n".encode() for name, mixin in ABSENT.items()}
    for name, content in files.items():
        path = folder / "upstream" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


if __name__ == "__main__":
    fetch(Path(sys.argv[1]))
