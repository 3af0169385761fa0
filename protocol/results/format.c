#include "protocol/results/format.h"

const char *const FORMAT_NAMES[FORMAT_COUNT + 1] = {
    [FORMAT_JSON] = "json", [FORMAT_NPZ] = "npz",   [FORMAT_PNG] = "png", [FORMAT_ZIP] = "zip",
    [FORMAT_STL] = "stl",   [FORMAT_PLY] = "ply",   [FORMAT_OBJ] = "obj", [FORMAT_GLB] = "glb",
    [FORMAT_NPY] = "npy",   [FORMAT_SVG] = "svg",   [FORMAT_EXR] = "exr", [FORMAT_SOURCE] = "source",
    [FORMAT_JPEG] = "jpeg", [FORMAT_WEBP] = "webp",
};

const char *const FORMAT_MEDIA_TYPES[FORMAT_COUNT + 1] = {
    [FORMAT_JSON] = "application/json", [FORMAT_NPZ] = "application/x-npz",
    [FORMAT_PNG] = "image/png",         [FORMAT_ZIP] = "application/zip",
    [FORMAT_STL] = "model/stl",         [FORMAT_PLY] = "application/x-ply",
    [FORMAT_OBJ] = "model/obj",         [FORMAT_GLB] = "model/gltf-binary",
    [FORMAT_NPY] = "application/x-npy", [FORMAT_SVG] = "image/svg+xml",
    [FORMAT_EXR] = "image/x-exr",       [FORMAT_SOURCE] = "application/octet-stream",
    [FORMAT_JPEG] = "image/jpeg",       [FORMAT_WEBP] = "image/webp",
};
