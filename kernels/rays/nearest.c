#include "kernels/rays/nearest.h"

#include "kernels/rays/list.h"
#include "kernels/rays/rows.h"

void nearest_find(Stream *stream, Seeking seeking, uint32_t count, bool is_signed) {
    seeking.order = rows_order(stream, &seeking.top_level, seeking.points, count);
    launch_nearest_search(stream, count, &seeking);
    if (is_signed && seeking.distance.at) {
        launch_nearest_sign(stream, count, &seeking);
    }
}
