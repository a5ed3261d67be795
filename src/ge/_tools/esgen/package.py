"""The files of a generated package, under GE's names, and its wheel."""

from __future__ import annotations

import base64
import hashlib
import io
import re
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ge._tools.esgen.c import c_function
from ge._tools.esgen.cpp import cpp_functions
from ge._tools.esgen.python import python_module
from ge._tools.esgen.signatures import CPP_KEYWORDS, Signature, why_unsupported
from ge._tools.esgen.tokens import read_text
from ge.error import InputError
from ge.graph.prototype import Prototype

_NOTICE = "/* Made by gen_esb. */\n"
_WITH_C_LINKAGE = (
    '#ifdef __cplusplus\nextern "C" {{\n#endif\n\n{}\n\n#ifdef __cplusplus\n}}\n#endif'
)
_LOG = """#include "es_operator.h"

/* Errors go to standard error and to EsGetLastError. */
#define ES_LOG_ERROR(text) EsSetLastError(text)"""
# `get_module` comes first, since importing the functions loads the plug-ins, which calls it.
_PLUGIN = '''"""Operator functions, which also appear as `ge.es.{0}`. Made by gen_esb."""

import sys


def get_module():
    return sys.modules[__name__]


from .es_{0}_ops import *
from .es_{0}_ops import __all__
'''


def package_files(
    prototypes: Sequence[Prototype],
    module: str,
    guard_prefix: str,
    history: Mapping[str, Sequence[Prototype]],
) -> dict[str, str]:
    files: dict[str, str] = {}

    def add(name: str, text: str) -> None:
        if name.endswith(".h"):
            guard = "_".join(filter(None, [guard_prefix, name.replace(".", "_"), "INCLUDED"]))
            text = f"#ifndef {guard}\n#define {guard}\n\n{text}\n\n#endif\n"
        if name in files:
            raise InputError(f"two files would be named {name}: exclude an operator")
        files[name] = _NOTICE * (not name.endswith(".py")) + text

    offered = [each for each in prototypes if not why_unsupported(each)]
    for prototype in offered:
        stem, signature = f"es_{prototype.name}", Signature(prototype, CPP_KEYWORDS)
        functions = cpp_functions(signature, history.get(prototype.name, ()))
        namespace = f"namespace ge::es {{\n\n{functions}\n\n}}  // namespace ge::es"
        add(
            f"{stem}_c.h",
            f'#include "es_log.h"\n\n{_WITH_C_LINKAGE.format(c_function(signature))}',
        )
        add(f"{stem}.cpp", _exporting(f"{stem}_c.h"))
        add(f"{stem}.h", f'#include "{stem}_c.h"\n#include "es_arguments.h"\n\n{namespace}')
        add(f"{stem}.py", python_module([prototype], is_built_in=False))
    left = [f"No function for {x.name}: {why}." for x in prototypes if (why := why_unsupported(x))]
    for ending, base in (("_c.h", "es_operator.h"), (".h", "es_arguments.h")):
        names = ["es_log.h", base, *(f"es_{each.name}{ending}" for each in offered)]
        lines = [*(f'#include "{name}"' for name in names), *(f"/* {line} */" for line in left)]
        add(f"es_{module}_ops{ending}", "\n".join(lines))
    closing = "".join(f"# {line}\n" for line in left)
    add(f"es_{module}_ops.py", python_module(offered, is_built_in=False) + closing)
    # Every header includes this one, so a build tool that watches it alone sees any change.
    digest = hashlib.sha256("".join(files.values()).encode()).hexdigest()
    add("es_log.h", f"/* {digest} */\n{_LOG}")
    return files


def _exporting(header: str) -> str:
    return f'#define ES_OPERATOR __attribute__((visibility("default")))\n#include "{header}"\n'


def wheel(module: str, functions: str) -> tuple[str, bytes]:
    """The name and the bytes of a wheel that plugs the module `functions` into `ge.es`."""
    package = f"es_{module}"
    about = f"{package}-1.0.0.dist-info"
    files = {
        f"{package}/__init__.py": _PLUGIN.format(module),
        f"{package}/{package}_ops.py": functions,
        f"{package}/py.typed": "",
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0.0\n"
        "Requires-Dist: anyge\n",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nGenerator: gen_esb\nRoot-Is-Purelib: true\n"
        "Tag: py3-none-any\n",
        f"{about}/entry_points.txt": f"[ge.es.plugins]\n{module} = {package}:get_module\n",
    }
    files[f"{about}/RECORD"] = "".join([*_records(files), f"{about}/RECORD,,\n"])
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            entry = zipfile.ZipInfo(name)  # with a fixed date
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, text, zipfile.ZIP_DEFLATED)
    return f"{package}-1.0.0-py3-none-any.whl", data.getvalue()


def _records(files: Mapping[str, str]) -> Iterable[str]:
    for name, text in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).rstrip(b"=")
        yield f"{name},sha256={digest.decode()},{len(text.encode())}\n"


def earlier_files(folder: Path, module: str) -> list[str]:
    """The operators' files that the last run for this module wrote."""
    if not (aggregate := folder / f"es_{module}_ops_c.h").is_file():
        return []
    stems = re.findall(r'^#include "(es_\w+)_c\.h"$', read_text(aggregate), re.MULTILINE)
    return [stem + ending for stem in stems for ending in ("_c.h", ".cpp", ".h", ".py")]
