#include "server/selftest/case.h"

static const SelftestRequest REQUESTS[] = {
    {.target = "/v1/simulate/water?format=npz&preset=rain&resolution=[37,150]&rain=80&steps=9&frames=2"},
    {.target = "/v1/simulate/water?format=ply&preset=drop&resolution=33&steps=10"},
    {.target =
         "/v1/simulate/water?format=png&preset=slits&resolution=48&steps=20&frames=2&width=40&height=30"},
    {.target = "/v1/simulate/"
               "water?steps=5&drops=[{\"radius\":1,\"time\":1}]&obstacles=[[0,0,0,1],[0,1,0,0],[0,0,0,0]]"},
    {0},
};
static const SelftestCase WATER = {"water", REQUESTS};
REGISTER_SELFTEST(WATER);
