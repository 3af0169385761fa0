#include "kernels/tessellate/simplify/wedges.h"

#define NONE UINT32_MAX

// Past this many at one vertex, a wedge may be listed twice, which does no harm.
enum { MOST_WEDGES_COMPARED = 16 };

static const double CREASE_COSINE = 0.5, RIDGE_COSINE = 0.1, KNIFE_COSINE = -0.4;

static bool add_wedge(WedgeMesh *mesh, Wedge wedge, Pool *pool, Error *error) {
    if (!POOL_RESERVE(pool, mesh->wedges, mesh->wedge_capacity, mesh->wedge_count + 1, error)) {
        return false;
    }
    mesh->wedges[mesh->wedge_count++] = wedge;
    return true;
}

// ---- From a surface.

static Wedge wedge_at(const Mesh *given, uint32_t triangle, uint32_t corner, uint32_t vertex, uint32_t part) {
    Wedge wedge = {vertex, part,
                   .material = given->triangle_materials ? given->triangle_materials[triangle] : NO_MATERIAL};
    wedge.color =
        given->vertex_colors ? given->vertex_colors[given->triangles[triangle].corners[corner]] : wedge.color;
    wedge.face_color = given->triangle_colors ? given->triangle_colors[triangle] : wedge.face_color;
    for (uint32_t set = 0; set < UV_SET_COUNT; set++) {
        wedge.uvs[set] =
            mesh_uv_set(given, set) ? mesh_uv_set(given, set)[3 * (size_t)triangle + corner] : wedge.uvs[set];
    }
    return wedge;
}

static bool same_color(Color a, Color b) {
    return a.r == b.r && a.g == b.g && a.b == b.b && a.a == b.a;
}

static bool same_wedge(const Wedge *a, const Wedge *b) {
    bool same = (a->fold == FOLD_KNIFE) == (b->fold == FOLD_KNIFE) && a->part == b->part &&
                a->material == b->material && same_color(a->color, b->color) &&
                same_color(a->face_color, b->face_color);
    for (uint32_t set = 0; set < UV_SET_COUNT; set++) {
        same &= a->uvs[set].x == b->uvs[set].x && a->uvs[set].y == b->uvs[set].y;
    }
    return same;
}

// `front` is the vertex's first normal that is not zero.
static Fold fold_of(Vec3 normal, Vec3 *front) {
    *front = vec3_largest(*front) > 0 ? *front : normal;
    const double cosine = vec3_largest(normal) > 0 ? plain_dot(vec3_widen(normal), vec3_widen(*front)) : 1;
    return cosine < KNIFE_COSINE    ? FOLD_KNIFE
           : cosine < RIDGE_COSINE  ? FOLD_RIDGE
           : cosine < CREASE_COSINE ? FOLD_CREASE
                                    : FOLD_NONE;
}

bool wedges_of_surface(const Surface *surface, const Mesh *given, Pool *pool, WedgeMesh *mesh, Error *error) {
    const uint32_t vertices = surface->mesh.vertex_count, count = surface->mesh.triangle_count;
    *mesh = (WedgeMesh){given,
                        pool_copy(pool, surface->mesh.positions, vertices, sizeof(Vec3), error),
                        .triangles = pool_alloc(pool, count, sizeof(Triangle), error),
                        .vertex_count = vertices,
                        .triangle_count = count,
                        .vertex_capacity = vertices};
    // Each vertex's wedges are a list, newest first.
    uint32_t *newest = pool_alloc(pool, vertices, sizeof *newest, error),
             *older = pool_alloc(pool, count, 3 * sizeof *older, error);
    Vec3 *fronts = pool_zeroed(pool, vertices, sizeof *fronts, error), normal = {0};
    if (!fronts || !mesh->positions || !mesh->triangles || !newest || !older ||
        !pool_reserve(pool, (void *)&mesh->wedges, &mesh->wedge_capacity, vertices + 1, sizeof(Wedge),
                      error)) {
        return false;
    }
    memset(newest, 0xFF, vertices * sizeof *newest);
    for (uint32_t side = 0, part = 0; side < 3 * count; side++) {
        const uint32_t source = surface->sources[side / 3],
                       vertex = surface->mesh.triangles[side / 3].corners[side % 3];
        while (part + 1 < given->part_count && source >= given->parts[part + 1].first_triangle) {
            part++;
        }
        if (side % 3 == 0) {
            const DVec3 across = surface_normal(mesh->positions, surface->mesh.triangles[side / 3]);
            normal =
                dvec3_narrow(dvec3_scale(across, 1 / max_f64(sqrt(plain_dot(across, across)), 0x1p-500)));
        }
        Wedge wedge = wedge_at(given, source, side % 3, vertex, part);
        wedge.fold = fold_of(normal, &fronts[vertex]);
        uint32_t found = newest[vertex];
        for (int tried = 1; found != NONE && !same_wedge(&mesh->wedges[found], &wedge); tried++) {
            found = tried < MOST_WEDGES_COMPARED ? older[found] : NONE;
        }
        if (!goes_on(side, error) || (found == NONE && !add_wedge(mesh, wedge, pool, error))) {
            return false;
        }
        if (found == NONE) {
            found = (uint32_t)mesh->wedge_count - 1;
            older[found] = newest[vertex];
            newest[vertex] = found;
        }
        mesh->wedges[found].fold = (uint8_t)max_u32(mesh->wedges[found].fold, wedge.fold);
        mesh->triangles[side / 3].corners[side % 3] = found;
    }
    pool_free(pool, fronts);
    pool_free(pool, older);
    pool_free(pool, newest);
    return true;
}

