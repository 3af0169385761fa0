#include "protocol/results/svg.h"

#include "kernels/geometry/mesh.h"
#include "protocol/text/number.h"

// The drawing's axes in the world, and the point of the drawing that is written as zero.
typedef struct Page {
    DVec3 right, down, origin;
} Page;

static DVec3 on_page(const Page *page, DVec3 point) {
    return dvec3_sub(dvec3(dvec3_dot(page->right, point), dvec3_dot(page->down, point), 0), page->origin);
}

static void put(Output *output, const char *before, double value) {
    char text[NUMBER_TEXT_SIZE];
    output_text(output, before);
    output_write(output, text, (size_t)(number_write_f64(text, value + 0) - text));
}

// Viewers compute in float32.
static void put_pair(Output *output, const char *before, DVec3 point) {
    char text[2 * NUMBER_TEXT_SIZE + 1], *end = number_write_f32(text, (float)point.x + 0);
    *end++ = ' ';
    output_text(output, before);
    output_write(output, text, (size_t)(number_write_f32(end, (float)point.y + 0) - text));
}

// One path of those loops from `first` to `end` that are closed, or of those that are open.
static void put_path(const Outlines *outlines, const Page *page, uint32_t first, uint32_t end, bool closed,
                     Output *output) {
    bool begun = false;
    for (uint32_t loop = first; loop < end && !output->error.code; loop++) {
        if (outlines->closed[loop] != closed) {
            continue;
        }
        output_text(output, begun ? "" : closed ? "<path d=\"" : "<path fill=\"none\" d=\"");
        begun = true;
        const uint32_t start = outlines->loop_starts[loop];
        for (uint32_t at = start; at < outlines->loop_starts[loop + 1]; at++) {
            put_pair(output, at == start ? "M" : "L", on_page(page, outlines->points[at]));
        }
        output_text(output, closed ? "Z" : "");
    }
    output_text(output, begun ? "\"/>" : "");
}

void svg_write(const Outlines *outlines, Output *output) {
    // Up is z where the planes allow it, and y for level ones.
    const DVec3 normal = outlines->normal,
                up = normal.x == 0 && normal.y == 0 ? dvec3(0, 1, 0) : dvec3(0, 0, 1);
    Page page = {.right = dvec3_unit(dvec3_cross(up, normal))};
    page.down = dvec3_cross(page.right, normal);
    DBox box = outlines->loop_count ? dbox_empty() : (DBox){.max = {1, 1, 0}};
    for (uint32_t at = 0; at < outlines->loop_starts[outlines->loop_count]; at++) {
        box = dbox_with_point(box, on_page(&page, outlines->points[at]));
    }
    page.origin = mesh_choose_origin(box);
    const DVec3 size = dvec3_sub(box.max, box.min),
                margin = dvec3_scale(dvec3(1, 1, 0), dvec3_largest(size) / 50);
    put_pair(output, "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"",
             dvec3_sub(dvec3_sub(box.min, page.origin), margin));
    put_pair(output, " ", dvec3_add_scaled(size, margin, 2));
    put(output, "\" data-origin=\"", page.origin.x);
    put(output, " ", page.origin.y);
    put(output, "\" fill-opacity=\"0.1\" stroke=\"black\" stroke-linejoin=\"round\" stroke-width=\"",
        dvec3_largest(size) / 500);
    output_text(output, "\">\n");
    if (outlines->warning) {
        output_text(output, "<desc>Warning: ");
        output_text(output, outlines->warning);
        output_text(output, "</desc>\n");
    }
    for (uint32_t plane = 0, end = 0; plane < outlines->plane_count && !output->error.code; plane++) {
        const uint32_t first = end;
        while (end < outlines->loop_count && outlines->loop_planes[end] == plane) {
            end++;
        }
        put(output, "<g data-height=\"", outlines->heights[plane]);
        output_text(output, "\">");
        put_path(outlines, &page, first, end, true, output);
        put_path(outlines, &page, first, end, false, output);
        output_text(output, "</g>\n");
    }
    output_text(output, "</svg>\n");
}
