// Cameras: as a request words one (CameraSpec), as it then stands in the world (Camera), and as kernels make
// rays from it (View). The axes are OpenCV's, and the first pixel's centre is (0, 0).
#pragma once

#include "kernels/geometry/mesh.h"
#include "kernels/maths/transform.h"

BEGIN_C

typedef enum Projection { PROJECTION_PERSPECTIVE, PROJECTION_ORTHOGRAPHIC } Projection;

typedef struct Intrinsics {
    bool given;
    double fx, fy, cx, cy;
} Intrinsics;

typedef struct CameraPose {
    bool given;
    Transform to_world; // a rotation and an offset
} CameraPose;

// Plain data, with no pointers. A number or vector that was not given is NaN.
typedef struct CameraSpec {
    bool given;
    DVec3 eye, target, up;
    double azimuth, elevation, distance;
    CameraPose pose;
    Projection projection;
    double fov, focal_length, film[2], height;
    Intrinsics intrinsics;
    double aperture, focus;
} CameraSpec;

// A spec with nothing given.
CameraSpec camera_default_spec(void);

// All that decides a camera, but for the geometry's reach.
typedef struct Shot {
    CameraSpec spec;
    uint32_t width, height;
    DBox bounds; // of the geometry
    UpAxis up;
    bool turning; // it is a turntable's, so what is fitted must fit all the way round
} Shot;

// Fitting a camera takes the geometry's reach beyond four sides of the view and towards the eye. The reach of
// a point p, measured from the centre, is normal . p + swing * (its distance from the axis).
enum {
    REACH_LEFT,
    REACH_RIGHT,
    REACH_TOP,
    REACH_BOTTOM,
    REACH_NEAR,
    REACH_PARALLEL, // the four sides again, as if they did not spread
    REACH_COUNT = REACH_PARALLEL + 4,
};

typedef struct ReachProbe {
    DVec3 centre, axis;
    DVec3 normals[REACH_COUNT];
    double swings[REACH_COUNT];
} ReachProbe;

// The greatest over all points.
typedef struct Reach {
    double sides[REACH_COUNT];
} Reach;

PORTABLE void reach_include(Reach *reach, const ReachProbe *probe, DVec3 point) {
    const DVec3 offset = dvec3_sub(point, probe->centre);
    const double radius = dvec3_length(dvec3_cross(offset, probe->axis));
    for (int side = 0; side < REACH_COUNT; side++) {
        const double along = fma(probe->swings[side], radius, dvec3_dot(probe->normals[side], offset));
        reach->sides[side] = max_f64(along, reach->sides[side]);
    }
}

PORTABLE Reach reach_of_nothing(void) {
    Reach reach;
    for (int side = 0; side < REACH_COUNT; side++) {
        reach.sides[side] = -INFINITY;
    }
    return reach;
}

PORTABLE void reach_include_box(Reach *reach, const ReachProbe *probe, DBox box) {
    for (int corner = 0; corner < 8; corner++) {
        reach_include(reach, probe,
                      dvec3(corner & 1 ? box.max.x : box.min.x, corner & 2 ? box.max.y : box.min.y,
                            corner & 4 ? box.max.z : box.min.z));
    }
}

typedef struct Camera {
    DVec3 eye;
    DVec3 right, down, forward; // of length 1
    double fx, fy, cx, cy;      // when orthographic, fx and fy are pixels to a unit of length
    bool orthographic;
    double aperture, focus; // the diameter of its lens, or 0; and the depth that is sharp
    double target_depth;
} Camera;

// ERROR_INVALID if the spec and the geometry together leave no direction to look in.
bool camera_check_shot(const Shot *shot, Error *error);

// The camera's own up, or else the geometry's. Of length 1.
DVec3 shot_up(const Shot *shot);

// Whether the shot leaves its distance or its scale to be fitted; if so, what to measure for that.
bool camera_probe(const Shot *shot, ReachProbe *probe);

// The camera of a checked shot, `turn` degrees of azimuth on. `reach` is read only if there was a probe.
Camera camera_resolve(const Shot *shot, const Reach *reach, double turn);

// A camera in float32, as an offset from some origin.
typedef struct View {
    Vec3 eye, forward; // the eye is moved `start` along the view axis
    float start;       // the depth at which rays start
    Vec3 across, down; // how far one pixel moves a ray's direction or, when orthographic, its origin
    float pixel_size;  // the longer of those two
    float cx, cy;
    bool orthographic;
} View;

typedef struct ViewRay {
    Vec3 origin, direction;
} ViewRay;

// Its rays start at the eye.
View camera_view(const Camera *camera, DVec3 origin);

// For geometry within `radius` of the origin. An eye so far away that float32 would lose the detail has its
// rays start nearer.
View camera_view_near(const Camera *camera, DVec3 origin, double radius);

// The ray through a place in the picture. Its t, plus the view's start, is depth along the view axis.
PORTABLE ViewRay view_ray(const View *view, float x, float y) {
    const Vec3 aside = vec3_add_scaled(vec3_scale(view->across, x - view->cx), view->down, y - view->cy);
    const ViewRay ray = {vec3_add_scaled(view->eye, aside, view->orthographic ? 1 : view->start),
                         view->orthographic ? view->forward : vec3_add(view->forward, aside)};
    return ray;
}

END_C
