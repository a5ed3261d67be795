// `detect detector.om frame.yuv`: finds the objects in an NV12 frame, with acl.h and no Python.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <vector>

#include "acl/acl.h"

const char *const classes[] = {"red", "green", "blue"};
const float top_padding = 32; // as in aipp.cfg
const float least_score = 0.5f, most_overlap = 0.45f;

// The library has logged the reason.
void Check(aclError code) {
    if (code != ACL_SUCCESS) std::exit(1);
}

// One tensor's memory on the device.
struct Dataset {
    size_t size;
    void *memory = nullptr;
    aclmdlDataset *handle = aclmdlCreateDataset();

    explicit Dataset(size_t bytes) : size(bytes) {
        Check(aclrtMalloc(&memory, size, ACL_MEM_MALLOC_HUGE_FIRST));
        Check(aclmdlAddDatasetBuffer(handle, aclCreateDataBuffer(memory, size)));
    }
    Dataset(const Dataset &) = delete;

    ~Dataset() {
        aclDestroyDataBuffer(aclmdlGetDatasetBuffer(handle, 0));
        aclmdlDestroyDataset(handle);
        aclrtFree(memory);
    }
};

std::vector<float> Infer(const char *model_path, const std::vector<char> &frame) {
    uint32_t model;
    aclmdlDesc *desc = aclmdlCreateDesc();
    Check(aclmdlLoadFromFile(model_path, &model));
    Check(aclmdlGetDesc(desc, model));
    Dataset source(aclmdlGetInputSizeByIndex(desc, 0)), result(aclmdlGetOutputSizeByIndex(desc, 0));
    if (frame.size() != source.size) {
        std::fprintf(stderr, "the frame has %zu bytes, but the model takes %zu\n", frame.size(),
                     source.size);
        std::exit(1);
    }
    std::vector<float> output(result.size / sizeof(float));

    Check(aclrtMemcpy(source.memory, source.size, frame.data(), frame.size(),
                      ACL_MEMCPY_HOST_TO_DEVICE));
    Check(aclmdlExecute(model, source.handle, result.handle));
    Check(aclrtMemcpy(output.data(), result.size, result.memory, result.size,
                      ACL_MEMCPY_DEVICE_TO_HOST));

    Check(aclmdlDestroyDesc(desc));
    Check(aclmdlUnload(model));
    return output;
}

struct Box {
    float score, left, top, right, bottom;

    float Area() const { return std::max(right - left, 0.f) * std::max(bottom - top, 0.f); }

    // Intersection over union.
    float Overlap(const Box &other) const {
        const Box shared = {0, std::max(left, other.left), std::max(top, other.top),
                            std::min(right, other.right), std::min(bottom, other.bottom)};
        return shared.Area() / (Area() + other.Area() - shared.Area());
    }
};

// One class's boxes in the frame's pixels, after non-maximum suppression. The output has a row of
// all cells for each of x, y, width and height, and then one for each class.
std::vector<Box> Detections(const std::vector<float> &output, size_t label) {
    const size_t cells = output.size() / (4 + std::end(classes) - std::begin(classes));
    std::vector<Box> found, kept;
    for (const float *cell = output.data(); cell < output.data() + cells; cell++) {
        const float x = cell[0], y = cell[cells] - top_padding, score = cell[(4 + label) * cells];
        const float across = cell[2 * cells] / 2, down = cell[3 * cells] / 2;
        if (score > least_score)
            found.push_back({score, x - across, y - down, x + across, y + down});
    }
    std::stable_sort(found.begin(), found.end(), [](Box a, Box b) { return a.score > b.score; });
    for (const Box &box : found)
        if (std::none_of(kept.begin(), kept.end(),
                         [&](Box x) { return box.Overlap(x) > most_overlap; }))
            kept.push_back(box);
    return kept;
}

int main(int count, char **words) {
    std::ifstream file(count == 3 ? words[2] : "", std::ios::binary);
    if (!file)
        return std::fputs("usage: detect MODEL.om FRAME.yuv, both of which exist\n", stderr), 1;
    Check(aclInit(nullptr));
    Check(aclrtSetDevice(0));
    const auto output =
        Infer(words[1], std::vector<char>(std::istreambuf_iterator<char>(file), {}));
    for (size_t label = 0; label < sizeof classes / sizeof *classes; label++)
        for (const Box &box : Detections(output, label))
            std::printf("%s %.2f %.0f %.0f %.0f %.0f\n", classes[label], box.score, box.left,
                        box.top, box.right, box.bottom);
    Check(aclrtResetDevice(0));
    Check(aclFinalize());
}
