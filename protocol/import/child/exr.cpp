// OpenEXR, in any of its compressions.
#include <IexBaseExc.h>
#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfIO.h>
#include <ImfInputFile.h>

#include <cstring>
#include <new>
#include <string>
#include <vector>

#include "protocol/import/child/decoders.h"

extern "C" {
#include "protocol/images/image_readers.h"
}

namespace {

class MemoryStream : public Imf::IStream {
  public:
    explicit MemoryStream(Bytes bytes) : Imf::IStream("upload"), file(bytes) {
    }
    bool read(char *target, int count) override {
        if (place > file.size || (uint64_t)count > file.size - place) {
            throw Iex::InputExc("it ends too soon");
        }
        memcpy(target, file.data + place, count);
        place += count;
        return place < file.size;
    }
    uint64_t tellg() override {
        return place;
    }
    void seekg(uint64_t to) override {
        place = to;
    }

  private:
    Bytes file;
    uint64_t place = 0;
};

// R, G, B and perhaps A, of the first layer that has them; or else the only channel.
std::vector<std::string> chosen_channels(const Imf::ChannelList &channels) {
    std::set<std::string> layers;
    channels.layers(layers);
    layers.insert("");
    for (const std::string &layer : layers) {
        std::vector<std::string> names;
        for (const char *letter = "RGBA"; *letter; letter++) {
            const std::string name = (layer.empty() ? "" : layer + ".") + *letter;
            if (!channels.findChannel(name)) {
                break;
            }
            names.push_back(name);
        }
        if (names.size() >= 3) {
            return names;
        }
    }
    const bool lone = channels.begin() != channels.end() && ++channels.begin() == channels.end();
    return lone ? std::vector<std::string>{channels.begin().name()} : std::vector<std::string>{};
}

bool read_exr(const Decoding *decoding, Array *image, Error *error) {
    MemoryStream stream(bytes_of_array(decoding->input.items));
    Imf::InputFile file(stream, 0);
    const Imath::Box2i window = file.header().dataWindow();
    const std::vector<std::string> names = chosen_channels(file.header().channels());
    if (names.empty()) {
        return FAIL(error, ERROR_UNSUPPORTED,
                    "the EXR must have the channels R, G and B, or only one channel");
    }
    const size_t width = (int64_t)window.max.x - window.min.x + 1,
                 height = (int64_t)window.max.y - window.min.y + 1;
    const uint8_t *samples = image_allocate(width, height, names.size(), DTYPE_FLOAT32, decoding->limits,
                                            decoding->pool, image, error);
    if (!samples) {
        return false;
    }
    const size_t pixel = names.size() * sizeof(float);
    Imf::FrameBuffer buffer;
    for (size_t channel = 0; channel < names.size(); channel++) {
        buffer.insert(names[channel], Imf::Slice::Make(Imf::FLOAT, samples + channel * sizeof(float), window,
                                                       pixel, pixel * width));
    }
    file.setFrameBuffer(buffer);
    file.readPixels(window.min.y, window.max.y);
    return true;
}

} // namespace

bool decode_exr(const Decoding *decoding, ArrayList *output, Error *error) {
    try {
        Array image;
        return read_exr(decoding, &image, error) && array_list_add(output, image, decoding->pool, error);
    } catch (const std::bad_alloc &) {
        return FAIL(error, ERROR_MEMORY_LIMIT, "out of memory");
    } catch (const std::exception &trouble) {
        return FAIL(error, ERROR_UNREADABLE, "the EXR is damaged or truncated: %.200s", trouble.what());
    }
}
