#include "protocol/import/child/collada.h"

#include "protocol/mesh/syntax/scanner.h"

static bool is_index_letter(char letter) {
    return (letter >= '0' && letter <= '9') || letter == ' ' || letter == '\t' || is_line_end(letter) ||
           letter == '-' || letter == '+';
}

static bool skip_past(Scanner *scanner, const char *mark) {
    const char *found = memmem(scanner->at, scanner->end - scanner->at, mark, strlen(mark));
    scanner->at = found ? found + strlen(mark) : scanner->end;
    return found != NULL;
}

// Markup and character references end the check of a list: they are the XML parser's business.
bool collada_check_indices(Bytes file, Error *error) {
    Scanner scanner = scanner_open(file);
    // Before the first mesh, a <p> may be HTML in a description.
    skip_past(&scanner, "<mesh");
    while (skip_past(&scanner, "<p>")) {
        while (scanner.at < scanner.end && is_index_letter(*scanner.at)) {
            scanner.at++;
        }
        if (scanner.at < scanner.end && *scanner.at != '<' && *scanner.at != '&') {
            scanner_expected(&scanner, "a whole number in <p>", error);
            return scanner_locate(&scanner, error);
        }
    }
    return true;
}
