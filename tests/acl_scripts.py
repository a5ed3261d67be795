"""What pyACL scripts do around a run, for the tests of `acl`."""

import numpy as np

import acl
from acl import mdl, rt, util


def loaded(path):
    """The model's id and its description."""
    (model, ret), desc = mdl.load_from_file(str(path)), mdl.create_desc()
    assert model and ret == mdl.get_desc(desc, model) == 0, acl.get_recent_err_msg()
    return model, desc


def sizes_of(desc, side):
    count = getattr(mdl, f"get_num_{side}s")(desc)
    return [getattr(mdl, f"get_{side}_size_by_index")(desc, n) for n in range(count)]


def dataset(*contents):
    """A buffer with each array's bytes, and one of each size."""
    handle = mdl.create_dataset()
    for each in contents:
        size = each if isinstance(each, int) else each.nbytes
        pointer = rt.malloc(size, 2)[0] if size else 0
        if not isinstance(each, int):
            assert rt.memcpy(pointer, size, util.bytes_to_ptr(each.tobytes()), size, 1) == 0
        assert mdl.add_dataset_buffer(handle, acl.create_data_buffer(pointer, size)) == (handle, 0)
    return handle


def address(handle, index=0):
    return acl.get_data_buffer_addr(mdl.get_dataset_buffer(handle, index))


def read(handle, index=0, dtype=np.float32):
    size = acl.get_data_buffer_size(mdl.get_dataset_buffer(handle, index))
    return np.frombuffer(util.ptr_to_bytes(address(handle, index), size), dtype).tolist()


def fails(code, text):
    message = acl.get_recent_err_msg()
    assert code != 0 and text in message, message
