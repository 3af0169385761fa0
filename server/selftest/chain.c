#include "server/selftest/case.h"

#define BLOB                                                                                   \
    "{\"job\": \"tessellate/isosurface\", \"formula\": \"x^2 + y^2 + z^2 + sin(5*x)/4 - 1\", " \
    "\"domain\": [-2, -2, -2, 2, 2, 2], \"resolution\": 14}"
#define SMOOTHED "{\"job\": \"tessellate/subdivision\", \"mesh\": " BLOB "}"
#define VIEW_OF_BLOB(field) \
    "{\"job\": \"render\", \"width\": 48, \"height\": 40, \"field\": \"" field "\", \"mesh\": " BLOB "}"
#define OF_GRID(field)                                                                                       \
    "{\"job\": \"tessellate/heightfield\", \"heights\": [[1, 2, 1], [2, 4, 2], [1, 3, 1]], \"origin\": [1, " \
    "1], "                                                                                                   \
    "\"field\": \"" field "\"}"
#define NEAR_GRID(field)                                               \
    "{\"job\": \"nearest\", \"field\": \"" field "\", \"mesh\": " BLOB \
    ", \"points\": " OF_GRID("vertices") "}"

static const SelftestRequest REQUESTS[] = {
    // Meshes, with quads from one subdivision to the next.
    {.target = "/v1/render?width=64&height=48&edges=wireframe",
     .text = "{\"mesh\": {\"job\": \"tessellate/subdivision\", \"mesh\": " SMOOTHED "}}"},
    // An array that is used as it is, and one that is converted.
    {.target = "/v1/tessellate/heightfield?format=npz&tolerance=0.01",
     .text = "{\"heights\": " VIEW_OF_BLOB("depth") "}"},
    {.target = "/v1/tessellate/heightfield?format=stl&nodata=-1",
     .text = "{\"heights\": " VIEW_OF_BLOB("triangle") "}"},
    // Arrays whose values are checked.
    {.target = "/v1/visibility?format=npz&directions=[[0,0,1],[1,1,1],[-1,-1,-1]]",
     .text =
         "{\"mesh\": " BLOB ", \"points\": " OF_GRID("vertices") ", \"normals\": " OF_GRID("vertices") "}"},
    // Weights and masks, and the UVs of quads from one subdivision to the next.
    {.target = "/v1/visibility?format=npz&points=[[0,0,3],[2,2,2]]",
     .text = "{\"mesh\": " BLOB
             ", \"targets\": " OF_GRID("vertices") ", \"weights\": " NEAR_GRID("distance") "}"},
    {.target = "/v1/intersect?format=npz&rays=[[0,0,3,0,0,-1],[0,3,0,0,-1,0]]",
     .text = "{\"mesh\": " BLOB ", \"mask\": {\"job\": \"intersect\", \"mode\": \"any\", \"field\": "
             "\"hit\", \"rays\": [[0,0,3,0,0,-1],[0,0,3,0,0,1]], \"mesh\": " BLOB "}}"},
    {.target = "/v1/tessellate/subdivision?format=obj&displacement=[[0,0.1],[0.2,0]]&mesh.job=tessellate/"
               "subdivision",
     .text = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 1\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nf 1/1 2/2 3/3 4/4\n"},
    // A relief so steep that its picture is flattened.
    {.target = "/v1/tessellate/heightfield?format=png&width=64&height=48&heights=[[0,900],[50,300]]"},
    {0},
};
static const SelftestCase CHAINS = {"chain", REQUESTS};
REGISTER_SELFTEST(CHAINS);
