// What facetd-import-dicom decodes. GDCM's own messages may quote a header, so none is passed on.
#include <gdcmPixmapReader.h>
#include <sstream>

#include "protocol/import/child/decoders.h"

static bool decode_file(Bytes file, const Decoding *decoding, ArrayList *output, Error *error) {
    std::istringstream stream(std::string(reinterpret_cast<const char *>(file.data), file.size));
    gdcm::PixmapReader reader;
    reader.SetStream(stream);
    if (!reader.Read()) {
        return false;
    }
    const gdcm::Pixmap &pixmap = reader.GetPixmap();
    const size_t size = pixmap.GetBufferLength();
    if (size > decoding->limits->max_upload) {
        return false;
    }
    char *pixels = static_cast<char *>(pool_zeroed(decoding->pool, size, 1, error));
    return pixels && pixmap.GetBuffer(pixels) &&
           array_list_add(output, array_of_bytes(bytes_of(pixels, pixmap.GetBufferLength())), decoding->pool,
                          error);
}

bool decode_dicom(const Decoding *decoding, ArrayList *output, Error *error) {
    error_set(error, ERROR_UNREADABLE, "a DICOM file's compressed pixels are truncated or damaged");
    try {
        for (size_t index = 0; index < decoding->input.count; index++) {
            if (!decode_file(bytes_of_array(&decoding->input.items[index]), decoding, output, error)) {
                return false;
            }
        }
        return true;
    } catch (const std::bad_alloc &) {
        return FAIL(error, ERROR_MEMORY_LIMIT, "out of memory");
    } catch (...) {
        return false;
    }
}

const NamedDecoder IMPORTER_DECODERS[] = {{"dicom", decode_dicom}, {}};
