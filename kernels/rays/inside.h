// Whether a point is inside the geometry, by a vote of lines through it in fixed directions.
//
// A line from inside a closed surface crosses it an odd number of times on both sides of the point, and one
// from outside an even number, since the triangle test counts each crossing once. A line that is odd on one
// side only has gone through a hole, and abstains. So an open sheet has no inside, and a small hole misleads
// only a line that leaves by two. Winding plays no part.
#pragma once

#include "kernels/rays/parity.h"
#include "kernels/rays/traverse.h"

enum { VOTING_LINES = 7 };

// Spread out, and along no axis or diagonal that a model is likely to have.
PORTABLE Vec3 voting_direction(uint32_t line) {
    const Vec3 bases[] = {
        {0.8329F, 0.4813F, 0.2731F}, {-0.3947F, 0.7151F, -0.5769F}, {0.6203F, -0.1877F, 0.7616F}};
    return vec3_turned(line < 3 ? bases[0] : line < 6 ? bases[1] : bases[2], line % 3);
}

// Each instance is a solid of its own, so that solids may overlap; but the parts of a mesh are one together.
typedef struct Ballot {
    bool one_solid;
    uint32_t instance; // the solid that is being crossed
    LineCrossings line;
    uint32_t seen; // a bit for each value that the parities of those before it ended with
} Ballot;

PORTABLE bool ballot_crossing(void *context, const Hit *hit, float *t_max) {
    (void)t_max;
    Ballot *ballot = (Ballot *)context;
    if (hit->instance != ballot->instance && !ballot->one_solid) {
        ballot->seen |= 1U << line_parities(&ballot->line);
        ballot->instance = hit->instance;
        ballot->line.behind = ballot->line.ahead = 0;
    }
    line_add_crossing(&ballot->line, hit->t, hit->t < 0);
    return true;
}

// For a point in top-level space.
PORTABLE bool top_level_contains(const TopLevel *top_level, const WorkMeter *meter, Vec3 point,
                                 bool one_solid) {
    const Box spot = {point, point};
    uint32_t inside = 0, outside = box_overlaps(spot, top_level->bounds) ? 0 : VOTES_TO_WIN;
    for (uint32_t line = 0; line < VOTING_LINES && max_u32(inside, outside) < VOTES_TO_WIN; line++) {
        float distances[MOST_KEPT_CROSSINGS];
        Ballot ballot = {one_solid, 0, {0, 0, distances}, 0};
        ray_traverse(top_level, meter, ray_between(point, voting_direction(line), -INFINITY, INFINITY),
                     ballot_crossing, &ballot);
        const uint32_t seen = ballot.seen | 1U << line_parities(&ballot.line);
        inside += seen >> ODD_BOTH_WAYS;
        outside += seen == 1;
    }
    return inside > outside;
}
