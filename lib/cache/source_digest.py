"""Writes a C file with a digest of the library's source, by which the cache marks its entries."""

import hashlib
import sys
from pathlib import Path

dependencies, output = map(Path, sys.argv[1:])
paths = sorted(Path(__file__).resolve().parents[1].rglob("*.[ch]"))
digest = hashlib.sha256(b"".join(hashlib.sha256(path.read_bytes()).digest() for path in paths))
output.write_text(f'const char ice__source_digest[] = "{digest.hexdigest()}";\n')
listed = (str(path).replace(" ", "\\ ").replace("#", "\\#").replace("$", "$$") for path in paths)
dependencies.write_text(f"{output}: {' '.join(listed)}\n")
