"""Lets DiscoPoP's explorer read sources that are not UTF-8, on which it would crash."""

import builtins
from typing import IO, Any, Optional

_open = builtins.open


def _tolerant_open(
    file: Any,
    mode: str = "r",
    buffering: int = -1,
    encoding: Optional[str] = None,
    errors: Optional[str] = None,
    *args: Any,
    **kwargs: Any,
) -> IO[Any]:
    if errors is None and "b" not in mode:
        errors = "surrogateescape"
    return _open(file, mode, buffering, encoding, errors, *args, **kwargs)


builtins.open = _tolerant_open
