#include "server/selftest/case.h"

#define SOURCE(id, width, numbers)                                                                   \
    "<source id='" id "'><float_array id='" id "-array'>" numbers "</float_array><technique_common>" \
    "<accessor source='#" id "-array' stride='" width "'/></technique_common></source>"
#define NAMES(id, kind, names)                                                               \
    "<source id='" id "'><" kind " id='" id "-array'>" names "</" kind "><technique_common>" \
    "<accessor source='#" id "-array' stride='1'/></technique_common></source>"
#define IDENTITY "1 0 0 0 0 1 0 0 0 0 1 0 0 0 0 1 "

// A strip of two quads with normals, whose upper end a second joint bends.
static const char ARM[] =
    "<COLLADA xmlns='http://www.collada.org/2005/11/COLLADASchema' version='1.4.1'>"
    "<library_geometries><geometry id='strip'><mesh>" SOURCE("places", "3",
                                                             "0 0 0 1 0 0 0 1 0.1 1 1 0.2 0 2 0 1 2 0")
        SOURCE(
            "normals", "3",
            "0 0 1 0 0.6 0.8") "<vertices id='vertices'><input semantic='POSITION' "
                               "source='#places'/></vertices>"
                               "<polylist count='2'><input semantic='VERTEX' source='#vertices' offset='0'/>"
                               "<input semantic='NORMAL' source='#normals' offset='1'/><vcount>4 4</vcount>"
                               "<p>0 0 1 0 3 0 2 0 2 0 3 0 5 1 4 "
                               "1</p></polylist></mesh></geometry></library_geometries>"
                               "<library_controllers><controller id='skin'><skin source='#strip'>" NAMES(
                                   "names", "Name_array", "root tip") SOURCE("binds", "16", IDENTITY IDENTITY)
                                   SOURCE(
                                       "weights", "1",
                                       "1 0.3 0.7") "<joints><input semantic='JOINT' source='#names'/><input "
                                                    "semantic='INV_BIND_MATRIX' source='#binds'/></joints>"
                                                    "<vertex_weights count='6'><input semantic='JOINT' "
                                                    "source='#names' offset='0'/>"
                                                    "<input semantic='WEIGHT' source='#weights' "
                                                    "offset='1'/><vcount>1 1 2 2 1 1</vcount>"
                                                    "<v>0 0 0 0 0 1 1 2 0 2 1 1 1 0 1 "
                                                    "0</v></vertex_weights></skin></controller></"
                                                    "library_controllers>"
                                                    "<library_animations><animation>" SOURCE("times", "1",
                                                                                             "0 2")
                                                        SOURCE(
                                                            "angles", "1",
                                                            "0 70") "<sampler id='bend'><input "
                                                                    "semantic='INPUT' "
                                                                    "source='#times'/><input "
                                                                    "semantic='OUTPUT' source='#angles'/>"
                                                                    "</sampler><channel source='#bend' "
                                                                    "target='tip/turn.ANGLE'/></animation></"
                                                                    "library_animations>"
                                                                    "<library_visual_scenes><visual_scene "
                                                                    "id='scene'><node id='root' "
                                                                    "sid='root'><node id='tip' sid='tip'>"
                                                                    "<rotate sid='turn'>1 0.2 0.3 "
                                                                    "0</rotate></node></node>"
                                                                    "<node><instance_controller "
                                                                    "url='#skin'><skeleton>#root</skeleton></"
                                                                    "instance_controller></node>"
                                                                    "</visual_scene></"
                                                                    "library_visual_scenes><scene><instance_"
                                                                    "visual_scene "
                                                                    "url='#scene'/></scene></COLLADA>";

static const SelftestRequest REQUESTS[] = {
    {.target = "/v1/render?width=64&height=48&animation=0&time=1.3", .text = ARM},
    {.target = "/v1/tessellate/subdivision?format=npz&animation=0&time=0.7", .text = ARM},
    {.target = "/v1/intersect?format=npz&width=40&height=30&camera.azimuth=20&parts=0,2",
     .write_body = selftest_write_ring},
    {.target = "/v1/render?width=40&height=30&animation=0&frames=3&turn=true&ground=shadow&samples=2",
     .text = ARM},
    {.target = "/v1/render?width=40&height=30&animation=0&frames=3&turn=true&passes=flow&format=npz",
     .text = ARM},
    {0},
};
static const SelftestCase POSE = {"pose", REQUESTS};
REGISTER_SELFTEST(POSE);
