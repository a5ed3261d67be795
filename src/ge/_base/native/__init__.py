"""The C and C++ headers and sources, and the CMake package. The user's compiler builds them."""

from pathlib import Path

FOLDER = Path(__file__).parent
CMAKE_FOLDER = FOLDER / "cmake"
INCLUDE_FOLDERS = (FOLDER / "include", FOLDER / "include" / "ge")
RUNTIME_HEADER = FOLDER / "include" / "ge_runtime.h"


def sources() -> list[Path]:
    """The C source files of the ES base library."""
    return sorted((FOLDER / "source").glob("*.c"))
