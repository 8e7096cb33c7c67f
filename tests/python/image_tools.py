"""What the tests of images and Splitfiles share."""

import os
import subprocess
from collections import Counter
from pathlib import Path

import pytest

import icefold


class Store:
    """A data folder with a cache of its own, used from Python or through the command."""

    def __init__(self, folder, **options):
        self.folder, self.path = folder, folder / "data"
        folder.mkdir(exist_ok=True)
        self.con = icefold.connect(data_dir=self.path, **{"cache": folder / "cache", **options})
        self.images = self.con.images
        self.environment = os.environ | {
            "ICEFOLD_DATA_DIR": str(self.path),
            "ICEFOLD_CACHE_DIR": str(folder / "cache"),
        }

    def file(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    def commit(self, repository, **tables):
        """Commits tables that are given as the text of CSV files."""
        files = {name: self.file(f"{name}.csv", text) for name, text in tables.items()}
        return self.images.commit(repository, files)

    def build(self, text, repository="out", **args):
        return self.images.build(text=text, repository=repository, args=args)

    def rows(self, image, table):
        return rows_of(self.images.read(image, table))

    def bag(self, image, table):
        return Counter(self.rows(image, table))

    def latest(self, repository):
        return self.images.show(repository).hash

    def objects(self, image, table):
        return [Path(path) for path in self.images.show(image).tables[table].objects]

    def files(self, pattern="**/*"):
        return {path: path.read_bytes() for path in self.path.glob(pattern) if path.is_file()}

    def call(self, *arguments, answer=""):
        command = ["icefold", *map(str, arguments)]
        options = {"cwd": self.folder, "env": self.environment, "input": answer}
        return subprocess.run(command, capture_output=True, text=True, check=False, **options)

    def run(self, *arguments, **options):
        """The standard output of a command that must succeed."""
        done = self.call(*arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def refusal(self, *arguments, **options):
        """The standard error of a command that must fail."""
        done = self.call(*arguments, **options)
        assert done.returncode > 0, done.stdout
        return done.stderr


def rows_of(table):
    return list(zip(*table.to_pyarrow().to_pydict().values(), strict=True))


def outcomes(build):
    """For each step "cached", or how it came by its tables."""
    return ["cached" if step.cached else step.tables for step in build.steps]


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "first")


@pytest.fixture
def other(tmp_path):
    """A second machine: it has another path, one thread, and no cache."""
    return Store(tmp_path / "second", threads=1, cache=False)
