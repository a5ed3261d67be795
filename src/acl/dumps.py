"""What `acl.json` asks for: dumps of tensors. `acl.mdl` exports the calls."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

from acl.codes import gives_code
from ge._base.json_text import Maybe, expect_form
from ge._base.paths import path_of
from ge._compat.dumps.request import MODES, DumpRequest, read_folder, read_steps
from ge.error import FileError

if TYPE_CHECKING:
    from ge._base.types import Array
    from ge._compat.dumps.dumper import Dumper
    from ge._runtime.model import Model

_DUMP = {
    "dump_list": Maybe([{"model_name": Maybe(str), "layer": Maybe([str])}]),
    **dict.fromkeys(("dump_path", "dump_mode", "dump_step"), Maybe(str)),
}
_HARMLESS = ("off", "tensor")  # what dump_op_switch, dump_debug and dump_data are by default

Requests = Sequence[tuple[str, DumpRequest]]
"""Each with the name of its model, or an empty one for all models."""


class Process:
    requests: ClassVar[Requests] = ()


def _notice(text: str) -> None:
    print(f"acl: {text}", file=sys.stderr)


def read_requests(path: str | os.PathLike[str]) -> Requests:
    try:
        data = path_of(path).read_bytes()
        settings = expect_form(json.loads(data if data.strip() else "{}"), {"dump": Maybe(_DUMP)})
        dump = settings.pop("dump", None) or {}
        requests = _requests(dump) if dump.get("dump_list") else ()
    except (OSError, ValueError, RecursionError) as problem:
        raise FileError(f"cannot use {path}: {problem}") from None
    unused = [key for key, value in dump.items() if key not in _DUMP and value not in _HARMLESS]
    if unused := [*settings, *unused]:
        _notice(f"these settings in {path} have no effect on a CPU: {', '.join(unused)}")
    if dump and not requests:
        _notice(f'nothing is dumped, since {path} lists no model: "dump_list": [{{}}] means all')
    return requests


def _requests(dump: dict[str, Any]) -> Requests:
    if not dump.get("dump_path"):
        raise ValueError('"dump_list" needs a "dump_path"')
    if (mode := dump.get("dump_mode") or "output") not in MODES:
        raise ValueError(f'"dump_mode" must be one of {", ".join(MODES)}, not "{mode}"')
    folder, steps = read_folder(dump["dump_path"]), read_steps(dump.get("dump_step") or "")
    shared = DumpRequest(folder, mode, steps)
    return [
        (entry.get("model_name") or "", replace(shared, layers=entry.get("layer") or ()))
        for entry in dump["dump_list"]
    ]


@gives_code
def init_dump() -> None:
    """Nothing needs setting up."""


@gives_code
def set_dump(config_path: str | os.PathLike[str]) -> None:
    """It holds for every model's next runs, which count from 0."""
    Process.requests = read_requests(config_path)


@gives_code
def finalize_dump() -> None:
    Process.requests = ()


class Runner:
    """Runs a model, with the dumps that are asked for under any of its `names`."""

    def __init__(self, model: Model, names: Sequence[str], device: int) -> None:
        self.model_id = 0
        self._model, self._names, self._device = model, names, device
        self._latest: tuple[Requests, Dumper | None] = (), None

    def run(self, arrays: Sequence[Array], own: Requests = ()) -> list[Array]:
        """`own` requests take the place of the process's."""
        if (requests := own or Process.requests) is not self._latest[0]:
            self._latest = requests, self._dumper(requests)
        dumper = self._latest[1]
        return dumper.run(self._model, arrays) if dumper else self._model.run(arrays)

    def _dumper(self, requests: Requests) -> Dumper | None:
        if not (found := [(name, x) for name, x in requests if name in ("", *self._names)]):
            if requests:
                _notice(f'the model "{self._names[0]}" is not in dump_list, so it is not dumped')
            return None
        from ge._compat.dumps.dumper import Dumper

        (name, request), listed = found[0], [request.layers for _, request in found]
        layers = [layer for each in listed for layer in each] if all(listed) else []
        return Dumper(
            replace(request, layers=layers), self._device, name or self._names[0], self.model_id
        )
