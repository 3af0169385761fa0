#include "protocol/mesh/gltf/compression.h"
#include "protocol/mesh/gltf/scene.h"
#include "protocol/mesh/readers.h"

bool gltf_read(const MeshSource *source, MeshBuilder *builder) {
    Gltf gltf;
    GltfScene scene = {.gltf = &gltf};
    builder->asset.unit = "meter";
    return gltf_open(source, builder, &gltf) && gltf_decompress(&gltf) && gltf_read_nodes(&scene) &&
           gltf_place_meshes(&scene) && gltf_read_animations(&scene) && gltf_read_lights(&scene) &&
           gltf_read_materials(&scene);
}
