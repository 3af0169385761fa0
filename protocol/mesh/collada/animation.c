// Clips. A Collada channel drives some of the numbers of one element, such as a rotation's angle or a whole
// matrix. All the channels of an element are sampled together, at each one's keys and between them where they
// curve or turn, and become the linear channels of the rig's node that stands for it.
#include <stdlib.h>

#include "kernels/base/stop.h"
#include "protocol/mesh/builder/decompose.h"
#include "protocol/mesh/collada/collada.h"

enum { CURVE_STEPS = 8, MOST_STEPS = 64, BISECTIONS = 30 };
static const double LARGEST_TURN = 45; // degrees between samples

typedef struct Curve {
    const XmlNode *channel, *target;
    size_t first; // of the target's numbers that it drives
    Column times, values, arriving, leaving;
    char *kinds; // by key, the first letters of its interpolation: S for STEP, B for BEZIER, and else L
} Curve;

typedef struct Sampling {
    Collada *collada;
    Pool pool;
    double start, end;
    Curve *curves;
    double *times, *samples; // a sample is a time, and then all the target's numbers
    size_t curve_count, time_count, sample_count, curve_capacity, time_capacity, sample_capacity;
} Sampling;

// "node/sid" with ".X", ".ANGLE", "(i)" or "(column)(row)" after it, or a morph's weights as "source(i)".
static const XmlNode *find_target(const Collada *collada, const XmlNode *channel, size_t *first) {
    const char *given = xml_attribute(channel, "target");
    char path[COLLADA_NAME_SIZE];
    collada_word(bytes_of_text(given ? given : ""), path);
    char *slash = strrchr(path, '/'), *member = slash ? strpbrk(slash, ".(") : strrchr(path, '(');
    *first = 0;
    if (member && *member == '.') {
        *first = member[1] == 'Y' ? 1 : member[1] == 'Z' ? 2 : member[1] == 'A' ? 3 : 0;
    } else if (member) {
        const char *second = strchr(member + 1, '(');
        *first = (uint16_t)strtoul(member + 1, NULL, 10) +
                 (second ? 4 * (uint16_t)strtoul(second + 1, NULL, 10) : 0);
    }
    if (member) {
        *member = '\0';
    }
    if (!slash) {
        const XmlNode *source = collada_find(collada, "source", path);
        return source ? xml_child(source, "float_array") : collada_find(collada, "array", path);
    }
    *slash = '\0';
    const XmlNode *node = collada_find(collada, "node", path), *step = node ? node->first : NULL;
    while (step && !xml_attribute_is(step, "sid", slash + 1)) {
        step = step->next;
    }
    return step;
}

void collada_mark_animated(Collada *collada) {
    XML_EACH(library, collada->tree.root, "library_animations") {
        for (const XmlNode *node = library; node; node = xml_following(node, library)) {
            size_t first;
            const XmlNode *target = xml_is(node, "channel") ? find_target(collada, node, &first) : NULL;
            if (target) {
                collada->notes[target->number].animated = true;
            }
        }
    }
}

bool collada_add_use(Collada *collada, const XmlNode *element, uint32_t target) {
    if (!POOL_RESERVE(&collada->builder->scratch, collada->uses, collada->use_capacity,
                      collada->use_count + 1, collada->error)) {
        return false;
    }
    Note *note = &collada->notes[element->number];
    collada->uses[collada->use_count++] = (Use){target, note->last_use};
    note->last_use = collada->use_count;
    return true;
}

// ---- Curves

static double time_of(const Curve *curve, size_t key) {
    return curve->times.values[key * curve->times.stride];
}