// ---- To a mesh.

bool wedges_sort(WedgeMesh *mesh, const uint32_t *keys, uint32_t key_count, Pool *pool, Error *error) {
    uint32_t *places = pool_zeroed(pool, key_count + 1ULL, sizeof *places, error);
    Triangle *unsorted =
        places ? pool_copy(pool, mesh->triangles, mesh->triangle_count, sizeof *unsorted, error) : NULL;
    if (!unsorted) {
        return false;
    }
    for (size_t triangle = 0; triangle < mesh->triangle_count; triangle++) {
        places[keys[triangle] + 1]++;
    }
    for (uint32_t key = 0; key < key_count; key++) {
        places[key + 1] += places[key];
    }
    for (uint32_t triangle = 0; triangle < mesh->triangle_count && goes_on(triangle, error); triangle++) {
        mesh->triangles[places[keys[triangle]]++] = unsorted[triangle];
    }
    pool_free(pool, unsorted);
    pool_free(pool, places);
    return stop_check(error);
}

static bool sort_by_part(WedgeMesh *mesh, Pool *pool, Mesh *made, Error *error) {
    const Mesh *given = mesh->given;
    uint32_t *keys = pool_alloc(pool, mesh->triangle_count, sizeof *keys, error);
    Part *parts = made->parts = keys ? pool_zeroed(pool, given->part_count, sizeof *parts, error) : NULL;
    if (!parts) {
        return false;
    }
    for (size_t triangle = 0; triangle < mesh->triangle_count; triangle++) {
        keys[triangle] = mesh->wedges[mesh->triangles[triangle].corners[0]].part;
        parts[keys[triangle]].triangle_count++;
    }
    for (uint32_t part = 0, first = 0; part < given->part_count; part++) {
        const uint32_t count = parts[part].triangle_count;
        if (count > 0) {
            parts[made->part_count++] =
                (Part){given->parts[part].name, first, count, given->parts[part].plate};
        }
        first += count;
    }
    const bool ok = made->part_count <= 1 || wedges_sort(mesh, keys, given->part_count, pool, error);
    pool_free(pool, keys);
    return ok;
}

// NULL if the given mesh has no such array. A failure clears `ok`.
static void *array_like(const void *given, size_t count, size_t size, Pool *pool, bool *ok, Error *error) {
    void *array = given && *ok ? pool_alloc(pool, count, size, error) : NULL;
    *ok &= !given || array;
    return array;
}

// Wedges share a vertex unless their colours differ. Both tables hold numbers plus 1.
static uint32_t place_wedge(const WedgeMesh *mesh, uint32_t index, uint32_t *by_vertex, uint32_t *by_wedge,
                            Mesh *made) {
    const Wedge *wedge = &mesh->wedges[index];
    const uint32_t shared = by_vertex[wedge->vertex];
    if (shared && (!made->vertex_colors || same_color(made->vertex_colors[shared - 1], wedge->color))) {
        return shared - 1;
    }
    uint32_t *number = shared ? &by_wedge[index] : &by_vertex[wedge->vertex];
    if (!*number) {
        made->positions[made->vertex_count] = mesh->positions[wedge->vertex];
        if (made->vertex_colors) {
            made->vertex_colors[made->vertex_count] = wedge->color;
        }
        *number = ++made->vertex_count;
    }
    return *number - 1;
}

