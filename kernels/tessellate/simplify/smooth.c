#include "kernels/tessellate/simplify/smooth.h"

static const double SHRINK = 0.5, INFLATE = -0.53;
static const double VOLUME_PRECISION = 1e-6;
enum { MOST_VOLUME_STEPS = 8 };

typedef struct VertexSum {
    DVec3 sum;
    double weight;
} VertexSum;

// Volumes are six times the true ones. That of an open shell has a meaning here, since its border stays put.
typedef struct ShellVolume {
    DVec3 apex;
    double wanted, volume;
    double rate; // at which it grows as the vertices move along their normals
} ShellVolume;

static void move_vertex(const Smoother *smoother, uint32_t vertex, DVec3 way, double distance) {
    const DVec3 start = vec3_widen(smoother->surface->mesh.positions[vertex]);
    const DVec3 offset =
        dvec3_sub(dvec3_add(vec3_widen(smoother->positions[vertex]), dvec3_scale(way, distance)), start);
    const double length = sqrt(plain_dot(offset, offset));
    smoother->positions[vertex] = dvec3_narrow(
        dvec3_add(start, dvec3_scale(offset, length > smoother->reach ? smoother->reach / length : 1)));
}

static bool relax(const Smoother *smoother, double share, Error *error) {
    const Mesh *mesh = &smoother->surface->mesh;
    VertexSum *sums = memset(smoother->sums, 0, mesh->vertex_count * sizeof *sums);
    for (uint32_t triangle = 0; triangle < mesh->triangle_count && goes_on(triangle, error); triangle++) {
        const uint32_t *corners = mesh->triangles[triangle].corners;
        for (int corner = 0; corner < 3; corner++) {
            VertexSum *own = &sums[corners[corner]];
            own->sum = dvec3_add(own->sum, vec3_widen(smoother->positions[corners[(corner + 1) % 3]]));
            own->weight++;
        }
    }
    for (uint32_t vertex = 0; vertex < mesh->vertex_count && stop_check(error); vertex++) {
        if (smoother->surface->vertex_shells[vertex] != PINNED) {
            const DVec3 mean = dvec3_scale(sums[vertex].sum, 1 / sums[vertex].weight);
            move_vertex(smoother, vertex, dvec3_sub(mean, vec3_widen(smoother->positions[vertex])), share);
        }
    }
    return stop_check(error);
}

// Also sums the normals around each vertex, which are the gradient of the volume.
static bool measure_shells(const Smoother *smoother, Error *error) {
    const Surface *surface = smoother->surface;
    VertexSum *sums = memset(smoother->sums, 0, surface->mesh.vertex_count * sizeof *sums);
    for (uint32_t shell = 0; shell < surface->shell_count; shell++) {
        smoother->shells[shell].volume = smoother->shells[shell].rate = 0;
    }
    for (uint32_t triangle = 0; triangle < surface->mesh.triangle_count && goes_on(triangle, error);
         triangle++) {
        const Triangle own = surface->mesh.triangles[triangle];
        const DVec3 normal = surface_normal(smoother->positions, own);
        ShellVolume *shell = &smoother->shells[surface->triangle_shells[triangle]];
        shell->volume +=
            plain_dot(normal, dvec3_sub(vec3_widen(smoother->positions[own.corners[0]]), shell->apex));
        for (int corner = 0; corner < 3; corner++) {
            sums[own.corners[corner]].sum = dvec3_add(sums[own.corners[corner]].sum, normal);
        }
    }
    for (uint32_t vertex = 0; vertex < surface->mesh.vertex_count; vertex++) {
        if (surface->vertex_shells[vertex] != PINNED) {
            sums[vertex].weight = sqrt(plain_dot(sums[vertex].sum, sums[vertex].sum));
            smoother->shells[surface->vertex_shells[vertex]].rate += sums[vertex].weight;
        }
    }
    return stop_check(error);
}

// One step of Newton's method. It gives whether any shell was still far from its volume.
static bool restore_volumes(const Smoother *smoother) {
    const Surface *surface = smoother->surface;
    bool far = false;
    for (uint32_t vertex = 0; vertex < surface->mesh.vertex_count; vertex++) {
        const VertexSum *own = &smoother->sums[vertex];
        if (own->weight > 0) {
            const ShellVolume *shell = &smoother->shells[surface->vertex_shells[vertex]];
            const double distance = (shell->wanted - shell->volume) / shell->rate,
                         size = sqrt(shell->rate) / 8;
            move_vertex(smoother, vertex, own->sum, clamp_f64(distance, -size, size) / own->weight);
            far |= distance * distance > VOLUME_PRECISION * size * size;
        }
    }
    return far;
}

static bool start(Smoother *smoother, Pool *pool, Error *error) {
    const Surface *surface = smoother->surface;
    smoother->sums = pool_alloc(pool, surface->mesh.vertex_count, sizeof(VertexSum), error);
    smoother->shells = pool_zeroed(pool, surface->shell_count, sizeof(ShellVolume), error);
    if (!smoother->sums || !smoother->shells) {
        return false;
    }
    for (uint32_t triangle = 0; triangle < surface->mesh.triangle_count; triangle++) {
        smoother->shells[surface->triangle_shells[triangle]].apex =
            vec3_widen(smoother->positions[surface->mesh.triangles[triangle].corners[0]]);
    }
    const bool ok = measure_shells(smoother, error);
    for (uint32_t shell = 0; shell < surface->shell_count; shell++) {
        smoother->shells[shell].wanted = smoother->shells[shell].volume;
    }
    return ok;
}

bool smoother_pass(Smoother *smoother, Pool *pool, Error *error) {
    if ((smoother->passes_done++ == 0 && !start(smoother, pool, error)) || !relax(smoother, SHRINK, error) ||
        !relax(smoother, INFLATE, error)) {
        return false;
    }
    for (int step = 0; step < MOST_VOLUME_STEPS; step++) {
        if (!measure_shells(smoother, error)) {
            return false;
        }
        if (!restore_volumes(smoother)) {
            break;
        }
    }
    return true;
}
