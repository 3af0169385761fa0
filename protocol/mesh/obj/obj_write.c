// Wavefront OBJ, with polygons, parts, vertex colours and texture coordinates. Numbers read back exactly.
#include "protocol/mesh/writers.h"
#include "protocol/text/number.h"

enum { LINE_SIZE = 8 * NUMBER_TEXT_SIZE };

static char *append_float(char *end, float value) {
    *end = ' ';
    return number_write_f32(end + 1, value);
}

static void end_line(Output *output, char *line, char *end) {
    *end++ = '\n';
    output_write(output, line, end - line);
}

static void write_vertex(const Mesh *mesh, uint32_t vertex, Output *output) {
    char line[LINE_SIZE], *end = stpcpy(line, "v");
    const DVec3 position = mesh_world_position(mesh, vertex);
    for (int axis = 0; axis < 3; axis++) {
        const double value = dvec3_axis(position, axis);
        *end++ = ' ';
        end = dvec3_axis(mesh->origin, axis) == 0 ? number_write_f32(end, (float)value)
                                                  : number_write_f64(end, value);
    }
    if (mesh->vertex_colors && mesh->vertex_colors[vertex].a > 0) {
        const Color color = mesh->vertex_colors[vertex];
        end = append_float(append_float(append_float(end, color.r / 255.0F), color.g / 255.0F),
                           color.b / 255.0F);
    }
    end_line(output, line, end);
}

// The "vt" line that each vertex used last, so that only seams write a vertex's coordinates again.
typedef struct WrittenUvs {
    struct WrittenUv {
        Vec2 uv;
        uint32_t number; // from 1
    } * by_vertex;
    uint32_t count;
} WrittenUvs;

static void write_uvs(const Mesh *mesh, Face face, WrittenUvs *written, Output *output) {
    for (size_t corner = 3ULL * face.first_triangle; corner < 3ULL * (face.first_triangle + face.count - 2);
         corner++) {
        const Vec2 uv = mesh->uvs[corner];
        struct WrittenUv *last = &written->by_vertex[mesh->triangles[corner / 3].corners[corner % 3]];
        if (last->number == 0 || last->uv.x != uv.x || last->uv.y != uv.y) {
            *last = (struct WrittenUv){uv, ++written->count};
            char line[LINE_SIZE];
            end_line(output, line, append_float(append_float(stpcpy(line, "vt"), uv.x), uv.y));
        }
    }
}

static void write_face(Face face, const WrittenUvs *written, Output *output) {
    char line[LINE_SIZE], *end = stpcpy(line, "f");
    for (uint32_t corner = 0; corner < face.count; corner++) {
        if (end - line > LINE_SIZE / 2) {
            output_write(output, line, end - line);
            end = line;
        }
        *end++ = ' ';
        end = number_write_i64(end, face.vertices[corner] + 1LL);
        if (written->by_vertex) {
            *end++ = '/';
            end = number_write_i64(end, written->by_vertex[face.vertices[corner]].number);
        }
    }
    end_line(output, line, end);
}

bool obj_write(const Asset *asset, Pool *scratch, Output *output, Error *error) {
    const Mesh *mesh = &asset->mesh;
    WrittenUvs written = {0};
    if (mesh->uvs) {
        written.by_vertex = pool_zeroed(scratch, mesh->vertex_count, sizeof *written.by_vertex, error);
        if (!written.by_vertex) {
            return false;
        }
    }
    output_text(output, "# from facetd\n");
    for (uint32_t vertex = 0; vertex < mesh->vertex_count && !output->error.code; vertex++) {
        write_vertex(mesh, vertex, output);
    }
    for (uint32_t index = 0, part = 0; index < mesh_face_count(mesh) && !output->error.code; index++) {
        const Face face = mesh_face(mesh, index);
        for (; part < mesh->part_count && mesh->parts[part].first_triangle <= face.first_triangle; part++) {
            if (mesh->part_count > 1 || *mesh->parts[part].name) {
                output_text(output, "o ");
                output_text(output, mesh->parts[part].name);
                output_text(output, "\n");
            }
        }
        if (written.by_vertex) {
            write_uvs(mesh, face, &written, output);
        }
        write_face(face, &written, output);
    }
    return true;
}
