"""Named arrays in a file, with nothing pickled, so that opening one can never run code."""

import tempfile
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array = NDArray[Any]
Arrays = dict[str, Array]

_SEPARATOR = "\0"


class ArrayFileError(ValueError):
    """The file is missing, damaged, or was written by another version."""


def save_arrays(file: IO[bytes], arrays: Mapping[str, Array], version: str, *, compress: bool = False) -> None:
    write = np.savez_compressed if compress else np.savez
    # The version goes last, since damage to a zip's directory can hide the members after it.
    write(file, allow_pickle=False, **arrays, version=np.array(version))


def cache_arrays(path: Path, arrays: Mapping[str, Array], version: str) -> None:
    """The file appears whole or not at all. A cache that cannot be written costs time, not results."""
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            with Path(scratch, path.name).open("wb") as file:
                save_arrays(file, arrays, version)
            Path(file.name).replace(path)


def load_arrays(file: IO[bytes] | Path, version: str) -> Arrays:
    try:
        with zipfile.ZipFile(file) as archive:
            # Read whole, so that its checksum is tested before NumPy believes its header.
            arrays = {
                name.removesuffix(".npy"): np.lib.format.read_array(BytesIO(archive.read(name)), allow_pickle=False)
                for name in archive.namelist()
            }
    except (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise ArrayFileError("The file is missing or damaged.") from error
    if str(arrays.pop("version", "")) != version:
        raise ArrayFileError("The file was written by another version of the workbench.")
    return arrays


def nest(prefix: str, arrays: Mapping[str, Array]) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def nested(prefix: str, arrays: Mapping[str, Array]) -> Arrays:
    return {name.removeprefix(f"{prefix}."): array for name, array in arrays.items() if name.startswith(f"{prefix}.")}


def pack_texts(texts: Sequence[str]) -> Array:
    return np.frombuffer("".join(text.replace(_SEPARATOR, " ") + _SEPARATOR for text in texts).encode(), np.uint8)


def unpack_texts(packed: Array) -> list[str]:
    return packed.tobytes().decode().split(_SEPARATOR)[:-1]


def pack_sparse(matrix: sparse.csr_matrix) -> Arrays:
    return {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr, "shape": np.array(matrix.shape)}


def unpack_sparse(arrays: Mapping[str, Array]) -> sparse.csr_matrix:
    return sparse.csr_matrix((arrays["data"], arrays["indices"], arrays["indptr"]), shape=tuple(arrays["shape"]))


def incidence(rows: Sequence[Sequence[int]], columns: int) -> sparse.csr_matrix:
    """A matrix with a 1 in each row's listed columns."""
    ends = np.cumsum([0, *map(len, rows)])
    indices = np.fromiter((column for row in rows for column in row), np.int32, ends[-1])
    return sparse.csr_matrix((np.ones(len(indices), np.float32), indices, ends), shape=(len(rows), columns))


def one_hot(places: Array, columns: int) -> sparse.csr_matrix:
    """A matrix with a single 1 in each row."""
    rows = len(places)
    return sparse.csr_matrix((np.ones(rows, np.float32), places, np.arange(rows + 1)), shape=(rows, columns))


def unit_rows(matrix: sparse.csr_matrix) -> sparse.csr_matrix:
    """Rows scaled to length one, so that products of them are cosines."""
    lengths = np.sqrt(np.asarray(matrix.power(2).sum(axis=1)).ravel())
    scaled = matrix.astype(np.float32)
    scaled.data /= np.repeat(np.maximum(lengths, 1e-9), np.diff(matrix.indptr)).astype(np.float32)
    return scaled


def places_in(ordered: Array, keys: Array) -> Array:
    """Where each key stands in a sorted array, or one past its end if it is not there."""
    places = np.minimum(ordered.searchsorted(keys), len(ordered) - 1)
    return np.where(ordered[places] == keys, places, len(ordered))


def factorize(values: Sequence[Any]) -> tuple[Array, list[Any]]:
    """A number for each value, and the distinct values in the order of their numbers."""
    numbers: dict[Any, int] = {}
    return np.fromiter((numbers.setdefault(v, len(numbers)) for v in values), np.int32, len(values)), list(numbers)
