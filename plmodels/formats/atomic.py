"""Write a file completely or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from plmodels.aliases import FilePath
from plmodels.errors import InputError


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a temporary path with the same file name; it takes the place of `path` if the block succeeds.

    A missing folder or a full disk becomes an `InputError`, and leaves an earlier file as it was.
    """
    try:
        if Path(path).exists() and not Path(path).is_file():  # a rename would destroy a device or a pipe
            yield Path(path)
            return
        target = Path(path).resolve()
        with TemporaryDirectory(prefix=".plmodels-", dir=target.parent) as folder:
            draft = Path(folder, Path(path).name)
            yield draft
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
