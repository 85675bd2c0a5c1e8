"""Flying and animating by body and voice, after Hämäläinen.

`vision` (through `differencing` and `wings`) and `hearing` turn what `devices` read into `flight_controls`.
`performance` steps a `flight` and its `course` by them, and a `take` drives any property.
Only `blender` needs bpy.
"""
