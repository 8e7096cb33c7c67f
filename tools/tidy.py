"""Runs clang-tidy on every C file of a build folder, on all cores."""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def main(build: Path) -> int:
    """Prints what clang-tidy finds, and gives the exit status."""
    commands = json.loads((build / "compile_commands.json").read_text())
    # A kernel is compiled once for each instruction set. The AVX2 build has the most code in it.
    commands.sort(key=lambda entry: "ICE__THIS_ISA=avx2" in entry["command"])
    by_file = {os.path.join(entry["directory"], entry["file"]): entry for entry in commands}
    with tempfile.TemporaryDirectory() as database:
        Path(database, "compile_commands.json").write_text(json.dumps(list(by_file.values())))

        def check(path: str) -> bool:
            command = ["clang-tidy", "--quiet", "-p", database, path]
            result = subprocess.run(command, capture_output=True, text=True, check=False)
            if result.returncode:
                print(result.stdout or result.stderr, flush=True)
            return result.returncode == 0

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            return 0 if all(list(pool.map(check, by_file))) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
