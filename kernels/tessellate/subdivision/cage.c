#include "kernels/tessellate/subdivision/cage.h"

#include "kernels/tessellate/subdivision/list.h"
#include "kernels/topology/weld.h"

uint64_t cage_corner_count(const CageSpec *spec) {
    return spec->face_starts ? spec->face_starts[spec->face_count] : 3ULL * spec->face_count;
}

bool cage_check(const CageSpec *spec, Error *error) {
    for (uint32_t face = 0; spec->face_starts && face < spec->face_count; face++) {
        const uint32_t corners = spec->face_starts[face + 1] - spec->face_starts[face];
        if (corners > CAGE_MAX_VALENCE) {
            return FAIL(error, ERROR_WORK_LIMIT, "face %u has %u corners; the limit is %d", face, corners,
                        CAGE_MAX_VALENCE);
        }
    }
    return true;
}

static void upload_given(Caging *caging, const CageSpec *spec, Stream *stream) {
    Arena *scratch = stream_scratch(stream);
    const size_t corners = cage_corner_count(spec);
    Level *given = &caging->given;
    *given = (Level){.vertex_count = spec->vertex_count,
                     .face_count = spec->face_count,
                     .face_size = spec->face_starts ? 0 : 3};
    if (spec->mesh) {
        given->positions = spec->mesh->positions;
        caging->corners.at =
            spec->face_starts ? spec->mesh->polygon_vertices.at : (uint32_t *)spec->mesh->triangles.at;
    }
    if (!given->positions.at) {
        UPLOAD_NEW(stream, scratch, given->positions, spec->positions, spec->vertex_count);
    }
    if (!caging->corners.at) {
        UPLOAD_NEW(stream, scratch, caging->corners, spec->corners, corners);
    }
    UPLOAD_NEW(stream, scratch, caging->creases, spec->creases, spec->crease_count);
    UPLOAD_NEW(stream, scratch, given->face_starts, spec->face_starts, spec->face_count + 1);
    given->colors = spec->made_colors;
    given->uvs = spec->made_uvs;
    if (spec->made_uvs.at && spec->face_starts) {
        SCRATCH_NEW(stream, given->uvs, corners);
        launch_list_quad_uvs(stream, (uint32_t)corners, &(QuadUvListing){spec->made_uvs, given->uvs});
    }
    UPLOAD_NEW(stream, scratch, given->colors, spec->colors, spec->vertex_count);
    UPLOAD_NEW(stream, scratch, given->uvs, spec->uvs, corners);
}

static void weld_seams(Caging *caging, Stream *stream) {
    const uint32_t vertices = caging->given.vertex_count;
    SCRATCH_NEW(stream, caging->welded, vertices);
    const ScratchMark mark = stream_mark(stream);
    SCRATCH_NEW(stream, caging->balances, vertices);
    SCRATCH_NEW(stream, caging->seam_keys, vertices);
    DEVICE_FILL(stream, caging->balances, 0, vertices);
    launch_balance_corners(stream, caging->given.face_count, caging);
    launch_choose_seam_keys(stream, vertices, caging);
    weld_vertices(stream, caging->seam_keys, vertices, caging->welded);
    stream_release(stream, mark);
}

static void count_kept(Caging *caging, Stream *stream, Arena *arena) {
    const uint32_t vertices = caging->given.vertex_count, faces = caging->given.face_count;
    SCRATCH_NEW(stream, caging->is_used, vertices);
    SCRATCH_NEW(stream, caging->vertex_numbers, vertices + 1ULL);
    SCRATCH_NEW(stream, caging->is_kept, faces);
    SCRATCH_NEW(stream, caging->kept_sides, faces);
    SCRATCH_NEW(stream, caging->face_numbers, faces + 1);
    ARENA_NEW(stream, arena, caging->first_sides, faces + 1);
    DEVICE_FILL(stream, caging->is_used, 0, vertices);
    launch_count_cage_sides(stream, faces, caging);
    stream_scan_u32(stream, caging->is_used, caging->vertex_numbers, vertices);
    stream_scan_u32(stream, caging->is_kept, caging->face_numbers, faces);
    stream_scan_u32(stream, caging->kept_sides, caging->first_sides, faces);
    Level *cage = &caging->cage;
    cage->vertex_count = cage->cage_vertex_count = stream_read_u32(stream, caging->vertex_numbers, vertices);
    cage->face_count = stream_read_u32(stream, caging->face_numbers, faces);
    cage->side_count = stream_read_u32(stream, caging->first_sides, faces);
    cage->face_size = cage->side_count == 3ULL * cage->face_count ? 3 : 0;
    caging->vertex_bits = bit_width_u32(cage->vertex_count);
}

