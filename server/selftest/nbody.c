#include "server/selftest/case.h"

// The counts leave part of a tile, of a block and of a group of lanes.
static const SelftestRequest REQUESTS[] = {
    {.target = "/v1/simulate/nbody?format=npz&preset=plummer&count=1301&softening=0&steps=2"},
    {.target = "/v1/simulate/nbody?format=npz&preset=galaxies&count=203&precision=float64&steps=1&frames=2"},
    {.target = "/v1/simulate/nbody?preset=figure_eight"},
    {.target = "/v1/simulate/nbody?format=png&preset=galaxies&count=200&frames=2&width=48&height=40"},
    {.target = "/v1/simulate/nbody?format=png&width=40&height=30&frames=2&background=transparent",
     .text = "{\"positions\": [[0, 0, 0], [1, 0, 0]], \"velocities\": [[0, 0, 0], [0, 1, 0.2]], \"masses\": "
             "[1, 0.1],"
             " \"colors\": [[255, 200, 0], [0, 90, 255]], \"dt\": 0.1, \"steps\": 9}"},
    {0},
};
static const SelftestCase NBODY = {"nbody", REQUESTS};
REGISTER_SELFTEST(NBODY);
