// One round of insertions. A new vertex takes over its cavity, the faces whose circles hold it, and fills it
// with a fan (Bowyer 1981, Watson 1981). Cavities that neither overlap nor share an edge leave each other
// alone, so a round inserts every bid that beats all such rivals, and the result is again Delaunay.
#pragma once

#include "kernels/tessellate/heightfield/scan_kernels.h"

// ---- A cavity's faces form a tree, so a walk around its rim meets each of their edges once, with no stack.

typedef struct Tour {
    const Grid *grid;
    DeviceFaces faces;
    GridPoint point;
    uint32_t first;
    uint32_t edge, twin; // edge is NO_EDGE at the end
} Tour;

// Around the cavity of the face's bid.
PORTABLE Tour tour_begin(const Grid *grid, DeviceFaces faces, uint32_t face) {
    const GridPoint point = grid_unpack(grid, (uint32_t)faces.at[face].bid);
    const Tour tour = {grid, faces, point, 4 * face, 4 * face, edge_twin(faces, 4 * face)};
    return tour;
}

// Moves on, and tells whether the edge that it leaves is on the rim.
PORTABLE bool tour_step(Tour *tour) {
    bool on_rim = true;
    if (tour->twin != NO_EDGE) {
        const Corners at = face_corners(tour->grid, &tour->faces.at[tour->twin / 4]);
        on_rim = !in_circle(at.a, at.b, at.c, tour->point);
    }
    const uint32_t next = next_edge(on_rim ? tour->edge : tour->twin);
    tour->edge = next == tour->first ? NO_EDGE : next;
    tour->twin = edge_twin(tour->faces, next);
    return on_rim;
}

// The patches of the face from the new vertex to an edge of the rim. None when the vertex splits that edge,
// which is then on the grid's border.
PORTABLE uint32_t fan_face_patches(Corners at) {
    return twice_area(at.a, at.b, at.c) == 0 ? 0 : patching_of(at).count;
}

PORTABLE uint32_t fan_patches(const Tour *tour, uint32_t edge) {
    const Corners at = {tour->point, grid_unpack(tour->grid, edge_start(tour->faces, edge)),
                        grid_unpack(tour->grid, edge_end(tour->faces, edge))};
    return fan_face_patches(at);
}

// ---- Choosing.

// Two counts in one word, so that one atomic takes matching ranges of both.
PORTABLE uint64_t two_counts(uint32_t high, uint32_t low) {
    return (uint64_t)high << 32 | low;
}

enum {
    TALLY_HOPEFULS,
    TALLY_WINNERS_AND_GROWTH, // growth is in faces
    TALLY_FANS_AND_PATCHES,   // the faces of all fans
    TALLIES,
};

typedef struct Winner {
    uint32_t face;
    uint32_t first_new_face, first_fan_face, first_patch;
} Winner;

DEVICE_POINTER(DeviceWinners, Winner);

typedef struct Contest {
    Grid grid;
    DeviceFaces faces;
    uint32_t face_count;
    uint64_t lowest_bid; // that takes part; above 0
    DeviceU64 claims;    // on each face; they start at 0
    DeviceU32 hopefuls;  // faces
    DeviceWinners winners;
    DeviceU64 tallies;
} Contest;

// Two faces make the same bid only for a sample on their shared edge, and then either may insert it.
PORTABLE bool is_outbid_across(DeviceFaces faces, uint32_t twin, uint32_t face, uint64_t bid) {
    if (twin == NO_EDGE) {
        return false;
    }
    const uint64_t rival = faces.at[twin / 4].bid;
    return rival > bid || (rival == bid && twin / 4 < face);
}

// Most bids are, which takes no geometry to see.
PORTABLE bool is_outbid_by_neighbor(DeviceFaces faces, uint32_t face, uint64_t bid) {
    for (uint32_t edge = 4 * face; edge < 4 * face + 3; edge++) {
        if (is_outbid_across(faces, edge_twin(faces, edge), face, bid)) {
            return true;
        }
    }
    return false;
}

// A bid is hopeful if no face in or beside its cavity has a higher one. It then claims the cavity.
PORTABLE void heightfield_claim(const Contest *contest, uint32_t face) {
    const DeviceFaces faces = contest->faces;
    const uint64_t bid = faces.at[face].bid;
    if (bid < contest->lowest_bid || is_outbid_by_neighbor(faces, face, bid)) {
        return;
    }
    for (Tour tour = tour_begin(&contest->grid, faces, face); tour.edge != NO_EDGE; tour_step(&tour)) {
        if (is_outbid_across(faces, tour.twin, face, bid)) {
            return;
        }
    }
    for (Tour tour = tour_begin(&contest->grid, faces, face); tour.edge != NO_EDGE; tour_step(&tour)) {
        if (tour.edge % 4 == 0) {
            atomic_max_u64(&contest->claims.at[tour.edge / 4], bid);
        }
    }
    contest->hopefuls.at[atomic_add_u64(&contest->tallies.at[TALLY_HOPEFULS], 1)] = face;
}

