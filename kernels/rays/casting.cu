// The kernels that cast many rays, as queries of warps.cuh.
#include "kernels/rays/sight.h"
#include "kernels/rays/warps.cuh"

namespace {

template <typename Arguments> struct VolleyQuery {
    using Args = Arguments;
    uint32_t index;

    static __host__ __device__ const Stage &stage(const Args &args) {
        return args.volley.stage;
    }
    static __device__ const WorkMeter &meter(const Args &args) {
        return args.volley.meter;
    }
    // Only lists are taken in turns.
    template <bool IN_TURNS> __device__ LedRay take(const Volley &volley, uint32_t place) {
        index = ordered_index(volley.order, place);
        return IN_TURNS ? listed_ray(&volley.source, &volley.stage, index) : volley_ray(&volley, index);
    }
};

struct ClosestQuery : VolleyQuery<Casting> {
    Hit closest;
    double lead;

    template <bool IN_TURNS> __device__ Ray start(const Args &args, uint32_t place) {
        const LedRay led = take<IN_TURNS>(args.volley, place);
        closest = hit_none();
        lead = led.lead;
        return led.ray;
    }
    __device__ bool visit(const Hit &hit, float *t_max) {
        return keep_closest(&closest, &hit, t_max);
    }
    __device__ void finish(const Args &args) const {
        hit_store(&args.hits, index, &closest, lead);
    }
};

struct CountQuery : VolleyQuery<Counting> {
    Tally tally;

    template <bool IN_TURNS> __device__ Ray start(const Args &args, uint32_t place) {
        tally = tally_start(&args);
        return take<IN_TURNS>(args.volley, place).ray;
    }
    __device__ bool visit(const Hit &hit, float *t_max) {
        return tally_crossing(&tally, &hit, t_max);
    }
    __device__ void finish(const Args &args) const {
        tally_store(&args, index, tally);
    }
};

struct SightQuery {
    using Args = Sighting;
    uint32_t index;
    SightLine line;

    static __host__ __device__ const Stage &stage(const Args &args) {
        return args.stage;
    }
    static __device__ const WorkMeter &meter(const Args &args) {
        return args.meter;
    }
    template <bool IN_TURNS> __device__ Ray start(const Args &args, uint32_t place) {
        index = place;
        return sight_start(&args, index, &line);
    }
    __device__ bool visit(const Hit &hit, float *t_max) {
        return sight_crossing(&line, &hit, t_max);
    }
    __device__ void finish(const Args &args) const {
        sight_finish(&args, index, &line);
    }
};

} // namespace

CUDA_LAUNCHER(rays_closest, Casting) {
    launch_walks<ClosestQuery>(launch, args, args.volley.source.row_length, args.volley.cursor);
}

CUDA_LAUNCHER(rays_count, Counting) {
    launch_walks<CountQuery>(launch, args, args.volley.source.row_length, args.volley.cursor);
}

CUDA_LAUNCHER(sight_cast, Sighting) {
    launch_walks<SightQuery>(launch, args, 0, args.cursor);
}