static bool load_curve(Sampling *sampling, Curve *curve) {
    Collada *collada = sampling->collada;
    const XmlNode *sampler = collada_find(collada, "sampler", xml_attribute(curve->channel, "source"));
    if (!collada_column(collada, collada_input(sampler, "INPUT"), 1, &curve->times) ||
        !collada_column(collada, collada_input(sampler, "OUTPUT"), 1, &curve->values) ||
        !collada_column(collada, collada_input(sampler, "IN_TANGENT"), 1, &curve->arriving) ||
        !collada_column(collada, collada_input(sampler, "OUT_TANGENT"), 1, &curve->leaving)) {
        return false;
    }
    const size_t count = curve->times.count = min_u64(curve->times.count, curve->values.count);
    const bool has_handles = min_u64(curve->arriving.count, curve->leaving.count) >= count &&
                             min_u64(curve->arriving.width, curve->leaving.width) >= 2 * curve->values.width;
    Scanner words = collada_words(collada, collada_input(sampler, "INTERPOLATION"));
    curve->kinds = pool_alloc(&sampling->pool, count, 1, collada->error);
    for (size_t key = 0; curve->kinds && key < count; key++) {
        scanner_find_word(&words);
        const Bytes word = scanner_word(&words);
        curve->kinds[key] = word_is(word, "step") ? 'S' : word_is(word, "bezier") && has_handles ? 'B' : 'L';
        if (!isfinite(time_of(curve, key)) || (key > 0 && time_of(curve, key) < time_of(curve, key - 1))) {
            error_set(collada->error, ERROR_INVALID, "the time of key %zu is not after the one before it",
                      key);
            return xml_blame(curve->channel, collada->error);
        }
    }
    return curve->kinds != NULL;
}

static bool gather_curves(Sampling *sampling, const XmlNode *animation) {
    Collada *collada = sampling->collada;
    for (const XmlNode *node = animation; node; node = xml_following(node, animation)) {
        Curve curve = {.channel = node};
        if (!xml_is(node, "channel")) {
            continue;
        }
        curve.target = find_target(collada, node, &curve.first);
        if (!curve.target || !collada->notes[curve.target->number].last_use) {
            builder_warn(collada->builder,
                         "animations of anything but nodes' transforms and morphs were left out");
            continue;
        }
        if (!load_curve(sampling, &curve) || !stop_check(collada->error) ||
            !POOL_RESERVE(&sampling->pool, sampling->curves, sampling->curve_capacity,
                          sampling->curve_count + 1, collada->error)) {
            return false;
        }
        sampling->curves[sampling->curve_count] = curve;
        sampling->curve_count += curve.times.count > 0;
    }
    return true;
}

static double bezier(double a, double b, double c, double d, double t) {
    const double s = 1 - t;
    return s * s * (s * a + 3 * t * b) + t * t * (3 * s * c + t * d);
}

// The last key before `time`, or at it too unless the curve is approached `from_before`; or else the first.
static size_t key_before(const Curve *curve, double time, bool from_before) {
    size_t low = 0;
    for (size_t high = curve->times.count; high - low > 1;) {
        const size_t middle = low + (high - low) / 2;
        *(time_of(curve, middle) < time || (time_of(curve, middle) == time && !from_before) ? &low : &high) =
            middle;
    }
    return low;
}

static double value_at(const Curve *curve, size_t index, double time, bool from_before) {
    const size_t key = key_before(curve, time, from_before);
    const double *from = curve->values.values + key * curve->values.stride + index,
                 start = time_of(curve, key);
    if (key + 1 == curve->times.count || time <= start || curve->kinds[key] == 'S') {
        return *from;
    }
    const double to = from[curve->values.stride], end = time_of(curve, key + 1);
    if (time >= end || curve->kinds[key] == 'L') {
        return time >= end ? to : *from + (to - *from) * (time - start) / (end - start);
    }
    const double *leaving = curve->leaving.values + key * curve->leaving.stride + 2 * index;
    const double *arriving = curve->arriving.values + (key + 1) * curve->arriving.stride + 2 * index;
    double t = 0.5, step = 0.25;
    for (int round = 0; round < BISECTIONS; round++) {
        t += bezier(start, leaving[0], arriving[0], end, t) < time ? step : -step;
        step /= 2;
    }
    return bezier(*from, leaving[1], arriving[1], to, t);
}

