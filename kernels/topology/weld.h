// These functions find the vertices and edges that a mesh's triangles share, for files that do not record it.
// Both take linear time, release the scratch memory that they use, and never wait for the stream.
#pragma once

#include "kernels/device/stream.h"

BEGIN_C

// Gives each vertex the lowest number among the vertices at exactly its position (-0 is 0).
void weld_vertices(Stream *stream, DeviceVec3 positions, uint32_t count, DeviceU32 firsts);

// Side 3 t + c of the triangles runs from corner c of triangle t to the next corner. Gives each side the
// lowest and the highest number among the sides between the same two vertices, whichever way they run.
void weld_sides(Stream *stream, DeviceTriangles triangles, uint32_t triangle_count, DeviceU32 firsts,
                DeviceU32 lasts);

END_C
