#include "server/selftest/case.h"

static const SelftestRequest REQUESTS[] = {
    {.target = "/v1/simulate/condensate?format=npz&preset=solitons&steps=5&frames=2"},
    {.target = "/v1/simulate/condensate?format=npz&preset=ring&resolution=[6,10,8]&steps=2"},
    {.target = "/v1/simulate/"
               "condensate?psi=[[1,0],[2,1],[0,3],[1,1]]&domain=0,4&potential=t*x&interaction=2&steps=3"},
    {.target = "/v1/simulate/condensate?format=png&preset=solitons&resolution=64&steps=4&width=40&height=30"},
    {.target =
         "/v1/simulate/"
         "condensate?format=png&preset=vortices&resolution=[64,20]&steps=3&frames=2&width=40&height=30"},
    {.target = "/v1/simulate/condensate?format=png&preset=ring&resolution=12&steps=1&width=32&height=24"},
    {0},
};
static const SelftestCase CONDENSATE = {"condensate", REQUESTS};
REGISTER_SELFTEST(CONDENSATE);
