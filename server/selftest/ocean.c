#include "server/selftest/case.h"

// These have every length that a GPU transforms in one pass, along rows and along columns.
static const SelftestRequest REQUESTS[] = {
    {.target = "/v1/simulate/ocean?format=npz&resolution=[64,128]&depth=4&time=3&frames=2"},
    {.target =
         "/v1/simulate/ocean?format=npz&resolution=[128,64]&spectrum=jonswap&wind=3,9&period=20&time=1"},
    {.target = "/v1/simulate/ocean?format=npz&fields=normal&resolution=[256,5]"},
    {.target = "/v1/simulate/ocean?format=npz&fields=normal&resolution=[512,3]"},
    {.target = "/v1/simulate/ocean?format=npz&fields=normal&resolution=[1024,3]"},
    {.target = "/v1/simulate/ocean?format=npz&fields=normal&resolution=[2048,3]"},
    {.target = "/v1/simulate/ocean?format=npz&fields=normal&resolution=[4096,3]"},
    {.target = "/v1/simulate/ocean?format=npz&fields=normal&resolution=[5,256]"},
    {.target = "/v1/simulate/ocean?format=npz&fields=normal&resolution=[3,512]"},
    {.target = "/v1/simulate/ocean?format=npz&fields=normal&resolution=[3,1024]"},
    {.target = "/v1/simulate/ocean?format=npz&fields=normal&resolution=[3,2048]"},
    {.target = "/v1/simulate/ocean?format=npz&fields=normal&resolution=[3,4096]"},
    {.target = "/v1/simulate/ocean?format=ply&preset=storm&resolution=[30,32]"},
    {.target = "/v1/simulate/ocean?format=png&preset=storm&resolution=24&frames=2&width=40&height=30"},
    {0},
};
static const SelftestCase OCEAN = {"ocean", REQUESTS};
REGISTER_SELFTEST(OCEAN);
