"""`python detect.py detector.om frame.yuv`: finds the objects in an NV12 frame, with pyACL."""

import sys

import numpy as np

import acl

CLASSES = "red", "green", "blue"
TOP_PADDING = 32  # as in aipp.cfg
LEAST_SCORE, MOST_OVERLAP = 0.5, 0.45
ACL_MEM_MALLOC_HUGE_FIRST, ACL_MEMCPY_HOST_TO_DEVICE, ACL_MEMCPY_DEVICE_TO_HOST = 0, 1, 2


def check(ret):
    if ret != 0:
        sys.exit(f"error {ret}: {acl.get_recent_err_msg()}")


class Dataset:
    """One tensor's memory on the device."""

    def __init__(self, size):
        self.size = size
        self.pointer, ret = acl.rt.malloc(size, ACL_MEM_MALLOC_HUGE_FIRST)
        check(ret)
        self.buffer = acl.create_data_buffer(self.pointer, size)
        self.handle, ret = acl.mdl.add_dataset_buffer(acl.mdl.create_dataset(), self.buffer)
        check(ret)

    def release(self):
        check(acl.destroy_data_buffer(self.buffer))
        check(acl.mdl.destroy_dataset(self.handle))
        check(acl.rt.free(self.pointer))


def infer(model_path, frame):
    model_id, ret = acl.mdl.load_from_file(model_path)
    check(ret)
    desc = acl.mdl.create_desc()
    check(acl.mdl.get_desc(desc, model_id))
    source = Dataset(acl.mdl.get_input_size_by_index(desc, 0))
    result = Dataset(acl.mdl.get_output_size_by_index(desc, 0))
    if frame.nbytes != source.size:
        sys.exit(f"the frame has {frame.nbytes} bytes, but the model takes {source.size}")
    dims, ret = acl.mdl.get_output_dims(desc, 0)
    check(ret)
    output = np.empty(dims["dims"], np.float32)

    kind = ACL_MEMCPY_HOST_TO_DEVICE
    check(acl.rt.memcpy(source.pointer, source.size, frame.ctypes.data, frame.nbytes, kind))
    check(acl.mdl.execute(model_id, source.handle, result.handle))
    kind = ACL_MEMCPY_DEVICE_TO_HOST
    check(acl.rt.memcpy(output.ctypes.data, output.nbytes, result.pointer, result.size, kind))

    source.release()
    result.release()
    check(acl.mdl.destroy_desc(desc))
    check(acl.mdl.unload(model_id))
    return output


def overlap(one, other):
    """Intersection over union."""
    shared = np.prod(np.maximum(np.minimum(one[2:], other[2:]) - np.maximum(one[:2], other[:2]), 0))
    return shared / (np.prod(one[2:] - one[:2]) + np.prod(other[2:] - other[:2]) - shared)


def detections(output):
    """Each class's boxes in the frame's pixels, after non-maximum suppression."""
    centres, sizes, scores = np.split(output[0].T, [2, 4], axis=1)
    centres = centres - [0, TOP_PADDING]
    boxes = np.hstack([centres - sizes / 2, centres + sizes / 2])
    for name, own in zip(CLASSES, scores.T, strict=True):
        kept = []
        for cell in sorted(np.flatnonzero(own > LEAST_SCORE), key=lambda cell: -own[cell]):
            if all(overlap(boxes[cell], box) <= MOST_OVERLAP for box in kept):
                kept.append(boxes[cell])
                yield name, own[cell], boxes[cell]


if __name__ == "__main__":
    check(acl.init())
    check(acl.rt.set_device(0))
    context, ret = acl.rt.create_context(0)
    check(ret)
    for name, score, box in detections(infer(sys.argv[1], np.fromfile(sys.argv[2], np.uint8))):
        print(f"{name} {score:.2f}", *(f"{side:.0f}" for side in box))
    check(acl.rt.destroy_context(context))
    check(acl.rt.reset_device(0))
    check(acl.finalize())
