#include <stdio.h>

#include "kernels/maths/maths.h"
#include "server/selftest/case.h"

enum { AROUND = 96, ACROSS = 32, PARTS = 3 };

static int vertex_number(int around, int across) {
    return 1 + around % AROUND * ACROSS + across % ACROSS;
}

void selftest_write_ring(Output *body) {
    char line[128];
    for (int around = 0; around < AROUND; around++) {
        for (int across = 0; across < ACROSS; across++) {
            const double turn = 360.0 * around / AROUND, twist = 360.0 * across / ACROSS;
            const SinCos ring = sincos_degrees(turn), tube = sincos_degrees(twist);
            const double radius = 0.35 + 0.1 * sincos_degrees(7 * turn + 2 * twist).sin;
            const double reach = 1 + radius * tube.cos;
            snprintf(line, sizeof line, "v %.6f %.6f %.6f\n", reach * ring.cos, reach * ring.sin,
                     radius * tube.sin);
            output_text(body, line);
        }
    }
    for (int around = 0; around < AROUND; around++) {
        if (around % (AROUND / PARTS) == 0) {
            snprintf(line, sizeof line, "o third-%d\n", around / (AROUND / PARTS));
            output_text(body, line);
        }
        for (int across = 0; across < ACROSS; across++) {
            snprintf(line, sizeof line, "f %d %d %d %d\n", vertex_number(around, across),
                     vertex_number(around + 1, across), vertex_number(around + 1, across + 1),
                     vertex_number(around, across + 1));
            output_text(body, line);
        }
    }
}
