// Point clouds as text, a point on each line: XYZ, PTS, CSV and the like. Nothing in such a file need say
// what its columns are, so they are told from a header's names, or else from the first rows.
#include "kernels/base/stop.h"
#include "protocol/mesh/builder/gaps.h"
#include "protocol/mesh/readers.h"
#include "protocol/mesh/syntax/scanner.h"

enum { MOST_COLUMNS = 32, MOST_HEADER_LINES = 64, SAMPLE_ROWS = 1000, ABSENT = -1 };
enum { POSITION, COLOR = 3, NORMAL = 6, ROLE_COUNT = 9 };

static const char *const ROLE_NAMES[ROLE_COUNT][5] = {
    {"x", "easting", "east", "e"},
    {"y", "northing", "north", "n"},
    {"z", "elevation", "height", "altitude", "elev"},
    {"r", "red", "rf"},
    {"g", "green", "gf"},
    {"b", "blue", "bf"},
    {"nx", "normal_x", "normalx"},
    {"ny", "normal_y", "normaly"},
    {"nz", "normal_z", "normalz"},
};

typedef struct Row {
    Bytes fields[MOST_COLUMNS];
    int count;
} Row;

typedef struct Table {
    Scanner scanner; // at the first row
    char separator;  // ' ' for any run of blanks
    Bytes header;    // the last line before the rows that has words
    bool counted;    // a line gives the number of points, as in PTS
    int width, columns[ROLE_COUNT];
    double full; // of a colour
} Table;

static Bytes take_line(Scanner *scanner) {
    while (scanner->at < scanner->end && is_line_end(*scanner->at)) {
        scanner->at++;
    }
    const char *first = scanner->at;
    scanner_skip_line(scanner);
    return bytes_of(first, scanner->at - first);
}

// Empty fields at the end do not count.
static void split(Bytes line, char separator, Row *row) {
    const char *at = (const char *)line.data, *end = at + line.size;
    row->count = 0;
    for (int column = 0; at < end && column < MOST_COLUMNS; column++) {
        while (at < end && is_space(*at) && (*at != separator || separator == ' ')) {
            at++;
        }

        const char *first = at;
        while (at < end && *at != separator && !(separator == ' ' && is_space(*at))) {
            at++;
        }
        const char *last = at;
        while (last > first && is_space(last[-1])) {
            last--;
        }
        row->fields[column] = unquoted(bytes_of(first, last - first));
        row->count = row->fields[column].size > 0 ? column + 1 : row->count;
        at += at < end;
    }
}

static bool read_field(const Row *row, int column, double *value, Error *error) {
    if (column >= row->count || row->fields[column].size == 0) {
        return FAIL(error, ERROR_UNREADABLE, "column %d is empty or missing", column + 1);
    }
    const char *text = (const char *)row->fields[column].data;
    Scanner scanner = {text, text, text + row->fields[column].size};
    return scanner_number(&scanner, value, error) &&
           (scanner.at == scanner.end ||
            FAIL(error, ERROR_UNREADABLE, "expected a number, found \"%.*s\"", QUOTED(row->fields[column])));
}

static bool is_number(const Row *row, int column) {
    double value;
    Error ignored;
    return read_field(row, column, &value, &ignored);
}

static bool is_remark(Bytes line) {
    return bytes_start_with(line, "#") || bytes_start_with(line, "//") || bytes_start_with(line, "%");
}

// Names the columns by the header, in which "//X", "x [m]" and "X(m)" are all x.
static bool name_columns(Table *table) {
    Row names;
    while (table->header.size > 0 && strchr("#/% ", *table->header.data)) {
        table->header = bytes_of(table->header.data + 1, table->header.size - 1);
    }
    split(table->header, table->separator, &names);
    for (int role = 0; role < ROLE_COUNT; role++) {
        table->columns[role] = ABSENT;
        for (int column = min_i32(names.count, table->width); column-- > 0;) {
            Bytes name = bytes_of(names.fields[column].data, 0);
            while (name.size < names.fields[column].size && !strchr(" [(", name.data[name.size])) {
                name.size++;
            }
            for (size_t index = 0; index < COUNT_OF(ROLE_NAMES[0]) && ROLE_NAMES[role][index]; index++) {
                table->columns[role] = word_is(name, ROLE_NAMES[role][index]) ? column : table->columns[role];
            }
        }
    }
    return table->columns[0] != ABSENT && table->columns[1] != ABSENT && table->columns[2] != ABSENT;
}

// Whether the line is a point, when split in that way. Sets the columns that a header names, or else x, y and
// z.
static bool try_row(Table *table, Bytes line, char separator, bool *named) {
    Row row;
    split(line, separator, &row);
    table->separator = separator;
    table->width = row.count;
    *named = name_columns(table);
    for (int role = 0; !*named && role < ROLE_COUNT; role++) {
        table->columns[role] = role < COLOR ? role : ABSENT;
    }
    return is_number(&row, table->columns[0]) && is_number(&row, table->columns[1]) &&
           is_number(&row, table->columns[2]);
}

