"""Counting the instructions that a program executes on an emulated ARM board. See docs/arm.md.

`exports.count_export` counts and self-tests an export; `emulator.run` counts any program.
"""
