// Reads one model in each format on one core, beside Assimp, and measures the memory that it takes.
#include <assimp/cimport.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/base/clock.h"
#include "protocol/archives/zip_writer.h"
#include "protocol/mesh/read.h"
#include "protocol/mesh/write.h"
#include "tests/bench/support/model.h"

enum { MEMORY_STEP = 64 << 10, FEW_TRIANGLES = 200000 };
static const size_t BUDGET = (size_t)64 << 30;

// ---- Text as other programs write it

typedef void Printer(const Mesh *mesh, FILE *text);

static void print_stl(const Mesh *mesh, FILE *text) {
    fputs("solid model\n", text);
    for (const Triangle *triangle = mesh->triangles; triangle < mesh->triangles + mesh->triangle_count;
         triangle++) {
        fputs("  facet normal 0.000000e+00 0.000000e+00 1.000000e+00\n    outer loop\n", text);
        for (int corner = 0; corner < 3; corner++) {
            const Vec3 position = mesh->positions[triangle->corners[corner]];
            fprintf(text, "      vertex %e %e %e\n", position.x, position.y, position.z);
        }
        fputs("    endloop\n  endfacet\n", text);
    }
    fputs("endsolid model\n", text);
}

static void print_vertices(const Mesh *mesh, const char *format, FILE *text) {
    for (const Vec3 *position = mesh->positions; position < mesh->positions + mesh->vertex_count;
         position++) {
        fprintf(text, format, position->x, position->y, position->z);
    }
}

static void print_triangles(const Mesh *mesh, const char *format, FILE *text) {
    for (const Triangle *triangle = mesh->triangles; triangle < mesh->triangles + mesh->triangle_count;
         triangle++) {
        fprintf(text, format, triangle->corners[0], triangle->corners[1], triangle->corners[2]);
    }
}

static void print_rows(const Mesh *mesh, FILE *text) {
    print_vertices(mesh, "%g %g %g\n", text);
    print_triangles(mesh, "3 %u %u %u\n", text);
}

static void print_ply(const Mesh *mesh, FILE *text) {
    fprintf(text,
            "ply\nformat ascii 1.0\nelement vertex %u\nproperty float x\nproperty float y\nproperty float z\n"
            "element face %u\nproperty list uchar int vertex_indices\nend_header\n",
            mesh->vertex_count, mesh->triangle_count);
    print_rows(mesh, text);
}

static void print_off(const Mesh *mesh, FILE *text) {
    fprintf(text, "OFF\n%u %u 0\n", mesh->vertex_count, mesh->triangle_count);
    print_rows(mesh, text);
}

static void print_3mf(const Mesh *mesh, FILE *text) {
    fputs("<model><resources><object id=\"1\"><mesh><vertices>\n", text);
    print_vertices(mesh, "     <vertex x=\"%.9g\" y=\"%.9g\" z=\"%.9g\"/>\n", text);
    fputs("</vertices><triangles>\n", text);
    print_triangles(mesh, "     <triangle v1=\"%u\" v2=\"%u\" v3=\"%u\"/>\n", text);
    fputs("</triangles></mesh></object></resources><build><item objectid=\"1\"/></build></model>\n", text);
}

typedef struct Workload {
    const char *name;
    Format format; // of our writer, unless there is a printer
    Printer *print;
    const char *member; // its name in a zip, if it is in one
    const char *assimp_hint;
    double target; // in MB/s
    bool wordy;    // so only the first few triangles are taken
} Workload;

static const Workload WORKLOADS[] = {
    {"binary STL", .format = FORMAT_STL, .assimp_hint = "stl", .target = 1000},
    {"binary PLY", .format = FORMAT_PLY, .assimp_hint = "ply", .target = 1000},
    {"text STL", .print = print_stl, .assimp_hint = "stl", .target = 200, .wordy = true},
    {"text PLY", .print = print_ply, .assimp_hint = "ply", .target = 200},
    {"OBJ", .format = FORMAT_OBJ, .assimp_hint = "obj", .target = 200},
    {"OFF", .print = print_off, .assimp_hint = "off", .target = 200},
    {"3MF, not compressed", .print = print_3mf, .member = "3D/3dmodel.model", .target = 150, .wordy = true},
    {"GLB", .format = FORMAT_GLB, .assimp_hint = "glb", .target = 500},
};

