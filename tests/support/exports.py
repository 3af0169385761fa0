"""Small Collada, FBX, MS3D and STEP files."""

import functools
import struct

import numpy as np

FBX_SECOND = 46186158000


def collada_source(id, values, stride):
    numbers = np.ravel(values).tolist()
    return f"""<source id="{id}"><float_array id="{id}-array">{" ".join(map(str, numbers))}</float_array>
        <technique_common><accessor source="#{id}-array" count="{len(numbers) // stride}" stride="{stride}"/>
        </technique_common></source>"""


def collada_mesh(vertices, kind, lists, id="mesh"):
    return f"""<library_geometries><geometry id="{id}"><mesh>{collada_source(f"{id}-xyz", vertices, 3)}
        <vertices id="{id}-v"><input semantic="POSITION" source="#{id}-xyz"/></vertices>
        <{kind} material="look"><input semantic="VERTEX" source="#{id}-v" offset="0"/>{lists}</{kind}>
        </mesh></geometry></library_geometries>"""


def collada(libraries, nodes='<node><instance_geometry url="#mesh"/></node>'):
    return f"""<?xml version="1.0"?>\n<COLLADA version="1.4.1">{libraries}
        <library_visual_scenes><visual_scene id="scene">{nodes}</visual_scene></library_visual_scenes>
        <scene><instance_visual_scene url="#scene"/></scene></COLLADA>"""


def fbx_scene(properties="", objects="", connections="", parent=0):
    """A unit square: geometry 1 in model 2."""
    return f"""; FBX 7.4.0 project file
FBXHeaderExtension: {{
  FBXVersion: 7400
}}
GlobalSettings: {{ Properties70: {{
  P: "TimeMode", "enum", "", "",11
}} }}
Objects: {{
  Geometry: 1, "Geometry::", "Mesh" {{
    Vertices: *12 {{ a: 0,0,0,1,0,0,1,1,0,0,1,0 }}
    PolygonVertexIndex: *4 {{ a: 0,1,2,-4 }}
  }}
  Model: 2, "Model::square", "Mesh" {{ Properties70: {{
    {properties}
  }} }}
  {objects}
}}
Connections: {{
  C: "OO",2,{parent}
  C: "OO",1,2
  {connections}
}}
"""


def fbx_curve(target, property, component, first, last):
    """The objects and connections of a clip of one second."""
    objects = f"""AnimationStack: 10, "AnimStack::move", "" {{ Properties70: {{
        P: "LocalStop", "KTime", "Time", "",{FBX_SECOND}
        }} }}
        AnimationLayer: 11, "AnimLayer::base", "" {{
        }}
        AnimationCurveNode: 12, "AnimCurveNode::{property}", "" {{ Properties70: {{
        }} }}
        AnimationCurve: 13, "AnimCurve::", "" {{ KeyTime: *2 {{ a: 0,{FBX_SECOND} }}
        KeyValueFloat: *2 {{ a: {first},{last} }} }}\n"""
    return (
        objects,
        f'C: "OO",11,10\nC: "OO",12,11\nC: "OP",12,{target},"{property}"\nC: "OP",13,12,"d|{component}"\n',
    )


def ms3d(vertices, faces, bones, joints):
    """A joint is its name, its parent's, angles, a position, and lists of (time, value) for those two."""
    file = b"MS3D000000" + struct.pack("<iH", 4, len(vertices))
    file += b"".join(
        struct.pack("<B3fbB", 0, *vertex, bone, 1) for vertex, bone in zip(vertices, bones, strict=True)
    )
    file += struct.pack("<H", len(faces))
    file += b"".join(struct.pack("<4H15f2B", 0, *face, *[0, 0, 1] * 3, *[0] * 6, 1, 0) for face in faces)
    file += struct.pack(f"<HB32sH{len(faces)}Hb", 1, 0, b"body", len(faces), *range(len(faces)), 0)
    file += struct.pack("<H32s18fB256s", 1, b"grey", *[0.5] * 12, *[0] * 4, 0, 1, 0, b"")
    file += struct.pack("<ffiH", 24, 0, 24, len(joints))
    for name, parent, angles, position, turns, moves in joints:
        file += struct.pack(
            "<B32s32s6f2H", 0, name.encode(), parent.encode(), *angles, *position, len(turns), len(moves)
        )
        file += b"".join(struct.pack("<4f", time, *value) for time, value in turns + moves)
    return file


