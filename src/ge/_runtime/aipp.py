"""AIPP's picture formats, and the bytes in which dynamic AIPP's settings reach compiled code.

docs/reference/files.md has the same layout as a table.
"""

from __future__ import annotations

from enum import IntEnum

SETTINGS_INPUT = "ascend_dynamic_aipp_data"
LARGEST_SIDE, WIDEST_PADDING = 4096, 32


class InputFormat(IntEnum):
    YUV420SP_U8 = 1
    XRGB8888_U8 = 2
    RGB888_U8 = 3
    YUV400_U8 = 4

    @property
    def channels(self) -> int:
        """Of the source picture, with XRGB's unused byte."""
        return {"XRGB8888_U8": 4, "YUV400_U8": 1}.get(self.name, 3)


class AippType(IntEnum):
    """What an input has to do with AIPP, as `get_aipp_type` numbers it."""

    NONE = 0
    STATIC = 1
    DYNAMIC = 2
    SETTINGS = 3


HEADER_BYTES, PICTURE_BYTES = 64, 96


class Header(IntEnum):
    """The offsets of the settings for all pictures. Each number is a little-endian int16."""

    FORMAT = 0
    SOURCE_SIZE = 2  # width, height
    COUNT = 6  # of the pictures that have settings
    RBUV_SWAP = 8
    AX_SWAP = 10
    CONVERSION = 12  # on, nine entries by rows, three output biases, three input biases


class Picture(IntEnum):
    """The offsets within one picture's settings. The first three are four float32 each."""

    MEAN = 0
    MIN = 16
    VAR_RECI = 32
    CROP = 48  # on, left, top, width, height
    PADDING = 58  # on, top, bottom, left, right
    RESIZE = 68  # on, width and height before, width and height after


def settings_bytes(pictures: int) -> int:
    return HEADER_BYTES + PICTURE_BYTES * pictures