// A hopeful wins if no face in or beside its cavity has a higher claim. It then reserves room for its fan.
PORTABLE void heightfield_confirm(const Contest *contest, uint32_t index) {
    if (index >= contest->tallies.at[TALLY_HOPEFULS]) {
        return;
    }
    const uint32_t face = contest->hopefuls.at[index];
    const uint64_t bid = contest->faces.at[face].bid;
    if (contest->claims.at[face] > bid) {
        return;
    }
    uint32_t cavity = 0, fan = 0, patches = 0;
    for (Tour tour = tour_begin(&contest->grid, contest->faces, face); tour.edge != NO_EDGE;) {
        if (tour.twin != NO_EDGE && contest->claims.at[tour.twin / 4] > bid) {
            return;
        }
        const uint32_t edge = tour.edge, more = tour_step(&tour) ? fan_patches(&tour, edge) : 0;
        cavity += edge % 4 == 0;
        fan += more > 0;
        patches += more;
    }
    uint64_t *tallies = contest->tallies.at;
    const uint64_t place = atomic_add_u64(&tallies[TALLY_WINNERS_AND_GROWTH], two_counts(1, fan - cavity));
    const uint64_t room = atomic_add_u64(&tallies[TALLY_FANS_AND_PATCHES], two_counts(fan, patches));
    const Winner winner = {face, contest->face_count + (uint32_t)place, (uint32_t)(room >> 32),
                           (uint32_t)room};
    contest->winners.at[place >> 32] = winner;
}

// For sorting the winners, best first, when there is no room for all.
typedef struct Ranking {
    DeviceFaces faces;
    DeviceWinners winners;
    DeviceU64 keys;
    DeviceU32 values;
} Ranking;

PORTABLE void heightfield_rank(const Ranking *ranking, uint32_t index) {
    const uint32_t face = ranking->winners.at[index].face;
    ranking->keys.at[index] = ~ranking->faces.at[face].bid;
    ranking->values.at[index] = face;
}

// ---- Inserting, in two passes, since a tour needs the faces that its fan replaces.

typedef struct FanFace {
    uint32_t corners[3];    // the new vertex first
    uint32_t outer;         // the twin across the rim
    uint32_t before, after; // in its fan, which is taken as closed
} FanFace;

DEVICE_POINTER(DeviceFanFaces, FanFace);

typedef struct Insertion {
    Grid grid;
    DeviceFaces faces;
    DeviceWinners winners;
    // For each face of each fan:
    DeviceFanFaces fans;
    DeviceU32 numbers; // the cavity's own, then new ones
    DeviceU32 first_patches;
} Insertion;

PORTABLE void heightfield_plan_fan(const Insertion *insertion, uint32_t index) {
    const Grid *grid = &insertion->grid;
    const DeviceFaces faces = insertion->faces;
    const Winner winner = insertion->winners.at[index];
    uint32_t numbered = winner.first_fan_face, planned = winner.first_fan_face, patch = winner.first_patch;
    Tour tour = tour_begin(grid, faces, winner.face);
    while (tour.edge != NO_EDGE) {
        const uint32_t edge = tour.edge, outer = tour.twin;
        const uint32_t patches = tour_step(&tour) ? fan_patches(&tour, edge) : 0;
        if (edge % 4 == 0) {
            insertion->numbers.at[numbered++] = edge / 4;
        }
        if (patches > 0) {
            const FanFace face = {
                {grid_pack(grid, tour.point), edge_start(faces, edge), edge_end(faces, edge)},
                outer,
                planned - 1,
                planned + 1};
            insertion->fans.at[planned] = face;
            insertion->first_patches.at[planned++] = patch;
            patch += patches;
        }
    }
    insertion->fans.at[winner.first_fan_face].before = planned - 1;
    insertion->fans.at[planned - 1].after = winner.first_fan_face;
    for (uint32_t number = winner.first_new_face; numbered < planned; number++) {
        insertion->numbers.at[numbered++] = number;
    }
    if (grid->roles.at) {
        grid->roles.at[grid_index(grid, tour.point)] = SAMPLE_FREE;
    }
}

PORTABLE void heightfield_write_fan(const Insertion *insertion, uint32_t index) {
    const FanFace *fans = insertion->fans.at, own = fans[index];
    const uint32_t *numbers = insertion->numbers.at;
    // A fan on the grid's border has a gap.
    const Face face = {
        0,
        {own.corners[0], own.corners[1], own.corners[2]},
        {fans[own.before].corners[2] == own.corners[1] ? 4 * numbers[own.before] + 2 : NO_EDGE, own.outer,
         fans[own.after].corners[1] == own.corners[2] ? 4 * numbers[own.after] : NO_EDGE},
    };
    insertion->faces.at[numbers[index]] = face;
    if (own.outer != NO_EDGE) {
        insertion->faces.at[own.outer / 4].twins[own.outer % 4] = 4 * numbers[index] + 1;
    }
}
