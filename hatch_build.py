"""Hatchling, with a hook that trains the built-in model into each wheel, so that users need not wait for it.

An editable install is left without it, and trains the model on first use.
"""

import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

from hatchling.build import *  # noqa: F403 - this module is the build backend
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_ROOT = Path(__file__).parent
_TRAIN = "import pathlib, sys; from sortal.model.builtin import save_built_in; save_built_in(pathlib.Path(sys.argv[1]))"


def get_requires_for_build_wheel(config_settings: Any = None) -> list[str]:
    """Training needs Sortal's own dependencies."""
    return list(tomllib.loads((_ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"])


class BuiltInModel(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        self._scratch = tempfile.TemporaryDirectory()
        environment = os.environ | {"NUMBA_CACHE_DIR": self._scratch.name}
        subprocess.run(
            [sys.executable, "-Bc", _TRAIN, self._scratch.name], cwd=_ROOT / "src", env=environment, check=True
        )
        for model in Path(self._scratch.name).glob("*.sortal"):
            build_data["force_include"][str(model)] = f"sortal/model/{model.name}"
