"""Turns a kernel's tree into a program for one chip."""
