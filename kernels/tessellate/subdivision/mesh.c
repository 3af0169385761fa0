#include "kernels/tessellate/subdivision/mesh.h"

#include "kernels/tessellate/subdivision/list.h"

// Which of the original's triangles a given face starts with.
static uint32_t first_triangle(const CageSpec *cage, uint32_t face) {
    return cage->face_starts ? cage->face_starts[face] - 2 * face : face;
}

static uint32_t first_corner(const CageSpec *cage, uint32_t face) {
    return cage->face_starts ? cage->face_starts[face] : 3 * face;
}

// Processors disagree on the bits of a NaN.
static Vec2 finite_uv(Vec2 uv) {
    return isfinite(uv.x) && isfinite(uv.y) ? uv : (Vec2){0, 0};
}

// A mesh has UVs for its triangles' corners. A polygon's corner finds its own by way of its vertex.
static bool gather_uvs(CageSpec *cage, const Mesh *mesh, Pool *pool, Error *error) {
    Vec2 *uvs = pool_alloc(pool, cage_corner_count(cage), sizeof *uvs, error);
    Vec2 *by_vertex = uvs ? pool_zeroed(pool, mesh->vertex_count, sizeof *by_vertex, error) : NULL;
    if (!by_vertex) {
        return false;
    }
    for (uint32_t face = 0; face < cage->face_count; face++) {
        for (size_t at = 3 * (size_t)first_triangle(cage, face); at < 3ULL * first_triangle(cage, face + 1);
             at++) {
            by_vertex[mesh->triangles[at / 3].corners[at % 3]] = finite_uv(mesh->uvs[at]);
        }
        for (uint32_t corner = first_corner(cage, face); corner < first_corner(cage, face + 1); corner++) {
            uvs[corner] = by_vertex[cage->corners[corner]];
        }
    }
    pool_free(pool, by_vertex);
    cage->uvs = uvs;
    return true;
}

void subdivision_take_faces(SubdivisionSpec *spec, const Mesh *mesh) {
    const bool polygons = mesh->polygon_count > 0 && spec->scheme != SCHEME_LOOP;
    CageSpec *cage = &spec->cage;
    cage->vertex_count = mesh->vertex_count;
    cage->positions = mesh->positions;
    cage->face_count = polygons ? mesh->polygon_count : mesh->triangle_count;
    cage->face_starts = polygons ? mesh->polygon_starts : NULL;
    cage->corners = polygons ? mesh->polygon_vertices : (const uint32_t *)mesh->triangles;
    spec->displacement.origin = mesh->origin;
}

bool subdivision_take_looks(SubdivisionSpec *spec, const DeviceMesh *mesh, Pool *pool, Error *error) {
    spec->cage.colors = mesh->host->vertex_colors;
    spec->cage.made_colors = mesh->vertex_colors;
    spec->cage.made_uvs = mesh->uvs;
    return !mesh->host->uvs || gather_uvs(&spec->cage, mesh->host, pool, error);
}

// ---- The result

DeviceU32 subdivision_list_quads(const Subdivision *subdivision, const SubdivisionSpec *spec, Stream *stream,
                                 Mesh *made) {
    QuadListing listing = {.triangles = subdivision->triangles};
    if (spec->scheme != SCHEME_LOOP) {
        made->polygon_count = subdivision->triangle_count / 2;
        SCRATCH_NEW(stream, listing.corners, 4 * (size_t)made->polygon_count);
        launch_list_quad_corners(stream, 4 * made->polygon_count, &listing);
    }
    return listing.corners;
}

const uint32_t *subdivision_first_triangles(const Subdivision *subdivision, const SubdivisionSpec *spec,
                                            Stream *stream, Pool *pool, Error *error) {
    const uint32_t count = spec->cage.face_count + 1;
    uint32_t *firsts = pool_alloc(pool, count, sizeof *firsts, error);
    if (!firsts) {
        return NULL;
    }
    DOWNLOAD(stream, firsts, subdivision->cage.first_sides, count);
    for (uint32_t face = 0; face < count; face++) {
        firsts[face] = (uint32_t)subdivision_triangles(spec, firsts[face]);
    }
    return stream_ok(stream, error) ? firsts : NULL;
}

typedef struct Dressing {
    const CageSpec *cage;
    const Mesh *original;
    const uint32_t *first_made;
    Pool *pool;
    Mesh *made;
    Error *error;
} Dressing;

static bool add_quads(const Dressing *dressing) {
    Mesh *made = dressing->made;
    made->polygon_starts =
        pool_alloc(dressing->pool, made->polygon_count + 1, sizeof(uint32_t), dressing->error);
    for (uint32_t quad = 0; made->polygon_starts && quad <= made->polygon_count; quad++) {
        made->polygon_starts[quad] = 4 * quad;
    }
    return made->polygon_starts != NULL;
}

// A part whose faces were all left out goes too.
static bool add_parts(const Dressing *dressing) {
    const Mesh *original = dressing->original;
    Mesh *made = dressing->made;
    made->parts = pool_alloc(dressing->pool, original->part_count, sizeof(Part), dressing->error);
    for (uint32_t at = 0, face = 0; made->parts && at < original->part_count; at++) {
        const Part *part = &original->parts[at];
        const uint32_t first = dressing->first_made[face];
        while (first_triangle(dressing->cage, face) < part->first_triangle + part->triangle_count) {
            face++;
        }
        if (dressing->first_made[face] > first) {
            made->parts[made->part_count++] =
                (Part){part->name, first, dressing->first_made[face] - first, part->plate};
        }
    }
    return made->parts != NULL;
}

// Gives each made triangle the four bytes that its face's first triangle has in `values`.
static void *inherit(const Dressing *dressing, const void *values) {
    uint32_t *spread =
        pool_alloc(dressing->pool, dressing->made->triangle_count, sizeof *spread, dressing->error);
    for (uint32_t face = 0; spread && face < dressing->cage->face_count; face++) {
        uint32_t value;
        memcpy(&value, (const char *)values + first_triangle(dressing->cage, face) * sizeof value,
               sizeof value);
        for (uint32_t at = dressing->first_made[face], end = dressing->first_made[face + 1]; at < end; at++) {
            spread[at] = value;
        }
    }
    return spread;
}

static bool add_face_looks(const Dressing *dressing) {
    const Mesh *original = dressing->original;
    Mesh *made = dressing->made;
    if (original->triangle_colors) {
        made->triangle_colors = inherit(dressing, original->triangle_colors);
    }
    if (original->triangle_materials) {
        made->triangle_materials = inherit(dressing, original->triangle_materials);
    }
    return !made->triangle_colors == !original->triangle_colors &&
           !made->triangle_materials == !original->triangle_materials;
}

bool subdivision_dress_mesh(const SubdivisionSpec *spec, const Mesh *original, const uint32_t *first_made,
                            Pool *pool, Mesh *made, Error *error) {
    const Dressing dressing = {&spec->cage, original, first_made, pool, made, error};
    made->up = original->up;
    return (made->polygon_count == 0 || add_quads(&dressing)) && add_parts(&dressing) &&
           add_face_looks(&dressing);
}
