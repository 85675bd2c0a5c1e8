"""Studies: people rate or pick candidates, and an optimiser moves the parameters towards what they like.

`study` defines one and `crowd` runs it: `populations` picks candidates by `surrogate` or `genetic`, and
`ratings_db` stores them. `candidate_worker` has a child Blender check and show them.
`study_report` writes `tables`. `server` is the web page. Only `blender` needs bpy.
"""
