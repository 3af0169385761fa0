// Cameras: as a request words one (CameraSpec), as it then stands in the world (Camera), and as kernels make
// rays from it (View). The axes are OpenCV's, and the first pixel's centre is (0, 0).
#pragma once

#include "kernels/geometry/distortion.h"
#include "kernels/geometry/mesh.h"
#include "kernels/maths/transform.h"

BEGIN_C

typedef enum Projection { PROJECTION_PERSPECTIVE, PROJECTION_ORTHOGRAPHIC } Projection;

typedef struct Intrinsics {
    bool given;
    double fx, fy, cx, cy;
    size_t count; // of a stack of them, or 0
    const struct Intrinsics *stack;
} Intrinsics;

typedef struct CameraPose {
    bool given;
    Transform to_world; // a rotation and an offset
    size_t count;       // of a stack of them, or 0
    const Transform *stack;
} CameraPose;

// A number or vector that was not given is NaN. One with a stack of poses or intrinsics stands for that many
// cameras, and must be taken apart before it is used.
typedef struct CameraSpec {
    bool given;
    DVec3 eye, target, up;
    double azimuth, elevation, distance;
    CameraPose pose;
    Projection projection;
    double fov, focal_length, film[2], height;
    Intrinsics intrinsics;
    double distortion[DISTORTION_TERMS]; // zeros if it was not given
    double aperture, focus;
    bool from_behind; // turns the default azimuth by a half, for what faces +y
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
    Distortion distortion;
    double aperture, focus; // the diameter of its lens, or 0; and the depth that is sharp
    double target_depth;
} Camera;

// ERROR_INVALID if the spec and the geometry together leave no direction to look in.
bool camera_check_shot(const Shot *shot, Error *error);

// ERROR_INVALID if the lens folds over within a picture of this size.
bool camera_check_fold(const CameraSpec *spec, uint32_t width, uint32_t height, Error *error);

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
    Distortion distortion;
    Vec2 focal; // fx and fy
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
    Vec2 offset = {x - view->cx, y - view->cy};
    if (distorts(&view->distortion)) {
        const Vec2 place = {offset.x / view->focal.x, offset.y / view->focal.y};
        const Vec2 point = undistort(&view->distortion, place);
        offset.x = point.x * view->focal.x;
        offset.y = point.y * view->focal.y;
    }
    const Vec3 aside = vec3_add_scaled(vec3_scale(view->across, offset.x), view->down, offset.y);
    const ViewRay ray = {vec3_add_scaled(view->eye, aside, view->orthographic ? 1 : view->start),
                         view->orthographic ? view->forward : vec3_add(view->forward, aside)};
    return ray;
}

// The reverse of a View: it finds where a point is in the picture.
typedef struct Projector {
    Transform to_camera;
    Vec2 focal, centre;
    bool orthographic;
    Distortion distortion;
} Projector;

// For points that are offsets from `origin`.
Projector camera_projector(const Camera *camera, DVec3 origin);

// Infinite for a point that is behind the camera, or beyond the fold of its lens.
PORTABLE Vec2 project_point(const Projector *projector, DVec3 point) {
    const DVec3 seen = transform_point(&projector->to_camera, point);
    const double scale = projector->orthographic ? 1 : 1 / seen.z;
    Vec2 place = {(float)(seen.x * scale), (float)(seen.y * scale)};
    bool has_place = projector->orthographic || seen.z > 0;
    if (distorts(&projector->distortion)) {
        const Distorted moved = distort(&projector->distortion, place);
        place = moved.place;
        has_place = has_place && moved.unfolded;
    }
    place.x = has_place ? fmaf(place.x, projector->focal.x, projector->centre.x) : INFINITY;
    place.y = has_place ? fmaf(place.y, projector->focal.y, projector->centre.y) : INFINITY;
    return place;
}

END_C
