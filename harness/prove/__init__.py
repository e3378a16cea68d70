"""Measuring what a suite would catch, by planting faults in a copy of the project."""
