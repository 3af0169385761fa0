#include "tests/peers/bullet_peer.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include <BulletCollision/BroadphaseCollision/btDbvtBroadphase.h>

#include "kernels/base/clock.h"

namespace {

btVector3 to_bullet(Vec3 v) {
    return {v.x, v.y, v.z};
}

} // namespace

Pair *bullet_find_pairs(const Box *boxes, uint32_t count, size_t *pair_count, double *seconds) {
    btDbvtBroadphase broadphase;
    std::vector<btBroadphaseProxy *> proxies(count);
    const auto row_of = [&proxies](const btBroadphaseProxy *proxy) {
        return static_cast<int32_t>(static_cast<btBroadphaseProxy **>(proxy->m_clientObject) -
                                    proxies.data());
    };

    const double start = clock_now();
    broadphase.m_deferedcollide = true; // one pass over the finished tree, not a query for each new box
    for (uint32_t row = 0; row < count; row++) {
        proxies[row] = broadphase.createProxy(to_bullet(boxes[row].min), to_bullet(boxes[row].max),
                                              BOX_SHAPE_PROXYTYPE, &proxies[row], -1, -1, nullptr);
    }
    broadphase.calculateOverlappingPairs(nullptr);
    *seconds = clock_now() - start;

    const btBroadphasePairArray &found = broadphase.getOverlappingPairCache()->getOverlappingPairArray();
    *pair_count = found.size();
    Pair *pairs = static_cast<Pair *>(malloc((*pair_count + 1) * sizeof *pairs));
    if (pairs) {
        for (int at = 0; at < found.size(); at++) {
            const int32_t a = row_of(found[at].m_pProxy0), b = row_of(found[at].m_pProxy1);
            pairs[at] = {std::min(a, b), std::max(a, b)};
        }
        std::sort(pairs, pairs + *pair_count, pair_precedes);
    }
    // destroyProxy would look through every pair for each box.
    for (btBroadphaseProxy *proxy : proxies) {
        btAlignedFree(proxy);
    }
    return pairs;
}