static void write_faces(Caging *caging, Stream *stream, Arena *arena) {
    Level *cage = &caging->cage;
    ARENA_NEW(stream, arena, cage->face_starts, cage->face_count + 1);
    ARENA_NEW(stream, arena, cage->side_faces, cage->side_count);
    if (caging->given.uvs.at) {
        ARENA_NEW(stream, arena, cage->uvs, cage->side_count);
    }
    SCRATCH_NEW(stream, caging->side_numbers, cage->side_count);
    SCRATCH_NEW(stream, caging->vertex_keys, cage->side_count);
    SCRATCH_NEW(stream, caging->edge_keys, cage->side_count);
    DEVICE_FILL(stream, cage->face_starts, 0, 1);
    launch_write_cage_faces(stream, caging->given.face_count, caging);
}

static void link_vertices(Caging *caging, Stream *stream, Arena *arena) {
    Level *cage = &caging->cage;
    ARENA_NEW(stream, arena, cage->sides, cage->side_count);
    ARENA_NEW(stream, arena, cage->vertex_sides, cage->vertex_count);
    const ScratchMark mark = stream_mark(stream);
    SCRATCH_NEW(stream, caging->sorted_vertex_keys, cage->side_count);
    SCRATCH_NEW(stream, caging->sides_by_vertex, cage->side_count);
    stream_sort_u32(stream, caging->vertex_keys, caging->side_numbers, caging->sorted_vertex_keys,
                    caging->sides_by_vertex, cage->side_count, caging->vertex_bits);
    launch_link_cage_vertices(stream, cage->side_count, caging);
    stream_release(stream, mark);
}

static void link_edges(Caging *caging, Stream *stream, Arena *arena) {
    Level *cage = &caging->cage;
    SCRATCH_NEW(stream, caging->sorted_edge_keys, cage->side_count);
    SCRATCH_NEW(stream, caging->sides_by_edge, cage->side_count);
    SCRATCH_NEW(stream, caging->opens_edge, cage->side_count);
    SCRATCH_NEW(stream, caging->edges_before, cage->side_count + 1ULL);
    stream_sort_u64(stream, caging->edge_keys, caging->side_numbers, caging->sorted_edge_keys,
                    caging->sides_by_edge, cage->side_count, 2 * caging->vertex_bits);
    launch_mark_cage_edges(stream, cage->side_count, caging);
    stream_scan_u32(stream, caging->opens_edge, caging->edges_before, cage->side_count);
    cage->edge_count = stream_read_u32(stream, caging->edges_before, cage->side_count);
    ARENA_NEW(stream, arena, cage->edges, cage->edge_count);
    launch_link_cage_edges(stream, cage->side_count, caging);
}

static void write_vertices(Caging *caging, Stream *stream, Arena *arena) {
    Level *cage = &caging->cage;
    ARENA_NEW(stream, arena, cage->positions, cage->vertex_count);
    ARENA_NEW(stream, arena, cage->pinned, cage->vertex_count);
    if (caging->given.colors.at) {
        ARENA_NEW(stream, arena, cage->colors, cage->vertex_count);
    }
    launch_write_cage_vertices(stream, caging->given.vertex_count, caging);
}

static bool check_faults(const Caging *caging, const CageSpec *spec, Stream *stream, Error *error) {
    CageFaults faults;
    DOWNLOAD(stream, &faults, caging->faults, 1);
    if (!stream_ok(stream, error)) {
        return false;
    }
    if (caging->cage.face_count == 0) {
        return FAIL(error, ERROR_INVALID, "the mesh has no face with three different vertices");
    }
    if (faults.crowded_vertex != NO_FAULT) {
        return FAIL(error, ERROR_WORK_LIMIT, "too many faces meet at vertex %u; the limit is %d",
                    faults.crowded_vertex, CAGE_MAX_VALENCE);
    }
    if (faults.stray_crease != NO_FAULT) {
        const Crease *crease = &spec->creases[faults.stray_crease];
        return FAIL(error, ERROR_INVALID, "creases: row %u: no face has an edge between vertices %u and %u",
                    faults.stray_crease, crease->from, crease->to);
    }
    return true;
}

bool cage_build(Cage *cage, const CageSpec *spec, Stream *stream, Arena *arena, Error *error) {
    const ScratchMark mark = stream_mark(stream);
    Caging caging = {0};
    SCRATCH_NEW(stream, caging.faults, 1);
    DEVICE_FILL(stream, caging.faults, 0xFF, 1);
    upload_given(&caging, spec, stream);
    if (spec->weld) {
        weld_seams(&caging, stream);
    }
    count_kept(&caging, stream, arena);
    write_faces(&caging, stream, arena);
    link_vertices(&caging, stream, arena);
    link_edges(&caging, stream, arena);
    write_vertices(&caging, stream, arena);
    launch_apply_creases(stream, spec->crease_count, &caging);
    const bool ok = check_faults(&caging, spec, stream, error);
    stream_release(stream, mark);
    *cage = (Cage){.level = caging.cage, .first_sides = caging.first_sides};
    return ok;
}
