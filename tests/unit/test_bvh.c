#include "tests/unit/support/shapes.h"

// A tree on the host, and what a walk over all of it has found.
typedef struct Audit {
    const Mesh *mesh;
    Tree tree;
    Node *nodes;
    Leaf *leaves;
    Box *root_bounds;
    bool *seen;
    uint32_t nodes_seen, depth;
    size_t bytes;
} Audit;

static Box triangle_box(const Mesh *mesh, uint32_t triangle) {
    Box box = box_empty();
    for (int corner = 0; corner < 3; corner++) {
        box = box_with_point(box, mesh->positions[mesh->triangles[triangle].corners[corner]]);
    }
    return box;
}

static bool box_contains(Box outer, Box inner) {
    return box_overlaps(outer, (Box){inner.min, inner.min}) &&
           box_overlaps(outer, (Box){inner.max, inner.max});
}

static Box audit_leaf(Audit *audit, const Part *part, uint32_t leaf) {
    const uint32_t triangle = leaf_triangle(&audit->leaves[leaf]),
                   last = part->first_triangle + part->triangle_count - 1;
    assert_in_range(leaf, part->first_triangle, last);
    assert_in_range(triangle, part->first_triangle, last);
    assert_false(audit->seen[triangle]);
    audit->seen[triangle] = true;
    const Vec3 *positions = audit->mesh->positions;
    const uint32_t *corners = audit->mesh->triangles[triangle].corners;
    const Corners stored = leaf_corners(&audit->leaves[leaf]),
                  given = {positions[corners[0]], positions[corners[1]], positions[corners[2]]};
    assert_memory_equal(&stored, &given, sizeof given);
    return triangle_box(audit->mesh, triangle);
}

static Box audit_node(Audit *audit, const Part *part, uint32_t index, uint32_t depth) {
    assert_in_range(index, 0, audit->tree.node_count - 1);
    assert_in_range(depth, 1, TREE_DEPTH);
    audit->nodes_seen++;
    audit->depth = max_u32(audit->depth, depth);
    const Node *node = &audit->nodes[index];
    Box all = box_empty();
    for (uint32_t slot = 0; slot < NODE_WIDTH; slot++) {
        Box box = node_slot_is_inner(node, slot) ? audit_node(audit, part, node_child(node, slot), depth + 1)
                                                 : box_empty();
        for (uint32_t leaf = 0; leaf < node_leaf_count(node, slot); leaf++) {
            box = box_union(box, audit_leaf(audit, part, node_first_leaf(node, slot) + leaf));
        }
        assert_true(node_slot_is_empty(node, slot) || box_contains(node_box(node, slot), box));
        all = box_union(all, box);
    }
    return all;
}

// Builds the tree and holds it to its invariants.
static Audit audit_tree(Fixture *fixture, const Mesh *mesh, TreeKind kind) {
    Audit audit = {.mesh = mesh, .seen = fixture_alloc(fixture, mesh->triangle_count, sizeof(bool))};
    Arena *arena = shape_arena(fixture);
    const Tree *tree = &audit.tree;
    ASSERT_OK(fixture, tree_build(fixture->stream, arena, &fixture->pool, &(DeviceMesh){.host = mesh}, kind,
                                  &audit.tree, &fixture->error));
    audit.bytes = arena->bytes;
    audit.nodes = fixture_alloc(fixture, tree->node_count, sizeof(Node));
    audit.leaves = fixture_alloc(fixture, tree->leaf_count, sizeof(Leaf));
    audit.root_bounds = fixture_alloc(fixture, tree->root_count, sizeof(Box));
    DOWNLOAD(fixture->stream, audit.nodes, tree->nodes, tree->node_count);
    DOWNLOAD(fixture->stream, audit.leaves, tree->leaves, tree->leaf_count);
    DOWNLOAD(fixture->stream, audit.root_bounds, tree->root_bounds, tree->root_count);
    ASSERT_OK(fixture, stream_ok(fixture->stream, &fixture->error));

    const Part whole = {.triangle_count = mesh->triangle_count};
    for (uint32_t root = 0; root < tree->root_count; root++) {
        const Box box = audit_node(&audit, kind == TREE_BY_PARTS ? &mesh->parts[root] : &whole, root, 1);
        assert_true(box_contains(box, audit.root_bounds[root]) && box_contains(audit.root_bounds[root], box));
    }
    assert_int_equal(audit.nodes_seen, tree->node_count);
    assert_null(memchr(audit.seen, false, mesh->triangle_count));
    return audit;
}

static void trees_of_any_size_hold_each_triangle_once(void **state) {
    for (uint32_t count = 1; count < 40000; count += count < 70 ? 1 : 2 * count) {
        const Mesh *mesh = shape_confetti(*state, count, 0.5F, count);
        audit_tree(*state, mesh, TREE_WHOLE);
        audit_tree(*state, mesh, TREE_BALANCED);
    }
}

static void boxes_hold_their_triangles_at_any_scale(void **state) {
    static const float RADII[] = {1e-30F, 1e-6F, 1, 1e6F, 1e22F};
    for (size_t at = 0; at < COUNT_OF(RADII); at++) {
        audit_tree(*state, shape_ball(*state, 24, RADII[at], 0.1F), TREE_WHOLE);
    }
}

static void a_tree_is_small_and_shallow(void **state) {
    const Mesh *ball = shape_ball(*state, 128, 1, 0.002F);
    const Audit audit = audit_tree(*state, ball, TREE_WHOLE);
    assert_in_range(audit.bytes / ball->triangle_count, sizeof(Leaf), 70);
    assert_in_range(audit.depth, 5, 11);
}

