"""`acl.rt`: devices, contexts, streams, events, callbacks and memory."""

from acl.callbacks import launch_callback, process_report, subscribe_report, unsubscribe_report
from acl.contexts import (
    create_context,
    destroy_context,
    get_context,
    get_device,
    get_device_count,
    get_run_mode,
    reset_device,
    set_context,
    set_device,
    synchronize_device,
)
from acl.memory import (
    free,
    free_host,
    get_mem_info,
    malloc,
    malloc_host,
    memcpy,
    memcpy_async,
    memset,
    memset_async,
)
from acl.streams import (
    create_event,
    create_stream,
    destroy_event,
    destroy_stream,
    event_elapsed_time,
    record_event,
    reset_event,
    stream_wait_event,
    synchronize_event,
    synchronize_stream,
)

__all__ = [
    "create_context", "create_event", "create_stream", "destroy_context", "destroy_event",
    "destroy_stream", "event_elapsed_time", "free", "free_host", "get_context", "get_device",
    "get_device_count", "get_mem_info", "get_run_mode", "launch_callback", "malloc", "malloc_host",
    "memcpy", "memcpy_async", "memset", "memset_async", "process_report", "record_event",
    "reset_device", "reset_event", "set_context", "set_device", "stream_wait_event",
    "subscribe_report", "synchronize_device", "synchronize_event", "synchronize_stream",
    "unsubscribe_report",
]  # fmt: skip