static bool make_file(const Workload *workload, const Mesh *mesh, Pool *pool, Bytes *file, Error *error) {
    Output output = {.pool = pool};
    if (!workload->print) {
        return mesh_write(&(Asset){.mesh = *mesh}, workload->format, &output, error) &&
               output_join(&output, file, error);
    }
    char *data;
    FILE *text = open_memstream(&data, &file->size);
    if (!text) {
        return FAIL(error, ERROR_BUSY, "out of host memory");
    }
    workload->print(mesh, text);
    fclose(text);
    file->data = (const uint8_t *)data;
    if (!pool_defer(pool, free, data, error)) {
        return false;
    }
    if (!workload->member) {
        return true;
    }
    ZipWriter zip = {.output = &output};
    zip_writer_add(&zip, workload->member, file, 1, output_lend);
    return zip_writer_finish(&zip, error) && output_join(&output, file, error);
}

// ---- Measuring

typedef struct Reading {
    Bytes file;
    const Mesh *model;
    Heap *heap; // which reuses large blocks, as the daemon's does
    size_t granted;
} Reading;

static bool read_once(Bench *bench, void *context) {
    const Reading *reading = context;
    Pool pool = {.heap = reading->heap};
    Asset asset;
    const bool ok =
        mesh_read(reading->file, &DEFAULT_LIMITS, &pool, &asset, &bench->error) &&
        (asset.mesh.triangle_count == reading->model->triangle_count ||
         FAIL(&bench->error, ERROR_INTERNAL, "%u triangles were read", asset.mesh.triangle_count));
    pool_clear(&pool);
    return ok;
}

static bool grant_more(void *context) {
    Reading *reading = context;
    heap_refund(reading->heap, MEMORY_STEP);
    reading->granted += MEMORY_STEP;
    return true;
}

// The budget starts full and is opened only as the reader runs short, so what was granted is the peak.
static bool measure_peak(Bench *bench, Reading *reading) {
    heap_set_reclaimer(reading->heap, grant_more, reading);
    return heap_charge(reading->heap, BUDGET, &bench->error) && read_once(bench, reading);
}

typedef struct Race {
    Bytes file;
    const char *hint;
} Race;

// With no post-processing. A file that Assimp cannot read has no peer.
static double read_with_assimp(Bench *bench, void *context) {
    (void)bench;
    const Race *race = context;
    const double start = clock_now();
    const struct aiScene *scene =
        aiImportFileFromMemory((const char *)race->file.data, race->file.size, 0, race->hint);
    const double seconds = scene ? clock_now() - start : -1;
    aiReleaseImport(scene);
    return seconds;
}

static bool measure(Bench *bench, const Workload *workload, const char *model_name, Reading *reading) {
    const double size = (double)reading->file.size, seconds = bench_time(bench, read_once, reading);
    if (seconds < 0 || (workload->target > 0 && !measure_peak(bench, reading))) {
        return false;
    }
    const double peer =
        bench->peers && workload->assimp_hint
            ? size / bench_time_peer(bench, read_with_assimp, &(Race){reading->file, workload->assimp_hint}) /
                  1e6
            : 0;
    char work[200], note[100];
    snprintf(work, sizeof work, "Read %s, %s", workload->name, model_name);
    snprintf(note, sizeof note, "%u triangles, %.1f MB, %.1f ms", reading->model->triangle_count, size / 1e6,
             seconds * 1e3);
    bench_report(bench, (BenchRow){work, size / seconds / 1e6, "MB/s", workload->target,
                                   peer > 0 ? "Assimp" : NULL, peer, note});
    if (workload->target > 0) {
        snprintf(work, sizeof work, "Peak memory of reading %s, %s", workload->name, model_name);
        bench_report(bench, (BenchRow){work, 1 + (double)reading->granted / size, "times the file",
                                       .target = 4, .note = "the file included"});
    }
    return true;
}

static bool run(Bench *bench) {
    Mesh model;
    const char *name;
    bool ok = bench_model(bench, &model, &name);
    for (const Workload *workload = WORKLOADS; ok && workload < WORKLOADS + COUNT_OF(WORKLOADS); workload++) {
        if (bench_wants(bench, workload->name)) {
            Pool pool = {0};
            Mesh taken = model;
            taken.triangle_count =
                min_u32(model.triangle_count, workload->wordy ? FEW_TRIANGLES : UINT32_MAX);
            Reading reading = {.model = &taken, .heap = heap_create(BUDGET, &bench->error)};
            ok = reading.heap && make_file(workload, &taken, &pool, &reading.file, &bench->error) &&
                 measure(bench, workload, name, &reading);
            heap_destroy(reading.heap);
            pool_clear(&pool);
        }
    }
    return ok;
}

int main(int argc, char **argv) {
    return bench_main(argc, argv, run);
}
