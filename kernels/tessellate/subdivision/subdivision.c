// Once the cage is built the size of every level is known. So the passes are all laid out first, and then run
// in slices with no download between them.
#include "kernels/tessellate/subdivision/subdivision.h"

#include "kernels/tessellate/subdivision/list.h"

// A pass's cost is that of one item, in these parts of a ray.
enum { COST_OF_RAY = 16, COST_OF_COPY = 1, COST_OF_POINT = 2, COST_OF_RING = 4 };

uint64_t subdivision_triangles(const SubdivisionSpec *spec, uint64_t sides) {
    return (spec->scheme == SCHEME_LOOP ? sides / 3 * 4 : sides * 2) << 2 * (spec->levels - 1);
}

static bool is_displaced(const SubdivisionSpec *spec) {
    return spec->displacement.formula || spec->displacement.image;
}

static bool settles(const SubdivisionSpec *spec) {
    return spec->limit && spec->scheme != SCHEME_BILINEAR;
}

static bool needs_last_sides(const SubdivisionSpec *spec) {
    return settles(spec) || is_displaced(spec);
}

size_t subdivision_estimate(const SubdivisionSpec *spec) {
    enum { CAGE_PER_CORNER = 112, CAGE_PER_VERTEX = 80 };
    const size_t corners = cage_corner_count(&spec->cage), triangles = subdivision_triangles(spec, corners);
    const size_t sides = corners << 2 * spec->levels, vertices = triangles / 2 + (corners << spec->levels);
    const size_t links = sides * (sizeof(Side) + sizeof(Edge) / 2) + vertices * sizeof(uint32_t);
    const size_t points = vertices * (sizeof(Vec3) + (cage_has_colors(&spec->cage) ? sizeof(Color) : 0));
    const size_t uvs = cage_has_uvs(&spec->cage) ? sides * sizeof(Vec2) : 0;
    const DeviceArray *image = spec->displacement.image;
    // The levels before the last add up to a third of it.
    return corners * CAGE_PER_CORNER + (size_t)spec->cage.vertex_count * CAGE_PER_VERTEX +
           (links + points + uvs) / 3 + points + uvs * 5 / 2 + triangles * sizeof(Triangle) +
           (needs_last_sides(spec) ? links + 2 * points : 0) +
           (image ? image->shape[0] * image->shape[1] * sizeof(float) : 0);
}

static void add_pass(Subdivision *subdivision, const Kernel *kernel, uint32_t *args, uint32_t count,
                     uint32_t cost) {
    subdivision->passes[subdivision->pass_count++] = (SubdivisionPass){kernel, args, count, cost};
    subdivision->cost += (uint64_t)count * cost;
}

static Level allocate_finer(const Level *coarse, Scheme scheme, bool with_sides, Stream *stream,
                            Arena *arena) {
    const bool loop = scheme == SCHEME_LOOP;
    Level fine = {
        .vertex_count = face_point(coarse, loop ? 0 : coarse->face_count),
        .edge_count = 2 * coarse->edge_count + coarse->side_count,
        .face_count = loop ? 4 * coarse->face_count : coarse->side_count,
        .side_count = 4 * coarse->side_count,
        .face_size = loop ? 3 : 4,
        .cage_vertex_count = coarse->cage_vertex_count,
        .pinned = coarse->pinned,
    };
    ARENA_NEW(stream, arena, fine.positions, fine.vertex_count);
    if (coarse->colors.at) {
        ARENA_NEW(stream, arena, fine.colors, fine.vertex_count);
    }
    if (coarse->uvs.at) {
        ARENA_NEW(stream, arena, fine.uvs, fine.side_count);
    }
    if (with_sides) {
        ARENA_NEW(stream, arena, fine.sides, fine.side_count);
        ARENA_NEW(stream, arena, fine.edges, fine.edge_count);
        ARENA_NEW(stream, arena, fine.vertex_sides, fine.vertex_count);
    }
    return fine;
}

static void plan_level(Subdivision *subdivision, Refining *refining) {
    const Level *coarse = &refining->coarse;
    uint32_t *args = &refining->first;
    if (refining->scheme != SCHEME_LOOP) {
        add_pass(subdivision, &kernel_place_face_points, args, coarse->face_count, COST_OF_POINT);
    }
    add_pass(subdivision, &kernel_place_edge_points, args, coarse->edge_count, COST_OF_POINT);
    add_pass(subdivision, &kernel_move_vertices, args, coarse->vertex_count, COST_OF_RING);
    if (refining->fine.sides.at) {
        add_pass(subdivision, &kernel_split_sides, args, coarse->side_count, COST_OF_POINT);
    }
    if (coarse->uvs.at) {
        add_pass(subdivision, &kernel_split_uvs, args, coarse->face_count, COST_OF_RING);
    }
}

static void plan_triangles(Subdivision *subdivision, Refining *last, Stream *stream, Arena *arena) {
    const uint32_t count = subdivision->triangle_count;
    ARENA_NEW(stream, arena, last->triangles, count);
    add_pass(subdivision, &kernel_write_fine_triangles, &last->first, last->coarse.side_count, COST_OF_COPY);
    subdivision->triangles = last->triangles;
    subdivision->uvs = last->fine.uvs;
    if (last->fine.uvs.at && last->scheme != SCHEME_LOOP) {
        ARENA_NEW(stream, arena, last->triangle_uvs, 3 * count);
        add_pass(subdivision, &kernel_spread_quad_uvs, &last->first, 3 * count, COST_OF_COPY);
        subdivision->uvs = last->triangle_uvs;
    }
}

