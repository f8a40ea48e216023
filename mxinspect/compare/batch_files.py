"""Batches on disk. A search reads its inputs many times, and a generator gives them only once."""

import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mxinspect.compare.batches import Batch
from mxinspect.errors import RunFailed


class BatchFiles:
    """Lives in a private temporary folder, which both the caller and the worker read."""

    def __init__(self, folder: str) -> None:
        self._folder, self._count = Path(folder), 0

    def add(self, batch: Batch) -> int:
        """Returns the batch's number."""
        self.put("batch", self._count, batch)
        self._count += 1
        return self._count - 1

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Batch]:
        return (self.get("batch", number) for number in range(self._count))

    def put(self, kind: str, number: int, value: object) -> None:
        try:
            (self._folder / f"{kind}-{number}").write_bytes(pickle.dumps(value))
        except OSError as error:
            raise RunFailed(
                f"{self._folder}: the batches could not be kept there: {error.strerror}."
            ) from None

    def get(self, kind: str, number: int) -> Any:
        return pickle.loads((self._folder / f"{kind}-{number}").read_bytes())
