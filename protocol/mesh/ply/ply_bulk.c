#include "protocol/mesh/ply/ply_bulk.h"

// Where each property lies in a row, if every list in it is a triangle's.
typedef struct RowLayout {
    size_t size, offsets[PLY_ROLE_COUNT];
    size_t lists;
    const PlyProperty *last_list;
} RowLayout;

static RowLayout lay_out(const PlyElement *element) {
    RowLayout layout = {0};
    for (size_t index = 0; index < element->property_count; index++) {
        const PlyProperty *property = &element->properties[index];
        layout.offsets[property->role] = layout.size;
        layout.size += property->is_list ? property->length_size + 3 * property->size : property->size;
        layout.lists += property->is_list;
        layout.last_list = property->is_list ? property : layout.last_list;
    }
    return layout;
}

// Whether the element has these properties side by side, all of this type.
static bool has_run(const PlyElement *element, const RowLayout *layout, PlyRole first, PlyRole last,
                    DType type) {
    for (PlyRole role = first; role <= last; role++) {
        if (!element->has[role] || element->types[role] != type ||
            layout->offsets[role] != layout->offsets[first] + (role - first) * dtype_size(type)) {
            return false;
        }
    }
    return true;
}

static bool has_plain_colors(const PlyElement *element, const RowLayout *layout) {
    return !element->has[PLY_RED] ||
           has_run(element, layout, PLY_RED, element->has[PLY_ALPHA] ? PLY_ALPHA : PLY_BLUE, DTYPE_UINT8);
}

static bool take_colors(const PlyElement *element, const RowLayout *layout, const char *rows, size_t count,
                        MeshBuilder *builder) {
    if (!element->has[PLY_RED] || count == 0) {
        return true;
    }
    Color *colors = builder_colors(
        builder, element->kind == PLY_VERTEX ? &builder->vertex_colors : &builder->face_colors, count);
    const uint8_t *rgba = (const uint8_t *)rows + layout->offsets[PLY_RED];
    for (size_t row = 0; colors && row < count; row++, rgba += layout->size) {
        colors[row] = color_from_bytes(rgba[0], rgba[1], rgba[2], element->has[PLY_ALPHA] ? rgba[3] : 255);
    }
    return colors != NULL;
}

static bool take_normals(const PlyElement *element, const RowLayout *layout, const char *rows, size_t count,
                         MeshBuilder *builder) {
    bool ok = true;
    for (size_t row = 0; ok && element->kind == PLY_VERTEX && element->has[PLY_NX] && row < count; row++) {
        Vec3 normal;
        memcpy(&normal, rows + row * layout->size + layout->offsets[PLY_NX], sizeof normal);
        ok = builder_set_normal(builder, row, vec3_widen(normal));
    }
    return ok;
}

static size_t take_vertices(const RowLayout *layout, const char *rows, size_t count, MeshBuilder *builder) {
    const char *position = rows + layout->offsets[PLY_X];
    const size_t stride = layout->size;
    while (builder->vertex_count < count) {
        const size_t batch = min_u64(BULK_ROWS, count - builder->vertex_count);
        Vec3 *vertices = builder->float_vertices + builder->vertex_count;
        for (size_t row = 0; row < batch; row++, position += stride) {
            memcpy(&vertices[row], position, sizeof *vertices);
        }
        if (!builder_took_vertices(builder, batch)) {
            break;
        }
    }
    return builder->vertex_count;
}

static size_t take_triangles(const RowLayout *layout, const char *rows, size_t count, uint64_t vertex_count,
                             MeshBuilder *builder) {
    const char *list = rows + layout->offsets[PLY_CORNERS];
    const size_t stride = layout->size, length_size = layout->last_list->length_size;
    const uint32_t length_mask = length_size == 1 ? UINT8_MAX : UINT32_MAX;
    const uint32_t limit = min_u64(vertex_count, INT32_MAX); // so that a negative index is out of range
    Triangle *triangles = (Triangle *)builder->corners;
    size_t row = 0;
    for (; row < count; row++, list += stride) {
        uint32_t length, corners[3];
        memcpy(&length, list, sizeof length);
        memcpy(corners, list + length_size, sizeof corners);
        if ((length & length_mask) != 3 || max_u32(max_u32(corners[0], corners[1]), corners[2]) >= limit) {
            break;
        }
        memcpy(&triangles[row], list + length_size, sizeof *triangles);
    }
    builder_took_triangles(builder, row);
    return row;
}

static bool has_plain_vertices(const PlyElement *element, const RowLayout *layout) {
    return element->kind == PLY_VERTEX && layout->lists == 0 && !element->has[PLY_U] &&
           (!element->has[PLY_NX] || has_run(element, layout, PLY_NX, PLY_NZ, DTYPE_FLOAT32)) &&
           has_run(element, layout, PLY_X, PLY_Z, DTYPE_FLOAT32);
}

static bool has_plain_faces(const PlyElement *element, const RowLayout *layout) {
    const PlyProperty *list = layout->last_list;
    return element->kind == PLY_FACE && layout->lists == 1 &&
           (list->type == DTYPE_INT32 || list->type == DTYPE_UINT32) && list->length_type <= DTYPE_UINT32 &&
           list->length_size != 2;
}

bool ply_take_bulk(const PlyHeader *header, const PlyElement *element, Scanner *scanner, MeshBuilder *builder,
                   uint64_t *taken) {
    const RowLayout layout = lay_out(element);
    *taken = 0;
    if (layout.size == 0 || !has_plain_colors(element, &layout)) {
        return true;
    }
    const char *rows = scanner->at;
    const size_t whole_rows = min_u64(element->count, (size_t)(scanner->end - rows) / layout.size);
    if (has_plain_vertices(element, &layout)) {
        *taken = take_vertices(&layout, rows, whole_rows, builder);
    } else if (has_plain_faces(element, &layout) && builder->face_count == 0 &&
               builder->asset.material_count == 0) {
        *taken = take_triangles(&layout, rows, whole_rows, header->vertex_count, builder);
    }
    scanner->at += *taken * layout.size;
    return take_colors(element, &layout, rows, *taken, builder) &&
           take_normals(element, &layout, rows, *taken, builder);
}