bool wedges_assemble(WedgeMesh *mesh, Pool *pool, Mesh *made, Error *error) {
    const Mesh *given = mesh->given;
    const size_t count = mesh->triangle_count, most_vertices = min_u64(mesh->wedge_count, 3 * count);
    *made = (Mesh){given->origin, .triangle_count = (uint32_t)count, .up = given->up};
    bool ok = sort_by_part(mesh, pool, made, error);
    made->positions = array_like(mesh, most_vertices, sizeof(Vec3), pool, &ok, error);
    made->triangles = array_like(mesh, count, sizeof(Triangle), pool, &ok, error);
    made->vertex_colors = array_like(given->vertex_colors, most_vertices, sizeof(Color), pool, &ok, error);
    made->triangle_colors = array_like(given->triangle_colors, count, sizeof(Color), pool, &ok, error);
    made->triangle_materials =
        array_like(given->triangle_materials, count, sizeof(uint32_t), pool, &ok, error);
    for (uint32_t set = 0; set < UV_SET_COUNT; set++) {
        *(set ? &made->more_uvs[set - 1] : &made->uvs) =
            array_like(mesh_uv_set(given, set), 3 * count, sizeof(Vec2), pool, &ok, error);
    }
    uint32_t *numbers =
        ok ? pool_zeroed(pool, mesh->vertex_count + mesh->wedge_count, sizeof *numbers, error) : NULL;
    if (!numbers) {
        return false;
    }
    for (uint32_t side = 0; side < 3 * count; side++) {
        if (!goes_on(side, error)) {
            return false;
        }
        const uint32_t index = mesh->triangles[side / 3].corners[side % 3];
        const Wedge *wedge = &mesh->wedges[index];
        made->triangles[side / 3].corners[side % 3] =
            place_wedge(mesh, index, numbers, numbers + mesh->vertex_count, made);
        for (uint32_t set = 0; set < UV_SET_COUNT; set++) {
            if (mesh_uv_set(made, set)) {
                mesh_uv_set(made, set)[side] = wedge->uvs[set];
            }
        }
        if (side % 3 == 0 && made->triangle_colors) {
            made->triangle_colors[side / 3] = wedge->face_color;
        }
        if (side % 3 == 0 && made->triangle_materials) {
            made->triangle_materials[side / 3] = wedge->material;
        }
    }
    pool_free(pool, numbers);
    return mesh_finish(made, pool, error);
}

// ---- Crowded edges.

// The wedge `share` of the way from one to the other, at a new vertex.
static Wedge mix_wedges(WedgeMesh *mesh, Wedge from, Wedge to, float share) {
    const Vec3 start = mesh->positions[from.vertex];
    mesh->positions[mesh->vertex_count] =
        vec3_add_scaled(start, vec3_sub(mesh->positions[to.vertex], start), share);
    from.vertex = (uint32_t)mesh->vertex_count++;
    uint8_t *own = &from.color.r;
    const uint8_t *other = &to.color.r;
    for (size_t channel = 0; channel < sizeof(Color); channel++) {
        own[channel] = (uint8_t)rintf((float)own[channel] + (float)(other[channel] - own[channel]) * share);
    }
    for (uint32_t set = 0; set < UV_SET_COUNT; set++) {
        from.uvs[set].x += (to.uvs[set].x - from.uvs[set].x) * share;
        from.uvs[set].y += (to.uvs[set].y - from.uvs[set].y) * share;
    }
    return from;
}

// Shares differ, so that new vertices stay apart when a program welds them by position.
static float share_for(uint32_t seed, uint32_t number) {
    return 0.25F + random_unit(seed, number) / 2;
}

static bool is_crowded(const uint32_t *edges, const uint32_t *twins, uint32_t side) {
    return twins[side] != NO_TWIN && edges[side] != min_u32(side, twins[side] / 2);
}

