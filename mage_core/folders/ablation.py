"""The files of an ablation: a folder for each cell and seed."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import attrs

from mage_core.folders.folder import Folder


@attrs.frozen
class AblationFolder(Folder):
    marker = "ablation.json"

    def cell(self, labels: Mapping[str, str], seed: int) -> Path:
        name = ",".join(f"{axis}={label}" for axis, label in labels.items()) or "base"
        plain = re.sub(r"[^a-z0-9_.,=-]+", "-", name.lower())[:100]
        if plain != name:
            plain += "-" + hashlib.sha256(name.encode()).hexdigest()[:8]
        return self.path / "cells" / plain / f"seed-{seed}"

    def reportable(self) -> Iterator[Path]:
        return (report.parent for report in sorted(self.path.glob("cells/*/seed-*/report.html")))
