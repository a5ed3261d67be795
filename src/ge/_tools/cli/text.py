"""Reports and warnings as a terminal shows them."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from ge.text import Generation

Report: TypeAlias = dict[str, Any]
"""What `--json` prints."""

_MOST_NAMES = 8
_CAUSES = {
    "node": "it also differs when both engines give it the same inputs",
    "rounding": "every node agrees when both engines give it the same inputs: rounding has grown",
    "fusion": "it agrees when every tensor is kept, so fusing the nodes changes it",
}


@contextmanager
def plain_warnings(prefix: str = "WARNING: ") -> Iterator[None]:
    """Print each warning as one line, without Python's file and line number."""
    with warnings.catch_warnings(action="default", category=UserWarning):
        warnings.showwarning = lambda message, *_: print(f"{prefix}{message}", file=sys.stderr)
        yield


def run_text(report: Report) -> str:
    place = f"{report['threads']} threads" if report["device"] == "cpu" else report["device"]
    lines = [report["explanation"]] if report.get("explanation") else []
    lines += [
        f"{report['kernels']} kernels on {place}, "
        f"first answer in {report['first_answer_seconds']:.2f} s"
    ]
    for kind in ("input", "output"):
        lines += (f"{kind:7}{_summary_text(each)}" for each in report[f"{kind}s"])
    lines += (f"{name:12}{_engine_text(each)}" for name, each in report.get("engines", {}).items())
    return "\n".join(lines)


def _summary_text(summary: Report) -> str:
    parts = [_tensor_text(summary)]
    if summary.get("random"):
        return f"{parts[0]}  random"
    if texts := summary.get("first"):
        parts.append(", ".join(f"{text!r:.40}" for text in texts))
    parts += (
        f"{key} {summary[key]:.6g}" for key in ("min", "mean", "max") if summary[key] is not None
    )
    return "  ".join(parts + [f"{summary['not_finite']} not finite"] * bool(summary["not_finite"]))


def _engine_text(engine: Report) -> str:
    if "error" in engine:
        return f"failed: {engine['error']}"
    text = (
        f"{engine['milliseconds']:10.4g} ms  p95 {engine['p95_milliseconds']:.4g}"
        f"  p99 {engine['p99_milliseconds']:.4g}  {engine['runs_per_second']:,.1f} runs/s"
    )
    if "agrees" in engine:
        gap = "" if engine["difference"] is None else f" (by {engine['difference']:.1e})"
        verdict = f"agrees to {engine['difference']:.1e}" if engine["agrees"] else f"DIFFERS{gap}"
        text += f"  {engine['ratio']:.2f}x our time, {verdict}"
    return text


def generation_text(text: Generation) -> str:
    return (
        f"read {len(text.prompt_tokens)} tokens at {text.prompt_tokens_per_second:,.0f} a second, "
        f"wrote {len(text.tokens)}"
        + (f" at {text.tokens_per_second:,.1f} a second" if text.tokens_per_second else "")
        + ("" if text.has_ended else ", and stopped at the limit")
    )


def check_text(report: Report) -> str:
    if report["refused"]:
        return "\n".join(_refusal_lines(report))
    if "error" in report:
        return f"{report['model']} does not run: {report['error']}"
    lines, comparison = [f"{report['model']} runs"], report["comparison"]
    if "skipped" in comparison:
        return f"{lines[0]}, but was not compared: {comparison['skipped']}"
    verdict = "agrees with" if comparison["agrees"] else "DIFFERS from"
    lines[0] += f", and {verdict} onnxruntime ({comparison['tensors']} tensors compared)"
    if first := comparison["first"]:
        lines += [
            f'first at {first["operator"]} "{first["node"]}", '
            f'whose output "{first["tensor"]}" {_gap_text(first)}',
            f"  {first['detail']}",
            f"  {_CAUSES[first['cause']]}",
        ]
    lines += (f'output "{each["tensor"]}" {_gap_text(each)}' for each in comparison["outputs"])
    return "\n".join(lines)


def _gap_text(gap: Report) -> str:
    if gap["difference"] is None:
        return "differs"
    if not gap["difference"]:
        return "is equal"
    return f"{'agrees to' if gap['agrees'] else 'differs by'} {gap['difference']:.1e}"


def _refusal_lines(report: Report) -> Iterator[str]:
    groups: dict[tuple[str, str], list[str]] = {}
    for each in report["refused"]:
        groups.setdefault((each["operator"], each["cause"]), []).append(f'"{each["node"]}"')
    yield f"{report['model']} cannot run: {len(report['refused'])} refused"
    for (operator, cause), names in groups.items():
        yield f"{operator}: {cause}"
        yield from (f"  at {name}" for name in names[:_MOST_NAMES])
        if len(names) > _MOST_NAMES:
            yield f"  and {len(names) - _MOST_NAMES} more, which --json lists"
    if count := report["partly_checked"]:
        yield f"{count} more, whose types are unknown, were checked only in part"


def file_text(report: Report) -> str:
    blocks = [{key: value for key, value in report.items() if key != "models"}, *report["models"]]
    tables = [list(_rows(block)) for block in blocks]
    width = max(len(label) for table in tables for label, _ in table)
    return "\n\n".join("\n".join(f"{label:{width}}  {x}" for label, x in table) for table in tables)


def _rows(block: Report) -> Iterator[tuple[str, str]]:
    for key, value in block.items():
        lines: Iterable[str]
        if key in ("inputs", "outputs"):
            lines = map(_tensor_text, value)
        elif key == "operators":
            lines = (f"{count:>5}  {name}" for name, count in value.items())
        elif isinstance(value, dict):
            lines = (f"{name}: {_text(each)}" for name, each in value.items())
        else:
            lines = filter(None, [_text(value)])
        for number, line in enumerate(lines):
            yield "" if number else key.replace("_", " "), line


def _tensor_text(tensor: Report) -> str:
    if container := tensor.get("container"):
        text = f"{tensor['name']}: {container} of {tensor['dtype'] or '?'}"
        if "length" in tensor:
            text += ", absent" if tensor["length"] is None else f", length {tensor['length']}"
        return text
    sizes = "..." if tensor["shape"] is None else ", ".join(map(str, tensor["shape"]))
    return f"{tensor['name']}: {tensor['dtype'] or '?'}[{sizes}]"


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:,}" if isinstance(value, int) else " ".join(str(value).split())
