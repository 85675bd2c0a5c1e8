import bpy
import numpy as np
import pytest
from geometry_bench import found, from_faces, joined, split_apart
from mathutils import Vector
from workshop import add, edit_mesh

pytestmark = pytest.mark.usefixtures("empty_file")


def spikes(**settings):
    return found("mesh.spike", **settings)


@pytest.mark.capture
@pytest.mark.parametrize("radius", [0.001, 1, 5000])
def test_a_stray_vertex_is_measured_and_selected(radius):
    vertex = add("ico_sphere", subdivisions=4, radius=radius).data.vertices[200]
    vertex.co *= 3
    (finding,) = spikes()
    assert finding.elements.indices.tolist() == [200]
    assert finding.location == pytest.approx(tuple(vertex.co))
    assert finding.measures["distance_m"] == pytest.approx(2 * radius, rel=0.02)


@pytest.mark.parametrize(
    ("primitive", "index", "offset"),
    [
        ("grid", 60, (0, 0, 1.5)),
        ("grid", 5, (0, 0, 2)),
        ("grid", 0, (0, 0, 3)),
        ("grid", 60, (4, 0, 0.1)),
        ("monkey", 100, (0, -3, 0)),
        ("monkey", 400, (2, 0, 1)),
        ("ico_sphere", 0, (0, 0, -4)),
        ("torus", 0, (2, 0, 0)),
        ("uv_sphere", 100, (0, 0, 1e7)),
        ("grid", 5, (0, -3, 0)),
        ("cube", 7, (0, 0, 100)),
        ("cube", 7, (4, 4, 4)),
    ],
)
def test_spikes_on_other_surfaces(primitive, index, offset):
    obj = add(primitive)
    assert not spikes()
    obj.data.vertices[index].co += Vector(offset)
    assert [finding.elements.indices.tolist() for finding in spikes()] == [[index]]


def test_a_spike_on_split_faces_selects_every_copy_of_its_tip():
    obj = add("ico_sphere", subdivisions=4)
    obj.data.vertices[200].co *= 3
    split_apart(obj)
    assert len(spikes()[0].elements.indices) == 6


@pytest.mark.parametrize("seed", [0, 1])
def test_spikes_on_a_dense_mesh_whatever_the_order_of_its_elements(seed):
    random, side = np.random.default_rng(seed), 200
    names = random.permutation(side * side).reshape(side, side)
    points = np.zeros((side * side, 3))
    points[names, :2] = np.indices(names.shape).transpose(1, 2, 0)
    tips = names[[10, 100, 190], [20, 150, 60]]
    points[tips, 2] = 30
    faces = np.stack([names[:-1, :-1], names[1:, :-1], names[1:, 1:], names[:-1, 1:]], axis=-1).reshape(-1, 4)
    from_faces(points, (random.permutation(faces) if seed else faces).tolist())
    (finding,) = spikes()
    assert finding.elements.indices.tolist() == sorted(tips)
    assert finding.measures["distance_m"] == pytest.approx(30)


def test_a_short_spike_shows_on_a_smooth_surface():
    add("ico_sphere", subdivisions=3).data.vertices[50].co *= 2
    assert [finding.severity for finding in spikes()] == ["error"]


@pytest.mark.parametrize(("height", "severity"), [(1.3, "info"), (4, "error")])
def test_on_an_uneven_surface_a_short_point_is_taken_for_sculpted(height, severity):
    vertices = add("grid", x_subdivisions=30, y_subdivisions=30, size=6).data.vertices
    for vertex in vertices:
        vertex.co.z = 0.2 * (vertex.index % 31 % 2)
    vertices[480].co.z += height
    assert [finding.severity for finding in spikes()] == [severity]


def test_a_spike_on_the_side_of_a_thin_pole():
    points = [
        (0.1 * np.cos(turn), 0.1 * np.sin(turn), z / 8)
        for z in range(12)
        for turn in np.arange(4) * np.pi / 2
    ]
    sides = [(n, n - n % 4 + (n + 1) % 4) for n in range(44)]
    points[20] = (2, 0, 0.6)
    from_faces(points, [(a, b, b + 4, a + 4) for a, b in sides])
    assert [finding.severity for finding in spikes()] == ["error"]