def step_boxes(assembled=False):
    """One product of two red unit cubes, in inches. `assembled` uses it twice in a subassembly, as it is and
    5 higher, and gives that a quarter turn about z and moves it 10 along x."""
    entities = []

    def add(text):
        entities.append(f"#{len(entities) + 1}={text};\n")
        return f"#{len(entities)}"

    add_once = functools.cache(add)  # so that faces share their corners, and close a solid

    def triple(kind, values):
        return add_once(f"{kind}('',({','.join(f'{value:.1f}' for value in values)}))")

    def face(corners):
        points = [triple("CARTESIAN_POINT", corner) for corner in corners]
        along = corners[1] - corners[0]
        axes = [triple("DIRECTION", axis) for axis in (np.cross(along, corners[2] - corners[0]), along)]
        plane = add("PLANE(''," + add(f"AXIS2_PLACEMENT_3D('',{points[0]},{','.join(axes)})") + ")")
        bound = add("FACE_OUTER_BOUND(''," + add(f"POLY_LOOP('',({','.join(points)}))") + ",.T.)")
        return add(f"FACE_SURFACE('',({bound}),{plane},.T.)")

    def box(shift):
        faces = []
        for axis, side in np.ndindex(3, 2):
            square = np.roll([[side, 0, 0], [side, 1, 0], [side, 1, 1], [side, 0, 1]], axis, axis=1)
            faces.append(face(square[:: 1 if side else -1] + shift))
        return add("FACETED_BREP(''," + add(f"CLOSED_SHELL('',({','.join(faces)}))") + ")")

    def nested(inner, *forms):
        for form in forms:
            inner = add(form.format(inner))
        return inner

    inch = nested(
        add("(LENGTH_UNIT()NAMED_UNIT(*)SI_UNIT(.MILLI.,.METRE.))"),
        "LENGTH_MEASURE_WITH_UNIT(LENGTH_MEASURE(25.4),{})",
        "(CONVERSION_BASED_UNIT('INCH',{})LENGTH_UNIT()NAMED_UNIT("
        + add("DIMENSIONAL_EXPONENTS(1.,0.,0.,0.,0.,0.,0.)")
        + "))",
    )
    context = add(
        f"(GEOMETRIC_REPRESENTATION_CONTEXT(3)GLOBAL_UNIT_ASSIGNED_CONTEXT(({inch}))REPRESENTATION_CONTEXT('',''))"
    )
    application = add("APPLICATION_CONTEXT('automotive_design')")

    def frame(at=(0, 0, 0), x=(1, 0, 0)):
        axes = triple("CARTESIAN_POINT", at), triple("DIRECTION", (0, 0, 1)), triple("DIRECTION", x)
        return add(f"AXIS2_PLACEMENT_3D('',{','.join(axes)})")

    def product(name, kind, items):
        definition = nested(
            add(f"PRODUCT_CONTEXT('',{application},'mechanical')"),
            f"PRODUCT('{name}','{name}','',({{}}))",
            "PRODUCT_DEFINITION_FORMATION('','',{})",
            "PRODUCT_DEFINITION('design','',{},"
            + add(f"PRODUCT_DEFINITION_CONTEXT('part definition',{application},'design')")
            + ")",
        )
        shape = add(f"PRODUCT_DEFINITION_SHAPE('','',{definition})")
        representation = add(f"{kind}('',({','.join([*items, origin])}),{context})")
        add(f"SHAPE_DEFINITION_REPRESENTATION({shape},{representation})")
        return definition, representation

    def assembly(name, component, frames):
        whole = product(name, "SHAPE_REPRESENTATION", frames)
        for place in frames:
            use = add(f"NEXT_ASSEMBLY_USAGE_OCCURRENCE('','','',{whole[0]},{component[0]},$)")
            relation = nested(
                add(f"ITEM_DEFINED_TRANSFORMATION('','',{origin},{place})"),
                f"(REPRESENTATION_RELATIONSHIP('','',{component[1]},{whole[1]})"
                "REPRESENTATION_RELATIONSHIP_WITH_TRANSFORMATION({})SHAPE_REPRESENTATION_RELATIONSHIP())",
            )
            nested(
                use,
                "PRODUCT_DEFINITION_SHAPE('','',{})",
                f"CONTEXT_DEPENDENT_SHAPE_REPRESENTATION({relation},{{}})",
            )
        return whole

    origin = frame()
    solids = [box(np.array([x, 0, 0])) for x in (0, 3)]
    block = product("block", "FACETED_BREP_SHAPE_REPRESENTATION", solids)
    if assembled:
        assembly("all", assembly("pair", block, [frame(), frame((0, 0, 5))]), [frame((10, 0, 0), (0, 1, 0))])
    style = nested(
        add("COLOUR_RGB('',1.,0.,0.)"),
        "FILL_AREA_STYLE_COLOUR('',{})",
        "FILL_AREA_STYLE('',({}))",
        "SURFACE_STYLE_FILL_AREA({})",
        "SURFACE_SIDE_STYLE('',({}))",
        "SURFACE_STYLE_USAGE(.BOTH.,{})",
        "PRESENTATION_STYLE_ASSIGNMENT(({}))",
    )
    items = ",".join(add(f"STYLED_ITEM('',({style}),{solid})") for solid in solids)
    add(f"MECHANICAL_DESIGN_GEOMETRIC_PRESENTATION_REPRESENTATION('',({items}),{context})")
    return f"""ISO-10303-21;\nHEADER;\nFILE_DESCRIPTION((''),'2;1');\nFILE_NAME('','',(''),(''),'','','');
FILE_SCHEMA(('AUTOMOTIVE_DESIGN'));\nENDSEC;\nDATA;\n{"".join(entities)}ENDSEC;\nEND-ISO-10303-21;\n"""
