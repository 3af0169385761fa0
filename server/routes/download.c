#include "server/routes/download.h"

#include "kernels/asset/edit.h"

bool mesh_edits_given(const MeshEdits *edits) {
    return edits->kept.parts.items || edits->kept.plate.given || edits->pose.animation.given ||
           !isnan(edits->pose.time) || edits->transform.given || edits->up >= 0;
}

// A quarter turn about the third axis, in exact numbers.
static Transform turn_up(UpAxis from, UpAxis to) {
    const Transform identity = transform_identity();
    Transform turn = identity;
    turn.rows[to] = identity.rows[from];
    turn.rows[from] = dvec3_sub(dvec3(0, 0, 0), identity.rows[to]);
    return turn;
}

bool mesh_edits_apply(const MeshEdits *edits, Asset *asset, Pool *pool, Error *error) {
    bool *kept;
    Moment moment;
    if (!part_choice_find(&edits->kept, asset, false, pool, &kept, error) ||
        !pose_choice_find(&edits->pose, asset, &moment, error) ||
        (kept && !asset_keep_parts(asset, kept, pool, error)) ||
        (moment.clip != NO_CLIP && !asset_pose(asset, moment, pool, error)) ||
        (kept && !asset_drop_unused_vertices(asset, pool, error))) {
        return false;
    }
    Transform transform = edits->transform.given ? edits->transform.value : transform_identity();
    const bool turned = edits->up >= 0 && (UpAxis)edits->up != asset->mesh.up;
    if (turned) {
        const Transform turn = turn_up(asset->mesh.up, (UpAxis)edits->up);
        transform = transform_then(&transform, &turn);
        asset->mesh.up = (UpAxis)edits->up;
    }
    return !(turned || edits->transform.given) || asset_transform(asset, &transform, pool, error);
}
