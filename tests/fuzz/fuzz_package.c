// 3MF, MTL and the finding of companions. A mutated zip would only fail its checksums, so the input is its
// members: each a name, a line feed and the content, with form feeds between them.
#include "protocol/archives/zip_writer.h"
#include "tests/fuzz/support/meshes.h"

bool try_input(Trial *trial) {
    Output output = {.pool = &trial->pool};
    ZipWriter zip = {.output = &output};
    for (Bytes rest = trial->input; rest.size > 0;) {
        Bytes member = take_until(&rest, '\f');
        const Bytes line = take_until(&member, '\n');
        const char *name = pool_text(&trial->pool, (const char *)line.data, line.size, &trial->error);
        REQUIRE(trial, name);
        zip_writer_add(&zip, name, &member, 1, output_write);
    }
    Bytes upload;
    REQUIRE(trial, zip_writer_finish(&zip, &trial->error) && output_join(&output, &upload, &trial->error));
    return try_upload(trial, upload);
}
