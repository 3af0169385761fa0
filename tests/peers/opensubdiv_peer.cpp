#include "tests/peers/opensubdiv_peer.h"

#include <algorithm>
#include <memory>
#include <vector>

#include <opensubdiv/far/primvarRefiner.h>
#include <opensubdiv/far/topologyDescriptor.h>

#include "kernels/base/clock.h"

namespace {

namespace Far = OpenSubdiv::Far;
namespace Sdc = OpenSubdiv::Sdc;

struct Point {
    Vec3 at;

    void Clear() {
        at = {0, 0, 0};
    }

    void AddWithWeight(const Point &other, float weight) {
        at = vec3_add(at, vec3_scale(other.at, weight));
    }
};

uint32_t given_face_size(const CageSpec &cage, uint32_t face) {
    return cage.face_starts ? cage.face_starts[face + 1] - cage.face_starts[face] : 3;
}

Far::TopologyRefiner *create_refiner(const SubdivisionSpec &spec) {
    const CageSpec &cage = spec.cage;
    std::vector<int> sizes(cage.face_count), ends;
    std::vector<float> sharpnesses;
    for (uint32_t face = 0; face < cage.face_count; face++) {
        sizes[face] = int(given_face_size(cage, face));
    }
    for (uint32_t row = 0; row < cage.crease_count; row++) {
        ends.insert(ends.end(), {int(cage.creases[row].from), int(cage.creases[row].to)});
        sharpnesses.push_back(cage.creases[row].sharpness);
    }
    Far::TopologyDescriptor descriptor;
    descriptor.numVertices = int(cage.vertex_count);
    descriptor.numFaces = int(cage.face_count);
    descriptor.numVertsPerFace = sizes.data();
    descriptor.vertIndicesPerFace = reinterpret_cast<const int *>(cage.corners);
    descriptor.numCreases = int(cage.crease_count);
    descriptor.creaseVertexIndexPairs = ends.data();
    descriptor.creaseWeights = sharpnesses.data();

    Sdc::Options rules;
    rules.SetVtxBoundaryInterpolation(Sdc::Options::VTX_BOUNDARY_EDGE_ONLY);
    const Sdc::SchemeType schemes[] = {Sdc::SCHEME_CATMARK, Sdc::SCHEME_LOOP, Sdc::SCHEME_BILINEAR};
    using Factory = Far::TopologyRefinerFactory<Far::TopologyDescriptor>;
    return Factory::Create(descriptor, Factory::Options(schemes[spec.scheme], rules));
}

std::vector<Point> refine(Far::TopologyRefiner &refiner, const SubdivisionSpec &spec) {
    Far::TopologyRefiner::UniformOptions options(int(spec.levels));
    options.fullTopologyInLastLevel = spec.limit;
    refiner.RefineUniform(options);
    const Far::PrimvarRefiner interpolator(refiner);
    std::vector<Point> points(spec.cage.vertex_count);
    memcpy(points.data(), spec.cage.positions, points.size() * sizeof(Point));
    for (int level = 1; level <= int(spec.levels); level++) {
        std::vector<Point> finer(refiner.GetLevel(level).GetNumVertices());
        interpolator.Interpolate(level, points, finer);
        points.swap(finer);
    }
    if (spec.limit) {
        std::vector<Point> limits(points.size());
        interpolator.Limit(points, limits);
        points.swap(limits);
    }
    return points;
}

// Pairs off vertices, as faces are found to be the same.
struct Matching {
    const PeerSurface *theirs;
    const Triangle *triangles;
    bool loop;
    std::vector<uint32_t> counterparts;

    // Both split a face into one for each corner, in order, and with Loop then one in the middle. But
    // OpenSubdiv turns the children of a regular face: their corner `at` is our corner `at - turn`.
    bool match(uint32_t ours, uint32_t their_face, uint32_t turn, uint32_t levels_left) {
        const uint32_t size = loop ? 3 : 4;
        bool same = true;
        for (uint32_t at = 0; levels_left == 0 && at < size; at++) {
            uint32_t &counterpart = counterparts[corner(ours, at)];
            const uint32_t found = theirs->corners[size * size_t(their_face) + (at + turn) % size];
            same &= counterpart == UINT32_MAX || counterpart == found;
            counterpart = found;
        }
        for (uint32_t child = 0; levels_left > 0 && child < size; child++) {
            const uint32_t their_child = (child + turn) % size;
            same &= match(4 * ours + child, 4 * their_face + their_child, their_child, levels_left - 1);
        }
        return same && (!loop || levels_left == 0 ||
                        match(4 * ours + 3, 4 * their_face + 3, (turn + 2) % 3, levels_left - 1));
    }

    uint32_t corner(size_t face, uint32_t at) const {
        return loop ? triangles[face].corners[at] : triangles[2 * face + at / 3].corners[std::min(at, 2U)];
    }
};

} // namespace

bool opensubdiv_refine(const SubdivisionSpec *spec, Pool *pool, PeerSurface *surface, Error *error) {
    const double start = clock_now();
    const std::unique_ptr<Far::TopologyRefiner> refiner(create_refiner(*spec));
    if (!refiner) {
        return FAIL(error, ERROR_INVALID, "OpenSubdiv refused the cage");
    }
    const std::vector<Point> points = refine(*refiner, *spec);
    surface->seconds = clock_now() - start;

    const Far::TopologyLevel &last = refiner->GetLevel(int(spec->levels));
    surface->vertex_count = uint32_t(points.size());
    surface->face_count = uint32_t(last.GetNumFaces());
    surface->positions =
        static_cast<Vec3 *>(pool_copy(pool, points.data(), points.size(), sizeof(Point), error));
    surface->corners = static_cast<uint32_t *>(
        pool_copy(pool, last.GetFaceVertices(0).begin(), last.GetNumFaceVertices(), sizeof(uint32_t), error));
    return surface->positions && surface->corners;
}

double opensubdiv_distance(const PeerSurface *theirs, const SubdivisionSpec *spec, const Vec3 *positions,
                           uint32_t vertex_count, const Triangle *triangles, uint32_t triangle_count) {
    const bool loop = spec->scheme == SCHEME_LOOP;
    bool same = vertex_count == theirs->vertex_count && triangle_count == theirs->face_count * (loop ? 1 : 2);
    Matching matching = {theirs, triangles, loop, std::vector<uint32_t>(vertex_count, UINT32_MAX)};
    for (uint32_t face = 0, child = 0; same && face < spec->cage.face_count; face++) {
        const uint32_t size = given_face_size(spec->cage, face);
        for (uint32_t at = 0; !loop && at < size; at++, child++) {
            same &= matching.match(child, child, size == 4 ? at : 0, spec->levels - 1);
        }
        same &= !loop || matching.match(face, face, 0, spec->levels);
    }
    double furthest = 0;
    for (uint32_t vertex = 0; same && vertex < vertex_count; vertex++) {
        const uint32_t counterpart = matching.counterparts[vertex];
        same = counterpart != UINT32_MAX;
        const Vec3 gap = vec3_sub(positions[vertex], theirs->positions[same ? counterpart : 0]);
        same &= !std::isnan(gap.x + gap.y + gap.z);
        furthest = std::max(furthest, double(vec3_largest(gap)));
    }
    return same ? furthest : INFINITY;
}
