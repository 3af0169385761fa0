// This is the GPU version of heightfield_burst. The rounds are those of insert_kernels.h, with barriers
// across the grid in place of launches. A warp grows a cavity across all its edges at once, a lane to an
// edge, and keeps the rim in shared memory until it is known whether the bid has won.
#include <cooperative_groups.h>

#include "kernels/device/cuda/launch.cuh"
#include "kernels/tessellate/heightfield/burst.h"

namespace {

constexpr uint32_t BLOCK = 1024, WARPS = BLOCK / WARP;
constexpr uint32_t CAVITIES = 80; // that a block has room for
constexpr uint32_t NO_FACE = UINT32_MAX;

// Added to the tally of hopefuls when a cavity, or a block's list of them, is too long. It ends the burst.
constexpr uint64_t NO_ROOM = 1ULL << 32;

// A rim has two more edges than its cavity has faces, so all edges but two can look after a face's number.
struct RimEdge {
    uint32_t start, end, outer, face;
};

struct Cavity {
    uint64_t bid;
    uint32_t face, size; // the size is the rim's, or 0 once it is outbid
    RimEdge rim[WARP];
};

// Unlike atomic_max_u64, it does not read the old value first.
__device__ void raise_to(uint64_t *at, uint64_t value) {
    atomicMax(reinterpret_cast<unsigned long long *>(at), value);
}

// ---- Choosing.

// Returns the rim's size, which is past WARP if it does not fit, or 0 if the bid is outbid.
__device__ uint32_t grow_cavity(const Grid *grid, DeviceFaces faces, Cavity &cavity, uint32_t lane) {
    const GridPoint point = grid_unpack(grid, uint32_t(cavity.bid));
    if (lane < 3) {
        const uint32_t edge = 4 * cavity.face + lane;
        cavity.rim[lane] = {edge_start(faces, edge), edge_end(faces, edge), edge_twin(faces, edge),
                            lane == 0 ? cavity.face : NO_FACE};
    }
    bool on_rim = false;
    for (uint32_t size = 3;;) {
        __syncwarp();
        RimEdge own = {};
        bool outbid = false, inside = false;
        if (lane < size && !on_rim) {
            own = cavity.rim[lane];
            if (own.outer != NO_EDGE) {
                const Corners at = face_corners(grid, &faces.at[own.outer / 4]);
                outbid = is_outbid_across(faces, own.outer, cavity.face, cavity.bid);
                inside = in_circle(at.a, at.b, at.c, point);
            }
            on_rim = !inside;
        }
        if (__any_sync(ALL_LANES, outbid)) {
            return 0;
        }
        const uint32_t growing = __ballot_sync(ALL_LANES, inside), grown = size + count_ones(growing);
        if (!growing || grown > WARP) {
            return grown;
        }
        if (inside) {
            const uint32_t first = next_edge(own.outer), second = next_edge(first);
            const uint32_t apex = edge_start(faces, second);
            cavity.rim[lane] = {own.start, apex, edge_twin(faces, first), own.face};
            cavity.rim[size + lanes_before(growing, lane)] = {apex, own.end, edge_twin(faces, second),
                                                              own.outer / 4};
        }
        size = grown;
    }
}

__device__ void claim(const Burst &args, Cavity &cavity, uint32_t lane) {
    const uint32_t size = grow_cavity(&args.scan.grid, args.scan.faces, cavity, lane);
    if (lane < size && size <= WARP && cavity.rim[lane].face != NO_FACE) {
        raise_to(&args.claims.at[cavity.rim[lane].face], cavity.bid);
    }
    if (lane == 0) {
        cavity.size = size;
        if (size > 0) {
            atomic_add_u64(&args.tallies.at[TALLY_HOPEFULS], size <= WARP ? 1 : NO_ROOM);
        }
    }
}

__device__ bool has_won(const Burst &args, const Cavity &cavity, uint32_t lane) {
    bool beaten = false;
    if (lane < cavity.size) {
        const RimEdge own = cavity.rim[lane];
        const uint64_t within = own.face != NO_FACE ? args.claims.at[own.face] : 0;
        const uint64_t beside = own.outer != NO_EDGE ? args.claims.at[own.outer / 4] : 0;
        beaten = max_u64(within, beside) > cavity.bid;
    }
    return !__any_sync(ALL_LANES, beaten) && cavity.size > 0;
}

// ---- Inserting.

__device__ uint32_t sum_up_to_lane(uint32_t value, uint32_t lane) {
    for (uint32_t distance = 1; distance < WARP; distance *= 2) {
        const uint32_t earlier = __shfl_up_sync(ALL_LANES, value, distance);
        value += lane >= distance ? earlier : 0;
    }
    return value;
}

// `listed` is the tally of fans and patches before this round.
__device__ void insert(const Burst &args, Cavity &cavity, uint64_t listed, uint32_t lane) {
    const Scan &scan = args.scan;
    const uint32_t point = uint32_t(cavity.bid);
    RimEdge own = {};
    uint32_t patches = 0;
    if (lane < cavity.size) {
        own = cavity.rim[lane];
        patches = fan_face_patches(unpack_corners(&scan.grid, point, own.start, own.end));
    }
    // A vertex on the grid's border splits one edge of the rim, which gets no face and passes its number on.
    const uint32_t fan = __ballot_sync(ALL_LANES, patches > 0), growth = count_ones(fan) + 2 - cavity.size;
    const uint32_t spare = __shfl_sync(ALL_LANES, own.face, __ffs(~fan) - 1);
    const uint32_t unnumbered = __ballot_sync(ALL_LANES, patches > 0 && own.face == NO_FACE);
    const uint32_t patch_end = sum_up_to_lane(patches, lane);
    uint64_t place = 0, room = 0;
    if (lane == WARP - 1) {
        place = atomic_add_u64(&args.tallies.at[TALLY_WINNERS_AND_GROWTH], two_counts(1, growth));
        room =
            atomic_add_u64(&args.tallies.at[TALLY_FANS_AND_PATCHES], two_counts(count_ones(fan), patch_end));
    }
    const uint32_t first_new_face = scan.face_count + __shfl_sync(ALL_LANES, uint32_t(place), WARP - 1);
    room = __shfl_sync(ALL_LANES, room, WARP - 1) - listed;
    if (unnumbered >> lane & 1) {
        const uint32_t rank = lanes_before(unnumbered, lane);
        own.face = cavity.rim[lane].face = rank < growth ? first_new_face + rank : spare;
    }
    __syncwarp();
    if (patches == 0) {
        return;
    }
    Face face = {0, {point, own.start, own.end}, {NO_EDGE, own.outer, NO_EDGE}};
    for (uint32_t others = fan; others; others &= others - 1) {
        const RimEdge other = cavity.rim[__ffs(others) - 1];
        face.twins[0] = other.end == own.start ? 4 * other.face + 2 : face.twins[0];
        face.twins[2] = other.start == own.end ? 4 * other.face : face.twins[2];
    }
    scan.faces.at[own.face] = face;
    if (own.outer != NO_EDGE) {
        scan.faces.at[own.outer / 4].twins[own.outer % 4] = 4 * own.face + 1;
    }
    const uint32_t entry = uint32_t(room >> 32) + lanes_before(fan, lane);
    scan.chosen.at[entry] = own.face;
    scan.first_patches.at[entry] = uint32_t(room) + patch_end - patches;
}

// ---- Scanning, a warp to a patch.

// As patch_owner, but each step narrows the range by the width of a warp.
__device__ uint32_t find_owner(const Scan &scan, uint32_t face_count, uint32_t patch, uint32_t lane) {
    uint32_t owner = 0;
    for (int32_t shift = int32_t(bit_width_u32(face_count | 1) - 1) / 5 * 5; shift >= 0; shift -= 5) {
        const uint32_t probe = owner + (lane << shift);
        const bool before = probe < face_count && scan.first_patches.at[probe] <= patch;
        owner += (count_ones(__ballot_sync(ALL_LANES, before)) - 1) << shift;
    }
    return owner;
}

// Of equal errors, one thread would have kept the first that it came to.
__device__ Finding merge_findings(const Grid *grid, Finding own) {
    for (uint32_t distance = 1; distance < WARP; distance *= 2) {
        const double error = __shfl_xor_sync(ALL_LANES, own.error, distance);
        const GridPoint point = grid_point(__shfl_xor_sync(ALL_LANES, own.point.x, distance),
                                           __shfl_xor_sync(ALL_LANES, own.point.y, distance));
        const bool earlier = point.y != own.point.y ? point.y < own.point.y : point.x < own.point.x;
        if (error > own.error || (error == own.error && earlier)) {
            own.error = error;
            own.point = point;
        }
        if (grid->relative) {
            own.least_divisor =
                min_f64(own.least_divisor, __shfl_xor_sync(ALL_LANES, own.least_divisor, distance));
        }
        if (grid->roles.at) {
            own.required = max_u64(own.required, __shfl_xor_sync(ALL_LANES, own.required, distance));
        }
    }
    return own;
}

__device__ void scan_patch(const Scan &scan, uint32_t face_count, uint32_t index, uint32_t lane) {
    const Patch patch = open_patch(&scan, find_owner(scan, face_count, index, lane), index);
    const int32_t row_lanes = WARP / (patch.rows.last - patch.rows.first + 1);
    const int32_t y = patch.rows.first + int32_t(lane) / row_lanes;
    Finding finding = nothing_found(&scan.grid, &patch);
    if (y <= patch.rows.last) {
        Span span = patch_span(&patch, y);
        span.first += int32_t(lane) % row_lanes;
        search_span(&scan.grid, &patch.facet, y, span, row_lanes, &finding);
    }
    finding = merge_findings(&scan.grid, finding);
    const uint64_t bid = bid_of_report(&scan, report_patch(&scan.grid, &patch, finding));
    if (lane == 0 && bid) {
        raise_to(&patch.face->bid, bid);
    }
}

// ---- The rounds. Items are dealt to the blocks in turn, so that a few of them are spread over the whole
// GPU.

__global__ void __launch_bounds__(BLOCK) run_rounds(const __grid_constant__ Burst args) {
    __shared__ Cavity cavities[CAVITIES];
    __shared__ uint32_t bidders;
    const cooperative_groups::grid_group blocks = cooperative_groups::this_grid();
    const uint32_t lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    const DeviceFaces faces = args.scan.faces;
    uint64_t *tallies = args.tallies.at;
    uint64_t hopefuls = 0, listed = 0;
    uint32_t face_count = args.scan.face_count, round = 0;
    for (; round < args.most_rounds && uint32_t(listed) < args.most_patches; round++) {
        if (threadIdx.x == 0) {
            bidders = 0;
        }
        __syncthreads();
        for (uint32_t face = threadIdx.x * gridDim.x + blockIdx.x; face < face_count;
             face += BLOCK * gridDim.x) {
            const uint64_t bid = faces.at[face].bid;
            if (bid && !is_outbid_by_neighbor(faces, face, bid)) {
                const uint32_t slot = atomic_add_u32(&bidders, 1);
                if (slot < CAVITIES) {
                    cavities[slot].bid = bid;
                    cavities[slot].face = face;
                } else {
                    atomic_add_u64(&tallies[TALLY_HOPEFULS], NO_ROOM);
                }
            }
        }
        __syncthreads();
        const uint32_t cavity_count = min_u32(bidders, CAVITIES);
        for (uint32_t slot = warp; slot < cavity_count; slot += WARPS) {
            claim(args, cavities[slot], lane);
        }
        blocks.sync();

        const uint64_t more_hopefuls = tallies[TALLY_HOPEFULS] - hopefuls;
        if (more_hopefuls == 0 || face_count + 2 * more_hopefuls > args.face_capacity) {
            break;
        }
        hopefuls += more_hopefuls;
        for (uint32_t slot = warp; slot < cavity_count; slot += WARPS) {
            if (has_won(args, cavities[slot], lane)) {
                insert(args, cavities[slot], listed, lane);
            }
        }
        blocks.sync();

        const uint64_t fans = tallies[TALLY_FANS_AND_PATCHES] - listed;
        listed += fans;
        face_count = args.scan.face_count + uint32_t(tallies[TALLY_WINNERS_AND_GROWTH]);
        for (uint32_t face = blockIdx.x * BLOCK + threadIdx.x; face < face_count; face += BLOCK * gridDim.x) {
            args.claims.at[face] = 0;
        }
        for (uint32_t patch = warp * gridDim.x + blockIdx.x; patch < uint32_t(fans);
             patch += WARPS * gridDim.x) {
            scan_patch(args.scan, uint32_t(fans >> 32), patch, lane);
        }
        blocks.sync();
    }
    if (blockIdx.x == 0 && threadIdx.x == 0) {
        tallies[TALLY_ROUNDS] = round;
    }
}

} // namespace

CUDA_LAUNCHER(heightfield_burst, Burst) {
    void *arguments[] = {const_cast<Burst *>(&args)};
    const cudaError_t status =
        cudaLaunchCooperativeKernel(run_rounds, launch->processors, BLOCK, arguments, 0, launch->stream);
    if (status == cudaErrorCooperativeLaunchTooLarge || status == cudaErrorNotSupported) {
        cudaGetLastError(); // ordinary rounds do the work
    }
}
