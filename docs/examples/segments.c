// Casts rays through shared memory, with nothing but libc. docs/internals/segments.md gives the protocol.
//
//     cc -o segments segments.c && ./segments /run/facetd/facetd.sock MESH_ID [TOKEN]
#define _GNU_SOURCE
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { SIDE = 256, COUNT = SIDE * SIDE };

typedef struct Segment {
    char id[33];
    char *memory;
} Segment;

static const char *path, *token = "";
static char reply[16384];
static int files[2]; // of the last new segment: its memory, and its lease

// Sends a request on a connection of its own, and reads all of the answer into `reply`.
static void post(const char *route, const char *header, const char *json) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    const int connection = socket(AF_UNIX, SOCK_STREAM, 0);
    if (connect(connection, (struct sockaddr *)&address, sizeof address) != 0) {
        err(1, "%s", path);
    }
    dprintf(connection,
            "POST /v1/%s HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nAuthorization: Bearer %s\r\n"
            "%sContent-Length: %zu\r\n\r\n%s",
            route, token, header, strlen(json), json);
    size_t used = 0;
    for (ssize_t count = 1; count > 0; used += count > 0 ? count : 0) {
        _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof files)];
        struct msghdr message = {.msg_iov = &(struct iovec){reply + used, sizeof reply - 1 - used},
                                 .msg_iovlen = 1,
                                 .msg_control = control,
                                 .msg_controllen = sizeof control};
        count = recvmsg(connection, &message, MSG_CMSG_CLOEXEC);
        if (count > 0 && CMSG_FIRSTHDR(&message)) {
            memcpy(files, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof files);
        }
    }
    reply[used] = '\0';
    close(connection);
}

// What follows `text` in the reply. An error's reply does not have it, and is shown instead.
static const char *after(const char *text) {
    const char *found = strstr(reply, text);
    if (!found) {
        errx(1, "%s", reply);
    }
    return found + strlen(text);
}

// The lease stays open, so the segment lasts as long as this process.
static Segment make_segment(size_t size) {
    char json[64];
    snprintf(json, sizeof json, "{\"size\": %zu}", size);
    post("segments", "", json);
    Segment segment;
    sscanf(after("Facetd-Segment: "), "%32s %zu", segment.id, &size);
    segment.memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, files[0], 0);
    if (segment.memory == MAP_FAILED) {
        err(1, "mmap");
    }
    close(files[0]);
    return segment;
}

int main(int count, char **arguments) {
    if (count < 3) {
        errx(2, "usage: segments SOCKET MESH_ID [TOKEN]");
    }
    path = arguments[1];
    token = count > 3 ? arguments[3] : token;
    const Segment input = make_segment(COUNT * 6 * sizeof(float)),
                  output = make_segment(COUNT * sizeof(float));

    // Straight down, over the square from -2 to 2.
    for (int ray = 0; ray < COUNT; ray++) {
        const int column = ray % SIDE, row = ray / SIDE;
        const float values[6] = {(column + 0.5F) * 4 / SIDE - 2, (row + 0.5F) * 4 / SIDE - 2, 100, 0, 0, -1};
        memcpy(input.memory + ray * sizeof values, values, sizeof values);
    }

    char header[64], json[256];
    snprintf(header, sizeof header, "Facetd-Segments: host, %s\r\n", output.id);
    snprintf(json, sizeof json,
             "{\"mesh\": \"%.64s\", \"rays\": \"segment:%s:0:float32:%dx6\", \"fields\": \"t\", \"format\": "
             "\"npz\"}",
             arguments[2], input.id, COUNT);
    post("intersect", header, json);

    // The header Facetd-Result says {"t": "segment:ID:OFFSET:float32:65536"}.
    const float *t = (const float *)(output.memory + strtoul(after(output.id) + 1, NULL, 10));
    int hits = 0;
    for (int ray = 0; ray < COUNT; ray++) {
        hits += isfinite(t[ray]) != 0;
    }
    printf("%d of %d rays hit\n", hits, COUNT);
    return 0;
}