static void coincident_triangles_make_a_shallow_tree(void **state) {
    enum { COUNT = 50000 };
    Vec3 *corners = fixture_alloc(*state, COUNT, 3 * sizeof *corners);
    assert_in_range(audit_tree(*state, shape_soup(*state, corners, COUNT), TREE_WHOLE).depth, 1, 12);
    for (uint32_t corner = 0; corner < 3 * COUNT; corner++) {
        corners[corner] = random_vec3(1, corner % 3);
    }
    assert_in_range(audit_tree(*state, shape_soup(*state, corners, COUNT), TREE_WHOLE).depth, 1, 12);
}

// Each is larger than the last and around it, so that clustering makes a chain.
static void nested_triangles_stay_within_the_depth(void **state) {
    enum { COUNT = 4000 };
    Vec3 *corners = fixture_alloc(*state, COUNT, 3 * sizeof *corners);
    float size = 1e-4F;
    for (size_t triangle = 0; triangle < COUNT; triangle++) {
        size *= 1.004F;
        corners[3 * triangle] = vec3(0, 0, 0);
        corners[3 * triangle + 1] = vec3(size, 0, size * 1.3F);
        corners[3 * triangle + 2] = vec3(0, size * 1.6F, 0);
    }
    const Mesh *mesh = shape_soup(*state, corners, COUNT);
    const Audit audit = audit_tree(*state, mesh, TREE_WHOLE);
    assert_int_equal(audit.depth, audit_tree(*state, mesh, TREE_BALANCED).depth);
    assert_in_range(audit.bytes / COUNT, sizeof(Leaf), 100);
}

static void thousands_of_parts_each_get_a_root(void **state) {
    Mesh *mesh = shape_confetti(*state, 60000, 0.1F, 5);
    mesh->parts = fixture_alloc(*state, mesh->triangle_count, sizeof(Part));
    mesh->part_count = 0;
    for (uint32_t first = 0, size; first < mesh->triangle_count; first += size) {
        size = min_u32(mesh->part_count == 7 ? 5000 : 1 + random_bits(6, first) % 40,
                       mesh->triangle_count - first);
        mesh->parts[mesh->part_count++] = (Part){"", first, size, 0};
    }
    assert_int_equal(audit_tree(*state, mesh, TREE_BY_PARTS).tree.root_count, mesh->part_count);
}

static void instances_share_their_mesh(void **state) {
    Fixture *fixture = *state;
    enum { COUNT = 100000 };
    const Mesh *ball = shape_ball(fixture, 64, 1, 0);
    const TopLevel top_level =
        shape_top_level(fixture, ball, TREE_WHOLE, shape_scatter(fixture, COUNT, 50), COUNT);
    assert_true(top_level.has_tree);
    assert_in_range(device_memory_used(fixture->device), 1, 100 * ball->triangle_count + 300 * COUNT);
    assert_false(shape_top_level(fixture, ball, TREE_WHOLE, shape_scatter(fixture, 1, 50), 1).has_tree);
}

static void the_bounds_take_in_each_of_many_instances(void **state) {
    Fixture *fixture = *state;
    enum { COUNT = 40000 };
    const Mesh *ball = shape_ball(fixture, 4, 1, 0);
    Instance *instances = shape_scatter(fixture, COUNT, 50);
    instances[0].transform.offset.x = instances[COUNT / 2].transform.offset.y = 1000;
    instances[COUNT - 1].transform.offset.z = 1000;
    const TopLevel top_level = shape_top_level(fixture, ball, TREE_WHOLE, instances, COUNT);
    const DVec3 highest = dvec3_add(top_level.origin, vec3_widen(top_level.bounds.max));
    assert_true(dvec3_largest(dvec3_sub(highest, dvec3(1000.6, 1000.6, 1000.6))) < 0.6);
}

static void geometry_out_of_range_is_refused(void **state) {
    Fixture *fixture = *state;
    Arena *arena = shape_arena(fixture);
    Tree tree;
    const Mesh *mesh = shape_ball(fixture, 4, 1e30F, 0);
    ASSERT_FAILS(fixture,
                 tree_build(fixture->stream, arena, &fixture->pool, &(DeviceMesh){.host = mesh}, TREE_WHOLE,
                            &tree, &fixture->error),
                 ERROR_INVALID, "from its origin");

    mesh = shape_ball(fixture, 4, 1, 0);
    tree = audit_tree(fixture, mesh, TREE_WHOLE).tree;
    Instance *instances = shape_scatter(fixture, 5, 1);
    const Geometry geometry = {.mesh_count = 1, .instance_count = 5, .meshes = &mesh, .instances = instances};
    TopLevel top_level;
    instances[1].transform.offset.x = 1e200;
    ASSERT_FAILS(fixture,
                 top_level_build(fixture->stream, arena, &fixture->pool, &geometry, &tree, &top_level,
                                 &fixture->error),
                 ERROR_INVALID, "must span less");
    instances[3].transform.rows[1] = dvec3(0, 1e-40, 0);
    ASSERT_FAILS(fixture,
                 top_level_build(fixture->stream, arena, &fixture->pool, &geometry, &tree, &top_level,
                                 &fixture->error),
                 ERROR_INVALID, "instance 3");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        UNIT_TEST(trees_of_any_size_hold_each_triangle_once),
        UNIT_TEST(boxes_hold_their_triangles_at_any_scale),
        UNIT_TEST(a_tree_is_small_and_shallow),
        UNIT_TEST(coincident_triangles_make_a_shallow_tree),
        UNIT_TEST(nested_triangles_stay_within_the_depth),
        UNIT_TEST(thousands_of_parts_each_get_a_root),
        UNIT_TEST(instances_share_their_mesh),
        UNIT_TEST(the_bounds_take_in_each_of_many_instances),
        UNIT_TEST(geometry_out_of_range_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
