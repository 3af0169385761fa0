#include "kernels/asset/asset.h"

Asset asset_of_mesh(const Mesh *mesh, const Asset *original) {
    Asset asset = original ? *original : (Asset){0};
    asset.mesh = *mesh;
    asset.rig = (Rig){0};
    asset.light_count = asset.warning_count = 0;
    return asset;
}
