// The half-open ray-triangle test. The shear is from Woop, Benthin and Wald, "Watertight ray/triangle
// intersection" (2013); the ties are broken as in Edelsbrunner and Muecke, "Simulation of simplicity" (1990).
//
// Each vertex is sheared into a plane where the ray is the point (0, 0). That rounds, but as a function of
// the ray and the vertex alone, so triangles that share vertices still fit together. From there on signs are
// exact, and a point on an edge is judged as if it lay at (e, e^2) for a tiny e. So the ray is in general
// position against a mesh of the same connectivity, and crosses each sheet of it exactly once.
//
// Rounding, in units of 2^-24 of the corners' largest coordinate as seen from the origin: the shear moves a
// corner by at most 5. The edge functions are good to 2 units of their own size, however they cancel, so the
// weights are good to 7 and name a point within 14 of the ray; its depth adds 7. So the hit lies within
// RAY_ROUNDING of the triangle, inside every padded box above it, and no answer depends on the tree.
#pragma once

#include "kernels/rays/slab_ray.h"

// A ray with its axes turned so that z is the one along which it runs fastest.
typedef struct ShearedRay {
    uint32_t x_axis, y_axis, z_axis;
    Vec3 origin, direction;
    Vec2 slope;
} ShearedRay;

PORTABLE Vec3 vec3_turned(Vec3 v, uint32_t last_axis) {
    return last_axis == 0 ? vec3(v.y, v.z, v.x) : last_axis == 1 ? vec3(v.z, v.x, v.y) : v;
}

PORTABLE ShearedRay ray_shear(Vec3 origin, Vec3 direction) {
    const float x = fabsf(direction.x), y = fabsf(direction.y), z = fabsf(direction.z);
    ShearedRay ray;
    ray.z_axis = z >= x && z >= y ? 2 : y >= x ? 1 : 0;
    ray.x_axis = ray.z_axis == 2 ? 0 : ray.z_axis + 1;
    ray.y_axis = 3 - ray.x_axis - ray.z_axis;
    ray.origin = vec3_turned(origin, ray.z_axis);
    ray.direction = vec3_turned(direction, ray.z_axis);
    ray.slope.x = ray.direction.x / ray.direction.z;
    ray.slope.y = ray.direction.y / ray.direction.z;
    return ray;
}

PORTABLE Vec2 shear_corner(const ShearedRay *ray, Vec3 corner) {
    const Vec2 sheared = {fmaf(-ray->slope.x, corner.z, corner.x), fmaf(-ray->slope.y, corner.z, corner.y)};
    return sheared;
}

// p x q by Kahan's method, which keeps the products' rounding errors.
PORTABLE float edge_function(Vec2 p, Vec2 q) {
    const float product = p.y * q.x;
    return fmaf(p.x, q.y, -product) + fmaf(-p.y, q.x, product);
}

// The products are exact in float64, at any scale.
PORTABLE double wide_edge_function(Vec2 p, Vec2 q) {
    return (double)p.x * q.y - (double)p.y * q.x;
}

// -1 or 1; 0 only for an edge that is a point.
PORTABLE int edge_side(double value, Vec2 p, Vec2 q) {
    if (value != 0) {
        return value > 0 ? 1 : -1;
    }
    return p.y != q.y ? (p.y > q.y ? 1 : -1) : (q.x > p.x) - (q.x < p.x);
}

// For a ray on an edge, or where float32 would overflow or underflow.
PORTABLE bool covers_exactly(Vec2 a, Vec2 b, Vec2 c, Hit *hit) {
    const double at_a = wide_edge_function(b, c), at_b = wide_edge_function(c, a),
                 at_c = wide_edge_function(a, b);
    const int sides = edge_side(at_a, b, c) + edge_side(at_b, c, a) + edge_side(at_c, a, b);
    if (sides != 3 && sides != -3) {
        return false;
    }
    const double total = at_a + at_b + at_c;
    hit->u = (float)fabs(at_b / total);
    hit->v = (float)fabs(at_c / total);
    return true;
}

// Whether the sheared triangle covers the ray; if so, sets u and v.
PORTABLE bool covers(Vec2 a, Vec2 b, Vec2 c, Hit *hit) {
    const float at_a = edge_function(b, c), at_b = edge_function(c, a), at_c = edge_function(a, b);
    const float least = sooner(sooner(at_a, at_b), at_c), most = later(later(at_a, at_b), at_c);
    const float total = at_a + at_b + at_c, tiny = 0x1p-100F;
    if (fabsf(total) < INFINITY) {
        if (least < -tiny && most > tiny) {
            return false;
        }
        if (least > tiny || most < -tiny) {
            hit->u = at_b / total;
            hit->v = at_c / total;
            return true;
        }
    }
    return covers_exactly(a, b, c, hit);
}

PORTABLE bool row_is_level(LeafRow row) {
    return row.a == row.b && row.b == row.c;
}

PORTABLE bool row_spans(LeafRow row, float value) {
    return sooner(sooner(row.a, row.b), row.c) <= value && value <= later(later(row.a, row.b), row.c);
}

// A floor or a wall has a t that is right to the last bit however large it is, and the same for all the
// triangles in its plane. It is taken where it stays within the triangle's box.
PORTABLE float level_t(LeafRow level, float speed, LeafRow across, float across_speed, LeafRow z,
                       float z_speed, float otherwise) {
    const float t = level.a / speed;
    return row_spans(across, t * across_speed) && row_spans(z, t * z_speed) ? t : otherwise;
}

PORTABLE LeafRow row_from(LeafRow row, float origin) {
    const LeafRow moved = {row.a - origin, row.b - origin, row.c - origin, row.triangle};
    return moved;
}

// Whether the ray's line crosses the triangle; if so, sets t, u, v and the triangle.
PORTABLE bool ray_crosses(const ShearedRay *ray, const Leaf *leaves, uint32_t leaf, Hit *hit) {
    // Counted in 32 bits, which spares a GPU three registers.
    const LeafRow *rows = (const LeafRow *)leaves;
    const LeafRow x = row_from(rows[3 * leaf + ray->x_axis], ray->origin.x),
                  y = row_from(rows[3 * leaf + ray->y_axis], ray->origin.y),
                  z = row_from(rows[3 * leaf + ray->z_axis], ray->origin.z);
    if (!covers(shear_corner(ray, vec3(x.a, y.a, z.a)), shear_corner(ray, vec3(x.b, y.b, z.b)),
                shear_corner(ray, vec3(x.c, y.c, z.c)), hit)) {
        return false;
    }
    const Vec3 speed = ray->direction;
    float t = fmaf(hit->v, z.c - z.a, fmaf(hit->u, z.b - z.a, z.a)) / speed.z;
    if (row_is_level(x)) {
        t = level_t(x, speed.x, y, speed.y, z, speed.z, t);
    } else if (row_is_level(y)) {
        t = level_t(y, speed.y, x, speed.x, z, speed.z, t);
    }
    hit->t = t + 0.0F; // never -0
    hit->triangle = z.triangle;
    return fabsf(t) < INFINITY;
}
