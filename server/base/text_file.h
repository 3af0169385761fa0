// Reads a file that an operator wrote, such as the config file, a line at a time.
#pragma once

#include "kernels/base/error.h"

// The line has no line end and no byte order mark, and may be changed.
typedef bool LineReader(void *context, char *line, Error *error);

// Lines end with LF or CRLF, or with CR in a file that has no LF and ends with one. Any other CR stays in its
// line. Errors name the file and the line. `noun` says what the file is.
bool text_file_read(const char *noun, const char *path, LineReader *reader, void *context, Error *error);

// For a reader, of text in which a CR would hide what follows it.
bool check_no_stray_cr(const char *text, Error *error);
