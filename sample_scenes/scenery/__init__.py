"""Procedural sample scenes: shared modelling tools here, and one subpackage for each scene."""
