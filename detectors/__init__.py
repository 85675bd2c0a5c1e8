"""Evidence in, findings out. Private, and free of Blender.

OpenCV, SciPy and scikit-learn are imported inside functions, because Blender loads these modules
to list the checks.
"""