def test_a_pulled_edge_is_one_spike():
    mesh = add("ico_sphere", subdivisions=4).data
    ends = list(mesh.edges[500].vertices)
    way = mesh.vertices[ends[0]].co * 2
    for index in ends:
        mesh.vertices[index].co += way
    (finding,) = spikes()
    assert (finding.measures["spikes"], finding.elements.indices.tolist()) == (1, sorted(ends))


def test_several_spikes_are_one_finding():
    mesh = add("ico_sphere", subdivisions=4).data
    for index in (50, 200, 400):
        mesh.vertices[index].co *= 3
    assert [finding.measures["spikes"] for finding in spikes()] == [3]


@pytest.mark.parametrize(("by_modifier", "severity"), [(False, "info"), (True, "error")])
def test_exact_mirror_images_are_taken_for_modelled_unless_a_modifier_made_them(by_modifier, severity):
    ball = add("ico_sphere", subdivisions=4)
    for vertex in ball.data.vertices:
        vertex.co.x += 2
    ball.data.vertices[200].co.z += 3
    ball.modifiers.new("Mirror", "MIRROR")
    if not by_modifier:
        bpy.ops.object.modifier_apply(modifier="Mirror")
    assert [finding.severity for finding in spikes()] == [severity]


def test_a_vertex_pushed_in_is_a_spike_too():
    add("ico_sphere", subdivisions=5).data.vertices[200].co *= 0.3
    assert "digs in" in spikes()[0].message


def cone():
    add("cone", depth=6)


def needle():
    add("cone", depth=50, radius1=0.1, vertices=6, end_fill_type="TRIFAN")


def cone_on_a_body():
    joined(add("uv_sphere"), add("cone", "Horn", radius1=0.05, location=(0, 0, 1.9)))


def grown(is_pointed):
    import bmesh

    def grow(mesh):
        face = mesh.faces[200]
        for step in (0.5, 2):
            (face,) = bmesh.ops.extrude_discrete_faces(mesh, faces=[face])["faces"]
            bmesh.ops.translate(mesh, verts=face.verts, vec=face.calc_center_median().normalized() * step)
        if is_pointed:
            bmesh.ops.pointmerge(mesh, verts=face.verts, merge_co=face.calc_center_median())

    edit_mesh(add("uv_sphere"), grow)


def antenna():
    grown(is_pointed=False)


def sharpened_antenna():
    grown(is_pointed=True)


def tower_with_a_spire():
    import bmesh

    def sharpen(mesh):
        bmesh.ops.poke(mesh, faces=[max(mesh.faces, key=lambda face: face.normal.z)], offset=10)

    edit_mesh(add("cylinder"), sharpen)


def horn(primitive="uv_sphere", **options):
    import bmesh

    edit_mesh(
        add(primitive, **options), lambda mesh: bmesh.ops.poke(mesh, faces=[mesh.faces[200]], offset=0.6)
    )


def horn_on_triangles():
    horn("ico_sphere", subdivisions=4)


def flat_sliver():
    add("grid", x_subdivisions=40, y_subdivisions=40).data.vertices[840].co += Vector((0.5, 0, 0.01))


def urchin():
    for vertex in add("ico_sphere", subdivisions=4).data.vertices[:12]:
        vertex.co *= 2


def blade_of_grass():
    points = [(0, 0, 0), (0.1, 0, 0), (0, 0, 0.5), (0.1, 0, 0.5), (0, 0.1, 1), (0.1, 0.1, 1), (0.05, 1, 2)]
    from_faces(points, [(0, 1, 3, 2), (2, 3, 5, 4), (4, 5, 6)])


def bent_twig():
    points = [
        (0.1 * np.cos(turn), 0.1 * np.sin(turn), z) for z in range(8) for turn in np.arange(6) * np.pi / 3
    ]
    sides = [(n, n - n % 6 + (n + 1) % 6) for n in range(48)]
    faces = [(a, b, b + 6, a + 6) if a < 42 else (a, b, 48) for a, b in sides]
    from_faces([*((x, y, z / 8) for x, y, z in points), (0.9, 0, 1.8)], faces)


