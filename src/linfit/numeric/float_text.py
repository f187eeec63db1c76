"""The shortest decimal text of floats. orjson writes it ten times as fast as `repr`."""

from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray


def serialize_array(values: NDArray[Any]) -> bytes:
    """Return the array as JSON, with null for each value that is not finite."""
    return orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)


def format_floats(values: NDArray[Any]) -> list[str]:
    """Return the text of each value, which is empty if the value is not finite."""
    return (
        serialize_array(values)[1:-1].replace(b"null", b"").decode().split(",")
        if len(values)
        else []
    )


def format_float(value: float) -> str:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).replace(b"null", b"").decode()
