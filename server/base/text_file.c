#include "server/base/text_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_LINE = 128 << 10 };

static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";

static bool read_lines(const char *path, char *text, LineReader *reader, void *context, Error *error) {
    const char *ending = !strchr(text, '\n') && text[strlen(text) - 1] == '\r' ? "\r" : "\n";
    for (size_t number = 1; text; number++) {
        char *line = strsep(&text, ending);
        // On any line, since files get joined.
        line += strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0 ? strlen(BYTE_ORDER_MARK) : 0;
        size_t length = strlen(line);
        while (length > 0 && line[length - 1] == '\r') {
            line[--length] = '\0';
        }
        if (!(length <= LONGEST_LINE ? reader(context, line, error)
                                     : FAIL(error, ERROR_INVALID, "it has %zu bytes; a line may have %d",
                                            length, LONGEST_LINE))) {
            return FAIL_WITHIN(error, "%s, line %zu", path, number);
        }
    }
    return true;
}

bool text_file_read(const char *noun, const char *path, LineReader *reader, void *context, Error *error) {
    FILE *file = fopen(path, "re");
    char *text = NULL;
    size_t room = 0;
    const ssize_t size = file ? getdelim(&text, &room, '\0', file) : -1;
    bool ok = true;
    if (!file || ferror(file) || (size < 0 && !feof(file))) {
        ok = FAIL(error, ERROR_NOT_FOUND, "cannot read %s %s: %s", noun, path, strerror(errno));
    } else if (size > 0 && text[size - 1] == '\0') {
        ok = FAIL(error, ERROR_INVALID, "%s %s has a NUL byte, as UTF-16 does; save it as UTF-8", noun, path);
    } else if (size > 0) {
        ok = read_lines(path, text, reader, context, error);
    }
    free(text);
    if (file) {
        fclose(file);
    }
    return ok;
}

bool check_no_stray_cr(const char *text, Error *error) {
    return !strchr(text, '\r') ||
           FAIL(error, ERROR_INVALID,
                "there is a carriage return (CR) within it; end every line with LF or CRLF");
}
