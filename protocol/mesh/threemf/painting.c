#include "protocol/mesh/threemf/painting.h"

#include "kernels/base/stop.h"
#include "protocol/mesh/builder/materials.h"
#include "protocol/mesh/builder/texture.h"

// A cell's side is 2^level texels.
enum { DEEPEST_SPLIT = 64, LOWEST_LEVEL = 2, HIGHEST_LEVEL = 10, USUAL_TEXELS = 2048 * 2048 };
static const float FINEST_TEXEL = 0.05F; // in millimetres: an eighth of a nozzle

// ---- The attribute is hexadecimal, and is read from its end. A digit's low two bits count the sides that
// are split. Its high two are the first corner, or for a leaf the filament, where 3 means that more digits
// follow.

typedef struct Digits {
    const char *start, *at;
    bool bad;
} Digits;

static unsigned next_digit(Digits *digits) {
    const int letter = digits->at > digits->start ? *--digits->at | 32 : 0;
    const bool is_number = letter >= '0' && letter <= '9';
    digits->bad |= !is_number && !(letter >= 'a' && letter <= 'f');
    return digits->bad ? 0 : is_number ? letter - '0' : letter - 'a' + 10;
}

static uint8_t read_filament(Digits *digits, unsigned filament) {
    for (unsigned more = filament == 3 ? 15 : 0; more == 15 && filament <= MOST_FILAMENTS;) {
        filament += more = next_digit(digits);
    }
    digits->bad |= filament > MOST_FILAMENTS;
    return (uint8_t)filament;
}

static bool add_nodes(Painting *painting, size_t count, uint32_t *first) {
    MeshBuilder *builder = painting->builder;
    *first = painting->node_count;
    painting->node_count += count;
    return painting->node_count < UNPAINTED
               ? POOL_RESERVE(&builder->scratch, painting->nodes, painting->node_capacity,
                              painting->node_count, builder->error)
               : FAIL(builder->error, ERROR_TOO_LARGE, "the painting has more than %u pieces", UNPAINTED);
}

static bool read_node(Painting *painting, Digits *digits, uint32_t place, int depth) {
    const unsigned digit = next_digit(digits);
    PaintNode node = {.splits = digit & 3, .first_corner = (digit >> 2) % 3};
    digits->bad |= depth > DEEPEST_SPLIT;
    if (node.splits == 0) {
        node.filament = read_filament(digits, digit >> 2);
    } else if (!add_nodes(painting, node.splits + 1, &node.children)) {
        return false;
    }
    painting->nodes[place] = node;
    for (int child = node.splits; node.splits > 0 && child >= 0 && !digits->bad; child--) {
        if (!read_node(painting, digits, node.children + child, depth + 1)) {
            return false;
        }
    }
    return true;
}

bool painting_parse(Painting *painting, const char *text, uint32_t *root) {
    Digits digits = {text, text + strlen(text), false};
    if (!add_nodes(painting, 1, root) || !read_node(painting, &digits, *root, 0)) {
        return false;
    }
    if (digits.bad) {
        painting->node_count = *root;
        painting->damaged = true;
        *root = UNPAINTED;
    }
    return true;
}

// The filament at the point whose weights for the triangle's corners are `at`.
static uint8_t filament_at(const PaintNode *nodes, const PaintNode *node, Vec3 at) {
    while (node->splits > 0) {
        const int first = node->first_corner;
        const float a = vec3_axis(at, first), b = vec3_axis(at, (first + 1) % 3),
                    c = vec3_axis(at, (first + 2) % 3);
        int child;
        if (node->splits == 1) { // the side opposite a is halved
            child = b < c;
            at = child == 0 ? vec3(a, b - c, 2 * c) : vec3(2 * b, c - b, a);
        } else if (a >= 0.5F) {
            child = 0;
            at = vec3(2 * a - 1, 2 * b, 2 * c);
        } else if (node->splits == 2) { // the two sides at a are halved
            child = c < a ? 1 : 2;
            at = child == 1 ? vec3(2 * (a - c), 1 - 2 * a, 2 * c) : vec3(b, c - a, 2 * a);
        } else {
            child = b >= 0.5F ? 1 : c >= 0.5F ? 2 : 3;
            at = child == 1   ? vec3(2 * a, 2 * b - 1, 2 * c)
                 : child == 2 ? vec3(2 * b, 2 * c - 1, 2 * a)
                              : vec3(1 - 2 * c, 1 - 2 * a, 1 - 2 * b);
        }
        node = &nodes[node->children + child];
    }
    return node->filament;
}

// ---- Colouring

static Color color_of(const Painting *painting, uint8_t painted, uint8_t own) {
    return painting->filaments[painting->filaments[painted].a ? painted : own];
}

static float longest_side(const MeshBuilder *builder) {
    const uint32_t *corners = builder->corners + builder->face_start;
    double longest = 0;
    for (int side = 0; side < 3; side++) {
        const DVec3 along =
            dvec3_sub(builder->vertices[corners[side]], builder->vertices[corners[(side + 1) % 3]]);
        longest = max_f64(longest, dvec3_length(along));
    }
    return (float)longest;
}

