"""Collisions, and whether a viewer would notice what is wrong with them.

After O'Sullivan, Dingliana, Giang and Kaiser, "Evaluating the Visual Fidelity of Physically Based
Animations" (2003). Time is counted in frames from the start of the shot, and velocities are per frame.
"""
