"""`IOBinding`: inputs and outputs that stay attached from one run to the next."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ge.onnxruntime._errors import BadValue, InvalidArgument
from ge.onnxruntime._values import OrtValue, described, expect_cpu, unwrapped, value_at

if TYPE_CHECKING:
    from ge.onnxruntime._options import RunOptions
    from ge.onnxruntime._session import InferenceSession


class IOBinding:
    """A run reads the inputs where they lie, and copies its results into the bound buffers."""

    def __init__(self, session: InferenceSession) -> None:
        self._session = session
        self._inputs: dict[str, Any] = {}
        self._buffers: dict[str, OrtValue | None] = {}  # None if each run makes a new one
        self._results: dict[str, OrtValue] = {}

    def bind_cpu_input(self, name: str, arr_on_cpu: Any) -> None:
        self._session._signature.expect_input(name)
        self._inputs[name] = arr_on_cpu

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: Any,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        expect_cpu(device_type)
        self.bind_ortvalue_input(name, value_at(buffer_ptr, element_type, shape))

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self.bind_cpu_input(name, unwrapped(ortvalue))

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        expect_cpu(device_type)
        if buffer_ptr is None:
            self._bind_buffer(name, None)
        elif element_type is None or shape is None:
            raise BadValue(f'the buffer of output "{name}" needs an element_type and a shape')
        else:
            self._bind_buffer(name, value_at(buffer_ptr, element_type, shape))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._bind_buffer(name, ortvalue if ortvalue.is_tensor() else None)

    def get_outputs(self) -> list[OrtValue]:
        """In the order in which they were first bound."""
        pairs = self._buffers.items()
        return [buffer or self._results.get(name) or OrtValue(None) for name, buffer in pairs]

    get_outputs_as_ortvaluevector = get_outputs

    def copy_outputs_to_cpu(self) -> list[Any]:
        values = map(unwrapped, self.get_outputs())
        return [value.copy() if isinstance(value, np.ndarray) else value for value in values]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._buffers.clear()
        self._results.clear()

    def synchronize_inputs(self) -> None:
        """On a CPU nothing is ever pending."""

    synchronize_outputs = synchronize_inputs

    def _bind_buffer(self, name: str, buffer: OrtValue | None) -> None:
        self._buffers[name] = buffer
        self._results.pop(name, None)

    def _run(self, session: InferenceSession, options: RunOptions | None) -> None:
        if session is not self._session:
            raise BadValue("the IOBinding belongs to another session")
        if not self._buffers:
            raise InvalidArgument("no output is bound")
        values = session.run_with_ort_values([*self._buffers], self._inputs, options)
        results = dict(zip(self._buffers, values, strict=True))
        buffers = {name: buffer for name, buffer in self._buffers.items() if buffer}
        # A buffer may also be an input, so none is written unless all of them fit.
        for name, buffer in buffers.items():
            own, given = buffer.numpy(), results[name].numpy()
            if (own.dtype, own.shape) != (given.dtype, given.shape):
                problem = f"is {described(given)}, but its buffer is {described(own)}"
                raise InvalidArgument(f'output "{name}" {problem}')
        for name, buffer in buffers.items():
            buffer.update_inplace(results.pop(name))
        self._results = results


SessionIOBinding = IOBinding