bool painting_apply(Painting *painting, uint32_t root, uint8_t filament, bool mirrored) {
    MeshBuilder *builder = painting->builder;
    if (root == UNPAINTED || painting->nodes[root].splits == 0) {
        const uint8_t painted = root == UNPAINTED ? 0 : painting->nodes[root].filament;
        return builder_color_face(builder, color_of(painting, painted, filament));
    }
    if (painting->patch_count == 0) {
        painting->material = builder->asset.material_count;
        if (!builder_add_material(builder, material_of_color(WHITE))) {
            return false;
        }
    }
    if (!POOL_RESERVE(&builder->scratch, painting->patches, painting->patch_capacity,
                      painting->patch_count + 1, builder->error)) {
        return false;
    }
    painting->patches[painting->patch_count++] =
        (PaintPatch){root, builder->face_start, longest_side(builder), filament, mirrored};
    return builder_set_material(builder, painting->material);
}

// ---- The texture. Cells follow a Z-order curve from the largest to the smallest, which leaves no gaps.

static int level_of(const PaintPatch *patch, float texel) {
    int level = LOWEST_LEVEL;
    while (level < HIGHEST_LEVEL && (float)(1 << level) * texel < patch->size) {
        level++;
    }
    return level;
}

// Sets where on the curve each level starts, and gives the length of all.
static size_t lay_out_levels(const Painting *painting, float texel, size_t starts[HIGHEST_LEVEL + 1]) {
    size_t counts[HIGHEST_LEVEL + 1] = {0}, length = 0;
    for (size_t patch = 0; patch < painting->patch_count; patch++) {
        counts[level_of(&painting->patches[patch], texel)]++;
    }
    for (int level = HIGHEST_LEVEL; level >= LOWEST_LEVEL; level--) {
        starts[level] = length;
        length += counts[level] << 2 * level;
    }
    return length;
}

static uint32_t even_bits(size_t place) {
    uint32_t bits = 0;
    for (int bit = 0; place > 0; bit++, place >>= 2) {
        bits |= (uint32_t)(place & 1) << bit;
    }
    return bits;
}

// The corners lie at the centres of three corner texels. The other half of the cell mirrors the triangle.
static bool draw_cell(const Painting *painting, const PaintPatch *patch, size_t place, int level,
                      Image *image) {
    const uint32_t left = even_bits(place), top = even_bits(place >> 1), last = (1U << level) - 1;
    for (uint32_t y = 0; y <= last; y++) {
        for (uint32_t x = 0; x <= last; x++) {
            const bool beyond = x + y > last;
            const float b = (float)(beyond ? last - y : x) / (float)last,
                        c = (float)(beyond ? last - x : y) / (float)last;
            const uint8_t painted =
                filament_at(painting->nodes, &painting->nodes[patch->root], vec3(1 - b - c, b, c));
            image->texels[(size_t)(top + y) * image->width + left + x] =
                color_of(painting, painted, patch->filament);
        }
    }
    for (uint32_t step = 0; step < 3; step++) {
        const uint32_t corner = patch->mirrored ? (3 - step) % 3 : step;
        const Vec2 uv = {((float)(left + (corner == 1) * last) + 0.5F) / (float)image->width,
                         1 - ((float)(top + (corner == 2) * last) + 0.5F) / (float)image->height};
        if (!builder_set_uv(painting->builder, patch->corner + step, uv)) {
            return false;
        }
    }
    return true;
}

bool painting_finish(Painting *painting) {
    MeshBuilder *builder = painting->builder;
    if (painting->damaged) {
        builder_warn(builder, "the paint on some triangles is damaged, and was left out");
    }
    if (painting->patch_count == 0) {
        return true;
    }
    const size_t most = max_u64(USUAL_TEXELS, painting->patch_count << 2 * LOWEST_LEVEL);
    size_t starts[HIGHEST_LEVEL + 1], length, width = 1;
    float texel = FINEST_TEXEL;
    while ((length = lay_out_levels(painting, texel, starts)) > most) {
        texel *= 2;
    }
    while (width * width < length) {
        width *= 2;
    }
    builder->asset.materials[painting->material].textures[SLOT_COLOR] =
        texture_of_image((int32_t)builder->asset.image_count);
    const size_t height = 2 * length <= width * width ? width / 2 : width;
    Image *image = builder_add_image(builder, width, height, bytes_of_text(""));
    if (!image) {
        return false;
    }
    memset(image->texels, 255, width * height * sizeof(Color));
    for (const PaintPatch *patch = painting->patches; patch < painting->patches + painting->patch_count;
         patch++) {
        const int level = level_of(patch, texel);
        if (!draw_cell(painting, patch, starts[level], level, image) || !stop_check(builder->error)) {
            return false;
        }
        starts[level] += (size_t)1 << 2 * level;
    }
    return true;
}
