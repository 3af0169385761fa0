#include "kernels/tessellate/heightfield/stages.h"

Underside heightfield_underside(const Heightfield *field) {
    return field->spec.base == 0 ? UNDERSIDE_NONE : field->grid.has_holes ? UNDERSIDE_MIRROR : UNDERSIDE_FAN;
}

static Assembly assembly_of(const Heightfield *field) {
    return (Assembly){
        .grid = field->grid,
        .faces = field->faces,
        .underside = heightfield_underside(field),
        .floor = field->lowest - field->spec.base,
    };
}

MeshSize heightfield_mesh_size(const Heightfield *field, Stream *stream) {
    Assembly assembly = assembly_of(field);
    SCRATCH_NEW(stream, assembly.totals, 1);
    DEVICE_FILL(stream, assembly.totals, 0, 1);
    launch_heightfield_total(stream, field->face_count, &assembly);
    const uint64_t totals = stream_read_u64(stream, assembly.totals, 0);
    return (MeshSize){.kept_faces = (uint32_t)(totals >> 32), .triangles = (uint32_t)totals};
}

// Faces keep only the grade of their error, so the finished mesh is measured afresh.
static void measure(const Heightfield *field, Stream *stream, HeightfieldMesh *mesh) {
    const ScratchMark mark = stream_mark(stream);
    uint32_t patches;
    uint64_t worst[2];
    Scan scan = heightfield_plan_scan(field, stream, true, &patches);
    SCRATCH_NEW(stream, scan.worst, COUNT_OF(worst));
    DEVICE_FILL(stream, scan.worst, 0, COUNT_OF(worst));
    launch_heightfield_measure(stream, patches, &scan);
    DOWNLOAD(stream, worst, scan.worst, COUNT_OF(worst));
    stream_release(stream, mark);
    mesh->max_error = f64_of_bits(worst[0]);
    mesh->rounded_error = f64_of_bits(worst[1]);
}

static void sort_faces(Assembly *assembly, Stream *stream, uint32_t count) {
    Assembly unsorted = *assembly;
    DeviceU64 sorted_keys;
    SCRATCH_NEW(stream, assembly->order, count);
    const ScratchMark mark = stream_mark(stream);
    SCRATCH_NEW(stream, unsorted.keys, count);
    SCRATCH_NEW(stream, unsorted.order, count);
    SCRATCH_NEW(stream, sorted_keys, count);
    launch_heightfield_key_faces(stream, count, &unsorted);
    stream_sort_u64(stream, unsorted.keys, unsorted.order, sorted_keys, assembly->order, count,
                    2 * packed_point_bits(&assembly->grid));
    stream_release(stream, mark);
}

static void find_runs(Assembly *assembly, Stream *stream, uint32_t count) {
    Assembly counting = *assembly;
    SCRATCH_NEW(stream, assembly->vertex_runs, count + 1);
    SCRATCH_NEW(stream, assembly->triangle_runs, count + 1);
    const ScratchMark mark = stream_mark(stream);
    SCRATCH_NEW(stream, counting.vertex_runs, count);
    SCRATCH_NEW(stream, counting.triangle_runs, count);
    launch_heightfield_count_runs(stream, count, &counting);
    stream_scan_u32(stream, counting.vertex_runs, assembly->vertex_runs, count);
    stream_scan_u32(stream, counting.triangle_runs, assembly->triangle_runs, count);
    stream_release(stream, mark);
}

bool heightfield_assemble(const Heightfield *field, Stream *stream, bool with_vertices, HeightfieldMesh *mesh,
                          Error *error) {
    const MeshSize size = heightfield_mesh_size(field, stream);
    *mesh = (HeightfieldMesh){.origin = field->grid.origin, .triangle_count = size.triangles};
    measure(field, stream, mesh);

    Assembly assembly = assembly_of(field);
    sort_faces(&assembly, stream, field->face_count);
    find_runs(&assembly, stream, size.kept_faces);
    mesh->vertex_count = stream_read_u32(stream, assembly.vertex_runs, size.kept_faces) +
                         (assembly.underside == UNDERSIDE_FAN);

    SCRATCH_NEW(stream, assembly.edge_vertices, 4 * (size_t)field->face_count);
    SCRATCH_NEW(stream, assembly.positions, mesh->vertex_count);
    SCRATCH_NEW(stream, assembly.triangles, mesh->triangle_count);
    if (with_vertices) {
        SCRATCH_NEW(stream, assembly.vertices, mesh->vertex_count);
    }
    launch_heightfield_write_vertices(stream, size.kept_faces, &assembly);
    launch_heightfield_write_triangles(stream, size.kept_faces, &assembly);
    mesh->positions = assembly.positions;
    mesh->vertices = assembly.vertices;
    mesh->triangles = assembly.triangles;
    return stream_ok(stream, error);
}

void heightfield_flatten(const Heightfield *field, Stream *stream, double share, double width,
                         HeightfieldMesh *mesh) {
    const double lowest = field->lowest - field->spec.base;
    launch_heightfield_flatten_vertices(
        stream, mesh->vertex_count,
        &(Flattening){mesh->positions, mesh->origin.z, lowest, field->highest - lowest, share, width});
    mesh->origin.z = 0;
}
