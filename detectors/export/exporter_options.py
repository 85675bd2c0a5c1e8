"""Each exporter's options, as its dialog names them and as --set takes them."""

from ...core.exchange.round_trip import RoundTrip

_OPTIONS = {
    "modifiers": {
        "gltf": "Apply Modifiers (export_apply)",
        "fbx": "Apply Modifiers (use_mesh_modifiers)",
        "obj": "Apply Modifiers (apply_modifiers)",
        "usd": "the subdivision scheme Tessellate (export_subdivision)",
    },
    "influences": {"gltf": "Include All Bone Influences (export_all_influences)"},
    "shape keys": {"gltf": "Shape Keys (export_morph)", "usd": "Shape Keys (export_shapekeys)"},
    "animation": {
        "gltf": "Animation (export_animations)",
        "fbx": "Bake Animation (bake_anim)",
        "usd": "Animation (export_animation)",
    },
    "skinning": {"gltf": "Skinning (export_skins)", "usd": "Armatures (export_armatures)"},
    "lights": {"gltf": "Punctual Lights (export_lights)", "usd": "Lights (export_lights)"},
    "light units": {"gltf": "that the Lighting Mode is Standard (export_import_convert_lighting_mode=SPEC)"},
    "textures": {
        "gltf": "Images to Automatic (export_image_format) and Keep Original off (export_keep_originals)",
        "fbx": "Path Mode to Copy and embed the textures (path_mode=COPY, embed_textures=true)",
        "obj": "Path Mode to Copy (path_mode=COPY)",
        "usd": "Export Textures to New Path (export_textures_mode=NEW)",
    },
    "hidden objects": {
        "gltf": "Renderable Objects (use_renderable)",
        "fbx": "Visible Objects (use_visible)",
        "usd": "Visible Only, with render settings (visible_objects_only, evaluation_mode)",
    },
    "pose": {"gltf": "Use Rest Position Armature (export_rest_position_armature)"},
}


def option(trip: RoundTrip, topic: str) -> str:
    return _OPTIONS[topic].get(trip.other.format, f"the exporter's option for {topic}")
