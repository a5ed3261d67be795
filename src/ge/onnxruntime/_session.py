"""`InferenceSession`."""

from __future__ import annotations

import os
import sys
import weakref
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from ge._runtime.model import Model, source_description
from ge.error import GeError
from ge.onnxruntime._binding import IOBinding
from ge.onnxruntime._errors import Fail, InvalidArgument, ModelLoadCanceled, translated
from ge.onnxruntime._loading import Loader
from ge.onnxruntime._metadata import (
    ModelMetadata,
    NodeArg,
    input_argument,
    metadata_of,
    output_argument,
)
from ge.onnxruntime._options import RunOptions, SessionOptions
from ge.onnxruntime._profiling import Profiler
from ge.onnxruntime._providers import CPU, ProviderOptions, Providers, check_providers
from ge.onnxruntime._signature import Signature, unknown_name
from ge.onnxruntime._values import OrtValue, unwrapped

if TYPE_CHECKING:
    from concurrent.futures import Executor

_Feeds: TypeAlias = Mapping[str, Any]
_Run: TypeAlias = Callable[[_Feeds], list[Any]]


class InferenceSession:
    """A compiled ONNX model. Any number of threads may run it at once."""

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: ProviderOptions | None = None,
        **kwargs: object,
    ) -> None:
        """Other keywords concern ONNX Runtime's optimisers and providers, and change no answer."""
        if not isinstance(path_or_bytes, str | bytes | os.PathLike):
            raise TypeError(f"expected a path or bytes, not {type(path_or_bytes).__name__}")
        if not isinstance(options := sess_options or SessionOptions(), SessionOptions):
            raise TypeError(f"sess_options must be SessionOptions, not {type(options).__name__}")
        check_providers(providers, provider_options)
        content = path_or_bytes if isinstance(path_or_bytes, bytes) else os.fspath(path_or_bytes)

        # Published packages read these private attributes of ONNX Runtime's session.
        self._model_path = content if isinstance(content, str) else None
        self._model_bytes = content if isinstance(content, bytes) else None
        self._providers = [CPU]
        self._provider_options: dict[str, dict[str, str]] = {CPU: {}}
        self._sess_options = options._copy()

        self._profiler = Profiler(options.profile_file_prefix) if options.enable_profiling else None
        source = content if isinstance(content, bytes) else Path(content).absolute()
        self._loader = Loader(source, self._sess_options)
        _expect_not_cancelled(options)
        self._describe(model := self._loader.model({}))
        _expect_not_cancelled(options)
        self._usual_run, self._thread_count = self._runner(model), model.threads
        self._widened_runs: dict[object, _Run] = {}
        self._executors: dict[int, Executor] = {}  # by process, since a fork leaves no threads
        if options.optimized_model_filepath:
            self._loader.save_optimized()
        if self._profiler:
            self._profiler.record_initialization()
            weakref.finalize(self, self._profiler.end)

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: _Feeds,
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """The named outputs, or all if none is named."""
        if run_options is not None and run_options.terminate:
            raise _terminated()
        try:
            results = self._usual_run(input_feed)
        except GeError as error:
            results = self._run_adapted(input_feed, error)
        if run_options is not None and run_options.terminate:
            raise _terminated()
        if not output_names or output_names == self._output_order:
            return results
        try:
            return [results[self._output_positions[name]] for name in output_names]
        except KeyError as problem:
            raise unknown_name("output", problem.args[0], self._output_order) from None

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: _Feeds,
        callback: Callable[[list[Any], Any, str], object],
        user_data: object,
        run_options: RunOptions | None = None,
    ) -> None:
        """Another thread calls back with the outputs, `user_data`, and an error's text or ""."""
        from concurrent.futures import ThreadPoolExecutor

        self._signature.expect_required(feeds := dict(input_feed))
        names = list(output_names or ())

        def work() -> None:
            try:
                results, problem = self.run(names, feeds, run_options), ""
            except Exception as error:
                results, problem = [], str(error) or type(error).__name__
            try:
                callback(results, user_data, problem)
            except Exception as error:  # nobody waits for the future, which would hide it
                sys.excepthook(type(error), error, error.__traceback__)

        if (process := os.getpid()) not in self._executors:
            self._executors.setdefault(process, ThreadPoolExecutor(self._thread_count))
        self._executors[process].submit(work)

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        feeds = {name: unwrapped(value) for name, value in input_dict_ort_values.items()}
        # A subclass's `run` may take and give anything.
        results = InferenceSession.run(self, output_names, feeds, run_options)
        ports = (self._outputs_meta[self._output_positions[x]] for x in output_names or ())
        pairs = zip(results, ports if output_names else self._outputs_meta, strict=True)
        return [OrtValue(result, port.type) for result, port in pairs]

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        iobinding._run(self, run_options)

    create_ortvalue_from_shape_and_type = staticmethod(OrtValue.ortvalue_from_shape_and_type)

    def get_inputs(self) -> list[NodeArg]:
        return list(self._inputs_meta)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._outputs_meta)

    def get_overridable_initializers(self) -> list[NodeArg]:
        return list(self._overridable_initializers)

    def get_modelmeta(self) -> ModelMetadata:
        return self._model_meta

    def get_session_options(self) -> SessionOptions:
        return self._sess_options

    def get_providers(self) -> list[str]:
        return self._providers

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return self._provider_options

    def set_providers(
        self, providers: Providers | None = None, provider_options: ProviderOptions | None = None
    ) -> None:
        check_providers(providers, provider_options)

    def enable_fallback(self) -> None:
        """There is no other provider to fall back from."""

    disable_fallback = enable_fallback

    def end_profiling(self) -> str:
        """Write the profile, and give its file's name. It is "" if there is none to write."""
        return self._profiler.end() if self._profiler else ""

    def get_profiling_start_time_ns(self) -> int:
        return self._profiler.start_time if self._profiler else 0

    def _describe(self, model: Model) -> None:
        description = source_description(model)
        symbols = {size for port in description.inputs for size in port.shape or ()}
        outputs = zip(description.outputs, model.outputs, strict=True)
        self._inputs_meta = [*map(input_argument, description.inputs)]
        self._outputs_meta = [output_argument(port, info, symbols) for port, info in outputs]
        self._overridable_initializers = [*map(input_argument, description.defaults)]
        self._model_meta, self._signature = metadata_of(description), Signature(description)
        self._output_order = [port.name for port in description.outputs]
        self._output_positions = {name: n for n, name in enumerate(self._output_order)}

    def _runner(self, model: Model) -> _Run:
        return partial(self._profiler.run, model) if self._profiler else model.run

    def _run_adapted(self, given: _Feeds, refusal: GeError) -> list[Any]:
        """Try a refused call again, if ONNX Runtime would read its feeds in another way."""
        try:
            feeds = self._signature.adapted(given)
            if shapes := self._signature.widened_scalars(feeds):
                if (key := tuple(shapes.items())) not in self._widened_runs:
                    self._widened_runs[key] = self._runner(self._loader.model(shapes))
                return self._widened_runs[key](feeds)
            if any(name not in feeds or feeds[name] is not x for name, x in given.items()):
                return self._usual_run(feeds)
        except GeError as error:
            raise translated(error, InvalidArgument) from None
        raise translated(refusal, InvalidArgument) from None


def _terminated() -> Fail:
    return Fail("the run has ended, since the terminate flag of its RunOptions is set")


def _expect_not_cancelled(options: SessionOptions) -> None:
    if options._is_cancelled:
        raise ModelLoadCanceled("loading has ended, since its cancellation flag is set")
