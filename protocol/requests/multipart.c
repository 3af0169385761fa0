#include "protocol/requests/multipart.h"

#include <stdio.h>
#include <strings.h>

#include "kernels/maths/maths.h"

enum { LONGEST_BOUNDARY = 200, LONGEST_HEADERS = 8192, NAME_SIZE = 64 };

bool is_multipart(const char *content_type) {
    return content_type && strncasecmp(content_type, "multipart/", strlen("multipart/")) == 0;
}

// Copies the value of `key` from a header such as `form-data; name="a"; filename=b`, or else "".
static void read_attribute(const char *header, const char *key, char *value, size_t size) {
    value[0] = '\0';
    for (const char *at = header + strcspn(header, ";\r"); *at == ';'; at += strcspn(at, ";\r")) {
        at += 1 + strspn(at + 1, " \t");
        const size_t key_length = strcspn(at, "=;\r");
        const bool wanted = key_length == strlen(key) && strncasecmp(at, key, key_length) == 0;
        at += key_length + (at[key_length] == '=');
        const bool quoted = *at == '"';
        const size_t length = strcspn(at + quoted, quoted ? "\"\r" : "; \t\r");
        if (wanted) {
            snprintf(value, size, "%.*s", (int)length, at + quoted);
            return;
        }
        at += quoted + length;
    }
}

// `part` starts with the end of its boundary's line.
static bool read_part(Bytes part, char name[NAME_SIZE], Bytes *content, Error *error) {
    const uint8_t *blank = memmem(part.data, min_u64(part.size, LONGEST_HEADERS), "\r\n\r\n", 4);
    if (!blank) {
        return FAIL(error, ERROR_UNREADABLE,
                    "a part of the multipart body has no blank line after its headers");
    }
    const size_t length = blank - part.data;
    char headers[LONGEST_HEADERS];
    memcpy(headers, part.data, length);
    headers[length] = '\0';
    const char *disposition = strcasestr(headers, "\nContent-Disposition:");
    read_attribute(disposition ? disposition : "", "name", name, NAME_SIZE);
    *content = bytes_of(blank + 4, part.size - length - 4);
    return true;
}

static const uint8_t *find_after(const uint8_t *from, const uint8_t *end, const char *text) {
    const uint8_t *found = memmem(from, end - from, text, strlen(text));
    return found ? found + strlen(text) : NULL;
}

bool multipart_split(Bytes form, const char *content_type, Bytes *file, Bytes *params, Error *error) {
    char delimiter[LONGEST_BOUNDARY + 5] = "\r\n--";
    read_attribute(content_type, "boundary", delimiter + 4, sizeof delimiter - 4);
    if (!delimiter[4]) {
        return FAIL(error, ERROR_UNREADABLE, "the multipart Content-Type names no boundary");
    }
    *file = *params = (Bytes){0};
    char name[NAME_SIZE], file_name[NAME_SIZE] = "";
    const uint8_t *end = form.data + form.size;
    const uint8_t *at = find_after(form.data, end, delimiter + 2); // the first needs no line before it
    while (at && !bytes_start_with(bytes_of(at, end - at), "--")) {
        const uint8_t *next = find_after(at, end, delimiter);
        Bytes content = {0};
        if (next && !read_part(bytes_of(at, next - at - strlen(delimiter)), name, &content, error)) {
            return false;
        }
        at = next;
        if (content.size == 0) { // a browser's field that was left blank
            continue;
        }
        Bytes *target = strcmp(name, "params") == 0 ? params : file;
        if (target->size > 0) {
            return FAIL(error, ERROR_INVALID,
                        "the multipart body has parts \"%s\" and \"%s\"; it takes one file, and one part "
                        "\"params\" that holds the parameters as JSON",
                        target == file ? file_name : name, name);
        }
        *target = content;
        if (target == file) {
            memcpy(file_name, name, sizeof name);
        }
    }
    return at || FAIL(error, ERROR_UNREADABLE, "the multipart body ends before its closing boundary");
}
