"""Make Collider, after O'Sullivan et al. (2003), section 4.1.

`fitting` tries ever dearer sets of `pieces`, from `decomposition`, until one passes `scoring`. `clearance`
measures the gaps. Only `collider_objects` and `collider_jobs` need bpy.
"""
