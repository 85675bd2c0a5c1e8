"""The properties that are not recorded. Every other one is, so one that a later Blender adds is too."""

import re
from functools import cache

_EVERYWHERE = (
    # Selection and the interface.
    r"rna_type|select(_(head|tail|.*handle|control_point))?|.*_selection|active(_.*)?|is_active|lock|hide_(select|viewport)|"
    r"show_(expanded|viewport|in_editmode|on_cage)|open_.*|.*color_tag|description|bl_.*|.*preview.*|"
    r"sceneproof.*|gltf.*|"
    # Caches, and other views of what is recorded elsewhere.
    r"animation_visualization|motion_path|packed_files?|action_(suitable_slots|slot|slot_handle_tweak_storage)|"
    r"last_slot_identifier|color_attributes|is_override_data.*"
)
_BY_TYPE = {
    "ID": r"name|use_(fake|extra)_user|is_runtime_data|tag|original|library.*|override_library|asset_data",
    "Scene": r"objects|frame_(current|subframe|float)|keying_sets.*|tool_settings|safe_areas|cursor|show_.*|"
    r"transform_orientation_slots|lock_.*|sync_mode|use_audio.*|audio_.*|grease_pencil|annotation",
    "RenderSettings": r"filepath|use_(placeholder|overwrite|file_extension|lock_interface|render_cache)|"
    r"threads.*|(use_)?bake.*|stereo_views|use_persistent_data|compositor_(denoise_)?device|save_output|"
    r"simplify_(subdivision|child_particles|volumes|gpencil_onplay)|use_simplify_normals|.*texture_cache",
    "CyclesRenderSettings": r"device|debug_.*|(use_auto_)?tile.*|bake_type|denoising_use_gpu|.*_viewport|"
    r"texture_limit|time_limit",
    "SceneEEVEE": r"taa_samples|use_taa_reprojection|.*_viewport",
    "SceneDisplay": r"viewport_aa",
    "View3DShading": r"selected_studio_light|cycles|wireframe_color_type",
    "ColorManagedInputColorspaceSettings": r"is_data",
    "ColorManagedViewSettings": r"white_balance_whitepoint",
    "UnitSettings": r"system_rotation|use_separate|.*_unit",
    "ViewLayer": r"objects|depsgraph",
    "SequenceEditor": r"(sequence|strip)s_all|meta_stack|show_.*|.*overlay.*|proxy.*|"
    r"use_(cache.*|prefetch)",
    "Strip": r"frame_final_(start|end)|show_.*|proxy|use_proxy",
    "Sound": r"use_memory_cache",
    "Collection": r"objects|all_objects|collection_(objects|children)|exporters",
    "Object": r"dimensions|matrix_(world|local|basis)|display.*|show_(bounds|name|axis|texture_space|"
    r"wire|all_edges|transparent|instancer_for_viewport)|(use_|show_)?empty_image.*|empty_display_type|"
    r"image_user|use_mesh_mirror_.*|use_shape_key_edit_mode|use_camera_lock_parent|use_simulation_cache|"
    r"lock_.*|collision|soft_body|selection_sets|material_slots",
    "Camera": r"angle.*|lens_unit|show_.*|display_size|passepartout_alpha|background_images|composition_.*",
    "Light": r"show_cone",
    "LightProbe": r"show_.*|data_display_size",
    "Material": r"(texture_)?paint_.*|blend_method|show_transparent_back|use_screen_refraction",
    "Mesh": r"vertices|edges|loop.*|polygon.*|.*_normals|uv_layer.*|vertex_colors|skin_vertices|attributes|"
    r".*remesh.*|use_mirror_.*|use_paint_.*|auto_texspace|texspace_.*|radial_symmetry",
    "Curve": r"texspace_.*|edit_format|use_fast_edit",
    "MetaBall": r"texspace_.*|resolution|update_method",
    "Curves": r"curves|points|position_data|normals|selection_domain|use_mirror_.*|.*collision.*",
    "PointCloud": r"points",
    "Volume": r"grids|display",
    "GreasePencil": r".*onion.*|.*ghost.*|(before|after)_color|use_autolock_layers",
    "GreasePencilTreeNode": r".*onion.*|lock_frame|channel_color|(next|prev)_node|parent_group|"
    r"is_expanded|children",
    "Spline": r"hide",
    "CurveProfile": r"segments",
    "Armature": r"edit_bones|collections.*|display_type|show_.*|use_mirror_x|"
    r".*_position(?<!pose_position)",
    "Bone": r"children|collections|color|display_type|show_wire|hide",
    "PoseBone": r"bone|parent|child|bbone_custom_handle_.*|(use_)?custom_shape.*|color|matrix.*|hide|"
    r"lock_(?!ik).*",
    "Key": r"reference_key|user",
    "ShapeKey": r"points|lock_shape",
    "VertexGroup": r"lock_weight",
    "Image": r"filepath.*|file_format|pixels|resolution|display_aspect|render_slots|seam_margin|generated_.*",
    "ImageUser": r"frame_current|use_auto_refresh",
    "Text": r"lines|select_.*|filepath|current_.*|indentation",
    "MovieClip": r"proxy|use_proxy.*|grease_pencil|annotation|display_aspect",
    "MovieTracking": r"(?!camera$|stabilization$|objects$).*",
    "CacheFile": r"object_paths|.*prefetch.*",
    "Modifier": r"use_pin_to_last|levels|sculpt_levels|viewport_resolution|particle_system",
    "NodesModifier": r"show_(group_selector|manage_panel)|bake.*|panels|node_warnings|properties",
    "FluidDomainSettings": r"cache_(directory|frame_pause.*)|has_cache.*|is_cache.*|.*_grid|color_ramp.*",
    "ClothModifier": r"solver_result",
    "ParticleSystem": r"particles|child_particles",
    "ParticleSettings": r"display_(method|color|size|percentage|step)|child_percent",
    "PointCache": r"(?!frame_).*",
    "Constraint": r"enabled",
    "NodeTree": r"links|grease_pencil|annotation|default_group_node_width|is_(tool|mod|type).*|"
    r"use_viewer_border",
    "NodeTreeInterfaceItem": r"parent|interface_items|hide_.*|default_closed|menu_expanded",
    "Node": r"location.*|width|height|label|warning_propagation|use_custom_color|color|parent|hide|"
    r"show_(options|texture)|inputs|outputs|internal_links|paired_output|enum_definition|inspection_index|"
    r"base_path|directory",
    "CompositorNodeCryptomatteV2": r"entries|add|remove",
    "AnimData": r"use_pin",
    "NlaStrip": r"frame_(start|end)_(raw|ui)|use_sync_length",
    "Action": r"slots|layers|pose_markers|fcurves|groups|frame_range|id_root",
    "FCurve": r"group|color.*|hide|is_valid|sampled_points",
    "Driver": r"is_valid",
}
"""Each also holds for the types that derive from it."""
_KEPT = {
    "Scene": ("audio_volume",),
    "Object": ("type", "active_shape_key_index"),
    "Bone": ("matrix_local", "length"),
    "Constraint": ("type",),
    "Modifier": ("type",),
    "FModifier": ("type",),
    "ShaderFx": ("type",),
}
"""Although they are read-only, or named like the interface's."""
BULK = {
    "Spline": ("points", "bezier_points"),
    "TextCurve": ("body_format",),
    "Lattice": ("points",),
    "ShapeKey": ("data",),
    "Curves": ("curve_offset_data", "attributes"),
    "PointCloud": ("attributes",),
    "GreasePencilLayer": ("frames",),
    "GPencilLayer": ("frames",),
    "MovieTracking": ("objects",),
    "MaskLayer": ("splines",),
}
"""Collections that are recorded as one digest."""
BULK_NOISE = re.compile(r"select.*|hide|lock|rna_type|.*_ui|is_.*|active.*|keyframe_type")


def is_kept(lineage: tuple[str, ...], name: str) -> bool:
    return any(name in _KEPT.get(kind, ()) for kind in lineage)


def is_left_out(lineage: tuple[str, ...], name: str) -> bool:
    """`lineage` holds the identifiers of a type and of its bases."""
    return not is_kept(lineage, name) and any(
        _pattern(kind).fullmatch(name) for kind in ("", *lineage) if not kind or kind in _BY_TYPE
    )


@cache
def _pattern(kind: str) -> re.Pattern[str]:
    return re.compile(_BY_TYPE[kind] if kind else _EVERYWHERE)
