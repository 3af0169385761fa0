#include "protocol/mesh/read.h"

#include "protocol/mesh/readers.h"
#include "protocol/mesh/scanner.h"

bool mesh_read(Bytes file, const Limits *limits, Pool *pool, Mesh *mesh, Error *error) {
    Scanner scanner = scanner_open(file);
    scanner_find_word(&scanner);
    const Bytes word = scanner_word(&scanner);
    const bool binary = file.size >= 84 && memchr(file.data + 80, 0, 4);
    MeshReader *read = word_is(word, "ply")      ? ply_read
                       : binary                  ? stl_read_binary
                       : word_is(word, "solid")  ? stl_read_text
                       : off_knows_keyword(word) ? off_read
                       : obj_knows_keyword(word) ? obj_read
                                                 : NULL;
    if (!read) {
        return FAIL(error, ERROR_UNSUPPORTED, "this is not a mesh file; send STL, OBJ, PLY or OFF");
    }
    MeshBuilder builder = builder_open(limits, pool, error);
    const bool ok = read(file, NULL, &builder) && builder_finish(&builder, mesh);
    builder_close(&builder);
    return ok;
}
