#include "protocol/import/child/step/cascade.h"

#include <BRepBndLib.hxx>
#include <BRepGProp_Face.hxx>
#include <BRepMesh_IncrementalMesh.hxx>
#include <BRep_Tool.hxx>
#include <Interface_Check.hxx>
#include <Interface_CheckIterator.hxx>
#include <Message.hxx>
#include <Message_Messenger.hxx>
#include <Poly_Triangulation.hxx>
#include <Quantity_ColorRGBA.hxx>
#include <STEPCAFControl_Reader.hxx>
#include <Standard_ArrayStreamBuffer.hxx>
#include <Standard_OutOfMemory.hxx>
#include <StepData_StepModel.hxx>
#include <TDataStd_Name.hxx>
#include <TDocStd_Document.hxx>
#include <TopExp_Explorer.hxx>
#include <TopTools_MapOfShape.hxx>
#include <TopTools_ShapeMapHasher.hxx>
#include <TopoDS.hxx>
#include <XCAFDoc_ColorTool.hxx>
#include <XCAFDoc_DocumentTool.hxx>
#include <XCAFDoc_ShapeTool.hxx>
#include <XSControl_WorkSession.hxx>
#include <strings.h>
#include <vector>

namespace {

constexpr double USUAL_TOLERANCE = 1.0 / 5000; // of a part's diagonal
constexpr double LARGEST_TURN = 0.3;           // in radians, from one triangle to the next
constexpr int DEEPEST_NESTING = 64;

// OpenCASCADE tells where a file is damaged only in its log.
struct FirstFailure : Message_Printer {
    mutable TCollection_AsciiString text;
    void send(const TCollection_AsciiString &message, const Message_Gravity) const override {
        const int line = message.Search("Line ");
        if (text.IsEmpty() && line > 0) {
            text = message.SubString(line, message.Length()).Token("*\n");
            text.RightAdjust();
        }
    }
};

struct Walk {
    const CadSink *sink;
    CadReport *report;
    Error *error;
    double tolerance;   // in millimetres, as all of OpenCASCADE's lengths
    double millimeters; // in the file's unit
    uint64_t max_instances, instances;
    Handle(XCAFDoc_ColorTool) colors;
    TopTools_MapOfShape tessellated;
};

using FaceColors = NCollection_DataMap<TopoDS_Shape, Color, TopTools_ShapeMapHasher>;

void find_unit(STEPControl_Reader &reader, Walk &walk) {
    static const struct {
        const char *in_file, *name;
        double millimeters;
    } UNITS[] = {{"inch", "inch", 25.4}, {"foot", "foot", 304.8},          {"feet", "foot", 304.8},
                 {"met", "meter", 1000}, {"centimet", "centimeter", 10.0}, {"micro", "micron", 0.001}};
    TColStd_SequenceOfAsciiString lengths, angles, solid_angles;
    reader.FileUnits(lengths, angles, solid_angles);
    for (const auto &unit : UNITS) {
        if (!lengths.IsEmpty() &&
            strncasecmp(lengths.First().ToCString(), unit.in_file, strlen(unit.in_file)) == 0) {
            walk.report->unit = unit.name;
            walk.millimeters = unit.millimeters;
        }
    }
}

Color color_of(const Walk &walk, const TDF_Label &label, Color otherwise) {
    Quantity_ColorRGBA given;
    if (!walk.colors->GetColor(label, XCAFDoc_ColorSurf, given) &&
        !walk.colors->GetColor(label, XCAFDoc_ColorGen, given)) {
        return otherwise;
    }
    double r, g, b;
    given.GetRGB().Values(r, g, b, Quantity_TOC_sRGB);
    const auto byte = [](double value) { return (uint8_t)lrint(255 * value); };
    return {byte(r), byte(g), byte(b), std::max<uint8_t>(byte(given.Alpha()), 1)};
}

// A face's own colour wins over its shell's, and that over its solid's.
FaceColors find_face_colors(const Walk &walk, const TDF_Label &label) {
    FaceColors colors;
    TDF_LabelSequence pieces;
    XCAFDoc_ShapeTool::GetSubShapes(label, pieces);
    for (int level = TopAbs_COMPOUND; level <= TopAbs_FACE; level++) {
        for (const TDF_Label &piece : pieces) {
            const TopoDS_Shape shape = XCAFDoc_ShapeTool::GetShape(piece);
            const Color color =
                !shape.IsNull() && shape.ShapeType() == level ? color_of(walk, piece, {}) : Color{};
            for (TopExp_Explorer face(shape, TopAbs_FACE); color.a > 0 && face.More(); face.Next()) {
                colors.Bind(face.Current(), color);
            }
        }
    }
    return colors;
}

TCollection_AsciiString name_of(const TDF_Label &label, const TCollection_AsciiString &otherwise) {
    Handle(TDataStd_Name) name;
    return label.FindAttribute(TDataStd_Name::GetID(), name) && !name->Get().IsEmpty()
               ? TCollection_AsciiString(name->Get())
               : otherwise;
}

// Once for a part, however often it is placed. It takes one thread, since the process may start no others.
void tessellate(Walk &walk, const TopoDS_Shape &shape) {
    if (!walk.tessellated.Add(shape)) {
        return;
    }
    Bnd_Box box;
    BRepBndLib::Add(shape, box, false);
    if (!box.IsVoid()) {
        const double usual = USUAL_TOLERANCE * sqrt(box.SquareExtent());
        const double tolerance =
            std::max(walk.tolerance > 0 ? walk.tolerance : usual, Precision::Confusion());
        BRepMesh_IncrementalMesh(shape, tolerance, false, LARGEST_TURN, false);
    }
}

bool add_face(const Walk &walk, const TopoDS_Face &face, const gp_Trsf &placement, Color color) {
    TopLoc_Location location;
    const Handle(Poly_Triangulation) mesh = BRep_Tool::Triangulation(face, location);
    if (mesh.IsNull() || mesh->NbTriangles() == 0) {
        walk.report->failed_faces++;
        return true;
    }
    const gp_Trsf transform = placement * location.Transformation();
    const BRepGProp_Face surface(face);
    std::vector<DVec3> positions;
    std::vector<Vec3> normals;
    for (int node = 1; node <= mesh->NbNodes(); node++) {
        const gp_XYZ position = mesh->Node(node).Transformed(transform).XYZ() / walk.millimeters;
        gp_Pnt unused;
        gp_Vec normal;
        if (mesh->HasUVNodes()) {
            surface.Normal(mesh->UVNode(node).X(), mesh->UVNode(node).Y(), unused, normal);
        }
        normal = normal.Magnitude() > 1e-10 ? normal.Transformed(placement).Normalized() : gp_Vec();
        positions.push_back({position.X(), position.Y(), position.Z()});
        normals.push_back({(float)normal.X(), (float)normal.Y(), (float)normal.Z()});
    }
    const bool turned = (face.Orientation() == TopAbs_REVERSED) != transform.IsNegative();
    std::vector<Triangle> triangles;
    for (int index = 1; index <= mesh->NbTriangles(); index++) {
        const auto corner = [&](int which) { return (uint32_t)mesh->Triangle(index).Value(which) - 1; };
        triangles.push_back({{corner(1), corner(turned ? 3 : 2), corner(turned ? 2 : 3)}});
    }
    const CadFace made = {positions.data(),           normals.data(),
                          triangles.data(),           (uint32_t)positions.size(),
                          (uint32_t)triangles.size(), color};
    return walk.sink->add_face(walk.sink->context, &made);
}

// Each solid is a part, and so are the faces that belong to none.
bool add_product(Walk &walk, const TDF_Label &label, const gp_Trsf &placement, const char *name,
                 Color color) {
    const TopoDS_Shape shape = XCAFDoc_ShapeTool::GetShape(label);
    if (shape.IsNull()) {
        return true;
    }
    tessellate(walk, shape);
    const FaceColors colors = find_face_colors(walk, label);
    const auto add_part = [&](TopExp_Explorer &&face) {
        bool ok = walk.sink->begin_part(walk.sink->context, name);
        for (; ok && face.More(); face.Next()) {
            const Color *own = colors.Seek(face.Current());
            ok = add_face(walk, TopoDS::Face(face.Current()), placement, own ? *own : color);
        }
        return ok;
    };
    walk.report->has_curves |= TopExp_Explorer(shape, TopAbs_EDGE, TopAbs_FACE).More();
    for (TopExp_Explorer solid(shape, TopAbs_SOLID); solid.More(); solid.Next()) {
        if (!add_part(TopExp_Explorer(solid.Current(), TopAbs_FACE))) {
            return false;
        }
    }
    return add_part(TopExp_Explorer(shape, TopAbs_FACE, TopAbs_SOLID));
}

// `label` is a product, an assembly, or a use of either in an assembly.
bool place(Walk &walk, const TDF_Label &label, const gp_Trsf &parent, Color inherited, int depth) {
    if (++walk.instances > walk.max_instances) {
        return FAIL(walk.error, ERROR_TOO_LARGE, "the assembly places more than %zu parts (max-instances)",
                    (size_t)walk.max_instances);
    }
    if (depth > DEEPEST_NESTING) {
        return FAIL(walk.error, ERROR_UNREADABLE, "assemblies nest more than %d deep", DEEPEST_NESTING);
    }
    TDF_Label product = label;
    const bool is_use = XCAFDoc_ShapeTool::GetReferredShape(label, product);
    if (!walk.colors->IsVisible(label) || !walk.colors->IsVisible(product)) {
        walk.report->hidden_parts++;
        return true;
    }
    const gp_Trsf placement =
        is_use ? parent * XCAFDoc_ShapeTool::GetLocation(label).Transformation() : parent;
    const Color color = color_of(walk, label, color_of(walk, product, inherited));
    if (!XCAFDoc_ShapeTool::IsAssembly(product)) {
        return add_product(walk, product, placement, name_of(product, name_of(label, "")).ToCString(), color);
    }
    TDF_LabelSequence components;
    XCAFDoc_ShapeTool::GetComponents(product, components);
    for (const TDF_Label &component : components) {
        if (!place(walk, component, placement, color, depth + 1)) {
            return false;
        }
    }
    return true;
}

bool has_loose_references(const Handle(Interface_Check) & check) {
    bool found = false;
    for (int fail = 1; fail <= check->NbFails(); fail++) {
        found |= strstr(check->CFail(fail), "Unresolved Reference") != nullptr;
    }
    return found;
}

bool is_geometry(const Handle(Standard_Transient) & entity) {
    const Bytes type = bytes_of_text(entity->DynamicType()->Name());
    return bytes_start_with(type, "StepShape_") || bytes_start_with(type, "StepGeom_");
}

// OpenCASCADE crashes on a shape that refers to an entity which the file lacks. It gets past other damage.
bool check_entities(STEPControl_Reader &reader, Walk &walk) {
    const Handle(StepData_StepModel) model = reader.StepModel();
    const bool incomplete = has_loose_references(model->GlobalCheck());
    Interface_CheckIterator checks = reader.WS()->ModelCheckList(false);
    for (checks.Start(); checks.More(); checks.Next()) {
        const bool failed = checks.Value()->HasFailed();
        walk.report->damaged_entities += failed;
        if (failed && incomplete && checks.Number() > 0 && is_geometry(model->Value(checks.Number()))) {
            return FAIL(walk.error, ERROR_UNREADABLE, "entity #%d refers to one that the file lacks",
                        model->IdentLabel(model->Value(checks.Number())));
        }
    }
    walk.report->damaged_entities = std::max<size_t>(walk.report->damaged_entities, incomplete);
    return true;
}

bool parse(STEPControl_Reader &reader, Bytes file, Walk &walk) {
    const Handle(FirstFailure) failure = new FirstFailure;
    Message::DefaultMessenger()->ChangePrinters().Clear();
    Message::DefaultMessenger()->AddPrinter(failure);
    Standard_ArrayStreamBuffer buffer((const char *)file.data, file.size);
    std::istream stream(&buffer);
    if (reader.ReadStream("upload", stream) != IFSelect_RetDone) {
        return FAIL(walk.error, ERROR_UNREADABLE, "the file is damaged or truncated (%.200s)",
                    failure->text.IsEmpty() ? "it has no data section" : failure->text.ToCString());
    }
    return check_entities(reader, walk);
}

bool read_document(Bytes file, double tolerance, Walk &walk) {
    STEPCAFControl_Reader reader;
    reader.SetLayerMode(false);
    reader.SetPropsMode(false);
    reader.SetGDTMode(false);
    reader.SetMatMode(false);
    reader.SetViewMode(false);
    if (!parse(reader.ChangeReader(), file, walk)) {
        return false;
    }
    Handle(TDocStd_Document) document = new TDocStd_Document("BinXCAF");
    XCAFDoc_DocumentTool::Set(document->Main());
    XCAFDoc_ShapeTool::SetAutoNaming(false);
    if (!reader.Transfer(document)) {
        return true; // it has no shapes, which the caller will notice
    }
    find_unit(reader.ChangeReader(), walk);
    walk.tolerance = tolerance * walk.millimeters;
    walk.colors = XCAFDoc_DocumentTool::ColorTool(document->Main());
    TDF_LabelSequence roots;
    XCAFDoc_DocumentTool::ShapeTool(document->Main())->GetFreeShapes(roots);
    for (const TDF_Label &root : roots) {
        if (!place(walk, root, gp_Trsf(), {}, 0)) {
            return false;
        }
    }
    return true;
}

} // namespace

bool cascade_read(Bytes file, double tolerance, uint64_t max_instances, const CadSink *sink,
                  CadReport *report, Error *error) {
    *report = {"millimeter", 0, 0, 0, false};
    Walk walk = {sink, report, error, 0, 1, max_instances, 0, {}, {}};
    try {
        return read_document(file, tolerance, walk);
    } catch (const Standard_OutOfMemory &) {
        return FAIL(error, ERROR_MEMORY_LIMIT, "out of memory");
    } catch (const std::bad_alloc &) {
        return FAIL(error, ERROR_MEMORY_LIMIT, "out of memory");
    } catch (const Standard_Failure &failure) {
        return FAIL(error, ERROR_UNREADABLE, "the file is damaged (%.200s)", failure.GetMessageString());
    }
}