// Makes the triangle a fan around a new vertex, with a further vertex on each crowded side. `middles` has
// those by side, for the twin to use.
static Triangle *fan_out(WedgeMesh *mesh, uint32_t triangle, const uint32_t *edges, const uint32_t *twins,
                         uint32_t *middles, Triangle *out) {
    const uint32_t *corners = mesh->triangles[triangle].corners, hub = (uint32_t)mesh->wedge_count++;
    Wedge *wedges = mesh->wedges;
    const Wedge halfway = mix_wedges(mesh, wedges[corners[0]], wedges[corners[1]], share_for(1, triangle));
    wedges[hub] = mix_wedges(mesh, halfway, wedges[corners[2]], share_for(2, triangle));
    for (uint32_t side = 3 * triangle; side < 3 * triangle + 3; side++) {
        uint32_t from = corners[side % 3];
        const uint32_t to = corners[(side + 1) % 3], twin = twins[side] / 2;
        if (is_crowded(edges, twins, side)) {
            const uint32_t middle = (uint32_t)mesh->wedge_count++;
            wedges[middle] = mix_wedges(mesh, wedges[from], wedges[to],
                                        side < twin ? share_for(3, side) : 1 - share_for(3, twin));
            middles[side] = wedges[middle].vertex = side < twin ? wedges[middle].vertex : middles[twin];
            *out++ = (Triangle){{hub, from, middle}};
            from = middle;
        }
        *out++ = (Triangle){{hub, from, to}};
    }
    return out;
}

static void unite(uint32_t *parents, uint32_t one, uint32_t other) {
    const uint32_t a = shell_root(parents, one), b = shell_root(parents, other);
    parents[max_u32(a, b)] = min_u32(a, b);
}

static uint32_t start_of(const WedgeMesh *mesh, uint32_t side) {
    return mesh->wedges[mesh->triangles[side / 3].corners[side % 3]].vertex;
}

// Two pairs of faces on one edge change partners if they would otherwise end in different shells.
static bool keep_shells_whole(const WedgeMesh *mesh, const uint32_t *edges, uint32_t *twins, Pool *pool,
                              Error *error) {
    const uint32_t count = (uint32_t)mesh->triangle_count;
    uint32_t *parents = pool_alloc(pool, count, sizeof *parents, error);
    if (!parents) {
        return false;
    }
    for (uint32_t side = 0; side < 3 * count; side++) {
        parents[side / 3] = side % 3 ? parents[side / 3] : side / 3;
        if (twins[side] / 2 < side) {
            unite(parents, side / 3, twins[side] / 6);
        }
    }
    for (uint32_t side = 0; side < 3 * count; side++) {
        const uint32_t first = edges[side];
        if (is_crowded(edges, twins, side) && twins[first] != NO_TWIN &&
            start_of(mesh, side) == start_of(mesh, first) &&
            shell_root(parents, side / 3) != shell_root(parents, first / 3)) {
            const uint32_t own = twins[side], other = twins[first];
            twins[side] = other;
            twins[first] = own;
            twins[other / 2] = 2 * side;
            twins[own / 2] = 2 * first;
            unite(parents, side / 3, first / 3);
        }
    }
    pool_free(pool, parents);
    return true;
}

bool wedges_part_crowded_edges(WedgeMesh *mesh, const uint32_t *edges, uint32_t *twins, Pool *pool,
                               Error *error) {
    if (!keep_shells_whole(mesh, edges, twins, pool, error)) {
        return false;
    }
    size_t most_added = 0; // of triangles, vertices or wedges
    for (uint32_t side = 0; side < 3 * mesh->triangle_count; side++) {
        most_added += is_crowded(edges, twins, side) ? 3 : 0;
    }
    Triangle *triangles = pool_alloc(pool, mesh->triangle_count + most_added, sizeof *triangles, error),
             *out = triangles;
    uint32_t *middles = triangles ? pool_alloc(pool, mesh->triangle_count, 3 * sizeof *middles, error) : NULL;
    if (!middles ||
        !POOL_RESERVE(pool, mesh->positions, mesh->vertex_capacity, mesh->vertex_count + most_added, error) ||
        !POOL_RESERVE(pool, mesh->wedges, mesh->wedge_capacity, mesh->wedge_count + most_added, error)) {
        return false;
    }
    for (uint32_t triangle = 0; triangle < mesh->triangle_count; triangle++) {
        const uint32_t side = 3 * triangle;
        if (is_crowded(edges, twins, side) || is_crowded(edges, twins, side + 1) ||
            is_crowded(edges, twins, side + 2)) {
            out = fan_out(mesh, triangle, edges, twins, middles, out);
        } else {
            *out++ = mesh->triangles[triangle];
        }
    }
    pool_free(pool, middles);
    mesh->triangles = triangles;
    mesh->triangle_count = (size_t)(out - triangles);
    return true;
}