static void plan_settling(Subdivision *subdivision, Scheme scheme, Level *level, Stream *stream,
                          Arena *arena) {
    Settling *settling = &subdivision->settling;
    *settling = (Settling){.scheme = scheme, .level = *level};
    ARENA_NEW(stream, arena, settling->limits, level->vertex_count);
    add_pass(subdivision, &kernel_settle_vertices, &settling->first, level->vertex_count, COST_OF_RING);
    level->positions = settling->limits;
}

static void plan_displacing(Subdivision *subdivision, const Displacement *displacement, Level *level,
                            Stream *stream, Arena *arena) {
    Displacing *displacing = &subdivision->displacing;
    *displacing = (Displacing){
        .level = *level,
        .origin = displacement->origin,
        .scale = displacement->scale,
        .midlevel = displacement->midlevel,
    };
    const DeviceArray *image = displacement->image;
    if (image) {
        displacing->height = (uint32_t)image->shape[0];
        displacing->width = (uint32_t)image->shape[1];
        const uint32_t pixels = displacing->height * displacing->width;
        ARENA_NEW(stream, arena, displacing->image, pixels);
        subdivision->flattening =
            (ImageFlattening){.image = {device_array_whole(stream, arena, image)},
                              .dtype = image->dtype,
                              .channels = image->rank == 3 ? (uint32_t)image->shape[2] : 1,
                              .values = displacing->image};
        add_pass(subdivision, &kernel_flatten_displacement, &subdivision->flattening.first, pixels,
                 COST_OF_COPY);
    } else {
        displacing->formula = *displacement->formula;
    }
    ARENA_NEW(stream, arena, displacing->displaced, level->vertex_count);
    ARENA_NEW(stream, arena, displacing->fault, 1);
    DEVICE_FILL(stream, displacing->fault, 0xFF, 1);
    add_pass(subdivision, &kernel_displace_vertices, &displacing->first, level->vertex_count,
             2 * COST_OF_RING + displacing->formula.step_count / 4);
    level->positions = displacing->displaced;
}

bool subdivision_begin(Subdivision *subdivision, const SubdivisionSpec *spec, Stream *stream, Arena *arena,
                       Error *error) {
    *subdivision = (Subdivision){0};
    if (!cage_build(&subdivision->cage, &spec->cage, stream, arena, error)) {
        return false;
    }
    Level level = subdivision->cage.level;
    subdivision->triangle_count = (uint32_t)subdivision_triangles(spec, level.side_count);
    for (uint32_t at = 0; at < spec->levels; at++) {
        const bool with_sides = at + 1 < spec->levels || needs_last_sides(spec);
        const Level fine = allocate_finer(&level, spec->scheme, with_sides, stream, arena);
        subdivision->refinings[at] = (Refining){.scheme = spec->scheme, .coarse = level, .fine = fine};
        plan_level(subdivision, &subdivision->refinings[at]);
        level = fine;
    }
    plan_triangles(subdivision, &subdivision->refinings[spec->levels - 1], stream, arena);
    if (settles(spec)) {
        plan_settling(subdivision, spec->scheme, &level, stream, arena);
    }
    if (is_displaced(spec)) {
        plan_displacing(subdivision, &spec->displacement, &level, stream, arena);
    }
    subdivision->vertex_count = level.vertex_count;
    subdivision->positions = level.positions;
    subdivision->colors = level.colors;
    return stream_ok(stream, error);
}

bool subdivision_advance(Subdivision *subdivision, Stream *stream) {
    const uint64_t until = subdivision->cost_done + (uint64_t)stream_slice(stream) * COST_OF_RAY;
    while (subdivision->pass < subdivision->pass_count && subdivision->cost_done < until) {
        const SubdivisionPass *pass = &subdivision->passes[subdivision->pass];
        const uint32_t count = (uint32_t)min_u64(pass->count - subdivision->done_in_pass,
                                                 divide_up(until - subdivision->cost_done, pass->cost));
        *pass->args = subdivision->done_in_pass;
        stream_run(stream, pass->kernel, count, pass->args);
        subdivision->cost_done += (uint64_t)count * pass->cost;
        subdivision->done_in_pass += count;
        if (subdivision->done_in_pass == pass->count) {
            subdivision->done_in_pass = 0;
            subdivision->pass++;
        }
    }
    return subdivision->pass == subdivision->pass_count;
}

bool subdivision_end(const Subdivision *subdivision, Stream *stream, Error *error) {
    const Displacing *displacing = &subdivision->displacing;
    const uint32_t vertex = displacing->fault.at ? stream_read_u32(stream, displacing->fault, 0) : NO_FAULT;
    Vec3 offset;
    if (vertex != NO_FAULT) {
        DOWNLOAD(stream, &offset, DEVICE_OFFSET(displacing->displaced, vertex), 1);
    }
    if (!stream_ok(stream, error)) {
        return false;
    }
    if (vertex != NO_FAULT) {
        const DVec3 at = dvec3_add(displacing->origin, vec3_widen(offset));
        return FAIL(error, ERROR_INVALID, "displacement: it is undefined or beyond %g at (%.9g, %.9g, %.9g)",
                    LARGEST_DISPLACED, at.x, at.y, at.z);
    }
    return true;
}
