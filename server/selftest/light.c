#include "server/selftest/case.h"

#define SMALL "/v1/render?width=45&height=34&format=npz&passes=color,radiance"
#define PATHS SMALL "&shading=path&samples=4"
#define PANORAMA \
    "&environment=[[[9,7,1],[0,0,0],[1,1,2]],[[0.2,0.1,0],[0.3,0.3,0.3],[0,1,0]]]&environment_rotation=40"
#define LIGHTS                                                                                               \
    "&lights=[{\"type\":\"sun\",\"direction\":[1,1,-2],\"size\":9},{\"type\":\"point\",\"position\":[0,0,1]" \
    "},"                                                                                                     \
    "{\"type\":\"spot\",\"position\":[2,0,3],\"direction\":[-1,0,-2],\"size\":0.3,\"intensity\":9},"         \
    "{\"type\":\"area\",\"position\":[0,-3,1],\"direction\":[0,1,0],\"intensity\":9}]"
#define GLASS "&material.transmission=1&material.roughness=0.2&ground=shadow"
#define GLOWING_METAL "&material.metallic=1&material.roughness=0.1&material.emission=0.4,0.1,0&split=parts"

// Three octahedra: one with every layer of glTF's model and a 2 x 2 texture in several slots, one partly
// clear, and a solid that absorbs.
static const char LAYERS[] =
    "{\"asset\":{\"version\":\"2.0\"},\"buffers\":[{\"byteLength\":144,"
    "\"uri\":\"data:application/octet-stream;base64,"
    "AACAPwAAAAAAAAAAAACAvwAAAAAAAAAAAAAAAAAAgD8AAAAAAAAAAAAAgL8AAAAAAAAAAAAAAAAAAIA/AAAA"
    "AAAAAAAAAIC/AACAPwAAAAAAAIC/AAAAAAAAAAAAAIA/AAAAAAAAgL8AAAA/AAAAPwAAAL8AAAC/AAIEAgEE"
    "AQMEAwAEAgAFAQIFAwEFAAMF\"}],\"bufferViews\":[{\"buffer\":0,\"byteLength\":144}],"
    "\"accessors\":[{\"bufferView\":0,\"componentType\":5126,\"count\":6,\"type\":\"VEC3\"},"
    "{\"bufferView\":0,\"byteOffset\":72,\"componentType\":5126,\"count\":6,\"type\":\"VEC2\"},"
    "{\"bufferView\":0,\"byteOffset\":120,\"componentType\":5121,\"count\":24,\"type\":\"SCALAR\"}],"
    "\"images\":[{\"uri\":\"data:application/octet-stream;base64,"
    "iVBORw0KGgoAAAANSUhEUgAAAAIAAAACCAYAAABytg0kAAAAG0lEQVR4nGP4FXXif9SJXwsYGxr+M2jtufsf"
    "AGH+CpqzclMSAAAAAElFTkSuQmCC\"}],\"textures\":[{\"source\":0}],"
    "\"materials\":[{\"pbrMetallicRoughness\":{\"metallicRoughnessTexture\":{\"index\":0},"
    "\"metallicFactor\":0.5},\"normalTexture\":{\"index\":0},\"emissiveTexture\":{\"index\":0},"
    "\"emissiveFactor\":[0.2,0,0],\"extensions\":{\"KHR_materials_clearcoat\":{\"clearcoatFactor\":1},"
    "\"KHR_materials_sheen\":{\"sheenColorFactor\":[0,0,1],\"sheenRoughnessFactor\":0.5}}},"
    "{\"pbrMetallicRoughness\":{\"baseColorTexture\":{\"index\":0}},\"alphaMode\":\"BLEND\"},"
    "{\"pbrMetallicRoughness\":{\"metallicFactor\":0,\"roughnessFactor\":0},"
    "\"extensions\":{\"KHR_materials_transmission\":{\"transmissionFactor\":1},"
    "\"KHR_materials_volume\":{\"thicknessFactor\":1,\"attenuationDistance\":1,\"attenuationColor\":[0.2,"
    "0.9,0.5]}}}],\"meshes\":[{\"primitives\":[{\"attributes\":{\"POSITION\":0,\"NORMAL\":0,"
    "\"TEXCOORD_0\":1},\"indices\":2,\"material\":0}]},{\"primitives\":[{\"attributes\":{\"POSITION\":0,"
    "\"NORMAL\":0,\"TEXCOORD_0\":1},\"indices\":2,\"material\":1}]},"
    "{\"primitives\":[{\"attributes\":{\"POSITION\":0,\"NORMAL\":0,\"TEXCOORD_0\":1},\"indices\":2,"
    "\"material\":2}]}],\"nodes\":[{\"mesh\":0},{\"mesh\":1,\"translation\":[2,0,0]},{\"mesh\":2,"
    "\"translation\":[0,0,2]}],\"scenes\":[{\"nodes\":[0,1,2]}]}";

static const SelftestRequest REQUESTS[] = {
    {.target = PATHS "&ground=shadow", .write_body = selftest_write_ring},
    {.target = PATHS GLASS PANORAMA "&background=environment&bounces=14", .write_body = selftest_write_ring},
    {.target = PATHS GLOWING_METAL LIGHTS "&denoise=false&camera.aperture=0.3",
     .write_body = selftest_write_ring},
    {.target = PATHS "&environment=ffffff&edges=wireframe&seed=7", .write_body = selftest_write_ring},
    {.target = SMALL ",albedo,shading_normal,uv,depth,alpha&shading=path&samples=4", .text = LAYERS},
    {.target = SMALL ",triangle&ground=shadow&background=transparent", .text = LAYERS},
    {.target = SMALL GLASS PANORAMA "&samples=6&edges=outline", .write_body = selftest_write_ring},
    {.target = SMALL GLASS "&samples=6&camera.aperture=0.3&background=environment",
     .write_body = selftest_write_ring},
    {.target = SMALL GLOWING_METAL LIGHTS "&samples=6&camera.aperture=0.3",
     .write_body = selftest_write_ring},
    {.target = SMALL "&exposure=1&tone=neutral&background=[[0,0.5],[1,0.2]]",
     .write_body = selftest_write_ring},
    {.target = "/v1/render?width=45&height=34&format=exr&shading=flat&material.texture=[[0.1,1]]",
     .text = LAYERS},
    {0},
};
static const SelftestCase LIGHT = {"light", REQUESTS};
REGISTER_SELFTEST(LIGHT);
