"""All that the runtime asks of an operating system. `posix` serves Linux and macOS.

Generated code is the same on every system. It follows the calling convention that Linux and macOS
share, and calls the functions of `IMPORTS` by their POSIX names. `windows` translates both.
"""

import sys

if sys.platform == "win32":
    from ge._base.system import windows as _form
else:
    from ge._base.system import posix as _form

NAME = {"darwin": "macos", "win32": "windows"}.get(sys.platform, "linux")

IMPORTS = (
    "clock_gettime", "memcpy", "memmove", "memset", "pthread_cond_signal", "pthread_cond_wait",
    "pthread_mutex_lock", "pthread_mutex_unlock", "pthread_self", "sched_yield",
)  # fmt: skip

# Memory
Pages = _form.Pages
is_accessible = _form.is_accessible
memory_bytes = _form.memory_bytes

# Calls into and out of generated code
as_function = _form.as_function
address_for_code = _form.address_for_code
library_function = _form.library_function

# Threads
start_thread = _form.start_thread
prepare_waiting = _form.prepare_waiting
yield_core = _form.yield_core
ignore_broken_pipes = _form.ignore_broken_pipes
at_fork = _form.at_fork

# The machine and its files
architecture = _form.architecture
allowed_cores = _form.allowed_cores
has_dot_product = _form.has_dot_product
change_owner = _form.change_owner