def rough_ground():
    for vertex, height in zip(add("grid").data.vertices, np.random.default_rng(0).random(121), strict=True):
        vertex.co.z = 0.4 * height


def lettering():
    bpy.ops.object.text_add()
    bpy.context.object.data.body, bpy.context.object.data.extrude = "AVW4&", 2


@pytest.mark.parametrize(
    "build",
    [
        cone,
        needle,
        cone_on_a_body,
        antenna,
        sharpened_antenna,
        tower_with_a_spire,
        horn,
        horn_on_triangles,
        flat_sliver,
        urchin,
        blade_of_grass,
        bent_twig,
        rough_ground,
        lettering,
    ],
)
def test_look_alikes_are_fine(build):
    build()
    assert not spikes()


def test_the_reach_is_a_setting():
    add("ico_sphere", subdivisions=4).data.vertices[200].co *= 2
    assert spikes()
    assert not spikes(min_reach=10)


@pytest.mark.parametrize(("height", "expected"), [(1, 0), (1.5, 1)])
def test_a_long_stroke_of_a_letter_that_lies_on_a_sign_is_no_spike(height, expected):
    letter = add("grid", "Letter", size=0.04, location=(0, 0, height))
    letter.data.vertices[5].co.y = -0.8
    joined(add("cube"), letter)
    assert len(spikes()) == expected


def test_a_tapered_leg_is_no_spike():
    import bmesh

    def grow(mesh):
        (face,) = bmesh.ops.extrude_discrete_faces(mesh, faces=[mesh.faces[44]])["faces"]
        middle = face.calc_center_median()
        for vertex in face.verts:
            vertex.co = middle.lerp(vertex.co, 0.3) + Vector((0, 0, 3))

    edit_mesh(add("grid"), grow)
    assert not spikes()


def test_the_nose_of_a_dart_is_no_spike():
    add("grid", x_subdivisions=4, y_subdivisions=4).data.vertices[2].co.y = -4
    assert not spikes()


@pytest.mark.parametrize(
    ("scale", "expected"), [((1, 1, 1), "error"), ((1, 1, 9), "error"), ((40, 40, 1), "info")]
)
def test_a_point_is_judged_in_the_proportions_that_its_scale_gives_it(scale, expected):
    ground = add("grid")
    ground.data.vertices[60].co.z, ground.scale = 3, scale
    assert [finding.severity for finding in spikes()] == [expected]


@pytest.mark.parametrize(
    ("sides", "factor", "severity"), [([1], 1.7, "error"), ([1, -1], 1.7, "info"), ([1, -1], 2, "error")]
)
def test_two_short_points_are_taken_for_ears(sides, factor, severity):
    vertices = add("uv_sphere").data.vertices
    for side in sides:
        max(vertices, key=lambda vertex: side * vertex.co.x).co *= factor
    assert [finding.severity for finding in spikes()] == [severity]


def test_a_nose_that_was_drawn_out_of_a_round_face_is_no_spike():
    max(add("uv_sphere", segments=8).data.vertices, key=lambda vertex: vertex.co.z).co.z = 3
    assert not spikes()


@pytest.mark.parametrize("is_triangulated", [False, True])
def test_a_spike_is_found_beside_a_horn_that_is_much_shorter(is_triangulated):
    horn()
    obj = bpy.context.object
    obj.data.vertices[300].co *= 4
    if is_triangulated:
        obj.modifiers.new("Triangulate", "TRIANGULATE")
    (finding,) = spikes()
    assert finding.severity == "error" and 300 in finding.elements.indices


@pytest.mark.parametrize("place", [(0, 0, 2), (3, 0, 4), (0, 0, -4)])
def test_the_pole_of_a_sphere_can_be_a_spike(place):
    max(add("uv_sphere").data.vertices, key=lambda vertex: vertex.co.z).co = place
    assert [finding.severity for finding in spikes()] == ["error"]


def test_one_horn_excuses_no_spike_of_its_own_length():
    horn()
    bpy.context.object.data.vertices[300].co *= 2.1
    assert [finding.severity for finding in spikes()] == ["error"]