// ---- Sampling the curves of one target

typedef struct Track {
    const Curve *curves, *end;
    const Numbers *rest; // the target's own numbers
} Track;

static bool add_sample(Sampling *sampling, const Track *track, double time, bool from_before) {
    const size_t width = track->rest->count;
    if (!POOL_RESERVE(&sampling->pool, sampling->samples, sampling->sample_capacity,
                      (sampling->sample_count + 1) * (width + 1), sampling->collada->error)) {
        return false;
    }
    double *sample = sampling->samples + sampling->sample_count * (width + 1);
    sample[0] = time;
    memcpy(sample + 1, track->rest->values, width * sizeof *sample);
    for (const Curve *curve = track->curves; curve < track->end; curve++) {
        for (size_t index = 0; index < curve->values.width && curve->first + index < width; index++) {
            sample[1 + curve->first + index] = value_at(curve, index, time, from_before);
        }
    }
    const size_t size = (width + 1) * sizeof *sample;
    sampling->sample_count += sampling->sample_count == 0 ||
                              !bytes_equal(bytes_of(sample, size), bytes_of(sample - width - 1, size));
    return stop_check(sampling->collada->error);
}

static int count_steps(const Track *track, double from, double to) {
    double steps = 1;
    for (const Curve *curve = track->curves; curve < track->end; curve++) {
        steps = curve->kinds[key_before(curve, from, false)] == 'B' ? max_f64(steps, CURVE_STEPS) : steps;
        if (xml_is(curve->target, "rotate") && curve->first <= 3 && 3 - curve->first < curve->values.width) {
            const size_t angle = 3 - curve->first;
            const double turn = fabs(value_at(curve, angle, to, true) - value_at(curve, angle, from, false));
            steps = turn > steps * LARGEST_TURN ? ceil(turn / LARGEST_TURN) : steps;
        }
    }
    return (int)min_f64(steps, MOST_STEPS);
}

