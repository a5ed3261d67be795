"""The settings of dynamic AIPP, which `acl.mdl` exports. Compiled code checks that they fit."""

from __future__ import annotations

import struct

from acl.buffers import DATASETS, item_at
from acl.codes import gives_code, gives_value, gives_values_and_code
from acl.models import MODELS
from ge._compat.device.handles import Handles, whole_number
from ge._runtime.aipp import (
    LARGEST_SIDE,
    WIDEST_PADDING,
    AippType,
    Header,
    InputFormat,
    Picture,
    settings_bytes,
)
from ge.error import InputError, UnsupportedError

_NO_INDEX = 0xFFFFFFFF
_INT16, _BYTE = range(-(2**15), 2**15), range(256)
_PLACES, _SIDES = range(LARGEST_SIDE), range(1, LARGEST_SIDE + 1)

_SETTINGS = Handles[bytearray]("set of AIPP settings")


def _whole(name: str, allowed: range, *values: float) -> list[int]:
    for value in (value for value in values if value not in allowed):
        raise InputError(f"{name} must be from {allowed[0]} to {allowed[-1]}, not {value!r}")
    return [*map(int, values)]


def _write(aipp: int, offset: int, *numbers: int) -> None:
    struct.pack_into(f"<{len(numbers)}h", _SETTINGS[aipp], offset, *numbers)


def _read(aipp: int, field: Header) -> int:
    return int(struct.unpack_from("<h", _SETTINGS[aipp], field)[0])


def _offset(aipp: int, picture: int, field: Picture) -> int:
    return settings_bytes(item_at(range(_read(aipp, Header.COUNT)), picture, "pictures")) + field


def _write_reals(aipp: int, picture: int, field: Picture, *numbers: float) -> None:
    if not all(abs(number) < 1e30 for number in numbers):
        raise InputError(f"{list(numbers)} are not all in range")
    struct.pack_into("<4f", _SETTINGS[aipp], _offset(aipp, picture, field), *numbers)


@gives_value(0)
def create_aipp(batch_size: int) -> int:
    (count,) = _whole("the batch size", range(1, 2**15), batch_size)
    _write(aipp := _SETTINGS.add(bytearray(settings_bytes(count))), Header.COUNT, count)
    for picture in range(count):
        _write_reals(aipp, picture, Picture.VAR_RECI, 1, 1, 1, 1)
    return aipp


@gives_code
def destroy_aipp(aipp: int) -> None:
    _SETTINGS.remove(aipp)


@gives_code
def set_aipp_input_format(aipp: int, input_format: int) -> None:
    if whole_number(input_format, "the format") not in [*InputFormat]:
        known = ", ".join(f"{each.value} for {each.name}" for each in InputFormat)
        raise UnsupportedError(f"format {input_format} is not supported: choose {known}")
    _write(aipp, Header.FORMAT, input_format)


@gives_code
def set_aipp_src_image_size(aipp: int, width: int, height: int) -> None:
    _write(aipp, Header.SOURCE_SIZE, *_whole("each side", _SIDES, width, height))


@gives_code
def set_aipp_csc_params(aipp: int, switch: int, *numbers: int) -> None:
    """The matrix's nine entries by rows, three output biases, and three input biases."""
    if len(numbers) != 15:
        raise InputError(f"expected nine entries and six biases, not {len(numbers)} numbers")
    matrix, biases = _whole("an entry", _INT16, *numbers[:9]), _whole("a bias", _BYTE, *numbers[9:])
    _write(aipp, Header.CONVERSION, bool(switch), *matrix, *biases)


@gives_code
def set_aipp_rbuv_swap_switch(aipp: int, switch: int) -> None:
    _write(aipp, Header.RBUV_SWAP, bool(switch))


@gives_code
def set_aipp_ax_swap_switch(aipp: int, switch: int) -> None:
    _write(aipp, Header.AX_SWAP, bool(switch))


@gives_code
def set_aipp_crop_params(
    aipp: int, switch: int, left: int, top: int, width: int, height: int, batch_index: int
) -> None:
    numbers = [0]
    if switch:
        start = _whole("the start", _PLACES, left, top)
        numbers = [1, *start, *_whole("each side", _SIDES, width, height)]
    _write(aipp, _offset(aipp, batch_index, Picture.CROP), *numbers)


@gives_code
def set_aipp_padding_params(
    aipp: int, switch: int, top: int, bottom: int, left: int, right: int, batch_index: int
) -> None:
    sizes = _whole("padding", range(WIDEST_PADDING + 1), top, bottom, left, right) if switch else []
    _write(aipp, _offset(aipp, batch_index, Picture.PADDING), bool(switch), *sizes)


@gives_code
def set_aipp_scf_params(
    aipp: int,
    switch: int,
    input_width: int,
    input_height: int,
    output_width: int,
    output_height: int,
    batch_index: int,
) -> None:
    """Resizing, which follows the crop."""
    sides = input_width, input_height, output_width, output_height
    sizes = _whole("each side", _SIDES, *sides) if switch else []
    _write(aipp, _offset(aipp, batch_index, Picture.RESIZE), bool(switch), *sizes)


@gives_code
def set_aipp_dtc_pixel_mean(
    aipp: int, chn0: float, chn1: float, chn2: float, chn3: float, batch_index: int
) -> None:
    _write_reals(aipp, batch_index, Picture.MEAN, chn0, chn1, chn2, chn3)


@gives_code
def set_aipp_dtc_pixel_min(
    aipp: int, chn0: float, chn1: float, chn2: float, chn3: float, batch_index: int
) -> None:
    _write_reals(aipp, batch_index, Picture.MIN, chn0, chn1, chn2, chn3)


@gives_code
def set_aipp_pixel_var_reci(
    aipp: int, chn0: float, chn1: float, chn2: float, chn3: float, batch_index: int
) -> None:
    _write_reals(aipp, batch_index, Picture.VAR_RECI, chn0, chn1, chn2, chn3)


@gives_code
def set_input_aipp(model_id: int, dataset: int, index: int, aipp: int) -> None:
    """Copy the settings into the added input, whose index this is."""
    _copy_settings(model_id, dataset, index, aipp)


@gives_code
def set_aipp_by_input_index(model_id: int, dataset: int, index: int, aipp: int) -> None:
    """The same, by the index of the picture."""
    picture = item_at(MODELS[model_id].inputs, index, "inputs")
    if picture.aipp != AippType.DYNAMIC:
        raise InputError(f'input "{picture.name}" has no dynamic AIPP')
    _copy_settings(model_id, dataset, picture.settings, aipp)


def _copy_settings(model_id: int, dataset: int, index: int, aipp: int) -> None:
    target = item_at(MODELS[model_id].inputs, index, "inputs")
    if target.aipp != AippType.SETTINGS:
        raise InputError(f'input "{target.name}" is not the one for the settings of dynamic AIPP')
    if not (_read(aipp, Header.FORMAT) and _read(aipp, Header.SOURCE_SIZE)):
        raise InputError("call set_aipp_input_format and set_aipp_src_image_size first")
    DATASETS[dataset].write(index, bytes(_SETTINGS[aipp][: target.size]), f'input "{target.name}"')


@gives_values_and_code(0, _NO_INDEX)
def get_aipp_type(model_id: int, index: int) -> tuple[int, int]:
    """The kind, and for dynamic AIPP the index of the input that takes its settings."""
    found = item_at(MODELS[model_id].inputs, index, "inputs")
    return int(found.aipp), found.settings if found.aipp == AippType.DYNAMIC else _NO_INDEX