// Commas are tried after semicolons and tabs, beside which they are decimal commas.
static bool find_rows(Bytes file, Table *table, bool *named) {
    *table = (Table){.scanner = scanner_open(file), .header = bytes_of_text("")};
    Scanner ahead = table->scanner;
    for (int lines = 0; lines < MOST_HEADER_LINES && ahead.at < ahead.end; lines++, table->scanner = ahead) {
        const Bytes line = take_line(&ahead);
        for (const char *separator = ";\t, "; *separator && !is_remark(line); separator++) {
            if (try_row(table, line, *separator, named)) {
                return true;
            }
        }
        Row row;
        split(line, ' ', &row);
        if (row.count == 1 && is_number(&row, 0)) {
            table->counted = true;
        } else if (row.count > 0) {
            table->header = line;
        }
    }
    return false;
}

bool xyz_has_rows(Bytes file) {
    Table table;
    bool named;
    return find_rows(file, &table, &named);
}

// What the first rows say of the three columns that start at one.
typedef struct Triple {
    bool unit, whole, negative;
    double largest;
} Triple;

static Triple sample(const Table *table, const int columns[3]) {
    Triple triple = {.unit = true, .whole = true};
    Scanner scanner = table->scanner;
    for (int rows = 0; rows < SAMPLE_ROWS && scanner.at < scanner.end; rows++) {
        Row row;
        split(take_line(&scanner), table->separator, &row);
        double square = 0, value;
        Error ignored;
        for (int axis = 0; row.count == table->width && axis < 3; axis++) {
            value = read_field(&row, columns[axis], &value, &ignored) ? value : -2;
            square += value * value;
            triple.whole &= value == floor(value);
            triple.negative |= value < 0;
            triple.largest = max_f64(triple.largest, value);
        }
        triple.unit &= row.count != table->width || !(fabs(square - 1) > 0.02) || square == 0;
    }
    return triple;
}

// In PTS an intensity comes before the colour. Elsewhere a fourth number after it is an alpha.
static void guess_columns(Table *table) {
    const int start = table->counted && table->width % 3 == 1 ? 4 : 3;
    for (int first = start; first + 3 <= table->width; first++) {
        const Triple triple = sample(table, (int[]){first, first + 1, first + 2});
        const bool is_color = !triple.negative && triple.largest <= (triple.whole ? UINT16_MAX : 1);
        const int role = triple.unit && triple.largest + triple.negative > 0 ? NORMAL
                         : is_color                                          ? COLOR
                                                                             : POSITION;
        if (table->columns[role] == ABSENT) {
            table->columns[role] = first++;
            table->columns[role + 1] = first++;
            table->columns[role + 2] = first;
        }
    }
}

static bool has_role(const Table *table, int role) {
    return table->columns[role] != ABSENT && table->columns[role + 1] != ABSENT &&
           table->columns[role + 2] != ABSENT;
}

static bool read_triple(const Table *table, const Row *row, int role, double values[3], Error *error) {
    return read_field(row, table->columns[role], &values[0], error) &&
           read_field(row, table->columns[role + 1], &values[1], error) &&
           read_field(row, table->columns[role + 2], &values[2], error);
}

static bool add_point(const Table *table, const Row *row, MeshBuilder *builder) {
    double xyz[3], rgba[4] = {[3] = table->full}, normal[3];
    Error *error = builder->error;
    return read_triple(table, row, POSITION, xyz, error) &&
           builder_add_vertex(builder, dvec3(xyz[0], xyz[1], xyz[2])) &&
           (!has_role(table, COLOR) ||
            (read_triple(table, row, COLOR, rgba, error) &&
             builder_color_vertex(builder, color_from_channels(rgba, table->full)))) &&
           (!has_role(table, NORMAL) ||
            (read_triple(table, row, NORMAL, normal, error) &&
             builder_set_normal(builder, builder->vertex_count - 1, dvec3(normal[0], normal[1], normal[2]))));
}

// Such a header may be a damaged first point.
static bool has_numbers(const Table *table) {
    Row row;
    split(table->header, table->separator, &row);
    return is_number(&row, 0) + is_number(&row, 1) + is_number(&row, 2) >= 2;
}

bool xyz_read(const MeshSource *source, MeshBuilder *builder) {
    Table table;
    bool named;
    if (!find_rows(source->file, &table, &named)) {
        return FAIL(builder->error, ERROR_UNREADABLE, "none of the first lines is a point");
    }
    if (!named) {
        guess_columns(&table);
    }
    if (!named && has_numbers(&table)) {
        builder_warn(builder, "the line \"%.*s\" was taken for a header, and left out", QUOTED(table.header));
    }
    if (has_role(&table, COLOR)) {
        const Triple colors = sample(&table, table.columns + COLOR);
        table.full = colors.largest > 255 ? UINT16_MAX : colors.whole || colors.largest > 1 ? 255 : 1;
    }
    const int unread = table.width - 3 * (1 + has_role(&table, COLOR) + has_role(&table, NORMAL));
    if (unread > 0) {
        builder_warn(builder, "%d of the %d columns %s left out%s", unread, table.width,
                     unread > 1 ? "were" : "was",
                     named ? "" : "; x, y and z were taken from the first three, since no header names them");
    }
    builder->asset.mesh.up = UP_Z;
    builder->allows_points = builder->allows_gaps = true;
    while (table.scanner.at < table.scanner.end) {
        const Bytes line = take_line(&table.scanner);
        Row row;
        split(line, table.separator, &row);
        const bool is_count = table.counted && row.count == 1; // of the next scan
        if (row.count > 0 && !is_count && !is_remark(line) && !add_point(&table, &row, builder)) {
            return scanner_locate(&table.scanner, builder->error);
        }
        if (!stop_check(builder->error)) {
            return false;
        }
    }
    builder_close_gaps(builder);
    return true;
}
