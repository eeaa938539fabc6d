"""Finished replications, kept in a file: a line of JSON that names the run, then one line each."""

import hashlib
import json
from importlib import metadata
from pathlib import Path
from typing import Any

from plmodels.aliases import FilePath
from plmodels.errors import InputError
from plmodels.formats.atomic import replacing
from plmodels.studies.study import Record, Study

Finished = dict[int, dict[str, Record]]


def _heading(study: Study, seed: int) -> dict[str, Any]:
    return {
        "format": "plmodels-study",
        "version": 1,
        "study": study.name,
        "seed": int(seed),
        "data": study.data_digest,
        "rows": [arm.label for arm in study.arms],
    }


def cache_path(study: Study, seed: int) -> Path:
    """Where a run is kept until it ends, if the user named no file."""
    from platformdirs import user_cache_path

    run = json.dumps([_heading(study, seed), metadata.version("plmodels")])
    folder = user_cache_path("plmodels") / "studies"
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{study.name}-{hashlib.sha256(run.encode()).hexdigest()[:16]}.jsonl"


def resume(path: FilePath, study: Study, seed: int) -> Finished:
    """What the file holds, after starting it if it is new. A line that a crash cut short is dropped."""
    heading = _heading(study, seed)
    content = Path(path).read_bytes() if Path(path).exists() else b""
    if not content:
        with replacing(path) as draft:
            draft.write_text(json.dumps(heading) + "\n", encoding="ascii")
        return {}
    *lines, unfinished = content.split(b"\n")
    try:
        found, *entries = map(json.loads, lines)
        finished = {entry["replication"]: entry["records"] for entry in entries}
        if found != heading:
            raise InputError(
                f"{path} holds another run ({found['study']}, seed {found['seed']}): "
                "the study, seed and data must be the same. Name another checkpoint file."
            )
    except InputError:
        raise
    except ValueError, KeyError, TypeError:
        raise InputError(f"{path} is not a study's checkpoint, or is damaged. Name another file.") from None
    if unfinished:
        with open(path, "r+b") as file:
            file.truncate(len(content) - len(unfinished))
    return finished


def append(path: FilePath, number: int, records: dict[str, Record]) -> None:
    with open(path, "a", encoding="ascii") as file:
        file.write(json.dumps({"replication": number, "records": records}) + "\n")
