// Side streams let one thread keep a GPU busy with several small pieces of work at once.
//
// They belong to a stream: their kernels take its work meter, and they are finished and closed with it.
// Nothing orders their operations with one another's or with its own, so wait for a stream before another
// reads what it wrote.
#pragma once

#include "kernels/device/stream.h"

BEGIN_C

enum { SIDE_STREAMS = 3 };

// NULL if it cannot be opened.
Stream *stream_side(Stream *stream, uint32_t index, Error *error);

// One more, whose kernels go before the others'.
Stream *stream_urgent_side(Stream *stream, Error *error);

END_C
