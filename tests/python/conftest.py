import os
import shlex
import subprocess
from pathlib import Path

import pytest
from image_tools import other, store  # noqa: F401 - fixtures


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    """No test reads or fills the user's cache, or images."""
    os.environ["ICEFOLD_DATA_DIR"] = str(tmp_path_factory.mktemp("data"))
    os.environ["ICEFOLD_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def run_c(tmp_path):
    """Builds a C program by pkg-config, runs it in the repository's root, and gives its output."""
    library = Path(os.environ["ICEFOLD_LIBRARY"]).resolve().parent

    def output(*command, **variables):
        environment = os.environ | {
            name: f"{folder}:{os.environ.get(name, '')}".rstrip(":")
            for name, folder in variables.items()
        }
        root = Path(__file__).parents[2]
        return subprocess.check_output(command, env=environment, cwd=root, text=True)

    def run(source, *arguments):
        uninstalled = library.parent / "meson-uninstalled"
        flags = output("pkg-config", "--cflags", "--libs", "icefold", PKG_CONFIG_PATH=uninstalled)
        program = tmp_path / "program"
        output("cc", "-Wall", "-Werror", source, "-o", program, *shlex.split(flags))
        return output(program, *arguments, LD_LIBRARY_PATH=library)

    return run
