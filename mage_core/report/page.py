"""Puts the report together."""

import base64
import functools
import hashlib
from collections.abc import Sequence
from pathlib import Path

import jinja2

from mage_core.config import files
from mage_core.errors import UserError
from mage_core.folders import storage
from mage_core.report import charts, figures
from mage_core.report.samples import sampled
from mage_core.report.subjects import subjects_of

TEMPLATES = Path(__file__).parent / "templates"
DETAILED = 24


def write_report(folders: Sequence[str | Path], out: str | Path) -> Path:
    """Writes one HTML file about runs, evaluations and ablations. It runs none of their code."""
    out = Path(out)
    if out.exists() and not _is_report(out):
        raise UserError(f"{out} already exists, and is no report. Choose another --out.")
    subjects = subjects_of([Path(folder) for folder in folders])
    script = (TEMPLATES / "browser.js").read_text("utf-8")
    with storage.reading(Path(folders[0])):
        page = _template().render(
            title=subjects[0].name if len(subjects) == 1 else f"{len(subjects)} side by side",
            summary=figures.summary(subjects),
            comparison=list(figures.side_by_side(subjects)) if len(subjects) > 1 else [],
            subjects=[
                {
                    "name": subject.name,
                    "config": files.dump(subject.config),
                    "curves": list(figures.learning_curves(subject)),
                    "sections": list(figures.results_of(subject)),
                }
                for subject in subjects[:DETAILED]
            ],
            undetailed=max(0, len(subjects) - DETAILED),
            episodes=sampled(subjects),
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    out.parent.mkdir(parents=True, exist_ok=True)
    storage.replace(out, page)
    return out


@functools.cache
def _template() -> jinja2.Template:
    jinja = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    jinja.globals["frame"] = charts
    return jinja.get_template("page.html")


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return b'<meta name="generator" content="MAGE">' in file.read(200)