static int earlier_first(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static bool sample_track(Sampling *sampling, const Track *track) {
    sampling->time_count = sampling->sample_count = 0;
    for (const Curve *curve = track->curves; curve < track->end; curve++) {
        if (!POOL_RESERVE(&sampling->pool, sampling->times, sampling->time_capacity,
                          sampling->time_count + curve->times.count, sampling->collada->error)) {
            return false;
        }
        for (size_t key = 0; key < curve->times.count; key++) {
            sampling->times[sampling->time_count++] =
                clamp_f64(time_of(curve, key), sampling->start, sampling->end);
        }
    }
    qsort(sampling->times, sampling->time_count, sizeof(double), earlier_first);
    bool ok = add_sample(sampling, track, sampling->times[0], false);
    for (size_t index = 1; ok && index < sampling->time_count; index++) {
        const double from = sampling->times[index - 1], to = sampling->times[index];
        for (int step = 1, steps = from < to ? count_steps(track, from, to) : 0; ok && step < steps; step++) {
            ok = add_sample(sampling, track, from + (to - from) * step / steps, false);
        }
        ok = ok && (from == to ||
                    (add_sample(sampling, track, to, true) && add_sample(sampling, track, to, false)));
    }
    return ok;
}

static bool add_channel(Sampling *sampling, const Track *track, ChannelPath path) {
    Collada *collada = sampling->collada;
    const size_t count = sampling->sample_count, stride = track->rest->count + 1;
    Channel channel = {path, INTERPOLATE_LINEAR, .key_count = count,
                       .width = path == PATH_WEIGHTS    ? track->rest->count
                                : path == PATH_ROTATION ? 4
                                                        : 3};
    float *keys = rigging_add_keys(collada->builder, count * (1 + channel.width), &channel.times);
    channel.values = channel.times + count;
    for (size_t key = 0; keys && key < count; key++) {
        const double *sample = sampling->samples + key * stride, *values = sample + 1;
        RigNode node;
        if (path != PATH_WEIGHTS) {
            const Transform transform = collada_transform(track->curves->target, values);
            node = rig_node_of_transform(&transform, NO_NODE);
            values = path == PATH_ROTATION
                         ? node.rotation
                         : (const double *)(path == PATH_SCALE ? &node.scale : &node.translation);
        }
        keys[key] = (float)(sample[0] - sampling->start);
        for (size_t index = 0; index < channel.width; index++) {
            keys[count + key * channel.width + index] = (float)values[index];
        }
    }
    bool ok = keys != NULL;
    for (uint32_t use = collada->notes[track->curves->target->number].last_use; ok && use > 0;
         use = collada->uses[use - 1].earlier) {
        channel.target = collada->uses[use - 1].target;
        ok = rigging_add_channel(collada->builder, channel) ||
             xml_blame(track->curves->channel, collada->error);
    }
    return ok;
}

static bool add_track(Sampling *sampling, Track *track) {
    const XmlNode *target = track->curves->target;
    track->rest = collada_numbers(sampling->collada, target);
    if (!track->rest || !sample_track(sampling, track)) {
        return false;
    }
    if (xml_is(target, "float_array")) {
        return add_channel(sampling, track, PATH_WEIGHTS);
    }
    const bool turns_only = xml_is(target, "rotate"), moves_only = xml_is(target, "translate");
    return (turns_only || add_channel(sampling, track, PATH_TRANSLATION)) &&
           (moves_only || add_channel(sampling, track, PATH_ROTATION)) &&
           (turns_only || moves_only || add_channel(sampling, track, PATH_SCALE));
}

static int by_target(const void *first, const void *second) {
    const Curve *a = first, *b = second;
    const size_t x = (a->target == b->target ? a->channel : a->target)->number;
    const size_t y = (a->target == b->target ? b->channel : b->target)->number;
    return (x > y) - (x < y);
}

// Of an <animation_clip>, or for NULL of all the file's animations.
static bool add_clip(Sampling *sampling, const XmlNode *clip) {
    Collada *collada = sampling->collada;
    bool ok = true;
    XML_EACH(instance, clip, "instance_animation") {
        ok =
            ok && gather_curves(sampling, collada_find(collada, "animation", xml_attribute(instance, "url")));
    }
    XML_EACH(library, clip ? NULL : collada->tree.root, "library_animations") {
        ok = ok && gather_curves(sampling, library);
    }
    if (!ok || sampling->curve_count == 0) {
        return ok;
    }
    double start, end;
    sampling->start = clip && xml_numbers(&clip->element, "start", &start, 1) ? start : 0;
    sampling->end =
        clip && xml_numbers(&clip->element, "end", &end, 1) && end > sampling->start ? end : INFINITY;
    const char *name = xml_attribute(clip, xml_attribute(clip, "name") ? "name" : "id");
    ok = rigging_begin_clip(collada->builder, bytes_of_text(name ? name : ""));
    qsort(sampling->curves, sampling->curve_count, sizeof(Curve), by_target);
    const Curve *last = sampling->curves + sampling->curve_count;
    for (Track track = {.end = sampling->curves}; ok && track.end < last;) {
        track.curves = track.end;
        while (track.end < last && track.end->target == track.curves->target) {
            track.end++;
        }
        ok = add_track(sampling, &track);
    }
    return ok;
}

bool collada_add_clips(Collada *collada) {
    const XmlNode *clip =
        xml_child(xml_child(collada->tree.root, "library_animation_clips"), "animation_clip");
    bool ok;
    do {
        Sampling sampling = {collada, .pool = {.heap = collada->builder->pool->heap}};
        ok = add_clip(&sampling, clip);
        pool_clear(&sampling.pool);
        clip = xml_next(clip);
    } while (ok && clip);
    return ok;
}
